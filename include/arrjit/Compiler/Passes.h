// Passes for IR that the front end did not write. Passes.td describes them.

#ifndef ARRJIT_COMPILER_PASSES_H
#define ARRJIT_COMPILER_PASSES_H

#include "arrjit/Dialect/Array/IR/ProgramPass.h"

namespace arrjit {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION_ATTACHTARGET
#define GEN_PASS_REGISTRATION_VERIFYARRAYSTAGE
#include "arrjit/Compiler/Passes.h.inc"

} // namespace arrjit

#endif // ARRJIT_COMPILER_PASSES_H
