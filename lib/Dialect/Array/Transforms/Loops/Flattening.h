// A loop's body as a straight line of array ops.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_FLATTENING_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_FLATTENING_H

#include "ErrorRecord.h"
#include "LoopContext.h"

namespace arrjit::array::loops {

/// Merges the scalar steps, with their branches and loops, into as few maps as
/// it can. Fails if an array statement is under a branch or in a loop, or
/// depends on a variable that the body sets. The loop must carry no variables.
bool flattenBody(ForOp loop, LoopContext &context, ErrorRecord &errors);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_FLATTENING_H
