// A map that first transposes, in local memory, tiles of the inputs that lie
// the other way.

#include "GPU/Emitter.h"

#include <cmath>

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {
namespace {

/// A tile's sides must reach this for the transposing to pay.
constexpr int64_t minTileSide = 16;
/// Times the width, this is a square.
constexpr unsigned tileThreads = 256;

std::optional<Match> match(Candidate &c) {
  if (c.target.maxGroupSize < tileThreads || !c.wantsTiles(minTileSide))
    return std::nullopt;
  return Match{{.skeleton = Skeleton::Tiled,
                .width = c.overrides.width == 16U ? 16U : 4U,
                .groupSize = tileThreads}};
}

class TiledEmitter : Emitter {
public:
  explicit TiledEmitter(KernelFunction &function) : Emitter(function) {}
  Expr emit();
};

Expr TiledEmitter::emit() {
  unsigned width = schedule.width;
  auto side = static_cast<int64_t>(std::sqrt(groupSize * width));
  Space tiles = space;
  for (Expr &extent : MutableArrayRef(tiles.extents).take_back(2))
    extent = ceilDiv(extent, side);
  LaneContext corner = unflatten(group, tiles);

  // Neighbouring threads differ in `fast`, and a thread's lanes in `slow`.
  Value fast = toIndex(builder.bitAnd(thread, side - 1));
  Value slow =
      builder.add(toIndex(builder.shiftRight(thread, llvm::Log2_64(side))),
                  builder.iota(fast.getType(), width, groupSize / side));
  auto contextAt = [&](Value row, Value column) {
    LaneContext context = corner;
    context.width = width;
    size_t axis = space.size() - 2;
    for (Value within : {row, column}) {
      const Expr &index = space.indices[axis];
      Value extent = function.index(space.extents[axis++]);
      Value value =
          builder.add(builder.mul(corner.valueOf(index), side), within);
      context = context.with(index, builder.min(value, builder.sub(extent, 1)));
      context.live = builder.both(context.live, builder.less(value, extent));
    }
    return context;
  };
  // The odd pitch puts a column of the tile in as many banks as a row.
  auto place = [&](Value row, Value column) {
    return builder.add(builder.mul(row, side + 1), column);
  };

  SmallVector<LoadOp> loads = transposedLoads(grid);
  SmallVector<LocalArray> arrays;
  LaneContext transposed = contextAt(fast, slow);
  for (LoadOp load : loads) {
    vectorizer.emitOp(load, transposed);
    arrays.emplace_back(builder, load.getType(), side * (side + 1))
        .set(place(fast, slow), vectorizer.lookup(load));
  }
  builder.barrier();
  for (auto [load, array] : llvm::zip(loads, arrays))
    vectorizer.supply(load, array.get(place(slow, fast)));
  vectorizer.emit(*grid.getBody(), contextAt(slow, fast));
  return product(tiles.extents);
}

Work emit(KernelFunction &function) { return {TiledEmitter(function).emit()}; }

} // namespace

const Strategy tiledStrategy = {Skeleton::Tiled, match, configureScalars, emit};

} // namespace arrjit::codegen::gpu
