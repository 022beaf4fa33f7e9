// The singular value decomposition.
//
// Eigen 3.4's divide and conquer is wrong for some matrices with repeated
// singular values. So its answer is checked, and where there are no vectors to
// check it by, it is not used.

#include "Matrices.h"

#include <eigen3/Eigen/SVD>

#include <bit>
#include <random>

namespace arrjit::runtime {
namespace {

/// The matrix is `u * diag(values) * adjoint(v)`.
template <typename T> struct Factors {
  Vector<double> values;
  Matrix<T> u, v;
};

template <typename T>
using Bidiagonalization = Eigen::internal::UpperBidiagonalization<Matrix<T>>;

/// The largest element is scaled to this power of two. Its square has room to
/// spare, and the smallest elements are as far from underflow as in LAPACK.
constexpr int largestExponent = 460;
/// The solvers' errors are relative to the largest value, so one below this
/// fraction of it has lost many digits.
constexpr double smallFraction = 0x1p-20;
/// NumPy's small values keep their digits beside vectors only up to this size.
constexpr Index mostRefinedWithVectors = 25;

/// The singular values are the upper half of the eigenvalues of a tridiagonal
/// matrix that has these beside a zero diagonal (Golub and Kahan).
template <typename T> Vector<double> besideDiagonal(const Matrix<T> &tall) {
  Bidiagonalization<T> reduced(tall);
  // Its rows are the superdiagonal, from column 1 on, and the diagonal.
  const auto &band = reduced.bidiagonal().coeffs();
  Vector<double> beside(2 * tall.cols() - 1);
  for (Index k = 0; k < beside.size(); ++k)
    beside[k] = band.coeff(1 - k % 2, (k + 1) / 2);
  return beside;
}

Vector<double> singularValues(Vector<double> beside) {
  Index n = (beside.size() + 1) / 2;
  double scale = rescale(beside.data(), beside.size());
  Vector<double> pairs =
      solveTridiagonal(Vector<double>::Zero(2 * n), beside, nullptr);
  return (pairs.tail(n).reverse() - pairs.head(n)) * (scale / 2);
}

Index countSmall(const Vector<double> &values) {
  return (values.array() < smallFraction * values[0]).count();
}

/// The `count` smallest values, ascending. Bisection loses no digits on this
/// matrix (Demmel and Kahan). It decides each bit of a value in turn, by
/// counting the negative pivots of the matrix less that value.
template <typename Real>
std::vector<double> bisect(const Vector<double> &beside, Index count) {
  double largest = beside.cwiseAbs().maxCoeff();
  Real scale = std::ldexp(Real(1), -std::ilogb(largest));
  Index n = (beside.size() + 1) / 2;
  std::vector<double> values(count), trials(count);
  std::vector<Real> shifts(count), pivots(count), negatives(count);
  for (uint64_t bit = uint64_t{1} << 62; bit > 0; bit /= 2) {
    for (Index k = 0; k < count; ++k) {
      trials[k] =
          std::bit_cast<double>(std::bit_cast<uint64_t>(values[k]) | bit);
      pivots[k] = shifts[k] =
          -std::max<Real>(trials[k] * scale, std::numeric_limits<Real>::min());
      negatives[k] = 1;
    }
    for (double element : beside) {
      Real scaled = element * scale;
      for (Index k = 0; k < count; ++k) {
        pivots[k] = element == 0 ? shifts[k]
                                 : shifts[k] - scaled * (scaled / pivots[k]);
        negatives[k] += pivots[k] < 0 ? 1 : 0;
      }
    }
    for (Index k = 0; k < count; ++k)
      if (trials[k] <= largest && negatives[k] <= static_cast<Real>(n + k))
        values[k] = trials[k];
  }
  return values;
}

void refineSmall(Vector<double> &values, const Vector<double> &beside) {
  Index count = countSmall(values);
  if (count == 0)
    return;
  // The pivots span the square of the elements' range.
  double tiny = 0x1p-900 * values[0];
  bool isWide = (beside.array() != 0 && beside.array().abs() < tiny).any();
  std::vector<double> small = isWide ? bisect<long double>(beside, count)
                                     : bisect<double>(beside, count);
  std::ranges::copy(small, values.tail(count).data());
  std::ranges::sort(std::span(values.data(), values.size()), std::greater());
}

/// Tries the factors on one vector, which no structure of the matrix shares.
bool reproduces(const Factors<double> &f, const Matrix<double> &tall) {
  Index n = tall.cols();
  // NOLINTNEXTLINE(bugprone-random-generator-seed): results must repeat.
  std::minstd_rand random;
  Vector<double> x(n);
  for (double &element : x)
    element = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
  Vector<double> vx = f.v * x, ux = f.u.leftCols(n) * x;
  Vector<double> scaled = f.values.cwiseProduct(x);
  Vector<double> error = tall * vx, back = f.v.transpose() * vx;
  error.noalias() -= f.u.leftCols(n) * scaled;
  double tolerance = 32 * std::sqrt(static_cast<double>(tall.rows())) *
                     std::numeric_limits<double>::epsilon() * x.norm();
  if (!(error.norm() <= tolerance * f.values[0]) ||
      !((back - x).norm() <= tolerance))
    return false;
  back.noalias() = f.u.leftCols(n).transpose() * ux;
  return (back - x).norm() <= tolerance &&
         std::is_sorted(f.values.begin(), f.values.end(), std::greater());
}

template <typename Solver>
Factors<double> factorsBy(const Matrix<double> &tall, bool isFull) {
  Solver solver(tall, Eigen::ComputeThinV |
                          (isFull ? Eigen::ComputeFullU : Eigen::ComputeThinU));
  if (solver.info() != Eigen::Success)
    throw FactorizationFailed();
  return {solver.singularValues(), solver.matrixU(), solver.matrixV()};
}

Factors<double> factorsOf(const Matrix<double> &tall, bool isFull) {
  try {
    auto factors = factorsBy<Eigen::BDCSVD<Matrix<double>>>(tall, isFull);
    if (reproduces(factors, tall))
      return factors;
  } catch (const FactorizationFailed &) { // NOLINT(bugprone-empty-catch)
  }
  return factorsBy<Eigen::JacobiSVD<Matrix<double>>>(tall, isFull);
}

/// Reflections make the matrix real, which spares compiling both solvers again.
Factors<Complex> factorsOf(const Matrix<Complex> &tall, bool isFull) {
  Index n = tall.cols();
  Bidiagonalization<Complex> reduced(tall);
  Factors<double> real =
      factorsOf(reduced.bidiagonal().toDenseMatrix(), /*isFull=*/false);
  Factors<Complex> f{real.values, {}, real.v.cast<Complex>()};
  f.u.setIdentity(tall.rows(), isFull ? tall.rows() : n);
  f.u.topLeftCorner(n, n) = real.u.cast<Complex>();
  const Matrix<Complex> &packed = reduced.householder();
  Vector<Complex> left(n), right(n - 1);
  for (Index k = 0; k < n; ++k) {
    left[k] = std::conj(packed.coeff(k, k));
    if (k > 0)
      right[k - 1] = packed.coeff(k - 1, k);
  }
  reflect(packed, left, 0, f.u);
  reflect<Complex>(packed.topRows(n).adjoint(), right, 1, f.v);
  return f;
}

template <typename T> void svd(const Factorization &f) {
  Matrix<T> a = f.load<T>();
  double scale = rescale(a.data(), a.size(), largestExponent);
  if (std::isnan(scale))
    throw FactorizationFailed();
  bool isWide = f.rows < f.columns;
  if (isWide)
    a = Matrix<T>(a.adjoint());
  if (!f.hasVectors) {
    if (a.size() == 0)
      return;
    Vector<double> beside = besideDiagonal(a), values = singularValues(beside);
    refineSmall(values, beside);
    return f.store<double>(0, scale * values);
  }
  Factors<T> factors;
  if (a.size() > 0)
    factors = factorsOf(a, f.isFull);
  else
    factors.u.setIdentity(a.rows(), f.isFull ? a.rows() : 0);
  if (a.size() > 0 && a.cols() <= mostRefinedWithVectors &&
      countSmall(factors.values) > 0)
    refineSmall(factors.values, besideDiagonal(a));
  if (isWide)
    factors.u.swap(factors.v);
  for (Index k = 0; k < a.cols(); ++k) {
    T phase = phaseOf(&factors.u.coeffRef(0, k), f.rows);
    factors.u.col(k) *= phase;
    factors.v.col(k) *= phase;
  }
  f.store<double>(0, scale * factors.values);
  f.store(1, factors.u);
  f.store<T>(2, factors.v.adjoint());
}

} // namespace
} // namespace arrjit::runtime

void arrjit_routine_svd(const void *call) {
  using namespace arrjit::runtime;
  factorizeEach(call, {svd<double>, svd<Complex>, 14});
}
