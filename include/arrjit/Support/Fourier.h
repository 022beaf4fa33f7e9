// The arithmetic that plans a Fourier transform, for the compiler and the
// runtime alike.

#ifndef ARRJIT_SUPPORT_FOURIER_H
#define ARRJIT_SUPPORT_FOURIER_H

#include <complex>
#include <cstdint>
#include <vector>

namespace arrjit::fourier {

/// In ascending order, with repeats.
std::vector<int64_t> primeFactors(int64_t n);
/// 1 for 1.
int64_t largestPrimeFactor(int64_t n);

/// The fewest factors of `n` that are at most `most` or its largest prime
/// factor. They descend, and are as equal as can be.
std::vector<int64_t> splitEvenly(int64_t n, int64_t most);

/// The length to which Bluestein's method pads a transform of length `n`. It
/// has no prime factor above 5.
int64_t convolutionLength(int64_t n);

/// exp(-2 pi i power / n), which is exact on the axes.
std::complex<long double> rootOfUnity(int64_t power, int64_t n);

} // namespace arrjit::fourier

#endif // ARRJIT_SUPPORT_FOURIER_H
