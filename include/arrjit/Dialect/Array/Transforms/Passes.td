#ifndef ARRJIT_DIALECT_ARRAY_TRANSFORMS_PASSES
#define ARRJIT_DIALECT_ARRAY_TRANSFORMS_PASSES

include "arrjit/Dialect/Array/IR/ProgramPass.td"

def PlaceCalls : ProgramPass<"array-place-calls"> {
  let summary = "Chooses, for each call of a C function, the best of what is linked";
  let description = [{
    A call that is inlined gets its `cost`, and any other is marked `imported`.
    One that a GPU cannot make is marked `host`. A function with no definition
    anywhere stays an import of the GPU's code.
  }];
}

def Fuse : ProgramPass<"array-fuse"> {
  let summary = "Turns array values into kernels";
  let description = [{
    Replaces every op on array values by `kernel.grid`s. A value is computed where
    it is used, unless that would be wrong or slow: then it gets a temporary, whose
    `array.alloc` says why.
  }];
}

def HoistChecks : ProgramPass<"array-hoist-checks"> {
  let summary = "Puts first the checks that need only the arguments";
  let description = [{
    An error that the host can foresee then leaves every output untouched.
  }];
}

def ReleaseBuffers : ProgramPass<"array-release-buffers"> {
  let summary = "Releases each allocation and reference after its last use";
  let description = [{ A result is left to the caller. }];
}

#endif // ARRJIT_DIALECT_ARRAY_TRANSFORMS_PASSES
