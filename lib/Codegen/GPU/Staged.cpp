// A map whose threads each take short rows, which the group copies through
// local memory so that its accesses coalesce.

#include "GPU/Emitter.h"
#include "GPU/StagedTiles.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// A team shares longer rows than this, in elements or bytes, well enough.
constexpr int64_t shortRow = 63, shortRowBytes = 288;
/// A longer side of a transpose fills its tiles well enough.
constexpr int64_t shortSide = 40;
/// The elements of short rows that a thread takes, if they are several rows.
constexpr int64_t stagedElements = 8;
/// The work of a row that is written out, and the local memory of a group.
constexpr int64_t stagedWork = 4096, stagedBytes = 32 << 10;

/// Whether the stores can wait until all others are done.
bool canDefer(const StagedRows &rows, GridOp grid, ShapeEnvironment &env) {
  return llvm::all_of(accessesIn(grid), [&](const Access &other) {
    return !other.writes() ||
           llvm::is_contained(llvm::make_first_range(rows.places), other.op) ||
           array::overlapOf(other.buffer, rows.start.buffer, env) ==
               Overlap::None;
  });
}

std::vector<StagedRows> findStagedRows(GridOp grid, ShapeEnvironment &env) {
  return stagedRowsOf(
      grid, [&](const StagedRows &rows) { return canDefer(rows, grid, env); });
}

/// The axis along which one access is dense and another is not, if it is short.
std::optional<size_t> shortCrossedAxis(GridOp grid, const Expr &longest,
                                       ShapeEnvironment &env) {
  Space space = Space::of(grid);
  std::vector<Access> accesses = accessesIn(grid);
  for (size_t k = space.size(); k-- > 0;) {
    auto isDense = [&](const Access &access) {
      return stepOf(access, space.indices[k]) == access.bytes();
    };
    auto crosses = [&](const Access &access) {
      return access.offset.uses(space.indices[k]) && !isDense(access) &&
             llvm::any_of(space.indices, [&](const Expr &index) {
               return stepOf(access, index) == access.bytes();
             });
    };
    if (llvm::any_of(accesses, isDense) && llvm::any_of(accesses, crosses) &&
        env.guardEstimate(le(space.extents[k], longest)))
      return k;
  }
  return std::nullopt;
}

/// Whether each point has a short row of its own, along which all loops run.
bool loopsOverShortRows(GridOp grid, const Expr &longest,
                        ShapeEnvironment &env) {
  SmallVector<LoopOp> loops(grid.getOps<LoopOp>());
  auto walksRow = [&](LoopOp loop) {
    return llvm::any_of(accessesIn(loop), [&](const Access &access) {
      return stepOf(access, loop.getIndices().back()) == access.bytes() &&
             access.offset.uses(grid.getIndices().back());
    });
  };
  return llvm::any_of(loops, walksRow) && llvm::all_of(loops, [&](LoopOp loop) {
           return loop.getIndices().size() == 1 &&
                  loop.getExtents().front().isHost() &&
                  env.guardEstimate(le(loop.getExtents().front(), longest));
         });
}

/// Guards the extent of each loop, and puts its value wherever it appears.
bool writeLoopsOut(GridOp grid, ShapeEnvironment &env) {
  for (LoopOp loop : grid.getOps<LoopOp>()) {
    Expr extent = loop.getExtents().front();
    if (!fixExtent(grid, extent, env))
      return false;
    configure(loop, [](LoopConfig &config) { config.unrolled = true; });
  }
  return true;
}

/// The longest row that the kernel should try to stage, or 0.
int64_t longestToStage(Candidate &c) {
  if (c.features.grid.empty() || c.features.hasUpdate ||
      c.features.hasElementLoop || c.features.hasInnerLoop ||
      c.features.widestAccess < 4 || !c.wants(Skeleton::Staged))
    return 0;
  int64_t affordable = stagedWork / std::max<int64_t>(c.features.work, 1);
  if (c.overrides.skeleton)
    return std::min(longestStagedRow, affordable);
  // Each length of row is a class of its own, and a thread has a whole row.
  int64_t threads =
      int64_t{c.target.threadsPerProcessor} / 4 * c.target.processors;
  bool pays = c.env.hasSample() && !c.overrides.split &&
              c.env.guardEstimate(
                  both(le(largeKernel, product(c.features.grid) *
                                           max(longestRun(c.features), 1)),
                       le(threads, product(c.features.grid))));
  return pays ? std::min({c.features.loops.empty() ? shortSide : shortRow,
                          shortRowBytes / c.features.widestAccess, affordable})
              : 0;
}

/// For the kernel as it would be, with its loops written out.
std::optional<Schedule> chooseSchedule(Candidate &c, GridOp trial) {
  // The elements of the longest row; in bytes, the local memory for one point,
  // and the longest row that it stores.
  int64_t length = 0, localBytes = 0, storedBytes = 0;
  for (const StagedRows &rows : findStagedRows(trial, c.env)) {
    int64_t bytes = rows.start.bytes();
    length = std::max(length, rows.length);
    localBytes += rows.shares ? 0 : rows.pitch() * bytes;
    if (rows.start.writes())
      storedBytes = std::max(storedBytes, rows.length * bytes);
  }
  // With no loop, a map loads any row well, and stores two short ones at once.
  bool suitsMap =
      trial.getOps<LoopOp>().empty() && 2 * storedBytes <= accessBytes;
  bool suitsTeam = length >= c.target.subgroupSize && length % 4 == 0;
  if (length == 0 || ((suitsMap || suitsTeam) && !c.overrides.skeleton))
    return std::nullopt;
  auto rows = static_cast<unsigned>(stagedElements / length);
  unsigned width = std::min(
      c.overrides.width.value_or(std::bit_floor(std::max(rows, 1U))), 8U);
  unsigned threads = std::min(c.overrides.threads.value_or(128),
                              std::bit_floor(c.target.maxGroupSize));
  while (localBytes * threads * width >
         std::min<int64_t>(stagedBytes, c.target.localMemoryBytes)) {
    if (width == 1 && threads <= 2 * c.target.subgroupSize)
      return std::nullopt;
    (width > 1 ? width : threads) /= 2;
  }
  return Schedule{.skeleton = Skeleton::Staged,
                  .width = width,
                  .threads = threads,
                  .groupSize = threads,
                  .minBlocks = minBlocksFor(c, 0)};
}

std::optional<Match> match(Candidate &c) {
  bool loops = !c.features.loops.empty();
  int64_t longest = longestToStage(c);
  if (longest == 0 || (loops && !loopsOverShortRows(c.grid, longest, c.env)))
    return std::nullopt;

  OwningOpRef<GridOp> trial = c.grid.clone();
  if (std::optional<size_t> axis =
          loops ? std::nullopt : shortCrossedAxis(c.grid, longest, c.env)) {
    moveAxisLast(*trial, *axis);
    sinkAxes(*trial, c.features.grid.size() - 1);
  }
  std::optional<Schedule> schedule =
      writeLoopsOut(*trial, c.env) ? chooseSchedule(c, *trial) : std::nullopt;
  if (!schedule)
    return std::nullopt;
  Space::of(*trial).setOn(c.grid);
  c.grid.getBodyRegion().takeBody(trial->getBodyRegion());
  return Match{*schedule};
}

void configureOps(Configurator &c) {
  for (const StagedRows &rows : findStagedRows(c.grid, c.env))
    for (auto [op, place] : rows.places)
      configure(*Access::of(op),
                [](AccessConfig &config) { config.staged = true; });
  configureScalars(c);
}

class StagedEmitter : Emitter {
public:
  explicit StagedEmitter(KernelFunction &function) : Emitter(function) {}
  Expr emit();
};

Expr StagedEmitter::emit() {
  int64_t perGroup = int64_t{groupSize} * schedule.width;
  StagedTiles(vectorizer, memory, builder.mul(group, perGroup), toIndex(thread))
      .emit();
  return ceilDiv(product(space.extents), perGroup);
}

Work emit(KernelFunction &function) { return {StagedEmitter(function).emit()}; }

} // namespace

const Strategy stagedStrategy = {Skeleton::Staged, match, configureOps, emit};

} // namespace arrjit::codegen::gpu
