// NumPy's functions of complex numbers, in element code.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_ELEMENTWISE_COMPLEXMATH_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_ELEMENTWISE_COMPLEXMATH_H

#include "Core/Scalar.h"

namespace arrjit::frontend {

struct Complex {
  Scalar re;
  Scalar im;
};

Complex operator+(const Complex &a, const Complex &b);
Complex operator-(const Complex &a, const Complex &b);
Complex operator*(const Complex &a, const Complex &b);
Complex operator/(const Complex &a, const Complex &b);
Complex select(const Scalar &condition, const Complex &a, const Complex &b);

namespace complex {

Scalar abs(const Complex &z);
Complex sign(const Complex &z);
Complex reciprocal(const Complex &z);
Scalar isNan(const Complex &z);
Scalar equal(const Complex &a, const Complex &b);
/// By the real parts, and then the imaginary.
Scalar less(const Complex &a, const Complex &b);
Scalar lessEqual(const Complex &a, const Complex &b);

Complex sqrt(const Complex &z);
Complex power(const Complex &base, const Complex &exponent);
Complex exp(const Complex &z);
Complex exp2(const Complex &z);
Complex expm1(const Complex &z);
Complex log(const Complex &z);
Complex log2(const Complex &z);
Complex log10(const Complex &z);
Complex log1p(const Complex &z);

Complex sin(const Complex &z);
Complex cos(const Complex &z);
Complex tan(const Complex &z);
Complex sinh(const Complex &z);
Complex cosh(const Complex &z);
Complex tanh(const Complex &z);
Complex asin(const Complex &z);
Complex acos(const Complex &z);
Complex atan(const Complex &z);
Complex asinh(const Complex &z);
Complex acosh(const Complex &z);
Complex atanh(const Complex &z);

} // namespace complex
} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_ELEMENTWISE_COMPLEXMATH_H
