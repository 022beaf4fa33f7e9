// Python's own built-ins on numbers. Where NumPy has the name too, a bare call
// on arrays goes to NumPy's.

#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/Constructors.h"
#include "Core/HostMath.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/OuterLists.h"
#include "Core/Unions.h"
#include "Prelude/Prelude.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;
using ast::BinaryOp;
using ast::CompareOp;

bool takesPythonScalars(Context &, const Arguments &arguments) {
  return arguments.keywords.empty() &&
         llvm::all_of(arguments.positional, [](const Value &value) {
           return isWeak(value) || (isUnion(value) && isSingle(value));
         });
}

bool takesSequence(Context &, const Arguments &arguments) {
  if (!arguments.keywords.empty() || arguments.positional.empty())
    return false;
  const Value &first = arguments.positional[0];
  return first.is<Tuple>() || first.is<Slice>() ||
         ((first.is<Element>() || first.is<Place>()) &&
          typeOf(first)->dtype.isRecord() && isSingle(first));
}

bool takesCandidates(Context &c, const Arguments &arguments) {
  return arguments.positional.size() < 2 ? takesSequence(c, arguments)
                                         : arguments.keywords.empty();
}

bool takesOneNumber(Context &, const Arguments &arguments) {
  return !arguments.positional.empty() && isSingle(arguments.positional[0]) &&
         llvm::all_of(arguments.keywords, [](const auto &keyword) {
           return keyword.first == "ndigits";
         });
}

/// Whether NumPy can do at any length what Python would do item by item.
bool isWholeArray(Context &c, const Call &call, const Value &value) {
  if (!value.is<Array>() || c.builder.inElementCode())
    return false;
  if (call.name == "sum" ? shapeOf(value).empty() : shapeOf(value).size() != 1)
    c.fail(ErrorKind::Value,
           "Python's " + call.name + "() cannot take " + describe(value));
  return true;
}

//===----------------------------------------------------------------------===//
// min and max
//===----------------------------------------------------------------------===//

/// Of a Python integer beyond the range of a NumPy one, whether it is below it.
std::optional<bool> isBelowRange(Context &c, const Value &bound,
                                 const Value &number) {
  const auto *host = bound.as<Host>();
  Type type = typeOf(number).value();
  if (!host || !host->weak || host->kind != Int64 || type.weak ||
      type.dtype.isRecord() || !isInteger(type.dtype.scalar()) ||
      !c.env.guard(negate(fitsIn(*host, type.dtype.scalar()))))
    return std::nullopt;
  return host->big ? isNegative(*host->big) : c.env.decide(lt(host->re, 0));
}

/// The second, only if it beats the first.
Value pickOne(Context &c, bool smallest, const Value &a, const Value &b) {
  Value beats =
      applyOperator(c, smallest ? CompareOp::Less : CompareOp::Greater, b, a);
  if (typeOf(beats)->dtype.isRecord())
    return c.call("where", {beats, b, a});
  if (isUnion(a) || isUnion(b))
    return chooseNumber(c, beats, b, a);
  for (auto [bound, number] : {std::pair(&a, &b), {&b, &a}})
    if (std::optional<bool> isBelow = isBelowRange(c, *bound, *number))
      return *isBelow == smallest ? *bound : *number;

  Type type = typeOf(a).value();
  bool isOneType = type.dtype == typeOf(b)->dtype && type.weak == isWeak(b);
  if (const auto *truth = beats.as<Host>();
      truth && (!isOneType || truth->re.constant()))
    if (std::optional<bool> known = c.env.decide(truth->re))
      return *known ? b : a;
  // These forms keep the ranges of integers.
  if (isOneType && isSigned(type.dtype.scalar())) {
    if (const Host *x = a.as<Host>(), *y = b.as<Host>(); x && y)
      return Host{x->kind, x->weak,
                  smallest ? min(x->re, y->re) : max(x->re, y->re)};
    if (c.builder.inElementCode())
      return withWeakness(
          Element::of((smallest ? smaller : larger)(
              toElement(c, a).scalars[0], toElement(c, b).scalars[0])),
          type.weak);
  }
  return chooseNumber(c, beats, b, a);
}

/// No item beats a NaN, nor a NaN any item, and the first of equals stays.
Value extremeOfArray(Context &c, const Call &call, const Value &array) {
  if (!isFloat(laneKind(typeOf(array)->dtype)) ||
      typeOf(array)->dtype.isRecord())
    return c.call(call.name, {array, Host::integer(0)});
  c.require(lt(0, lengthOf(c, array)),
            {ErrorKind::Value, call.name + "() of an empty sequence"});
  Value first = loaded(c, c.itemAt(array, Host::integer(0)));
  Value place =
      c.call("arg" + call.name,
             {c.call("where", {c.call("isnan", {array}), first, array})});
  return c.call("take", {array, place}, {{"mode", std::string("clip")}});
}

Value extreme(Context &c, const Call &call) {
  Values items = toItems(c, call["values"]);
  if (items.size() == 1) {
    if (isWholeArray(c, call, items[0]))
      return extremeOfArray(c, call, items[0]);
    items = toItems(c, items[0]);
  }
  if (items.empty())
    c.fail(ErrorKind::Value, call.name + "() of an empty sequence");
  for (const Value &item : items)
    if (!isSingle(item) && items.size() > 1)
      c.fail(typeOf(item) ? ErrorKind::Value : ErrorKind::Type,
             call.name + "() compares single numbers, not " + describe(item) +
                 "; use " + call.name +
                 "imum() or clip() to compare element by element, or axis= to "
                 "reduce along an axis");
  Value best = items[0];
  for (const Value &item : llvm::drop_begin(items))
    best = pickOne(c, call.name == "min", best, item);
  return best;
}

//===----------------------------------------------------------------------===//
// Sums and truths
//===----------------------------------------------------------------------===//

Value sumItems(Context &c, const Call &call) {
  const Value &iterable = call["iterable"];
  if (isWholeArray(c, call, iterable))
    return forEachCase(c, {call["start"]}, [&](const Values &start) {
      // Python adds in the items' own type, which NumPy's sum would widen.
      Type type = resultType(
          c, {*typeOf(toOperand(c, start[0], "sum()")), *typeOf(iterable)});
      Value total = c.call("sum", {iterable, Host::integer(0)},
                           {{"dtype", Type{laneKind(type.dtype)}}});
      return applyOperator(c, BinaryOp::Add, start[0], total);
    });
  Value total = call["start"];
  for (const Value &item : toItems(c, iterable))
    total = applyOperator(c, BinaryOp::Add, total, item);
  return total;
}

Value anyOrAll(Context &c, const Call &call) {
  if (isWholeArray(c, call, call["iterable"]))
    return weaken(c.call(call.name, {call["iterable"], Host::integer(0)}));
  bool isAll = call.name == "all";
  Value total = Host::boolean(isAll);
  for (const Value &item : toItems(c, call["iterable"]))
    total = applyOperator(c, isAll ? BinaryOp::BitAnd : BinaryOp::BitOr, total,
                          truthOf(c, item));
  return total;
}

//===----------------------------------------------------------------------===//
// One number
//===----------------------------------------------------------------------===//

Value absolute(Context &c, const Value &x) {
  if (!isWeak(x))
    return c.call("absolute", {x});
  if (categoryOf(typeOf(x)->dtype.scalar()) <= Category::Integer)
    return pickOne(c, false, applyOperator(c, ast::UnaryOp::Minus, x),
                   applyOperator(c, ast::UnaryOp::Plus, x));
  return weaken(c.call("absolute", {withWeakness(x, false)}));
}

Value roundInteger(Context &c, const Value &number, int64_t digits) {
  auto apply = [&](auto op, const Value &a, const Value &b) {
    return applyOperator(c, op, a, b);
  };
  Value unit = apply(BinaryOp::Power, Host::integer(10), Host::integer(digits));
  Value count = apply(BinaryOp::FloorDivide, number, unit);
  // A tie goes to the even multiple.
  Value rest = apply(BinaryOp::Add, apply(BinaryOp::Modulo, number, unit),
                     apply(BinaryOp::BitAnd, count, Host::integer(1)));
  Value goesUp = apply(CompareOp::Greater, rest,
                       apply(BinaryOp::FloorDivide, unit, Host::integer(2)));
  return apply(BinaryOp::Multiply, apply(BinaryOp::Add, count, goesUp), unit);
}

/// Python rounds a float's true value. Scaling it may round it to a false tie,
/// which the error of that scaling then breaks.
Value roundFloat(Context &c, const Value &number, int64_t digits) {
  // Higher powers of ten are not floats.
  constexpr int64_t mostDigits = 22, allDigits = 323;
  if (digits > allDigits)
    return number;
  if (std::abs(digits) > mostDigits)
    c.fail(ErrorKind::NotImplemented,
           "round() of a Python float takes at most " +
               std::to_string(mostDigits) + " digits");
  auto real = [](double value) {
    return withWeakness(Host::real(value), false);
  };
  auto minus = [&](const Value &a, const Value &b) {
    return c.call("subtract", {a, b});
  };
  auto times = [&](const Value &a, const Value &b) {
    return c.call("multiply", {a, b});
  };
  auto halves = [&](const Value &a) {
    Value shifted = times(a, real(0x1p27 + 1));
    Value high = minus(shifted, minus(shifted, a));
    return std::array{high, minus(a, high)};
  };
  // Dekker's product: `rounded - a * b`, exactly.
  auto excess = [&](Value rounded, const Value &a, const Value &b) {
    for (const Value &x : halves(a))
      for (const Value &y : halves(b))
        rounded = minus(rounded, times(x, y));
    return rounded;
  };
  Value x = withWeakness(number, false);
  Value scale = real(std::pow(10.0, static_cast<double>(std::abs(digits))));
  Value scaled = c.call(digits >= 0 ? "multiply" : "divide", {x, scale});
  Value shortfall = digits >= 0 ? c.call("negative", {excess(scaled, x, scale)})
                                : excess(x, scaled, scale);
  Value nearest = c.call("rint", {scaled});
  Value isTie = c.call(
      "equal", {c.call("absolute", {minus(scaled, nearest)}), real(0.5)});
  Value broken = nearest;
  for (auto [test, way] : {std::pair("greater", "ceil"), {"less", "floor"}})
    broken = chooseNumber(c, c.call(test, {shortfall, real(0)}),
                          c.call(way, {scaled}), broken);
  Value result = c.call(digits >= 0 ? "divide" : "multiply",
                        {chooseNumber(c, isTie, broken, nearest), scale});
  Value hasDigits =
      c.call("less", {c.call("absolute", {scaled}), real(0x1p53)});
  return weaken(chooseNumber(c, hasDigits, result, x));
}

Value roundNumber(Context &c, const Value &number, const Call &call) {
  Category category = categoryOf(laneKind(typeOf(number)->dtype));
  auto toWhole = [&](const Value &value) {
    return callType(c, {Int64, true}, {{value}});
  };
  if (!call.has("ndigits"))
    return toWhole(category <= Category::Integer
                       ? number
                       : c.call("rint", {withWeakness(number, false)}));
  if (!isWeak(number) || typeOf(number)->dtype == Float32)
    return withWeakness(c.call("round", {number, call["ndigits"]}),
                        isWeak(number));
  int64_t digits = toConstant(c, call["ndigits"], "'ndigits'");
  if (category == Category::Complex)
    c.fail(ErrorKind::Type, "a Python complex cannot be rounded");
  if (category == Category::Float)
    return roundFloat(c, number, digits);
  return digits >= 0 ? toWhole(number)
                     : roundInteger(c, toWhole(number), -digits);
}

/// One integer counts through all the elements.
Value elementAt(Context &c, const Value &a, const Values &index) {
  if (index.empty())
    return a;
  if (index.size() > 1 || index[0].is<Tuple>())
    return c.itemAt(a, index.size() > 1 ? Tuple(index) : index[0]);
  return c.itemAt(shapeOf(a).size() == 1 ? a : c.call(".flat", {a}), index[0]);
}

Value item(Context &c, Value value) {
  if (const auto *array = value.as<Array>();
      array && !c.builder.inElementCode()) {
    c.require(eq(product(array->shape), 1),
              {ErrorKind::Value, "item() needs an array of one element"});
    value = view(*array, {}, Exprs(array->rank()));
  }
  const char *names[] = {"bool", "int", "float", "complex"};
  Category category = categoryOf(laneKind(typeOf(value)->dtype));
  return callType(c,
                  findType(c, names[static_cast<int>(category)], false).value(),
                  {{value}});
}

bool hasKey(Context &, const Arguments &arguments) {
  return llvm::any_of(arguments.keywords, [](const auto &keyword) {
    return keyword.first == "key" || keyword.first == "default";
  });
}

Value extremeByKey(Context &c, const Call &call) {
  Values given = toItems(c, call["values"]);
  Value items = given.size() == 1 ? given[0] : call["values"];
  if (!items.is<Array>() && !isPackedList(items))
    items = c.call("_collect", {items});
  Values fallback;
  for (const auto &[name, value] : toKeywords(c, call["default"])) {
    if (name != "default")
      c.fail(ErrorKind::Type, call.name +
                                  "() got an unexpected keyword argument '" +
                                  name + "'");
    fallback.push_back(value);
  }
  return Prelude("Lists.arr")
      .call(c, "extreme",
            {Host::boolean(call.name == "max"), items, call["key"],
             Tuple(fallback)});
}

} // namespace

Section pythonNumberFunctions() {
  using K = const Call &;
  using X = const Values &;
  return {
      "Python's built-ins on numbers",
      {{"builtins.min builtins.max", "*values", extreme,
        "Of several single numbers, or of a sequence.", true, takesCandidates},
       {"builtins.min builtins.max", "*values, key=None, **default",
        extremeByKey, "The same by a function of each item.", true, hasKey},
       {"builtins.sum", "iterable, start=0", sumItems,
        "Of a sequence, or of one vector's lanes.", true, takesSequence},
       {"builtins.any builtins.all", "iterable", anyOrAll, "Likewise.", true,
        takesSequence},
       {"builtins.abs", "x",
        [](Context &c, K call) {
          return forEachCase(c, {call["x"]},
                             [&](X x) { return absolute(c, x[0]); });
        },
        "A Python scalar stays one.", true, takesPythonScalars},
       {"builtins.pow", "base, exp",
        [](Context &c, K call) {
          return applyOperator(c, BinaryOp::Power, call["base"], call["exp"]);
        },
        "Likewise.", true, takesPythonScalars},
       {"builtins.divmod", "a, b",
        [](Context &c, K call) {
          return Tuple(
              {applyOperator(c, BinaryOp::FloorDivide, call["a"], call["b"]),
               applyOperator(c, BinaryOp::Modulo, call["a"], call["b"])});
        },
        "Likewise.", true, takesPythonScalars},
       {"builtins.round", "number, ndigits=None",
        [](Context &c, K call) {
          return forEachCase(c, {call["number"]},
                             [&](X x) { return roundNumber(c, x[0], call); });
        },
        "Of a single number. Without `ndigits`, a Python integer.", true,
        takesOneNumber},
       {".item()", "a, *index",
        [](Context &c, K call) {
          return forEachCase(
              c, {elementAt(c, call["a"], toItems(c, call["index"]))},
              [&](X x) { return item(c, x[0]); });
        },
        "An element, or the only one, as a Python scalar.", true}}};
}

} // namespace arrjit::frontend
