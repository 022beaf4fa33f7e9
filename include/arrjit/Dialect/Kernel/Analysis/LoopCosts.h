// How long a program's own loops run, as expressions without their variables.

#ifndef ARRJIT_DIALECT_KERNEL_ANALYSIS_LOOPCOSTS_H
#define ARRJIT_DIALECT_KERNEL_ANALYSIS_LOOPCOSTS_H

#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"

namespace arrjit::kernel {

/// Every figure stops at `saturated`, so that a product of two cannot wrap.
class LoopCosts {
public:
  static constexpr int64_t saturated = (int64_t{1} << 31) - 1;

  enum class Case : uint8_t {
    /// Counters are halfway, and what only the data tells is guessed.
    Typical,
    /// What has no bound is saturated.
    Worst,
  };

  /// Its figures have none of the variables that `scope` sets.
  LoopCosts(mlir::Operation *scope, Case which, ShapeEnvironment &env)
      : scope(scope), own(scope), which(which), env(env) {}

  /// Of a count that is used at `op`.
  Expr valueOf(const Expr &count, mlir::Operation *op);
  /// Nothing if only the data tells.
  std::optional<Expr> knownTripsOf(array::WhileOp loop);
  Expr tripsOf(array::WhileOp loop);
  /// Of a kernel's grid, or its longest loop, which threads may share.
  Expr elementsOf(GridOp grid);
  /// Roughly the simple instructions of one launch.
  Expr workOf(GridOp grid);

  /// Gives the cost of a step that is no loop or branch.
  using Price = llvm::function_ref<Expr(mlir::Operation *)>;
  Expr ofIteration(array::WhileOp loop, Price price) {
    return ofBlock(*loop.getBody(), price);
  }
  Expr ofLoop(array::WhileOp loop, Price price) {
    return min(tripsOf(loop) * ofIteration(loop, price), saturated);
  }

private:
  std::optional<Expr> knownValueOf(Expr count, mlir::Operation *op);
  std::optional<Expr> boundOf(const Expr &count);
  Expr ofBlock(mlir::Block &block, Price price);

  mlir::Operation *scope;
  Variables own;
  Case which;
  ShapeEnvironment &env;
};

/// What a pass needs to choose how loops run. Every choice is right, so none is
/// worth a guard where no other variant could take the calls that it refuses.
class LoopChooser {
  std::optional<ShapeEnvironment> unguarded;

protected:
  LoopChooser(array::ProgramOp program, ShapeEnvironment &guarded);

  /// Whether the condition holds in every call that this variant serves.
  bool isSure(const Expr &condition) {
    return unguarded ? condition.is(1) : env.guard(condition);
  }

  const Overrides &overrides;
  /// For choices alone: what is proved in it may not hold.
  ShapeEnvironment &env;
  LoopCosts typical, worst;
};

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_ANALYSIS_LOOPCOSTS_H
