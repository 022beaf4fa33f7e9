// Maps in which a thread's elements lie a block's width apart, so that its
// scalar accesses coalesce. With one element or one point, any kernel can take
// this.

#include "GPU/Emitter.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// This many updates of a few places would queue for longer than privatizing
/// takes.
constexpr int64_t manyUpdates = 1 << 16;
/// Each group ends by updating all its bins, so there are only enough to fill
/// the device.
constexpr int64_t privatizedGroupsPerProcessor = 8;

unsigned chooseWidth(Candidate &c) {
  const KernelFeatures &features = c.features;
  // An update takes one lane at a time, and a loop's extent may differ between
  // lanes that are far apart.
  if (features.hasUpdate || !features.loops.empty())
    return 1;
  if (c.overrides.width)
    return *c.overrides.width;
  if (features.hasCountedLoop)
    return 1;
  if (widthFor(features) == 1 && features.work > 16 &&
      features.narrowestStep < accessBytes)
    return 1;
  // Little more than a copy needs more of its small elements in flight.
  bool isCopy = features.widestAccess <= 4 && features.accesses <= 3 &&
                features.work <= 8 && c.env.hasSample() &&
                c.env.guardEstimate(le(largeKernel, product(features.grid)));
  return isCopy ? 8 : 4;
}

Match oneThread(Skeleton skeleton) {
  return {{.skeleton = skeleton, .groupSize = 1}};
}

std::optional<Match> match(Candidate &c) {
  if (c.features.grid.empty()) {
    Match alone = oneThread(Skeleton::BlockStrided);
    if (c.features.isSequential)
      alone.schedule.steps = stepsFor(c, 1);
    return alone;
  }
  Schedule schedule = mapSchedule(c, Skeleton::BlockStrided, chooseWidth(c));
  schedule.privatized =
      c.features.onlyAdds &&
      (c.overrides.privatized
           ? *c.overrides.privatized
           : c.env.guardEstimate(le(manyUpdates, product(c.features.grid))));
  return Match{schedule};
}

std::optional<Match> matchScalar(Candidate &c) {
  if (!hasPinnedCall(c.grid))
    return std::nullopt;
  return c.features.grid.empty() ? oneThread(Skeleton::Scalar)
                                 : Match{mapSchedule(c, Skeleton::Scalar, 1)};
}

std::optional<Match> matchSerial(Candidate &c) {
  return becomesSerial(c) ? std::optional(oneThread(Skeleton::Serial))
                          : std::nullopt;
}

class BlockStridedEmitter : Emitter {
public:
  explicit BlockStridedEmitter(KernelFunction &function) : Emitter(function) {}
  Expr emit();
  Expr emitPrivatized();
};

Expr BlockStridedEmitter::emit() {
  int64_t perGroup = int64_t{groupSize} * schedule.width;
  Expr count = product(space.extents);
  Value total = function.index(count);
  Value first = builder.add(builder.mul(group, perGroup), toIndex(thread));
  builder.when(builder.less(first, total), [&] {
    Value flat = builder.add(
        first, builder.iota(first.getType(), schedule.width, groupSize));
    Value exists = schedule.width > 1 ? builder.less(flat, total) : nullptr;
    LaneContext context =
        unflatten(exists ? builder.select(exists, flat, first) : flat, space);
    context.live = exists;
    emitPoints(context);
  });
  return ceilDiv(count, perGroup);
}

Expr BlockStridedEmitter::emitPrivatized() {
  Expr count = product(space.extents);
  int64_t threads =
      privatizedGroupsPerProcessor * function.target.processors * groupSize;
  Expr share = int64_t{groupSize} * max(1, ceilDiv(count, threads));
  Value first = builder.mul(group, function.index(share));
  Value length = builder.min(builder.sub(function.index(count), first),
                             function.index(share));
  memory.withBins(toIndex(thread), groupSize, [&] {
    builder.loop(toIndex(thread), length, groupSize, [&](Value i) {
      vectorizer.emit(*grid.getBody(), unflatten(builder.add(first, i), space));
    });
  });
  return ceilDiv(count, share);
}

Work emit(KernelFunction &function) {
  BlockStridedEmitter emitter(function);
  return {function.schedule.privatized ? emitter.emitPrivatized()
                                       : emitter.emit()};
}

} // namespace

const Strategy blockStridedStrategy = {Skeleton::BlockStrided, match,
                                       configureScalars, emit};
const Strategy scalarStrategy = {Skeleton::Scalar, matchScalar,
                                 configureScalars, emit};
const Strategy serialStrategy = {Skeleton::Serial, matchSerial,
                                 configureScalars, emit};

} // namespace arrjit::codegen::gpu
