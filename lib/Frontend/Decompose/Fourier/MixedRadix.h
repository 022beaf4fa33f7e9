// The mixed-radix decomposition of `array.fft`, for a length that is known.

#ifndef ARRJIT_LIB_FRONTEND_DECOMPOSE_FOURIER_MIXEDRADIX_H
#define ARRJIT_LIB_FRONTEND_DECOMPOSE_FOURIER_MIXEDRADIX_H

#include "RootTable.h"

namespace arrjit::frontend::fft {

/// A thread's registers hold a butterfly of this many elements.
constexpr int64_t largestRadix = 31;
/// The tables of a longer transform would swell the plan.
constexpr int64_t longestPlanned = int64_t{1} << 30;

/// `n` is the op's length, which has no prime factor above `largestRadix`.
Array decomposeMixedRadix(Context &c, RootTable &roots, array::FFTOp op,
                          const Array &input, int64_t n);

} // namespace arrjit::frontend::fft

#endif // ARRJIT_LIB_FRONTEND_DECOMPOSE_FOURIER_MIXEDRADIX_H
