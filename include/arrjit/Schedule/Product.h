// Recognises the kernels that pair every row of some arrays with every column
// of others, as a matrix product does.

#ifndef ARRJIT_SCHEDULE_PRODUCT_H
#define ARRJIT_SCHEDULE_PRODUCT_H

#include "arrjit/Schedule/Kernels.h"

namespace arrjit {

/// A grid in whose loops no load depends on both a row and a column.
struct Product {
  /// What a loop computes from the rows, or from the columns.
  struct Side {
    /// In order. Some may stand before the loop.
    llvm::SmallVector<mlir::Operation *> ops;
    /// The values that meet the other side's.
    llvm::SmallVector<mlir::Value> factors;

    int64_t bytes() const;
    /// Whether lanes along `index` would need no gather.
    bool isDenseAlong(const Expr &index) const;
  };

  struct Fold {
    kernel::LoopOp loop;
    Side left, right;
    /// The ops that depend on no row, column or step of the loop.
    llvm::SmallVector<mlir::Operation *> shared;
    /// The arithmetic that depends on both a row and a column.
    llvm::SmallVector<mlir::Operation *> pairing;
    /// Whether it is summed as BLAS would: by FMA, with no compensation.
    bool contracts = false;

    /// Whether result `k` is a sum whose rounding errors are kept apart.
    bool compensates(unsigned k) const;
    bool isCompensated() const;
    /// The bytes that one running result takes.
    int64_t stateBytes() const;
  };

  /// Between them these have the grid's indices. `columns` has just the last.
  kernel::Space batch, rows, columns;
  llvm::SmallVector<Fold, 1> folds;

  static std::optional<Product> of(kernel::GridOp grid);
};

} // namespace arrjit

#endif // ARRJIT_SCHEDULE_PRODUCT_H
