// A GPU group's short rows, in local memory while each thread works on its own.

#ifndef ARRJIT_LIB_CODEGEN_GPU_STAGEDTILES_H
#define ARRJIT_LIB_CODEGEN_GPU_STAGEDTILES_H

#include "Common/Vectorizer.h"
#include "GPU/LocalArray.h"
#include "arrjit/Dialect/Kernel/Analysis/Staging.h"

namespace arrjit::codegen::gpu {

/// A thread's lanes are rows that lie a group's size apart.
class StagedTiles {
public:
  /// The group has the points from `first` on, and `thread` is an index.
  StagedTiles(Vectorizer &vectorizer, Memory &memory, Value first,
              Value thread);

  /// Writes the grid's body between the copies in and out.
  void emit();

private:
  struct Tile {
    kernel::StagedRows rows;
    LocalArray array;
    /// For loads, the thread's own rows.
    Values elements;
  };

  void copy(bool stores);
  void copyElement(const Tile &tile, Value element, Value source);
  void copyLastRows(const Tile &tile);
  bool emitAccess(mlir::Operation *op, const LaneContext &context);

  Vectorizer &vectorizer;
  KernelFunction &function;
  VectorBuilder &builder;
  Memory &memory;
  Value first, thread;
  int64_t threads, points;
  /// The points from `first` to the grid's end, and the thread's among them.
  Value left, own;
  std::vector<Tile> tiles;
};

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_STAGEDTILES_H
