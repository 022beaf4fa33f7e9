// The array dialect's verifiers and folder.

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Dialect/Kernel/IR/Subscripts.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"
#include "arrjit/Support/DType.h"

using namespace mlir;

namespace arrjit::array {
namespace {

/// Checks that `exprs` use only the indices of an array of this rank.
LogicalResult verifyRank(Operation *op, ArrayRef<Expr> exprs, size_t rank) {
  for (const Expr &expr : exprs)
    if (expr.hasOperands() ||
        (!expr.indices().empty() && expr.indices().back() >= rank))
      return op->emitOpError("has '")
             << expr.str() << "' where there are " << rank << " indices";
  return success();
}

LogicalResult verifyHost(Operation *op, ArrayRef<Expr> exprs) {
  return verifyRank(op, exprs, 0);
}

template <typename OpT> LogicalResult verifyAccess(OpT op, size_t rank) {
  ArrayRef<Expr> subscripts = op.getSubscripts().value_or(ArrayRef<Expr>());
  return success(succeeded(verifyRank(op, op.getOffset(), rank)) &&
                 succeeded(verifyRank(op, subscripts, rank)) &&
                 succeeded(kernel::verifySubscripts(op)));
}

LogicalResult verifyShapes(Operation *op, ValueRange arrays,
                           ArrayRef<Expr> shape) {
  for (Value array : arrays)
    if (shapeOf(array) != shape)
      return op->emitOpError("has ")
             << array.getType() << " where the extents must be "
             << kernel::ExprListAttr::get(op->getContext(), shape.vec());
  return success();
}

SmallVector<Type> elementTypes(ValueRange arrays) {
  return llvm::map_to_vector(
      arrays, [](Value array) { return typeOf(array).getElementType(); });
}

/// What a reduction and a scan have in common.
template <typename OpT>
LogicalResult verifyReduction(OpT op, ArrayRef<int64_t> axes,
                              bool hasSeeds = false) {
  SmallVector<Type> types = elementTypes(op.getResults()), inputs = types;
  if (hasSeeds)
    inputs.append(types);
  if (types.empty() || inputs != elementTypes(op.getInputs()))
    return op.emitOpError("needs a result of the same type for each input");
  ArrayRef<Expr> shape = shapeOf(op.getInputs().front());
  int64_t previous = -1;
  for (int64_t axis : axes) {
    if (axis <= previous || axis >= static_cast<int64_t>(shape.size()))
      return op.emitOpError("has the misplaced axis ") << axis;
    previous = axis;
  }
  return success(
      succeeded(verifyShapes(op, op.getInputs(), shape)) &&
      succeeded(kernel::verifyIdentities(op, op.getIdentities(), types)) &&
      succeeded(kernel::verifyCombiner(op, op.getCombiner(), types)));
}

LogicalResult verifyControl(Operation *control, const Expr &condition) {
  for (Region &region : control->getRegions())
    for (Operation &op : region.front())
      for (Value operand : op.getOperands())
        if (isa<ArrayType>(operand.getType()) &&
            operand.getParentRegion() != &region)
          return op.emitOpError("uses an array from another block");
  return verifyHost(control, condition);
}

LogicalResult verifyDType(Operation *op, StringRef text) {
  try {
    DType::parse(text);
  } catch (const Error &error) {
    return op->emitOpError("has a bad dtype: ") << error.message;
  }
  return success();
}

} // namespace

LogicalResult ArgumentOp::verify() { return verifyHost(*this, getSpan()); }
LogicalResult AllocOp::verify() { return verifyHost(*this, getBytes()); }

LogicalResult InitializeOp::verify() {
  auto alloc = getBuffer().getDefiningOp<AllocOp>();
  if (!alloc || alloc->getNextNode() != *this ||
      !alloc.getBytes().is(static_cast<int64_t>(getContents().size())))
    return emitOpError("must follow an allocation of its contents' size");
  return success();
}

LogicalResult ReferenceOp::verify() {
  return verifyHost(*this, {getSpan(), getAddress()});
}

LogicalResult ReadOp::verify() {
  return verifyAccess(*this, getType().getRank());
}

LogicalResult WriteOp::verify() {
  return verifyAccess(*this, typeOf(getInput()).getRank());
}

LogicalResult MapOp::verify() {
  if (failed(verifyHost(*this, getShape())) ||
      failed(verifyShapes(*this, getInputs(), getShape())) ||
      failed(verifyShapes(*this, getResults(), getShape())))
    return failure();
  if (!llvm::equal(getBody()->getArgumentTypes(), elementTypes(getInputs())))
    return emitOpError("needs a body that takes an element of each input");
  WalkResult walk = getBodyRegion().walk([&](Operation *op) {
    bool valid = true;
    kernel::forEachExpr(op, [&](const Expr &expr) {
      valid &=
          expr.indices().empty() || expr.indices().back() < getShape().size();
    });
    for (Value operand : op->getOperands())
      valid &= isa<kernel::BufferType>(operand.getType()) ||
               getBodyRegion().isAncestor(operand.getParentRegion());
    return valid ? WalkResult::advance() : WalkResult::interrupt();
  });
  if (walk.wasInterrupted())
    return emitOpError("uses an index or a value from outside its body");
  return kernel::verifyYield(*this, *getBody(), elementTypes(getResults()));
}

LogicalResult ViewOp::verify() {
  ArrayType input = typeOf(getInput());
  if (input.getElementType() != getType().getElementType())
    return emitOpError("cannot change the element type");
  if (getMap().size() != input.getRank())
    return emitOpError("needs an expression for each axis of its input");
  return verifyRank(*this, getMap(), getType().getRank());
}

OpFoldResult ViewOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType() &&
      llvm::equal(getMap(), indexRange(0, getType().getRank())))
    return getInput();
  auto inner = getInput().getDefiningOp<ViewOp>();
  if (!inner)
    return {};
  ExprList composed;
  for (const Expr &expr : inner.getMap())
    composed.push_back(expr.at(getMap()));
  setMap(composed);
  getInputMutable().assign(inner.getInput());
  return getResult();
}

LogicalResult ChooseOp::verify() {
  if (getConditions().size() + 1 != getInputs().size())
    return emitOpError("needs a condition for each input but the last");
  return verifyRank(*this, getConditions(), getType().getRank());
}

LogicalResult ReduceOp::verify() {
  if (failed(verifyReduction(*this, getAxes(), getOrdered())))
    return failure();
  ExprList kept;
  for (auto [axis, extent] : llvm::enumerate(shapeOf(getInputs().front())))
    if (!llvm::is_contained(getAxes(), static_cast<int64_t>(axis)))
      kept.push_back(extent);
  return verifyShapes(*this, getResults(), kept);
}

LogicalResult ScanOp::verify() {
  if (failed(verifyReduction(*this, static_cast<int64_t>(getAxis()))))
    return failure();
  return verifyShapes(*this, getResults(), shapeOf(getInputs().front()));
}

LogicalResult ForOp::verify() {
  return success(succeeded(verifyHost(*this, {getLower(), getUpper()})) &&
                 succeeded(verifyHost(*this, getInitialValues())) &&
                 succeeded(verifyControl(*this, getCondition().value_or(1))));
}

LogicalResult NextOp::verify() { return verifyHost(*this, getValues()); }

LogicalResult WhileOp::verify() { return verifyControl(*this, getCondition()); }
LogicalResult IfOp::verify() { return verifyControl(*this, getCondition()); }

LogicalResult AssignOp::verify() {
  if (getVariables().size() != getValues().size() ||
      !llvm::all_of(getVariables(), [](const Expr &variable) {
        return variable.kind() == ExprKind::Variable;
      }))
    return emitOpError("needs a variable for each value");
  if (getNumOperands() % 2 != 0 ||
      !llvm::all_of(getReferences(), [](Value buffer) {
        return buffer.getDefiningOp<ReferenceOp>();
      }))
    return emitOpError("needs a reference for each source");
  return verifyHost(*this, getValues());
}

SmallVector<Block *> stepBlocks(ProgramOp program) {
  SmallVector<Block *> blocks = {program.getBody()};
  for (size_t k = 0; k < blocks.size(); ++k)
    for (Operation &op : *blocks[k])
      if (isa<ForOp, WhileOp, IfOp>(op))
        for (Region &region : op.getRegions())
          blocks.push_back(&region.front());
  return llvm::to_vector(llvm::reverse(blocks));
}

LogicalResult CheckOp::verify() {
  if (failed(verifyHost(*this, getCondition())))
    return failure();
  return kernel::verifyMessage(*this, getKind(), getDetails());
}

LogicalResult FetchOp::verify() {
  if (getBytes() == 0 || getBytes() > 8)
    return emitOpError("reads 1 to 8 bytes");
  return verifyAccess(*this, 0);
}

LogicalResult ResultOp::verify() {
  if (getShape().size() != getStrides().size())
    return emitOpError("needs a stride for each extent");
  return success(succeeded(verifyHost(*this, getOffset())) &&
                 succeeded(verifyHost(*this, getShape())) &&
                 succeeded(verifyHost(*this, getStrides())) &&
                 succeeded(verifyDType(*this, getDtype())));
}

LogicalResult HostResultOp::verify() {
  if (failed(verifyHost(*this, getWords())))
    return failure();
  return verifyDType(*this, getDtype());
}

LogicalResult LaunchOp::verify() {
  const Launch &launch = getLaunch().getValue();
  for (const Launch::Parameter &parameter : launch.parameters) {
    if (parameter.isBuffer() && parameter.buffer >= getBuffers().size())
      return emitOpError("passes a buffer that it does not have");
    if (failed(verifyHost(*this, parameter.value)))
      return failure();
  }
  if (llvm::any_of(launch.written, [&](unsigned number) {
        return number >= getBuffers().size();
      }))
    return emitOpError("writes a buffer that it does not have");
  return verifyHost(*this, {launch.units, launch.grain, launch.bytesMoved});
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &tables) {
  if (!tables.lookupNearestSymbolFrom(*this, getKernel()))
    return emitOpError("names the unknown function ") << getKernel();
  return success();
}

LogicalResult CheckFaultsOp::verify() {
  for (const Message &message : getFaults().getValue().messages)
    if (failed(kernel::verifyMessage(*this, message.kind, message.details)))
      return failure();
  return success();
}

LogicalResult ReleaseOp::verify() {
  if (getBuffer().getDefiningOp<ArgumentOp>())
    return emitOpError("cannot release an argument");
  return success();
}

} // namespace arrjit::array
