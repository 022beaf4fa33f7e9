#include "GPU/StagedTiles.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {

StagedTiles::StagedTiles(Vectorizer &vectorizer, Memory &memory, Value first,
                         Value thread)
    : vectorizer(vectorizer), function(vectorizer.function),
      builder(vectorizer.builder), memory(memory), first(first), thread(thread),
      threads(function.schedule.threads),
      points(threads * function.schedule.width),
      left(builder.sub(function.index(product(function.grid.getExtents())),
                       first)),
      own(builder.add(thread, builder.iota(thread.getType(),
                                           function.schedule.width, threads))) {
  auto isStaged = [](const StagedRows &rows) {
    return configOf(rows.start).staged;
  };
  for (const StagedRows &rows : stagedRowsOf(function.grid, isStaged))
    tiles.push_back({rows, rows.shares ? tiles[*rows.shares].array
                                       : LocalArray(builder, rows.start.type,
                                                    points * rows.pitch())});
}

/// `source` is the element in memory, which a stand-in shares with a real one.
void StagedTiles::copyElement(const Tile &tile, Value element, Value source) {
  const StagedRows &rows = tile.rows;
  Value offset = builder.add(
      function.index(rows.start.offset),
      builder.mul(builder.add(builder.mul(first, rows.length), source),
                  rows.start.bytes()));
  Value row = builder.binary<arith::DivUIOp>(element, rows.length);
  Value position =
      builder.add(element, builder.mul(row, rows.pitch() - rows.length));
  if (rows.start.writes())
    memory.storeAt(rows.start, tile.array.get(position), offset);
  else
    tile.array.set(position, memory.loadAt(rows.start, offset));
}

/// A stand-in is given the last row, since it may index with what it loads.
void StagedTiles::copyLastRows(const Tile &tile) {
  int64_t length = tile.rows.length;
  Value lastRow = builder.mul(builder.sub(left, 1), length);
  Value end = tile.rows.start.writes()
                  ? builder.add(lastRow, length)
                  : builder.integer(points * length, left.getType());
  builder.loop(thread, end, threads, [&](Value element) {
    Value place = builder.binary<arith::RemUIOp>(element, length);
    copyElement(tile, element,
                builder.min(element, builder.add(lastRow, place)));
  });
}

/// Only the last group can be short of rows, so the others test nothing.
void StagedTiles::copy(bool stores) {
  auto copied = llvm::make_filter_range(tiles, [&](const Tile &tile) {
    return tile.rows.start.writes() == stores;
  });
  if (copied.empty())
    return;
  if (stores)
    builder.barrier();
  builder.ifElse(
      builder.less(left, builder.integer(points, left.getType())),
      [&] {
        for (const Tile &tile : copied)
          copyLastRows(tile);
        return Values();
      },
      [&] {
        for (const Tile &tile : copied)
          for (int64_t k = 0; k < points * tile.rows.length; k += threads)
            copyElement(tile, builder.add(thread, k), builder.add(thread, k));
        return Values();
      });
  if (!stores)
    builder.barrier();
}

bool StagedTiles::emitAccess(Operation *op, const LaneContext &context) {
  for (const Tile &tile : tiles) {
    for (auto [access, place] : tile.rows.places) {
      if (access != op)
        continue;
      if (auto loop = dyn_cast<LoopOp>(op->getParentOp()))
        place += getConstantIntValue(context.valueOf(loop.getIndices().front()))
                     .value_or(0);
      if (auto store = dyn_cast<StoreOp>(op))
        tile.array.set(
            builder.add(builder.mul(own, tile.rows.pitch()), place),
            builder.widen(vectorizer.lookup(store.getValue()), context.width));
      else
        vectorizer.define(op->getResults(), tile.elements[place]);
      return true;
    }
  }
  return false;
}

void StagedTiles::emit() {
  copy(/*stores=*/false);
  for (Tile &tile : tiles)
    for (int64_t k = 0; !tile.rows.start.writes() && k < tile.rows.length; ++k)
      tile.elements.push_back(
          tile.array.get(builder.add(builder.mul(own, tile.rows.pitch()), k)));
  vectorizer.intercept = [this](Operation *op, const LaneContext &at) {
    return emitAccess(op, at);
  };
  Value exists = builder.less(own, left);
  LaneContext context = function.atPoint(
      LaneContext{function.schedule.width}, Space::of(function.grid),
      builder.add(first, builder.min(own, builder.sub(left, 1))));
  context.live = exists;
  vectorizer.emit(*function.grid.getBody(), context);
  vectorizer.intercept = nullptr;
  copy(/*stores=*/true);
}

} // namespace arrjit::codegen::gpu
