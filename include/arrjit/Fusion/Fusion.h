// Turns a program's array values into kernels.

#ifndef ARRJIT_FUSION_FUSION_H
#define ARRJIT_FUSION_FUSION_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Support/TargetInfo.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit {

/// Replaces every op on array values by `kernel.grid`s. A value is computed
/// where it is used, unless that would be wrong or slow: then it gets a
/// temporary, whose `array.alloc` says why.
void fuse(array::ProgramOp program, ShapeEnvironment &env,
          const TargetInfo &target);

} // namespace arrjit

#endif // ARRJIT_FUSION_FUSION_H
