// What the passes that rewrite steps share.

#ifndef ARRJIT_DIALECT_ARRAY_TRANSFORMS_REWRITES_H
#define ARRJIT_DIALECT_ARRAY_TRANSFORMS_REWRITES_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Support/DType.h"

namespace arrjit::array {

/// The kind that has a scalar type's bits.
ScalarKind kindOf(mlir::Type scalar, bool isUnsigned = false);

/// Spares a copy of a buffer that only reads will use from now on. If a new
/// allocation starts as its copy, the buffer takes that one's place.
void forwardBuffer(mlir::Value buffer);

/// For a choice that is right either way. It becomes a guard only if another
/// variant could take the calls that this would refuse.
bool isLikely(ProgramOp program, ShapeEnvironment &env, const Expr &condition);

/// A number above those of all the variables so far.
unsigned unusedVariable(ProgramOp program, const ShapeEnvironment &env);

/// Numbers the variables in the order in which the program first names them,
/// which a loop relies on to tell its own from those around it.
void renumberVariables(ProgramOp program, ShapeEnvironment &env);

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_TRANSFORMS_REWRITES_H
