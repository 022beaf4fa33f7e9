// Where compilations run: one at a time, on a large stack, in a warm context.

#ifndef ARRJIT_LIB_COMPILER_COMPILERINSTANCE_H
#define ARRJIT_LIB_COMPILER_COMPILERINSTANCE_H

#include "arrjit/Support/Error.h"

#include "mlir/Pass/PassManager.h"

namespace arrjit {

class CompilerInstance {
public:
  /// Runs `job` and waits for it. What it throws is thrown here.
  static void run(llvm::function_ref<void(CompilerInstance &)> job);

  CompilerInstance();

  /// Throws the first error that MLIR has reported during this job, on failure.
  void check(mlir::LogicalResult result);

  mlir::MLIRContext context;
  /// The three parts of the pipeline, which take longer to set up than to run.
  mlir::PassManager toKernels, toDevice, toLLVM;
  std::optional<Error> reported;
};

} // namespace arrjit

#endif // ARRJIT_LIB_COMPILER_COMPILERINSTANCE_H
