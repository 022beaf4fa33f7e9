// The passes that ask the strategies. Passes.td describes each.

#ifndef ARRJIT_CODEGEN_PASSES_H
#define ARRJIT_CODEGEN_PASSES_H

#include "arrjit/Dialect/Array/IR/ProgramPass.h"

namespace arrjit::codegen {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "arrjit/Codegen/Passes.h.inc"

} // namespace arrjit::codegen

#endif // ARRJIT_CODEGEN_PASSES_H
