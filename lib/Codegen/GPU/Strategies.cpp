#include "GPU/Strategies.h"

#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

constexpr unsigned mapGroupSize = 256;
/// For so few threads that larger groups would leave multiprocessors idle.
constexpr unsigned smallGroupSize = 32;
/// Rows longer than this are split, if there are too few of them.
constexpr int64_t longRow = 8192;
/// The local memory in which a part of a look-back scan waits. The groups that
/// fit in a multiprocessor then hold enough to keep memory busy meanwhile.
constexpr int64_t lookBackPartBytes = 32 << 10;
constexpr int64_t widestLookBack = 32;
/// A reduction whose runs are this short, and this many, adds them up as
/// columns.
constexpr int64_t shortRun = 768, manyRuns = 64;
/// A thread reduces this many bytes alone faster than a team would, unless the
/// rows are `conflictingRow` bytes, and so all start in the same few banks.
constexpr int64_t shortRow = 96, conflictingRow = 64;
/// A thread waits for this many terms in turn in the time that a team takes.
constexpr int64_t fewTerms = 32;
/// Reading this many terms uncoalesced takes less than another launch.
constexpr int64_t smallReduction = 1 << 19;

/// Whether the runs of a loop's last index are first combined with each other.
bool reducesRunsAsColumns(const Candidate &c, const Expr &run,
                          const Expr &length) {
  return c.env.hasSample() &&
         c.env.guardEstimate(
             both(le(largeKernel, product(c.features.grid) * length),
                  both(le(run, shortRun), le(manyRuns * run, length))));
}

/// Puts a lone reduction's dense axis last after all, however tiny it is, if
/// its runs will become columns.
void prepare(Candidate &c) {
  if (c.features.loops.size() != 1 || !c.features.loops.front().reduces ||
      c.features.loops.front().isOrdered)
    return;
  LoopOp loop = *c.grid.getOps<LoopOp>().begin();
  Space space = Space::of(loop);
  for (size_t k = 0; k + 1 < space.size(); ++k)
    if (laneCost(loop, space.indices[k]) <
            laneCost(loop, space.indices.back()) &&
        reducesRunsAsColumns(c, space.extents[k], product(space.extents)))
      return moveAxisLast(loop, k);
}

bool prefersRows(Candidate &c) {
  if (wantsColumnTiles(c))
    return true;
  const KernelFeatures &features = c.features;
  Expr length = features.longestLoop(), points = product(features.grid);
  bool isCheaper = features.costAlongLoops < features.costAlongGrid;
  bool onlyReduces =
      llvm::all_of(features.loops, std::mem_fn(&KernelFeatures::Loop::reduces));
  // The totals of a split scan are few, but one thread would wait for each.
  if (features.reducesParts && !onlyReduces)
    return c.env.guardEstimate(lt(fewTerms, length));
  if (!onlyReduces || !c.env.hasSample())
    return isCheaper || c.env.guardEstimate(lt(points, 4));
  // Columns are split into interleaved parts, however few they are.
  Expr bytes = length * std::max(features.widestAccess, 4U);
  return c.env.guardEstimate(
      isCheaper ? either(lt(shortRow, bytes), eq(bytes, conflictingRow))
                : both(le(2 * fewTerms, length),
                       le(points * length, smallReduction)));
}

std::optional<Split> lookBackSplit(const Candidate &c,
                                   const KernelFeatures::Loop &loop) {
  if (!loop.scans || loop.tupleBytes > widestLookBack ||
      c.target.maxGroupSize < lookBackGroupSize ||
      !c.overrides.lookBack.value_or(c.target.hasForwardProgress &&
                                     !c.overrides.split))
    return std::nullopt;
  int64_t length =
      c.overrides.split
          ? 2 * int64_t{lookBackGroupSize}
          : lookBackPartBytes / std::bit_ceil(std::max(loop.tupleBytes, 4U));
  return Split{.length = length, .lookBack = true};
}

std::optional<Split> split(Candidate &c, const KernelFeatures::Loop &loop) {
  Expr points = product(c.features.grid), terms = loop.length * points;
  auto unlessForced = [&](const Expr &length) {
    return c.overrides.split ? forcedPartLength : length;
  };
  if (!c.rows) {
    int64_t lanes = int64_t{c.target.threadsPerProcessor} * c.target.processors;
    int64_t waves = loop.scans ? 4 : 2;
    return c.splitIf(
        lt(points, loop.scans ? lanes / 2 : lanes), loop.length,
        {.length = unlessForced(max(32, ceilDiv(terms, waves * lanes))),
         .interleaved = !loop.scans});
  }
  if (c.features.loops.size() == 1 && loop.reduces && !loop.scans &&
      !c.overrides.split && loop.laneExtent != loop.length &&
      loop.laneExtent.isHost() &&
      reducesRunsAsColumns(c, loop.laneExtent, loop.length))
    return c.splitIf(1, loop.length, {.length = 1, .byLastIndex = true});
  Expr even = ceilDiv(terms, 8 * 4096 * c.target.processors);
  return c.splitIf(both(lt(points, 4 * int64_t{c.target.processors}),
                        lt(longRow, loop.length)),
                   loop.length,
                   lookBackSplit(c, loop).value_or(
                       Split{unlessForced(4096 * min(8, max(1, even)))}));
}

/// A thread that reduces a column has only its unrolled steps in flight. The
/// scalar parts of a split have threads enough to make up for that.
unsigned columnSteps(Candidate &c, unsigned width) {
  if (!c.features.walksColumns || c.features.hasInnerLoop ||
      c.features.work > lightWork ||
      (width == 1 && !scans(c.features) &&
       std::ranges::any_of(c.features.loops, &KernelFeatures::Loop::isPart)) ||
      !isLarge(c))
    return 1;
  // Memory is slow to take the stores of more rows at once.
  return scans(c.features) ? 4 : 8;
}

/// No split gives a loop in order more threads, so only its unrolled steps keep
/// more loads in flight.
unsigned sequentialSteps(Candidate &c) {
  if (c.features.hasInnerLoop || c.features.sequentialWork > lightWork)
    return 1;
  if (!c.target.prefersUnrolling)
    return 4;
  return c.features.sequentialWork <= lightWork / 2 && lacksThreads(c) ? 16 : 8;
}

const Strategy *const restricted[] = {&serialStrategy, &scalarStrategy};
const Strategy *const beforeSplitting[] = {
    &matrixStrategy, &contractionStrategy, &stagedStrategy, &coarsenedStrategy};
const Strategy *const afterSplitting[] = {
    &rowStrategy, &tiledStrategy, &mapStrategy, &coarsenedColumnsStrategy,
    &blockStridedStrategy};

} // namespace

constinit const StrategyTable strategies = {
    restricted, prepare, beforeSplitting, prefersRows, split, afterSplitting};

unsigned widthFor(const KernelFeatures &features) {
  bool isWide = features.widestAccess >= 8 && features.loops.empty();
  if (features.hasElementLoop || features.hasUpdate ||
      features.work > (isWide ? heavyWideWork : heavyWork))
    return 1;
  return std::clamp(accessBytes / features.narrowestStep, 1U,
                    4 * accessBytes / features.widestAccess);
}

bool scans(const KernelFeatures &features) {
  return std::ranges::any_of(features.loops, &KernelFeatures::Loop::scans);
}

Expr longestRun(const KernelFeatures &features) {
  Expr longest = 0;
  for (const KernelFeatures::Loop &loop : features.loops)
    longest =
        max(longest, loop.laneExtent.isHost() ? loop.laneExtent : loop.length);
  return longest;
}

bool isLarge(Candidate &c) {
  return c.env.hasSample() &&
         c.env.guardEstimate(le(largeKernel, product(c.features.grid) *
                                                 longestRun(c.features)));
}

bool lacksThreads(Candidate &c) {
  return c.features.isSequential &&
         c.env.guardEstimate(
             lt(product(c.features.grid),
                int64_t{2} * mapGroupSize * c.target.processors));
}

unsigned stepsFor(Candidate &c, unsigned width) {
  if (c.features.loops.empty() && !c.features.isSequential)
    return 1;
  if (c.overrides.steps)
    return *c.overrides.steps;
  return c.features.isSequential ? sequentialSteps(c) : columnSteps(c, width);
}

bool isAligned(Candidate &c, unsigned width) {
  Expr lane = c.grid.getIndices().back();
  return llvm::all_of(accessesIn(c.grid), [&](const Access &access) {
    std::optional<int64_t> step = stepOf(access, lane);
    if (step == 0)
      return true;
    if (!step || !isDenseStep(*step, access.bytes()))
      return !access.positions.empty();
    Expr start = access.offset.replace(lane, lane * width);
    // A shifted load takes two aligned ones, and a store has no such way out.
    int64_t shift = constantPart(start);
    if (access.writes() && *step > 0)
      shift %= *step;
    int64_t block = std::abs(*step) * width;
    int64_t wanted = std::min<int64_t>(accessBytes, block & -block);
    return alignmentOf(access.buffer, start - shift, access.bytes(), wanted,
                       c.env) == wanted;
  });
}

unsigned minBlocksFor(const Candidate &c, unsigned preferred) {
  return c.target.hasLaunchBounds ? c.overrides.minBlocks.value_or(preferred)
                                  : 0;
}

Schedule mapSchedule(Candidate &c, Skeleton skeleton, unsigned width,
                     unsigned minBlocks) {
  unsigned usual = std::min(lacksThreads(c) ? smallGroupSize : mapGroupSize,
                            std::bit_floor(c.target.maxGroupSize));
  return {.skeleton = skeleton,
          .width = width,
          .steps = stepsFor(c, width),
          .groupSize = std::min(c.overrides.block.value_or(usual),
                                c.target.maxGroupSize),
          .minBlocks = minBlocksFor(c, c.overrides.block ? 0 : minBlocks)};
}

} // namespace arrjit::codegen::gpu
