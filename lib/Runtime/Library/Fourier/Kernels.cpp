// Compiles Kernels.inc once for each width of vector.

#include "Kernels.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numbers>
#include <utility>

// Within one expression, so that a loop and its remainder round alike.
#ifdef __clang__
#pragma clang fp contract(on)
#endif

// On Windows, GCC does not align the stack for wider vectors.
#if defined(__x86_64__) && !defined(_WIN32)
#define ARRJIT_WIDE_VECTORS
#endif

#define ARRJIT_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define ARRJIT_BEGIN_TARGET(features)                                          \
  ARRJIT_PRAGMA(clang attribute push(__attribute__((target(features))),        \
                                     apply_to = function))
#define ARRJIT_END_TARGET ARRJIT_PRAGMA(clang attribute pop)
#else
#define ARRJIT_BEGIN_TARGET(features)                                          \
  ARRJIT_PRAGMA(GCC push_options) ARRJIT_PRAGMA(GCC target(features))
#define ARRJIT_END_TARGET ARRJIT_PRAGMA(GCC pop_options)
#endif

namespace arrjit::runtime::fft {
namespace {

namespace baseline {
constexpr int vectorBytes = 16;
#include "Kernels.inc"
} // namespace baseline

#ifdef ARRJIT_WIDE_VECTORS
ARRJIT_BEGIN_TARGET("avx2,fma")
namespace avx2 {
constexpr int vectorBytes = 32;
#include "Kernels.inc" // NOLINT(readability-duplicate-include)
} // namespace avx2
ARRJIT_END_TARGET

ARRJIT_BEGIN_TARGET("avx512f,avx2,fma")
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
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    supported.push_back(avx2::kernels<T>);
  if (__builtin_cpu_supports("avx512f"))
    supported.push_back(avx512::kernels<T>);
#endif
  return supported;
}

template std::vector<Kernels<float>> supportedKernels();
template std::vector<Kernels<double>> supportedKernels();

} // namespace arrjit::runtime::fft
