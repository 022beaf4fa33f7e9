#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_PLACECALLS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

/// Why a GPU leaves the call to the host, or nothing if it does not.
std::string reasonForHost(kernel::CallOp call, const TargetInfo &target,
                          bool isOnlyNative) {
  if (call.getPrototype().contains("; context "))
    return "its context is a pointer to the host's memory";
  if (isOnlyNative && target.format == CodeFormat::OpenCLC)
    return "it is not linked as C or LLVM bitcode";
  return isOnlyNative ? "it is not linked as C, LLVM bitcode or " +
                            std::string(formatTitle(target.format))
                      : "";
}

struct PlaceCalls : impl::PlaceCallsBase<PlaceCalls> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    const TargetInfo &target = targetOf(program);
    const Options &options = optionsOf(program);
    for (kernel::CallOp call : kernel::callsIn(program)) {
      auto linked = std::ranges::find(options.linked, call.getFunction().str(),
                                      &LinkedFunction::name);
      bool isLinked = linked != options.linked.end();
      call.setImported(!isLinked || !linked->cost);
      if (!call.getImported())
        call.setCost(*linked->cost);
      std::string reason =
          target.isGPU() ? reasonForHost(call, target,
                                         options.linksNativeCode && !isLinked)
                         : "";
      call.setHost(!reason.empty());
      if (call.getHost() && !options.hostCalls)
        throw Error(ErrorKind::Link,
                    "host calls are turned off, but '" +
                        call.getFunction().str() +
                        "' can only run on the host: " + reason,
                    kernel::sourceLocation(call.getLoc()));
    }
  }
};

} // namespace
} // namespace arrjit::array
