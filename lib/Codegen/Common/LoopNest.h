// What an outermost outlined loop needs from the host, and tells it.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_LOOPNEST_H
#define ARRJIT_LIB_CODEGEN_COMMON_LOOPNEST_H

#include "Common/OutlinedLoop.h"

#include "llvm/ADT/SetVector.h"

namespace arrjit::codegen {

/// How a loop's iterations are cut into units, each a run of them in order. A
/// loop that is not parallel is one unit.
struct Shares {
  explicit Shares(array::WhileOp loop);

  Expr trips, length, units = 1;
  /// CPU: the units that are worth a task.
  Expr grain = 2;
  /// What `units` never passes, whatever the variables are.
  Expr mostUnits = 1;
};

/// The layout of the zeroed memory that a loop's kernel shares with the host: a
/// header, and then a slot of int64s for each unit.
struct LoopState {
  /// The header has two int32s. The tag is this less the first unit that has
  /// failed, by an atomic maximum. Units are in the order of their iterations,
  /// so that one has the first failure.
  static constexpr int64_t tagOffset = 0, tagOfFirstUnit = (1U << 31) - 1;
  /// The number, from 1, of the last launch in which a unit was suspended.
  static constexpr int64_t launchOffset = 4, headerBytes = 8;

  /// A slot starts with the number of the check that failed, from 1.
  static int64_t detailOffset(int64_t k) { return 8 * (1 + k); }
  int64_t exportOffset(int64_t k) const { return detailOffset(details + k); }
  /// Of the loop at which the unit goes on, from 1. It is -1 once it is done.
  int64_t pointOffset() const { return exportOffset(std::ssize(exported)); }
  int64_t savedOffset(int64_t k) const { return pointOffset() + 8 * (1 + k); }
  int64_t slotBytes() const {
    return resumes ? savedOffset(std::ssize(saved)) : pointOffset();
  }

  /// Null if there is nothing to tell.
  Value buffer;
  bool reportsFailure = false;
  /// The most details that one check reports.
  int64_t details = 0;
  /// The variables that are used after the loop.
  ExprList exported;

  /// GPU: it suspends itself now and then, and is launched until it is done.
  bool resumes = false;
  ExprList saved;
  /// The host's variables for the launches so far, and for the last header.
  Expr launches, header;
};

/// The variables that have values at the test of a loop inside `root`.
ExprList variablesAt(array::WhileOp loop, array::WhileOp root);

class LoopNest {
public:
  /// Adds the allocations that the loop needs before it, and binds after it the
  /// references that it carries. New variables start at `nextVariable`.
  LoopNest(array::WhileOp root, unsigned &nextVariable);

  /// The details of a check that only the kernel can compute.
  ExprList reportedBy(array::CheckOp check) const;
  /// The buffers from outside that the loop may change.
  llvm::DenseSet<Value> written() const;
  Expr newVariable() const {
    return Expr::leaf(ExprKind::Variable, nextVariable++);
  }

  array::WhileOp root;
  std::vector<array::CheckOp> checks;
  /// GPU: the host need not wait for the loop, since it can work out the
  /// variables and checks by running the loop without its kernels.
  bool isShadowed = false;
  /// Of the root, and of each parallel loop that it launches.
  llvm::DenseMap<mlir::Operation *, LoopState> states;
  /// Of the kernels inside it.
  llvm::DenseMap<mlir::Operation *, KernelCall> calls;

  /// For an allocation or a reference of the loop, the buffers from outside
  /// that it may stand for: its `choices`. It stands for the one whose number
  /// equals its own, which is a variable if there are several.
  llvm::DenseMap<Value, llvm::SmallSetVector<Value, 2>> choices;
  llvm::DenseMap<Value, Expr> numbers;
  /// For a buffer of which each unit has a slice, the bytes between those.
  llvm::DenseMap<Value, Expr> strides;

private:
  Expr mostUnitsOf(array::WhileOp loop) const;
  Value addChoice(Value buffer, Value choice);
  void addStorage(array::AllocOp alloc);
  void numberReferences();
  void takeFreeCopy(array::AllocOp alloc);
  void bindAfterLoop(Value reference);
  ExprList findExported() const;
  void addState(array::WhileOp loop);

  unsigned &nextVariable;
  kernel::Variables variables;
};

/// Adds the host's steps for a loop whose kernel has been emitted. `launch`
/// adds the launch itself.
void addHostSteps(const LoopNest &nest,
                  llvm::function_ref<void(mlir::OpBuilder &)> launch);

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_LOOPNEST_H
