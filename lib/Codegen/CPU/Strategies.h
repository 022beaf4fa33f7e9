// The CPU's strategies, and the choices that they share.

#ifndef ARRJIT_LIB_CODEGEN_CPU_STRATEGIES_H
#define ARRJIT_LIB_CODEGEN_CPU_STRATEGIES_H

#include "Common/Strategy.h"

namespace arrjit::codegen::cpu {

extern const StrategyTable strategies;
extern const Strategy serialStrategy, scalarStrategy, contractionStrategy,
    rowStrategy, tiledStrategy, columnStrategy, mapStrategy;

/// Shorter runs of elements would be mostly the lines at their ends, and cannot
/// be streamed as they are. They can be buffered, up to that many bytes.
constexpr int64_t streamingRun = 512, longestBuffered = 8 << 10;
/// A tile's sides must reach this for a transposing kernel to pay.
constexpr int64_t minTileSide = 4;

/// The skeleton, with the width of its vectors and the way of its stores.
Schedule withVectors(Candidate &candidate, Skeleton skeleton);

} // namespace arrjit::codegen::cpu

#endif // ARRJIT_LIB_CODEGEN_CPU_STRATEGIES_H
