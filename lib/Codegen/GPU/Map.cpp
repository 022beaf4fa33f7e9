// Maps in which a thread takes neighbouring points: along the last axis, or
// with thread coarsening along the one before it too.

#include "GPU/Emitter.h"
#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

constexpr unsigned maxWidth = 16;
/// The rows of a stencil that a thread takes.
constexpr unsigned coarsening = 8;
/// A subgroup that meets a border goes row by row, so those must be rare.
constexpr int64_t widthBetweenBorders = 448;
/// Measured. It gives a coarsened thread the registers to load all its rows at
/// once.
constexpr unsigned coarsenedBlocks = 3;

std::optional<Match> match(Candidate &c) {
  unsigned width =
      std::min(c.overrides.width.value_or(widthFor(c.features)), maxWidth);
  if (c.features.grid.empty() || c.features.hasUpdate || width == 1 ||
      !c.wants(Skeleton::Map, !lacksThreads(c) || c.overrides.width) ||
      (c.features.grid.size() > 1 &&
       !isMultiple(c.features.grid.back(), width, c.env)) ||
      !isAligned(c, width))
    return std::nullopt;
  return Match{mapSchedule(c, Skeleton::Map, width)};
}

bool wantsCoarsening(Candidate &c, Skeleton skeleton, unsigned height) {
  const KernelFeatures &features = c.features;
  // Each row that an access reaches may need a parameter.
  if (features.grid.size() < 2 || !features.loops.empty() ||
      features.hasElementLoop || features.hasUpdate ||
      features.accesses * height * 8 > c.target.maxParameterBytes / 2)
    return false;
  // Tiny elements cost more to locate one by one than to move.
  bool gains = (features.isStencil || features.widestAccess <= 2) &&
               widthFor(features) > 1;
  Expr isWide =
      le(features.gathers ? widthBetweenBorders : c.target.subgroupSize,
         features.grid.back());
  Expr isTall = le(8 * int64_t{height}, features.grid.end()[-2]);
  return c.wants(skeleton, gains ? both(le(largeKernel, product(features.grid)),
                                        both(isWide, isTall))
                                 : 0);
}

/// The rows are unrolled in the IR, where their common loads become one.
std::optional<Match> matchCoarsened(Candidate &c) {
  if (!c.features.isStencil || c.features.gathers || c.overrides.width ||
      !wantsCoarsening(c, Skeleton::Coarsened, coarsening))
    return std::nullopt;
  unsigned width = widthFor(c.features);
  while (width > 1 && !(isMultiple(c.features.grid.back(), width, c.env) &&
                        isAligned(c, width)))
    width /= 2;
  Schedule schedule =
      mapSchedule(c, Skeleton::Coarsened, width, coarsenedBlocks);
  schedule.steps = c.overrides.steps.value_or(
      width * c.features.widestAccess > 8 ? coarsening / 2 : coarsening);
  if (width == 1 || !unrollRows(c.grid, schedule.steps, c.env))
    return std::nullopt;
  return Match{schedule};
}

std::optional<Match> matchColumns(Candidate &c) {
  unsigned height = std::min(c.overrides.width.value_or(coarsening), maxWidth);
  if (!wantsCoarsening(c, Skeleton::CoarsenedColumns, height))
    return std::nullopt;
  return Match{
      mapSchedule(c, Skeleton::CoarsenedColumns, height, coarsenedBlocks)};
}

size_t laneAxisOf(GridOp grid) {
  return grid.getIndices().size() -
         (scheduleOf(grid).skeleton == Skeleton::CoarsenedColumns ? 2 : 1);
}

void configureOps(Configurator &c) {
  configureAccesses(c, c.grid.getIndices()[laneAxisOf(c.grid)]);
}

class MapEmitter : Emitter {
public:
  explicit MapEmitter(KernelFunction &function) : Emitter(function) {}
  Expr emit(size_t axis);
};

/// A thread takes neighbouring points along `axis`.
Expr MapEmitter::emit(size_t axis) {
  unsigned width = schedule.width;
  bool isColumn = axis + 1 < space.size();
  Space vectors = space;
  vectors.extents[axis] = ceilDiv(space.extents[axis], width);
  Expr count = product(vectors.extents);
  Value flat = builder.add(builder.mul(group, groupSize), toIndex(thread));
  builder.when(builder.less(flat, function.index(count)), [&] {
    LaneContext context = unflatten(flat, vectors);
    const Expr &lane = space.indices[axis];
    Value first = builder.mul(context.valueOf(lane), width);
    Value end = builder.add(first, width);
    Value extent = function.index(space.extents[axis]);
    LaneContext lanes = context.withLanes(lane, first, width);
    // A map of more than one axis is chosen only for whole vectors.
    Value goesSingly = space.size() > 1 && !isColumn
                           ? builder.zero(builder.getI1Type())
                           : builder.less(extent, end);
    // A column's version for borders would set the whole kernel's registers.
    if (isColumn)
      goesSingly = builder.bitOr(goesSingly, isOutside(lanes));
    builder.ifElse(
        goesSingly,
        [&] {
          builder.loop(first, builder.min(extent, end), 1, [&](Value i) {
            vectorizer.emit(*grid.getBody(), context.with(lane, i));
          });
          return Values();
        },
        [&] {
          isColumn ? emitInterior(lanes) : emitPoints(lanes);
          return Values();
        });
  });
  return ceilDiv(count, groupSize);
}

Work emit(KernelFunction &function) {
  return {MapEmitter(function).emit(laneAxisOf(function.grid))};
}

} // namespace

const Strategy mapStrategy = {Skeleton::Map, match, configureOps, emit};
const Strategy coarsenedStrategy = {Skeleton::Coarsened, matchCoarsened,
                                    configureOps, emit};
const Strategy coarsenedColumnsStrategy = {Skeleton::CoarsenedColumns,
                                           matchColumns, configureOps, emit};

} // namespace arrjit::codegen::gpu
