// Recognises how element code changes the numbers that a loop carries.
//
// Each kind of recurrence has a term for each iteration, and an associative way
// to combine terms. The term needs no code of its own: it is what the body
// gives when it starts from the identity.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_RECURRENCE_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_RECURRENCE_H

#include "Building.h"

namespace arrjit::array::loops {

/// In the body of one map, a carried number before and after an iteration.
struct CarriedNumber {
  /// Null if the body never reads it.
  Value current;
  Value next;
};

/// The values in a block that depend on some of its arguments.
class Dependents {
public:
  Dependents(mlir::Block &block, ValueRange sources);
  bool contains(Value value) const { return values.contains(value); }
  /// Whether a store, a fault or the like depends on them.
  bool reachEffects() const;
  /// Whether an op's operands, or its being run, depend on them.
  bool reach(Operation *op) const;

private:
  void visit(Operation *op);
  void flow(ValueRange from, ValueRange to, bool always = false);

  mlir::Block &block;
  llvm::DenseSet<Value> values;
};

struct Recurrence {
  enum class Kind : uint8_t {
    /// `s = s op t`, as for a sum.
    Operation,
    /// `if t > s: s = t`, and other numbers that are assigned along with it.
    Extreme,
    /// `s = t`, perhaps under a condition.
    Last,
  };
  enum class Operator : uint8_t {
    Add,
    Multiply,
    And,
    Or,
    Xor,
    Max,
    Min,
    UnsignedMax,
    UnsignedMin
  };

  Kind kind = Kind::Operation;
  /// For an Extreme, one of the last four.
  Operator op = Operator::Add;
  /// Positions among the carried numbers. An Extreme's own comes first.
  llvm::SmallVector<size_t> members;
  /// An Operation that some path applies more than once.
  bool isRepeated = false;
  /// A float's `maximum(t, s)` or `minimum(t, s)`. Of equals, these give the
  /// second.
  bool keepsEarlier = false;
  /// A Last that every iteration assigns.
  bool isCertain = false;

  /// Finds one among the `open` numbers whose terms depend on none of those.
  static std::optional<Recurrence> find(mlir::Block &body,
                                        llvm::ArrayRef<CarriedNumber> numbers,
                                        llvm::ArrayRef<size_t> open);

  /// Whether the order of the terms changes the result's rounding.
  bool rounds(mlir::Type type) const {
    return kind == Kind::Operation && llvm::isa<mlir::FloatType>(type) &&
           op <= Operator::Multiply;
  }
  /// Whether a tuple of terms ends with their iteration's number. It is -1 in a
  /// Last that was not assigned. An extreme needs it only to break ties where
  /// the terms come in any order.
  bool hasPosition(mlir::Type type, bool inOrder) const;
  mlir::TypedAttr identity(mlir::Type type) const;
  /// Two tuples, or carried numbers and a tuple, as one.
  Values combine(ImplicitLocOpBuilder &at, ValueRange a, ValueRange b) const;
};

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_RECURRENCE_H
