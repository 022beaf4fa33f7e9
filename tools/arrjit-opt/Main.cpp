// The dialects and passes, for lit and FileCheck. There is no sample call here,
// so passes decide as they do ahead of time.

#include "arrjit/Compiler/PlanBuilder.h"
#include "arrjit/Conversion/KernelToLLVM.h"
#include "arrjit/Fusion/Fusion.h"
#include "arrjit/Schedule/Kernels.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace arrjit;

namespace {

struct Settings {
  llvm::cl::opt<CodeFormat> format{
      "target", llvm::cl::desc("What to compile for"),
      llvm::cl::init(CodeFormat::Object),
      llvm::cl::values(clEnumValN(CodeFormat::Object, "cpu", "32-byte vectors"),
                       clEnumValN(CodeFormat::PTX, "cuda", "PTX"),
                       clEnumValN(CodeFormat::SPIRV, "opencl", "SPIR-V"))};
  llvm::cl::opt<std::string> forced{"force",
                                    llvm::cl::desc("Schedules to insist on")};

  TargetInfo target() const {
    TargetInfo info{.format = format, .vectorBytes = 32};
    if (format != CodeFormat::Object)
      info.driver = format == CodeFormat::PTX ? Driver::CUDA : Driver::OpenCL;
    return info;
  }
};

struct Step {
  StringRef name, description;
  std::function<void(ModuleOp)> run;
};

class StepPass : public PassWrapper<StepPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StepPass)

  explicit StepPass(Step step) : step(std::move(step)) {}
  StringRef getArgument() const override { return step.name; }
  StringRef getDescription() const override { return step.description; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<array::ArrayDialect, cf::ControlFlowDialect,
                    LLVM::LLVMDialect>();
  }

  void runOnOperation() override {
    try {
      step.run(getOperation());
    } catch (const Error &error) {
      getOperation().emitError(error.message);
      signalPassFailure();
    }
  }

private:
  Step step;
};

void addPass(const Step &step) {
  registerPass([step] { return std::make_unique<StepPass>(step); });
}

void addProgramPass(
    StringRef name, StringRef description,
    const std::function<void(array::ProgramOp, ShapeEnvironment &)> &run) {
  addPass({name, description, [run](ModuleOp module) {
             for (auto program :
                  llvm::to_vector(module.getOps<array::ProgramOp>())) {
               ShapeEnvironment env;
               run(program, env);
             }
           }});
}

} // namespace

int main(int argc, char **argv) {
  Settings settings;
  registerCanonicalizerPass();
  addProgramPass("fuse", "Turn array values into kernels",
                 [&](array::ProgramOp program, ShapeEnvironment &env) {
                   fuse(program, env, settings.target());
                 });
  addProgramPass("schedule", "Split kernels and choose their schedules",
                 [&](array::ProgramOp program, ShapeEnvironment &env) {
                   scheduleKernels(program, env, settings.target(),
                                   Forced::parse(settings.forced.getValue()));
                 });
  addProgramPass("lower-kernels", "Replace a program by its kernels' functions",
                 [&](array::ProgramOp program, ShapeEnvironment &env) {
                   OpBuilder builder(program);
                   buildPlan(program,
                             ModuleOp::create(builder, program.getLoc()), env,
                             settings.target());
                   program.erase();
                 });
  addPass(
      {"convert-to-llvm", "Leave only the LLVM dialect", [](ModuleOp module) {
         LLVMConverter(*module.getContext()).convert(module);
       }});

  DialectRegistry registry;
  registry
      .insert<array::ArrayDialect, kernel::KernelDialect, arith::ArithDialect,
              math::MathDialect, scf::SCFDialect, LLVM::LLVMDialect>();
  return asMainReturnCode(MlirOptMain(argc, argv, "arrjit's passes", registry));
}
