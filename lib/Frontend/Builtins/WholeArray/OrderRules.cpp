// NumPy's orders follow from how each function happens to allocate its result,
// which the comments here give.

#include "OrderRules.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace arrjit::frontend {
namespace {

using Order = std::optional<AxisOrder>;
using Rule = std::function<Order(Context &, const Call &, const Array &)>;

Array operand(Context &c, const Call &call, size_t position) {
  return compute(c, "asarray", {call.bound[position].second});
}

Order inCOrder(Context &, const Call &, const Array &result) {
  return axisRange(0, result.rank());
}

/// `empty_like(a)`.
Order likeOperand(Context &c, const Call &call, const Array &) {
  return orderLike(operand(c, call, 0));
}

/// Fortran order for an operand that is dense in it, and otherwise C order.
Order inFortranOrC(Context &c, const Call &call, const Array &result) {
  Array a = operand(c, call, 0);
  AxisOrder order = axisRange(0, result.rank());
  if (!llvm::is_sorted(commonOrder({a})) &&
      c.env.guardEstimate(contiguity(c, compute(c, "transpose", {a}))))
    std::ranges::reverse(order);
  return order;
}

/// `dot` with a scalar is a ufunc, unless BLAS takes it.
Order ofDot(Context &c, const Call &call, const Array &result) {
  Array a = operand(c, call, 0), b = operand(c, call, 1);
  bool isBLAS = result.rank() == 2 && !isHalf(result.dtype.scalar()) &&
                categoryOf(result.dtype.scalar()) >= Category::Float;
  if ((a.rank() > 0 && b.rank() > 0) || isBLAS)
    return inCOrder(c, call, result);
  const Array &scaled = a.rank() > 0 ? a : b;
  return scaled.dtype == result.dtype ? commonOrder({scaled})
                                      : orderLike(scaled);
}

/// A generalised ufunc orders the axes of its stacks as a ufunc would, and puts
/// its own inside them in C order. Operand k has `cores[k]` of those.
Rule stacked(const std::vector<size_t> &cores) {
  return [cores](Context &c, const Call &call, const Array &result) -> Order {
    std::vector<Array> stacks;
    size_t rank = 0;
    for (auto [position, core] : llvm::enumerate(cores)) {
      Array stack = operand(c, call, position);
      if (call.has("axis"))
        stack = compute(c, "moveaxis", {stack, call["axis"], integer(-1)});
      for (size_t k = std::min(core, stack.rank()); k > 0; --k)
        stack = fixAxis(stack, stack.rank() - 1, 0);
      rank = std::max(rank, stack.rank());
      stacks.push_back(stack);
    }
    for (Array &stack : stacks)
      stack = atLeast(stack, rank);
    AxisOrder order = commonOrder(stacks);
    llvm::append_range(order, axisRange(rank, result.rank() - rank));
    return order;
  };
}

/// `where(tri(...), m, 0)`.
Order ofTriangle(Context &c, const Call &call, const Array &result) {
  size_t rank = result.rank();
  Array mask = fromComponents(
      ScalarKind::Bool, splice(result.shape, 0, rank - 2), ComponentArrays(1));
  return commonOrder({atLeast(mask, rank), atLeast(operand(c, call, 0), rank)});
}

/// A C array of vectors, whose last axis is then moved.
Order ofCross(Context &c, const Call &call, const Array &result) {
  // Vectors of two elements give no axis.
  if (result.rank() <
      std::max(operand(c, call, 0).rank(), operand(c, call, 1).rank()))
    return inCOrder(c, call, result);
  unsigned axis =
      toAxis(c, call[call.has("axis") ? "axis" : "axisc"], result.rank());
  AxisOrder order = otherAxes({axis}, result.rank());
  order.push_back(axis);
  return order;
}

/// A product with a pair of axes for each of the result's, and its reshape.
Order ofKron(Context &c, const Call &call, const Array &result) {
  size_t rank = result.rank();
  std::vector<Array> factors;
  for (unsigned side : {0, 1}) {
    Axes others;
    for (unsigned axis = 0; axis < rank; ++axis)
      others.push_back(2 * axis + 1 - side);
    factors.push_back(
        insertAxes(atLeast(operand(c, call, side), rank), others));
  }
  AxisOrder order;
  std::optional<unsigned> previous;
  for (unsigned axis : commonOrder(factors)) {
    if (factors[axis % 2].shape[axis].is(1))
      continue;
    if (!llvm::is_contained(order, axis / 2))
      order.push_back(axis / 2);
    else if (previous != axis - 1 || axis % 2 == 0)
      return inCOrder(c, call, result);
    previous = axis;
  }
  llvm::append_range(order, otherAxes(order, rank));
  return order;
}

/// `repeat`, or a plain copy if nothing is repeated.
Order ofTile(Context &c, const Call &call, const Array &result) {
  Array a = atLeast(operand(c, call, 0), result.rank());
  AxisOrder order = orderLike(a);
  if (llvm::is_sorted(order) ||
      llvm::all_of(toIntegers(c, call.bound[1].second),
                   [&](const Expr &reps) { return c.env.guard(eq(reps, 1)); }))
    return order;
  return inCOrder(c, call, result);
}

/// Slices are copied, but several indices become a mask.
Order ofDelete(Context &c, const Call &call, const Array &result) {
  const Value &removed = call.bound[1].second;
  if (const auto *slice = removed.as<Slice>(); slice && !slice->isRange)
    return inFortranOrC(c, call, result);
  Array indices = operand(c, call, 1);
  if (indices.dtype != DType(ScalarKind::Bool) &&
      c.env.guard(eq(product(indices.shape), 1)))
    return inFortranOrC(c, call, result);
  unsigned axis = toAxis(c, call["axis"], result.rank());
  return orderOfGather(operand(c, call, 0), {axis}, result, {axis});
}

Order ofRound(Context &c, const Call &call, const Array &result) {
  if (result.dtype.isRecord())
    return std::nullopt;
  if (isComplex(result.dtype.scalar()))
    return likeOperand(c, call, result);
  Array a = operand(c, call, 0);
  if (llvm::is_sorted(commonOrder({a})))
    return std::nullopt;
  Expr decimals = toInteger(c, call.bound[1].second);
  if (c.env.guard(isInteger(a.dtype.scalar()) ? le(0, decimals)
                                              : eq(decimals, 0)))
    return std::nullopt;
  return inFortranOrC(c, call, result);
}

/// A reduction or scan of a copy, in which broadcast axes lie inmost.
Order ofCopy(Context &c, const Call &call, const Array &result) {
  Array a = operand(c, call, 0);
  AxisOrder order = orderLike(a);
  if (result.rank() == a.rank())
    return order;
  return restricted(order,
                    otherAxes(toAxes(c, call["axis"], a.rank()), a.rank()));
}

/// Only an array that may hold NaNs is copied to replace them.
Order withoutNaNs(Context &c, const Call &call, const Array &result) {
  if (categoryOf(laneKind(operand(c, call, 0).dtype)) < Category::Float ||
      call.has("where"))
    return std::nullopt;
  return ofCopy(c, call, result);
}

Order ofCount(Context &c, const Call &call, const Array &result) {
  if (operand(c, call, 0).dtype == DType(ScalarKind::Bool))
    return std::nullopt;
  return ofCopy(c, call, result);
}

/// Several axes are first merged by a reshape, which may copy in C order.
Order ofMedian(Context &c, const Call &call, const Array &result) {
  Array a = operand(c, call, 0);
  Axes axes = toAxes(c, call["axis"], a.rank());
  std::ranges::sort(axes);
  Exprs strides = byteStrides(a);
  std::erase_if(axes, [&](unsigned axis) { return a.shape[axis].is(1); });
  for (auto [outer, inner] :
       llvm::zip(axes, llvm::drop_begin(axes, !axes.empty())))
    if (!c.env.guard(eq(strides[outer], strides[inner] * a.shape[inner])))
      return inCOrder(c, call, result);
  return ofCopy(c, call, result);
}

/// `rule` for real numbers, of which NumPy makes up the imaginary part.
Rule ifReal(const Rule &rule) {
  return [rule](Context &c, const Call &call, const Array &result) -> Order {
    if (isComplex(laneKind(operand(c, call, 0).dtype)))
      return std::nullopt;
    return rule(c, call, result);
  };
}

/// A column of points times the steps, with that axis then moved.
Order ofSamples(Context &c, const Call &call, const Array &result) {
  size_t rank = result.rank();
  unsigned axis = call.has("axis") ? toAxis(c, call["axis"], rank) : 0;
  Axes others = otherAxes({axis}, rank);
  AxisOrder order = {axis};
  for (unsigned k : commonOrder({atLeast(operand(c, call, 0), rank - 1),
                                 atLeast(operand(c, call, 1), rank - 1)}))
    order.push_back(others[k]);
  return order;
}

/// The zeroth power is made like the matrix.
Order ofPower(Context &c, const Call &call, const Array &result) {
  if (llvm::is_sorted(orderLike(operand(c, call, 0))) ||
      !c.env.guard(eq(toInteger(c, call.bound[1].second), 0)))
    return std::nullopt;
  return likeOperand(c, call, result);
}

const llvm::StringMap<Rule> &rules() {
  static const llvm::StringMap<Rule> table = [] {
    llvm::StringMap<Rule> byName;
    for (const auto &[names, rule] :
         std::initializer_list<std::pair<llvm::StringRef, Rule>>{
             {"take compress select choose tensordot linalg.tensordot",
              inCOrder},
             {"nan_to_num unwrap", likeOperand},
             {"packbits unpackbits insert", inFortranOrC},
             {"dot inner", ofDot},
             {"matmul linalg.matmul linalg.solve", stacked({2, 2})},
             {"linalg.inv linalg.det linalg.slogdet linalg.cholesky "
              "linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh "
              "linalg.svd linalg.svdvals",
              stacked({2})},
             {"vecdot linalg.vecdot", stacked({1, 1})},
             {"matvec", stacked({2, 1})},
             {"vecmat", stacked({1, 2})},
             {"tril triu", ofTriangle},
             {"cross linalg.cross", ofCross},
             {"imag isreal", ifReal(inFortranOrC)},
             {"iscomplex", ifReal(inCOrder)},
             {"linspace logspace", ofSamples},
             {"linalg.matrix_power", ofPower},
             {"kron", ofKron},
             {"tile", ofTile},
             {"delete", ofDelete},
             {"round around", ofRound},
             {"nansum nanprod nanmean nanvar nanstd nancumsum nancumprod",
              withoutNaNs},
             {"count_nonzero", ofCount},
             {"median", ofMedian}})
      for (llvm::StringRef name : llvm::split(names, ' '))
        byName[name] = rule;
    return byName;
  }();
  return table;
}

} // namespace

AxisOrder restricted(const AxisOrder &order, const Axes &kept) {
  AxisOrder rest;
  for (unsigned axis : order)
    if (auto found = llvm::find(kept, axis); found != kept.end())
      rest.push_back(found - kept.begin());
  return rest;
}

// The indices' axes go outside the rest, which keep their order. With no rest,
// the indices keep theirs.
AxisOrder orderOfGather(const Array &array, const Axes &picked,
                        const Array &result, const Axes &pickAxes) {
  if (product(without(result.shape, pickAxes)).is(1))
    return commonOrder({result});
  AxisOrder order = pickAxes;
  Axes others = otherAxes(pickAxes, result.rank());
  for (unsigned k :
       restricted(orderLike(array), otherAxes(picked, array.rank())))
    order.push_back(others[k]);
  return order;
}

std::optional<AxisOrder> orderByRule(Context &c, const Call &call,
                                     const Array &result) {
  llvm::StringRef name = call.name;
  if (name.contains("fft.") && !name.ends_with("shift"))
    return name.starts_with("scipy.") ? inCOrder(c, call, result)
                                      : likeOperand(c, call, result);
  auto found = rules().find(name);
  return found == rules().end() ? std::nullopt : found->second(c, call, result);
}

} // namespace arrjit::frontend
