// Lists that belong to the caller, which a program may change only outside any
// loop or branch on data, and only if they are short.
//
// A short one is a Tuple. A long one is packed: its numbers are in an array,
// so that one variant serves every length, but until NumPy takes it, it has a
// list's operators and items.

#ifndef ARRJIT_LIB_FRONTEND_CORE_OUTERLISTS_H
#define ARRJIT_LIB_FRONTEND_CORE_OUTERLISTS_H

#include "Builtin.h"

namespace arrjit::frontend {

bool isOuterList(const Value &value);
/// Raises an error if `value` is one that cannot be changed here.
void requireOwnList(Context &c, const Value &value);

/// Python would keep the value for later calls, and a store would reach those.
Value asCached(const Value &value);

/// `levels` is as ARRJIT_ASK_VALUES describes it in docs/bindings.md.
Value packedList(Context &c, const Value &array, const Value &levels);
/// Its array, and whether the items are Python's numbers.
std::pair<Array, bool> packedItems(Context &c, const Value &list);
/// The program's own dynamic lists are packed too. See DynamicLists.h.
bool isPackedList(const Value &value);
bool isList(const Value &value);
/// What NumPy makes of a packed list or an optional, also as an item of a
/// subscript. Other values stay as they are.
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
