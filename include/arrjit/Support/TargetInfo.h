// What the compiler knows about the device that it compiles for.

#ifndef ARRJIT_SUPPORT_TARGETINFO_H
#define ARRJIT_SUPPORT_TARGETINFO_H

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace arrjit {

/// Who runs the code.
enum class Driver : uint8_t { CPU, CUDA, OpenCL };
constexpr std::array<std::string_view, 3> driverNames = {"cpu", "cuda",
                                                         "opencl"};
std::string_view driverName(Driver driver);
std::optional<Driver> parseDriver(std::string_view name);

/// What the code is. NVIDIA's OpenCL driver takes PTX.
enum class CodeFormat : uint8_t { Object, PTX, SPIRV, OpenCLC };
constexpr std::array<std::string_view, 4> formatNames = {"object", "ptx",
                                                         "spirv", "opencl-c"};
std::string_view formatName(CodeFormat format);
/// As prose writes it.
std::string_view formatTitle(CodeFormat format);

/// A subgroup multiplies `rows` x `depth` by `depth` x `columns` elements.
struct MatrixShape {
  /// Of the factors, as NumPy names it. A float32 is rounded to TF32.
  std::string dtype;
  unsigned rows = 0, columns = 0, depth = 0;
};

/// Capabilities and tuning figures. Only the lowering to a format, and the back
/// ends, look at `driver`, `format` and `arch`.
struct TargetInfo {
#define ARRJIT_TARGET_FIELD(Type, name, spelling, initial) Type name = initial;
#include "arrjit/Support/TargetInfo.def"

  bool isGPU() const { return driver != Driver::CPU; }
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_TARGETINFO_H
