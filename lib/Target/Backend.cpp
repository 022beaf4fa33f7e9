#include "Backend.h"

#include "arrjit/Support/Locks.h"

#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

using namespace llvm;

namespace arrjit::target {

/// Registers all at once, as LLVM's registry must not change while it is read.
static void registerTargets() {
#define ARRJIT_REGISTER(Name)                                                  \
  LLVMInitialize##Name##TargetInfo();                                          \
  LLVMInitialize##Name##TargetMC();                                            \
  LLVMInitialize##Name##Target();                                              \
  LLVMInitialize##Name##AsmPrinter()
  ARRJIT_REGISTER(X86);
  ARRJIT_REGISTER(AArch64);
  ARRJIT_REGISTER(NVPTX);
  ARRJIT_REGISTER(SPIRV);
#undef ARRJIT_REGISTER
}

/// Some settings are only options, which hold for every thread, and so are set
/// once. The process shares this copy of LLVM with nobody.
static void setOption(StringRef name, StringRef value) {
  cl::getRegisteredOptions().at(name)->addOccurrence(0, name, value);
}

void initializeLLVM() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerTargets();
    install_fatal_error_handler([](void *, const char *reason, bool) {
      throw Error(ErrorKind::Internal, std::string("LLVM failed: ") + reason);
    });
    // Otherwise reading an invalid file with debug information is fatal.
    setOption("disable-auto-upgrade-debug-info", "true");
    // This rule of the register coalescer saves hardly a move, in time that
    // grows with the square of a block's length.
    setOption("terminal-rule", "false");
  });
}

const Target &lookupTarget(const Triple &triple) {
  initializeLLVM();
  std::string problem;
  const Target *target = TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    throw Error(ErrorKind::Internal, problem);
  return *target;
}

std::unique_ptr<TargetMachine> makeMachine(const Triple &triple, StringRef arch,
                                           StringRef features) {
  TargetOptions options;
  // This fuses `llvm.fmuladd` and nothing else.
  options.AllowFPOpFusion = FPOpFusion::Standard;
  return std::unique_ptr<TargetMachine>(
      lookupTarget(triple).createTargetMachine(triple, arch, features, options,
                                               Reloc::PIC_));
}

std::shared_ptr<TargetMachine>
borrowMachine(const Triple &triple, StringRef arch, StringRef features) {
  using Machines = std::vector<std::unique_ptr<TargetMachine>>;
  constexpr size_t mostIdle = 16;
  // Never destroyed: another thread may be compiling when the process exits.
  static auto &pool = *new StringMap<Machines>;
  auto guard = lock(Lock::Compiler);
  Machines &idle = pool[(triple.str() + " " + arch + " " + features).str()];
  // So that giving one back cannot fail.
  idle.reserve(mostIdle);
  std::unique_ptr<TargetMachine> machine;
  if (!idle.empty()) {
    machine = std::move(idle.back());
    idle.pop_back();
  }
  guard.unlock();
  if (!machine)
    machine = makeMachine(triple, arch, features);
  return {machine.release(), [&idle](TargetMachine *borrowed) {
            std::unique_ptr<TargetMachine> owner(borrowed);
            auto guard = lock(Lock::Compiler);
            if (idle.size() < mostIdle)
              idle.push_back(std::move(owner));
          }};
}

} // namespace arrjit::target
