// Fourier transforms of dense arrays, on the CPU's threads.

#ifndef ARRJIT_RUNTIME_LIBRARY_FOURIER_TRANSFORM_H
#define ARRJIT_RUNTIME_LIBRARY_FOURIER_TRANSFORM_H

#include "../RoutineCall.h"
#include "Kernels.h"

namespace arrjit::runtime::fft {

/// The transform of the middle axis of an array [outer, length, inner].
struct Request {
  /// The same for a complex transform. If the signal is real, the spectrum has
  /// length / 2 + 1 rows.
  Data from, to;
  int64_t outer = 1, length = 1, inner = 1;
  bool isReal = false, isInverse = false;
  double scale = 1;
};

/// Computes in the type T.
template <typename T>
void transform(const RoutineCall &call, const Request &request,
               const Kernels<T> &kernels);

} // namespace arrjit::runtime::fft

#endif // ARRJIT_RUNTIME_LIBRARY_FOURIER_TRANSFORM_H
