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

/// A number that divides every stride of both.
Expr commonPeriod(const Lattice &a, const Lattice &b) {
  ExprList strides = a.strides;
  llvm::append_range(strides, b.strides);
  if (!strides.empty() && llvm::all_equal(strides))
    return strides.front();
  int64_t divisor = 0;
  for (const Expr &stride : strides)
    for (const Term &term : stride.terms())
      divisor = std::gcd(divisor, term.coefficient);
  return divisor;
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

  // Interleaved, as two fields or two columns are.
  Expr period = commonPeriod(*p, *q);
  Expr phase = mod(q->start - p->start, period);
  if (facts.holds(both(lt(0, period), both(le(p->bytes, phase),
                                           le(phase + q->bytes, period)))))
    return true;
  return facts.holds(
      either(le(p->end(), q->begin()), le(q->end(), p->begin())));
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
