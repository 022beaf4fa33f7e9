// The lowering of emitted kernels to the LLVM dialect.

#ifndef ARRJIT_CONVERSION_DEVICETOLLVM_PASSES_H
#define ARRJIT_CONVERSION_DEVICETOLLVM_PASSES_H

#include "arrjit/Dialect/Array/IR/ProgramPass.h"

namespace arrjit {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION_CONVERTDEVICETOLLVM
#include "arrjit/Conversion/DeviceToLLVM/Passes.h.inc"

} // namespace arrjit

#endif // ARRJIT_CONVERSION_DEVICETOLLVM_PASSES_H
