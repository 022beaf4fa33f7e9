// The passes over a program's arrays and steps. Passes.td describes each.

#ifndef ARRJIT_DIALECT_ARRAY_TRANSFORMS_PASSES_H
#define ARRJIT_DIALECT_ARRAY_TRANSFORMS_PASSES_H

#include "arrjit/Dialect/Array/IR/ProgramPass.h"

namespace arrjit::array {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_TRANSFORMS_PASSES_H
