// An outlined loop on a GPU. A group, or a lone thread, runs each of its units:
// all its threads compute the host's expressions, and so take the same path.

#ifndef ARRJIT_LIB_CODEGEN_GPU_OUTLINEDLOOP_H
#define ARRJIT_LIB_CODEGEN_GPU_OUTLINEDLOOP_H

#include "Common/LoopNest.h"
#include "Common/Strategy.h"

namespace arrjit::codegen::gpu {

/// Marks a step that the group's threads must all reach before any starts it.
constexpr llvm::StringLiteral barrierAttrName = "barrier";

/// For a kernel whose units one group of that size takes in turn.
Schedule scheduleInGroup(Candidate &candidate, unsigned groupSize);

/// The loops in or at `step` at whose tests a unit may be suspended.
int64_t pointsIn(mlir::Operation *step);

void configureLoop(array::WhileOp loop, ShapeEnvironment &env);

KernelCall emitLoop(const LoopNest &nest, mlir::Operation *module,
                    llvm::StringRef symbol);

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_OUTLINEDLOOP_H
