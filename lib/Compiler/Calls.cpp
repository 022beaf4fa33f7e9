#include "Calls.h"

#include "arrjit/Dialect/Kernel/IR/Utils.h"
#include "arrjit/Target/LinkedCode.h"

#include <map>

using namespace mlir;

namespace arrjit {
namespace {

using Format = LinkedCode::Format;

const LinkedCode *findDefiner(const CompileOptions &options, Format format,
                              kernel::CallOp call) {
  auto found = llvm::find_if(options.linkedCode, [&](const LinkedCode &code) {
    return code.format == format &&
           llvm::is_contained(code.functions, call.getFunction());
  });
  return found == options.linkedCode.end() ? nullptr : &*found;
}

/// Why a GPU leaves the call to the host, or nothing if it does not. With no
/// definition anywhere, the function stays an import of the GPU's code.
StringRef reasonForHost(kernel::CallOp call, const TargetInfo &target,
                        const CompileOptions &options) {
  if (call.getPrototype().contains("; context "))
    return "its context is a pointer to the host's memory";
  Format own = target.format == CodeFormat::PTX ? Format::PTX : Format::SPIRV;
  if (!options.linksNativeCode || findDefiner(options, Format::Bitcode, call) ||
      findDefiner(options, own, call))
    return {};
  return own == Format::PTX ? "it is not linked as C, LLVM bitcode or PTX"
                            : "it is not linked as C, LLVM bitcode or SPIR-V";
}

} // namespace

void placeCalls(array::ProgramOp program, const TargetInfo &target,
                const CompileOptions &options) {
  std::map<std::string, int64_t> costs;
  for (kernel::CallOp call : kernel::callsIn(program)) {
    const LinkedCode *bitcode = findDefiner(options, Format::Bitcode, call);
    call.setImported(!bitcode);
    if (bitcode) {
      auto [cost, isNew] = costs.try_emplace(call.getFunction().str());
      if (isNew)
        cost->second = estimateCost(*bitcode, cost->first);
      call->setAttr("cost", Builder(call).getI64IntegerAttr(cost->second));
    }
    StringRef reason =
        target.isGPU() ? reasonForHost(call, target, options) : "";
    call.setHost(!reason.empty());
    if (call.getHost() && !options.hostCalls)
      throw Error(ErrorKind::Link,
                  "host calls are turned off, but '" +
                      call.getFunction().str() +
                      "' can only run on the host: " + reason.str(),
                  kernel::sourceLocation(call.getLoc()));
  }
}

} // namespace arrjit
