// The SPIR-V back end: version 1.0, for OpenCL 1.2 with the IL extension.
//
// The driver optimises the module again, so this runs only passes that invent
// no types or intrinsics: LLVM's SPIR-V writer takes few, and some wrongly.

#include "Backend.h"
#include "Builtins.h"
#include "Link/Link.h"
#include "SPIRV/Binary.h"
#include "SPIRV/Linked.h"
#include "SPIRV/OpenCL.h"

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

/// LLVM writes invalid code for most of these on an i1, and converts true to
/// +1.0 as if it were unsigned.
Value *rewriteBoolean(Builder &b, Instruction &instruction) {
  bool fromBoolean = instruction.getNumOperands() > 0 &&
                     instruction.getOperand(0)->getType()->isIntegerTy(1);
  if (isa<SIToFPInst>(instruction) && fromBoolean)
    return b.CreateSIToFP(
        b.CreateSExt(instruction.getOperand(0), b.getInt32Ty()),
        instruction.getType());
  if (!instruction.getType()->isIntegerTy(1))
    return nullptr;
  if (isa<TruncInst>(instruction))
    return b.CreateIsNotNull(b.CreateAnd(instruction.getOperand(0), 1));
  auto *extreme = dyn_cast<MinMaxIntrinsic>(&instruction);
  if (!extreme && instruction.getOpcode() != Instruction::Mul)
    return nullptr;
  bool either = extreme && is_contained({Intrinsic::umax, Intrinsic::smin},
                                        extreme->getIntrinsicID());
  return b.CreateBinOp(either ? Instruction::Or : Instruction::And,
                       instruction.getOperand(0), instruction.getOperand(1));
}

/// LLVM merges a zext of a trunc into an `and` of operands that differ in
/// width. A freeze keeps the two apart, and costs nothing.
Value *separateCasts(Builder &b, Instruction &instruction) {
  if (!isa<ZExtInst>(instruction) || !isa<TruncInst>(instruction.getOperand(0)))
    return nullptr;
  return b.CreateZExt(b.CreateFreeze(instruction.getOperand(0)),
                      instruction.getType());
}

bool isSupported(const CallInst &call) {
  static constexpr Intrinsic::ID supported[] = {
      Intrinsic::sqrt,      Intrinsic::fabs,     Intrinsic::copysign,
      Intrinsic::floor,     Intrinsic::ceil,     Intrinsic::trunc,
      Intrinsic::roundeven, Intrinsic::fma,      Intrinsic::ctpop,
      Intrinsic::ctlz,      Intrinsic::bswap,    Intrinsic::smin,
      Intrinsic::smax,      Intrinsic::umin,     Intrinsic::umax,
      Intrinsic::abs,       Intrinsic::minnum,   Intrinsic::maxnum,
      Intrinsic::fshl,      Intrinsic::fshr,     Intrinsic::sadd_sat,
      Intrinsic::ssub_sat,  Intrinsic::uadd_sat, Intrinsic::usub_sat,
      Intrinsic::memcpy,    Intrinsic::memset};
  const Function *callee = call.getCalledFunction();
  if (!callee || callee->getName().starts_with("arrjit."))
    return false;
  if (callee->isIntrinsic())
    return is_contained(supported, callee->getIntrinsicID());
  // All else was inlined, unless it is recursive.
  return callee->isDeclaration();
}

class SPIRVBackend final : public Backend {
public:
  // The machine keeps tables about its module, so it cannot be shared.
  SPIRVBackend(const TargetInfo &target, const CompileOptions &options)
      : hasFloat64(target.hasFloat64), options(options),
        targetMachine(
            makeMachine(Triple("spirv64v1.0-unknown-unknown"), "", "")) {}

  TargetMachine &machine() override { return *targetMachine; }

  void lower(Module &module) override {
    scalarize(module, *targetMachine);
    scopeAtomicsToDevice(module);
    makeWholePowersExact(module);
    lowerToOpenCLBuiltins(module);
    widenOddIntegers(module);
    rewriteInstructions(module, rewriteBoolean);
    rewriteInstructions(module, separateCasts);
    assignAddressSpaces(module);
    nameLocalMemory(module);
    imports = importExternals(module);
    setCallingConventions(module);
    // Without this, each kernel is marked ContractionOff.
    if (options.fastmath)
      module.getOrInsertNamedMetadata("opencl.enable.FP_CONTRACT");
  }

  bool supports(const Type &type) const override {
    if (const auto *vector = dyn_cast<FixedVectorType>(&type))
      return is_contained({2U, 4U, 8U, 16U}, vector->getNumElements()) &&
             !vector->getElementType()->isPointerTy() &&
             !vector->getElementType()->isIntegerTy(1);
    if (type.isIntegerTy())
      return is_contained({1U, 8U, 16U, 32U, 64U}, type.getIntegerBitWidth());
    return type.isPointerTy() || type.isFloatTy() ||
           (type.isDoubleTy() && hasFloat64);
  }

  bool supports(const Instruction &instruction) const override {
    if (const auto *call = dyn_cast<CallInst>(&instruction))
      return isSupported(*call);
    if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
      return update->getType()->isIntegerTy(32);
    if (const auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
      return exchange->getNewValOperand()->getType()->isIntegerTy(32);
    return !instruction.isAtomic();
  }

  Code emit(Module &module, CodeForm form) override {
    Code code{
        runCodeGenerator(*targetMachine, module, CodeGenFileType::ObjectFile),
        imports};
    linkSPIRV(code, options.linkedCode);
    if (std::string problems = findSPIRVProblems(code.bytes); !problems.empty())
      throw Error(ErrorKind::Internal, "invalid SPIR-V: " + problems);
    if (form == CodeForm::Assembly)
      code.bytes = disassembleSPIRV(code.bytes);
    return code;
  }

private:
  bool hasFloat64;
  const CompileOptions &options;
  std::unique_ptr<TargetMachine> targetMachine;
  std::vector<plan::Import> imports;
};

} // namespace

std::unique_ptr<Backend> makeSPIRVBackend(const TargetInfo &target,
                                          const CompileOptions &options) {
  return std::make_unique<SPIRVBackend>(target, options);
}

} // namespace arrjit::target
