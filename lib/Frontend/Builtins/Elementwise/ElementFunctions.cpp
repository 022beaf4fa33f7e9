// Functions that work element by element but are not ufuncs, and constants.

#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/HostMath.h"
#include "Core/Identity.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/RealMath.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>
#include <numbers>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

Value operand(Context &c, const Call &call, std::string_view parameter) {
  return toOperand(c, call[parameter], "'" + call.name + "'");
}

/// The kind of a number or of its lanes, as an array would have it.
ScalarKind kindOf(Context &c, const Value &value) {
  return laneKind(strengthen(c, typeOf(value).value()));
}

/// One map, in which `body` may call other built-ins.
Value fused(Context &c, const Values &operands,
            const std::function<Value(const Values &)> &body) {
  return mapNumbers(c, operands,
                    [&](const Values &x) { return Values{body(x)}; })[0];
}

Value where(Context &c, const Call &call) {
  Values operands = {operand(c, call, "condition"), operand(c, call, "x"),
                     operand(c, call, "y")};
  DType dtype =
      resultType(c, {*typeOf(operands[1]), *typeOf(operands[2])}).dtype;
  bool isRecord = dtype.isRecord() && !dtype.vectorShape();
  if (!isRecord)
    dtype = laneKind(dtype);
  auto body = [&](const Values &x) {
    Scalar condition = toCondition(c, x[0]);
    Element result = toElement(c, x[1], dtype);
    Element other = broadcastLocal(c, toElement(c, x[2], dtype), result.shape);
    for (auto [a, b] : llvm::zip(result.scalars, other.scalars))
      a = select(condition, a, b);
    return Values{result};
  };
  Value result = isRecord ? mapValues(c, operands, body)[0]
                          : mapNumbers(c, operands, body)[0];
  // Unlike a ufunc, it gives an array even for single numbers.
  if (auto *array = std::get_if<Array>(&result.form);
      array && !array->dtype.isRecord())
    array->isScalar = false;
  return result;
}

Value selectFirst(Context &c, const Call &call) {
  Values conditions = toItems(c, call["condlist"]);
  Values choices = toItems(c, call["choicelist"]);
  if (conditions.size() != choices.size() || choices.empty())
    c.fail(ErrorKind::Value,
           "select() needs as many choices as conditions, and at least one");
  choices.push_back(call["default"]);
  std::vector<Type> types;
  for (Value &choice : choices) {
    choice = toOperand(c, choice, "'select'");
    types.push_back(*typeOf(choice));
  }
  Value result = castTo(c, choices.back(), resultType(c, types).dtype);
  for (size_t position = conditions.size(); position-- > 0;) {
    Value condition = toOperand(c, conditions[position], "'select'");
    if (kindOf(c, condition) != Bool)
      c.fail(ErrorKind::Type, "the conditions of select() must be bools");
    result = c.call("where", {condition, choices[position], result});
  }
  return result;
}

/// A Python integer beyond the type's range does not bound anything.
Value effectiveBound(Context &c, const Value &bound, ScalarKind kind,
                     bool isLower) {
  const auto *host = bound.as<Host>();
  if (!host || !host->weak || !isInteger(host->kind) || !isInteger(kind))
    return bound;
  if (host->big)
    return fitsIn(*host, kind).is(0) && isNegative(*host->big) == isLower
               ? None{}
               : bound;
  if (isLower)
    return Host::integer(max(host->re, minimumOf(kind)));
  return kind == UInt64 ? bound
                        : Host::integer(min(
                              host->re, static_cast<int64_t>(maximumOf(kind))));
}

Value clip(Context &c, const Call &call) {
  Value array = operand(c, call, "a");
  ScalarKind kind = kindOf(c, array);
  Value low =
      effectiveBound(c, call[call.has("min") ? "min" : "a_min"], kind, true);
  Value high =
      effectiveBound(c, call[call.has("max") ? "max" : "a_max"], kind, false);
  std::vector<Type> types = {{strengthen(c, *typeOf(array))}};
  for (Value *bound : {&low, &high}) {
    if (bound->is<None>())
      continue;
    *bound = toOperand(c, *bound, "'clip'");
    types.push_back(*typeOf(*bound));
  }
  Value result = castTo(c, array, resultType(c, types).dtype);
  if (!low.is<None>())
    result = c.call("maximum", {result, low});
  return high.is<None>() ? result : c.call("minimum", {result, high});
}

Value roundToDecimals(Context &c, const Call &call) {
  Value array = operand(c, call, "a");
  ScalarKind kind = kindOf(c, array);
  int64_t decimals = toConstant(c, call["decimals"], "'decimals'");
  // NumPy rounds a copy in place, which keeps the byte order.
  const auto *whole = array.as<Array>();
  DType dtype = whole && !whole->dtype.isRecord() ? whole->dtype : DType(kind);
  if (isInteger(kind) && decimals >= 0)
    return castTo(c, array, dtype);
  if (decimals == 0)
    return c.call("rint", {array});
  if (kind == Bool)
    c.fail(ErrorKind::Type, "bools cannot be rounded to decimals");
  Host scale =
      Host::real(std::pow(10, std::abs(static_cast<double>(decimals))));
  Value scaled = c.call(decimals > 0 ? "multiply" : "divide", {array, scale});
  Value result = c.call(decimals > 0 ? "divide" : "multiply",
                        {c.call("rint", {scaled}), scale});
  return isInteger(kind) || dtype != nativeOrder(dtype)
             ? castTo(c, result, dtype)
             : result;
}

Value isClose(Context &c, const Call &call) {
  bool equalNan = toFlag(c, call["equal_nan"]);
  return fused(
      c, {call["a"], call["b"], call["rtol"], call["atol"]},
      [&](const Values &x) {
        Value b = x[1];
        if (categoryOf(kindOf(c, b)) < Category::Float)
          b = c.call("multiply", {b, Host::real(1)});
        Value size = c.call("absolute", {b});
        if (isWeak(x[1])) {
          b = weaken(b);
          size = weaken(size);
        }
        Value tolerance =
            c.call("add", {x[3], c.call("multiply", {x[2], size})});
        if (isWeak(x[1]) && isWeak(x[2]) && isWeak(x[3]))
          tolerance = weaken(tolerance);
        auto holds = [&](std::string_view name, const Values &operands) {
          return toCondition(c, c.call(name, operands));
        };
        Value distance = c.call("absolute", {c.call("subtract", {x[0], b})});
        Scalar close =
            holds("less_equal", {distance, tolerance}) &
            holds("isfinite", {toElement(c, b, kindOf(c, distance))});
        close = close | holds("equal", {x[0], b});
        if (equalNan)
          close = close | (holds("isnan", {x[0]}) & holds("isnan", {b}));
        return Element::of(close);
      });
}

Value withoutSpecials(Context &c, const Call &call, const Value &array) {
  ScalarKind kind = realKind(kindOf(c, array));
  if (!isFloat(kind))
    return castTo(c, array, kind);
  double largest = FloatFormat(kind).largest();
  Values operands = {array, call["nan"],
                     call.has("posinf") ? call["posinf"] : Host::real(largest),
                     call.has("neginf") ? call["neginf"]
                                        : Host::real(-largest)};
  return fused(c, operands, [&](const Values &x) {
    Element number = toElement(c, x[0], kindOf(c, x[0]));
    auto instead = [&](size_t k) {
      return toElement(c, x[k], kind).scalars[0];
    };
    for (Scalar &part : number.scalars) {
      Scalar wide = cast(part, promote(kind, Float32));
      Scalar bounded = select(wide > 0, instead(2), instead(3));
      part = select(isFinite(wide), part,
                    select(isNan(wide), instead(1), bounded));
    }
    return number;
  });
}

Value nanToNumber(Context &c, const Call &call) {
  Value x = operand(c, call, "x"), result = withoutSpecials(c, call, x);
  if (c.builder.inElementCode() && !isSingle(x) && !toFlag(c, call["copy"]))
    c.fail(ErrorKind::Type, "nan_to_num() cannot work in place in an "
                            "@elementwise function; assign its result");
  const auto *array = x.as<Array>();
  if (!array || array->isScalar)
    return result;
  // Unlike a ufunc, it keeps the byte order.
  if (toFlag(c, call["copy"]))
    return laidOutLike(c, castTo(c, result, array->dtype), x);
  if (isFloat(realKind(kindOf(c, x))))
    store(c, *array, result);
  return array->rank() == 0 ? result : x;
}

Value complexPart(Context &c, const Call &call, bool imaginary) {
  Value value = operand(c, call, "val");
  if (const auto *host = value.as<Host>())
    return Host{host->weak && host->kind == Bool ? Int64 : realKind(host->kind),
                host->weak, imaginary ? host->im : host->re};
  if (auto part = namedPart(c, value, imaginary ? "imag" : "real"))
    return asMemoryOf(call["val"], *part);
  if (!imaginary)
    return asMemoryOf(call["val"], value);
  Value zeros = fused(c, {value}, [&](const Values &x) {
    return Element::of(c.builder.value(0, kindOf(c, x[0])));
  });
  const auto *model = value.as<Array>();
  if (!model || !zeros.is<Array>())
    return zeros;
  Array array = toArray(c, zeros, model->dtype);
  array.isScalar = model->isScalar;
  array.readOnly = !model->isScalar;
  return array;
}

Value angle(Context &c, const Call &call) {
  Value z = operand(c, call, "z");
  Value imaginary =
      isComplex(kindOf(c, z)) ? c.call("imag", {z}) : Host::integer(0);
  Value radians = c.call("arctan2", {imaginary, c.call("real", {z})});
  return toFlag(c, call["deg"]) ? c.call("degrees", {radians}) : radians;
}

Value sinc(Context &c, const Call &call) {
  Value turn = c.call("multiply", {call["x"], Host::real(std::numbers::pi)});
  return fused(c, {turn}, [&](const Values &x) {
    return c.call("where",
                  {x[0], c.call("divide", {c.call("sin", {x[0]}), x[0]}),
                   Host::integer(1)});
  });
}

Builtin comparedWith(const char *names, double value, const char *doc) {
  return {names, "x, out=None",
          [value](Context &c, const Call &call) {
            if (isComplex(kindOf(c, operand(c, call, "x"))))
              c.fail(ErrorKind::Type, call.name + "() takes real numbers");
            return c.call("equal", {call["x"], Host::real(value)});
          },
          doc, true};
}

Builtin constant(const char *names, double value, const char *doc) {
  return {names, "=",
          [value](Context &, const Call &) { return Host::real(value); }, doc,
          true};
}

} // namespace

Section elementFunctions() {
  return {
      "Other element functions, and constants",
      {{"where", "condition, x, y", where,
        "`x` where the condition holds, and otherwise `y`. Takes records too.",
        true},
       {"select", "condlist, choicelist, default=0", selectFirst,
        "The choice of the first condition that holds.", true},
       {"clip .clip()",
        "a, a_min=None, a_max=None, out=None, *, min=None, max=None", clip,
        "Limits the values to an interval.", true},
       {"round around .round()", "a, decimals=0, out=None", roundToDecimals,
        "Rounds to a number of decimals, and ties to even.", true},
       {"isclose", "a, b, rtol=1e-05, atol=1e-08, equal_nan=False", isClose,
        "Whether `abs(a - b) <= atol + rtol * abs(b)`.", true},
       {"nan_to_num", "x, copy=True, nan=0.0, posinf=None, neginf=None",
        nanToNumber, "Replaces NaN and the infinities with numbers.", true},
       comparedWith("isposinf", infinity, "Whether `x` is plus infinity."),
       comparedWith("isneginf", -infinity, "Whether `x` is minus infinity."),
       {"real .real", "val",
        [](Context &c, const Call &call) {
          return complexPart(c, call, false);
        },
        "A view of the real part.", true},
       {"imag .imag", "val",
        [](Context &c, const Call &call) { return complexPart(c, call, true); },
        "A view of the imaginary part.", true},
       {"angle", "z, deg=False", angle, "The angle of a complex number.", true},
       {"sinc", "x", sinc, "`sin(pi * x) / (pi * x)`, and 1 at 0.", true},
       constant("pi math.pi cmath.pi", std::numbers::pi, "3.14159..."),
       constant("math.tau cmath.tau", 2 * std::numbers::pi, "`2 * pi`."),
       constant("e math.e cmath.e", std::numbers::e, "2.71828..."),
       constant("euler_gamma", std::numbers::egamma, "0.57721..."),
       constant("inf math.inf cmath.inf", infinity, "Infinity."),
       constant("nan math.nan cmath.nan", notANumber, "Not a number."),
       {"newaxis", "=", [](Context &, const Call &) { return None{}; },
        "`None`, for subscripts.", true}}};
}

} // namespace arrjit::frontend
