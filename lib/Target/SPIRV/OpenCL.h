// OpenCL C's built-in functions, which the back end knows by mangled name.

#ifndef ARRJIT_LIB_TARGET_SPIRV_OPENCL_H
#define ARRJIT_LIB_TARGET_SPIRV_OPENCL_H

namespace llvm {
class Module;
} // namespace llvm

namespace arrjit::target {

/// Replaces the arrjit.* declarations of a scalarised module, and the
/// intrinsics that LLVM would turn into more than OpenCL 1.2 has.
void lowerToOpenCLBuiltins(llvm::Module &module);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_SPIRV_OPENCL_H
