#include "Workshop.h"

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Target/Target.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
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
  std::unique_ptr<Workshop> workshop;
  unsigned jobs = 0;
};

Shared &shared() {
  // Never destroyed, as another thread may be compiling when the process exits.
  // A fork finds the mutex free, since it waits for the JIT's Lock::Compiler.
  static auto *state = new Shared;
  return *state;
}

mlir::MLIRContext &withDialects(mlir::MLIRContext &context) {
  context.loadDialect<array::ArrayDialect, mlir::cf::ControlFlowDialect,
                      mlir::LLVM::LLVMDialect>();
  mlir::registerBuiltinDialectTranslation(context);
  mlir::registerLLVMDialectTranslation(context);
  return context;
}

struct Job {
  llvm::function_ref<void(Workshop &)> body;
  std::exception_ptr failure;
};

void *runJob(void *argument) {
  auto &job = *static_cast<Job *>(argument);
  // Constants must fold alike whatever mode the caller's thread is in.
  std::fesetenv(FE_DFL_ENV);
  try {
    target::initializeLLVM();
    Shared &state = shared();
    if (state.jobs++ % jobsPerContext == 0 || !state.workshop)
      state.workshop = std::make_unique<Workshop>();
    state.workshop->diagnostics.clear();
    job.body(*state.workshop);
  } catch (...) {
    job.failure = std::current_exception();
  }
  return nullptr;
}

} // namespace

Workshop::Workshop()
    : context(mlir::MLIRContext::Threading::DISABLED),
      converter(withDialects(context)) {
  context.getDiagEngine().registerHandler([this](mlir::Diagnostic &diagnostic) {
    diagnostics += diagnostic.str() + "\n";
  });
}

void Workshop::run(llvm::function_ref<void(Workshop &)> job) {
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
