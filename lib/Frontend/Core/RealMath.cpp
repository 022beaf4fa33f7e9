#include "RealMath.h"
#include "Numbers.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

/// Each multiplication adds a rounding, so higher powers keep their errors
/// apart, and the highest go to the library.
constexpr int largestMultipliedPower = 8, largestCompensatedPower = 64;

Scalar asUnsigned(const Scalar &x) {
  return bitcast(x, integerKind(bitWidth(x.kind), false));
}

Scalar asSigned(const Scalar &x) {
  return bitcast(x, integerKind(bitWidth(x.kind), true));
}

Scalar truth(const Scalar &model, bool value) {
  return model.builder->value(value, Bool);
}

Scalar widened(const Scalar &x) {
  return isHalf(x.kind) ? cast(x, Float32) : x;
}

ScalarPair floatDivMod(const Scalar &a, const Scalar &b) {
  Scalar rest = a % b;
  Scalar ratio = a / b;
  Scalar whole = (a - rest) / b;
  Scalar adjust = (rest != 0) & ((b < 0) ^ (rest < 0));
  whole = select(adjust, whole - 1, whole);
  // `whole` is an integer but for the rounding of its division.
  Scalar below = exact(Exact::Floor, {whole});
  Scalar nearest = select(whole - below > 0.5, below + 1, below);
  return {
      select(b == 0, ratio, select(whole == 0, copySign(0, ratio), nearest)),
      select(rest == 0, copySign(0, b), select(adjust, rest + b, rest))};
}

ScalarPair divModByPositive(const Scalar &a, const Scalar &b,
                            uint64_t divisor) {
  if (std::has_single_bit(divisor))
    return {a >> std::countr_zero(divisor), a & (b - 1)};
  // The floor for a negative a is ~(~a / b), which needs no signed division.
  Scalar flip = isSigned(a.kind) ? a >> (bitWidth(a.kind) - 1) : like(a, 0);
  Scalar quotient =
      bitcast(asUnsigned(a ^ flip) / asUnsigned(b), a.kind) ^ flip;
  return {quotient, a - quotient * b};
}

/// 1 in place of a divisor that could trap.
Scalar safeDivisor(const Scalar &b) {
  return select(isSigned(b.kind) ? (b == 0) | (b == -1) : b == 0, 1, b);
}

/// Runs `step` on `state` for as long as `proceed` holds of it.
Scalars iterate(const Scalars &state,
                const std::function<Scalar(const Scalars &)> &proceed,
                const std::function<Scalars(const Scalars &)> &step) {
  Builder &builder = *state[0].builder;
  Region body(builder);
  body.addArgument(Bool);
  Scalars first = {proceed(state)}, arguments, next;
  for (const Scalar &scalar : state) {
    first.push_back(scalar);
    arguments.push_back(body.addArgument(scalar.kind));
  }
  body.append([&] {
    next = step(arguments);
    next.insert(next.begin(), proceed(next));
  });
  Scalars last = builder.loop(first, body, next);
  return {last.begin() + 1, last.end()};
}

Scalar integerPower(const Scalar &base, const Scalar &exponent) {
  if (auto count = exponent.integer(); count && *count >= 0)
    return count == 0 ? like(base, 1) : multiplyOut(base, *count);
  return iterate(
      {like(base, 1), base, exponent},
      [](const Scalars &x) { return x[2] > 0; },
      [](const Scalars &x) -> Scalars {
        return {select((x[2] & 1) != 0, x[0] * x[1], x[0]), x[1] * x[1],
                x[2] >> 1};
      })[0];
}

/// A float, and what the roundings of its products have lost.
struct Compensated {
  Scalar value;
  std::optional<Scalar> error;

  Compensated operator*(const Compensated &other) const {
    Scalar product = value * other.value;
    Scalar lost = exact(Exact::Fma, {value, other.value, -product});
    if (error)
      lost = exact(Exact::Fma, {*error, other.value, lost});
    if (other.error)
      lost = exact(Exact::Fma, {value, *other.error, lost});
    return {product, lost};
  }
};

Scalar positivePower(const Scalar &base, int count) {
  if (count <= largestMultipliedPower)
    return multiplyOut(base, count);
  auto [value, error] = multiplyOut(Compensated{base}, count);
  return select(isFinite(value), copySign(value + error.value(), value), value);
}

std::optional<int> wholeExponent(const Scalar &exponent, int largest) {
  std::optional<double> constant = exponent.real();
  if (!constant || *constant != std::trunc(*constant) ||
      std::abs(*constant) > largest)
    return std::nullopt;
  return static_cast<int>(*constant);
}

Scalar powerAmong(const Scalar &base, const Scalar &exponent,
                  std::span<const double> usual) {
  if (usual.empty())
    return libm("pow", {base, exponent});
  Builder &builder = *base.builder;
  Region matched(builder), other(builder);
  Scalar first, rest;
  matched.append([&] { first = power(base, like(base, usual.front())); });
  other.append([&] { rest = powerAmong(base, exponent, usual.subspan(1)); });
  return builder.branch(exponent == usual.front(), matched, {first}, other,
                        {rest})[0];
}

Scalar logAdd(const Scalar &a, const Scalar &b, const char *exponential,
              double scale) {
  Scalar rest = libm("log1p", {libm(exponential, {-abs(a - b)})});
  // Equal infinities have no difference.
  return select(a == b, a + std::numbers::ln2 * scale,
                select(a > b, a, b) + rest * scale);
}

/// `x` as a fraction within a factor of sqrt(2) of 1, and an exponent of 2.
/// What is not positive and finite is its own fraction.
ScalarPair splitNearOne(const Scalar &x) {
  FloatFormat format(x.kind);
  Scalar isSubnormal = x < format.smallestNormal();
  Scalar bits = asSigned(select(isSubnormal, x / format.epsilon(), x));
  Scalar excess = (bits - asSigned(like(x, std::numbers::sqrt2 / 2))) >>
                  format.fractionBits;
  Scalar fraction = bitcast(bits - (excess << format.fractionBits), x.kind);
  Scalar exponent = convert(convert(excess, Int32), x.kind);
  return {select((x > 0) & (x < infinity), fraction, x),
          select(isSubnormal, exponent - format.fractionBits, exponent)};
}

} // namespace

FloatFormat::FloatFormat(ScalarKind kind)
    : fractionBits(kind == Float64   ? 52
                   : kind == Float32 ? 23
                   : kind == Float16 ? 10
                                     : 7),
      maxExponent((1 << (bitWidth(kind) - fractionBits - 2)) - 1) {}

double FloatFormat::epsilon() const { return std::ldexp(1, -fractionBits); }
double FloatFormat::largest() const {
  return std::ldexp(2 - epsilon(), maxExponent);
}
double FloatFormat::smallestNormal() const {
  return std::ldexp(1, 1 - maxExponent);
}

Scalar abs(const Scalar &x) {
  if (isFloat(x.kind))
    return exact(Exact::Abs, {x});
  return isSigned(x.kind) ? select(x < 0, -x, x) : x;
}

Scalar sqrt(const Scalar &x) { return exact(Exact::Sqrt, {x}); }

Scalar copySign(const Scalar &magnitude, const Scalar &sign) {
  return exact(Exact::CopySign, {magnitude, sign});
}

Scalar sign(const Scalar &x) {
  return select(x > 0, 1, select(x < 0, -1, abs(x)));
}

Scalar signBit(const Scalar &x) { return asSigned(x) < 0; }
// NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself.
Scalar isNan(const Scalar &x) { return x != x; }

Scalar isInfinite(const Scalar &x) {
  return isFloat(x.kind) ? abs(x) == infinity : truth(x, false);
}

Scalar isFinite(const Scalar &x) {
  return isFloat(x.kind) ? abs(x) < infinity : truth(x, true);
}

Scalar minimum(const Scalar &a, const Scalar &b) {
  if (auto constant = b.real(); constant && !std::isnan(*constant))
    return select(a >= b, b, a);
  return select((a < b) | isNan(a), a, b);
}

Scalar maximum(const Scalar &a, const Scalar &b) {
  if (auto constant = b.real(); constant && !std::isnan(*constant))
    return select(a <= b, b, a);
  return select((a > b) | isNan(a), a, b);
}

ScalarPair divMod(const Scalar &a, const Scalar &b) {
  if (isFloat(a.kind))
    return floatDivMod(a, b);
  if (auto divisor = b.integer(); divisor > 0)
    return divModByPositive(a, b, *divisor);
  Scalar divisor = safeDivisor(b);
  Scalar quotient = a / divisor;
  Scalar rest = a - quotient * divisor;
  if (isSigned(a.kind)) {
    Scalar adjust = (rest != 0) & ((rest ^ b) < 0);
    quotient = select(b == -1, -a, select(adjust, quotient - 1, quotient));
    rest = select(adjust, rest + b, rest);
  }
  return {select(b == 0, 0, quotient), rest};
}

Scalar truncatedRemainder(const Scalar &a, const Scalar &b) {
  return a % (isFloat(a.kind) ? b : safeDivisor(b));
}

Scalar reciprocal(const Scalar &x) {
  return isFloat(x.kind) ? 1 / x : select(abs(x) == 1, x, 0);
}

std::optional<int> smallExponent(const Scalar &exponent) {
  return wholeExponent(exponent, largestMultipliedPower);
}

Scalar power(const Scalar &base, const Scalar &exponent) {
  if (!isFloat(base.kind))
    return integerPower(base, exponent);
  if (exponent.real() == 0.5)
    return select(base == -infinity, -base, abs(sqrt(base)));
  std::optional<int> count = wholeExponent(exponent, largestCompensatedPower);
  if (!count)
    return libm("pow", {base, exponent});
  if (count == 0)
    return like(base, 1);
  if (count > 0)
    return positivePower(base, *count);
  if (count == -1)
    return 1 / base;
  // A large base is scaled, or its power would overflow where the result is
  // only subnormal.
  int bits = (FloatFormat(base.kind).fractionBits + 1) / -*count + 1;
  Scalar isLarge = abs(base) > 1;
  return select(isLarge, like(base, std::ldexp(1, bits * *count)), 1) /
         positivePower(select(isLarge, base * std::ldexp(1, -bits), base),
                       -*count);
}

Scalar powerByScalar(const Scalar &base, const Scalar &exponent) {
  static constexpr double usual[] = {2, 0.5, 3, -1, 1};
  return powerAmong(base, exponent, usual);
}

Scalar shiftLeft(const Scalar &a, const Scalar &count) {
  Scalar inRange = asUnsigned(count) < bitWidth(a.kind);
  return select(inRange, a << (count & (bitWidth(a.kind) - 1)), 0);
}

Scalar shiftRight(const Scalar &a, const Scalar &count) {
  Scalar inRange = asUnsigned(count) < bitWidth(a.kind);
  if (isSigned(a.kind))
    return a >> select(inRange, count, bitWidth(a.kind) - 1);
  // Without the mask NVPTX drops the test, and all but 32 bits of the count.
  return select(inRange, a >> (count & (bitWidth(a.kind) - 1)), 0);
}

Scalar gcd(const Scalar &a, const Scalar &b) {
  Scalars last = iterate(
      {asUnsigned(abs(a)), asUnsigned(abs(b))},
      [](const Scalars &x) { return x[1] != 0; },
      [](const Scalars &x) -> Scalars {
        return {x[1], x[0] % safeDivisor(x[1])};
      });
  return bitcast(last[0], a.kind);
}

Scalar lcm(const Scalar &a, const Scalar &b) {
  Scalar share = asUnsigned(abs(a)) / safeDivisor(asUnsigned(gcd(a, b)));
  return bitcast(share, a.kind) * abs(b);
}

Scalar log2(const Scalar &x) {
  Scalar bits = asUnsigned(x), logarithm = libm("log2", {x});
  int others = bitWidth(x.kind) - FloatFormat(x.kind).fractionBits;
  Scalar isPowerOfTwo = ((bits << others) == 0) | ((bits & (bits - 1)) == 0);
  return select(isPowerOfTwo, exact(Exact::RoundEven, {logarithm}), logarithm);
}

// With the exponent taken out, the library's error is too small to move a whole
// number.
Scalar log10(const Scalar &x) {
  // log10(2) in two parts. The first is so short that its multiples are exact.
  constexpr double high = 0x1.344p-2, low = 0x1.3509f79fef312p-18;
  auto [fraction, exponent] = splitNearOne(x);
  return exponent * high +
         (exponent * low + libm("log", {fraction}) * std::numbers::log10e);
}

// One step of Newton's method, from the exact residual, makes a cube's root
// exact.
Scalar cbrt(const Scalar &x) {
  auto fma = [](const Scalar &a, const Scalar &b, const Scalar &c) {
    return exact(Exact::Fma, {a, b, c});
  };
  Scalar root = libm("cbrt", {x}), square = root * root;
  Scalar residual = fma(fma(root, root, -square), root, fma(square, root, -x));
  return select(isFinite(x) & (x != 0), root - residual / (square * 3), root);
}

// Scaling by a power of two keeps the squares in range, and exact if they are.
Scalar hypot(const Scalar &a, const Scalar &b) {
  double far = std::ldexp(1, FloatFormat(a.kind).maxExponent / 8 * 6);
  double bound = std::sqrt(far);
  Scalar x = abs(a), y = abs(b), size = x + y;
  auto factor = [&](double ifLarge) {
    return select(size > bound, ifLarge,
                  select(size < 1 / bound, like(size, 1 / ifLarge), 1));
  };
  Scalar scale = factor(1 / far), p = x * scale, q = y * scale;
  return select((x == infinity) | (y == infinity), infinity,
                sqrt(p * p + q * q) * factor(far));
}

Scalar logAddExp(const Scalar &a, const Scalar &b) {
  return logAdd(a, b, "exp", 1);
}

Scalar logAddExp2(const Scalar &a, const Scalar &b) {
  return logAdd(a, b, "exp2", std::numbers::log2e);
}

ScalarPair modf(const Scalar &x) {
  Scalar whole = exact(Exact::Trunc, {x});
  return {copySign(select(isInfinite(x), 0, x - whole), x), whole};
}

ScalarPair frexp(const Scalar &x) {
  FloatFormat format(x.kind);
  Scalar isSubnormal = abs(x) < format.smallestNormal();
  Scalar bits = asUnsigned(select(isSubnormal, x / format.epsilon(), x));
  Scalar biased = (bits >> format.fractionBits) & (2 * format.maxExponent + 1);
  Scalar excess = biased - (format.maxExponent - 1);
  Scalar fraction = bitcast(bits - (excess << format.fractionBits), x.kind);
  Scalar exponent = convert(excess, Int32);
  exponent = select(isSubnormal, exponent - format.fractionBits, exponent);
  Scalar isOrdinary = isFinite(x) & (x != 0);
  return {select(isOrdinary, fraction, x), select(isOrdinary, exponent, 0)};
}

Scalar twoTo(const Scalar &exponent, ScalarKind kind) {
  FloatFormat format(kind);
  Scalar biased =
      convert(exponent + format.maxExponent, integerKind(bitWidth(kind), true));
  return bitcast(biased << format.fractionBits, kind);
}

Scalar ldexp(const Scalar &x, const Scalar &exponent) {
  FloatFormat format(x.kind);
  int highest = format.maxExponent, lowest = 1 - highest;
  auto clamp = [](const Scalar &n, int low, int high) {
    return select(n < low, low, select(n > high, high, n));
  };
  Scalar left = convert(clamp(exponent, -4 * highest, 4 * highest), Int32);
  Scalar result = x;
  // Steps down stop short of the subnormals, so that only the last one rounds.
  for (int round = 0; round < 2; ++round) {
    Scalar down = like(left, lowest + format.fractionBits + 1);
    Scalar step =
        select(left > highest, highest, select(left < lowest, down, 0));
    result = result * twoTo(step, x.kind);
    left = left - step;
  }
  return result * twoTo(clamp(left, lowest, highest), x.kind);
}

Scalar nextAfter(const Scalar &from, const Scalar &toward) {
  Scalar a = widened(from), b = widened(toward);
  Scalar bits = asUnsigned(from);
  unsigned signShift = bitWidth(from.kind) - 1;
  Scalar smallest = (asUnsigned(toward) >> signShift << signShift) | 1;
  Scalar moved =
      select(a == 0, smallest, select((a < b) ^ (a < 0), bits + 1, bits - 1));
  return select(isNan(a), from,
                select((a < b) | (a > b), bitcast(moved, from.kind), toward));
}

Scalar spacing(const Scalar &x) {
  // NumPy steps away from zero, except that a float16 always steps up.
  Scalar toward = like(x, infinity);
  if (x.kind != Float16)
    toward = select(widened(x) < 0, -infinity, toward);
  Scalar step = widened(nextAfter(x, toward)) - widened(x);
  return cast(select(isInfinite(widened(x)), notANumber, step), x.kind);
}

} // namespace arrjit::frontend
