#include "CPU/Emitter.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

constexpr int64_t bytesPerCycle = 8;

Interior interiorOf(Operation *root, const LaneContext &context,
                    const Expr &lane, const Expr &extent) {
  ExprList bound = {lane};
  llvm::append_range(bound, llvm::make_first_range(context.indices));
  Interior interior{{}, 0, extent};
  for (const Expr &border : bordersIn(root, bound)) {
    const Expr &margin = border.operands().front();
    std::optional<Expr> slope = margin.coefficient(lane);
    if (!slope || !slope->constant())
      continue;
    Expr atZero = margin.replace(lane, 0);
    if (slope->is(0))
      interior.to = select(border, interior.to, 0);
    else if (slope->immediate(0) > 0)
      interior.from = max(interior.from, -floorDiv(atZero, *slope));
    else
      interior.to = min(interior.to, floorDiv(atZero, -*slope) + 1);
    interior.assumed.push_back(border);
  }
  return interior;
}

Streams streamsOf(Operation *root, const Expr &lane, bool mayShift) {
  Streams streams{.shifts = mayShift};
  for (const Access &access : accessesIn(root)) {
    bool isStreamed = configOf(access).streaming;
    if (!isStreamed && !access.op->hasAttr(linedUpAttrName))
      continue;
    // The first sets where the vectors start.
    if (mayShift && streams.stores.empty()) {
      Expr address = array::addressOf(access.buffer) + access.offset;
      streams.skip =
          floorDiv(Expr::get(ExprKind::And, {-address, cacheLine - 1}),
                   stepOf(access, lane).value());
    }
    if (isStreamed)
      streams.stores.push_back(access.op);
  }
  return streams;
}

/// The dense loads in `root`'s own block that meet new memory. One that is
/// broadcast does not, nor those of a stencil that follow the foremost.
SmallVector<Access> leadingLoads(Operation *root, const Expr &lane,
                                 const Expr &index, GridOp grid) {
  return llvm::filter_to_vector(
      denseLoadsOf(root, lane), [&](const Access &load) {
        return !configOf(load).trailing && load.offset.uses(index) &&
               llvm::all_of(grid.getIndices(), [&](const Expr &other) {
                 return load.offset.uses(other);
               });
      });
}

} // namespace

/// Units are numbered along `outer`, and then along a run. The indices count
/// up like an odometer, since a division would cost more than a short run.
Expr Emitter::forEachUnit(const Space &outer, const Expr &unitsPerRun,
                          UnitRun run) {
  Value begin = builder.function().getArgument(1);
  Value end = builder.function().getArgument(2);
  if (outer.size() == 0) {
    run({}, begin, end);
    return unitsPerRun;
  }
  Value length = function.index(unitsPerRun);
  Values extents, initial(outer.size());
  for (const Expr &extent : outer.extents)
    extents.push_back(function.index(extent));
  Value rest = builder.binary<arith::DivUIOp>(begin, length);
  Value start = builder.mul(rest, length);
  for (size_t k = outer.size(); k-- > 1;) {
    initial[k] = builder.binary<arith::RemUIOp>(rest, extents[k]);
    rest = builder.binary<arith::DivUIOp>(rest, extents[k]);
  }
  initial.front() = rest;
  initial.push_back(start);

  builder.loopWhile(
      initial,
      [&](ValueRange at) {
        LaneContext context;
        for (auto [index, value] : llvm::zip(outer.indices, at))
          context = context.with(index, value);
        run(context, builder.max(builder.sub(begin, at.back()), 0),
            builder.min(builder.sub(end, at.back()), length));
        Values next(at);
        next.back() = builder.add(at.back(), length);
        Value carry = number(1);
        for (size_t k = outer.size(); k-- > 0;) {
          next[k] = builder.add(at[k], carry);
          Value wraps = builder.negate(builder.less(next[k], extents[k]));
          next[k] = builder.select(wraps, number(0), next[k]);
          carry = builder.resize(wraps, carry.getType());
        }
        next.insert(next.begin(), builder.less(next.back(), end));
        return next;
      },
      [](ValueRange next) { return Values(next); });
  return product(outer.extents) * unitsPerRun;
}

/// A unit is a strip of the grid's last axis. `run` gets its ends.
Expr Emitter::forEachStrip(const Space &outer, const Expr &strip, UnitRun run) {
  Value extent = function.index(space.extents.back()),
        length = function.index(strip);
  return forEachUnit(outer, ceilDiv(space.extents.back(), strip),
                     [&](const LaneContext &context, Value first, Value last) {
                       builder.loop(first, last, 1, [&](Value unit) {
                         Value from = builder.mul(unit, length);
                         run(context, from,
                             builder.min(builder.add(from, length), extent));
                       });
                     });
}

/// A vector from `first` that stops at `to`: by a mask, or by starting early.
LaneContext Emitter::edgeContext(const LaneContext &context, const Expr &lane,
                                 Value first, Value to, bool overlaps) {
  if (overlaps)
    return context.withLanes(lane, builder.min(first, builder.sub(to, width)),
                             width);
  LaneContext partial = context.withLanes(lane, first, width);
  if (width > 1) {
    Type small = builder.getIntegerType(width > 16 ? 8 : 32);
    partial.count = builder.min(builder.sub(to, first), width);
    partial.mask = builder.less(builder.iota(small, width),
                                builder.resize(partial.count, small));
  }
  return partial;
}

void Emitter::prefetch(Operation *root, const LaneContext &lanes,
                       const Expr &index, const std::optional<Expr> &distance) {
  if (!lanes.laneIndex)
    return;
  LaneContext first = lanes;
  first.laneIndex.reset();
  for (const Access &load : leadingLoads(root, *lanes.laneIndex, index, grid)) {
    int64_t step = std::abs(stepOf(load, *lanes.laneIndex).value_or(1));
    Expr ahead =
        lanes.simplify(load.offset)
            .replace(index, index + distance.value_or(prefetchBytes / step));
    for (int64_t line = 0; line < step * width; line += cacheLine)
      builder.prefetch(builder.offsetBy(function.pointerTo(load.buffer),
                                        function.index(ahead + line, first)));
  }
}

/// Runs `root`'s last index over a range.
void Emitter::runLanes(Operation *root, const LaneContext &context, Value from,
                       Value to, Reductions &reductions, Step step) {
  Space own = Space::of(root);
  Run run{own.indices.back(), from, to, {{}, 0, own.extents.back()}};
  bool mayShift = mayShiftVectors(root, function.schedule);
  if (mayShift)
    run.interior = interiorOf(root, context, run.lane, own.extents.back());
  run.streams = streamsOf(root, run.lane, mayShift);
  auto loop = dyn_cast<LoopOp>(root);
  if (loop ? configOf(loop).overlapsTail : function.config.overlapsTail)
    runOverlapping(run, context, step);
  else
    runWithMasks(run, context, reductions, step);
}

/// The body is written once, and again only if there are borders.
void Emitter::runOverlapping(const Run &run, const LaneContext &context,
                             Step step) {
  // Tells whether a whole vector from an index lies in [from, to).
  auto within = [this](Value from, Value to) {
    Value starts =
        builder.max(builder.sub(builder.sub(to, from), width - 1), 0);
    return [=, this](Value i) {
      return builder.compare(arith::CmpIPredicate::ult, builder.sub(i, from),
                             starts);
    };
  };
  auto isInterior = within(function.index(run.interior.from, context),
                           function.index(run.interior.to, context));
  Value start = run.from;
  std::function<Value(Value)> isStreamed;
  if (run.streams.isShifted()) {
    Value skip =
        function.index(run.streams.skip, context.with(run.lane, run.from));
    start = builder.sub(
        start, builder.bitAnd(builder.sub(number(0), skip), width - 1));
    // A vector that is moved would fetch its neighbour's line as it is
    // streamed, so that one is stored plainly too.
    auto margin = [&](Value end) {
      Value isMoved = builder.bitAnd(builder.sub(end, start), width - 1);
      return builder.select(builder.equal(isMoved, 0), number(0),
                            number(width));
    };
    Value last = builder.sub(run.to, margin(run.to));
    isStreamed = within(builder.add(run.from, margin(run.from)), last);
    prefetchStores(run, context, builder.sub(last, 1), 3);
  }
  builder.loop(start, run.to, width, [&](Value i) {
    LaneContext lanes = edgeContext(context, run.lane,
                                    isStreamed ? builder.max(i, run.from) : i,
                                    run.to, /*overlaps=*/true);
    LaneContext whole = lanes;
    whole.assumed = run.interior.assumed;
    whole.streamed = run.streams.stores;
    whole.isAligned = isStreamed ? isStreamed(i) : nullptr;
    whole.testsAlignment = !run.streams.shifts;
    if (whole.assumed.empty())
      return step(whole);
    auto side = [&](const LaneContext &which) {
      return [&] {
        step(which);
        return Values();
      };
    };
    builder.ifElse(isInterior(lanes.valueOf(run.lane)), side(whole),
                   side(lanes));
  });
}

/// The body is written twice: for whole vectors in the interior, and with masks
/// and border tests for the rest.
void Emitter::runWithMasks(const Run &run, const LaneContext &context,
                           Reductions &reductions, Step step) {
  Value first =
      builder.max(function.index(run.interior.from, context), run.from);
  first = builder.add(
      first, function.index(run.streams.skip, context.with(run.lane, first)));
  first = builder.min(first, run.to);
  Value room = builder.sub(
      builder.min(function.index(run.interior.to, context), run.to), first);
  Value last =
      builder.add(first, builder.bitAnd(builder.max(room, 0), -int64_t{width}));

  auto stepWhole = [&](Value i) {
    LaneContext whole = context.withLanes(run.lane, i, width);
    whole.assumed = run.interior.assumed;
    whole.streamed = run.streams.stores;
    whole.testsAlignment = !run.streams.shifts;
    step(whole);
  };
  auto runWhole = [&](Value begin) {
    reductions.repeatInBlocks(begin, last, width, stepWhole,
                              function.schedule.steps);
  };
  auto runEdge = [&](Value i, Value end) {
    step(edgeContext(context, run.lane, i, end, /*overlaps=*/false));
  };
  if (run.interior.assumed.empty() && !run.streams.isShifted()) {
    runWhole(run.from);
    if (width > 1)
      reductions.when(builder.less(last, run.to), [&] {
        runEdge(last, run.to);
        reductions.endBlock();
      });
    return;
  }
  prefetchStores(run, context, last, 1);
  reductions.repeat(number(0), number(2), 1, [&](Value side) {
    Value isHead = builder.equal(side, 0);
    Value end = builder.select(isHead, first, run.to);
    reductions.repeat(builder.select(isHead, run.from, last), end, width,
                      [&](Value i) { runEdge(i, end); });
    runWhole(builder.select(isHead, first, last));
  });
}

/// The lines at a run's end are stored to plainly. If they missed the cache,
/// they would hold up the streaming stores behind them.
void Emitter::prefetchStores(const Run &run, const LaneContext &context,
                             Value at, int64_t lines) {
  for (Operation *op : run.streams.stores) {
    auto store = cast<StoreOp>(op);
    for (int64_t line = 0; line < lines; ++line)
      builder.prefetch(
          builder.offsetBy(function.pointerTo(store.getBuffer()),
                           function.index(store.getOffset() + line * cacheLine,
                                          context.with(run.lane, at))));
  }
}

Expr Emitter::cycles() {
  llvm::MapVector<Operation *, int64_t> costs;
  grid.getBodyRegion().walk([&](Operation *op) {
    Operation *loop = loopAround(op);
    int64_t &cost = costs[&(loop ? loop : grid)->getRegion(0).front().front()];
    cost += costOf(op);
    if (std::optional<Access> access = Access::of(op))
      cost += access->bytes() * width / bytesPerCycle;
  });
  Expr total = 0;
  for (auto [op, cost] : costs)
    total = total + executionsOf(op) * cost;
  // A row routine is taken to spend a cycle on each byte.
  for (CallOp call : callsIn(grid))
    for (const Access &row : accessesIn(call))
      total = total + executionsOf(call) * row.count;
  return total;
}

Work Emitter::finish(const Expr &units) {
  // Streaming stores are not ordered with the signal that the task is done.
  if (function.schedule.streaming || function.schedule.buffered)
    device::FenceOp::create(builder);
  return {units,
          ceilDiv(cyclesPerTask * width, max(1, floorDiv(cycles(), units)))};
}

} // namespace arrjit::codegen::cpu
