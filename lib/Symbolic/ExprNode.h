// The storage behind an Expr.

#ifndef ARRJIT_LIB_SYMBOLIC_EXPRNODE_H
#define ARRJIT_LIB_SYMBOLIC_EXPRNODE_H

#include "arrjit/Symbolic/Expr.h"

#include <array>

namespace arrjit {

struct ExprNode {
  ExprKind op = ExprKind::Constant;
  std::array<int64_t, 2> immediates = {};
  std::vector<Expr> operands;

  // Derived from the above.
  size_t hash = 0;
  std::vector<unsigned> indices;
  bool hasOperands = false;
  /// One past the number of its last variable.
  int64_t variableEnd = 0;
  bool isNonNegative = false;
  /// Its magnitude is at most 2 to this power, which is 63 if nothing is known.
  unsigned magnitudeBits = 63;

  /// The one node with these parts. Simplifies nothing.
  static Expr intern(ExprKind op, std::vector<Expr> operands,
                     std::array<int64_t, 2> immediates = {});
  static const ExprNode &of(const Expr &expr) { return *expr.node; }
};

} // namespace arrjit

#endif // ARRJIT_LIB_SYMBOLIC_EXPRNODE_H
