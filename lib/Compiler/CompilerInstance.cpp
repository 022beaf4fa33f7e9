#include "CompilerInstance.h"

#include "arrjit/Compiler/Pipeline.h"
#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Dialect/Kernel/IR/Diagnostics.h"
#include "arrjit/Target/Target.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"

#include <cfenv>
#include <mutex>
#include <pthread.h>

namespace arrjit {
namespace {

/// Passes recurse as deep as a program's expressions. Only the pages that are
/// touched take memory.
constexpr size_t stackBytes = size_t{256} << 20;
/// A context never frees its types and attributes, so it is replaced in time.
constexpr unsigned jobsPerContext = 128;

struct Shared {
  std::mutex mutex;
  std::unique_ptr<CompilerInstance> instance;
  unsigned jobs = 0;
};

Shared &shared() {
  // Never destroyed, as another thread may be compiling when the process exits.
  // A fork finds the mutex free, since it waits for the JIT's Lock::Compiler.
  static auto *state = new Shared;
  return *state;
}

struct Job {
  llvm::function_ref<void(CompilerInstance &)> body;
  std::exception_ptr failure;
};

void *runJob(void *argument) {
  auto &job = *static_cast<Job *>(argument);
  // Constants must fold alike whatever mode the caller's thread is in.
  std::fesetenv(FE_DFL_ENV);
  try {
    target::initializeLLVM();
    Shared &state = shared();
    if (state.jobs++ % jobsPerContext == 0 || !state.instance)
      state.instance = std::make_unique<CompilerInstance>();
    state.instance->reported.reset();
    job.body(*state.instance);
  } catch (...) {
    job.failure = std::current_exception();
  }
  return nullptr;
}

} // namespace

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
  for (mlir::PassManager *passes : {&toKernels, &toDevice, &toLLVM})
    passes->enableVerifier(false);
}

void CompilerInstance::check(mlir::LogicalResult result) {
  if (failed(result))
    throw reported.value_or(Error(ErrorKind::Internal, "a pass failed"));
}

void CompilerInstance::run(llvm::function_ref<void(CompilerInstance &)> job) {
  std::scoped_lock lock(shared().mutex);
  Job running{job, nullptr};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  pthread_t thread;
  int status = pthread_create(&thread, &attributes, runJob, &running);
  pthread_attr_destroy(&attributes);
  if (status != 0)
    throw Error(ErrorKind::Memory, "could not start the compiler's thread: " +
                                       std::generic_category().message(status));
  pthread_join(thread, nullptr);
  if (running.failure)
    std::rethrow_exception(running.failure);
}

} // namespace arrjit
