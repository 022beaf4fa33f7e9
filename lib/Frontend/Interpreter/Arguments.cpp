#include "Boundary.h"
#include "Core/Arrays.h"
#include "Core/Numbers.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace arrjit::frontend {
namespace {

/// A last axis up to this long is taken for channels or coordinates, and is
/// compiled in.
constexpr int64_t mostChannels = 4;

Expr magnitude(const Expr &value) { return max(value, -value); }

/// A storage's extents and strides.
class Layout {
public:
  Layout(Context &c, unsigned number, const ArgumentType &type,
         const std::vector<Annotation::Axis> &axes);

  Expr span() const;

  Exprs shape, strides;
  AxisOrder order;

private:
  Expr classifyExtent(unsigned axis);
  void classifyStrides();

  ShapeEnvironment &env;
  unsigned number;
  int64_t itemSize;
  Exprs magnitudes;
};

Layout::Layout(Context &c, unsigned number, const ArgumentType &type,
               const std::vector<Annotation::Axis> &axes)
    : shape(type.rank), strides(type.rank), order(type.rank), env(c.env),
      number(number), itemSize(type.dtype.size()), magnitudes(type.rank) {
  std::iota(order.begin(), order.end(), 0U);
  for (unsigned axis : order)
    shape[axis] = classifyExtent(axis);
  if (env.hasSample()) {
    classifyStrides();
    return;
  }
  for (auto [axis, promised] : llvm::enumerate(axes)) {
    auto position = static_cast<int64_t>(axis);
    if (promised.extent && env.assume(eq(shape[axis], *promised.extent)))
      shape[axis] = *promised.extent;
    strides[axis] = promised.contiguous
                        ? itemSize
                        : Expr::leaf(ExprKind::Stride, number, position);
    magnitudes[axis] = magnitude(strides[axis]);
  }
}

Expr Layout::classifyExtent(unsigned axis) {
  Expr extent = env.canonical(Expr::leaf(ExprKind::Extent, number, axis));
  bool isChannels = axis > 0 && axis + 1 == shape.size();
  if (!env.hasSample() || !env.guard(le(extent, isChannels ? mostChannels : 1)))
    return extent;
  int64_t value = env.peek(extent).value();
  return env.guard(eq(extent, value)) ? value : extent;
}

void Layout::classifyStrides() {
  if (llvm::is_contained(shape, Expr(0)))
    return;
  auto leaf = [&](unsigned axis) {
    return Expr::leaf(ExprKind::Stride, number, axis);
  };
  // An axis that does not move keeps its place in the order.
  AxisOrder moving;
  for (unsigned axis : order)
    if (!shape[axis].is(1) &&
        !(env.peek(leaf(axis)) == 0 && env.guard(eq(leaf(axis), 0))))
      moving.push_back(axis);
  AxisOrder sorted = moving;
  llvm::sort(sorted, [&](unsigned a, unsigned b) {
    return std::pair(env.peek(magnitude(leaf(a))), b) >
           std::pair(env.peek(magnitude(leaf(b))), a);
  });
  for (auto [place, axis] : llvm::zip(moving, sorted))
    order[place] = axis;

  // Writing a dense stride as a product lets the axes be merged later.
  Expr dense = itemSize, denseMagnitude = itemSize, previous = 1;
  for (unsigned axis : llvm::reverse(sorted)) {
    Expr stride = leaf(axis);
    if (env.guard(eq(stride, dense)) || env.guard(eq(stride, -dense))) {
      strides[axis] = env.guard(eq(stride, dense)) ? dense : -dense;
      magnitudes[axis] = denseMagnitude;
    } else {
      strides[axis] = stride;
      magnitudes[axis] = magnitude(stride);
      // A call that orders its axes otherwise deserves its own variant.
      env.decide(le(previous, magnitudes[axis]));
    }
    previous = magnitudes[axis];
    dense = strides[axis] * shape[axis];
    denseMagnitude = magnitudes[axis] * shape[axis];
  }
}

Expr Layout::span() const {
  if (llvm::is_contained(shape, Expr(0)))
    return 0;
  Expr bytes = itemSize;
  for (auto [extent, stride] : llvm::zip(shape, magnitudes))
    bytes = bytes + stride * (extent - 1);
  return bytes;
}

/// Some bytes of a scalar argument, with others above them.
Expr bytesAt(unsigned number, int64_t offset, int64_t size, bool swapped) {
  if (!swapped && offset % 8 + size <= 8)
    return Expr::get(
        ExprKind::Shr,
        {Expr::leaf(ExprKind::Scalar, number, offset / 8), 8 * (offset % 8)});
  Expr bits = 0;
  for (int64_t byte = 0; byte < size; ++byte) {
    Expr low = bytesAt(number, offset + byte, 1, false);
    int64_t shift = 8 * (swapped ? size - 1 - byte : byte);
    bits = Expr::get(
        ExprKind::Or,
        {bits, Expr::get(ExprKind::Shl,
                         {Expr::get(ExprKind::And, {low, 0xff}), shift})});
  }
  return bits;
}

/// The bits of each scalar in the argument's Element.
Exprs scalarBits(unsigned number, const DType &dtype) {
  std::vector<Leaf> leaves = leavesOf(dtype);
  Exprs bits;
  for (const Slot &slot : slotsOf(dtype)) {
    const Leaf &leaf = leaves[slot.leaf];
    int64_t offset = std::inner_product(slot.index.begin(), slot.index.end(),
                                        leaf.strides.begin(), leaf.offset);
    bits.push_back(
        bytesAt(number, offset, scalarSize(leaf.kind), leaf.swapped));
    if (leaf.kind == ScalarKind::Bool)
      bits.back() = ne(Expr::get(ExprKind::And, {bits.back(), 0xff}), 0);
  }
  return bits;
}

} // namespace

Array arrayArgument(Context &c, unsigned number, const ArgumentType &type,
                    const std::vector<Annotation::Axis> &axes,
                    const std::string &name) {
  if (type.rank > limits::rank)
    c.fail(ErrorKind::Limit, "'" + name + "' passes the limit of " +
                                 std::to_string(limits::rank) + " dimensions");
  Layout layout(c, number, type, axes);
  Exprs map = indexRange(0, type.rank);
  auto storage = std::make_shared<Storage>(
      Storage{type.dtype, layout.shape, layout.order});
  if (!c.env.hasSample() && !(axes.size() == 2 && axes.back().contiguous))
    storage->orderIs = OrderIs::Varying;
  storage->buffer = c.builder.argument(number, layout.span());
  storage->argument = number;
  c.speculation.arguments.push_back(storage->buffer);
  for (unsigned axis = 0; axis < type.rank; ++axis) {
    storage->offset = storage->offset + layout.strides[axis] * map[axis];
    if (layout.strides[axis].is(0))
      map[axis] = 0;
    if (axes.size() != type.rank || !axes[axis].contiguous)
      continue;
    Expr stride = Expr::leaf(ExprKind::Stride, number, axis);
    c.require(
        either(eq(stride, type.dtype.size()),
               either(le(layout.shape[axis], 1), eq(product(layout.shape), 0))),
        {ErrorKind::Value,
         "axis " + std::to_string(axis) + " of '" + escaped(name) +
             "' must be contiguous, but its stride is {} bytes",
         {stride}});
  }
  Array array = view(wholeOf(storage), layout.shape, map);
  array.isView = false;
  return array;
}

Value scalarArgument(Context &c, unsigned number, const ArgumentType &type) {
  requireLocalSize(c, type.dtype, {});
  ScalarKind kind = type.dtype.scalar();
  Exprs bits = scalarBits(number, type.dtype);
  if (type.dtype.isRecord() || isHalf(kind)) {
    std::vector<Leaf> leaves = leavesOf(type.dtype);
    Array scalar = mapArrays(c, {}, {}, [&](const Elements &) {
      Element element{nativeOrder(type.dtype)};
      for (auto [slot, word] : llvm::zip(slotsOf(type.dtype), bits))
        element.scalars.push_back(
            c.builder.value(word, leaves[slot.leaf].kind));
      return Elements{element};
    })[0];
    // A store into a record would not reach the caller's.
    scalar.readOnly = type.dtype.isRecord();
    return scalar;
  }
  if (isInteger(kind) && type.kind != ArgumentKind::Weak)
    return castHost(c, {kind, false, bits[0]}, kind).value();
  if (realKind(kind) == ScalarKind::Float32)
    for (Expr &part : bits)
      part = Expr::get(ExprKind::FFromSingle, {part});
  bits.resize(2);
  return Host{kind, type.kind == ArgumentKind::Weak, bits[0], bits[1]};
}

} // namespace arrjit::frontend
