// The options that change what a program compiles to.

#ifndef ARRJIT_SUPPORT_OPTIONS_H
#define ARRJIT_SUPPORT_OPTIONS_H

#include <string>
#include <vector>

namespace arrjit {

/// External functions that become part of the generated code. See
/// Target/LinkedCode.h.
struct LinkedCode {
  enum class Format { Bitcode, PTX, SPIRV };

  Format format = Format::Bitcode;
  std::string path; ///< For messages.
  std::string bytes;
  std::vector<std::string> functions; ///< Those that it exports.

  bool operator==(const LinkedCode &) const = default;
};

struct CompileOptions {
  /// Allows FMA contraction, reassociation and approximate functions.
  bool fastmath = false;
  /// Puts float32 where NumPy makes float64 from integers and literals.
  bool defaultFloat32 = false;
  /// Overrides the choice of schedules, for tests and tuning: a comma-separated
  /// list such as "row,split". See kernel::Overrides.
  std::string forcedSchedule;
  /// In the order of preference.
  std::vector<LinkedCode> linkedCode;
  /// Whether anything else is linked, which only the CPU can run.
  bool linksNativeCode = false;
  /// Whether a GPU's plan may leave a call of such a function to the host.
  bool hostCalls = true;

  bool operator==(const CompileOptions &) const = default;
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_OPTIONS_H
