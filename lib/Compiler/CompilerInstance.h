// A warm MLIR context with its passes. Each compilation borrows one.

#ifndef ARRJIT_LIB_COMPILER_COMPILERINSTANCE_H
#define ARRJIT_LIB_COMPILER_COMPILERINSTANCE_H

#include "arrjit/Support/Error.h"

#include "mlir/Pass/PassManager.h"

namespace arrjit {

class CompilerInstance {
public:
  /// An idle one or a new one, which joins the idle when it is let go.
  static std::shared_ptr<CompilerInstance> borrow();

  CompilerInstance();

  /// On failure, throws the first error that MLIR has reported since borrow().
  /// What would be an internal error gets `kind`.
  void check(mlir::LogicalResult result, ErrorKind kind = ErrorKind::Internal);

  mlir::MLIRContext context;
  /// The three parts of the pipeline, which take longer to set up than to run.
  mlir::PassManager toKernels, toDevice, toLLVM;

private:
  std::optional<Error> reported;
  unsigned uses = 0;
};

/// Makes `passes` fail before the next of them, once the job is abandoned.
void addCheckpoints(mlir::PassManager &passes);

} // namespace arrjit

#endif // ARRJIT_LIB_COMPILER_COMPILERINSTANCE_H
