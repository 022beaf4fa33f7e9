// A matrix product on the CPU. A unit is a tile of the result, which waits on
// the stack while the loop runs in blocks. For each block, the columns' factors
// are copied once, and the rows' factors a register tile at a time.

#include "Common/Contraction.h"
#include "CPU/Emitter.h"
#include "CPU/Panel.h"

#include <deque>

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// More rows would need more address arithmetic than they save loads.
constexpr int64_t maxRegisterRows = 12;
/// Terms that are worth waking a thread for.
constexpr int64_t termsPerTask = 400'000;

/// With so few rows, memory sets the pace, and wide shallow blocks read it
/// best.
constexpr int64_t fewRows = 16;
/// There are too few tiles to share out below this many results,
constexpr int64_t fewResults = 1 << 15;
/// and the loop is then cut into at most so many parts, of at least this
/// length.
constexpr int64_t maxParts = 32, minPartLength = 2048;
/// From this many results on, the copies cost more than a cold stack does, so
/// the tiles are large and the blocks this many steps deep.
constexpr int64_t manyResults = 1 << 17;
constexpr unsigned deepSteps = 8;
/// Large tiles lose rows until there are this many to share out, but keep this
/// many register tiles.
constexpr int64_t fewestTiles = 16, fewestRegisterTiles = 4;

/// The bytes of stack for a tile with its copies, and for the columns' copy.
struct Scratch {
  int64_t all, columns;
};

/// A calling thread may have as little as 512 KiB.
Scratch scratchOf(const Schedule &schedule) {
  return schedule.steps < deepSteps ? Scratch{64 << 10, 32 << 10}
                                    : Scratch{384 << 10, 96 << 10};
}

/// Two registers of columns let each broadcast row feed two instructions.
unsigned chooseWidth(Candidate &c, const ContractionFeatures &features) {
  auto lanes =
      static_cast<unsigned>(c.target.vectorBytes / features.widestResult);
  bool doubles = features.results == 1 && lanes < 64 &&
                 c.env.guardEstimate(lt(lanes, features.columns));
  return doubles ? 2 * lanes : lanes;
}

unsigned chooseSteps(Candidate &c, const ContractionFeatures &features) {
  if (c.env.guardEstimate(le(features.rows, fewRows)))
    return 2;
  return c.env.guardEstimate(lt(features.rows * features.columns, manyResults))
             ? 4
             : deepSteps;
}

std::optional<Schedule> chooseSchedule(Candidate &c, const Contraction &,
                                       const ContractionFeatures &features) {
  return Schedule{.skeleton = Skeleton::Contraction,
                  .width = c.overrides.width ? *c.overrides.width
                                             : chooseWidth(c, features),
                  .steps = c.overrides.steps ? *c.overrides.steps
                                             : chooseSteps(c, features)};
}

std::pair<Expr, Expr> chooseParts(const Candidate &,
                                  const ContractionFeatures &features,
                                  const Schedule &) {
  return {lt(features.batches * features.rows * features.columns, fewResults),
          max(minPartLength, ceilDiv(features.depth, maxParts))};
}

std::optional<Match> match(Candidate &c) {
  return matchContraction(c, {.skeleton = Skeleton::Contraction,
                              .minSide = 4,
                              .minTriangle = 48,
                              .schedule = chooseSchedule,
                              .parts = chooseParts});
}

void configureOps(Configurator &c) {
  // A result takes at least four bytes.
  configureUnits(c, scratchOf(c.schedule).all / 4 / c.schedule.width);
}

/// The extents of the copies and the tile.
struct Blocking {
  int64_t registerRows = 0;
  int64_t steps = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t leftBytes = 0;
  int64_t rightBytes = 0;

  int64_t leftPitch() const { return steps + maxCopyWidth; }
};

Blocking blockingOf(const Contraction &contraction, const Schedule &schedule,
                    const TargetInfo &target) {
  int64_t width = schedule.width;
  Blocking blocking;
  int64_t stateBytes = 0, rowRegisters = 1;
  for (const Contraction::Reduction &reduction : contraction.reductions) {
    blocking.leftBytes = std::max(blocking.leftBytes, reduction.left.bytes());
    blocking.rightBytes =
        std::max(blocking.rightBytes, reduction.right.bytes());
    stateBytes += reduction.stateBytes();
    int64_t registers = 0;
    for (Type type : reduction.loop->getResultTypes())
      registers += llvm::divideCeilSigned(width * bytesOf(type),
                                          int64_t{target.vectorBytes});
    rowRegisters = std::max(rowRegisters, registers);
  }
  // A quarter of the registers are left for the factors.
  int64_t registers = target.vectorRegisters / 4 * 3;
  blocking.registerRows =
      std::clamp<int64_t>(registers / rowRegisters, 1, maxRegisterRows);

  auto multipleOf = [](int64_t unit, int64_t most) {
    return std::max(most / unit, int64_t{1}) * unit;
  };
  Scratch scratch = scratchOf(schedule);
  blocking.steps = multipleOf(
      termsPerBlock, std::min(termsPerBlock * schedule.steps,
                              scratch.columns / (width * blocking.rightBytes)));
  blocking.columns = multipleOf(
      width, scratch.columns / (blocking.steps *
                                std::max(blocking.rightBytes, stateBytes / 2)));
  int64_t left =
      scratch.all - blocking.columns * blocking.steps * blocking.rightBytes -
      blocking.registerRows * blocking.leftPitch() * blocking.leftBytes;
  blocking.rows =
      multipleOf(blocking.registerRows, left / (blocking.columns * stateBytes));
  return blocking;
}

SmallVector<Type> scalarTypesOf(ValueRange values) {
  SmallVector<Type> types;
  for (Value value : values)
    types.push_back(scalarTypeOf(value));
  return types;
}

class ContractionEmitter {
public:
  explicit ContractionEmitter(KernelFunction &function)
      : function(function), builder(function.builder),
        width(function.schedule.width), memory(makeMemory(function)),
        copier(function, *memory), contraction(contractionOf(function)),
        blocking(blockingOf(contraction, function.schedule, function.target)),
        leftCopy(builder.scratch(blocking.registerRows * blocking.leftPitch() *
                                 blocking.leftBytes)),
        rightCopy(builder.scratch(blocking.columns * blocking.steps *
                                  blocking.rightBytes)) {}

  Work emit();

private:
  void emitTile(const LaneContext &context, const Range &rows,
                const Range &columns);
  void reduceTile(const Contraction::Reduction &reduction,
                  RegisterTile &registers, const Panel &tile,
                  const LaneContext &context, const Range &rows,
                  const Range &columns);
  void forEachResult(const LaneContext &context, const Range &rows,
                     const Range &columns,
                     function_ref<void(const LaneContext &, Value)> visit);
  void addRegisterTile(const Contraction::Reduction &reduction,
                       RegisterTile &registers, const Panel &tile, Value top,
                       Value column, Value steps);
  void prefetch(const Contraction::Side &side, const LaneContext &context,
                const Expr &index, int64_t count);
  void prefetchAhead(const Contraction::Reduction &reduction,
                     const LaneContext &context, const Range &rows,
                     const Range &columns, Value first, Value top,
                     Value column);
  Panel leftPanel(const Contraction::Reduction &reduction) {
    return {builder, leftCopy, blocking.registerRows * blocking.leftPitch(),
            scalarTypesOf(reduction.left.factors)};
  }
  Panel rightPanel(const Contraction::Reduction &reduction) {
    return {builder, rightCopy, blocking.columns * blocking.steps,
            scalarTypesOf(reduction.right.factors)};
  }
  Value inRightPanel(Value step, Value column);
  Value inTile(Value row, Value column) {
    return builder.add(builder.mul(row, blocking.columns), column);
  }
  Value number(int64_t value) {
    return builder.integer(value, builder.getI64Type());
  }

  KernelFunction &function;
  VectorBuilder &builder;
  unsigned width;
  std::unique_ptr<Memory> memory;
  PanelCopier copier;
  Contraction contraction;
  Blocking blocking;
  Value leftCopy, rightCopy;
};

/// Each vector of columns has all its steps together.
Value ContractionEmitter::inRightPanel(Value step, Value column) {
  Value strip =
      builder.mul(builder.bitAnd(column, -int64_t{width}), blocking.steps);
  return builder.add(builder.add(strip, builder.bitAnd(column, width - 1)),
                     builder.mul(step, width));
}

void ContractionEmitter::addRegisterTile(
    const Contraction::Reduction &reduction, RegisterTile &registers,
    const Panel &tile, Value top, Value column, Value steps) {
  Panel left = leftPanel(reduction), right = rightPanel(reduction);
  // An ordered loop goes on from the tile itself.
  bool resumes = !reduction.seeds.factors.empty();
  auto positionOf = [&, corner = inTile(top, column)](unsigned row) {
    return builder.add(corner, row * blocking.columns);
  };
  auto addBlock = [&](Value first, Value last) {
    Values block = resumes ? Values() : registers.emptyBlock();
    for (unsigned row = 0; resumes && row < blocking.registerRows; ++row)
      block.append(tile.get(positionOf(row), width));
    block =
        builder.loop(first, last, 1, block, [&](Value step, ValueRange sums) {
          return registers.addTerms(
              sums,
              [&](unsigned row) {
                return left.get(builder.add(step, row * blocking.leftPitch()),
                                1);
              },
              right.get(inRightPanel(step, column), width));
        });
    for (unsigned row = 0; row < blocking.registerRows; ++row) {
      Value position = positionOf(row);
      Values state(registers.rowOf(block, row));
      if (!resumes)
        state = registers.addBlock(tile.get(position, width), state);
      tile.set(position, state);
    }
  };
  if (!reduction.isCompensated())
    return addBlock(number(0), steps);
  builder.loop(number(0), steps, termsPerBlock, [&](Value first) {
    addBlock(first, builder.min(builder.add(first, termsPerBlock), steps));
  });
}

/// Asks for what a side will load at `count` values of `index`.
void ContractionEmitter::prefetch(const Contraction::Side &side,
                                  const LaneContext &context, const Expr &index,
                                  int64_t count) {
  for (Operation *op : side.ops) {
    std::optional<Access> load = Access::of(op);
    int64_t step = load && load->positions.empty() && !load->writes()
                       ? stepOf(*load, index).value_or(0)
                       : 0;
    if (step <= 0)
      continue;
    Value start = builder.offsetBy(function.pointerTo(load->buffer),
                                   function.index(load->offset, context));
    for (int64_t line = 0; line < step * count; line += cacheLine)
      builder.prefetch(builder.offsetBy(start, number(line)));
  }
}

/// The copies read short runs far apart, which the hardware does not foresee.
/// So each register tile asks for its share of what the next copies will read.
void ContractionEmitter::prefetchAhead(const Contraction::Reduction &reduction,
                                       const LaneContext &context,
                                       const Range &rows, const Range &columns,
                                       Value first, Value top, Value column) {
  Space steps = Space::of(reduction.loop);
  if (steps.size() > 1)
    return;
  // The register tiles are `unit` apart in `range`, and take `count` things in
  // turn.
  auto forShare = [&](const Range &range, Value position, int64_t unit,
                      int64_t count, function_ref<void(Value)> visit) {
    auto divide = [&](Value a, Value b) {
      return builder.binary<arith::DivUIOp>(builder.add(a, builder.sub(b, 1)),
                                            b);
    };
    Value share =
        divide(number(count * unit), builder.sub(range.to, range.from));
    Value from = builder.mul(divide(position, number(unit)), share);
    builder.loop(from, builder.min(builder.add(from, share), count), 1, visit);
  };
  const Expr &step = steps.indices.front();
  const Expr &across = columns.space.indices.front();
  Value next = builder.add(first, blocking.steps);
  Value left = builder.add(columns.from, column),
        down = builder.sub(top, rows.from);
  if (reduction.right.isDenseAlong(across))
    forShare(rows, down, blocking.registerRows, blocking.steps, [&](Value k) {
      prefetch(reduction.right,
               context.with(across, left).with(step, builder.add(next, k)),
               across, width);
    });
  else if (reduction.right.isDenseAlong(step))
    forShare(rows, down, blocking.registerRows, width, [&](Value k) {
      prefetch(reduction.right,
               context.with(across, builder.add(left, k)).with(step, next),
               step, blocking.steps);
    });

  Value below = builder.add(top, blocking.registerRows);
  Value isInside = builder.less(below, rows.to);
  Value nextRow = builder.select(isInside, below, rows.from),
        nextStep = builder.select(isInside, first, next);
  if (reduction.left.isDenseAlong(step))
    forShare(columns, column, width, blocking.registerRows, [&](Value k) {
      prefetch(reduction.left,
               function.atPoint(context.with(step, nextStep), rows.space,
                                builder.add(nextRow, k)),
               step, blocking.steps);
    });
  else if (reduction.left.isDenseAlong(rows.space.indices.back()))
    forShare(columns, column, width, blocking.steps, [&](Value k) {
      prefetch(reduction.left,
               function.atPoint(context.with(step, builder.add(nextStep, k)),
                                rows.space, nextRow),
               rows.space.indices.back(), 2 * blocking.registerRows);
    });
}

/// `visit` also gets the position of lane 0 in the tile.
void ContractionEmitter::forEachResult(
    const LaneContext &context, const Range &rows, const Range &columns,
    function_ref<void(const LaneContext &, Value)> visit) {
  auto visitRow = [&](const LaneContext &line, Value row) {
    copier.forEachSegment(
        columns, line, [&](const LaneContext &, const Segment &across) {
          copier.forEachVector(across, line, width,
                               [&](const LaneContext &lanes, Value column) {
                                 visit(lanes, inTile(row, column));
                               });
        });
  };
  copier.forEachSegment(rows, context,
                        [&](const LaneContext &outer, const Segment &down) {
                          copier.forEachVector(down, outer, 1, visitRow);
                        });
}

void ContractionEmitter::reduceTile(const Contraction::Reduction &reduction,
                                    RegisterTile &registers, const Panel &tile,
                                    const LaneContext &context,
                                    const Range &rows, const Range &columns) {
  Value across = builder.sub(columns.to, columns.from);
  builder.loop(number(0),
               builder.min(builder.add(builder.sub(rows.to, rows.from),
                                       blocking.registerRows),
                           blocking.rows),
               1, [&](Value row) {
                 builder.loop(number(0), across, width, [&](Value column) {
                   tile.set(inTile(row, column), registers.emptyState());
                 });
               });
  if (!reduction.seeds.factors.empty())
    forEachResult(
        context, rows, columns, [&](const LaneContext &lanes, Value position) {
          tile.set(position,
                   emitFactors(function, *memory, reduction.seeds, lanes));
        });

  Panel left = leftPanel(reduction), right = rightPanel(reduction);
  if (!reduction.right.isDenseAlong(columns.space.indices.back()))
    right.clear(inRightPanel(number(0), builder.bitAnd(builder.sub(across, 1),
                                                       -int64_t{width})),
                blocking.steps * width, width);
  unsigned lanes = std::min(width, maxCopyWidth);
  Space space = Space::of(reduction.loop);
  Value depth = function.index(product(space.extents), context);
  builder.loop(number(0), depth, blocking.steps, [&](Value first) {
    Range steps{space, first,
                builder.min(builder.add(first, blocking.steps), depth)};
    copier.copy(
        reduction.right, right, context, steps, columns, width,
        [&](Value step, Value column) { return inRightPanel(step, column); });
    builder.loop(rows.from, rows.to, blocking.registerRows, [&](Value top) {
      Value bottom = builder.add(top, blocking.registerRows);
      builder.when(builder.less(rows.to, bottom),
                   [&] { left.clear(number(0), left.size, lanes); });
      copier.copy(reduction.left, left, context,
                  {rows.space, top, builder.min(bottom, rows.to)}, steps, lanes,
                  [&](Value row, Value step) {
                    return builder.add(builder.mul(row, blocking.leftPitch()),
                                       step);
                  });
      Value start = number(0);
      if (function.schedule.triangle)
        start = builder.bitAnd(builder.max(builder.sub(top, columns.from), 0),
                               -int64_t{width});
      builder.loop(start, across, width, [&](Value column) {
        prefetchAhead(reduction, context, rows, columns, first, top, column);
        addRegisterTile(reduction, registers, tile, builder.sub(top, rows.from),
                        column, builder.sub(steps.to, first));
      });
    });
  });
}

void ContractionEmitter::emitTile(const LaneContext &context, const Range &rows,
                                  const Range &columns) {
  std::deque<RegisterTile> registerTiles;
  std::vector<Panel> tiles;
  int64_t size = blocking.rows * blocking.columns;
  for (const Contraction::Reduction &reduction : contraction.reductions) {
    RegisterTile &registers = registerTiles.emplace_back(
        function, *memory, reduction, context, blocking.registerRows, width);
    tiles.push_back({builder, builder.scratch(size * reduction.stateBytes()),
                     size, scalarTypesOf(registers.emptyState())});
    reduceTile(reduction, registers, tiles.back(), context, rows, columns);
  }

  forEachResult(
      context, rows, columns, [&](const LaneContext &lanes, Value position) {
        Values results;
        for (auto [registers, tile] : llvm::zip(registerTiles, tiles))
          results.append(registers.resultsOf(tile.get(position, width)));
        emitEpilogue(function, *memory, contraction, results, lanes);
      });
}

Work ContractionEmitter::emit() {
  // Tiles are made equal, which changes no result: each has the same terms in
  // the same order wherever it lies.
  struct Cut {
    const Space &space;
    Expr index, size, total;
  };
  Space units = contraction.batch;
  auto cut = [&](const Space &space, const Expr &most, int64_t unit) {
    Expr total = product(space.extents);
    Expr even = ceilDiv(total, max(1, ceilDiv(total, most)));
    Expr size = unit * max(1, ceilDiv(even, unit));
    units.insert(units.size(), space.indices.back(), ceilDiv(total, size));
    return Cut{space, units.indices.back(), size, total};
  };
  Expr allRows =
      product(units.extents) * product(contraction.rows.extents) *
      ceilDiv(product(contraction.columns.extents), blocking.columns);
  Expr mostRows =
      min(blocking.rows, max(fewestRegisterTiles * blocking.registerRows,
                             floorDiv(allRows, fewestTiles)));
  Cut down = cut(contraction.rows, mostRows, blocking.registerRows);
  Cut across = cut(contraction.columns, blocking.columns, width);

  FunctionOpInterface entry = builder.function();
  builder.loop(entry.getArgument(1), entry.getArgument(2), 1, [&](Value unit) {
    LaneContext context = function.atPoint({}, units, unit);
    auto rangeOf = [&](const Cut &along) {
      Value size = function.index(along.size);
      Value from = builder.mul(context.valueOf(along.index), size);
      return Range{
          along.space, from,
          builder.min(builder.add(from, size), function.index(along.total))};
    };
    Range rows = rangeOf(down), columns = rangeOf(across);
    Value isNeeded;
    if (function.schedule.triangle) {
      rows.to = builder.min(rows.to, columns.to);
      isNeeded = builder.less(rows.from, rows.to);
    }
    builder.when(isNeeded, [&] { emitTile(context, rows, columns); });
  });

  Expr count = product(units.extents), terms = 0;
  for (const Contraction::Reduction &reduction : contraction.reductions)
    terms = terms + executionsOf(reduction.pairing.front());
  return {count, ceilDiv(termsPerTask, max(1, floorDiv(terms, count)))};
}

Work emit(KernelFunction &function) {
  return ContractionEmitter(function).emit();
}

} // namespace

const Strategy contractionStrategy = {Skeleton::Contraction, match,
                                      configureOps, emit};

} // namespace arrjit::codegen::cpu
