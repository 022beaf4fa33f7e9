// Chooses the loops that become one kernel each.

#ifndef ARRJIT_LIB_COMPILER_NESTS_H
#define ARRJIT_LIB_COMPILER_NESTS_H

#include "arrjit/Conversion/KernelToLLVM.h"

namespace arrjit {

/// Marks as native the outermost loops whose steps are too small to be left to
/// the host, and moves their allocations out. The kernels must be scheduled.
void chooseNests(array::ProgramOp program, ShapeEnvironment &env,
                 const TargetInfo &target);

/// Fills in what a native loop sets and checks.
void describeNest(Nest &nest, array::ProgramOp program);

/// One past the number of the last variable that the program sets.
unsigned countVariables(array::ProgramOp program);

} // namespace arrjit

#endif // ARRJIT_LIB_COMPILER_NESTS_H
