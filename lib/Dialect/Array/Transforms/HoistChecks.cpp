#include "arrjit/Dialect/Array/Transforms/Passes.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_HOISTCHECKS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

bool isForeseen(CheckOp check) {
  return !check.getCondition().hasVariables() &&
         llvm::none_of(check.getDetails(), std::mem_fn(&Expr::hasVariables));
}

/// Whether it may raise an error, or the host would see that it was skipped.
bool mustComeFirst(Operation *step) {
  auto isSeen = [](Operation *op) {
    auto call = dyn_cast<LibraryCallOp>(op);
    return isa<CheckOp, CheckFaultsOp>(op) ||
                   (call && call.getRoutine() == "host")
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return !isa<ModuleOp>(step) && step->walk(isSeen).wasInterrupted();
}

struct HoistChecks : impl::HoistChecksBase<HoistChecks> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    Block &block = *program.getBody();
    SmallVector<CheckOp> checks;
    for (Operation &step : block) {
      if (auto check = dyn_cast<CheckOp>(step); check && isForeseen(check))
        checks.push_back(check);
      else if (mustComeFirst(&step))
        break;
    }
    for (CheckOp check : llvm::reverse(checks))
      check->moveBefore(&block, block.begin());
  }
};

} // namespace
} // namespace arrjit::array
