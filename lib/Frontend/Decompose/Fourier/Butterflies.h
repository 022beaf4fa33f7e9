// Complex arithmetic and short Fourier transforms, as element code.

#ifndef ARRJIT_LIB_FRONTEND_DECOMPOSE_FOURIER_BUTTERFLIES_H
#define ARRJIT_LIB_FRONTEND_DECOMPOSE_FOURIER_BUTTERFLIES_H

#include "Core/Context.h"

namespace arrjit::frontend::fft {

struct Complex {
  Scalar re, im;
};

inline Complex operator+(const Complex &a, const Complex &b) {
  return {a.re + b.re, a.im + b.im};
}
inline Complex operator-(const Complex &a, const Complex &b) {
  return {a.re - b.re, a.im - b.im};
}
inline Complex conjugate(const Complex &a) { return {a.re, -a.im}; }
inline Complex timesMinusI(const Complex &a) { return {a.im, -a.re}; }

Complex multiply(Context &c, const Complex &a, const Complex &b);

/// The forward transform, written out.
std::vector<Complex> butterfly(Context &c, const std::vector<Complex> &inputs);

// A complex number in one of the program's own buffers, whose alignment lets a
// complex64 move as one word.
Complex loadComplex(Context &c, const Buffer &buffer, const Expr &byte,
                    ScalarKind part);
void storeComplex(Context &c, const Complex &value, const Buffer &buffer,
                  const Expr &byte);

} // namespace arrjit::frontend::fft

#endif // ARRJIT_LIB_FRONTEND_DECOMPOSE_FOURIER_BUTTERFLIES_H
