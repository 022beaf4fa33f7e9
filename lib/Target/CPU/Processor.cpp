#include "CPU/Processor.h"
#include "Backend.h"
#include "arrjit/Support/Locks.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/TargetParser/Host.h"

#include <map>

using namespace llvm;

namespace arrjit::target {
namespace {

/// A virtual machine may hide features that the CPU's name implies.
std::string hostFeatures() {
  std::vector<std::string> features;
  for (const auto &feature : sys::getHostCPUFeatures())
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  sort(features);
  return join(features, ",");
}

Triple parseTriple(const std::string &name) {
  Triple triple(Triple::normalize(name));
  bool knownArch = (triple.getArch() == Triple::x86_64 && !triple.isX32()) ||
                   (triple.isAArch64(64) && triple.isLittleEndian() &&
                    !triple.isWindowsArm64EC());
  bool knownFormat = triple.isOSBinFormatELF() || triple.isOSBinFormatMachO() ||
                     (triple.isOSBinFormatCOFF() && triple.isOSWindows());
  if (!knownArch || !knownFormat)
    throw Error(ErrorKind::Value, "cannot compile for the triple '" + name +
                                      "': only x86_64 and aarch64 are "
                                      "supported, with ELF, COFF or Mach-O");
  return triple;
}

std::unique_ptr<MCSubtargetInfo> subtargetOf(const Processor &processor) {
  auto create = [&](StringRef arch, StringRef features) {
    return std::unique_ptr<MCSubtargetInfo>(
        lookupTarget(processor.triple)
            .createMCSubtargetInfo(processor.triple, arch, features));
  };
  // LLVM would print a warning about an unknown name, and carry on.
  if (create("", "")->isCPUStringValid(processor.arch)) {
    auto subtarget = create(processor.arch, processor.features);
    if (!processor.triple.isX86() || subtarget->checkFeatures("+64bit"))
      return subtarget;
  }
  throw Error(ErrorKind::Value, "'" + processor.arch + "' is not an " +
                                    processor.triple.getArchName().str() +
                                    " CPU that LLVM knows");
}

Processor describe(const std::string &triple, const std::string &arch) {
  Triple host(sys::getProcessTriple());
  Processor processor{parseTriple(triple.empty() ? host.str() : triple), arch};
  bool isX86 = processor.triple.isX86();
  if (triple.empty() && arch.empty()) {
    processor.arch = sys::getHostCPUName();
    processor.features = hostFeatures();
  } else if (arch.empty()) {
    processor.arch = isX86 ? "x86-64" : "generic";
  }

  std::unique_ptr<MCSubtargetInfo> subtarget = subtargetOf(processor);
  auto has = [&](StringRef feature) {
    return isX86 && subtarget->checkFeatures(feature);
  };
  if (has("+avx512bw") && has("+avx512dq") && has("+avx512vl")) {
    processor.vectorBytes = 64;
    processor.hasByteMasks = true;
    // With this tuning, LLVM 22 never finishes lowering some shuffles of bytes.
    if (has("+fast-variable-crosslane-shuffle"))
      processor.features += std::string(processor.features.empty() ? "" : ",") +
                            "-fast-variable-crosslane-shuffle";
  } else if (has("+avx2") && has("+fma")) {
    processor.vectorBytes = 32;
  }
  processor.hasFMA = !isX86 || has("+fma");
  processor.hasHalfConversions = !isX86 || has("+f16c");
  processor.sharesHostSystem = triple.empty();
  return processor;
}

} // namespace

const Processor &Processor::get(const std::string &triple,
                                const std::string &arch) {
  auto guard = lock(Lock::Compiler);
  // Never destroyed: another thread may be compiling when the process exits.
  static auto &known =
      *new std::map<std::pair<std::string, std::string>, Processor>;
  auto found = known.find({triple, arch});
  if (found == known.end())
    found = known.insert({{triple, arch}, describe(triple, arch)}).first;
  return found->second;
}

} // namespace arrjit::target
