// The eigenvalues and eigenvectors of any square matrices. Eigen does not
// balance a matrix first, as LAPACK does, so that is done here.

#include "Matrices.h"

#include <eigen3/Eigen/Eigenvalues>

#include <numeric>

namespace arrjit::runtime {
namespace {

/// A similarity transform that rounds nothing, and makes eigenvalues less
/// sensitive to the rounding that follows (Parlett and Reinsch).
template <typename T> class Balancing {
public:
  explicit Balancing(Matrix<T> &a)
      : a(a), last(a.rows()), origins(last), scales(last, 1) {
    std::iota(origins.begin(), origins.end(), 0);
    while (isolateOne())
      ;
    while (evenOut())
      ;
  }

  /// Gives the original matrix's eigenvectors.
  Matrix<Complex> undo(const Matrix<Complex> &vectors) const {
    Matrix<Complex> result(vectors.rows(), vectors.cols());
    for (Index column = 0; column < vectors.cols(); ++column)
      for (Index row = 0; row < vectors.rows(); ++row)
        result.coeffRef(origins[row], column) =
            vectors.coeff(row, column) * scales[row];
    return result;
  }

private:
  /// Of row k and of column k, between `first` and `last`, off the diagonal.
  std::pair<double, double> sizesAt(Index k) const {
    auto size = [](T x) {
      return std::abs(std::real(x)) + std::abs(std::imag(x));
    };
    double row = 0, column = 0;
    for (Index other = first; other < last; ++other) {
      row += other == k ? 0 : size(a.coeff(k, other));
      column += other == k ? 0 : size(a.coeff(other, k));
    }
    return {row, column};
  }

  /// Moves aside a diagonal element that is an eigenvalue already.
  bool isolateOne() {
    for (Index k = last; k-- > first;) {
      auto [row, column] = sizesAt(k);
      if (row != 0 && column != 0)
        continue;
      Index place = row == 0 ? --last : first++;
      a.row(k).swap(a.row(place));
      a.col(k).swap(a.col(place));
      std::swap(origins[k], origins[place]);
      return true;
    }
    return false;
  }

  bool evenOut() {
    // Within this, no scale takes an element or an eigenvector out of range.
    constexpr double widest = 0x1p400;
    bool hasChanged = false;
    for (Index k = first; k < last; ++k) {
      // With the diagonal, a nearly triangular matrix is left as it is, whose
      // eigenvectors would otherwise lose their accuracy.
      auto [row, column] = sizesAt(k);
      row += std::abs(a.coeff(k, k));
      column += std::abs(a.coeff(k, k));
      if (row == 0 || column == 0)
        continue;
      double scale = std::clamp(
          std::ldexp(1.0, (std::ilogb(row) - std::ilogb(column)) / 2),
          1 / widest / scales[k], widest / scales[k]);
      if (column * scale + row / scale >= 0.95 * (column + row))
        continue;
      a.row(k) /= scale;
      a.col(k) *= scale;
      scales[k] *= scale;
      hasChanged = true;
    }
    return hasChanged;
  }

  Matrix<T> &a;
  /// Outside these rows and columns, the matrix is triangular.
  Index first = 0, last;
  std::vector<Index> origins;
  std::vector<double> scales;
};

template <typename T, typename Solver> void eig(const Factorization &f) {
  Index n = f.rows;
  if (n == 0)
    return;
  Matrix<T> a = f.load<T>();
  double scale = scaleToOne(a.data(), a.size());
  if (std::isnan(scale))
    throw FactorizationFailed();
  Balancing<T> balancing(a);
  Solver solver(a, f.hasVectors);
  if (solver.info() != Eigen::Success)
    throw FactorizationFailed();
  f.store<Complex>(0, scale * solver.eigenvalues());
  if (!f.hasVectors)
    return;
  Matrix<Complex> vectors = balancing.undo(solver.eigenvectors());
  for (Index column = 0; column < n; ++column) {
    Complex *vector = &vectors.coeffRef(0, column);
    scaleToOne(vector, n);
    vectors.col(column) *= phaseOf(vector, n) / vectors.col(column).norm();
  }
  f.store(1, vectors);
}

} // namespace
} // namespace arrjit::runtime

void arrjit_routine_eig(const void *call) {
  using namespace arrjit::runtime;
  factorizeEach(call,
                {eig<double, Eigen::EigenSolver<Matrix<double>>>,
                 eig<Complex, Eigen::ComplexEigenSolver<Matrix<Complex>>>, 12});
}
