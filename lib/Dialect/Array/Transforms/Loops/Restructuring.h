// Rewrites of a loop that must run in order, which leave parts of it that need
// not.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_RESTRUCTURING_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_RESTRUCTURING_H

#include "LoopContext.h"

namespace arrjit::array::loops {

/// Cuts the body into loops of their own, in an order that keeps every
/// dependence. Gives them, or nothing if that would free no work worth having.
llvm::SmallVector<ForOp> distribute(ForOp loop, LoopContext &context);

/// For two loops over a table whose cells need their neighbours: runs
/// the tiles of each anti-diagonal in parallel, and on a GPU the cells of a
/// tile's.
bool runAsWavefront(ForOp &loop, LoopContext &context);

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_RESTRUCTURING_H
