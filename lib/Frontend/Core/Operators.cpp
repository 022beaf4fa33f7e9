#include "Operators.h"
#include "Arrays.h"
#include "CheckedMath.h"
#include "Constructors.h"
#include "DynamicLists.h"
#include "HostMath.h"
#include "Identity.h"
#include "Members.h"
#include "Numbers.h"
#include "Objects.h"
#include "Optionals.h"
#include "OuterLists.h"
#include "Text.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

using ast::BinaryOp;
using ast::CompareOp;

constexpr std::string_view comparisonNames[] = {
    "equal", "not_equal", "less", "less_equal", "greater", "greater_equal"};

[[noreturn]] void failOperands(Context &c, std::string_view spelling,
                               const Value &a, const Value &b) {
  c.fail(ErrorKind::Type, "unsupported operands for " + std::string(spelling) +
                              ": " + describe(a) + " and " + describe(b));
}

/// Python's bools are integers in arithmetic.
Value asArithmetic(Context &c, const Value &value) {
  if (typeOf(value)->dtype != ScalarKind::Bool)
    return value;
  return weaken(castTo(c, value, ScalarKind::Int64));
}

/// An operator on two numbers. Between Python scalars it gives another.
Value applyNumeric(Context &c, std::string_view name, const Value &a,
                   const Value &b) {
  if (isUnion(a) || isUnion(b))
    return applyToCases(c, name, a, b, [&](const Values &x) {
      return applyNumeric(c, name, x[0], x[1]);
    });
  if (!isWeak(a) || !isWeak(b))
    return c.call(name == "power" ? "<ops>.power" : name, {a, b});
  if (a.is<Host>() && b.is<Host>())
    if (auto result = pythonOperator(c, name, *a.as<Host>(), *b.as<Host>()))
      return *result;
  if (name.starts_with("bitwise_"))
    return weaken(c.call(name, {a, b}));
  // An int to a negative power is a float.
  const auto *exponent = b.as<Host>();
  if (name == "power" && exponent && exponent->kind == ScalarKind::Int64 &&
      categoryOf(typeOf(a)->dtype.scalar()) <= Category::Integer &&
      c.env.guard(lt(exponent->re, 0)))
    return checkedOperator(c, name,
                           callType(c, {ScalarKind::Float64, true}, {{a}}), b);
  return checkedOperator(c, name, asArithmetic(c, a), asArithmetic(c, b));
}

Value repeat(Context &c, const Tuple &tuple, const Value &times) {
  int64_t count = toConstant(c, times, "the number of repeats");
  auto size = static_cast<int64_t>(tuple.items().size());
  if (size > 0 && count > limits::items / size)
    c.fail(ErrorKind::Limit, "a sequence passes the limit of " +
                                 std::to_string(limits::items) + " items");
  c.spend(size * std::max<int64_t>(count, 0));
  Values items;
  for (int64_t done = 0; size > 0 && done < count; ++done)
    llvm::append_range(items, tuple.items());
  return Tuple(std::move(items), tuple.isList);
}

/// Whether it repeats a sequence, as NumPy's integers do too.
bool isCount(const Value &value) {
  const auto *array = value.as<Array>();
  if (!isSingle(value) || (array && !array->isScalar && !array->weak) ||
      typeOf(value)->dtype.isRecord())
    return false;
  ScalarKind kind = typeOf(value)->dtype.scalar();
  return isInteger(kind) || (kind == ScalarKind::Bool && isWeak(value));
}

std::optional<Value> applyToSequences(Context &c, BinaryOp op, const Value &a,
                                      const Value &b) {
  const Tuple *first = a.as<Tuple>(), *second = b.as<Tuple>();
  if (op == BinaryOp::Add && first && second) {
    if (first->isList != second->isList)
      failOperands(c, "+", a, b);
    Values items = first->items();
    llvm::append_range(items, second->items());
    return repeat(c, Tuple(std::move(items), first->isList), Host::integer(1));
  }
  if (op != BinaryOp::Multiply || isCount(a) || isCount(b))
    if (std::optional<Value> list = applyToPackedList(c, op, a, b))
      return list;
  if (op == BinaryOp::Multiply && first && isCount(b))
    return repeat(c, *first, b);
  if (op == BinaryOp::Multiply && second && isCount(a))
    return repeat(c, *second, a);
  return std::nullopt;
}

/// Whether NumPy, and not Python, gives the operator its meaning.
bool areNumbers(const Value &a, const Value &b) {
  auto takes = [](const Value &number, const Value &other) {
    return typeOf(number) &&
           (typeOf(other) ||
            ((other.is<Tuple>() || isPackedList(other)) && !isWeak(number)));
  };
  return takes(a, b) || takes(b, a);
}

/// Whether it is what `type()` gives for a number, which equals no other class.
bool isExactType(const Value &value) {
  return value.is<BuiltinRef>() && value.as<BuiltinRef>()->name == "type()";
}

bool isSameObject(Context &c, const Value &a, const Value &b) {
  if (isExactType(a) || isExactType(b))
    return identical(isExactType(a) ? *a.as<BuiltinRef>()->self : a,
                     isExactType(b) ? *b.as<BuiltinRef>()->self : b);
  if (isText(a) && isText(b))
    return toText(c, a) == toText(c, b);
  if (a.is<Object>() && b.is<Object>()) {
    const ObjectState *x = a.as<Object>()->state, *y = b.as<Object>()->state;
    if (x != y && x->aliases && x->aliases == y->aliases)
      c.failUnlessUnrolled(
          ErrorKind::Type,
          "only the run could tell whether these are one object");
    c.heap.needsDistinct = true;
    return x == y;
  }
  if (a.form.index() != b.form.index())
    return false;
  if (isDynamicList(a) && isDynamicList(b))
    refuseList(c, "cannot be compared by 'is'");
  if (const auto *type = a.as<Type>())
    return type->weak == b.as<Type>()->weak &&
           strengthen(c, *type) == strengthen(c, *b.as<Type>());
  if (const auto *builtin = a.as<BuiltinRef>())
    return llvm::StringRef(builtin->name).split(' ').first ==
               llvm::StringRef(b.as<BuiltinRef>()->name).split(' ').first &&
           (!isPackedList(a) || builtin->self == b.as<BuiltinRef>()->self);
  if (const auto *function = a.as<Function>())
    return function->definition == b.as<Function>()->definition &&
           function->enclosing == b.as<Function>()->enclosing &&
           function->bound == b.as<Function>()->bound;
  if (const auto *tuple = a.as<Tuple>()) {
    if (!tuple->isList || !b.as<Tuple>()->isList)
      return tuple->shared == b.as<Tuple>()->shared;
    std::optional<bool> isSame = isSameList(a, b);
    if (!isSame)
      c.failUnlessUnrolled(
          ErrorKind::Type,
          "only the run could tell whether these are one list");
    return *isSame;
  }
  if (typeOf(a) && typeOf(a)->dtype == typeOf(b)->dtype)
    c.fail(ErrorKind::Type, "'is' cannot compare numbers or arrays; use '=='");
  return a.is<None>() || a.is<Ellipsis>();
}

/// Python's `is`. Python and NumPy each have one True and one False.
Value isIdentical(Context &c, const Value &a, const Value &b) {
  auto isTruth = [](const Value &value) {
    const auto *array = value.as<Array>();
    return isSingle(value) && typeOf(value)->dtype == ScalarKind::Bool &&
           (!array || array->isScalar);
  };
  if (!typeOf(a) || !typeOf(b))
    return Host::boolean(isSameObject(c, a, b));
  return forEachCase(c, {a, b}, [&](const Values &x) -> Value {
    if (!isTruth(x[0]) && !isTruth(x[1]))
      return Host::boolean(isSameObject(c, x[0], x[1]));
    if (!isTruth(x[0]) || !isTruth(x[1]) || isWeak(x[0]) != isWeak(x[1]))
      return Host::boolean(0);
    return applyNumeric(c, "equal", weaken(x[0]), weaken(x[1]));
  });
}

bool isRange(const Value &value) {
  return value.is<Slice>() && value.as<Slice>()->isRange;
}

/// Two ranges are equal if their items are.
Value areEqualRanges(Context &c, const Value &a, const Value &b) {
  const Slice &x = *a.as<Slice>(), &y = *b.as<Slice>();
  Expr count = lengthOf(c, a);
  Expr starts = eq(toInteger(c, x.start()), toInteger(c, y.start()));
  Expr steps = eq(toInteger(c, x.step()), toInteger(c, y.step()));
  return Host::boolean(
      both(eq(count, lengthOf(c, b)),
           either(eq(count, 0), both(starts, either(eq(count, 1), steps)))));
}

Value isEqual(Context &c, const Value &a, const Value &b) {
  c.spend();
  if (isOptional(a) || isOptional(b))
    return applyOperator(c, CompareOp::Equal, a, b);
  if (std::optional<Value> result = applyToObjects(c, "equal", {a, b}))
    return *result;
  if (isRange(a) && isRange(b))
    return areEqualRanges(c, a, b);
  if (areNumbers(a, b))
    return applyNumeric(c, "equal", a, b);
  if (isPackedList(a) && (b.is<Tuple>() || isPackedList(b)))
    return isEqual(c, Tuple(toItems(c, a), true), b);
  if (isPackedList(b) && a.is<Tuple>())
    return isEqual(c, b, a);
  if ((a.is<Type>() && b.is<std::string>()) ||
      (b.is<Type>() && a.is<std::string>()))
    return Host::boolean(toDType(c, a) == toDType(c, b));
  if (a.is<Type>() && b.is<Type>())
    return Host::boolean(strengthen(c, *a.as<Type>()) ==
                         strengthen(c, *b.as<Type>()));
  if (const Value &other = a.is<None>() ? b : a;
      (a.is<None>() || b.is<None>()) && other.is<Array>() && !isSingle(other) &&
      !c.builder.inElementCode())
    return c.call("zeros_like", {other, Type{ScalarKind::Bool}});
  if (const Function *f = a.as<Function>(), *g = b.as<Function>();
      f && g && f->bound && g->bound && f->definition == g->definition &&
      f->bound != g->bound)
    c.fail(ErrorKind::NotImplemented, "bound methods cannot be compared");
  const Tuple *first = a.as<Tuple>(), *second = b.as<Tuple>();
  if ((first && first->fields == viewFields) ||
      (second && second->fields == viewFields))
    c.fail(ErrorKind::NotImplemented, "the views of dictionaries cannot be "
                                      "compared; compare their sorted() items");
  if (!first || !second)
    return Host::boolean(isSameObject(c, a, b));
  if (first->isList != second->isList ||
      first->items().size() != second->items().size())
    return Host::boolean(0);
  Value all = Host::boolean(1);
  for (auto [x, y] : llvm::zip(first->items(), second->items()))
    all = applyNumeric(c, "bitwise_and", all, truthOf(c, isEqual(c, x, y)));
  return all;
}

Value contains(Context &c, const Value &container, const Value &item) {
  if (isText(container) && isText(item))
    return Host::boolean(toText(c, container).find(toText(c, item)) !=
                         std::string::npos);
  if (std::optional<Value> found =
          callMethod(c, container, "__contains__", {item}))
    return truthOf(c, *found);
  if (isDynamicList(container))
    return listContains(c, container, item);
  bool isFlatList = isPackedList(container) && isSingle(item) &&
                    shapeOf(unpacked(c, container)).size() == 1;
  if ((container.is<Array>() || isFlatList) && !c.builder.inElementCode())
    return truthOf(c, c.call("any", {c.call("equal", {container, item})}));
  Value any = Host::boolean(0);
  for (const Value &candidate : toItems(c, container))
    any = applyNumeric(c, "bitwise_or", any,
                       truthOf(c, isEqual(c, candidate, item)));
  return any;
}

Value logicalNot(Context &c, const Value &value) {
  Value truth = truthOf(c, value);
  if (const auto *host = truth.as<Host>())
    return Host::boolean(negate(host->re));
  return weaken(c.call("logical_not", {truth}));
}

} // namespace

std::string_view builtinFor(BinaryOp op) {
  constexpr std::string_view names[] = {
      "add",          "subtract",   "multiply",   "matmul",     "divide",
      "floor_divide", "remainder",  "power",      "left_shift", "right_shift",
      "bitwise_and",  "bitwise_or", "bitwise_xor"};
  return names[static_cast<size_t>(op)];
}

Value applyOperator(Context &c, ast::UnaryOp op, const Value &a) {
  if (op == ast::UnaryOp::Not)
    return logicalNot(c, a);
  if (isOptional(a))
    return applyOperator(c, op, unwrapped(c, a));
  std::string_view name = op == ast::UnaryOp::Plus    ? "positive"
                          : op == ast::UnaryOp::Minus ? "negative"
                                                      : "invert";
  if (std::optional<Value> result = applyToObjects(c, name, {a}))
    return *result;
  if (!typeOf(a))
    c.fail(ErrorKind::Type, "bad operand for unary " +
                                std::string(ast::spelling(op)) + ": " +
                                describe(a));
  if (isUnion(a))
    return forEachCase(
        c, {a}, [&](const Values &x) { return applyOperator(c, op, x[0]); });
  if (!isWeak(a))
    return c.call(name, {a});
  Value number = asArithmetic(c, a);
  if (op == ast::UnaryOp::Plus)
    return number;
  if (const auto *host = number.as<Host>()) {
    if (op == ast::UnaryOp::Minus)
      return pythonNegative(c, *host);
    if (isInteger(host->kind))
      return applyNumeric(c, "bitwise_xor", number, Host::integer(-1));
  }
  if (op == ast::UnaryOp::Minus && typeOf(number)->dtype == ScalarKind::Int64)
    return applyNumeric(c, "subtract", Host::integer(0), number);
  return weaken(c.call(name, {number}));
}

Value applyOperator(Context &c, BinaryOp op, const Value &a, const Value &b) {
  if (isOptional(a) || isOptional(b))
    return applyOperator(c, op, isOptional(a) ? unwrapped(c, a) : a,
                         isOptional(b) ? unwrapped(c, b) : b);
  if (op == BinaryOp::Add && isText(a) && isText(b))
    return joinTexts(c, {a, b});
  if (op == BinaryOp::Modulo && isText(a))
    return formatPercent(c, toText(c, a), b);
  if (op == BinaryOp::Multiply &&
      (isText(a) ? isCount(b) : isText(b) && isCount(a)))
    return joinTexts(c, toItems(c, repeat(c, Tuple({isText(a) ? a : b}),
                                          isText(a) ? b : a)));
  if (std::optional<Value> result = applyToObjects(c, builtinFor(op), {a, b}))
    return *result;
  if (std::optional<Value> sequence = applyToSequences(c, op, a, b))
    return *sequence;
  if (!areNumbers(a, b))
    failOperands(c, ast::spelling(op), a, b);
  if (op == BinaryOp::MatMul)
    return c.call("matmul", {a, b});
  auto isInexact = [](const Value &value) {
    std::optional<Type> type = typeOf(value);
    return type && categoryOf(laneKind(type->dtype)) >= Category::Float;
  };
  if (op == BinaryOp::BitXor && (isInexact(a) || isInexact(b)))
    c.fail(ErrorKind::Type, "'^' is exclusive or, which needs integers; for a "
                            "power, write '**'");
  // NumPy's operator takes this short cut, which gives bools another type.
  const auto *base = a.as<Array>();
  const auto *exponent = b.as<Host>();
  if (op == BinaryOp::Power && base && !base->isScalar && !base->weak &&
      exponent && exponent->weak && base->dtype == ScalarKind::Bool &&
      isInteger(exponent->kind) && exponent->re.is(2))
    return c.call("square", {a});
  return applyNumeric(c, builtinFor(op), a, b);
}

Value applyOperator(Context &c, CompareOp op, const Value &a, const Value &b) {
  if (isOptional(a) || isOptional(b))
    return compareOptional(c, op, a, b);
  switch (op) {
  case CompareOp::Is:
    return isIdentical(c, a, b);
  case CompareOp::IsNot:
    return logicalNot(c, isIdentical(c, a, b));
  case CompareOp::In:
    return contains(c, b, a);
  case CompareOp::NotIn:
    return logicalNot(c, contains(c, b, a));
  case CompareOp::Equal:
    return isEqual(c, a, b);
  default:
    break;
  }
  std::string_view name = comparisonNames[static_cast<size_t>(op)];
  if (std::optional<Value> result = applyToObjects(c, name, {a, b}))
    return *result;
  if (!areNumbers(a, b)) {
    if (op == CompareOp::NotEqual)
      return logicalNot(c, isEqual(c, a, b));
    failOperands(c, ast::spelling(op), a, b);
  }
  return applyNumeric(c, name, a, b);
}

Value applyOperator(Context &c, std::string_view name, const Values &x) {
  if (x.size() == 1)
    return applyOperator(c,
                         name == "positive"   ? ast::UnaryOp::Plus
                         : name == "negative" ? ast::UnaryOp::Minus
                                              : ast::UnaryOp::Invert,
                         x[0]);
  if (const auto *found = llvm::find(comparisonNames, name);
      found != std::end(comparisonNames))
    return applyOperator(c, static_cast<CompareOp>(found - comparisonNames),
                         x[0], x[1]);
  auto op = BinaryOp::Add;
  while (op != BinaryOp::BitXor && builtinFor(op) != name)
    op = static_cast<BinaryOp>(static_cast<int>(op) + 1);
  return applyOperator(c, op, x[0], x[1]);
}

Value truthOf(Context &c, const Value &value) {
  if (isOptional(value))
    return testOptional(c, value,
                        [&](const Value &each) { return truthOf(c, each); });
  if (const auto *host = value.as<Host>())
    return Host::boolean(truthOf(*host));
  if (const auto *text = value.as<std::string>())
    return Host::boolean(!text->empty());
  if (value.is<Tuple>() || isPackedList(value) || isRange(value))
    return Host::boolean(ne(lengthOf(c, value), 0));
  for (const char *method : {"__bool__", "__len__"})
    if (std::optional<Value> own = callMethod(c, value, method))
      return truthOf(c, *own);
  std::optional<Type> type = typeOf(value);
  if (!type)
    return Host::boolean(!value.is<None>());

  Exprs shape = shapeOf(value);
  if (Expr size = product(shape);
      type->dtype.isRecord() || !c.env.guard(eq(size, 1))) {
    std::string text = "the truth value of " + describe(value) +
                       " is ambiguous; use where(), any(), all(), & and |, or "
                       "an @elementwise function";
    if (type->dtype.isRecord() || !size.hasVariables() ||
        c.builder.inElementCode())
      c.failUnlessUnrolled(ErrorKind::Value, text);
    c.require(eq(size, 1), {ErrorKind::Value, escaped(text)});
  }
  if (c.builder.inElementCode())
    return weaken(Element::of(toCondition(c, value)));
  return weaken(castTo(c, view(*value.as<Array>(), {}, Exprs(shape.size())),
                       ScalarKind::Bool));
}

std::optional<bool> knownTruth(const Value &truth) {
  std::optional<int64_t> constant;
  if (const auto *host = truth.as<Host>())
    constant = host->re.constant();
  else if (const auto *element = truth.as<Element>())
    constant = element->scalars[0].integer();
  return constant ? std::optional(*constant != 0) : std::nullopt;
}

} // namespace arrjit::frontend
