// The loops and threads that a schedule puts around a kernel's element code.

#ifndef ARRJIT_LIB_CONVERSION_SKELETONS_H
#define ARRJIT_LIB_CONVERSION_SKELETONS_H

#include "Function.h"

namespace arrjit::lowering {

KernelCall emitCPUKernel(Function &function);
KernelCall emitGPUKernel(Function &function);

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_SKELETONS_H
