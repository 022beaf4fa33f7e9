// Element code goes on after a failed check, with a flag that switches off the
// rest. Scalar code is much faster with a branch in place of each such flag.

#ifndef ARRJIT_DIALECT_KERNEL_TRANSFORMS_TAILDUPLICATION_H
#define ARRJIT_DIALECT_KERNEL_TRANSFORMS_TAILDUPLICATION_H

#include "arrjit/Dialect/Kernel/IR/Kernel.h"

namespace arrjit::kernel {

/// In each innermost loop of element code, gives both sides of a branch that
/// reports their own copy of the rest of the iteration. LLVM then knows the
/// flags in each copy, and little remains of those that follow a report.
void duplicateTailsOfChecks(GridOp grid);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_TRANSFORMS_TAILDUPLICATION_H
