// Compiles Kernels.inc once for each width of vector.

#include "Kernels.h"

#include "../WideVectors.h"

#include <algorithm>
#include <cstring>

#ifdef __clang__
#pragma clang fp contract(on)
#endif

namespace arrjit::runtime::dense {
namespace {

namespace baseline {
constexpr Index lanes = 2;
#include "Kernels.inc"
} // namespace baseline

#ifdef ARRJIT_WIDE_VECTORS
ARRJIT_BEGIN_AVX2
namespace avx2 {
constexpr Index lanes = 4;
#include "Kernels.inc" // NOLINT(readability-duplicate-include)
} // namespace avx2
ARRJIT_END_TARGET

ARRJIT_BEGIN_AVX512
namespace avx512 {
constexpr Index lanes = 8;
#include "Kernels.inc" // NOLINT(readability-duplicate-include)
} // namespace avx512
ARRJIT_END_TARGET
#endif

} // namespace

std::vector<Kernels> supportedKernels() {
  std::vector<Kernels> supported = {baseline::all};
#ifdef ARRJIT_WIDE_VECTORS
  if (hasAVX2())
    supported.push_back(avx2::all);
  if (hasAVX512())
    supported.push_back(avx512::all);
#endif
  return supported;
}

const Kernels &kernels() {
  static const Kernels widest = supportedKernels().back();
  return widest;
}

} // namespace arrjit::runtime::dense
