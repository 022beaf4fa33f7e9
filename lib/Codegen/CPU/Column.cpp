// Reductions and scans across the dense axis. The accumulators of a strip of
// columns wait on the stack while the other columns catch up.

#include "CPU/Emitter.h"
#include "arrjit/Dialect/Kernel/Analysis/Limits.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// The kernel goes along this many rows side by side, those that it stores
/// included. Prefetchers follow few.
constexpr int64_t streamsAtOnce = 8;
/// Under this many columns, setting out along a row costs as much as the row.
constexpr int64_t wideRow = 64;
/// An ordered loop is not split, so its strips get this narrow for threads.
constexpr int64_t narrowStrip = 256;

std::optional<Match> match(Candidate &c) {
  const KernelFeatures &features = c.features;
  // The code between the loops is repeated, and so must not store or loop.
  if (features.grid.empty() || features.loops.empty() ||
      features.hasCountedLoop ||
      !(features.loops.front().reduces || features.loops.front().scans) ||
      !llvm::all_of(llvm::drop_end(features.loops),
                    std::mem_fn(&KernelFeatures::Loop::reduces)))
    return std::nullopt;
  bool readsInOrder = features.walksColumns && !features.reducesParts &&
                      features.costAlongGrid < features.costAlongLoops;
  if (!c.wants(Skeleton::Column,
               readsInOrder ? lt(16, features.longestLoop()) : 0))
    return std::nullopt;
  return Match{withVectors(c, Skeleton::Column)};
}

/// The columns whose accumulators fit on the stack.
struct Strip {
  explicit Strip(GridOp grid)
      : extent(grid.getExtents().back()), width(scheduleOf(grid).width) {
    int64_t values = 0;
    for (LoopOp loop : grid.getOps<LoopOp>()) {
      values += loop.getNumResults();
      if (loop.isOrdered())
        fewest = min(floorDiv(extent, narrowStrip),
                     ceilDiv(enoughCPUTasks,
                             max(1, product(grid.getExtents().drop_back()))));
      for (ScanOp scan : loop.getBody()->getOps<ScanOp>())
        values += scan.getNumResults();
    }
    // A column needs three words of 8 bytes at most for each value.
    columnBytes = 24 * std::max<int64_t>(values, 1);
    most = std::clamp<int64_t>(
        llvm::bit_floor<uint64_t>(scratchBytes / columnBytes), width,
        columnStrip);
  }

  /// A few strips may be all the work there is, so they come in equal pairs.
  Expr length() const {
    Expr count = select(le(extent, most), 1, 2 * ceilDiv(extent, 2 * most));
    return evenly(
        extent, fewest ? max(count, *fewest + mod(*fewest, 2)) : count, width);
  }

  Expr extent;
  /// The strips that give the threads enough to do, if no split does.
  std::optional<Expr> fewest;
  int64_t width, columnBytes, most;
};

/// Whether what a loop reads is likely to be in the last-level cache.
Expr isCached(LoopOp loop, const TargetInfo &target) {
  return lt(executionsOf(&loop.getBody()->front()), target.cacheBytes / 8);
}

void configureOps(Configurator &c) {
  configureUnits(c, columnStrip / c.schedule.width);
  configureLanes(c, c.grid);
  Strip strip(c.grid);
  for (auto [number, loop] : llvm::enumerate(c.grid.getOps<LoopOp>())) {
    bool stores = loop.getNumResults() == 0;
    unsigned atOnce = stores ? streamsAtOnce / 2 : streamsAtOnce;
    // Whole rows, scanned one at a time, go through memory as a copy does.
    if (stores && number == 0 &&
        !c.env.guardEstimate(either(isCached(loop, c.target),
                                    either(lt(strip.extent, wideRow),
                                           lt(strip.length(), strip.extent)))))
      atOnce = 1;
    configure(loop, [&](LoopConfig &config) { config.rowsAtOnce = atOnce; });
  }
}

class ColumnAccumulators {
public:
  explicit ColumnAccumulators(Vectorizer &vectorizer)
      : vectorizer(vectorizer), builder(vectorizer.builder),
        strip(vectorizer.function.grid),
        stack(builder.scratch(strip.columnBytes * strip.most)) {}

  /// Writes the grid's code up to `loop`, whose earlier loops must be done, and
  /// keeps what `use` makes of its state. With no `use`, the state starts anew.
  /// `from` is the strip's first column.
  void visit(LoopOp loop, const LaneContext &lanes, Value from,
             function_ref<void(Reductions &)> use = nullptr);

private:
  Vectorizer &vectorizer;
  VectorBuilder &builder;
  Strip strip;
  Value stack;
};

void ColumnAccumulators::visit(LoopOp loop, const LaneContext &lanes,
                               Value from,
                               function_ref<void(Reductions &)> use) {
  GridOp grid = vectorizer.function.grid;
  unsigned width = vectorizer.function.schedule.width;
  // Rounded up, so that a vector that starts early has its own place.
  Value column = builder.sub(lanes.valueOf(grid.getIndices().back()), from);
  column = builder.bitAnd(builder.add(column, width - 1), -int64_t{width});
  int64_t start = 0;
  Block::iterator next = grid.getBody()->begin();
  for (LoopOp reached : grid.getOps<LoopOp>()) {
    vectorizer.emitRange(next, reached->getIterator(), lanes);
    next = reached->getIterator();
    Reductions reductions(vectorizer, reached, width, width);
    Values state = reductions.state(), places;
    for (Value &value : state) {
      int64_t bytes = bytesOf(scalarTypeOf(value));
      places.push_back(builder.offsetBy(
          stack, builder.add(builder.mul(column, bytes), start)));
      start += bytes * strip.most;
      if (use || reached != loop)
        value = builder.load(value.getType(), places.back(), 1);
    }
    reductions.setState(state);
    if (reached != loop) {
      vectorizer.supply(reached, reductions.reduction().value());
      continue;
    }
    if (use)
      use(reductions);
    for (auto [value, place] : llvm::zip(reductions.state(), places))
      builder.store(value, place, 1);
    return;
  }
}

class ColumnEmitter : Emitter {
public:
  explicit ColumnEmitter(KernelFunction &function) : Emitter(function) {}
  Work emit();

private:
  void walkColumns(ColumnAccumulators &columns, LoopOp loop,
                   const LaneContext &context, Value from, Value to);
};

/// Each loop in turn takes a few rows at a time across a whole strip of
/// columns. The later ones find those rows in the cache.
Work ColumnEmitter::emit() {
  ColumnAccumulators columns(vectorizer);
  const Expr &lane = space.indices.back();
  auto loops = llvm::to_vector(grid.getOps<LoopOp>());
  auto runStrip = [&](const LaneContext &context, Value from, Value to) {
    auto forEachVector = [&](Step step) {
      builder.loop(from, to, width, [&](Value i) {
        step(edgeContext(context, lane, i, to, function.config.overlapsTail));
      });
    };
    for (LoopOp loop : loops) {
      forEachVector(
          [&](const LaneContext &lanes) { columns.visit(loop, lanes, from); });
      walkColumns(columns, loop, context, from, to);
    }
    forEachVector([&](const LaneContext &lanes) {
      columns.visit(loops.back(), lanes, from, [&](Reductions &reductions) {
        vectorizer.supply(loops.back(), reductions.reduction().value());
        vectorizer.emitRange(loops.back()->getIterator(), grid.getBody()->end(),
                             lanes);
      });
    });
  };
  return finish(
      forEachStrip(space.withoutLast(), Strip(grid).length(), runStrip));
}

void ColumnEmitter::walkColumns(ColumnAccumulators &columns, LoopOp loop,
                                const LaneContext &context, Value from,
                                Value to) {
  bool stores = loop.getNumResults() == 0;
  bool isFirst = loop == *grid.getOps<LoopOp>().begin();
  const Expr &extent = space.extents.back(), &row = loop.getIndices().back();
  int64_t atOnce = configOf(loop).rowsAtOnce;
  // From a cache, the hardware follows long rows, and those a power of two
  // apart would push one another out. From memory, AMD's falls behind.
  Expr isLeftToHardware =
      both(isCached(loop, function.target),
           either(le(columnStrip, extent), eq(extent, columnStrip / 2)));
  Expr rowsAhead =
      select(isLeftToHardware, 0, max(atOnce, ceilDiv(elementsAhead, extent)));
  Reductions none(vectorizer);
  none.forEachRun(loop, context, [&](const LaneContext &run, Value rows) {
    builder.loop(number(0), rows, atOnce, [&](Value top) {
      Value bottom = builder.min(builder.add(top, atOnce), rows);
      runLanes(grid, run, from, to, none, [&](const LaneContext &lanes) {
        columns.visit(loop, lanes, from, [&](Reductions &reductions) {
          reductions.repeat(top, bottom, 1, [&](Value i) {
            LaneContext at = lanes.with(row, i);
            if (isFirst && !stores)
              prefetch(loop, at, row, rowsAhead);
            reductions.step(at);
          });
          reductions.endBlock();
        });
      });
    });
  });
}

Work emit(KernelFunction &function) { return ColumnEmitter(function).emit(); }

} // namespace

const Strategy columnStrategy = {Skeleton::Column, match, configureOps, emit};

} // namespace arrjit::codegen::cpu
