// The `math` module, by way of the ufuncs.

#include "HostMath.h"
#include "Lookup.h"
#include "Numbers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

/// `math` turns integers into Python floats, whatever their size.
Value asFloat(Context &c, const Value &value) {
  Value number = toOperand(c, value, "'math'");
  ScalarKind kind = laneKind(typeOf(number)->dtype);
  if (isComplex(kind))
    c.fail(ErrorKind::Type,
           "'math' needs real numbers, not " + describe(value));
  if (isFloat(kind))
    return number;
  return isSingle(number) ? callType(c, {Float64, true}, {{number}})
                          : castTo(c, number, c.defaultFloat());
}

Value apply(Context &c, std::string_view ufunc, Values operands) {
  bool onHost =
      llvm::all_of(operands, [](const Value &x) { return x.is<Host>(); });
  bool hasNarrow = false;
  for (Value &operand : operands) {
    if (ufunc == "ldexp" && &operand != operands.data())
      continue;
    operand = asFloat(c, operand);
    hasNarrow |= !isWeak(operand) && typeOf(operand)->dtype != Float64;
  }
  const auto *host = operands.empty() ? nullptr : operands[0].as<Host>();
  if (onHost && host && (ufunc == "sqrt" || ufunc.starts_with("log"))) {
    Expr lowest = Expr::real(ufunc == "log1p" ? -1 : 0);
    c.require(negate(*hostUfunc(ufunc == "sqrt" ? "less" : "less_equal",
                                Float64, {host->re, lowest})),
              {ErrorKind::Value, "math domain error"});
  }
  if (onHost && host && !hasNarrow && operands.size() == 1 && ufunc != "power")
    if (std::optional<Expr> result = hostUfunc(ufunc, Float64, {host->re}))
      return Host{Float64, true, *result};
  Value result = c.call(ufunc, operands);
  return hasNarrow ? result : weaken(result);
}

Value sameAsUfunc(Context &c, const Call &call) {
  std::string name = llvm::StringRef(call.name).split('.').second.str();
  return apply(
      c, findBuiltin(c, name == "pow" ? "power" : name)->as<BuiltinRef>()->name,
      toItems(c, call["x"]));
}

Value logarithm(Context &c, const Call &call) {
  Value result = apply(c, "log", {call["x"]});
  if (!call.has("base"))
    return result;
  return apply(c, "divide", {result, apply(c, "log", {call["base"]})});
}

Value toWhole(Context &c, const Call &call) {
  Value number = toOperand(c, call["x"], "'math'");
  if (isFloat(laneKind(typeOf(number)->dtype)) && call.name != "math.trunc")
    number = apply(c, llvm::StringRef(call.name).split('.').second, {number});
  return callType(c, {Int64, true}, {{number}});
}

Value greatestDivisor(Context &c, const Call &call) {
  Arguments a{{call["a"]}}, b{{call["b"]}};
  return weaken(
      c.call(llvm::StringRef(call.name).split('.').second,
             {callType(c, {Int64, true}, a), callType(c, {Int64, true}, b)}));
}

} // namespace

Section mathFunctions() {
  std::string names;
  for (
      llvm::StringRef name : llvm::split(
          "sqrt cbrt exp exp2 expm1 log2 log10 log1p pow sin cos tan asin acos "
          "atan atan2 hypot sinh cosh tanh asinh acosh atanh degrees radians "
          "erf "
          "erfc gamma lgamma fabs fmod fma copysign nextafter ldexp frexp modf "
          "isnan isinf isfinite",
          ' '))
    names += (names.empty() ? "math." : " math.") + name.str();
  return {"The `math` module",
          {{names, "*x", sameAsUfunc,
            "The ufunc of that name. The result is a Python float, except that "
            "a float32 or smaller keeps its type.",
            true},
           {"math.log", "x, base=None", logarithm, "Likewise.", true},
           {"math.floor math.ceil math.trunc", "x", toWhole,
            "Rounds to a Python integer.", true},
           {"math.gcd math.lcm", "a, b", greatestDivisor,
            "Of two integers, as a Python integer.", true}}};
}

} // namespace arrjit::frontend
