// Questions about a program's own loops, which a kernel may take over.

#ifndef ARRJIT_DIALECT_KERNEL_ANALYSIS_HOSTLOOPS_H
#define ARRJIT_DIALECT_KERNEL_ANALYSIS_HOSTLOOPS_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Support/TargetInfo.h"

namespace arrjit::kernel {

/// Visits what a step or an op of a kernel computes.
void forEachValue(mlir::Operation *op,
                  llvm::function_ref<void(const Expr &)> visit);

/// In the order of their numbers.
ExprList variablesSetIn(mlir::Operation *root);
/// Variables are numbered as the program is written, so those from outside a
/// loop that its steps use are nearly all below the first of its own.
unsigned firstNumberOf(const ExprList &variables);

/// Whether a kernel can do this operation of the host's expressions.
bool canComputeInKernel(ExprKind kind, const TargetInfo &target);

/// Whether a kernel runs its body once, and has no loop.
bool isPoint(GridOp grid);

/// The counter of an innermost loop that walks through memory. Such a loop ends
/// by itself, and would not be vectorised with a poll inside.
std::optional<Expr> walkingCounter(array::WhileOp loop);

/// Null if the program has none, or its faults have not been lowered.
array::CheckFaultsOp firstFaultCheck(array::ProgramOp program);

/// What an outlined loop must tell the host.
struct LoopInterface {
  /// `faults` may be null.
  LoopInterface(array::WhileOp loop, array::CheckFaultsOp faults);

  array::WhileOp loop;
  /// The table that kernels report faults in, or null.
  mlir::Value faultTable;
  /// The values in the messages of the loop's own faults.
  ExprList faultDetails;

  /// All that it sets, in order, and those of them that the host sets first.
  ExprList variables, carried;
  unsigned firstVariable = 0;
  /// Those that are used after it. They are reported when it ends, and those in
  /// the message of a check or a fault when that stops it.
  ExprList exported, reported;
  std::vector<array::CheckOp> checks;
};

/// The numbers of the faults that the kernels under `root` may put in `table`.
llvm::SmallVector<int64_t> faultsRaisedIn(mlir::Operation *root,
                                          mlir::Value table);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_ANALYSIS_HOSTLOOPS_H
