// A module of kernels as OpenCL C: a statement for each instruction, and a
// label for each block.

#ifndef ARRJIT_LIB_TARGET_OPENCLC_PRINTER_H
#define ARRJIT_LIB_TARGET_OPENCLC_PRINTER_H

#include "arrjit/Target/Target.h"

namespace arrjit::target::opencl {

/// The mangled name of a function that the text defines. It returns its uint.
constexpr const char *opaqueFunction = "_Z6opaquej";

/// The module must hold only what the back end supports.
Code printModule(const llvm::Module &module, bool allowsContraction);

} // namespace arrjit::target::opencl

#endif // ARRJIT_LIB_TARGET_OPENCLC_PRINTER_H
