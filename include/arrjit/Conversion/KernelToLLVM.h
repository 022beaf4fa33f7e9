// Lowers scheduled kernels to functions in the LLVM dialect.

#ifndef ARRJIT_CONVERSION_KERNELTOLLVM_H
#define ARRJIT_CONVERSION_KERNELTOLLVM_H

#include "arrjit/Dialect/Kernel/Kernel.h"
#include "arrjit/Runtime/Plan.h"
#include "arrjit/Symbolic/Facts.h"

#include "mlir/IR/BuiltinOps.h"

namespace arrjit {

/// How to call a lowered kernel. See plan::Launch.
struct KernelCall {
  struct Parameter {
    plan::KernelParameter::Kind kind;
    mlir::Value buffer;
    Expr value;
  };
  std::vector<Parameter> parameters;
  Expr units;
  Expr grain;
  unsigned groupSize = 0;
};

/// Adds to `module` an `llvm.func` whose body is vector `arith`, `math` and
/// `scf`. The grid must be scheduled, and its faults turned into stores.
KernelCall lowerKernel(kernel::GridOp grid, llvm::StringRef symbol,
                       mlir::ModuleOp module, Facts &facts,
                       const TargetInfo &target);

/// Converts what lowerKernel wrote with upstream's patterns, which are built
/// once for a context since that takes longer than applying them.
class LLVMConverter {
public:
  explicit LLVMConverter(mlir::MLIRContext &context);
  ~LLVMConverter();
  void convert(mlir::ModuleOp module) const;

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace arrjit

#endif // ARRJIT_CONVERSION_KERNELTOLLVM_H
