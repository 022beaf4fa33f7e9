// What the choice of a schedule depends on.

#ifndef ARRJIT_DIALECT_KERNEL_ANALYSIS_FEATURES_H
#define ARRJIT_DIALECT_KERNEL_ANALYSIS_FEATURES_H

#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"

namespace arrjit::kernel {

/// For a kernel whose best axes have been put last.
struct KernelFeatures {
  struct Loop {
    /// The number of iterations; for a part of a split loop, of a whole part.
    Expr length;
    Expr laneExtent;
    bool reduces = false;
    /// Also true of one that reduces a part of a scan in order.
    bool scans = false;
    bool isPart = false;
    bool isOrdered = false;
    /// Of all the values that it scans.
    unsigned tupleBytes = 0;
  };

  std::vector<Expr> grid;
  std::vector<Loop> loops;
  /// The price of the loops' accesses with lanes along the grid, or the loops.
  int64_t costAlongGrid = 0;
  int64_t costAlongLoops = 0;
  /// Instructions for one element.
  int64_t work = 0;
  /// In bytes: the smallest step of any dense access, the widest access, and
  /// the widest value.
  unsigned narrowestStep = 4;
  unsigned widestAccess = 4;
  unsigned widestValue = 4;
  Expr storedBytes;
  /// Whether it stores into an argument just past where it loads from another,
  /// if only the last 12 bits of an address count.
  Expr storesJustAhead = 0;
  int64_t accesses = 0;
  /// Whether some access is not dense along the index nearest to it.
  bool gathers = false;
  /// Whether a CPU's math library gathers from a table for some function.
  bool looksUp = false;
  /// Whether it stores records of a size that is no power of two.
  bool storesOddRecords = false;
  /// Whether one array is loaded at several places for each point.
  bool isStencil = false;
  /// Whether its element code has a loop of any kind, and a counted one.
  bool hasElementLoop = false;
  bool hasCountedLoop = false;
  /// Whether it has a counted or an ordered loop, which neither lanes nor parts
  /// can share, and the instructions inside all those.
  bool isSequential = false;
  int64_t sequentialWork = 0;
  /// The gathers and scatters inside counted loops.
  int64_t gathersInLoops = 0;
  bool hasInnerLoop = false;
  bool hasUpdate = false;
  bool hasLookBack = false;
  /// Whether the target has no atomic form of some update.
  bool needsOrder = false;
  /// Whether its one update is a sum, into memory that nothing else touches.
  bool onlyAdds = false;
  /// Whether a load is dense along the grid's last axis but one, not the last.
  bool transposes = false;
  /// Whether a loop reads new memory at each step for each point of the grid.
  bool walksColumns = false;
  /// Whether the loops only reduce the totals of parts, which are few.
  bool reducesParts = false;

  Expr longestLoop() const;
};

KernelFeatures featuresOf(GridOp grid, const TargetInfo &target,
                          ShapeEnvironment &env);

/// Whether a call must run where it stands, once for each index.
bool hasPinnedCall(GridOp grid);
/// Whether one thread must make some calls, in C order.
bool hasOrderedCall(GridOp grid);
bool hasUpdate(GridOp grid);
/// Whether a loop's results or its scans' depend on how the terms are grouped.
bool reducesFloats(LoopOp loop);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_ANALYSIS_FEATURES_H
