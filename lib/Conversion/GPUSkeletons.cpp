// GPU kernels, for PTX and SPIR-V alike. No barrier stands under a condition
// that differs within a group: a thread with no work repeats another's, and
// stores nothing.

#include "Skeletons.h"
#include "Team.h"

using namespace mlir;
using arrjit::kernel::Space;

namespace arrjit::lowering {
namespace {

constexpr unsigned mapGroupSize = 256;
/// Short rows share a group until it has this many threads.
constexpr unsigned minRowGroupSize = 128;

/// The most that an extent can be, as the host knows it.
Expr hostBound(const Expr &extent) {
  if (extent.op() == HostOp::Min && !extent.isHost())
    return extent.operands()[extent.operands()[0].isHost() ? 0 : 1];
  return extent;
}

class GPUKernel {
public:
  explicit GPUKernel(Function &function)
      : function(function), code(function.code), grid(function.grid),
        space(Space::of(grid)), schedule(function.schedule),
        memory(makeGPUMemory(function)), body(function, *memory),
        thread(code.call("arrjit.thread_id", code.getI32Type(), {}, true)),
        group(toIndex(
            code.call("arrjit.group_id", code.getI32Type(), {}, true))) {}

  KernelCall emit();

private:
  Expr emitMap();
  Expr emitSpread();
  Expr emitTiles();
  Expr emitRows();
  Values emitLanedLoop(kernel::LoopOp loop, const Frame &frame, Value hasRow);
  void emitPoints(const Frame &frame);
  Frame unflatten(Value flat, const Space &over);
  Value toIndex(Value value) {
    return code.resize(value, function.indexType(), /*isSigned=*/false);
  }

  Function &function;
  Code &code;
  kernel::GridOp grid;
  Space space;
  const Schedule &schedule;
  std::unique_ptr<Memory> memory;
  Body body;
  Value thread, group;
  unsigned groupSize = 1;
};

/// Binds the indices of `over` to its point number `flat`, in C order.
Frame GPUKernel::unflatten(Value flat, const Space &over) {
  Frame frame{widthOf(flat)};
  Expr rest = Expr::index(0);
  for (size_t k = over.size(); k-- > 0;) {
    Value above = k == 0 ? code.zero(function.indexType())
                         : function.index(floorDiv(rest, over.extents[k]),
                                          Frame().with(rest, flat));
    Value passed =
        k == 0 ? above : code.mul(above, function.index(over.extents[k]));
    frame = frame.with(over.indices[k], code.sub(flat, passed));
    flat = above;
  }
  return frame;
}

/// Writes the grid's body, with a version for points away from any border.
void GPUKernel::emitPoints(const Frame &frame) {
  ExprList borders = bordersIn(grid, space.indices);
  Expr inside = 1;
  for (const Expr &border : borders)
    inside = both(inside, border);
  Value isOutside = code.equal(function.index(inside, frame), 0);
  Frame interior = frame;
  interior.assumed = borders;
  code.ifElse(
      code.any(isOutside), [&] { return body.emit(*grid.getBody(), frame); },
      [&] { return body.emit(*grid.getBody(), interior); });
}

Expr GPUKernel::emitMap() {
  unsigned width = schedule.width;
  Space vectors = space;
  vectors.extents.back() = ceilDiv(space.extents.back(), width);
  Expr count = product(vectors.extents);
  Value flat = code.add(code.mul(group, groupSize), toIndex(thread));
  code.when(code.less(flat, function.index(count)), [&] {
    Frame frame = unflatten(flat, vectors);
    const Expr &lane = space.indices.back();
    Value first = code.mul(frame.valueOf(lane), width);
    Value extent = function.index(space.extents.back());
    // With more than one axis, this schedule is chosen only for whole vectors.
    Value isCut = space.size() > 1 ? code.zero(code.getI1Type())
                                   : code.less(extent, code.add(first, width));
    code.ifElse(
        isCut,
        [&] {
          code.loop(first, extent, 1, [&](Value i) {
            body.emit(*grid.getBody(), frame.with(lane, i));
          });
          return Values();
        },
        [&] {
          emitPoints(frame.withLanes(lane, first, width));
          return Values();
        });
  });
  return ceilDiv(count, groupSize);
}

Expr GPUKernel::emitSpread() {
  int64_t perGroup = int64_t{groupSize} * schedule.width;
  Expr count = product(space.extents);
  Value total = function.index(count);
  Value first = code.add(code.mul(group, perGroup), toIndex(thread));
  code.when(code.less(first, total), [&] {
    Value flat =
        code.add(first, code.iota(first.getType(), schedule.width, groupSize));
    Value exists = schedule.width > 1 ? code.less(flat, total) : nullptr;
    Frame frame =
        unflatten(exists ? code.select(exists, flat, first) : flat, space);
    frame.live = exists;
    emitPoints(frame);
  });
  return ceilDiv(count, perGroup);
}

Expr GPUKernel::emitTiles() {
  unsigned width = schedule.width;
  auto side = static_cast<int64_t>(std::sqrt(groupSize * width));
  Space tiles = space;
  for (Expr &extent : MutableArrayRef(tiles.extents).take_back(2))
    extent = ceilDiv(extent, side);
  Frame corner = unflatten(group, tiles);

  // Neighbouring threads differ in `fast`, and a thread's lanes in `slow`.
  Value fast = toIndex(code.bitAnd(thread, side - 1));
  Value slow = code.add(toIndex(code.shiftRight(thread, llvm::Log2_64(side))),
                        code.iota(fast.getType(), width, groupSize / side));
  auto frameAt = [&](Value row, Value column) {
    Frame frame = corner;
    frame.width = width;
    size_t axis = space.size() - 2;
    for (Value within : {row, column}) {
      const Expr &index = space.indices[axis];
      Value extent = function.index(space.extents[axis++]);
      Value value = code.add(code.mul(corner.valueOf(index), side), within);
      frame = frame.with(index, code.min(value, code.sub(extent, 1)));
      frame.live = code.both(frame.live, code.less(value, extent));
    }
    return frame;
  };
  // The odd pitch puts a column of the tile in as many banks as a row.
  auto place = [&](Value row, Value column) {
    return code.add(code.mul(row, side + 1), column);
  };

  SmallVector<kernel::LoadOp> loads = transposedLoads(grid);
  SmallVector<LocalArray> arrays;
  Frame transposed = frameAt(fast, slow);
  for (kernel::LoadOp load : loads) {
    body.emitOp(load, transposed);
    arrays.emplace_back(code, load.getType(), side * (side + 1))
        .set(place(fast, slow), body.lookup(load));
  }
  emitBarrier(code);
  for (auto [load, array] : llvm::zip(loads, arrays))
    body.supply(load, array.get(place(slow, fast)));
  body.emit(*grid.getBody(), frameAt(slow, fast));
  return product(tiles.extents);
}

/// At each step the team takes a run of vectors, one to a thread.
Values GPUKernel::emitLanedLoop(kernel::LoopOp loop, const Frame &frame,
                                Value hasRow) {
  unsigned width = schedule.width;
  int64_t stride = int64_t{schedule.threads} * width;
  Team team(function, thread, schedule.threads, groupSize);
  Folds folds(body, loop, width, /*scanWidth=*/1);
  auto scan = [&](Accumulator &running, ValueRange inputs) {
    Values scanned = running.scanLanes(inputs);
    Team::Folded folded = team.fold(
        running,
        llvm::map_to_vector(scanned,
                            [&](Value v) { return code.lane(v, width - 1); }),
        /*scans=*/true);
    Values results =
        running.valueWith(running.combine(folded.before, scanned, true));
    running.add(folded.all);
    return results;
  };

  Value own =
      code.mul(toIndex(code.bitAnd(thread, schedule.threads - 1)), width);
  folds.forEachRun(loop, frame, [&](const Frame &outer, Value extent) {
    Value zero = code.zero(extent.getType());
    auto runSteps = [&](Value start) {
      for (unsigned step = 0; step < schedule.steps; ++step) {
        Value i = code.add(code.add(own, start), step * stride);
        Value exists = code.less(i, extent);
        Frame lanes = outer.withLanes(loop.getIndices().back(),
                                      code.select(exists, i, zero), width);
        lanes.live = code.both(hasRow, exists);
        folds.step(lanes, exists, scan);
      }
    };
    // Straight-line code lets a later loop reuse what this one computed.
    if (schedule.held && loop.getIndices().size() == 1)
      return runSteps(zero);
    folds.repeat(zero, function.index(hostBound(loop.getExtents().back())),
                 stride * schedule.steps, [&](Value start) {
                   runSteps(start);
                   folds.endBlock();
                 });
  });
  Accumulator &reduction = folds.reduction();
  return team.fold(reduction, reduction.foldLanes(reduction.value()), false)
      .all;
}

Expr GPUKernel::emitRows() {
  int64_t rowsPerGroup = groupSize / schedule.threads;
  Expr count = product(space.extents);
  Value row = group, hasRow;
  if (rowsPerGroup > 1) {
    Value first = code.mul(group, rowsPerGroup);
    row = code.add(first, toIndex(code.shiftRight(
                              thread, llvm::Log2_32(schedule.threads))));
    hasRow = code.less(row, function.index(count));
    row = code.select(hasRow, row, first);
  }
  body.emitLanedLoop = [&](kernel::LoopOp loop, const Frame &frame) {
    return emitLanedLoop(loop, frame, hasRow);
  };
  Frame frame = unflatten(row, space);
  frame.live = code.both(
      hasRow, code.equal(code.bitAnd(thread, schedule.threads - 1), 0));
  body.emit(*grid.getBody(), frame);
  return ceilDiv(count, rowsPerGroup);
}

KernelCall GPUKernel::emit() {
  unsigned most = llvm::bit_floor(function.target.maxGroupSize);
  if (schedule.skeleton == Skeleton::Row)
    groupSize = std::max(schedule.threads, std::min(minRowGroupSize, most));
  else if (space.size() > 0)
    groupSize = std::min(mapGroupSize, most);

  Expr units;
  if (schedule.skeleton == Skeleton::Row)
    units = emitRows();
  else if (schedule.skeleton == Skeleton::Tiled)
    units = emitTiles();
  else if (schedule.skeleton == Skeleton::Map)
    units = emitMap();
  else
    units = emitSpread();
  return function.finish(units, 0, groupSize);
}

} // namespace

KernelCall emitGPUKernel(Function &function) {
  return GPUKernel(function).emit();
}

} // namespace arrjit::lowering
