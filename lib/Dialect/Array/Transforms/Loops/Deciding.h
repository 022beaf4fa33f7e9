// Folds the comparisons, minima and maxima that ranges decide. That removes
// checks, and the tests for negative indices.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_DECIDING_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_DECIDING_H

#include "arrjit/Dialect/Array/Analysis/Variables.h"

namespace arrjit::array::loops {

/// In the expressions that have one of the `variables`.
void foldDecided(ProgramOp program, ShapeEnvironment &env,
                 const VariableSet &variables);

/// Where a branch narrows the range of a counter, as `if i > 0` does, or an
/// inner loop does by having an iteration.
void foldAlongPaths(ProgramOp program, VariablePool &pool);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_DECIDING_H
