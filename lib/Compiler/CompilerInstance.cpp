#include "CompilerInstance.h"

#include "arrjit/Compiler/Pipeline.h"
#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Dialect/Kernel/IR/Diagnostics.h"
#include "arrjit/Support/Checkpoint.h"
#include "arrjit/Support/Locks.h"
#include "arrjit/Target/Target.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"

namespace arrjit {
namespace {

/// A context never frees its types and attributes, so it is replaced in time.
constexpr unsigned usesPerContext = 128;
constexpr size_t mostIdle = 8;

/// Guarded by Lock::Compiler. Never destroyed, as a job may outlive `main`.
std::vector<std::unique_ptr<CompilerInstance>> &idleInstances() {
  static auto &idle = *new std::vector<std::unique_ptr<CompilerInstance>>;
  return idle;
}

class Checkpoints final : public mlir::PassInstrumentation {
  void runBeforePass(mlir::Pass *pass, mlir::Operation *) override {
    if (isAbandoned())
      signalPassFailure(pass);
  }
};

} // namespace

void addCheckpoints(mlir::PassManager &passes) {
  passes.addInstrumentation(std::make_unique<Checkpoints>());
}

std::shared_ptr<CompilerInstance> CompilerInstance::borrow() {
  target::initializeLLVM();
  std::unique_ptr<CompilerInstance> instance;
  {
    auto guard = lock(Lock::Compiler);
    auto &idle = idleInstances();
    // So that giving one back cannot fail.
    idle.reserve(mostIdle);
    if (!idle.empty()) {
      instance = std::move(idle.back());
      idle.pop_back();
    }
  }
  if (!instance)
    instance = std::make_unique<CompilerInstance>();
  return {instance.release(), [](CompilerInstance *borrowed) {
            std::unique_ptr<CompilerInstance> owner(borrowed);
            owner->reported.reset();
            auto guard = lock(Lock::Compiler);
            if (++owner->uses < usesPerContext &&
                idleInstances().size() < mostIdle)
              idleInstances().push_back(std::move(owner));
          }};
}

CompilerInstance::CompilerInstance()
    : context(mlir::MLIRContext::Threading::DISABLED), toKernels(&context),
      toDevice(&context), toLLVM(&context) {
  context.loadDialect<array::ArrayDialect>();
  mlir::registerBuiltinDialectTranslation(context);
  mlir::registerLLVMDialectTranslation(context);
  // The library must not print.
  context.getDiagEngine().registerHandler([this](mlir::Diagnostic &diagnostic) {
    if (!reported &&
        diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error)
      reported = kernel::errorOf(diagnostic, ErrorKind::Internal);
  });
  addKernelPasses(toKernels);
  addDevicePasses(toDevice);
  addLLVMPasses(toLLVM);
  for (mlir::PassManager *passes : {&toKernels, &toDevice, &toLLVM}) {
    passes->enableVerifier(false);
    addCheckpoints(*passes);
  }
}

void CompilerInstance::check(mlir::LogicalResult result, ErrorKind kind) {
  checkpoint();
  if (succeeded(result))
    return;
  Error error = reported.value_or(Error(ErrorKind::Internal, "a pass failed"));
  if (error.kind == ErrorKind::Internal)
    error.kind = kind;
  throw std::move(error);
}

} // namespace arrjit
