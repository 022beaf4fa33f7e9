#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::array {

#define GEN_PASS_DEF_PREDICATESTORES
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

/// In simple instructions. Less takes no longer than a mispredicted branch.
constexpr int64_t leastCost = 16;

/// The choice that the store makes between a new value and what is there.
arith::SelectOp choiceOf(StoreOp store) {
  auto choice = store.getValue().getDefiningOp<arith::SelectOp>();
  auto old = choice ? choice.getFalseValue().getDefiningOp<LoadOp>() : nullptr;
  // Any byte but 0 is loaded as true, and stored as 1.
  return old && old.getBuffer() == store.getBuffer() &&
                 old.getOffset() == store.getOffset() &&
                 old.getPositions().empty() &&
                 old.getSwapped() == store.getSwapped() &&
                 !old.getType().isInteger(1)
             ? choice
             : nullptr;
}

void predicate(GridOp grid) {
  Block &body = *grid.getBody();
  auto store = body.empty() ? nullptr : dyn_cast<StoreOp>(body.back());
  arith::SelectOp choice = store ? choiceOf(store) : nullptr;
  if (!choice || !llvm::all_of(llvm::drop_end(body), [](Operation &op) {
        return !isa<LoopOp>(op) && (isa<LoadOp>(op) || isPure(&op));
      }))
    return;

  // What the mask needs stays outside the branch.
  llvm::SetVector<Operation *> outside;
  outside.insert(choice.getCondition().getDefiningOp());
  for (size_t k = 0; k < outside.size(); ++k)
    outside[k]->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (operand.getParentBlock() == &body)
          outside.insert(operand.getDefiningOp());
    });
  SmallVector<Operation *> inside;
  int64_t cost = 0;
  for (Operation &op : body) {
    if (outside.contains(&op) || &op == choice)
      continue;
    inside.push_back(&op);
    op.walk([&](Operation *each) { cost += costOf(each); });
  }
  if (cost < leastCost)
    return;

  OpBuilder at = OpBuilder::atBlockEnd(&body);
  auto branch = scf::IfOp::create(at, store.getLoc(), choice.getCondition());
  for (Operation *op : inside)
    op->moveBefore(branch.thenYield());
  choice.replaceAllUsesWith(choice.getTrueValue());
  choice.erase();
}

struct PredicateStores : impl::PredicateStoresBase<PredicateStores> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    if (!targetOf(program).isGPU())
      program.walk(predicate);
  }
};

} // namespace
} // namespace arrjit::array
