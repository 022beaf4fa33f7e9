#include "arrjit/Compiler/Pipeline.h"

#include "arrjit/Codegen/Passes.h"
#include "arrjit/Compiler/Passes.h"
#include "arrjit/Conversion/DeviceToLLVM/Passes.h"
#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Device/IR/Device.h"
#include "arrjit/Dialect/Kernel/Transforms/Passes.h"
#include "arrjit/Frontend/Decompose/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace arrjit {

void addKernelPasses(OpPassManager &passes) {
  OpPassManager &program = passes.nest<array::ProgramOp>();
  program.addPass(array::createOrderProducts());
  program.addPass(array::createReduceMasks());
  program.addPass(array::createEliminateFaults());
  program.addPass(array::createRemoveDeadCode());
  program.addPass(array::createSimplifySteps());
  program.addPass(array::createParallelizeLoops());
  program.addPass(array::createSelectRoutines());
  program.addPass(createDecompose());
  program.addPass(array::createEliminateFaults());
  program.addPass(array::createRemoveDeadCode());
  program.addPass(array::createPlaceCalls());
  program.addPass(array::createBlockTime());
  program.addPass(array::createLowerLoops());
  program.addPass(array::createPlaceLoops());
  program.addPass(array::createFuse());
  program.addPass(array::createPredicateStores());
  program.addPass(kernel::createNormalizeSpaces());
  program.addPass(array::createShortCircuit());
  program.addPass(kernel::createGroupLoops());
  program.addPass(codegen::createSelectSchedule());
  program.addPass(kernel::createOutlineLoops());
}

void addDevicePasses(OpPassManager &passes) {
  OpPassManager &program = passes.nest<array::ProgramOp>();
  program.addPass(kernel::createCheckTypes());
  program.addPass(kernel::createLowerHalves());
  program.addPass(kernel::createLowerFaults());
  program.addPass(codegen::createConfigure());
  program.addPass(codegen::createEmitKernels());
  program.addPass(codegen::createInsertPolls());
  program.addPass(codegen::createMergeFunctions());
  program.addPass(array::createHoistChecks());
  program.addPass(array::createReleaseBuffers());
}

void addLLVMPasses(OpPassManager &passes) {
  passes.addNestedPass<array::ProgramOp>(createConvertDeviceToLLVM());
}

void registerDialects(DialectRegistry &registry) {
  registry
      .insert<array::ArrayDialect, kernel::KernelDialect, device::DeviceDialect,
              arith::ArithDialect, cf::ControlFlowDialect, func::FuncDialect,
              gpu::GPUDialect, LLVM::LLVMDialect, math::MathDialect,
              scf::SCFDialect, vector::VectorDialect>();
}

void registerPassesAndPipelines() {
  array::registerPasses();
  kernel::registerPasses();
  codegen::registerPasses();
  registerConvertDeviceToLLVM();
  registerAttachTarget();
  registerVerifyArrayStage();
  registerDecompose();
  PassPipelineRegistration<>("arrjit-to-kernels",
                             "From the array stage to scheduled kernels",
                             addKernelPasses);
  PassPipelineRegistration<>("arrjit-to-device",
                             "From scheduled kernels to the device tier",
                             addDevicePasses);
  PassPipelineRegistration<>("arrjit-pipeline",
                             "From the array stage to the LLVM dialect",
                             [](OpPassManager &passes) {
                               addKernelPasses(passes);
                               addDevicePasses(passes);
                               addLLVMPasses(passes);
                             });
}

} // namespace arrjit
