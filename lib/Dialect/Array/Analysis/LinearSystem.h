// Conditions on expressions, for MLIR's Presburger library to decide.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_ANALYSIS_LINEARSYSTEM_H
#define ARRJIT_LIB_DIALECT_ARRAY_ANALYSIS_LINEARSYSTEM_H

#include "arrjit/Dialect/Array/Analysis/Variables.h"

namespace arrjit::array {

/// A product or an operation that is not linear counts as one more unknown. So
/// the system may have solutions that the conditions do not, but never fewer.
class LinearSystem {
public:
  /// A variable brings its range with it, when it is first named.
  explicit LinearSystem(const VariablePool &pool) : pool(pool) {}

  void addNonNegative(const Expr &expr);
  void addZero(const Expr &expr);
  /// Takes as much of it as is linear.
  void addCondition(const Expr &condition, bool holds);

  /// Whether it surely has no solution in integers. Spends some `effort`.
  bool isEmpty(int &effort) const;

private:
  /// Pairs of an unknown's number and its coefficient, and a constant.
  struct Row {
    llvm::SmallVector<std::pair<unsigned, int64_t>> terms;
    int64_t constant = 0;
  };
  void add(const Expr &expr, std::vector<Row> &rows);
  unsigned unknownFor(const Expr &product);
  void describe(const Expr &unknown);

  const VariablePool &pool;
  std::unordered_map<Expr, unsigned> unknowns;
  std::vector<Row> nonNegative, zero, nonZero;
};

} // namespace arrjit::array

#endif // ARRJIT_LIB_DIALECT_ARRAY_ANALYSIS_LINEARSYSTEM_H
