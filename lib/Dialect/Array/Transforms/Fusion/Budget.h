// What one kernel may take of a device, judged before it is scheduled.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_BUDGET_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_BUDGET_H

#include "Summary.h"
#include "arrjit/Support/TargetInfo.h"

namespace arrjit::fusion {

class Budget {
public:
  explicit Budget(const TargetInfo &target);

  /// Takes note of a looping reduction, given the summary of its first input.
  void addReduction(mlir::Operation *reduction, const Summary &input);

  /// An estimate that leaves room for extents and offsets.
  size_t parameterBytes(const Parameters &parameters) const;
  /// The most local memory through which a group joins one use of a reduction.
  size_t localBytes(mlir::Operation *reduction) const {
    return reductions.lookup(reduction);
  }

  const size_t maxParameterBytes;
  const size_t maxLocalBytes;

private:
  const TargetInfo &target;
  llvm::DenseMap<mlir::Operation *, size_t> reductions;
};

} // namespace arrjit::fusion

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_BUDGET_H
