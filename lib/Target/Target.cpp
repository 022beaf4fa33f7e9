// The stages that every back end goes through.

#include "Backend.h"
#include "Builtins.h"
#include "CPU/Processor.h"
#include "ErrorTrap.h"
#include "Link/Link.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

namespace arrjit::target {
namespace {

void throwIfFailed(const ErrorTrap &trap) {
  if (!trap.error().empty())
    throw Error(ErrorKind::Internal, "LLVM failed: " + trap.error());
}

std::unique_ptr<Backend> makeBackend(const TargetInfo &target,
                                     const CompileOptions &options,
                                     unsigned piece) {
  if (target.format == CodeFormat::PTX)
    return makeNVPTXBackend(target, options, piece);
  if (target.format == CodeFormat::SPIRV)
    return makeSPIRVBackend(target, options);
  if (target.format == CodeFormat::OpenCLC)
    return makeOpenCLCBackend(target, options);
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
    if (function.getName().starts_with(mathPrefix)) {
      function.setDoesNotAccessMemory();
      function.setWillReturn();
    }
  }
}

/// The lowering makes only what the back ends take, so linked code is suspect.
[[noreturn]] void refuse(Backend &backend, const Instruction &instruction,
                         ArrayRef<std::string> inlined) {
  std::string problem = "the " + backend.name() + " back end cannot compile '" +
                        toString(instruction) + "'";
  if (!inlined.empty())
    cannotLink(join(inlined, "' or '"), problem);
  throw Error(ErrorKind::NotImplemented, problem);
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
                                  const CompileOptions &options, CodeForm form,
                                  unsigned piece) {
  using namespace target;
  ErrorTrap trap(module.getContext());
  std::unique_ptr<Backend> backend = makeBackend(target, options, piece);
  module.setTargetTriple(backend->machine().getTargetTriple());
  module.setDataLayout(backend->machine().createDataLayout());
  verify(module);

  std::vector<std::string> inlined =
      linkBitcode(module, backend->machine(), options.linkedCode);
  describeFunctions(module);
  if (options.fastmath)
    allowFastMath(module);
  backend->lower(module);
  throwIfFailed(trap);
  if (const Instruction *illegal = findIllegal(module, *backend))
    refuse(*backend, *illegal, inlined);

  Code code = form == CodeForm::LLVM ? Code{toString(module) + "\n"}
                                     : backend->emit(module, form);
  throwIfFailed(trap);
  return code;
}

void arrjit::mergeKernels(Module &module, std::unique_ptr<Module> added,
                          const std::string &prefix) {
  using namespace target;
  for (Function &function : *added) {
    std::string name = function.getName().str();
    if (function.hasFnAttribute(kernelAttribute))
      function.setName(prefix + name);
    // Two entries may give one function different prototypes.
    else if (name.starts_with(callPrefix) || name.starts_with(lanesPrefix))
      function.setName(name + "." + prefix);
  }
  ErrorTrap trap(module.getContext());
  Linker::linkModules(module, std::move(added));
  throwIfFailed(trap);
}

bool arrjit::canJoinCode(const TargetInfo &target) {
  // Printing it takes too little time to be worth sharing out.
  if (target.format == CodeFormat::OpenCLC)
    return false;
  return target.isGPU() || target::Processor::get(target.triple, target.arch)
                               .triple.isOSBinFormatELF();
}

arrjit::Code arrjit::joinCode(std::vector<Code> pieces,
                              const TargetInfo &target) {
  using namespace target;
  if (pieces.size() == 1)
    return std::move(pieces.front());
  Code whole{target.format == CodeFormat::PTX     ? joinPTX(pieces)
             : target.format == CodeFormat::SPIRV ? joinSPIRV(pieces)
                                                  : joinELF(pieces)};
  StringSet<> imported;
  for (const Code &piece : pieces)
    for (const plan::Import &import : piece.imports)
      if (imported.insert(import.symbol).second)
        whole.imports.push_back(import);
  return whole;
}
