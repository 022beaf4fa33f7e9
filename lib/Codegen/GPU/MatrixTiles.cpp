// A stage has 8 lines, each with a chunk for every pair of rows. The line's
// number permutes its chunks, so that neither reads nor writes meet in a bank.

#include "GPU/MatrixTiles.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// A side whose factor is the 16-bit float that the program's was made from.
Contraction::Side narrowed(Contraction::Side side, const Packing &packing) {
  Value &factor = side.factors.front();
  while (bytesOf(factor.getType()) > packing.elementBytes)
    factor = factor.getDefiningOp()->getOperand(0);
  return side;
}

/// The instruction would drop the low 13 bits. A NaN must keep a high one.
Value roundToTF32(VectorBuilder &builder, Value singles) {
  Value bits = builder.bitcast(singles, builder.getI32Type());
  return builder.select(arith::CmpFOp::create(builder,
                                              arith::CmpFPredicate::UNO,
                                              singles, singles),
                        builder.integer(0x7fffffff, builder.getI32Type()),
                        builder.add(bits, 0x1000));
}

} // namespace

Packing::Packing(const MatrixShape &instruction)
    : elementBytes(instruction.dtype == "float64"   ? 8
                   : instruction.dtype == "float32" ? 4
                                                    : 2),
      wordBytes(std::max<int64_t>(elementBytes, 4)) {}

SideLanes::SideLanes(const Contraction::Side &side, const Space &own,
                     const Space &steps, const Packing &packing)
    : alongSteps(side.isDenseAlong(steps.indices.back()) ||
                 !side.isDenseAlong(own.indices.back())),
      space(alongSteps ? steps : own),
      width(alongSteps ? 2 * packing.steps() : 4) {}

LaneContext lanesFrom(KernelFunction &function, LaneContext context,
                      const Space &space, Value first, unsigned width,
                      bool isWhole) {
  VectorBuilder &builder = function.builder;
  Value count = function.index(product(space.extents), context);
  if (!isWhole) {
    context.width = std::max(context.width, width);
    Value points = builder.add(first, builder.iota(first.getType(), width));
    return function.atPoint(context, space,
                            builder.min(points, builder.sub(count, 1)));
  }
  context = function.atPoint(context, space,
                             builder.min(first, builder.sub(count, width)));
  const Expr &last = space.indices.back();
  return context.withLanes(last, context.valueOf(last), width);
}

MatrixTile::MatrixTile(KernelFunction &function, Memory &memory,
                       const Contraction::Reduction &reduction, bool isLeft,
                       const Space &own, Value origin, int64_t size,
                       Value thread)
    : function(function), builder(function.builder), memory(memory),
      side(isLeft ? reduction.left : reduction.right), own(own),
      steps(Space::of(reduction.loop)),
      packing(function.target.matrixShapes[function.schedule.instruction]),
      lanes(side, own, steps, packing), isLeft(isLeft),
      isWhole(isLeft ? function.config.wholeLeft : function.config.wholeRight),
      origin(origin), thread(thread), size(size),
      word(packing.wordBytes == 8 ? Type(builder.getF64Type())
                                  : builder.getI32Type()),
      words(builder, word,
            2 * size * fragmentSlots * accessBytes / packing.wordBytes) {
  side = narrowed(side, packing);
}

std::pair<Value, Value> MatrixTile::chunkOf(int64_t number) const {
  Value flat = builder.add(thread, number * function.schedule.groupSize);
  if (lanes.alongSteps)
    return {builder.shiftRight(flat, llvm::Log2_64(fragmentSlots)),
            builder.mul(builder.bitAnd(flat, fragmentSlots - 1), 2)};
  // Neighbouring threads take alternate lines.
  int64_t pairs = size / 2;
  return {builder.bitAnd(flat, pairs - 2),
          builder.add(
              builder.mul(builder.shiftRight(flat, llvm::Log2_64(pairs)), 2),
              builder.bitAnd(flat, 1))};
}

Value MatrixTile::bitcastAll(Value vector, Type scalar) const {
  int64_t bytes = widthOf(vector) * bytesOf(scalarTypeOf(vector));
  return builder.createOrFold<vector::BitCastOp>(
      laneType(scalar, bytes / bytesOf(scalar)), vector);
}

/// As words, which keeps halves packed until they are needed.
Values MatrixTile::fetch(const LaneContext &corner, Value first) const {
  Values fetched;
  for (int64_t k = 0; k < countOfBlocks(); ++k) {
    auto [pair, line] = chunkOf(k);
    Value along = builder.add(origin, builder.mul(pair, 2)),
          across = builder.add(first, builder.mul(line, packing.steps()));
    if (lanes.alongSteps)
      std::swap(along, across);
    for (int64_t j = 0; j < loadsPerBlock(); ++j) {
      LaneContext context =
          lanesFrom(function, corner, lanes.alongSteps ? own : steps,
                    builder.add(across, j), 1, false);
      context = lanesFrom(function, context, lanes.space, along, lanes.width,
                          isWhole);
      fetched.push_back(bitcastAll(
          emitFactors(function, memory, side, context).front(), word));
    }
  }
  return fetched;
}

Values MatrixTile::nothing() const {
  return Values(countOfBlocks() * loadsPerBlock(),
                builder.zero(laneType(word, lanes.width * packing.elementBytes /
                                                packing.wordBytes)));
}

Value MatrixTile::addressOf(Value stage, Value pair, Value line) const {
  Value lines = builder.add(builder.mul(stage, 2 * fragmentSlots), line);
  Value chunk =
      builder.add(builder.mul(lines, size / 2), builder.bitXor(pair, line));
  return words.addressOf(builder.mul(chunk, accessBytes / packing.wordBytes));
}

/// The left chunk has a word of each row in turn, and the right one a row's
/// words together.
void MatrixTile::store(ValueRange vectors, Value stage, Value pair,
                       Value line) const {
  Value block = builder.concatenate(vectors);
  int64_t perWord = packing.wordBytes / packing.elementBytes,
          count = packing.steps();
  for (int64_t second : {0, 1}) {
    Value chunk = builder.shuffle(block, block, 2 * count, [&](unsigned lane) {
      int64_t row = isLeft ? lane / perWord % 2 : lane / count;
      int64_t step =
          isLeft ? lane / perWord / 2 * perWord + lane % perWord : lane % count;
      return lanes.alongSteps ? row * lanes.width + second * count + step
                              : step * lanes.width + second * 2 + row;
    });
    builder.store(packing.elementBytes == 4 ? roundToTF32(builder, chunk)
                                            : bitcastAll(chunk, word),
                  lanes.alongSteps
                      ? addressOf(stage, pair, builder.add(line, second))
                      : addressOf(stage, builder.add(pair, second), line),
                  accessBytes);
  }
}

void MatrixTile::put(ValueRange fetched, Value stage, Value remaining) const {
  auto putAll = [&](bool isPadded) {
    for (int64_t k = 0; k < countOfBlocks(); ++k) {
      auto [pair, line] = chunkOf(k);
      Values vectors;
      for (int64_t j = 0; j < loadsPerBlock(); ++j) {
        Value vector = bitcastAll(fetched[k * loadsPerBlock() + j],
                                  side.factors.front().getType());
        if (isPadded) {
          Value step = builder.mul(line, packing.steps());
          if (!lanes.alongSteps)
            step = builder.add(step, j);
          else if (!isWhole)
            step = builder.add(step, builder.iota(step.getType(), lanes.width));
          vector = builder.select(builder.less(step, remaining), vector,
                                  builder.zero(vector.getType()));
        }
        vectors.push_back(vector);
      }
      store(vectors, stage, pair, line);
    }
    return Values();
  };
  builder.ifElse(
      builder.less(remaining,
                   builder.integer(packing.depth(), remaining.getType())),
      [&] { return putAll(true); }, [&] { return putAll(false); });
}

SmallVector<Values> MatrixTile::get(Value stage, int64_t half, Value offset,
                                    int64_t count) const {
  Value slot = builder.bitAnd(thread, fragmentSlots - 1);
  Value row =
      builder.bitAnd(builder.shiftRight(thread, llvm::Log2_64(fragmentSlots)),
                     fragmentRows - 1);
  Value start =
      addressOf(stage, builder.add(builder.shiftRight(offset, 1), row),
                builder.add(builder.mul(slot, 2), half));
  SmallVector<Values> fragments;
  for (int64_t pair = 0; pair < count / 2; pair += fragmentRows) {
    Value chunk =
        builder.load(laneType(word, 2 * packing.words()),
                     builder.offsetBy(start, builder.integer(pair * accessBytes,
                                                             thread.getType())),
                     accessBytes);
    for (int64_t second : {0, 1}) {
      Values &own = fragments.emplace_back();
      for (int64_t k = 0; k < packing.words(); ++k)
        own.push_back(builder.lane(
            chunk, isLeft ? 2 * k + second : second * packing.words() + k));
    }
  }
  return fragments;
}

} // namespace arrjit::codegen::gpu
