// A loop of the program's own can be one kernel, which calls those inside it.
// These are the questions about it that the kinds of target share.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_OUTLINEDLOOP_H
#define ARRJIT_LIB_CODEGEN_COMMON_OUTLINEDLOOP_H

#include "Common/KernelFunction.h"
#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"

#include "llvm/ADT/MapVector.h"

namespace arrjit::codegen {

/// Keeps an allocation of an outlined loop on the stack or in local memory, if
/// no reference takes it and its size is a constant that fits. `room` shrinks.
void putInKernel(array::AllocOp alloc, device::Space space, int64_t largest,
                 int64_t &room);
bool liesInKernel(Value buffer);
device::Space spaceOf(Value buffer, const TargetInfo &target);

/// The buffers from outside the loop that nothing else which it writes
/// overlaps, each with whether it writes that one.
llvm::MapVector<Value, bool> separateBuffers(array::WhileOp loop,
                                             ShapeEnvironment &env);

/// Roughly the instructions of all the loops of one launch.
Expr workOfLoops(kernel::GridOp grid);
/// The same for one iteration of a `kernel.loop` or an `scf.for`, without the
/// loops inside it.
int64_t costOfIteration(mlir::Operation *loop);

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_OUTLINEDLOOP_H
