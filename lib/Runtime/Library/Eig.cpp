// The eigenvalues and eigenvectors of any square matrices. Eigen does not
// balance a matrix first, as LAPACK does, so that is done here.

#include "Matrices.h"

#include <eigen3/Eigen/Eigenvalues>

#include <numeric>
#include <optional>
#include <random>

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

/// Eigen drops a subdiagonal element only if it is small beside the diagonal,
/// which may never happen among eigenvalues near zero. Adding this moves them.
constexpr double offset = 0.73908513321516064;

template <typename T> Matrix<T> withOffset(Matrix<T> a) {
  for (Index k = 0; k < a.rows(); ++k)
    a.coeffRef(k, k) += offset;
  return a;
}

void normalise(Complex *vector, Index n) {
  rescale(vector, n);
  Eigen::Map<Vector<Complex>> x(vector, n);
  x *= phaseOf(vector, n) / x.norm();
}

/// Eigen's vectors can be wrong or overflow for repeated eigenvalues, and
/// balancing can cost them their accuracy. This finds those, and replaces each
/// by a step of inverse iteration.
class VectorCheck {
public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): results must repeat.
  explicit VectorCheck(Matrix<Complex> matrix)
      : a(std::move(matrix)), n(a.rows()), probe(randomVector()),
        image(a.adjoint() * probe), size(a.norm()) {}

  void mend(Complex value, Complex *vector, bool isReal) {
    constexpr double tolerance = 64 * epsilon, worstTolerance = 1e-9;
    double error = errorOf(value, vector);
    for (int tries = 0; tries < 3 && error > tolerance; ++tries) {
      Vector<Complex> other = iterate(value);
      normalise(other.data(), n);
      if (isReal)
        other = Vector<Complex>(other.real().normalized());
      if (double own = errorOf(value, other.data()); own < error) {
        error = own;
        std::copy_n(other.data(), n, vector);
      }
    }
    if (error > worstTolerance)
      throw FactorizationFailed();
  }

private:
  static constexpr double epsilon = std::numeric_limits<double>::epsilon();

  Vector<Complex> randomVector() {
    Vector<Complex> x(n);
    for (Complex &element : x)
      element = std::polar(1.0, static_cast<double>(random()));
    return x;
  }

  /// Estimates the residual from one direction of it, relative to the matrix.
  double errorOf(Complex value, const Complex *vector) const {
    Eigen::Map<const Vector<Complex>> x(vector, n);
    double error = std::abs(image.dot(x) - value * probe.dot(x));
    if (std::isnan(error))
      return std::numeric_limits<double>::infinity();
    return error == 0 ? 0 : error / size;
  }

  /// Solves `(a - value) x = b` for a random b, up to a factor.
  Vector<Complex> iterate(Complex value) {
    if (!schur)
      schur.emplace(withOffset(a));
    if (schur->info() != Eigen::Success)
      throw FactorizationFailed();
    const Matrix<Complex> &t = schur->matrixT();
    Vector<Complex> x = randomVector();
    for (Index k = n; k-- > 0;) {
      Complex pivot = t.coeff(k, k) - offset - value;
      x[k] /= std::abs(pivot) < epsilon * size ? epsilon * size : pivot;
      x.head(k) -= t.col(k).head(k) * x[k];
      rescale(x.data(), n);
    }
    return schur->matrixU() * x;
  }

  Matrix<Complex> a;
  Index n;
  std::minstd_rand random;
  Vector<Complex> probe, image;
  double size;
  std::optional<Eigen::ComplexSchur<Matrix<Complex>>> schur;
};

template <typename T, typename Solver> void eig(const Factorization &f) {
  Index n = f.rows;
  if (n == 0)
    return;
  Matrix<T> a = f.load<T>();
  double scale = rescale(a.data(), a.size());
  if (std::isnan(scale))
    throw FactorizationFailed();
  Matrix<T> balanced = a;
  Balancing<T> balancing(balanced);
  Solver solver(balanced, f.hasVectors);
  bool hasOffset = solver.info() != Eigen::Success;
  double inner = hasOffset ? rescale(balanced.data(), a.size()) : 1;
  if (hasOffset && solver.compute(withOffset(balanced), f.hasVectors).info() !=
                       Eigen::Success)
    throw FactorizationFailed();
  Vector<Complex> values = solver.eigenvalues();
  if (hasOffset)
    for (Complex &value : values)
      value = inner * (value - offset);
  f.store<Complex>(0, scale * values);
  if (!f.hasVectors)
    return;
  Matrix<Complex> vectors = balancing.undo(solver.eigenvectors());
  VectorCheck check(a.template cast<Complex>());
  for (Index column = 0; column < n; ++column) {
    Complex *vector = &vectors.coeffRef(0, column);
    normalise(vector, n);
    check.mend(values[column], vector,
               std::is_same_v<T, double> && values[column].imag() == 0);
  }
  f.store(1, vectors);
}

} // namespace
} // namespace arrjit::runtime

void arrjit_routine_eig(const void *call) {
  using namespace arrjit::runtime;
  factorizeEach(call,
                {eig<double, Eigen::EigenSolver<Matrix<double>>>,
                 eig<Complex, Eigen::ComplexEigenSolver<Matrix<Complex>>>, 16});
}
