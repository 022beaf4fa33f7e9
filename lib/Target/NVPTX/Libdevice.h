// NVIDIA's math library, which comes as LLVM bitcode.

#ifndef ARRJIT_LIB_TARGET_NVPTX_LIBDEVICE_H
#define ARRJIT_LIB_TARGET_NVPTX_LIBDEVICE_H

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace arrjit::target {

/// Inlines libdevice's code for each scalar arrjit.math call. The file is
/// looked for only if there is such a call.
void linkLibdevice(llvm::Module &module, llvm::TargetMachine &machine,
                   unsigned computeCapability, bool fastmath);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_NVPTX_LIBDEVICE_H
