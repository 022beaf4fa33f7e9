#ifndef ARRJIT_CODEGEN_PASSES
#define ARRJIT_CODEGEN_PASSES

include "arrjit/Dialect/Array/IR/ProgramPass.td"

def SelectSchedule : ProgramPass<"codegen-select-schedule"> {
  let summary = "Gives each kernel the schedule of the first strategy that matches";
  let description = [{
    A long loop that would leave the device idle is split on the way, since the
    strategy decides which way its parts must lie. Each of the program's overrides
    must be taken by some kernel, unless they are optional.
  }];
}

def Configure : ProgramPass<"codegen-configure"> {
  let summary = "Makes the remaining choices, and puts them on the ops";
  let description = [{
    These are the width of indices, what is aligned, what may alias, and which
    accesses are staged, streamed or prefetched. It is the last pass that adds
    guards.
  }];
}

def EmitKernels : ProgramPass<"codegen-emit-kernels"> {
  let summary = "Replaces kernels and outlined loops by launches of functions";
  let description = [{
    The functions go into the program's modules `@device` and `@host`. Faults must
    have been lowered.
  }];
  let dependentDialects = [
    "arrjit::device::DeviceDialect", "mlir::cf::ControlFlowDialect",
    "mlir::func::FuncDialect", "mlir::gpu::GPUDialect",
    "mlir::vector::VectorDialect"
  ];
}

def InsertPolls : ProgramPass<"codegen-insert-polls"> {
  let summary = "Lets the host stop a CPU's kernel that is inside a long loop";
  let description = [{
    The runtime asks between units. So a `device.poll` goes into each `while` loop
    of element code, and into the counted loops of a unit that may be long.
  }];
  let dependentDialects = ["arrjit::device::DeviceDialect"];
}

def MergeFunctions : ProgramPass<"codegen-merge-functions"> {
  let summary = "Keeps one of the functions that differ only in name and place";
  let description = [{
    Buffers and host values are parameters, so the steps of an unrolled loop often
    have equal kernels. Their code is then generated and loaded once.
  }];
}

#endif // ARRJIT_CODEGEN_PASSES
