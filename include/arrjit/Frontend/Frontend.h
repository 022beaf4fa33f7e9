// Types a program for one signature and writes it in the array dialect.

#ifndef ARRJIT_FRONTEND_FRONTEND_H
#define ARRJIT_FRONTEND_FRONTEND_H

#include "arrjit/Frontend/Request.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace arrjit {

/// Gives a module of one `array.program`, which holds the target, the
/// signature, the sample and the guards that typing needed. Throws Error.
mlir::OwningOpRef<mlir::ModuleOp> importProgram(const CompileRequest &request,
                                                mlir::MLIRContext &context);

} // namespace arrjit

#endif // ARRJIT_FRONTEND_FRONTEND_H
