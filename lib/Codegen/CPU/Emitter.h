// The loops that the CPU's strategies are made of. Each call of a kernel takes
// a range of units, and runs vectors over them.

#ifndef ARRJIT_LIB_CODEGEN_CPU_EMITTER_H
#define ARRJIT_LIB_CODEGEN_CPU_EMITTER_H

#include "CPU/Memory.h"
#include "CPU/Strategies.h"
#include "Common/Reductions.h"

namespace arrjit::codegen::cpu {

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

  bool isShifted() const { return !skip.is(0) || (shifts && !stores.empty()); }
};

/// Marks a plain store whose vectors are shifted to line up with cache lines.
constexpr llvm::StringLiteral linedUpAttrName = "lined_up";

/// A range of the index that lanes run along.
struct Run {
  Expr lane;
  Value from, to;
  Interior interior;
  Streams streams;
};

/// A task of this many cycles is worth waking a thread for.
constexpr int64_t cyclesPerTask = 40'000;
/// How far ahead memory is asked for, where it comes in short runs.
constexpr int64_t elementsAhead = 512;

/// Whether the vectors of a grid or loop may start elsewhere than its index
/// does.
bool mayShiftVectors(mlir::Operation *root, const Schedule &schedule);
/// The loads of `root`'s own block that are dense along `lane`.
llvm::SmallVector<kernel::Access> denseLoadsOf(mlir::Operation *root,
                                               const Expr &lane);

/// Makes the choices for Emitter::runLanes over the last index of a grid or
/// loop.
void configureLanes(Configurator &c, mlir::Operation *root);
/// Makes those for the kernel as a whole. A unit runs its loops for this many
/// vectors.
void configureUnits(Configurator &c, int64_t vectorsPerUnit = 1);

class Emitter {
protected:
  explicit Emitter(KernelFunction &function)
      : function(function), builder(function.builder), grid(function.grid),
        space(kernel::Space::of(grid)), width(function.schedule.width),
        memory(makeMemory(function)), vectorizer(function, *memory) {}

  using Step = llvm::function_ref<void(const LaneContext &)>;
  using UnitRun =
      llvm::function_ref<void(const LaneContext &, Value first, Value last)>;

  /// Ends the kernel.
  Work finish(const Expr &units);
  /// Roughly what a launch takes, times the width so that it is a polynomial.
  Expr cycles();

  // These two give the number of units.
  Expr forEachUnit(const kernel::Space &outer, const Expr &unitsPerRun,
                   UnitRun run);
  Expr forEachStrip(const kernel::Space &outer, const Expr &strip, UnitRun run);
  void runLanes(mlir::Operation *root, const LaneContext &context, Value from,
                Value to, Reductions &reductions, Step step);
  LaneContext edgeContext(const LaneContext &context, const Expr &lane,
                          Value first, Value to, bool overlaps);
  /// Asks for what `root`'s loads will read once `index` has grown by
  /// `distance`, or else some way further along the lanes.
  void prefetch(mlir::Operation *root, const LaneContext &lanes,
                const Expr &index,
                const std::optional<Expr> &distance = std::nullopt);

  Value number(int64_t value) {
    return builder.integer(value, builder.getI64Type());
  }

  KernelFunction &function;
  VectorBuilder &builder;
  kernel::GridOp grid;
  kernel::Space space;
  unsigned width;
  std::unique_ptr<Memory> memory;
  Vectorizer vectorizer;

private:
  void runOverlapping(const Run &run, const LaneContext &context, Step step);
  void runWithMasks(const Run &run, const LaneContext &context,
                    Reductions &reductions, Step step);
  void prefetchStores(const Run &run, const LaneContext &context, Value at,
                      int64_t lines);
};

} // namespace arrjit::codegen::cpu

#endif // ARRJIT_LIB_CODEGEN_CPU_EMITTER_H
