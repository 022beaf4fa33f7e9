// Searching sorted arrays, and what is built on that.

#include "Core/RealMath.h"
#include "Prelude/Prelude.h"
#include "Selection.h"

namespace arrjit::frontend {
namespace {

/// With so few elements on either side, `isin` compares every pair.
constexpr int64_t fewCompared = 16;

/// `a < b` in sorted order, where NaN is last.
Scalar sortsBefore(const Scalar &a, const Scalar &b) {
  if (a.kind == ScalarKind::Bool)
    return ~a & b;
  return isFloat(a.kind) ? ~(a >= b) & ~isNan(a) : a < b;
}

/// The same for one or two parts. Complex numbers that hold a NaN are last.
Scalar sortsBefore(const Scalars &a, const Scalars &b) {
  Scalar before = sortsBefore(a[0], b[0]);
  if (a.size() == 1)
    return before;
  before = before | (~sortsBefore(b[0], a[0]) & sortsBefore(a[1], b[1]));
  Scalar aIsNan = isNan(a[0]) | isNan(a[1]), bIsNan = isNan(b[0]) | isNan(b[1]);
  return select(aIsNan ^ bIsNan, bIsNan, before);
}

/// Unlike a ufunc, a search does not follow its operand's order in memory.
Array inCOrder(Context &c, const Array &result) {
  return result.rank() < 2 ? result : copy(c, result);
}

/// How many elements of `sorted` come before each value, or are not after it.
Array countBefore(Context &c, const Array &sorted, const Array &values,
                  bool orEqual) {
  ScalarKind kind = widened(commonDType(c, {sorted, values}).scalar());
  auto withParts = [&](const Array &array) {
    return isComplex(kind) ? toArray(c, array, kind) : array;
  };
  auto partsOf = [&](Element element) {
    for (Scalar &part : element.scalars)
      part = cast(part, realKind(kind));
    return element.scalars;
  };
  Array table = view(withParts(sorted), values.shape, {Expr::operand(0)});
  return mapArrays(
      c, values.shape, {withParts(values)}, [&](const Elements &x) {
        Scalars value = partsOf(x[0]);
        Region body(c.builder);
        body.addArgument(ScalarKind::Bool);
        Scalar first = body.addArgument(ScalarKind::Int64);
        Scalar count = body.addArgument(ScalarKind::Int64);
        Scalars next;
        body.append([&] {
          Scalar half = count >> 1, middle = first + half;
          Scalars probe = partsOf(load(c, Place{table, {middle}}));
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
  bool isRight = toChoice(c, call, "side", {"left", "right"}) == "right";
  Array sorted = toLine(c, call, "a");
  if (call.has("sorter")) {
    requireEqual(c, toLine(c, call, "sorter").shape[0], sorted.shape[0],
                 {ErrorKind::Value, "sorter.size must equal a.size"});
    sorted = compute(c, "take", {sorted, call["sorter"]});
  }
  return inCOrder(c, countBefore(c, sorted, values, isRight));
}

/// Real values between two points. Where one is infinite, NumPy tries the line
/// from either end, and then a level one.
Scalar between(const Scalar &x, const ScalarPair &xs, const ScalarPair &ys) {
  auto [x0, x1] = xs;
  auto [y0, y1] = ys;
  Scalar slope = (y1 - y0) / (x1 - x0);
  Scalar y = slope * (x - x0) + y0;
  y = select(isNan(y), slope * (x - x1) + y1, y);
  return select((x == x0) | (isNan(y) & (y0 == y1)), y0, y);
}

Value interp(Context &c, const Call &call) {
  if (call.has("period"))
    return Prelude("Decompositions.arr")
        .call(c, "periodic",
              {call["x"], call["xp"], call["fp"], call["period"]});
  ScalarKind real = c.defaultFloat();
  Array x = toArray(c, toArrayUpTo(c, call, "x", Category::Float), real);
  toArrayUpTo(c, call, "xp", Category::Float);
  Array xp = toArray(c, toLine(c, call, "xp"), real);
  Array fp = toLine(c, call, "fp");
  fp = toArray(c, fp, promote(fp.dtype.scalar(), real));
  real = realKind(fp.dtype.scalar());
  requireEqual(c, xp.shape[0], fp.shape[0],
               {ErrorKind::Value, "fp and xp are not of the same length"});
  Expr last = xp.shape[0] - 1;
  c.require(le(0, last), {ErrorKind::Value, "array of sample points is empty"});

  Array after = countBefore(c, xp, x, /*orEqual=*/true);
  Array low = compute(c, "maximum",
                      {c.call("subtract", {after, integer(1)}), integer(0)});
  Array high = compute(c, "minimum", {after, integer(last)});
  std::vector<Array> inputs = {x};
  for (const Array &points : {xp, fp})
    for (const Array &end : {low, high})
      inputs.push_back(gather(c, inRange(points, end)));
  Value y = mapArrays(c, x.shape, inputs, [&](const Elements &at) {
    auto position = [&](size_t k) { return cast(at[k].scalars[0], real); };
    // With one point, NumPy does not look for NaNs.
    Scalar isLost =
        isNan(position(0)) & c.builder.value(lt(0, last), ScalarKind::Bool);
    Element result = at[3];
    for (auto [part, next] : llvm::zip(result.scalars, at[4].scalars))
      part = select(
          isLost, notANumber,
          between(position(0), {position(1), position(2)}, {part, next}));
    return Elements{result};
  })[0];
  for (const auto &[side, test, end] :
       {std::tuple("left", "less", Expr(0)), {"right", "greater", last}}) {
    Array beyond =
        call.has(side) ? toArray(c, call[side], fp.dtype) : fixAxis(fp, 0, end);
    y = c.call("where", {c.call(test, {x, fixAxis(xp, 0, end)}), beyond, y});
  }
  return scalarIfRankZero(inCOrder(c, toArray(c, y)));
}

/// A NaN among the edges counts as out of order.
Array ascending(Context &c, const Array &edges,
                std::string error = "`bins` must increase monotonically") {
  if (isComplex(laneKind(edges.dtype)))
    c.fail(ErrorKind::Type, "`bins` must be real numbers");
  Array before =
      remapAxis(edges, 0, edges.shape[0], max(Expr::index(0) - 1, 0));
  return checked(
      c, edges,
      compute(c, "logical_not", {c.call("less_equal", {before, edges})}),
      {ErrorKind::Value, std::move(error)});
}

Value digitize(Context &c, const Call &call) {
  Array x = toArrayUpTo(c, call, "x", Category::Float);
  Array bins = toLine(c, call, "bins"), flipped = compute(c, "flip", {bins});
  Expr count = bins.shape[0], ends = minNow(c, count, 1);
  Value descends =
      c.call("any", {c.call("greater", {sliceAxis(bins, 0, 0, ends),
                                        sliceAxis(flipped, 0, 0, ends)})});
  bins = ascending(c, compute(c, "where", {descends, flipped, bins}),
                   "`bins` must be monotonically increasing or decreasing");
  Array before = countBefore(c, bins, x, !toFlag(c, call["right"]));
  return scalarIfRankZero(inCOrder(
      c, compute(c, "where",
                 {descends, c.call("subtract", {integer(count), before}),
                  before})));
}

Value isin(Context &c, const Call &call) {
  Array element = toArray(c, call["element"]);
  Array others = flattened(toArray(c, call["test_elements"]));
  if (call.has("kind"))
    toChoice(c, call, "kind", {"sort", "table"});
  Value found;
  if (element.dtype.isRecord() || others.dtype.isRecord() ||
      c.env.guard(le(others.shape[0], fewCompared)) ||
      c.env.guard(le(product(element.shape), fewCompared))) {
    Array column = insertAxes(element, axisRange(element.rank(), 1));
    found = c.call("any", {c.call("equal", {column, others}), integer(-1)});
  } else {
    found = Prelude("Sets.arr").call(c, "is_among", {element, others});
  }
  if (toFlag(c, call["invert"]))
    found = c.call("logical_not", {found});
  return copy(c, toArray(c, found));
}

struct EvenEdges {
  Array values;
  /// What `linspace` made them of.
  Array start, stop;

  /// Computes some of them as `linspace` did, which is faster than a gather.
  Array at(Context &c, const Value &places) const {
    Value bins = integer(values.shape[0] - 1);
    Value step = c.call("divide", {c.call("subtract", {stop, start}), bins});
    Value edge = c.call(
        "add",
        {c.call("multiply", {toArray(c, places, start.dtype), step}), start});
    return toArray(
        c, c.call("where", {c.call("equal", {places, bins}), stop, edge}),
        values.dtype);
  }
};

EvenEdges evenEdges(Context &c, const Call &call, const Array &a) {
  if (call["bins"].is<std::string>() && call.has("weights"))
    c.fail(ErrorKind::Type,
           "the number of bins cannot be estimated for weighted data");
  Expr bins = toInteger(
      c, call["bins"].is<std::string>()
             ? Prelude("Histograms.arr")
                   .call(c, "bin_count", {a, call["bins"], call["range"]})
             : call["bins"]);
  c.require(lt(0, bins),
            {ErrorKind::Value, "`bins` must be positive, when an integer"});
  Values range = {integer(0), integer(1)};
  if (call.has("range"))
    range = toItems(c, call["range"]);
  else if (!c.env.guard(eq(a.shape[0], 0)))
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
  Array start = compute(c, "subtract", {first, margin}),
        stop = compute(c, "add", {last, margin});
  Array edges =
      compute(c, "linspace", {start, stop, integer(bins + 1)},
              {{"dtype", Type{asFloat(resultType(c, {bounds, {a.dtype}}))}}});
  Expr lower = min(Expr::index(0), bins - 1);
  Array isEmpty = compute(c, "greater_equal",
                          {remapAxis(edges, 0, bins + 1, lower),
                           remapAxis(edges, 0, bins + 1, lower + 1)});
  return {checked(c, edges, isEmpty,
                  {ErrorKind::Value,
                   "Too many bins for data range. Cannot create {} "
                   "finite-sized bins.",
                   {bins}}),
          start, stop};
}

/// How many evenly spaced edges are not above each value. The estimate can be
/// off by one, so the edges themselves decide.
Array countEvenEdges(Context &c, const EvenEdges &even, const Array &values) {
  const Array &edges = even.values;
  Expr bins = edges.shape[0] - 1;
  Array wide = toArray(c, edges, widened(edges.dtype.scalar()));
  Array first = fixAxis(wide, 0, 0);
  Value scale =
      c.call("divide", {integer(bins),
                        c.call("subtract", {fixAxis(wide, 0, bins), first})});
  Value estimate =
      c.call("multiply", {c.call("subtract", {values, first}), scale});
  Array bin = compute(c, "clip",
                      {toArray(c, estimate, counterKind(c, bins + 2)),
                       integer(0), integer(bins - 1)});
  Array count = bin;
  for (int64_t side : {0, 1}) {
    Array edge = even.at(c, c.call("add", {bin, integer(side)}));
    count = compute(c, "add", {count, c.call("less_equal", {edge, values})});
  }
  return count;
}

Value histogram(Context &c, const Call &call) {
  Array a = toArrayUpTo(c, call, "a", Category::Float);
  Array weights =
      toArray(c, call.has("weights") ? call["weights"] : integer(1));
  if (call.has("weights")) {
    Message mismatch{ErrorKind::Value,
                     "weights should have the same shape as a."};
    if (weights.rank() != a.rank())
      c.fail(mismatch);
    for (auto [own, wanted] : llvm::zip(weights.shape, a.shape))
      requireEqual(c, own, wanted, mismatch);
  }
  weights = flattened(broadcastTo(c, weights, a.shape));
  a = flattened(a);
  std::optional<EvenEdges> even;
  if (isSingle(call["bins"]) || call["bins"].is<std::string>())
    even = evenEdges(c, call, a);
  Array edges = even ? even->values : ascending(c, toLine(c, call, "bins"));
  c.require(lt(1, edges.shape[0]),
            {ErrorKind::Value, "a histogram needs at least two edges"});
  Expr bins = edges.shape[0] - 1;

  // Two more bins take what is out of range. The last real one is closed.
  Array slots =
      compute(c, "where",
              {c.call("equal", {a, fixAxis(edges, 0, bins)}), integer(bins),
               even ? countEvenEdges(c, *even, a)
                    : countBefore(c, edges, a, /*orEqual=*/true)});
  // A bin takes its terms one by one, so floats add up in the widest type.
  ScalarKind kind = numberKind(c, call, weights);
  Array counts = filled(c, {bins + 2}, integer(0),
                        categoryOf(kind) >= Category::Float
                            ? promote(kind, c.defaultFloat())
                            : kind);
  scatterUpdate(c, inRange(counts, slots), "add", weights);
  counts = copy(c, toArray(c, sliceAxis(counts, 0, 1, bins), weights.dtype));
  if (toFlag(c, call["density"])) {
    Array widths = toArray(c, c.call("diff", {edges}), c.defaultFloat());
    counts =
        compute(c, "divide",
                {c.call("divide", {counts, widths}), c.call("sum", {counts})});
  }
  return Tuple({counts, edges});
}

} // namespace

Section searchSection() {
  Prelude in("Histograms.arr");
  return {
      "Searching and binning",
      {{"searchsorted .searchsorted()", "a, v, side='left', sorter=None",
        searchsorted, "Where values would go in a sorted array."},
       {"interp", "x, xp, fp, left=None, right=None, period=None", interp,
        "Linear interpolation between points with ascending `xp`."},
       {"histogram", "a, bins=10, range=None, density=False, weights=None",
        histogram, "The counts and the edges of bins."},
       {"histogram_bin_edges", "a, bins=10, range=None, weights=None",
        in("histogram_bin_edges"), "Only the edges."},
       {"histogram2d", "x, y, bins=10, range=None, density=False, weights=None",
        in("histogram2d"), "The counts of pairs, and the edges of each axis."},
       {"histogramdd",
        "sample, bins=10, range=None, density=False, weights=None",
        in("histogramdd"), "The same for any number of variables."},
       {"digitize", "x, bins, right=False", digitize,
        "The bin of each value. The edges ascend or descend."},
       {"isin",
        "element, test_elements, assume_unique=False, invert=False, *, "
        "kind=None",
        isin,
        "Whether each element is in a set. Every `kind` gives the same."}}};
}

} // namespace arrjit::frontend
