// Which elements of its inputs an array op needs. Grouping and emission must
// agree on this.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_INDEXING_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_INDEXING_H

#include "arrjit/Dialect/Array/IR/Array.h"

namespace arrjit::fusion {

// In the names of this folder, "reduction" includes a scan.

/// The most elements that are written out one by one in place of a loop. It is
/// the longest vector type.
constexpr int64_t maxUnrolled = 16;

bool isArrayValueOp(mlir::Operation *op);

/// Whether `op` is a map that runs once where it stands, since it stores,
/// only checks, or has a call that must.
bool isPinned(mlir::Operation *op);

/// Whether `op` is a reduction or scan that needs a loop.
bool isLoopingReduction(mlir::Operation *op);

/// The axes of its inputs that a reduction or scan runs along, and their
/// extents.
llvm::SmallVector<int64_t> reducedAxes(mlir::Operation *reduction);
ExprList reducedExtents(mlir::Operation *reduction);

/// The condition under which `reduce` is a matrix product large enough to tile.
Expr isLargeProduct(array::ReduceOp reduce);

/// The index of a reduction's inputs, from the result's and the reduced part.
ExprList joinIndices(array::ReduceOp reduce, const ExprList &kept,
                     const ExprList &reduced);

/// The index of an ordered reduction's seeds, from the result's.
ExprList seedIndices(array::ReduceOp reduce, const ExprList &kept);
/// The inputs of an array op, but for any seeds.
mlir::ValueRange termsOf(mlir::Operation *op);

/// Every index of a shape whose extents are constants, in C order.
std::vector<ExprList> allIndices(const ExprList &shape);

/// The indices at which a reduction that does not loop reads its inputs, in
/// order.
std::vector<ExprList> unrolledTerms(mlir::Operation *reduction,
                                    const ExprList &at);

ExprList viewedIndices(array::ViewOp view, const ExprList &at);

/// An input that may be chosen. The last has the condition 1.
struct Choice {
  Expr condition;
  mlir::Value input;
};
llvm::SmallVector<Choice> choicesAt(array::ChooseOp choose, const ExprList &at);

/// The numbers of the indices that appear in `exprs`, in order.
std::vector<unsigned> indicesIn(const ExprList &exprs);

} // namespace arrjit::fusion

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_INDEXING_H
