// Where compilations run: one at a time, on a large stack, in a warm context.

#ifndef ARRJIT_LIB_COMPILER_WORKSHOP_H
#define ARRJIT_LIB_COMPILER_WORKSHOP_H

#include "arrjit/Conversion/KernelToLLVM.h"

namespace arrjit {

class Workshop {
public:
  /// Runs `job` and waits for it. What it throws is thrown here.
  static void run(llvm::function_ref<void(Workshop &)> job);

  Workshop();

  mlir::MLIRContext context;
  LLVMConverter converter;
  /// What MLIR has reported during this job, which it must not print.
  std::string diagnostics;
};

} // namespace arrjit

#endif // ARRJIT_LIB_COMPILER_WORKSHOP_H
