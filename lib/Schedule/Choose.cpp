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
/// With more work to an element, buffering costs more than it saves.
constexpr int64_t lightWork = 24;
/// A long fold with no more work than this waits for memory.
constexpr int64_t bareFold = 8;
constexpr unsigned bareFoldSteps = 4;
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
/// A part that is folded and then scanned must stay in a core's own cache.
constexpr int64_t cpuCarriedElements = 1 << 14;
/// Each part of a column reduction stores a whole row, so they are kept few.
constexpr int64_t maxColumnParts = 32;
/// A GPU thread folds this many bytes alone faster than a team would, unless
/// the rows are `conflictingRow` bytes, and so all start in the same few banks.
constexpr int64_t shortGPURow = 96, conflictingRow = 64;
/// A thread waits for this many terms in turn in the time that a team takes.
constexpr int64_t fewGPUTerms = 32;
/// Reading this many terms across the grain takes less than another launch.
constexpr int64_t smallGPUFold = 1 << 19;
/// A tile's sides must reach this for a transposing kernel to pay.
constexpr int64_t minGPUTileSide = 16, minCPUTileSide = 4;
/// Forced splits are tiny, so that small tests cross several parts.
constexpr int64_t forcedPartLength = 64;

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
      env.guardEstimate(lt(profile.longestLoop(), minTermsInAnyOrder)))
    return false;
  if (profile.grid.empty())
    return true;
  if (forced.skeleton)
    return forced.skeleton == Skeleton::Row;
  if (!target.isGPU() && hasShortRows(profile))
    return false;
  if (wantsRowsAbreast(profile))
    return true;
  bool isCheaper = profile.costAlongLoops < profile.costAlongGrid;
  // The totals of a split scan are few, but one thread would wait for each.
  if (target.isGPU() && profile.foldsParts &&
      !std::ranges::all_of(profile.loops, &Profile::Loop::reduces))
    return env.guardEstimate(lt(fewGPUTerms, profile.longestLoop()));
  // A GPU's columns are split into interleaved parts, however few they are.
  if (target.isGPU() && env.hasSample() &&
      std::ranges::all_of(profile.loops, &Profile::Loop::reduces)) {
    Expr length = profile.longestLoop();
    Expr bytes = length * std::max(profile.widestAccess, 4U);
    return env.guardEstimate(
        isCheaper ? either(lt(shortGPURow, bytes), eq(bytes, conflictingRow))
                  : both(le(2 * fewGPUTerms, length),
                         le(product(profile.grid) * length, smallGPUFold)));
  }
  return isCheaper || env.guardEstimate(lt(product(profile.grid), 4));
}

std::optional<Split> Chooser::split(const Profile &profile,
                                    const Profile::Loop &loop, bool rows) {
  Expr points = product(profile.grid), isShortOfWork;
  Split parts;
  if (target.isGPU())
    std::tie(isShortOfWork, parts) = splitForGPU(profile, loop, rows);
  else
    parts.carried = rows && loop.scans && forced.carry.value_or(!forced.split);
  if (forced.split) {
    if (!parts.carried || !target.isGPU())
      parts.length = forcedPartLength;
    if (!*forced.split || !env.guardEstimate(lt(parts.length, loop.length)))
      return std::nullopt;
    return parts;
  }

  if (!target.isGPU() && rows && profile.loops.size() == 1 &&
      loop.laneExtent != loop.length && loop.laneExtent.isHost() &&
      env.guardEstimate(both(le(loop.laneExtent, shortRun),
                             lt(manyRuns * loop.laneExtent, loop.length))))
    return Split{.byLastIndex = true};

  // Each case says what makes a shortage of work, and how short a part may be.
  if (!target.isGPU() && rows) {
    isShortOfWork = lt(points, enoughCPUTasks);
    parts.length = parts.carried ? cpuCarriedElements : cpuPartElements;
  } else if (!target.isGPU()) {
    // A scan that is split reads its input twice, so it makes do with fewer.
    int64_t strips = loop.scans ? 2 : enoughCPUTasks;
    isShortOfWork = lt(points, profile.walksColumns ? strips * columnStrip
                                                    : enoughCPUTasks * 16);
    parts.length = max(max(64, ceilDiv(cpuPartElements, points)),
                       ceilDiv(loop.length, maxColumnParts));
  }
  // Ahead of time a single fold may be of any length, and must not crawl.
  bool isLone =
      !env.hasSample() && profile.grid.empty() && !loop.length.constant();
  if (!isLone && !env.guardEstimate(
                     both(isShortOfWork, le(2 * parts.length, loop.length))))
    return std::nullopt;
  return parts;
}

bool Chooser::wantsTiles(const Profile &profile) {
  if (!profile.transposes || !profile.loops.empty() || profile.hasWhile ||
      profile.hasUpdate)
    return false;
  Expr shorterSide = min(profile.grid.back(), profile.grid.end()[-2]);
  return wants(
      Skeleton::Tiled,
      !forced.skeleton &&
          env.guardEstimate(le(target.isGPU() ? minGPUTileSide : minCPUTileSide,
                               shorterSide)));
}

bool Chooser::hasShortRows(const Profile &profile) {
  return env.guardEstimate(both(le(profile.longestLoop(), shortRow),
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
  return env.guardEstimate(
      both(isShort, le(enoughRows, profile.grid.end()[-2])));
}

bool Chooser::mayBypassCache(const Profile &profile, Skeleton skeleton) {
  // A gather instruction waits for streaming stores to drain, at ten times the
  // cost. So does a load that the processor takes to depend on one.
  bool gathers = skeleton == Skeleton::Column
                     ? profile.costAlongGrid > 2 * profile.accesses
                     : profile.gathers && skeleton != Skeleton::Tiled;
  return !gathers && !profile.looksUp &&
         (forced.streaming == true || forced.buffered == true ||
          (!forced.streaming &&
           env.guardEstimate(le(streamingBytes, profile.storedBytes)) &&
           !env.guardEstimate(profile.storesJustAhead)));
}

void Chooser::chooseStores(const Profile &profile, Schedule &schedule) {
  bool rows = schedule.skeleton == Skeleton::Row,
       columns = schedule.skeleton == Skeleton::Column;
  if ((columns && profile.loops.back().reduces) ||
      !mayBypassCache(profile, schedule.skeleton))
    return;
  Expr run = rows ? profile.longestLoop() : profile.grid.back();
  Expr streams = le(streamingRun, run), bytes = run * profile.widestAccess;
  // The vectors of a column or a float scan cannot be shifted to line up.
  Expr linesUp = eq(mod(bytes, cacheLine), 0);
  if (columns)
    streams = both(streams, linesUp);
  else if (rows && profile.loops.back().scans)
    streams = both(streams, either(linesUp, lt(longestBuffered, bytes)));

  bool mayStream = rows || columns || profile.loops.empty();
  bool mayBuffer = !profile.carries && !profile.grid.empty() &&
                   (rows || schedule.skeleton == Skeleton::Map);
  if (mayBuffer &&
      forced.buffered.value_or(!forced.streaming && profile.storesOddRecords))
    schedule.buffered = true;
  else if (mayStream && (forced.streaming || env.guardEstimate(streams)))
    schedule.streaming = true;
  else if (mayBuffer && !forced.buffered && profile.work < lightWork)
    schedule.buffered = env.guardEstimate(le(cacheLine, bytes));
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
           ? profile.work >= longChain || profile.looksUp
           : !scans &&
                 (!rows || env.guardEstimate(le(256, profile.longestLoop()))));
  // A line that is streamed in pieces may leave for memory in pieces.
  bool fillsLines =
      chosen.streaming && !(rows && scans) && target.vectorBytes < cacheLine;
  if ((isChained || fillsLines) &&
      width * profile.widestValue <= target.vectorBytes)
    width *= 2;
  width = std::min(width, maxCPUWidth);
  if (rows || (profile.grid.size() == 1 && profile.loops.empty()))
    return width;
  // On a short axis, narrow vectors overlap. A long reduction seldom stores, so
  // one with a mask is cheaper.
  Expr overlaps = scans ? Expr(1) : le(profile.longestLoop(), shortRow);
  while (width > 2 &&
         env.guardEstimate(
             lt(profile.grid.back(), select(overlaps, width, width / 2 + 1))))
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
  // A column kernel repeats the code between its loops, which must not store.
  bool folds = !profile.loops.empty() &&
               (profile.loops.front().reduces || profile.loops.front().scans) &&
               std::all_of(profile.loops.begin(), profile.loops.end() - 1,
                           std::mem_fn(&Profile::Loop::reduces));
  if (!rows && folds &&
      wants(Skeleton::Column,
            profile.walksColumns && !profile.foldsParts &&
                profile.costAlongGrid < profile.costAlongLoops &&
                env.guardEstimate(lt(16, profile.longestLoop()))))
    schedule.skeleton = Skeleton::Column;
  if (rows && profile.loops.size() == 1 && profile.loops.front().reduces &&
      !profile.carries) {
    // One access stores the total. A lone stream of loads does best as it is.
    bool unrolls = target.likesUnrolledLoads && profile.loops.front().isPart &&
                   profile.work <= bareFold && profile.accesses > 2;
    schedule.steps = forced.steps.value_or(unrolls ? bareFoldSteps : 1);
  }
  chooseStores(profile, schedule);
  schedule.width =
      forced.width ? *forced.width : widthForCPU(profile, schedule);
  return schedule;
}

Schedule Chooser::schedule(const Profile &profile, bool rows) {
  if (!target.isGPU())
    return forCPU(profile, rows);
  if (!rows)
    return forGPUMap(profile);
  return wantsRowsAbreast(profile) ? forRowsAbreast(profile)
                                   : forGPURows(profile);
}

} // namespace arrjit
