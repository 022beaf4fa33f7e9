// The way in for programs that are IR already.

#ifndef ARRJIT_LIB_COMPILER_IMPORTIR_H
#define ARRJIT_LIB_COMPILER_IMPORTIR_H

#include "CompilerInstance.h"
#include "arrjit/Frontend/Request.h"

#include "mlir/IR/BuiltinOps.h"

namespace arrjit {

/// Like importProgram(), for a request with IR. Its program gets the request's
/// target, and its sample if it has one.
mlir::OwningOpRef<mlir::ModuleOp> importIR(const CompileRequest &request,
                                           CompilerInstance &instance);

} // namespace arrjit

#endif // ARRJIT_LIB_COMPILER_IMPORTIR_H
