// The items of a list, held as one array for each of their leaves.

#ifndef ARRJIT_LIB_FRONTEND_CORE_COLUMNS_H
#define ARRJIT_LIB_FRONTEND_CORE_COLUMNS_H

#include "Context.h"

namespace arrjit::frontend {

/// What the items of a list have in common.
struct ItemType {
  enum class Kind : uint8_t {
    /// No item has been seen.
    Unknown,
    /// These two have a column for each of `types`. With several, one more
    /// column tells which each item has.
    Scalar,
    Array,
    /// A tuple or a list, with a part for each item.
    Fixed,
    /// A dynamic list, whose one part has one more axis.
    Dynamic,
  };

  /// Makes room for another's items. Returns whether anything changed.
  bool add(Context &c, const ItemType &other);
  bool hasVariablesFrom(unsigned first) const;
  /// The dtype of each column, and the shape that one item has in it.
  std::vector<std::pair<DType, Exprs>> layout() const;

  Kind kind = Kind::Unknown;
  /// An Array's, or the length of a Dynamic.
  Exprs shape;
  std::vector<Type> types;
  std::vector<ItemType> parts;
  /// For a Fixed, as in Tuple.
  bool isList = false;
  std::string_view fields;
  ObjectState *tupleType = nullptr;
  /// Whether some array was not in C order, as its column is.
  bool isReordered = false;
};

/// Items along any number of axes, which come first in each column.
struct Columns {
  /// One item, with no axes.
  static Columns of(Context &c, const Value &item);
  /// New memory.
  static Columns allocated(Context &c, const ItemType &type, const Expr &count);

  /// The one item of columns with no axes.
  Value item(Context &c) const;
  /// As for an array, on the items' axes.
  Columns view(const Exprs &newShape, const Exprs &map) const;
  /// Those of each part of the items.
  std::vector<Columns> parts() const;
  Columns copy(Context &c) const;
  /// `wider` must have had this type added.
  Columns as(Context &c, const ItemType &wider) const;
  /// The source has the same type and shape.
  void store(Context &c, const Columns &source) const;

  /// For each item of a leaf, the place of its own among the `types`.
  Array typeNumbers(Context &c) const;
  /// The dtype that NumPy finds for the items, if there are any.
  DType commonDType(Context &c) const;
  /// numpy.array of the items.
  Array stacked(Context &c, const DType &dtype) const;

  ItemType type;
  Exprs shape;
  std::vector<Array> arrays;
};

/// For what only a list with a known length can do.
[[noreturn]] void refuseList(Context &c, const std::string &reason);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_COLUMNS_H
