#include "GPU/MatrixTiles.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// The most that waits in registers for each factor.
constexpr int64_t earlyBytes = 8;

/// The instruction would drop the low 13 bits. A NaN must keep a high one.
Value roundToTF32(VectorBuilder &builder, Value singles) {
  Value bits = builder.bitcast(singles, builder.getI32Type());
  return builder.select(arith::CmpFOp::create(builder,
                                              arith::CmpFPredicate::UNO,
                                              singles, singles),
                        builder.integer(0x7fffffff, builder.getI32Type()),
                        builder.add(bits, 0x1000));
}

/// The first few loads that differ between lanes and need nothing before them.
Contraction::Side earlyLoads(const Contraction::Side &side, const Expr &lane) {
  Contraction::Side early;
  for (Operation *op : side.ops) {
    Access access = isa<LoadOp>(op) ? *Access::of(op) : Access{};
    if (access.op && access.positions.empty() && access.offset.uses(lane) &&
        !access.type.isInteger(1) &&
        early.bytes() + access.bytes() <= earlyBytes) {
      early.ops.push_back(op);
      early.factors.push_back(op->getResult(0));
    }
  }
  return early;
}

} // namespace

Packing::Packing(const MatrixShape &instruction)
    : elementBytes(instruction.dtype == "float64"   ? 8
                   : instruction.dtype == "float32" ? 4
                                                    : 2),
      wordBytes(std::max<int64_t>(elementBytes, 4)) {}

SideLanes::SideLanes(const Contraction::Side &side, const Space &own,
                     const Space &steps)
    : alongSteps(side.isDenseAlong(steps.indices.back()) ||
                 !side.isDenseAlong(own.indices.back())),
      space(alongSteps ? steps : own) {}

Value narrowFactor(const Contraction::Side &side, int64_t bytes) {
  Value factor = side.factors.front();
  while (bytesOf(factor.getType()) > bytes)
    factor = factor.getDefiningOp()->getOperand(0);
  return factor;
}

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
                       const Space &own, const LaneContext &corner,
                       Value origin, int64_t size, int64_t offset, Value depth,
                       Value thread)
    : function(function), builder(function.builder), memory(memory),
      side(isLeft ? reduction.left : reduction.right), own(own), corner(corner),
      steps(Space::of(reduction.loop)),
      packing(function.target.matrixShapes[function.schedule.instruction]),
      lanes(side, own, steps), isLeft(isLeft),
      isWhole(isLeft ? function.config.wholeLeft : function.config.wholeRight),
      origin(origin), depth(depth), thread(thread), size(size), offset(offset),
      lines(builder,
            (lanes.alongSteps ? function.schedule.steps : size) *
                packing.elementBytes,
            readsLocalMemory(
                function.target.matrixShapes[function.schedule.instruction])
                ? function.schedule.steps
                : 0),
      width(packing.lanes()), factor(narrowFactor(side, packing.elementBytes)) {
  std::optional<Access> access = Access::of(factor.getDefiningOp());
  if (access && configOf(*access).staged) {
    copied = access;
    width = configOf(*access).vectorAlignment / packing.elementBytes;
  } else {
    early = earlyLoads(side, lanes.space.indices.back());
  }
}

int64_t MatrixTile::countOfPieces() const {
  return llvm::divideCeilSigned(size * function.schedule.steps / width,
                                function.schedule.groupSize);
}

/// If a tile has too few pieces, several threads bring the same one.
MatrixTile::Piece MatrixTile::pieceAt(int64_t number, Value first) const {
  int64_t length = lines.lineBytes / packing.elementBytes,
          more = number * function.schedule.groupSize * width;
  Value flat = builder.bitAnd(builder.mul(thread, width),
                              size * function.schedule.steps - 1);
  Value line = builder.shiftRight(flat, llvm::Log2_64(length)),
        place = builder.bitAnd(flat, length - 1);
  Value across = builder.add(lanes.alongSteps ? origin : first,
                             builder.add(line, more / length)),
        along = builder.add(lanes.alongSteps ? first : origin,
                            builder.add(place, more % length));
  LaneContext context = lanesFrom(
      function, corner, lanes.alongSteps ? own : steps, across, 1, false);
  context = lanesFrom(function, context, lanes.space, along, width, isWhole);
  Value step = lanes.alongSteps ? along : across;
  if (lanes.alongSteps && !isWhole)
    step = builder.add(step, builder.iota(step.getType(), width));
  return {context,
          builder.less(step, depth),
          {line, builder.mul(place, packing.elementBytes), more / length,
           more % length * packing.elementBytes}};
}

Value MatrixTile::addressOf(Value stage,
                            const SwizzledLines::Place &place) const {
  return lines.addressOf(stage, offset, place);
}

Value MatrixTile::addressOfRows(Value stage, Value start) const {
  return builder.offsetBy(
      stage, builder.add(builder.mul(start, bytes() / size), offset));
}

void MatrixTile::copy(Value stage, Value first, int64_t share,
                      int64_t shares) const {
  if (!copied)
    return;
  int64_t bytes = width * packing.elementBytes, count = countOfPieces();
  Type i32 = builder.getI32Type();
  for (int64_t k = count * share / shares; k < count * (share + 1) / shares;
       ++k) {
    Piece piece = pieceAt(k, first);
    piece.context.laneIndex.reset();
    device::AsyncCopyOp::create(
        builder, bytes, addressOf(stage, piece.place),
        builder.offsetBy(function.pointerTo(copied->buffer),
                         function.index(copied->offset, piece.context)),
        builder.select(piece.exists, builder.integer(bytes, i32),
                       builder.zero(i32)));
  }
}

Value MatrixTile::reinterpret(Value vector, Type scalar) const {
  int64_t bytes = widthOf(vector) * bytesOf(scalarTypeOf(vector));
  return builder.createOrFold<vector::BitCastOp>(
      VectorType::get(bytes / bytesOf(scalar), scalar), vector);
}

/// Halves stay packed until they are needed.
Type MatrixTile::carriedType(Value loaded) const {
  return bytesOf(loaded.getType()) == 2
             ? VectorType::get(width / 2, builder.getI32Type())
             : VectorType::get(width, loaded.getType());
}

Values MatrixTile::fetch(Value first) const {
  Values fetched;
  for (int64_t k = 0; !early.ops.empty() && k < countOfPieces(); ++k)
    for (auto [loaded, vector] :
         llvm::zip(early.factors, emitFactors(function, memory, early,
                                              pieceAt(k, first).context)))
      fetched.push_back(
          reinterpret(vector, getElementTypeOrSelf(carriedType(loaded))));
  return fetched;
}

Values MatrixTile::nothing() const {
  Values zeros;
  for (int64_t k = 0; k < countOfPieces(); ++k)
    for (Value loaded : early.factors)
      zeros.push_back(builder.zero(carriedType(loaded)));
  return zeros;
}

void MatrixTile::put(ValueRange fetched, Value stage, Value first) const {
  for (int64_t k = 0; !copied && k < countOfPieces(); ++k) {
    Piece piece = pieceAt(k, first);
    Vectorizer vectorizer(function, memory);
    for (auto [j, loaded] : llvm::enumerate(early.factors))
      vectorizer.supply(
          loaded.getDefiningOp(),
          reinterpret(fetched[k * early.factors.size() + j], loaded.getType()));
    for (Operation *op : side.ops)
      vectorizer.emitRange(op->getIterator(), std::next(op->getIterator()),
                           piece.context);
    Value vector = builder.widen(vectorizer.lookup(factor), width);
    if (packing.elementBytes == 4)
      vector = roundToTF32(builder, vector);
    if (packing.elementBytes == 2 && widthOf(piece.exists) == 1)
      vector = reinterpret(vector, builder.getI32Type());
    builder.store(
        builder.select(piece.exists, vector, builder.zero(vector.getType())),
        addressOf(stage, piece.place), accessBytes);
  }
}

SwizzledLines::Place MatrixTile::placeOf(Value row, Value step,
                                         int64_t moreRows,
                                         int64_t moreSteps) const {
  int64_t bytes = packing.elementBytes;
  if (lanes.alongSteps)
    return {row, builder.mul(step, bytes), moreRows, moreSteps * bytes};
  return {step, builder.mul(row, bytes), moreSteps, moreRows * bytes};
}

SmallVector<Values> MatrixTile::get(Value stage, int64_t slice, Value start,
                                    int64_t count) const {
  auto bitsOfThread = [&](int64_t low, int64_t mask) {
    return builder.bitAnd(builder.shiftRight(thread, low), mask);
  };
  int64_t sliceSteps = sliceBytes / packing.elementBytes;
  SmallVector<Values> fragments(count / fragmentRows);
  if (packing.wordBytes == 8 ||
      (packing.elementBytes == 4 && !lanes.alongSteps)) {
    Type word = packing.wordBytes == 8 ? Type(builder.getF64Type())
                                       : builder.getI32Type();
    Value row = builder.add(start, bitsOfThread(2, fragmentRows - 1)),
          slot = bitsOfThread(0, fragmentSlots - 1);
    for (int64_t k = 0; k < std::ssize(fragments); ++k)
      for (int64_t step = 0; step < sliceSteps; step += fragmentSlots)
        fragments[k].push_back(
            builder.load(word,
                         addressOf(stage, placeOf(row, slot, k * fragmentRows,
                                                  slice * sliceSteps + step)),
                         packing.wordBytes));
    return fragments;
  }
  // One load has two words of two fragments, in the order of the instruction's
  // registers: by words on the left, and by fragments on the right.
  int64_t fragmentBit = isLeft ? 0 : 1, wordBit = 1 - fragmentBit;
  Value row = builder.add(
            start, builder.mul(bitsOfThread(3 + fragmentBit, 1), fragmentRows)),
        step = builder.mul(bitsOfThread(3 + wordBit, 1), sliceSteps / 2);
  Value &line = lanes.alongSteps ? row : step;
  line = builder.add(line, bitsOfThread(0, fragmentRows - 1));
  for (int64_t k = 0; k < std::ssize(fragments); k += 2) {
    auto load = device::MatrixLoadOp::create(
        builder, SmallVector<Type>(4, builder.getI32Type()),
        addressOf(stage,
                  placeOf(row, step, k * fragmentRows, slice * sliceSteps)),
        /*transposed=*/!lanes.alongSteps);
    for (auto [number, word] : llvm::enumerate(load.getResults()))
      fragments[k + (number >> fragmentBit & 1)].push_back(word);
  }
  return fragments;
}

} // namespace arrjit::codegen::gpu
