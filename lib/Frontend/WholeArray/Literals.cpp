// Arrays from nested lists.

#include "CheckedMath.h"
#include "Common.h"

#include <algorithm>
#include <set>

namespace arrjit::frontend {
namespace {

/// Up to this many numbers are chosen by comparing the index, so that a small
/// table fuses with its reader. More are stored to memory.
constexpr size_t maxFusedNumbers = 64;
/// One kernel chooses between arrays of this many storages, each of which takes
/// some of a device's few parameters. More are stored to memory.
constexpr size_t maxFusedStorages = 32;

/// The items of a nested list, in C order.
struct Nest {
  Exprs shape;
  Values items;
};

[[noreturn]] void failRagged(Context &c) {
  c.fail(ErrorKind::Value, "setting an array element with a sequence: the "
                           "list has an inhomogeneous shape");
}

/// Opens the lists, level by level, while a level holds nothing else. Where
/// records are wanted, a tuple is one record.
Nest unnest(Context &c, const Value &value, bool ofRecords) {
  Nest nest{{}, {value}};
  auto opens = [&](const Value &item) {
    return item.is<Tuple>() && (item.as<Tuple>()->isList || !ofRecords);
  };
  while (!nest.items.empty() && std::ranges::all_of(nest.items, opens)) {
    size_t length = nest.items[0].as<Tuple>()->items().size();
    if (length * nest.items.size() > limits::items)
      c.fail(ErrorKind::Limit, "an array literal passes the limit of " +
                                   std::to_string(limits::items) + " items");
    Values inner;
    for (const Value &list : nest.items) {
      const Values &items = list.as<Tuple>()->items();
      if (items.size() != length)
        failRagged(c);
      inner.insert(inner.end(), items.begin(), items.end());
    }
    nest.shape.emplace_back(static_cast<int64_t>(length));
    checkRank(c, nest.shape.size());
    nest.items = std::move(inner);
  }
  return nest;
}

DType commonType(Context &c, Values &items) {
  std::vector<Type> types;
  for (Value &item : items) {
    item = item.is<Host>() ? unsignedIfBig(c, item)
                           : compute(c, "asarray", {item});
    types.push_back({strengthen(c, *typeOf(item))});
  }
  return types.empty() ? c.defaultFloat() : resultType(c, types).dtype;
}

Array fusedNumbers(Context &c, const Nest &nest, const DType &dtype) {
  Expr position = linearIndex(indexRange(0, nest.shape.size()), nest.shape);
  return mapArrays(c, nest.shape, {}, [&](const Elements &) {
    Element chosen = toElement(c, nest.items[0], dtype);
    for (size_t k = 1; k < nest.items.size(); ++k)
      chosen =
          selectElement(c.builder.value(eq(position, static_cast<int64_t>(k)),
                                        ScalarKind::Bool),
                        toElement(c, nest.items[k], dtype), chosen);
    return Elements{chosen};
  })[0];
}

Array storedNumbers(Context &c, const Nest &nest, const DType &dtype) {
  Array table =
      uninitialized(c, dtype, nest.shape, "it is a large array literal");
  mapArrays(c, {}, {}, [&](const Elements &) {
    int64_t position = 0;
    for (const Value &item : nest.items)
      store(c, Place{view(table, {}, splitIndex(position++, nest.shape))},
            toElement(c, item, dtype));
    return Elements{};
  });
  return table;
}

Array fusedItems(Context &c, const Nest &nest, std::vector<Array> arrays) {
  Exprs conditions, inner = arrays[0].shape;
  size_t outer = nest.shape.size();
  Expr position = linearIndex(indexRange(0, outer), nest.shape);
  for (Array &array : arrays) {
    conditions.push_back(eq(position, std::ssize(conditions)));
    array = view(array, splice(inner, 0, 0, nest.shape),
                 indexRange(outer, inner.size()));
  }
  conditions.pop_back();
  return choose(c, conditions, arrays);
}

Array storedItems(Context &c, const Nest &nest,
                  const std::vector<Array> &arrays) {
  const Exprs &inner = arrays[0].shape;
  Array table =
      uninitialized(c, arrays[0].dtype, splice(inner, 0, 0, nest.shape),
                    "it is a large array literal");
  int64_t position = 0;
  for (const Array &array : arrays)
    store(c,
          view(table, inner,
               splice(indexRange(0, inner.size()), 0, 0,
                      splitIndex(position++, nest.shape))),
          array);
  return table;
}

Array stackedItems(Context &c, const Nest &nest, const DType &dtype) {
  std::vector<Array> arrays;
  std::set<std::shared_ptr<Storage>> storages;
  Exprs inner;
  for (const Value &item : nest.items) {
    if (const Array *given = item.as<Array>())
      storages.insert(given->storage);
    Array array = copy(c, toArray(c, item, dtype));
    if (arrays.empty())
      inner = array.shape;
    if (array.rank() != inner.size())
      failRagged(c);
    for (size_t axis = 0; axis < inner.size(); ++axis)
      requireEqual(c, inner[axis], array.shape[axis],
                   {ErrorKind::Value,
                    "the list has an inhomogeneous shape: extents {} and {}",
                    {inner[axis], array.shape[axis]}});
    arrays.push_back(array);
  }
  return storages.size() <= maxFusedStorages ? fusedItems(c, nest, arrays)
                                             : storedItems(c, nest, arrays);
}

} // namespace

Array fromList(Context &c, const Value &list,
               const std::optional<DType> &wanted) {
  Nest nest = unnest(c, list, wanted && wanted->isRecord());
  DType dtype = wanted ? *wanted : commonType(c, nest.items);
  for (Value &item : nest.items)
    item = checkedItem(c, item, dtype);
  if (nest.items.empty())
    return filled(c, nest.shape, integer(0), dtype);
  if (!std::ranges::all_of(nest.items, &Value::is<Host>))
    return stackedItems(c, nest, dtype);
  return nest.items.size() <= maxFusedNumbers ? fusedNumbers(c, nest, dtype)
                                              : storedNumbers(c, nest, dtype);
}

} // namespace arrjit::frontend
