#include "Work.h"

#include "arrjit/Conversion/KernelToLLVM.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"
#include "arrjit/Schedule/Kernels.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

/// A few milliseconds, or some tenths of a second if each misses the cache.
constexpr int64_t cyclesPerShortUnit = 1 << 24;
/// More elements than a product's tile has.
constexpr int64_t productTile = 1 << 14;

int64_t costOfBody(kernel::LoopOp loop) {
  int64_t cost = 1;
  loop.getBodyRegion().walk([&](Operation *op) {
    if (op->getParentOfType<kernel::LoopOp>() == loop)
      cost += kernel::costOf(op);
  });
  return cost;
}

int64_t vectorsPerUnit(const Schedule &schedule) {
  if (schedule.skeleton == Skeleton::Column)
    return columnStrip / schedule.width;
  if (schedule.skeleton == Skeleton::Product)
    return productTile / schedule.width;
  return 1;
}

bool holdsAtMost(const Expr &count, int64_t most, ShapeEnvironment &env) {
  std::optional<Expr> bound =
      count.hasVariables() ? env.upperBound(count, 0) : count;
  return bound && env.guard(le(*bound, most));
}

} // namespace

bool isSurelyAtMost(Operation *loop, const Expr &count, int64_t most,
                    ShapeEnvironment &env) {
  if (!loop->getParentOfType<array::ProgramOp>()->hasAttr(anyLengthAttrName))
    return holdsAtMost(count, most, env);
  ShapeEnvironment trial = env;
  return holdsAtMost(count, most, trial) &&
         trial.guards().size() == env.guards().size();
}

bool mayHaveLongUnits(kernel::GridOp grid, ShapeEnvironment &env) {
  int64_t cycles = cyclesPerShortUnit / vectorsPerUnit(scheduleOf(grid));
  return grid
      .walk([&](kernel::LoopOp loop) {
        int64_t most = std::max<int64_t>(cycles / costOfBody(loop), 1);
        return isSurelyAtMost(loop,
                              executionsPerPoint(&loop.getBody()->front()),
                              most, env)
                   ? WalkResult::advance()
                   : WalkResult::interrupt();
      })
      .wasInterrupted();
}

Expr workOfLoops(kernel::GridOp grid) {
  Expr work = 0;
  grid.walk([&](kernel::LoopOp loop) {
    work = work + executionsOf(&loop.getBody()->front()) * costOfBody(loop);
  });
  return work;
}

} // namespace arrjit::lowering
