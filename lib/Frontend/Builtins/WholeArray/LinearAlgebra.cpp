// The built-ins that Prelude/LinearAlgebra.arr defines.

#include "Common.h"
#include "Prelude/Prelude.h"
#include "UfuncReductions.h"

namespace arrjit::frontend {

Section linearAlgebraSection() {
  Prelude in("LinearAlgebra.arr");
  auto det = [in](Context &c, const Call &call) {
    Array pivots = toArray(c, in("pivots")(c, call));
    Array product = scaledProduct(c, pivots, axisRange(pivots.rank() - 1, 1));
    Call rounding{call.name,
                  {{"a", call["a"]}, {"result", scalarIfRankZero(product)}}};
    return in("rounded_like")(c, rounding);
  };
  return {
      "Linear algebra",
      {{"linalg.solve", "a, b", in("solve"),
        "Solves `a @ x = b`, by LU factorisation with partial pivoting."},
       {"linalg.inv", "a", in("inv"), "The inverse of a matrix."},
       {"linalg.det", "a", det, "The determinant."},
       {"linalg.slogdet", "a", withFields(in("slogdet"), "sign logabsdet"),
        "The determinant's sign, and the logarithm of its magnitude."},
       {"linalg.cholesky", "a, *, upper=False", in("cholesky"),
        "The Cholesky factor of a positive definite matrix."},
       {"linalg.matrix_power", "a, n", in("matrix_power"),
        "An integer power of a matrix."},
       {"linalg.qr", "a, mode='reduced'", withFields(in("qr"), "Q R"),
        "The QR factorisation, in any mode but 'raw'."},
       {"linalg.svd", "a, full_matrices=True, compute_uv=True, hermitian=False",
        withFields(in("svd"), "U S Vh"), "The singular value decomposition."},
       {"linalg.svdvals", "x", in("svdvals"),
        "The singular values, largest first."},
       {"linalg.eigh", "a, UPLO='L'",
        withFields(in("eigh"), "eigenvalues eigenvectors"),
        "The ascending eigenvalues of a Hermitian matrix, and its "
        "eigenvectors."},
       {"linalg.eigvalsh", "a, UPLO='L'", in("eigvalsh"),
        "Only the eigenvalues."},
       {"linalg.eig", "a", withFields(in("eig"), "eigenvalues eigenvectors"),
        "The eigenvalues and eigenvectors of any square matrix, [real or "
        "complex](arrays.md#dtypes-that-depend-on-the-data)."},
       {"linalg.eigvals", "a", in("eigvals"), "Only the eigenvalues."},
       {"linalg.lstsq", "a, b, rcond=None", in("lstsq"),
        "The least-squares solution, its residuals, the rank and the singular "
        "values."},
       {"linalg.pinv", "a, rcond=None, hermitian=False, *, rtol=1e-15",
        in("pinv"), "The pseudo-inverse."},
       {"linalg.matrix_rank", "A, tol=None, hermitian=False, *, rtol=None",
        in("matrix_rank"), "The count of singular values above a tolerance."},
       {"linalg.cond", "x, p=None", in("cond"), "The condition number."},
       {"linalg.tensorinv", "a, ind=2", in("tensorinv"),
        "The inverse under `tensordot`."},
       {"linalg.tensorsolve", "a, b, axes=None", in("tensorsolve"),
        "Solves `tensordot(a, x, x.ndim) = b`."},
       {"linalg.vector_norm", "x, *, axis=None, keepdims=False, ord=2",
        in("vector_norm"), "A vector norm, over any axes."},
       {"linalg.matrix_norm", "x, *, keepdims=False, ord='fro'",
        in("matrix_norm"), "`norm` over the last two axes."},
       {"linalg.diagonal", "x, *, offset=0", in("last_diagonal"),
        "`diagonal` of the last two axes."},
       {"linalg.trace", "x, *, offset=0, dtype=None", in("last_trace"),
        "`trace` of the last two axes."},
       {"linalg.matrix_transpose", "x", in("last_transpose"), "`x.mT`."},
       {"linalg.tensordot", "x1, x2, *, axes=2", in("any_tensordot"),
        "`tensordot`."}}};
}

} // namespace arrjit::frontend
