// The passes in order, for the compiler and for arrjit-opt.

#ifndef ARRJIT_COMPILER_PIPELINE_H
#define ARRJIT_COMPILER_PIPELINE_H

namespace mlir {
class DialectRegistry;
class OpPassManager;
} // namespace mlir

namespace arrjit {

// Each of these takes the pass manager of a module of programs.

/// From the array stage to scheduled kernels.
void addKernelPasses(mlir::OpPassManager &passes);
/// From there to launches of functions in the device tier.
void addDevicePasses(mlir::OpPassManager &passes);
/// From there to functions in the LLVM dialect.
void addLLVMPasses(mlir::OpPassManager &passes);

/// Every dialect that a stage may hold.
void registerDialects(mlir::DialectRegistry &registry);
/// Makes the passes and these pipelines known by their names.
void registerPassesAndPipelines();

} // namespace arrjit

#endif // ARRJIT_COMPILER_PIPELINE_H
