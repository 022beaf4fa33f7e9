// A team of threads shares the loops of each point of the grid.

#include "GPU/Emitter.h"
#include "GPU/LookBack.h"
#include "GPU/RowSchedule.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

std::optional<Match> match(Candidate &c) {
  return c.rows ? std::optional(Match{rowSchedule(c)}) : std::nullopt;
}

void configureOps(Configurator &c) {
  configureAccesses(c, std::nullopt);
  c.grid.walk([&](LoopOp loop) {
    if (configOf(loop).lanes &&
        isMultiple(loop.getExtents().back(), c.schedule.width, c.env))
      configure(loop, [](LoopConfig &config) { config.wholeVectors = true; });
  });
}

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

bool isNoncommutative(LoopOp loop) {
  return loop->hasAttr(noncommutativeAttrName);
}

class RowEmitter : Emitter {
public:
  explicit RowEmitter(KernelFunction &function) : Emitter(function) {}
  Expr emit();

private:
  Values emitLanedLoop(LoopOp loop, const LaneContext &context);
  void emitStep(Reductions &reductions, LoopOp loop, const LaneContext &context,
                Value start, Value extent);
  Values scanTeam(Accumulator &running, ValueRange inputs);
  Values putInOrder(Accumulator &running, ValueRange terms, Value place);
  Team team() {
    return {function, thread, schedule.threads, groupSize, schedule.columns};
  }
  /// Which of its row's threads this is.
  Value member() {
    return builder.bitAnd(
        builder.shiftRight(thread, llvm::Log2_32(schedule.columns)),
        schedule.threads - 1);
  }

  /// Whether this thread has a row, if some may not.
  Value hasRow;
  std::optional<LocalScan> localScan;
  bool isScanned = false;
};

Values RowEmitter::scanTeam(Accumulator &running, ValueRange inputs) {
  Values scanned = running.scanLanes(inputs);
  Values totals = llvm::map_to_vector(
      scanned, [&](Value v) { return builder.lane(v, schedule.width - 1); });
  Team::Reduced reduced = team().reduce(running, totals, /*scans=*/true);
  for (const Values &earlier : reduced.before)
    scanned = running.combine(earlier, scanned, true);
  Values results = running.valueWith(scanned);
  running.add(reduced.all);
  return results;
}

/// The local scan will find the total of these terms in order. Only what it
/// does not hold, which commutes, is taken from `running`.
Values RowEmitter::putInOrder(Accumulator &running, ValueRange terms,
                              Value place) {
  localScan->put(place, terms);
  running.add(running.reduceLanes(terms));
  return {};
}

/// The team takes a run of vectors from `start` on, one to a thread. `extent`
/// is null if they surely lie within the row.
void RowEmitter::emitStep(Reductions &reductions, LoopOp loop,
                          const LaneContext &context, Value start,
                          Value extent) {
  unsigned width = schedule.width;
  Value place = builder.add(builder.mul(toIndex(member()), width), start);
  Value first = place, exists;
  if (extent) {
    exists = builder.less(first, extent);
    first = builder.select(exists, first, builder.zero(first.getType()));
  }
  LaneContext lanes = context.withLanes(loop.getIndices().back(), first, width);
  lanes.live = builder.both(hasRow, exists);
  if (extent && !configOf(loop).wholeVectors) {
    lanes.count = builder.min(builder.sub(extent, first), width);
    lanes.mask =
        builder.less(builder.iota(first.getType(), width), lanes.count);
  }

  Value counts = builder.both(exists, lanes.mask);
  size_t scanned = 0;
  auto scan = [&](Accumulator &running, ValueRange inputs) {
    if (!localScan)
      return scanTeam(running, inputs);
    if (loop.getNumResults() > 0)
      return putInOrder(running, inputs, place);
    size_t value = std::exchange(scanned, scanned + inputs.size());
    return running.valueWith(
        localScan->get(place, running, value, inputs.size()));
  };
  reductions.step(lanes, counts, scan);
  if (localScan && loop.getNumResults() > 0 && !isNoncommutative(loop))
    localScan->put(place,
                   llvm::map_to_vector(
                       loop.getBody()->getTerminator()->getOperands(),
                       [&](Value term) { return vectorizer.lookup(term); }));
}

Values RowEmitter::emitLanedLoop(LoopOp loop, const LaneContext &context) {
  int64_t stride = int64_t{schedule.threads} * schedule.width;
  // A look-back scan reads local memory, so it has no loads to overlap.
  unsigned steps = localScan && loop.getNumResults() == 0 ? 1 : schedule.steps;
  Reductions reductions(vectorizer, loop, schedule.width, /*scanWidth=*/1);
  reductions.forEachRun(
      loop, context, [&](const LaneContext &outer, Value extent) {
        Value zero = builder.zero(extent.getType());
        auto runSteps = [&](Value start, unsigned whole) {
          for (unsigned step = 0; step < steps; ++step)
            emitStep(reductions, loop, outer, builder.add(start, step * stride),
                     step < whole ? nullptr : extent);
        };
        auto runRounds = [&](Value end, unsigned whole) {
          reductions.repeat(zero, end, stride * steps, [&](Value start) {
            runSteps(start, whole);
            reductions.endBlock();
          });
        };
        unsigned whole = schedule.full && schedule.inRegisters ? steps - 1 : 0;
        // Straight-line code lets a later loop reuse what this one computed.
        if (schedule.inRegisters && loop.getIndices().size() == 1)
          return runSteps(zero, whole);
        if (schedule.inRegisters || !schedule.full)
          return runRounds(function.index(hostBound(loop.getExtents().back())),
                           whole);
        Value rounded = builder.sub(
            extent, builder.binary<arith::RemUIOp>(extent, stride * steps));
        runRounds(rounded, steps);
        reductions.repeat(rounded, extent, stride, [&](Value start) {
          emitStep(reductions, loop, outer, start, extent);
        });
        reductions.endBlock();
      });
  Accumulator &reduction = reductions.reduction();
  // Its steps went through the team's scan, so every thread has the total.
  if (isNoncommutative(loop) && !localScan)
    return reduction.value();
  Values totals =
      team()
          .reduce(reduction, reduction.reduceLanes(reduction.value()),
                  /*scans=*/false)
          .all;
  if (isNoncommutative(loop)) {
    llvm::copy(localScan->scan(), totals.begin());
    isScanned = true;
  }
  return totals;
}

Expr RowEmitter::emit() {
  int64_t rowsPerGroup = groupSize / schedule.threads;
  Expr count = product(space.extents);
  Block &block = *grid.getBody();
  LookBackOp lookBack;
  std::optional<LookBack> tree;
  Value row = group;
  if (auto lookBacks = block.getOps<LookBackOp>(); !lookBacks.empty()) {
    lookBack = *lookBacks.begin();
    row = toIndex(tree.emplace(vectorizer, lookBack, thread).drawPoint());
    localScan.emplace(vectorizer, lookBack, thread);
  } else if (rowsPerGroup > 1) {
    Value first = builder.mul(group, rowsPerGroup);
    Value within = builder.shiftRight(thread, llvm::Log2_32(schedule.threads));
    if (int64_t columns = schedule.columns; columns > 1)
      within = builder.bitOr(builder.bitAnd(within, -columns),
                             builder.bitAnd(thread, columns - 1));
    row = builder.add(first, toIndex(within));
    hasRow = builder.less(row, function.index(count));
    row = builder.select(hasRow, row, first);
  }
  vectorizer.emitLanedLoop = [&](LoopOp loop, const LaneContext &context) {
    return emitLanedLoop(loop, context);
  };
  LaneContext context = unflatten(row, space);
  context.live = builder.both(hasRow, builder.equal(member(), 0));
  Block::iterator rest = block.begin();
  if (tree) {
    vectorizer.emitRange(rest, lookBack->getIterator(), context);
    vectorizer.supply(lookBack, tree->emit(row, context, [&] {
      if (!isScanned)
        localScan->scan();
    }));
    rest = lookBack->getIterator();
  }
  vectorizer.emitRange(rest, block.end(), context);
  return ceilDiv(count, rowsPerGroup);
}

Work emit(KernelFunction &function) { return {RowEmitter(function).emit()}; }

} // namespace

const Strategy rowStrategy = {Skeleton::Row, match, configureOps, emit};

} // namespace arrjit::codegen::gpu
