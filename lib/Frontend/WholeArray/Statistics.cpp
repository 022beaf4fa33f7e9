// Searching, binning, filtering and summarising, made of the simpler built-ins.

#include "RealMath.h"
#include "Selection.h"

namespace arrjit::frontend {
namespace {

/// A median is a network of about n log² n comparisons in straight-line code.
/// This allows a window of 11 x 11.
constexpr int64_t maxMedianWindow = 128;

Array toLine(Context &c, const Call &call, const std::string &parameter) {
  Array line = toArray(c, call[parameter]);
  numberKind(c, call, line);
  if (line.rank() != 1)
    c.fail(ErrorKind::Value, call.name + "() takes a 1-D array as " +
                                 parameter + ", not " + describe(line));
  return line;
}

Array toFloats(Context &c, const Array &array, ScalarKind atLeast) {
  return toArray(c, array, promote(array.dtype.scalar(), atLeast));
}

//===----------------------------------------------------------------------===//
// Searching and binning
//===----------------------------------------------------------------------===//

/// `a < b` in sorted order, where NaN is last.
Scalar sortsBefore(const Scalar &a, const Scalar &b) {
  if (a.kind == ScalarKind::Bool)
    return ~a & b;
  return isFloat(a.kind) ? ~(a >= b) & ~isNan(a) : a < b;
}

/// How many elements of `sorted` come before each value, or are not after it.
Array countBefore(Context &c, const Array &sorted, const Array &values,
                  bool orEqual) {
  ScalarKind kind = widened(commonDType(c, {sorted, values}).scalar());
  if (isComplex(kind))
    c.fail(ErrorKind::Type, "cannot search among complex numbers");
  Array table = view(sorted, values.shape, {Expr::operand(0)});
  return mapArrays(c, values.shape, {values}, [&](const Elements &x) {
    Scalar value = cast(x[0].scalars[0], kind);
    Region body(c.builder);
    body.addArgument(ScalarKind::Bool);
    Scalar first = body.addArgument(ScalarKind::Int64);
    Scalar count = body.addArgument(ScalarKind::Int64);
    Scalars next;
    body.append([&] {
      Scalar half = count >> 1, middle = first + half;
      Scalar probe = cast(load(c, Place{table, {middle}}).scalars[0], kind);
      Scalar passed =
          orEqual ? ~sortsBefore(value, probe) : sortsBefore(probe, value);
      Scalar left = select(passed, count - half - 1, half);
      next = {left > 0, select(passed, middle + 1, first), left};
    });
    Scalar all = c.builder.value(sorted.shape[0]);
    return Elements{Element::of(
        c.builder.loop({all > 0, c.builder.value(0), all}, body, next)[1])};
  })[0];
}

Value searchsorted(Context &c, const Call &call) {
  Array values = toArray(c, call["v"]);
  numberKind(c, call, values);
  return countBefore(c, toLine(c, call, "a"), values,
                     toChoice(c, call, "side", {"left", "right"}) == "right");
}

Value interp(Context &c, const Call &call) {
  ScalarKind real = c.defaultFloat();
  Array x = toArray(c, call["x"], real);
  Array xp = toArray(c, toLine(c, call, "xp"), real);
  Array fp = toFloats(c, toLine(c, call, "fp"), real);
  requireEqual(c, xp.shape[0], fp.shape[0],
               {ErrorKind::Value, "fp and xp are not of the same length"});
  Expr last = xp.shape[0] - 1;
  c.require(le(0, last), {ErrorKind::Value, "array of sample points is empty"});

  Array after = countBefore(c, xp, x, /*orEqual=*/true);
  Array low = compute(c, "maximum",
                      {c.call("subtract", {after, integer(1)}), integer(0)});
  Array high = compute(c, "minimum", {after, integer(last)});
  Array x0 = gather(c, inRange(xp, low)), y0 = gather(c, inRange(fp, low));
  Value slope = c.call(
      "divide", {c.call("subtract", {gather(c, inRange(fp, high)), y0}),
                 c.call("subtract", {gather(c, inRange(xp, high)), x0})});
  Value y = c.call(
      "add", {c.call("multiply", {slope, c.call("subtract", {x, x0})}), y0});
  y = c.call("where", {c.call("equal", {x, x0}), y0, y});
  for (auto [side, test, end] :
       {std::tuple("left", "less", Expr(0)), {"right", "greater", last}}) {
    Array beyond =
        call.has(side) ? toArray(c, call[side], fp.dtype) : fixAxis(fp, 0, end);
    y = c.call("where", {c.call(test, {x, fixAxis(xp, 0, end)}), beyond, y});
  }
  return y;
}

Array evenEdges(Context &c, const Call &call, const Array &a) {
  Expr bins = toInteger(c, call["bins"]);
  c.require(lt(0, bins),
            {ErrorKind::Value, "`bins` must be positive, when an integer"});
  Values range = {integer(0), integer(1)};
  if (call.has("range"))
    range = toItems(c, call["range"]);
  else if (!c.facts.holds(eq(a.shape[0], 0)))
    range = {c.call("min", {a}), c.call("max", {a})};
  if (range.size() != 2)
    c.fail(ErrorKind::Value, "the range of a histogram is a pair of numbers");
  Type bounds = resultType(c, {*typeOf(toOperand(c, range[0], call.name)),
                               *typeOf(toOperand(c, range[1], call.name))});
  auto asFloat = [&](const Type &type) {
    return isFloat(laneKind(type.dtype)) ? strengthen(c, type)
                                         : c.defaultFloat();
  };
  Array first = toArray(c, range[0], asFloat(bounds));
  Array last = toArray(c, range[1], first.dtype);
  Value width = c.call("subtract", {last, first});
  Value usable = c.call("logical_and", {c.call("isfinite", {width}),
                                        c.call("less_equal", {first, last})});
  Value margin =
      c.call("where", {c.call("equal", {first, last}),
                       toArray(c, Host::real(0.5), first.dtype), integer(0)});
  first = checked(c, first, compute(c, "logical_not", {usable}),
                  {ErrorKind::Value,
                   "the range of a histogram must be finite and in order"});
  return compute(
      c, "linspace",
      {c.call("subtract", {first, margin}), c.call("add", {last, margin}),
       integer(bins + 1)},
      {{"dtype", Type{asFloat(resultType(c, {bounds, {a.dtype}}))}}});
}

Array givenEdges(Context &c, const Call &call) {
  Array edges = toLine(c, call, "bins");
  c.require(lt(1, edges.shape[0]),
            {ErrorKind::Value, "a histogram needs at least two edges"});

  Array before =
      remapAxis(edges, 0, edges.shape[0], max(Expr::index(0) - 1, 0));
  return checked(
      c, edges, compute(c, "greater", {before, edges}),
      {ErrorKind::Value, "`bins` must increase monotonically, when an array"});
}

Value histogram(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  numberKind(c, call, a);
  Array weights =
      toArray(c, call.has("weights") ? call["weights"] : integer(1));
  weights = flattened(broadcastTo(c, weights, a.shape));
  a = flattened(a);
  Array edges =
      isSingle(call["bins"]) ? evenEdges(c, call, a) : givenEdges(c, call);
  Expr bins = edges.shape[0] - 1;

  // Two more bins take what is out of range. The last real one is closed.
  Array slots = compute(c, "where",
                        {c.call("equal", {a, fixAxis(edges, 0, bins)}),
                         integer(bins), countBefore(c, edges, a, true)});
  Array counts = filled(c, {bins + 2}, integer(0), weights.dtype);
  scatterUpdate(c, inRange(counts, slots), "add", weights);
  counts = copy(c, sliceAxis(counts, 0, 1, bins));
  if (toFlag(c, call["density"])) {
    Array widths = toArray(c, c.call("diff", {edges}), c.defaultFloat());
    counts =
        compute(c, "divide",
                {c.call("divide", {counts, widths}), c.call("sum", {counts})});
  }
  return Tuple({counts, edges});
}

//===----------------------------------------------------------------------===//
// Filters
//===----------------------------------------------------------------------===//

auto convolution(bool correlates) {
  return [correlates](Context &c, const Call &call) {
    Array a = toLine(c, call, "a"), v = toLine(c, call, "v");
    c.require(lt(0, min(a.shape[0], v.shape[0])),
              {ErrorKind::Value, call.name + "() takes no empty array"});
    if (correlates)
      v = conjugated(c, compute(c, "flip", {v}));
    Expr swapped = lt(a.shape[0], v.shape[0]);
    Expr shorter = minNow(c, v.shape[0], a.shape[0]);
    Expr longer = a.shape[0] + v.shape[0] - shorter;
    if (c.facts.holds(swapped))
      std::swap(a, v);

    std::string mode = toChoice(c, call, "mode", {"full", "same", "valid"});
    Expr start = 0, count = longer + shorter - 1;
    if (mode == "valid") {
      start = shorter - 1;
      count = longer - shorter + 1;
    } else if (mode == "same") {
      start =
          floorDiv(shorter - (correlates ? selectNow(c, swapped, 0, 1) : 1), 2);
      count = longer;
    }
    Exprs shape = {count, v.shape[0]};
    Expr at = Expr::index(0) + start - Expr::index(1);
    Expr within = mode == "valid" && shorter == v.shape[0]
                      ? 1
                      : both(inside(at), inside(a.shape[0] - 1 - at));
    // Both are zeroed, or an infinite weight would meet the border's zero.
    return c.call("einsum",
                  {"ij,ij->i",
                   zeroUnless(c, within, view(copy(c, a), shape, {at})),
                   zeroUnless(c, within, placeAxes(v, shape, {1}))});
  };
}

/// Batcher's merge exchange. A NaN spreads to every output, as median needs.
void sortByNetwork(Context &c, Values &x) {
  for (size_t run = 1; run < x.size(); run *= 2) {
    for (size_t gap = run; gap > 0; gap /= 2) {
      for (size_t k = gap % run; k + gap < x.size(); ++k) {
        bool isLower = ((k - gap % run) / gap) % 2 == 0;
        if (!isLower || k / (2 * run) != (k + gap) / (2 * run))
          continue;
        Values pair = {x[k], x[k + gap]};
        x[k] = c.call("minimum", pair);
        x[k + gap] = c.call("maximum", pair);
      }
    }
  }
}

Value median(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  Axes axes = toAxes(c, call["axis"], a.rank());
  Exprs kept = without(a.shape, axes), window;
  int64_t count = 1;
  for (unsigned axis : axes) {
    if (!c.facts.holds(le(a.shape[axis], maxMedianWindow / count)) ||
        !c.facts.holds(lt(0, a.shape[axis])))
      c.fail(ErrorKind::NotImplemented,
             "median() works over a window of 1 to " +
                 std::to_string(maxMedianWindow) + " elements");
    window.emplace_back(toConstant(c, integer(a.shape[axis]), "the window"));
    count *= *window.back().constant();
  }
  Values items;
  for (int64_t k = 0; k < count; ++k) {
    Exprs map(a.rank()), at = splitIndex(k, window);
    unsigned next = 0;
    for (unsigned axis : otherAxes(axes, a.rank()))
      map[axis] = Expr::index(next++);
    for (size_t n = 0; n < axes.size(); ++n)
      map[axes[n]] = at[n];
    items.emplace_back(view(a, kept, map));
  }
  Values middle = mapNumbers(c, items, [&](Values x) {
    sortByNetwork(c, x);
    return Values(x.begin() + (count - 1) / 2, x.begin() + count / 2 + 1);
  });
  Array result = compute(c, "mean", {Tuple(middle), integer(0)});
  return toFlag(c, call["keepdims"]) ? insertAxes(result, axes) : result;
}

Value polyval(Context &c, const Call &call) {
  Array x = toArray(c, call["x"]), p = toLine(c, call, "p");
  int64_t terms = toConstant(c, integer(p.shape[0]), "the degree");
  Value y = c.call("zeros_like", {x});
  for (int64_t k = 0; k < terms; ++k)
    y = c.call("add", {c.call("multiply", {y, x}), fixAxis(p, 0, k)});
  return y;
}

//===----------------------------------------------------------------------===//
// Summaries
//===----------------------------------------------------------------------===//

Value reduceLike(Context &c, const Call &call, std::string_view reduction,
                 const Value &a) {
  return c.call(reduction, {a, call["axis"]}, {{"keepdims", call["keepdims"]}});
}

Value ptp(Context &c, const Call &call) {
  return c.call("subtract", {reduceLike(c, call, "max", call["a"]),
                             reduceLike(c, call, "min", call["a"])});
}

Value average(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  if (!call.has("weights"))
    return reduceLike(c, call, "mean", a);
  Array weights = toArray(c, call["weights"]);
  ScalarKind kind =
      promote(numberKind(c, call, a), numberKind(c, call, weights));
  if (categoryOf(a.dtype.scalar()) <= Category::Integer)
    kind = promote(kind, c.defaultFloat());
  Axes axes =
      toAxes(c, weights.rank() == a.rank() ? Value() : call["axis"], a.rank());
  if (axes.size() != weights.rank())
    c.fail(call.has("axis") ? ErrorKind::Value : ErrorKind::Type,
           "the weights must have the shape of the array, or of its `axis`");
  for (size_t k = 0; k < axes.size(); ++k)
    requireEqual(c, a.shape[axes[k]], weights.shape[k],
                 {ErrorKind::Value, "the weights do not match the array"});
  weights = placeAxes(toArray(c, weights, kind), a.shape, axes);
  Array total = toArray(c, reduceLike(c, call, "sum", weights));
  total = checked(
      c, total, compute(c, "equal", {total, integer(0)}),
      {ErrorKind::ZeroDivision, "Weights sum to zero, can't be normalized"});
  return c.call(
      "divide",
      {reduceLike(c, call, "sum", c.call("multiply", {a, weights})), total});
}

/// The covariance matrix, with its divisor less `ddof`.
Array covariance(Context &c, const Call &call, const Expr &ddof) {
  Values groups;
  for (const char *name : {"x", "y"}) {
    if (!call.has(name))
      continue;
    Array group = toArray(c, call[name]);
    numberKind(c, call, group);
    if (group.rank() > 2)
      c.fail(ErrorKind::Value, call.name + "() takes at most 2 dimensions");
    if (group.rank() == 2 && !toFlag(c, call["rowvar"]))
      group = permute(group, {1, 0});
    groups.emplace_back(toFloats(c, group, c.defaultFloat()));
  }
  Array rows = compute(c, "vstack", {Tuple(groups)});
  Array gaps =
      compute(c, "subtract",
              {rows, insertAxes(compute(c, "mean", {rows, integer(1)}), {1})});
  return compute(c, "divide",
                 {c.call("inner", {gaps, conjugated(c, gaps)}),
                  integer(max(rows.shape[1] - ddof, 0))});
}

Value cov(Context &c, const Call &call) {
  Expr ddof = call.has("ddof") ? toInteger(c, call["ddof"])
                               : Expr(toFlag(c, call["bias"]) ? 0 : 1);
  return c.call("squeeze", {covariance(c, call, ddof)});
}

Value corrcoef(Context &c, const Call &call) {
  Array matrix = covariance(c, call, 1);
  if (isComplex(matrix.dtype.scalar()))
    c.fail(ErrorKind::NotImplemented, "corrcoef() takes real numbers");
  Array spreads = compute(c, "sqrt", {c.call("diagonal", {matrix})});
  Value scaled =
      c.call("divide",
             {c.call("divide", {matrix, insertAxes(spreads, {1})}), spreads});
  return c.call("squeeze", {c.call("clip", {scaled, integer(-1), integer(1)})});
}

Value allclose(Context &c, const Call &call) {
  return c.call("all", {c.call("isclose", {call["a"], call["b"], call["rtol"],
                                           call["atol"], call["equal_nan"]})});
}

Value arrayEqual(Context &c, const Call &call) {
  Array a = toArray(c, call["a1"]), b = toArray(c, call["a2"]);
  if (a.rank() != b.rank())
    return Host::boolean(0);
  Expr same = 1;
  Exprs shared;
  for (size_t axis = 0; axis < a.rank(); ++axis) {
    same = both(same, eq(a.shape[axis], b.shape[axis]));
    shared.push_back(minNow(c, a.shape[axis], b.shape[axis]));
  }
  Exprs map = indexRange(0, shared.size());
  Value equal = c.call("equal", {view(a, shared, map), view(b, shared, map)});
  return c.call("logical_and", {Host::boolean(same), c.call("all", {equal})});
}

} // namespace

Section statisticsSection() {
  return {
      "Statistics and filters",
      {{"searchsorted .searchsorted()", "a, v, side='left'", searchsorted,
        "Where values would go in a sorted array."},
       {"interp", "x, xp, fp, left=None, right=None", interp,
        "Linear interpolation between points with ascending `xp`."},
       {"histogram", "a, bins=10, range=None, density=False, weights=None",
        histogram, "The counts and the edges of bins."},
       {"convolve", "a, v, mode='full'", convolution(false),
        "The convolution of two 1-D arrays."},
       {"correlate", "a, v, mode='valid'", convolution(true),
        "The cross-correlation of two 1-D arrays."},
       {"median", "a, axis=None, out=None, *, keepdims=False", median,
        "The median, over at most 128 elements. Each count is compiled anew."},
       {"polyval", "p, x", polyval,
        "A polynomial's values. Each degree is compiled anew."},
       {"ptp", "a, axis=None, out=None, keepdims=False", ptp,
        "The largest element less the smallest."},
       {"average", "a, axis=None, weights=None, *, keepdims=False", average,
        "The weighted mean."},
       {"cov", "x, y=None, rowvar=True, bias=False, ddof=None", cov,
        "The covariance matrix."},
       {"corrcoef", "x, y=None, rowvar=True", corrcoef,
        "The correlation matrix."},
       {"allclose", "a, b, rtol=1e-05, atol=1e-08, equal_nan=False", allclose,
        "Whether `isclose` holds everywhere."},
       {"array_equal", "a1, a2", arrayEqual,
        "Whether two arrays have the same shape and elements."}}};
}

} // namespace arrjit::frontend
