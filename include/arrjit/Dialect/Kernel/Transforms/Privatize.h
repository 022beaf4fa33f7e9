// Lets a CPU's threads share a kernel's updates. Each part of the kernel
// updates its own copy of the array, and the copies are merged afterwards.

#ifndef ARRJIT_DIALECT_KERNEL_TRANSFORMS_PRIVATIZE_H
#define ARRJIT_DIALECT_KERNEL_TRANSFORMS_PRIVATIZE_H

#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"

namespace arrjit::kernel {

/// The number of the kernel's updates, and of the elements that they may reach.
struct UpdateCounts {
  Expr updates, elements;
};

/// Nothing unless the kernel has updates, and they may be made in any order.
std::optional<UpdateCounts> countPrivatizable(GridOp grid,
                                              ShapeEnvironment &env);

/// Makes `grid` a grid of at most that many parts, and at least one, with loops
/// inside. Gives the kernels that merge the copies.
llvm::SmallVector<GridOp> privatizeUpdates(GridOp grid, const Expr &parts,
                                           ShapeEnvironment &env);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_TRANSFORMS_PRIVATIZE_H
