#ifndef ARRJIT_COMPILER_PASSES
#define ARRJIT_COMPILER_PASSES

include "arrjit/Dialect/Array/IR/ProgramPass.td"

def AttachTarget : ProgramPass<"attach-target"> {
  let summary = "Gives a program the description of a target, and overrides";
  let description = [{
    A dump has these already. This saves writing them out in a test.
  }];
  let options = [
    Option<"driver", "driver", "std::string", [{"cpu"}], "cpu, cuda or opencl">,
    Option<"triple", "triple", "std::string", "", "A CPU's LLVM triple">,
    Option<"arch", "arch", "std::string", "", "An LLVM CPU name, or sm_NN">,
    Option<"schedule", "schedule", "std::string", "", "The choices to force">
  ];
}

#endif // ARRJIT_COMPILER_PASSES
