// The functions that NumPy applies element by element.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_ELEMENTWISE_UFUNCS_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_ELEMENTWISE_UFUNCS_H

#include "ComplexMath.h"
#include "Core/Builtin.h"
#include "Core/RealMath.h"

namespace arrjit::frontend {

/// Emits a function of flat scalars, in which a complex number takes two.
class Lowering {
public:
  Lowering(std::nullptr_t = nullptr) {}
  /// Calls the target's math library.
  Lowering(const char *function)
      : emit([function](const Scalars &x) {
          return Scalars{libm(function, x)};
        }) {}
  /// From a function of Scalars and Complexes.
  template <typename Function>
  Lowering(Function function) : emit(flatten(+function)) {}

  Builder::Body emit;

private:
  static void take(const Scalar *&next, Scalar &x) { x = *next++; }
  static void take(const Scalar *&next, Complex &z) {
    z = {next[0], next[1]};
    next += 2;
  }
  static Scalars give(const Scalar &x) { return {x}; }
  static Scalars give(const Complex &z) { return {z.re, z.im}; }
  static Scalars give(const ScalarPair &x) { return {x.first, x.second}; }

  template <typename Result, typename... Operands>
  static Builder::Body flatten(Result (*function)(const Operands &...)) {
    return [function](const Scalars &flat) {
      const Scalar *next = flat.data();
      return [&](Operands... operands) {
        (take(next, operands), ...);
        return give(function(operands...));
      }(Operands{}...);
    };
  }
};

/// Which types a ufunc works in. Operands of a lower category are promoted to
/// the first that is listed. It takes complex numbers if it can lower them.
enum TypeRule : uint16_t {
  Bools = 1 << 0,
  Integers = 1 << 1,
  Floats = 1 << 2,
  Reals = Integers | Floats,
  Any = Bools | Reals,

  /// Bools alone are an error, and are not promoted.
  NoBools = 1 << 3,
  /// Integers of any size become the default float, not the smallest that fits.
  DefaultFloat = 1 << 4,
  /// Works in float64 or complex128.
  Double = 1 << 5,
  /// Integers of any two types are compared by their true values.
  Comparison = 1 << 6,
  /// The lowering sees 16-bit floats as they are, not as float32.
  Halves = 1 << 7,
  /// An integer second operand must not be negative.
  Exponent = 1 << 8,
};

struct Ufunc {
  /// Separated by spaces. The first is NumPy's.
  const char *names;
  /// A letter for each operand, "->", and one for each result. T is the type
  /// that the rule picks, and R its real type. The others are fixed, with
  /// NumPy's letters: ? bool, B uint8, i int32, l int64.
  std::string_view signature;
  unsigned rule;
  Lowering real;
  Lowering complex;
  const char *doc;
};

struct UfuncGroup {
  const char *title;
  std::vector<Ufunc> rows;
};

const std::vector<UfuncGroup> &ufuncGroups();

/// The ufuncs, as rows of the table of built-ins.
std::vector<Section> ufuncSections();
/// NumPy's name for the ufunc that has `name`, if there is one.
std::optional<std::string> ufuncName(std::string_view name);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_ELEMENTWISE_UFUNCS_H
