// Between the library's errors and MLIR's diagnostics. No exception may pass
// through MLIR's pass manager.

#ifndef ARRJIT_DIALECT_KERNEL_IR_DIAGNOSTICS_H
#define ARRJIT_DIALECT_KERNEL_IR_DIAGNOSTICS_H

#include "arrjit/Support/Error.h"

#include "mlir/IR/Diagnostics.h"

namespace arrjit::kernel {

/// The place in program text that an op came from.
SourceLocation sourceLocation(mlir::Location location);

/// Runs `body`, and reports what it throws, at `fallback` if that has no place.
mlir::LogicalResult reportErrors(mlir::Location fallback,
                                 llvm::function_ref<void()> body);

/// The error that was reported. A diagnostic of MLIR's own gets `kind`.
Error errorOf(mlir::Diagnostic &diagnostic, ErrorKind kind);

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_IR_DIAGNOSTICS_H
