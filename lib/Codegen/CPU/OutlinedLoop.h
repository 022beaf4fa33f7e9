// An outlined loop on a CPU.

#ifndef ARRJIT_LIB_CODEGEN_CPU_OUTLINEDLOOP_H
#define ARRJIT_LIB_CODEGEN_CPU_OUTLINEDLOOP_H

#include "Common/LoopNest.h"

namespace arrjit::codegen::cpu {

void configureLoop(array::WhileOp loop, ShapeEnvironment &env);

/// For the nest's root, or a parallel loop that it launches.
KernelCall emitLoop(const LoopNest &nest, array::WhileOp loop,
                    mlir::Operation *module, llvm::StringRef symbol);

} // namespace arrjit::codegen::cpu

#endif // ARRJIT_LIB_CODEGEN_CPU_OUTLINEDLOOP_H
