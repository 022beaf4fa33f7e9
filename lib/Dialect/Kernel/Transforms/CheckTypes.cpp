#include "arrjit/Dialect/Kernel/IR/Utils.h"
#include "arrjit/Dialect/Kernel/Transforms/Passes.h"

using namespace mlir;

namespace arrjit::kernel {

#define GEN_PASS_DEF_CHECKTYPES
#include "arrjit/Dialect/Kernel/Transforms/Passes.h.inc"

namespace {

std::string describe(Operation *op) {
  if (Access::of(op))
    return "a float64 array";
  if (auto math = dyn_cast<MathOp>(op))
    return math.getFunction().str();
  if (auto call = dyn_cast<CallOp>(op))
    return call.getFunction().str();
  return llvm::StringSwitch<StringRef>(op->getName().stripDialect())
      .Case("addf", "an addition")
      .Case("subf", "a subtraction")
      .Case("mulf", "a multiplication")
      .Case("divf", "a division")
      .Case("cmpf", "a comparison")
      .Case("sqrt", "sqrt")
      .Default("an operation")
      .str();
}

/// Names the first op that computes in float64, or failing that any that has
/// it.
void refuseFloat64(GridOp grid) {
  Operation *culprit = nullptr;
  auto isFloat64 = [](Type type) { return type.isF64(); };
  grid.walk([&](Operation *op) {
    if (!llvm::any_of(op->getOperandTypes(), isFloat64) &&
        !llvm::any_of(op->getResultTypes(), isFloat64))
      return WalkResult::advance();
    culprit = op;
    return describe(op) == "an operation" ? WalkResult::advance()
                                          : WalkResult::interrupt();
  });
  if (culprit)
    throw Error(ErrorKind::Type,
                describe(culprit) +
                    " here needs float64, which this device lacks; use float32 "
                    "arrays, and default_float=float32 for what NumPy would "
                    "widen",
                sourceLocation(culprit->getLoc()));
}

struct CheckTypes : impl::CheckTypesBase<CheckTypes> {
  void run(array::ProgramOp program, ShapeEnvironment &) override {
    program.walk([](GridOp grid) {
      if (!array::targetOf(grid).hasFloat64)
        refuseFloat64(grid);
    });
  }
};

} // namespace
} // namespace arrjit::kernel
