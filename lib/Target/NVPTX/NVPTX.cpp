// The NVPTX back end: PTX text for CUDA, or for NVIDIA's OpenCL driver.

#include "Backend.h"
#include "Builtins.h"
#include "Link/Link.h"
#include "NVPTX/Libdevice.h"
#include "NVPTX/Rewrites.h"
#include "NVPTX/TextRewrites.h"
#include "Passes.h"

using namespace llvm;

namespace arrjit::target {
namespace {

constexpr unsigned localMemory = 3;

struct Architecture {
  unsigned computeCapability;
  /// The oldest version with this architecture, `shfl.sync` and `ldmatrix`. The
  /// driver must know the version, so a newer one would turn drivers away.
  unsigned ptxVersion;
};

constexpr Architecture architectures[] = {
    {50, 60}, {52, 60}, {53, 60},  {60, 60},  {61, 60},  {62, 60},
    {70, 60}, {72, 61}, {75, 65},  {80, 70},  {86, 71},  {87, 74},
    {89, 78}, {90, 78}, {100, 86}, {103, 88}, {120, 87}, {121, 88}};

/// The newest that is no newer than `name`, since PTX runs on later GPUs.
Architecture findArchitecture(const std::string &name) {
  if (name.empty())
    return architectures[0];
  StringRef digits = name;
  unsigned wanted = 0;
  if (digits.consume_front("sm_") && !digits.getAsInteger(10, wanted))
    for (Architecture architecture : reverse(architectures))
      if (architecture.computeCapability <= wanted)
        return architecture;
  throw Error(ErrorKind::Value,
              "'" + name +
                  "' is not a supported NVIDIA architecture: name one from "
                  "sm_50 on, such as sm_80");
}

bool isSupported(Intrinsic::ID intrinsic) {
  static constexpr Intrinsic::ID supported[] = {
      Intrinsic::sqrt,
      Intrinsic::fabs,
      Intrinsic::copysign,
      Intrinsic::floor,
      Intrinsic::ceil,
      Intrinsic::trunc,
      Intrinsic::roundeven,
      Intrinsic::rint,
      Intrinsic::nearbyint,
      Intrinsic::round,
      Intrinsic::fma,
      Intrinsic::minnum,
      Intrinsic::maxnum,
      Intrinsic::minimum,
      Intrinsic::maximum,
      Intrinsic::is_fpclass,
      Intrinsic::fptosi_sat,
      Intrinsic::fptoui_sat,
      Intrinsic::canonicalize,
      Intrinsic::ctpop,
      Intrinsic::ctlz,
      Intrinsic::cttz,
      Intrinsic::bswap,
      Intrinsic::bitreverse,
      Intrinsic::fshl,
      Intrinsic::fshr,
      Intrinsic::abs,
      Intrinsic::smin,
      Intrinsic::smax,
      Intrinsic::umin,
      Intrinsic::umax,
      Intrinsic::scmp,
      Intrinsic::ucmp,
      Intrinsic::sadd_sat,
      Intrinsic::ssub_sat,
      Intrinsic::uadd_sat,
      Intrinsic::usub_sat,
      Intrinsic::sadd_with_overflow,
      Intrinsic::ssub_with_overflow,
      Intrinsic::smul_with_overflow,
      Intrinsic::uadd_with_overflow,
      Intrinsic::usub_with_overflow,
      Intrinsic::umul_with_overflow,
      Intrinsic::memcpy,
      Intrinsic::memmove,
      Intrinsic::memset,
      Intrinsic::lifetime_start,
      Intrinsic::lifetime_end,
      Intrinsic::assume,
      Intrinsic::experimental_noalias_scope_decl};
  return is_contained(supported, intrinsic);
}

class NVPTXBackend final : public Backend {
public:
  NVPTXBackend(const TargetInfo &target, const CompileOptions &options,
               unsigned piece)
      : architecture(findArchitecture(target.arch)), options(options),
        piece(piece),
        targetMachine(borrowMachine(
            Triple(target.driver == Driver::OpenCL ? "nvptx64-nvidia-nvcl"
                                                   : "nvptx64-nvidia-cuda"),
            "sm_" + std::to_string(architecture.computeCapability),
            "+ptx" + std::to_string(architecture.ptxVersion))) {}

  TargetMachine &machine() override { return *targetMachine; }

  void lower(Module &module) override {
    for (Function &function : module) {
      if (!function.hasFnAttribute(kernelAttribute))
        continue;
      function.setCallingConv(CallingConv::PTX_Kernel);
      function.addFnAttr("nvvm.reqntid", std::to_string(groupSize(function)));
    }

    scopeAtomicsToDevice(module);
    scalarize(module, *targetMachine);
    widenGammaFunctions(module);
    makeWholePowersExact(module);
    scaleSubnormalExp2(module);
    lowerHalfConversions(module, /*hasInstructions=*/true);
    shortenHalfDivisions(module);
    separateConstantOffsets(module);
    runPasses(module, *targetMachine,
              {Step::MergeExpressions, Step::CombineInstructions,
               Step::HoistFromLoops, Step::SimplifyBranches});
    linkLibdevice(module, *targetMachine, architecture.computeCapability,
                  options.fastmath);
    widenNegations(module);
    protectNegativeZeros(module);
    imports = importExternals(module);
    // Linked PTX and other pieces may have their own copies of libdevice's
    // tables and helpers, and their own dynamic local arrays.
    for (GlobalObject &object : module.global_objects())
      if (object.hasLocalLinkage() || object.getAddressSpace() == localMemory)
        object.setName(
            ("arrjit" + Twine(piece) + "_" + object.getName()).str());
  }

  bool supports(const Type &type) const override {
    return type.isIntegerTy() || type.isPointerTy() || type.isHalfTy() ||
           type.isFloatTy() || type.isDoubleTy() || isa<FixedVectorType>(type);
  }

  bool supports(const Instruction &instruction) const override {
    // LLVM's remainder is inexact here.
    if (instruction.getOpcode() == Instruction::FRem)
      return false;
    const auto *call = dyn_cast<CallInst>(&instruction);
    if (!call || call->isInlineAsm()) // libdevice has some.
      return true;
    const Function *callee = call->getCalledFunction();
    if (!callee)
      return false;
    if (callee->isIntrinsic())
      return callee->getName().starts_with("llvm.nvvm.") ||
             isSupported(callee->getIntrinsicID());
    return !callee->getName().starts_with("arrjit.");
  }

  Code emit(Module &module, CodeForm) override {
    Code code{rewritePTX(runCodeGenerator(*targetMachine, module,
                                          CodeGenFileType::AssemblyFile)),
              imports};
    linkPTX(code, options.linkedCode);
    return code;
  }

private:
  Architecture architecture;
  const CompileOptions &options;
  unsigned piece;
  std::shared_ptr<TargetMachine> targetMachine;
  std::vector<plan::Import> imports;
};

} // namespace

std::unique_ptr<Backend> makeNVPTXBackend(const TargetInfo &target,
                                          const CompileOptions &options,
                                          unsigned piece) {
  return std::make_unique<NVPTXBackend>(target, options, piece);
}

} // namespace arrjit::target
