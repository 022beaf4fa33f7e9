#include "arrjit/Dialect/Kernel/Transforms/TailDuplication.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

/// Bounds a loop's checks times its ops, which is how much it may grow.
constexpr size_t mostCopiedOps = 2000;

bool isCheck(scf::IfOp branch) {
  return branch.getNumResults() == 0 &&
         !branch.thenBlock()->getOps<ReportOp>().empty();
}

/// Puts the ops from `first` on under a branch on `condition`, with a copy of
/// them where it is `rare`.
void duplicateTail(Operation *first, Value condition, bool rare) {
  Block *block = first->getBlock();
  Operation *yield = block->getTerminator();
  OpBuilder at(first);
  auto branch = scf::IfOp::create(at, first->getLoc(), yield->getOperandTypes(),
                                  condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  Block *usual = rare ? branch.elseBlock() : branch.thenBlock();
  usual->getOperations().splice(usual->end(), block->getOperations(),
                                first->getIterator(), block->end());
  at.setInsertionPointToEnd(rare ? branch.thenBlock() : branch.elseBlock());
  IRMapping mapping;
  for (Operation &op : *usual)
    at.clone(op, mapping);
  at.setInsertionPointToEnd(block);
  scf::YieldOp::create(at, first->getLoc(), branch.getResults());
}

void duplicateTails(Block &body) {
  auto checks = llvm::filter_to_vector(body.getOps<scf::IfOp>(), isCheck);
  size_t size = 0;
  bool isInnermost = true;
  body.walk([&](Operation *op) {
    ++size;
    isInnermost &= !isa<scf::ForOp, scf::WhileOp>(op);
  });
  if (checks.empty() || !isInnermost || checks.size() * size > mostCopiedOps)
    return;
  // Once a check has failed, a flag that the loop carries stays false.
  if (auto both = checks.front().getCondition().getDefiningOp<arith::AndIOp>())
    for (Value flag : both->getOperands())
      if (llvm::is_contained(body.getArguments(), flag))
        duplicateTail(&body.front(), flag, /*rare=*/false);
  for (scf::IfOp check : checks)
    duplicateTail(check, check.getCondition(), /*rare=*/true);
}

} // namespace

void duplicateTailsOfChecks(GridOp grid) {
  grid.walk([](Operation *op) {
    if (isa<scf::ForOp, scf::WhileOp>(op))
      duplicateTails(op->getRegions().back().front());
  });
}

} // namespace arrjit::kernel
