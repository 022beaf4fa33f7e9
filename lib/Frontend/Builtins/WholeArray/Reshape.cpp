// The same elements in another shape.

#include "Common.h"
#include "Core/OrderUse.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>

namespace arrjit::frontend {
namespace {

using Extents = std::span<const Expr>;

/// Some neighbouring axes of the old shape, and those that they become.
struct Group {
  Extents from;
  Extents to;
};

/// Parts two shapes wherever the sizes on one side are plainly equal. An axis
/// that a reshape leaves alone then needs no division.
void findGroups(Extents from, Extents to, std::vector<Group> &groups) {
  for (size_t i = 1; i < from.size(); ++i) {
    Expr before = product(from.first(i)), after = product(from.subspan(i));
    for (size_t j = 1; j < to.size(); ++j) {
      if (before != product(to.first(j)) && after != product(to.subspan(j)))
        continue;
      findGroups(from.first(i), to.first(j), groups);
      return findGroups(from.subspan(i), to.subspan(j), groups);
    }
  }
  groups.push_back({from, to});
}

Axes unitAxes(const Exprs &shape) {
  Axes axes;
  for (unsigned axis = 0; axis < shape.size(); ++axis)
    if (shape[axis].is(1))
      axes.push_back(axis);
  return axes;
}

/// Drops axes of extent 1.
Array dropAxes(Array array, Axes axes) {
  std::ranges::sort(axes, std::greater());
  for (unsigned axis : axes)
    array = fixAxis(array, axis, 0);
  return array;
}

/// The condition that `axis` does not merge with the one before it after all.
Expr staysApart(const Group &group, size_t axis) {
  Expr before = product(group.from.first(axis)), condition = 0;
  for (size_t j = 1; j < group.to.size(); ++j)
    condition = either(condition, eq(before, product(group.to.first(j))));
  return condition;
}

/// The condition that NumPy could reshape without a copy: the axes that merge
/// must lie one within the other in memory.
Expr canView(Context &c, const Array &array, const Exprs &shape) {
  Array a = dropAxes(array, unitAxes(array.shape));
  Exprs to = without(shape, unitAxes(shape)), strides = byteStrides(a);
  std::vector<Group> groups;
  findGroups(a.shape, to, groups);
  Expr condition = 1;
  size_t first = 0;
  for (const Group &group : groups) {
    // The stride of the last axis so far that has more than one element.
    Expr outer = group.from.empty() ? 0 : strides[first];
    for (size_t k = 1; k < group.from.size(); ++k) {
      const Expr &stride = strides[first + k];
      Expr nested = eq(outer, stride * group.from[k]);
      if (c.env.guard(nested)) {
        outer = stride;
        continue;
      }
      Expr isUnit = le(group.from[k], 1);
      Expr isAlone = either(isUnit, le(product(group.from.first(k)), 1));
      condition = both(condition,
                       either(either(nested, staysApart(group, k)), isAlone));
      outer = select(isUnit, outer, stride);
    }
    first += group.from.size();
  }
  return condition;
}

/// The view without its divisions, in the form that a branch can carry. Its
/// elements must lie at these strides.
Array atStrides(Context &c, const Array &view, const Exprs &strides) {
  materialize(c, view, "only the run can tell whether its reshape is a view");
  Array result = overMemoryOf(view, view.shape, strides);
  result.readOnly = view.readOnly;
  if (!hasPlainElements(view)) {
    result = copy(c, view);
    result.readOnly = true;
  }
  return result;
}

/// `strides` are the view's, where it is one.
Array viewOrCopy(Context &c, const Array &view, const Expr &isView,
                 const std::function<Exprs()> &strides) {
  std::optional<bool> known = c.env.decide(isView);
  // Ahead of time the strides are not known. A view has the right elements, so
  // only a program that stores needs the branch.
  if (!known && !isView.hasVariables() && !c.orderUse.isExact) {
    noteAssumedView(c);
    return view;
  }
  if (known.value_or(view.parts.empty()))
    return view;
  if (known)
    return copy(c, view);
  return *c.chooseSteps(
               isView, [&] { return atStrides(c, view, strides()); },
               [&] { return copy(c, view); })
              .as<Array>();
}

/// Fills in the one extent that may be negative, and checks the size.
Exprs completeShape(Context &c, const Expr &size, Exprs shape) {
  checkRank(c, shape.size());
  Message mismatch{ErrorKind::Value, {}, {size}};
  mismatch.text = "cannot reshape array of size {} into shape " +
                  shapeText(shape, mismatch.details);
  Axes unknown;
  for (unsigned axis = 0; axis < shape.size(); ++axis) {
    if (c.env.guard(lt(shape[axis], 0)))
      unknown.push_back(axis);
    else
      c.require(le(0, shape[axis]), mismatch);
  }
  if (unknown.size() > 1)
    c.fail(ErrorKind::Value, "can only specify one unknown dimension");

  Expr known = 1;
  for (const Expr &extent : without(shape, unknown)) {
    if (extent.kind() != ExprKind::Extent)
      c.require(negate(Expr::get(ExprKind::MulOverflows, {known, extent})),
                mismatch);
    known = known * extent;
  }
  if (!unknown.empty()) {
    c.require(ne(known, 0), mismatch);
    shape[unknown[0]] = floorDiv(size, known);
  }
  c.require(eq(product(shape), size), mismatch);
  return shape;
}

void requireSortedStrides(Context &c, const Array &a) {
  requireExactOrder(c, a);
  if (longAxes(a) > 1 && a.storage->orderIs == OrderIs::Varying)
    c.fail(ErrorKind::NotImplemented,
           "order='A' and 'K' need an array whose order in memory is known "
           "when the program is compiled");
}

bool inFortranOrder(Context &c, const Call &call) {
  std::string order = toChoice(c, call, "order", {"C", "F", "A"});
  return order == "F" ||
         (order == "A" && isOnlyFortran(c, toArray(c, call["a"])));
}

Array transposedIf(Context &c, bool transposed, const Array &array) {
  return transposed ? compute(c, "transpose", {array}) : array;
}

Array reshape(Context &c, const Call &call, const Value &extents) {
  bool fortran = inFortranOrder(c, call);
  Array a = transposedIf(c, fortran, toArray(c, call["a"]));
  Exprs shape = completeShape(c, product(a.shape), toIntegers(c, extents));
  if (fortran)
    std::ranges::reverse(shape);
  Array result = reshaped(a, shape);
  result.isScalar = a.isScalar && shape.empty();
  return transposedIf(c, fortran,
                      viewOrCopy(c, result, canView(c, a, shape),
                                 [&] { return byteStrides(result); }));
}

Value reshapeMethod(Context &c, const Call &call) {
  Values extents = toItems(c, call["shape"]);
  if (extents.empty())
    c.fail(ErrorKind::Type, "reshape() needs a shape");
  return reshape(c, call, extents.size() == 1 ? extents[0] : call["shape"]);
}

/// `view` has the elements of `array` in C order.
Array viewIfContiguous(Context &c, const Array &array, const Array &view) {
  Expr isView = contiguity(c, array);
  bool mustDecide = isView.hasVariables() || c.orderUse.isExact;
  if (!mustDecide && !c.env.decide(isView))
    noteAssumedView(c);
  return viewOrCopy(c, view, mustDecide ? isView : c.env.guardEstimate(isView),
                    [&] {
                      return denseStrides(view.shape, axisRange(0, view.rank()),
                                          view.dtype.size());
                    });
}

/// The array with its axes in the order that they are to be read.
Array inReadingOrder(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  if (toChoice(c, call, "order", {"C", "F", "A", "K"}) != "K")
    return transposedIf(c, inFortranOrder(c, call), a);
  requireSortedStrides(c, a);
  return permute(a, commonOrder({a}));
}

Value ravel(Context &c, const Call &call) {
  Array a = inReadingOrder(c, call);
  return viewIfContiguous(c, a, flattened(a));
}

Value flatten(Context &c, const Call &call) {
  return copy(c, flattened(inReadingOrder(c, call)));
}

Value squeeze(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  Axes axes = toAxes(c, call["axis"], a.rank());
  if (call.has("axis")) {
    for (unsigned axis : axes)
      c.require(eq(a.shape[axis], 1),
                {ErrorKind::Value, "cannot select an axis to squeeze out which "
                                   "has size not equal to one"});
    return dropAxes(a, axes);
  }
  std::erase_if(axes, [&](unsigned axis) {
    std::optional<bool> isUnit = c.env.decide(eq(a.shape[axis], 1));
    if (!isUnit)
      c.failUnlessUnrolled(ErrorKind::Value,
                           "squeeze() needs an axis here, since the "
                           "extents are not known before the program runs");
    return !*isUnit;
  });
  return dropAxes(a, axes);
}

Value expandDims(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  size_t rank = a.rank() + toIntegers(c, call["axis"]).size();
  checkRank(c, rank);
  return insertAxes(a, toAxes(c, call["axis"], rank));
}

auto withRank(size_t rank) {
  return [rank](Context &c, const Call &call) -> Value {
    Values arrays = toItems(c, call["arys"]);
    for (Value &each : arrays) {
      Array a = atLeast(toArray(c, each), std::min<size_t>(rank, 2));
      each = a.rank() < rank ? insertAxes(a, {2}) : a;
    }
    return arrays.size() == 1 ? arrays[0] : Tuple(arrays);
  };
}

} // namespace

Array overMemoryOf(const Array &array, const Exprs &shape,
                   const Exprs &strides) {
  Array result = fromComponents(array.dtype, shape, {});
  Storage &storage = *result.storage;
  storage.buffer = array.storage->buffer;
  storage.offset = firstByte(array);
  for (auto [axis, stride] : llvm::enumerate(strides))
    storage.offset = storage.offset + stride * Expr::index(axis);
  return result;
}

Array reshaped(const Array &array, const Exprs &shape) {
  Array a = dropAxes(array, unitAxes(array.shape));
  Axes units = unitAxes(shape);
  Exprs to = without(shape, units), map;
  std::vector<Group> groups;
  findGroups(a.shape, to, groups);
  unsigned first = 0;
  for (const Group &group : groups) {
    Expr linear = linearIndex(indexRange(first, group.to.size()), group.to);
    map = splice(map, map.size(), 0, splitIndex(linear, group.from));
    first += group.to.size();
  }
  return insertAxes(view(a, to, map), units);
}

Expr contiguity(Context &c, const Array &array) {
  Exprs strides = byteStrides(array);
  Expr dense = array.dtype.size(), condition = 1;
  for (size_t k = array.rank(); k-- > 0;) {
    if (Expr fits = eq(strides[k], dense); !c.env.guard(fits))
      condition = both(condition, either(fits, le(array.shape[k], 1)));
    dense = dense * array.shape[k];
  }
  return condition;
}

bool isOnlyFortran(Context &c, const Array &array) {
  requireSortedStrides(c, array);
  return toFlag(
      c, Host::boolean(both(contiguity(c, compute(c, "transpose", {array})),
                            negate(contiguity(c, array)))));
}

Array contiguous(Context &c, const Array &array) {
  return viewIfContiguous(c, array, array);
}

Section reshapeSection() {
  return {"Reshaping",
          {{"reshape", "a, shape, order='C'",
            [](Context &c, const Call &call) -> Value {
              return reshape(c, call, call["shape"]);
            },
            "A view where NumPy gives one. One extent may be -1."},
           {".reshape()", "a, *shape, order='C'", reshapeMethod,
            "The same, as a method."},
           {"ravel .ravel()", "a, order='C'", ravel,
            "The elements in one axis: a view if they are contiguous."},
           {".flatten()", "a, order='C'", flatten,
            "A copy of the elements in one axis."},
           {".flat", "a",
            [](Context &c, const Call &call) -> Value {
              Array flat = flattened(toArray(c, call["a"]));
              flat.isIterator = true;
              return flat;
            },
            "The elements in one axis, to read or to store into."},
           {"squeeze .squeeze()", "a, axis=None", squeeze,
            "Drops axes of extent 1."},
           {"expand_dims", "a, axis", expandDims, "Adds axes of extent 1."},
           {"atleast_1d", "*arys", withRank(1), "Adds an axis to a scalar."},
           {"atleast_2d", "*arys", withRank(2), "Adds leading axes up to two."},
           {"atleast_3d", "*arys", withRank(3), "Adds axes up to three."}}};
}

} // namespace arrjit::frontend
