// The parts of values: items, fields, lanes and elements.

#ifndef ARRJIT_LIB_FRONTEND_CORE_MEMBERS_H
#define ARRJIT_LIB_FRONTEND_CORE_MEMBERS_H

#include "Context.h"

namespace arrjit::frontend {

bool isSingleRecord(const Value &value);
/// A NumPy scalar shares no memory with its array, nor a foreign byte order.
Array snapshotOf(Context &c, const Array &scalar);
/// Reads a single element that is still only a reference to memory.
Value loaded(Context &c, const Value &value);

/// Refuses to put into a list what holds that list.
void requireStorable(Context &c, const Tuple &list, const Value &item);

/// The length of a range, or a negative number if it is empty.
Expr stepsIn(Context &c, const Slice &range);
/// Python's len(). A single record has the length of its fields.
Expr lengthOf(Context &c, const Value &value);

// Records.cpp

Array fieldOf(const Array &array, unsigned field);
/// The field, lane or swizzle of that name, or else the real or imaginary part,
/// of an Array, Element or Place.
std::optional<Value> namedPart(Context &c, const Value &object,
                               std::string_view name);

// Indexing.cpp: subscripts in element code.

/// The positions that a slice with constant bounds takes from `size` items.
std::vector<int64_t> slicePositions(Context &c, const Slice &slice,
                                    int64_t size);
/// A constant index, counted from the end if it is negative, and checked.
std::optional<int64_t> constantPosition(Context &c, const Value &index,
                                        int64_t size);
/// Any other, as an int64. Out of range, it fails the call and clears
/// `inRange`.
Scalar checkedPosition(Context &c, const Value &index, const Expr &size,
                       size_t axis, std::optional<Scalar> &inRange);
Place indexPlace(Context &c, Place place, const Values &indices);
Element indexLocal(Context &c, const Element &element, const Values &indices);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_MEMBERS_H
