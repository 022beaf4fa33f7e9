// The checks of imported IR, and the parts of the pass verify-array-stage. Each
// throws an Error with the place of the first fault that it finds.

#ifndef ARRJIT_LIB_COMPILER_VERIFY_VERIFY_H
#define ARRJIT_LIB_COMPILER_VERIFY_VERIFY_H

#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

namespace arrjit::verifier {

/// Must come before MLIR parses the text.
void verifyText(llvm::StringRef text, const std::string &file);

/// `problem` follows the op's name.
[[noreturn]] void fail(mlir::Operation *op, const llvm::Twine &problem);

inline void require(bool holds, mlir::Operation *op,
                    const llvm::Twine &problem) {
  if (!holds)
    fail(op, problem);
}

template <typename T> std::string textOf(const T &printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return text;
}

/// Whether element code and arrays may have values of this type.
bool isScalar(mlir::Type type);

/// Checks the leaves against the signature, and that a kernel can compute the
/// parts that the host cannot.
void verifyExpr(mlir::Operation *op, const Expr &expr,
                const Signature &signature);

/// The attributes of the program itself.
void verifyState(array::ProgramOp program);

/// An op inside a step's region, but not what lies under it.
void verifyElementOp(mlir::Operation *op);

} // namespace arrjit::verifier

#endif // ARRJIT_LIB_COMPILER_VERIFY_VERIFY_H
