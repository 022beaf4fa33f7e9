// How a GPU's group learns the fold of the groups before it, within one launch.

#ifndef ARRJIT_LIB_CONVERSION_CARRY_H
#define ARRJIT_LIB_CONVERSION_CARRY_H

#include "Team.h"

namespace arrjit::lowering {

/// Each point of the grid publishes its total. Those are the leaves of a tree
/// with 32 children to a node, and the fold before a point is a few siblings
/// from each level. The tree is fixed, so timing has no say in a sum's bits,
/// and no wait passes along more groups than the tree has levels.
class Carry {
public:
  Carry(Body &body, kernel::CarryOp op, Value thread);

  /// The group's point, in C order. Groups may start in any order, so they draw
  /// numbers: then each waits only for groups that are already running.
  Value drawPoint();
  /// Gives the op's results at that point.
  Values emit(Value point, const Frame &frame);

private:
  Value addressOf(Value node, int64_t word);
  void publish(Value node, ValueRange tuple);
  Values await(Value node);

  Body &body;
  Code &code;
  kernel::CarryOp op;
  Value thread;
  int64_t nodeBytes;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_CARRY_H
