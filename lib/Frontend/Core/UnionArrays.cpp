// Arrays whose dtype depends on the path, since they were made from such a
// number. They keep their cases through whatever only reads them.

#include "Arrays.h"
#include "Identity.h"
#include "Numbers.h"
#include "Operators.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::limits {
/// Of the cases of one call's arguments.
constexpr size_t combinations = 8;
} // namespace arrjit::limits

namespace arrjit::frontend {
namespace {

DType dtypeOf(Context &c, const Value &value) {
  return nativeOrder(strengthen(c, typeOf(value).value()));
}

/// Whether NumPy would make arrays of several dtypes from it.
bool differsByPath(Context &c, const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return llvm::any_of(tuple->items(), [&](const Value &item) {
      return differsByPath(c, item);
    });
  return isUnion(value) && llvm::any_of(casesOf(value), [&](const Case &each) {
           return dtypeOf(c, each.number) != dtypeOf(c, value);
         });
}

void requireType(Context &c, const Cases &cases, const DType &dtype) {
  Value holds = Host::boolean(0);
  for (const Case &each : cases)
    if (dtypeOf(c, each.number) == nativeOrder(dtype))
      holds = applyOperator(c, ast::BinaryOp::BitOr, holds, each.condition);
  Message message{ErrorKind::Type,
                  "this has another dtype on each path, and cannot be changed "
                  "or carried except as " +
                      dtype.name() + "; give it one type on every path"};
  if (const auto *host = holds.as<Host>())
    return c.require(host->re, message);
  if (c.builder.inElementCode())
    return c.builder.faultIf(~toCondition(c, holds), message);
  c.require(c.fetch(*holds.as<Array>(), 1), message);
}

void collectNumbers(const Value &value, Values &numbers) {
  if (const auto *tuple = value.as<Tuple>())
    for (const Value &item : tuple->items())
      collectNumbers(item, numbers);
  else
    numbers.push_back(value);
}

/// Gives `ordinary` the cases of `exact`, a result of the same operation.
Value withCasesOf(const Value &ordinary, const Value &exact,
                  const Values &operands) {
  const Tuple *tuple = ordinary.as<Tuple>(), *other = exact.as<Tuple>();
  if (tuple && other && holdsUnion(exact)) {
    Tuple result = *tuple;
    result.shared = std::make_shared<Values>();
    for (auto [item, own] : llvm::zip(tuple->items(), other->items()))
      result.items().push_back(withCasesOf(item, own, operands));
    return result;
  }
  if (!isUnion(exact))
    return ordinary;
  const auto *array = ordinary.as<Array>();
  bool isView = array
                    ? !array->isScalar &&
                          llvm::any_of(operands,
                                       [&](const Value &operand) {
                                         return operand.is<Array>() &&
                                                operand.as<Array>()->storage ==
                                                    array->storage;
                                       })
                    : ordinary.identity != nullptr;
  if (!isView)
    return exact;
  Value view = ordinary;
  view.cases = exact.cases;
  return view;
}

} // namespace

void requireOneType(Context &c, const Value &value) {
  if (typeOf(value) && differsByPath(c, value))
    requireType(c, casesOf(value), dtypeOf(c, value));
}

// The store may be on a path that is not taken, so the check goes where the
// array was made.
void endCases(Context &c, Storage &storage) {
  std::shared_ptr<const Union> types = std::exchange(storage.types, nullptr);
  if (!types)
    return;
  auto check = [&] { requireType(c, types->cases, storage.dtype); };
  if (c.builder.inElementCode())
    check();
  else
    c.builder.beside(types->component, check);
}

Value arrayOfCases(Context &c, const Value &list) {
  if (!list.is<Tuple>() || !differsByPath(c, list))
    return list;
  Values numbers;
  collectNumbers(list, numbers);
  if (!llvm::all_of(numbers, [](const Value &each) {
        return typeOf(each) && !typeOf(each)->dtype.isRecord();
      }))
    return list;
  // The promotion of the items so far, on each path.
  std::map<ScalarKind, Value> kinds = {{ScalarKind::Bool, Host::boolean(1)}};
  for (const Value &number : numbers) {
    std::map<ScalarKind, Value> next;
    for (const auto &[kind, condition] : kinds) {
      for (const Case &each : casesOf(number)) {
        Value both =
            applyOperator(c, ast::BinaryOp::BitAnd, condition, each.condition);
        auto [entry, isNew] = next.try_emplace(
            promote(kind, dtypeOf(c, each.number).scalar()), both);
        if (!isNew)
          entry->second =
              applyOperator(c, ast::BinaryOp::BitOr, entry->second, both);
      }
    }
    kinds = std::move(next);
  }
  Cases cases;
  for (const auto &[kind, condition] : kinds)
    cases.push_back({condition, toPart(c, Host::integer(0), {kind})});
  return forEachCase(c, {unite(c, cases)}, [&](const Values &model) {
    return c.call("array", {list, *typeOf(model[0])});
  });
}

Value keepCases(Context &c, const Values &operands,
                const Operation &operation) {
  auto differs = [&](const Value &each) {
    return isUnion(each) && differsByPath(c, each);
  };
  size_t combinations = 1;
  for (const Value &operand : operands)
    if (differs(operand) && combinations <= limits::combinations)
      combinations *= casesOf(operand).size();
  Value ordinary = operation(operands);
  if (combinations == 1 || ordinary.is<None>() || ordinary.is<BuiltinRef>() ||
      holdsUnion(ordinary))
    return ordinary;
  Values wanted =
      ordinary.is<Tuple>() ? ordinary.as<Tuple>()->items() : Values{ordinary};
  // A store, as into an `out`, takes one dtype, and must not be made again.
  for (const Value &operand : operands)
    for (const Value &result : wanted)
      if (!differs(operand) && operand.is<Array>() &&
          storageOf(operand) == storageOf(result))
        return ordinary;

  Values split = operands;
  for (Value &operand : split)
    if (isUnion(operand) && !differs(operand))
      operand = settled(c, operand);
  auto areLike = [](const Value &a, const Value &b) {
    return typeOf(a) && typeOf(b) && shapeOf(a) == shapeOf(b) &&
           !typeOf(a)->dtype.isRecord();
  };
  bool areNumbers = !wanted.empty() && llvm::equal(wanted, wanted, areLike);
  bool isJoinable = combinations <= limits::combinations;
  Value exact =
      !isJoinable
          ? Value()
          : forEachCase(c, split, [&](const Values &x) -> Value {
              Value result = operation(x);
              Values own = result.is<Tuple>() ? result.as<Tuple>()->items()
                                              : Values{result};
              isJoinable &= areNumbers ? llvm::equal(own, wanted, areLike)
                                       : llvm::equal(own, wanted, identical);
              return !areNumbers  ? Host::boolean(0)
                     : isJoinable ? result
                                  : ordinary;
            });
  if (isJoinable)
    return withCasesOf(ordinary, exact, operands);
  for (const Value &operand : operands)
    requireOneType(c, operand);
  return ordinary;
}

} // namespace arrjit::frontend
