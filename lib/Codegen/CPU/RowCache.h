// What the loops of a CPU kernel keep on the stack: short rows, transposed so
// that each lane has one, and costly values that a later loop needs again.

#ifndef ARRJIT_LIB_CODEGEN_CPU_ROWCACHE_H
#define ARRJIT_LIB_CODEGEN_CPU_ROWCACHE_H

#include "CPU/Tile.h"
#include "Common/Vectorizer.h"

#include <deque>

namespace arrjit::codegen::cpu {

/// While it lives, it takes the ops concerned over from the body.
class RowCache {
public:
  /// Chooses what is kept.
  static void configure(Configurator &c);

  RowCache(Vectorizer &vectorizer, Memory &memory);
  RowCache(const RowCache &) = delete;
  RowCache &operator=(const RowCache &) = delete;
  ~RowCache() { vectorizer.intercept = nullptr; }

  /// Comes before the element code of each vector of a map.
  void fill(const LaneContext &lanes);

private:
  /// The accesses that are to one short row.
  struct Row {
    kernel::Access access;
    kernel::LoopOp loop;
    Tile tile;
  };
  struct Kept {
    Value stack;
    /// The op that computes it.
    mlir::Operation *original = nullptr;
    Type type;
  };

  void addRow(const kernel::Access &access, Memory &memory);
  bool emit(mlir::Operation *op, const LaneContext &context);
  Value placeOf(const Kept &kept, mlir::Operation *op,
                const LaneContext &context);

  Vectorizer &vectorizer;
  KernelFunction &function;
  VectorBuilder &builder;

  std::deque<Row> rows;
  llvm::DenseMap<mlir::Operation *, Row *> rowOf;
  /// Whether the tiles hold the rows of the lanes that are being written.
  bool isFilled = false;
  /// By the numbers of their slots.
  llvm::DenseMap<unsigned, Kept> kept;
};

} // namespace arrjit::codegen::cpu

#endif // ARRJIT_LIB_CODEGEN_CPU_ROWCACHE_H
