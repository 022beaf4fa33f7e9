// The Fourier transform along one axis of a dense array.

#include "Fourier/Transform.h"

#include <bit>

namespace arrjit::runtime::fft {
namespace {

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
  if (isSingle && call.sizes[5] == 0)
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
