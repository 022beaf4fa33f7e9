// A loop of the program's own as one kernel, which computes the host's
// expressions itself and calls the kernels inside it.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_OUTLINEDLOOP_H
#define ARRJIT_LIB_CODEGEN_COMMON_OUTLINEDLOOP_H

#include "Common/KernelFunction.h"
#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"

namespace arrjit::codegen {

/// Asks all that the emitter must know. The kernels inside are configured
/// first.
void configureOutlinedLoop(array::WhileOp loop, ShapeEnvironment &env);

struct OutlinedLoop {
  kernel::LoopInterface interface;
  /// Zeroed int64s, or null if there is nothing to tell the host. The first
  /// counts from 1 the check that failed, and the rest are the reported
  /// variables.
  mlir::Value state;
  /// Of the kernels inside it.
  llvm::DenseMap<mlir::Operation *, KernelCall> calls{};
};

KernelCall emitOutlinedLoop(const OutlinedLoop &outlined,
                            mlir::Operation *module, llvm::StringRef symbol);

/// Whether a kernel of an outlined loop is written out in it.
bool isInlined(kernel::GridOp grid);

/// Roughly the instructions of all the loops of one launch.
Expr workOfLoops(kernel::GridOp grid);
/// The same for one iteration of a `kernel.loop` or an `scf.for`, without the
/// loops inside it.
int64_t costOfIteration(mlir::Operation *loop);

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_OUTLINEDLOOP_H
