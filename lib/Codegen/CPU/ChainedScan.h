// How the parts of a long scan pass their totals on, within one launch. Each is
// reduced from memory, and then scanned while it is still in the cache.

#ifndef ARRJIT_LIB_CODEGEN_CPU_CHAINEDSCAN_H
#define ARRJIT_LIB_CODEGEN_CPU_CHAINEDSCAN_H

#include "Common/Reductions.h"

namespace arrjit::codegen::cpu {

/// Node k is a mark that it has been written, and then the prefix before point
/// k. The first point needs none, and its place counts the points drawn.
class ChainedScan {
public:
  ChainedScan(Vectorizer &vectorizer, kernel::LookBackOp op)
      : vectorizer(vectorizer), builder(vectorizer.builder), op(op),
        nodes(vectorizer.function.pointerTo(op.getBuffer())) {}

  /// Whichever units a thread was given, it takes the next point. Then it waits
  /// only for threads that are at work.
  Value drawPoint() {
    return builder.atomicAdd(nodes, builder.integer(1, builder.getI64Type()));
  }

  /// Gives the op's results at that point.
  Values emit(Value point, Value isFirst, Value isLast);

private:
  Value nodeAt(Value point) {
    return builder.offsetBy(
        nodes,
        builder.mul(point, kernel::lookBackBytes(op.getInputs().getTypes())));
  }
  Values await(Value node, ValueRange like);
  void publish(Value node, ValueRange state);
  Values placesIn(Value node, ValueRange state);

  static constexpr unsigned markBytes = 4;

  Vectorizer &vectorizer;
  VectorBuilder &builder;
  kernel::LookBackOp op;
  Value nodes;
};

} // namespace arrjit::codegen::cpu

#endif // ARRJIT_LIB_CODEGEN_CPU_CHAINEDSCAN_H
