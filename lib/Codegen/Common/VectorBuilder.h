// A builder for code in which any value may be a scalar or a vector of lanes.

#ifndef ARRJIT_LIB_CODEGEN_COMMON_VECTORBUILDER_H
#define ARRJIT_LIB_CODEGEN_COMMON_VECTORBUILDER_H

#include "arrjit/Dialect/Device/IR/Device.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace arrjit::codegen {

using mlir::Type;
using mlir::Value;
using mlir::ValueRange;
using Values = llvm::SmallVector<Value>;

/// 1 for a scalar.
unsigned widthOf(Value value);
unsigned widthOf(ValueRange values);
Type scalarTypeOf(Value value);
/// `scalar` itself for a width of 1.
Type laneType(Type scalar, unsigned width);

/// Wherever a scalar meets a vector, it stands for every lane.
class VectorBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Starts at the end of `function`, which has an empty entry block.
  explicit VectorBuilder(mlir::FunctionOpInterface function);
  /// Ends the function, with the arguments that it has by now.
  void finish();

  Value constant(mlir::TypedAttr value, unsigned width = 1);
  Value integer(int64_t value, Type type);
  Value zero(Type type);
  /// 0, step, 2 * step...
  Value iota(Type scalar, unsigned width, int64_t step = 1);

  template <typename Op> Value binary(Value a, Value b) {
    unsigned width = std::max(widthOf(a), widthOf(b));
    a = widen(a, width);
    return createOrFold<Op>(a, widen(b, width));
  }
  template <typename Op> Value binary(Value a, int64_t b) {
    return binary<Op>(a, integer(b, scalarTypeOf(a)));
  }
  Value add(Value a, auto b) { return binary<mlir::arith::AddIOp>(a, b); }
  Value sub(Value a, auto b) { return binary<mlir::arith::SubIOp>(a, b); }
  Value mul(Value a, auto b) { return binary<mlir::arith::MulIOp>(a, b); }
  Value min(Value a, auto b) { return binary<mlir::arith::MinSIOp>(a, b); }
  Value max(Value a, auto b) { return binary<mlir::arith::MaxSIOp>(a, b); }
  Value bitAnd(Value a, auto b) { return binary<mlir::arith::AndIOp>(a, b); }
  Value bitOr(Value a, auto b) { return binary<mlir::arith::OrIOp>(a, b); }
  Value bitXor(Value a, auto b) { return binary<mlir::arith::XOrIOp>(a, b); }
  Value shiftLeft(Value a, auto b) { return binary<mlir::arith::ShLIOp>(a, b); }
  Value shiftRight(Value a, auto b) {
    return binary<mlir::arith::ShRUIOp>(a, b);
  }
  Value compare(mlir::arith::CmpIPredicate predicate, Value a, Value b);
  Value less(Value a, Value b);
  Value equal(Value a, int64_t b);
  Value select(Value condition, Value a, Value b);
  Values select(Value condition, ValueRange a, ValueRange b);
  /// Either may be null, for "always".
  Value both(Value a, Value b);
  Value negate(Value condition);
  Value any(Value mask);

  /// Changes the size of integer lanes.
  Value resize(Value value, Type scalar, bool isSigned = true);
  Value bitcast(Value value, Type scalar);
  Value widen(Value value, unsigned width);
  Values widen(ValueRange values, unsigned width);
  Value lane(Value value, unsigned position);
  Value fromLanes(ValueRange lanes);
  /// Lane k of the result is lane `source(k)` of `a` followed by `b`.
  Value shuffle(Value a, Value b, unsigned width,
                llvm::function_ref<unsigned(unsigned)> source);
  Value concatenate(ValueRange vectors);

  Value intrinsic(device::Intrinsic kind, Type result, ValueRange inputs);

  Type pointerType(device::Space space = device::Space::Generic);
  Value offsetBy(Value pointer, Value bytes);
  Value address(Value pointer);
  /// Stack memory that lasts for the whole call.
  Value scratch(int64_t bytes);
  /// Gives each lane a byte or more, so that other lanes may be read than were
  /// written together. A plain store packs truth values into bits.
  void spill(Value value, Value pointer);
  Value reload(Type type, Value pointer);
  Value load(Type type, Value pointer, unsigned alignment,
             bool invariant = false);
  void store(Value value, Value pointer, unsigned alignment,
             bool streaming = false);
  void copy(Value to, Value from, Value bytes);
  /// Relaxed. Gives what the memory held.
  Value atomicAdd(Value pointer, Value value);
  /// Any address will do.
  void prefetch(Value pointer);

  using Region = llvm::function_ref<Values()>;
  Values ifElse(Value condition, Region whenTrue, Region whenFalse);
  /// `condition` may be null.
  void when(Value condition, llvm::function_ref<void()> body);
  Values loop(Value from, Value to, int64_t step, ValueRange initial,
              llvm::function_ref<Values(Value, ValueRange)> body);
  void loop(Value from, Value to, int64_t step,
            llvm::function_ref<void(Value)> body);
  /// `test` gives a condition, then the values for `body` and for the result.
  Values loopWhile(ValueRange initial,
                   llvm::function_ref<Values(ValueRange)> test,
                   llvm::function_ref<Values(ValueRange)> body);

  // On a GPU. The first three give an i32.
  Value threadId();
  Value groupId();
  Value groupCount();
  /// Also orders the group's accesses to local memory.
  void barrier();
  /// An i32 as that thread of the subgroup has it. All of them must take part.
  Value subgroupShuffle(Value word, Value thread, unsigned subgroupSize);

  /// Runs `build` at the top of the function.
  Value atEntry(llvm::function_ref<Value()> build);
  mlir::FunctionOpInterface function() const { return owner; }

private:
  mlir::FunctionOpInterface owner;
  /// Follows the ops that atEntry has made.
  mlir::Operation *prologueEnd = nullptr;
  llvm::DenseMap<mlir::Attribute, Value> constants;
};

} // namespace arrjit::codegen

#endif // ARRJIT_LIB_CODEGEN_COMMON_VECTORBUILDER_H
