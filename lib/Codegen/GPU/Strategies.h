// A GPU's strategies, and the choices that they share. No barrier stands under
// a condition that differs within a group: a thread with no work repeats
// another's, and stores nothing.

#ifndef ARRJIT_LIB_CODEGEN_GPU_STRATEGIES_H
#define ARRJIT_LIB_CODEGEN_GPU_STRATEGIES_H

#include "Common/Strategy.h"

namespace arrjit::codegen::gpu {

extern const StrategyTable strategies;
extern const Strategy serialStrategy, scalarStrategy, matrixStrategy,
    contractionStrategy, stagedStrategy, coarsenedStrategy, rowStrategy,
    tiledStrategy, mapStrategy, coarsenedColumnsStrategy, blockStridedStrategy;

/// The widest access that a thread can make.
constexpr unsigned accessBytes = 16;
/// An element this costly hides its own loads, and is large to repeat.
constexpr int64_t heavyWork = 300;
/// The same for elements of 8 bytes, whose math takes far more registers.
constexpr int64_t heavyWideWork = 80;
/// An element this cheap can be repeated many times over.
constexpr int64_t lightWork = 40;
/// From this many elements on, a kernel is worth narrower classes of shapes.
constexpr int64_t largeKernel = 1 << 22;
/// The threads to a part of a look-back scan.
constexpr unsigned lookBackGroupSize = 256;

/// The elements that a thread would take side by side, if they were aligned.
unsigned widthFor(const KernelFeatures &features);
bool scans(const KernelFeatures &features);
/// The longest extent that a loop's lanes would run along.
Expr longestRun(const KernelFeatures &features);
/// Whether the kernel is worth narrower classes of shapes.
bool isLarge(Candidate &candidate);
/// Whether long loops in order are spread over too few points to fill the
/// device.
bool lacksThreads(Candidate &candidate);
/// The steps of its own loops that a thread takes at once.
unsigned stepsFor(Candidate &candidate, unsigned width);
/// Whether that many lanes of the grid's last axis make whole wide accesses.
bool isAligned(Candidate &candidate, unsigned width);
/// Whether a team of threads should take each of some neighbouring columns.
bool wantsColumnTiles(Candidate &candidate);

/// `preferred`, unless the overrides or the target say otherwise.
unsigned minBlocksFor(const Candidate &candidate, unsigned preferred);
/// A schedule in which each thread runs its own points and their loops.
Schedule mapSchedule(Candidate &candidate, Skeleton skeleton, unsigned width,
                     unsigned minBlocks = 0);

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_STRATEGIES_H
