// Compiling for an OpenCL device that has no float64.

#include "arrjit/Compiler/Compiler.h"
#include "arrjit/Frontend/Parser/Program.h"

#include <gtest/gtest.h>

namespace arrjit {
namespace {

/// The error, or "compiles".
std::string outcome(std::string_view text, bool defaultFloat32 = false) {
  CompileRequest request{.program = std::make_shared<Program>(text)};
  request.target = {.driver = Driver::OpenCL,
                    .format = CodeFormat::SPIRV,
                    .hasFloat64 = false};
  request.options.defaultFloat32 = defaultFloat32;
  try {
    return compile(request, Supervision()).code.empty() ? "no code"
                                                        : "compiles";
  } catch (const Error &error) {
    return error.format();
  }
}

TEST(Float64, IsNamedWhereItComesIn) {
  const char *text = "def f(image: uint8[:]):\n  return image * 1.5";
  std::string error = outcome(text);
  EXPECT_NE(error.find(":2:16:"), std::string::npos) << error;
  EXPECT_NE(error.find("needs float64"), std::string::npos) << error;
  EXPECT_NE(error.find("default_float"), std::string::npos) << error;
  EXPECT_EQ(outcome(text, true), "compiles");
}

TEST(Float64, IsNotNeededForPythonScalars) {
  EXPECT_EQ(outcome(R"(
def f(x: float32[:], gain: float, n: int):
    y = 0.1 * x ** 2 + gain / n * sin(x * (2 * pi)) + math.sqrt(gain)
    return clip(y, -1e-3, gain), where(y > 0.7, y, 0.25), isclose(y, 0.3)
)"),
            "compiles");
}

TEST(Float64, IsNotNeededForLiteralsInElementCode) {
  EXPECT_EQ(outcome(R"(
@elementwise
def g(x, gain):
    if x > 2:
        weight = 0.1
    elif x > 1:
        weight = gain
    else:
        weight = 0.7 if x > 0 else 2
    total = 0.0
    for i in range(int(x)):
        total += weight * exp(x) + math.sqrt(x) * x + float(x) * x + i
        if total > 9:
            weight = 0.3
    return float32(min(total, 1.5))

def f(x: float32[:], gain: float):
    return g(x, gain)
)"),
            "compiles");
}

TEST(Float64, IsNotNeededForScansProductsOrExactMath) {
  EXPECT_EQ(outcome(R"(
def f(x: float32[:]):
    y = log10(x) + log2(x) + cbrt(x) + hypot(x, 1) + x ** x + x ** -3
    return cumsum(y), cumprod(x), prod(x), quantile(x, 0.9), unwrap(x)
)"),
            "compiles");
}

TEST(Float64, IsNeededWhereNumPyWidensUnlessTheDefaultIsFloat32) {
  for (const char *text :
       {"def f(a: float32[:, :]): return linalg.solve(a, a), linalg.det(a)",
        "def f(x: float32[:]): return histogram(x, 4, weights=x)"}) {
    EXPECT_NE(outcome(text).find("default_float"), std::string::npos) << text;
    EXPECT_EQ(outcome(text, true), "compiles");
  }
}

TEST(Float64, IsNotNeededForHalvesOrSingleComplexNumbers) {
  EXPECT_EQ(outcome(R"(
def f(h: float16[:], b: bfloat16[:], z: complex64[:], gain: float):
    return exp(h) * gain + 0.1, b * gain, z * 2j / (z + gain)
)"),
            "compiles");
}

} // namespace
} // namespace arrjit
