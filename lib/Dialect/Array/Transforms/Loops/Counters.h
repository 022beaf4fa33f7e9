// Variables that count: their ranges, and their closed forms.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_COUNTERS_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_COUNTERS_H

#include "arrjit/Dialect/Array/Analysis/Variables.h"

namespace arrjit::array::loops {

/// Makes an `array.for` of each `while` that only counts up or down to a bound.
/// Says whether there was any.
bool raiseCountedLoops(ProgramOp program, VariablePool &pool);

/// Whether it goes on only while a counter is short of a bound, whatever else
/// it tests.
bool surelyEnds(WhileOp loop);

/// Gives a range to each variable that a loop changes only by small steps, and
/// puts a closed form for one whose step is always the same. Then removes the
/// checks and clamps that have become needless.
void simplifyCounters(ProgramOp program, ShapeEnvironment &env);

/// Puts values for variables, in the steps and in the ranges of the others.
void replaceVariables(ProgramOp program, ShapeEnvironment &env,
                      const std::unordered_map<Expr, Expr> &values);

/// Makes a loop no longer carry the variables that `drops` accepts.
void dropCarried(ForOp loop, llvm::function_ref<bool(const Expr &)> drops);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_COUNTERS_H
