// The array dialect. ArrayOps.td describes each op.

#ifndef ARRJIT_DIALECT_ARRAY_IR_ARRAY_H
#define ARRJIT_DIALECT_ARRAY_IR_ARRAY_H

#include "arrjit/Dialect/Kernel/IR/Kernel.h"

#include "mlir/Interfaces/InferTypeOpInterface.h"

#include "arrjit/Dialect/Array/IR/ArrayDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayTypes.h.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayOps.h.inc"

namespace arrjit::array {

inline ArrayType typeOf(mlir::Value array) {
  return llvm::cast<ArrayType>(array.getType());
}

inline llvm::ArrayRef<Expr> shapeOf(mlir::Value array) {
  return typeOf(array).getShape();
}

/// The program's own block and those of its control flow, inner ones first.
llvm::SmallVector<mlir::Block *> stepBlocks(ProgramOp program);

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_IR_ARRAY_H
