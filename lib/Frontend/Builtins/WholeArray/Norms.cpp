// `linalg.norm`, of vectors and of matrices.

#include "Products.h"

#include <bit>
#include <cmath>

namespace arrjit::frontend {
namespace {

double toOrder(Context &c, const Value &order) {
  const auto *host = order.as<Host>();
  std::optional<Host> real =
      host ? castHost(c, *host, ScalarKind::Float64) : std::nullopt;
  if (!real)
    c.fail(ErrorKind::Value, "invalid norm order for vectors");
  return std::bit_cast<double>(toConstant(c, integer(real->re), "ord"));
}

/// The largest of no magnitudes is 0.
Value extremeSize(Context &c, const Call &call, const Value &sizes,
                  bool largest) {
  return c.call(largest ? "max" : "min", {sizes, call["axis"]},
                {{"keepdims", call["keepdims"]},
                 {"initial", largest ? integer(0) : Value()}});
}

/// The largest or smallest singular value, or sum of magnitudes in a column or
/// a row; or the sum of the singular values.
Value matrixNorm(Context &c, const Call &call, const Array &x) {
  Axes axes = toAxes(c, call["axis"], x.rank());
  const auto *name = call["ord"].as<std::string>();
  double order = call["ord"].is<Host>() ? toOrder(c, call["ord"]) : 0;
  bool isNuclear = name && *name == "nuc";
  if (axes.size() != 2)
    c.fail(ErrorKind::Value, "Improper number of dimensions to norm.");
  if (isNuclear || std::abs(order) == 2) {
    Axes last = otherAxes(axes, x.rank());
    llvm::append_range(last, axes);
    Array values = compute(c, "linalg.svdvals", {permute(x, last)});
    // They lie along the first of the two axes, for the caller's reduction.
    last.pop_back();
    Exprs shape = x.shape;
    shape[axes[0]] = values.shape.back();
    shape[axes[1]] = 1;
    values = placeAxes(values, shape, last);
    return isNuclear ? c.call("sum", {values, call["axis"]},
                              {{"keepdims", call["keepdims"]}})
                     : extremeSize(c, call, values, order > 0);
  }
  if (std::abs(order) != 1 && !std::isinf(order))
    c.fail(ErrorKind::Value, "Invalid norm order for matrices.");
  Value sums = c.call(
      "sum",
      {c.call("absolute", {x}), integer(axes[std::isinf(order) ? 1 : 0])},
      {{"keepdims", Host::boolean(1)}});
  return extremeSize(c, call, sums, order > 0);
}

} // namespace

Value norm(Context &c, const Call &call) {
  Array x = toArray(c, call["x"]);
  if (!x.dtype.isRecord() && categoryOf(x.dtype.scalar()) <= Category::Integer)
    x = toArray(c, x, c.defaultFloat());
  auto over = [&](std::string_view reduction, const Value &terms) {
    return c.call(reduction, {terms, call["axis"]},
                  {{"keepdims", call["keepdims"]}});
  };
  size_t axes = toAxes(c, call["axis"], x.rank()).size();
  const auto *name = call["ord"].as<std::string>();
  if (axes > 2 && (call.has("ord") || call.has("axis")))
    c.fail(ErrorKind::Value, "Improper number of dimensions to norm.");
  bool euclidean = !call.has("ord") || (axes == 2 && name && *name == "fro");
  if (!euclidean && axes != 1)
    return matrixNorm(c, call, x);
  double order = euclidean ? 2 : toOrder(c, call["ord"]);
  if (order == 2)
    return c.call("sqrt", {over("sum", squaredMagnitude(c, x))});

  Array sizes = compute(c, "absolute", {x});
  if (std::isinf(order))
    return extremeSize(c, call, sizes, order > 0);
  if (order == 1)
    return over("sum", sizes);
  if (order == 0)
    return toArray(c, over("count_nonzero", sizes), sizes.dtype);
  return c.call("power",
                {over("sum", c.call("power", {sizes, Host::real(order)})),
                 Host::real(1 / order)});
}

} // namespace arrjit::frontend
