// Making arrays, views, and broadcasting.

#include "Arrays.h"
#include "Numbers.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace arrjit::frontend {
namespace {

AxisOrder cOrder(size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0U);
  return order;
}

/// Whether two types have the same component arrays, whatever their layout.
bool haveSameLeaves(const DType &a, const DType &b) {
  return a.isRecord() == b.isRecord() &&
         llvm::equal(leavesOf(a), leavesOf(b),
                     [](const Leaf &x, const Leaf &y) {
                       return x.kind == y.kind && x.shape == y.shape;
                     });
}

enum class Fit : uint8_t { Equal, FirstIsOne, SecondIsOne, Mismatch, Unknown };

/// Without a sample, extents that meet are taken to be equal.
bool makeEqual(Context &c, const Expr &a, const Expr &b) {
  if (a == b || c.env.unify(a, b))
    return true;
  if (c.env.hasSample() || a.hasVariables() || b.hasVariables() ||
      !c.env.assume(eq(a, b)))
    return false;
  c.env.unify(a, b);
  return true;
}

Fit fit(Context &c, const Expr &a, const Expr &b) {
  if (a != b && a.is(1))
    return Fit::FirstIsOne;
  if (a != b && b.is(1))
    return Fit::SecondIsOne;
  if (makeEqual(c, a, b))
    return Fit::Equal;
  if (c.env.guard(eq(a, 1)))
    return Fit::FirstIsOne;
  if (c.env.guard(eq(b, 1)))
    return Fit::SecondIsOne;
  // A run-time path may not be taken, so only the run can raise its errors.
  return a.hasVariables() || b.hasVariables() ||
                 (c.defersErrors() && !c.builder.inElementCode())
             ? Fit::Unknown
             : Fit::Mismatch;
}

Message broadcastError(std::string_view pattern,
                       const std::vector<Exprs> &shapes) {
  Message message{ErrorKind::Value};
  auto shape = shapes.begin();
  for (char letter : pattern) {
    if (letter == '%' && shape != shapes.end())
      message.text += shapeText(*shape++, message.details);
    else
      message.text += letter;
  }
  return message;
}

/// For each axis, a number that grows with its stride; 0 if it has none.
std::vector<size_t> strideRanks(const Array &array) {
  std::vector<size_t> ranks(array.rank());
  if (array.parts.empty())
    return ranks;
  const Storage &storage = *array.storage;
  size_t rank = 0;
  for (unsigned storageAxis : llvm::reverse(storage.order)) {
    ++rank;
    if (storage.buffer &&
        !llvm::is_contained(storage.offset.indices(), storageAxis))
      continue;
    for (unsigned axis : array.parts[0].map[storageAxis].indices())
      if (axis < array.rank() && !array.shape[axis].is(1))
        ranks[axis] = rank;
  }
  return ranks;
}

/// The same, with a stride of 0 as the least. The last such axis is fastest.
std::vector<size_t> ranksWithBroadcasts(const Array &array) {
  std::vector<size_t> ranks = strideRanks(array);
  for (auto [axis, rank] : llvm::enumerate(ranks))
    if (!array.shape[axis].is(1))
      rank = rank == 0 ? array.rank() - axis : array.rank() + rank;
  return ranks;
}

/// Whether every array that has an opinion puts axis `a` inside axis `b`.
std::optional<bool> isFaster(const std::vector<std::vector<size_t>> &arrays,
                             unsigned a, unsigned b) {
  std::optional<bool> faster;
  for (const std::vector<size_t> &ranks : arrays)
    if (ranks[a] != 0 && ranks[b] != 0)
      faster = faster.value_or(true) && ranks[a] < ranks[b];
  return faster;
}

enum class From : uint8_t { Fastest, Slowest };

/// An insertion sort in which C order wins ties. Where it starts decides the
/// place of an axis that no array has an opinion on.
AxisOrder sortAxes(const std::vector<Array> &arrays,
                   std::vector<size_t> (*ranksOf)(const Array &), From from) {
  if (arrays.empty())
    return {};
  std::vector<std::vector<size_t>> ranks;
  ranks.reserve(arrays.size());
  for (const Array &array : arrays)
    ranks.push_back(ranksOf(array));

  AxisOrder axes = cOrder(arrays[0].rank()), order;
  if (from == From::Fastest)
    std::ranges::reverse(axes);
  for (unsigned axis : axes) {
    size_t place = 0;
    for (size_t other = 0; other < order.size(); ++other) {
      std::optional<bool> passes = from == From::Fastest
                                       ? isFaster(ranks, axis, order[other])
                                       : isFaster(ranks, order[other], axis);
      if (passes == false)
        break;
      if (passes)
        place = other + 1;
    }
    order.insert(order.begin() + static_cast<ptrdiff_t>(place), axis);
  }
  if (from == From::Slowest)
    std::ranges::reverse(order);
  return order;
}

} // namespace

Array toArray(Context &c, const Value &value) {
  if (c.builder.inElementCode())
    c.fail(ErrorKind::Type,
           "an @elementwise function cannot work on whole arrays");
  Value operand = toOperand(c, value, "an array");
  if (const auto *host = operand.as<Host>())
    return *mapValues(c, {*host}, [](const Values &x) { return x; })[0]
                .as<Array>();
  Array array = *operand.as<Array>();
  array.weak = false;
  return array;
}

Array toArray(Context &c, const Value &value, const DType &dtype) {
  if (isUnion(value))
    return toArray(c, convertCases(c, value, dtype), dtype);
  auto convertEach = [&](const Values &operands, bool asFields) {
    Values results = mapValues(c, operands, [&](const Values &x) {
      return Values{toElement(c, asFields ? Value(Tuple(x)) : x[0], dtype)};
    });
    Array native = *results[0].as<Array>();
    return native.dtype == dtype ? native : toArray(c, native, dtype);
  };
  if (const auto *tuple = value.as<Tuple>()) {
    if (!dtype.isRecord() || tuple->isList)
      return toArray(c, c.call("array", {value, Type{dtype}}));
    // A map takes only the ordinary number of a union.
    Values members = tuple->items();
    for (auto [member, field] : llvm::zip(members, membersOf(dtype)))
      if (isUnion(member))
        member = convertCases(c, member, field.type);
    return convertEach(members, true);
  }
  if (Value number = readyToMeet(c, value, dtype);
      number.is<Host>() || (isWeak(number) && typeOf(number)->dtype != dtype))
    return convertEach({number}, false);

  Array array = toArray(c, value);
  if (array.dtype == dtype)
    return array;
  AxisOrder order = commonOrder({array});
  if (haveSameLeaves(array.dtype, dtype))
    return fromComponents(dtype, array.shape, toComponents(c, array), order);
  auto from = array.dtype.vectorShape(), to = dtype.vectorShape();
  if (from && to && from->lanes == to->lanes)
    return copy(c, joinLanes(toArray(c, splitLanes(array), to->lane), dtype),
                order);
  return convertEach({array}, false);
}

Array wholeOf(std::shared_ptr<Storage> storage) {
  Array array{storage->dtype, storage->shape, std::move(storage)};
  for (const Leaf &leaf : leavesOf(array.dtype))
    array.parts.push_back({static_cast<unsigned>(array.parts.size()),
                           indexRange(0, array.rank() + leaf.shape.size())});
  return array;
}

Array fromComponents(const DType &dtype, const Exprs &shape,
                     ComponentArrays components, AxisOrder order) {
  if (order.empty())
    order = cOrder(shape.size());
  return wholeOf(std::make_shared<Storage>(
      Storage{dtype, shape, std::move(order), std::move(components)}));
}

ComponentArrays toComponents(Context &c, const Array &array) {
  const Storage &storage = *array.storage;
  if (!isAvailable(c, storage))
    materialize(c, array, "a loop or a branch uses it");
  std::vector<Address> addresses;
  if (storage.buffer)
    addresses = addressesOf(array);
  ComponentArrays components;
  for (const Leaf &leaf : leavesOf(array.dtype)) {
    Exprs shape = array.shape;
    llvm::append_range(shape, leaf.shape);
    if (storage.buffer) {
      components.push_back(
          c.builder.read(addresses[components.size()], leaf.kind, shape));
      continue;
    }
    const Array::Part &part = array.parts[components.size()];
    ComponentArray component =
        c.builder.view(storage.components[part.leaf], shape, part.map);
    // `view(dtype)` may have renamed the bits.
    if (component.kind != leaf.kind)
      component = c.builder.map(shape, {component}, [&](const Scalars &x) {
        return Scalars{bitcast(x[0], leaf.kind)};
      })[0];
    components.push_back(component);
  }
  return components;
}

Array copy(Context &c, const Array &array, AxisOrder order) {
  return fromComponents(array.dtype, array.shape, toComponents(c, array),
                        std::move(order));
}

Array view(const Array &array, const Exprs &shape, const Exprs &map) {
  if (shape.size() > limits::rank)
    throw Error(ErrorKind::Limit, "an array passes the limit of " +
                                      std::to_string(limits::rank) +
                                      " dimensions");
  Array result{array.dtype, shape, array.storage, array.parts, array.readOnly};
  result.isView = true;
  std::vector<Leaf> leaves = leavesOf(array.dtype);
  for (auto [part, leaf] : llvm::zip_equal(result.parts, leaves)) {
    Exprs indices = map;
    llvm::append_range(indices, indexRange(shape.size(), leaf.shape.size()));
    for (Expr &index : part.map)
      index = index.at(indices);
  }
  return result;
}

Array splitLanes(const Array &vectors) {
  Leaf leaf = leavesOf(vectors.dtype)[0];
  Array lanes{DType(leaf.kind, leaf.swapped), vectors.shape, vectors.storage,
              vectors.parts, vectors.readOnly};
  lanes.shape.emplace_back(leaf.shape[0]);
  return lanes;
}

Array joinLanes(const Array &lanes, const DType &vector) {
  Array vectors = lanes;
  vectors.dtype = vector;
  vectors.shape.pop_back();
  return vectors;
}

bool isWhole(const Array &array) {
  if (array.dtype != array.storage->dtype ||
      array.shape != array.storage->shape)
    return false;
  for (auto [leaf, part] : llvm::enumerate(array.parts))
    if (part.leaf != leaf || part.map != indexRange(0, part.map.size()))
      return false;
  return true;
}

Exprs broadcastShapes(Context &c, const std::vector<Exprs> &shapes) {
  auto error = [&] {
    std::string pattern =
        "operands could not be broadcast together with shapes";
    for (size_t count = 0; count < shapes.size(); ++count)
      pattern += " %";
    return broadcastError(pattern, shapes);
  };
  Exprs common;
  for (const Exprs &shape : shapes) {
    if (shape.size() > common.size())
      common.insert(common.begin(), shape.size() - common.size(), Expr(1));
    for (auto [a, b] : llvm::zip(llvm::reverse(common), llvm::reverse(shape))) {
      Fit how = fit(c, a, b);
      if (how == Fit::Mismatch)
        c.fail(error());
      if (how == Fit::FirstIsOne || (how == Fit::Equal && b.constant()))
        a = b;
      if (how == Fit::Unknown) {
        c.require(either(eq(a, b), either(eq(a, 1), eq(b, 1))), error());
        a = c.env.guard(ne(a, 1))   ? a
            : c.env.guard(ne(b, 1)) ? b
                                    : select(eq(a, 1), b, a);
      }
    }
  }
  return common;
}

Array broadcastTo(Context &c, const Array &array, const Exprs &shape,
                  std::string_view error) {
  if (array.shape == shape)
    return array;
  Message message = broadcastError(error, {array.shape, shape});
  if (array.rank() > shape.size())
    c.fail(message);
  Exprs map = indexRange(shape.size() - array.rank(), array.rank());
  for (auto [index, from, to] :
       llvm::zip(llvm::reverse(map), llvm::reverse(array.shape),
                 llvm::reverse(shape))) {
    Fit how = fit(c, from, to);
    if (how == Fit::FirstIsOne) {
      index = 0;
    } else if (how != Fit::Equal) {
      c.require(either(eq(from, to), eq(from, 1)), message);
      if (!c.env.guard(ne(from, 1)))
        index = index * ne(from, 1);
    }
  }
  return view(array, shape, map);
}

Array broadcastStored(Context &c, Array array, const Exprs &shape,
                      std::string_view error) {
  while (array.rank() > shape.size()) {
    c.require(eq(array.shape[0], 1),
              broadcastError(error, {array.shape, shape}));
    Exprs map = indexRange(0, array.rank() - 1);
    map.insert(map.begin(), 0);
    array = view(array, {array.shape.begin() + 1, array.shape.end()}, map);
  }
  return broadcastTo(c, array, shape, error);
}

void requireEqual(Context &c, const Expr &a, const Expr &b,
                  const Message &message) {
  if (!makeEqual(c, a, b))
    c.require(eq(a, b), message);
}

AxisOrder commonOrder(const std::vector<Array> &arrays) {
  return sortAxes(arrays, strideRanks, From::Fastest);
}

AxisOrder orderLike(const Array &array) {
  return sortAxes({array}, ranksWithBroadcasts, From::Fastest);
}

AxisOrder orderOfJoin(const std::vector<Array> &arrays) {
  return sortAxes(arrays, ranksWithBroadcasts, From::Slowest);
}

} // namespace arrjit::frontend
