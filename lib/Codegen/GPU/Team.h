// The GPU threads that share one row, and how they pass values around.

#ifndef ARRJIT_LIB_CODEGEN_GPU_TEAM_H
#define ARRJIT_LIB_CODEGEN_GPU_TEAM_H

#include "Common/Reductions.h"
#include "GPU/LocalArray.h"

namespace arrjit::codegen::gpu {

/// Between a scalar and the i32s that hold its bits, lowest first.
Values splitIntoWords(VectorBuilder &builder, Value value);
Value joinWords(VectorBuilder &builder, ValueRange words, Type type);

/// `size` threads of a group, each `spacing` after the last. Every thread of
/// the group must reach each of these calls.
class Team {
public:
  Team(KernelFunction &function, Value thread, unsigned size,
       unsigned groupSize, unsigned spacing = 1)
      : builder(function.builder), thread(thread), span(size * spacing),
        groupSize(groupSize), spacing(spacing),
        subgroup(function.target.hasShuffles ? function.target.subgroupSize
                                             : 1) {}

  struct Reduced {
    /// For a scan, the totals of runs of the threads before this one, nearest
    /// first. They are one value unless the combiner rounds.
    llvm::SmallVector<Values, 1> before;
    Values all;
  };
  Reduced reduce(const Accumulator &accumulator, Values mine, bool scans);
  /// Groups the members from left to right. With shuffles, they must fit in a
  /// subgroup.
  Values reduceInOrder(const Accumulator &accumulator, Values mine);

private:
  Value shuffle(Value value, Value lane);
  void joinPairs(const Accumulator &accumulator, unsigned distance, bool scans,
                 Reduced &state);
  void joinThroughMemory(const Accumulator &accumulator, unsigned distance,
                         unsigned count, bool scans, Reduced &state);

  VectorBuilder &builder;
  Value thread;
  unsigned span, groupSize, spacing;
  /// The threads that can reach one another's registers.
  unsigned subgroup;
};

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_TEAM_H
