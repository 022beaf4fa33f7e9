// Subscripts in element code, on whole arrays and on local ones.

#include "Arrays.h"
#include "Members.h"
#include "Numbers.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

void requireIndex(Context &c, const Value &index) {
  if (!isSingle(index) || typeOf(index)->dtype.isRecord() ||
      !isInteger(typeOf(index)->dtype.scalar()))
    c.fail(ErrorKind::Index,
           "this index must be an integer, not " + describe(index));
}

void requireRank(Context &c, size_t rank, const Values &indices) {
  if (indices.size() > rank)
    c.fail(ErrorKind::Index, "too many indices for array: array is " +
                                 std::to_string(rank) + "-dimensional, but " +
                                 std::to_string(indices.size()) +
                                 " were indexed");
}

/// Keeps some positions along one axis of a local array.
Element takeAlong(const Element &element, size_t axis,
                  const std::vector<int64_t> &positions) {
  auto split = element.shape.begin() + static_cast<ptrdiff_t>(axis);
  int64_t outer = countOf({element.shape.begin(), split});
  int64_t inner =
      countOf({split + 1, element.shape.end()}) * scalarCount(element.dtype);
  Element result{element.dtype, {}, element.shape};
  result.shape[axis] = std::ssize(positions);
  for (int64_t row = 0; row < outer; ++row)
    for (int64_t position : positions)
      llvm::append_range(
          result.scalars,
          std::span(element.scalars)
              .subspan((row * *split + position) * inner, inner));
  return result;
}

/// Registers cannot be indexed, so a run-time index selects among them all.
Element takeOne(Context &c, const Element &element, size_t axis,
                const Value &index) {
  int64_t size = element.shape[axis];
  if (std::optional<int64_t> position = constantPosition(c, index, size))
    return takeAlong(element, axis, {*position});
  if (size == 0)
    c.fail(ErrorKind::Index, "cannot index an empty local array");
  std::optional<Scalar> inRange;
  Scalar position = checkedPosition(c, index, size, axis, inRange);
  Element result = takeAlong(element, axis, {0});
  for (int64_t other = 1; other < size; ++other) {
    Scalar chosen = position == static_cast<double>(other);
    Element candidate = takeAlong(element, axis, {other});
    for (auto [kept, scalar] : llvm::zip(result.scalars, candidate.scalars))
      kept = select(chosen, scalar, kept);
  }
  return result;
}

} // namespace

std::vector<int64_t> slicePositions(Context &c, const Slice &slice,
                                    int64_t size) {
  int64_t step =
      slice.step().is<None>() ? 1 : toConstant(c, slice.step(), "this step");
  if (step == 0)
    c.fail(ErrorKind::Value, "slice step cannot be zero");
  step = std::clamp(step, -size - 1, size + 1);
  int64_t low = step > 0 ? 0 : -1, high = low + size;
  auto bound = [&](const Value &value, int64_t absent) {
    if (value.is<None>())
      return absent;
    int64_t position = toConstant(c, value, "this bound");
    return std::clamp(position < 0 ? position + size : position, low, high);
  };
  int64_t stop = bound(slice.stop(), step > 0 ? high : low);
  std::vector<int64_t> positions;
  for (int64_t position = bound(slice.start(), step > 0 ? low : high);
       step > 0 ? position < stop : position > stop; position += step)
    positions.push_back(position);
  return positions;
}

std::optional<int64_t> constantPosition(Context &c, const Value &index,
                                        int64_t size) {
  requireIndex(c, index);
  std::optional<int64_t> position;
  if (!c.builder.inElementCode())
    position = toConstant(c, index, "this index");
  else if (index.is<Host>())
    position = toInteger(c, index).constant();
  if (!position)
    return std::nullopt;
  if (*position >= -size && *position < size)
    return *position < 0 ? *position + size : *position;
  // A branch that is never taken may hold any index.
  if (c.conditional)
    return std::nullopt;
  c.fail(ErrorKind::Index, "index " + std::to_string(*position) +
                               " is out of range for a length of " +
                               std::to_string(size));
}

Scalar checkedPosition(Context &c, const Value &index, const Expr &size,
                       size_t axis, std::optional<Scalar> &inRange) {
  requireIndex(c, index);
  Scalar given = toElement(c, index, ScalarKind::Int64).scalars[0];
  Scalar position = given;
  if (isSigned(typeOf(index)->dtype.scalar()))
    position = select(given < 0, given + c.builder.value(size), given);
  Scalar valid = bitcast(position, ScalarKind::UInt64) <
                 c.builder.value(size, ScalarKind::UInt64);
  c.builder.faultIf(~valid,
                    {ErrorKind::Index,
                     "index {value} is out of bounds for axis " +
                         std::to_string(axis) + " with size {}",
                     {size}},
                    given);
  inRange = inRange ? *inRange & valid : valid;
  return position;
}

Place indexPlace(Context &c, Place place, const Values &indices) {
  requireRank(c, place.array.rank(), indices);
  Exprs shape, map;
  for (auto [axis, extent] : llvm::enumerate(place.array.shape)) {
    const Slice *slice =
        axis < indices.size() ? indices[axis].as<Slice>() : nullptr;
    if (slice && !llvm::all_of(slice->bounds.items(), [](const Value &bound) {
          return bound.is<None>();
        }))
      c.fail(ErrorKind::NotImplemented,
             "an @elementwise function can index an array only with integers "
             "and ':'; slice it before the call");
    if (slice || axis >= indices.size()) {
      map.push_back(Expr::index(shape.size()));
      shape.push_back(extent);
      continue;
    }
    requireIndex(c, indices[axis]);
    if (indices[axis].is<Host>()) {
      Expr given = toInteger(c, indices[axis]);
      if (c.env.guard(both(le(-extent, given), lt(given, extent)))) {
        map.push_back(select(lt(given, 0), given + extent, given));
        continue;
      }
    }
    map.push_back(Expr::operand(place.positions.size()));
    place.positions.push_back(
        checkedPosition(c, indices[axis], extent, axis, place.inRange));
  }
  place.array = view(place.array, shape, map);
  return place;
}

Element indexLocal(Context &c, const Element &element, const Values &indices) {
  requireRank(c, element.shape.size(), indices);
  Element result = element;
  for (size_t axis = indices.size(); axis-- > 0;) {
    if (const auto *slice = indices[axis].as<Slice>()) {
      result = takeAlong(result, axis,
                         slicePositions(c, *slice, result.shape[axis]));
      continue;
    }
    result = takeOne(c, result, axis, indices[axis]);
    result.shape.erase(result.shape.begin() + static_cast<ptrdiff_t>(axis));
  }
  return result;
}

} // namespace arrjit::frontend
