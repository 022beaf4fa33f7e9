// The heuristics for a GPU's maps and rows. None looks at the group size that
// the caller asked for to choose how a fold is grouped.

#include "arrjit/Schedule/Schedule.h"

#include <algorithm>
#include <bit>

namespace arrjit {
namespace {

/// The widest access that a thread can make.
constexpr unsigned accessBytes = 16;
constexpr unsigned warpSize = 32;
/// Threads that one multiprocessor keeps in flight.
constexpr int64_t threadsPerProcessor = 2048;
/// The elements of a row that a thread takes at a time.
constexpr unsigned elementsPerThread = 16;
/// The registers that a thread can give to a row, and stay one of 1024.
constexpr unsigned heldBytes = 128;
/// Rows longer than this are split, if there are too few of them.
constexpr int64_t longRow = 8192;
/// An element this costly hides its own loads, and is large to repeat.
constexpr int64_t heavyWork = 300;
/// The same for elements of 8 bytes, whose math takes far more registers.
constexpr int64_t heavyWideWork = 80;
/// An element this cheap can be repeated many times over.
constexpr int64_t lightWork = 40;
/// From this many elements on, a kernel is worth narrower classes of shapes.
constexpr int64_t largeKernel = 1 << 22;
/// The local memory in which a part of a carried scan waits. The groups that
/// fit in a multiprocessor then hold enough to keep memory busy meanwhile.
constexpr int64_t carriedBytes = 32 << 10;
constexpr int64_t widestCarriedTuple = 32;
/// This many updates of a few places would queue for longer than binning takes.
constexpr int64_t manyUpdates = 1 << 16;
/// The rows of a stencil that a thread takes.
constexpr unsigned stripHeight = 8;
/// A warp that meets a border goes row by row, so such warps must be rare.
constexpr int64_t widthBetweenBorders = 448;
/// Measured. A strip is given the registers to load all its rows at once, and a
/// carried scan few enough that local memory is what limits its groups.
constexpr unsigned residentStrips = 3, residentCarries = 6;
/// A larger group is alone in its multiprocessor, which idles at each barrier.
constexpr unsigned roomyGroup = 512;
/// A fold whose runs are this short, and this many, adds them up as columns.
constexpr int64_t shortRun = 768, manyRuns = 64;
/// A team shares longer rows than this, in elements or bytes, well enough.
constexpr int64_t shortRow = 63, shortRowBytes = 288;
/// A longer side of a transpose fills its tiles well enough.
constexpr int64_t shortSide = 40;
/// The elements of short rows that a thread takes, if they are several rows.
constexpr int64_t stagedElements = 8;
/// The work of a row that is written out, and the local memory of a group.
constexpr int64_t stagedWork = 4096, stagedBytes = 32 << 10;
/// Measured. Rows abreast do best in a group of this size, and need a sector of
/// memory between them.
constexpr unsigned abreastGroup = 256, sectorBytes = 32;
/// A team that scans a column takes 64 elements at a time, and its groups are
/// all the work that a multiprocessor has.
constexpr int64_t shortColumn = 48, fewColumns = 20, manyColumns = 64;

unsigned widthFor(const Profile &profile) {
  bool isWide = profile.widestAccess >= 8 && profile.loops.empty();
  if (profile.hasWhile || profile.hasUpdate ||
      profile.work > (isWide ? heavyWideWork : heavyWork))
    return 1;
  return std::clamp(accessBytes / profile.narrowestStep, 1U,
                    4 * accessBytes / profile.widestAccess);
}

bool scans(const Profile &profile) {
  return std::ranges::any_of(profile.loops, &Profile::Loop::scans);
}

Expr longestRun(const Profile &profile) {
  Expr longest = 0;
  for (const Profile::Loop &loop : profile.loops)
    longest =
        max(longest, loop.laneExtent.isHost() ? loop.laneExtent : loop.length);
  return longest;
}

bool isLarge(const Profile &profile, ShapeEnvironment &env) {
  return env.hasSample() &&
         env.guardEstimate(
             le(largeKernel, product(profile.grid) * longestRun(profile)));
}

/// A thread that folds a column has only its unrolled steps in flight. The
/// scalar parts of a split have threads enough to make up for that.
unsigned columnSteps(const Profile &profile, unsigned width,
                     ShapeEnvironment &env) {
  if (!profile.walksColumns || profile.hasInnerLoop ||
      profile.work > lightWork ||
      (width == 1 && !scans(profile) &&
       std::ranges::any_of(profile.loops, &Profile::Loop::isPart)) ||
      !isLarge(profile, env))
    return 1;
  // Memory is slow to take the stores of more rows at once.
  return scans(profile) ? 4 : 8;
}

/// Whether every loop's lanes have more than `least` steps, and at most `most`.
bool runsLieIn(const Profile &profile, int64_t least, int64_t most,
               ShapeEnvironment &env) {
  return std::ranges::all_of(profile.loops, [&](const Profile::Loop &loop) {
    return env.guard(
        both(lt(least, loop.laneExtent), le(loop.laneExtent, most)));
  });
}

} // namespace

std::optional<Split> Chooser::carriedSplit(const Profile::Loop &loop) const {
  // Only NVIDIA promises that a group which has started keeps running.
  bool isSafe = target.format == CodeFormat::PTX;
  if (!loop.scans || loop.tupleBytes > widestCarriedTuple ||
      target.maxGroupSize < carryGroupSize ||
      !forced.carry.value_or(isSafe && !forced.split))
    return std::nullopt;
  int64_t length =
      forced.split
          ? 2 * int64_t{carryGroupSize}
          : carriedBytes / std::bit_ceil(std::max(loop.tupleBytes, 4U));
  return Split{.length = length, .carried = true};
}

bool Chooser::foldsRunsAsColumns(const Expr &run, const Expr &length,
                                 const Expr &points) const {
  return target.isGPU() && env.hasSample() &&
         env.guardEstimate(
             both(le(largeKernel, points * length),
                  both(le(run, shortRun), le(manyRuns * run, length))));
}

std::pair<Expr, Split> Chooser::splitForGPU(const Profile &profile,
                                            const Profile::Loop &loop,
                                            bool rows) const {
  Expr points = product(profile.grid), terms = loop.length * points;
  if (!rows) {
    int64_t lanes = threadsPerProcessor * target.processors;
    int64_t waves = loop.scans ? 4 : 2;
    return {lt(points, loop.scans ? lanes / 2 : lanes),
            {max(32, ceilDiv(terms, waves * lanes)), !loop.scans}};
  }
  if (profile.loops.size() == 1 && loop.reduces && !loop.scans &&
      !forced.split && loop.laneExtent != loop.length &&
      loop.laneExtent.isHost() &&
      foldsRunsAsColumns(loop.laneExtent, loop.length, points))
    return {1, Split{.length = 1, .byLastIndex = true}};
  Expr even = ceilDiv(terms, 8 * 4096 * target.processors);
  return {both(lt(points, 4 * int64_t{target.processors}),
               lt(longRow, loop.length)),
          carriedSplit(loop).value_or(Split{4096 * min(8, max(1, even))})};
}

unsigned Chooser::residentGroups(unsigned preferred) const {
  if (target.format != CodeFormat::PTX)
    return 0;
  return forced.resident.value_or(preferred);
}

bool Chooser::wantsStrips(const Profile &profile, unsigned height) {
  // Each row that an access reaches may need a parameter.
  if (profile.grid.size() < 2 || !profile.loops.empty() || profile.hasWhile ||
      profile.accesses * height * 8 > target.maxParameterBytes / 2)
    return false;
  // Tiny elements cost more to locate one by one than to move.
  bool gains =
      (profile.isStencil || profile.widestAccess <= 2) && widthFor(profile) > 1;
  Expr isWide =
      le(profile.gathers ? widthBetweenBorders : warpSize, profile.grid.back());
  Expr isTall = le(8 * int64_t{height}, profile.grid.end()[-2]);
  return wants(Skeleton::Strips, !forced.skeleton && gains &&
                                     env.guardEstimate(both(
                                         le(largeKernel, product(profile.grid)),
                                         both(isWide, isTall))));
}

std::optional<Schedule> Chooser::forPatches(const Profile &profile) {
  if (!target.isGPU() || !profile.isStencil || profile.gathers ||
      profile.hasUpdate || forced.width || !wantsStrips(profile, stripHeight))
    return std::nullopt;
  for (unsigned width = widthFor(profile); width > 1; width /= 2)
    if (isMultiple(profile.grid.back(), width, env) && profile.isAligned(width))
      return Schedule{
          .skeleton = Skeleton::Map,
          .width = width,
          .steps = forced.steps.value_or(
              width * profile.widestAccess > 8 ? stripHeight / 2 : stripHeight),
          .block = std::min(forced.block.value_or(0), target.maxGroupSize),
          .resident = residentGroups(forced.block ? 0 : residentStrips)};
  return std::nullopt;
}

int64_t Chooser::longestToStage(const Profile &profile) {
  if (!target.isGPU() || profile.grid.empty() || profile.hasUpdate ||
      profile.hasWhile || profile.hasInnerLoop || profile.widestAccess < 4 ||
      !wants(Skeleton::Staged, true))
    return 0;
  int64_t affordable = stagedWork / std::max<int64_t>(profile.work, 1);
  if (forced.skeleton)
    return std::min(longestStagedRow, affordable);
  // Each length of row is a class of its own, and a thread has a whole row.
  int64_t threads = threadsPerProcessor / 4 * target.processors;
  bool pays =
      env.hasSample() && !forced.split &&
      env.guardEstimate(both(
          le(largeKernel, product(profile.grid) * max(longestRun(profile), 1)),
          le(threads, product(profile.grid))));
  return pays ? std::min({profile.loops.empty() ? shortSide : shortRow,
                          shortRowBytes / profile.widestAccess, affordable})
              : 0;
}

std::optional<Schedule>
Chooser::forStaging(const StagingProfile &profile) const {
  // With no loop, a map loads any row well, and stores two short ones at once.
  bool suitsMap = !profile.loops && 2 * profile.storedBytes <= accessBytes;
  bool suitsTeam = profile.length >= warpSize && profile.length % 4 == 0;
  if (profile.length == 0 || ((suitsMap || suitsTeam) && !forced.skeleton))
    return std::nullopt;
  auto rows = static_cast<unsigned>(stagedElements / profile.length);
  unsigned width =
      std::min(forced.width.value_or(std::bit_floor(std::max(rows, 1U))), 8U);
  unsigned threads = std::min(forced.threads.value_or(128),
                              std::bit_floor(target.maxGroupSize));
  while (profile.localBytes * threads * width > stagedBytes) {
    if (width == 1 && threads <= 2 * warpSize)
      return std::nullopt;
    (width > 1 ? width : threads) /= 2;
  }
  return Schedule{.skeleton = Skeleton::Staged,
                  .width = width,
                  .threads = threads,
                  .resident = residentGroups(0)};
}

Schedule Chooser::forGPUMap(const Profile &profile) {
  if (profile.grid.empty())
    return {Skeleton::Spread};
  if (target.maxGroupSize >= 256 && wantsTiles(profile))
    return {Skeleton::Tiled, forced.width == 16U ? 16U : 4U};
  auto with = [&](Skeleton skeleton, unsigned width, unsigned resident = 0) {
    return Schedule{
        .skeleton = skeleton,
        .width = width,
        .steps = forced.steps.value_or(columnSteps(profile, width, env)),
        .block = std::min(forced.block.value_or(0), target.maxGroupSize),
        .resident = residentGroups(forced.block ? 0 : resident)};
  };
  // An update takes one lane at a time.
  if (profile.hasUpdate) {
    Schedule schedule = with(Skeleton::Spread, 1);
    schedule.binned =
        profile.onlyAdds &&
        (forced.binned
             ? *forced.binned
             : env.guardEstimate(le(manyUpdates, product(profile.grid))));
    return schedule;
  }
  unsigned width = std::min(forced.width.value_or(widthFor(profile)), 16U);
  if (width > 1 && wants(Skeleton::Map, true) &&
      (profile.grid.size() == 1 ||
       isMultiple(profile.grid.back(), width, env)) &&
      profile.isAligned(width))
    return with(Skeleton::Map, width);
  unsigned height = std::min(forced.width.value_or(stripHeight), 16U);
  if (wantsStrips(profile, height))
    return with(Skeleton::Strips, height, residentStrips);
  // A loop's extent may differ between lanes that are far apart.
  if (!profile.loops.empty())
    return with(Skeleton::Spread, 1);
  bool isHeavy = widthFor(profile) == 1 && profile.work > 16 &&
                 profile.narrowestStep < accessBytes;
  // Little more than a copy needs more of its small elements in flight.
  bool isCopy = profile.widestAccess <= 4 && profile.accesses <= 3 &&
                profile.work <= 8 && env.hasSample() &&
                env.guardEstimate(le(largeKernel, product(profile.grid)));
  unsigned usual = isCopy ? 8 : 4;
  return with(Skeleton::Spread, forced.width.value_or(isHeavy ? 1 : usual));
}

unsigned Chooser::rowWidth(const Profile &profile) {
  if (profile.hasUpdate)
    return 1;
  if (forced.width)
    return std::min(*forced.width, elementsPerThread);
  auto divides = [&](unsigned width) {
    return std::ranges::all_of(profile.loops, [&](const Profile::Loop &loop) {
      return isMultiple(loop.laneExtent, width, env);
    });
  };
  // Lanes scan so much more cheaply than threads that they pay even unaligned.
  // But a thread that stores much more than one access leaves gaps in each.
  if (scans(profile))
    return profile.widestAccess <= 4 || (!profile.carries && divides(4)) ? 4
                                                                         : 2;

  unsigned width = widthFor(profile);
  // With only one row, a ragged end misaligns nothing.
  bool isOneRow = profile.grid.size() == (profile.loops.front().isPart ? 1 : 0);
  if (isOneRow && profile.narrowestStep < 4)
    return width;
  while (width > 1 && !divides(width))
    width = isLarge(profile, env) ? width / 2 : 1;
  return width;
}

/// Fits the steps to a row, so that no thread computes much for nothing. A row
/// too long to hold goes round in whole steps.
void Chooser::fitSteps(const Profile &profile, Schedule &schedule) {
  unsigned most = schedule.steps;
  if (profile.work <= heavyWork &&
      (target.format == CodeFormat::PTX || schedule.abreast > 1))
    most = std::max(most, heldBytes / std::max(profile.widestAccess, 4U) /
                              schedule.width);
  if (schedule.threads > roomyGroup && !forced.threads &&
      env.guardEstimate(
          le(longestRun(profile), int64_t{roomyGroup} * most * schedule.width)))
    schedule.threads = roomyGroup;
  int64_t stride = int64_t{schedule.threads} * schedule.width;
  Expr needed = ceilDiv(longestRun(profile), stride);
  if (env.guardEstimate(lt(most, needed))) {
    schedule.full = true;
    // With fewer rows under way, each is still in cache when it is read again.
    schedule.resident = residentGroups(1);
    return;
  }
  schedule.steps = 1;
  while (env.guardEstimate(lt(schedule.steps, needed)))
    ++schedule.steps;
  schedule.full = runsLieIn(profile, stride * (schedule.steps - 1),
                            stride * schedule.steps, env);
}

Schedule Chooser::forGPURows(const Profile &profile) {
  Schedule schedule{Skeleton::Row, rowWidth(profile)};
  if (profile.carries) {
    auto perThread = static_cast<unsigned>(
        profile.loops.front().length.constant().value_or(0) / carryGroupSize);
    schedule.width = std::min(schedule.width, perThread);
    schedule.threads = carryGroupSize;
    schedule.steps = perThread / schedule.width;
    schedule.resident =
        residentGroups(profile.work <= lightWork ? residentCarries : 0);
    return schedule;
  }

  bool isReread = profile.loops.size() > 1;
  unsigned perThread = elementsPerThread;
  // Short unaligned runs, one after another, are all masked steps.
  bool hasScalarRuns =
      schedule.width == 1 && profile.loops.front().laneExtent.isHost() &&
      profile.loops.front().laneExtent != profile.loops.front().length;
  // Copies of a loop hide no latency, and can take a driver minutes to compile.
  bool takesOneStep = profile.hasInnerLoop || profile.hasWhile;
  if (takesOneStep)
    perThread = schedule.width;
  else if (profile.work > heavyWork || scans(profile) || hasScalarRuns)
    perThread = 4;
  else if (isReread && schedule.width < 4)
    perThread /= 2;
  bool isPTX = target.format == CodeFormat::PTX;
  unsigned mostThreads = std::bit_floor(
      std::min(target.maxGroupSize, isReread && isPTX ? 1024U : 256U));
  // Given rows enough, a warp to each scans them without a barrier.
  if (scans(profile) && !isReread && isPTX && !forced.threads &&
      isLarge(profile, env) &&
      env.guardEstimate(le(threadsPerProcessor / warpSize * target.processors,
                           product(profile.grid))))
    mostThreads = warpSize;
  // A row is worth a class for each power of two if it is read again, or if the
  // array is large and one round of steps covers it.
  const Profile::Loop &first = profile.loops.front();
  bool isFitted =
      isReread ||
      (!first.isPart && first.laneExtent == first.length &&
       isLarge(profile, env) &&
       env.guardEstimate(le(first.length, int64_t{mostThreads} * perThread)));
  unsigned capacity = 16;
  while (capacity < mostThreads * perThread &&
         env.guardEstimate(lt(capacity, longestRun(profile))))
    capacity *= isFitted ? 2 : 4;

  // Fewer threads to a row would leave parts of each memory sector unused.
  unsigned fewest = 4;
  if (schedule.width == 1)
    fewest = isReread ? std::min(capacity / 4, 16U) : 8;
  unsigned threads = std::max(capacity / perThread, fewest);
  schedule.threads = std::min(forced.threads.value_or(threads), mostThreads);
  unsigned steps = std::clamp(capacity / schedule.threads, 1U, perThread);
  schedule.steps = forced.steps.value_or(
      scans(profile) ? 1 : std::max(steps / schedule.width, 1U));
  if (isFitted && !forced.steps && !scans(profile) && !takesOneStep &&
      (forced.threads || isLarge(profile, env)))
    fitSteps(profile, schedule);
  schedule.held =
      (scans(profile) ? isReread : isFitted) &&
      runsLieIn(profile, 0,
                int64_t{schedule.threads} * schedule.steps * schedule.width,
                env);
  schedule.block = blockOfTeams(schedule.threads);
  return schedule;
}

/// The group size nearest to the caller's that keeps `threads` together.
unsigned Chooser::blockOfTeams(unsigned threads) const {
  if (!forced.block)
    return 0;
  unsigned unit =
      std::max(threads, target.format == CodeFormat::PTX ? warpSize : 1);
  return unit *
         std::max(std::min(*forced.block, target.maxGroupSize) / unit, 1U);
}

bool Chooser::wantsRowsAbreast(const Profile &profile) {
  if (!target.isGPU() || profile.grid.empty() || profile.loops.empty() ||
      profile.carries || profile.hasUpdate)
    return false;
  if (forced.abreast)
    return *forced.abreast > 1;
  if (!env.hasSample() || !profile.walksColumns || profile.foldsParts ||
      profile.loops.front().isPart ||
      profile.costAlongGrid >= profile.costAlongLoops)
    return false;
  Expr length = profile.longestLoop(), points = product(profile.grid);
  bool nests = profile.hasInnerLoop || profile.hasWhile;
  // A thread to each column is better for small elements, which it loads as
  // vectors, and for inner loops. But there must be columns enough.
  if (profile.loops.size() > 1)
    return env.guardEstimate(
        both(le(length, longestHeldColumn),
             nests || profile.widestAccess < 4
                 ? lt(points, threadsPerProcessor / 4 * target.processors)
                 : Expr(1)));
  return scans(profile) && !nests && profile.narrowestStep >= 4 &&
         profile.widestAccess <= 8 && profile.work <= heavyWideWork &&
         !forced.split && isLarge(profile, env) &&
         env.guardEstimate(both(le(shortColumn, length),
                                le(fewColumns * target.processors, points)));
}

Schedule Chooser::forRowsAbreast(const Profile &profile) {
  bool nests = profile.hasInnerLoop || profile.hasWhile;
  unsigned most = std::bit_floor(
      std::min(target.maxGroupSize,
               target.format == CodeFormat::PTX ? roomyGroup : abreastGroup));
  unsigned bytes = std::clamp(profile.widestAccess, 4U, 16U);
  unsigned perThread = profile.work > heavyWork ? 4 : 8;
  if (nests)
    perThread = 1;
  unsigned threads = 1;
  if (scans(profile)) {
    threads = env.guardEstimate(
                  le(manyColumns * target.processors, product(profile.grid)))
                  ? 8
                  : 16;
  } else {
    // A thread gives all that it can only once the team is large.
    while (threads < most * bytes / sectorBytes &&
           env.guardEstimate(
               lt(threads * heldBytes / bytes / (threads < 16 ? 2 : 1),
                  longestRun(profile))))
      threads *= 2;
  }
  threads = std::min(forced.threads.value_or(threads), std::max(most / 2, 1U));

  Schedule schedule{.skeleton = Skeleton::Row, .threads = threads};
  schedule.abreast = std::min(
      forced.abreast.value_or(std::clamp(abreastGroup / threads, 8U, warpSize)),
      most / threads);
  (scans(profile) ? schedule.width : schedule.steps) = perThread;
  schedule.width =
      std::min(forced.width.value_or(schedule.width), elementsPerThread);
  schedule.steps = forced.steps.value_or(schedule.steps);
  if (!forced.steps && !scans(profile) && !nests &&
      (forced.threads || isLarge(profile, env)))
    fitSteps(profile, schedule);
  schedule.held =
      profile.loops.size() > 1 &&
      runsLieIn(profile, 0, int64_t{threads} * schedule.steps * schedule.width,
                env);
  schedule.block = blockOfTeams(threads * schedule.abreast);
  return schedule;
}

} // namespace arrjit
