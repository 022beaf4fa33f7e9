// The points of the index space that the code being written stands for.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_LANECONTEXT_H
#define ARRJIT_LIB_CODEGEN_COMMON_LANECONTEXT_H

#include "Common/VectorBuilder.h"
#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"

namespace arrjit::codegen {

struct LaneContext {
  unsigned width = 1;
  /// An index that differs between lanes has a vector, or is `laneIndex`.
  llvm::SmallVector<std::pair<Expr, Value>, 4> indices;
  /// Its value is that of lane 0, and lane k has k more. On a GPU the value is
  /// a multiple of the width.
  std::optional<Expr> laneIndex;
  /// The lanes that exist and reach this code, if not all. At least one does.
  Value mask;
  /// Set if the mask is just this many lanes from the first.
  Value count;
  /// Where this is false the point is a stand-in: it may load, but not store.
  Value live;
  /// Conditions that hold here.
  llvm::ArrayRef<Expr> assumed;
  /// Stores that should bypass the cache, where they are aligned. Null is
  /// always.
  llvm::ArrayRef<mlir::Operation *> streamed;
  Value isAligned;
  /// Whether each of them must find that out from its own address.
  bool testsAlignment = false;

  LaneContext with(const Expr &index, Value value) const;
  LaneContext withLanes(const Expr &index, Value first, unsigned lanes) const;
  LaneContext under(Value narrowerMask) const;
  Value valueOf(const Expr &index) const;
  bool varies(const Expr &expr) const;
  /// `expr` with what is assumed folded away.
  Expr simplify(const Expr &expr) const;
};

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_LANECONTEXT_H
