// How each skeleton lays a kernel over a CPU's units and vectors.

#include "CPUKernel.h"
#include "ColumnFolds.h"
#include "Outbox.h"
#include "RowCache.h"
#include "Skeletons.h"

using namespace mlir;
using arrjit::kernel::Access;
using arrjit::kernel::Space;

namespace arrjit::lowering {
namespace {

/// A task of this many cycles is worth waking a thread for.
constexpr int64_t cyclesPerTask = 40'000;
constexpr int64_t bytesPerCycle = 8;
/// What the rows of a map share, such as a stencil's, stays in the cache if
/// they are cut to this many elements.
constexpr int64_t longestStrip = 1 << 14;
/// Each row of a tile is read as a run of this many bytes.
constexpr int64_t tileRunBytes = 256;
/// How far ahead memory is asked for, where it comes in short runs.
constexpr int64_t elementsAhead = 512;
/// From this length on, a run is left to the hardware.
constexpr int64_t longRun = 256;
/// Fewer elements than this are likely to be in the last-level cache.
constexpr int64_t cachedElements = 1 << 22;
/// A tile's other inputs are asked for this many rows ahead.
constexpr int64_t tileRowsAhead = 2;
/// A Column kernel goes along this many rows side by side, those that it stores
/// included. Prefetchers follow few.
constexpr int64_t streamsAtOnce = 8;
/// Under this many columns, setting out along a row costs as much as the row.
constexpr int64_t wideRow = 64;

Space withoutLast(Space space) {
  space.erase(space.size() - 1);
  return space;
}

/// The loop in whose shadow a row's successor is best fetched, if there are
/// several.
kernel::LoopOp costliestLaterLoop(kernel::GridOp grid) {
  kernel::LoopOp first, costliest;
  int64_t most = 0;
  for (kernel::LoopOp loop : grid.getOps<kernel::LoopOp>()) {
    int64_t cost = 0;
    for (Operation &op : *loop.getBody())
      cost += kernel::costOf(&op);
    if (!first) {
      first = loop;
    } else if (cost > most && loop.getExtents() == first.getExtents()) {
      costliest = loop;
      most = cost;
    }
  }
  return costliest;
}

} // namespace

Expr CPUKernel::emitMap() {
  RowCache cache(body, *memory);
  const Expr &lane = space.indices.back(), &extent = space.extents.back();
  // Short rows are collected whole, and long ones a vector at a time.
  bool isShort = function.schedule.buffered && space.size() > 1 &&
                 function.env.guardEstimate(lt(extent, streamingRun));
  Outbox outbox(function, {{lane}, {isShort ? extent : Expr(width)}});
  bool collectsRows = isShort && outbox.isUsed();
  auto runVectors = [&](const Frame &frame, Value from, Value to) {
    Folds none(body);
    runLanes(grid, frame, from, code.min(to, function.index(extent)), none,
             [&](const Frame &lanes) {
               auto write = [&] {
                 prefetch(grid, lanes, lane);
                 cache.fill(lanes);
                 body.emit(*grid.getBody(), lanes);
               };
               if (isShort || lanes.mask)
                 return write();
               outbox.collect(frame.with(lane, lanes.valueOf(lane)), write);
             });
  };
  auto runRow = [&](const Frame &frame, Value from, Value to) {
    if (!collectsRows)
      return runVectors(frame, from, to);
    outbox.collect(frame.with(lane, number(0)),
                   [&] { runVectors(frame, from, to); });
  };
  Expr units = forEachRowOfStrips(collectsRows, runRow);
  outbox.close();
  return units;
}

/// A unit is a vector, or with several axes one row of a strip.
Expr CPUKernel::forEachRowOfStrips(bool keepsRowsWhole, UnitRun runRow) {
  const Expr &extent = space.extents.back();
  if (space.size() == 1)
    return forEachUnit({}, ceilDiv(extent, width),
                       [&](const Frame &frame, Value first, Value last) {
                         runRow(frame, code.mul(first, width),
                                code.mul(last, width));
                       });

  Expr cyclesPerVector = max(1, floorDiv(cycles(), product(space.extents)));
  Expr strips = ceilDiv(
      ceilDiv(extent, width),
      min(longestStrip / width, ceilDiv(2 * cyclesPerTask, cyclesPerVector)));
  Expr strip = evenly(extent, keepsRowsWhole ? 1 : strips, width);
  Space outer = withoutLast(space);
  Expr row = outer.indices.back(), rows = outer.extents.back();
  Expr which = outer.indices.back() = kernel::unusedIndex(grid);
  outer.extents.back() = ceilDiv(extent, strip);
  return forEachUnit(
      outer, rows, [&](const Frame &frame, Value top, Value end) {
        Value from = function.index(which * strip, frame);
        Value to = code.add(from, function.index(strip));
        code.loop(top, end, 1,
                  [&](Value i) { runRow(frame.with(row, i), from, to); });
      });
}

void CPUKernel::prefetchInRow(kernel::LoopOp loop, const Frame &lanes) {
  auto loops = grid.getOps<kernel::LoopOp>();
  kernel::LoopOp first = *loops.begin();
  ArrayRef<Expr> indices = loop.getIndices();
  if (indices.size() > 1) {
    // The runs may lie far apart, and be too short for the hardware to notice.
    if (const Expr &run = loop.getExtents().back(); run.isHost())
      prefetch(loop, lanes, indices.end()[-2], ceilDiv(elementsAhead, run));
  } else if (!grid.getOps<kernel::CarryOp>().empty()) {
    if (loop == first)
      prefetch(loop, lanes, indices.back());
  } else if (llvm::hasSingleElement(loops)) {
    // The hardware does best with a long run of loads alone.
    if (loop.getNumResults() == 0 ||
        function.env.guard(lt(loop.getExtents().back(), longRun)))
      prefetch(loop, lanes, indices.back());
  } else if (space.size() > 0 && loop == costliestLaterLoop(grid)) {
    // This row is in the cache by now, and memory would be idle.
    prefetch(first,
             lanes.withLanes(first.getIndices().back(),
                             lanes.valueOf(indices.back()), width),
             space.indices.back(), 1);
  }
}

Values CPUKernel::emitLanedLoop(kernel::LoopOp loop, const Frame &frame) {
  Folds folds(body, loop, width, /*scanWidth=*/1);
  auto step = [&](const Frame &lanes) {
    if (loop->getParentOp() == grid)
      prefetchInRow(loop, lanes);
    folds.step(lanes, lanes.mask, [&](Accumulator &running, ValueRange inputs) {
      Values scanned = running.scanLanes(
          lanes.mask ? code.select(lanes.mask, inputs, running.identity(width))
                     : Values(inputs));
      Values results = running.valueWith(scanned);
      running.add(llvm::map_to_vector(
          scanned, [&](Value v) { return code.lane(v, width - 1); }));
      return results;
    });
  };
  folds.forEachRun(loop, frame, [&](const Frame &outer, Value extent) {
    runLanes(loop, outer, number(0), extent, folds, step);
  });
  return folds.reduction().foldLanes(folds.reduction().value());
}

Expr CPUKernel::emitRows() {
  RowCache cache(body, *memory);
  body.emitLanedLoop = [this](kernel::LoopOp loop, const Frame &frame) {
    return emitLanedLoop(loop, frame);
  };
  if (space.size() == 0) {
    body.emit(*grid.getBody(), {});
    return 1;
  }
  if (auto carries = grid.getOps<kernel::CarryOp>(); !carries.empty())
    return emitCarriedRows(*carries.begin());
  Outbox outbox(function, {});
  Expr units = forEachStrip(
      withoutLast(space), 1, [&](const Frame &frame, Value row, Value) {
        Frame point = frame.with(space.indices.back(), row);
        outbox.collect(point, [&] { body.emit(*grid.getBody(), point); });
      });
  outbox.close();
  return units;
}

/// Each loop in turn takes a few rows at a time across a whole strip of
/// columns. The later ones find those rows in the cache.
Expr CPUKernel::emitColumns() {
  ColumnFolds columns(body);
  const Expr &lane = space.indices.back();
  auto loops = llvm::to_vector(grid.getOps<kernel::LoopOp>());
  auto runStrip = [&](const Frame &frame, Value from, Value to) {
    auto forEachVector = [&](Step step) {
      code.loop(from, to, width, [&](Value i) {
        step(edgeFrame(frame, lane, i, to, mayOverlap(grid)));
      });
    };
    for (kernel::LoopOp loop : loops) {
      forEachVector(
          [&](const Frame &lanes) { columns.visit(loop, lanes, from); });
      walkColumns(columns, loop, frame, from, to);
    }
    forEachVector([&](const Frame &lanes) {
      columns.visit(loops.back(), lanes, from, [&](Folds &folds) {
        body.supply(loops.back(), folds.reduction().value());
        body.emitRange(loops.back()->getIterator(), grid.getBody()->end(),
                       lanes);
      });
    });
  };
  return forEachStrip(withoutLast(space), columns.stripLength(), runStrip);
}

void CPUKernel::walkColumns(ColumnFolds &columns, kernel::LoopOp loop,
                            const Frame &frame, Value from, Value to) {
  bool stores = loop.getNumResults() == 0;
  bool isFirst = loop == *grid.getOps<kernel::LoopOp>().begin();
  const Expr &extent = space.extents.back(), &row = loop.getIndices().back();
  Expr isCached = lt(executionsOf(&loop.getBody()->front()), cachedElements);
  int64_t atOnce = stores ? streamsAtOnce / 2 : streamsAtOnce;
  // Whole rows, scanned one at a time, go through memory as a copy does.
  if (stores && isFirst &&
      !function.env.guardEstimate(
          either(isCached, either(lt(extent, wideRow),
                                  lt(columns.stripLength(), extent)))))
    atOnce = 1;
  // From a cache, the hardware follows long rows, and those a power of two
  // apart would push one another out. From memory, AMD's falls behind.
  Expr isLeftToHardware = both(
      isCached, either(le(columnStrip, extent), eq(extent, columnStrip / 2)));
  Expr rowsAhead =
      select(isLeftToHardware, 0, max(atOnce, ceilDiv(elementsAhead, extent)));
  Folds none(body);
  none.forEachRun(loop, frame, [&](const Frame &run, Value rows) {
    code.loop(number(0), rows, atOnce, [&](Value top) {
      Value bottom = code.min(code.add(top, atOnce), rows);
      runLanes(grid, run, from, to, none, [&](const Frame &lanes) {
        columns.visit(loop, lanes, from, [&](Folds &folds) {
          folds.repeat(top, bottom, 1, [&](Value i) {
            Frame at = lanes.with(row, i);
            if (isFirst && !stores)
              prefetch(loop, at, row, rowsAhead);
            folds.step(at);
          });
          folds.endBlock();
        });
      });
    });
  });
}

Expr CPUKernel::emitTiles() {
  SmallVector<kernel::LoadOp> loads = transposedLoads(grid);
  int64_t elementBytes = 0, widest = 1;
  for (kernel::LoadOp load : loads) {
    elementBytes += kernel::bytesOf(load.getType());
    widest = std::max(widest, kernel::bytesOf(load.getType()));
  }
  // There are few enough loads that this leaves room for the widest vector.
  int64_t rows = tileRunBytes / widest;
  auto columns = static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(scratchBytes / (rows * elementBytes)));
  Space outer = withoutLast(space);
  Expr down = outer.indices.back(), across = space.indices.back();
  Expr height = outer.extents.back();
  outer.extents.back() = ceilDiv(height, rows);
  SmallVector<Tile> tiles;
  // The margin takes a vector that starts at the last column, and keeps rows
  // out of one another's cache sets.
  for (kernel::LoadOp load : loads)
    tiles.emplace_back(function, *memory, load, Tile::Axis{down, height, rows},
                       Tile::Axis{across, space.extents.back(),
                                  columns + std::max(width, 16U)});

  return forEachStrip(
      outer, columns, [&](const Frame &frame, Value left, Value right) {
        Value top = code.mul(frame.valueOf(down), rows);
        Value bottom = code.min(code.add(top, rows), function.index(height));
        for (Tile &tile : tiles) {
          tile.cover(top, bottom, left, right);
          tile.fill(frame);
        }
        // Each vector asks for a vector's worth of the next tile, so that
        // memory is not idle while this one is used.
        Value isLast =
            code.negate(code.less(right, function.index(space.extents.back())));
        Value nextRows = code.select(isLast, number(rows), number(0));
        Value nextColumns =
            code.select(isLast, code.sub(number(0), left), number(columns));
        code.loop(top, bottom, 1, [&](Value row) {
          Value nextRow = code.add(code.bitAnd(row, -int64_t{width}), nextRows);
          Value shift = code.add(code.bitAnd(row, width - 1), nextColumns);
          Folds none(body);
          runLanes(grid, frame.with(down, row), left, right, none,
                   [&](const Frame &lanes) {
                     prefetch(grid, lanes, down, tileRowsAhead);
                     for (auto [tile, load] : llvm::zip(tiles, loads)) {
                       tile.prefetch(lanes, nextRow,
                                     code.add(lanes.valueOf(across), shift));
                       body.supply(load, tile.load(row, lanes));
                     }
                     body.emit(*grid.getBody(), lanes);
                   });
        });
      });
}

/// Roughly what a launch takes, times the width so that it is a polynomial.
Expr CPUKernel::cycles() {
  llvm::MapVector<Operation *, int64_t> costs;
  grid.getBodyRegion().walk([&](Operation *op) {
    Operation *loop = op->getParentOfType<kernel::LoopOp>();
    int64_t &cost = costs[&(loop ? loop : grid)->getRegion(0).front().front()];
    cost += kernel::costOf(op);
    if (std::optional<Access> access = Access::of(op))
      cost += access->bytes() * width / bytesPerCycle;
  });
  Expr total = 0;
  for (auto [op, cost] : costs)
    total = total + executionsOf(op) * cost;
  // A row routine is taken to spend a cycle on each byte.
  for (kernel::CallOp call : kernel::callsIn(grid))
    for (const Access &row : kernel::accessesIn(call))
      total = total + executionsOf(call) * row.count;
  return total;
}

KernelCall CPUKernel::emit() {
  Skeleton skeleton = function.schedule.skeleton;
  Expr units;
  if (skeleton == Skeleton::Row || space.size() == 0)
    units = emitRows();
  else if (skeleton == Skeleton::Column)
    units = emitColumns();
  else if (skeleton == Skeleton::Tiled)
    units = emitTiles();
  else
    units = emitMap();
  // Streaming stores are not ordered with the signal that the task is done.
  if (function.schedule.streaming || function.schedule.buffered)
    LLVM::FenceOp::create(code, LLVM::AtomicOrdering::seq_cst, StringRef());
  Expr grain =
      ceilDiv(cyclesPerTask * width, max(1, floorDiv(cycles(), units)));
  return function.finish(units, grain, 0);
}

KernelCall emitCPUKernel(Function &function) {
  return CPUKernel(function).emit();
}

} // namespace arrjit::lowering
