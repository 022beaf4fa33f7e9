// OpenCL's functions of vectors.

#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/Numbers.h"
#include "Core/RealMath.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

bool startsWithVector(Context &, const Arguments &arguments) {
  if (arguments.positional.empty())
    return false;
  std::optional<Type> type = typeOf(arguments.positional[0]);
  return type && type->dtype.vectorShape();
}

using LaneBody = std::function<Value(const std::vector<Values> &)>;

/// Runs `body` on the lanes of each argument, which have one count.
Value acrossLanes(Context &c, const Call &call, const LaneBody &body) {
  Values operands;
  for (const Value &argument : llvm::make_second_range(call.bound)) {
    operands.push_back(toOperand(c, argument, "'" + call.name + "'"));
    auto vector = typeOf(operands.back())->dtype.vectorShape();
    if (!vector ||
        vector->lanes != typeOf(operands[0])->dtype.vectorShape()->lanes)
      c.fail(ErrorKind::Type,
             "'" + call.name +
                 "' needs vectors with one number of lanes, not " +
                 describe(argument));
  }
  return mapValues(c, operands, [&](const Values &vectors) {
    std::vector<Values> lanes;
    for (const Value &vector : vectors) {
      if (!isSingle(vector))
        c.fail(ErrorKind::Type,
               "'" + call.name + "' cannot take " + describe(vector));
      lanes.push_back(toItems(c, vector));
    }
    return Values{body(lanes)};
  })[0];
}

Value vectorOf(Context &c, const Values &lanes) {
  return toElement(
      c, Tuple(lanes),
      c.vectorType(typeOf(lanes[0])->dtype.scalar(), lanes.size()));
}

Value dotOf(Context &c, const Values &a, const Values &b) {
  Value total = c.call("multiply", {a[0], b[0]});
  for (size_t lane = 1; lane < a.size(); ++lane)
    total = c.call("add", {total, c.call("multiply", {a[lane], b[lane]})});
  return total;
}

Value lengthOfLanes(Context &c, Values lanes) {
  for (Value &lane : lanes)
    if (!isFloat(typeOf(lane)->dtype.scalar()))
      lane = castTo(c, lane, c.defaultFloat());
  return c.call("sqrt", {dotOf(c, lanes, lanes)});
}

Value dot(Context &c, const Call &call) {
  return acrossLanes(c, call,
                     [&](const auto &x) { return dotOf(c, x[0], x[1]); });
}

Value length(Context &c, const Call &call) {
  return acrossLanes(c, call,
                     [&](const auto &x) { return lengthOfLanes(c, x[0]); });
}

Value normalize(Context &c, const Call &call) {
  return acrossLanes(c, call, [&](const std::vector<Values> &x) {
    Value size = lengthOfLanes(c, x[0]);
    return c.call("divide", {vectorOf(c, x[0]),
                             c.call("where", {size, size, Host::integer(1)})});
  });
}

Value cross(Context &c, const Call &call) {
  return acrossLanes(c, call, [&](const std::vector<Values> &x) {
    if (x[0].size() != 3 && x[0].size() != 4)
      c.fail(ErrorKind::Type, "'cross' needs vectors of 3 or 4 lanes");
    Values lanes(x[0].size(), Host::integer(0));
    for (size_t lane = 0; lane < 3; ++lane) {
      size_t next = (lane + 1) % 3, last = (lane + 2) % 3;
      lanes[lane] =
          c.call("subtract", {c.call("multiply", {x[0][next], x[1][last]}),
                              c.call("multiply", {x[0][last], x[1][next]})});
    }
    return vectorOf(c, lanes);
  });
}

Value mix(Context &c, const Call &call) {
  return mapNumbers(c, {call["x"], call["y"], call["a"]}, [&](const Values &x) {
    // Promoting first keeps the difference of two bytes from wrapping.
    DType dtype =
        resultType(c, {*typeOf(x[0]), *typeOf(x[1]), *typeOf(x[2])}).dtype;
    Value from = castTo(c, x[0], dtype);
    Value span = c.call("subtract", {castTo(c, x[1], dtype), from});
    return Values{c.call("add", {from, c.call("multiply", {span, x[2]})})};
  })[0];
}

/// Limits an integer to what another kind of integer can hold.
Scalar clampTo(Scalar x, ScalarKind kind) {
  if (minimumOf(kind) > minimumOf(x.kind))
    x = maximum(x, x.builder->value(minimumOf(kind), x.kind));
  if (maximumOf(kind) < maximumOf(x.kind))
    x = minimum(
        x, x.builder->value(static_cast<int64_t>(maximumOf(kind)), x.kind));
  return x;
}

Value convertFunction(Context &c, const Call &call) {
  Value value = toOperand(c, call["v"], "'convert'");
  DType dtype = toDType(c, call["dtype"]);
  if (toFlag(c, call["saturate"]) && isInteger(laneKind(dtype)) &&
      isInteger(laneKind(typeOf(value)->dtype)))
    value = mapNumbers(c, {value}, [&](const Values &x) {
      return Values{
          Element::of(clampTo(toElement(c, x[0]).scalars[0], laneKind(dtype)))};
    })[0];
  return c.call("astype", {value, Type{dtype}});
}

} // namespace

Section vectorFunctions() {
  return {"Vectors",
          {{"convert", "v, dtype, saturate=False", convertFunction,
            "Converts each lane. With `saturate`, an integer is clamped and "
            "does not wrap. A float always saturates.",
            true},
           {"dot", "a, b", dot, "Of vectors, the sum of the lanes' products.",
            true, startsWithVector},
           {"cross", "a, b", cross,
            "Of vectors, the cross product of the first three lanes. A fourth "
            "is 0.",
            true, startsWithVector},
           {"length", "v", length, "`sqrt(dot(v, v))`.", true},
           {"normalize", "v", normalize,
            "`v / length(v)`. A zero vector stays zero.", true},
           {"mix", "x, y, a", mix, "`x + (y - x) * a`.", true}}};
}

} // namespace arrjit::frontend
