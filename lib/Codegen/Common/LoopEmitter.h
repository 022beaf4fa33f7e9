// Writes an outlined loop's function, which computes the host's expressions
// itself and calls the kernels inside. Each kind of target adds how its loops
// run and its kernels are called.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_LOOPEMITTER_H
#define ARRJIT_LIB_CODEGEN_COMMON_LOOPEMITTER_H

#include "Common/LoopNest.h"

namespace arrjit::codegen {

class LoopEmitter {
public:
  virtual ~LoopEmitter() = default;

protected:
  /// `root` is that of the nest, or a parallel loop that it launches.
  LoopEmitter(const LoopNest &nest, array::WhileOp root,
              mlir::FunctionOpInterface function);

  // ---- Values

  Value number(int64_t value) { return builder.integer(value, word); }
  Value evaluate(const Expr &expr);
  Value holds(const Expr &expr) {
    return builder.negate(builder.equal(evaluate(expr), 0));
  }
  Value newSlot(Value initial);
  Value get(Value slot) { return builder.load(word, slot, 8); }
  void set(Value slot, Value value) { builder.store(value, slot, 8); }
  Value at(Value pointer, int64_t bytes) {
    return builder.offsetBy(pointer, number(bytes));
  }
  virtual Value pointerTo(Value buffer);
  /// For a buffer that is a parameter.
  Value outsidePointer(Value buffer);
  /// A word of this unit's slot in the state.
  Value inSlot(int64_t offset);

  // ---- Control flow

  mlir::Block *newBlock() {
    return &builder.function().getFunctionBody().emplaceBlock();
  }
  void enter(mlir::Block *block);
  void goTo(mlir::Block *block);
  /// The weights say how often each way is taken, if that is known.
  void branchTo(Value condition, mlir::Block *whenTrue, mlir::Block *whenFalse,
                llvm::ArrayRef<int32_t> weights = {});
  /// Runs `last` and leaves the kernel, if the condition holds.
  void leaveIf(Value condition, llvm::function_ref<void()> last = [] {});
  /// Runs `body` in one thread of a group.
  void byLeader(llvm::function_ref<void()> body);

  // ---- Steps

  /// Gives each variable its slot, and the function its budget of work.
  void begin(int64_t work);
  /// Narrows a parallel root to its iterations from `first` to before `last`.
  void takeIterations(Value first, Value last);
  Value limitOf(array::WhileOp loop);
  Value goesOn(array::WhileOp loop);
  void charge(Value work) { set(budget, builder.sub(get(budget), work)); }
  /// Claims the failure whose words this unit has put in its slot.
  void raiseTag();
  Value ownTag();
  void exportVariables();
  /// Ends the function, and gives its parameters.
  std::vector<Parameter> finish();

  virtual void writeBlock(mlir::Block &block);
  virtual void writeStep(mlir::Operation *step);
  void writeBranch(array::IfOp branch, Value condition, mlir::Block *after);
  virtual void write(array::WhileOp loop) = 0;
  virtual void write(array::IfOp branch) = 0;
  virtual void write(kernel::GridOp grid) = 0;

  const LoopNest &nest;
  array::WhileOp root;
  const LoopState &state;
  const TargetInfo &target;
  VectorBuilder builder;
  Type word;
  std::vector<Parameter> parameters;
  std::unordered_map<Expr, Value> slots;
  /// An i64 from the top of the function. A CPU's thread that takes several
  /// units has the slot and the slices of the first.
  Value unit;
  /// An i32 from there too, if the loop runs in a group.
  Value thread;
  Value budget;

private:
  Value parameter(const Parameter &wanted);
  bool isParameter(const Expr &expr);
  Value compute(const Expr &expr);
  Value polynomial(const Expr &expr);
  Value productOverflows(Value a, Value b);
  Value ownMemory(array::AllocOp alloc);

  void write(array::AllocOp alloc);
  void write(array::AssignOp assign);
  void write(array::FetchOp fetch);
  void write(array::CheckOp check);
  void leaveUnless(array::CheckOp check);

  kernel::Variables variables;
  std::unordered_map<Expr, Value> known;
  /// The indices that this block has checked, counted from the start.
  std::unordered_map<Expr, Value> wrapped;
  llvm::DenseMap<Value, Value> pointers;
  /// Where a parallel root's counter stops.
  Value limit;
  mlir::Block *exit = nullptr;
};

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_LOOPEMITTER_H
