// How the command ends when something goes wrong.

#ifndef ARRJIT_TOOLS_ARRJIT_FAILURE_H
#define ARRJIT_TOOLS_ARRJIT_FAILURE_H

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace arrjit::cli {

enum class ExitCode : uint8_t {
  Success = 0,
  Program = 1, ///< The program is wrong, or wrong for these arguments.
  Usage = 2,
  File = 3,
  Link = 4,
  Unavailable = 5,
  Device = 6, ///< A driver failed, or memory ran out.
  Difference = 7,
  Timeout = 8,
  Internal = 70,
};

struct Failure : std::runtime_error {
  Failure(ExitCode code, const std::string &message)
      : std::runtime_error(message), code(code) {}

  ExitCode code;
};

/// Prints the exception being handled to standard error.
ExitCode reportCurrentException();
/// Prints it, and ends the process whatever its other threads are doing.
[[noreturn]] void exitAtOnce(const Failure &failure);

std::string quote(std::string_view text);
/// "1 result", "2 results"
std::string counted(size_t count, const std::string &noun);
/// "a, b, c"
std::string join(const std::vector<std::string> &words);
/// "; did you mean 'x'?" if one of `names` is close to `name`, or else nothing.
std::string didYouMean(std::string_view name,
                       const std::vector<std::string> &names);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_FAILURE_H
