#include "OpenCL/OpenCL.h"

#include "Builtins.h"
#include "OpenCL/Linked.h"

#include <cmath>

using namespace llvm;

namespace arrjit::target {
namespace {

CallInst *callBuiltin(Builder &b, StringRef name, StringRef parameterCodes,
                      Type *result, ArrayRef<Value *> arguments) {
  return callFunction(b, "_Z" + Twine(name.size()) + name + parameterCodes,
                      result, arguments);
}

Value *lowerMath(Builder &b, CallInst &call) {
  // LLVM would leave any other name as an import, for the driver to fail on.
  if (!isMathFunction(mathName(call)))
    return nullptr;
  std::string codes;
  for (Value *argument : call.args()) {
    Type *type = argument->getType();
    if (type->isIntegerTy())
      codes += 'i';
    else
      codes += type->isFloatTy() ? 'f' : 'd';
  }
  return callBuiltin(b, mathName(call), codes, call.getType(),
                     SmallVector<Value *>(call.args()));
}

/// `ctz` came with OpenCL 2.0.
Value *lowerTrailingZeros(Builder &b, CallInst &call) {
  Value *value = call.getArgOperand(0);
  Value *less = b.CreateSub(value, ConstantInt::get(value->getType(), 1));
  return b.CreateUnaryIntrinsic(Intrinsic::ctpop,
                                b.CreateAnd(b.CreateNot(value), less));
}

/// No value that is out of range reaches the driver's own conversion.
Value *lowerSaturatingConversion(Builder &b, CallInst &call) {
  Value *x = call.getArgOperand(0);
  unsigned bits = call.getType()->getIntegerBitWidth();
  Value *limit = ConstantFP::get(x->getType(),
                                 std::ldexp(1.0, static_cast<int>(bits) - 1));
  Value *isHigh = b.CreateFCmpOGE(x, limit),
        *isLow = b.CreateFCmpOLE(x, b.CreateFNeg(limit));
  Value *inside = b.CreateSelect(
      b.CreateFCmpOLT(b.CreateUnaryIntrinsic(Intrinsic::fabs, x), limit), x,
      ConstantFP::getZero(x->getType()));
  return b.CreateSelect(isHigh, b.getInt(APInt::getSignedMaxValue(bits)),
                        b.CreateSelect(isLow,
                                       b.getInt(APInt::getSignedMinValue(bits)),
                                       b.CreateFPToSI(inside, call.getType())));
}

/// Replaces the arrjit.* declarations of a scalarised module, and the
/// intrinsics that are more than OpenCL 1.2 has.
void lowerToOpenCLBuiltins(Module &module) {
  lowerHalfConversions(module, /*hasInstructions=*/false);
  rewriteCalls(module, mathPrefix, lowerMath);
  rewriteCalls(module, "llvm.cttz.", lowerTrailingZeros);
  rewriteCalls(module, "llvm.fptosi.sat.", lowerSaturatingConversion);
  for (StringRef hint : {"llvm.lifetime.", "llvm.assume",
                         "llvm.experimental.noalias.scope.decl"})
    rewriteCalls(module, hint, [](Builder &, CallInst &call) { return &call; });
}

/// OpenCL has no arithmetic on bools. LLVM writes invalid SPIR-V for most of
/// these, and converts true to +1.0 as if it were unsigned.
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

} // namespace

OpenCLBackend::OpenCLBackend(const TargetInfo &target)
    : hasFloat64(target.hasFloat64),
      targetMachine(
          makeMachine(Triple("spirv64v1.0-unknown-unknown"), "", "")) {}

void OpenCLBackend::lower(Module &module) {
  scalarize(module, *targetMachine);
  scopeAtomicsToDevice(module);
  makeWholePowersExact(module);
  scaleSubnormalExp2(module);
  lowerToOpenCLBuiltins(module);
  widenOddIntegers(module);
  rewriteInstructions(module, rewriteBoolean);
  assignAddressSpaces(module);
}

bool OpenCLBackend::supports(const Type &type) const {
  if (const auto *vector = dyn_cast<FixedVectorType>(&type))
    return is_contained({2U, 4U, 8U, 16U}, vector->getNumElements()) &&
           !vector->getElementType()->isPointerTy() &&
           !vector->getElementType()->isIntegerTy(1);
  if (type.isIntegerTy())
    return is_contained({1U, 8U, 16U, 32U, 64U}, type.getIntegerBitWidth());
  return type.isPointerTy() || type.isFloatTy() ||
         (type.isDoubleTy() && hasFloat64);
}

bool OpenCLBackend::supports(const Instruction &instruction) const {
  if (const auto *call = dyn_cast<CallInst>(&instruction))
    return isSupported(*call);
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return update->getType()->isIntegerTy(32);
  if (const auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return exchange->getNewValOperand()->getType()->isIntegerTy(32);
  return !instruction.isAtomic();
}

} // namespace arrjit::target
