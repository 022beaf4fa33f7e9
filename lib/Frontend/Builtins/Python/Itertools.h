// The iterators of `itertools`. Each computes an item from its position, so a
// `for` over one is a counted loop.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_PYTHON_ITERTOOLS_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_PYTHON_ITERTOOLS_H

#include "Core/Builtin.h"

namespace arrjit::frontend {

/// An Iterator of the kind Itertool, whose `sources` hold these fields.
struct Itertool {
  /// `pool[index]`, where only the run may know the index.
  using Pick = std::function<Value(const Value &pool, const Value &index)>;

  Itertool(std::string name, Expr count, Values operands)
      : name(std::move(name)), count(std::move(count)),
        operands(std::move(operands)) {}
  explicit Itertool(const Iterator &iterator);

  Value toValue() const;
  /// Those of a product. The others have none.
  Exprs extents(Context &c) const;
  /// `counters` is the position, split by those.
  Value itemAt(Context &c, const Expr &position, const Exprs &counters,
               const Pick &pick) const;

  /// The function's, without its module.
  std::string name;
  Expr count;
  Values operands;
  /// Whether it reads an array at another time than Python would.
  bool isReadAtOnce = false;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_PYTHON_ITERTOOLS_H
