// A CPU kernel: each call takes a range of units, and runs vectors over them.

#ifndef ARRJIT_LIB_CONVERSION_CPUKERNEL_H
#define ARRJIT_LIB_CONVERSION_CPUKERNEL_H

#include "Folds.h"

namespace arrjit::lowering {

/// Bounds the stack that tiles, kept rows and column accumulators take.
constexpr int64_t scratchBytes = 64 << 10;

/// The length, in whole vectors, of pieces that cut `extent` into `count`.
inline Expr evenly(const Expr &extent, const Expr &count, int64_t width) {
  return width * max(1, ceilDiv(ceilDiv(extent, width), max(count, 1)));
}

/// The part of a run of the lane index that needs no masks or border tests.
struct Interior {
  ExprList assumed;
  Expr from, to;
};

/// Stores that can bypass the cache together, since they line up together.
struct Streams {
  llvm::SmallVector<mlir::Operation *> stores;
  /// The lanes from the lane index's value to the next cache line.
  Expr skip;
  /// False if the vectors must stay where they fall, lined up or not.
  bool shifts = true;

  bool isShifted() const { return shifts && !stores.empty(); }
};

/// A range of the index that lanes run along.
struct Run {
  Expr lane;
  Value from, to;
  Interior interior;
  Streams streams;
};

class ColumnFolds;

class CPUKernel {
public:
  explicit CPUKernel(Function &function)
      : function(function), code(function.code), grid(function.grid),
        space(kernel::Space::of(grid)), width(function.schedule.width),
        memory(makeCPUMemory(function)), body(function, *memory) {}

  KernelCall emit();

private:
  using Step = llvm::function_ref<void(const Frame &)>;
  using UnitRun =
      llvm::function_ref<void(const Frame &, Value first, Value last)>;

  // The skeletons, in CPUSkeletons.cpp. Each gives its number of units.
  Expr emitMap();
  Expr emitRows();
  Expr emitColumns();
  Expr emitTiles();
  Expr forEachRowOfStrips(bool keepsRowsWhole, UnitRun runRow);
  Values emitLanedLoop(kernel::LoopOp loop, const Frame &frame);
  void prefetchInRow(kernel::LoopOp loop, const Frame &lanes);
  void walkColumns(ColumnFolds &columns, kernel::LoopOp loop,
                   const Frame &frame, Value from, Value to);
  Expr cycles();
  /// In CPUCarry.cpp.
  Expr emitCarriedRows(kernel::CarryOp carry);

  // The loops that they are made of, in CPULoops.cpp.
  Expr forEachUnit(const kernel::Space &outer, const Expr &unitsPerRun,
                   UnitRun run);
  Expr forEachStrip(const kernel::Space &outer, const Expr &strip, UnitRun run);
  void runLanes(mlir::Operation *root, const Frame &frame, Value from, Value to,
                Folds &folds, Step step);
  void runOverlapping(const Run &run, const Frame &frame, Step step);
  void runWithMasks(const Run &run, const Frame &frame, Folds &folds,
                    Step step);
  void prefetchStores(const Run &run, const Frame &frame, Value at,
                      int64_t lines);
  bool mayOverlap(mlir::Operation *root);
  Frame edgeFrame(const Frame &frame, const Expr &lane, Value first, Value to,
                  bool overlaps);
  /// Asks for what `root`'s loads will read once `index` has grown by
  /// `distance`, or else some way further along the lanes.
  void prefetch(mlir::Operation *root, const Frame &lanes, const Expr &index,
                const std::optional<Expr> &distance = std::nullopt);

  Value number(int64_t value) { return code.integer(value, code.getI64Type()); }

  Function &function;
  Code &code;
  kernel::GridOp grid;
  kernel::Space space;
  unsigned width;
  std::unique_ptr<Memory> memory;
  Body body;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_CPUKERNEL_H
