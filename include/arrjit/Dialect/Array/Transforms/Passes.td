#ifndef ARRJIT_DIALECT_ARRAY_TRANSFORMS_PASSES
#define ARRJIT_DIALECT_ARRAY_TRANSFORMS_PASSES

include "arrjit/Dialect/Array/IR/ProgramPass.td"

def SimplifySteps : ProgramPass<"array-simplify-steps"> {
  let summary = "Removes the variables and branches that a program's loops do not need";
  let description = [{
    A branch that only fails becomes a check, and a `while` that only counts an
    `array.for`. Variables that are constant or dead
    go, and so do the branches that those decide. A variable that only takes small
    steps gets a range, which removes its checks, and one that takes the same step
    in each iteration is written in terms of the counter. Under a condition on a
    counter, the checks that it makes needless go.
  }];
}

def ParallelizeLoops : ProgramPass<"array-parallelize-loops"> {
  let summary = "Finds the iterations that may run at once";
  let description = [{
    A loop whose iterations are independent, but for reductions and scans, is
    lifted: its steps become array ops with one more axis. Where that does not
    suit, it is marked `parallel`. A loop that must run in order may be cut into
    several, be interchanged with the work inside it, or run as a wavefront.
    Each loop gets a remark.
  }];
  let dependentDialects = [
    "mlir::arith::ArithDialect", "mlir::math::MathDialect",
    "mlir::scf::SCFDialect"
  ];
}

def SelectRoutines : ProgramPass<"array-select-routines"> {
  let summary = "Gives composite ops to the runtime's library, where that is faster";
  let description = [{
    The operands are written to new buffers, so what computes them still fuses.
    A CPU's sorts go there, but for tiny rows. The override `library` sends all
    that a routine takes, even from a GPU, and `nolibrary` sends none.
  }];
}

def OrderProducts : ProgramPass<"array-order-products"> {
  let summary = "Turns a chained product into pairwise ones, in a cheap order";
  let description = [{
    The cost is the count of multiplications, which it guards. For up to six
    factors it tries every order that has no needless outer product.
  }];
}

def ReduceMasks : ProgramPass<"array-reduce-masks"> {
  let summary = "Reduces a whole array under a mask, in place of a selection from it";
  let description = [{
    Where a selection is only mapped and reduced, its ops run over the whole array,
    and each reduction takes its identity where the mask is false. No extent then
    depends on the count. It uses up the attribute `compacts` of `Hints.h`.
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::scf::SCFDialect"];
}

def EliminateFaults : ProgramPass<"array-eliminate-faults"> {
  let summary = "Removes the faults that an interval analysis shows cannot happen";
  let description = [{
    They are the checks of Python's arithmetic, which would slow a kernel and make
    each call wait for its device. It may guard that a host integer is small. It
    uses up `assumed` and `unstopped` of `Hints.h`.
  }];
}

def RemoveDeadCode : ProgramPass<"array-remove-dead-code"> {
  let summary = "Removes values that no result, store or fault depends on";
  let description = [{
    These include what a loop carries only to compute itself, whether as a result
    of `scf.while` or through the memory of one number.
  }];
}

def PlaceCalls : ProgramPass<"array-place-calls"> {
  let summary = "Chooses, for each call of a C function, the best of what is linked";
  let description = [{
    A call that is inlined gets its `cost`, and any other is marked `imported`.
    One that a GPU cannot make is marked `host`. A function with no definition
    anywhere stays an import of the GPU's code.
  }];
}

def BlockTime : ProgramPass<"array-block-time"> {
  let summary = "Runs several time steps in one pass over a grid that exceeds the cache";
  let description = [{
    It takes a counted loop of maps whose reads of what the loop writes are at
    constant shifts. New loops before it take most of its steps, and it keeps the
    rest. A CPU gets skewed tiles in parallel bands, and a GPU gets maps that fuse a
    few steps. Each element is computed by the same operations as before. The
    overrides `time_steps` and `tile` force it at any size, and `time_steps=1`
    turns it off.
  }];
}

def LowerLoops : ProgramPass<"array-lower-loops"> {
  let summary = "Lowers counted loops to `array.while`, and subscripts to offsets";
  let description = [{
    The induction variable of an `array.for` becomes one more carried variable,
    which `array.assign` sets. Accesses keep only their byte offsets. A pass that
    needs a loop's bounds or an access's axes must come before this one.
  }];
}

def PlaceLoops : ProgramPass<"array-place-loops"> {
  let summary = "Leaves to the host a GPU program's loops that have no parallel work";
  let description = [{
    A loop is marked `host` if its statements have only a few elements, and one
    thread of the GPU would take longer than the copies do. Its kernels are then
    fused and scheduled for a CPU. The override `host` sends every loop that can
    go, and `nohost` none.
  }];
}

def PredicateStores : ProgramPass<"array-predicate-stores"> {
  let summary = "Puts a costly store under a mask in a branch, on a CPU";
  let description = [{
    `a[m] = f(a[m])` reaches it as a kernel that stores a choice between a new
    value and the old one. A vector with no true lane then skips its loads too.
  }];
  let dependentDialects = ["mlir::scf::SCFDialect"];
}

def ShortCircuit : ProgramPass<"array-short-circuit"> {
  let summary = "Stops a long `any` or `all` once its result is known, on a CPU";
  let description = [{
    The reduction becomes a loop over pieces of growing length, so its time is
    in proportion to the position that decides it. The spaces must have been
    normalised. A GPU would lose more by waiting for each piece.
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
