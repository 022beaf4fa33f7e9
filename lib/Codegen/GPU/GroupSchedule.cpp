// The schedule of a kernel in an outlined loop, which has one group to itself.

#include "GPU/OutlinedLoop.h"
#include "GPU/Strategies.h"
#include "arrjit/Dialect/Kernel/Analysis/LoopCosts.h"
#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// Fewer threads to a dense row would leave parts of each memory sector unused.
constexpr unsigned fewestAlongRow = 8;
/// The loads that a thread has in flight, if it has that many to make.
constexpr unsigned mostUnrolled = 4;

/// A team shares only a loop's last index, so the others are put into that.
void flatten(LoopOp loop) {
  Space space = Space::of(loop);
  if (space.size() == 1)
    return;
  Expr flat = unusedIndex(loop->getParentOp()), rest = flat;
  for (size_t k = space.size(); k-- > 1;) {
    replaceIndex(loop, space.indices[k], mod(rest, space.extents[k]));
    rest = floorDiv(rest, space.extents[k]);
  }
  replaceIndex(loop, space.indices.front(), rest);
  Space{{flat}, {product(space.extents)}}.setOn(loop);
}

/// As many as keep the group busy, and each have a term.
unsigned threadsToRow(Candidate &c, unsigned groupSize, const Expr &points,
                      const Expr &length) {
  if (c.features.loops.empty() ||
      llvm::any_of(c.grid.getOps<LoopOp>(),
                   [](LoopOp loop) {
                     return loop.isOrdered() ||
                            !product(loop.getExtents()).isHost();
                   }) ||
      c.env.guardEstimate(lt(length, minTermsInAnyOrder)))
    return 1;
  // A subgroup needs no barrier.
  if (c.features.grid.empty())
    return c.env.guardEstimate(le(length, 2 * int64_t{c.target.subgroupSize}))
               ? std::min(groupSize, c.target.subgroupSize)
               : groupSize;
  bool isDense = c.features.costAlongLoops < c.features.costAlongGrid;
  unsigned threads = std::min(isDense ? fewestAlongRow : 1, groupSize);
  while (
      threads < groupSize &&
      c.env.guardEstimate(both(le(2 * int64_t{threads}, length),
                               le(2 * int64_t{threads} * points, groupSize))))
    threads *= 2;
  return threads;
}

/// The steps that `threads` take over `count` elements without a test between.
unsigned unrollingFor(Candidate &c, unsigned threads, const Expr &count) {
  unsigned steps = 1;
  while (steps < mostUnrolled &&
         c.env.guardEstimate(lt(int64_t{threads} * steps, count)))
    steps *= 2;
  return steps;
}

} // namespace

Schedule scheduleInGroup(Candidate &c, unsigned groupSize) {
  for (const Strategy *strategy : strategies.restricted)
    if (std::optional<Match> match = strategy->match(c))
      return {.skeleton = match->schedule.skeleton, .groupSize = groupSize};
  Schedule schedule{.skeleton = Skeleton::BlockStrided, .groupSize = groupSize};
  if (c.features.isSequential)
    schedule.steps = stepsFor(c, 1);
  if (groupSize == 1)
    return schedule;

  LoopCosts costs(c.grid->getParentOfType<array::ProgramOp>(),
                  LoopCosts::Case::Typical, c.env);
  Expr points = costs.valueOf(product(c.features.grid), c.grid),
       length = costs.valueOf(c.features.longestLoop(), c.grid);
  schedule.threads = threadsToRow(c, groupSize, points, length);
  if (schedule.threads == 1) {
    schedule.width = std::min(blockStridedStrategy.match(c)->schedule.width,
                              unrollingFor(c, groupSize, points));
    return schedule;
  }
  schedule.skeleton = Skeleton::Row;
  schedule.steps = 1;
  if (c.features.work <= lightWork && !c.features.hasInnerLoop &&
      !c.features.hasElementLoop && !scans(c.features))
    schedule.steps = unrollingFor(c, schedule.threads, length);
  for (LoopOp loop : llvm::to_vector(c.grid.getOps<LoopOp>())) {
    flatten(loop);
    giveToLanes(loop, c.env);
  }
  return schedule;
}

} // namespace arrjit::codegen::gpu
