// The steps of scheduleKernels.

#ifndef ARRJIT_LIB_SCHEDULE_REWRITES_H
#define ARRJIT_LIB_SCHEDULE_REWRITES_H

#include "arrjit/Schedule/Kernels.h"

namespace arrjit::scheduling {

/// On a part of a split loop: the iterations of a whole part, and of the loop.
constexpr llvm::StringLiteral partAttrName = "part";

/// The iterations of a loop; for a part of a split loop, of a whole part.
Expr lengthOf(kernel::LoopOp loop);

/// Runs sibling reductions over the same extents as one loop.
void mergeLoops(kernel::GridOp grid);

/// Joins the indices of a grid or loop that only ever appear as one.
void collapseSpace(mlir::Operation *gridOrLoop);

/// Cuts in two each axis whose index is divided by a factor of its extent, as
/// in `tile`, `repeat` and a reshape of a view.
void divideAxes(kernel::GridOp grid, ShapeEnvironment &env);

/// Guards an extent's value in the sample call, and puts it wherever the extent
/// appears. Says whether it could.
bool fixExtent(kernel::GridOp grid, const Expr &extent, ShapeEnvironment &env);

/// Gives a large map a variant for each length of a tiny dense axis, so that it
/// can be written out.
void fixTinyAxis(kernel::GridOp grid, ShapeEnvironment &env);

/// Writes out a tiny axis along which some array is interleaved.
void unrollChannels(kernel::GridOp grid);

/// Gives each point that many steps of the last axis but one, which then share
/// their loads. Says whether it could.
bool unrollRows(kernel::GridOp grid, int64_t rows, ShapeEnvironment &env);

/// Turns all of a grid's axes but the first `kept` into a loop inside it.
void sinkAxes(kernel::GridOp grid, size_t kept);

/// Puts last the index along which vectors would be cheapest.
void orderSpace(mlir::Operation *gridOrLoop);

/// Makes `merged` fold the concatenated tuples of `combiners`.
void concatenateCombiners(llvm::ArrayRef<mlir::Region *> combiners,
                          mlir::Region &merged);

/// The price of running lanes along `index`, for the accesses under `root`.
int64_t laneCost(mlir::Operation *root, const Expr &index);

Profile profileOf(kernel::GridOp grid, const TargetInfo &target,
                  ShapeEnvironment &env);

struct ProductChoice {
  Schedule schedule;
  std::optional<Split> split;
};

/// If the grid should be a tiled product, also puts its columns last.
std::optional<ProductChoice> chooseProduct(kernel::GridOp grid,
                                           Chooser &chooser);

/// If the grid should be staged, also writes out its loops along the rows.
std::optional<Schedule> stageRows(kernel::GridOp grid, const Profile &profile,
                                  Chooser &chooser, ShapeEnvironment &env);

/// The kernels that splitting a loop makes, besides the one that held it.
struct SplitKernels {
  /// Folds each part.
  kernel::GridOp parts;
  /// For a scan, turns the parts' totals into running ones.
  kernel::GridOp carries;
};

/// A reduction is left folding its parts' totals. A scan is left scanning each
/// part on its own, from the total before it.
SplitKernels splitLoop(kernel::LoopOp loop, const Split &split, bool rows,
                       ShapeEnvironment &env);

} // namespace arrjit::scheduling

#endif // ARRJIT_LIB_SCHEDULE_REWRITES_H
