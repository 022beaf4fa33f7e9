#include "Checks.h"
#include "Group.h"
#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_FUSE
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

void refuseComposites(Block &block) {
  for (Operation &op : block)
    if (isComposite(&op))
      throw Error(ErrorKind::Value,
                  "'" + op.getName().getStringRef().str() +
                      "' must be decomposed before fusion",
                  kernel::sourceLocation(op.getLoc()));
}

/// Composes chains of views, so that equal arrays are seen to be equal.
void foldViews(Block &block) {
  for (auto view : block.getOps<ViewOp>()) {
    SmallVector<OpFoldResult> folded;
    while (folded.empty() && succeeded(view->fold(folded)))
      if (!folded.empty())
        view.replaceAllUsesWith(cast<Value>(folded.front()));
  }
}

/// Upstream's CSE would do this, but in quadratic time: between two reads it
/// forgets, at each op with a region, how far it has looked for a store.
void mergeReads(Block &block) {
  DenseMap<std::tuple<Value, Attribute, Type>, Value> known;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto read = dyn_cast<ReadOp>(op)) {
      auto [first, isNew] = known.try_emplace(
          {read.getBuffer(), read->getAttrDictionary(), read.getType()}, read);
      if (!isNew) {
        read.replaceAllUsesWith(first->second);
        read.erase();
      }
    } else if (!known.empty() && !wouldOpBeTriviallyDead(&op)) {
      known.shrink_and_clear();
    }
  }
}

/// CSE hashes an op without its regions, so it would compare every two maps of
/// one array. An attribute that sums up the regions keeps them apart.
void removeRedundantArrays(Operation *owner) {
  Builder builder(owner->getContext());
  StringAttr name = builder.getStringAttr("body_hash");
  owner->walk([&](MapOp map) {
    size_t hash = 0;
    map.getBodyRegion().walk([&](Operation *op) {
      hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
    });
    map->setDiscardableAttr(
        name, builder.getI64IntegerAttr(static_cast<int64_t>(hash)));
  });
  owner->walk([](Block *block) { mergeReads(*block); });
  kernel::removeRedundancy(owner);
}

void eraseArrayOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (fusion::isArrayValueOp(&op) || isa<WriteOp>(op) ||
        isOpTriviallyDead(&op))
      op.erase();
}

struct Fuse : impl::FuseBase<Fuse> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    program.walk([](ForOp loop) {
      throw Error(ErrorKind::Value, "array-lower-loops must run before fusion",
                  kernel::sourceLocation(loop.getLoc()));
    });
    // Inner blocks go first, so that none is given an array of the block around
    // it.
    for (Block *block : stepBlocks(program)) {
      refuseComposites(*block);
      foldViews(*block);
      removeRedundantArrays(block->getParentOp());
      fusion::keepChecks(*block, env);
      for (const fusion::Group &group : fusion::formGroups(
               *block, env, kernel::targetAt(block->getParentOp())))
        fusion::emitKernel(group);
      eraseArrayOps(*block);
    }
  }
};

} // namespace
} // namespace arrjit::array
