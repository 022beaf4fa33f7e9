#include "NVPTX/Libdevice.h"
#include "Builtins.h"
#include "Passes.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"

using namespace llvm;

namespace arrjit::target {
namespace {

constexpr StringLiteral libdevicePrefix = "__nv_";

/// Those whose `fastmath` form is good over the whole range. The fast sine is
/// not, and the fast power has no negative bases.
constexpr StringLiteral fastFunctions[] = {"expf", "exp10f", "logf", "log2f",
                                           "log10f"};

std::string findLibdevice() {
  std::string chosen = sys::Process::GetEnv("ARRJIT_LIBDEVICE").value_or("");
  if (!chosen.empty())
    return chosen;
  std::vector<std::string> toolkits;
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"})
    if (std::optional<std::string> folder = sys::Process::GetEnv(variable))
      toolkits.push_back(*folder);
  append_values(toolkits, "/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda");
  for (const std::string &toolkit : toolkits) {
    std::string path = toolkit + "/nvvm/libdevice/libdevice.10.bc";
    if (sys::fs::exists(path))
      return path;
  }
  throw Error(ErrorKind::Unavailable,
              "math functions on NVIDIA GPUs need libdevice.10.bc: install "
              "arrjit[cuda] or a CUDA toolkit, or set ARRJIT_LIBDEVICE to it");
}

[[noreturn]] void cannotUse(const std::string &path, const Twine &reason) {
  throw Error(ErrorKind::Unavailable,
              "cannot use '" + path + "' as libdevice: " + reason.str());
}

/// Function bodies are read only when the linker asks for them.
std::unique_ptr<Module> openLibdevice(const std::string &path,
                                      LLVMContext &context) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    cannotUse(path, file.getError().message());
  auto library = getOwningLazyBitcodeModule(std::move(*file), context);
  if (!library)
    cannotUse(path, llvm::toString(library.takeError()));
  return std::move(*library);
}

void adopt(Module &module, const StringSet<> &linkedNames) {
  for (const auto &entry : linkedNames) {
    GlobalValue *value = module.getNamedValue(entry.first());
    if (value && !value->isDeclaration())
      value->setLinkage(GlobalValue::InternalLinkage);
  }
}

void link(Module &module) {
  std::string path = findLibdevice();
  std::unique_ptr<Module> library = openLibdevice(path, module.getContext());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  for (Function &function : module) {
    if (!function.getName().starts_with(libdevicePrefix))
      continue;
    Function *definition = library->getFunction(function.getName());
    if (!definition ||
        definition->getFunctionType() != function.getFunctionType())
      cannotUse(path, "it lacks " + function.getName());
  }
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded,
                          adopt))
    cannotUse(path, "it does not link");
}

/// libdevice asks how it is being compiled by calling __nvvm_reflect.
void answerQueries(Module &module, unsigned computeCapability) {
  rewriteCalls(module, "__nvvm_reflect", [&](Builder &b, CallInst &call) {
    StringRef query;
    getConstantStringInfo(call.getArgOperand(0), query);
    if (query == "__CUDA_ARCH")
      return b.getInt32(10 * computeCapability);
    return b.getInt32(query.starts_with("__CUDA_PREC_") ? 1 : 0);
  });
}

} // namespace

void linkLibdevice(Module &module, TargetMachine &machine,
                   unsigned computeCapability, bool fastmath) {
  bool needed = false;
  rewriteCalls(module, mathPrefix, [&](Builder &b, CallInst &call) {
    needed = true;
    std::string name = libmName(call);
    if (fastmath && is_contained(fastFunctions, name))
      name = "fast_" + name;
    return callFunction(b, libdevicePrefix + name, call.getType(),
                        SmallVector<Value *>(call.args()));
  });
  if (!needed)
    return;
  link(module);
  answerQueries(module, computeCapability);
  // Each function is cleaned once here, not once for each lane that calls it.
  runPasses(module, machine,
            {Step::PromoteAllocas, Step::MergeExpressions,
             Step::SimplifyBranches, Step::MergeExpressions});
  inlineFunctions(module, machine);
}

} // namespace arrjit::target
