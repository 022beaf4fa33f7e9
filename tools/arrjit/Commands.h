// The commands, and what the command line tells them.

#ifndef ARRJIT_TOOLS_ARRJIT_COMMANDS_H
#define ARRJIT_TOOLS_ARRJIT_COMMANDS_H

#include <optional>
#include <string>
#include <vector>

namespace arrjit::cli {

using OptionalText = std::optional<std::string>;

struct Options {
  /// The words that are not options: a file, and NAME=VALUE pairs.
  std::vector<std::string> operands;

  OptionalText expression, entry, target, defaultFloat, schedule;
  std::vector<std::string> links;
  bool noHostCalls = false;
  bool fastmath = false;
  std::vector<std::string> outputs;

  bool check = false;
  std::vector<std::string> expected;
  OptionalText relativeTolerance, absoluteTolerance, timeout;

  OptionalText emit, arch, triple, prefix;
  std::vector<std::string> annotations;

  OptionalText repeat;
  bool json = false;
  bool profile = false;

  bool help = false;
};

// Each throws a Failure or an arrjit::Error.
void runCommand(const Options &options);
void compileCommand(const Options &options);
void explainCommand(const Options &options);
void benchCommand(const Options &options);
void devicesCommand(const Options &options);
void cacheCommand(const Options &options);

/// Parses the command line and runs the command that it names.
void dispatch(int argc, char **argv);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_COMMANDS_H
