// Factorisations of matrices so small that a lane or a thread takes a whole
// one, in registers.

#ifndef ARRJIT_LIB_FRONTEND_DECOMPOSE_SMALLMATRICES_H
#define ARRJIT_LIB_FRONTEND_DECOMPOSE_SMALLMATRICES_H

#include "Core/Context.h"

namespace arrjit::frontend {

/// The matrices' side, if it is small enough. That becomes a guard.
std::optional<int64_t> smallSide(Context &c, const Array &matrices);

// These give the results of `array.solve`, `array.lu` and `array.cholesky`.
Array solveSmall(Context &c, const Array &a, const Array &b, int64_t n);
Values factorSmall(Context &c, const Array &a, int64_t n);
Array choleskySmall(Context &c, const Array &a, int64_t n);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_DECOMPOSE_SMALLMATRICES_H
