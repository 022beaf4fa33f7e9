// The per-axis form of an access, which dependence tests read.

#ifndef ARRJIT_DIALECT_KERNEL_IR_SUBSCRIPTS_H
#define ARRJIT_DIALECT_KERNEL_IR_SUBSCRIPTS_H

#include "arrjit/Dialect/Kernel/IR/Kernel.h"

namespace arrjit::kernel {

/// An access as `layout[exprs...]`, in the op's buffer. The layout is that of
/// the whole array, so all its views share it, and the op's offset is the
/// layout's at these subscripts. Each subscript is within its extent wherever
/// the element is stored or used: the checks and guards before the op see to
/// it.
///
/// Two accesses with one buffer and one layout meet only if they agree on every
/// axis, provided that the layout has no variable that changes between them,
/// and that its scalars lie apart. An argument's strides need a guard for that.
/// Other layouts of the buffer, such as another field's, can only be compared
/// with it as bytes.
struct Subscripts {
  LayoutAttr layout;
  /// In terms of the indices, operands and variables that the offset may use.
  ExprList exprs;

  /// Nothing for an access that has only an offset, or for any other op.
  static std::optional<Subscripts> of(mlir::Operation *access);
  Expr offset() const { return layout.getValue().offset.at(exprs); }
  /// Also sets the offset.
  void setOn(mlir::Operation *access) const;
  static void removeFrom(mlir::Operation *access);
};

/// Checks that the subscripts of an access, if it has any, give its offset.
mlir::LogicalResult verifySubscripts(mlir::Operation *access);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_IR_SUBSCRIPTS_H
