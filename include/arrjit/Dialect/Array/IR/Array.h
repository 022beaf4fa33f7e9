// The array dialect. ArrayOps.td describes each op.

#ifndef ARRJIT_DIALECT_ARRAY_IR_ARRAY_H
#define ARRJIT_DIALECT_ARRAY_IR_ARRAY_H

#include "arrjit/Dialect/Array/IR/Attributes.h"
#include "arrjit/Dialect/Kernel/IR/Kernel.h"

#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

#include "arrjit/Dialect/Array/IR/ArrayDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayTypes.h.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayOps.h.inc"

namespace arrjit::array {

/// The modules of a program's functions: those that a GPU runs, and a CPU.
constexpr llvm::StringLiteral deviceModuleName = "device",
                              hostModuleName = "host";

inline ArrayType typeOf(mlir::Value array) {
  return llvm::cast<ArrayType>(array.getType());
}

inline llvm::ArrayRef<Expr> shapeOf(mlir::Value array) {
  return typeOf(array).getShape();
}

/// Whether it is one of CompositeOps.td's ops on arrays.
inline bool isComposite(mlir::Operation *op) {
  return llvm::isa<ContractOp, SortOp, FFTOp, SolveOp, LUOp, CholeskyOp,
                   FactorizeOp>(op);
}

/// The program's own block and those of its control flow, inner ones first.
llvm::SmallVector<mlir::Block *> stepBlocks(ProgramOp program);

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_IR_ARRAY_H
