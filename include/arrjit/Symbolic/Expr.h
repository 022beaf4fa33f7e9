// Symbolic 64-bit expressions: extents, strides, indices and host scalars.

#ifndef ARRJIT_SYMBOLIC_EXPR_H
#define ARRJIT_SYMBOLIC_EXPR_H

#include "arrjit/Support/ExprKind.h"

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace arrjit {

struct ExprNode;
struct Term;

/// An immutable, interned expression, so equality is a pointer comparison.
///
/// Sums and products are kept as a polynomial in a normal form, over leaves and
/// the other operations. A remainder is `a - b * (a / b)`, which is what lets
/// the index of a reshaped contiguous array cancel back to a linear one.
class Expr {
public:
  Expr(int64_t value = 0);

  static Expr leaf(ExprKind op, int64_t first, int64_t second = 0);
  static Expr index(unsigned number) { return leaf(ExprKind::Index, number); }
  static Expr operand(unsigned number) {
    return leaf(ExprKind::Operand, number);
  }
  /// The bits of a double.
  static Expr real(double value);
  /// Applies `op`, folding what it can.
  static Expr get(ExprKind op, std::vector<Expr> operands);
  /// Reads what str() writes.
  static std::optional<Expr> parse(std::string_view text);

  /// Add and Mul have any number of operands.
  ExprKind kind() const;
  std::span<const Expr> operands() const;
  int64_t immediate(unsigned position) const;

  std::optional<int64_t> constant() const;
  bool is(int64_t value) const { return constant() == value; }
  /// Whether it has no Index or Operand leaf, so that the host can compute it.
  bool isHost() const;
  bool hasOperands() const;
  bool hasVariables() const { return hasVariablesFrom(0); }
  /// Whether it has one with this number or a higher.
  bool hasVariablesFrom(unsigned first) const;
  bool uses(const Expr &leaf) const;
  /// The numbers of its Index leaves, in order.
  std::span<const unsigned> indices() const;

  /// The summands of the polynomial. Zero has none.
  std::vector<Term> terms() const;
  /// `c`, if this is `c * leaf + rest` and neither c nor rest uses `leaf`.
  std::optional<Expr> coefficient(const Expr &leaf) const;

  /// Rebuilds with every subexpression that `rule` answers for replaced.
  Expr
  rewrite(const std::function<std::optional<Expr>(const Expr &)> &rule) const;
  Expr replace(const Expr &from, const Expr &to) const;
  /// Puts `values[k]` for index k, all at once.
  Expr at(std::span<const Expr> values) const;
  /// Visits each distinct subexpression once, operands first.
  void walk(const std::function<void(const Expr &)> &visit) const;

  /// Infix, with short leaves: "4*i0 + n1_0" is four times index 0 plus extent
  /// 0 of argument 1. Strides are s1_0, variables v0 and operands x0.
  std::string str() const;
  size_t hash() const;

  bool operator==(const Expr &other) const { return node == other.node; }
  /// An arbitrary order that is the same in every process.
  static bool before(const Expr &a, const Expr &b);

private:
  friend struct ExprNode;
  explicit Expr(std::shared_ptr<const ExprNode> node) : node(std::move(node)) {}
  std::shared_ptr<const ExprNode> node;
};

struct Term {
  int64_t coefficient = 1;
  std::vector<Expr> factors;

  Expr expr() const;
};

Expr operator+(const Expr &a, const Expr &b);
Expr operator-(const Expr &a, const Expr &b);
Expr operator-(const Expr &a);
Expr operator*(const Expr &a, const Expr &b);
Expr floorDiv(const Expr &a, const Expr &b);
Expr ceilDiv(const Expr &a, const Expr &positive);
Expr mod(const Expr &a, const Expr &b);
Expr min(const Expr &a, const Expr &b);
Expr max(const Expr &a, const Expr &b);
Expr sum(std::span<const Expr> summands);
Expr product(std::span<const Expr> factors);

// Conditions are 0 or 1.
Expr eq(const Expr &a, const Expr &b);
Expr ne(const Expr &a, const Expr &b);
Expr lt(const Expr &a, const Expr &b);
Expr le(const Expr &a, const Expr &b);
Expr both(const Expr &a, const Expr &b);
Expr either(const Expr &a, const Expr &b);
Expr negate(const Expr &condition);
/// `a >= 0`, marked as failing only at a border.
Expr inside(const Expr &a);
Expr select(const Expr &condition, const Expr &a, const Expr &b);

/// `expr` as a sum of products of the factors that vary, each with its
/// multiplier. The product 1, if there is one, comes first.
std::vector<std::pair<Expr, Expr>> byFactors(const Expr &expr,
                                             bool (*varies)(const Expr &));
/// The same, with multipliers that the host can compute.
std::vector<std::pair<Expr, Expr>> byIndices(const Expr &expr);

/// Indices `first` to `first + count - 1`.
std::vector<Expr> indexRange(unsigned first, size_t count);

} // namespace arrjit

template <> struct std::hash<arrjit::Expr> {
  size_t operator()(const arrjit::Expr &expr) const { return expr.hash(); }
};

#endif // ARRJIT_SYMBOLIC_EXPR_H
