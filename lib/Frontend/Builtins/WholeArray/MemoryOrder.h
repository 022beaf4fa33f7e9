// Which object a built-in returns, and how a new one lies in memory. That
// decides whether its reshape is a view, and so what a store reaches.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_MEMORYORDER_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_MEMORYORDER_H

#include "Core/Builtin.h"
#include "Core/OrderUse.h"

namespace arrjit::frontend {

/// Runs a built-in, and lays out its new arrays as NumPy's function does.
Value runLikeNumPy(Context &c, const Builtin &row, const Call &call);

/// What is known of the order of a variable that is `first` on one path and
/// `other` on another.
OrderIs orderAtJoin(const Array &first, const Array &other);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_MEMORYORDER_H
