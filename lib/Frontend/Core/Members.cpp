#include "Members.h"
#include "Arrays.h"
#include "DynamicLists.h"
#include "HostMath.h"
#include "Numbers.h"
#include "Objects.h"
#include "Optionals.h"
#include "OuterLists.h"
#include "Unions.h"

#include <set>

namespace arrjit::frontend {

bool isSingleRecord(const Value &value) {
  return isSingle(value) && typeOf(value)->dtype.isRecord();
}

Array snapshotOf(Context &c, const Array &scalar) {
  DType native = nativeOrder(scalar.dtype);
  return native == scalar.dtype ? copy(c, scalar) : toArray(c, scalar, native);
}

Value loaded(Context &c, const Value &value) {
  if (asObject(value, ObjectState::Kind::List))
    return c.openList(*value.as<Object>());
  if (!isSingle(value))
    return value;
  if (value.cases)
    return mapParts(value, [&](const Value &part) { return loaded(c, part); });
  // A record is a view, as in NumPy, but a vector is a value.
  DType dtype = typeOf(value)->dtype;
  if (value.is<Host>() || value.is<Element>() ||
      (value.is<Place>() && dtype.isRecord() && !dtype.vectorShape()))
    return value;
  if (c.builder.inElementCode())
    return toElement(c, value);
  const auto *array = value.as<Array>();
  if (!array || !array->isScalar || array->dtype.isRecord())
    return value;
  Array snapshot = snapshotOf(c, *array);
  snapshot.isScalar = true;
  snapshot.weak = array->weak;
  return snapshot;
}

void requireStorable(Context &c, const Tuple &list, const Value &item) {
  noteListChange(c, list);
  if (list.serial < c.firstOwnList)
    c.failUnlessUnrolled(ErrorKind::Type,
                         "a list cannot change under a run-time branch or "
                         "loop; store into an array instead");
  std::set<const Values *> seen;
  for (std::vector<const Value *> pending = {&item}; !pending.empty();) {
    const auto *tuple = pending.back()->as<Tuple>();
    pending.pop_back();
    if (!tuple || !seen.insert(tuple->shared.get()).second)
      continue;
    if (tuple->shared == list.shared)
      c.fail(ErrorKind::Value, "a list cannot hold itself");
    for (const Value &inner : tuple->items())
      pending.push_back(&inner);
  }
}

Expr stepsIn(Context &c, const Slice &range) {
  auto minus = [&](const Host &a, const Host &b) {
    return pythonOperator(c, "subtract", a, b).value();
  };
  auto bound = [&](const Value &value) {
    return Host::integer(toInteger(c, value));
  };
  if (toInteger(c, range.step()).is(1))
    return toInteger(c, minus(bound(range.stop()), bound(range.start())));
  Host distance = minus(bound(range.start()), bound(range.stop()));
  Host steps =
      pythonOperator(c, "floor_divide", distance, bound(range.step())).value();
  return toInteger(c, minus(Host::integer(0), steps));
}

Expr lengthOf(Context &c, const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return std::ssize(tuple->items());
  if (isOptional(value))
    return lengthOf(c, unwrapped(c, value));
  if (isDynamicList(value))
    return listLength(c, value);
  if (isPackedList(value))
    return packedLength(value);
  if (value.is<std::string>())
    return std::ssize(toItems(c, value));
  if (const auto *range = value.as<Slice>(); range && range->isRange)
    return max(stepsIn(c, *range), 0);
  if (std::optional<Value> length = callMethod(c, value, "__len__"))
    return toInteger(c, *length);
  if (isSingleRecord(value))
    return std::ssize(membersOf(typeOf(value)->dtype));
  Exprs shape = shapeOf(value);
  if (shape.empty() && (typeOf(value) || value.is<None>()) && !c.tries.empty())
    c.raise("TypeError", describe(value) + " has no length or items");
  if (shape.empty())
    c.fail(ErrorKind::Type, describe(value) + " has no length or items");
  return shape[0];
}

} // namespace arrjit::frontend
