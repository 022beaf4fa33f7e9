// The Fourier transform along one axis of a dense array.

#include "Fourier/Transform.h"

#include "arrjit/Support/Fourier.h"

#include <bit>

namespace arrjit::runtime::fft {
namespace {

/// A larger one's butterflies are long sums, which float32 would round more
/// than NumPy does.
constexpr int64_t largestSinglePrime = 31;

template <typename T>
void runIn(const RoutineCall &call, const Request &request) {
  static const Kernels<T> widest = supportedKernels<T>().back();
  transform(call, request, widest);
}

void run(const RoutineCall &call) {
  using enum ScalarKind;
  ScalarKind input = call.dtypes[0].scalar();
  bool isSingle = input == Float32 || input == Complex64;
  bool isReal = call.arrays.size() == 2;
  Request request{.from = {call.arrays.front(), isSingle},
                  .to = {call.arrays.back(), isSingle},
                  .outer = call.sizes[0],
                  .length = call.sizes[1],
                  .inner = call.sizes[2],
                  .isReal = isReal,
                  .isInverse = isReal ? input >= Complex64 : call.sizes[3] != 0,
                  .scale = std::bit_cast<double>(call.sizes[4])};
  if (isSingle && call.sizes[5] == 0 &&
      fourier::largestPrimeFactor(std::max<int64_t>(request.length, 1)) <=
          largestSinglePrime)
    runIn<float>(call, request);
  else
    runIn<double>(call, request);
}

} // namespace
} // namespace arrjit::runtime::fft

void arrjit_routine_fft(const void *call) {
  arrjit::runtime::fft::run(
      *static_cast<const arrjit::runtime::RoutineCall *>(call));
}
