// The writing of one run. Scalarizer.cpp has its edges and its memory, and
// ScalarSteps.cpp the steps.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_SCALARRUN_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_SCALARRUN_H

#include "ExprExpander.h"
#include "Scalarizer.h"

namespace arrjit::array::loops {

class Scalarizer::Run {
public:
  Run(Scalarizer &owner, llvm::ArrayRef<Operation *> steps);
  void write(bool isLast);

private:
  /// A number in registers: a buffer and an offset, or null and the number of a
  /// variable.
  using Key = std::pair<Value, int64_t>;
  static Key keyOf(const Expr &variable) {
    return {nullptr, variable.immediate(0)};
  }
  /// Whether the iteration has passed all its checks so far.
  static Key aliveKey() { return {nullptr, -1}; }

  /// What memory is known to hold.
  struct Known {
    Value buffer;
    Expr offset;
    Value value;
  };
  struct State {
    llvm::MapVector<Key, Value> numbers;
    llvm::SmallVector<Known> memory;
  };
  /// A side of a branch, before it is known whether it needs an `scf.if`.
  struct Side {
    mlir::Block code;
    State state;
    Values results;
  };

  // Scalarizer.cpp
  Value input(Value array);
  Value get(const Key &key);
  Value initial(const Key &key);
  bool isInRegisters(Value buffer);
  bool isLocal(Value buffer) const;
  bool contains(Operation *op) const;
  Value expand(const Expr &expr, mlir::Type type, ValueRange operands = {});
  Value holds(const Expr &condition);
  Expr address(const Expr &offset, Values &positions);
  Values whileAlive(llvm::function_ref<Values()> code);
  Value load(const MemoryAccess &access, const ExprList &point, mlir::Type type,
             bool swapped);
  void store(const MemoryAccess &access, const ExprList &point, Value value,
             bool swapped);
  void forget(Value buffer);
  void forgetStoresOf(Operation *step);
  bool canMoveAccessesOut();
  void finish(bool isLast);

  // ScalarSteps.cpp
  void write(Operation *step);
  Value element(Value array, const ExprList &point);
  Values compute(Operation *step, const ExprList &point);
  Values computeMap(MapOp map, const ExprList &point);
  void adapt(Operation *op);
  Values computeReduction(ReduceOp reduce, const ExprList &point);
  Values computeScan(ScanOp scan, const ExprList &point);
  Value computeProduct(ContractOp contract, const ExprList &point);
  void write(FetchOp fetch);
  void write(CheckOp check);
  void write(IfOp branch);
  void writeSide(mlir::Region &region, Side &side);
  llvm::SmallVector<kernel::StoreOp> takeCommonStores(Side (&sides)[2]);
  Values join(Value condition, Side (&sides)[2]);
  Value countUntilFailure(ForOp loop, Value count);
  void writeLoop(Operation *loop);
  llvm::SmallVector<Key> carriedBy(Operation *loop);
  void assign(llvm::ArrayRef<Expr> targets, llvm::ArrayRef<Expr> values);

  Scalarizer &owner;
  LoopContext &context;
  llvm::ArrayRef<Operation *> steps;
  llvm::DenseSet<Operation *> stepSet;
  ImplicitLocOpBuilder outside, at;
  /// The map, which has no results until it is finished.
  MapOp map;
  State state;
  llvm::DenseMap<Key, Value> initials;
  llvm::DenseMap<Value, bool> registers;
  /// The elements of each array, in C order.
  llvm::DenseMap<Value, Values> elements;
  /// Loads that need no condition.
  llvm::DenseSet<Operation *> safeLoads;
};

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_SCALARRUN_H
