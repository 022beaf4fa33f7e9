// Questions about a program's own loops, which a kernel may take over.

#ifndef ARRJIT_DIALECT_KERNEL_ANALYSIS_HOSTLOOPS_H
#define ARRJIT_DIALECT_KERNEL_ANALYSIS_HOSTLOOPS_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Support/TargetInfo.h"

namespace arrjit::kernel {

/// An ExprAttr on an outlined parallel loop of a CPU: the iterations that are
/// worth a task of their own.
constexpr llvm::StringLiteral grainAttrName = "grain";
/// An ExprAttr on a zeroed allocation in an outlined loop, whose `bytes` have
/// become a bound: those that it uses.
constexpr llvm::StringLiteral usedAttrName = "used";

/// The target that runs a step: the program's, unless it is in a host loop.
const TargetInfo &targetAt(mlir::Operation *step);

/// The innermost outlined loop around `op`, or null.
array::WhileOp outlinedLoopAround(mlir::Operation *op);

/// Visits the steps under `root`, outer ones first, but not what they hold of
/// element code.
void forEachStepIn(mlir::Operation *root,
                   llvm::function_ref<void(mlir::Operation *)> visit);

/// Visits what a step or an op of a kernel computes.
void forEachValue(mlir::Operation *op,
                  llvm::function_ref<void(const Expr &)> visit);

/// In the order of their numbers.
ExprList variablesSetIn(mlir::Operation *root);
/// A number above those of all the variables that the program sets.
unsigned firstUnsetVariable(array::ProgramOp program);

/// The variables that the steps under an op set.
class Variables {
public:
  explicit Variables(mlir::Operation *root);

  bool contains(const Expr &variable) const;
  bool occurIn(const Expr &expr) const;

  ExprList list;
  /// Variables are numbered as the program is written, so those from outside a
  /// loop that its steps use are nearly all below the first of its own.
  unsigned first;
};

/// Sets what the loop carries. Null if it carries nothing.
array::AssignOp closingAssign(array::WhileOp loop);

/// What an `array.for` leaves in its `array.while`.
struct Counter {
  Expr variable, first, limit;
  int64_t step = 1;
  bool mayEndEarly = false;

  Expr trips() const;
};
std::optional<Counter> counterOf(array::WhileOp loop);

/// Whether the loop is marked parallel, and has the form that this needs.
bool canRunInParallel(array::WhileOp loop);

/// The buffers that a step itself uses, with whether it may change each.
llvm::SmallVector<std::pair<mlir::Value, bool>>
buffersOf(mlir::Operation *step);

/// The references that may hold an allocation from an earlier iteration, of
/// `root` or of a loop inside it, when it is made again.
llvm::SmallVector<mlir::Value> carriersOf(array::AllocOp alloc,
                                          array::WhileOp root);

/// Whether a kernel can do this operation of the host's expressions.
bool canComputeInKernel(ExprKind kind, const TargetInfo &target);

/// Whether a kernel runs its body once, and has no loop.
bool isPoint(GridOp grid);

/// The counter of an innermost loop that walks through memory. Such a loop ends
/// by itself, and would not be vectorised with a poll inside.
std::optional<Expr> walkingCounter(array::WhileOp loop);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_ANALYSIS_HOSTLOOPS_H
