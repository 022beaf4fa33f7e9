// The options that change what a program compiles to.

#ifndef ARRJIT_SUPPORT_OPTIONS_H
#define ARRJIT_SUPPORT_OPTIONS_H

#include <string>

namespace arrjit {

struct CompileOptions {
  /// Allows FMA contraction, reassociation and approximate functions.
  bool fastmath = false;
  /// Puts float32 where NumPy makes float64 from integers and literals.
  bool defaultFloat32 = false;
  /// Overrides the choice of schedules, for tests and tuning: a comma-separated
  /// list such as "row,split". See Schedule/Schedule.h.
  std::string forcedSchedule;

  bool operator==(const CompileOptions &) const = default;
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_OPTIONS_H
