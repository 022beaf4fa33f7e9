// Shorthands for the ops that the loop passes write, and questions about steps.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_BUILDING_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_BUILDING_H

#include "arrjit/Dialect/Array/Analysis/Dependence.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace arrjit::array::loops {

using mlir::ImplicitLocOpBuilder;
using mlir::Operation;
using mlir::Value;
using mlir::ValueRange;
using Values = llvm::SmallVector<Value>;
using ElementCode =
    llvm::function_ref<Values(ImplicitLocOpBuilder &, ValueRange)>;

/// A builder that writes just before `op`.
inline ImplicitLocOpBuilder before(Operation *op) { return {op->getLoc(), op}; }

Value constant(ImplicitLocOpBuilder &at, mlir::TypedAttr value);
Value zero(ImplicitLocOpBuilder &at, mlir::Type type);
/// Gives the values of `then` if the condition holds, and zeros if not.
Values when(ImplicitLocOpBuilder &at, Value condition,
            llvm::function_ref<Values()> then);

MapOp makeMap(ImplicitLocOpBuilder &at, llvm::ArrayRef<Expr> shape,
              ValueRange inputs, ElementCode code);
/// Merges repeated ops in a map, and drops unused ops and inputs.
void tidy(MapOp map);
Value makeView(ImplicitLocOpBuilder &at, Value input, llvm::ArrayRef<Expr> map,
               llvm::ArrayRef<Expr> shape);
Value makeFilled(ImplicitLocOpBuilder &at, mlir::TypedAttr value,
                 llvm::ArrayRef<Expr> shape);
/// `input` where the condition holds, and `otherwise` elsewhere.
Value makeMasked(ImplicitLocOpBuilder &at, const Expr &condition, Value input,
                 mlir::TypedAttr otherwise);
/// A loop that carries nothing, whose body is its `array.next` alone.
ForOp makeLoop(ImplicitLocOpBuilder &at, const Expr &counter,
               const Expr &count);
/// Moves all of a loop's steps but its `array.next` to just before `place`.
void moveSteps(ForOp from, Operation *place);
/// Puts values for variables under `root`, and in the ranges of those set
/// there.
void substituteUnder(Operation *root,
                     const std::unordered_map<Expr, Expr> &values,
                     VariablePool &pool);
/// Puts `values[k]` for index k of a read, write, map or choose.
void rewriteIndices(Operation *step, llvm::ArrayRef<Expr> values);
/// The loop's iterations, and 0 if it has none.
Expr extentOf(ForOp loop, ShapeEnvironment &env);

/// Whether it has so few elements that they can be written out one by one.
bool isTiny(llvm::ArrayRef<Expr> shape);
/// Whether all its array operands and results are tiny.
bool hasTinyArrays(Operation *op);
/// Every index of a tiny shape, in C order.
std::vector<ExprList> pointsOf(llvm::ArrayRef<Expr> shape);
/// Whether it or anything under it may make the call fail.
bool canFail(Operation *root);
/// Whether it has a loop of the program's own that no bound is seen to end.
bool mayNeverEnd(Operation *root);
/// The two sides of a check `a < b` in each iteration, where `a` grows with the
/// counter and nothing else changes. `a` is that of the first iteration.
std::optional<std::pair<Expr, Expr>> checkedLimit(ForOp loop);
/// Whether a kernel could compute it with indices in place of its variables.
bool suitsIndices(const Expr &expr);
/// The instructions of the element code under `root`, with each loop's counted
/// once.
int64_t costUnder(Operation *root);
/// A product that stops growing at 2^31, for estimates.
Expr cappedProduct(llvm::ArrayRef<Expr> factors);
/// Roughly the instructions that a step takes.
Expr workOf(Operation *step, const VariablePool &pool);
Expr workOfIteration(ForOp loop, const VariablePool &pool);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_BUILDING_H
