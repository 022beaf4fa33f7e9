// How accesses move with an index, and how often ops run.

#ifndef ARRJIT_DIALECT_KERNEL_ANALYSIS_ACCESSES_H
#define ARRJIT_DIALECT_KERNEL_ANALYSIS_ACCESSES_H

#include "arrjit/Dialect/Kernel/IR/Utils.h"
#include "arrjit/Support/TargetInfo.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit::kernel {

/// How many bytes an access moves on when `index` grows by one, if that is a
/// constant.
std::optional<int64_t> stepOf(const Access &access, const Expr &index);

/// Whether lanes this far apart are worth loading or storing as one block.
bool isDenseStep(int64_t step, int64_t bytes);

/// A border that may pass between the lanes and moves their offsets, as that of
/// a `roll` does.
std::optional<Expr> borderOf(const Access &access, const Expr &lane);
Access sideOf(Access access, const Expr &border, bool isInside);

/// Whether borders cut a load's lanes into a few dense pieces, and a masked
/// load of each takes less than a gather.
bool loadsInPieces(const Access &access, const Expr &lane,
                   const TargetInfo &target);

/// The loads in the grid's own block that a Tiled kernel transposes.
llvm::SmallVector<LoadOp> transposedLoads(GridOp grid);

/// The largest power of two up to `most` that divides the address at `offset`.
/// With no sample call, arguments are required to be aligned to `natural`.
int64_t alignmentOf(mlir::Value buffer, const Expr &offset, int64_t natural,
                    int64_t most, ShapeEnvironment &env);

/// The part of an offset that is a constant.
int64_t constantPart(const Expr &offset);

/// The `inside` conditions under `root` that depend on `indices` alone.
ExprList bordersIn(mlir::Operation *root, const ExprList &indices);
/// `expr` where all of `borders` hold.
Expr assuming(const Expr &expr, llvm::ArrayRef<Expr> borders);

/// The price of running lanes along `index`: 0 for a load that they share, 1 or
/// 2 for a dense access, and more for a gather or a scatter.
int64_t laneCost(const Access &access, const Expr &index);
/// The same for all the accesses under `root`.
int64_t laneCost(mlir::Operation *root, const Expr &index);

/// Whether no access under `root` reads after one has written.
bool readsFirst(mlir::Operation *root);

/// The iterations of a loop; for a part of a split loop, of a whole part.
Expr lengthOf(LoopOp loop);
/// How often `op` runs in one launch, at most. Inside an `scf.for` that is an
/// estimate.
Expr executionsOf(mlir::Operation *op);
/// The same for one point of the grid.
Expr executionsPerPoint(mlir::Operation *op);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_ANALYSIS_ACCESSES_H
