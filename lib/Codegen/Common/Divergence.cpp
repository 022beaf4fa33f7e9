#include "Common/Divergence.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace arrjit::codegen {

Divergence::Divergence(Operation *root, const LaneContext &context,
                       function_ref<Value(Value)> lookup) {
  if (context.width == 1)
    return;
  root->walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (!isa<kernel::BufferType>(operand.getType()) &&
          !root->isAncestor(operand.getParentRegion()->getParentOp()) &&
          widthOf(lookup(operand)) > 1)
        values.insert(operand);
  });
  for (size_t known = -1; known != values.size();) {
    known = values.size();
    root->walk([&](Operation *op) { visit(op, context); });
  }
}

void Divergence::flow(ValueRange from, ValueRange to, bool diverges) {
  for (auto [source, destination] : llvm::zip(from, to))
    if (diverges || contains(source))
      values.insert(destination);
}

void Divergence::visit(Operation *op, const LaneContext &context) {
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    for (Region &side : op->getRegions())
      if (!side.empty())
        flow(side.front().getTerminator()->getOperands(), op->getResults(),
             contains(branch.getCondition()));
    return;
  }
  // The lanes still inside a loop agree on a counter, whenever the others left.
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    flow(loop.getInitArgs(), loop.getRegionIterArgs());
    flow(loop.getYieldedValues(), loop.getRegionIterArgs());
    flow(loop.getRegionIterArgs(), loop.getResults(),
         contains(loop.getUpperBound()));
    return;
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    scf::ConditionOp test = loop.getConditionOp();
    flow(loop.getInits(), loop.getBeforeArguments());
    flow(loop.getYieldOp().getOperands(), loop.getBeforeArguments());
    flow(test.getArgs(), loop.getAfterArguments());
    flow(test.getArgs(), loop.getResults(), contains(test.getCondition()));
    return;
  }

  bool varies = llvm::any_of(op->getOperands(),
                             [&](Value operand) { return contains(operand); });
  kernel::forEachExpr(op, [&](const Expr &e) { varies |= context.varies(e); });
  // A reduction's accumulators are all vectors if anything in its loop is.
  if (isa<kernel::LoopOp, kernel::ScanOp>(op))
    varies |= !empty();
  if (varies)
    values.insert_range(op->getResults());
}

} // namespace arrjit::codegen
