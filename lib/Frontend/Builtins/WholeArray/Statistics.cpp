// Filters and summaries, made of the simpler built-ins.

#include "Common.h"
#include "Core/Numbers.h"
#include "Prelude/Prelude.h"

namespace arrjit::frontend {
namespace {

/// A median is a network of about n log² n comparisons in straight-line code.
/// This allows a window of 11 x 11. A larger one takes a selection.
constexpr int64_t maxMedianWindow = 128;
/// So many windows repay compiling a network for a size that is not constant.
constexpr int64_t manyWindows = 1 << 14;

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
    if (c.env.guard(swapped))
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
    const Expr &extent = a.shape[axis];
    // An extent may be surely short, and yet known only to the run.
    if (!c.env.peek(extent) ||
        (!extent.constant() && !c.env.guard(le(manyWindows, product(kept)))) ||
        !c.env.guard(le(extent, maxMedianWindow / count)) ||
        !c.env.guard(lt(0, extent)))
      return Prelude("Sorting.arr")("median")(c, call);
    window.emplace_back(toConstant(c, integer(extent), "the window"));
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
  auto answer = [&](const Value &mean, const Value &total) -> Value {
    if (!toFlag(c, call["returned"]))
      return mean;
    return Tuple(
        {mean, scalarIfRankZero(compute(c, "full_like", {mean, total}))});
  };
  if (!call.has("weights"))
    return answer(
        reduceLike(c, call, "mean", a),
        integer(product(without(
            a.shape, otherAxes(toAxes(c, call["axis"], a.rank()), a.rank())))));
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
  return answer(c.call("divide", {reduceLike(c, call, "sum",
                                             c.call("multiply", {a, weights})),
                                  total}),
                total);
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
    groups.emplace_back(
        toArray(c, group, promote(group.dtype.scalar(), c.defaultFloat())));
  }
  Array rows = compute(c, "vstack", {Tuple(groups)});
  if (call.has("fweights") || call.has("aweights"))
    return toArray(c, Prelude("Decompositions.arr")
                          .call(c, "weighted_covariance",
                                {rows, integer(ddof), call["fweights"],
                                 call["aweights"]}));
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
  return scalarIfRankZero(compute(
      c, "squeeze", {c.call("clip", {scaled, integer(-1), integer(1)})}));
}

Value allclose(Context &c, const Call &call) {
  return weaken(
      c.call("all", {c.call("isclose", {call["a"], call["b"], call["rtol"],
                                        call["atol"], call["equal_nan"]})}));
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
  a = view(a, shared, map);
  b = view(b, shared, map);
  Value equal = c.call("equal", {a, b});
  if (toFlag(c, call["equal_nan"]))
    equal = c.call("logical_or",
                   {equal, c.call("logical_and", {c.call("isnan", {a}),
                                                  c.call("isnan", {b})})});
  return weaken(
      c.call("logical_and", {Host::boolean(same), c.call("all", {equal})}));
}

} // namespace

Section statisticsSection() {
  return {"Statistics and filters",
          {{"convolve", "a, v, mode='full'", convolution(false),
            "The convolution of two 1-D arrays."},
           {"correlate", "a, v, mode='valid'", convolution(true),
            "The cross-correlation of two 1-D arrays."},
           {"median",
            "a, axis=None, out=None, overwrite_input=False, keepdims=False",
            median, "The median."},
           {"ptp", "a, axis=None, out=None, keepdims=False", ptp,
            "The largest element less the smallest."},
           {"average",
            "a, axis=None, weights=None, returned=False, *, keepdims=False",
            average, "The weighted mean."},
           {"cov",
            "x, y=None, rowvar=True, bias=False, ddof=None, fweights=None, "
            "aweights=None",
            cov, "The covariance matrix."},
           {"corrcoef", "x, y=None, rowvar=True", corrcoef,
            "The correlation matrix."},
           {"allclose", "a, b, rtol=1e-05, atol=1e-08, equal_nan=False",
            allclose, "Whether `isclose` holds everywhere."},
           {"array_equal", "a1, a2, equal_nan=False", arrayEqual,
            "Whether two arrays have the same shape and elements."}}};
}

} // namespace arrjit::frontend
