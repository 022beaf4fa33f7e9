// A strategy is one skeleton on one kind of target. It matches a kernel, makes
// the choices for its ops, and emits it.
//
// No heuristic may look at the number of a CPU's threads, at the group size
// that a caller asks for or, for a reduction, at alignment, since those must
// not change a sum's bits.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_STRATEGY_H
#define ARRJIT_LIB_CODEGEN_COMMON_STRATEGY_H

#include "Common/KernelFunction.h"
#include "arrjit/Dialect/Kernel/Analysis/Features.h"
#include "arrjit/Dialect/Kernel/Transforms/Split.h"

namespace arrjit::codegen {

using kernel::KernelFeatures;
using kernel::Split;

/// Forced splits are tiny, so that small tests cross several parts.
constexpr int64_t forcedPartLength = 64;

/// A kernel that has no schedule yet.
struct Candidate {
  Candidate(kernel::GridOp grid, ShapeEnvironment &env);

  /// Whether the overrides name this skeleton, or else it is likely to gain.
  bool wants(Skeleton skeleton, const Expr &gains = 1) const;
  /// Gives `parts`, if the overrides say so or else the loop is worth cutting.
  std::optional<Split> splitIf(const Expr &isShortOfWork, const Expr &length,
                               const Split &parts) const;
  /// Whether it has the form of a transpose, with sides that reach `minSide`.
  bool wantsTiles(int64_t minSide) const;

  kernel::GridOp grid;
  const TargetInfo &target;
  const kernel::Overrides &overrides;
  ShapeEnvironment &env;
  KernelFeatures features;
  /// Whether lanes will run along its loops, and not along the grid.
  bool rows = false;
};

struct Match {
  Schedule schedule;
  /// If set, the schedule is for the parts of the kernel's one loop.
  std::optional<Split> split;
};

/// A kernel that has its schedule and its last ops.
struct Configurator {
  Configurator(kernel::GridOp grid, ShapeEnvironment &env);

  /// The index that lanes run along at `op`, if any: that of a loop which has
  /// the lanes, or else `gridLane`.
  static std::optional<Expr> laneAt(mlir::Operation *op,
                                    const std::optional<Expr> &gridLane);
  /// Makes the indices 32 bits wide, if a guard shows that they fit.
  void narrowIndices();

  kernel::GridOp grid;
  const Schedule &schedule;
  const TargetInfo &target;
  ShapeEnvironment &env;
};

struct Strategy {
  Skeleton skeleton;
  /// Nothing if the kernel cannot take it, or would do better with a later one.
  /// A match may reshape the kernel.
  std::optional<Match> (*match)(Candidate &);
  /// Asks all that the emitter must know, and puts the answers on the ops.
  void (*configure)(Configurator &);
  Work (*emit)(KernelFunction &);
};

/// All the strategies of one kind of target, in the order that they are tried.
struct StrategyTable {
  /// For kernels whose calls or updates leave no choice.
  llvm::ArrayRef<const Strategy *> restricted;
  /// Reorders or sinks an axis that suits none of the rest where it is.
  void (*prepare)(Candidate &);
  /// Those that take a kernel's loops as they are.
  llvm::ArrayRef<const Strategy *> beforeSplitting;
  /// For a kernel with a grid and a long loop, and no overrides.
  bool (*prefersRows)(Candidate &);
  std::optional<Split> (*split)(Candidate &, const KernelFeatures::Loop &);
  /// The last of these takes any kernel.
  llvm::ArrayRef<const Strategy *> afterSplitting;
};

/// The match of either target's Serial strategy, which makes the grid a loop.
bool becomesSerial(Candidate &candidate);

/// Whether `count` is at most `most` in every call that this variant serves. It
/// may add a guard to that end, unless the program around `op` is the only
/// variant.
bool isSurelyAtMost(mlir::Operation *op, const Expr &count, int64_t most,
                    ShapeEnvironment &env);

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_STRATEGY_H
