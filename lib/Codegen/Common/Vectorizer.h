// Writes a kernel's element code for all the lanes of a context at once. Every
// skeleton, on every target, shares this.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_VECTORIZER_H
#define ARRJIT_LIB_CODEGEN_COMMON_VECTORIZER_H

#include "Common/Memory.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace arrjit::codegen {

class Divergence;

/// A value that the lanes share stays a scalar. Where they branch apart, both
/// sides run under masks.
class Vectorizer {
public:
  using ScanHandler = llvm::function_ref<Values(kernel::ScanOp, ValueRange)>;

  Vectorizer(KernelFunction &function, Memory &memory)
      : function(function), builder(function.builder), memory(memory) {}

  /// Writes `block`, and gives the operands of its terminator.
  Values emit(mlir::Block &block, const LaneContext &context,
              ValueRange arguments = {}, ScanHandler scan = nullptr);
  void emitRange(mlir::Block::iterator first, mlir::Block::iterator last,
                 const LaneContext &context, ScanHandler scan = nullptr);
  void emitOp(mlir::Operation *op, const LaneContext &context);

  Value lookup(Value original) const { return lowered.at(original); }
  void define(ValueRange originals, ValueRange values);
  /// Gives `op` these results, and leaves it out when it is next reached.
  void supply(mlir::Operation *op, ValueRange results);

  /// Set by a skeleton that spreads loops over lanes.
  std::function<Values(kernel::LoopOp, const LaneContext &)> emitLanedLoop;
  /// Set by one that writes some ops itself. Says whether it has written this.
  std::function<bool(mlir::Operation *, const LaneContext &)> intercept;

  KernelFunction &function;
  VectorBuilder &builder;

private:
  Values lookup(ValueRange originals) const;
  Divergence divergenceIn(mlir::Operation *op,
                          const LaneContext &context) const;
  Values compute(mlir::Operation *op, const LaneContext &context);
  Values emitArithmetic(mlir::Operation *op, const LaneContext &context);
  Value emitMath(kernel::MathOp op);
  Values emitCall(kernel::CallOp op, const LaneContext &context);
  void emitAccess(mlir::Operation *op, const LaneContext &context);
  Values emitIf(mlir::scf::IfOp op, const LaneContext &context);
  Values emitMaskedSide(mlir::Region &side, Value taken,
                        const LaneContext &context);
  void emitReport(kernel::ReportOp op, const LaneContext &context);
  /// Widens those that go to a value which differs between lanes.
  Values fit(Values values, ValueRange receivers, const Divergence &varying,
             const LaneContext &context);
  Values emitFor(mlir::scf::ForOp op, const LaneContext &context);
  using Iteration = llvm::function_ref<Values(Value counter, ValueRange)>;
  Values unroll(mlir::scf::ForOp op, const LaneContext &context,
                llvm::ArrayRef<mlir::Operation *> early, Value count,
                ValueRange initial, Iteration iterate);
  /// Now and then, clears a loop's condition where an earlier iteration of the
  /// nest has failed.
  Value unlessOvertaken(kernel::ReportOp probe, Value condition, Value turns,
                        const LaneContext &context);
  Values emitWhile(mlir::scf::WhileOp op, const LaneContext &context);
  Values emitSerialLoop(kernel::LoopOp loop, const LaneContext &context);

  /// The iterations that a GPU's thread takes at once, of a loop of its own.
  unsigned unrolledSteps() const;

  Memory &memory;
  llvm::DenseMap<Value, Value> lowered;
  llvm::DenseSet<mlir::Operation *> supplied;
};

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_VECTORIZER_H
