// The SPIR-V back end: version 1.0, for OpenCL 1.2 with the IL extension.

#include "Builtins.h"
#include "Link/Link.h"
#include "OpenCL/OpenCL.h"
#include "SPIRV/Binary.h"

#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace arrjit::target {
namespace {

void markKernel(Function &kernel) {
  kernel.setCallingConv(CallingConv::SPIR_KERNEL);
  Builder b(kernel.getContext());
  SmallVector<Metadata *> sizes;
  for (unsigned size : {groupSize(kernel), 1U, 1U})
    sizes.push_back(ConstantAsMetadata::get(b.getInt32(size)));
  kernel.setMetadata("reqd_work_group_size",
                     MDNode::get(kernel.getContext(), sizes));
}

/// PoCL gives each group its own copy of a local variable only if it is named
/// as clang would name it: after its kernel, and a dot.
void nameLocalMemory(Module &module) {
  constexpr unsigned localMemory = 3;
  for (GlobalVariable &variable : module.globals()) {
    if (variable.getAddressSpace() != localMemory)
      continue;
    convertUsersOfConstantsToInstructions({&variable});
    if (!variable.use_empty())
      variable.setName(
          cast<Instruction>(variable.user_back())->getFunction()->getName() +
          ".local");
  }
}

/// Every function but a kernel is called as OpenCL C's are.
void setCallingConventions(Module &module) {
  for (Function &function : module) {
    if (function.hasFnAttribute(kernelAttribute)) {
      markKernel(function);
    } else if (!function.isIntrinsic()) {
      function.setCallingConv(CallingConv::SPIR_FUNC);
      for (User *user : function.users())
        if (auto *call = dyn_cast<CallInst>(user))
          call->setCallingConv(CallingConv::SPIR_FUNC);
    }
  }
}

/// LLVM merges a zext of a trunc into an `and` of operands that differ in
/// width. A freeze keeps the two apart, and costs nothing.
Value *separateCasts(Builder &b, Instruction &instruction) {
  if (!isa<ZExtInst>(instruction) || !isa<TruncInst>(instruction.getOperand(0)))
    return nullptr;
  return b.CreateZExt(b.CreateFreeze(instruction.getOperand(0)),
                      instruction.getType());
}

class SPIRVBackend final : public OpenCLBackend {
public:
  SPIRVBackend(const TargetInfo &target, const CompileOptions &options)
      : OpenCLBackend(target), options(options) {}

  void lower(Module &module) override {
    OpenCLBackend::lower(module);
    rewriteInstructions(module, separateCasts);
    nameLocalMemory(module);
    imports = importExternals(module);
    setCallingConventions(module);
    // Without this, each kernel is marked ContractionOff.
    if (options.fastmath)
      module.getOrInsertNamedMetadata("opencl.enable.FP_CONTRACT");
  }

  Code emit(Module &module, CodeForm form) override {
    Code code{runCodeGenerator(machine(), module, CodeGenFileType::ObjectFile),
              imports};
    linkSPIRV(code, options.linkedCode);
    if (std::string problems = findSPIRVProblems(code.bytes); !problems.empty())
      throw Error(ErrorKind::Internal, "invalid SPIR-V: " + problems);
    if (form == CodeForm::Assembly)
      code.bytes = disassembleSPIRV(code.bytes);
    return code;
  }

private:
  const CompileOptions &options;
  std::vector<plan::Import> imports;
};

} // namespace

std::unique_ptr<Backend> makeSPIRVBackend(const TargetInfo &target,
                                          const CompileOptions &options) {
  return std::make_unique<SPIRVBackend>(target, options);
}

} // namespace arrjit::target
