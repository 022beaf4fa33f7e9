// Lists that belong to the caller, which a program may read but not change.
//
// A short one is a Tuple. A long one is packed: its numbers are in an array,
// so that one variant serves every length, but until NumPy takes it, it has a
// list's operators and items.

#ifndef ARRJIT_LIB_FRONTEND_CORE_OUTERLISTS_H
#define ARRJIT_LIB_FRONTEND_CORE_OUTERLISTS_H

#include "Builtin.h"

namespace arrjit::frontend {

/// The rows by which a host's generated text makes them.
Section outerListFunctions();

bool isOuterList(const Value &value);
/// Raises an error if `value` is one.
void requireOwnList(Context &c, const Value &value);

bool isPackedList(const Value &value);
/// What NumPy makes of a packed list, also as an item of a subscript. Other
/// values stay as they are.
Value unpacked(Context &c, const Value &value);
/// Whether it stands for `bytes` or the like, which is an array to a store.
bool isBuffer(const Value &value);
/// If it is a packed list of Python integers, they must fit in `dtype`.
void requireItemsFit(Context &c, const Value &value, const DType &dtype);
Expr packedLength(const Value &list);
Value packedItem(Context &c, const Value &list, const Value &index);
/// `+` of two lists, or `*` by what must be an integer, where a list is packed.
std::optional<Value> applyToPackedList(Context &c, ast::BinaryOp op,
                                       const Value &a, const Value &b);
/// Gives the result of a built-in that must see a packed list as a list. For
/// NumPy's, unpacks the arguments instead.
std::optional<Value> callOnPackedList(Context &c, std::string_view builtin,
                                      Arguments &arguments);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_OUTERLISTS_H
