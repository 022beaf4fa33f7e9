// Keeping a C function within the one element that a `T *p` points at.

#ifndef ARRJIT_LIB_TARGET_LINK_POINTERS_H
#define ARRJIT_LIB_TARGET_LINK_POINTERS_H

#include "Builtins.h"

namespace arrjit::target {

constexpr llvm::StringLiteral guardName = "arrjit.guard";

enum class Reach : uint8_t {
  Within,
  /// It indexes an array inside the element, or hands the pointer on.
  Unknown,
  /// It treats the pointer as an array's.
  Beyond,
};

/// How far from a pointer parameter its function accesses memory.
Reach findReach(llvm::Argument &parameter, llvm::Type *element);

// These write a call's use of a runtime::Guard. `callee` is not zero, and is
// the same for all calls of one function.

/// Stands for the guard of this number.
llvm::Value *askForGuard(Builder &builder, unsigned number);
llvm::Value *endOfElement(Builder &builder, llvm::Value *guard);
void noteCallee(Builder &builder, llvm::Value *guard, uint64_t callee);
llvm::Value *wasOverrun(Builder &builder, llvm::Value *guard, uint64_t callee);

/// Once calls are inlined, makes each function hold the guards that they ask
/// for from its start to its end.
void holdGuards(llvm::Module &module);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_LINK_POINTERS_H
