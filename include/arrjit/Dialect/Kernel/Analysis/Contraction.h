// Recognises the kernels that pair every row of some arrays with every column
// of others, as a matrix product does.

#ifndef ARRJIT_DIALECT_KERNEL_ANALYSIS_CONTRACTION_H
#define ARRJIT_DIALECT_KERNEL_ANALYSIS_CONTRACTION_H

#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"

namespace arrjit::kernel {

/// A grid in whose loops no load depends on both a row and a column.
struct Contraction {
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

  struct Reduction {
    LoopOp loop;
    Side left, right;
    /// What an ordered loop starts from, which may depend on both.
    Side seeds;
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
  Space batch, rows, columns;
  llvm::SmallVector<Reduction, 1> reductions;

  static std::optional<Contraction> of(GridOp grid);

  /// Whether it is one sum of products of two factors, as `array.contract`'s.
  bool isPlainProduct() const;
  /// Whether the sum is the same with the row and the column exchanged.
  bool isSymmetric() const;
};

/// What the choice of its tiles depends on.
struct ContractionFeatures {
  Expr batches, rows, columns;
  /// The steps of its longest loop.
  Expr depth;
  bool hasNestedLoop = false;
  /// The most results of one loop.
  unsigned results = 0;
  /// In bytes: the widest result, the running results of one point, and the
  /// factors of one step.
  int64_t widestResult = 1;
  int64_t registerBytes = 0;
  int64_t factorBytes = 0;
};

ContractionFeatures featuresOf(const Contraction &contraction);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_ANALYSIS_CONTRACTION_H
