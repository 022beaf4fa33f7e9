// What lets a program see an array's order in memory, or step through that.

#include "Common.h"
#include "Core/OrderUse.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

/// byteStrides(), with those of the axes that no element depends on as well.
Exprs numPyStrides(Context &c, const Array &a) {
  requireExactOrder(c, a);
  const Storage &storage = *a.storage;
  Exprs strides = byteStrides(a);
  if (storage.argument && !a.isView && a.dtype == storage.dtype) {
    for (auto [axis, stride] : llvm::enumerate(strides))
      if (stride.is(0))
        stride = Expr::leaf(ExprKind::Stride, *storage.argument,
                            static_cast<int64_t>(axis));
    return strides;
  }
  bool isNew = !storage.argument && !a.isView;
  if (isNew && c.env.guard(eq(product(a.shape), 0)))
    return Exprs(a.rank());
  if (isNew && a.rank() == 1 && storage.orderIs == OrderIs::Known)
    return strides;
  for (auto [stride, extent] : llvm::zip_equal(strides, a.shape))
    if (extent.is(1) || llvm::is_contained(a.shape, Expr(0)))
      stride = unknownStride(c);
  return strides;
}

Value stridesOf(Context &c, const Call &call) {
  return integerTuple(numPyStrides(c, toArray(c, call["a"])));
}

/// The offsets of the lowest and the highest element.
std::pair<Expr, Expr> boundsOf(Context &c, const Expr &start,
                               const Exprs &shape, const Exprs &strides) {
  Expr low = start, high = start;
  for (auto [extent, stride] : llvm::zip_equal(shape, strides)) {
    // With this, no sum of 32 of them wraps around.
    constexpr int64_t farthest = int64_t{1} << 56;
    Expr most = floorDiv(farthest, max(extent, 1));
    c.require(both(le(-most, stride), le(stride, most)),
              {ErrorKind::Value, "a stride of {} is too large", {stride}});
    low = low + min(stride * (extent - 1), 0);
    high = high + max(stride * (extent - 1), 0);
  }
  return {low, high};
}

Value asStrided(Context &c, const Call &call) {
  Array x = toArray(c, call["x"]), whole = wholeOf(x.storage);
  if (x.dtype.isRecord() || x.dtype != whole.dtype)
    c.fail(ErrorKind::NotImplemented, "as_strided() takes an array of numbers, "
                                      "and not a part of each element");
  requireExactOrder(c, x);
  Exprs shape = call.has("shape") ? toShape(c, call["shape"]) : x.shape;
  Exprs strides =
      call.has("strides") ? toIntegers(c, call["strides"])
      : c.env.guard(contiguity(c, x))
          ? denseStrides(shape, axisRange(0, shape.size()), x.dtype.size())
          : numPyStrides(c, x);
  if (strides.size() != shape.size())
    c.fail(ErrorKind::Value, "mismatch in length of strides and shape");
  for (auto [stride, extent] : llvm::zip_equal(strides, shape))
    if (stride.hasVariables() &&
        (c.env.guard(eq(extent, 1)) || c.env.guard(eq(product(shape), 0))))
      stride = 0;
  materialize(c, x, "as_strided() steps through its memory");

  auto [low, high] = boundsOf(c, firstByte(x), shape, strides);
  auto [first, last] =
      boundsOf(c, firstByte(whole), whole.shape, byteStrides(whole));
  c.require(
      either(eq(product(shape), 0), both(lt(0, product(x.shape)),
                                         both(le(first, low), le(high, last)))),
      {ErrorKind::Value, "as_strided() would reach outside its array"});
  for (const Expr &stride : strides)
    c.require(eq(mod(stride, x.dtype.size()), 0),
              {ErrorKind::Value,
               "a stride of {} is not a whole number of elements",
               {stride}});
  Array result = overMemoryOf(x, shape, strides);
  result.storage->orderIs = OrderIs::Varying;
  result.readOnly = result.isView = true;
  return result;
}

} // namespace

Section strideSection() {
  return {
      "Strides",
      {{".strides", "a", stridesOf,
        "The bytes between neighbours along each axis."},
       {"lib.stride_tricks.as_strided as_strided",
        "x, shape=None, strides=None, subok=False, writeable=True", asStrided,
        "A read-only view at other strides. It is an error to reach outside "
        "the array that `x` is a view of."}}};
}

} // namespace arrjit::frontend
