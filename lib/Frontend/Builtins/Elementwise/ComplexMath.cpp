// The inverse functions and tanh follow Kahan's formulas, which keep their
// accuracy near the branch points and the sign of zero along the cuts.
// Infinities and NaNs give the values of C's Annex G, as NumPy's do.

#include "ComplexMath.h"
#include "Core/RealMath.h"

#include <cmath>
#include <numbers>

namespace arrjit::frontend {

Complex operator+(const Complex &a, const Complex &b) {
  return {a.re + b.re, a.im + b.im};
}

Complex operator-(const Complex &a, const Complex &b) {
  return {a.re - b.re, a.im - b.im};
}

Complex operator*(const Complex &a, const Complex &b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Smith's method, which never squares the divisor.
Complex operator/(const Complex &a, const Complex &b) {
  Scalar isWide = abs(b.re) >= abs(b.im);
  Scalar major = select(isWide, b.re, b.im), minor = select(isWide, b.im, b.re);
  Scalar first = select(isWide, a.re, a.im),
         second = select(isWide, a.im, a.re);
  Scalar isZero = (b.re == 0) & (b.im == 0);
  Scalar ratio = minor / major;
  Scalar divisor = select(isZero, 0, major + minor * ratio);
  Scalar re = first + second * ratio;
  Scalar im = select(isWide, second - first * ratio, first * ratio - second);
  return {select(isZero, a.re, re) / divisor,
          select(isZero, a.im, im) / divisor};
}

Complex select(const Scalar &condition, const Complex &a, const Complex &b) {
  return {select(condition, a.re, b.re), select(condition, a.im, b.im)};
}

namespace complex {
namespace {

using frontend::abs;
using frontend::sqrt;

Complex timesI(const Complex &z) { return {-z.im, z.re}; }
Complex overI(const Complex &z) { return {z.im, -z.re}; }

Complex scaled(const Complex &z, const Scalar &factor) {
  return {z.re * factor, z.im * factor};
}

Complex one(const Complex &model) {
  return {like(model.re, 1), like(model.re, 0)};
}

Scalar angle(const Complex &z) { return libm("atan2", {z.im, z.re}); }

/// A product in which a zero `factor` wins even over an infinity.
Scalar timesOrZero(const Scalar &growth, const Scalar &factor) {
  return select(factor == 0, factor * copySign(1, growth), growth * factor);
}

/// A size that `isLimit`, an exact 0 or infinity, survives an undefined angle.
Complex fromPolar(const Scalar &size, const Scalar &turn,
                  const Scalar &isLimit) {
  Complex point = {size * libm("cos", {turn}),
                   timesOrZero(size, libm("sin", {turn}))};
  return select(isLimit & ~isFinite(turn),
                {size, select(size == 0, 0, point.im)}, point);
}

/// A power of 4 that takes `z` away from overflow and from the subnormals.
Scalar safeScale(const Complex &z) {
  FloatFormat format(z.re.kind);
  Scalar size = maximum(abs(z.re), abs(z.im));
  Scalar up = like(size, std::pow(4, format.fractionBits));
  return select(size > format.largest() / 4, 0.25,
                select(size < format.smallestNormal() * 4, up, 1));
}

/// Where z is so large that asin and its kin are logarithms of 2z.
Scalar isHuge(const Complex &z) {
  double bound = 1 / FloatFormat(z.re.kind).epsilon();
  return (abs(z.re) > bound) | (abs(z.im) > bound);
}

Scalar logOfTwice(const Complex &z) { return log(z).re + std::numbers::ln2; }

} // namespace

Scalar abs(const Complex &z) { return hypot(z.re, z.im); }

Complex sign(const Complex &z) {
  Complex near = scaled(z, safeScale(z));
  Scalar size = abs(near);
  auto part = [&](const Scalar &own, const Scalar &other) {
    Scalar atInfinity = select(isInfinite(other), 0, copySign(1, own));
    return select(
        size == 0, 0,
        select(isInfinite(own) ^ isInfinite(other), atInfinity, own / size));
  };
  return {part(near.re, near.im), part(near.im, near.re)};
}

Complex reciprocal(const Complex &z) { return one(z) / z; }

Scalar isNan(const Complex &z) {
  return frontend::isNan(z.re) | frontend::isNan(z.im);
}

Scalar equal(const Complex &a, const Complex &b) {
  return (a.re == b.re) & (a.im == b.im);
}

Scalar less(const Complex &a, const Complex &b) {
  return ((a.re < b.re) & ~(frontend::isNan(a.im) | frontend::isNan(b.im))) |
         ((a.re == b.re) & (a.im < b.im));
}

Scalar lessEqual(const Complex &a, const Complex &b) {
  return less(a, b) | equal(a, b);
}

Complex sqrt(const Complex &z) {
  Scalar scale = safeScale(z);
  Complex near = scaled(z, scale);
  Scalar major = sqrt((abs(near.re) + abs(near)) * 0.5) / sqrt(scale);
  Scalar minor = select(major == 0, 0, abs(z.im) / (major * 2));
  minor = select(isInfinite(z.im), infinity, minor);
  major = select(isInfinite(z.im), infinity, major);
  Scalar isLeft = z.re < 0;
  return {select(isLeft, minor, major),
          copySign(select(isLeft, major, minor), z.im)};
}

Complex power(const Complex &base, const Complex &exponent) {
  if (exponent.im.real() == 0.0) {
    if (exponent.re.real() == 0.5)
      return sqrt(base);
    if (std::optional<int> count = smallExponent(exponent.re)) {
      if (count == 0)
        return one(base);
      Complex product = multiplyOut(base, std::abs(*count));
      return count < 0 ? reciprocal(product) : product;
    }
  }
  Scalar ofZero = select(exponent.re > 0, like(base.re, 0), notANumber);
  Complex result = select((base.re == 0) & (base.im == 0), {ofZero, ofZero},
                          exp(exponent * log(base)));
  return select((exponent.re == 0) & (exponent.im == 0), one(base), result);
}

Complex exp(const Complex &z) {
  return fromPolar(libm("exp", {z.re}), z.im, isInfinite(z.re));
}

Complex exp2(const Complex &z) {
  return fromPolar(libm("exp2", {z.re}), z.im * std::numbers::ln2,
                   isInfinite(z.re));
}

Complex expm1(const Complex &z) {
  Scalar half = libm("sin", {z.im * 0.5});
  return {libm("expm1", {z.re}) * libm("cos", {z.im}) - half * half * 2,
          libm("exp", {z.re}) * libm("sin", {z.im})};
}

Complex log(const Complex &z) {
  Scalar scale = safeScale(z);
  Scalar size = abs(scaled(z, scale));
  Scalar major = maximum(abs(z.re), abs(z.im));
  Scalar minor = minimum(abs(z.re), abs(z.im));
  Scalar nearOne =
      libm("log1p", {(major - 1) * (major + 1) + minor * minor}) * 0.5;
  return {select((size > 0.7) & (size < 1.7), nearOne,
                 libm("log", {size}) - libm("log", {scale})),
          angle(z)};
}

Complex log2(const Complex &z) { return scaled(log(z), std::numbers::log2e); }
Complex log10(const Complex &z) { return scaled(log(z), std::numbers::log10e); }

Complex log1p(const Complex &z) {
  Complex plain = log({z.re + 1, z.im});
  Scalar small = libm("log1p", {z.re * (z.re + 2) + z.im * z.im}) * 0.5;
  return {select((abs(z.re) < 0.5) & (abs(z.im) < 0.5), small, plain.re),
          plain.im};
}

Complex sinh(const Complex &z) {
  Scalar odd = libm("sinh", {z.re});
  Scalar isKept = ~isFinite(z.im) & ((z.re == 0) | isInfinite(z.re));
  return {select(isKept, z.re, odd * libm("cos", {z.im})),
          timesOrZero(libm("cosh", {z.re}), libm("sin", {z.im}))};
}

Complex cosh(const Complex &z) {
  Scalar isLost = ~isFinite(z.im);
  return {select(isLost & isInfinite(z.re), infinity,
                 libm("cosh", {z.re}) * libm("cos", {z.im})),
          select(isLost & (z.re == 0), 0,
                 timesOrZero(libm("sinh", {z.re}), libm("sin", {z.im})))};
}

Complex tanh(const Complex &z) {
  Scalar t = libm("tan", {z.im}), s = libm("sinh", {z.re});
  Scalar beta = 1 + t * t;
  Scalar divisor = 1 + beta * s * s;
  Complex near = {beta * sqrt(1 + s * s) * s / divisor, t / divisor};
  Complex far = {copySign(1, z.re),
                 t / beta * 4 * libm("exp", {abs(z.re) * -2})};
  // Past this, the real part rounds to 1.
  double flat = FloatFormat(z.re.kind).fractionBits * 0.5;
  Complex result = select(abs(z.re) > flat, far, near);
  result = select(~isFinite(z.im),
                  {select(isInfinite(z.re), far.re, select(z.re == 0, z.re, t)),
                   select(isInfinite(z.re), copySign(0, z.im), t)},
                  result);
  return {result.re, select(z.im == 0, z.im, result.im)};
}

Complex sin(const Complex &z) { return overI(sinh(timesI(z))); }
Complex cos(const Complex &z) { return cosh(timesI(z)); }
Complex tan(const Complex &z) { return overI(tanh(timesI(z))); }

Complex asin(const Complex &z) {
  Complex a = sqrt({1 - z.re, -z.im}), b = sqrt({1 + z.re, z.im});
  Scalar huge = isHuge(z);
  Scalar across = select(huge, abs(z.im), a.re * b.re - a.im * b.im);
  return {select(z.re == 0, z.re, angle({across, z.re})),
          select(huge, copySign(logOfTwice(z), z.im),
                 libm("asinh", {a.re * b.im - a.im * b.re}))};
}

Complex acos(const Complex &z) {
  Complex a = sqrt({1 - z.re, -z.im}), b = sqrt({1 + z.re, z.im});
  return select(
      isHuge(z), {abs(angle(z)), copySign(logOfTwice(z), -z.im)},
      {select(z.re == 0, std::numbers::pi / 2, angle({b.re, a.re}) * 2),
       libm("asinh", {b.re * a.im - b.im * a.re})});
}

Complex acosh(const Complex &z) {
  Complex turned = acos(z);
  return {abs(turned.im), copySign(turned.re, z.im)};
}

Complex atanh(const Complex &z) {
  Scalar x = abs(z.re), y = z.im;
  Scalar toPole = abs(Complex{1 - x, y});
  Scalar re = select(
      toPole < 0.25,
      (libm("log", {abs(Complex{1 + x, y})}) - libm("log", {toPole})) * 0.5,
      libm("log1p", {x / toPole / toPole * 4}) * 0.25);
  Scalar im = angle({(1 - x) * (1 + x) - y * y, y * 2}) * 0.5;
  return {copySign(select(isInfinite(toPole) | (x == 0), 0, re), z.re),
          select(isHuge(z) & ~frontend::isNan(y),
                 copySign(std::numbers::pi / 2, y), im)};
}

Complex asinh(const Complex &z) { return overI(asin(timesI(z))); }
Complex atan(const Complex &z) { return overI(atanh(timesI(z))); }

} // namespace complex
} // namespace arrjit::frontend
