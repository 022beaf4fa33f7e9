#ifndef ARRJIT_LIB_TARGET_ERRORTRAP_H
#define ARRJIT_LIB_TARGET_ERRORTRAP_H

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LLVMContext.h"

namespace arrjit::target {

/// While this lives, it keeps a context's first error and drops its warnings.
/// LLVM would print both, and end the process on an error.
class ErrorTrap {
public:
  explicit ErrorTrap(llvm::LLVMContext &context)
      : context(context), previous(context.getDiagnosticHandler()) {
    context.setDiagnosticHandler(std::make_unique<llvm::DiagnosticHandler>());
    context.setDiagnosticHandlerCallBack(record, &firstError);
  }
  ErrorTrap(const ErrorTrap &) = delete;
  ErrorTrap &operator=(const ErrorTrap &) = delete;
  ~ErrorTrap() { context.setDiagnosticHandler(std::move(previous)); }

  /// Empty if there has been none.
  const std::string &error() const { return firstError; }

private:
  static void record(const llvm::DiagnosticInfo *diagnostic, void *text) {
    auto &error = *static_cast<std::string *>(text);
    if (diagnostic->getSeverity() != llvm::DS_Error || !error.empty())
      return;
    llvm::raw_string_ostream stream(error);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  }

  llvm::LLVMContext &context;
  std::unique_ptr<llvm::DiagnosticHandler> previous;
  std::string firstError;
};

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_ERRORTRAP_H
