// What the passes that outline loops for a CPU and for a GPU share.

#ifndef ARRJIT_LIB_DIALECT_KERNEL_TRANSFORMS_OUTLINING_H
#define ARRJIT_LIB_DIALECT_KERNEL_TRANSFORMS_OUTLINING_H

#include "arrjit/Dialect/Kernel/Analysis/LoopCosts.h"

namespace arrjit::kernel {

/// Marks the loop `outlined`, and gives its allocations sizes that hold for all
/// its iterations. If a kernel cannot hold it, changes nothing and says why.
std::optional<llvm::StringRef> outline(array::WhileOp loop,
                                       ShapeEnvironment &env);

void remarkOn(array::WhileOp loop, const llvm::Twine &text);

} // namespace arrjit::kernel

#endif // ARRJIT_LIB_DIALECT_KERNEL_TRANSFORMS_OUTLINING_H
