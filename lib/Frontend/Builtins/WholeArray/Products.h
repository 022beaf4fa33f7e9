// What the files of the section "Products" share.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_PRODUCTS_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_PRODUCTS_H

#include "Common.h"

namespace arrjit::frontend {

/// An operand, and the axis of the whole product that each of its axes runs
/// along.
struct Factor {
  Array array;
  Axes axes;
};

/// Multiplies over `shape`, and sums all but the first `kept` axes. If it
/// `isChained`, the factors may be taken a pair at a time.
Array contract(Context &c, const Call &call, const std::vector<Factor> &factors,
               const Exprs &shape, size_t kept, bool isChained = false);
/// An operand, converted to the call's `dtype` if it has one.
Array operandOf(Context &c, const Call &call, const Value &value);

Value einsum(Context &c, const Call &call);
Value norm(Context &c, const Call &call);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_PRODUCTS_H
