#ifndef ARRJIT_DIALECT_KERNEL_TRANSFORMS_PASSES
#define ARRJIT_DIALECT_KERNEL_TRANSFORMS_PASSES

include "arrjit/Dialect/Array/IR/ProgramPass.td"

def NormalizeSpaces : ProgramPass<"kernel-normalize-spaces"> {
  let summary = "Simplifies each kernel's index spaces, and orders their axes";
  let description = [{
    Sibling reductions over the same extents become one loop. Axes that only
    appear together are joined, and the axis with the densest accesses goes last.

    For a CPU, an axis whose index is divided, as in `tile` and `repeat`, is first
    cut in two, and a tiny axis of interleaved channels is unrolled. Its updates
    are made in C order, so a kernel that has one keeps its axes.
  }];
}

def GroupLoops : ProgramPass<"kernel-group-loops"> {
  let summary = "Picks the loops that a GPU's groups run by themselves";
  let description = [{
    Marks as `outlined` the outermost loops that take less time in a group than as
    launches, and gives each its `group_size`. One group runs a resident loop. A
    parallel loop has a group, or a thread, to each iteration. Their allocations
    get sizes that hold for every iteration. The kernels inside must then be
    scheduled for that group.

    The override `resident` takes every loop in order that a kernel can hold, and
    `noresident` none. With it or `parallel`, `threads` sets the size of a group.
  }];
}

def OutlineLoops : ProgramPass<"kernel-outline-loops"> {
  let summary = "Picks the loops that become one kernel of a CPU";
  let description = [{
    Marks as `outlined` the outermost loops whose steps are too small to be left
    to the plan, and the parallel loops whose iterations go to the threads. Inside
    those, no other loop stays `parallel`. Their allocations get sizes that hold
    for every iteration, so the kernels must have been split already.
  }];
}

def CheckTypes : ProgramPass<"kernel-check-types"> {
  let summary = "Refuses a kernel that needs a type which the target lacks";
}

def LowerHalves : ProgramPass<"kernel-lower-halves"> {
  let summary = "Holds each f16 and bf16 in an i16";
  let description = [{
    OpenCL's SPIR-V may have neither type. An f16 is converted by `kernel.math`,
    which each back end makes an instruction or integer code, and a bf16 by
    integer code. Schedules have been chosen by now, with the true types in view.
  }];
  let dependentDialects = ["mlir::arith::ArithDialect"];
}

def LowerFaults : ProgramPass<"kernel-lower-faults"> {
  let summary = "Turns faults into stores to a table, which the host checks";
  let description = [{
    A check makes the host wait, so it stands only where a fault could otherwise
    change what the host does or says: before a fetch, or an outlined loop that has
    one or a check; after a kernel whose message the next iteration would change;
    and at the end.

    In an outlined loop each kernel has a table of its own, and its faults become
    checks that follow it.
  }];
  let dependentDialects = ["mlir::arith::ArithDialect"];
}

#endif // ARRJIT_DIALECT_KERNEL_TRANSFORMS_PASSES
