// Arrays from nested lists.

#include "Common.h"
#include "Core/CheckedMath.h"

#include "llvm/ADT/ArrayRef.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace arrjit::frontend {
namespace {

/// Up to this many items are chosen by comparing the index, so that a small
/// table fuses with its reader. More are stored to memory.
constexpr size_t maxFusedItems = 64;
/// One kernel chooses between arrays of this many storages, each of which takes
/// some of a device's few parameters. More are stored to memory.
constexpr size_t maxFusedStorages = 32;

/// Code generators take quadratic time over the stores of one kernel.
constexpr size_t maxStoredAtOnce = 256;

constexpr const char *isLarge = "it is a large array literal";

/// The items of a nested list, in C order.
struct Literal {
  Exprs shape;
  Values items;
};

[[noreturn]] void failRagged(Context &c) {
  c.fail(ErrorKind::Value, "setting an array element with a sequence: the "
                           "list has an inhomogeneous shape");
}

/// Opens the lists, level by level, while a level holds nothing else. Where
/// records are wanted, a tuple is one record.
Literal unnest(Context &c, const Value &value, bool ofRecords) {
  Literal literal{{}, {value}};
  auto opens = [&](const Value &item) {
    return item.is<Tuple>() && (item.as<Tuple>()->isList || !ofRecords);
  };
  while (!literal.items.empty() && std::ranges::all_of(literal.items, opens)) {
    size_t length = literal.items[0].as<Tuple>()->items().size();
    if (length * literal.items.size() > limits::items)
      c.fail(ErrorKind::Limit, "an array literal passes the limit of " +
                                   std::to_string(limits::items) + " items");
    Values inner;
    for (const Value &list : literal.items) {
      const Values &items = list.as<Tuple>()->items();
      if (items.size() != length)
        failRagged(c);
      inner.insert(inner.end(), items.begin(), items.end());
    }
    literal.shape.emplace_back(static_cast<int64_t>(length));
    checkRank(c, literal.shape.size());
    literal.items = std::move(inner);
  }
  return literal;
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

Array fusedNumbers(Context &c, const Literal &literal, const DType &dtype) {
  Expr position =
      linearIndex(indexRange(0, literal.shape.size()), literal.shape);
  return mapArrays(c, literal.shape, {}, [&](const Elements &) {
    Element chosen = toElement(c, literal.items[0], dtype);
    for (size_t k = 1; k < literal.items.size(); ++k)
      chosen =
          selectElement(c.builder.value(eq(position, static_cast<int64_t>(k)),
                                        ScalarKind::Bool),
                        toElement(c, literal.items[k], dtype), chosen);
    return Elements{chosen};
  })[0];
}

/// Whether it is a host number that `accepts`, or a record's tuple of them.
bool isMadeOf(const Value &item, bool (*accepts)(const Host &)) {
  if (const auto *fields = item.as<Tuple>())
    return std::ranges::all_of(fields->items(), [&](const Value &field) {
      return isMadeOf(field, accepts);
    });
  return item.is<Host>() && accepts(*item.as<Host>());
}

bool isOnHost(const Value &item, const DType &dtype) {
  const auto *tuple = item.as<Tuple>();
  return (!tuple || (dtype.isRecord() && !tuple->isList)) &&
         isMadeOf(item, [](const Host &) { return true; });
}

/// Writes an item's bytes, unless it takes code to convert it or to raise its
/// error.
bool encodeConstant(Context &c, const Value &item, const DType &dtype,
                    std::span<char> bytes) {
  if (!isMadeOf(item, [](const Host &host) {
        return host.re.constant() && host.im.constant();
      }))
    return false;
  Region scratch(c.builder);
  Scalars scalars;
  scratch.append([&] { scalars = toElement(c, item, dtype).scalars; });
  if (scratch.hasEffects())
    return false;
  std::vector<Leaf> leaves = leavesOf(dtype);
  for (auto [scalar, slot] : llvm::zip_equal(scalars, slotsOf(dtype))) {
    std::optional<int64_t> bits = scalar.integer();
    if (std::optional<double> real = scalar.real(); real && !bits)
      bits = floatBits(*real, scalar.kind);
    if (!bits)
      return false;
    const Leaf &leaf = leaves[slot.leaf];
    std::span<char> place =
        bytes.subspan(std::inner_product(slot.index.begin(), slot.index.end(),
                                         leaf.strides.begin(), leaf.offset),
                      scalarSize(leaf.kind));
    for (auto [k, byte] : llvm::enumerate(place))
      byte = static_cast<char>(*bits >> (8 * k));
    if (leaf.swapped)
      std::ranges::reverse(place);
  }
  return true;
}

/// Each number that the host computes is also one of a kernel's parameters.
size_t storedAtOnce(Context &c, const DType &dtype) {
  if (!c.target.isGPU())
    return maxStoredAtOnce;
  size_t itemBytes = 8 * std::max<int64_t>(scalarCount(dtype), 1);
  return std::clamp<size_t>(c.target.maxParameterBytes / 2 / itemBytes, 1,
                            maxStoredAtOnce);
}

/// The constants are data, and kernels store the other numbers.
Array storedNumbers(Context &c, const Literal &literal, const DType &dtype) {
  requireLocalSize(c, dtype, {});
  auto size = static_cast<size_t>(dtype.size());
  std::string bytes(literal.items.size() * size, 0);
  std::vector<int64_t> computed;
  for (auto [position, item] : llvm::enumerate(literal.items))
    if (!encodeConstant(c, item, dtype, {&bytes[position * size], size}))
      computed.push_back(static_cast<int64_t>(position));
  Array table = computed.size() == literal.items.size() || bytes.empty()
                    ? uninitialized(c, dtype, literal.shape, isLarge)
                    : fromBytes(c, dtype, literal.shape, bytes, isLarge);
  size_t batch = storedAtOnce(c, dtype);
  for (size_t first = 0; first < computed.size(); first += batch)
    mapArrays(c, {}, {}, [&](const Elements &) {
      for (int64_t position :
           llvm::ArrayRef(computed).drop_front(first).take_front(batch))
        store(c, Place{view(table, {}, splitIndex(position, literal.shape))},
              toElement(c, literal.items[position], dtype));
      return Elements{};
    });
  return table;
}

Array fusedItems(Context &c, const Literal &literal,
                 std::vector<Array> arrays) {
  Exprs conditions, inner = arrays[0].shape;
  size_t outer = literal.shape.size();
  Expr position = linearIndex(indexRange(0, outer), literal.shape);
  for (Array &array : arrays) {
    conditions.push_back(eq(position, std::ssize(conditions)));
    array = view(array, splice(inner, 0, 0, literal.shape),
                 indexRange(outer, inner.size()));
  }
  conditions.pop_back();
  return choose(c, conditions, arrays);
}

Array storedItems(Context &c, const Literal &literal,
                  const std::vector<Array> &arrays) {
  const Exprs &inner = arrays[0].shape;
  Array table = uninitialized(c, arrays[0].dtype,
                              splice(inner, 0, 0, literal.shape), isLarge);
  int64_t position = 0;
  for (const Array &array : arrays)
    store(c,
          view(table, inner,
               splice(indexRange(0, inner.size()), 0, 0,
                      splitIndex(position++, literal.shape))),
          array);
  return table;
}

Array stackedItems(Context &c, const Literal &literal, const DType &dtype) {
  std::vector<Array> arrays;
  std::set<std::shared_ptr<Storage>> storages;
  Exprs inner;
  for (const Value &item : literal.items) {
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
  return arrays.size() <= maxFusedItems && storages.size() <= maxFusedStorages
             ? fusedItems(c, literal, arrays)
             : storedItems(c, literal, arrays);
}

} // namespace

Array fromList(Context &c, const Value &list,
               const std::optional<DType> &wanted) {
  Literal literal = unnest(c, list, wanted && wanted->isRecord());
  DType dtype = wanted ? *wanted : commonType(c, literal.items);
  for (Value &item : literal.items)
    item = checkedItem(c, item, dtype);
  if (literal.items.empty())
    return filled(c, literal.shape, integer(0), dtype);
  if (literal.items.size() > maxFusedItems &&
      std::ranges::all_of(literal.items, [&](const Value &item) {
        return isOnHost(item, dtype);
      }))
    return storedNumbers(c, literal, dtype);
  return std::ranges::all_of(literal.items, &Value::is<Host>)
             ? fusedNumbers(c, literal, dtype)
             : stackedItems(c, literal, dtype);
}

} // namespace arrjit::frontend
