// Lets the host stop a CPU kernel that is inside a `while` loop.

#ifndef ARRJIT_LIB_COMPILER_POLLING_H
#define ARRJIT_LIB_COMPILER_POLLING_H

namespace llvm {
class Module;
} // namespace llvm
namespace mlir {
class ModuleOp;
} // namespace mlir

namespace arrjit {

/// Puts a call of the runtime's `arrjit_should_stop` in each such loop, while
/// loops can still be told apart.
void markPolls(mlir::ModuleOp kernels);
/// Makes those calls rare, and returns from the kernel when one says so, which
/// structured control flow cannot express.
void expandPolls(llvm::Module &module);

} // namespace arrjit

#endif // ARRJIT_LIB_COMPILER_POLLING_H
