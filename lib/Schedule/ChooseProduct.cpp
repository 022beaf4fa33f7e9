// The heuristics for matrix products.

#include "arrjit/Schedule/Schedule.h"

#include <algorithm>
#include <bit>

namespace arrjit {
namespace {

/// With fewer rows or columns, too little is reused to pay for the copying.
constexpr int64_t minCPUSide = 4;
constexpr int64_t minGPUSide = 8;
/// Fewer terms than this in one matrix take less time than setting up tiles.
constexpr int64_t minTerms = 2048;
/// With so few rows, memory sets the pace, and wide shallow blocks read it
/// best.
constexpr int64_t fewCPURows = 16;
/// A CPU has too few tiles to share out below this many results,
constexpr int64_t fewCPUResults = 1 << 15;
/// and then cuts the loop into at most so many parts, of at least this length.
constexpr int64_t maxCPUParts = 32;
constexpr int64_t minCPUPartLength = 2048;
constexpr int64_t minGPUPartLength = 256;
/// The registers that a GPU thread gives to results. Plain float64 sums gain
/// from twice as many, though fewer threads then run at once.
constexpr int64_t gpuRegisterBytes = 256;
/// The local memory that OpenCL guarantees.
constexpr int64_t gpuLocalBytes = 32 << 10;

Expr gpuTiles(const ProductProfile &profile, unsigned width) {
  int64_t side = productThreadsPerSide * width;
  return profile.batches * ceilDiv(profile.rows, side) *
         ceilDiv(profile.columns, side);
}

/// Two registers of columns let each broadcast row feed two instructions.
unsigned cpuWidth(const ProductProfile &profile, const TargetInfo &target,
                  ShapeEnvironment &env) {
  auto lanes = static_cast<unsigned>(target.vectorBytes / profile.widestResult);
  bool doubles = profile.results == 1 && lanes < 64 &&
                 env.guardEstimate(lt(lanes, profile.columns));
  return doubles ? 2 * lanes : lanes;
}

/// The largest tile that is mostly filled, and leaves no processor idle.
unsigned gpuWidth(const ProductProfile &profile, const TargetInfo &target,
                  ShapeEnvironment &env) {
  bool isDouble = profile.results == 1 && profile.registerBytes == 8;
  int64_t budget = (isDouble ? 2 : 1) * gpuRegisterBytes;
  unsigned width = 8;
  for (; width > 1; width /= 2) {
    int64_t half = productThreadsPerSide * width / 2;
    Expr isFilled =
        lt(width > 2 ? half : minGPUSide, min(profile.rows, profile.columns));
    // A long loop can be split to make more tiles.
    Expr parts = max(1, floorDiv(profile.depth, 4 * minGPUPartLength));
    Expr isShared =
        le(width > 2 ? target.processors : 0, gpuTiles(profile, width) * parts);
    if (profile.registerBytes * width * width <= budget &&
        env.guardEstimate(both(isFilled, isShared)))
      break;
  }
  return width;
}

} // namespace

std::optional<Schedule> Chooser::forProduct(const ProductProfile &profile) {
  constexpr int64_t groupSize = productThreadsPerSide * productThreadsPerSide;
  if (target.isGPU() && target.maxGroupSize < groupSize)
    return std::nullopt;
  // A GPU may count the steps of all the loop's indices in 32 bits.
  if (target.isGPU() && profile.hasNestedLoop &&
      !env.guard(lt(profile.depth, 1 << 30)))
    return std::nullopt;
  Expr isWide = le(target.isGPU() ? minGPUSide : minCPUSide,
                   min(profile.rows, profile.columns));
  Expr isLarge =
      both(le(minTermsInAnyOrder, profile.depth),
           le(minTerms, profile.rows * profile.columns * profile.depth));
  if (!wants(Skeleton::Product,
             !forced.skeleton && env.guardEstimate(both(isWide, isLarge))))
    return std::nullopt;

  Schedule schedule{Skeleton::Product};
  if (!target.isGPU()) {
    schedule.width =
        forced.width ? *forced.width : cpuWidth(profile, target, env);
    schedule.steps = forced.steps.value_or(
        env.guardEstimate(le(profile.rows, fewCPURows)) ? 2 : 4);
    return schedule;
  }
  schedule.width = forced.width ? std::min(*forced.width, 8U)
                                : gpuWidth(profile, target, env);
  schedule.steps =
      std::min(forced.steps.value_or(schedule.width == 8 ? 8 : 16), 16U);
  auto localBytes = [&] {
    return (productThreadsPerSide + 1) * schedule.width * schedule.steps *
           profile.factorBytes;
  };
  while (localBytes() > gpuLocalBytes && schedule.steps > 1)
    schedule.steps /= 2;
  // Every thread loads at least one element of a tile.
  schedule.steps = std::max<unsigned>(schedule.steps,
                                      productThreadsPerSide / schedule.width);
  return localBytes() <= gpuLocalBytes ? std::optional(schedule) : std::nullopt;
}

std::optional<Split> Chooser::splitProduct(const ProductProfile &profile,
                                           const Schedule &schedule) {
  if (forced.split)
    return split({}, {profile.depth}, /*rows=*/true);
  Expr isShortOfWork, length;
  if (target.isGPU()) {
    Expr tiles = gpuTiles(profile, schedule.width);
    isShortOfWork = lt(tiles, target.processors);
    Expr even = ceilDiv(profile.depth * tiles, 2 * int64_t{target.processors});
    length = minGPUPartLength * max(1, ceilDiv(even, minGPUPartLength));
  } else {
    isShortOfWork =
        lt(profile.batches * profile.rows * profile.columns, fewCPUResults);
    length = max(minCPUPartLength, ceilDiv(profile.depth, maxCPUParts));
  }
  if (!env.guardEstimate(both(isShortOfWork, le(2 * length, profile.depth))))
    return std::nullopt;
  return Split{length};
}

} // namespace arrjit
