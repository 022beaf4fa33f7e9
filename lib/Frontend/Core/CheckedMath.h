// Python's arithmetic on its own numbers, where a kernel has to do it. It
// raises Python's errors, and an OverflowError for an integer beyond an int64.

#ifndef ARRJIT_LIB_FRONTEND_CORE_CHECKEDMATH_H
#define ARRJIT_LIB_FRONTEND_CORE_CHECKEDMATH_H

#include "Context.h"

namespace arrjit::frontend {

/// An operator, by the name of its ufunc, on two Python numbers.
Value checkedOperator(Context &c, std::string_view name, const Value &a,
                      const Value &b);
/// In element code, Python's int() of a number, which must fit in `kind`.
Scalar checkedInteger(Context &c, const Scalar &number, ScalarKind kind);
/// A value that is to be stored as an item of `dtype`. NumPy takes one of its
/// scalars to a signed integer through int(), so that must fit.
Value checkedItem(Context &c, const Value &value, const DType &dtype);
/// In element code, fails the call if the condition holds.
void raiseIf(Context &c, const Scalar &condition, const Message &message,
             const Scalar &value = {});

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_CHECKEDMATH_H
