#include "UfuncReductions.h"

#include "Core/RealMath.h"

#include "arrjit/Dialect/Kernel/IR/Schedule.h"

#include <algorithm>
#include <array>
#include <limits>

namespace arrjit::frontend {
namespace {

enum class Neutral : uint8_t { Zero, One, AllBits, Lowest, Highest, NaN };

/// A ufunc that is associative and commutative.
struct Monoid {
  std::string_view ufunc;
  /// For floats, and for the other types.
  Neutral real;
  Neutral whole;
  bool reducesEmpty = true;
};

constexpr auto monoids = std::to_array<Monoid>({
    {"add", Neutral::Zero, Neutral::Zero},
    {"multiply", Neutral::One, Neutral::One},
    {"maximum", Neutral::Lowest, Neutral::Lowest, false},
    {"minimum", Neutral::Highest, Neutral::Highest, false},
    {"fmax", Neutral::NaN, Neutral::Lowest, false},
    {"fmin", Neutral::NaN, Neutral::Highest, false},
    {"logical_and", Neutral::One, Neutral::One},
    {"logical_or", Neutral::Zero, Neutral::Zero},
    {"logical_xor", Neutral::Zero, Neutral::Zero},
    {"bitwise_and", Neutral::Zero, Neutral::AllBits},
    {"bitwise_or", Neutral::Zero, Neutral::Zero},
    {"bitwise_xor", Neutral::Zero, Neutral::Zero},
    {"gcd", Neutral::Zero, Neutral::Zero},
    {"hypot", Neutral::Zero, Neutral::Zero},
    {"logaddexp", Neutral::Lowest, Neutral::Lowest},
    {"logaddexp2", Neutral::Lowest, Neutral::Lowest},
});

const Monoid &monoidOf(Context &c, std::string_view ufunc) {
  const auto *found = std::ranges::find(monoids, ufunc, &Monoid::ufunc);
  if (found == monoids.end())
    c.fail(ErrorKind::NotImplemented,
           "cannot reduce or accumulate with " + std::string(ufunc) +
               ": only a ufunc whose order does not matter can, such as add or "
               "maximum");
  return *found;
}

int64_t bitsOf(Neutral neutral, ScalarKind kind) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  bool real = isFloat(kind);
  switch (neutral) {
  case Neutral::Zero:
    return 0;
  case Neutral::One:
    return real ? floatBits(1, kind) : 1;
  case Neutral::AllBits:
    return -1;
  case Neutral::Lowest:
    return real ? floatBits(-infinity, kind) : minimumOf(kind);
  case Neutral::Highest:
    return real ? floatBits(infinity, kind)
                : static_cast<int64_t>(maximumOf(kind));
  case Neutral::NaN:
    break;
  }
  return floatBits(std::numeric_limits<double>::quiet_NaN(), kind);
}

/// The bits of each part of the neutral element.
std::vector<int64_t> neutralBits(const Monoid &monoid, ScalarKind kind) {
  Neutral neutral = isFloat(realKind(kind)) ? monoid.real : monoid.whole;
  std::vector<int64_t> bits = {bitsOf(neutral, realKind(kind))};
  if (isComplex(kind))
    bits.push_back(neutral == Neutral::One ? 0 : bits[0]);
  return bits;
}

Builder::Combiner combinerOf(Context &c, std::string_view ufunc,
                             ScalarKind kind) {
  return [&c, ufunc, kind](const Scalars &a, const Scalars &b, const Scalar &) {
    Value result = c.call(ufunc, {Element{kind, a}, Element{kind, b}});
    return toElement(c, result, kind).scalars;
  };
}

/// The layout of `array`, less the axes that were reduced away.
AxisOrder keptOrder(const Array &array, const Axes &reduced) {
  Axes kept = otherAxes(reduced, array.rank());
  AxisOrder order;
  for (unsigned axis : commonOrder({array}))
    if (auto found = std::ranges::find(kept, axis); found != kept.end())
      order.push_back(found - kept.begin());
  return order;
}

/// Whether `a` comes before `b` in the search for an extreme. NaN is first.
Scalar beats(Context &c, const Element &a, const Element &b, bool largest) {
  ScalarKind kind = a.dtype.scalar();
  if (isComplex(kind)) {
    auto test = [&](std::string_view ufunc, Values operands) {
      return toElement(c, c.call(ufunc, std::move(operands))).scalars[0];
    };
    return ~test("isnan", {b}) &
           (test("isnan", {a}) | test(largest ? "greater" : "less", {a, b}));
  }
  const Scalar &x = a.scalars[0], &y = b.scalars[0];
  if (!isFloat(kind))
    return largest ? x > y : x < y;
  return ~(largest ? x <= y : x >= y) & ~isNan(y);
}

Array reduceWith(Context &c, std::string_view ufunc, const Array &array,
                 Axes axes, const Builder::Combiner &combiner) {
  if (axes.empty())
    return copy(c, array, commonOrder({array}));
  std::ranges::sort(axes);
  ScalarKind kind = widened(array.dtype.scalar());
  ComponentArrays components = c.builder.reduce(
      toComponents(c, toArray(c, array, kind)), {axes.begin(), axes.end()},
      neutralBits(monoidOf(c, ufunc), kind), combiner);
  return toArray(c,
                 fromComponents(kind, without(array.shape, axes), components,
                                keptOrder(array, axes)),
                 array.dtype.scalar());
}

/// A float product whose exponent is kept apart as an integer, so that no
/// grouping of the factors overflows or underflows on the way.
class ScaledProduct {
public:
  ScaledProduct(Context &c, const Array &factors, const Expr &count)
      : c(c), factors(factors), kind(widened(factors.dtype.scalar())),
        format(realKind(kind)),
        counter(c.env.guard(le(count, (1 << 29) / format.maxExponent))
                    ? ScalarKind::Int32
                    : ScalarKind::Int64) {}

  ComponentArrays terms() const {
    auto split = [&](const Scalars &parts) -> Scalars {
      if (isComplex(kind))
        return rescaled(parts, c.builder.value(0, counter));
      auto [fraction, exponent] = frexp(parts[0]);
      return {fraction, convert(exponent, counter)};
    };
    return c.builder.map(factors.shape,
                         toComponents(c, toArray(c, factors, kind)), split);
  }

  std::vector<int64_t> neutral() const {
    std::vector<int64_t> bits = neutralBits(monoidOf(c, "multiply"), kind);
    bits.push_back(0);
    return bits;
  }

  Builder::Combiner combiner() const {
    return [this](Scalars a, Scalars b, const Scalar &inOrder) -> Scalars {
      Scalar exponent = a.back() + b.back();
      a.pop_back();
      b.pop_back();
      Scalars parts = combinerOf(c, "multiply", kind)(a, b, inOrder);
      if (isComplex(kind))
        return rescaled(parts, exponent);
      Scalar isLow = abs(parts[0]) < 0.5;
      return {select(isLow, parts[0] + parts[0], parts[0]),
              select(isLow, exponent - 1, exponent)};
    };
  }

  Array finish(const ComponentArrays &reduced, const Exprs &shape,
               AxisOrder order) const {
    ComponentArrays components =
        c.builder.map(shape, reduced, [&](Scalars parts) {
          // Any exponent that matters has two halves in the normal range.
          int most = 2 * (format.maxExponent - 1);
          Scalar exponent = clamped(parts.back(), -most, most);
          Scalar half = exponent >> 1;
          parts.pop_back();
          for (Scalar &part : parts)
            part = part * twoTo(half, part.kind) *
                   twoTo(exponent - half, part.kind);
          return parts;
        });
    return toArray(c, fromComponents(kind, shape, components, std::move(order)),
                   factors.dtype.scalar());
  }

private:
  static Scalar clamped(const Scalar &n, int low, int high) {
    return select(n < low, low, select(n > high, high, n));
  }

  /// Brings a complex number near 1, and appends the exponent that is then due.
  Scalars rescaled(const Scalars &z, const Scalar &exponent) const {
    ScalarKind real = realKind(kind), word = integerKind(bitWidth(real), true);
    Scalar re = bitcast(abs(z[0]), word), im = bitcast(abs(z[1]), word);
    Scalar biased = select(re > im, re, im) >> format.fractionBits;
    int most = format.maxExponent - 1;
    Scalar excess = clamped(biased - format.maxExponent, -most, most);
    Scalar scale = twoTo(-excess, real);
    return {z[0] * scale, z[1] * scale, exponent + convert(excess, counter)};
  }

  Context &c;
  const Array &factors;
  ScalarKind kind;
  FloatFormat format;
  ScalarKind counter;
};

/// Whether it is a float product that may be taken in another order than
/// NumPy's.
bool needsScaling(Context &c, std::string_view ufunc, const Array &array,
                  const Axes &axes) {
  return ufunc == "multiply" && !axes.empty() &&
         categoryOf(array.dtype.scalar()) >= Category::Float &&
         (axes.size() > 1 ||
          !c.env.guard(lt(array.shape[axes[0]], kernel::minTermsInAnyOrder)));
}

} // namespace

Array scaledProduct(Context &c, const Array &array, Axes axes) {
  std::ranges::sort(axes);
  ScaledProduct scaled(c, array, sizeAlong(array.shape, axes));
  return scaled.finish(c.builder.reduce(scaled.terms(),
                                        {axes.begin(), axes.end()},
                                        scaled.neutral(), scaled.combiner()),
                       without(array.shape, axes), keptOrder(array, axes));
}

ScalarKind reductionKind(Context &c, std::string_view ufunc, ScalarKind kind) {
  monoidOf(c, ufunc);
  if ((ufunc == "add" || ufunc == "multiply") &&
      categoryOf(kind) <= Category::Integer)
    return isUnsigned(kind) ? ScalarKind::UInt64 : ScalarKind::Int64;
  Array sample = filled(c, {}, integer(0), kind);
  return compute(c, ufunc, {sample, sample}).dtype.scalar();
}

bool reducesEmpty(Context &c, std::string_view ufunc) {
  return monoidOf(c, ufunc).reducesEmpty;
}

Array neutralUnless(Context &c, std::string_view ufunc, const Array &array,
                    const Array &mask) {
  ScalarKind kind = array.dtype.scalar();
  return mapArrays(c, array.shape, {array, mask}, [&](const Elements &x) {
    Element neutral{kind};
    for (int64_t bits : neutralBits(monoidOf(c, ufunc), kind))
      neutral.scalars.push_back(c.builder.value(bits, realKind(kind)));
    return Elements{selectElement(x[1].scalars[0], x[0], neutral)};
  })[0];
}

Array reduceBy(Context &c, std::string_view ufunc, const Array &array,
               Axes axes) {
  if (needsScaling(c, ufunc, array, axes))
    return scaledProduct(c, array, std::move(axes));
  return reduceWith(c, ufunc, array, std::move(axes),
                    combinerOf(c, ufunc, widened(laneKind(array.dtype))));
}

Array sumOfProducts(Context &c, const Array &products, Axes axes) {
  if (!isFloat(realKind(products.dtype.scalar())))
    return reduceBy(c, "add", products, std::move(axes));
  return reduceWith(c, "add", products, std::move(axes),
                    [](Scalars sums, const Scalars &terms, const Scalar &) {
                      for (size_t k = 0; k < sums.size(); ++k)
                        sums[k] = addContracting(sums[k], terms[k]);
                      return sums;
                    });
}

Array scanBy(Context &c, std::string_view ufunc, const Array &array,
             unsigned axis) {
  if (needsScaling(c, ufunc, array, {axis})) {
    ScaledProduct scaled(c, array, array.shape[axis]);
    return scaled.finish(c.builder.scan(scaled.terms(), axis, scaled.neutral(),
                                        scaled.combiner()),
                         array.shape, commonOrder({array}));
  }
  ScalarKind kind = widened(array.dtype.scalar());
  std::vector<int64_t> neutral = neutralBits(monoidOf(c, ufunc), kind);
  // A reduction starts from 0.0, but a scan keeps a leading -0.0.
  if (ufunc == "add" && isFloat(realKind(kind)))
    std::ranges::fill(neutral, floatBits(-0.0, realKind(kind)));
  ComponentArrays components =
      c.builder.scan(toComponents(c, toArray(c, array, kind)), axis, neutral,
                     combinerOf(c, ufunc, kind));
  return toArray(
      c, fromComponents(kind, array.shape, components, commonOrder({array})),
      array.dtype.scalar());
}

Array firstExtreme(Context &c, const Array &array, const Axes &axes,
                   bool largest) {
  Exprs kept = without(array.shape, axes), extents, indices;
  if (axes.empty())
    return filled(c, kept, integer(0), ScalarKind::Int64);
  for (unsigned axis : axes) {
    extents.push_back(array.shape[axis]);
    indices.push_back(Expr::index(axis));
  }
  ScalarKind kind = widened(array.dtype.scalar());
  if (kind == ScalarKind::Bool)
    kind = ScalarKind::UInt8;
  ScalarKind counter = counterKind(c, product(extents));
  ComponentArrays components = toComponents(c, toArray(c, array, kind));
  components.push_back(
      toComponents(c, fromIndices(c, array.shape, linearIndex(indices, extents),
                                  counter))[0]);

  // Position 0 is right if nothing beats the neutral value.
  std::vector<int64_t> neutral =
      neutralBits(monoidOf(c, largest ? "maximum" : "minimum"), kind);
  neutral.push_back(0);
  auto combine = [&](const Scalars &p, const Scalars &q,
                     const Scalar &inOrder) {
    Element a{kind, p}, b{kind, q};
    a.scalars.pop_back();
    b.scalars.pop_back();
    Scalar winsTie =
        ~inOrder & ~beats(c, a, b, largest) & (q.back() < p.back());
    return selectElement(beats(c, b, a, largest) | winsTie, {kind, q},
                         {kind, p})
        .scalars;
  };
  ComponentArray positions =
      c.builder.reduce(components, {axes.begin(), axes.end()}, neutral, combine)
          .back();
  return toArray(c, fromComponents(counter, kept, {positions}),
                 ScalarKind::Int64);
}

} // namespace arrjit::frontend
