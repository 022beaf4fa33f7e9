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
  return {"Linear algebra",
          {{"linalg.solve", "a, b", in("solve"),
            "Solves `a @ x = b`, by LU factorisation with partial pivoting."},
           {"linalg.inv", "a", in("inv"), "The inverse of a matrix."},
           {"linalg.det", "a", det, "The determinant."},
           {"linalg.slogdet", "a", in("slogdet"),
            "The determinant's sign, and the logarithm of its magnitude."},
           {"linalg.cholesky", "a, *, upper=False", in("cholesky"),
            "The Cholesky factor of a positive definite matrix."},
           {"linalg.matrix_power", "a, n", in("matrix_power"),
            "An integer power of a matrix."},
           {"linalg.multi_dot", "arrays, *, out=None", in("multi_dot"),
            "The product of several arrays, from left to right."}}};
}

} // namespace arrjit::frontend
