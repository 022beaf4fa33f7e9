// Groups: the sets of outputs that each become one kernel.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_GROUP_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_GROUP_H

#include "Indexing.h"
#include "arrjit/Support/TargetInfo.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

#include <deque>

namespace arrjit::fusion {

struct Group {
  /// Writes and pinned maps of this shape, last first. The kernel stands in the
  /// place of the last.
  llvm::SmallVector<mlir::Operation *> outputs;
  ExprList shape;
  /// The elements that one iteration computes. Axis k has index k there, unless
  /// it is unrolled and so has constants.
  std::vector<ExprList> points;
  /// The axes that are not unrolled.
  std::vector<unsigned> axes;
  /// If set, only these axes form the grid. The rest are a loop inside it, so
  /// that a row's reductions run once, and its scans in order.
  std::optional<std::vector<unsigned>> rowAxes;
};

/// Adds temporaries to `block` until all that remains can be computed where
/// it is used.
std::deque<Group> formGroups(mlir::Block &block, ShapeEnvironment &env,
                             const TargetInfo &target);

/// Adds the group's `kernel.grid`, and leaves the array ops alone.
void emitKernel(const Group &group);

} // namespace arrjit::fusion

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_GROUP_H
