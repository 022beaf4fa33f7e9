// What a Fourier transform of one length works out once.

#ifndef ARRJIT_RUNTIME_LIBRARY_FOURIER_TABLES_H
#define ARRJIT_RUNTIME_LIBRARY_FOURIER_TABLES_H

#include <cstdint>
#include <vector>

namespace arrjit::runtime::fft {

/// Of numbers, or of vectors of them.
template <typename T> struct Complex {
  T re, im;
};

/// The powers of exp(-2 pi i / n), from two tables of about sqrt(n) entries.
class Roots {
public:
  explicit Roots(int64_t n);

  /// A power below n, less `offset`. Taking 1 from a root near it loses
  /// nothing.
  template <typename T> Complex<T> at(int64_t power, double offset = 0) const {
    const auto &[root, error] = coarse[power >> shift];
    const Complex<double> &step = fine[power & ((int64_t{1} << shift) - 1)];
    double re = error.re + (root.re * step.re - root.im * step.im),
           im = error.im + (root.re * step.im + root.im * step.re);
    return {static_cast<T>(root.re - offset + re),
            static_cast<T>(root.im + im)};
  }

private:
  struct Rounded {
    Complex<double> root, error;
  };

  int shift;
  std::vector<Rounded> coarse;
  /// Each less 1.
  std::vector<Complex<double>> fine;
};

/// One round of butterflies, of a decimation in frequency.
template <typename T> struct Stage {
  int64_t radix = 0;
  /// The distance between a butterfly's elements.
  int64_t span = 0;
  /// For each butterfly of a block, one for each output but the first.
  std::vector<Complex<T>> twiddles;
  /// Those of the radix itself.
  std::vector<Complex<T>> roots;
};

/// A transform that is short enough to run in place in a tile.
template <typename T> struct TileTables {
  explicit TileTables(int64_t length);

  int64_t length;
  std::vector<Stage<T>> stages;
  /// Where each output ends up, which is at its digits reversed.
  std::vector<uint16_t> places;
};

/// What tells one transform's tables from another's.
struct Problem {
  /// Of the complex transform.
  int64_t length = 0;
  /// Whether that stands for a real one of twice the length.
  bool isPacked = false;
  /// Whether there are too few sequences to fill a vector's lanes.
  bool isNarrowBatch = false;

  bool operator==(const Problem &) const = default;
};

template <typename T> struct Tables {
  /// Leaves `chirpSpectrum` to the caller, since it takes a transform.
  explicit Tables(const Problem &problem);
  /// Of the tables that grow with the length.
  int64_t bytes() const;

  Problem problem;
  /// The problem's length, or that of Bluestein's convolution.
  int64_t paddedLength;
  Roots roots;
  /// Their lengths multiply to the padded one.
  std::vector<TileTables<T>> passes;
  /// Empty unless Bluestein's method is used.
  std::vector<Complex<T>> chirp, chirpSpectrum;
  /// For a packed transform: -i exp(-pi i k / length).
  std::vector<Complex<T>> mirrorFactors;
};

/// exp(-pi i k^2 / n) for each k below n.
template <typename T> std::vector<Complex<T>> makeChirp(int64_t n);

} // namespace arrjit::runtime::fft

#endif // ARRJIT_RUNTIME_LIBRARY_FOURIER_TABLES_H
