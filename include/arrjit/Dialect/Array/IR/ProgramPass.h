// The base of every pass over a program.

#ifndef ARRJIT_DIALECT_ARRAY_IR_PROGRAMPASS_H
#define ARRJIT_DIALECT_ARRAY_IR_PROGRAMPASS_H

#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/IR/Diagnostics.h"

#include "mlir/Pass/Pass.h"

namespace arrjit::array {

/// Takes the shape environment out of the IR, and puts it back with the guards
/// that the pass has added. An Error that the pass throws makes it fail.
class ProgramPass : public mlir::OperationPass<ProgramOp> {
protected:
  using OperationPass::OperationPass;

  virtual void run(ProgramOp program, ShapeEnvironment &env) = 0;

private:
  void runOnOperation() final {
    ProgramOp program = getOperation();
    if (failed(kernel::reportErrors(program.getLoc(), [&] {
          ShapeEnvironment env = loadEnvironment(program);
          run(program, env);
          storeEnvironment(program, env);
        })))
      signalPassFailure();
  }
};

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_IR_PROGRAMPASS_H
