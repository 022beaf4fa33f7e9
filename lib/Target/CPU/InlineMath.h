// The commonest math functions as straight-line code.

#ifndef ARRJIT_LIB_TARGET_CPU_INLINEMATH_H
#define ARRJIT_LIB_TARGET_CPU_INLINEMATH_H

#include "Builtins.h"

namespace arrjit::target {

/// The code for an arrjit.math call. It is fast only with an FMA instruction.
/// `library` builds the call of a library, for what has no code here.
llvm::Value *expandMath(Builder &builder, llvm::CallInst &call,
                        llvm::function_ref<llvm::Value *()> library);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_CPU_INLINEMATH_H
