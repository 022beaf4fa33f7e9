// One instruction as an expression of OpenCL C.

#ifndef ARRJIT_LIB_TARGET_OPENCLC_EXPRESSIONS_H
#define ARRJIT_LIB_TARGET_OPENCLC_EXPRESSIONS_H

#include "OpenCLC/Operands.h"

namespace arrjit::target::opencl {

/// The built-in function that does this update, or nothing.
llvm::StringRef atomicFunction(const llvm::AtomicRMWInst &update);

/// Gives the instruction's value once it is assigned to a variable of its type.
/// Of an insertion it gives what is inserted, and of a compare-and-exchange the
/// value that was found.
std::string expressionOf(const llvm::Instruction &instruction,
                         Operands &operands);

/// Such as ".s3" or ".m0", for an insertion or an extraction.
std::string selectorOf(const llvm::Instruction &instruction);

} // namespace arrjit::target::opencl

#endif // ARRJIT_LIB_TARGET_OPENCLC_EXPRESSIONS_H
