// The stages that every back end goes through.

#include "Backend.h"
#include "Builtins.h"

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"

using namespace llvm;

namespace arrjit::target {
namespace {

/// While this lives, LLVM's errors become exceptions and its warnings are
/// dropped. By default it prints both, and ends the process on an error.
class ErrorTrap {
public:
  explicit ErrorTrap(LLVMContext &context)
      : context(context), previous(context.getDiagnosticHandler()),
        fatalErrors(onFatalError) {
    context.setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
    context.setDiagnosticHandlerCallBack(onDiagnostic, this);
  }
  ErrorTrap(const ErrorTrap &) = delete;
  ErrorTrap &operator=(const ErrorTrap &) = delete;
  ~ErrorTrap() { context.setDiagnosticHandler(std::move(previous)); }

  void throwIfFailed() const {
    if (!firstError.empty())
      fail(firstError);
  }

private:
  [[noreturn]] static void fail(const std::string &reason) {
    throw Error(ErrorKind::Internal, "LLVM failed: " + reason);
  }

  static void onFatalError(void *, const char *reason, bool) { fail(reason); }

  static void onDiagnostic(const DiagnosticInfo *diagnostic, void *self) {
    std::string &error = static_cast<ErrorTrap *>(self)->firstError;
    if (diagnostic->getSeverity() != DS_Error || !error.empty())
      return;
    raw_string_ostream stream(error);
    DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  }

  LLVMContext &context;
  std::unique_ptr<DiagnosticHandler> previous;
  ScopedFatalErrorHandler fatalErrors;
  std::string firstError;
};

std::unique_ptr<Backend> makeBackend(const TargetInfo &target,
                                     const CompileOptions &options) {
  if (target.format == CodeFormat::PTX)
    return makeNVPTXBackend(target, options);
  if (target.format == CodeFormat::SPIRV)
    return makeSPIRVBackend(target, options);
  return makeCPUBackend(target);
}

void verify(const Module &module) {
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream))
    throw Error(ErrorKind::Internal, "invalid LLVM IR: " + problems);
}

/// States what Target.h promises, so that calls can be merged and moved.
void describeFunctions(Module &module) {
  for (Function &function : module) {
    function.setDoesNotThrow();
    StringRef name = function.getName();
    if (name.starts_with(mathPrefix) || name == "arrjit.thread_id" ||
        name == "arrjit.group_id") {
      function.setDoesNotAccessMemory();
      function.setWillReturn();
    } else if (name == "arrjit.barrier" || name == "arrjit.shuffle") {
      function.setConvergent();
    }
  }
}

/// Infinities and NaNs keep their meaning: programs test for them.
void allowFastMath(Module &module) {
  FastMathFlags flags = FastMathFlags::getFast();
  flags.setNoInfs(false);
  flags.setNoNaNs(false);
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (isa<FPMathOperator>(instruction))
        instruction.setFastMathFlags(flags);
}

} // namespace
} // namespace arrjit::target

arrjit::Code arrjit::generateCode(Module &module, const TargetInfo &target,
                                  const CompileOptions &options,
                                  CodeForm form) {
  using namespace target;
  ErrorTrap trap(module.getContext());
  std::unique_ptr<Backend> backend = makeBackend(target, options);
  module.setTargetTriple(backend->machine().getTargetTriple());
  module.setDataLayout(backend->machine().createDataLayout());
  verify(module);

  describeFunctions(module);
  if (options.fastmath)
    allowFastMath(module);
  backend->lower(module);
  trap.throwIfFailed();
  checkLegality(module, *backend);

  Code code = form == CodeForm::LLVM ? Code{toString(module) + "\n"}
                                     : backend->emit(module, form);
  trap.throwIfFailed();
  return code;
}
