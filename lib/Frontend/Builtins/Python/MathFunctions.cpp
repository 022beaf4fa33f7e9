// The `math` module, by way of the ufuncs. It works on Python floats, and
// raises where they would give a NaN or an infinity.

#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/CheckedMath.h"
#include "Core/Constructors.h"
#include "Core/HostMath.h"
#include "Core/Numbers.h"
#include "Core/Operators.h"
#include "Core/RealMath.h"
#include "Core/Unions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

const Message domainError = {ErrorKind::Value, "math domain error"};
const Message rangeError = {ErrorKind::Overflow, "math range error"};

bool isAmong(llvm::StringRef name, llvm::StringRef names) {
  return llvm::is_contained(llvm::split(names, ' '), name);
}

/// Whether its float32 is its float64, rounded.
bool narrowsExactly(llvm::StringRef ufunc) {
  return isAmong(ufunc, "sqrt fabs copysign fmod");
}

bool isPythonOperand(const Value &value) {
  return isSingle(value) && !typeOf(value)->dtype.isRecord();
}

/// Keeps a ufunc from taking the host's Python float for the default float.
Value unrounded(const Value &number) {
  return number.is<Host>() ? withWeakness(number, false) : number;
}

/// Whether it is outside the function's domain, as a Python bool.
Value isOutsideDomain(Context &c, llvm::StringRef ufunc, Values x) {
  using ast::CompareOp;
  llvm::transform(x, x.begin(), unrounded);
  auto is = [&](const Value &a, CompareOp op, double b) {
    return weaken(applyOperator(c, op, a, Host::real(b)));
  };
  auto all = [&](const Values &truths) {
    Value total = truths[0];
    for (const Value &truth : llvm::drop_begin(truths))
      total = applyOperator(c, ast::BinaryOp::BitAnd, total, truth);
    return total;
  };
  auto size = [&](size_t k) { return c.call("absolute", {x[k]}); };
  auto isFinite = [&](size_t k) {
    return is(size(k), CompareOp::Less, infinity);
  };
  auto isWhole = [&](size_t k, CompareOp op) {
    return weaken(applyOperator(c, op, c.call("floor", {x[k]}), x[k]));
  };
  if (ufunc == "sqrt")
    return is(x[0], CompareOp::Less, 0);
  if (isAmong(ufunc, "log log2 log10 log1p"))
    return is(x[0], CompareOp::LessEqual, ufunc == "log1p" ? -1 : 0);
  if (isAmong(ufunc, "arcsin arccos"))
    return is(size(0), CompareOp::Greater, 1);
  if (ufunc == "arctanh")
    return is(size(0), CompareOp::GreaterEqual, 1);
  if (ufunc == "arccosh")
    return is(x[0], CompareOp::Less, 1);
  if (isAmong(ufunc, "sin cos tan"))
    return is(size(0), CompareOp::Equal, infinity);
  if (isAmong(ufunc, "gamma lgamma"))
    return all({is(x[0], CompareOp::LessEqual, 0), isWhole(0, CompareOp::Equal),
                ufunc == "gamma" ? Host::boolean(1) : isFinite(0)});
  if (ufunc == "fmod")
    return applyOperator(c, ast::BinaryOp::BitOr,
                         all({is(size(0), CompareOp::Equal, infinity),
                              is(size(1), CompareOp::GreaterEqual, 0)}),
                         all({is(x[1], CompareOp::Equal, 0), isFinite(0)}));
  if (ufunc == "power")
    return applyOperator(c, ast::BinaryOp::BitOr,
                         all({is(x[1], CompareOp::Less, 0), isFinite(1),
                              is(x[0], CompareOp::Equal, 0)}),
                         all({isWhole(1, CompareOp::Less),
                              is(x[0], CompareOp::Less, 0), isFinite(0)}));
  return Host::boolean(0);
}

void raiseWhere(Context &c, const Value &truth, const Message &message) {
  if (const auto *host = truth.as<Host>())
    c.require(negate(host->re), message);
  else
    raiseIf(c, toCondition(c, truth), message);
}

/// In element code. The operands are floats, in their own precision.
Values emit(Context &c, llvm::StringRef ufunc, const Values &own) {
  raiseWhere(c, isOutsideDomain(c, ufunc, own), domainError);
  Values wide = own;
  for (Value &operand : llvm::drop_end(wide, ufunc == "ldexp" ? 1 : 0))
    operand = callType(c, {Float64, true}, {{operand}});
  const auto *host = wide.size() == 1 ? wide[0].as<Host>() : nullptr;
  std::optional<Expr> folded =
      host ? hostUfunc(ufunc, Float64, {host->re}) : std::nullopt;
  Value result = folded ? Host{Float64, true, *folded}
                        : c.call(ufunc == "power" ? "<ops>.power" : ufunc,
                                 ufunc.starts_with("is") ? own : wide);

  if (isAmong(ufunc, "exp exp2 expm1 sinh cosh gamma lgamma power ldexp")) {
    auto isInfinite = [&](const Value &x) {
      return applyOperator(c, ast::CompareOp::Equal,
                           c.call("absolute", {unrounded(x)}),
                           Host::real(infinity));
    };
    Value overflows = weaken(isInfinite(result));
    for (const Value &operand : wide)
      overflows = applyOperator(
          c, ast::BinaryOp::BitAnd, overflows,
          applyOperator(c, ast::UnaryOp::Not, isInfinite(operand)));
    raiseWhere(c, overflows, rangeError);
  }
  if (result.is<Tuple>())
    return result.as<Tuple>()->items();
  auto *element = std::get_if<Element>(&result.form);
  if (element && element->dtype == Float64 && narrowsExactly(ufunc) &&
      llvm::all_of(own,
                   [](const Value &x) { return typeOf(x)->dtype == Float32; }))
    element->single = toElement(c, c.call(ufunc, own)).scalars[0];
  return {result};
}

Value apply(Context &c, llvm::StringRef ufunc, Values operands) {
  for (Value &operand : operands) {
    operand = toOperand(c, operand, "'math'");
    ScalarKind kind = laneKind(typeOf(operand)->dtype);
    if (isComplex(kind))
      c.fail(ErrorKind::Type,
             "'math' needs real numbers, not " + describe(operand));
    if (!isFloat(kind) && (ufunc != "ldexp" || &operand == operands.data()))
      operand = isSingle(operand) ? callType(c, {Float64, true}, {{operand}})
                                  : castTo(c, operand, c.defaultFloat());
  }
  // Python takes no arrays or vectors here, so they keep to NumPy's rules.
  if (!llvm::all_of(operands, isPythonOperand))
    return c.call(ufunc, operands);

  // What the host has computed needs no kernel.
  Values inside;
  Values results = mapValues(
      c, operands, [&](const Values &x) { return inside = emit(c, ufunc, x); });
  for (auto [result, own] : llvm::zip_equal(results, inside)) {
    if (own.is<Host>() && !c.predicate.is<Array>())
      result = own;
    result = typeOf(result)->dtype == Int32
                 ? callType(c, {Int64, true}, {{result}})
                 : weaken(result);
  }
  return results.size() == 1 ? results[0] : Tuple(results);
}

Value sameAsUfunc(Context &c, const Call &call) {
  std::string name = llvm::StringRef(call.name).split('.').second.str();
  std::string ufunc =
      findBuiltin(c, name == "pow" ? "power" : name)->as<BuiltinRef>()->name;
  Values operands = toItems(c, call["x"]);
  // One more would be the ufunc's `out`.
  size_t arity = name == "fma"                                              ? 3
                 : isAmong(name, "pow atan2 fmod copysign nextafter ldexp") ? 2
                                                                            : 1;
  if (operands.size() != arity)
    c.fail(ErrorKind::Type, call.name + "() takes " + std::to_string(arity) +
                                (arity == 1 ? " argument" : " arguments"));
  return forEachCase(c, operands,
                     [&](const Values &x) { return apply(c, ufunc, x); });
}

Value hypotenuse(Context &c, const Call &call) {
  return forEachCase(c, toItems(c, call["coordinates"]), [&](const Values &x) {
    if (x.size() < 2)
      return apply(c, "fabs", {x.empty() ? Host::real(0) : x[0]});
    Value length = x[0];
    for (const Value &coordinate : llvm::drop_begin(x))
      length = apply(c, "hypot", {length, coordinate});
    return length;
  });
}

Value logarithm(Context &c, const Call &call) {
  Value result = apply(c, "log", {call["x"]});
  if (!call.has("base"))
    return result;
  return applyOperator(c, ast::BinaryOp::Divide, result,
                       apply(c, "log", {call["base"]}));
}

Value toWhole(Context &c, const Call &call) {
  Value number = toOperand(c, call["x"], "'math'");
  if (isFloat(laneKind(typeOf(number)->dtype)) && call.name != "math.trunc")
    number = c.call(llvm::StringRef(call.name).split('.').second,
                    {unrounded(number)});
  return callType(c, {Int64, true}, {{number}});
}

Value greatestDivisor(Context &c, const Call &call) {
  Values sizes;
  for (const Value &given : {call["a"], call["b"]}) {
    if (!typeOf(given) ||
        categoryOf(laneKind(typeOf(given)->dtype)) > Category::Integer)
      c.fail(ErrorKind::Type,
             describe(given) + " cannot be interpreted as an integer");
    sizes.push_back(
        c.call("builtins.abs", {callType(c, {Int64, true}, {{given}})}));
  }
  Value divisor = weaken(c.call("gcd", sizes));
  if (call.name == "math.gcd")
    return divisor;
  Value share =
      applyOperator(c, ast::BinaryOp::FloorDivide, sizes[0],
                    weaken(c.call("maximum", {divisor, Host::integer(1)})));
  return applyOperator(c, ast::BinaryOp::Multiply, share, sizes[1]);
}

} // namespace

Section mathFunctions() {
  std::string names;
  for (llvm::StringRef name : llvm::split(
           "sqrt cbrt exp exp2 expm1 log2 log10 log1p pow sin cos tan asin "
           "acos "
           "atan atan2 sinh cosh tanh asinh acosh atanh degrees radians "
           "erf erfc gamma lgamma fabs fmod fma copysign nextafter ldexp frexp "
           "modf "
           "isnan isinf isfinite",
           ' '))
    names += (names.empty() ? "math." : " math.") + name.str();
  return {
      "The `math` module",
      {{names, "*x", sameAsUfunc,
        "The ufunc of that name, on Python floats and with Python's errors.",
        true},
       {"math.log", "x, base=None", logarithm, "Likewise.", true},
       {"math.hypot", "*coordinates", hypotenuse,
        "Likewise, for any number of coordinates.", true},
       {"math.floor math.ceil math.trunc", "x", toWhole,
        "Rounds to a Python integer.", true},
       {"math.gcd math.lcm", "a, b", greatestDivisor,
        "Of two integers, as a Python integer.", true}}};
}

} // namespace arrjit::frontend
