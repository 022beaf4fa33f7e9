// Subscripts of whole arrays. Those that hold arrays are gathers and scatters.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_SELECTION_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_SELECTION_H

#include "Common.h"

namespace arrjit::frontend {

/// An array in a subscript: integers for one axis, or a mask over several.
struct Pick {
  Array indices;
  unsigned axis = 0; ///< The first axis of the base that it indexes.
  /// The axis that an IndexError names, unless the indices are known to be in
  /// range and not negative.
  std::optional<unsigned> checkedAxis;

  bool isMask() const { return indices.dtype == DType(ScalarKind::Bool); }
};

/// `array[index]`, with all but the arrays in the index applied to `base`.
struct Selection {
  Array base;
  std::vector<Pick> picks;
  /// Where the picks' common shape goes among the other axes.
  unsigned position = 0;
  /// Whether the index is an integer for each axis.
  bool isElement = false;
};

Selection selectionOf(Context &c, const Array &array, const Value &index);
/// A selection along one axis, by indices that need no check.
Selection inRange(const Array &array, const Array &indices, unsigned axis = 0);
/// Integers or a mask, or an IndexError.
Array toIndexArray(Context &c, const Value &value);

Array gather(Context &c, const Selection &selection);
/// The same, laid out as a subscript's result.
Array gatherItems(Context &c, const Selection &selection);
/// Where an index repeats, its last value stays. If that was computed from the
/// selected elements and one operand, giving it may show that all are the same.
void scatter(Context &c, const Selection &selection, const Value &value,
             const std::optional<Value> &operand = {});
/// `ufunc.at`: every repeat of an index counts.
void scatterUpdate(Context &c, const Selection &selection,
                   const std::string &ufunc, const Value &value);

/// The coordinates of positions in C order, one array for each axis.
std::vector<Array> unravel(Context &c, Array positions, const Exprs &shape);
/// The coordinates of the true elements of a mask, one array for each axis.
std::vector<Array> nonzero(Context &c, const Array &mask);

// Subscripts outside element code.
// A field's name, or a lane's number on a single record, never gets here. A
// single record is a view, as in NumPy, while a single number is a copy.
Value getItem(Context &c, const Array &array, const Value &index);
void setItem(Context &c, const Array &array, const Value &index,
             const Value &value);
/// `array[index] op= operand`, where `op` names a ufunc. The operand is
/// evaluated after the items are read, as it may store into them.
void updateItem(Context &c, const Array &array, const Value &index,
                std::string_view op, const std::function<Value()> &evaluate);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_SELECTION_H
