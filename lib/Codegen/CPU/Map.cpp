// Lanes along the grid's last axis, and the same with one lane or one point.

#include "CPU/Emitter.h"
#include "CPU/RowCache.h"
#include "CPU/WriteCombiner.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// What the rows of a map share, such as a stencil's, stays in the cache if
/// they are cut to this many elements.
constexpr int64_t longestStrip = 1 << 14;

std::optional<Match> match(Candidate &c) {
  return Match{c.features.grid.empty() ? Schedule()
                                       : withVectors(c, Skeleton::Map)};
}

/// Whether the kernel does little but call functions that take one element at
/// a time, so that packing vectors around them would cost more than it gains.
bool isMostlyCalls(GridOp grid) {
  constexpr int64_t littleWork = 14;
  int64_t imported = 0, work = 0;
  grid.getBodyRegion().walk([&](Operation *op) {
    if (auto call = dyn_cast<CallOp>(op); call && call.getImported())
      ++imported;
    else
      work += costOf(op);
  });
  return imported > 0 && work <= littleWork * imported &&
         grid.getOps<LoopOp>().empty();
}

std::optional<Match> matchScalar(Candidate &c) {
  if (hasPinnedCall(c.grid) ||
      (!c.overrides.width && c.wants(Skeleton::Scalar, isMostlyCalls(c.grid))))
    return Match{{Skeleton::Scalar}};
  return std::nullopt;
}

std::optional<Match> matchSerial(Candidate &c) {
  return becomesSerial(c) ? std::optional(Match{{Skeleton::Serial}})
                          : std::nullopt;
}

/// What the write-combining buffer takes at a time.
Space pieceOf(GridOp grid) {
  return {{grid.getIndices().back()},
          {configOf(grid).buffersRows ? grid.getExtents().back()
                                      : Expr(scheduleOf(grid).width)}};
}

void configureOps(Configurator &c) {
  configureUnits(c);
  if (c.schedule.skeleton != Skeleton::Serial)
    RowCache::configure(c);
  if (c.grid.getIndices().empty())
    return;
  configureLanes(c, c.grid);
  if (!c.schedule.buffered)
    return;
  // Short rows are collected whole, and long ones a vector at a time.
  if (c.grid.getIndices().size() > 1 &&
      c.env.guardEstimate(lt(c.grid.getExtents().back(), streamingRun)))
    configure(c.grid, [](GridConfig &config) { config.buffersRows = true; });
  WriteCombiner::configure(c, pieceOf(c.grid));
}

class MapEmitter : Emitter {
public:
  explicit MapEmitter(KernelFunction &function) : Emitter(function) {}
  Work emit();

private:
  Expr forEachRowOfStrips(bool keepsRowsWhole, UnitRun runRow);
};

Work MapEmitter::emit() {
  RowCache cache(vectorizer, *memory);
  if (space.size() == 0) {
    vectorizer.emit(*grid.getBody(), {});
    return finish(1);
  }
  const Expr &lane = space.indices.back(), &extent = space.extents.back();
  bool isShort = function.config.buffersRows;
  WriteCombiner combiner(function, pieceOf(grid));
  bool collectsRows = isShort && combiner.isUsed();
  auto runVectors = [&](const LaneContext &context, Value from, Value to) {
    Reductions none(vectorizer);
    runLanes(grid, context, from, builder.min(to, function.index(extent)), none,
             [&](const LaneContext &lanes) {
               auto write = [&] {
                 prefetch(grid, lanes, lane);
                 cache.fill(lanes);
                 vectorizer.emit(*grid.getBody(), lanes);
               };
               if (isShort || lanes.mask)
                 return write();
               combiner.collect(context.with(lane, lanes.valueOf(lane)), write);
             });
  };
  auto runRow = [&](const LaneContext &context, Value from, Value to) {
    if (!collectsRows)
      return runVectors(context, from, to);
    combiner.collect(context.with(lane, number(0)),
                     [&] { runVectors(context, from, to); });
  };
  Expr units = forEachRowOfStrips(collectsRows, runRow);
  combiner.close();
  return finish(units);
}

/// A unit is a vector, or with several axes one row of a strip.
Expr MapEmitter::forEachRowOfStrips(bool keepsRowsWhole, UnitRun runRow) {
  const Expr &extent = space.extents.back();
  if (space.size() == 1)
    return forEachUnit(
        {}, ceilDiv(extent, width),
        [&](const LaneContext &context, Value first, Value last) {
          runRow(context, builder.mul(first, width), builder.mul(last, width));
        });

  Expr cyclesPerVector = max(1, floorDiv(cycles(), product(space.extents)));
  Expr strips = ceilDiv(
      ceilDiv(extent, width),
      min(longestStrip / width, ceilDiv(2 * cyclesPerTask, cyclesPerVector)));
  Expr strip = evenly(extent, keepsRowsWhole ? 1 : strips, width);
  Space outer = space.withoutLast();
  Expr row = outer.indices.back(), rows = outer.extents.back();
  Expr which = outer.indices.back() = unusedIndex(grid);
  outer.extents.back() = ceilDiv(extent, strip);
  return forEachUnit(
      outer, rows, [&](const LaneContext &context, Value top, Value end) {
        Value from = function.index(which * strip, context);
        Value to = builder.add(from, function.index(strip));
        builder.loop(top, end, 1,
                     [&](Value i) { runRow(context.with(row, i), from, to); });
      });
}

Work emit(KernelFunction &function) { return MapEmitter(function).emit(); }

} // namespace

const Strategy mapStrategy = {Skeleton::Map, match, configureOps, emit};
const Strategy scalarStrategy = {Skeleton::Scalar, matchScalar, configureOps,
                                 emit};
const Strategy serialStrategy = {Skeleton::Serial, matchSerial, configureOps,
                                 emit};

} // namespace arrjit::codegen::cpu
