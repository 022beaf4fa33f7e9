// Chooses, for each call of an external function, the best of what is linked.

#include "arrjit/Dialect/Kernel/Utils.h"
#include "arrjit/Fusion/Fusion.h"

using namespace mlir;

namespace arrjit {
namespace {

using Format = LinkedCode::Format;

bool defines(const CompileOptions &options, Format format,
             kernel::CallOp call) {
  return llvm::any_of(options.linkedCode, [&](const LinkedCode &code) {
    return code.format == format &&
           llvm::is_contained(code.functions, call.getFunction());
  });
}

/// Why a GPU leaves the call to the host, or nothing if it does not. With no
/// definition anywhere, the function stays an import of the GPU's code.
StringRef reasonForHost(kernel::CallOp call, const TargetInfo &target,
                        const CompileOptions &options) {
  if (call.getPrototype().contains("; context "))
    return "its context is a pointer to the host's memory";
  Format own = target.format == CodeFormat::PTX ? Format::PTX : Format::SPIRV;
  if (!options.linksNativeCode || defines(options, Format::Bitcode, call) ||
      defines(options, own, call))
    return {};
  return own == Format::PTX ? "it is not linked as C, LLVM bitcode or PTX"
                            : "it is not linked as C, LLVM bitcode or SPIR-V";
}

} // namespace

void placeCalls(array::ProgramOp program, const TargetInfo &target,
                const CompileOptions &options) {
  for (kernel::CallOp call : kernel::callsIn(program)) {
    call.setImported(!defines(options, Format::Bitcode, call));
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
