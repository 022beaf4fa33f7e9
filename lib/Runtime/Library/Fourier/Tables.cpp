#include "Tables.h"

#include "arrjit/Support/Fourier.h"

#include <algorithm>
#include <bit>

namespace arrjit::runtime::fft {
namespace {

/// A tile of this length takes up to 512 KiB, and so stays in a core's cache.
constexpr int64_t longestTile = 4096;
/// Where there are several passes, they also stream through that cache.
constexpr int64_t longestPass = 1024;
/// From this length, a second pass costs less than empty lanes do.
constexpr int64_t shortestSplit = 128;

int bitsOf(int64_t n) { return static_cast<int>(std::bit_width<uint64_t>(n)); }

/// A prime's butterflies take that many steps for each element, and a
/// convolution takes a multiple of the length's logarithm.
int64_t paddedLengthOf(int64_t n) {
  return fourier::largestPrimeFactor(n) <= int64_t{16} * bitsOf(n)
             ? n
             : fourier::convolutionLength(n);
}

std::vector<int64_t> radicesOf(int64_t length) {
  std::vector<int64_t> radices;
  int64_t twos = length & -length;
  // 16 is better made of two fours than of an eight and a two.
  for (int64_t rest = twos; rest > 1; rest /= radices.back())
    radices.push_back(rest == 16 ? 4 : std::min<int64_t>(rest, 8));
  for (int64_t prime : fourier::primeFactors(length / twos))
    radices.push_back(prime);
  return radices;
}

Complex<double> rounded(const std::complex<long double> &z) {
  return {static_cast<double>(z.real()), static_cast<double>(z.imag())};
}

} // namespace

// The fine steps stay under 1/64 of a turn, so that their errors are small
// beside a root's last bit.
Roots::Roots(int64_t n) : shift(std::clamp(bitsOf(n) - 7, 0, bitsOf(n) / 2)) {
  for (int64_t power = 0; power < n; power += int64_t{1} << shift) {
    std::complex<long double> exact = fourier::rootOfUnity(power, n);
    Complex<double> root = rounded(exact);
    exact -= std::complex<long double>(root.re, root.im);
    coarse.push_back({root, rounded(exact)});
  }
  for (int64_t power = 0; power < int64_t{1} << shift; ++power)
    fine.push_back(rounded(fourier::rootOfUnity(power, n) - 1.0L));
}

template <typename T>
TileTables<T>::TileTables(int64_t length) : length(length), places{0} {
  Roots roots(length);
  int64_t blocks = 1;
  for (int64_t radix : radicesOf(length)) {
    Stage<T> &stage = stages.emplace_back();
    stage.radix = radix;
    stage.span = length / blocks / radix;
    for (int64_t j = 0; j < stage.span; ++j)
      for (int64_t k = 1; k < radix; ++k)
        stage.twiddles.push_back(roots.at<T>(j * k * blocks));
    for (int64_t k = 0; k < radix; ++k)
      stage.roots.push_back(roots.at<T>(k * (length / radix)));
    for (int64_t k = blocks; k < blocks * radix; ++k)
      places.push_back(places[k - blocks] + stage.span);
    blocks *= radix;
  }
}

template <typename T> std::vector<Complex<T>> makeChirp(int64_t n) {
  Roots roots(2 * n);
  std::vector<Complex<T>> chirp(n);
  for (int64_t k = 0, square = 0; k < n; ++k) {
    chirp[k] = roots.at<T>(square);
    square += 2 * k + 1;
    square -= square >= 2 * n ? 2 * n : 0;
  }
  return chirp;
}

template <typename T>
Tables<T>::Tables(const Problem &problem)
    : problem(problem), paddedLength(paddedLengthOf(problem.length)),
      roots(paddedLength) {
  bool isSplit = paddedLength > longestTile ||
                 (problem.isNarrowBatch && paddedLength >= shortestSplit);
  for (int64_t length : fourier::splitEvenly(
           paddedLength,
           isSplit ? std::min(longestPass, paddedLength - 1) : paddedLength))
    passes.emplace_back(length);
  if (paddedLength != problem.length)
    chirp = makeChirp<T>(problem.length);
  if (!problem.isPacked)
    return;
  Roots halves(2 * problem.length);
  mirrorFactors.resize(problem.length);
  for (int64_t k = 0; k < problem.length; ++k) {
    Complex<T> root = halves.at<T>(k);
    mirrorFactors[k] = {root.im, -root.re};
  }
}

template <typename T> int64_t Tables<T>::bytes() const {
  return (chirp.size() + chirpSpectrum.size() + mirrorFactors.size()) *
         sizeof(Complex<T>);
}

template struct Tables<float>;
template struct Tables<double>;
template std::vector<Complex<double>> makeChirp(int64_t);

} // namespace arrjit::runtime::fft
