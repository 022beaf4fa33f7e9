// The function and the arguments that a command line names.

#ifndef ARRJIT_TOOLS_ARRJIT_INVOCATION_H
#define ARRJIT_TOOLS_ARRJIT_INVOCATION_H

#include "Commands.h"
#include "Values.h"

namespace arrjit::cli {

struct Invocation {
  static Invocation load(const Options &options);

  /// Throws if a parameter has neither a value nor a default.
  std::vector<Value> values() const;
  /// Throws if an output there would replace the program, a linked file, or a
  /// .npz file, whose other arrays would be lost.
  void refuseToReplaceInput(const std::string &path) const;

  Function function;
  /// One for each parameter, and absent if it was not given.
  std::vector<Argument> arguments;
  bool anyGiven = false;
  /// The program's file, and those that are linked, and .npz files.
  std::vector<std::string> keptPaths;
};

/// The CPU, if there is no target.
Device openDevice(const OptionalText &target);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_INVOCATION_H
