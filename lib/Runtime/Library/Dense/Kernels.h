// The inner loops of the factorisations of real matrices. Eigen's own have only
// the vectors that every processor has.

#ifndef ARRJIT_RUNTIME_LIBRARY_DENSE_KERNELS_H
#define ARRJIT_RUNTIME_LIBRARY_DENSE_KERNELS_H

#include <cstddef>
#include <vector>

namespace arrjit::runtime::dense {

using Index = std::ptrdiff_t;

struct View {
  const double &at(Index row, Index column) const {
    return data[row * down + column * across];
  }

  const double *data;
  Index down, across;
};

/// A plain pointer to a matrix comes with the pitch of its columns.
struct Kernels {
  /// c += scale * a * b, where a is `rows` by `depth`.
  void (*addProduct)(Index rows, Index columns, Index depth, View a, View b,
                     double *c, Index pitch, double scale);
  /// y += scale * a * x, where x is a column.
  void (*addColumns)(Index rows, Index columns, const double *a, Index pitch,
                     View x, double *y, double scale);
  /// y += scale * transpose(a) * x
  void (*addDots)(Index rows, Index columns, const double *a, Index pitch,
                  const double *x, double *y, Index yStep, double scale);
  /// y += scale * a * x, given the lower triangle of a symmetric a.
  void (*addSymmetric)(Index size, const double *a, Index pitch,
                       const double *x, double *y, double scale);
  /// Adds scale * (u * transpose(v) + v * transpose(u)) to that triangle.
  void (*updateSymmetric)(Index size, double *a, Index pitch, const double *u,
                          const double *v, double scale);
  /// x, y = c * x + s * y, c * y - s * x
  void (*rotate)(Index count, double *x, double *y, double c, double s);
};

/// Those that this processor can run, with the widest last.
std::vector<Kernels> supportedKernels();
const Kernels &kernels();

} // namespace arrjit::runtime::dense

#endif // ARRJIT_RUNTIME_LIBRARY_DENSE_KERNELS_H
