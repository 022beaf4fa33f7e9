// Eigen, with our settings and inner loops. Include this before its modules.

#ifndef ARRJIT_RUNTIME_LIBRARY_DENSE_EIGEN_H
#define ARRJIT_RUNTIME_LIBRARY_DENSE_EIGEN_H

#include "Kernels.h"

namespace arrjit::runtime {

/// Thrown for a matrix that cannot be factorised.
struct FactorizationFailed {};

} // namespace arrjit::runtime

// NOLINTBEGIN(readability-identifier-naming)
// A program that links the runtime may have an Eigen with other settings.
#define Eigen ArrjitEigen
// Eigen 3.4's BDCSVD can index out of range, and a library must not abort.
#define eigen_assert(condition)                                                \
  ((condition) ? void() : throw arrjit::runtime::FactorizationFailed())
#define EIGEN_MPL2_ONLY
#define EIGEN_NO_IO
// The caller's thread may have a small stack.
#define EIGEN_STACK_ALLOCATION_LIMIT 16384
#define EIGEN_MATRIXBASE_PLUGIN "Dense/Reflection.inc"
#include <eigen3/Eigen/Core>
#include <eigen3/Eigen/Householder>
#include <eigen3/Eigen/Jacobi>
#define makeHouseholderInPlace makeScaledHouseholderInPlace
// NOLINTEND(readability-identifier-naming)

// These are the templates that Eigen's own BLAS back end specialises.
namespace Eigen::internal {

namespace dense = arrjit::runtime::dense;

template <int Order> dense::View viewOf(const double *data, Index pitch) {
  return Order == ColMajor ? dense::View{data, 1, pitch}
                           : dense::View{data, pitch, 1};
}

template <int LeftOrder, bool ConjugateLeft, int RightOrder,
          bool ConjugateRight>
struct general_matrix_matrix_product<Index, double, LeftOrder, ConjugateLeft,
                                     double, RightOrder, ConjugateRight,
                                     ColMajor, 1> {
  using Traits = gebp_traits<double, double>;

  static void run(Index rows, Index columns, Index depth, const double *a,
                  Index aPitch, const double *b, Index bPitch, double *c, Index,
                  Index cPitch, double scale, level3_blocking<double, double> &,
                  GemmParallelInfo<Index> * = nullptr) {
    dense::kernels().addProduct(
        rows, columns, depth, viewOf<LeftOrder>(a, aPitch),
        viewOf<RightOrder>(b, bPitch), c, cPitch, scale);
  }
};

/// The triangles are the narrow ones of blocks of reflections, so little is
/// lost by multiplying their zeros.
template <int Mode, int LeftOrder, bool ConjugateLeft, int RightOrder,
          bool ConjugateRight>
struct product_triangular_matrix_matrix<
    double, Index, Mode, true, LeftOrder, ConjugateLeft, RightOrder,
    ConjugateRight, ColMajor, 1, Specialized> {
  static void run(Index rows, Index columns, Index depth, const double *a,
                  Index aPitch, const double *b, Index bPitch, double *c, Index,
                  Index cPitch, double scale,
                  level3_blocking<double, double> &) {
    using Left = Matrix<double, Dynamic, Dynamic, LeftOrder>;
    Left filled = Map<const Left, 0, OuterStride<>>(a, rows, depth, aPitch)
                      .template triangularView<Mode>();
    dense::kernels().addProduct(
        rows, columns, depth,
        viewOf<LeftOrder>(filled.data(), filled.outerStride()),
        viewOf<RightOrder>(b, bPitch), c, cPitch, scale);
  }
};

template <typename Left, bool ConjugateLeft, typename Right,
          bool ConjugateRight>
struct general_matrix_vector_product<Index, double, Left, ColMajor,
                                     ConjugateLeft, double, Right,
                                     ConjugateRight, Specialized> {
  static void run(Index rows, Index columns, const Left &a, const Right &x,
                  double *y, Index, double scale) {
    dense::kernels().addColumns(rows, columns, a.data(), a.stride(),
                                {x.data(), x.stride(), 0}, y, scale);
  }
};

template <typename Left, bool ConjugateLeft, typename Right,
          bool ConjugateRight>
struct general_matrix_vector_product<Index, double, Left, RowMajor,
                                     ConjugateLeft, double, Right,
                                     ConjugateRight, Specialized> {
  static void run(Index length, Index depth, const Left &a, const Right &x,
                  double *y, Index yStep, double scale) {
    dense::kernels().addDots(depth, length, a.data(), a.stride(), x.data(), y,
                             yStep, scale);
  }
};

template <bool ConjugateLeft, bool ConjugateRight>
struct selfadjoint_matrix_vector_product<double, Index, ColMajor, Lower,
                                         ConjugateLeft, ConjugateRight,
                                         Specialized> {
  static void run(Index size, const double *a, Index pitch, const double *x,
                  double *y, double scale) {
    dense::kernels().addSymmetric(size, a, pitch, x, y, scale);
  }
};

template <typename U, typename V>
struct selfadjoint_rank2_update_selector<double, Index, U, V, Lower> {
  static_assert(U::InnerStrideAtCompileTime == 1 &&
                V::InnerStrideAtCompileTime == 1);

  static void run(double *a, Index pitch, const U &u, const V &v,
                  double scale) {
    dense::kernels().updateSymmetric(u.size(), a, pitch, u.data(), v.data(),
                                     scale);
  }
};

template <>
struct apply_rotation_in_the_plane_selector<double, double, Dynamic, 0, false> {
  static void run(double *x, Index xStep, double *y, Index yStep, Index count,
                  double c, double s) {
    if (xStep == 1 && yStep == 1)
      return dense::kernels().rotate(count, x, y, c, s);
    for (Index k = 0; k < count; ++k) {
      double first = x[k * xStep], second = y[k * yStep];
      x[k * xStep] = c * first + s * second;
      y[k * yStep] = c * second - s * first;
    }
  }
};

} // namespace Eigen::internal

#endif // ARRJIT_RUNTIME_LIBRARY_DENSE_EIGEN_H
