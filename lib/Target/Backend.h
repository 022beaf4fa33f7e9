// What a back end provides, and the steps that all have in common.

#ifndef ARRJIT_LIB_TARGET_BACKEND_H
#define ARRJIT_LIB_TARGET_BACKEND_H

#include "arrjit/Target/Target.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Target/TargetMachine.h"

#include <memory>

namespace arrjit::target {

/// generateCode() runs these stages in order, on one module.
class Backend {
public:
  virtual ~Backend() = default;

  virtual llvm::TargetMachine &machine() = 0;
  /// For messages.
  virtual std::string name() {
    return llvm::Triple::getArchTypeName(machine().getTargetTriple().getArch())
        .str();
  }
  /// Optimises the module and replaces the arrjit.* declarations.
  virtual void lower(llvm::Module &module) = 0;
  /// The allow-list. Vector types are asked about before their elements.
  virtual bool supports(const llvm::Type &type) const = 0;
  virtual bool supports(const llvm::Instruction &instruction) const = 0;
  virtual Code emit(llvm::Module &module, CodeForm form) = 0;
};

std::unique_ptr<Backend> makeCPUBackend(const TargetInfo &target);
std::unique_ptr<Backend> makeNVPTXBackend(const TargetInfo &target,
                                          const CompileOptions &options,
                                          unsigned piece);
std::unique_ptr<Backend> makeSPIRVBackend(const TargetInfo &target,
                                          const CompileOptions &options);
std::unique_ptr<Backend> makeOpenCLCBackend(const TargetInfo &target,
                                            const CompileOptions &options);

const llvm::Target &lookupTarget(const llvm::Triple &triple);

/// Generates position-independent code, and fuses only what has `contract`.
std::unique_ptr<llvm::TargetMachine> makeMachine(const llvm::Triple &triple,
                                                 llvm::StringRef arch,
                                                 llvm::StringRef features);

/// The same, but from a pool, to which it returns. A machine is slow to make,
/// and serves one thread at a time.
std::shared_ptr<llvm::TargetMachine> borrowMachine(const llvm::Triple &triple,
                                                   llvm::StringRef arch,
                                                   llvm::StringRef features);

std::string runCodeGenerator(llvm::TargetMachine &machine, llvm::Module &module,
                             llvm::CodeGenFileType type);

template <typename T> T orThrow(llvm::Expected<T> result) {
  if (!result)
    throw Error(ErrorKind::Internal, "cannot read the generated object: " +
                                         llvm::toString(result.takeError()));
  return std::move(*result);
}

/// Leaves vectors only in loads and stores of a width that GPUs have, and in
/// what packs and unpacks their values.
void scalarize(llvm::Module &module, llvm::TargetMachine &machine);

/// The first instruction that `backend` does not support, or null.
const llvm::Instruction *findIllegal(const llvm::Module &module,
                                     const Backend &backend);

template <typename T> std::string toString(const T &printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return llvm::StringRef(text).trim().str();
}

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_BACKEND_H
