// Reductions and scans by a ufunc, on arrays of numbers.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_UFUNCREDUCTIONS_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_UFUNCREDUCTIONS_H

#include "Common.h"

namespace arrjit::frontend {

/// The type in which NumPy reduces `kind` by default. Throws if the ufunc
/// cannot be reordered, or does not take the type.
ScalarKind reductionKind(Context &c, std::string_view ufunc, ScalarKind kind);
/// Whether NumPy lets the ufunc reduce no elements.
bool reducesEmpty(Context &c, std::string_view ufunc);
/// Replaces the elements outside `mask` by one that changes no reduction.
Array neutralUnless(Context &c, std::string_view ufunc, const Array &array,
                    const Array &mask);

// Both work in the array's own type, or in float32 if that has 16 bits.
Array reduceBy(Context &c, std::string_view ufunc, const Array &array,
               Axes axes);
Array scanBy(Context &c, std::string_view ufunc, const Array &array,
             unsigned axis);

/// A product of floats that overflows or underflows only if its result does.
Array scaledProduct(Context &c, const Array &array, Axes axes);

/// A sum that may be taken as BLAS takes it, with FMA and no compensation.
Array sumOfProducts(Context &c, const Array &products, Axes axes);

/// The position in C order, among `axes`, of the first extreme or first NaN.
Array firstExtreme(Context &c, const Array &array, const Axes &axes,
                   bool largest);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_UFUNCREDUCTIONS_H
