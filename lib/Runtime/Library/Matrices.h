// What the routines that factorise matrices share. Eigen does the arithmetic,
// always in double precision. Its templates are slow to compile, so whatever
// several routines need is instantiated once, in Matrices.cpp.

#ifndef ARRJIT_RUNTIME_LIBRARY_MATRICES_H
#define ARRJIT_RUNTIME_LIBRARY_MATRICES_H

#include "Dense/Eigen.h"
#include "RoutineCall.h"

#include <complex>

namespace arrjit::runtime {

using Complex = std::complex<double>;
using Eigen::Index;
template <typename T> using Matrix = Eigen::MatrixX<T>;
template <typename T> using Vector = Eigen::VectorX<T>;

/// One matrix of a call, and the places of its factors.
class Factorization {
public:
  Factorization(const RoutineCall &call, int64_t number)
      : rows(call.sizes[1]), columns(call.sizes[2]), isFull(call.sizes[3] != 0),
        hasVectors(call.arrays.size() > 2), call(call), number(number) {}

  template <typename T> Matrix<T> load() const;
  /// A vector is a matrix of one column.
  template <typename T> void store(unsigned factor, const Matrix<T> &m) const;

  Index rows, columns;
  bool isFull, hasVectors;

private:
  const RoutineCall &call;
  int64_t number;
};

struct Factorizer {
  void (*real)(const Factorization &);
  void (*complex)(const Factorization &);
  /// The most matrices as large as the input that it holds at once.
  int64_t copies;
};

/// Shares the call's matrices among the threads.
void factorizeEach(const void *call, const Factorizer &factorizer);

/// Brings the largest part of any element near 2 to the `exponent`, so that
/// squares stay in range. Gives the power of two that it divided by, which is a
/// NaN if an element is not finite.
template <typename T>
double rescale(T *elements, Index count, int exponent = 0);

/// The factor of magnitude 1 that makes the largest element real and positive.
template <typename T> T phaseOf(const T *elements, Index count);

/// Multiplies `m` on the left by Householder reflections, the last one first.
/// Reflection k has a 1 in row k + `shift`, and the rest of its vector below
/// that in column k of `vectors`.
template <typename T>
void reflect(const Matrix<T> &vectors, const Vector<T> &coefficients,
             Index shift, Matrix<T> &m);

/// The ascending eigenvalues of a symmetric tridiagonal matrix. `vectors` may
/// be null.
Vector<double> solveTridiagonal(const Vector<double> &diagonal,
                                const Vector<double> &subdiagonal,
                                Matrix<double> *vectors);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_LIBRARY_MATRICES_H
