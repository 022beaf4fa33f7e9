// The composite ops, as the prelude's module `ops`. Its callers have checked
// the arguments and converted them.

#include "Common.h"

namespace arrjit::frontend {
namespace {

/// The components of an array whose extents are known to equal these.
ComponentArrays spelt(Context &c, const Array &array, const Exprs &shape) {
  return toComponents(c, view(array, shape, indexRange(0, shape.size())));
}

/// The same for square matrices, with their rows for their columns.
ComponentArrays square(Context &c, const Array &a) {
  return spelt(c, a, splice(a.shape, a.rank() - 1, 1, {a.shape.end()[-2]}));
}

Value sort(Context &c, const Call &call) {
  Values arrays = toItems(c, call["arrays"]);
  Exprs shape = toArray(c, arrays[0]).shape;
  ComponentArrays moved, ranks;
  for (const Value &array : arrays)
    moved.push_back(spelt(c, toArray(c, array), shape)[0]);
  for (const Value &rank : toItems(c, call["ranks"]))
    ranks.push_back(toComponents(c, toArray(c, rank, ScalarKind::Int64))[0]);
  ComponentArrays sorted = c.builder.sort(moved, ranks);
  for (auto [array, component] : llvm::zip_equal(arrays, sorted))
    array = fromComponents(toArray(c, array).dtype, shape, {component});
  return Tuple(arrays);
}

/// The op takes the axes as they lie in memory, and so does its result. That is
/// divided `roots` times by the root of the signal's length.
Array transformed(Context &c, const Call &call, const Array &a, unsigned axis,
                  const Expr &length, bool isInverse, ScalarKind kind,
                  const Expr &extent) {
  std::optional<Expr> scale;
  if (int64_t roots = toConstant(c, call["roots"], "a transform's norm")) {
    Expr divisor = Expr::get(ExprKind::FFromInt, {length});
    if (roots == 1)
      divisor = Expr::get(ExprKind::FSqrt, {divisor});
    scale = Expr::get(ExprKind::FDiv, {Expr::real(1), divisor});
  }
  Axes order = orderLike(a);
  Array input = permute(a, order);
  unsigned place = llvm::find(order, axis) - order.begin();
  Exprs shape = splice(input.shape, place, 1, {extent});
  Array result = fromComponents(kind, shape,
                                c.builder.fft(toComponents(c, input), place,
                                              isInverse, scale, kind, shape));
  return copy(c, placeAxes(result, splice(a.shape, axis, 1, {extent}), order),
              order);
}

Value fft(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  unsigned axis = toAxis(c, call["axis"], a.rank());
  Expr length = a.shape[axis];
  return transformed(c, call, a, axis, length, toFlag(c, call["inverse"]),
                     promote(a.dtype.scalar(), ScalarKind::Complex64),
                     isComplex(a.dtype.scalar()) ? length
                                                 : floorDiv(length, 2) + 1);
}

Value irfft(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  unsigned axis = toAxis(c, call["axis"], a.rank());
  Expr length = toInteger(c, call["n"]);
  // The number of bins may have been spelt in another way.
  a = sliceAxis(a, axis, 0, floorDiv(length, 2) + 1);
  return transformed(c, call, a, axis, length, /*isInverse=*/true,
                     realKind(a.dtype.scalar()), length);
}

Value solve(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]), b = toArray(c, call["b"]);
  Exprs shape = splice(a.shape, a.rank() - 1, 1, {b.shape.back()});
  ComponentArrays matrix = square(c, a);
  return fromComponents(b.dtype, shape,
                        c.builder.solve(matrix, spelt(c, b, shape)));
}

Value lu(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  auto [factors, signs] = c.builder.lu(square(c, a));
  a.shape.back() = a.shape.end()[-2];
  return Tuple({fromComponents(a.dtype, a.shape, factors),
                fromComponents(ScalarKind::Int64,
                               splice(a.shape, a.rank() - 2, 2), signs)});
}

Value cholesky(Context &c, const Call &call) {
  Array a = toArray(c, call["a"]);
  ComponentArrays factor = c.builder.cholesky(square(c, a));
  a.shape.back() = a.shape.end()[-2];
  return fromComponents(a.dtype, a.shape, factor);
}

Value factorize(Context &c, const Call &call) {
  const std::string &routine = *call["routine"].as<std::string>();
  Array a = toArray(c, call["a"]);
  Expr rows = a.shape.end()[-2], columns = a.shape.back();
  ComponentArrays matrix =
      routine.starts_with("eig") ? square(c, a) : toComponents(c, a);
  Values factors;
  for (auto [parts, shape] :
       c.builder.factorize(routine, matrix, toFlag(c, call["vectors"]),
                           toFlag(c, call["full"]))) {
    ScalarKind kind = parts[0].kind;
    Array factor = fromComponents(
        parts.size() == 2 ? promote(kind, ScalarKind::Complex64) : kind, shape,
        parts);
    for (Expr &extent : shape)
      if (extent == min(rows, columns))
        extent = minNow(c, rows, columns);
    factors.emplace_back(
        fromComponents(factor.dtype, shape, spelt(c, factor, shape)));
  }
  return Tuple(factors);
}

/// `test` is a function that says whether the values are real.
Value predictReal(Context &c, const Call &call) {
  return Host::boolean(c.speculation.predictReal(
      c, [&] { return toInteger(c, c.invoke(call["test"], {})); }));
}

} // namespace

// No program can spell these names. Prelude.cpp gives its own files the prefix.
Section compositeSection() {
  return {"",
          {{"<ops>.sort", "arrays, ranks", sort},
           {"<ops>.fft", "a, axis, inverse, roots", fft},
           {"<ops>.irfft", "a, n, axis, roots", irfft},
           {"<ops>.solve", "a, b", solve},
           {"<ops>.lu", "a", lu},
           {"<ops>.factorize", "routine, a, vectors, full", factorize},
           {"<ops>.cholesky", "a", cholesky},
           {"<ops>.predict_real", "test", predictReal},
           {"<ops>.real_eigenvalues", "=", [](Context &c, const Call &) {
              return Host::boolean(c.speculation.realEigenvalues);
            }}}};
}

} // namespace arrjit::frontend
