// Lanes along the loops of one point of the grid.

#include "CPU/ChainedScan.h"
#include "CPU/Emitter.h"
#include "CPU/RowCache.h"
#include "CPU/WriteCombiner.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// From this length on, a run is left to the hardware.
constexpr int64_t longRun = 256;

std::optional<Match> match(Candidate &c) {
  if (!c.rows)
    return std::nullopt;
  // The totals of a row's parts are too few to repay the compiling of vectors.
  if (c.features.reducesParts && !c.overrides.width)
    return Match{{Skeleton::Row}};
  Schedule schedule = withVectors(c, Skeleton::Row);
  if (c.features.loops.size() == 1 && c.features.loops.front().reduces &&
      !c.features.hasLookBack)
    schedule.steps = c.overrides.steps.value_or(1);
  return Match{schedule};
}

void configureOps(Configurator &c) {
  configureUnits(c);
  RowCache::configure(c);
  c.grid.walk([&](LoopOp loop) {
    if (configOf(loop).lanes)
      configureLanes(c, loop);
  });
  if (!c.grid.getOps<LookBackOp>().empty())
    return;
  // The hardware does best with a long run of loads alone.
  if (auto loops = c.grid.getOps<LoopOp>(); llvm::hasSingleElement(loops)) {
    LoopOp loop = *loops.begin();
    if (loop.getIndices().size() == 1 &&
        (loop.getNumResults() == 0 ||
         c.env.guard(lt(loop.getExtents().back(), longRun))))
      configure(loop, [](LoopConfig &config) { config.prefetches = true; });
  }
  if (c.schedule.buffered && !c.grid.getIndices().empty())
    WriteCombiner::configure(c, {});
}

/// The loop in whose shadow a row's successor is best fetched, if there are
/// several.
LoopOp costliestLaterLoop(GridOp grid) {
  LoopOp first, costliest;
  int64_t most = 0;
  for (LoopOp loop : grid.getOps<LoopOp>()) {
    int64_t cost = 0;
    for (Operation &op : *loop.getBody())
      cost += costOf(&op);
    if (!first) {
      first = loop;
    } else if (cost > most && loop.getExtents() == first.getExtents()) {
      costliest = loop;
      most = cost;
    }
  }
  return costliest;
}

class RowEmitter : Emitter {
public:
  explicit RowEmitter(KernelFunction &function) : Emitter(function) {}
  Work emit();

private:
  Values emitLanedLoop(LoopOp loop, const LaneContext &context);
  void prefetchInRow(LoopOp loop, const LaneContext &lanes);
  Expr emitChained(LookBackOp lookBack);
};

void RowEmitter::prefetchInRow(LoopOp loop, const LaneContext &lanes) {
  auto loops = grid.getOps<LoopOp>();
  LoopOp first = *loops.begin();
  ArrayRef<Expr> indices = loop.getIndices();
  if (indices.size() > 1) {
    // The runs may lie far apart, and be too short for the hardware to notice.
    if (const Expr &run = loop.getExtents().back(); run.isHost())
      prefetch(loop, lanes, indices.end()[-2], ceilDiv(elementsAhead, run));
  } else if (!grid.getOps<LookBackOp>().empty()) {
    if (loop == first)
      prefetch(loop, lanes, indices.back());
  } else if (function.schedule.privatized) {
    prefetch(loop, lanes, indices.back());
  } else if (llvm::hasSingleElement(loops)) {
    if (configOf(loop).prefetches)
      prefetch(loop, lanes, indices.back());
  } else if (space.size() > 0 && loop == costliestLaterLoop(grid)) {
    // This row is in the cache by now, and memory would be idle.
    prefetch(first,
             lanes.withLanes(first.getIndices().back(),
                             lanes.valueOf(indices.back()), width),
             space.indices.back(), 1);
  }
}

Values RowEmitter::emitLanedLoop(LoopOp loop, const LaneContext &context) {
  Reductions reductions(vectorizer, loop, width, /*scanWidth=*/1);
  auto step = [&](const LaneContext &lanes) {
    if (loop->getParentOp() == grid)
      prefetchInRow(loop, lanes);
    reductions.step(
        lanes, lanes.mask, [&](Accumulator &running, ValueRange inputs) {
          Values scanned = running.scanLanes(
              lanes.mask
                  ? builder.select(lanes.mask, inputs, running.identity(width))
                  : Values(inputs));
          Values results = running.valueWith(scanned);
          running.add(llvm::map_to_vector(
              scanned, [&](Value v) { return builder.lane(v, width - 1); }));
          return results;
        });
  };
  reductions.forEachRun(
      loop, context, [&](const LaneContext &outer, Value extent) {
        runLanes(loop, outer, number(0), extent, reductions, step);
      });
  return reductions.reduction().reduceLanes(reductions.reduction().value());
}

Expr RowEmitter::emitChained(LookBackOp lookBack) {
  Block &block = *grid.getBody();
  ChainedScan chain(vectorizer, lookBack);
  const Expr &part = space.indices.back();
  auto runPoint = [&](Value) {
    Value point = chain.drawPoint();
    LaneContext context = function.atPoint({}, space, point);
    auto isZero = [&](const Expr &expr) {
      return builder.equal(function.index(expr, context), 0);
    };
    vectorizer.emitRange(block.begin(), lookBack->getIterator(), context);
    vectorizer.supply(lookBack,
                      chain.emit(point, isZero(part),
                                 isZero(space.extents.back() - 1 - part)));
    vectorizer.emitRange(lookBack->getIterator(), block.end(), context);
  };
  return forEachUnit({}, product(space.extents),
                     [&](const LaneContext &, Value first, Value last) {
                       builder.loop(first, last, 1, runPoint);
                     });
}

Work RowEmitter::emit() {
  RowCache cache(vectorizer, *memory);
  vectorizer.emitLanedLoop = [this](LoopOp loop, const LaneContext &context) {
    return emitLanedLoop(loop, context);
  };
  if (space.size() == 0) {
    vectorizer.emit(*grid.getBody(), {});
    return finish(1);
  }
  if (auto lookBacks = grid.getOps<LookBackOp>(); !lookBacks.empty())
    return finish(emitChained(*lookBacks.begin()));
  WriteCombiner combiner(function, {});
  Expr units = forEachStrip(space.withoutLast(), 1,
                            [&](const LaneContext &context, Value row, Value) {
                              LaneContext point =
                                  context.with(space.indices.back(), row);
                              combiner.collect(point, [&] {
                                vectorizer.emit(*grid.getBody(), point);
                              });
                            });
  combiner.close();
  return finish(units);
}

Work emit(KernelFunction &function) { return RowEmitter(function).emit(); }

} // namespace

const Strategy rowStrategy = {Skeleton::Row, match, configureOps, emit};

} // namespace arrjit::codegen::cpu
