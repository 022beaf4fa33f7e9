#include "Patterns.h"
#include "arrjit/Conversion/DeviceToLLVM/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace arrjit {

#define GEN_PASS_DEF_CONVERTDEVICETOLLVM
#include "arrjit/Conversion/DeviceToLLVM/Passes.h.inc"

namespace {

/// The only indices are a launch's coordinates.
LowerToLLVMOptions withNarrowIndices(MLIRContext *context) {
  LowerToLLVMOptions options(context);
  options.overrideIndexBitwidth(32);
  return options;
}

/// Building these takes longer than applying them.
struct Conversion {
  explicit Conversion(MLIRContext *context)
      : types(context, withNarrowIndices(context)), target(*context) {
    auto pointerTo = [context](device::Space space) {
      return LLVM::LLVMPointerType::get(context, static_cast<unsigned>(space));
    };
    types.addConversion([=](device::PointerType pointer) {
      return pointerTo(pointer.getSpace());
    });
    types.addConversion(
        [=](device::ArrayType) { return pointerTo(device::Space::Local); });
    RewritePatternSet all(context);
    populateSCFToControlFlowConversionPatterns(all);
    cf::populateControlFlowToLLVMConversionPatterns(types, all);
    arith::populateArithToLLVMConversionPatterns(types, all);
    populateMathToLLVMConversionPatterns(types, all);
    populateVectorToLLVMConversionPatterns(types, all);
    lowering::addMemoryPatterns(all, types);
    lowering::addCallPatterns(all, types);
    lowering::addFunctionPatterns(all, types);
    lowering::addGPUPatterns(all, types);
    lowering::addMatrixPatterns(all, types);
    patterns = std::move(all);
    target.addLegalDialect<LLVM::LLVMDialect>();
    target.addLegalOp<ModuleOp, device::PollOp>();
  }

  LLVMTypeConverter types;
  ConversionTarget target;
  FrozenRewritePatternSet patterns;
};

struct ConvertDeviceToLLVM
    : impl::ConvertDeviceToLLVMBase<ConvertDeviceToLLVM> {
  LogicalResult initialize(MLIRContext *context) override {
    conversion = std::make_shared<Conversion>(context);
    return success();
  }

  void run(array::ProgramOp program, ShapeEnvironment &) override {
    for (auto old : llvm::to_vector(program.getOps<gpu::GPUModuleOp>())) {
      OpBuilder at(old);
      ModuleOp::create(at, old.getLoc(), old.getName())
          .getBodyRegion()
          .takeBody(old.getBodyRegion());
      old.erase();
    }
    ConversionConfig config;
    config.allowPatternRollback = false;
    config.foldingMode = DialectConversionFoldingMode::Never;
    for (ModuleOp module : program.getOps<ModuleOp>()) {
      if (failed(applyFullConversion(module, conversion->target,
                                     conversion->patterns, config)))
        return signalPassFailure();
      for (auto function : module.getOps<LLVM::LLVMFuncOp>())
        lowering::expandPolls(function);
    }
  }

  std::shared_ptr<const Conversion> conversion;
};

} // namespace
} // namespace arrjit
