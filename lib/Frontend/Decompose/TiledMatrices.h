// A GPU's factorisations of matrices that are too large for a thread. The host
// only queues launches, a few for each panel.

#ifndef ARRJIT_LIB_FRONTEND_DECOMPOSE_TILEDMATRICES_H
#define ARRJIT_LIB_FRONTEND_DECOMPOSE_TILEDMATRICES_H

#include "Core/Context.h"

namespace arrjit::frontend::tiled {

/// Whether the target has the local memory for these.
bool canFactor(const Context &c);

/// Each is a stack of matrices. A zero on the diagonal of `factors` or of the
/// Cholesky factor is left to the caller to report.
struct LU {
  Array factors;
  /// For each row, the one with which it was exchanged.
  Array pivots;
  /// Only if there is a right side.
  Array solution;
};
LU lu(Context &c, const Array &a, const std::optional<Array> &right);
Array cholesky(Context &c, const Array &a);

} // namespace arrjit::frontend::tiled

#endif // ARRJIT_LIB_FRONTEND_DECOMPOSE_TILEDMATRICES_H
