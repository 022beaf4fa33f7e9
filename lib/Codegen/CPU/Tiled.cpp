// A map that first transposes, on the stack, tiles of the inputs that lie the
// other way.

#include "CPU/Emitter.h"
#include "CPU/Tile.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// Each row of a tile is read as a run of this many bytes.
constexpr int64_t tileRunBytes = 256;
/// A tile's other inputs are asked for this many rows ahead.
constexpr int64_t tileRowsAhead = 2;

std::optional<Match> match(Candidate &c) {
  if (!c.wantsTiles(minTileSide))
    return std::nullopt;
  return Match{withVectors(c, Skeleton::Tiled)};
}

void configureOps(Configurator &c) {
  configureUnits(c);
  configureLanes(c, c.grid);
  Space space = Space::of(c.grid);
  for (LoadOp load : transposedLoads(c.grid))
    Tile::configure(c, load, space.extents.end()[-2],
                    {space.indices.back(), space.extents.back()});
}

class TiledEmitter : Emitter {
public:
  explicit TiledEmitter(KernelFunction &function) : Emitter(function) {}
  Work emit();
};

Work TiledEmitter::emit() {
  SmallVector<LoadOp> loads = transposedLoads(grid);
  int64_t elementBytes = 0, widest = 1;
  for (LoadOp load : loads) {
    elementBytes += bytesOf(load.getType());
    widest = std::max(widest, bytesOf(load.getType()));
  }
  // There are few enough loads that this leaves room for the widest vector.
  int64_t rows = tileRunBytes / widest;
  auto columns = static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(scratchBytes / (rows * elementBytes)));
  Space outer = space.withoutLast();
  Expr down = outer.indices.back(), across = space.indices.back();
  Expr height = outer.extents.back();
  outer.extents.back() = ceilDiv(height, rows);
  SmallVector<Tile> tiles;
  // The margin takes a vector that starts at the last column, and keeps rows
  // out of one another's cache sets.
  for (LoadOp load : loads)
    tiles.emplace_back(function, *memory, load, Tile::Axis{down, height, rows},
                       Tile::Axis{across, space.extents.back(),
                                  columns + std::max(width, 16U)});

  Expr units = forEachStrip(
      outer, columns, [&](const LaneContext &context, Value left, Value right) {
        Value top = builder.mul(context.valueOf(down), rows);
        Value bottom =
            builder.min(builder.add(top, rows), function.index(height));
        for (Tile &tile : tiles) {
          tile.cover(top, bottom, left, right);
          tile.fill(context);
        }
        // Each vector asks for a vector's worth of the next tile, so that
        // memory is not idle while this one is used.
        Value isLast = builder.negate(
            builder.less(right, function.index(space.extents.back())));
        Value nextRows = builder.select(isLast, number(rows), number(0));
        Value nextColumns = builder.select(isLast, builder.sub(number(0), left),
                                           number(columns));
        builder.loop(top, bottom, 1, [&](Value row) {
          Value nextRow =
              builder.add(builder.bitAnd(row, -int64_t{width}), nextRows);
          Value shift =
              builder.add(builder.bitAnd(row, width - 1), nextColumns);
          Reductions none(vectorizer);
          runLanes(grid, context.with(down, row), left, right, none,
                   [&](const LaneContext &lanes) {
                     prefetch(grid, lanes, down, tileRowsAhead);
                     for (auto [tile, load] : llvm::zip(tiles, loads)) {
                       tile.prefetch(lanes, nextRow,
                                     builder.add(lanes.valueOf(across), shift));
                       vectorizer.supply(load, tile.load(row, lanes));
                     }
                     vectorizer.emit(*grid.getBody(), lanes);
                   });
        });
      });
  return finish(units);
}

Work emit(KernelFunction &function) { return TiledEmitter(function).emit(); }

} // namespace

const Strategy tiledStrategy = {Skeleton::Tiled, match, configureOps, emit};

} // namespace arrjit::codegen::cpu
