// What one kernel may take of a device, judged before it is scheduled.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_BUDGET_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_BUDGET_H

#include "Summary.h"
#include "arrjit/Support/TargetInfo.h"

namespace arrjit::fusion {

class Budget {
public:
  explicit Budget(const TargetInfo &target);

  /// Takes note of a looping fold, given the summary of its first input.
  void addFold(mlir::Operation *fold, const Summary &input);

  /// An estimate that leaves room for extents and offsets.
  size_t parameterBytes(const Parameters &parameters) const;
  /// The most local memory through which a group joins one use of a fold.
  size_t localBytes(mlir::Operation *fold) const { return folds.lookup(fold); }

  const size_t maxParameterBytes;
  const size_t maxLocalBytes;

private:
  const TargetInfo &target;
  llvm::DenseMap<mlir::Operation *, size_t> folds;
};

} // namespace arrjit::fusion

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_BUDGET_H
