#include "Tile.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

/// Shuffles are cheapest when they stay within this much of a register.
constexpr int64_t groupBytes = 16;
/// Runs a multiple of this apart share so few cache sets that they would push
/// one another out before they were used.
constexpr int64_t crowdedStride = 2048;

} // namespace

Tile::Tile(Function &function, Memory &memory, Operation *op, const Axis &down,
           const Axis &across)
    : function(function), code(function.code), memory(memory),
      access(kernel::Access::of(op).value_or(kernel::Access{})), down(down),
      across(across),
      lanes(std::min<int64_t>({function.schedule.width, 16,
                               function.target.vectorBytes / access.bytes()})),
      stack(code.scratch(down.room * across.room * access.bytes())) {
  side = std::min<int64_t>(groupBytes / access.bytes(), lanes);
  while (side > 1 && !function.env.guardEstimate(le(side, down.extent)))
    side /= 2;
}

/// A last piece that is too small reaches back into the one before.
void Tile::cover(Value top, Value bottom, Value left, Value right) {
  auto reach = [&](Value from, Value to, unsigned least) {
    return code.max(code.min(from, code.sub(to, least)), 0);
  };
  this->top = reach(top, bottom, side);
  this->left = reach(left, right, function.schedule.width);
  this->bottom = bottom;
  this->right = right;
}

Value Tile::inMemory(const Frame &frame, Value row, Value column) {
  return code.offsetBy(
      function.pointerTo(access.buffer),
      function.index(access.offset, Frame{.indices = frame.indices}
                                        .with(down.index, row)
                                        .with(across.index, column)));
}

Value Tile::place(Value row, Value column) {
  Value line = code.offsetBy(
      stack, code.mul(code.sub(row, top), across.room * access.bytes()));
  return code.offsetBy(line, code.mul(code.sub(column, left), access.bytes()));
}

/// Transposes the squares that lie side by side in `side` vectors, by
/// interleaving their two halves log2(side) times.
Values Tile::transposed(Values vectors) {
  for (unsigned round = 1; round < side; round *= 2) {
    Values mixed;
    for (unsigned k = 0; k < side; ++k)
      mixed.push_back(code.shuffle(
          vectors[k / 2], vectors[k / 2 + side / 2], lanes, [&](unsigned lane) {
            return lane % 2 * lanes + lane / side * side + k % 2 * (side / 2) +
                   lane % side / 2;
          }));
    vectors = mixed;
  }
  return vectors;
}

void Tile::transferBlock(const Frame &frame, Value row, Value column,
                         bool inward) {
  Type stored = memory.storedType(access);
  auto run = [&](unsigned k) {
    return inMemory(frame, row, code.add(column, k));
  };
  Values vectors;
  for (unsigned k = 0; k < side; ++k) {
    if (!inward) {
      vectors.push_back(code.load(laneType(stored, lanes),
                                  place(code.add(row, k), column), 1));
      continue;
    }
    Values runs;
    for (unsigned lane = k; lane < lanes; lane += side)
      runs.push_back(code.load(laneType(stored, side), run(lane), 1));
    vectors.push_back(side == 1 ? code.fromLanes(runs)
                                : code.concatenate(runs));
  }
  vectors = transposed(vectors);
  for (unsigned k = 0; inward && k < side; ++k)
    code.store(vectors[k], place(code.add(row, k), column), 1);
  for (unsigned k = 0; !inward && k < lanes; ++k) {
    Value vector = vectors[k % side];
    code.store(code.shuffle(vector, vector, side,
                            [&](unsigned j) { return k / side * side + j; }),
               run(k), 1);
  }
}

void Tile::transfer(const Frame &frame, bool inward) {
  auto byBlocks = [&] {
    code.loop(left, right, lanes, [&](Value j) {
      Value column = code.min(j, code.sub(right, lanes));
      code.loop(top, bottom, side, [&](Value i) {
        transferBlock(frame, code.min(i, code.sub(bottom, side)), column,
                      inward);
      });
    });
    return Values();
  };
  auto byElements = [&] {
    code.loop(left, right, 1, [&](Value column) {
      code.loop(top, bottom, 1, [&](Value row) {
        Value from = inMemory(frame, row, column), to = place(row, column);
        if (!inward)
          std::swap(from, to);
        code.store(code.load(memory.storedType(access), from, 1), to, 1);
      });
    });
    return Values();
  };
  Expr hasBlocks = both(le(side, down.extent), le(lanes, across.extent));
  if (function.env.guard(hasBlocks))
    hasBlocks = 1;
  code.ifElse(function.value(hasBlocks, frame, code.getI1Type()), byBlocks,
              byElements);
}

void Tile::prefetch(const Frame &frame, Value row, Value column) {
  std::optional<Expr> stride = access.offset.coefficient(across.index);
  if (!stride || !isMultiple(*stride, crowdedStride, function.env))
    code.prefetch(inMemory(frame, row, column));
}

Value Tile::load(Value row, const Frame &lanes) {
  Type type = laneType(memory.storedType(access), lanes.width);
  Value stored = code.load(type, place(row, lanes.valueOf(across.index)), 1);
  if (lanes.mask)
    stored = code.select(lanes.mask, stored, code.zero(type));
  return memory.decode(stored, access);
}

void Tile::store(Value value, Value row, const Frame &lanes) {
  code.store(code.widen(memory.encode(value, access), lanes.width),
             place(row, lanes.valueOf(across.index)), 1);
}

} // namespace arrjit::lowering
