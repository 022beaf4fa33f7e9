// Divergence analysis: which values inside a loop or branch can differ between
// lanes.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_DIVERGENCE_H
#define ARRJIT_LIB_CODEGEN_COMMON_DIVERGENCE_H

#include "Common/LaneContext.h"

namespace arrjit::codegen {

/// Values that a region hands on must have their type before it is written,
/// which is all that this is needed for.
class Divergence {
public:
  /// `lookup` gives the lowered form of a value defined outside `root`.
  Divergence(mlir::Operation *root, const LaneContext &context,
             llvm::function_ref<Value(Value)> lookup);

  bool contains(Value value) const { return values.contains(value); }
  bool empty() const { return values.empty(); }

private:
  void visit(mlir::Operation *op, const LaneContext &context);
  void flow(ValueRange from, ValueRange to, bool diverges = false);

  llvm::DenseSet<Value> values;
};

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_DIVERGENCE_H
