// The files that a host links. Includes no LLVM header.

#ifndef ARRJIT_JIT_LINKEDFILES_H
#define ARRJIT_JIT_LINKEDFILES_H

#include "arrjit/Runtime/Links.h"
#include "arrjit/Support/Options.h"

namespace arrjit::jit {

/// Adds the files that become part of the kernels to `options`, and loads the
/// rest. Throws an error that names a file that it cannot use.
runtime::Links openLinks(const arrjit_module_options &given,
                         CompileOptions &options);

} // namespace arrjit::jit

#endif // ARRJIT_JIT_LINKEDFILES_H
