// Whether two iterations of a loop can touch the same memory.

#ifndef ARRJIT_DIALECT_ARRAY_ANALYSIS_DEPENDENCE_H
#define ARRJIT_DIALECT_ARRAY_ANALYSIS_DEPENDENCE_H

#include "arrjit/Dialect/Array/Analysis/Variables.h"
#include "arrjit/Dialect/Kernel/IR/Subscripts.h"

namespace arrjit::array {

/// A read, write or fetch, or an access of element code, seen alike.
struct MemoryAccess {
  mlir::Operation *op = nullptr;
  mlir::Value buffer;
  bool writes = false;
  Expr offset, bytes;
  std::optional<kernel::Subscripts> subscripts;
  /// The extents of the indices in its offset and subscripts.
  ExprList shape;
};

/// Every access in or under `root`, in order.
std::vector<MemoryAccess> memoryAccessesIn(mlir::Operation *root);

/// Whether the ranges of its variables keep it inside its array, so that it
/// needs no check or condition before it.
bool isAlwaysInRange(const MemoryAccess &access, VariablePool &pool);

/// Whether no two elements of an access's layout share a byte.
bool hasDistinctElements(const MemoryAccess &access, ShapeEnvironment &env);

/// Compares an access of one iteration of a loop with an access of a second.
/// Where it says that they cannot meet, guards see to that.
class DependenceTest {
public:
  DependenceTest(ForOp loop, VariablePool &pool);

  /// Bounds on a counter in the second iteration, in place of its own. They are
  /// in terms of the first iteration's variables, and of second().
  struct Bounds {
    Expr counter;
    std::optional<Expr> least, greatest;
  };
  /// What stands for a variable of the second iteration in Bounds.
  static Expr second(const Expr &variable);

  bool mayMeet(const MemoryAccess &a, const MemoryAccess &b,
               llvm::ArrayRef<Bounds> bounds = {});
  /// Whether `b` may meet the `a` of an earlier iteration.
  bool mayMeetLater(const MemoryAccess &a, const MemoryAccess &b);

  /// Whether each iteration has a buffer of its own.
  bool isPrivate(mlir::Value buffer) const;
  /// Whether it may differ from one access to another.
  bool varies(const Expr &expr) const;

private:
  class Query;
  bool haveOneLayout(const MemoryAccess &a, const MemoryAccess &b);
  bool goesWithCounter(const Expr &subscript) const;

  ForOp loop;
  VariablePool &pool;
  VariableSet inner;
  /// The systems of inequalities that may still be solved.
  int effort;
};

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_ANALYSIS_DEPENDENCE_H
