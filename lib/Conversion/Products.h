// What the tiled products of the CPU and the GPU share.

#ifndef ARRJIT_LIB_CONVERSION_PRODUCTS_H
#define ARRJIT_LIB_CONVERSION_PRODUCTS_H

#include "Folds.h"
#include "arrjit/Schedule/Product.h"

namespace arrjit::lowering {

KernelCall emitCPUProduct(Function &function);
KernelCall emitGPUProduct(Function &function);

/// The product that the function's grid was scheduled as.
Product productOf(Function &function);

/// Computes the factors of one side, each as wide as the frame.
Values emitFactors(Function &function, Memory &memory,
                   const Product::Side &side, const Frame &frame);

/// Writes the grid's body, given the results of its loops one after another.
void emitEpilogue(Function &function, Memory &memory, const Product &product,
                  ValueRange results, const Frame &frame);

/// The results of one fold for some rows, each a vector of columns. Terms are
/// added to a block in registers, and blocks to a running state.
class Patch {
public:
  /// `frame` binds the batch's indices.
  Patch(Function &function, Memory &memory, const Product::Fold &fold,
        const Frame &frame, unsigned rows, unsigned width);

  /// The tuples of all the rows, one after another.
  Values emptyBlock();
  /// `left` gives the factors of a row, and `right` has those of the columns.
  Values addTerms(ValueRange block, llvm::function_ref<Values(unsigned)> left,
                  ValueRange right);
  ValueRange rowOf(ValueRange block, unsigned row) const;

  // These are for one row.
  Values emptyState();
  Values addBlock(ValueRange state, ValueRange tuple);
  Values resultsOf(ValueRange state);

private:
  Value paired(Value original);
  Value contract(Value sum, Value term, bool negated);
  Accumulator accumulator();
  llvm::SmallVector<Value *> stateOf(Accumulator &running) const;
  Accumulator resume(ValueRange state);

  Body body;
  Code &code;
  const Product::Fold &fold;
  kernel::LoopOp loop;
  unsigned rows, width;
  /// The pairing ops that have not been written for the present row.
  llvm::SmallPtrSet<mlir::Operation *, 8> pending;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_PRODUCTS_H
