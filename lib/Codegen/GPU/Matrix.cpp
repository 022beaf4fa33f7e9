// A matrix product by a subgroup's multiply-accumulate instructions. Each
// subgroup keeps a part of the group's tile in its registers. While it works on
// one stage of local memory, the next steps are loaded for the other.

#include "GPU/MatrixTiles.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// A narrower product would mostly multiply padding.
constexpr int64_t minSide = 8;
constexpr unsigned subgroupSize = fragmentRows * fragmentSlots;
/// A thread's results lie in runs of this many columns.
constexpr unsigned run = 4;
/// An epilogue of this many ops is written out for each run of results.
constexpr int64_t shortEpilogue = 24;

struct Tiling {
  /// Of one subgroup's part.
  int64_t rows, columns;
  /// The subgroups in a group.
  int64_t down, across;

  int64_t height() const { return rows * down; }
  int64_t width() const { return columns * across; }
  unsigned threads() const { return subgroupSize * down * across; }
};

/// `size` is the schedule's width. The largest tiles take half of the registers
/// and all of the local memory, and need no more than the L2 cache can supply.
Tiling tilingOf(const Packing &packing, unsigned size) {
  static constexpr Tiling singles[] = {
      {32, 32, 2, 2}, {64, 32, 2, 2}, {64, 64, 2, 4}};
  static constexpr Tiling doubles[] = {
      {32, 32, 2, 2}, {32, 64, 2, 2}, {32, 64, 4, 2}};
  return (packing.wordBytes == 8 ? doubles : singles)[llvm::Log2_32(size)];
}
constexpr unsigned largestSize = 4;

/// NumPy's name for the narrowest type that holds a factor.
StringRef dtypeOf(Value factor) {
  auto widening = factor.getDefiningOp<arith::ExtFOp>();
  Type type = widening && factor.getType().isF32() ? widening.getIn().getType()
                                                   : factor.getType();
  return type.isF16()    ? "float16"
         : type.isBF16() ? "bfloat16"
         : type.isF32()  ? "float32"
                         : "float64";
}

std::optional<unsigned> findInstruction(const Candidate &c,
                                        const Contraction &contraction) {
  if (!contraction.isPlainProduct() || c.target.subgroupSize != subgroupSize)
    return std::nullopt;
  const Contraction::Reduction &reduction = contraction.reductions.front();
  StringRef dtype = dtypeOf(reduction.left.factors.front());
  if (dtype != dtypeOf(reduction.right.factors.front()))
    dtype = "float32";
  if (dtype == "float32" &&
      !array::optionsOf(c.grid->getParentOfType<array::ProgramOp>()).fastmath)
    return std::nullopt;
  for (auto [number, shape] : llvm::enumerate(c.target.matrixShapes))
    if (shape.dtype == dtype)
      return number;
  return std::nullopt;
}

Expr countTiles(const ContractionFeatures &features, const Tiling &tiling) {
  return features.batches * ceilDiv(features.rows, tiling.height()) *
         ceilDiv(features.columns, tiling.width());
}

/// The largest tile that is mostly filled, and leaves no processor idle.
unsigned chooseSize(Candidate &c, const ContractionFeatures &features,
                    const Packing &packing) {
  unsigned size = largestSize;
  for (; size > 1; size /= 2) {
    Tiling tiling = tilingOf(packing, size);
    Expr isFilled = both(lt(tiling.height() / 2, features.rows),
                         lt(tiling.width() / 2, features.columns));
    // The largest has a processor to itself, which idles at each tile's ends.
    if (size == largestSize)
      isFilled = both(isFilled, le(minPartLength, features.depth));
    Expr parts = max(1, floorDiv(features.depth, 4 * minPartLength));
    if (c.env.guardEstimate(
            both(isFilled, le(c.target.processors,
                              countTiles(features, tiling) * parts))))
      break;
  }
  return size;
}

std::optional<Schedule> chooseSchedule(Candidate &c,
                                       const Contraction &contraction,
                                       const ContractionFeatures &features) {
  std::optional<unsigned> instruction = findInstruction(c, contraction);
  // The steps of all the loop's indices may be counted in 32 bits.
  if (!instruction ||
      (features.hasNestedLoop && !c.env.guard(lt(features.depth, 1 << 30))))
    return std::nullopt;
  Packing packing(c.target.matrixShapes[*instruction]);
  unsigned size = c.overrides.width ? std::min(*c.overrides.width, largestSize)
                                    : chooseSize(c, features, packing);
  auto fits = [&](const Tiling &tiling) {
    return tiling.threads() <= c.target.maxGroupSize &&
           2 * fragmentSlots * accessBytes *
                   (tiling.height() + tiling.width()) <=
               c.target.localMemoryBytes;
  };
  while (size > 0 && !fits(tilingOf(packing, size)))
    size /= 2;
  if (size == 0)
    return std::nullopt;
  return Schedule{.skeleton = Skeleton::Matrix,
                  .width = size,
                  .groupSize = tilingOf(packing, size).threads(),
                  .minBlocks = minBlocksFor(c, size == largestSize ? 1 : 0),
                  .instruction = *instruction};
}

std::pair<Expr, Expr> chooseParts(const Candidate &c,
                                  const ContractionFeatures &features,
                                  const Schedule &schedule) {
  Packing packing(c.target.matrixShapes[schedule.instruction]);
  return partsOfProduct(
      c, features.depth,
      countTiles(features, tilingOf(packing, schedule.width)));
}

std::optional<Match> match(Candidate &c) {
  if (c.target.matrixShapes.empty())
    return std::nullopt;
  return matchContraction(
      c, {Skeleton::Matrix, minSide, minTriangle, chooseSchedule, chooseParts});
}

void configureOps(Configurator &c) {
  configureScalars(c);
  Contraction contraction = Contraction::of(c.grid).value();
  const Contraction::Reduction &reduction = contraction.reductions.front();
  Packing packing(c.target.matrixShapes[c.schedule.instruction]);
  auto configureLanes = [&](ArrayRef<Operation *> ops, const Space &space,
                            unsigned width) {
    if (!isMultiple(space.extents.back(), width, c.env))
      return false;
    for (Operation *op : ops)
      for (const Access &access : accessesIn(op))
        if (access.offset.uses(space.indices.back()))
          configureVector(c, access, space.indices.back(), width);
    return true;
  };
  // What stands before the loop may be loaded with lanes of several widths.
  auto configureSide = [&](const Contraction::Side &side, const Space &own) {
    SideLanes lanes(side, own, Space::of(reduction.loop), packing);
    return configureLanes(llvm::filter_to_vector(side.ops,
                                                 [&](Operation *op) {
                                                   return op->getParentOp() !=
                                                          c.grid;
                                                 }),
                          lanes.space, lanes.width);
  };
  SmallVector<Operation *> epilogue;
  for (Operation *op = reduction.loop; (op = op->getNextNode());)
    epilogue.push_back(op);
  configure(c.grid, [&](GridConfig &config) {
    config.wholeLeft = configureSide(reduction.left, contraction.rows);
    config.wholeRight = configureSide(reduction.right, contraction.columns);
    config.wholeResults = configureLanes(epilogue, contraction.columns, run);
  });
}

class MatrixEmitter {
public:
  explicit MatrixEmitter(KernelFunction &function)
      : function(function), builder(function.builder), memory(function),
        contraction(contractionOf(function)),
        reduction(contraction.reductions.front()),
        instruction(
            function.target.matrixShapes[function.schedule.instruction]),
        packing(instruction),
        tiling(tilingOf(packing, function.schedule.width)),
        thread(builder.resize(builder.threadId(), function.indexType(),
                              /*isSigned=*/false)) {}

  Work emit();

private:
  /// Where the thread's two sums lie, for a fragment of rows and one of
  /// columns.
  size_t placeOf(size_t row, size_t column) const {
    return 2 * (row * tiling.columns / fragmentRows + column);
  }
  Values multiply(ArrayRef<Values> left, ArrayRef<Values> right, Values sums);
  Values reduce(Value top, Value start, Value rowOffset, Value columnOffset);
  void finishRun(Value number, Value results, Value top, Value start);
  void finish(ValueRange sums, Value top, Value start);
  Value number(int64_t value) {
    return builder.integer(value, thread.getType());
  }

  KernelFunction &function;
  VectorBuilder &builder;
  GPUMemory memory;
  Contraction contraction;
  const Contraction::Reduction &reduction;
  const MatrixShape &instruction;
  Packing packing;
  Tiling tiling;
  Value thread;
  LaneContext corner;
};

Values MatrixEmitter::multiply(ArrayRef<Values> left, ArrayRef<Values> right,
                               Values sums) {
  size_t fragments = instruction.rows / fragmentRows,
         words = instruction.depth * packing.elementBytes / packing.wordBytes /
                 fragmentSlots;
  SmallVector<int32_t> shape(
      ArrayRef({instruction.rows, instruction.columns, instruction.depth}));
  auto addProduct = [&](size_t word, size_t row, size_t column) {
    Values a, old;
    for (size_t k = 0; k < words * fragments; ++k)
      a.push_back(left[row + k % fragments][word + k / fragments]);
    auto sumAt = [&](size_t k) -> Value & {
      return sums[placeOf(row + k / 2, column) + k % 2];
    };
    for (size_t k = 0; k < 2 * fragments; ++k)
      old.push_back(sumAt(k));
    auto op = device::MatrixMultiplyOp::create(
        builder, ValueRange(old).getTypes(), instruction.dtype, shape, a,
        ArrayRef(right[column]).slice(word, words), old);
    for (auto [k, sum] : llvm::enumerate(op.getResults()))
      sumAt(k) = sum;
  };
  for (size_t word = 0; word < left.front().size(); word += words)
    for (size_t row = 0; row < left.size(); row += fragments)
      for (size_t column = 0; column < right.size(); ++column)
        addProduct(word, row, column);
  return sums;
}

/// The group's tile starts at `top` and `start`, and the subgroup's at the
/// offsets from there.
Values MatrixEmitter::reduce(Value top, Value start, Value rowOffset,
                             Value columnOffset) {
  MatrixTile left(function, memory, reduction, /*isLeft=*/true,
                  contraction.rows, top, tiling.height(), thread);
  MatrixTile right(function, memory, reduction, /*isLeft=*/false,
                   contraction.columns, start, tiling.width(), thread);
  Value depth = depthOfTile(function, reduction, corner, top,
                            builder.add(start, tiling.width()));
  auto stageOf = [&](Value first) {
    return builder.bitAnd(
        builder.shiftRight(first, llvm::Log2_64(packing.depth())), 1);
  };
  auto joined = [](Values first, ValueRange second) {
    llvm::append_range(first, second);
    return first;
  };
  auto fetch = [&](Value first) {
    Values fetched = left.fetch(corner, first);
    return joined(fetched, right.fetch(corner, first));
  };

  auto put = [&](ValueRange fetched, Value first) {
    Value stage = stageOf(first), remaining = builder.sub(depth, first);
    left.put(fetched, stage, remaining);
    right.put(fetched.drop_front(left.nothing().size()), stage, remaining);
  };

  // The loop carries the next steps' factors, and then the sums. So each load
  // has a whole iteration to arrive.
  Values initial = builder.ifElse(
      builder.less(number(0), depth),
      [&] {
        put(fetch(number(0)), number(0));
        return fetch(number(packing.depth()));
      },
      [&] { return joined(left.nothing(), right.nothing()); });
  size_t fetched = initial.size();
  initial.append(tiling.rows * tiling.columns / subgroupSize,
                 builder.zero(reduction.loop->getResult(0).getType()));
  Values ended = builder.loop(
      number(0), depth, packing.depth(), initial,
      [&](Value first, ValueRange carried) {
        Values sums(carried.drop_front(fetched));
        auto addHalf = [&](int64_t half) {
          SmallVector<Values> a =
              left.get(stageOf(first), half, rowOffset, tiling.rows);
          sums = multiply(
              a, right.get(stageOf(first), half, columnOffset, tiling.columns),
              sums);
        };
        builder.barrier();
        addHalf(0);
        // Meanwhile the matrix units have the first half to work on.
        put(carried, builder.add(first, packing.depth()));
        Values next = fetch(builder.add(first, 2 * packing.depth()));
        addHalf(1);
        return joined(next, sums);
      });
  return ValueRange(ended).drop_front(fetched);
}

/// The runs are numbered along each fragment of rows in turn.
void MatrixEmitter::finishRun(Value number, Value results, Value top,
                              Value start) {
  int64_t span = run * fragmentSlots, runs = tiling.columns / span;
  Value lane = builder.bitAnd(thread, subgroupSize - 1);
  Value fragment = builder.shiftRight(number, llvm::Log2_64(runs));
  Value row = builder.add(
      builder.add(top, builder.mul(builder.bitAnd(fragment, -2), fragmentRows)),
      builder.add(
          builder.mul(builder.shiftRight(lane, llvm::Log2_64(fragmentSlots)),
                      2),
          builder.bitAnd(fragment, 1)));
  Value column = builder.add(
      builder.add(start, builder.mul(builder.bitAnd(number, runs - 1), span)),
      builder.mul(builder.bitAnd(lane, fragmentSlots - 1), run));
  bool isWhole = function.config.wholeResults;
  LaneContext context = lanesFrom(
      function, lanesFrom(function, corner, contraction.rows, row, 1, false),
      contraction.columns, column, run, isWhole);
  if (!isWhole)
    column = builder.add(column, builder.iota(column.getType(), run));
  auto isInside = [&](Value point, const Space &space) {
    return builder.less(point, function.index(product(space.extents)));
  };
  context.live = builder.both(isInside(row, contraction.rows),
                              isInside(column, contraction.columns));
  emitEpilogue(function, memory, contraction, results, context);
}

/// For a long epilogue, the runs take turns at the front of a queue, so that it
/// is written once and no register is indexed.
void MatrixEmitter::finish(ValueRange sums, Value top, Value start) {
  constexpr int64_t half = run / 2;
  Values runs;
  for (int64_t row = 0; row < tiling.rows / fragmentRows; ++row) {
    for (int64_t first = 0; first < tiling.columns / fragmentRows;
         first += half) {
      Values lanes;
      for (int64_t k = 0; k < 2 * half; ++k)
        lanes.push_back(sums[placeOf(row, first + k % half) + k / half]);
      runs.push_back(builder.fromLanes(lanes));
    }
  }
  int64_t cost = 0;
  for (Operation &op : *function.grid.getBody())
    if (&op != reduction.loop)
      op.walk([&](Operation *each) { cost += costOf(each); });
  if (cost <= shortEpilogue && function.config.wholeResults &&
      !function.schedule.triangle) {
    for (int64_t k = 0; k < std::ssize(runs); ++k)
      finishRun(number(k), runs[k], top, start);
    return;
  }
  builder.loop(number(0), number(std::ssize(runs)), 1, runs,
               [&](Value k, ValueRange queue) {
                 finishRun(k, queue.front(), top, start);
                 Values next(queue.drop_front());
                 next.push_back(queue.back());
                 return next;
               });
}

Work MatrixEmitter::emit() {
  const Expr &rowIndex = contraction.rows.indices.back(),
             &columnIndex = contraction.columns.indices.back();
  Space tiles = contraction.batch;
  tiles.insert(tiles.size(), rowIndex,
               ceilDiv(product(contraction.rows.extents), tiling.height()));
  tiles.insert(tiles.size(), columnIndex,
               ceilDiv(product(contraction.columns.extents), tiling.width()));
  corner = function.atPoint({}, tiles, function.unit());
  Value top = builder.mul(corner.valueOf(rowIndex), tiling.height()),
        start = builder.mul(corner.valueOf(columnIndex), tiling.width());
  Value subgroup = builder.shiftRight(thread, llvm::Log2_32(subgroupSize));
  Value rowOffset = builder.mul(
            builder.shiftRight(subgroup, llvm::Log2_64(tiling.across)),
            tiling.rows),
        columnOffset = builder.mul(builder.bitAnd(subgroup, tiling.across - 1),
                                   tiling.columns);
  Values sums = reduce(top, start, rowOffset, columnOffset);
  finish(sums, builder.add(top, rowOffset), builder.add(start, columnOffset));
  return {product(tiles.extents)};
}

Work emit(KernelFunction &function) { return MatrixEmitter(function).emit(); }

} // namespace

const Strategy matrixStrategy = {Skeleton::Matrix, match, configureOps, emit};

} // namespace arrjit::codegen::gpu
