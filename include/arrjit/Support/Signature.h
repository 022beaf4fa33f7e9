// The types of a call's arguments: the part of a call that is always compiled
// in. Everything else is a run-time value, which a plan's guards may narrow.

#ifndef ARRJIT_SUPPORT_SIGNATURE_H
#define ARRJIT_SUPPORT_SIGNATURE_H

#include "arrjit/Support/DType.h"

#include <array>
#include <string>
#include <vector>

namespace arrjit {

enum class ArgumentKind : uint8_t {
  Array,
  /// A NumPy scalar or one record, passed by value.
  Scalar,
  /// A Python bool, int, float or complex. Its dtype is bool, int64, float64
  /// or complex128.
  Weak,
  /// A compile-time value, as a literal of the language: None, a string, a
  /// tuple, a type's name, or an integer that does not fit in an int64.
  Static,
  /// Not given: the parameter takes its default, or the result is allocated.
  Absent,
};

constexpr auto argumentKindNames = std::to_array<std::string_view>(
    {"array", "scalar", "weak", "static", "absent"});

struct ArgumentType {
  ArgumentKind kind = ArgumentKind::Array;
  DType dtype;
  unsigned rank = 0;
  std::string literal; ///< Of a static argument.

  bool operator==(const ArgumentType &) const = default;
};

/// One argument for each parameter of the entry, in order, and then the `outs`
/// arrays that receive its results.
struct Signature {
  std::vector<ArgumentType> arguments;
  unsigned outs = 0;

  bool operator==(const Signature &) const = default;
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_SIGNATURE_H
