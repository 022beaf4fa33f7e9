#include "arrjit/Dialect/Array/Transforms/Passes.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_RELEASEBUFFERS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

/// The last step of the buffer's own block that needs it.
Operation *lastUseOf(Operation *definition) {
  Operation *last = definition;
  for (Operation *user : definition->getUsers())
    if (Operation *step = definition->getBlock()->findAncestorOpInBlock(*user);
        last->isBeforeInBlock(step))
      last = step;
  return last;
}

struct ReleaseBuffers : impl::ReleaseBuffersBase<ReleaseBuffers> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    // Found first, since each new op would make its block count its ops again.
    SmallVector<std::pair<Value, Operation *>> lastUses;
    for (Block *block : stepBlocks(program))
      for (Operation &op : llvm::reverse(*block))
        if (isa<AllocOp, ReferenceOp>(op) &&
            llvm::none_of(op.getUsers(), llvm::IsaPred<ResultOp>))
          lastUses.emplace_back(op.getResult(0), lastUseOf(&op));
    OpBuilder builder(&getContext());
    for (auto [buffer, last] : lastUses) {
      builder.setInsertionPointAfter(last);
      ReleaseOp::create(builder, buffer.getLoc(), buffer);
    }
  }
};

} // namespace
} // namespace arrjit::array
