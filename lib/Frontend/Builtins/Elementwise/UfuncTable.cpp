#include "Ufuncs.h"

#include <numbers>

namespace arrjit::frontend {
namespace {

using S = const Scalar &;
using Z = const Complex &;

bool isBool(S x) { return x.kind == ScalarKind::Bool; }

template <Exact function> Scalar rounded(S x) {
  return isFloat(x.kind) ? exact(function, {x}) : x;
}

UfuncGroup arithmetic() {
  return {
      "Arithmetic",
      {{"add", "TT->T", Any, [](S a, S b) { return isBool(a) ? a | b : a + b; },
        [](Z a, Z b) { return a + b; }, "`x1 + x2`."},
       {"subtract", "TT->T", Reals | NoBools, [](S a, S b) { return a - b; },
        [](Z a, Z b) { return a - b; }, "`x1 - x2`."},
       {"multiply", "TT->T", Any,
        [](S a, S b) { return isBool(a) ? a & b : a * b; },
        [](Z a, Z b) { return a * b; }, "`x1 * x2`."},
       {"divide true_divide", "TT->T", Floats | DefaultFloat,
        [](S a, S b) { return a / b; }, [](Z a, Z b) { return a / b; },
        "`x1 / x2`."},
       {"floor_divide", "TT->T", Reals,
        [](S a, S b) { return divMod(a, b).first; }, nullptr,
        "`x1 // x2`. An integer divided by zero gives 0."},
       {"remainder mod", "TT->T", Reals,
        [](S a, S b) { return divMod(a, b).second; }, nullptr,
        "`x1 % x2`, with the sign of `x2`."},
       {"divmod", "TT->TT", Reals, divMod, nullptr,
        "`x1 // x2` and `x1 % x2`."},
       {"fmod", "TT->T", Reals, truncatedRemainder, nullptr,
        "The remainder with the sign of `x1`."},
       {"power pow", "TT->T", Reals | Exponent, power, complex::power,
        "`x1 ** x2`. A constant integer power from -64 to 64 is multiplied "
        "out."},
       {"float_power", "TT->T", Floats | Double, power, complex::power,
        "The power, in double precision."},
       {"negative", "T->T", Reals | NoBools, [](S x) { return -x; },
        [](Z z) { return Complex{-z.re, -z.im}; }, "`-x`."},
       {"positive", "T->T", Reals | NoBools, [](S x) { return x; },
        [](Z z) { return z; }, "`+x`."},
       {"absolute abs", "T->R", Any, [](S x) { return abs(x); }, complex::abs,
        "The magnitude."},
       {"fabs", "T->T", Floats, [](S x) { return abs(x); }, nullptr,
        "The magnitude, as a float."},
       {"sign", "T->T", Reals | NoBools, sign, complex::sign,
        "-1, 0 or 1; for a complex number, `x / abs(x)`."},
       {"heaviside", "TT->T", Floats,
        [](S x, S atZero) {
          return select(x == 0, atZero, select(x < 0, 0, sign(x)));
        },
        nullptr, "0 below zero, `x2` at zero and 1 above."},
       {"conjugate conj .conj() .conjugate()", "T->T", Reals,
        [](S x) { return x; }, [](Z z) { return Complex{z.re, -z.im}; },
        "The complex conjugate."},
       {"square", "T->T", Reals, [](S x) { return x * x; },
        [](Z z) { return z * z; }, "`x * x`."},
       {"reciprocal", "T->T", Reals, reciprocal, complex::reciprocal,
        "`1 / x`, in the type of `x`."},
       {"sqrt", "T->T", Floats, [](S x) { return sqrt(x); }, complex::sqrt,
        "The square root."},
       {"cbrt", "T->T", Floats, [](S x) { return cbrt(x); }, nullptr,
        "The cube root."},
       {"fma", "TTT->T", Floats,
        [](S a, S b, S c) { return exact(Exact::Fma, {a, b, c}); }, nullptr,
        "`x1 * x2 + x3`, rounded once."},
       {"gcd", "TT->T", Integers | NoBools, gcd, nullptr,
        "The greatest common divisor."},
       {"lcm", "TT->T", Integers | NoBools, lcm, nullptr,
        "The least common multiple."}}};
}

UfuncGroup exponentials() {
  return {
      "Exponentials and special functions",
      {{"exp", "T->T", Floats, "exp", complex::exp, "e to the power `x`."},
       {"exp2", "T->T", Floats, "exp2", complex::exp2, "2 to the power `x`."},
       {"expm1", "T->T", Floats, "expm1", complex::expm1,
        "`exp(x) - 1`, accurate near 0."},
       {"log", "T->T", Floats, "log", complex::log, "The natural logarithm."},
       {"log2", "T->T", Floats, [](S x) { return log2(x); }, complex::log2,
        "The logarithm to base 2."},
       {"log10", "T->T", Floats, [](S x) { return log10(x); }, complex::log10,
        "The logarithm to base 10."},
       {"log1p", "T->T", Floats, "log1p", complex::log1p,
        "`log(1 + x)`, accurate near 0."},
       {"logaddexp", "TT->T", Floats, logAddExp, nullptr,
        "`log(exp(x1) + exp(x2))`, without overflow."},
       {"logaddexp2", "TT->T", Floats, logAddExp2, nullptr,
        "The same in base 2."},
       {"erf", "T->T", Floats | DefaultFloat, "erf", nullptr,
        "The error function."},
       {"erfc", "T->T", Floats | DefaultFloat, "erfc", nullptr,
        "`1 - erf(x)`, accurate for large `x`."},
       {"gamma tgamma", "T->T", Floats | DefaultFloat, "tgamma", nullptr,
        "The gamma function."},
       {"lgamma", "T->T", Floats | DefaultFloat, "lgamma", nullptr,
        "`log(abs(gamma(x)))`."},
       {"gammaln", "T->T", Floats | DefaultFloat,
        [](S x) { return select(x == -infinity, x, libm("lgamma", {x})); },
        nullptr, "The same, but `-inf` at `-inf`, as in SciPy."}}};
}

UfuncGroup trigonometry() {
  return {
      "Trigonometry",
      {{"sin", "T->T", Floats, "sin", complex::sin, "The sine."},
       {"cos", "T->T", Floats, "cos", complex::cos, "The cosine."},
       {"tan", "T->T", Floats, "tan", complex::tan, "The tangent."},
       {"arcsin asin", "T->T", Floats, "asin", complex::asin,
        "The inverse sine."},
       {"arccos acos", "T->T", Floats, "acos", complex::acos,
        "The inverse cosine."},
       {"arctan atan", "T->T", Floats, "atan", complex::atan,
        "The inverse tangent."},
       {"arctan2 atan2", "TT->T", Floats, "atan2", nullptr,
        "The angle of the point (`x2`, `x1`)."},
       {"hypot", "TT->T", Floats, [](S a, S b) { return hypot(a, b); }, nullptr,
        "`sqrt(x1**2 + x2**2)`, without overflow."},
       {"sinh", "T->T", Floats, "sinh", complex::sinh, "The hyperbolic sine."},
       {"cosh", "T->T", Floats, "cosh", complex::cosh,
        "The hyperbolic cosine."},
       {"tanh", "T->T", Floats, "tanh", complex::tanh,
        "The hyperbolic tangent."},
       {"arcsinh asinh", "T->T", Floats, "asinh", complex::asinh,
        "The inverse hyperbolic sine."},
       {"arccosh acosh", "T->T", Floats, "acosh", complex::acosh,
        "The inverse hyperbolic cosine."},
       {"arctanh atanh", "T->T", Floats, "atanh", complex::atanh,
        "The inverse hyperbolic tangent."},
       {"radians deg2rad", "T->T", Floats,
        [](S x) { return x * (std::numbers::pi / 180); }, nullptr,
        "Degrees as radians."},
       {"degrees rad2deg", "T->T", Floats,
        [](S x) { return x * (180 / std::numbers::pi); }, nullptr,
        "Radians as degrees."}}};
}

UfuncGroup comparisons() {
  using complex::lessEqual;
  constexpr unsigned ordered = Any | Comparison;
  return {"Comparisons and logic",
          {{"equal", "TT->?", ordered, [](S a, S b) { return a == b; },
            complex::equal, "`x1 == x2`."},
           {"not_equal", "TT->?", ordered, [](S a, S b) { return a != b; },
            [](Z a, Z b) { return ~complex::equal(a, b); }, "`x1 != x2`."},
           {"less", "TT->?", ordered, [](S a, S b) { return a < b; },
            complex::less, "`x1 < x2`."},
           {"less_equal", "TT->?", ordered, [](S a, S b) { return a <= b; },
            lessEqual, "`x1 <= x2`."},
           {"greater", "TT->?", ordered, [](S a, S b) { return a > b; },
            [](Z a, Z b) { return complex::less(b, a); }, "`x1 > x2`."},
           {"greater_equal", "TT->?", ordered, [](S a, S b) { return a >= b; },
            [](Z a, Z b) { return lessEqual(b, a); }, "`x1 >= x2`."},
           {"minimum", "TT->T", Any, minimum,
            [](Z a, Z b) {
              return select(lessEqual(a, b) | complex::isNan(a), a, b);
            },
            "The smaller, or NaN if either is."},
           {"maximum", "TT->T", Any, maximum,
            [](Z a, Z b) {
              return select(lessEqual(b, a) | complex::isNan(a), a, b);
            },
            "The larger, or NaN if either is."},
           {"fmin", "TT->T", Any,
            [](S a, S b) { return select((a < b) | isNan(b), a, b); },
            [](Z a, Z b) {
              return select(lessEqual(a, b) | complex::isNan(b), a, b);
            },
            "The smaller, passing over a NaN."},
           {"fmax", "TT->T", Any,
            [](S a, S b) { return select((a > b) | isNan(b), a, b); },
            [](Z a, Z b) {
              return select(lessEqual(b, a) | complex::isNan(b), a, b);
            },
            "The larger, passing over a NaN."},
           {"logical_and", "?\?->?", Bools, [](S a, S b) { return a & b; },
            nullptr, "Whether both are nonzero."},
           {"logical_or", "?\?->?", Bools, [](S a, S b) { return a | b; },
            nullptr, "Whether either is nonzero."},
           {"logical_xor", "?\?->?", Bools, [](S a, S b) { return a ^ b; },
            nullptr, "Whether exactly one is nonzero."},
           {"logical_not", "?->?", Bools, [](S x) { return ~x; }, nullptr,
            "Whether `x` is zero."}}};
}

UfuncGroup bits() {
  return {"Bits",
          {{"bitwise_and", "TT->T", Bools | Integers,
            [](S a, S b) { return a & b; }, nullptr, "`x1 & x2`."},
           {"bitwise_or", "TT->T", Bools | Integers,
            [](S a, S b) { return a | b; }, nullptr, "`x1 | x2`."},
           {"bitwise_xor", "TT->T", Bools | Integers,
            [](S a, S b) { return a ^ b; }, nullptr, "`x1 ^ x2`."},
           {"invert bitwise_not bitwise_invert", "T->T", Bools | Integers,
            [](S x) { return ~x; }, nullptr, "`~x`."},
           {"left_shift bitwise_left_shift", "TT->T", Integers, shiftLeft,
            nullptr, "`x1 << x2`. A count out of range gives 0."},
           {"right_shift bitwise_right_shift", "TT->T", Integers, shiftRight,
            nullptr, "`x1 >> x2`. A count out of range gives 0 or -1."},
           {"bitwise_count", "T->B", Integers,
            [](S x) { return exact(Exact::PopCount, {abs(x)}); }, nullptr,
            "The number of 1 bits in `abs(x)`."}}};
}

UfuncGroup floatingPoint() {
  return {
      "Rounding and floating point",
      {{"floor", "T->T", Any, rounded<Exact::Floor>, nullptr, "Rounds down."},
       {"ceil", "T->T", Any, rounded<Exact::Ceil>, nullptr, "Rounds up."},
       {"trunc fix", "T->T", Any, rounded<Exact::Trunc>, nullptr,
        "Rounds toward zero."},
       {"rint", "T->T", Floats, rounded<Exact::RoundEven>,
        [](Z z) {
          return Complex{rounded<Exact::RoundEven>(z.re),
                         rounded<Exact::RoundEven>(z.im)};
        },
        "Rounds to the nearest integer, and ties to even."},
       {"isnan", "T->?", Any, isNan, complex::isNan, "Whether `x` is a NaN."},
       {"isinf", "T->?", Any, isInfinite,
        [](Z z) { return isInfinite(z.re) | isInfinite(z.im); },
        "Whether `x` is infinite."},
       {"isfinite", "T->?", Any, isFinite,
        [](Z z) { return isFinite(z.re) & isFinite(z.im); },
        "Whether `x` is neither."},
       {"signbit", "T->?", Floats, signBit, nullptr,
        "Whether the sign bit is set."},
       {"copysign", "TT->T", Floats, copySign, nullptr,
        "`x1` with the sign of `x2`."},
       {"nextafter", "TT->T", Floats | Halves, nextAfter, nullptr,
        "The float after `x1`, toward `x2`."},
       {"spacing", "T->T", Floats | Halves, spacing, nullptr,
        "The distance to the next float."},
       {"modf", "T->TT", Floats, [](S x) { return modf(x); }, nullptr,
        "The fractional and integral parts."},
       {"frexp", "T->Ti", Floats, [](S x) { return frexp(x); }, nullptr,
        "The mantissa and the exponent of 2."},
       {"ldexp", "Tl->T", Floats, [](S x, S n) { return ldexp(x, n); }, nullptr,
        "`x1 * 2**x2`."}}};
}

/// `wrapped` is a sum or a difference of `a`, which `rises` or else falls.
Scalar saturated(S a, S wrapped, S rises) {
  Scalar most =
      a.builder->value(static_cast<int64_t>(maximumOf(a.kind)), a.kind);
  Scalar least = a.builder->value(minimumOf(a.kind), a.kind);
  return select(rises, select(wrapped < a, most, wrapped),
                select(wrapped > a, least, wrapped));
}

Scalar clamp(S x, S low, S high) {
  Scalar raised = select(x > low, x, low);
  return select(raised > high, high, raised);
}

UfuncGroup shading() {
  return {"Images and shaders",
          {{"clamp", "TTT->T", Reals, clamp, nullptr,
            "Limits `x1` to between `x2` and `x3`. Unlike `clip`, it gives "
            "`x2` for a NaN."},
           {"step", "TT->T", Floats | DefaultFloat,
            [](S edge, S x) { return convert(~(x < edge), x.kind); }, nullptr,
            "0 where `x2` is below the edge `x1`, and otherwise 1."},
           {"smoothstep", "TTT->T", Floats | DefaultFloat,
            [](S from, S to, S x) {
              Scalar t =
                  clamp((x - from) / (to - from), like(x, 0), like(x, 1));
              return t * t * (3 - 2 * t);
            },
            nullptr,
            "A cubic that goes from 0 to 1 as `x3` goes from `x1` to `x2`."},
           {"add_sat", "TT->T", Integers | NoBools,
            [](S a, S b) { return saturated(a, a + b, b > 0); }, nullptr,
            "`x1 + x2`, held to the type's range."},
           {"sub_sat", "TT->T", Integers | NoBools,
            [](S a, S b) { return saturated(a, a - b, b < 0); }, nullptr,
            "`x1 - x2`, likewise."}}};
}

} // namespace

const std::vector<UfuncGroup> &ufuncGroups() {
  static const std::vector<UfuncGroup> groups = {
      arithmetic(), exponentials(),  trigonometry(), comparisons(),
      bits(),       floatingPoint(), shading()};
  return groups;
}

} // namespace arrjit::frontend
