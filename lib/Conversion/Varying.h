// Which values inside a loop or branch can differ between lanes.

#ifndef ARRJIT_LIB_CONVERSION_VARYING_H
#define ARRJIT_LIB_CONVERSION_VARYING_H

#include "Function.h"

namespace arrjit::lowering {

/// Values that a region hands on must have their type before it is written,
/// which is all that this is needed for.
class Varying {
public:
  /// `lookup` gives the lowered form of a value defined outside `root`.
  Varying(mlir::Operation *root, const Frame &frame,
          llvm::function_ref<Value(Value)> lookup);

  bool contains(Value value) const { return values.contains(value); }
  bool empty() const { return values.empty(); }

private:
  void visit(mlir::Operation *op, const Frame &frame);
  void flow(ValueRange from, ValueRange to, bool diverges = false);

  llvm::DenseSet<Value> values;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_VARYING_H
