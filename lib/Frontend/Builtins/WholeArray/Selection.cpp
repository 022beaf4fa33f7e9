#include "Selection.h"

#include "Core/Members.h"
#include "Core/OrderUse.h"
#include "Distinct.h"
#include "OrderRules.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

/// A selection as one index space.
struct Lookup {
  /// The selected elements. Expr::operand(k) is the position that pick k gives.
  Array elements;
  /// Their indices have the shape of `elements`.
  std::vector<Pick> picks;
  Exprs extents;
  /// The axes of `elements` that the picks' common shape gives.
  Axes pickAxes;
};

//===----------------------------------------------------------------------===//
// Masks
//===----------------------------------------------------------------------===//

/// Keeps the slices along `axis` at which the mask, flattened, is true.
Array compact(Context &c, const Array &array, unsigned axis,
              const Array &mask) {
  Array keep = flattened(copy(c, mask));
  ScalarKind kind = counterKind(c, keep.shape[0]);
  Keywords counter = {{"dtype", Type{kind}}};
  // The count comes first, so that the scan can fuse with the stores. It is
  // known not to be negative, so that `[:]` keeps it as an extent.
  Array total = toArray(c, compute(c, "sum", {keep}, counter),
                        integerKind(bitWidth(kind), /*isSigned=*/false));
  Expr count = c.fetch(total, keep.shape[0]);
  // An outlined loop needs a bound on the size of the result.
  c.env.limit(count, 0, keep.shape[0]);
  Array ranks = compute(c, "cumsum", {keep}, counter);
  Array result =
      uninitialized(c, array.dtype, splice(array.shape, axis, 1, {count}),
                    "a mask selects it");
  Array slots =
      remapAxis(result, axis, array.shape[axis], Expr::operand(0) - 1);
  mapArrays(c, array.shape,
            {placeAxes(keep, array.shape, {axis}),
             placeAxes(ranks, array.shape, {axis}), array},
            [&](const Elements &x) {
              Scalar rank = convert(x[1].scalars[0], ScalarKind::Int64);
              store(c, Place{slots, {rank}, x[0].scalars[0]}, x[2]);
              return Elements{};
            });
  c.builder.markCompaction(result.shape);
  if (array.rank() == 1 && areDistinctIndices(c, array))
    markDistinct(c, result, 0);
  return result;
}

Array gatherMasked(Context &c, const Selection &selection) {
  const Pick &mask = selection.picks[0];
  const Array &base = selection.base;
  Array merged =
      reshaped(base, splice(base.shape, mask.axis, mask.indices.rank(),
                            {product(mask.indices.shape)}));
  return compact(c, merged, mask.axis, mask.indices);
}

//===----------------------------------------------------------------------===//
// Integer indices
//===----------------------------------------------------------------------===//

/// Replaces masks by the coordinates of their true elements.
Selection withIntegerPicks(Context &c, Selection selection) {
  std::vector<Pick> picks;
  for (const Pick &pick : selection.picks) {
    if (!pick.isMask()) {
      picks.push_back(pick);
      continue;
    }
    unsigned axis = pick.axis;
    for (const Array &coordinates : nonzero(c, pick.indices))
      picks.push_back({coordinates, axis++});
  }
  selection.picks = picks;
  return selection;
}

/// Broadcasts the picks, with an IndexError in place of the usual ValueError.
Exprs commonShape(Context &c, const std::vector<Pick> &picks) {
  Exprs common;
  for (const Pick &pick : picks) {
    const Exprs &shape = pick.indices.shape;
    Message mismatch{ErrorKind::Index,
                     "shape mismatch: indexing arrays could not be broadcast "
                     "together with shapes "};
    mismatch.text += shapeText(common, mismatch.details);
    mismatch.text += " " + shapeText(shape, mismatch.details);
    for (auto a = common.crbegin(), b = shape.crbegin();
         a != common.crend() && b != shape.crend(); ++a, ++b)
      c.require(either(eq(*a, *b), either(eq(*a, 1), eq(*b, 1))), mismatch);
    common = broadcastShapes(c, {common, shape});
  }
  return common;
}

Lookup lookUp(Context &c, const Selection &given) {
  Selection selection = withIntegerPicks(c, given);
  const Array &base = selection.base;
  Exprs common = commonShape(c, selection.picks);

  Lookup lookup;
  Exprs map(base.rank());
  Axes picked;
  for (const Pick &pick : selection.picks) {
    map[pick.axis] = Expr::operand(picked.size());
    picked.push_back(pick.axis);
    lookup.extents.push_back(base.shape[pick.axis]);
  }
  Exprs shape =
      splice(without(base.shape, picked), selection.position, 0, common);
  checkRank(c, shape.size());
  Axes commonAxes = axisRange(selection.position, common.size());
  Axes from = otherAxes(picked, base.rank());
  Axes to = otherAxes(commonAxes, shape.size());
  for (size_t k = 0; k < from.size(); ++k)
    map[from[k]] = Expr::index(to[k]);
  lookup.elements = view(base, shape, map);
  lookup.pickAxes = commonAxes;

  for (Pick pick : selection.picks) {
    pick.indices =
        placeAxes(broadcastTo(c, pick.indices, common), shape, commonAxes);
    // A byte always falls within a table of 256.
    ScalarKind kind = pick.indices.dtype.scalar();
    if (isUnsigned(kind) && bitWidth(kind) <= 16 &&
        c.env.guard(
            lt(static_cast<int64_t>(maximumOf(kind)), base.shape[pick.axis])))
      pick.checkedAxis.reset();
    lookup.picks.push_back(pick);
  }
  return lookup;
}

/// In element code, wraps and checks the indices.
Place placeOf(Context &c, const Lookup &lookup, const Elements &indices) {
  Place place{lookup.elements};
  for (size_t k = 0; k < lookup.picks.size(); ++k) {
    std::optional<unsigned> axis = lookup.picks[k].checkedAxis;
    place.positions.push_back(
        axis ? checkedPosition(c, indices[k], lookup.extents[k], *axis,
                               place.inRange)
             : convert(indices[k].scalars[0], ScalarKind::Int64));
  }
  return place;
}

std::vector<Array> indicesOf(const Lookup &lookup) {
  std::vector<Array> indices;
  indices.reserve(lookup.picks.size());
  for (const Pick &pick : lookup.picks)
    indices.push_back(pick.indices);
  return indices;
}

/// The value of a store, with an element for each selected place.
Array spread(Context &c, const Lookup &lookup, const Array &values) {
  return broadcastStored(c, values, lookup.elements.shape,
                         "shape mismatch: value array of shape % could "
                         "not be broadcast to indexing result of "
                         "shape %");
}

/// Runs `access` on each selected place, and the elements of `inputs` for it.
void forEachPlace(
    Context &c, const Lookup &lookup, std::vector<Array> inputs,
    const std::function<void(const Place &, const Elements &)> &access) {
  size_t count = inputs.size();
  llvm::append_range(inputs, indicesOf(lookup));
  mapArrays(c, lookup.elements.shape, inputs, [&](const Elements &x) {
    Elements indices(x.begin() + static_cast<ptrdiff_t>(count), x.end());
    access(placeOf(c, lookup, indices), x);
    return Elements{};
  });
}

void updateEachPlace(Context &c, const Lookup &lookup, const Array &values,
                     const Builder::Combiner &combine) {
  forEachPlace(c, lookup, {values}, [&](const Place &place, const Elements &x) {
    ifInRange(c, place, [&] {
      auto next = x[0].scalars.begin();
      for (const Address &address : scalarAddresses(place))
        c.builder.update(*next++, address, combine);
      return Scalars{};
    });
  });
}

/// Whether two picks of one place could bring it different values.
bool mayConflict(Context &c, const Lookup &lookup, const Array &values) {
  Axes open = axesOfRepeats(c, indicesOf(lookup), lookup.extents);
  return llvm::any_of(open, [&](unsigned axis) {
    return llvm::is_contained(lookup.pickAxes, axis) &&
           llvm::any_of(values.parts, [&](const Array::Part &part) {
             return llvm::any_of(part.map, [&](const Expr &index) {
               return index.uses(Expr::index(axis));
             });
           });
  });
}

/// Whether each selected element is the last to go to its place.
Array findLastPicks(Context &c, const Lookup &lookup) {
  const Exprs &shape = lookup.elements.shape;
  Exprs common, map(shape.size());
  for (unsigned axis : lookup.pickAxes) {
    map[axis] = Expr::index(common.size());
    common.push_back(shape[axis]);
  }
  std::vector<Array> indices = indicesOf(lookup);
  for (Array &each : indices)
    each = view(each, common, map);
  return placeAxes(lastOccurrences(c, indices, lookup.extents), shape,
                   lookup.pickAxes);
}

} // namespace

Selection inRange(const Array &array, const Array &indices, unsigned axis) {
  return {array, {{indices, axis}}, axis};
}

std::vector<Array> unravel(Context &c, Array positions, const Exprs &shape) {
  std::vector<Array> indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 1;) {
    indices[axis] = compute(c, "remainder", {positions, integer(shape[axis])});
    positions = compute(c, "floor_divide", {positions, integer(shape[axis])});
  }
  if (!shape.empty())
    indices[0] = positions;
  return indices;
}

std::vector<Array> nonzero(Context &c, const Array &mask) {
  Array positions = fromIndices(c, {product(mask.shape)}, Expr::index(0));
  std::vector<Array> coordinates =
      unravel(c, compact(c, positions, 0, mask), mask.shape);
  if (coordinates.size() > 1)
    markCoordinates(c, coordinates);
  return coordinates;
}

Array gather(Context &c, const Selection &selection) {
  const Pick &first = selection.picks[0];
  if (selection.picks.size() == 1 && first.isMask() &&
      selection.position == first.axis)
    return gatherMasked(c, selection);
  materialize(c, selection.base, "it is indexed by an array");
  Lookup lookup = lookUp(c, selection);
  Array result = mapArrays(c, lookup.elements.shape, indicesOf(lookup),
                           [&](const Elements &x) {
                             return Elements{load(c, placeOf(c, lookup, x))};
                           })[0];
  // Element code has lost the byte order.
  return toArray(c, result, selection.base.dtype);
}

Array gatherItems(Context &c, const Selection &selection) {
  Array items = gather(c, selection);
  const Array &base = selection.base;
  Axes picked;
  for (const Pick &pick : selection.picks)
    llvm::append_range(
        picked, axisRange(pick.axis, pick.isMask() ? pick.indices.rank() : 1));
  Axes pickAxes =
      axisRange(selection.position, items.rank() + picked.size() - base.rank());
  items = inOrderIfSeen(c, items, orderOfGather(base, picked, items, pickAxes));
  if (base.rank() > picked.size() + 1)
    inheritOrder(items, {base});
  return items;
}

void scatter(Context &c, const Selection &selection, const Value &value,
             const std::optional<Value> &operand) {
  prepareStore(c, selection.base);
  Lookup lookup = lookUp(c, selection);
  const Array &elements = lookup.elements;
  Array values = spread(c, lookup, toArray(c, value, elements.dtype));
  if (!mayConflict(c, lookup,
                   operand ? spread(c, lookup, toArray(c, *operand)) : values))
    return forEachPlace(
        c, lookup, {values},
        [&](const Place &place, const Elements &x) { store(c, place, x[0]); });

  // A CPU makes updates in order. With rows this long, it gains more from
  // vectors and threads than it loses by first finding the last of each index.
  constexpr int64_t longRow = 8;
  if (!c.target.isGPU() &&
      !c.env.guardEstimate(
          le(longRow, product(without(elements.shape, lookup.pickAxes)))))
    return updateEachPlace(
        c, lookup, values,
        [](const Scalars &, const Scalars &x, const Scalar &) { return x; });
  forEachPlace(c, lookup, {values, findLastPicks(c, lookup)},
               [&](Place place, const Elements &x) {
                 const Scalar &isLast = x[1].scalars[0];
                 place.inRange =
                     place.inRange ? *place.inRange & isLast : isLast;
                 store(c, place, x[0]);
               });
}

void scatterUpdate(Context &c, const Selection &selection,
                   const std::string &ufunc, const Value &value) {
  const DType &dtype = selection.base.dtype;
  // The parts of a complex number are updated one at a time.
  if (dtype.isRecord()
          ? !dtype.vectorShape()
          : isComplex(dtype.scalar()) && ufunc != "add" && ufunc != "subtract")
    c.fail(ErrorKind::NotImplemented,
           ufunc + ".at() does not support " + dtype.name());
  auto combine = [&](const Scalars &old, const Scalars &x, const Scalar &) {
    Value result = c.call(ufunc, {Element::of(old[0]), Element::of(x[0])});
    return toElement(c, result, old[0].kind).scalars;
  };
  prepareStore(c, selection.base);
  Lookup lookup = lookUp(c, selection);
  updateEachPlace(c, lookup, spread(c, lookup, toArray(c, value, dtype)),
                  combine);
}

} // namespace arrjit::frontend
