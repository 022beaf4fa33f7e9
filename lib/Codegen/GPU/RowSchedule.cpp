#include "GPU/RowSchedule.h"

#include "arrjit/Dialect/Kernel/Analysis/Limits.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// Short rows share a group until it has this many threads.
constexpr unsigned minGroupSize = 128;
/// The elements of a row that a thread takes at a time.
constexpr unsigned elementsPerThread = 16;
/// The registers that a thread can give to a row, and stay one of 1024.
constexpr unsigned registerBytes = 128;
/// Measured. It leaves a look-back scan so few registers that local memory is
/// what limits its groups.
constexpr unsigned lookBackBlocks = 6;
/// Measured. Column tiles do best in a group of this size, and need a sector of
/// memory between them.
constexpr unsigned tileGroupSize = 256, sectorBytes = 32;
/// A team that scans a column takes 64 elements at a time, and its groups are
/// all the work that a multiprocessor has.
constexpr int64_t shortColumn = 48, fewColumns = 20, manyColumns = 64;

/// Whether every loop's lanes have more than `least` steps, and at most `most`.
bool runsLieIn(Candidate &c, int64_t least, int64_t most) {
  return std::ranges::all_of(
      c.features.loops, [&](const KernelFeatures::Loop &loop) {
        return c.env.guard(
            both(lt(least, loop.laneExtent), le(loop.laneExtent, most)));
      });
}

/// The group size that keeps `threads` together, as near as can be to the
/// caller's.
unsigned groupSizeFor(const Candidate &c, unsigned threads) {
  if (!c.overrides.block)
    return std::max(
        threads, std::min(minGroupSize, std::bit_floor(c.target.maxGroupSize)));
  unsigned unit =
      std::max(threads, c.target.hasShuffles ? c.target.subgroupSize : 1);
  return unit *
         std::max(std::min(*c.overrides.block, c.target.maxGroupSize) / unit,
                  1U);
}

unsigned rowWidth(Candidate &c) {
  if (c.features.hasUpdate)
    return 1;
  if (c.overrides.width)
    return std::min(*c.overrides.width, elementsPerThread);
  auto divides = [&](unsigned width) {
    return std::ranges::all_of(
        c.features.loops, [&](const KernelFeatures::Loop &loop) {
          return isMultiple(loop.laneExtent, width, c.env);
        });
  };
  // Lanes scan so much more cheaply than threads that they pay even unaligned.
  // But a thread that stores much more than one access leaves gaps in each.
  if (scans(c.features))
    return c.features.widestAccess <= 4 ||
                   (!c.features.hasLookBack && divides(4))
               ? 4
               : 2;

  unsigned width = widthFor(c.features);
  // With only one row, a ragged end misaligns nothing.
  bool isOneRow =
      c.features.grid.size() == (c.features.loops.front().isPart ? 1 : 0);
  if (isOneRow && c.features.narrowestStep < 4)
    return width;
  while (width > 1 && !divides(width))
    width = isLarge(c) ? width / 2 : 1;
  return width;
}

/// Fits the steps to a row, so that no thread computes much for nothing. A row
/// too long to hold goes round in whole steps.
void fitSteps(Candidate &c, Schedule &schedule) {
  unsigned most = schedule.steps;
  if (c.features.work <= heavyWork &&
      (c.target.prefersUnrolling || schedule.columns > 1))
    most =
        std::max(most, registerBytes / std::max(c.features.widestAccess, 4U) /
                           schedule.width);
  if (schedule.threads > mostTileThreads && !c.overrides.threads &&
      c.env.guardEstimate(le(longestRun(c.features),
                             int64_t{mostTileThreads} * most * schedule.width)))
    schedule.threads = mostTileThreads;
  int64_t stride = int64_t{schedule.threads} * schedule.width;
  Expr needed = ceilDiv(longestRun(c.features), stride);
  if (c.env.guardEstimate(lt(most, needed))) {
    schedule.full = true;
    // With fewer rows under way, each is still in cache when it is read again.
    schedule.minBlocks = minBlocksFor(c, 1);
    return;
  }
  schedule.steps = 1;
  while (c.env.guardEstimate(lt(schedule.steps, needed)))
    ++schedule.steps;
  schedule.full =
      runsLieIn(c, stride * (schedule.steps - 1), stride * schedule.steps);
}

Schedule forRows(Candidate &c) {
  Schedule schedule{Skeleton::Row, rowWidth(c)};
  if (c.features.hasLookBack) {
    auto perThread = static_cast<unsigned>(
        c.features.loops.front().length.constant().value_or(0) /
        lookBackGroupSize);
    schedule.width = std::min(schedule.width, perThread);
    schedule.threads = lookBackGroupSize;
    schedule.steps = perThread / schedule.width;
    schedule.groupSize = lookBackGroupSize;
    bool isLight = c.features.work <= lightWork &&
                   c.features.loops.back().tupleBytes <= accessBytes;
    schedule.minBlocks = minBlocksFor(c, isLight ? lookBackBlocks : 0);
    return schedule;
  }

  bool isReread = c.features.loops.size() > 1;
  unsigned perThread = elementsPerThread;
  // Short unaligned runs, one after another, are all masked steps.
  bool hasScalarRuns =
      schedule.width == 1 && c.features.loops.front().laneExtent.isHost() &&
      c.features.loops.front().laneExtent != c.features.loops.front().length;
  // Copies of a loop hide no latency, and can take a driver minutes to compile.
  bool takesOneStep = c.features.hasInnerLoop || c.features.hasElementLoop;
  if (takesOneStep)
    perThread = schedule.width;
  else if (c.features.work > heavyWork || scans(c.features) || hasScalarRuns)
    perThread = 4;
  else if (isReread && schedule.width < 4)
    perThread /= 2;

  unsigned mostThreads = std::bit_floor(
      std::min(c.target.maxGroupSize, isReread && c.target.hasShuffles
                                          ? mostRowThreads
                                          : threadsWithoutShuffles));
  // Given rows enough, a subgroup to each scans them without a barrier.
  if (scans(c.features) && !isReread && c.target.hasShuffles &&
      !c.overrides.threads && isLarge(c) &&
      c.env.guardEstimate(le(int64_t{c.target.threadsPerProcessor} /
                                 c.target.subgroupSize * c.target.processors,
                             product(c.features.grid))))
    mostThreads = c.target.subgroupSize;
  // A row is worth a class for each power of two if it is read again, or if the
  // array is large and one round of steps covers it.
  const KernelFeatures::Loop &first = c.features.loops.front();
  bool isFitted =
      isReread ||
      (!first.isPart && first.laneExtent == first.length && isLarge(c) &&
       c.env.guardEstimate(le(first.length, int64_t{mostThreads} * perThread)));
  unsigned capacity = 16;
  while (capacity < mostThreads * perThread &&
         c.env.guardEstimate(lt(capacity, longestRun(c.features))))
    capacity *= isFitted ? 2 : 4;

  // Fewer threads to a row would leave parts of each memory sector unused.
  unsigned fewest = 4;
  if (schedule.width == 1)
    fewest = isReread ? std::min(capacity / 4, 16U) : 8;
  unsigned threads = std::max(capacity / perThread, fewest);
  schedule.threads =
      std::min(c.overrides.threads.value_or(threads), mostThreads);
  unsigned steps = std::clamp(capacity / schedule.threads, 1U, perThread);
  schedule.steps = c.overrides.steps.value_or(
      scans(c.features) ? 1 : std::max(steps / schedule.width, 1U));
  if (isFitted && !c.overrides.steps && !scans(c.features) && !takesOneStep &&
      (c.overrides.threads || isLarge(c)))
    fitSteps(c, schedule);
  schedule.inRegisters =
      (scans(c.features) ? isReread : isFitted) &&
      runsLieIn(c, 0,
                int64_t{schedule.threads} * schedule.steps * schedule.width);
  schedule.groupSize = groupSizeFor(c, schedule.threads);
  return schedule;
}

Schedule forColumnTiles(Candidate &c) {
  bool nests = c.features.hasInnerLoop || c.features.hasElementLoop;
  unsigned most = std::bit_floor(
      std::min(c.target.maxGroupSize,
               c.target.hasShuffles ? mostTileThreads : tileGroupSize));
  unsigned bytes = std::clamp(c.features.widestAccess, 4U, 16U);
  unsigned perThread = c.features.work > heavyWork ? 4 : 8;
  if (nests)
    perThread = 1;
  unsigned threads = 1;
  if (scans(c.features)) {
    threads = c.env.guardEstimate(le(manyColumns * c.target.processors,
                                     product(c.features.grid)))
                  ? 8
                  : 16;
  } else {
    // The team doubles until its registers cover the column. Below 16 threads
    // it doubles once they are half full, since small teams leave the device
    // idle.
    while (threads < most * bytes / sectorBytes &&
           c.env.guardEstimate(
               lt(threads * registerBytes / bytes / (threads < 16 ? 2 : 1),
                  longestRun(c.features))))
      threads *= 2;
  }
  threads =
      std::min(c.overrides.threads.value_or(threads), std::max(most / 2, 1U));

  Schedule schedule{.skeleton = Skeleton::Row, .threads = threads};
  schedule.columns =
      std::min(c.overrides.columns.value_or(std::clamp(
                   tileGroupSize / threads, 8U, c.target.subgroupSize)),
               most / threads);
  (scans(c.features) ? schedule.width : schedule.steps) = perThread;
  schedule.width =
      std::min(c.overrides.width.value_or(schedule.width), elementsPerThread);
  schedule.steps = c.overrides.steps.value_or(schedule.steps);
  if (!c.overrides.steps && !scans(c.features) && !nests &&
      (c.overrides.threads || isLarge(c)))
    fitSteps(c, schedule);
  schedule.inRegisters =
      c.features.loops.size() > 1 &&
      runsLieIn(c, 0, int64_t{threads} * schedule.steps * schedule.width);
  schedule.groupSize = groupSizeFor(c, threads * schedule.columns);
  return schedule;
}

} // namespace

bool wantsColumnTiles(Candidate &c) {
  if (c.features.grid.empty() || c.features.loops.empty() ||
      c.features.hasLookBack || c.features.hasUpdate)
    return false;
  if (c.overrides.columns)
    return *c.overrides.columns > 1;
  if (!c.env.hasSample() || !c.features.walksColumns ||
      c.features.reducesParts || c.features.loops.front().isPart ||
      c.features.costAlongGrid >= c.features.costAlongLoops)
    return false;
  Expr length = c.features.longestLoop(), points = product(c.features.grid);
  bool nests = c.features.hasInnerLoop || c.features.hasElementLoop;
  // A thread to each column is better for small elements, which it loads as
  // vectors, and for inner loops. But there must be columns enough.
  if (c.features.loops.size() > 1)
    return c.env.guardEstimate(
        both(le(length, longestColumnInRegisters),
             nests || c.features.widestAccess < 4
                 ? lt(points, int64_t{c.target.threadsPerProcessor} / 4 *
                                  c.target.processors)
                 : Expr(1)));
  return scans(c.features) && !nests && c.features.narrowestStep >= 4 &&
         c.features.widestAccess <= 8 && c.features.work <= heavyWideWork &&
         !c.overrides.split && isLarge(c) &&
         c.env.guardEstimate(
             both(le(shortColumn, length),
                  le(fewColumns * c.target.processors, points)));
}

Schedule rowSchedule(Candidate &c) {
  return wantsColumnTiles(c) ? forColumnTiles(c) : forRows(c);
}

} // namespace arrjit::codegen::gpu
