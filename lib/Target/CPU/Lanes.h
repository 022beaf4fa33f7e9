// Applying a function of scalars to the lanes of vectors.

#ifndef ARRJIT_LIB_TARGET_CPU_LANES_H
#define ARRJIT_LIB_TARGET_CPU_LANES_H

#include "Builtins.h"

namespace arrjit::target {

using Routine =
    llvm::function_ref<llvm::Value *(llvm::ArrayRef<llvm::Value *>)>;

/// Builds a loop that runs `routine` for each lane that `mask` enables, or for
/// all if it is null. `result` is the vector type that it gives.
llvm::Value *applyPerLane(Builder &builder, llvm::Type *result,
                          llvm::ArrayRef<llvm::Value *> arguments,
                          llvm::Value *mask, Routine routine);

/// Builds a vector copy of `function`'s body, with its branches as masks. Gives
/// null if it has a loop, a store or a call that might have effects.
llvm::Value *widenFunction(Builder &builder, llvm::Function &function,
                           llvm::ArrayRef<llvm::Value *> arguments,
                           llvm::Value *mask);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_CPU_LANES_H
