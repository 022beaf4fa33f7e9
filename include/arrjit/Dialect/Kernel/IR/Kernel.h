// The kernel dialect. KernelOps.td describes each op.

#ifndef ARRJIT_DIALECT_KERNEL_IR_KERNEL_H
#define ARRJIT_DIALECT_KERNEL_IR_KERNEL_H

#include "arrjit/Dialect/Kernel/IR/Schedule.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace arrjit {

using ExprList = std::vector<Expr>;

// MLIR finds these two by their names.
// NOLINTBEGIN(readability-identifier-naming)
inline llvm::hash_code hash_value(const Expr &expr) { return expr.hash(); }
inline llvm::hash_code hash_value(const ExprList &list) {
  return llvm::hash_combine_range(list);
}
// NOLINTEND(readability-identifier-naming)

namespace kernel {
/// The value of a `#kernel.layout`.
struct Layout {
  ExprList shape;
  Expr offset;
};
} // namespace kernel

} // namespace arrjit

#include "arrjit/Dialect/Kernel/IR/KernelDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "arrjit/Dialect/Kernel/IR/KernelAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Kernel/IR/KernelTypes.h.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Kernel/IR/KernelOps.h.inc"

#endif // ARRJIT_DIALECT_KERNEL_IR_KERNEL_H
