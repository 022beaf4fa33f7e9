// JITLink alone, with no ORC session: an object shares no symbol with another,
// and all its imports are known before it is linked.

#include "ObjectLoader.h"

#include "arrjit/Target/LinkedCode.h"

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
/// Gives nothing for a symbol that is not to be had.
using Resolver = std::function<std::optional<void *>(const std::string &)>;

/// One object's memory, and what linking it found.
struct LinkedObject {
  ~LinkedObject() {
    if (allocation)
      llvm::consumeError(memory.deallocate(std::move(allocation)));
  }

  jitlink::InProcessMemoryManager memory{
      llvm::sys::Process::getPageSizeEstimate()};
  jitlink::JITLinkMemoryManager::FinalizedAlloc allocation;
  Addresses functions;
  std::string failure;
};

/// With these synchronous answers, linking finishes before link() returns.
class Context final : public jitlink::JITLinkContext {
public:
  Context(LinkedObject &object, const Resolver &resolve)
      : JITLinkContext(nullptr), object(object), resolve(resolve) {}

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
      std::optional<void *> address = resolve((*name).str());
      if (!address && flags == jitlink::SymbolLookupFlags::RequiredSymbol) {
        next->run(llvm::createStringError(
            "it needs '" + *name + "', which nothing linked after it defines"));
        return;
      }
      found[name] = {orc::ExecutorAddr::fromPtr(address.value_or(nullptr)),
                     llvm::JITSymbolFlags::Exported};
    }
    next->run(std::move(found));
  }

  llvm::Error notifyResolved(jitlink::LinkGraph &graph) override {
    for (const jitlink::Symbol *symbol : graph.defined_symbols())
      if (symbol->hasName() && symbol->getScope() != jitlink::Scope::Local &&
          symbol->isCallable())
        object.functions.emplace((*symbol->getName()).str(),
                                 symbol->getAddress().toPtr<void *>());
    return llvm::Error::success();
  }

  void notifyFinalized(
      jitlink::JITLinkMemoryManager::FinalizedAlloc allocation) override {
    object.allocation = std::move(allocation);
  }

private:
  LinkedObject &object;
  const Resolver &resolve;
};

/// The result has a `failure` in place of an allocation if it did not work.
std::shared_ptr<LinkedObject> linkObject(std::string_view bytes,
                                         const Resolver &resolve) {
  auto object = std::make_shared<LinkedObject>();
  // The graph dies inside lookup(), whose maps still refer to these names.
  auto names = std::make_shared<orc::SymbolStringPool>();
  auto graph = jitlink::createLinkGraphFromObject(
      llvm::MemoryBufferRef(bytes, "object"), names);
  if (!graph) {
    object->failure = llvm::toString(graph.takeError());
    return object;
  }
  const llvm::Triple &triple = (*graph)->getTargetTriple();
  llvm::Triple host(llvm::sys::getProcessTriple());
  if (triple.getArch() != host.getArch() ||
      triple.getObjectFormat() != host.getObjectFormat())
    object->failure = "it is for " + triple.str();
  else
    jitlink::link(std::move(*graph),
                  std::make_unique<Context>(*object, resolve));
  return object;
}

[[noreturn]] void cannotLoad(const std::string &why) {
  throw Error(ErrorKind::Link, "cannot load the compiled code: " + why);
}

} // namespace

runtime::NativeCode loadObject(const plan::Plan &plan,
                               const runtime::Links &links) {
  Addresses imports;
  for (const plan::Import &import : plan.imports)
    imports[import.symbol] = links.resolve(import);
  std::shared_ptr<LinkedObject> object =
      linkObject(plan.code, [&](const std::string &symbol) {
        return imports.contains(symbol) ? std::optional(imports[symbol])
                                        : std::nullopt;
      });
  if (!object->allocation)
    cannotLoad(object->failure);

  runtime::NativeCode code{.owner = object};
  Addresses functions = std::move(object->functions);
  for (const plan::Kernel &kernel : plan.kernels) {
    if (!functions.contains(kernel.symbol))
      cannotLoad("it lacks the kernel " + kernel.symbol);
    code.kernels.push_back(
        reinterpret_cast<runtime::NativeKernel>(functions[kernel.symbol]));
  }
  return code;
}

runtime::Links::Finder loadLinkedObject(std::string_view bytes,
                                        const std::string &path,
                                        const runtime::Links &links) {
  std::shared_ptr<const LinkedObject> object =
      linkObject(bytes, [&](const std::string &symbol) {
        void *address = links.findAnySymbol(symbol);
        return address ? std::optional(address) : std::nullopt;
      });
  if (!object->allocation)
    cannotLink(path, object->failure + (object->failure.find("out of range") ==
                                                std::string::npos
                                            ? ""
                                            : "; compile it with -fPIC"));
  return [object](const std::string &name) {
    auto found = object->functions.find(name);
    return found == object->functions.end() ? nullptr : found->second;
  };
}

} // namespace arrjit::jit
