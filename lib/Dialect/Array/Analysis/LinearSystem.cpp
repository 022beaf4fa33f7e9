#include "LinearSystem.h"

#include "mlir/Analysis/Presburger/IntegerRelation.h"

using namespace mlir;

namespace arrjit::array {
namespace {

/// The solver's time can grow steeply with either.
constexpr size_t maxUnknowns = 24;
constexpr int64_t maxCoefficient = 1 << 24;
/// Each disequality doubles the systems to solve.
constexpr size_t maxDisequalities = 2;

bool isTruth(const Expr &expr) {
  using enum ExprKind;
  if (expr.kind() == And || expr.kind() == Or)
    return llvm::all_of(expr.operands(), isTruth);
  if (expr.kind() == Select)
    return expr.operands()[1].is(1) && expr.operands()[2].is(0);
  return expr.kind() == Eq || expr.kind() == Lt;
}

} // namespace

void LinearSystem::describe(const Expr &unknown) {
  std::span<const Expr> x = unknown.operands();
  if (const VariablePool::Range *range = pool.rangeOf(unknown)) {
    addNonNegative(unknown - range->least);
    addNonNegative(range->greatest - unknown);
  } else if (unknown.kind() == ExprKind::Extent) {
    addNonNegative(unknown);
  } else if (unknown.kind() == ExprKind::Div && x[1].constant() > 0) {
    Expr remainder = x[0] - x[1] * unknown;
    addNonNegative(remainder);
    addNonNegative(x[1] - 1 - remainder);
  } else if (unknown.kind() == ExprKind::Min ||
             unknown.kind() == ExprKind::Max) {
    for (const Expr &operand : x)
      addNonNegative(unknown.kind() == ExprKind::Min ? operand - unknown
                                                     : unknown - operand);
  }
}

unsigned LinearSystem::unknownFor(const Expr &product) {
  auto [found, isNew] = unknowns.try_emplace(product, unknowns.size());
  unsigned number = found->second;
  if (isNew && number < maxUnknowns)
    describe(product);
  return number;
}

void LinearSystem::add(const Expr &expr, std::vector<Row> &rows) {
  Row row;
  for (const Term &term : expr.terms()) {
    // To leave out a condition is always safe.
    if (term.coefficient < -maxCoefficient || term.coefficient > maxCoefficient)
      return;
    if (term.factors.empty())
      row.constant = term.coefficient;
    else
      row.terms.emplace_back(unknownFor(Term{1, term.factors}.expr()),
                             term.coefficient);
  }
  rows.push_back(std::move(row));
}

void LinearSystem::addNonNegative(const Expr &expr) { add(expr, nonNegative); }
void LinearSystem::addZero(const Expr &expr) { add(expr, zero); }

void LinearSystem::addCondition(const Expr &condition, bool holds) {
  std::span<const Expr> x = condition.operands();
  if (!isTruth(condition))
    return add(condition, holds ? nonZero : zero);
  switch (condition.kind()) {
  case ExprKind::Lt:
    return addNonNegative(holds ? x[1] - x[0] - 1 : x[0] - x[1]);
  case ExprKind::Select:
    return addCondition(x[0], holds);
  case ExprKind::Eq:
    return x[0].is(0) ? addCondition(x[1], !holds)
                      : add(x[0] - x[1], holds ? zero : nonZero);
  default:
    if (holds == (condition.kind() == ExprKind::And))
      for (const Expr &operand : x)
        addCondition(operand, holds);
  }
}

bool LinearSystem::isEmpty(int &effort) const {
  if (unknowns.size() > maxUnknowns)
    return false;
  auto coefficients = [&](const Row &row, int64_t sign = 1, int64_t less = 0) {
    SmallVector<int64_t> dense(unknowns.size() + 1);
    for (auto [unknown, coefficient] : row.terms)
      dense[unknown] = sign * coefficient;
    dense.back() = sign * row.constant - less;
    return dense;
  };
  presburger::IntegerPolyhedron common(
      presburger::PresburgerSpace::getSetSpace(unknowns.size()));
  for (const Row &row : nonNegative)
    common.addInequality(coefficients(row));
  for (const Row &row : zero)
    common.addEquality(coefficients(row));

  size_t splits = std::min(nonZero.size(), maxDisequalities);
  for (unsigned signs = 0; signs < 1U << splits; ++signs) {
    presburger::IntegerPolyhedron part = common;
    for (size_t k = 0; k < splits; ++k)
      part.addInequality(
          coefficients(nonZero[k], (signs >> k) & 1 ? -1 : 1, 1));
    if (--effort < 0 || !part.isIntegerEmpty())
      return false;
  }
  return true;
}

} // namespace arrjit::array
