// Chooses, for each call of an external function, the best of what is linked.

#ifndef ARRJIT_LIB_COMPILER_CALLS_H
#define ARRJIT_LIB_COMPILER_CALLS_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Support/Options.h"
#include "arrjit/Support/TargetInfo.h"

namespace arrjit {

/// Marks the calls that are `imported`, and those that need the `host`. One
/// that is inlined gets a `cost`, for kernel::costOf.
void placeCalls(array::ProgramOp program, const TargetInfo &target,
                const CompileOptions &options);

} // namespace arrjit

#endif // ARRJIT_LIB_COMPILER_CALLS_H
