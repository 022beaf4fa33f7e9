// Which object a built-in returns, and how a new one lies in memory. That
// decides whether its reshape is a view, and so what a store reaches.

#ifndef ARRJIT_LIB_FRONTEND_MEMORYORDER_H
#define ARRJIT_LIB_FRONTEND_MEMORYORDER_H

#include "Arrays.h"
#include "Builtins.h"

namespace arrjit::frontend {

/// Runs a built-in, and lays out its new arrays as NumPy's function does.
Value runLikeNumPy(Context &c, const Builtin &row, const Call &call);

/// Gives an array NumPy's order, though its own is faster to compute, if the
/// program could tell. That is known only at the end, so the program is first
/// typed without, and NeedsExactOrder has it typed again.
Array inOrderIfSeen(Context &c, const Array &array, const AxisOrder &order);
struct NeedsExactOrder {};

/// Notes that a reshape was taken for a view or a copy without knowing which.
void noteAssumedView(Context &c);
/// Notes a store into a storage, or results that may share memory.
void noteStore(Context &c, const Storage *storage);
/// Notes that a new array's order was taken from those of `inputs`.
void inheritOrder(const Array &result, const std::vector<Array> &inputs);
/// What is known of the order of a variable that is `first` on one path and
/// `other` on another.
OrderIs orderWhereMeeting(const Array &first, const Array &other);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_MEMORYORDER_H
