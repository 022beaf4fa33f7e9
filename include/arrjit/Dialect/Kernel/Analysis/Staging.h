// The short rows that a GPU's group moves through local memory, so that each
// thread has a whole row and memory still sees neighbours side by side.

#ifndef ARRJIT_DIALECT_KERNEL_ANALYSIS_STAGING_H
#define ARRJIT_DIALECT_KERNEL_ANALYSIS_STAGING_H

#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"

namespace arrjit::kernel {

constexpr int64_t longestStagedRow = 64;

/// Rows that follow one another in memory, one for each point of a grid.
struct StagedRows {
  /// One of the accesses, with the offset at which the first row starts.
  Access start;
  /// In elements.
  int64_t length = 0;
  /// The loads or the stores, which reach every element, each with its place in
  /// the row. That of a loop's access is the place at its first step.
  llvm::SmallVector<std::pair<mlir::Operation *, int64_t>> places;
  /// For stores, the loaded rows whose local memory they take over.
  std::optional<size_t> shares;

  /// In local memory, where an odd number spreads a column over all the banks.
  int64_t pitch() const { return length | 1; }
};

/// Loaded rows come first. Only loops that are written out count. `canDefer`
/// says whether the stores of some rows can wait until all others are done.
std::vector<StagedRows>
stagedRowsOf(GridOp grid,
             llvm::function_ref<bool(const StagedRows &)> canDefer);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_ANALYSIS_STAGING_H
