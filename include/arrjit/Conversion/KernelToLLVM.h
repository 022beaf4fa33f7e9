// Lowers scheduled kernels to functions in the LLVM dialect.

#ifndef ARRJIT_CONVERSION_KERNELTOLLVM_H
#define ARRJIT_CONVERSION_KERNELTOLLVM_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Plan/Plan.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

#include "mlir/IR/BuiltinOps.h"

namespace arrjit {

/// How to call a lowered kernel. See plan::Launch.
struct KernelCall {
  struct Parameter {
    plan::KernelParameter::Kind kind;
    mlir::Value buffer;
    Expr value;
  };
  std::string symbol;
  std::vector<Parameter> parameters;
  Expr units;
  Expr grain;
  unsigned groupSize = 0;
};

/// On a CPU kernel's function: one unit may take so long that its loops must
/// ask whether to stop. The runtime asks between units.
constexpr llvm::StringLiteral longUnitsAttrName = "arrjit.long_units";
/// On a program: add no guard only to leave out such polls.
constexpr llvm::StringLiteral anyLengthAttrName = "arrjit.any_length";

/// Adds to `module` an `llvm.func` whose body is vector `arith`, `math` and
/// `scf`. The grid must be scheduled, and its faults turned into stores.
KernelCall lowerKernel(kernel::GridOp grid, llvm::StringRef symbol,
                       mlir::ModuleOp module, ShapeEnvironment &env,
                       const TargetInfo &target);

/// A native loop, and how it tells the host what it has done.
struct Nest {
  array::WhileOp loop;
  std::string symbol;
  /// Of the kernels inside it, among others.
  const llvm::DenseMap<mlir::Operation *, KernelCall> &calls;
  /// The table that kernels report faults in, or null.
  mlir::Value faults;
  /// The values in those faults' messages.
  ExprList faultDetails;
  /// Zeroed int64s, or null if there is nothing to tell. The first counts from
  /// 1 the check that failed, and the rest are the `reported` variables.
  mlir::Value state;

  /// All that it sets, in order, and those of them that the host sets first.
  ExprList variables, carried;
  unsigned firstVariable = 0;
  /// Those that are used after it. They are reported when it ends, and those in
  /// the message of a check or a fault when that stops it.
  ExprList exported, reported;
  std::vector<array::CheckOp> checks;
};

/// Adds the loop's function to the module that has its kernels, which cease to
/// be entry points.
KernelCall lowerNest(const Nest &nest, mlir::ModuleOp module,
                     ShapeEnvironment &env, const TargetInfo &target);
bool canComputeInNest(ExprKind op, const TargetInfo &target);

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
