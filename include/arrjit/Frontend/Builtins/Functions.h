// The language's built-in names. Includes no LLVM header.

#ifndef ARRJIT_FRONTEND_BUILTINS_FUNCTIONS_H
#define ARRJIT_FRONTEND_BUILTINS_FUNCTIONS_H

#include <string>
#include <string_view>

namespace arrjit {

/// Whether a program may use `name` without defining it.
bool isBuiltinName(std::string_view name);

/// The text of docs/functions.md.
std::string functionReference();

} // namespace arrjit

#endif // ARRJIT_FRONTEND_BUILTINS_FUNCTIONS_H
