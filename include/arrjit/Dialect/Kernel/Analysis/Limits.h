// The figures on which fusion and the strategies must agree.

#ifndef ARRJIT_DIALECT_KERNEL_ANALYSIS_LIMITS_H
#define ARRJIT_DIALECT_KERNEL_ANALYSIS_LIMITS_H

#include "arrjit/Support/TargetInfo.h"

namespace arrjit::kernel {

/// With fewer independent pieces than this, a CPU splits a long loop.
constexpr int64_t enoughCPUTasks = 16;
/// The columns whose accumulators a CPU keeps at once.
constexpr int64_t columnStrip = 1024;
/// A GPU's group can keep columns of this length in registers, and so read them
/// once.
constexpr int64_t longestColumnInRegisters = 2048;

/// Without shuffles, a row has at most this many threads, and each round
/// through local memory joins that many values.
constexpr unsigned threadsWithoutShuffles = 256, valuesPerRound = 16;
/// With shuffles: the most threads of a row, and of a column tile. A larger
/// tile would be alone in its multiprocessor, which idles at each barrier.
constexpr unsigned mostRowThreads = 1024, mostTileThreads = 512;

/// The most elements of local memory through which a group reduces one value.
constexpr unsigned localSlotsToReduce(const TargetInfo &target,
                                      bool alongRows) {
  if (!target.hasShuffles)
    return threadsWithoutShuffles + threadsWithoutShuffles / valuesPerRound;
  return alongRows ? mostRowThreads / target.subgroupSize : mostTileThreads;
}

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_ANALYSIS_LIMITS_H
