// CPU kernels: each call takes a range of units, and runs vectors over them.

#include "Folds.h"
#include "Skeletons.h"
#include "arrjit/Dialect/Array/Aliasing.h"

using namespace mlir;
using arrjit::kernel::Access;
using arrjit::kernel::Space;

namespace arrjit::lowering {
namespace {

/// A task of this many cycles is worth waking a thread for.
constexpr int64_t cyclesPerTask = 40'000;
constexpr int64_t bytesPerCycle = 8;

/// Bounds the stack that tiles and column accumulators take.
constexpr int64_t scratchBytes = 64 << 10;
/// Each row of a tile is read as a run of this many bytes.
constexpr int64_t tileRunBytes = 256;
/// A Column kernel reads this many rows side by side; prefetchers follow few.
constexpr int64_t rowsAtOnce = 8;

/// The part of a run of the lane index that needs no masks or border tests.
struct Interior {
  ExprList assumed;
  Expr from, to;
};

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

/// Stores that can bypass the cache together, since they line up together.
struct Streams {
  SmallVector<Operation *> stores;
  /// The lanes from the lane index's value to the next aligned one.
  Expr skip;
};

class CPUKernel {
public:
  explicit CPUKernel(Function &function)
      : function(function), code(function.code), grid(function.grid),
        space(Space::of(grid)), width(function.schedule.width),
        memory(makeCPUMemory(function)), body(function, *memory) {}

  KernelCall emit();

private:
  using Step = function_ref<void(const Frame &)>;
  using UnitRun = function_ref<void(const Frame &, Value first, Value last)>;

  Expr emitMap();
  Expr emitRows();
  Expr emitColumns();
  Expr emitTiles();
  Values emitLanedLoop(kernel::LoopOp loop, const Frame &frame);

  Expr forEachUnit(const Space &outer, const Expr &unitsPerRun, UnitRun run);
  Expr forEachStrip(const Space &outer, int64_t strip, UnitRun run);
  void runLanes(Operation *root, const Frame &frame, Value from, Value to,
                Folds &folds, Step step);
  Frame partialFrame(const Frame &frame, const Expr &lane, Value first,
                     Value to);
  Streams streamsOf(Operation *root, const Expr &lane);
  void stage(kernel::LoadOp load, const Frame &frame, ValueRange corners,
             function_ref<Value(Value, Value)> place);
  Expr grainFor(const Expr &units);
  Value number(int64_t value) { return code.integer(value, code.getI64Type()); }

  Function &function;
  Code &code;
  kernel::GridOp grid;
  Space space;
  unsigned width;
  std::unique_ptr<Memory> memory;
  Body body;
};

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
Expr CPUKernel::forEachStrip(const Space &outer, int64_t strip, UnitRun run) {
  Value extent = function.index(space.extents.back());
  return forEachUnit(outer, ceilDiv(space.extents.back(), strip),
                     [&](const Frame &frame, Value first, Value last) {
                       code.loop(first, last, 1, [&](Value unit) {
                         Value from = code.mul(unit, strip);
                         run(frame, from,
                             code.min(code.add(from, strip), extent));
                       });
                     });
}

Frame CPUKernel::partialFrame(const Frame &frame, const Expr &lane, Value first,
                              Value to) {
  Frame partial = frame.withLanes(lane, first, width);
  if (width > 1) {
    Type small = code.getIntegerType(width > 16 ? 8 : 32);
    partial.count = code.min(code.sub(to, first), width);
    partial.mask =
        code.less(code.iota(small, width), code.resize(partial.count, small));
  }
  return partial;
}

Streams CPUKernel::streamsOf(Operation *root, const Expr &lane) {
  Streams streams;
  std::optional<Expr> leader;
  for (const Access &access : kernel::accessesIn(root)) {
    int64_t step = stepOf(access, lane).value_or(0);
    if (!access.writes() || step <= 0 || !llvm::isPowerOf2_64(step) ||
        step * width < 16 || step > cacheLine)
      continue;
    // Lines that the kernel reads are in the cache already.
    if (llvm::any_of(kernel::accessesIn(root), [&](const Access &other) {
          return !other.writes() &&
                 array::overlapOf(other.buffer, access.buffer,
                                  function.facts) != Overlap::None;
        }))
      continue;
    Expr address = array::addressOf(access.buffer) + access.offset;
    int64_t line = std::min(cacheLine, step * width);
    if (!leader && isMultiple(address, step, function.facts)) {
      leader = address;
      streams.skip =
          floorDiv(Expr::get(HostOp::And, {-address, line - 1}), step);
    }
    if (leader && !(address - *leader).uses(lane) &&
        isMultiple(address - *leader, line, function.facts))
      streams.stores.push_back(access.op);
  }
  return streams;
}

/// Runs `root`'s last index over a range. The body is written twice: for whole
/// vectors in the interior, and with masks and border tests for the rest.
void CPUKernel::runLanes(Operation *root, const Frame &frame, Value from,
                         Value to, Folds &folds, Step step) {
  Space own = Space::of(root);
  const Expr &lane = own.indices.back();
  Interior interior{{}, 0, own.extents.back()};
  Streams streams;
  // Both shift the vectors, which would regroup a float fold's terms, and make
  // a column's accumulators overlap its neighbours'.
  if (!folds.isInexact() && function.schedule.skeleton != Skeleton::Column) {
    interior = interiorOf(root, frame, lane, own.extents.back());
    if (function.schedule.streaming)
      streams = streamsOf(root, lane);
  }

  Value first = code.max(function.index(interior.from, frame), from);
  first =
      code.add(first, function.index(streams.skip, frame.with(lane, first)));
  first = code.min(first, to);
  Value room =
      code.sub(code.min(function.index(interior.to, frame), to), first);
  Value last = code.add(first, code.bitAnd(code.max(room, 0), -int64_t{width}));

  auto runWhole = [&](Value begin) {
    folds.repeatInBlocks(begin, last, width, [&](Value i) {
      Frame whole = frame.withLanes(lane, i, width);
      whole.assumed = interior.assumed;
      whole.streamed = streams.stores;
      step(whole);
    });
  };
  if (interior.assumed.empty() && streams.stores.empty()) {
    runWhole(from);
    if (width > 1)
      folds.when(code.less(last, to), [&] {
        step(partialFrame(frame, lane, last, to));
        folds.endBlock();
      });
    return;
  }
  folds.repeat(number(0), number(2), 1, [&](Value side) {
    Value isHead = code.equal(side, 0);
    Value end = code.select(isHead, first, to);
    folds.repeat(code.select(isHead, from, last), end, width,
                 [&](Value i) { step(partialFrame(frame, lane, i, end)); });
    runWhole(code.select(isHead, first, last));
  });
}

Expr CPUKernel::emitMap() {
  Space outer = space;
  outer.erase(outer.size() - 1);
  Value extent = function.index(space.extents.back());
  return forEachUnit(outer, ceilDiv(space.extents.back(), width),
                     [&](const Frame &frame, Value first, Value last) {
                       Folds none(body);
                       runLanes(grid, frame, code.mul(first, width),
                                code.min(code.mul(last, width), extent), none,
                                [&](const Frame &lanes) {
                                  body.emit(*grid.getBody(), lanes);
                                });
                     });
}

Values CPUKernel::emitLanedLoop(kernel::LoopOp loop, const Frame &frame) {
  Folds folds(body, loop, width, /*scanWidth=*/1);
  auto step = [&](const Frame &lanes) {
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
  body.emitLanedLoop = [this](kernel::LoopOp loop, const Frame &frame) {
    return emitLanedLoop(loop, frame);
  };
  if (space.size() == 0) {
    body.emit(*grid.getBody(), {});
    return 1;
  }
  Space outer = space;
  outer.erase(outer.size() - 1);
  return forEachStrip(outer, 1, [&](const Frame &frame, Value row, Value) {
    body.emit(*grid.getBody(), frame.with(space.indices.back(), row));
  });
}

/// Takes a few rows at a time across a whole strip of columns, whose
/// accumulators wait on the stack in between.
Expr CPUKernel::emitColumns() {
  kernel::LoopOp loop = *grid.getOps<kernel::LoopOp>().begin();
  Block &block = *grid.getBody();
  const Expr &lane = space.indices.back();
  // A column needs three words of 8 bytes at most for each value folded.
  int64_t slots = 3 * int64_t{loop.getNumResults()};
  for (kernel::ScanOp scan : loop.getBody()->getOps<kernel::ScanOp>())
    slots += 3 * int64_t{scan.getNumResults()};
  int64_t strip =
      std::clamp<int64_t>(llvm::bit_floor<uint64_t>(scratchBytes / (8 * slots)),
                          width, columnStrip);
  Value stack = code.scratch(8 * slots * strip);

  Space outer = space;
  outer.erase(outer.size() - 1);
  return forEachStrip(
      outer, strip, [&](const Frame &frame, Value from, Value to) {
        // Runs `use` on some columns' folds, from the stack unless they are
        // new.
        auto visit = [&](const Frame &lanes, bool isNew,
                         function_ref<void(Folds &)> use) {
          body.emitRange(block.begin(), loop->getIterator(), lanes);
          Folds folds(body, loop, width, width);
          Values state = folds.state(), places;
          int64_t start = 0;
          for (Value &value : state) {
            int64_t bytes = kernel::bytesOf(scalarTypeOf(value));
            Value column = code.sub(lanes.valueOf(lane), from);
            places.push_back(
                code.offsetBy(stack, code.add(code.mul(column, bytes), start)));
            start += bytes * strip;
            if (!isNew)
              value = code.load(value.getType(), places.back(), 1);
          }
          folds.setState(state);
          use(folds);
          for (auto [value, place] : llvm::zip(folds.state(), places))
            code.store(value, place, 1);
        };
        auto visitAll = [&](bool isNew,
                            function_ref<void(Folds &, const Frame &)> use) {
          code.loop(from, to, width, [&](Value i) {
            Frame lanes = partialFrame(frame, lane, i, to);
            visit(lanes, isNew, [&](Folds &folds) { use(folds, lanes); });
          });
        };

        visitAll(/*isNew=*/true, [](Folds &, const Frame &) {});
        Folds none(body);
        none.forEachRun(loop, frame, [&](const Frame &run, Value rows) {
          code.loop(number(0), rows, rowsAtOnce, [&](Value top) {
            Value bottom = code.min(code.add(top, rowsAtOnce), rows);
            runLanes(grid, run, from, to, none, [&](const Frame &lanes) {
              visit(lanes, /*isNew=*/false, [&](Folds &folds) {
                folds.repeat(top, bottom, 1, [&](Value row) {
                  folds.step(lanes.with(loop.getIndices().back(), row));
                });
                folds.endBlock();
              });
            });
          });
        });
        visitAll(/*isNew=*/false, [&](Folds &folds, const Frame &lanes) {
          body.supply(loop, folds.reduction().value());
          body.emitRange(loop->getIterator(), block.end(), lanes);
        });
      });
}

/// Copies a load's part of a tile to `place(row, column)`, by transposing
/// squares in registers. `corners` are the tile's top, bottom, left and right.
void CPUKernel::stage(kernel::LoadOp load, const Frame &frame,
                      ValueRange corners,
                      function_ref<Value(Value, Value)> place) {
  const Expr &down = space.indices.end()[-2], &across = space.indices.back();
  auto side = static_cast<unsigned>(std::min<int64_t>(
      16, function.target.vectorBytes / kernel::bytesOf(load.getType())));
  Access access = Access::of(load).value_or(Access{});
  auto read = [&](Value row, Value column, unsigned lanes) {
    body.emitOp(load, frame.with(across, column).withLanes(down, row, lanes));
    return memory->encode(body.lookup(load), access);
  };

  auto copySquare = [&](Value top, Value left) {
    Values rows;
    for (unsigned k = 0; k < side; ++k)
      rows.push_back(read(top, code.add(left, k), side));
    // Interleaving the two halves log2(side) times is a transposition.
    for (unsigned round = 1; round < side; round *= 2) {
      Values mixed;
      for (unsigned k = 0; k < side; ++k)
        mixed.push_back(code.shuffle(
            rows[k / 2], rows[k / 2 + side / 2], side, [&](unsigned lane) {
              return lane % 2 * side + k % 2 * (side / 2) + lane / 2;
            }));
      rows = mixed;
    }
    for (unsigned k = 0; k < side; ++k)
      code.store(rows[k], place(code.add(top, k), left), 1);
    return Values();
  };
  code.loop(corners[2], corners[3], side, [&](Value left) {
    code.loop(corners[0], corners[1], side, [&](Value top) {
      Value bottom = code.add(top, side), right = code.add(left, side);
      Value isCut = code.bitOr(code.less(corners[1], bottom),
                               code.less(corners[3], right));
      auto copyEach = [&] {
        code.loop(left, code.min(right, corners[3]), 1, [&](Value column) {
          code.loop(top, code.min(bottom, corners[1]), 1, [&](Value row) {
            code.store(read(row, column, 1), place(row, column), 1);
          });
        });
        return Values();
      };
      code.ifElse(isCut, copyEach, [&] { return copySquare(top, left); });
    });
  });
}

Expr CPUKernel::emitTiles() {
  SmallVector<kernel::LoadOp> loads = transposedLoads(grid);
  int64_t elementBytes = 0;
  for (kernel::LoadOp load : loads)
    elementBytes += kernel::bytesOf(load.getType());
  int64_t rows =
      std::min<int64_t>(64, tileRunBytes / kernel::bytesOf(loads[0].getType()));
  auto columns = static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(scratchBytes / (rows * elementBytes)));
  // The margin takes a vector that starts at the last column, and keeps rows
  // out of one another's cache sets.
  int64_t pitch = columns + std::max(width, 16U);
  Values tiles;
  for (kernel::LoadOp load : loads)
    tiles.push_back(
        code.scratch(rows * pitch * kernel::bytesOf(load.getType())));

  Space outer = space;
  outer.erase(outer.size() - 1);
  Expr down = outer.indices.back();
  Value height = function.index(outer.extents.back());
  outer.extents.back() = ceilDiv(outer.extents.back(), rows);
  return forEachStrip(
      outer, columns, [&](const Frame &frame, Value left, Value right) {
        Value top = code.mul(frame.valueOf(down), rows);
        Value bottom = code.min(code.add(top, rows), height);
        auto place = [&](size_t k, Value row, Value column) {
          Value element = code.add(code.mul(code.sub(row, top), pitch),
                                   code.sub(column, left));
          return code.offsetBy(
              tiles[k], code.mul(element, kernel::bytesOf(loads[k].getType())));
        };
        for (size_t k = 0; k < loads.size(); ++k)
          stage(loads[k], frame, {top, bottom, left, right},
                [&](Value row, Value column) { return place(k, row, column); });

        code.loop(top, bottom, 1, [&](Value row) {
          Folds none(body);
          runLanes(
              grid, frame.with(down, row), left, right, none,
              [&](const Frame &lanes) {
                for (size_t k = 0; k < loads.size(); ++k) {
                  Access access = Access::of(loads[k]).value_or(Access{});
                  Type type = laneType(memory->storedType(access), width);
                  Value stored = code.load(
                      type, place(k, row, lanes.valueOf(space.indices.back())),
                      1);
                  if (lanes.mask)
                    stored = code.select(lanes.mask, stored, code.zero(type));
                  body.supply(loads[k], memory->decode(stored, access));
                }
                body.emit(*grid.getBody(), lanes);
              });
        });
      });
}

Expr CPUKernel::grainFor(const Expr &units) {
  // Counted in lanes, so that the sum stays a polynomial.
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
  return ceilDiv(cyclesPerTask * width, max(1, floorDiv(total, units)));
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
  if (function.schedule.streaming)
    LLVM::FenceOp::create(code, LLVM::AtomicOrdering::seq_cst, StringRef());
  return function.finish(units, grainFor(units), 0);
}

} // namespace

KernelCall emitCPUKernel(Function &function) {
  return CPUKernel(function).emit();
}

} // namespace arrjit::lowering
