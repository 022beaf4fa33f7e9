// A loop as array ops with one more axis.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_LIFTING_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_LIFTING_H

#include "LoopContext.h"

namespace arrjit::array::loops {

struct LiftOptions {
  /// Whether the loop could be marked `parallel` instead. That suits it better
  /// if lifting would leave long, independent inner loops to run in order.
  bool hasAlternative = false;
  /// Whether to copy an array whose elements are read and later overwritten.
  bool mayCopy = false;
  /// Whether its iterations are already known to be independent.
  bool isIndependent = false;
};

/// Replaces a loop and those inside it, or leaves it as it was and notes why.
/// `loop` may then be another op.
bool liftLoop(ForOp &loop, LoopContext &context,
              const LiftOptions &options = {});

/// The same for a loop in order, whose statements are independent along an
/// axis. That axis goes outside, and the loop inside each of its elements.
bool liftAround(ForOp &loop, LoopContext &context);

/// Puts a `parallel` loop around such a loop, over strips of that axis with
/// about `strip` elements of a statement in each.
bool cutIntoStrips(ForOp &loop, LoopContext &context, int64_t strip);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_LIFTING_H
