// Padding, rolling and differences: arrays read at a shifted index.

#include "Common.h"
#include "Prelude/Prelude.h"

#include <array>
#include <numeric>

namespace arrjit::frontend {
namespace {

/// For the two ends of an axis.
template <typename T> using Ends = std::array<T, 2>;

/// Repeats a list of one item, as broadcasting would.
Values toCount(Context &c, const Value &value, size_t count,
               const std::string &what) {
  Values items = isSingle(value) ? Values{value} : toItems(c, value);
  if (items.size() != 1 && items.size() != count)
    c.fail(ErrorKind::Value, what + " has " + std::to_string(items.size()) +
                                 " items, but needs 1 or " +
                                 std::to_string(count));
  items.resize(count, Value(items[0]));
  return items;
}

/// One value, one pair, or a pair for each axis.
std::vector<Ends<Value>> toPairs(Context &c, const Call &call,
                                 const std::string &parameter, size_t rank) {
  Value value = call[parameter];
  if (value.is<None>())
    return std::vector<Ends<Value>>(rank);
  if (isSingle(value) || toItems(c, value).empty() ||
      isSingle(toItems(c, value)[0]))
    value = Tuple({value});
  std::vector<Ends<Value>> pairs;
  for (const Value &item : toCount(c, value, rank, parameter)) {
    Values pair = toCount(c, item, 2, "a pair in " + parameter);
    pairs.push_back({pair[0], pair[1]});
  }
  return pairs;
}

/// An axis that is read at `at`, which may lie up to `reach` past either end.
struct Overhang {
  Expr at;
  Expr extent;
  Ends<Expr> reach;

  /// Whether `at` is within each end.
  Ends<Expr> within() const {
    return {reach[0].is(0) ? 1 : inside(at),
            reach[1].is(0) ? 1 : inside(extent - 1 - at)};
  }
};

/// Where an index past each end leads. The general forms divide, so they are
/// kept for borders wider than the axis.
Ends<Expr> borderIndices(Context &c, const Overhang &axis,
                         const std::string &mode) {
  const auto &[at, n, reach] = axis;
  if (mode == "edge")
    return {0, n - 1};
  Expr widest = max(reach[0], reach[1]);
  if (mode == "wrap")
    return c.env.guard(le(widest, n)) ? Ends<Expr>{at + n, at - n}
                                      : Ends<Expr>{mod(at, n), mod(at, n)};
  // "symmetric" repeats the last element, and "reflect" does not.
  Expr repeats = mode == "symmetric" ? 1 : 0;
  Expr period = 2 * (n - 1 + repeats);
  if (c.env.guard(lt(widest, n + repeats)))
    return {-at - repeats, period - repeats - at};
  period = max(period, 1);
  Expr phase = mod(at, period);
  Expr folded = min(phase, period - repeats - phase);
  return {folded, folded};
}

Expr indexWithBorder(Context &c, const Overhang &axis,
                     const std::string &mode) {
  Ends<Expr> within = axis.within(), border = borderIndices(c, axis, mode);
  return select(within[0], select(within[1], axis.at, border[1]), border[0]);
}

Array padWithConstants(Context &c, const Call &call, const Array &interior,
                       const std::vector<Overhang> &axes) {
  auto constant = [&](const Value &value) {
    return filled(c, interior.shape, value, interior.dtype);
  };
  if (isSingle(call["constant_values"])) {
    Expr within = 1;
    for (const Overhang &axis : axes)
      within = both(within, both(axis.within()[0], axis.within()[1]));
    return choose(c, {within}, {interior, constant(call["constant_values"])});
  }
  // In a corner, the last axis wins.
  auto values = toPairs(c, call, "constant_values", axes.size());
  Exprs conditions;
  std::vector<Array> arrays;
  for (size_t k = axes.size(); k-- > 0;) {
    for (size_t end : {0, 1}) {
      conditions.push_back(negate(axes[k].within()[end]));
      arrays.push_back(constant(values[k][end]));
    }
  }
  arrays.push_back(interior);
  return choose(c, conditions, arrays);
}

/// For the modes whose borders are not just read from somewhere.
Array padWithComputed(Context &c, const Call &call, const Array &a,
                      const std::string &mode) {
  auto pairsOf = [&](const std::string &parameter) {
    Values pairs;
    for (const Ends<Value> &ends : toPairs(c, call, parameter, a.rank()))
      pairs.emplace_back(Tuple({ends[0], ends[1]}));
    return Tuple(pairs);
  };
  return toArray(c,
                 Prelude("Borders.arr")
                     .call(c, "padded",
                           {a, pairsOf("pad_width"), mode,
                            pairsOf(mode == "linear_ramp" ? "end_values"
                                                          : "stat_length")}));
}

Value pad(Context &c, const Call &call) {
  Array a = toArray(c, call["array"]);
  std::string mode =
      toChoice(c, call, "mode",
               {"constant", "edge", "reflect", "symmetric", "wrap",
                "linear_ramp", "maximum", "minimum", "mean", "median"});
  bool isOdd = toChoice(c, call, "reflect_type", {"even", "odd"}) == "odd";
  bool isComputed =
      mode == "reflect" || mode == "symmetric"
          ? isOdd
          : mode != "constant" && mode != "edge" && mode != "wrap";
  std::vector<Overhang> axes;
  Exprs shape, map;
  for (const Ends<Value> &widths : toPairs(c, call, "pad_width", a.rank())) {
    Ends<Expr> reach = {toInteger(c, widths[0]), toInteger(c, widths[1])};
    // The upper bound keeps the sum of three extents from wrapping.
    for (const Expr &width : reach)
      c.require(both(le(0, width), lt(width, int64_t{1} << 60)),
                {ErrorKind::Value, "cannot pad by {} elements", {width}});
    auto number = static_cast<unsigned>(axes.size());
    const Overhang &axis = axes.emplace_back(
        Overhang{Expr::index(number) - reach[0], a.shape[number], reach});
    shape.push_back(axis.extent + reach[0] + reach[1]);
    if (mode != "constant")
      c.require(either(lt(0, axis.extent), eq(shape.back(), 0)),
                {ErrorKind::Value,
                 "can't extend empty axis {} using modes other than 'constant'",
                 {number}});
    map.push_back(mode == "constant" ? axis.at
                                     : indexWithBorder(c, axis, mode));
  }
  Array padded = isComputed ? padWithComputed(c, call, a, mode)
                            : view(copy(c, a), shape, map);
  if (mode == "constant")
    padded = padWithConstants(c, call, padded, axes);
  // NumPy gives C's order unless the array is contiguous in Fortran's.
  AxisOrder order = commonOrder({a});
  llvm::erase_if(order, [&](unsigned axis) { return a.shape[axis].is(1); });
  bool isFortran =
      order.size() > 1 && llvm::is_sorted(order, std::greater()) &&
      c.env.decide(contiguity(c, compute(c, "transpose", {a}))) != false;
  order.resize(isFortran ? a.rank() : 0);
  std::iota(order.rbegin(), order.rend(), 0);
  return copy(c, padded, order);
}

Array rollAxis(Context &c, const Array &a, unsigned axis, Expr shift) {
  const Expr &extent = a.shape[axis];
  if (!c.env.guard(both(le(-extent, shift), le(shift, extent))))
    shift = mod(shift, max(extent, 1));
  Overhang overhang{Expr::index(axis) - shift,
                    extent,
                    {maxNow(c, shift, 0), selectNow(c, lt(shift, 0), 1, 0)}};
  Ends<Expr> within = overhang.within();
  return remapAxis(a, axis, extent,
                   select(within[0],
                          select(within[1], overhang.at, overhang.at - extent),
                          overhang.at + extent));
}

Value roll(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  Array rolled = copy(c, call.has("axis") ? a : flattened(a));
  Value axes = call.has("axis") ? call["axis"] : integer(0);
  size_t count =
      std::max(toIntegers(c, axes).size(), toIntegers(c, call["shift"]).size());
  Values shifts = toCount(c, call["shift"], count, "shift");
  Values along = toCount(c, axes, count, "axis");
  for (size_t k = 0; k < count; ++k)
    rolled = rollAxis(c, rolled, toAxis(c, along[k], rolled.rank()),
                      toInteger(c, shifts[k]));
  return copy(c, reshaped(rolled, a.shape),
              call.has("axis") ? orderLike(a) : AxisOrder());
}

Value diff(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  int64_t order = toConstant(c, call["n"], "n");
  if (order == 0)
    return a;
  if (order < 0)
    c.fail(ErrorKind::Value,
           "order must be non-negative but got " + std::to_string(order));
  if (a.rank() == 0)
    c.fail(ErrorKind::Value,
           "diff requires input that is at least one dimensional");
  unsigned axis = toAxis(c, call["axis"], a.rank());

  Values pieces;
  for (const char *part : {"prepend", "a", "append"}) {
    if (!call.has(part))
      continue;
    Array piece = toArray(c, call[part]);
    pieces.emplace_back(
        piece.rank() > 0 ? piece
                         : placeAxes(piece, splice(a.shape, axis, 1, {1}), {}));
  }
  if (pieces.size() > 1)
    a = compute(c, "concatenate", {Tuple(pieces), integer(axis)});
  for (; order > 0; --order) {
    Expr count = maxNow(c, a.shape[axis] - 1, 0);
    a = compute(c,
                a.dtype == DType(ScalarKind::Bool) ? "not_equal" : "subtract",
                {sliceAxis(a, axis, 1, count), sliceAxis(a, axis, 0, count)});
  }
  return a;
}

/// Central differences, and one-sided ones at the ends.
Value gradientAlong(Context &c, const Array &f, unsigned axis,
                    const Value &spacing) {
  const Expr &extent = f.shape[axis];
  c.require(lt(1, extent),
            {ErrorKind::Value,
             "gradient() needs at least two elements along an axis"});

  Expr at = Expr::index(axis);
  Expr hasNext = inside(extent - 2 - at), hasPrevious = inside(at - 1);
  Value rise =
      c.call("subtract",
             {remapAxis(f, axis, extent, select(hasNext, at + 1, at)),
              remapAxis(f, axis, extent, select(hasPrevious, at - 1, at))});
  Array steps =
      fromIndices(c, f.shape, select(both(hasNext, hasPrevious), 2, 1),
                  realKind(f.dtype.scalar()));
  Value slope = c.call("divide", {rise, c.call("multiply", {steps, spacing})});
  return copy(c, toArray(c, slope, f.dtype), orderLike(f));
}

Value gradient(Context &c, const Call &call) {
  Array f = toArray(c, call["f"]);
  if (isInteger(numberKind(c, call, f)))
    f = toArray(c, f, c.defaultFloat());
  Axes axes = toAxes(c, call["axis"], f.rank());
  Values spacings = toItems(c, call["spacing"]);
  if (spacings.size() == 1 && axes.size() > 1 && !isSingle(spacings[0]))
    c.fail(ErrorKind::Type, "gradient() takes coordinates for each axis");
  spacings = toCount(c, spacings.empty() ? integer(1) : call["spacing"],
                     axes.size(), "the spacing");
  Values slopes;
  int64_t edgeOrder = toConstant(c, call["edge_order"], "edge_order");
  if (edgeOrder != 1 && edgeOrder != 2)
    c.fail(ErrorKind::Value, "'edge_order' must be 1 or 2");
  for (auto [axis, spacing] : llvm::zip_equal(axes, spacings)) {
    Value slope =
        isSingle(spacing) ? gradientAlong(c, f, axis, spacing) : None{};
    if (edgeOrder == 2 || !isSingle(spacing))
      slope = Prelude("Borders.arr")
                  .call(c, "slopes",
                        {f, integer(axis), spacing, integer(edgeOrder), slope});
    slopes.push_back(slope);
  }
  return slopes.size() == 1 ? slopes[0] : Tuple(slopes);
}

Value trapezoid(Context &c, const Call &call) {
  Array y = toArray(c, call["y"]);
  unsigned axis = toAxis(c, call["axis"], y.rank());
  Value widths = call["dx"];
  if (call.has("x")) {
    Array x = toArray(c, call["x"]);
    if (x.rank() == 1)
      x = insertAxes(x, otherAxes({axis}, y.rank()));
    widths = c.call("diff", {x, integer(1), call["axis"]});
  }
  Expr count = maxNow(c, y.shape[axis] - 1, 0);
  Value heights = c.call(
      "add", {sliceAxis(y, axis, 1, count), sliceAxis(y, axis, 0, count)});
  return c.call("sum", {c.call("divide", {c.call("multiply", {widths, heights}),
                                          Host::real(2)}),
                        call["axis"]});
}

} // namespace

Section shiftSection() {
  return {"Padding and shifting",
          {{"pad",
            "array, pad_width, mode='constant', *, constant_values=0, "
            "end_values=0, stat_length=None, reflect_type='even'",
            pad,
            "Adds a border. The modes are constant, edge, reflect, symmetric, "
            "wrap, linear_ramp, maximum, minimum, mean and median."},
           {"roll", "a, shift, axis=None", roll,
            "Shifts elements, bringing those that fall off back in."},
           {"diff", "a, n=1, axis=-1, prepend=None, append=None", diff,
            "The differences between neighbours."},
           {"gradient", "f, *spacing, axis=None, edge_order=1", gradient,
            "Slopes, from a spacing or the coordinates along each axis."},
           {"trapezoid", "y, x=None, dx=1.0, axis=-1", trapezoid,
            "The integral by the trapezoidal rule."}}};
}

} // namespace arrjit::frontend
