// The parts of a sort that use SIMD instructions, each on one thread.

#ifndef ARRJIT_RUNTIME_LIBRARY_SORT_VECTORS_H
#define ARRJIT_RUNTIME_LIBRARY_SORT_VECTORS_H

#include "Order.h"

#include <vector>

namespace arrjit::runtime::sorting {

/// The floats whose bits, without the sign, are in this closed range.
template <typename T> struct Magnitudes {
  T low, high;

  bool has(T bits) const {
    T magnitude = bits & Order<T>::greatest;
    return (low <= magnitude) & (magnitude <= high);
  }
};

struct TieCounts {
  int64_t zeros = 0, negativeZeros = 0, nans = 0;
};

/// One instruction set's functions, for int32_t or int64_t.
template <typename T> struct Vectors {
  /// Those that this processor can run, fastest first.
  static std::vector<const Vectors *> supported();
  static const Vectors &best() {
    static const Vectors *chosen = supported().front();
    return *chosen;
  }

  void (*sortRows)(T *elements, int64_t rows, int64_t length, Order<T>);
  /// Moves the elements whose keys are at most `pivot` to the front, and counts
  /// them.
  int64_t (*partition)(T *elements, int64_t count, T pivot, Order<T>);
  /// Takes fewer than 2^31 elements.
  TieCounts (*countTies)(const T *elements, int64_t count, T infinity);
  /// Copies the elements that are in the range, in order.
  void (*save)(const T *elements, int64_t count, Magnitudes<T>, T *saved);
  /// Overwrites them, in order.
  void (*restore)(T *elements, int64_t count, Magnitudes<T>, const T *saved);
};

} // namespace arrjit::runtime::sorting

#endif // ARRJIT_RUNTIME_LIBRARY_SORT_VECTORS_H
