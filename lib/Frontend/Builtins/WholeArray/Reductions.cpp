// NumPy's reductions and scans.

#include "UfuncReductions.h"

#include <algorithm>

namespace arrjit::frontend {
namespace {

/// The arguments that reductions share. The lanes of a vector are one more
/// axis, which is never reduced.
class Reduction {
public:
  Reduction(Context &c, const Call &call)
      : c(c), call(call), values(toArray(c, call["a"])),
        vector(values.dtype.vectorShape()) {
    size_t rank = values.rank();
    // NumPy lets axis 0 or -1 stand for the whole of a scalar.
    if (rank == 0 && call["axis"].is<Host>())
      toAxis(c, call["axis"], 1);
    else
      axes = toAxes(c, call["axis"], rank);
    std::ranges::sort(axes);
    if (vector)
      values = splitLanes(values);
    kind = numberKind(c, call, values);
  }

  /// Leaves out the elements at which `where` is false.
  void applyWhere() {
    if (!call.has("where"))
      return;
    Array kept = toArrayUpTo(c, call, "where", Category::Bool);
    if (vector)
      kept = insertAxes(kept, axisRange(kept.rank(), 1));
    addMask(broadcastTo(c, kept, values.shape));
  }

  void skipNaNs() {
    if (categoryOf(kind) >= Category::Float)
      addMask(compute(c, "equal", {values, values}));
  }

  /// The `dtype` argument. For vectors it may name the lane or the vector.
  /// Without it, NumPy works in a type that also holds that of `out`.
  ScalarKind kindOr(ScalarKind fallback) const {
    if (const Array *out = output();
        out && !out->dtype.isRecord() &&
        categoryOf(out->dtype.scalar()) >= Category::Float)
      fallback = promote(fallback, out->dtype.scalar());
    DType dtype = dtypeOr(c, call, fallback);
    if (auto lanes = dtype.vectorShape(); lanes && vector)
      return lanes->lane;
    if (dtype.isRecord())
      c.fail(ErrorKind::Type, call.name + "() cannot work in " + dtype.name());
    return dtype.scalar();
  }

  Expr extent() const { return sizeAlong(values.shape, axes); }

  /// How many elements go into each result, less `ddof`, as a divisor of
  /// `type`.
  Value count(ScalarKind type, const Expr &ddof = 0) const {
    if (!mask)
      return integer(maxNow(c, extent() - ddof, 0));
    Array ones = toArray(c, *mask, counterKind(c, extent()));
    Value left =
        c.call("subtract", {reduceBy(c, "add", ones, axes), integer(ddof)});
    return toArray(c, c.call("maximum", {left, integer(0)}), realKind(type));
  }

  Array reducedBy(std::string_view ufunc, const Array &terms) const {
    return reduceBy(c, ufunc,
                    mask ? neutralUnless(c, ufunc, terms, *mask) : terms, axes);
  }

  Array mean(ScalarKind type) const {
    return compute(c, "divide",
                   {reducedBy("add", toArray(c, values, type)), count(type)});
  }

  Value finish(Array result) const {
    if (toFlag(c, call["keepdims"]))
      result = insertAxes(result, axes);
    if (vector)
      result =
          joinLanes(result, c.vectorType(result.dtype.scalar(), vector->lanes));
    if (const Array *out = output()) {
      Message mismatch{ErrorKind::Value,
                       "the output of " + call.name + "() has the wrong shape"};
      if (out->rank() != result.rank())
        c.fail(mismatch);
      for (auto [given, wanted] : llvm::zip(out->shape, result.shape))
        requireEqual(c, given, wanted, mismatch);
    }
    result = copy(c, result, commonOrder({result}));
    result.isScalar = result.rank() == 0;
    return result;
  }

  Context &c;
  const Call &call;
  Array values;
  std::optional<VectorShape> vector;
  ScalarKind kind;
  Axes axes;
  std::optional<Array> mask;

private:
  const Array *output() const {
    return call.has("out") ? call["out"].as<Array>() : nullptr;
  }

  void addMask(const Array &kept) {
    mask = mask ? compute(c, "logical_and", {*mask, kept}) : kept;
  }
};

enum class NaNs : uint8_t { Count, Skip };

Reduction masked(Context &c, const Call &call, NaNs nans = NaNs::Count) {
  Reduction r(c, call);
  r.applyWhere();
  if (nans == NaNs::Skip)
    r.skipNaNs();
  return r;
}

std::string ufuncOf(const Call &call) {
  return call["ufunc"].as<BuiltinRef>()->name;
}

//===----------------------------------------------------------------------===//
// Reductions by a ufunc
//===----------------------------------------------------------------------===//

/// A float product that takes `initial` first, as NumPy's does, since the
/// factors alone may overflow.
Array seededProduct(const Reduction &r, ScalarKind kind) {
  Context &c = r.c;
  Array factors = toArray(c, toArray(c, r.values, kind), widened(kind));
  if (r.mask)
    factors = neutralUnless(c, "multiply", factors, *r.mask);
  Array initial = toArray(c, r.call["initial"], kind);
  Expr isFirst = 1;
  for (unsigned axis : r.axes)
    isFirst = both(isFirst, eq(Expr::index(axis), 0));
  Array seeded =
      compute(c, "where",
              {fromIndices(c, factors.shape, isFirst, ScalarKind::Bool),
               c.call("multiply", {initial, factors}), factors});
  Array result =
      reduceBy(c, "multiply", copy(c, seeded, commonOrder({factors})), r.axes);
  return compute(
      c, "where",
      {Host::boolean(lt(0, r.extent())), toArray(c, result, kind), initial});
}

Value reduce(const Reduction &r, const std::string &ufunc, ScalarKind kind) {
  Context &c = r.c;
  bool seeded = r.call.has("initial");
  if (!seeded && !reducesEmpty(c, ufunc)) {
    if (r.mask)
      c.fail(ErrorKind::Value, "reduction operation '" + ufunc +
                                   "' does not have an identity, so to use a "
                                   "where mask one has to specify 'initial'");
    c.require(lt(0, r.extent()),
              {ErrorKind::Value, "zero-size array to reduction operation " +
                                     ufunc + " which has no identity"});
  }
  if (seeded && ufunc == "multiply" && categoryOf(kind) >= Category::Float)
    return r.finish(seededProduct(r, kind));
  Array result = r.reducedBy(ufunc, toArray(c, r.values, kind));
  if (seeded)
    result = compute(c, ufunc, {toArray(c, r.call["initial"], kind), result});
  return r.finish(result);
}

Value reduceWithDType(const Reduction &r, const std::string &ufunc) {
  return reduce(r, ufunc, r.kindOr(reductionKind(r.c, ufunc, r.kind)));
}

auto total(const char *ufunc, NaNs nans) {
  return [=](Context &c, const Call &call) {
    return reduceWithDType(masked(c, call, nans), ufunc);
  };
}

auto extreme(const char *ufunc) {
  return [=](Context &c, const Call &call) {
    Reduction r = masked(c, call);
    return reduce(r, ufunc, r.kind);
  };
}

auto truth(const char *ufunc) {
  return [=](Context &c, const Call &call) {
    Reduction r = masked(c, call);
    return r.finish(r.reducedBy(ufunc, toArray(c, r.values, ScalarKind::Bool)));
  };
}

Value countNonzero(Context &c, const Call &call) {
  Reduction r(c, call);
  Array ones = toArray(c, toArray(c, r.values, ScalarKind::Bool),
                       counterKind(c, r.extent()));
  return r.finish(toArray(c, r.reducedBy("add", ones), ScalarKind::Int64));
}

auto position(bool largest, NaNs nans) {
  return [=](Context &c, const Call &call) {
    if (call.has("axis"))
      toConstant(c, call["axis"], "axis");
    Reduction r(c, call);
    if (nans == NaNs::Skip)
      r.skipNaNs();
    c.require(lt(0, r.extent()),
              {ErrorKind::Value, std::string("attempt to get ") +
                                     (largest ? "argmax" : "argmin") +
                                     " of an empty sequence"});
    if (!r.mask)
      return r.finish(firstExtreme(c, r.values, r.axes, largest));
    Array numbers =
        neutralUnless(c, largest ? "maximum" : "minimum", r.values, *r.mask);
    Array none =
        compute(c, "logical_not", {reduceBy(c, "logical_or", *r.mask, r.axes)});
    return r.finish(checked(c, firstExtreme(c, numbers, r.axes, largest), none,
                            {ErrorKind::Value, "All-NaN slice encountered"}));
  };
}

//===----------------------------------------------------------------------===//
// Moments
//===----------------------------------------------------------------------===//

ScalarKind meanKind(const Reduction &r) {
  return r.kindOr(categoryOf(r.kind) <= Category::Integer ? r.c.defaultFloat()
                                                          : r.kind);
}

auto mean(NaNs nans) {
  return [=](Context &c, const Call &call) {
    Reduction r = masked(c, call, nans);
    ScalarKind kind = meanKind(r);
    return r.finish(toArray(c, r.mean(widened(kind)), kind));
  };
}

// Two passes, since one loses all precision when the mean is large.
auto spread(bool takeRoot, NaNs nans) {
  return [=](Context &c, const Call &call) {
    Reduction r = masked(c, call, nans);
    ScalarKind kind = meanKind(r), wide = widened(kind);
    Array gaps =
        compute(c, "subtract", {r.values, insertAxes(r.mean(wide), r.axes)});
    Array squares = toArray(c, squaredMagnitude(c, gaps), realKind(wide));
    Expr ddof =
        toInteger(c, call[call.has("correction") ? "correction" : "ddof"]);
    Value count = r.count(wide, ddof);
    Value result = c.call("divide", {r.reducedBy("add", squares), count});
    // NumPy's NaN forms never give infinity for want of elements.
    if (nans == NaNs::Skip && r.mask)
      result = c.call("multiply", {result, c.call("divide", {count, count})});
    if (takeRoot)
      result = c.call("sqrt", {result});
    return r.finish(toArray(c, result, realKind(kind)));
  };
}

//===----------------------------------------------------------------------===//
// Scans
//===----------------------------------------------------------------------===//

Value accumulate(Context &c, const Call &call, const std::string &ufunc,
                 NaNs nans) {
  auto [line, axis] = alongAxis(c, toArray(c, call["a"]), call["axis"]);
  Call along{call.name,
             {{"a", line},
              {"axis", integer(axis)},
              {"dtype", call["dtype"]},
              {"out", call["out"]},
              {"keepdims", Host::boolean(0)}}};
  Reduction r(c, along);
  if (nans == NaNs::Skip)
    r.skipNaNs();
  Array terms = toArray(c, r.values, r.kindOr(reductionKind(c, ufunc, r.kind)));
  if (r.mask)
    terms = neutralUnless(c, ufunc, terms, *r.mask);
  return r.finish(scanBy(c, ufunc, terms, axis));
}

auto running(const char *ufunc, NaNs nans) {
  return [=](Context &c, const Call &call) {
    return accumulate(c, call, ufunc, nans);
  };
}

Value ufuncAccumulate(Context &c, const Call &call) {
  if (toArray(c, call["a"]).rank() == 0)
    c.fail(ErrorKind::Type, "cannot accumulate on a scalar");
  return accumulate(c, call, ufuncOf(call), NaNs::Count);
}

Value ufuncReduce(Context &c, const Call &call) {
  return reduceWithDType(masked(c, call), ufuncOf(call));
}

} // namespace

Section reductionSection() {
  const std::string seeded =
      "out=None, keepdims=False, initial=None, where=None";
  const std::string sums = "a, axis=None, dtype=None, " + seeded;
  const std::string extremes = "a, axis=None, " + seeded;
  const std::string truths =
      "a, axis=None, out=None, keepdims=False, *, where=None";
  const std::string means =
      "a, axis=None, dtype=None, out=None, keepdims=False, *, where=None";
  const std::string spreads = "a, axis=None, dtype=None, out=None, ddof=0, "
                              "keepdims=False, *, where=None, correction=None";
  const std::string positions = "a, axis=None, out=None, *, keepdims=False";
  const std::string scans = "a, axis=None, dtype=None, out=None";
  const std::string skips = "The same, leaving out NaNs.";
  using enum NaNs;
  return {
      "Reductions and scans",
      {{"sum .sum()", sums, total("add", Count), "The sum."},
       {"nansum", sums, total("add", Skip), skips},
       {"prod .prod()", sums, total("multiply", Count), "The product."},
       {"nanprod", sums, total("multiply", Skip), skips},
       {"max amax .max()", extremes, extreme("maximum"),
        "The largest element."},
       {"nanmax", extremes, extreme("fmax"), skips},
       {"min amin .min()", extremes, extreme("minimum"),
        "The smallest element."},
       {"nanmin", extremes, extreme("fmin"), skips},
       {"argmax .argmax()", positions, position(true, Count),
        "Where the first largest element, or the first NaN, is."},
       {"nanargmax", positions, position(true, Skip), skips},
       {"argmin .argmin()", positions, position(false, Count),
        "Where the first smallest element, or the first NaN, is."},
       {"nanargmin", positions, position(false, Skip), skips},
       {"any .any()", truths, truth("logical_or"),
        "Whether any element is true."},
       {"all .all()", truths, truth("logical_and"),
        "Whether every element is true."},
       {"count_nonzero", "a, axis=None, *, keepdims=False", countNonzero,
        "How many elements are true."},
       {"mean .mean()", means, mean(Count), "The mean."},
       {"nanmean", means, mean(Skip), skips},
       {"var .var()", spreads, spread(false, Count),
        "The variance. `ddof` is an integer."},
       {"nanvar", spreads, spread(false, Skip), skips},
       {"std .std()", spreads, spread(true, Count), "The standard deviation."},
       {"nanstd", spreads, spread(true, Skip), skips},
       {"ufunc.reduce()", "ufunc, a, axis=0, dtype=None, " + seeded,
        ufuncReduce,
        "Reduces with add, multiply, maximum, minimum, fmax, fmin, gcd, hypot, "
        "logaddexp, logaddexp2, or a logical or bitwise and, or or xor."},
       {"cumsum .cumsum()", scans, running("add", Count), "The running sum."},
       {"nancumsum", scans, running("add", Skip), skips},
       {"cumprod .cumprod()", scans, running("multiply", Count),
        "The running product."},
       {"nancumprod", scans, running("multiply", Skip), skips},
       {"ufunc.accumulate()", "ufunc, a, axis=0, dtype=None, out=None",
        ufuncAccumulate,
        "The running result, with the same ufuncs as `reduce`."}}};
}

} // namespace arrjit::frontend
