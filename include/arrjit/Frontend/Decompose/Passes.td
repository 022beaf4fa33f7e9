#ifndef ARRJIT_FRONTEND_DECOMPOSE_PASSES
#define ARRJIT_FRONTEND_DECOMPOSE_PASSES

include "arrjit/Dialect/Array/IR/ProgramPass.td"

def Decompose : ProgramPass<"array-decompose"> {
  let summary = "Replaces each composite op by its default decomposition";
  let description = [{
    A contraction becomes a multiplication and a reduction. The others are written
    in the array language, so this pass runs the interpreter on the op's operands.
    It needs only the IR, whichever front end wrote that.

    The new ops have the location of the one that they replace. They may add
    guards and variables, and all variables are then numbered again.
  }];
}

#endif // ARRJIT_FRONTEND_DECOMPOSE_PASSES
