// What the parts of array-parallelize-loops share.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_LOOPCONTEXT_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_LOOPCONTEXT_H

#include "Building.h"

namespace arrjit::array::loops {

struct LoopContext {
  LoopContext(ProgramOp program, VariablePool &pool)
      : program(program), env(pool.env), pool(pool), target(targetOf(program)),
        overrides(overridesOf(program)) {}

  /// Sets what `explain` will say of a loop.
  void note(Operation *loop, std::string text) {
    notes[loop->getLoc()] = std::move(text);
  }
  bool isLikely(const Expr &condition) const;
  /// Whether `estimate` reaches `enough`, or the overrides say to act as if.
  bool isWorthwhile(const Expr &estimate, int64_t enough) const {
    return overrides.parallel == true || isLikely(le(enough, estimate));
  }

  ProgramOp program;
  ShapeEnvironment &env;
  VariablePool &pool;
  const TargetInfo &target;
  const kernel::Overrides &overrides;
  llvm::MapVector<mlir::Location, std::string> notes;
  /// The counters of the loops that are being lifted.
  ExprList lifting;
};

/// Puts a loop back as it was, unless it is committed. Whatever replaces the
/// loop must stand between the steps that were its neighbours.
class Attempt {
public:
  /// `loop` is set to the copy that is put back.
  Attempt(ForOp &loop, LoopContext &context);
  Attempt(const Attempt &) = delete;
  Attempt &operator=(const Attempt &) = delete;
  ~Attempt();

  /// Gives true.
  bool commit();
  /// The steps that stand for the loop now.
  llvm::iterator_range<mlir::Block::iterator> steps() const;

private:
  ForOp &loop;
  LoopContext &context;
  mlir::Block *block;
  Operation *previous, *next, *copy;
  llvm::MapVector<mlir::Location, std::string> notes;
};

/// The users of a buffer, but for those in the copy that an Attempt keeps.
llvm::SmallVector<Operation *> usersOf(Value buffer);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_LOOPCONTEXT_H
