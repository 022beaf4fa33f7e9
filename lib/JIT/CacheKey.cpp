#include "arrjit/Compiler/Compiler.h"
#include "arrjit/Frontend/Parser/Program.h"
#include "arrjit/JIT/DiskCache.h"
#include "arrjit/Runtime/Platform.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/TargetParser/Host.h"

#include <set>

namespace arrjit::jit {
namespace {

/// Each part carries its length, so that no two lists give the same text.
class Key {
public:
  template <typename... Parts> void add(const Parts &...parts) {
    (addPart(parts), ...);
  }

  std::string text;

private:
  template <typename T> void addPart(const T &part) {
    if constexpr (std::convertible_to<T, std::string_view>) {
      addPart(std::string_view(part).size());
      text += part;
    } else {
      text += std::to_string(static_cast<int64_t>(part)) + ",";
    }
  }
};

std::string describeHostCPU() {
  std::set<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    if (feature.second)
      features.insert(feature.first().str());
  return llvm::sys::getHostCPUName().str() + ":" + llvm::join(features, ",");
}

void addField(Key &key, const auto &field) { key.add(field); }

void addField(Key &key, const std::vector<MatrixShape> &shapes) {
  for (const auto &[dtype, rows, columns, depth] : shapes)
    key.add(dtype, rows, columns, depth);
}

void addTarget(Key &key, const TargetInfo &target) {
#define ARRJIT_TARGET_FIELD(Type, name, spelling, initial)                     \
  addField(key, target.name);
#include "arrjit/Support/TargetInfo.def"
  if (target.format == CodeFormat::Object)
    key.add(describeHostCPU());
  if (const char *libdevice = std::getenv("ARRJIT_LIBDEVICE");
      libdevice && target.format == CodeFormat::PTX)
    key.add(libdevice);
}

/// Takes the struct apart, so that a new field fails to compile here.
void addOptions(Key &key, const CompileOptions &options) {
  const auto &[fastmath, defaultFloat32, forcedSchedule, linkedCode,
               linksNativeCode, hostCalls] = options;
  key.add(fastmath, defaultFloat32, forcedSchedule, linksNativeCode, hostCalls,
          linkedCode.size());
  for (const LinkedCode &code : linkedCode) {
    key.add(code.format, code.bytes, code.functions.size());
    for (const std::string &function : code.functions)
      key.add(function);
  }
}

} // namespace

std::string digest(std::string_view bytes) {
  return llvm::toHex(llvm::BLAKE3::hash<16>(llvm::arrayRefFromStringRef(bytes)),
                     /*LowerCase=*/true);
}

std::string cacheKey(const CompileRequest &request, const Signature &signature,
                     const std::string &file,
                     const runtime::DeviceInfo &device) {
  Key key;
  key.add(runtime::buildIdentity(), device.model, device.driverVersion);
  addTarget(key, request.target);
  addOptions(key, request.options);
  key.add(request.protectArguments, request.returnViews,
          request.realEigenvalues, request.convertOuts,
          request.elementwiseOnly);
  Predictions predictions = request.predictions.value_or(Predictions());
  key.add(predictions.size());
  for (const auto &[place, prediction] : predictions)
    key.add(place, prediction);
  // A plan names files in its messages.
  key.add(file, request.ir != nullptr);
  if (request.ir) {
    key.add(request.ir->text);
  } else {
    // A host chooses a script's parameters.
    const ast::Function &entry = request.program->entry(request.entry);
    key.add(request.program->text(), entry.name, entry.parameters.size());
    for (const ast::Parameter &parameter : entry.parameters)
      key.add(parameter.name);
  }
  for (const auto &[kind, dtype, rank, literal] : signature.arguments)
    key.add(kind, dtype.str(), rank, literal);
  return digest(key.text);
}

} // namespace arrjit::jit
