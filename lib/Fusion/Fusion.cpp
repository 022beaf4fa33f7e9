#include "arrjit/Fusion/Fusion.h"

#include "Group.h"
#include "arrjit/Dialect/Kernel/Utils.h"

using namespace mlir;

namespace arrjit {

/// Composes chains of views, so that equal arrays are seen to be equal.
static void foldViews(array::ProgramOp program) {
  for (auto view : program.getOps<array::ViewOp>()) {
    SmallVector<OpFoldResult> folded;
    while (folded.empty() && succeeded(view->fold(folded)))
      if (!folded.empty())
        view.replaceAllUsesWith(cast<Value>(folded.front()));
  }
}

static void eraseArrayOps(array::ProgramOp program) {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(*program.getBody())))
    if (fusion::isArrayValueOp(&op) || isa<array::WriteOp>(op) ||
        isOpTriviallyDead(&op))
      op.erase();
}

void fuse(array::ProgramOp program, Facts &facts, const TargetInfo &target) {
  foldViews(program);
  kernel::removeRedundancy(program);
  for (const fusion::Group &group : fusion::formGroups(program, facts, target))
    fusion::emitKernel(group);
  eraseArrayOps(program);
}

} // namespace arrjit
