#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "llvm/ADT/SetVector.h"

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
    // An extent that shrinks with a counter may reach 0.
    for (auto [stride, extent] : llvm::zip(strides, extents))
      total =
          total + pick(0, stride * (extent.hasVariables() ? max(extent - 1, 0)
                                                          : extent - 1));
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

/// References that are set at once, and what they are given.
struct Binding {
  ValueRange references, sources;

  /// Null if it is not among them.
  Value sourceOf(Value reference) const {
    auto found = llvm::find(references, reference);
    return found == references.end() ? nullptr
                                     : sources[found - references.begin()];
  }
};

/// Those in which `buffer` is a reference or a source.
SmallVector<Binding> bindingsWith(Value buffer) {
  SmallVector<Binding> bindings;
  for (Operation *user : buffer.getUsers()) {
    if (auto assign = dyn_cast<AssignOp>(user))
      bindings.push_back({assign.getReferences(), assign.getSources()});
    if (auto loop =
            dyn_cast<ForOp>(isa<NextOp>(user) ? user->getParentOp() : user)) {
      bindings.push_back({loop.getReferences(), loop.getInitialBuffers()});
      bindings.push_back({loop.getReferences(), loop.getNext().getBuffers()});
    }
  }
  return bindings;
}

/// For two buffers that are in use at one point.
bool isDefinedBefore(Value a, Value b) {
  Operation *first = a.getDefiningOp();
  Operation *second =
      first->getBlock()->findAncestorOpInBlock(*b.getDefiningOp());
  return second && first->isBeforeInBlock(second);
}

/// Follows references back to what they were given. The earlier of two buffers
/// is fixed while the later is assigned, unless they are assigned together.
bool mayMeet(Value firstBuffer, Value secondBuffer, ShapeEnvironment &env) {
  llvm::SetVector<std::pair<Value, Value>> pairs;
  pairs.insert({firstBuffer, secondBuffer});
  for (size_t k = 0; k < pairs.size(); ++k) {
    auto [a, b] = pairs[k];
    if (a == b)
      return true;
    if (isDefinedBefore(b, a))
      std::swap(a, b);
    if (!b.getDefiningOp<ReferenceOp>()) {
      // Arguments come before all references, and an allocation is new.
      if (b.getDefiningOp<ArgumentOp>() && a.getDefiningOp<ArgumentOp>() &&
          overlapOf(a, b, env) != Overlap::None)
        return true;
      continue;
    }
    for (const Binding &binding : bindingsWith(b))
      if (Value source = binding.sourceOf(b)) {
        Value other = binding.sourceOf(a);
        pairs.insert({other ? other : a, source});
      }
  }
  return false;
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

Overlap overlapOf(Value bufferA, Value bufferB, ShapeEnvironment &env) {
  if (bufferA == bufferB)
    return Overlap::SameStart;
  if (bufferA.getDefiningOp<ReferenceOp>() ||
      bufferB.getDefiningOp<ReferenceOp>())
    return mayMeet(bufferA, bufferB, env) ? Overlap::Other : Overlap::None;
  auto a = bufferA.getDefiningOp<ArgumentOp>();
  auto b = bufferB.getDefiningOp<ArgumentOp>();
  if (!a || !b)
    return Overlap::None;
  Expr overlap =
      Expr::leaf(ExprKind::Overlap, std::min(a.getNumber(), b.getNumber()),
                 std::max(a.getNumber(), b.getNumber()));
  for (Overlap kind : {Overlap::None, Overlap::SameStart})
    if (env.assume(eq(overlap, static_cast<int64_t>(kind))))
      return kind;
  return Overlap::Other;
}

bool areDisjoint(const Footprint &a, const Footprint &b,
                 ShapeEnvironment &env) {
  Overlap overlap = overlapOf(a.buffer, b.buffer, env);
  if (overlap != Overlap::SameStart)
    return overlap == Overlap::None;
  std::optional<Lattice> p = latticeOf(a), q = latticeOf(b);
  if (!p || !q || p->start == q->start)
    return false;
  return env.guard(
      either(areInterleaved(*p, *q),
             either(le(p->end(), q->begin()), le(q->end(), p->begin()))));
}

Expr spanOf(Value buffer) {
  if (auto argument = buffer.getDefiningOp<ArgumentOp>())
    return argument.getSpan();
  if (auto reference = buffer.getDefiningOp<ReferenceOp>())
    return reference.getSpan();
  return buffer.getDefiningOp<AllocOp>().getBytes();
}

Expr addressOf(Value buffer) {
  if (auto argument = buffer.getDefiningOp<ArgumentOp>())
    return Expr::leaf(ExprKind::Address, argument.getNumber());
  if (auto reference = buffer.getDefiningOp<ReferenceOp>())
    return reference.getAddress();
  return 0;
}

SmallVector<Value> holdersOf(Value buffer) {
  llvm::SetVector<Value> holders;
  holders.insert(buffer);
  for (size_t k = 0; k < holders.size(); ++k)
    for (const auto &[references, sources] : bindingsWith(holders[k]))
      for (auto [reference, source] : llvm::zip(references, sources))
        if (source == holders[k])
          holders.insert(reference);
  return holders.takeVector();
}

bool holdsNumber(Value buffer) {
  auto alloc = buffer.getDefiningOp<AllocOp>();
  return alloc && !alloc.getZeroed() &&
         alloc.getBytes().constant().value_or(INT64_MAX) <= 16 &&
         llvm::all_of(buffer.getUsers(), llvm::IsaPred<ReadOp, WriteOp>);
}

} // namespace arrjit::array
