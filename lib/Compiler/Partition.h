// Cuts a module of kernels into pieces, whose code is generated apart.

#ifndef ARRJIT_LIB_COMPILER_PARTITION_H
#define ARRJIT_LIB_COMPILER_PARTITION_H

#include "mlir/IR/BuiltinOps.h"

namespace arrjit {

/// Some kernels and all that they use, in the order of their module. Pieces may
/// share declarations and private functions.
using Piece = llvm::SmallVector<mlir::Operation *>;

/// Takes a module in the LLVM dialect. The pieces are of about one size, and
/// depend on nothing but the module, so that the code does not either.
std::vector<Piece> partition(mlir::ModuleOp module, bool isForGPU);

} // namespace arrjit

#endif // ARRJIT_LIB_COMPILER_PARTITION_H
