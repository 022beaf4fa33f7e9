// What computing an array value in place would involve.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_SUMMARY_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_SUMMARY_H

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include <unordered_map>
#include <unordered_set>

namespace arrjit::fusion {

using array::Footprint;

/// What a kernel must be passed.
struct Parameters {
  llvm::SmallPtrSet<mlir::Value, 4> buffers;
  std::unordered_set<Expr> values;
  /// The looping reductions, each of which may come to need buffers for its
  /// parts.
  llvm::SmallPtrSet<mlir::Operation *, 4> reductions;

  void add(const Parameters &other);
  void add(const Expr &expr);
};

/// A read of memory that the program writes later.
struct ExposedRead {
  Footprint footprint;
  /// Over the value's own indices, if each element reads one such place.
  std::optional<Expr> offset;
};

/// `cost` and `reads` stop at a looping reduction, which is decided on its own.
struct Summary {
  int64_t cost = 0;
  /// The ops of element code. Each use takes an equal share, so that no op is
  /// counted twice.
  double size = 0, shareOfSize = 0;
  bool followsReduction = false;
  Parameters parameters;
  std::vector<ExposedRead> reads;
  /// The axes that an `array.choose` looks at, as bits.
  uint64_t chosenAxes = 0;
  /// Whether the last two axes cannot be run as one.
  bool isUneven = false;
  /// The axis along which memory is read in order, if there is one.
  std::optional<unsigned> denseAxis;
};

/// Whether an offset cannot be run over the last two axes of `shape` as one.
bool isUneven(const Expr &offset, llvm::ArrayRef<Expr> shape);

class Summaries {
public:
  using IsWrittenLater = llvm::function_ref<bool(mlir::Value buffer)>;

  /// The ops that define its inputs must have been added.
  const Summary &add(mlir::Operation *op, IsWrittenLater isWrittenLater);
  const Summary &of(mlir::Operation *op) const { return table.at(op); }
  const Summary &of(mlir::Value array) const {
    return of(array.getDefiningOp());
  }

  /// Everything that a reduction reads through its inputs.
  std::vector<ExposedRead> readsUnder(mlir::Operation *reduction) const;

private:
  Summary mergeInputs(mlir::Operation *op) const;

  std::unordered_map<mlir::Operation *, Summary> table;
};

} // namespace arrjit::fusion

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_SUMMARY_H
