// Writes a kernel's element code for all the lanes of a frame at once. Every
// skeleton, on every target, shares this.

#ifndef ARRJIT_LIB_CONVERSION_BODY_H
#define ARRJIT_LIB_CONVERSION_BODY_H

#include "Memory.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace arrjit::lowering {

class Varying;

/// A value that the lanes share stays a scalar. Where they branch apart, both
/// sides run under masks.
class Body {
public:
  using ScanHandler = llvm::function_ref<Values(kernel::ScanOp, ValueRange)>;

  Body(Function &function, Memory &memory)
      : function(function), code(function.code), memory(memory) {}

  /// Writes `block`, and gives the operands of its terminator.
  Values emit(mlir::Block &block, const Frame &frame, ValueRange arguments = {},
              ScanHandler scan = nullptr);
  void emitRange(mlir::Block::iterator first, mlir::Block::iterator last,
                 const Frame &frame, ScanHandler scan = nullptr);
  void emitOp(mlir::Operation *op, const Frame &frame);

  Value lookup(Value original) const { return lowered.at(original); }
  void define(ValueRange originals, ValueRange values);
  /// Gives `op` these results, and leaves it out when it is next reached.
  void supply(mlir::Operation *op, ValueRange results);

  /// Set by a skeleton that spreads loops over lanes.
  std::function<Values(kernel::LoopOp, const Frame &)> emitLanedLoop;
  /// Set by one that writes some ops itself. Says whether it has written this.
  std::function<bool(mlir::Operation *, const Frame &)> intercept;

  Function &function;
  Code &code;

private:
  Values lookup(ValueRange originals) const;
  Varying varyingIn(mlir::Operation *op, const Frame &frame) const;
  Values compute(mlir::Operation *op, const Frame &frame);
  Values emitArithmetic(mlir::Operation *op, const Frame &frame);
  Value emitMath(kernel::MathOp op);
  Values emitCall(kernel::CallOp op, const Frame &frame);
  void emitAccess(mlir::Operation *op, const Frame &frame);
  Values emitIf(mlir::scf::IfOp op, const Frame &frame);
  Values emitMaskedSide(mlir::Region &side, Value taken, const Frame &frame);
  Values emitWhile(mlir::scf::WhileOp op, const Frame &frame);
  Values emitSerialLoop(kernel::LoopOp loop, const Frame &frame);

  Memory &memory;
  llvm::DenseMap<Value, Value> lowered;
  llvm::DenseSet<mlir::Operation *> supplied;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_BODY_H
