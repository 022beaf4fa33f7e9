// The choices for the loops of Emitter.cpp.

#include "CPU/Emitter.h"
#include "Common/OutlinedLoop.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// A few milliseconds, or some tenths of a second if each misses the cache.
constexpr int64_t cyclesPerShortUnit = 1 << 24;

/// Marks the stores that can bypass the cache together, since they line up
/// together.
void markStreams(Configurator &c, Operation *root, const Expr &lane) {
  int64_t width = c.schedule.width;
  std::vector<Access> accesses = accessesIn(root);
  std::optional<Expr> leader;
  auto linesUp = [&](const Access &store, int64_t step) {
    Expr address = array::addressOf(store.buffer) + store.offset;
    if (!leader && isMultiple(address, step, c.env))
      leader = address;
    return leader && !(address - *leader).uses(lane) &&
           isMultiple(address - *leader, std::min(cacheLine, step * width),
                      c.env);
  };
  for (const Access &access : accesses) {
    int64_t step = stepOf(access, lane).value_or(0);
    if (!access.writes() || !access.positions.empty() || step <= 0 ||
        !llvm::isPowerOf2_64(step) || step * width < 16 || step > cacheLine)
      continue;
    // Lines that the kernel reads are in the cache already.
    if (llvm::any_of(accesses, [&](const Access &other) {
          return !other.writes() &&
                 array::overlapOf(other.buffer, access.buffer, c.env) !=
                     Overlap::None;
        }))
      continue;
    if (!mayShiftVectors(root, c.schedule) || linesUp(access, step))
      configure(access, [](AccessConfig &config) { config.streaming = true; });
  }
}

/// Marks all but the foremost of each stencil's loads.
void markTrailingLoads(Configurator &c, Operation *root, const Expr &lane) {
  SmallVector<Access> leaders;
  for (Access load : denseLoadsOf(root, lane)) {
    auto *leader = llvm::find_if(leaders, [&](const Access &other) {
      return other.buffer == load.buffer &&
             (load.offset - other.offset).isHost();
    });
    if (leader == leaders.end()) {
      leaders.push_back(load);
      continue;
    }
    if (c.env.peek(load.offset - leader->offset) > 0)
      std::swap(*leader, load);
    configure(load, [](AccessConfig &config) { config.trailing = true; });
  }
}

/// A stencil's tile is in the cache, where an access that straddles two lines
/// costs twice. Most of its loads line up if its store does. Says whether it
/// does so. Its ends then take masks, which keeps the loop between them short.
bool lineUpStencil(Configurator &c, const Expr &lane) {
  constexpr int64_t fewestVectors = 12;
  const Expr &extent = c.grid.getExtents().back();
  std::vector<Access> accesses = accessesIn(c.grid);
  if (c.schedule.skeleton != Skeleton::Map || c.schedule.streaming ||
      c.schedule.buffered || !extent.hasVariables() ||
      llvm::none_of(accesses, [](auto &a) { return configOf(a).trailing; }))
    return false;
  const Access &store = accesses.back();
  if (!isa<StoreOp>(store.op) || !store.positions.empty() ||
      stepOf(store, lane) != store.bytes() ||
      !c.env.guardEstimate(le(fewestVectors * c.schedule.width, extent)))
    return false;
  store.op->setDiscardableAttr(linedUpAttrName,
                               UnitAttr::get(c.grid.getContext()));
  return true;
}

/// Whether a vector that would pass the end of `root`'s last index can start
/// early instead, and do some elements again.
bool mayOverlap(Configurator &c, Operation *root) {
  auto loop = dyn_cast<LoopOp>(root);
  if (c.schedule.width == 1 ||
      (loop &&
       (loop.getNumResults() > 0 || !loop.getBody()->getOps<ScanOp>().empty())))
    return false;
  return llvm::all_of(accessesIn(root),
                      [](const Access &access) {
                        return isa<StoreOp>(access.op) ||
                               configOf(access).invariant;
                      }) &&
         c.env.guard(le(c.schedule.width, Space::of(root).extents.back()));
}

/// Whether some index is computed for each lane, as for a gather.
bool hasVectorsOfIndices(GridOp grid, const Schedule &schedule) {
  if (schedule.width == 1)
    return false;
  std::optional<Expr> gridLane;
  if (schedule.skeleton != Skeleton::Row && !grid.getIndices().empty())
    gridLane = grid.getIndices().back();
  WalkResult walk = grid.walk([&](Operation *op) {
    std::optional<Expr> lane = Configurator::laneAt(op, gridLane);
    bool varies = false;
    if (auto value = dyn_cast<ValueOp>(op); value && lane) {
      varies = value.getExpr().uses(*lane);
    } else if (std::optional<Access> access = Access::of(op); access && lane) {
      std::optional<int64_t> step = stepOf(*access, *lane);
      varies = step != 0 && !isDenseStep(step.value_or(0), access->bytes());
    }
    return varies ? WalkResult::interrupt() : WalkResult::advance();
  });
  return walk.wasInterrupted();
}

/// The most iterations that a loop has for one point, if the host can tell.
std::optional<Expr> mostIterations(Operation *loop) {
  Expr total = 1;
  for (; loop; loop = loopAround(loop)) {
    auto counted = dyn_cast<scf::ForOp>(loop);
    std::optional<Expr> count =
        counted ? countOf(counted) : lengthOf(cast<LoopOp>(loop));
    if (!count)
      return std::nullopt;
    total = total * *count;
  }
  return total;
}

bool mayHaveLongUnits(Configurator &c, int64_t vectorsPerUnit) {
  WalkResult walk = c.grid.walk([&](Operation *loop) {
    if (!isa<LoopOp, scf::ForOp>(loop))
      return WalkResult::advance();
    int64_t most = std::max<int64_t>(
        cyclesPerShortUnit / vectorsPerUnit / costOfIteration(loop), 1);
    std::optional<Expr> iterations = mostIterations(loop);
    return iterations && isSurelyAtMost(loop, *iterations, most, c.env)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  return walk.wasInterrupted();
}

} // namespace

bool mayShiftVectors(Operation *root, const Schedule &schedule) {
  // A shift would regroup a float reduction's terms, and make a column's
  // accumulators overlap its neighbours'.
  auto loop = dyn_cast<LoopOp>(root);
  return !(loop && reducesFloats(loop)) &&
         schedule.skeleton != Skeleton::Column;
}

SmallVector<Access> denseLoadsOf(Operation *root, const Expr &lane) {
  SmallVector<Access> loads;
  for (Operation &op : root->getRegion(0).front())
    if (std::optional<Access> load = Access::of(&op);
        load && !load->writes() && load->positions.empty() &&
        isDenseStep(stepOf(*load, lane).value_or(0), load->bytes()))
      loads.push_back(*load);
  return loads;
}

void configureLanes(Configurator &c, Operation *root) {
  Expr lane = Space::of(root).indices.back();
  if (c.schedule.streaming)
    markStreams(c, root, lane);
  markTrailingLoads(c, root, lane);
  if (c.schedule.skeleton == Skeleton::Column)
    for (LoopOp loop : c.grid.getOps<LoopOp>())
      markTrailingLoads(c, loop, lane);
  if ((root == c.grid && lineUpStencil(c, lane)) || !mayOverlap(c, root))
    return;
  if (auto loop = dyn_cast<LoopOp>(root))
    configure(loop, [](LoopConfig &config) { config.overlapsTail = true; });
  else
    configure(c.grid, [](GridConfig &config) { config.overlapsTail = true; });
}

void configureUnits(Configurator &c, int64_t vectorsPerUnit) {
  if (hasVectorsOfIndices(c.grid, c.schedule))
    c.narrowIndices();
  if (mayHaveLongUnits(c, vectorsPerUnit))
    configure(c.grid, [](GridConfig &config) { config.polls = true; });
}

} // namespace arrjit::codegen::cpu
