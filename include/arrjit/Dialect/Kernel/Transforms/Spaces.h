// Rewrites of index spaces.

#ifndef ARRJIT_DIALECT_KERNEL_TRANSFORMS_SPACES_H
#define ARRJIT_DIALECT_KERNEL_TRANSFORMS_SPACES_H

#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"

namespace arrjit::kernel {

/// What kernel-normalize-spaces does to each kernel.
void normalizeSpaces(GridOp grid, ShapeEnvironment &env);

/// Runs sibling reductions over the same extents as one loop.
void mergeLoops(GridOp grid);

/// Joins the indices of a grid or loop that only ever appear as one.
void collapseSpace(mlir::Operation *gridOrLoop);

/// Cuts in two each axis whose index is divided by a factor of its extent, as
/// in `tile`, `repeat` and a reshape of a view.
void divideAxes(GridOp grid, ShapeEnvironment &env);

/// Guards an extent's value in the sample call, and puts it wherever the extent
/// appears. Says whether it could.
bool fixExtent(GridOp grid, const Expr &extent, ShapeEnvironment &env);

/// Gives a large map a variant for each length of a tiny dense axis, so that it
/// can be written out.
void fixTinyAxis(GridOp grid, ShapeEnvironment &env);

/// Writes out a tiny axis along which some array is interleaved.
void unrollChannels(GridOp grid);

/// Gives each point that many steps of the last axis but one, which then share
/// their loads. Says whether it could.
bool unrollRows(GridOp grid, int64_t rows, ShapeEnvironment &env);

/// Turns all of a grid's axes but the first `kept` into a loop inside it.
void sinkAxes(GridOp grid, size_t kept);

/// Puts last the index along which vectors would be cheapest.
void orderSpace(mlir::Operation *gridOrLoop);

/// Makes `merged` combine the concatenated tuples of `combiners`.
void concatenateCombiners(llvm::ArrayRef<mlir::Region *> combiners,
                          mlir::Region &merged);

/// Makes an axis the last. A loop is then no longer in C order.
void moveAxisLast(mlir::Operation *gridOrLoop, size_t axis);

/// Gives the loop to the lanes, unless it is ordered or has so few terms that
/// their order is promised. If only the run will tell, it gets both forms.
void giveToLanes(LoopOp loop, ShapeEnvironment &env);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_TRANSFORMS_SPACES_H
