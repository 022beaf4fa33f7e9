// A host expression as element code, for when its variables differ between
// iterations that run at once.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_EXPREXPANDER_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_EXPREXPANDER_H

#include "Building.h"

namespace arrjit::array::loops {

class ExprExpander {
public:
  /// Gives the i64 of a part, or null to have it computed from its operands.
  using Leaves = llvm::function_ref<Value(const Expr &)>;
  /// Says whether `kernel.value` may take a part whole.
  using IsSymbolic = llvm::function_ref<bool(const Expr &)>;

  ExprExpander(ImplicitLocOpBuilder &at, IsSymbolic isSymbolic,
               Leaves leaves = nullptr)
      : at(at), isSymbolic(isSymbolic), leaves(leaves) {}

  /// Whether every operation on its variables has a form on that target.
  static bool canExpand(const Expr &expr, const TargetInfo &target);

  Value word(const Expr &expr);
  /// An i1: whether it is nonzero.
  Value truth(const Expr &expr);
  /// As `kernel.value` gives it.
  Value as(mlir::Type type, const Expr &expr);

private:
  Value real(const Expr &expr);
  Value computeWord(const Expr &expr);
  Value computeTruth(const Expr &expr);
  Value computeReal(const Expr &expr);
  Value quotient(const Expr &a, const Expr &b);
  Value productOverflows(Value a, Value b);
  Value remainder(Value a, Value b);
  Value saturate(Value x);
  Value integer(int64_t value);
  Value number(double value);
  Value pick(Value condition, Value a, Value b);
  Value compare(mlir::arith::CmpIPredicate predicate, Value a, Value b);
  Value compare(mlir::arith::CmpFPredicate predicate, Value a, Value b);
  template <typename Op> Value binary(Value a, Value b) {
    return at.createOrFold<Op>(a, b);
  }

  ImplicitLocOpBuilder &at;
  IsSymbolic isSymbolic;
  Leaves leaves;
  std::unordered_map<Expr, Value> words, truths, reals;
};

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_EXPREXPANDER_H
