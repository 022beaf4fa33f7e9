// What a kernel stores, and how its iterations cover that.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_OUTPUTS_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_OUTPUTS_H

#include "Group.h"
#include "Summary.h"

namespace arrjit::fusion {

/// The axes to write out one by one: short ones that select between inputs, and
/// a short last one that would otherwise be all that a vector could run along.
uint64_t unrolledAxes(array::WriteOp write, const Summary &summary);
Group makeGroup(llvm::ArrayRef<Expr> shape, uint64_t unrolled);

/// Gives `op` a temporary for each used result, and returns the writes.
llvm::SmallVector<array::WriteOp> addTemporaries(mlir::Operation *op,
                                                 llvm::StringRef reason);

llvm::SmallVector<Footprint> storesOf(mlir::Operation *op);

llvm::StringRef reasonToPin(mlir::Operation *map);

/// The host gets whole buffers, and computes nothing but its own map.
bool mustBeSentToHost(mlir::Operation *op, ShapeEnvironment &env);

/// Whether a pinned map may share a kernel with the reductions and scans that
/// feed it, as the stores of `x[mask]` do with the count of their places.
bool isPlainScatter(array::MapOp map);

} // namespace arrjit::fusion

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_OUTPUTS_H
