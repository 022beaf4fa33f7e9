// A pass for IR that was written by hand. Passes.td describes it.

#ifndef ARRJIT_COMPILER_PASSES_H
#define ARRJIT_COMPILER_PASSES_H

#include "arrjit/Dialect/Array/IR/ProgramPass.h"

namespace arrjit {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION_ATTACHTARGET
#include "arrjit/Compiler/Passes.h.inc"

} // namespace arrjit

#endif // ARRJIT_COMPILER_PASSES_H
