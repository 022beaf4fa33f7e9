// The commonest float32 functions as straight-line code.

#ifndef ARRJIT_LIB_TARGET_CPU_INLINEMATH_H
#define ARRJIT_LIB_TARGET_CPU_INLINEMATH_H

#include "Builtins.h"

namespace arrjit::target {

/// The code for an arrjit.math call, or null if there is none. It is fast only
/// with an FMA instruction.
llvm::Value *expandMath(Builder &builder, llvm::CallInst &call);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_CPU_INLINEMATH_H
