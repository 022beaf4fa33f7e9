// The names and C declarations of an object file's functions.

#ifndef ARRJIT_LIB_JIT_HEADER_H
#define ARRJIT_LIB_JIT_HEADER_H

#include "arrjit/Target/ObjectFile.h"

namespace arrjit::jit {

/// Throws if C could not call a function by its symbol, or if the symbol would
/// take the place of another function.
void checkSymbols(std::span<const ObjectFunction> functions);

/// For C99 and C++.
std::string writeHeader(std::span<const ObjectFunction> functions);

} // namespace arrjit::jit

#endif // ARRJIT_LIB_JIT_HEADER_H
