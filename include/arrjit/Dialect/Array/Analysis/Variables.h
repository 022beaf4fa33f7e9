// The host variables that steps set and use.

#ifndef ARRJIT_DIALECT_ARRAY_ANALYSIS_VARIABLES_H
#define ARRJIT_DIALECT_ARRAY_ANALYSIS_VARIABLES_H

#include "arrjit/Dialect/Array/IR/ProgramState.h"

namespace arrjit::array {

using VariableSet = std::unordered_set<Expr>;
using ExprRewrite = llvm::function_ref<Expr(const Expr &)>;

inline Expr variable(int64_t number) {
  return Expr::leaf(ExprKind::Variable, number);
}

/// These include `root` itself.
VariableSet variablesSetUnder(mlir::Operation *root);
VariableSet variablesUsedUnder(mlir::Operation *root);
void addVariables(const Expr &expr, VariableSet &variables);
bool usesAny(const Expr &expr, const VariableSet &variables);
bool usesAny(mlir::Operation *root, const VariableSet &variables);

/// Visits the expressions that `op` itself computes, and its results' extents.
void forEachUse(mlir::Operation *op,
                llvm::function_ref<void(const Expr &)> visit);
/// Rewrites those of `root` and of all that lies under it.
void rewriteUses(mlir::Operation *root, ExprRewrite rewrite);
Expr substitute(const Expr &expr, const std::unordered_map<Expr, Expr> &values);

/// The iterations of a loop with no `while`. It may be negative.
Expr tripCount(ForOp loop);

/// Makes the variables that a pass needs, and knows the ranges of all.
class VariablePool {
public:
  using Range = ShapeEnvironment::Range;

  /// `first` is above the numbers of all the variables so far.
  VariablePool(ShapeEnvironment &env, unsigned first);

  Expr make();
  /// One that runs from 0 to just below `count`.
  Expr makeCounter(const Expr &count);
  void limit(const Expr &variable, const Expr &least, const Expr &greatest);
  /// Null if it has none.
  const Range *rangeOf(const Expr &variable) const;
  /// A guess at the value, without variables.
  Expr estimate(const Expr &expr) const;

  ShapeEnvironment &env;

private:
  unsigned next;
  std::unordered_map<Expr, Range> ranges;
  std::unordered_map<Expr, Expr> estimates;
};

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_ANALYSIS_VARIABLES_H
