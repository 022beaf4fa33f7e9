#include "Products.h"
#include "Skeletons.h"
#include "Work.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"

using namespace mlir;

namespace arrjit {
namespace {

std::string describe(Operation *op) {
  if (kernel::Access::of(op))
    return "a float64 array";
  if (auto math = dyn_cast<kernel::MathOp>(op))
    return math.getFunction().str();
  if (auto call = dyn_cast<kernel::CallOp>(op))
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
void refuseFloat64(kernel::GridOp grid) {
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
                kernel::sourceLocation(culprit->getLoc()));
}

} // namespace

KernelCall lowerKernel(kernel::GridOp grid, StringRef symbol, ModuleOp module,
                       ShapeEnvironment &env, const TargetInfo &target) {
  if (!target.hasFloat64)
    refuseFloat64(grid);
  lowering::Function function(grid, symbol, module, env, target);
  if (!target.isGPU() && lowering::mayHaveLongUnits(grid, env))
    function.code.function()->setAttr(longUnitsAttrName,
                                      function.code.getUnitAttr());
  if (function.schedule.skeleton == Skeleton::Product)
    return target.isGPU() ? lowering::emitGPUProduct(function)
                          : lowering::emitCPUProduct(function);
  return target.isGPU() ? lowering::emitGPUKernel(function)
                        : lowering::emitCPUKernel(function);
}

struct LLVMConverter::State {
  explicit State(MLIRContext &context) : types(&context), target(context) {
    RewritePatternSet all(&context);
    populateSCFToControlFlowConversionPatterns(all);
    cf::populateControlFlowToLLVMConversionPatterns(types, all);
    arith::populateArithToLLVMConversionPatterns(types, all);
    populateMathToLLVMConversionPatterns(types, all);
    patterns = std::move(all);
    target.addLegalDialect<LLVM::LLVMDialect>();
    target.addLegalOp<ModuleOp>();
  }

  LLVMTypeConverter types;
  ConversionTarget target;
  FrozenRewritePatternSet patterns;
};

LLVMConverter::LLVMConverter(MLIRContext &context)
    : state(std::make_unique<State>(context)) {}

LLVMConverter::~LLVMConverter() = default;

void LLVMConverter::convert(ModuleOp module) const {
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  if (failed(
          applyFullConversion(module, state->target, state->patterns, config)))
    throw Error(ErrorKind::Internal, "a kernel could not be converted to LLVM");
}

} // namespace arrjit
