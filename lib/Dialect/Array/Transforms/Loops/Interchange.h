// Moves a loop that must run in order inside an axis along which its array
// statements are independent, as the columns of a recurrence over rows are.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_INTERCHANGE_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_INTERCHANGE_H

#include "LoopContext.h"

namespace arrjit::array::loops {

/// The tests that need no statements: that the loop cannot fail or end early,
/// and leaves nothing but its stores.
bool mayInterchange(ForOp loop, LoopContext &context);

/// Gives the new loop around `loop`, whose iterations are independent, or null.
/// Each takes one index of the axis if `strip` is 1, and else enough of them
/// for a statement to have about `strip` elements.
ForOp interchange(ForOp loop, LoopContext &context, int64_t strip);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_INTERCHANGE_H
