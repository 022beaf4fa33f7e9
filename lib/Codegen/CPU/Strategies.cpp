#include "CPU/Strategies.h"

#include "CPU/Memory.h"
#include "arrjit/Dialect/Kernel/Analysis/Limits.h"
#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

constexpr unsigned maxWidth = 64;
/// With more work to an element, buffering costs more than it saves.
constexpr int64_t lightWork = 24;
/// Up to this length, transposing rows costs less than reducing their lanes.
constexpr int64_t shortRow = 32;
/// Fewer rows than this would leave lanes idle.
constexpr int64_t enoughRows = 16;
/// An element this costly is a long chain of dependent steps.
constexpr int64_t longChain = 32;

/// Lanes gain on a scalar loop only with this much work for each gather.
constexpr int64_t workPerGather = 12;
/// The rows that lanes walk side by side, each a stream for the prefetchers.
constexpr unsigned mostWalkedRows = 8;
/// Long loops take narrower vectors until there are this many for the threads.
constexpr int64_t fewVectors = 8;
/// Updates take their lanes one by one, so only work before them gains.
constexpr unsigned mostUpdateLanes = 8;

/// Under this length, an axis leaves many of its last vector's lanes idle.
constexpr int64_t raggedAxis = 12;
/// An element this costly is worth transposing to keep them busy.
constexpr int64_t worthTransposing = 20;
/// A reduction whose runs are this short, and this many, adds them up as
/// columns.
constexpr int64_t shortRun = 32, manyRuns = 32;
/// Elements in a part of a split loop: tens of microseconds of streaming.
constexpr int64_t partElements = 1 << 15;
/// A part that is reduced and then scanned must stay in a core's own cache.
constexpr int64_t lookBackElements = 1 << 14;
/// Each part of a column reduction stores a whole row, so they are kept few.
constexpr int64_t maxColumnParts = 32;

/// Turns a map's short last axis into a loop that each lane runs.
void prepare(Candidate &c) {
  const KernelFeatures &features = c.features;
  if (c.overrides.skeleton || features.grid.size() < 2 ||
      !features.loops.empty() ||
      (!features.transposes &&
       (features.gathers || features.work < worthTransposing)))
    return;
  const Expr &last = features.grid.back();
  Expr isShort = features.transposes ? lt(last, minTileSide)
                                     : both(lt(last, raggedAxis), ne(last, 8));
  if (c.env.guardEstimate(
          both(isShort, le(enoughRows, features.grid.end()[-2]))))
    sinkAxes(c.grid, features.grid.size() - 1);
}

bool prefersRows(Candidate &c) {
  const KernelFeatures &features = c.features;
  if (c.env.guardEstimate(both(le(features.longestLoop(), shortRow),
                               le(enoughRows, features.grid.back()))))
    return false;
  return features.costAlongLoops < features.costAlongGrid ||
         c.env.guardEstimate(lt(product(features.grid), 4));
}

std::optional<Split> split(Candidate &c, const KernelFeatures::Loop &loop) {
  bool lookBack =
      c.rows && loop.scans && c.overrides.lookBack.value_or(!c.overrides.split);
  if (c.overrides.split)
    return c.splitIf(1, loop.length,
                     {.length = forcedPartLength, .lookBack = lookBack});
  if (c.rows && c.features.loops.size() == 1 &&
      loop.laneExtent != loop.length && loop.laneExtent.isHost() &&
      c.env.guardEstimate(both(le(loop.laneExtent, shortRun),
                               lt(manyRuns * loop.laneExtent, loop.length))))
    return Split{.byLastIndex = true};

  Expr points = product(c.features.grid);
  if (c.rows)
    return c.splitIf(lt(points, enoughCPUTasks), loop.length,
                     {.length = lookBack ? lookBackElements : partElements,
                      .lookBack = lookBack});
  // A scan that is split reads its input twice, so it makes do with fewer.
  int64_t strips = loop.scans ? 2 : enoughCPUTasks;
  Expr length = max(max(64, ceilDiv(partElements, points)),
                    ceilDiv(loop.length, maxColumnParts));
  return c.splitIf(lt(points, c.features.walksColumns ? strips * columnStrip
                                                      : enoughCPUTasks * 16),
                   loop.length, {length});
}

bool mayBypassCache(Candidate &c, Skeleton skeleton) {
  // A result this large would push itself out of the last-level cache.
  int64_t streamingBytes = c.target.cacheBytes / 8 * 3;
  // A gather instruction waits for streaming stores to drain, at ten times the
  // cost. So does a load that the processor takes to depend on one.
  bool gathers = skeleton == Skeleton::Column
                     ? c.features.costAlongGrid > 2 * c.features.accesses
                     : c.features.gathers && skeleton != Skeleton::Tiled;
  return !gathers && !c.features.looksUp && !c.features.hasUpdate &&
         !c.features.hasCountedLoop &&
         (c.overrides.streaming == true || c.overrides.buffered == true ||
          (!c.overrides.streaming &&
           c.env.guardEstimate(le(streamingBytes, c.features.storedBytes)) &&
           !c.env.guardEstimate(c.features.storesJustAhead)));
}

void chooseStores(Candidate &c, Schedule &schedule) {
  bool rows = schedule.skeleton == Skeleton::Row,
       columns = schedule.skeleton == Skeleton::Column;
  if ((columns && c.features.loops.back().reduces) ||
      !mayBypassCache(c, schedule.skeleton))
    return;
  Expr run = rows ? c.features.longestLoop() : c.features.grid.back();
  Expr streams = le(streamingRun, run), bytes = run * c.features.widestAccess;
  // The vectors of a column or a float scan cannot be shifted to line up.
  Expr linesUp = eq(mod(bytes, cacheLine), 0);
  if (columns)
    streams = both(streams, linesUp);
  else if (rows && c.features.loops.back().scans)
    streams = both(streams, either(linesUp, lt(longestBuffered, bytes)));

  bool mayStream = rows || columns || c.features.loops.empty();
  bool mayBuffer = !c.features.hasLookBack && !c.features.grid.empty() &&
                   (rows || schedule.skeleton == Skeleton::Map);
  if (mayBuffer && c.overrides.buffered.value_or(!c.overrides.streaming &&
                                                 c.features.storesOddRecords))
    schedule.buffered = true;
  else if (mayStream && (c.overrides.streaming || c.env.guardEstimate(streams)))
    schedule.streaming = true;
  else if (mayBuffer && !c.overrides.buffered && c.features.work < lightWork)
    schedule.buffered = c.env.guardEstimate(le(cacheLine, bytes));
}

/// For a kernel whose lanes each run a long loop in order.
unsigned widthForLoops(Candidate &c, unsigned width) {
  const KernelFeatures &features = c.features;
  if (features.hasCountedLoop
          ? features.gathers
          : features.costAlongLoops < features.costAlongGrid)
    width = std::min(width, mostWalkedRows);
  // A light loop has registers to spare for more chains of additions.
  else if (features.sequentialWork <= c.target.vectorRegisters / 2 &&
           width < maxWidth && !features.hasUpdate &&
           c.env.guardEstimate(le(fewVectors * width, features.grid.back())))
    width *= 2;
  // An ordered sum waits for each addition, so lanes gain more than threads.
  while (features.hasCountedLoop && width > 1 &&
         c.env.guardEstimate(lt(product(features.grid), fewVectors * width)))
    width /= 2;
  return width;
}

unsigned chooseWidth(Candidate &c, const Schedule &chosen) {
  if (c.features.sequentialWork < workPerGather * c.features.gathersInLoops)
    return 1;
  // A register of the narrowest access, in at most two of the widest value.
  unsigned width =
      c.target.vectorBytes / std::max(std::min(c.features.narrowestStep, 8U),
                                      c.features.widestValue / 2);
  bool rows = chosen.skeleton == Skeleton::Row;
  bool scans =
      std::ranges::any_of(c.features.loops, &KernelFeatures::Loop::scans);
  // A chain of dependent steps leaves the core idle without a second one.
  bool isChained =
      c.features.hasElementLoop ||
      (c.features.loops.empty()
           ? c.features.work >= longChain || c.features.looksUp
           : !scans && (!rows || c.env.guardEstimate(
                                     le(256, c.features.longestLoop()))));
  // A line that is streamed in pieces may leave for memory in pieces.
  bool fillsLines =
      chosen.streaming && !(rows && scans) && c.target.vectorBytes < cacheLine;
  if ((isChained || fillsLines) &&
      width * c.features.widestValue <= c.target.vectorBytes)
    width *= 2;
  width = std::min(width, maxWidth);
  if (c.features.hasUpdate)
    width = std::min(width, mostUpdateLanes);
  if (c.features.isSequential && !rows)
    width = widthForLoops(c, width);
  if (rows || (c.features.grid.size() == 1 && c.features.loops.empty()))
    return width;
  // On a short axis, narrow vectors overlap. A long reduction seldom stores, so
  // one with a mask is cheaper.
  Expr overlaps = scans ? Expr(1) : le(c.features.longestLoop(), shortRow);
  while (width > 2 &&
         c.env.guardEstimate(lt(c.features.grid.back(),
                                select(overlaps, width, width / 2 + 1))))
    width /= 2;
  return width;
}

const Strategy *const restricted[] = {&serialStrategy, &scalarStrategy};
const Strategy *const beforeSplitting[] = {&contractionStrategy};
const Strategy *const afterSplitting[] = {&rowStrategy, &tiledStrategy,
                                          &columnStrategy, &mapStrategy};

} // namespace

constinit const StrategyTable strategies = {
    restricted, prepare, beforeSplitting, prefersRows, split, afterSplitting};

Schedule withVectors(Candidate &c, Skeleton skeleton) {
  Schedule schedule{skeleton};
  chooseStores(c, schedule);
  schedule.width =
      c.overrides.width ? *c.overrides.width : chooseWidth(c, schedule);
  return schedule;
}

} // namespace arrjit::codegen::cpu
