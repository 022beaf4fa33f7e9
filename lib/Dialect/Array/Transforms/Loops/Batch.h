// The steps of a loop's body for all its iterations at once: each array gets a
// first axis, of iterations.
//
// An extent that changes with the counter is padded to its bound: at the start
// if it shrinks, as that of `a[i:]` does, and else at the end. Either way, a
// triangle lies where it does in the whole matrix. Padding holds anything, and
// reaches no store, reduction or fault.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_BATCH_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_BATCH_H

#include "LoopContext.h"

namespace arrjit::array::loops {

class Batch {
public:
  /// The loop's iterations must be independent, and its body flat.
  Batch(ForOp loop, LoopContext &context);

  /// Writes a step before the loop, or fails. Steps are added in order.
  bool add(Operation *step);
  /// What an array of the body has become, with the first axis.
  Value valueOf(Value original);
  void define(Value original, Value batched) {
    arrays[original] = {batched, true};
  }

  /// Writes where the batched steps go.
  ImplicitLocOpBuilder at;
  const Expr extent;

private:
  struct Array {
    Value value;
    /// If not, it is the same in every iteration, and lacks the first axis.
    bool varies = false;
  };

  bool pad(llvm::ArrayRef<Expr> shape);
  ExprList padded(llvm::ArrayRef<Expr> shape, bool varies) const;
  bool isRagged(const Expr &length) const { return length.uses(counter); }
  Expr liveIn(llvm::ArrayRef<Expr> shape,
              std::optional<llvm::ArrayRef<int64_t>> axes = std::nullopt) const;
  Expr leadOf(const Expr &length) const;
  void align(Operation *step, llvm::ArrayRef<Expr> shape) const;
  Expr shift(const Expr &expr, size_t rank) const;
  void shiftAccess(Operation *op, size_t rank);
  bool anyVaries(ValueRange originals) const;
  Value operand(Value original, bool varies) {
    return varies ? valueOf(original) : arrays.at(original).value;
  }
  Operation *copy(Operation *step, ValueRange operands, bool varies);

  bool addAlloc(AllocOp alloc);
  void addRead(ReadOp read);
  void addWrite(WriteOp write);
  bool addMap(MapOp map);
  void addView(ViewOp view);
  void addChoose(ChooseOp choose);
  void addReduce(ReduceOp reduce);
  void addContract(ContractOp contract);
  bool addOther(Operation *step);

  ForOp loop;
  LoopContext &context;
  const Expr counter;
  llvm::DenseMap<Value, Array> arrays;
  std::unordered_map<Expr, Expr> bounds;
};

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_BATCH_H
