// Questions about the counted loops, reports and combiners of element code.

#ifndef ARRJIT_DIALECT_KERNEL_IR_ELEMENTCODE_H
#define ARRJIT_DIALECT_KERNEL_IR_ELEMENTCODE_H

#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace arrjit::kernel {

/// A unit attribute of a `kernel.loop` that reduces a part of a scan. Its terms
/// may be grouped in any way, but must keep their order.
constexpr llvm::StringLiteral noncommutativeAttrName = "noncommutative";

/// Whether there is an `scf.for` in or under `op`.
bool hasCountedLoop(mlir::Operation *op);
/// The nearest `kernel.loop` or `scf.for` around `op`, or null.
mlir::Operation *loopAround(mlir::Operation *op);

/// The loop's count, if the host knows it.
std::optional<Expr> countOf(mlir::scf::ForOp loop);
/// An estimate of the count, which the host can compute.
Expr tripsOf(mlir::scf::ForOp loop);

/// What flows unchanged into a result or a block's argument of an `scf` op.
/// A loop's counter has nothing.
llvm::SmallVector<mlir::Value, 2> incomingValues(mlir::Value value);

/// The buffers of the reports in or under `op`.
llvm::SmallVector<mlir::Value, 1> recordsIn(mlir::Operation *op);

/// Whether the combiner's form shows that its two tuples may change places.
bool isCommutative(mlir::Region &combiner);
/// The neutral element of a commutative combiner of one value, if its form
/// shows one. Otherwise null.
mlir::TypedAttr identityOf(mlir::Region &combiner);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_IR_ELEMENTCODE_H
