#include "Operators.h"
#include "Arrays.h"
#include "CheckedMath.h"
#include "Constructors.h"
#include "HostMath.h"
#include "Identity.h"
#include "Members.h"
#include "Numbers.h"
#include "OuterLists.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

using ast::BinaryOp;
using ast::CompareOp;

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
    return c.call(name, {a, b});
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

bool isSameObject(Context &c, const Value &a, const Value &b) {
  if (a.form.index() != b.form.index())
    return false;
  if (const auto *text = a.as<std::string>())
    return *text == *b.as<std::string>();
  if (const auto *type = a.as<Type>())
    return strengthen(c, *type) == strengthen(c, *b.as<Type>());
  if (const auto *builtin = a.as<BuiltinRef>())
    return builtin->name == b.as<BuiltinRef>()->name &&
           (!isPackedList(a) || builtin->self == b.as<BuiltinRef>()->self);
  if (const auto *function = a.as<Function>())
    return function->definition == b.as<Function>()->definition;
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
  const Tuple *first = a.as<Tuple>(), *second = b.as<Tuple>();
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
  if (container.is<std::string>() && item.is<std::string>())
    return Host::boolean(container.as<std::string>()->find(
                             *item.as<std::string>()) != std::string::npos);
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
  if (!typeOf(a))
    c.fail(ErrorKind::Type, "bad operand for unary " +
                                std::string(ast::spelling(op)) + ": " +
                                describe(a));
  if (isUnion(a))
    return forEachCase(
        c, {a}, [&](const Values &x) { return applyOperator(c, op, x[0]); });
  std::string_view name = op == ast::UnaryOp::Plus    ? "positive"
                          : op == ast::UnaryOp::Minus ? "negative"
                                                      : "invert";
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
  if (!areNumbers(a, b)) {
    if (op == CompareOp::NotEqual)
      return logicalNot(c, isEqual(c, a, b));
    failOperands(c, ast::spelling(op), a, b);
  }
  constexpr std::string_view names[] = {
      "equal", "not_equal", "less", "less_equal", "greater", "greater_equal"};
  return applyNumeric(c, names[static_cast<size_t>(op)], a, b);
}

Value truthOf(Context &c, const Value &value) {
  if (const auto *host = value.as<Host>())
    return Host::boolean(truthOf(*host));
  if (const auto *text = value.as<std::string>())
    return Host::boolean(!text->empty());
  if (value.is<Tuple>() || isPackedList(value) || isRange(value))
    return Host::boolean(ne(lengthOf(c, value), 0));
  std::optional<Type> type = typeOf(value);
  if (!type)
    return Host::boolean(!value.is<None>());

  Exprs shape = shapeOf(value);
  if (type->dtype.isRecord() || !c.env.guard(eq(product(shape), 1)))
    c.failUnlessUnrolled(
        ErrorKind::Value,
        "the truth value of " + describe(value) +
            " is ambiguous; use where(), any(), all(), & and |, or an "
            "@elementwise function");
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
