#include "Backend.h"

#include "llvm/IR/LegacyPassManager.h"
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

/// Some settings are only options. They are safe to set, since the process
/// shares this copy of LLVM with nobody.
static void setOption(StringRef name, StringRef value, bool applies = true) {
  cl::Option *option = cl::getRegisteredOptions().lookup(name);
  if (!option)
    return;
  // Some passes ask whether it was given at all.
  option->reset();
  if (applies)
    option->addOccurrence(0, name, value);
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

TargetMachine &sharedMachine(const Triple &triple, StringRef arch,
                             StringRef features) {
  // Never destroyed: another thread may be compiling when the process exits.
  static auto &machines = *new StringMap<std::unique_ptr<TargetMachine>>;
  auto &machine = machines[(triple.str() + " " + arch + " " + features).str()];
  if (!machine)
    machine = makeMachine(triple, arch, features);
  return *machine;
}

static bool hasLongBlock(const Module &module) {
  constexpr size_t mostInstructions = 2500;
  return any_of(module, [](const Function &function) {
    return any_of(function, [](const BasicBlock &block) {
      return block.size() > mostInstructions;
    });
  });
}

/// Turns off the passes that are wrong or too slow for this module.
static void choosePasses(const Triple &triple, const Module &module) {
  // Strength reduction makes integers such as i4, which the SPIR-V writer
  // widens without masking. CodeGenPrepare makes sums with a carry, which PoCL
  // cannot link.
  for (const char *option : {"disable-lsr", "disable-cgp"})
    setOption(option, "true", triple.isSPIRV());
  // The time of these grows with the square of a block's length.
  bool isLong = !triple.isGPU() && hasLongBlock(module);
  for (const char *option : {"terminal-rule", "enable-misched",
                             "enable-post-misched", "post-RA-scheduler"})
    setOption(option, "false", isLong);
  setOption("disable-machine-licm", "true", isLong);
}

std::string runCodeGenerator(TargetMachine &machine, Module &module,
                             CodeGenFileType type) {
  choosePasses(machine.getTargetTriple(), module);
  SmallString<0> bytes;
  raw_svector_ostream stream(bytes);
  auto passes = std::make_unique<legacy::PassManager>();
  if (machine.addPassesToEmitFile(*passes, stream, nullptr, type))
    throw Error(ErrorKind::Internal,
                "LLVM cannot write " + machine.getTargetTriple().str());
  try {
    passes->run(module);
  } catch (...) {
    // Passes that a fatal error stopped halfway are not safe to destroy.
    [[maybe_unused]] auto *abandoned = passes.release();
    throw;
  }
  // The last bytes are flushed when the passes are destroyed.
  passes.reset();
  return std::string(bytes);
}

} // namespace arrjit::target
