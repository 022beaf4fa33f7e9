// Compiles Kernels.inc once for each width of vector.

#include "Kernels.h"

#include "../WideVectors.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numbers>
#include <utility>

// Within one expression, so that a loop and its remainder round alike.
#ifdef __clang__
#pragma clang fp contract(on)
#endif

namespace arrjit::runtime::fft {
namespace {

namespace baseline {
constexpr int vectorBytes = 16;
#include "Kernels.inc"
} // namespace baseline

#ifdef ARRJIT_WIDE_VECTORS
ARRJIT_BEGIN_AVX2
namespace avx2 {
constexpr int vectorBytes = 32;
#include "Kernels.inc" // NOLINT(readability-duplicate-include)
} // namespace avx2
ARRJIT_END_TARGET

ARRJIT_BEGIN_AVX512
namespace avx512 {
constexpr int vectorBytes = 64;
#include "Kernels.inc" // NOLINT(readability-duplicate-include)
} // namespace avx512
ARRJIT_END_TARGET
#endif

} // namespace

template <typename T> std::vector<Kernels<T>> supportedKernels() {
  std::vector<Kernels<T>> supported = {baseline::kernels<T>};
#ifdef ARRJIT_WIDE_VECTORS
  if (hasAVX2())
    supported.push_back(avx2::kernels<T>);
  if (hasAVX512())
    supported.push_back(avx512::kernels<T>);
#endif
  return supported;
}

template std::vector<Kernels<float>> supportedKernels();
template std::vector<Kernels<double>> supportedKernels();

} // namespace arrjit::runtime::fft
