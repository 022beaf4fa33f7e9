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

/// The address of `bytes` of guarded memory, for the argument at `position`.
/// The kernel's call fails with `message` if something goes past them.
llvm::Value *askForGuardedElement(Builder &builder, unsigned position,
                                  uint64_t bytes, llvm::StringRef message);

/// Once calls are inlined, makes each function hold the guards that they ask
/// for from its start to its end.
void holdGuards(llvm::Module &module);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_LINK_POINTERS_H
