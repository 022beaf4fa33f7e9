// Lets the host stop a CPU kernel that is inside a `while` loop, or inside a
// counted loop of a unit that may be long.

#ifndef ARRJIT_LIB_COMPILER_POLLING_H
#define ARRJIT_LIB_COMPILER_POLLING_H

namespace llvm {
class Module;
} // namespace llvm
namespace mlir {
class ModuleOp;
} // namespace mlir

namespace arrjit {

/// Puts a mark in each such loop, while loops can still be told apart.
void markPolls(mlir::ModuleOp kernels);
/// Makes the marks call the runtime's `arrjit_should_stop` now and then, and
/// return from the kernel when it says so, which structured control flow cannot
/// express.
void expandPolls(llvm::Module &module);

} // namespace arrjit

#endif // ARRJIT_LIB_COMPILER_POLLING_H
