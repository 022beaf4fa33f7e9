#include "CPU/Tile.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// Runs a multiple of this apart share so few cache sets that they would push
/// one another out before they were used.
constexpr int64_t crowdedStride = 2048;

unsigned blockColumns(const Schedule &schedule, const TargetInfo &target,
                      const Access &access) {
  return std::min<int64_t>(
      {schedule.width, 16, target.vectorBytes / access.bytes()});
}

/// Transposes the squares that lie side by side in some vectors, by
/// interleaving their two halves again and again.
Values transposeSquares(VectorBuilder &builder, Values vectors) {
  unsigned side = vectors.size(), lanes = widthOf(vectors);
  for (unsigned round = 1; round < side; round *= 2) {
    Values mixed;
    for (unsigned k = 0; k < side; ++k)
      mixed.push_back(builder.shuffle(
          vectors[k / 2], vectors[k / 2 + side / 2], lanes, [&](unsigned lane) {
            return lane % 2 * lanes + lane / side * side + k % 2 * (side / 2) +
                   lane % side / 2;
          }));
    vectors = mixed;
  }
  return vectors;
}

} // namespace

Values transposeRuns(VectorBuilder &builder, ValueRange runs) {
  unsigned side = widthOf(runs);
  if (side == 1)
    return {builder.fromLanes(runs)};
  Values vectors;
  for (unsigned k = 0; k < side; ++k) {
    Values own;
    for (size_t lane = k; lane < runs.size(); lane += side)
      own.push_back(runs[lane]);
    vectors.push_back(builder.concatenate(own));
  }
  return transposeSquares(builder, vectors);
}

void Tile::configure(Configurator &c, Operation *op, const Expr &height,
                     const Axis &across) {
  Access access = *Access::of(op);
  unsigned lanes = blockColumns(c.schedule, c.target, access);
  unsigned side = std::min<int64_t>(groupBytes / access.bytes(), lanes);
  while (side > 1 && !c.env.guardEstimate(le(side, height)))
    side /= 2;
  std::optional<Expr> stride = access.offset.coefficient(across.index);
  kernel::configure(access, [&](AccessConfig &config) {
    config.transposedRows = side;
    config.wholeBlocks =
        c.env.guard(both(le(side, height), le(lanes, across.extent)));
    config.conflicts = stride && isMultiple(*stride, crowdedStride, c.env);
  });
}

Tile::Tile(KernelFunction &function, Memory &memory, Operation *op,
           const Axis &down, const Axis &across)
    : function(function), builder(function.builder), memory(memory),
      access(Access::of(op).value_or(Access{})), down(down), across(across),
      side(std::max(configOf(access).transposedRows, 1U)),
      lanes(blockColumns(function.schedule, function.target, access)),
      stack(builder.scratch(down.room * across.room * access.bytes())) {}

/// A last piece that is too small reaches back into the one before.
void Tile::cover(Value top, Value bottom, Value left, Value right) {
  auto reach = [&](Value from, Value to, unsigned least) {
    return builder.max(builder.min(from, builder.sub(to, least)), 0);
  };
  this->top = reach(top, bottom, side);
  this->left = reach(left, right, function.schedule.width);
  this->bottom = bottom;
  this->right = right;
}

Value Tile::inMemory(const LaneContext &context, Value row, Value column) {
  return builder.offsetBy(
      function.pointerTo(access.buffer),
      function.index(access.offset, LaneContext{.indices = context.indices}
                                        .with(down.index, row)
                                        .with(across.index, column)));
}

Value Tile::place(Value row, Value column) {
  Value line = builder.offsetBy(
      stack, builder.mul(builder.sub(row, top), across.room * access.bytes()));
  return builder.offsetBy(
      line, builder.mul(builder.sub(column, left), access.bytes()));
}

void Tile::transferBlock(const LaneContext &context, Value row, Value column,
                         bool inward) {
  Type stored = memory.storedType(access);
  auto run = [&](unsigned k) {
    return inMemory(context, row, builder.add(column, k));
  };
  Values vectors;
  if (inward) {
    for (unsigned k = 0; k < lanes; ++k)
      vectors.push_back(builder.load(laneType(stored, side), run(k), 1));
    for (auto [k, vector] : llvm::enumerate(transposeRuns(builder, vectors)))
      builder.store(vector, place(builder.add(row, k), column), 1);
    return;
  }
  for (unsigned k = 0; k < side; ++k)
    vectors.push_back(builder.load(laneType(stored, lanes),
                                   place(builder.add(row, k), column), 1));
  vectors = transposeSquares(builder, vectors);
  for (unsigned k = 0; k < lanes; ++k) {
    Value vector = vectors[k % side];
    builder.store(
        builder.shuffle(vector, vector, side,
                        [&](unsigned j) { return k / side * side + j; }),
        run(k), 1);
  }
}

void Tile::transfer(const LaneContext &context, bool inward) {
  auto byBlocks = [&] {
    builder.loop(left, right, lanes, [&](Value j) {
      Value column = builder.min(j, builder.sub(right, lanes));
      builder.loop(top, bottom, side, [&](Value i) {
        transferBlock(context, builder.min(i, builder.sub(bottom, side)),
                      column, inward);
      });
    });
    return Values();
  };
  auto byElements = [&] {
    builder.loop(left, right, 1, [&](Value column) {
      builder.loop(top, bottom, 1, [&](Value row) {
        Value from = inMemory(context, row, column), to = place(row, column);
        if (!inward)
          std::swap(from, to);
        builder.store(builder.load(memory.storedType(access), from, 1), to, 1);
      });
    });
    return Values();
  };
  Expr hasBlocks = configOf(access).wholeBlocks
                       ? 1
                       : both(le(side, down.extent), le(lanes, across.extent));
  builder.ifElse(function.value(hasBlocks, context, builder.getI1Type()),
                 byBlocks, byElements);
}

void Tile::prefetch(const LaneContext &context, Value row, Value column) {
  if (!configOf(access).conflicts)
    builder.prefetch(inMemory(context, row, column));
}

Value Tile::load(Value row, const LaneContext &lanes) {
  Type type = laneType(memory.storedType(access), lanes.width);
  Value stored = builder.load(type, place(row, lanes.valueOf(across.index)), 1);
  if (lanes.mask)
    stored = builder.select(lanes.mask, stored, builder.zero(type));
  return memory.decode(stored, access);
}

void Tile::store(Value value, Value row, const LaneContext &lanes) {
  builder.store(builder.widen(memory.encode(value, access), lanes.width),
                place(row, lanes.valueOf(across.index)), 1);
}

} // namespace arrjit::codegen::cpu
