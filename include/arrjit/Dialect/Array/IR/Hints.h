// Discardable attributes that a front end may add. The pass that reads one also
// removes it.

#ifndef ARRJIT_DIALECT_ARRAY_IR_HINTS_H
#define ARRJIT_DIALECT_ARRAY_IR_HINTS_H

#include "llvm/ADT/StringRef.h"

namespace arrjit::array {

/// Marks an op that only tells the range of its first operand, and is removed.
constexpr llvm::StringLiteral assumedAttrName = "assumed";
/// Marks the `and` of a loop's condition with its not having been stopped.
constexpr llvm::StringLiteral unstoppedAttrName = "unstopped";
/// Marks a map that stores the slices of its inputs at which the first, a mask
/// along one axis, is true. It holds the shape that they make.
constexpr llvm::StringLiteral compactsAttrName = "compacts";
/// Marks an allocation of a parallel loop as a tile that suits a GPU's local
/// memory. It holds the number of threads that should share an iteration.
constexpr llvm::StringLiteral tileThreadsAttrName = "tile_threads";

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_IR_HINTS_H
