// The vectorised loops of a Fourier transform, for each width of vector.

#ifndef ARRJIT_RUNTIME_LIBRARY_FOURIER_KERNELS_H
#define ARRJIT_RUNTIME_LIBRARY_FOURIER_KERNELS_H

#include "Tables.h"

namespace arrjit::runtime::fft {

/// Dense complex numbers.
struct Data {
  void *start = nullptr;
  /// Whether they are of floats, even if the arithmetic is on doubles.
  bool isSingle = false;
};

/// Transforms the middle axis of an array [.., length, fromInner] into that of
/// [.., length, toInner]. With equal inner extents it may work in place.
///
/// A tile is a few of those sequences, one to each lane of a vector.
template <typename T> struct Pass {
  const TileTables<T> &tables;
  Data from, to;
  int64_t fromInner, toInner;
  int64_t sequences;
  bool isInverse;
  T scale;
  /// If the inner extents differ, later passes follow, and output k of the
  /// sequence at [.., j, k, toInner] takes root number j * k * rootStep.
  const Roots &roots;
  int64_t rootStep;
};

/// Makes one array [toLength, inner] from one [fromLength, inner], element by
/// element, with a factor for each position along the first axis.
template <typename T> struct Sweep {
  Data from, to;
  int64_t fromLength, toLength, inner;
  const Complex<T> *factors;
  /// Whether the factors are conjugated.
  bool isInverse;
  T scale;
};

/// The vectors of complex numbers that a pass needs beside a tile's own, and
/// those of its largest radix.
constexpr int64_t spareVectors = 32;

template <typename T> struct Kernels {
  using SweepKernel = void (*)(const Sweep<T> &, int64_t slab, int64_t begin,
                               int64_t end);

  int64_t lanes;
  /// `scratch` is aligned to 64 bytes.
  void (*runTiles)(const Pass<T> &, void *scratch, int64_t begin, int64_t end);
  /// Multiplies by the factors, and pads with zeros.
  SweepKernel modulate;
  /// Turns the spectrum of real numbers that were packed in pairs into twice
  /// their own spectrum, or the other way.
  SweepKernel mirror;
};

/// Those that this processor can run, with the widest last.
template <typename T> std::vector<Kernels<T>> supportedKernels();

} // namespace arrjit::runtime::fft

#endif // ARRJIT_RUNTIME_LIBRARY_FOURIER_KERNELS_H
