// The running state of a loop's reduction and scans.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_REDUCTIONS_H
#define ARRJIT_LIB_CODEGEN_COMMON_REDUCTIONS_H

#include "Common/Vectorizer.h"

namespace arrjit::codegen {

/// How a float sum keeps its rounding errors from growing with its length.
enum class Compensation : uint8_t {
  None,
  /// Neumaier's: the errors have a sum of their own.
  Reduction,
  /// Kahan's: the error starts the next block, so that ending a block never
  /// changes the value.
  Scan,
};

/// The tuple that one combiner accumulates.
///
/// A float sum adds a short block of terms plainly, and then moves the block
/// into a compensated total. That is as accurate as pairwise summation, and
/// needs no stack of partial sums.
///
/// A scan of terms of one sign must be monotonic in spite of rounding. It is,
/// if each level of its tree adds what came before to the finished results of
/// the level below, and passes on the last of those sums.
class Accumulator {
public:
  Accumulator(Vectorizer &vectorizer, mlir::Region &combiner,
              mlir::ArrayAttr identities, bool inOrder,
              Compensation compensation, unsigned width);

  /// Whether the grouping of the terms can change a result.
  bool rounds() const;
  /// Whether the two tuples are known to give one result in either order.
  bool commutes() const;
  Values identity(unsigned width) const;
  /// `inOrder` says that `b` is known to follow `a`. Lanes that `mask` switches
  /// off may hold anything.
  Values combine(ValueRange a, ValueRange b, bool inOrder,
                 Value mask = nullptr) const;
  /// Reduces the lanes into one.
  Values reduceLanes(Values tuple) const;
  /// Gives each lane the reduction of the lanes up to it.
  Values scanLanes(Values tuple) const;

  /// Only for one with no compensation.
  void startFrom(ValueRange seeds);
  /// `where` and `mask` may be null.
  void add(ValueRange tuple, Value where = nullptr, Value mask = nullptr);
  void endBlock();
  Values value() const { return valueOf(block); }
  /// What value() would be after add(tuple).
  Values valueWith(ValueRange tuple) const;

  bool hasSums() const { return !totals.empty(); }
  /// Appends a pointer to each value that a loop must carry.
  void listState(llvm::SmallVectorImpl<Value *> &state);

private:
  Values valueOf(Values tuple) const;
  Value asTerm(Value error) const;

  Vectorizer &vectorizer;
  VectorBuilder &builder;
  mlir::Region *combiner;
  mlir::ArrayAttr identities;
  bool inOrder;
  Values block;
  /// The places in the tuple that are float sums, with their totals and, in a
  /// reduction, their errors.
  llvm::SmallVector<unsigned> sums;
  Values totals, errors;
};

/// Its control flow carries the state, so callers may treat that as mutable.
class Reductions {
public:
  /// For code that reduces nothing.
  explicit Reductions(Vectorizer &vectorizer)
      : vectorizer(vectorizer), builder(vectorizer.builder) {}
  Reductions(Vectorizer &vectorizer, kernel::LoopOp loop,
             unsigned reductionWidth, unsigned scanWidth);
  /// For a reduction that has no loop.
  Reductions(Vectorizer &vectorizer, const Accumulator &reduction)
      : vectorizer(vectorizer), builder(vectorizer.builder),
        accumulators{reduction} {}

  Accumulator &reduction() { return accumulators.front(); }

  /// Runs the loop's body once. By default each lane scans on its own, and
  /// every lane's term counts. A noncommutative loop's terms also go to `scan`.
  using Scan = llvm::function_ref<Values(Accumulator &, ValueRange)>;
  void step(const LaneContext &context, Value where = nullptr,
            Scan scan = nullptr);

  void when(Value condition, llvm::function_ref<void()> run);
  void repeat(Value from, Value to, int64_t step,
              llvm::function_ref<void(Value)> run);
  /// Also ends a block of the sums every few steps, and at the end.
  /// Unrolling lets the steps' loads overlap, and changes no bit of a result.
  void repeatInBlocks(Value from, Value to, int64_t step,
                      llvm::function_ref<void(Value)> run,
                      unsigned unrolled = 1);
  void endBlock();
  /// Loops over all of a loop's indices but the last, whose extent it gives.
  void
  forEachRun(kernel::LoopOp over, const LaneContext &context,
             llvm::function_ref<void(const LaneContext &, Value extent)> run,
             size_t depth = 0);

  Values state();
  void setState(ValueRange values);

private:
  llvm::SmallVector<Value *> places();

  Vectorizer &vectorizer;
  VectorBuilder &builder;
  kernel::LoopOp loop;
  /// The reduction, which may be of no values, and then each scan.
  llvm::SmallVector<Accumulator, 2> accumulators;
};

/// As many terms as NumPy adds in a row before it starts pairing.
constexpr int64_t termsPerBlock = 16;

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_REDUCTIONS_H
