// A piece of an array on a CPU's stack, transposed so that vectors can run
// across the axis that is dense in memory.

#ifndef ARRJIT_LIB_CONVERSION_TILE_H
#define ARRJIT_LIB_CONVERSION_TILE_H

#include "Memory.h"

namespace arrjit::lowering {

class Tile {
public:
  struct Axis {
    Expr index, extent;
    /// The elements that the tile has room for.
    int64_t room = 0;
  };

  /// `op` is a load or a store that is dense along `down`.
  Tile(Function &function, Memory &memory, mlir::Operation *op,
       const Axis &down, const Axis &across);

  /// Says which indices the tile stands for from here on. `top` and `left` are
  /// 0, or at least a vector from it.
  void cover(Value top, Value bottom, Value left, Value right);
  /// Copy from and to memory. The frame binds the other indices.
  void fill(const Frame &frame) { transfer(frame, /*inward=*/true); }
  void drain(const Frame &frame) { transfer(frame, /*inward=*/false); }

  /// Asks for an element's memory. Any indices will do.
  void prefetch(const Frame &frame, Value row, Value column);

  /// The frame's lanes run across.
  Value load(Value row, const Frame &lanes);
  void store(Value value, Value row, const Frame &lanes);

private:
  void transfer(const Frame &frame, bool inward);
  void transferBlock(const Frame &frame, Value row, Value column, bool inward);
  Values transposed(Values vectors);
  Value inMemory(const Frame &frame, Value row, Value column);
  Value place(Value row, Value column);

  Function &function;
  Code &code;
  Memory &memory;
  kernel::Access access;
  Axis down, across;
  /// A block is this many rows by this many columns.
  unsigned side, lanes;
  Value stack;
  Value top, bottom, left, right;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_TILE_H
