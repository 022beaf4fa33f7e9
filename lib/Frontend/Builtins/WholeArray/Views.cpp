// Views that reorder, repeat or pick out axes.

#include "Selection.h"

#include <algorithm>

namespace arrjit::frontend {
namespace {

Array reverseAxes(const Array &a) {
  Axes order = axisRange(0, a.rank());
  std::ranges::reverse(order);
  return permute(a, order);
}

Array transpose(Context &c, const Array &a, const Value &axes) {
  if (axes.is<None>())
    return reverseAxes(a);
  Axes order = toAxes(c, axes, a.rank());
  if (order.size() != a.rank())
    c.fail(ErrorKind::Value, "axes don't match array");
  return permute(a, order);
}

Value transposeMethod(Context &c, const Call &call) {
  Values axes = toItems(c, call["axes"]);
  axes.resize(std::max<size_t>(axes.size(), 1));
  return transpose(c, toArray(c, call["a"]),
                   axes.size() == 1 ? axes[0] : call["axes"]);
}

Array swapAxes(const Array &a, unsigned first, unsigned second) {
  Axes order = axisRange(0, a.rank());
  std::swap(order[first], order[second]);
  return permute(a, order);
}

Value swapaxes(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  unsigned first = toAxis(c, call["axis1"], a.rank());
  return swapAxes(a, first, toAxis(c, call["axis2"], a.rank()));
}

Value matrixTranspose(Context &c, const Call &call) {
  Array x = toArray(c, call["x"]);
  if (x.rank() < 2)
    c.fail(ErrorKind::Value, "matrix transpose with ndim < 2 is undefined");
  return swapAxes(x, x.rank() - 2, x.rank() - 1);
}

Value moveaxis(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  Axes from = toAxes(c, call["source"], a.rank());
  Axes to = toAxes(c, call["destination"], a.rank());
  if (from.size() != to.size())
    c.fail(ErrorKind::Value, "`source` and `destination` arguments must have "
                             "the same number of elements");
  for (Axes *axes : {&from, &to})
    for (unsigned other : otherAxes(*axes, a.rank()))
      axes->push_back(other);
  Axes order(a.rank());
  for (size_t k = 0; k < order.size(); ++k)
    order[to[k]] = from[k];
  return permute(a, order);
}

Array flip(Array a, const Axes &axes) {
  for (unsigned axis : axes)
    a = remapAxis(a, axis, a.shape[axis],
                  a.shape[axis] - 1 - Expr::index(axis));
  return a;
}

auto flipAlong(unsigned axis) {
  return [axis](Context &c, const Call &call) -> Value {
    Array m = toArray(c, call["m"]);
    if (m.rank() <= axis)
      c.fail(ErrorKind::Value,
             "Input must be >= " + std::to_string(axis + 1) + "-d.");
    return flip(m, {axis});
  };
}

Value broadcastToShape(Context &c, const Call &call) {
  Array a = toArray(c, call["array"]);
  Exprs shape = toShape(c, call["shape"]);
  if (a.rank() > shape.size())
    c.fail(ErrorKind::Value, "cannot broadcast an array to fewer dimensions");
  Array result = broadcastTo(c, a, shape);
  result.readOnly = true;
  result.isScalar = false;
  return result;
}

Value broadcastArrays(Context &c, const Call &call) {
  Values arrays = toItems(c, call["args"]);
  std::vector<Exprs> shapes;
  for (Value &array : arrays) {
    array = toArray(c, array);
    shapes.push_back(array.as<Array>()->shape);
  }
  Exprs shape = broadcastShapes(c, shapes);
  for (Value &array : arrays)
    if (array.as<Array>()->shape != shape || array.as<Array>()->isScalar)
      array = c.call("broadcast_to", {array, integerTuple(shape)});
  return Tuple(arrays);
}

Value diagonal(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  if (a.rank() < 2)
    c.fail(ErrorKind::Value, "diag requires an array of at least two "
                             "dimensions");
  unsigned rows = toAxis(c, call["axis1"], a.rank());
  unsigned columns = toAxis(c, call["axis2"], a.rank());
  if (rows == columns)
    c.fail(ErrorKind::Value, "axis1 and axis2 cannot be the same");
  Expr offset = toOffset(c, call["offset"]);
  Expr firstRow = maxNow(c, -offset, 0), firstColumn = maxNow(c, offset, 0);

  Exprs shape, map(a.rank());
  for (unsigned axis : otherAxes({rows, columns}, a.rank())) {
    map[axis] = Expr::index(shape.size());
    shape.push_back(a.shape[axis]);
  }
  map[rows] = firstRow + Expr::index(shape.size());
  map[columns] = firstColumn + Expr::index(shape.size());
  shape.push_back(maxNow(
      c, minNow(c, a.shape[rows] - firstRow, a.shape[columns] - firstColumn),
      0));
  Array result = view(a, shape, map);
  result.readOnly = true;
  return result;
}

Value slidingWindowView(Context &c, const Call &call) {
  Array x = toArray(c, call["x"]);
  Exprs window = toShape(c, call["window_shape"]);
  Axes axes = axisRange(0, x.rank());
  if (call.has("axis")) {
    // One axis may be named twice.
    axes.clear();
    for (const Expr &axis : toIntegers(c, call["axis"]))
      axes.push_back(toAxis(c, integer(axis), x.rank()));
  }
  if (axes.size() != window.size())
    c.fail(ErrorKind::Value,
           "window_shape has " + std::to_string(window.size()) +
               " elements, but there are " + std::to_string(axes.size()) +
               " axes to slide");
  checkRank(c, x.rank() + window.size());
  Exprs shape = x.shape, map = indexRange(0, x.rank());
  for (size_t k = 0; k < axes.size(); ++k) {
    c.require(le(window[k], shape[axes[k]]),
              {ErrorKind::Value,
               "window shape cannot be larger than input array shape"});
    shape[axes[k]] = shape[axes[k]] - window[k] + 1;
    map[axes[k]] = map[axes[k]] + Expr::index(shape.size());
    shape.push_back(window[k]);
  }
  checkSize(c, shape);
  Array result = view(x, shape, map);
  result.readOnly = true;
  return result;
}

Value split(Context &c, const Call &call) {
  Array a = toArray(c, call["ary"]);
  unsigned axis = toAxis(c, call["axis"], a.rank());
  const Value &where = call["indices_or_sections"];
  Values bounds;
  if (where.is<Host>()) {
    int64_t parts = toConstant(c, where, "the number of sections");
    if (parts <= 0 || parts > limits::items)
      c.fail(ErrorKind::Value, "the number of sections must be from 1 to " +
                                   std::to_string(limits::items));
    Expr left = mod(a.shape[axis], parts);
    if (!call.name.ends_with("array_split"))
      c.require(eq(left, 0), {ErrorKind::Value, "array split does not result "
                                                "in an equal division"});
    for (int64_t k = 1; k < parts; ++k)
      bounds.push_back(
          integer(k * floorDiv(a.shape[axis], parts) + minNow(c, left, k)));
  } else {
    bounds = toItems(c, where);
  }
  bounds.emplace_back();
  Values pieces, index(axis + 1, Slice(None(), None(), None()));
  for (size_t k = 0; k < bounds.size(); ++k) {
    index[axis] = Slice(k == 0 ? Value() : bounds[k - 1], bounds[k], None());
    pieces.push_back(getItem(c, a, Tuple(index)));
  }
  return Tuple(pieces, /*isList=*/true);
}

bool hasOnlyReals(Context &, const Arguments &arguments) {
  if (arguments.positional.size() != 1 || !arguments.keywords.empty())
    return false;
  std::optional<Type> type = typeOf(arguments.positional[0]);
  return type && !type->dtype.isRecord() && !isComplex(type->dtype.scalar());
}

} // namespace

Section viewSection() {
  return {"Views",
          {{"transpose permute_dims", "a, axes=None",
            [](Context &c, const Call &call) -> Value {
              return transpose(c, toArray(c, call["a"]), call["axes"]);
            },
            "Reorders the axes."},
           {".transpose()", "a, *axes", transposeMethod, "Reorders the axes."},
           {".T", "a",
            [](Context &c, const Call &call) -> Value {
              return reverseAxes(toArray(c, call["a"]));
            },
            "Reverses the axes."},
           {"matrix_transpose .mT", "x", matrixTranspose,
            "Exchanges the last two axes."},
           {"swapaxes .swapaxes()", "a, axis1, axis2", swapaxes,
            "Exchanges two axes."},
           {"moveaxis", "a, source, destination", moveaxis,
            "Moves axes to new positions."},
           {"flip", "m, axis=None",
            [](Context &c, const Call &call) -> Value {
              Array m = toArray(c, call["m"]);
              m = flip(m, toAxes(c, call["axis"], m.rank()));
              return m.rank() > 0 ? m : scalarIfRankZero(copy(c, m));
            },
            "Reverses the elements along some axes."},
           {"flipud", "m", flipAlong(0), "`flip` along axis 0."},
           {"fliplr", "m", flipAlong(1), "`flip` along axis 1."},
           {"broadcast_to", "array, shape", broadcastToShape,
            "Repeats an array to a shape. Read-only."},
           {"broadcast_arrays", "*args", broadcastArrays,
            "Repeats arrays to their common shape. Read-only if repeated."},
           {"diagonal .diagonal()", "a, offset=0, axis1=0, axis2=1", diagonal,
            "A diagonal, as the last axis. Read-only."},
           {"sliding_window_view lib.stride_tricks.sliding_window_view",
            "x, window_shape, axis=None", slidingWindowView,
            "Every window, along new last axes. Read-only."},
           {".conj() .conjugate()", "a",
            [](Context &, const Call &call) { return call["a"]; },
            "Of real numbers, the array itself.", true, hasOnlyReals},
           {"split array_split", "ary, indices_or_sections, axis=0", split,
            "A list of slices along one axis."}}};
}

} // namespace arrjit::frontend
