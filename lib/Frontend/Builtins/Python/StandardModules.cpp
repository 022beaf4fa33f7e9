// `operator` and `copy`, and what Prelude/Standard.arr defines of `cmath`,
// `math` and `functools`.

#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/OuterLists.h"
#include "Core/RealMath.h"
#include "Prelude/Prelude.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using K = const Call &;

std::string qualified(llvm::StringRef module, llvm::StringRef names) {
  std::string text;
  for (llvm::StringRef name : llvm::split(names, ' '))
    text += ((text.empty() ? "" : " ") + module + "." + name).str();
  return text;
}

std::string unqualified(const Call &call) {
  return llvm::StringRef(call.name).split('.').second.str();
}

template <typename Op>
Builtin operatorRow(std::vector<std::pair<std::string, Op>> operators,
                    const char *doc) {
  constexpr bool isUnary = std::is_same_v<Op, ast::UnaryOp>;
  std::string names = llvm::join(llvm::make_first_range(operators), " ");
  auto run = [operators](Context &c, K call) {
    Op op = std::ranges::find(operators, unqualified(call),
                              &std::pair<std::string, Op>::first)
                ->second;
    if constexpr (isUnary)
      return applyOperator(c, op, call["a"]);
    else
      return applyOperator(c, op, call["a"], call["b"]);
  };
  return {qualified("operator", names), isUnary ? "a" : "a, b", run, doc, true};
}

Value copyOf(Context &c, const Value &value, bool isDeep, Values &seen);

Value copyOfObject(Context &c, const Value &value, bool isDeep, Values &seen) {
  using Kind = ObjectState::Kind;
  ObjectState &object = *value.as<Object>()->state;
  const Description &description = object.outer.description;
  if (object.kind == Kind::List)
    return copyOf(c, loaded(c, value), isDeep, seen);
  if (object.kind == Kind::Class || object.kind == Kind::Text ||
      description.isUnique)
    return value;
  for (size_t k = 0; k < seen.size(); ++k)
    if (seen[k].is<Object>()) {
      ++k; // Its copy follows it.
      if (identical(seen[k - 1], value))
        return seen[k];
    }
  ObjectState *type =
      object.kind == Kind::Instance ? classOf(c, value) : nullptr;
  auto defines = [&](const char *name) {
    std::optional<Value> method = findAttribute(c, Object{type}, name);
    return method && method->is<Function>();
  };
  if (type && !isDeep && defines("__copy__"))
    return callMethod(c, value, "__copy__").value();
  bool isPlain =
      type ? type->outer.description.text.empty() &&
                 !type->outer.description.computes &&
                 llvm::none_of(std::array{"__deepcopy__", "__reduce__",
                                          "__reduce_ex__", "__getstate__",
                                          "__setstate__"},
                               defines)
           : object.kind == Kind::Dictionary &&
                 (!object.isOuter() || description.name == "dict");
  if (!isPlain || object.aliases)
    c.fail(ErrorKind::NotImplemented, describe(value) + " cannot be copied");
  Object result = c.heap.make(c, object.kind);
  result->type = type;
  result->name = object.name;
  seen.insert(seen.end(), {value, result});
  // Two of the host's objects that are one must have one copy.
  c.heap.needsDistinct |= object.isOuter();
  for (const Value &key : c.heap.keysOf(c, object)) {
    Value member = c.heap.load(c, object, key).value();
    c.heap.store(c, *result.state, key,
                 isDeep ? copyOf(c, member, true, seen) : member);
  }
  return result;
}

/// `seen` holds the arrays and lists that a deep copy has met, and each object
/// with its copy after it.
Value copyOf(Context &c, const Value &value, bool isDeep, Values &seen) {
  if (value.is<Object>())
    return copyOfObject(c, value, isDeep, seen);
  const auto *array = value.as<Array>();
  const auto *tuple = value.as<Tuple>();
  if (isPackedList(value))
    return c.call("builtins.list", {value});
  if ((array && !array->isScalar) || (tuple && tuple->isList)) {
    if (llvm::any_of(seen, [&](const Value &other) {
          return tuple ? other.is<Tuple>() &&
                             other.as<Tuple>()->shared == tuple->shared
                       : identical(other, value);
        }))
      c.fail(ErrorKind::NotImplemented,
             "deepcopy() cannot take one array or list twice");
    seen.push_back(value);
  }
  if (tuple) {
    Tuple result(tuple->items(), tuple->isList);
    result.fields = tuple->fields;
    result.type = tuple->type;
    for (Value &item : result.items())
      item = isDeep ? copyOf(c, item, true, seen) : item;
    return result;
  }
  if (typeOf(value))
    return (array ? array->isScalar : isSingle(value)) && !isSingleRecord(value)
               ? value
               : c.call("copy", {value});
  if (!value.is<None>() && !value.is<std::string>() && !value.is<Slice>() &&
      !value.is<Type>() &&
      !(value.is<BuiltinRef>() && !value.as<BuiltinRef>()->self) &&
      !(value.is<Function>() && !(isDeep && value.as<Function>()->bound)))
    c.fail(ErrorKind::NotImplemented, describe(value) + " cannot be copied");
  return value;
}

Section operatorFunctions(const Prelude &in) {
  using ast::BinaryOp;
  using ast::CompareOp;
  using ast::UnaryOp;
  return {"The `operator`, `functools` and `copy` modules",
          {operatorRow<BinaryOp>({{"add", BinaryOp::Add},
                                  {"sub", BinaryOp::Subtract},
                                  {"mul", BinaryOp::Multiply},
                                  {"matmul", BinaryOp::MatMul},
                                  {"truediv", BinaryOp::Divide},
                                  {"floordiv", BinaryOp::FloorDivide},
                                  {"mod", BinaryOp::Modulo},
                                  {"pow", BinaryOp::Power},
                                  {"lshift", BinaryOp::LeftShift},
                                  {"rshift", BinaryOp::RightShift},
                                  {"and_", BinaryOp::BitAnd},
                                  {"or_", BinaryOp::BitOr},
                                  {"xor", BinaryOp::BitXor}},
                                 "The binary operators."),
           operatorRow<CompareOp>({{"eq", CompareOp::Equal},
                                   {"ne", CompareOp::NotEqual},
                                   {"lt", CompareOp::Less},
                                   {"le", CompareOp::LessEqual},
                                   {"gt", CompareOp::Greater},
                                   {"ge", CompareOp::GreaterEqual}},
                                  "The comparisons."),
           operatorRow<UnaryOp>({{"pos", UnaryOp::Plus},
                                 {"neg", UnaryOp::Minus},
                                 {"invert", UnaryOp::Invert},
                                 {"not_", UnaryOp::Not}},
                                "The unary operators."),
           {"operator.abs", "a", in("magnitude"), "`abs(a)`.", true},
           {"operator.getitem", "a, b", in("getitem"), "`a[b]`.", true},
           {"operator.index", "a",
            [](Context &c, K call) {
              return Host::integer(toInteger(c, call["a"]));
            },
            "An integer, as a Python integer."},
           {"functools.reduce", "function, iterable, *initial", in("reduce"),
            "Folds the items from left to right.", true},
           {"copy.copy copy.deepcopy", "x",
            [](Context &c, K call) {
              Values seen;
              return copyOf(c, call["x"], call.name == "copy.deepcopy", seen);
            },
            "Of an array, a number, a container or a plain instance.", true}}};
}

Section complexFunctions(const Prelude &in) {
  auto ofUfunc = [in](const char *function) {
    return [in, function](Context &c, K call) {
      Value ufunc = findBuiltin(c, unqualified(call)).value();
      return in.call(c, function, {unqualified(call), ufunc, call["z"]});
    };
  };
  return {
      "The `cmath` module",
      {{qualified("cmath", "sqrt exp log10 sin cos tan asin acos atan sinh "
                           "cosh tanh asinh acosh atanh"),
        "z", ofUfunc("apply"),
        "The ufunc of that name, on a Python complex and with Python's errors.",
        true},
       {"cmath.log", "z, base=None", in("logarithm"), "Likewise.", true},
       {qualified("cmath", "isnan isinf isfinite"), "z", ofUfunc("classify"),
        "Likewise, as a Python bool.", true},
       {"cmath.phase", "z", in("phase"), "The angle.", true},
       {"cmath.polar", "z", in("polar"), "The magnitude and the angle.", true},
       {"cmath.rect", "r, phi", in("rect"), "The inverse of that.", true},
       {"cmath.isclose", "a, b, *, rel_tol=1e-09, abs_tol=0.0", in("are_close"),
        "Whether two numbers are within either tolerance.", true},
       {"cmath.infj cmath.nanj", "=",
        [](Context &, K call) {
          return Host{
              ScalarKind::Complex128, true, Expr::real(0),
              Expr::real(call.name == "cmath.infj" ? infinity : notANumber)};
        },
        "Those values, as imaginary parts.", true}}};
}

} // namespace

std::vector<Section> standardModuleSections() {
  Prelude in("Standard.arr");
  Section more{
      "More of the `math` module",
      {{"math.prod", "iterable, *, start=1", in("product"),
        "The product of the items.", true},
       {"math.isclose", "a, b, *, rel_tol=1e-09, abs_tol=0.0",
        in("are_close_reals"),
        "Whether two numbers are within either tolerance.", true},
       {"math.dist", "p, q", in("distance"),
        "The Euclidean distance between two points."},
       {"math.factorial", "n", in("factorial"), "Up to 20.", true},
       {"math.comb", "n, k", in("comb"),
        "The ways to choose `k` items of `n`, if that fits in an int64.",
        true}}};
  return {more, complexFunctions(in), itertoolsFunctions(),
          operatorFunctions(in)};
}

} // namespace arrjit::frontend
