// The passes over kernels that choose no schedule. Passes.td describes each.

#ifndef ARRJIT_DIALECT_KERNEL_TRANSFORMS_PASSES_H
#define ARRJIT_DIALECT_KERNEL_TRANSFORMS_PASSES_H

#include "arrjit/Dialect/Array/IR/ProgramPass.h"

namespace arrjit::kernel {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "arrjit/Dialect/Kernel/Transforms/Passes.h.inc"

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_TRANSFORMS_PASSES_H
