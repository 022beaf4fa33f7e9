// Random numbers that are a pure function of a seed, a stream and a counter.

#include "Common.h"

#include <array>
#include <numbers>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

/// Four uint32s.
using Words = std::array<Scalar, 4>;

Scalar lowHalf(const Scalar &x) { return convert(x, UInt32); }
Scalar highHalf(const Scalar &x) { return convert(x >> 32, UInt32); }
Scalar joined(const Scalar &low, const Scalar &high) {
  return convert(low, UInt64) | (convert(high, UInt64) << 32);
}

/// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1,
/// 2, 3" (2011).
Words philox(const Scalar &seed, const Scalar &stream, const Scalar &counter) {
  constexpr std::array<double, 2> multipliers = {0xD2511F53, 0xCD9E8D57};
  constexpr std::array<double, 2> keySteps = {0x9E3779B9, 0xBB67AE85};
  constexpr int rounds = 10;
  Words x = {lowHalf(counter), highHalf(counter), lowHalf(stream),
             highHalf(stream)};
  std::array<Scalar, 2> key = {lowHalf(seed), highHalf(seed)};
  for (int round = 0; round < rounds; ++round) {
    Scalar first = convert(x[0], UInt64) * multipliers[0];
    Scalar second = convert(x[2], UInt64) * multipliers[1];
    x = {highHalf(second) ^ x[1] ^ key[0], lowHalf(second),
         highHalf(first) ^ x[3] ^ key[1], lowHalf(first)};
    key = {key[0] + keySteps[0], key[1] + keySteps[1]};
  }
  return x;
}

/// A multiple of the type's precision in [0, 1), from two words.
Scalar unitInterval(const Scalar &low, const Scalar &high, ScalarKind kind) {
  if (kind == Float32)
    return convert(convert(high >> 8, Int32), kind) * 0x1p-24;
  return convert(convert(joined(low, high) >> 11, Int64), kind) * 0x1p-53;
}

using Distribution = std::function<Values(const Words &, const Values &)>;

/// Runs `distribution` on the words and the parameters at each index.
Values draw(Context &c, const Call &call, Values operands,
            const Distribution &distribution) {
  if (c.builder.inElementCode() && (call.has("size") || !call.has("counter")))
    c.fail(ErrorKind::Type, "in an @elementwise function, " + call.name +
                                "() takes a counter and no size");
  size_t parameters = operands.size();
  for (const char *name : {"seed", "stream", "counter"})
    operands.push_back(call.has(name) ? unsignedIfBig(c, call[name])
                                      : integer(0));
  std::vector<Exprs> shapes;
  for (Value &operand : operands) {
    operand = toOperand(c, operand, call.name);
    shapes.push_back(shapeOf(operand));
    DType dtype = typeOf(operand)->dtype;
    if (dtype.isRecord() || (c.builder.inElementCode() && !isSingle(operand)) ||
        (shapes.size() > parameters && !isInteger(dtype.scalar())))
      c.fail(ErrorKind::Type, call.name + "() cannot take " +
                                  describe(operand) +
                                  ": seeds, streams and counters are integers");
  }
  if (!c.builder.inElementCode()) {
    Exprs shape = call.has("size") ? toShape(c, call["size"])
                                   : broadcastShapes(c, shapes);
    if (!call.has("counter"))
      operands.back() = fromIndices(
          c, shape, linearIndex(indexRange(0, shape.size()), shape));
    operands.back() = toArray(c, operands.back());
    for (Value &operand : operands)
      if (const auto *array = operand.as<Array>())
        operand = broadcastTo(c, *array, shape);
  }
  return mapValues(c, operands, [&](const Values &x) {
    auto bits = [&](size_t k) {
      return convert(toElement(c, x[parameters + k]).scalars[0], UInt64);
    };
    return distribution(philox(bits(0), bits(1), bits(2)), x);
  });
}

ScalarKind floatKind(Context &c, const Call &call) {
  DType dtype = dtypeOr(c, call, c.defaultFloat());
  if (dtype != DType(Float32) && dtype != DType(Float64))
    c.fail(ErrorKind::Type,
           call.name + "() gives float32 or float64, not " + dtype.name());
  return dtype.scalar();
}

Scalar number(Context &c, const Value &value, ScalarKind kind) {
  return toElement(c, value, kind).scalars[0];
}

Value uniform(Context &c, const Call &call) {
  ScalarKind kind = floatKind(c, call);
  return draw(c, call, {call["low"], call["high"]},
              [&](const Words &w, const Values &x) {
                Scalar low = number(c, x[0], kind);
                Scalar width = number(c, x[1], kind) - low;
                return Values{
                    Element::of(low + width * unitInterval(w[0], w[1], kind))};
              })[0];
}

// Box and Muller's transform, which unlike a rejection method does not branch.
Value normal(Context &c, const Call &call) {
  ScalarKind kind = floatKind(c, call);
  return draw(
      c, call, {call["loc"], call["scale"]},
      [&](const Words &w, const Values &x) {
        Scalar tail = libm("log", {1 - unitInterval(w[0], w[1], kind)});
        Scalar angle = unitInterval(w[2], w[3], kind) * (2 * std::numbers::pi);
        Scalar z = exact(Exact::Sqrt, {tail * -2}) * libm("cos", {angle});
        return Values{
            Element::of(number(c, x[0], kind) + number(c, x[1], kind) * z)};
      })[0];
}

Value integers(Context &c, const Call &call) {
  DType dtype = dtypeOr(c, call, Int64);
  if (dtype.isRecord() || !isInteger(dtype.scalar()))
    c.fail(ErrorKind::Type,
           call.name + "() gives integers, not " + dtype.name());
  ScalarKind kind = dtype.scalar();
  Values bounds = {integer(0), call["low"]};
  if (call.has("high"))
    bounds = {call["low"], call["high"]};
  Message wrong{ErrorKind::Value,
                "the bounds must have low < high, and fit " + dtype.name()};
  int64_t largest = std::min(maximumOf(kind), maximumOf(Int64));
  // Bounds that the host knows need no check that it would wait for.
  bool onHost = bounds[0].is<Host>() && bounds[1].is<Host>();
  if (onHost) {
    Expr low = toInteger(c, bounds[0]), high = toInteger(c, bounds[1]);
    c.require(both(lt(low, high),
                   both(le(minimumOf(kind), low), le(high - 1, largest))),
              wrong);
  }
  return draw(c, call, bounds, [&](const Words &w, const Values &x) {
    Scalar low = number(c, x[0], Int64), high = number(c, x[1], Int64);
    if (!onHost)
      c.builder.faultIf((low >= high) |
                            (low < c.builder.value(minimumOf(kind))) |
                            (high - 1 > c.builder.value(largest)),
                        wrong);
    Scalar width = bitcast(select(low < high, high - low, 1), UInt64);
    Scalar offset = bitcast(joined(w[0], w[1]) % width, Int64);
    return Values{Element::of(convert(low + offset, kind))};
  })[0];
}

Value rawWords(Context &c, const Call &call) {
  return Tuple(draw(c, call, {}, [](const Words &w, const Values &) {
    Values words;
    for (const Scalar &word : w)
      words.emplace_back(Element::of(word));
    return words;
  }));
}

} // namespace

Section randomSection() {
  const std::string keyed = "size=None, *, seed, stream=0, counter=None";
  return {"Random numbers",
          {{"random.uniform", "low=0.0, high=1.0, " + keyed + ", dtype=None",
            uniform, "Floats from `low` up to `high`.", true},
           {"random.normal", "loc=0.0, scale=1.0, " + keyed + ", dtype=None",
            normal, "Floats from a normal distribution.", true},
           {"random.integers random.randint",
            "low, high=None, " + keyed + ", dtype=None", integers,
            "Integers from `low` to `high - 1`.", true},
           {"random.philox", keyed, rawWords,
            "The four uint32 words of Philox4x32-10, as a tuple.", true}}};
}

} // namespace arrjit::frontend
