// LLVM's code generator, with the passes that suit one module.

#include "Backend.h"
#include "SPIRV/Writer.h"
#include "arrjit/Support/Checkpoint.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"

using namespace llvm;

namespace arrjit::target {
namespace {

/// The passes get through this many instructions in a few hundredths of a
/// second. Some take time that grows with the square of a longer block.
constexpr size_t fewInstructions = 2500;

bool hasLongBlock(const Module &module) {
  return any_of(module, [](const Function &function) {
    return any_of(function, [](const BasicBlock &block) {
      return block.size() > fewInstructions;
    });
  });
}

/// The passes that are wrong or too slow for this module, as `llc` names them.
SmallVector<StringRef> unwantedPasses(const Triple &triple,
                                      const Module &module) {
  // Strength reduction makes integers such as i4, which the SPIR-V writer
  // widens without masking. CodeGenPrepare makes sums with a carry, which PoCL
  // cannot link.
  if (triple.isSPIRV())
    return {"canon-freeze", "loop-reduce", "codegenprepare"};
  // This turns a select that a loop waits for into a branch, which then follows
  // the data, as in a checksum, and is mispredicted.
  SmallVector<StringRef> unwanted = {"x86-cmov-conversion"};
  if (!triple.isGPU() && hasLongBlock(module))
    unwanted.append({"early-machinelicm", "machine-scheduler", "postmisched",
                     "post-RA-sched"});
  return unwanted;
}

// LLVM finds a pass's ID by this name.
// NOLINTBEGIN(readability-identifier-naming)
struct CheckpointPass final : FunctionPass {
  static inline char ID = 0;

  CheckpointPass() : FunctionPass(ID) {}
  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
  }
  bool runOnFunction(Function &) override {
    checkpoint();
    return false;
  }
};

struct TakeWriterPass final : ModulePass {
  static inline char ID = 0;

  explicit TakeWriterPass(std::unique_lock<std::mutex> &writer)
      : ModulePass(ID), writer(writer) {}
  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
  }
  bool runOnModule(Module &) override {
    writer = takeSPIRVWriter();
    return false;
  }

  std::unique_lock<std::mutex> &writer;
};
// NOLINTEND(readability-identifier-naming)

/// Edits the pipeline as the target builds it. LLVM's options for the same
/// would reach every thread's module.
class Pipeline final : public legacy::PassManager {
public:
  Pipeline(const Triple &triple, const Module &module,
           std::unique_lock<std::mutex> &writer)
      : unwanted(unwantedPasses(triple, module)),
        hasCheckpoints(module.getInstructionCount() > fewInstructions),
        writer(writer) {}

  void add(Pass *added) override {
    std::unique_ptr<Pass> pass(added);
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    StringRef name = info ? info->getPassArgument() : "";
    if (is_contained(unwanted, name))
      return;
    // Only the printer, and the analysis that it asks for, use the static
    // state.
    if (name == "spirv-asm-printer") {
      PassManager::add(new TakeWriterPass(writer));
      takesWriter = true;
    }
    bool isOnFunctions = pass->getPassKind() == PT_Function;
    PassManager::add(pass.release());
    if (hasCheckpoints && isOnFunctions)
      PassManager::add(new CheckpointPass);
  }

  bool takesWriter = false;

private:
  SmallVector<StringRef> unwanted;
  bool hasCheckpoints;
  std::unique_lock<std::mutex> &writer;
};

} // namespace

std::string runCodeGenerator(TargetMachine &machine, Module &module,
                             CodeGenFileType type) {
  checkpoint();
  const Triple &triple = machine.getTargetTriple();
  SmallString<0> bytes;
  raw_svector_ostream stream(bytes);
  std::unique_lock<std::mutex> writer;
  auto passes = std::make_unique<Pipeline>(triple, module, writer);
  if (machine.addPassesToEmitFile(*passes, stream, nullptr, type) ||
      passes->takesWriter != triple.isSPIRV())
    throw Error(ErrorKind::Internal, "LLVM cannot write " + triple.str());
  try {
    passes->run(module);
  } catch (const Abandoned &) {
    throw;
  } catch (...) {
    // Passes that a fatal error stopped halfway are not safe to destroy.
    [[maybe_unused]] auto *leaked = passes.release();
    throw;
  }
  // The last bytes are flushed when the passes are destroyed.
  passes.reset();
  return std::string(bytes);
}

} // namespace arrjit::target
