// The heuristics. None looks at the number of CPU threads or, for a fold, at
// alignment, since those must not change a sum's bits.

#include "arrjit/Schedule/Schedule.h"

#include <algorithm>
#include <bit>

namespace arrjit {
namespace {

constexpr unsigned maxCPUWidth = 64;
constexpr unsigned cacheLine = 64;
/// A result this large would push itself out of the last-level cache.
constexpr int64_t streamingBytes = 12 << 20;
/// Shorter runs of elements would be mostly the lines at their ends.
constexpr int64_t streamingRun = 512;
/// Up to this length, transposing rows costs less than folding their lanes.
constexpr int64_t shortRow = 32;
/// Fewer rows than this would leave lanes idle.
constexpr int64_t enoughRows = 16;
/// An element this costly is a long chain of dependent steps.
constexpr int64_t longChain = 32;

/// Under this length, an axis leaves many of its last vector's lanes idle.
constexpr int64_t raggedAxis = 12;
/// An element this costly is worth transposing to keep them busy.
constexpr int64_t worthTransposing = 20;
/// A fold whose runs are this short, and this many, adds them up as columns.
constexpr int64_t shortRun = 32, manyRuns = 32;
/// With fewer independent pieces than this, a CPU splits a long loop.
constexpr int64_t enoughCPUTasks = 16;
/// Elements in a part of a split loop: tens of microseconds of streaming.
constexpr int64_t cpuPartElements = 1 << 15;
/// Each part of a column reduction stores a whole row, so they are kept few.
constexpr int64_t maxColumnParts = 32;
/// The widest access that a GPU thread can make.
constexpr unsigned gpuAccessBytes = 16;
/// Threads that one multiprocessor keeps in flight.
constexpr int64_t threadsPerProcessor = 2048;
/// The elements of a row that a GPU thread takes at a time.
constexpr unsigned elementsPerThread = 16;
/// A GPU splits rows longer than this, if it has too few of them.
constexpr int64_t longGPURow = 8192;
/// An element this costly hides its own loads, and is large to repeat.
constexpr int64_t heavyWork = 300;
/// A tile's sides must reach this for a transposing kernel to pay.
constexpr int64_t minGPUTileSide = 16, minCPUTileSide = 4;
/// Forced splits are tiny, so that small tests cross several parts.
constexpr int64_t forcedPartLength = 64;

unsigned gpuWidth(const Profile &profile) {
  if (profile.hasWhile || profile.hasUpdate || profile.work > heavyWork)
    return 1;
  return std::clamp(gpuAccessBytes / profile.narrowestStep, 1U,
                    4 * gpuAccessBytes / profile.widestAccess);
}

} // namespace

Expr Profile::longestLoop() const {
  Expr longest = 0;
  for (const Loop &loop : loops)
    longest = max(longest, loop.length);
  return longest;
}

bool Chooser::wants(Skeleton skeleton, bool byDefault) const {
  return forced.skeleton ? forced.skeleton == skeleton : byDefault;
}

bool Chooser::isSerial(const Profile &profile) const {
  return profile.needsOrder || forced.skeleton == Skeleton::Serial;
}

bool Chooser::prefersRows(const Profile &profile) {
  if (profile.loops.empty() ||
      facts.likely(lt(profile.longestLoop(), minTermsInAnyOrder)))
    return false;
  if (profile.grid.empty())
    return true;
  if (forced.skeleton)
    return forced.skeleton == Skeleton::Row;
  if (!target.isGPU() && hasShortRows(profile))
    return false;
  return profile.costAlongLoops < profile.costAlongGrid ||
         facts.likely(lt(product(profile.grid), 4));
}

std::optional<Split> Chooser::split(const Profile &profile,
                                    const Profile::Loop &loop, bool rows) {
  bool interleaved = target.isGPU() && !rows && !loop.scans;
  if (forced.split) {
    if (!*forced.split || !facts.likely(lt(forcedPartLength, loop.length)))
      return std::nullopt;
    return Split{forcedPartLength, interleaved};
  }

  if (!target.isGPU() && rows && profile.loops.size() == 1 &&
      loop.laneExtent != loop.length && loop.laneExtent.isHost() &&
      facts.likely(both(le(loop.laneExtent, shortRun),
                        lt(manyRuns * loop.laneExtent, loop.length))))
    return Split{.byLastIndex = true};

  // Each case says what makes a shortage of work, and how short a part may be.
  Expr points = product(profile.grid), isShortOfWork, length;
  if (!target.isGPU() && rows) {
    isShortOfWork = lt(points, enoughCPUTasks);
    length = cpuPartElements;
  } else if (!target.isGPU()) {
    // A scan that is split reads its input twice, so it makes do with fewer.
    int64_t strips = loop.scans ? 2 : enoughCPUTasks;
    isShortOfWork = lt(points, profile.walksColumns ? strips * columnStrip
                                                    : enoughCPUTasks * 16);
    length = max(max(64, ceilDiv(cpuPartElements, points)),
                 ceilDiv(loop.length, maxColumnParts));
  } else if (rows) {
    isShortOfWork = both(lt(points, 4 * int64_t{target.processors}),
                         lt(longGPURow, loop.length));
    Expr even = ceilDiv(loop.length * points, 8 * 4096 * target.processors);
    length = 4096 * min(8, max(1, even));
  } else {
    int64_t lanes = threadsPerProcessor * target.processors;
    isShortOfWork = lt(points, lanes / 2);
    length = max(32, ceilDiv(loop.length * points, 4 * lanes));
  }
  // Ahead of time a single fold may be of any length, and must not crawl.
  bool isLone =
      !facts.hasSample() && profile.grid.empty() && !loop.length.constant();
  if (!isLone &&
      !facts.likely(both(isShortOfWork, le(2 * length, loop.length))))
    return std::nullopt;
  return Split{length, interleaved};
}

bool Chooser::wantsTiles(const Profile &profile) {
  if (!profile.transposes || !profile.loops.empty() || profile.hasWhile ||
      profile.hasUpdate)
    return false;
  Expr shorterSide = min(profile.grid.back(), profile.grid.end()[-2]);
  return wants(
      Skeleton::Tiled,
      !forced.skeleton &&
          facts.likely(le(target.isGPU() ? minGPUTileSide : minCPUTileSide,
                          shorterSide)));
}

bool Chooser::hasShortRows(const Profile &profile) {
  return facts.likely(both(le(profile.longestLoop(), shortRow),
                           le(enoughRows, profile.grid.back())));
}

bool Chooser::loopsOverLastAxis(const Profile &profile) {
  if (target.isGPU() || forced.skeleton || profile.grid.size() < 2 ||
      !profile.loops.empty() || profile.hasUpdate ||
      (!profile.transposes &&
       (profile.gathers || profile.work < worthTransposing)))
    return false;
  const Expr &last = profile.grid.back();
  Expr isShort = profile.transposes ? lt(last, minCPUTileSide)
                                    : both(lt(last, raggedAxis), ne(last, 8));
  return facts.likely(both(isShort, le(enoughRows, profile.grid.end()[-2])));
}

bool Chooser::streams(const Profile &profile, Skeleton skeleton) {
  bool rows = skeleton == Skeleton::Row;
  // A gather instruction waits for streaming stores to drain, at ten times the
  // cost.
  if ((profile.gathers && skeleton != Skeleton::Tiled) ||
      !(rows || profile.loops.empty()))
    return false;
  if (forced.streaming)
    return *forced.streaming;
  return facts.likely(both(
      le(streamingBytes, profile.storedBytes),
      le(streamingRun, rows ? profile.longestLoop() : profile.grid.back())));
}

unsigned Chooser::widthForCPU(const Profile &profile, const Schedule &chosen) {
  // A register of the narrowest access, in at most two of the widest value.
  unsigned width =
      target.vectorBytes /
      std::max(std::min(profile.narrowestStep, 8U), profile.widestValue / 2);
  bool rows = chosen.skeleton == Skeleton::Row;
  bool scans = std::ranges::any_of(profile.loops, &Profile::Loop::scans);
  // A chain of dependent steps leaves the core idle without a second one.
  bool isChained =
      profile.hasWhile ||
      (profile.loops.empty()
           ? profile.work >= longChain
           : !scans && (!rows || facts.likely(le(256, profile.longestLoop()))));
  // A line that is streamed in pieces may leave for memory in pieces.
  bool fillsLines =
      chosen.streaming && !scans && target.vectorBytes < cacheLine;
  if ((isChained || fillsLines) &&
      width * profile.widestValue <= target.vectorBytes)
    width *= 2;
  width = std::min(width, maxCPUWidth);
  if (rows || (profile.grid.size() == 1 && profile.loops.empty()))
    return width;
  // On a short axis, narrow vectors overlap. A long reduction seldom stores, so
  // one with a mask is cheaper.
  Expr overlaps = scans ? Expr(1) : le(profile.longestLoop(), shortRow);
  while (width > 2 && facts.likely(lt(profile.grid.back(),
                                      select(overlaps, width, width / 2 + 1))))
    width /= 2;
  return width;
}

Schedule Chooser::forCPU(const Profile &profile, bool rows) {
  Schedule schedule{rows ? Skeleton::Row : Skeleton::Map};
  // The totals of a row's parts are too few to repay the compiling of vectors.
  if (rows ? profile.foldsParts && !forced.width : profile.grid.empty())
    return schedule;
  if (!rows && wantsTiles(profile))
    schedule.skeleton = Skeleton::Tiled;
  schedule.streaming = streams(profile, schedule.skeleton);
  schedule.width =
      forced.width ? *forced.width : widthForCPU(profile, schedule);

  bool isOneFold = profile.loops.size() == 1 &&
                   (profile.loops[0].reduces || profile.loops[0].scans);
  if (!rows && isOneFold &&
      wants(Skeleton::Column,
            profile.walksColumns && !profile.foldsParts &&
                profile.costAlongGrid < profile.costAlongLoops &&
                facts.likely(lt(16, profile.longestLoop()))))
    schedule.skeleton = Skeleton::Column;
  return schedule;
}

Schedule Chooser::forGPUMap(const Profile &profile) {
  if (profile.grid.empty())
    return {Skeleton::Spread};
  if (target.maxGroupSize >= 256 && wantsTiles(profile))
    return {Skeleton::Tiled, forced.width == 16U ? 16U : 4U};
  unsigned width = std::min(forced.width.value_or(gpuWidth(profile)), 16U);
  if (width > 1 && wants(Skeleton::Map, true) &&
      (profile.grid.size() == 1 ||
       isMultiple(profile.grid.back(), width, facts)) &&
      profile.isAligned(width))
    return {Skeleton::Map, width};
  // A loop's extent may differ between lanes that are far apart.
  if (!profile.loops.empty() || profile.hasUpdate)
    return {Skeleton::Spread};
  return {Skeleton::Spread,
          forced.width.value_or(gpuWidth(profile) == 1 && profile.work > 16 &&
                                        profile.narrowestStep < gpuAccessBytes
                                    ? 1
                                    : 4)};
}

Schedule Chooser::forGPURows(const Profile &profile) {
  Schedule schedule{Skeleton::Row};
  bool scans = std::ranges::any_of(profile.loops, &Profile::Loop::scans);
  // Lanes scan far more cheaply than threads do.
  schedule.width = std::min(
      forced.width.value_or(std::max(gpuWidth(profile), scans ? 4U : 1U)),
      elementsPerThread);
  for (const Profile::Loop &loop : profile.loops)
    if (!isMultiple(loop.laneExtent, schedule.width, facts))
      schedule.width = 1;

  // A row that is read again is worth a class for each power of two.
  bool isReread = profile.loops.size() > 1;
  unsigned perThread =
      profile.work > heavyWork || scans ? 4 : elementsPerThread;
  unsigned mostThreads = std::bit_floor(
      std::min(target.maxGroupSize,
               isReread && target.format == CodeFormat::PTX ? 1024U : 256U));
  Expr longest = 0;
  for (const Profile::Loop &loop : profile.loops)
    longest =
        max(longest, loop.laneExtent.isHost() ? loop.laneExtent : loop.length);
  unsigned capacity = 16;
  while (capacity < mostThreads * perThread &&
         facts.likely(lt(capacity, longest)))
    capacity *= isReread ? 2 : 4;

  // Fewer threads to a row would leave parts of each memory sector unused.
  unsigned threads = std::max({capacity / perThread, 4U, 8 / schedule.width});
  schedule.threads = std::min(forced.threads.value_or(threads), mostThreads);
  unsigned steps = std::clamp(capacity / schedule.threads, 1U, perThread);
  schedule.steps =
      forced.steps.value_or(scans ? 1 : std::max(steps / schedule.width, 1U));
  schedule.held =
      isReread &&
      std::ranges::all_of(profile.loops, [&](const Profile::Loop &loop) {
        int64_t covered =
            int64_t{schedule.threads} * schedule.steps * schedule.width;
        return facts.holds(
            both(lt(0, loop.laneExtent), le(loop.laneExtent, covered)));
      });
  return schedule;
}

Schedule Chooser::schedule(const Profile &profile, bool rows) {
  if (!target.isGPU())
    return forCPU(profile, rows);
  return rows ? forGPURows(profile) : forGPUMap(profile);
}

} // namespace arrjit
