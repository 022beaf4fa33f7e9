// What the loops of a CPU kernel keep on the stack: short rows, transposed so
// that each lane has one, and costly values that a later loop needs again.

#ifndef ARRJIT_LIB_CONVERSION_ROWCACHE_H
#define ARRJIT_LIB_CONVERSION_ROWCACHE_H

#include "Body.h"
#include "Tile.h"

#include <deque>

namespace arrjit::lowering {

/// While it lives, it takes the ops concerned over from the body.
class RowCache {
public:
  RowCache(Body &body, Memory &memory);
  RowCache(const RowCache &) = delete;
  RowCache &operator=(const RowCache &) = delete;
  ~RowCache() { body.intercept = nullptr; }

  /// Comes before the element code of each vector of a map.
  void fill(const Frame &lanes);

private:
  /// The accesses that are to one short row.
  struct Row {
    kernel::Access access;
    kernel::LoopOp loop;
    Tile tile;
  };
  struct Kept {
    Value stack;
    Type type;
  };

  void findRows(Memory &memory);
  void findKept(kernel::LoopOp first, kernel::LoopOp second);
  bool takeRoom(int64_t bytes);
  bool emit(mlir::Operation *op, const Frame &frame);
  Value placeOf(const Kept &kept, mlir::Operation *op, const Frame &frame);

  Body &body;
  Function &function;
  Code &code;
  int64_t room;
  std::deque<Row> rows;
  llvm::DenseMap<mlir::Operation *, Row *> rowOf;
  /// Whether the tiles hold the rows of the lanes that are being written.
  bool isFilled = false;
  /// By the op that first computes the value, and that op for each later one.
  llvm::DenseMap<mlir::Operation *, Kept> kept;
  llvm::DenseMap<mlir::Operation *, mlir::Operation *> originals;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_ROWCACHE_H
