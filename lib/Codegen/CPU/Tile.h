// A piece of an array on a CPU's stack, transposed so that vectors can run
// across the axis that is dense in memory.

#ifndef ARRJIT_LIB_CODEGEN_CPU_TILE_H
#define ARRJIT_LIB_CODEGEN_CPU_TILE_H

#include "CPU/Memory.h"
#include "Common/Strategy.h"

namespace arrjit::codegen::cpu {

/// Shuffles are cheapest when they stay within this much of a register.
constexpr int64_t groupBytes = 16;

/// Takes equal runs of a few elements, and gives a vector for each element,
/// with a lane for each run. There are at least as many runs as elements.
Values transposeRuns(VectorBuilder &builder, ValueRange runs);

class Tile {
public:
  struct Axis {
    Expr index, extent;
    /// The elements that the tile has room for.
    int64_t room = 0;
  };

  /// Chooses the blocks for `op`, given the extent down the tile.
  static void configure(Configurator &c, mlir::Operation *op,
                        const Expr &height, const Axis &across);

  /// `op` is a load or a store that is dense along `down`.
  Tile(KernelFunction &function, Memory &memory, mlir::Operation *op,
       const Axis &down, const Axis &across);

  /// Says which indices the tile stands for from here on. `top` and `left` are
  /// 0, or at least a vector from it.
  void cover(Value top, Value bottom, Value left, Value right);
  /// Copy from and to memory. The context binds the other indices.
  void fill(const LaneContext &context) { transfer(context, /*inward=*/true); }
  void drain(const LaneContext &context) {
    transfer(context, /*inward=*/false);
  }

  /// Asks for an element's memory. Any indices will do.
  void prefetch(const LaneContext &context, Value row, Value column);

  /// The context's lanes run across.
  Value load(Value row, const LaneContext &lanes);
  void store(Value value, Value row, const LaneContext &lanes);

private:
  void transfer(const LaneContext &context, bool inward);
  void transferBlock(const LaneContext &context, Value row, Value column,
                     bool inward);

  Value inMemory(const LaneContext &context, Value row, Value column);
  Value place(Value row, Value column);

  KernelFunction &function;
  VectorBuilder &builder;
  Memory &memory;
  kernel::Access access;
  Axis down, across;
  /// A block is this many rows by this many columns.
  unsigned side, lanes;
  Value stack;
  Value top, bottom, left, right;
};

} // namespace arrjit::codegen::cpu

#endif // ARRJIT_LIB_CODEGEN_CPU_TILE_H
