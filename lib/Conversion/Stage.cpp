#include "Stage.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace arrjit::lowering {

Stage::Stage(Body &body, Memory &memory, Value first, Value thread)
    : body(body), function(body.function), code(body.code), memory(memory),
      first(first), thread(thread), threads(function.schedule.threads),
      points(threads * function.schedule.width),
      left(
          code.sub(function.index(product(function.grid.getExtents())), first)),
      own(code.add(thread, code.iota(thread.getType(), function.schedule.width,
                                     threads))) {
  for (const StagedRows &rows : stagedRowsOf(function.grid, function.env))
    tiles.push_back({rows, rows.shares ? tiles[*rows.shares].array
                                       : LocalArray(code, rows.start.type,
                                                    points * rows.pitch())});
}

/// `source` is the element in memory, which a stand-in shares with a real one.
void Stage::copyElement(const Tile &tile, Value element, Value source) {
  const StagedRows &rows = tile.rows;
  Value offset =
      code.add(function.index(rows.start.offset),
               code.mul(code.add(code.mul(first, rows.length), source),
                        rows.start.bytes()));
  Value row = code.binary<arith::DivUIOp>(element, rows.length);
  Value position = code.add(element, code.mul(row, rows.pitch() - rows.length));
  if (rows.start.writes())
    memory.storeAt(rows.start, tile.array.get(position), offset);
  else
    tile.array.set(position, memory.loadAt(rows.start, offset));
}

/// A stand-in is given the last row, since it may index with what it loads.
void Stage::copyLastRows(const Tile &tile) {
  int64_t length = tile.rows.length;
  Value lastRow = code.mul(code.sub(left, 1), length);
  Value end = tile.rows.start.writes()
                  ? code.add(lastRow, length)
                  : code.integer(points * length, left.getType());
  code.loop(thread, end, threads, [&](Value element) {
    Value place = code.binary<arith::RemUIOp>(element, length);
    copyElement(tile, element, code.min(element, code.add(lastRow, place)));
  });
}

/// Only the last group can be short of rows, so the others test nothing.
void Stage::copy(bool stores) {
  auto copied = llvm::make_filter_range(tiles, [&](const Tile &tile) {
    return tile.rows.start.writes() == stores;
  });
  if (copied.empty())
    return;
  if (stores)
    emitBarrier(code);
  code.ifElse(
      code.less(left, code.integer(points, left.getType())),
      [&] {
        for (const Tile &tile : copied)
          copyLastRows(tile);
        return Values();
      },
      [&] {
        for (const Tile &tile : copied)
          for (int64_t k = 0; k < points * tile.rows.length; k += threads)
            copyElement(tile, code.add(thread, k), code.add(thread, k));
        return Values();
      });
  if (!stores)
    emitBarrier(code);
}

bool Stage::emitAccess(Operation *op, const Frame &frame) {
  for (const Tile &tile : tiles) {
    for (auto [access, place] : tile.rows.places) {
      if (access != op)
        continue;
      if (auto loop = dyn_cast<kernel::LoopOp>(op->getParentOp()))
        place += getConstantIntValue(frame.valueOf(loop.getIndices().front()))
                     .value_or(0);
      if (auto store = dyn_cast<kernel::StoreOp>(op))
        tile.array.set(code.add(code.mul(own, tile.rows.pitch()), place),
                       code.widen(body.lookup(store.getValue()), frame.width));
      else
        body.define(op->getResults(), tile.elements[place]);
      return true;
    }
  }
  return false;
}

void Stage::emit() {
  copy(/*stores=*/false);
  for (Tile &tile : tiles)
    for (int64_t k = 0; !tile.rows.start.writes() && k < tile.rows.length; ++k)
      tile.elements.push_back(
          tile.array.get(code.add(code.mul(own, tile.rows.pitch()), k)));
  body.intercept = [this](Operation *op, const Frame &at) {
    return emitAccess(op, at);
  };
  Value exists = code.less(own, left);
  Frame frame = atPoint(function, Frame{function.schedule.width},
                        kernel::Space::of(function.grid),
                        code.add(first, code.min(own, code.sub(left, 1))));
  frame.live = exists;
  body.emit(*function.grid.getBody(), frame);
  body.intercept = nullptr;
  copy(/*stores=*/true);
}

} // namespace arrjit::lowering
