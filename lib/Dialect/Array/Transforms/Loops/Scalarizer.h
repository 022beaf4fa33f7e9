// Steps on single numbers, with their branches and loops, as the element code
// of one map.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_SCALARIZER_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_SCALARIZER_H

#include "ErrorRecord.h"
#include "LoopContext.h"

namespace arrjit::array::loops {

/// Whether a buffer is a few numbers that `steps` name by constant offsets, so
/// that it can be kept in registers there.
bool fitsRegisters(Value buffer, llvm::ArrayRef<Operation *> steps);

/// Takes the steps of one loop's body, a run at a time and in order.
class Scalarizer {
public:
  Scalarizer(ForOp loop, LoopContext &context, ErrorRecord &errors);

  /// Whether a step can be part of a run.
  bool accepts(Operation *step) const;
  /// Replaces neighbouring steps by a map of rank 0, with reads before it and
  /// writes after. Only arrays of rank 0 may be used past them.
  void replace(llvm::ArrayRef<Operation *> steps, bool isLast);

  /// Those that the body sets.
  VariableSet variables;

private:
  class Run;

  ForOp loop;
  LoopContext &context;
  ErrorRecord &errors;
  /// The arrays in which earlier runs have left variables.
  std::unordered_map<Expr, Value> passed;
  /// Whether the iteration has passed their checks, if they had any.
  Value alive;
};

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_SCALARIZER_H
