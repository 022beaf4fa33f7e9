#include "arrjit/Dialect/Array/Aliasing.h"

#include "arrjit/Dialect/Kernel/Utils.h"

#include <numeric>

using namespace mlir;

namespace arrjit::array {
namespace {

/// A footprint as a start and one stride for each axis that it moves along.
struct Lattice {
  Expr start;
  ExprList strides;
  ExprList extents;
  int64_t bytes = 0;

  Expr bound(Expr (*pick)(const Expr &, const Expr &)) const {
    Expr total = start;
    for (auto [stride, extent] : llvm::zip(strides, extents))
      total = total + pick(0, stride * (extent - 1));
    return total;
  }
  Expr begin() const { return bound(min); }
  Expr end() const { return bound(max) + bytes; }
};

std::optional<Lattice> latticeOf(const Footprint &footprint) {
  if (!footprint.offset)
    return std::nullopt;
  Lattice lattice{footprint.offset->at(ExprList(footprint.shape.size())),
                  {},
                  {},
                  footprint.bytes};
  for (unsigned axis : footprint.offset->indices()) {
    std::optional<Expr> stride =
        footprint.offset->coefficient(Expr::index(axis));
    if (!stride || !stride->isHost())
      return std::nullopt;
    lattice.strides.push_back(*stride);
    lattice.extents.push_back(footprint.shape[axis]);
  }
  return lattice;
}

/// The condition that the two take turns, as two fields or two columns do.
Expr areInterleaved(const Lattice &a, const Lattice &b) {
  ExprList strides = a.strides;
  llvm::append_range(strides, b.strides);
  int64_t divisor = 0;
  for (const Expr &stride : strides)
    divisor = std::gcd(divisor, stride.constant().value_or(0));
  Expr period = divisor != 0 || strides.empty() ? divisor : strides.back();
  Expr phase = mod(b.start - a.start, period);
  Expr condition = both(le(a.bytes, phase), le(phase + b.bytes, period));
  for (const Expr &stride : strides)
    condition = both(condition, eq(0, mod(stride, period)));
  return condition;
}

} // namespace

Footprint Footprint::of(ReadOp read) {
  return {read.getBuffer(), read.getOffset(), read.getType().getShape(),
          kernel::bytesOf(read.getType().getElementType())};
}

Footprint Footprint::of(WriteOp write) {
  ArrayType type = typeOf(write.getInput());
  return {write.getBuffer(), write.getOffset(), type.getShape(),
          kernel::bytesOf(type.getElementType())};
}

Overlap overlapOf(Value bufferA, Value bufferB, Facts &facts) {
  if (bufferA == bufferB)
    return Overlap::SameStart;
  auto a = bufferA.getDefiningOp<ArgumentOp>();
  auto b = bufferB.getDefiningOp<ArgumentOp>();
  if (!a || !b)
    return Overlap::None;
  Expr overlap =
      Expr::leaf(HostOp::Overlap, std::min(a.getNumber(), b.getNumber()),
                 std::max(a.getNumber(), b.getNumber()));
  for (Overlap kind : {Overlap::None, Overlap::SameStart})
    if (facts.assume(eq(overlap, static_cast<int64_t>(kind))))
      return kind;
  return Overlap::Other;
}

bool areDisjoint(const Footprint &a, const Footprint &b, Facts &facts) {
  Overlap overlap = overlapOf(a.buffer, b.buffer, facts);
  if (overlap != Overlap::SameStart)
    return overlap == Overlap::None;
  std::optional<Lattice> p = latticeOf(a), q = latticeOf(b);
  if (!p || !q || p->start == q->start)
    return false;
  return facts.holds(
      either(areInterleaved(*p, *q),
             either(le(p->end(), q->begin()), le(q->end(), p->begin()))));
}

Expr spanOf(Value buffer) {
  if (auto argument = buffer.getDefiningOp<ArgumentOp>())
    return argument.getSpan();
  return buffer.getDefiningOp<AllocOp>().getBytes();
}

Expr addressOf(Value buffer) {
  if (auto argument = buffer.getDefiningOp<ArgumentOp>())
    return Expr::leaf(HostOp::Address, argument.getNumber());
  return 0;
}

} // namespace arrjit::array
