// What the compiler knows about the device that it compiles for.

#ifndef ARRJIT_SUPPORT_TARGETINFO_H
#define ARRJIT_SUPPORT_TARGETINFO_H

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace arrjit {

/// Who runs the code.
enum class Driver : uint8_t { CPU, CUDA, OpenCL };
constexpr std::array<std::string_view, 3> driverNames = {"cpu", "cuda",
                                                         "opencl"};
std::string_view driverName(Driver driver);
std::optional<Driver> parseDriver(std::string_view name);

/// What the code is. NVIDIA's OpenCL driver takes PTX.
enum class CodeFormat : uint8_t { Object, PTX, SPIRV };
constexpr std::array<std::string_view, 3> formatNames = {"object", "ptx",
                                                         "spirv"};
std::string_view formatName(CodeFormat format);

/// The defaults for a GPU are what OpenCL guarantees or every device has.
struct TargetInfo {
  Driver driver = Driver::CPU;
  CodeFormat format = CodeFormat::Object;
  /// An LLVM triple for object code; empty for the host's.
  std::string triple;
  /// An LLVM CPU name, or "sm_80"; empty for the host's, or the oldest GPU.
  std::string arch;

  /// CPU: the width of a SIMD register.
  unsigned vectorBytes = 16;
  /// CPU: whether loads and stores of 8- and 16-bit lanes can be masked.
  bool hasByteMasks = false;
  /// CPU: whether an unrolled loop reads several arrays from memory faster.
  bool likesUnrolledLoads = false;

  /// GPU: multiprocessors or compute units.
  unsigned processors = 64;
  unsigned maxGroupSize = 256;
  unsigned maxParameterBytes = 1024;
  bool hasFloat64 = true;
  /// Whether float32 divide and sqrt are correctly rounded.
  bool hasExactDivide = true;

  bool isGPU() const { return driver != Driver::CPU; }
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_TARGETINFO_H
