// The eigenvalues and eigenvectors of Hermitian matrices, by way of a real
// tridiagonal one.

#include "Matrices.h"

#include <eigen3/Eigen/Eigenvalues>

namespace arrjit::runtime {
namespace {

template <typename T> void eigh(const Factorization &f) {
  Index n = f.rows;
  if (n == 0)
    return;
  Matrix<T> a = f.load<T>();
  for (Index column = 0; column < n; ++column) {
    std::fill_n(&a.coeffRef(0, column), column, T());
    a.coeffRef(column, column) = std::real(a.coeff(column, column));
  }
  double scale = rescale(a.data(), a.size());
  if (std::isnan(scale))
    throw FactorizationFailed();

  Eigen::Tridiagonalization<Matrix<T>> reduced(a);
  Vector<double> diagonal(n), subdiagonal(n - 1);
  for (Index k = 0; k < n; ++k) {
    diagonal[k] = std::real(reduced.packedMatrix().coeff(k, k));
    if (k > 0)
      subdiagonal[k - 1] = std::real(reduced.packedMatrix().coeff(k, k - 1));
  }
  Matrix<double> vectors;
  f.store<double>(0,
                  scale * solveTridiagonal(diagonal, subdiagonal,
                                           f.hasVectors ? &vectors : nullptr));
  if (!f.hasVectors)
    return;
  std::copy_n(vectors.data(), a.size(), a.data());
  reflect<T>(reduced.packedMatrix(),
             reduced.householderCoefficients().head(n - 1).conjugate(), 1, a);
  for (Index column = 0; column < n; ++column)
    a.col(column) *= phaseOf(&a.coeffRef(0, column), n);
  f.store(1, a);
}

} // namespace
} // namespace arrjit::runtime

void arrjit_routine_eigh(const void *call) {
  using namespace arrjit::runtime;
  factorizeEach(call, {eigh<double>, eigh<Complex>, 4});
}
