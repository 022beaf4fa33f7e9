// GPU kernels, for PTX and SPIR-V alike. No barrier stands under a condition
// that differs within a group: a thread with no work repeats another's, and
// stores nothing.

#include "Carry.h"
#include "Skeletons.h"
#include "Stage.h"

using namespace mlir;
using arrjit::kernel::Space;

namespace arrjit::lowering {
namespace {

constexpr unsigned mapGroupSize = 256;
/// Short rows share a group until it has this many threads.
constexpr unsigned minRowGroupSize = 128;
/// Each group ends by updating all its bins, so there are only enough to fill
/// the device.
constexpr int64_t binnedGroupsPerProcessor = 8;

/// The most that an extent can be, as the host knows it. Only those of a split
/// loop vary, and no part is longer than the first.
Expr hostBound(const Expr &extent) {
  if (extent.indices().empty())
    return extent;
  if (extent.kind() == ExprKind::Min)
    for (const Expr &operand : extent.operands())
      if (operand.isHost())
        return operand;
  return extent.at(ExprList(extent.indices().back() + 1, Expr(0)));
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
  Expr emitMap(size_t axis);
  Expr emitSpread();
  Expr emitBinned();
  Expr emitStaged();
  Expr emitTiles();
  Expr emitRows();
  Values emitLanedLoop(kernel::LoopOp loop, const Frame &frame);
  void emitStep(Folds &folds, kernel::LoopOp loop, const Frame &frame,
                Value start, Value extent);
  Values scanTeam(Accumulator &running, ValueRange inputs);
  void emitPoints(const Frame &frame);
  Value isOutside(const Frame &frame);
  void emitInterior(Frame frame);
  Frame unflatten(Value flat, const Space &over) {
    return atPoint(function, Frame{widthOf(flat)}, over, flat);
  }
  Team team() {
    return {function, thread, schedule.threads, groupSize, schedule.abreast};
  }
  /// Which of its row's threads this is.
  Value member() {
    return code.bitAnd(code.shiftRight(thread, llvm::Log2_32(schedule.abreast)),
                       schedule.threads - 1);
  }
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
  ExprList borders = bordersIn(grid, space.indices);
  /// In a kernel of rows: whether this thread has one, if some may not.
  Value hasRow;
  std::optional<WaitingPart> waiting;
};

Value GPUKernel::isOutside(const Frame &frame) {
  Expr inside = 1;
  for (const Expr &border : borders)
    inside = both(inside, border);
  return code.any(code.equal(function.index(inside, frame), 0));
}

void GPUKernel::emitInterior(Frame frame) {
  frame.assumed = borders;
  body.emit(*grid.getBody(), frame);
}

/// Writes the grid's body, with a version for points away from any border.
void GPUKernel::emitPoints(const Frame &frame) {
  code.ifElse(
      isOutside(frame), [&] { return body.emit(*grid.getBody(), frame); },
      [&] {
        emitInterior(frame);
        return Values();
      });
}

/// A thread takes neighbouring points along `axis`.
Expr GPUKernel::emitMap(size_t axis) {
  unsigned width = schedule.width;
  bool isStrip = axis + 1 < space.size();
  Space vectors = space;
  vectors.extents[axis] = ceilDiv(space.extents[axis], width);
  Expr count = product(vectors.extents);
  Value flat = code.add(code.mul(group, groupSize), toIndex(thread));
  code.when(code.less(flat, function.index(count)), [&] {
    Frame frame = unflatten(flat, vectors);
    const Expr &lane = space.indices[axis];
    Value first = code.mul(frame.valueOf(lane), width);
    Value end = code.add(first, width);
    Value extent = function.index(space.extents[axis]);
    Frame lanes = frame.withLanes(lane, first, width);
    // A map of more than one axis is chosen only for whole vectors.
    Value goesSingly = space.size() > 1 && !isStrip
                           ? code.zero(code.getI1Type())
                           : code.less(extent, end);
    // A strip's version for borders would set the whole kernel's registers.
    if (isStrip)
      goesSingly = code.bitOr(goesSingly, isOutside(lanes));
    code.ifElse(
        goesSingly,
        [&] {
          code.loop(first, code.min(extent, end), 1, [&](Value i) {
            body.emit(*grid.getBody(), frame.with(lane, i));
          });
          return Values();
        },
        [&] {
          isStrip ? emitInterior(lanes) : emitPoints(lanes);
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

Expr GPUKernel::emitBinned() {
  Expr count = product(space.extents);
  int64_t threads =
      binnedGroupsPerProcessor * function.target.processors * groupSize;
  Expr share = int64_t{groupSize} * max(1, ceilDiv(count, threads));
  Value first = code.mul(group, function.index(share));
  Value length =
      code.min(code.sub(function.index(count), first), function.index(share));
  memory->withBins(toIndex(thread), groupSize, [&] {
    code.loop(toIndex(thread), length, groupSize, [&](Value i) {
      body.emit(*grid.getBody(), unflatten(code.add(first, i), space));
    });
  });
  return ceilDiv(count, share);
}

Expr GPUKernel::emitStaged() {
  int64_t perGroup = int64_t{groupSize} * schedule.width;
  Stage(body, *memory, code.mul(group, perGroup), toIndex(thread)).emit();
  return ceilDiv(product(space.extents), perGroup);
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

Values GPUKernel::scanTeam(Accumulator &running, ValueRange inputs) {
  Values scanned = running.scanLanes(inputs);
  Values totals = llvm::map_to_vector(
      scanned, [&](Value v) { return code.lane(v, schedule.width - 1); });
  Team::Folded folded = team().fold(running, totals, /*scans=*/true);
  for (const Values &earlier : folded.before)
    scanned = running.combine(earlier, scanned, true);
  Values results = running.valueWith(scanned);
  running.add(folded.all);
  return results;
}

/// The team takes a run of vectors from `start` on, one to a thread. `extent`
/// is null if they surely lie within the row.
void GPUKernel::emitStep(Folds &folds, kernel::LoopOp loop, const Frame &frame,
                         Value start, Value extent) {
  unsigned width = schedule.width;
  Value place = code.add(code.mul(toIndex(member()), width), start);
  Value first = place, exists;
  if (extent) {
    exists = code.less(first, extent);
    first = code.select(exists, first, code.zero(first.getType()));
  }
  Frame lanes = frame.withLanes(loop.getIndices().back(), first, width);
  lanes.live = code.both(hasRow, exists);
  if (extent && !isMultiple(loop.getExtents().back(), width, function.env)) {
    lanes.count = code.min(code.sub(extent, first), width);
    lanes.mask = code.less(code.iota(first.getType(), width), lanes.count);
  }

  size_t scanned = 0;
  folds.step(lanes, code.both(exists, lanes.mask),
             [&](Accumulator &running, ValueRange inputs) {
               if (!waiting)
                 return scanTeam(running, inputs);
               size_t value = std::exchange(scanned, scanned + inputs.size());
               return running.valueWith(
                   waiting->get(place, running, value, inputs.size()));
             });
  if (waiting && loop.getNumResults() > 0)
    waiting->put(place, llvm::map_to_vector(
                            loop.getBody()->getTerminator()->getOperands(),
                            [&](Value term) { return body.lookup(term); }));
}

Values GPUKernel::emitLanedLoop(kernel::LoopOp loop, const Frame &frame) {
  int64_t stride = int64_t{schedule.threads} * schedule.width;
  // A carried scan reads local memory, so it has no loads to overlap.
  unsigned steps = waiting && loop.getNumResults() == 0 ? 1 : schedule.steps;
  Folds folds(body, loop, schedule.width, /*scanWidth=*/1);
  folds.forEachRun(loop, frame, [&](const Frame &outer, Value extent) {
    Value zero = code.zero(extent.getType());
    auto runSteps = [&](Value start, unsigned whole) {
      for (unsigned step = 0; step < steps; ++step)
        emitStep(folds, loop, outer, code.add(start, step * stride),
                 step < whole ? nullptr : extent);
    };
    auto runRounds = [&](Value end, unsigned whole) {
      folds.repeat(zero, end, stride * steps, [&](Value start) {
        runSteps(start, whole);
        folds.endBlock();
      });
    };
    unsigned whole = schedule.full && schedule.held ? steps - 1 : 0;
    // Straight-line code lets a later loop reuse what this one computed.
    if (schedule.held && loop.getIndices().size() == 1)
      return runSteps(zero, whole);
    if (schedule.held || !schedule.full)
      return runRounds(function.index(hostBound(loop.getExtents().back())),
                       whole);
    Value rounded =
        code.sub(extent, code.binary<arith::RemUIOp>(extent, stride * steps));
    runRounds(rounded, steps);
    folds.repeat(rounded, extent, stride, [&](Value start) {
      emitStep(folds, loop, outer, start, extent);
    });
    folds.endBlock();
  });
  Accumulator &reduction = folds.reduction();
  return team()
      .fold(reduction, reduction.foldLanes(reduction.value()), /*scans=*/false)
      .all;
}

Expr GPUKernel::emitRows() {
  int64_t rowsPerGroup = groupSize / schedule.threads;
  Expr count = product(space.extents);
  Block &block = *grid.getBody();
  kernel::CarryOp carry;
  std::optional<Carry> carrier;
  Value row = group;
  if (auto carries = block.getOps<kernel::CarryOp>(); !carries.empty()) {
    carry = *carries.begin();
    row = toIndex(carrier.emplace(body, carry, thread).drawPoint());
    waiting.emplace(body, carry, thread);
  } else if (rowsPerGroup > 1) {
    Value first = code.mul(group, rowsPerGroup);
    Value within = code.shiftRight(thread, llvm::Log2_32(schedule.threads));
    if (int64_t abreast = schedule.abreast; abreast > 1)
      within = code.bitOr(code.bitAnd(within, -abreast),
                          code.bitAnd(thread, abreast - 1));
    row = code.add(first, toIndex(within));
    hasRow = code.less(row, function.index(count));
    row = code.select(hasRow, row, first);
  }
  body.emitLanedLoop = [&](kernel::LoopOp loop, const Frame &frame) {
    return emitLanedLoop(loop, frame);
  };
  Frame frame = unflatten(row, space);
  frame.live = code.both(hasRow, code.equal(member(), 0));
  Block::iterator rest = block.begin();
  if (carrier) {
    body.emitRange(rest, carry->getIterator(), frame);
    body.supply(carry, carrier->emit(row, frame, [&] { waiting->scan(); }));
    rest = carry->getIterator();
  }
  body.emitRange(rest, block.end(), frame);
  return ceilDiv(count, rowsPerGroup);
}

KernelCall GPUKernel::emit() {
  unsigned most = llvm::bit_floor(function.target.maxGroupSize);
  if (schedule.block > 0)
    groupSize = schedule.block;
  else if (schedule.skeleton == Skeleton::Row)
    groupSize = std::max(schedule.threads * schedule.abreast,
                         std::min(minRowGroupSize, most));
  else if (schedule.skeleton == Skeleton::Staged)
    groupSize = schedule.threads;
  else if (space.size() > 0)
    groupSize = std::min(mapGroupSize, most);

  Expr units;
  if (schedule.skeleton == Skeleton::Row)
    units = emitRows();
  else if (schedule.skeleton == Skeleton::Tiled)
    units = emitTiles();
  else if (schedule.skeleton == Skeleton::Map)
    units = emitMap(space.size() - 1);
  else if (schedule.skeleton == Skeleton::Strips)
    units = emitMap(space.size() - 2);
  else if (schedule.skeleton == Skeleton::Staged)
    units = emitStaged();
  else if (schedule.binned)
    units = emitBinned();
  else
    units = emitSpread();
  KernelCall call = function.finish(units, 0, groupSize);
  if (schedule.resident > 0) {
    SmallVector<Attribute> attributes(
        code.function().getPassthroughAttr().getValue());
    attributes.push_back(code.getStrArrayAttr(
        {"nvvm.minctasm", std::to_string(schedule.resident)}));
    code.function().setPassthroughAttr(code.getArrayAttr(attributes));
  }
  return call;
}

} // namespace

KernelCall emitGPUKernel(Function &function) {
  return GPUKernel(function).emit();
}

} // namespace arrjit::lowering
