// Notes what a program does that could show an order in memory that is not
// NumPy's, and raises an error or starts again if it would.

#ifndef ARRJIT_LIB_FRONTEND_CORE_ORDERUSE_H
#define ARRJIT_LIB_FRONTEND_CORE_ORDERUSE_H

#include "Arrays.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace arrjit::frontend {

/// How many axes may have an extent other than 1.
size_t longAxes(const Array &array);
bool liesInOrder(const Array &array, const AxisOrder &order);

/// Call it after changing `c.orderUse`.
void checkOrderUse(Context &c);
/// For what shows the array's strides.
void requireExactOrder(Context &c, const Array &array);

/// Stands for NumPy's stride of an axis that no element depends on, which is
/// not tracked. A program may pass it around, as to as_strided().
Expr unknownStride(Context &c);
/// Refuses a finished program that needs the value of one.
void refuseUnknownStrides(const OrderUse &use, mlir::Operation *program);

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

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_ORDERUSE_H
