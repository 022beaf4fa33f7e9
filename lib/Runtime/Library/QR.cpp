// The QR factorisation by Householder reflections, which have LAPACK's signs.

#include "Matrices.h"

#include <eigen3/Eigen/QR>

namespace arrjit::runtime {
namespace {

template <typename T> void qr(const Factorization &f) {
  Matrix<T> a = f.load<T>();
  // Scaling a column changes only that column of R.
  std::vector<double> scales(f.columns);
  for (Index column = 0; column < f.columns; ++column) {
    double scale = rescale(a.data() + column * f.rows, f.rows);
    scales[column] = std::isnan(scale) ? 1 : scale;
  }
  Eigen::HouseholderQR<Matrix<T>> solver(a);

  Index inner = f.isFull ? f.rows : std::min(f.rows, f.columns);
  a.setZero(inner, f.columns);
  for (Index column = 0; column < f.columns; ++column)
    for (Index row = 0; row < std::min(column + 1, inner); ++row)
      a.coeffRef(row, column) =
          solver.matrixQR().coeff(row, column) * scales[column];
  f.store(0, a);
  if (!f.hasVectors)
    return;
  a.setIdentity(f.rows, inner);
  reflect<T>(solver.matrixQR(), solver.hCoeffs().conjugate(), 0, a);
  f.store(1, a);
}

} // namespace
} // namespace arrjit::runtime

void arrjit_routine_qr(const void *call) {
  using namespace arrjit::runtime;
  factorizeEach(call, {qr<double>, qr<Complex>, 3});
}
