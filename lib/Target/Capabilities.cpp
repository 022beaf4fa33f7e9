#include "arrjit/Target/Capabilities.h"

#include "CPU/Processor.h"
#include "arrjit/Support/Platform.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>

namespace arrjit {
namespace {

/// A larger last-level cache is shared by many cores, and often by other
/// machines. A smaller one has large private caches before it.
constexpr int64_t leastCacheBytes = 8 << 20, mostCacheBytes = 32 << 20;
/// PTX may declare no more, and a group that took more would often run alone.
constexpr unsigned mostLocalMemoryBytes = 48 << 10;
/// NVIDIA's OpenCL reports all of that, but cannot launch a kernel that uses
/// it.
constexpr unsigned keptByOpenCL = 16;

struct MatrixInstruction {
  unsigned firstCapability;
  const char *dtype;
  unsigned rows, columns, depth;
};

/// For each type, the best comes first.
constexpr MatrixInstruction mmaInstructions[] = {
    {80, "float16", 16, 8, 16},  {75, "float16", 16, 8, 8},
    {80, "bfloat16", 16, 8, 16}, {80, "float32", 16, 8, 8},
    {90, "float64", 16, 8, 4},   {80, "float64", 8, 8, 4}};

/// Other chips have so few float64 units that plain FMA is as fast.
constexpr unsigned withFastFloat64[] = {80, 90, 100};

constexpr unsigned firstWithAsyncCopies = 80, withWarpgroups = 90;

unsigned computeCapabilityOf(llvm::StringRef arch) {
  unsigned capability = 0;
  arch.consume_front("sm_");
  arch.consumeInteger(10, capability);
  return capability;
}

std::vector<MatrixShape> mmaShapes(unsigned capability) {
  std::vector<MatrixShape> shapes;
  for (const auto &[first, dtype, rows, columns, depth] : mmaInstructions)
    if (capability >= first &&
        (llvm::StringRef(dtype) != "float64" ||
         llvm::is_contained(withFastFloat64, capability)))
      shapes.push_back({dtype, rows, columns, depth});
  return shapes;
}

} // namespace

TargetInfo describeCPU(const std::string &triple, const std::string &arch) {
  const auto &processor = target::Processor::get(triple, arch);
  TargetInfo info{.triple = triple,
                  .arch = arch,
                  .vectorBytes = processor.vectorBytes,
                  .hasWordMasks = processor.vectorBytes >= 32,
                  .hasByteMasks = processor.hasByteMasks};
  if (processor.vectorBytes == 64 || processor.triple.isAArch64())
    info.vectorRegisters = 32;
  if (int64_t bytes = sharedCacheBytes();
      bytes > 0 && triple.empty() && arch.empty())
    info.cacheBytes = std::clamp(bytes, leastCacheBytes, mostCacheBytes);
  return info;
}

TargetInfo describeGPU(TargetInfo reported) {
  TargetInfo info = std::move(reported);
  info.localMemoryBytes = std::min(info.localMemoryBytes, mostLocalMemoryBytes);
  if (info.driver == Driver::OpenCL && info.format == CodeFormat::PTX)
    info.localMemoryBytes =
        std::min(info.localMemoryBytes, mostLocalMemoryBytes - keptByOpenCL);
  info.hasBufferOffsets = info.driver == Driver::OpenCL;
  if (info.format != CodeFormat::PTX)
    return info;
  info.hasShuffles = true;
  info.hasForwardProgress = true;
  info.hasAtomics64 = true;
  info.hasFloatAtomics = true;
  info.hasLaunchBounds = true;
  info.prefersUnrolling = true;
  unsigned capability = computeCapabilityOf(info.arch);
  info.hasAsyncCopies = capability >= firstWithAsyncCopies;
  info.matrixShapes = mmaShapes(capability);
  // `wgmma` needs more local memory than PTX may declare.
  if (capability == withWarpgroups && info.dynamicLocalBytes > 0)
    for (const char *dtype : {"float16", "bfloat16"})
      info.matrixShapes.push_back({dtype, 64, 256, 16});
  return info;
}

TargetInfo describeGPU(Driver driver, CodeFormat format,
                       const std::string &arch) {
  TargetInfo least{.driver = driver, .format = format, .arch = arch};
  if (format == CodeFormat::PTX) {
    least.maxGroupSize = 1024;
    least.maxParameterBytes = 4096;
    least.localMemoryBytes = mostLocalMemoryBytes;
  }
  return describeGPU(std::move(least));
}

} // namespace arrjit
