// A matrix product by a subgroup's multiply-accumulate instructions. Each
// subgroup keeps a part of the group's tile in its registers. Local memory is a
// ring of stages: while the subgroups multiply the factors in one, those of
// later steps are on their way to the others. The instructions take them from
// registers, or read local memory themselves and run in the background.

#include "GPU/MatrixSchedule.h"
#include "GPU/MatrixTiles.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// The rows and columns of a subgroup's part, which is as square as can be.
std::pair<int64_t, int64_t> partOf(const Schedule &schedule,
                                   const MatrixShape &instruction) {
  if (readsLocalMemory(instruction))
    return {2 * fragmentRows, schedule.tileColumns};
  int64_t rows = schedule.tileRows, columns = schedule.tileColumns;
  for (unsigned n = schedule.groupSize; n > matrixSubgroupSize; n /= 2)
    (columns > rows ? columns : rows) /= 2;
  return {rows, columns};
}

/// The thread's words of one slice, for each fragment of either side.
struct Fragments {
  SmallVector<Values> left, right;

  void forEach(function_ref<void(Value &)> visit) {
    for (Values &words : llvm::concat<Values>(left, right))
      llvm::for_each(words, visit);
  }
};

/// What the loop over the steps carries.
struct Pipeline {
  /// The offsets of the stage that is being read, and of the one to copy to.
  Value stage, free;
  Values fetchedLeft, fetchedRight, sums;
  Fragments fragments;

  void forEach(function_ref<void(Value &)> visit) {
    visit(stage);
    visit(free);
    llvm::for_each(llvm::concat<Value>(fetchedLeft, fetchedRight, sums), visit);
    fragments.forEach(visit);
  }
  Values flatten() {
    Values all;
    forEach([&](Value &value) { all.push_back(value); });
    return all;
  }
  void assign(ValueRange all) {
    size_t next = 0;
    forEach([&](Value &value) { value = all[next++]; });
  }
};

class MatrixEmitter {
public:
  explicit MatrixEmitter(KernelFunction &function)
      : function(function), builder(function.builder),
        schedule(function.schedule), memory(function),
        contraction(contractionOf(function)),
        reduction(contraction.reductions.front()),
        instruction(function.target.matrixShapes[schedule.instruction]),
        packing(instruction), rows(partOf(schedule, instruction).first),
        columns(partOf(schedule, instruction).second),
        stageBytes(packing.elementBytes * schedule.steps *
                   (schedule.tileRows + schedule.tileColumns)),
        // With fewer stages, another group keeps the processor busy.
        running(readsLocalMemory(instruction) && schedule.stages > 3 ? 1 : 0),
        ahead(schedule.stages - 1 - running),
        thread(builder.resize(builder.threadId(), function.indexType(),
                              /*isSigned=*/false)) {}

  Work emit();

private:
  /// Where the thread's two sums lie, for a fragment of rows and one of
  /// columns.
  size_t placeOf(size_t row, size_t column) const {
    return 2 * (column * rows / fragmentRows + row);
  }
  void multiply(const Fragments &fragments, Values &sums);
  Fragments get(Value stage, int64_t slice);
  void copy(Value stage, Value first, int64_t share, int64_t shares);
  void putAndFetch(Pipeline &pipeline, Value stage, Value first);
  void commitCopies();
  void awaitCopies(unsigned pending);
  Pipeline fill();
  Value after(Value stage);
  void advanceBySlices(Pipeline &pipeline, Value first);
  void advanceInBackground(Pipeline &pipeline, Value first);
  Values reduce();
  void finishRun(Value results, Value row, Value column);
  void finish(ValueRange sums, Value top, Value start);
  Value number(int64_t value) {
    return builder.integer(value, thread.getType());
  }

  KernelFunction &function;
  VectorBuilder &builder;
  const Schedule &schedule;
  GPUMemory memory;
  Contraction contraction;
  const Contraction::Reduction &reduction;
  const MatrixShape &instruction;
  Packing packing;
  /// Of the subgroup's part.
  int64_t rows, columns;
  int64_t stageBytes;
  /// The products that run on when an iteration ends, and so keep their stages.
  unsigned running;
  /// The stages by which the copies lead.
  unsigned ahead;
  Value thread, subgroup, local, depth;
  /// Where the subgroup's part lies in the group's tile.
  Value rowOffset, columnOffset;
  LaneContext corner;
  std::optional<MatrixTile> left, right;
};

void MatrixEmitter::multiply(const Fragments &fragments, Values &sums) {
  size_t tall = instruction.rows / fragmentRows,
         words = instruction.depth * packing.elementBytes / packing.wordBytes /
                 fragmentSlots;
  SmallVector<int32_t> shape(
      ArrayRef({instruction.rows, instruction.columns, instruction.depth}));
  auto addProduct = [&](size_t word, size_t row, size_t column) {
    Values a, old;
    for (size_t k = 0; k < words * tall; ++k)
      a.push_back(fragments.left[row + k % tall][word + k / tall]);
    auto sumAt = [&](size_t k) -> Value & {
      return sums[placeOf(row + k / 2, column) + k % 2];
    };
    for (size_t k = 0; k < 2 * tall; ++k)
      old.push_back(sumAt(k));
    auto op = device::MatrixMultiplyOp::create(
        builder, ValueRange(old).getTypes(), instruction.dtype, shape, a,
        ArrayRef(fragments.right[column]).slice(word, words), old);
    for (auto [k, sum] : llvm::enumerate(op.getResults()))
      sumAt(k) = sum;
  };
  for (size_t word = 0; word < fragments.left.front().size(); word += words)
    for (size_t row = 0; row < fragments.left.size(); row += tall)
      for (size_t column = 0; column < fragments.right.size(); ++column)
        addProduct(word, row, column);
}

Fragments MatrixEmitter::get(Value stage, int64_t slice) {
  Value address = builder.offsetBy(local, stage);
  return {left->get(address, slice, rowOffset, rows),
          right->get(address, slice, columnOffset, columns)};
}

void MatrixEmitter::copy(Value stage, Value first, int64_t share,
                         int64_t shares) {
  for (const MatrixTile *tile : {&*left, &*right})
    tile->copy(builder.offsetBy(local, stage), first, share, shares);
}

/// Stores the factors from `first` on that pass through registers, and starts
/// the loads for the next stage's. So each load has an iteration to arrive.
void MatrixEmitter::putAndFetch(Pipeline &pipeline, Value stage, Value first) {
  auto renew = [&](const MatrixTile &tile, Values &fetched) {
    if (tile.isCopied())
      return;
    fetched = builder.ifElse(
        builder.less(first, depth),
        [&] {
          tile.put(fetched, builder.offsetBy(local, stage), first);
          return tile.fetch(builder.add(first, schedule.steps));
        },
        [&] { return fetched; });
  };
  renew(*left, pipeline.fetchedLeft);
  renew(*right, pipeline.fetchedRight);
}

void MatrixEmitter::commitCopies() {
  if (left->isCopied() || right->isCopied())
    device::CommitCopiesOp::create(builder);
}

void MatrixEmitter::awaitCopies(unsigned pending) {
  if (left->isCopied() || right->isCopied())
    device::WaitForCopiesOp::create(builder, pending);
  if (readsLocalMemory(instruction))
    device::ProductFenceOp::create(builder);
  builder.barrier();
}

/// Starts on the stages before the one that the loop first copies to.
Pipeline MatrixEmitter::fill() {
  for (int64_t k = 0; k < ahead; ++k) {
    Value first = number(k * schedule.steps);
    builder.when(builder.less(first, depth),
                 [&] { copy(number(k * stageBytes), first, 0, 1); });
    commitCopies();
  }
  auto fetch = [&](const MatrixTile &tile) {
    return builder.ifElse(
        builder.less(number(0), depth), [&] { return tile.fetch(number(0)); },
        [&] { return tile.nothing(); });
  };
  Pipeline pipeline{
      number(0), number(ahead * stageBytes), fetch(*left), fetch(*right),
      Values(rows * columns / matrixSubgroupSize,
             builder.zero(reduction.loop->getResult(0).getType()))};
  putAndFetch(pipeline, number(0), number(0));
  return pipeline;
}

Value MatrixEmitter::after(Value stage) {
  Value next = builder.add(stage, stageBytes);
  return builder.select(builder.equal(next, schedule.stages * stageBytes),
                        number(0), next);
}

/// Multiplies one stage. Each slice is read while the one before is multiplied,
/// so the barrier that frees this stage stands before its last slice.
void MatrixEmitter::advanceBySlices(Pipeline &pipeline, Value first) {
  Value next = after(pipeline.stage),
        later = builder.add(first, ahead * schedule.steps);
  int64_t last = schedule.steps * packing.elementBytes / sliceBytes - 1;
  for (int64_t slice = 0; slice <= last; ++slice) {
    if (slice == last) {
      putAndFetch(pipeline, next, builder.add(first, schedule.steps));
      commitCopies();
      awaitCopies(ahead - 1);
    }
    Fragments coming =
        slice == last ? get(next, 0) : get(pipeline.stage, slice + 1);
    if (slice < last)
      copy(pipeline.free, later, slice, last);
    multiply(std::exchange(pipeline.fragments, coming), pipeline.sums);
  }
  pipeline.free = std::exchange(pipeline.stage, next);
}

void MatrixEmitter::advanceInBackground(Pipeline &pipeline, Value first) {
  awaitCopies(ahead - 1);
  Value stage = builder.offsetBy(local, pipeline.stage);
  auto product = device::StartProductOp::create(
      builder, ValueRange(pipeline.sums).getTypes(), instruction.dtype,
      left->addressOfRows(
          stage, builder.bitAnd(rowOffset, -int64_t{instruction.rows})),
      right->addressOfRows(stage, number(0)), pipeline.sums,
      left->isTransposed(), right->isTransposed());
  Value later = builder.add(first, ahead * schedule.steps);
  builder.when(builder.less(later, depth),
               [&] { copy(pipeline.free, later, 0, 1); });
  commitCopies();
  pipeline.stage = after(pipeline.stage);
  pipeline.free = after(pipeline.free);
  putAndFetch(pipeline, pipeline.stage, builder.add(first, schedule.steps));
  pipeline.sums =
      device::WaitForProductsOp::create(builder, product.getResultTypes(),
                                        running, product.getResults())
          .getResults();
}

Values MatrixEmitter::reduce() {
  bool inBackground = readsLocalMemory(instruction);
  Pipeline pipeline = fill();
  if (!inBackground) {
    awaitCopies(ahead - 1);
    pipeline.fragments = get(number(0), 0);
  }
  pipeline.assign(builder.loop(number(0), depth, schedule.steps,
                               pipeline.flatten(),
                               [&](Value first, ValueRange carried) {
                                 pipeline.assign(carried);
                                 if (inBackground)
                                   advanceInBackground(pipeline, first);
                                 else
                                   advanceBySlices(pipeline, first);
                                 return pipeline.flatten();
                               }));
  if (running == 0)
    return pipeline.sums;
  return device::WaitForProductsOp::create(
             builder, ValueRange(pipeline.sums).getTypes(), 0, pipeline.sums)
      .getResults();
}

void MatrixEmitter::finishRun(Value results, Value row, Value column) {
  bool isWhole = function.config.wholeResults;
  LaneContext context = lanesFrom(
      function, lanesFrom(function, corner, contraction.rows, row, 1, false),
      contraction.columns, column, packing.run(), isWhole);
  if (!isWhole)
    column = builder.add(column, builder.iota(column.getType(), packing.run()));
  auto isInside = [&](Value point, const Space &space) {
    return builder.less(point, function.index(product(space.extents)));
  };
  context.live = builder.both(isInside(row, contraction.rows),
                              isInside(column, contraction.columns));
  emitEpilogue(function, memory, contraction, results, context);
}

/// The sums pass through local memory, in bands of as many rows as fit. That
/// coalesces the stores, and lets the epilogue be a loop. The subgroup's part
/// starts at `top` and `start`.
void MatrixEmitter::finish(ValueRange sums, Value top, Value start) {
  SwizzledLines lines(builder, columns * packing.wordBytes);
  int64_t subgroups = schedule.groupSize / matrixSubgroupSize;
  int64_t band = std::min<int64_t>(
      rows, std::bit_floor<uint64_t>(schedule.stages * stageBytes / subgroups /
                                     lines.lineBytes));
  Value own =
      builder.offsetBy(local, builder.mul(subgroup, band * lines.lineBytes));
  Value lane = builder.bitAnd(thread, matrixSubgroupSize - 1);
  auto store = [&](int64_t firstRow) {
    Value line = builder.shiftRight(lane, llvm::Log2_64(fragmentSlots)),
          byte = builder.mul(builder.bitAnd(lane, fragmentSlots - 1),
                             2 * packing.wordBytes);
    for (int64_t row = 0; row < band; row += fragmentRows)
      for (int64_t column = 0; column < columns; column += fragmentRows)
        builder.store(
            builder.fromLanes(sums.slice(
                placeOf((firstRow + row) / fragmentRows, column / fragmentRows),
                2)),
            lines.addressOf(own, 0,
                            {line, byte, row, column * packing.wordBytes}),
            2 * packing.wordBytes);
  };
  int64_t run = packing.run(), runs = columns / run;
  Value column = builder.mul(builder.bitAnd(lane, runs - 1), run);
  // Four threads' runs of two chunks fill the banks, so the next four start
  // with their second.
  bool hasTwoChunks = run * packing.wordBytes > accessBytes;
  Value turn = builder.bitAnd(lane, hasTwoChunks ? 4 : 0);
  auto load = [&](Value line) {
    Value byte = builder.add(builder.mul(column, packing.wordBytes),
                             builder.mul(turn, accessBytes / 4));
    auto chunk = [&](int64_t flip) {
      return builder.load(
          laneType(sums.front().getType(), accessBytes / packing.wordBytes),
          lines.addressOf(own, 0, {line, builder.bitXor(byte, flip)}),
          accessBytes);
    };
    if (!hasTwoChunks)
      return chunk(0);
    Value first = chunk(0), second = chunk(accessBytes);
    return builder.concatenate(builder.select(
        builder.equal(turn, 0), Values{first, second}, Values{second, first}));
  };
  builder.loop(number(0), number(rows), band, [&](Value firstRow) {
    awaitCopies(0);
    for (int64_t row = 0; row < rows; row += band)
      builder.when(band < rows ? builder.equal(firstRow, row) : nullptr,
                   [&] { store(row); });
    builder.barrier();
    builder.loop(builder.shiftRight(lane, llvm::Log2_64(runs)), number(band),
                 matrixSubgroupSize / runs, [&](Value line) {
                   finishRun(load(line),
                             builder.add(builder.add(top, firstRow), line),
                             builder.add(start, column));
                 });
  });
}

Work MatrixEmitter::emit() {
  const Expr &rowIndex = contraction.rows.indices.back(),
             &columnIndex = contraction.columns.indices.back();
  Space tiles = contraction.batch;
  tiles.insert(tiles.size(), rowIndex,
               ceilDiv(product(contraction.rows.extents), schedule.tileRows));
  tiles.insert(
      tiles.size(), columnIndex,
      ceilDiv(product(contraction.columns.extents), schedule.tileColumns));
  corner = function.atPoint({}, tiles, function.unit());
  Value top = builder.mul(corner.valueOf(rowIndex), schedule.tileRows),
        start = builder.mul(corner.valueOf(columnIndex), schedule.tileColumns);
  int64_t across = schedule.tileColumns / columns;
  subgroup = builder.shiftRight(thread, llvm::Log2_32(matrixSubgroupSize));
  rowOffset =
      builder.mul(builder.shiftRight(subgroup, llvm::Log2_64(across)), rows);
  columnOffset = builder.mul(builder.bitAnd(subgroup, across - 1), columns);

  int64_t bytes = schedule.stages * stageBytes;
  local = builder.atEntry([&] {
    Value array = device::LocalOp::create(
        builder, builder.getType<device::ArrayType>(builder.getI8Type(), bytes),
        /*dynamic=*/bytes > function.target.localMemoryBytes ||
            readsLocalMemory(instruction));
    return device::ElementOp::create(
        builder, builder.pointerType(device::Space::Local), array, number(0));
  });
  depth = depthOfTile(function, reduction, corner, top,
                      builder.add(start, schedule.tileColumns));
  left.emplace(function, memory, reduction, /*isLeft=*/true, contraction.rows,
               corner, top, schedule.tileRows, 0, depth, thread);
  right.emplace(function, memory, reduction, /*isLeft=*/false,
                contraction.columns, corner, start, schedule.tileColumns,
                left->bytes(), depth, thread);

  Values sums = reduce();
  finish(sums, builder.add(top, rowOffset), builder.add(start, columnOffset));
  return {product(tiles.extents)};
}

Work emit(KernelFunction &function) { return MatrixEmitter(function).emit(); }

} // namespace

const Strategy matrixStrategy = {Skeleton::Matrix, matchMatrix, configureMatrix,
                                 emit};

} // namespace arrjit::codegen::gpu
