// The kernel dialect's verifiers and folder.

#include "arrjit/Dialect/Kernel/IR/Subscripts.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

LogicalResult verifySpace(Operation *op) {
  Space space = Space::of(op);
  if (space.indices.size() != space.extents.size())
    return op->emitOpError("needs one extent for each index");
  for (const Expr &index : space.indices)
    if (index.kind() != ExprKind::Index ||
        llvm::count(space.indices, index) > 1)
      return op->emitOpError("needs distinct indices, but has '")
             << index.str() << "'";
  return success();
}

LogicalResult verifyOperands(Operation *op, const Expr &expr, size_t count) {
  bool inRange = true;
  if (expr.hasOperands())
    expr.walk([&](const Expr &part) {
      inRange &= part.kind() != ExprKind::Operand ||
                 static_cast<size_t>(part.immediate(0)) < count;
    });
  if (!inRange)
    return op->emitOpError("names an operand that it does not have");
  return success();
}

/// Checks that each index is bound once, around all its uses.
LogicalResult verifyScope(Operation *op, SmallVector<unsigned> bound) {
  std::optional<unsigned> unbound;
  forEachExpr(op, [&](const Expr &expr) {
    for (unsigned number : expr.indices())
      if (!llvm::is_contained(bound, number))
        unbound = number;
  });
  if (unbound)
    return op->emitOpError("uses the index i")
           << *unbound << ", which nothing around it binds";
  if (isa<GridOp, LoopOp>(op))
    for (const Expr &index : Space::of(op).indices) {
      if (llvm::is_contained(bound, index.indices().front()))
        return op->emitOpError("binds '") << index.str() << "' again";
      bound.push_back(index.indices().front());
    }
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      if (failed(verifyScope(&inner, bound)))
        return failure();
  return success();
}

template <typename OpT> LogicalResult verifyAccess(OpT op) {
  size_t positions = op.getPositions().size();
  for (const Expr &subscript : op.getSubscripts().value_or(ArrayRef<Expr>()))
    if (failed(verifyOperands(op, subscript, positions)))
      return failure();
  if (failed(verifySubscripts(op)))
    return failure();
  return verifyOperands(op, op.getOffset(), positions);
}

} // namespace

LogicalResult GridOp::verify() {
  if (!llvm::all_of(getExtents(), [](const Expr &e) { return e.isHost(); }))
    return emitOpError("has an extent that the host cannot compute");
  return verifySpace(*this);
}

LogicalResult GridOp::verifyRegions() { return verifyScope(*this, {}); }

LogicalResult LoopOp::verify() {
  if (failed(verifySpace(*this)) ||
      failed(verifyYield(*this, *getBody(), getResultTypes())) ||
      failed(verifyIdentities(*this, getIdentities(), getResultTypes())))
    return failure();
  if (getIndices().empty())
    return emitOpError("needs an index");
  if (isOrdered() && getSeeds().getTypes() != getResultTypes())
    return emitOpError("needs a seed of the same type for each result");
  const LoopConfig &config = configOf(*this);
  if (config.unrolled &&
      (getExtents().size() > 1 || !getExtents().front().constant()))
    return emitOpError("can be unrolled only along one constant extent");
  if (config.partLength.has_value() != config.wholeLength.has_value())
    return emitOpError("needs the lengths of both the part and the whole");
  if (getNumResults() == 0)
    return success();
  return verifyCombiner(*this, getCombiner(), getResultTypes());
}

LogicalResult ScanOp::verify() {
  if ((*this)->getParentOfType<LoopOp>().getIndices().size() != 1)
    return emitOpError("must be in a loop with one index");
  if (getInputs().getTypes() != getResultTypes() ||
      (!getSeeds().empty() && getSeeds().getTypes() != getResultTypes()))
    return emitOpError("needs inputs, seeds and results of the same types");
  if (failed(verifyIdentities(*this, getIdentities(), getResultTypes())))
    return failure();
  return verifyCombiner(*this, getCombiner(), getResultTypes());
}

LogicalResult LookBackOp::verify() {
  if ((*this)->getParentOfType<GridOp>().getIndices().empty())
    return emitOpError("must be in a grid with an index");
  TypeRange types = getInputs().getTypes();
  SmallVector<Type> twice(types);
  llvm::append_range(twice, types);
  if (!llvm::equal(twice, getResultTypes()))
    return emitOpError(
        "needs its inputs' types twice, as those of its results");
  if (failed(verifyIdentities(*this, getIdentities(), types)))
    return failure();
  return verifyCombiner(*this, getCombiner(), types);
}

LogicalResult ValueOp::verify() { return verifyOperands(*this, getExpr(), 0); }

OpFoldResult ValueOp::fold(FoldAdaptor) {
  std::optional<int64_t> value = getExpr().constant();
  if (!value)
    return {};
  APInt bits = APInt(64, *value).trunc(getType().getIntOrFloatBitWidth());
  if (auto type = dyn_cast<FloatType>(getType()))
    return FloatAttr::get(type, APFloat(type.getFloatSemantics(), bits));
  return IntegerAttr::get(getType(), bits);
}

LogicalResult LoadOp::verify() { return verifyAccess(*this); }
LogicalResult StoreOp::verify() { return verifyAccess(*this); }

LogicalResult UpdateOp::verify() {
  if (failed(verifyAccess(*this)))
    return failure();
  return verifyCombiner(*this, getCombiner(), getValue().getType());
}

LogicalResult FaultOp::verify() {
  return verifyMessage(*this, getKind(), getDetails());
}

LogicalResult CallOp::verify() {
  size_t buffers =
      llvm::count_if(getInputs().getTypes(), llvm::IsaPred<BufferType>);
  if (!llvm::all_of(ValueRange(getInputs()).take_back(buffers).getTypes(),
                    llvm::IsaPred<BufferType>))
    return emitOpError("needs its buffers last");
  if (getOffsets().value_or(ArrayRef<Expr>()).size() != buffers ||
      getSizes().value_or(ArrayRef<Expr>()).size() != buffers ||
      getWrites().value_or(ArrayRef<bool>()).size() != buffers)
    return emitOpError("needs an offset, a size and a flag for each buffer");
  return success();
}

void CallOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (!getOnce() && !getOffsets())
    return;
  effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
}

} // namespace arrjit::kernel
