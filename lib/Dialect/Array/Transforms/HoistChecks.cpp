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

struct HoistChecks : impl::HoistChecksBase<HoistChecks> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    Block &block = *program.getBody();
    SmallVector<CheckOp> checks(block.getOps<CheckOp>());
    for (CheckOp check : llvm::reverse(checks))
      if (isForeseen(check))
        check->moveBefore(&block, block.begin());
  }
};

} // namespace
} // namespace arrjit::array
