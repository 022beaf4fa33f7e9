#include "Matrices.h"

#include <eigen3/Eigen/Eigenvalues>

namespace arrjit::runtime {
namespace {

/// Roughly the multiplications that are worth a task, and those that take as
/// long as setting up one matrix.
constexpr double workPerTask = 50'000, workPerMatrix = 200;

bool isSingle(const DType &dtype) {
  return dtype == ScalarKind::Float32 || dtype == ScalarKind::Complex64;
}

/// Runs `visit(element, row, column)` over one matrix of a stack in C order.
template <typename Stored>
void forEachElement(char *stack, int64_t number, Index rows, Index columns,
                    auto visit) {
  Stored *next = reinterpret_cast<Stored *>(stack) + number * rows * columns;
  for (Index row = 0; row < rows; ++row)
    for (Index column = 0; column < columns; ++column)
      visit(*next++, row, column);
}

template <typename T>
using Single =
    std::conditional_t<std::is_same_v<T, double>, float, std::complex<float>>;

/// Puts a NaN first in the first factor, which has a number for each row or
/// column, whichever are fewer.
void markFailed(const RoutineCall &call, int64_t number) {
  const DType &dtype = call.dtypes[1];
  int64_t length = std::min(call.sizes[1], call.sizes[2]);
  if (length == 0)
    return;
  char *first = call.arrays[1] + number * length * dtype.size();
  if (isSingle(dtype))
    *reinterpret_cast<float *>(first) = NAN;
  else
    *reinterpret_cast<double *>(first) = NAN;
}

} // namespace

template <typename T> Matrix<T> Factorization::load() const {
  Matrix<T> m(rows, columns);
  auto get = [&](auto element, Index row, Index column) {
    m.coeffRef(row, column) = element;
  };
  if (isSingle(call.dtypes[0]))
    forEachElement<Single<T>>(call.arrays[0], number, rows, columns, get);
  else
    forEachElement<T>(call.arrays[0], number, rows, columns, get);
  return m;
}

template <typename T>
void Factorization::store(unsigned factor, const Matrix<T> &m) const {
  char *stack = call.arrays[1 + factor];
  auto put = [&]<typename Stored>(Stored &element, Index row, Index column) {
    element = static_cast<Stored>(m.coeff(row, column));
  };
  if (isSingle(call.dtypes[0]))
    forEachElement<Single<T>>(stack, number, m.rows(), m.cols(), put);
  else
    forEachElement<T>(stack, number, m.rows(), m.cols(), put);
}

void factorizeEach(const void *given, const Factorizer &factorizer) {
  const auto &call = *static_cast<const RoutineCall *>(given);
  int64_t count = call.sizes[0];
  if (count <= 0)
    return;
  Factorization first(call, 0);
  bool hasTwoParts = call.dtypes[0].scalar() >= ScalarKind::Complex64;
  auto shorter = static_cast<double>(std::min(first.rows, first.columns));
  auto longer = static_cast<double>(std::max(first.rows, first.columns));
  // Eigen allocates for itself. This memory, which is never touched, stands for
  // that in the call's limit.
  double bytes = (hasTwoParts ? 16 : 8) * longer *
                 (shorter * static_cast<double>(factorizer.copies) +
                  (first.isFull ? longer : 0)) *
                 static_cast<double>(std::min<int64_t>(count, threadCount()));
  Allocation reserved =
      call.allocate(static_cast<int64_t>(std::min(bytes, 0x1p62)));

  double work = workPerMatrix + longer * shorter * shorter;
  call.inParallel(
      count, std::max<int64_t>(static_cast<int64_t>(workPerTask / work), 1),
      [&](int64_t begin, int64_t end) {
        for (int64_t k = begin; k < end && !kernelShouldStop(); ++k) {
          Factorization matrix(call, k);
          try {
            (hasTwoParts ? factorizer.complex : factorizer.real)(matrix);
          } catch (const FactorizationFailed &) {
            markFailed(call, k);
          } catch (const std::bad_alloc &) {
            call.supervisor.failForMemory();
          }
        }
      });
}

template <typename T> double rescale(T *elements, Index count, int exponent) {
  std::span parts(reinterpret_cast<double *>(elements),
                  count * (std::is_same_v<T, Complex> ? 2 : 1));
  double largest = 0;
  for (double part : parts) {
    if (!std::isfinite(part))
      return std::numeric_limits<double>::quiet_NaN();
    largest = std::max(largest, std::abs(part));
  }
  if (largest == 0)
    return 1;
  // Both it and its reciprocal must be finite.
  double scale =
      std::ldexp(1.0, std::max(std::ilogb(largest) - exponent, -1022));
  for (double &part : parts)
    part *= 1 / scale;
  return scale;
}

template <typename T> T phaseOf(const T *elements, Index count) {
  // Of those that only rounding tells apart, the first counts.
  constexpr double margin = 1 + 1e-8;
  T largest = 0;
  for (T element : std::span(elements, count))
    if (std::norm(element) > margin * std::norm(largest))
      largest = element;
  return largest == T() ? 1 : Eigen::numext::conj(largest) / std::abs(largest);
}

template <typename T>
void reflect(const Matrix<T> &vectors, const Vector<T> &coefficients,
             Index shift, Matrix<T> &m) {
  if (m.size() > 0)
    Eigen::householderSequence(vectors, coefficients)
        .setLength(coefficients.size())
        .setShift(shift)
        .applyThisOnTheLeft(m);
}

Vector<double> solveTridiagonal(const Vector<double> &diagonal,
                                const Vector<double> &subdiagonal,
                                Matrix<double> *vectors) {
  Eigen::SelfAdjointEigenSolver<Matrix<double>> solver;
  solver.computeFromTridiagonal(diagonal, subdiagonal,
                                vectors ? Eigen::ComputeEigenvectors
                                        : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success)
    throw FactorizationFailed();
  if (vectors)
    *vectors = solver.eigenvectors();
  return solver.eigenvalues();
}

template Matrix<double> Factorization::load() const;
template Matrix<Complex> Factorization::load() const;
template void Factorization::store(unsigned, const Matrix<double> &) const;
template void Factorization::store(unsigned, const Matrix<Complex> &) const;
template double rescale(double *, Index, int);
template double rescale(Complex *, Index, int);
template double phaseOf(const double *, Index);
template Complex phaseOf(const Complex *, Index);
template void reflect(const Matrix<double> &, const Vector<double> &, Index,
                      Matrix<double> &);
template void reflect(const Matrix<Complex> &, const Vector<Complex> &, Index,
                      Matrix<Complex> &);

} // namespace arrjit::runtime
