// The default decompositions of the composite ops. Passes.td describes the
// pass.

#ifndef ARRJIT_FRONTEND_DECOMPOSE_PASSES_H
#define ARRJIT_FRONTEND_DECOMPOSE_PASSES_H

#include "arrjit/Dialect/Array/IR/ProgramPass.h"

namespace arrjit {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION_DECOMPOSE
#include "arrjit/Frontend/Decompose/Passes.h.inc"

} // namespace arrjit

#endif // ARRJIT_FRONTEND_DECOMPOSE_PASSES_H
