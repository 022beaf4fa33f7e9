// NumPy's functions of real numbers, in element code. None of them can do
// anything undefined, whatever its operands.

#ifndef ARRJIT_LIB_FRONTEND_CORE_REALMATH_H
#define ARRJIT_LIB_FRONTEND_CORE_REALMATH_H

#include "Types.h"

#include "Scalar.h"

#include <limits>

namespace arrjit::frontend {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// What IEEE 754 says of a float kind.
struct FloatFormat {
  explicit FloatFormat(ScalarKind kind);

  double epsilon() const;
  double largest() const;
  double smallestNormal() const;

  int fractionBits;
  /// The exponent of the largest value, which is also the bias.
  int maxExponent;
};

using ScalarPair = std::pair<Scalar, Scalar>;

Scalar abs(const Scalar &x);
Scalar sqrt(const Scalar &x);
Scalar copySign(const Scalar &magnitude, const Scalar &sign);
Scalar sign(const Scalar &x);
Scalar signBit(const Scalar &x);
Scalar isNan(const Scalar &x);
Scalar isInfinite(const Scalar &x);
Scalar isFinite(const Scalar &x);

/// These two give NaN if either operand is one.
Scalar minimum(const Scalar &a, const Scalar &b);
Scalar maximum(const Scalar &a, const Scalar &b);

/// The floored quotient, and the remainder with the divisor's sign.
ScalarPair divMod(const Scalar &a, const Scalar &b);
/// The remainder with the dividend's sign.
Scalar truncatedRemainder(const Scalar &a, const Scalar &b);
Scalar reciprocal(const Scalar &x);
/// A negative integer exponent gives 1.
Scalar power(const Scalar &base, const Scalar &exponent);
/// The same for floats, where all elements share an exponent that is no
/// constant. The usual ones then give what their constants do.
Scalar powerByScalar(const Scalar &base, const Scalar &exponent);
/// A constant that is a small enough integer to multiply out as an exponent.
std::optional<int> smallExponent(const Scalar &exponent);

/// `base` to a positive power, by squaring.
template <typename Number>
Number multiplyOut(const Number &base, int64_t count) {
  if (count == 1)
    return base;
  Number half = multiplyOut(base, count / 2);
  Number square = half * half;
  return count % 2 == 0 ? square : square * base;
}

Scalar shiftLeft(const Scalar &a, const Scalar &count);
Scalar shiftRight(const Scalar &a, const Scalar &count);
Scalar gcd(const Scalar &a, const Scalar &b);
Scalar lcm(const Scalar &a, const Scalar &b);

/// These four are exact where the true result is a float.
Scalar log2(const Scalar &x);
Scalar log10(const Scalar &x);
Scalar cbrt(const Scalar &x);
Scalar hypot(const Scalar &a, const Scalar &b);

Scalar logAddExp(const Scalar &a, const Scalar &b);
Scalar logAddExp2(const Scalar &a, const Scalar &b);
ScalarPair modf(const Scalar &x);
ScalarPair frexp(const Scalar &x);
/// 2 to a power within the normal range.
Scalar twoTo(const Scalar &exponent, ScalarKind kind);
Scalar ldexp(const Scalar &x, const Scalar &exponent);
/// These two also take 16-bit floats.
Scalar nextAfter(const Scalar &from, const Scalar &toward);
Scalar spacing(const Scalar &x);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_REALMATH_H
