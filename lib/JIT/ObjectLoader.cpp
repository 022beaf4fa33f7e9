// JITLink alone, with no ORC session: an object shares no symbol with another,
// and all its imports are known before it is linked.

#include "ObjectLoader.h"

#include "llvm/ExecutionEngine/JITLink/JITLink.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/TargetParser/Host.h"

#include <map>

namespace arrjit::jit {
namespace {

namespace jitlink = llvm::jitlink;
namespace orc = llvm::orc;
using Addresses = std::map<std::string, void *, std::less<>>;

/// One object's memory, and what linking it found.
struct LinkedObject {
  ~LinkedObject() {
    if (allocation)
      llvm::consumeError(memory.deallocate(std::move(allocation)));
  }

  jitlink::InProcessMemoryManager memory{
      llvm::sys::Process::getPageSizeEstimate()};
  jitlink::JITLinkMemoryManager::FinalizedAlloc allocation;
  Addresses definitions;
  std::string failure;
};

/// With these synchronous answers, linking finishes before link() returns.
class Context final : public jitlink::JITLinkContext {
public:
  Context(LinkedObject &object, const Addresses &imports)
      : JITLinkContext(nullptr), object(object), imports(imports) {}

  jitlink::JITLinkMemoryManager &getMemoryManager() override {
    return object.memory;
  }

  void notifyFailed(llvm::Error error) override {
    object.failure = llvm::toString(std::move(error));
  }

  void lookup(
      const LookupMap &symbols,
      std::unique_ptr<jitlink::JITLinkAsyncLookupContinuation> next) override {
    jitlink::AsyncLookupResult found;
    for (const auto &[name, flags] : symbols) {
      auto import = imports.find(std::string_view(*name));
      if (import == imports.end()) {
        next->run(llvm::createStringError("it needs " + *name +
                                          ", which the plan does not import"));
        return;
      }
      found[name] = {orc::ExecutorAddr::fromPtr(import->second),
                     llvm::JITSymbolFlags::Exported};
    }
    next->run(std::move(found));
  }

  llvm::Error notifyResolved(jitlink::LinkGraph &graph) override {
    for (const jitlink::Symbol *symbol : graph.defined_symbols())
      if (symbol->hasName())
        object.definitions.emplace((*symbol->getName()).str(),
                                   symbol->getAddress().toPtr<void *>());
    return llvm::Error::success();
  }

  void notifyFinalized(
      jitlink::JITLinkMemoryManager::FinalizedAlloc allocation) override {
    object.allocation = std::move(allocation);
  }

private:
  LinkedObject &object;
  const Addresses &imports;
};

[[noreturn]] void cannotLoad(const std::string &why) {
  throw Error(ErrorKind::Link, "cannot load the compiled code: " + why);
}

} // namespace

runtime::NativeCode loadObject(const plan::Plan &plan,
                               const runtime::Links &links) {
  Addresses imports;
  for (const plan::Import &import : plan.imports)
    imports[import.symbol] = links.resolve(import);

  // The graph dies inside lookup(), whose maps still refer to these names.
  auto names = std::make_shared<orc::SymbolStringPool>();
  auto graph = jitlink::createLinkGraphFromObject(
      llvm::MemoryBufferRef(plan.code, "kernels"), names);
  if (!graph)
    cannotLoad(llvm::toString(graph.takeError()));
  const llvm::Triple &triple = (*graph)->getTargetTriple();
  llvm::Triple host(llvm::sys::getProcessTriple());
  if (triple.getArch() != host.getArch() ||
      triple.getObjectFormat() != host.getObjectFormat())
    cannotLoad("it is for " + triple.str());

  auto object = std::make_shared<LinkedObject>();
  jitlink::link(std::move(*graph), std::make_unique<Context>(*object, imports));
  if (!object->allocation)
    cannotLoad(object->failure);

  runtime::NativeCode code{.owner = object};
  Addresses definitions = std::move(object->definitions);
  for (const plan::Kernel &kernel : plan.kernels) {
    if (!definitions.contains(kernel.symbol))
      cannotLoad("it lacks the kernel " + kernel.symbol);
    code.kernels.push_back(
        reinterpret_cast<runtime::NativeKernel>(definitions[kernel.symbol]));
  }
  return code;
}

} // namespace arrjit::jit
