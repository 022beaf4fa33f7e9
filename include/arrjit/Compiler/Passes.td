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

def VerifyArrayStage : ProgramPass<"verify-array-stage"> {
  let summary = "Checks all that the passes take for granted of the front end";
  let description = [{
    An op's own verifier sees only that op. This checks the program's attributes,
    its expressions against its signature, the scope of its variables, and what may
    stand in element code. It runs on imported IR, and changes nothing.
  }];
}

#endif // ARRJIT_COMPILER_PASSES
