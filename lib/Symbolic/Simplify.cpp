// The normal form: polynomials, and the folds for every other operation.
//
// Sums and products wrap, so regrouping them is exact. Divisions and
// comparisons instead read a polynomial as a true integer. That holds if no
// step of it wrapped as it was written, but a part of it may still not fit, nor
// may a merged coefficient: the rules here allow for both.

#include "ExprNode.h"

#include <algorithm>
#include <limits>

namespace arrjit {
namespace {

/// A product with more terms than this is not multiplied out: the size of a
/// sliced array of rank 32 would otherwise have 2^32 of them.
constexpr size_t maxExpandedTerms = 48;

constexpr int64_t leastInteger = std::numeric_limits<int64_t>::min();

bool isNonNegative(const Expr &e) { return ExprNode::of(e).isNonNegative; }

/// Whether computing it cannot wrap. What has indices is a place in memory.
bool cannotWrap(const Expr &e) {
  return (e.kind() != ExprKind::Add && e.kind() != ExprKind::Mul) ||
         !e.isHost() || ExprNode::of(e).magnitudeBits < 63;
}

bool isCondition(const Expr &e) {
  if (e.kind() == ExprKind::And || e.kind() == ExprKind::Or)
    return std::ranges::all_of(e.operands(), isCondition);
  return e.kind() == ExprKind::Eq || e.kind() == ExprKind::Lt ||
         e.kind() == ExprKind::Inside || e.is(0) || e.is(1);
}

Term termOf(const Expr &e) {
  if (std::optional<int64_t> value = e.constant())
    return {*value, {}};
  if (e.kind() != ExprKind::Mul)
    return {1, {e}};
  std::span<const Expr> factors = e.operands();
  std::optional<int64_t> coefficient = factors.front().constant();
  return {coefficient.value_or(1),
          {factors.begin() + (coefficient ? 1 : 0), factors.end()}};
}

/// Puts the constant term last, as people write it.
bool termBefore(const Term &a, const Term &b) {
  if (a.factors.empty() || b.factors.empty())
    return b.factors.size() < a.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors,
                                              Expr::before);
}

/// `wrapped` says that a coefficient has lost its high bits. Such a polynomial
/// has the right value only modulo 2^64, so it is kept from being taken apart.
Expr fromTerms(std::vector<Term> terms, bool wrapped = false) {
  std::ranges::sort(terms, termBefore);
  std::vector<Expr> summands;
  for (size_t k = 0; k < terms.size();) {
    Term merged = std::move(terms[k]);
    for (++k; k < terms.size() && terms[k].factors == merged.factors; ++k)
      wrapped |= __builtin_add_overflow(
          merged.coefficient, terms[k].coefficient, &merged.coefficient);
    if (merged.coefficient != 0)
      summands.push_back(merged.expr());
  }
  if (summands.empty())
    return 0;
  Expr result = summands.size() == 1
                    ? summands.front()
                    : ExprNode::intern(ExprKind::Add, std::move(summands));
  return wrapped && result.isHost() && !result.constant()
             ? ExprNode::intern(ExprKind::Max, {leastInteger, result})
             : result;
}

/// `term / divisor`, if that is exact whatever the leaves are.
std::optional<Term> divideExactly(Term term, const Term &divisor) {
  if (divisor.coefficient <= 0 || term.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const Expr &factor : divisor.factors) {
    auto found = std::ranges::find(term.factors, factor);
    if (found == term.factors.end())
      return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

/// Merges a quotient of a quotient, so that every way of taking a linear index
/// apart arrives at the same expressions.
Expr quotient(const Expr &a, const Expr &b) {
  if (a.constant() && b.constant())
    return applyOperation(ExprKind::Div, a.immediate(0), b.immediate(0), 0);
  if (a.is(0))
    return a;
  if (a.kind() == ExprKind::Div && isNonNegative(b)) {
    const Expr &inner = a.operands()[1];
    constexpr int64_t small = std::numeric_limits<int32_t>::max();
    bool productFits = a.isHost() ? ExprNode::of(inner).magnitudeBits +
                                            ExprNode::of(b).magnitudeBits <
                                        63
                                  : termOf(inner).coefficient <= small &&
                                        termOf(b).coefficient <= small;
    if (isNonNegative(inner) && productFits)
      return floorDiv(a.operands()[0], inner * b);
  }
  return ExprNode::intern(ExprKind::Div, {a, b});
}

Expr foldDiv(const Expr &a, const Expr &b) {
  if (b.is(0))
    return b;
  if (a == b)
    return 1;
  Term divisor = termOf(b);
  std::vector<Term> whole, rest;
  for (Term &term : a.terms()) {
    if (std::optional<Term> part = divideExactly(term, divisor))
      whole.push_back(std::move(*part));
    else
      rest.push_back(std::move(term));
  }
  // Terms that cancel may be far larger than their sum, as in a remainder.
  Expr remainder = fromTerms(std::move(rest));
  if (a.isHost() && !cannotWrap(remainder))
    return quotient(a, b);
  return fromTerms(std::move(whole)) + quotient(remainder, b);
}

/// Whether a < b, if their difference shows it. Only small offsets are trusted,
/// since a Python integer may lie anywhere and the difference could wrap.
std::optional<bool> isLess(const Expr &a, const Expr &b, int64_t slack = 0) {
  Expr gap = b - a;
  constexpr int64_t trusted = int64_t{1} << 32;
  for (const Expr &side : {a, b})
    for (const Term &term : side.terms())
      if (term.coefficient > trusted || term.coefficient < -trusted)
        return std::nullopt;
  if (isNonNegative(gap + (slack - 1)))
    return true;
  if (isNonNegative(-gap))
    return false;
  return std::nullopt;
}

std::optional<Expr> foldBitwise(ExprKind op, const Expr &a, const Expr &b) {
  if (a == b)
    return op == ExprKind::Xor ? Expr(0) : a;
  if (a.is(0))
    return op == ExprKind::And ? a : b;
  if (a.is(1) && op != ExprKind::Xor && isCondition(b))
    return op == ExprKind::And ? b : a;
  return std::nullopt;
}

std::optional<Expr> foldEq(const Expr &a, const Expr &b) {
  if (std::optional<int64_t> gap = (a - b).constant())
    return Expr(*gap == 0);
  if (isLess(a, b) == true || isLess(b, a) == true)
    return Expr(0);
  // Not not.
  if (a.is(0) && b.kind() == ExprKind::Eq && b.operands()[0].is(0) &&
      isCondition(b.operands()[1]))
    return b.operands()[1];
  return std::nullopt;
}

bool commutes(ExprKind op) {
  return op == ExprKind::Min || op == ExprKind::Max || op == ExprKind::And ||
         op == ExprKind::Or || op == ExprKind::Xor || op == ExprKind::Eq;
}

/// Of two operands that commute, a constant comes first.
std::optional<Expr> fold(ExprKind op, std::span<const Expr> x) {
  switch (op) {
  case ExprKind::Div:
    return foldDiv(x[0], x[1]);
  case ExprKind::Min:
  case ExprKind::Max:
    if (std::optional<bool> firstIsLeast = isLess(x[0], x[1], /*slack=*/1))
      return *firstIsLeast == (op == ExprKind::Min) ? x[0] : x[1];
    return std::nullopt;
  case ExprKind::And:
  case ExprKind::Or:
  case ExprKind::Xor:
    return foldBitwise(op, x[0], x[1]);
  case ExprKind::Shl:
  case ExprKind::Shr:
    return x[1].is(0) ? std::optional(x[0]) : std::nullopt;
  case ExprKind::Eq:
    return foldEq(x[0], x[1]);
  case ExprKind::Lt:
  case ExprKind::Inside: {
    std::optional<bool> less =
        op == ExprKind::Lt ? isLess(x[0], x[1]) : isLess(-1, x[0]);
    return less ? std::optional(Expr(*less)) : std::nullopt;
  }
  case ExprKind::Select:
    if (x[0].constant() || x[1] == x[2])
      return x[0].is(0) ? x[2] : x[1];
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

} // namespace

Expr Term::expr() const {
  if (factors.empty() || coefficient == 0)
    return coefficient;
  std::vector<Expr> operands = factors;
  if (coefficient != 1)
    operands.insert(operands.begin(), coefficient);
  if (operands.size() == 1)
    return operands.front();
  return ExprNode::intern(ExprKind::Mul, std::move(operands));
}

std::vector<Term> Expr::terms() const {
  std::vector<Term> result;
  if (kind() == ExprKind::Add)
    for (const Expr &summand : operands())
      result.push_back(termOf(summand));
  else if (!is(0))
    result.push_back(termOf(*this));
  return result;
}

std::vector<std::pair<Expr, Expr>> byFactors(const Expr &expr,
                                             bool (*varies)(const Expr &)) {
  std::vector<std::pair<Expr, Expr>> parts;
  for (Term &term : expr.terms()) {
    Term varying;
    std::erase_if(term.factors, [&](const Expr &factor) {
      if (varies(factor))
        varying.factors.push_back(factor);
      return varies(factor);
    });
    auto found =
        std::ranges::find(parts, varying.expr(), &std::pair<Expr, Expr>::first);
    if (found == parts.end())
      parts.emplace_back(varying.expr(), term.expr());
    else
      found->second = found->second + term.expr();
  }
  std::ranges::sort(parts, Expr::before, &std::pair<Expr, Expr>::first);
  return parts;
}

std::vector<std::pair<Expr, Expr>> byIndices(const Expr &expr) {
  return byFactors(expr, [](const Expr &factor) { return !factor.isHost(); });
}

Expr Expr::get(ExprKind op, std::vector<Expr> operands) {
  if (op == ExprKind::Add)
    return sum(operands);
  if (op == ExprKind::Mul)
    return product(operands);
  if (std::ranges::all_of(operands,
                          [](const Expr &e) { return !!e.constant(); })) {
    operands.resize(3);
    return applyOperation(op, operands[0].immediate(0),
                          operands[1].immediate(0), operands[2].immediate(0));
  }
  if (commutes(op))
    std::ranges::sort(operands, before);
  if (std::optional<Expr> folded = fold(op, operands))
    return *folded;
  return ExprNode::intern(op, std::move(operands));
}

Expr sum(std::span<const Expr> summands) {
  std::vector<Term> terms;
  for (const Expr &summand : summands)
    for (Term &term : summand.terms())
      terms.push_back(std::move(term));
  return fromTerms(std::move(terms));
}

Expr product(std::span<const Expr> factors) {
  Expr result = 1;
  for (const Expr &factor : factors)
    result = result * factor;
  return result;
}

Expr operator+(const Expr &a, const Expr &b) {
  if (a.is(0) || b.is(0))
    return a.is(0) ? b : a;
  return sum(std::array{a, b});
}

Expr operator*(const Expr &a, const Expr &b) {
  if (a.is(1) || b.is(1))
    return a.is(1) ? b : a;
  std::vector<Term> left = a.terms(), right = b.terms();
  if (left.size() > 1 && right.size() > 1 &&
      left.size() * right.size() > maxExpandedTerms) {
    // An address must stay linear in its indices, so the host's side gives way.
    if (a.isHost() || !b.isHost())
      left = {Term{1, {a}}};
    if (b.isHost() || !a.isHost())
      right = {Term{1, {b}}};
  }
  std::vector<Term> terms;
  bool wrapped = false;
  for (const Term &p : left) {
    for (const Term &q : right) {
      Term &term = terms.emplace_back();
      wrapped |= __builtin_mul_overflow(p.coefficient, q.coefficient,
                                        &term.coefficient);
      std::ranges::merge(p.factors, q.factors, std::back_inserter(term.factors),
                         Expr::before);
    }
  }
  return fromTerms(std::move(terms), wrapped);
}

Expr operator-(const Expr &a) { return a * -1; }

Expr operator-(const Expr &a, const Expr &b) {
  std::vector<Term> terms = a.terms();
  bool wrapped = false;
  for (Term &term : b.terms()) {
    wrapped |=
        __builtin_sub_overflow(int64_t{0}, term.coefficient, &term.coefficient);
    terms.push_back(std::move(term));
  }
  return fromTerms(std::move(terms), wrapped);
}

Expr floorDiv(const Expr &a, const Expr &b) {
  return Expr::get(ExprKind::Div, {a, b});
}
Expr ceilDiv(const Expr &a, const Expr &positive) {
  return floorDiv(a + positive - 1, positive);
}
Expr mod(const Expr &a, const Expr &b) {
  // The least integer has a remainder by -1, but no quotient.
  return b.is(-1) ? 0 : a - b * floorDiv(a, b);
}
Expr min(const Expr &a, const Expr &b) {
  return Expr::get(ExprKind::Min, {a, b});
}
Expr max(const Expr &a, const Expr &b) {
  return Expr::get(ExprKind::Max, {a, b});
}
Expr eq(const Expr &a, const Expr &b) {
  return Expr::get(ExprKind::Eq, {a, b});
}
Expr ne(const Expr &a, const Expr &b) { return negate(eq(a, b)); }
Expr lt(const Expr &a, const Expr &b) {
  return Expr::get(ExprKind::Lt, {a, b});
}
Expr le(const Expr &a, const Expr &b) { return negate(lt(b, a)); }
Expr both(const Expr &a, const Expr &b) {
  return Expr::get(ExprKind::And, {a, b});
}
Expr either(const Expr &a, const Expr &b) {
  return Expr::get(ExprKind::Or, {a, b});
}
Expr negate(const Expr &condition) { return eq(0, condition); }
Expr inside(const Expr &a) { return Expr::get(ExprKind::Inside, {a}); }
Expr select(const Expr &condition, const Expr &a, const Expr &b) {
  return Expr::get(ExprKind::Select, {condition, a, b});
}

} // namespace arrjit
