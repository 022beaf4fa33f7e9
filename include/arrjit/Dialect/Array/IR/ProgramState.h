// Reading and changing the state in a program's attributes.

#ifndef ARRJIT_DIALECT_ARRAY_IR_PROGRAMSTATE_H
#define ARRJIT_DIALECT_ARRAY_IR_PROGRAMSTATE_H

#include "arrjit/Dialect/Array/IR/Array.h"

namespace arrjit::array {

// Each gives the defaults if the program has no such attribute.
const TargetInfo &targetOf(ProgramOp program);
const Options &optionsOf(ProgramOp program);
const kernel::Overrides &overridesOf(ProgramOp program);

/// The target that runs a kernel: the program's, unless it is a host call.
const TargetInfo &targetOf(kernel::GridOp grid);

ShapeEnvironment loadEnvironment(ProgramOp program);
void storeEnvironment(ProgramOp program, const ShapeEnvironment &env);

/// Throws the error for an override that nothing in the program has taken,
/// unless they are optional. `what` could have taken it, as in "loop".
void refuseOverride(ProgramOp program, llvm::StringRef what,
                    llvm::StringRef word);

/// Nothing is said twice of one line.
void addRemark(ProgramOp program, plan::Remark remark);

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_IR_PROGRAMSTATE_H
