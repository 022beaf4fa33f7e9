// Element code for factorisations, on real and complex numbers alike.

#ifndef ARRJIT_LIB_FRONTEND_DECOMPOSE_MATRIXELEMENTS_H
#define ARRJIT_LIB_FRONTEND_DECOMPOSE_MATRIXELEMENTS_H

#include "Core/Context.h"
#include "Core/RealMath.h"

namespace arrjit::frontend {

inline Element apply(Context &c, std::string_view ufunc, Values operands) {
  return *c.call(ufunc, std::move(operands)).as<Element>();
}

/// `x - a * b`.
inline Element minusProduct(Context &c, const Element &x, const Element &a,
                            const Element &b) {
  return apply(c, "subtract", {x, apply(c, "multiply", {a, b})});
}

/// As LAPACK measures a pivot.
inline Scalar sizeOf(const Element &x) {
  Scalar size = abs(x.scalars.front());
  return x.scalars.size() == 2 ? size + abs(x.scalars.back()) : size;
}

/// A real number, in the type of `model`.
inline Element constant(const Element &model, double value) {
  Element result = model;
  for (Scalar &part : result.scalars)
    part = like(part, std::exchange(value, 0));
  return result;
}

/// A Cholesky factor's diagonal element, or 0 if there is none.
inline Element rootOfPivot(const Element &pivot) {
  const Scalar &square = pivot.scalars.front();
  Element root = constant(pivot, 0);
  root.scalars.front() = sqrt(maximum(square, like(square, 0)));
  return root;
}

inline Element dividedByReal(Element x, const Element &divisor) {
  for (Scalar &part : x.scalars)
    part = part / divisor.scalars.front();
  return x;
}

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_DECOMPOSE_MATRIXELEMENTS_H
