// Whether two accesses can touch the same bytes.

#ifndef ARRJIT_DIALECT_ARRAY_ANALYSIS_ALIASING_H
#define ARRJIT_DIALECT_ARRAY_ANALYSIS_ALIASING_H

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit::array {

/// The bytes that an op touches.
struct Footprint {
  mlir::Value buffer;
  /// Over the indices of `shape`. Nothing if it may be anywhere in the buffer.
  std::optional<Expr> offset;
  llvm::ArrayRef<Expr> shape;
  int64_t bytes = 0;

  static Footprint of(ReadOp read);
  static Footprint of(WriteOp write);
};

/// Both must be in use at one point. Asking about two arguments adds a guard,
/// so ask only if one is written.
Overlap overlapOf(mlir::Value bufferA, mlir::Value bufferB,
                  ShapeEnvironment &env);

bool areDisjoint(const Footprint &a, const Footprint &b, ShapeEnvironment &env);

/// A bound on the bytes of a buffer, and so on every offset into it.
Expr spanOf(mlir::Value buffer);

/// A value with the same low bits as the address of a buffer's offset 0.
Expr addressOf(mlir::Value buffer);

/// A buffer, and every reference that may come to stand for it.
llvm::SmallVector<mlir::Value> holdersOf(mlir::Value buffer);

/// Whether it is the memory of one number, which only reads and writes use.
bool holdsNumber(mlir::Value buffer);

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_ANALYSIS_ALIASING_H
