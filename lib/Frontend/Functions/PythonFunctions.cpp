// Python's own built-ins. Where NumPy has the name too, a bare call on arrays
// goes to NumPy's.

#include "Arrays.h"
#include "HostMath.h"
#include "Interpreter/Join.h"
#include "Lookup.h"
#include "Members.h"
#include "Numbers.h"
#include "Operators.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

bool takesPythonScalars(Context &, const Arguments &arguments) {
  return arguments.keywords.empty() &&
         llvm::all_of(arguments.positional, isWeak);
}

bool takesSequence(Context &, const Arguments &arguments) {
  if (!arguments.keywords.empty() || arguments.positional.empty())
    return false;
  const Value &first = arguments.positional[0];
  return first.is<Tuple>() || first.is<Slice>() ||
         (first.is<Element>() && first.as<Element>()->dtype.isRecord() &&
          isSingle(first));
}

bool takesCandidates(Context &c, const Arguments &arguments) {
  if (arguments.positional.size() < 2)
    return takesSequence(c, arguments);
  return arguments.keywords.empty() &&
         llvm::all_of(arguments.positional, isSingle);
}

bool takesOneNumber(Context &, const Arguments &arguments) {
  return arguments.keywords.empty() && !arguments.positional.empty() &&
         isSingle(arguments.positional[0]);
}

/// Python would walk an array's first axis, which NumPy can do at any length.
std::optional<Value> reduceFirstAxis(Context &c, const std::string &name,
                                     const Value &value) {
  if (!value.is<Array>() || c.builder.inElementCode())
    return std::nullopt;
  if (name != "sum" && shapeOf(value).size() != 1)
    c.fail(ErrorKind::Value,
           "Python's " + name + "() cannot take " + describe(value));
  return c.call(name, {value, Host::integer(0)});
}

Slice sliceOf(Context &c, const Call &call, bool isRange) {
  Values bounds = toItems(c, call["bounds"]);
  if (bounds.empty() || bounds.size() > 3)
    c.fail(ErrorKind::Type, call.name + "() takes 1 to 3 arguments");
  if (bounds.size() == 1)
    bounds.insert(bounds.begin(), isRange ? Value(Host::integer(0)) : None{});
  bounds.resize(3, isRange ? Value(Host::integer(1)) : None{});
  return {bounds[0], bounds[1], bounds[2], isRange};
}

Value range(Context &c, const Call &call) {
  Slice result = sliceOf(c, call, true);
  for (Value &bound : result.bounds.items()) {
    const auto *element = bound.as<Element>();
    if (!element || !isSingle(bound) || element->dtype.isRecord() ||
        !isInteger(element->dtype.scalar()))
      bound = Host::integer(toInteger(c, bound));
  }
  if (const auto *step = result.step().as<Host>())
    c.require(ne(step->re, 0),
              {ErrorKind::Value, "range() arg 3 must not be zero"});
  return result;
}

Value zip(Context &c, const Call &call) {
  std::vector<Values> columns;
  for (const Value &iterable : toItems(c, call["iterables"]))
    columns.push_back(toItems(c, iterable));
  Values rows;
  auto hasMore = [&](const Values &column) {
    return column.size() > rows.size();
  };
  while (!columns.empty() && llvm::all_of(columns, hasMore)) {
    Values row;
    for (const Values &column : columns)
      row.push_back(column[rows.size()]);
    rows.emplace_back(Tuple(std::move(row)));
  }
  return Tuple(std::move(rows), true);
}

Value enumerate(Context &c, const Call &call) {
  Values items = toItems(c, call["iterable"]);
  Expr start = toInteger(c, call["start"]);
  for (auto [position, item] : llvm::enumerate(items))
    item = Tuple({Host::integer(start + static_cast<int64_t>(position)), item});
  return Tuple(std::move(items), true);
}

Value reversed(Context &c, const Call &call) {
  if (const auto *range = call["sequence"].as<Slice>();
      range && range->isRange) {
    Expr start = toInteger(c, range->start()),
         step = toInteger(c, range->step());
    return Slice(Host::integer(start + (lengthOf(c, *range) - 1) * step),
                 Host::integer(start - step), Host::integer(-step), true);
  }
  Values items = toItems(c, call["sequence"]);
  return Tuple(Values(items.rbegin(), items.rend()), true);
}

/// Whether `bound` is a Python integer, and `number` a NumPy integer.
bool isBoundOf(const Value &bound, const Value &number) {
  const auto *host = bound.as<Host>();
  std::optional<Type> type = typeOf(number);
  return host && host->weak && !host->big && host->kind == ScalarKind::Int64 &&
         isSingle(number) && !type->weak && !type->dtype.isRecord() &&
         isInteger(type->dtype.scalar());
}

/// The second, only if it beats the first.
Value pickOne(Context &c, bool smallest, Value a, Value b) {
  for (auto [bound, number] : {std::pair(&a, &b), {&b, &a}}) {
    if (std::optional<Type> type = typeOf(*number))
      *bound = readyToMeet(c, *bound, type->dtype);
    if (!isBoundOf(*bound, *number))
      continue;
    Host host = *bound->as<Host>();
    ScalarKind kind = typeOf(*number)->dtype.scalar();
    if (c.facts.holds(negate(fitsIn(host, kind))))
      if (auto isBelow = c.facts.decide(lt(host.re, 0)))
        return *isBelow == smallest ? *bound : *number;
    // A bound that loses need not fit.
    if (!smallest && kind != ScalarKind::Int64)
      *bound = Host::integer(max(host.re, minimumOf(kind)));
    else if (bitWidth(kind) < 64)
      *bound =
          Host::integer(min(host.re, static_cast<int64_t>(maximumOf(kind))));
  }
  Value beats = applyOperator(
      c, smallest ? ast::CompareOp::Less : ast::CompareOp::Greater, b, a);
  if (std::optional<bool> known = knownTruth(beats); known && beats.is<Host>())
    return *known ? b : a;
  const Host *x = a.as<Host>(), *y = b.as<Host>();
  if (x && y && beats.is<Host>() && x->kind == y->kind && !x->big && !y->big) {
    Expr chosen = !isSigned(x->kind)
                      ? select(beats.as<Host>()->re, y->re, x->re)
                  : smallest ? min(x->re, y->re)
                             : max(x->re, y->re);
    return Host{x->kind, x->weak && y->weak, chosen};
  }
  if (c.builder.inElementCode() && !typeOf(beats)->dtype.isRecord())
    return selectValue(c, toCondition(c, beats), b, a);
  Value chosen = c.call("where", {beats, b, a});
  return isWeak(a) && isWeak(b) ? weaken(chosen) : chosen;
}

Value extreme(Context &c, const Call &call) {
  Values items = toItems(c, call["values"]);
  if (items.size() == 1) {
    if (std::optional<Value> result = reduceFirstAxis(c, call.name, items[0]))
      return *result;
    items = toItems(c, items[0]);
  }
  if (items.empty())
    c.fail(ErrorKind::Value, call.name + "() of an empty sequence");
  Value best = items[0];
  for (const Value &item : llvm::drop_begin(items))
    best = pickOne(c, call.name == "min", best, item);
  return best;
}

Value sumItems(Context &c, const Call &call) {
  std::optional<Value> whole = reduceFirstAxis(c, "sum", call["iterable"]);
  Value total = call["start"];
  for (const Value &item :
       whole ? Values{*whole} : toItems(c, call["iterable"]))
    total = applyOperator(c, ast::BinaryOp::Add, total, item);
  return total;
}

Value anyOrAll(Context &c, const Call &call) {
  if (auto result = reduceFirstAxis(c, call.name, call["iterable"]))
    return weaken(*result);
  bool isAll = call.name == "all";
  Value total = Host::boolean(isAll);
  for (const Value &item : toItems(c, call["iterable"]))
    total =
        applyOperator(c, isAll ? ast::BinaryOp::BitAnd : ast::BinaryOp::BitOr,
                      total, truthOf(c, item));
  return total;
}

Value absolute(Context &c, const Call &call) {
  const auto *host = call["x"].as<Host>();
  if (host && host->weak && categoryOf(host->kind) <= Category::Integer)
    return pickOne(c, false, pythonNegative(c, *host), *host);
  if (host && host->weak && isFloat(host->kind))
    return Host{host->kind, true,
                *hostUfunc("absolute", host->kind, {host->re})};
  Value result = c.call("absolute", {call["x"]});
  return isWeak(call["x"]) ? weaken(result) : result;
}

Value roundNumber(Context &c, const Call &call) {
  const Value &number = call["number"];
  if (!call.has("ndigits"))
    return callType(c, {ScalarKind::Int64, true},
                    {{c.call("round", {number})}});
  Value result = c.call("round", {number, call["ndigits"]});
  return isWeak(number) ? weaken(result) : result;
}

Value item(Context &c, const Call &call) {
  Value value = call["a"];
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

Value append(Context &c, const Call &call) {
  if (c.conditional)
    c.fail(ErrorKind::Type,
           "a list cannot grow under a run-time branch or loop");
  const Tuple &list = *call["list"].as<Tuple>();
  requireStorable(c, list, call["item"]);
  list.items().push_back(call["item"]);
  return None{};
}

bool isInstance(Context &c, const Value &object, const Value &classes) {
  if (const auto *tuple = classes.as<Tuple>())
    return llvm::any_of(tuple->items(), [&](const Value &item) {
      return isInstance(c, object, item);
    });
  const auto *array = object.as<Array>();
  bool isArray = array ? !array->isScalar : !shapeOf(object).empty();
  if (const auto *type = classes.as<Type>()) {
    if (isArray || !isSingle(object))
      return false;
    DType own = typeOf(object)->dtype;
    // A bool is an int, and NumPy's doubles are Python's too.
    if (type->weak && isWeak(object))
      return own == type->dtype || (own == DType(ScalarKind::Bool) &&
                                    type->dtype == DType(ScalarKind::Int64));
    return own == type->dtype && !isWeak(object) &&
           (!type->weak || isFloat(realKind(own.scalar())));
  }
  const auto *builtin = classes.as<BuiltinRef>();
  llvm::StringRef name = builtin ? llvm::StringRef(builtin->name) : "";
  if (name == "ndarray")
    return isArray;
  if (name.starts_with("builtins.slice"))
    return object.is<Slice>() && !object.as<Slice>()->isRange;
  if (!name.starts_with("builtins.tuple") && !name.starts_with("builtins.list"))
    c.fail(ErrorKind::Type, "isinstance() takes element types, ndarray, tuple "
                            "and list, not " +
                                describe(classes));
  return object.is<Tuple>() &&
         object.as<Tuple>()->isList == name.starts_with("builtins.list");
}

Value decorate(Context &c, const Call &call) {
  const auto *function = call["function"].as<Function>();
  if (!function)
    c.fail(ErrorKind::Type,
           call.name + " needs a function, not " + describe(call["function"]));
  Function result = *function;
  result.elementwise |= call.name != "jit";
  return result;
}

} // namespace

Section pythonFunctions() {
  using K = const Call &;
  using ast::BinaryOp;
  return {
      "Python's built-ins, and decorators",
      {{"elementwise", "function", decorate,
        "Makes a function of one element, which may branch and loop.", true},
       {"jit", "function", decorate, "Does nothing, so that code pastes in.",
        true},
       {"extern", "prototype, *, pure=True, thread_safe=True, context=None",
        declareExtern, "Declares a C function.", true},
       {"builtins.len", "object",
        [](Context &c, K call) {
          return Host::integer(lengthOf(c, call["object"]));
        },
        "The first extent, or the number of items.", true},
       {"builtins.isinstance", "object, classinfo",
        [](Context &c, K call) {
          return Host::boolean(
              isInstance(c, call["object"], call["classinfo"]));
        },
        "For element types, `ndarray`, `slice`, `tuple` and `list`.", true},
       {"isscalar", "element",
        [](Context &c, K call) {
          const Value &x = call["element"];
          return Host::boolean(
              x.is<std::string>() ||
              (isSingle(x) && !isInstance(c, x, BuiltinRef{"ndarray"})));
        },
        "Whether it is a single number or a string, and not an array.", true},
       {"builtins.range", "*bounds", range, "Integers, for a loop.", true},
       {"builtins.slice", "*bounds",
        [](Context &c, K call) { return sliceOf(c, call, false); },
        "`start:stop:step` as a value.", true},
       {"builtins.tuple", "iterable=()",
        [](Context &c, K call) { return Tuple(toItems(c, call["iterable"])); },
        "The items, as a tuple.", true},
       {"builtins.list", "iterable=()",
        [](Context &c, K call) {
          return Tuple(toItems(c, call["iterable"]), true);
        },
        "The items, as a list.", true},
       {"list.append()", "list, item", append, "Adds an item to a list.", true},
       {"builtins.zip", "*iterables", zip, "Items side by side.", true},
       {"builtins.enumerate", "iterable, start=0", enumerate,
        "Items with their numbers.", true},
       {"builtins.reversed", "sequence", reversed, "Items from the last.",
        true},
       {"builtins.min builtins.max", "*values", extreme,
        "Of several single numbers, or of a sequence.", true, takesCandidates},
       {"builtins.sum", "iterable, start=0", sumItems,
        "Of a sequence, or of one vector's lanes.", true, takesSequence},
       {"builtins.any builtins.all", "iterable", anyOrAll, "Likewise.", true,
        takesSequence},
       {"builtins.abs", "x", absolute, "A Python scalar stays one.", true,
        takesPythonScalars},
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
       {"builtins.round", "number, ndigits=None", roundNumber,
        "Of a single number. Without `ndigits`, a Python integer.", true,
        takesOneNumber},
       {".item()", "a", item, "The one element, as a Python scalar.", true}}};
}

} // namespace arrjit::frontend
