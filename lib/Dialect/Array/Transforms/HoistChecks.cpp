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

bool raises(Operation *step) {
  return !isa<ModuleOp>(step) && step->walk([](Operation *op) {
                                       return isa<CheckOp, CheckFaultsOp>(op)
                                                  ? WalkResult::interrupt()
                                                  : WalkResult::advance();
                                     })
                                     .wasInterrupted();
}

struct HoistChecks : impl::HoistChecksBase<HoistChecks> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    Block &block = *program.getBody();
    SmallVector<CheckOp> checks;
    for (Operation &step : block) {
      if (auto check = dyn_cast<CheckOp>(step); check && isForeseen(check))
        checks.push_back(check);
      else if (raises(&step))
        break;
    }
    for (CheckOp check : llvm::reverse(checks))
      check->moveBefore(&block, block.begin());
  }
};

} // namespace
} // namespace arrjit::array
