// The look-back scan: a group learns the prefix of those before it, within one
// launch.

#ifndef ARRJIT_LIB_CODEGEN_GPU_LOOKBACK_H
#define ARRJIT_LIB_CODEGEN_GPU_LOOKBACK_H

#include "GPU/Team.h"

namespace arrjit::codegen::gpu {

/// Each point of the grid publishes its total. Those are the leaves of a tree
/// with 32 children to a node, and the prefix before a point is a few siblings
/// from each level. The tree is fixed, so timing has no say in a sum's bits,
/// and no wait passes along more groups than the tree has levels.
class LookBack {
public:
  LookBack(Vectorizer &vectorizer, kernel::LookBackOp op, Value thread);

  /// The group's point, in C order. Groups may start in any order, so they draw
  /// numbers: then each waits only for groups that are already running.
  Value drawPoint();
  /// Gives the op's results at that point. `meanwhile` runs once the group's
  /// total is out, while the earlier ones arrive.
  Values emit(Value point, const LaneContext &context,
              llvm::function_ref<void()> meanwhile);

private:
  Value addressOf(Value node, int64_t word);
  void publish(Value node, ValueRange tuple);
  Values await(Value node);

  Vectorizer &vectorizer;
  VectorBuilder &builder;
  kernel::LookBackOp op;
  Value thread;
  int64_t nodeBytes;
};

/// The terms of a group's part, which wait in local memory. Each thread scans a
/// run of them there, so that the threads meet once and not at every step.
class LocalScan {
public:
  LocalScan(Vectorizer &vectorizer, kernel::LookBackOp op, Value thread);

  /// These take a vector of the schedule's width, from `first` on.
  void put(Value first, ValueRange terms) const;
  /// The prefixes from the part's start of one scan's values: `count` of them,
  /// from `value` on.
  Values get(Value first, const Accumulator &accumulator, size_t value,
             size_t count) const;
  /// Comes between the two. Gives the total of the terms, in order.
  Values scan();

private:
  Value placesOf(Value first) const;

  Vectorizer &vectorizer;
  VectorBuilder &builder;
  kernel::LookBackOp op;
  Value thread;
  unsigned width, run;
  /// After each run is what it still lacks of the prefix before it. That also
  /// keeps the runs in different banks.
  llvm::SmallVector<LocalArray> arrays;
};

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_LOOKBACK_H
