#ifndef ARRJIT_CONVERSION_DEVICETOLLVM_PASSES
#define ARRJIT_CONVERSION_DEVICETOLLVM_PASSES

include "arrjit/Dialect/Array/IR/ProgramPass.td"

def ConvertDeviceToLLVM : ProgramPass<"convert-device-to-llvm"> {
  let summary = "Leaves only the LLVM dialect in a program's modules";
  let description = [{
    `arrjit/Target/Target.h` says what the result may hold. Only the `gpu` ops
    differ between formats: they become NVVM's intrinsics for PTX, and calls of
    OpenCL's built-ins for SPIR-V.
  }];
  let dependentDialects = ["mlir::LLVM::LLVMDialect", "mlir::cf::ControlFlowDialect"];
}

#endif // ARRJIT_CONVERSION_DEVICETOLLVM_PASSES
