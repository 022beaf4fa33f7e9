// How long a CPU kernel may run between two chances to stop it.

#ifndef ARRJIT_LIB_CONVERSION_WORK_H
#define ARRJIT_LIB_CONVERSION_WORK_H

#include "arrjit/Dialect/Kernel/IR/Kernel.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit::lowering {

/// Whether `count` is at most `most` in every call that this variant serves.
/// It may add a guard to that end, if the program around `loop` allows it.
bool isSurelyAtMost(mlir::Operation *loop, const Expr &count, int64_t most,
                    ShapeEnvironment &env);

/// Whether one unit may take longer than a request to stop should wait.
bool mayHaveLongUnits(kernel::GridOp grid, ShapeEnvironment &env);

/// Roughly the instructions that the kernel's loops would take, with no lanes.
Expr workOfLoops(kernel::GridOp grid);

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_WORK_H
