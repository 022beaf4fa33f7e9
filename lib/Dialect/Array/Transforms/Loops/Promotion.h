// Rewrites of a loop's memory that remove false dependences.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_PROMOTION_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_PROMOTION_H

#include "LoopContext.h"

namespace arrjit::array::loops {

/// Scalar replacement. An element that every iteration changes, or that one
/// stores and the next loads, becomes a number that the loop carries. With
/// `mayCopy`, what a later iteration overwrites is read from a copy.
void promoteElements(ForOp loop, LoopContext &context, bool mayCopy = false);

/// Moves into a loop each scratch array that an iteration fills before it uses
/// it, and out of all loops each constant table.
void privatizeArrays(LoopContext &context);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_PROMOTION_H
