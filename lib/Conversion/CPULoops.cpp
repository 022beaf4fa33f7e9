// The loops over units and over vectors that every CPU skeleton is made of.

#include "CPUKernel.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;
using arrjit::kernel::Access;
using arrjit::kernel::Space;

namespace arrjit::lowering {
namespace {

Interior interiorOf(Operation *root, const Frame &frame, const Expr &lane,
                    const Expr &extent) {
  ExprList bound = {lane};
  llvm::append_range(bound, llvm::make_first_range(frame.indices));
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

Streams streamsOf(Operation *root, const Expr &lane, bool mayShift,
                  Function &function) {
  int64_t width = function.schedule.width;
  Streams streams{.shifts = mayShift};
  std::optional<Expr> leader;
  for (const Access &access : kernel::accessesIn(root)) {
    int64_t step = stepOf(access, lane).value_or(0);
    if (!access.writes() || !access.positions.empty() || step <= 0 ||
        !llvm::isPowerOf2_64(step) || step * width < 16 || step > cacheLine)
      continue;
    // Lines that the kernel reads are in the cache already.
    if (llvm::any_of(kernel::accessesIn(root), [&](const Access &other) {
          return !other.writes() &&
                 array::overlapOf(other.buffer, access.buffer, function.env) !=
                     Overlap::None;
        }))
      continue;
    if (!mayShift) {
      streams.stores.push_back(access.op);
      continue;
    }
    Expr address = array::addressOf(access.buffer) + access.offset;
    if (!leader && isMultiple(address, step, function.env)) {
      leader = address;
      streams.skip =
          floorDiv(Expr::get(ExprKind::And, {-address, cacheLine - 1}), step);
    }
    if (leader && !(address - *leader).uses(lane) &&
        isMultiple(address - *leader, std::min(cacheLine, step * width),
                   function.env))
      streams.stores.push_back(access.op);
  }
  return streams;
}

/// The dense loads in `root`'s own block that meet new memory. One that is
/// broadcast does not, nor those of a stencil that follow the foremost.
SmallVector<Access> leadingLoads(Operation *root, const Expr &lane,
                                 const Expr &index, Function &function) {
  auto isBroadcast = [&](const Access &load) {
    return !load.offset.uses(index) ||
           llvm::any_of(function.grid.getIndices(), [&](const Expr &other) {
             return !load.offset.uses(other);
           });
  };
  SmallVector<Access> leaders;
  for (Operation &op : root->getRegion(0).front()) {
    std::optional<Access> load = Access::of(&op);
    if (!load || load->writes() || !load->positions.empty() ||
        isBroadcast(*load) ||
        !isDenseStep(stepOf(*load, lane).value_or(0), load->bytes()))
      continue;
    auto *known = llvm::find_if(leaders, [&](const Access &other) {
      return other.buffer == load->buffer &&
             (load->offset - other.offset).isHost();
    });
    if (known == leaders.end())
      leaders.push_back(*load);
    else if (function.env.peek(load->offset - known->offset) > 0)
      *known = *load;
  }
  return leaders;
}

} // namespace

/// Units are numbered along `outer`, and then along a run. The indices count
/// up like an odometer, since a division would cost more than a short run.
Expr CPUKernel::forEachUnit(const Space &outer, const Expr &unitsPerRun,
                            UnitRun run) {
  Value begin = code.function().getArgument(1);
  Value end = code.function().getArgument(2);
  if (outer.size() == 0) {
    run({}, begin, end);
    return unitsPerRun;
  }
  Value length = function.index(unitsPerRun);
  Values extents, initial(outer.size());
  for (const Expr &extent : outer.extents)
    extents.push_back(function.index(extent));
  Value rest = code.binary<arith::DivUIOp>(begin, length);
  Value start = code.mul(rest, length);
  for (size_t k = outer.size(); k-- > 1;) {
    initial[k] = code.binary<arith::RemUIOp>(rest, extents[k]);
    rest = code.binary<arith::DivUIOp>(rest, extents[k]);
  }
  initial.front() = rest;
  initial.push_back(start);

  code.loopWhile(
      initial,
      [&](ValueRange at) {
        Frame frame;
        for (auto [index, value] : llvm::zip(outer.indices, at))
          frame = frame.with(index, value);
        run(frame, code.max(code.sub(begin, at.back()), 0),
            code.min(code.sub(end, at.back()), length));
        Values next(at);
        next.back() = code.add(at.back(), length);
        Value carry = number(1);
        for (size_t k = outer.size(); k-- > 0;) {
          next[k] = code.add(at[k], carry);
          Value wraps = code.negate(code.less(next[k], extents[k]));
          next[k] = code.select(wraps, number(0), next[k]);
          carry = code.resize(wraps, carry.getType());
        }
        next.insert(next.begin(), code.less(next.back(), end));
        return next;
      },
      [](ValueRange next) { return Values(next); });
  return product(outer.extents) * unitsPerRun;
}

/// A unit is a strip of the grid's last axis. `run` gets its ends.
Expr CPUKernel::forEachStrip(const Space &outer, const Expr &strip,
                             UnitRun run) {
  Value extent = function.index(space.extents.back()),
        length = function.index(strip);
  return forEachUnit(outer, ceilDiv(space.extents.back(), strip),
                     [&](const Frame &frame, Value first, Value last) {
                       code.loop(first, last, 1, [&](Value unit) {
                         Value from = code.mul(unit, length);
                         run(frame, from,
                             code.min(code.add(from, length), extent));
                       });
                     });
}

/// A vector from `first` that stops at `to`: by a mask, or by starting early.
Frame CPUKernel::edgeFrame(const Frame &frame, const Expr &lane, Value first,
                           Value to, bool overlaps) {
  if (overlaps)
    return frame.withLanes(lane, code.min(first, code.sub(to, width)), width);
  Frame partial = frame.withLanes(lane, first, width);
  if (width > 1) {
    Type small = code.getIntegerType(width > 16 ? 8 : 32);
    partial.count = code.min(code.sub(to, first), width);
    partial.mask =
        code.less(code.iota(small, width), code.resize(partial.count, small));
  }
  return partial;
}

/// Whether a vector that would pass the end of `root`'s last index can start
/// early instead, and do some elements again. It then needs no mask.
bool CPUKernel::mayOverlap(Operation *root) {
  return width > 1 &&
         llvm::all_of(kernel::accessesIn(root),
                      [&](const Access &access) {
                        return isa<kernel::StoreOp>(access.op) ||
                               function.isReadOnly(access.buffer);
                      }) &&
         function.env.guard(le(width, Space::of(root).extents.back()));
}

void CPUKernel::prefetch(Operation *root, const Frame &lanes, const Expr &index,
                         const std::optional<Expr> &distance) {
  if (!lanes.laneIndex)
    return;
  Frame first = lanes;
  first.laneIndex.reset();
  for (const Access &load :
       leadingLoads(root, *lanes.laneIndex, index, function)) {
    int64_t step = std::abs(stepOf(load, *lanes.laneIndex).value_or(1));
    Expr ahead =
        lanes.simplify(load.offset)
            .replace(index, index + distance.value_or(prefetchBytes / step));
    for (int64_t line = 0; line < step * width; line += cacheLine)
      code.prefetch(code.offsetBy(function.pointerTo(load.buffer),
                                  function.index(ahead + line, first)));
  }
}

/// Runs `root`'s last index over a range.
void CPUKernel::runLanes(Operation *root, const Frame &frame, Value from,
                         Value to, Folds &folds, Step step) {
  Space own = Space::of(root);
  Run run{own.indices.back(), from, to, {{}, 0, own.extents.back()}};
  // Shifting the vectors would regroup a float fold's terms, and make a
  // column's accumulators overlap its neighbours'.
  bool mayShift =
      !folds.isInexact() && function.schedule.skeleton != Skeleton::Column;
  if (mayShift)
    run.interior = interiorOf(root, frame, run.lane, own.extents.back());
  if (function.schedule.streaming)
    run.streams = streamsOf(root, run.lane, mayShift, function);
  if (folds.state().empty() && mayOverlap(root))
    runOverlapping(run, frame, step);
  else
    runWithMasks(run, frame, folds, step);
}

/// The body is written once, and again only if there are borders.
void CPUKernel::runOverlapping(const Run &run, const Frame &frame, Step step) {
  // Tells whether a whole vector from an index lies in [from, to).
  auto within = [this](Value from, Value to) {
    Value starts = code.max(code.sub(code.sub(to, from), width - 1), 0);
    return [=, this](Value i) {
      return code.compare(arith::CmpIPredicate::ult, code.sub(i, from), starts);
    };
  };
  auto isInterior = within(function.index(run.interior.from, frame),
                           function.index(run.interior.to, frame));
  Value start = run.from;
  std::function<Value(Value)> isStreamed;
  if (run.streams.isShifted()) {
    Value skip =
        function.index(run.streams.skip, frame.with(run.lane, run.from));
    start = code.sub(start, code.bitAnd(code.sub(number(0), skip), width - 1));
    // A vector that is moved would fetch its neighbour's line as it is
    // streamed, so that one is stored plainly too.
    auto margin = [&](Value end) {
      Value isMoved = code.bitAnd(code.sub(end, start), width - 1);
      return code.select(code.equal(isMoved, 0), number(0), number(width));
    };
    Value last = code.sub(run.to, margin(run.to));
    isStreamed = within(code.add(run.from, margin(run.from)), last);
    prefetchStores(run, frame, code.sub(last, 1), 3);
  }
  code.loop(start, run.to, width, [&](Value i) {
    Frame lanes =
        edgeFrame(frame, run.lane, isStreamed ? code.max(i, run.from) : i,
                  run.to, /*overlaps=*/true);
    Frame whole = lanes;
    whole.assumed = run.interior.assumed;
    whole.streamed = run.streams.stores;
    whole.isAligned = isStreamed ? isStreamed(i) : nullptr;
    whole.testsAlignment = !run.streams.shifts;
    if (whole.assumed.empty())
      return step(whole);
    auto side = [&](const Frame &which) {
      return [&] {
        step(which);
        return Values();
      };
    };
    code.ifElse(isInterior(lanes.valueOf(run.lane)), side(whole), side(lanes));
  });
}

/// The body is written twice: for whole vectors in the interior, and with masks
/// and border tests for the rest.
void CPUKernel::runWithMasks(const Run &run, const Frame &frame, Folds &folds,
                             Step step) {
  Value first = code.max(function.index(run.interior.from, frame), run.from);
  first = code.add(
      first, function.index(run.streams.skip, frame.with(run.lane, first)));
  first = code.min(first, run.to);
  Value room =
      code.sub(code.min(function.index(run.interior.to, frame), run.to), first);
  Value last = code.add(first, code.bitAnd(code.max(room, 0), -int64_t{width}));

  auto stepWhole = [&](Value i) {
    Frame whole = frame.withLanes(run.lane, i, width);
    whole.assumed = run.interior.assumed;
    whole.streamed = run.streams.stores;
    whole.testsAlignment = !run.streams.shifts;
    step(whole);
  };
  auto runWhole = [&](Value begin) {
    folds.repeatInBlocks(begin, last, width, stepWhole,
                         function.schedule.steps);
  };
  auto runEdge = [&](Value i, Value end) {
    step(edgeFrame(frame, run.lane, i, end, /*overlaps=*/false));
  };
  if (run.interior.assumed.empty() && !run.streams.isShifted()) {
    runWhole(run.from);
    if (width > 1)
      folds.when(code.less(last, run.to), [&] {
        runEdge(last, run.to);
        folds.endBlock();
      });
    return;
  }
  prefetchStores(run, frame, last, 1);
  folds.repeat(number(0), number(2), 1, [&](Value side) {
    Value isHead = code.equal(side, 0);
    Value end = code.select(isHead, first, run.to);
    folds.repeat(code.select(isHead, run.from, last), end, width,
                 [&](Value i) { runEdge(i, end); });
    runWhole(code.select(isHead, first, last));
  });
}

/// The lines at a run's end are stored to plainly. If they missed the cache,
/// they would hold up the streaming stores behind them.
void CPUKernel::prefetchStores(const Run &run, const Frame &frame, Value at,
                               int64_t lines) {
  for (Operation *op : run.streams.stores) {
    auto store = cast<kernel::StoreOp>(op);
    for (int64_t line = 0; line < lines; ++line)
      code.prefetch(
          code.offsetBy(function.pointerTo(store.getBuffer()),
                        function.index(store.getOffset() + line * cacheLine,
                                       frame.with(run.lane, at))));
  }
}

} // namespace arrjit::lowering
