#include "arrjit/Dialect/Kernel/Analysis/Features.h"
#include "arrjit/Dialect/Kernel/Transforms/Passes.h"
#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

using namespace mlir;

namespace arrjit::kernel {

#define GEN_PASS_DEF_NORMALIZESPACES
#include "arrjit/Dialect/Kernel/Transforms/Passes.h.inc"

namespace {

/// Makes the last axis but one the one along which most loads are transposed.
void orderForTiles(GridOp grid) {
  Space original = Space::of(grid), best = original;
  size_t most = transposedLoads(grid).size();
  for (size_t k = 0; k + 2 < original.size(); ++k) {
    Space trial = original;
    trial.erase(k);
    trial.insert(trial.size() - 1, original.indices[k], original.extents[k]);
    trial.setOn(grid);
    if (size_t count = transposedLoads(grid).size(); count > most) {
      most = count;
      best = trial;
    }
  }
  best.setOn(grid);
}

struct NormalizeSpaces : impl::NormalizeSpacesBase<NormalizeSpaces> {
  void run(array::ProgramOp program, ShapeEnvironment &env) override {
    for (Block *block : array::stepBlocks(program))
      for (GridOp grid : block->getOps<GridOp>())
        normalizeSpaces(grid, env);
  }
};

} // namespace

void normalizeSpaces(GridOp grid, ShapeEnvironment &env) {
  if (hasPinnedCall(grid)) {
    removeRedundancy(grid);
    if (!hasOrderedCall(grid) && !hasUpdate(grid)) {
      collapseSpace(grid);
      orderSpace(grid);
    }
    return;
  }
  bool isCPU = !array::targetOf(grid).isGPU();
  bool keepsOrder = isCPU && hasUpdate(grid);
  if (isCPU)
    divideAxes(grid, env);
  if (isCPU && !keepsOrder) {
    collapseSpace(grid);
    fixTinyAxis(grid, env);
    unrollChannels(grid);
  }
  mergeLoops(grid);
  removeRedundancy(grid);
  if (keepsOrder)
    return;
  grid->walk([](Operation *op) {
    if (isa<GridOp, LoopOp>(op)) {
      collapseSpace(op);
      orderSpace(op);
    }
  });
  orderForTiles(grid);
}

} // namespace arrjit::kernel
