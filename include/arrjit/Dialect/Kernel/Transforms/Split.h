// Cuts a long reduction or scan into parts that run side by side.

#ifndef ARRJIT_DIALECT_KERNEL_TRANSFORMS_SPLIT_H
#define ARRJIT_DIALECT_KERNEL_TRANSFORMS_SPLIT_H

#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"

namespace arrjit::kernel {

/// How a long loop is cut, so that other threads can take the parts.
struct Split {
  /// The iterations in each part.
  Expr length;
  /// Part p takes iterations p, p + parts, and so on, in place of a run.
  bool interleaved = false;
  /// Part p takes the iterations whose last index is p, whatever `length` is.
  bool byLastIndex = false;
  /// The parts of a scan learn the totals before them within one kernel.
  bool lookBack = false;
};

/// The kernels that splitting a loop makes, besides the one that held it.
struct SplitKernels {
  /// Reduces each part.
  GridOp parts;
  /// For a scan, turns the parts' totals into running ones.
  GridOp prefixes;
};

/// A reduction is left reducing its parts' totals. A scan is left scanning each
/// part on its own, from the total before it.
SplitKernels splitLoop(LoopOp loop, const Split &split, bool rows,
                       ShapeEnvironment &env);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_TRANSFORMS_SPLIT_H
