#include "NVPTX/Rewrites.h"

#include "Builtins.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace arrjit::target {
namespace {

constexpr unsigned globalMemory = 1;
/// 32-bit offsets stay this far from overflowing, so the rest of one fits too.
constexpr int64_t largestShift = (1 << 20) - 1;
constexpr unsigned deepestSum = 8;

/// An integer as `rest + shift`, in arithmetic that wraps.
struct Shifted {
  Value *rest;
  uint64_t shift = 0;
};

Shifted takeConstant(Builder &b, Value *value, unsigned depth = 0) {
  if (auto *constant = dyn_cast<ConstantInt>(value))
    return {Constant::getNullValue(value->getType()),
            static_cast<uint64_t>(constant->getSExtValue())};
  Value *left = nullptr, *right = nullptr;
  ConstantInt *factor = nullptr;
  if (depth == deepestSum)
    return {value};
  if (match(value, m_Add(m_Value(left), m_Value(right)))) {
    Shifted x = takeConstant(b, left, depth + 1);
    Shifted y = takeConstant(b, right, depth + 1);
    if (x.shift != 0 || y.shift != 0)
      return {b.CreateAdd(x.rest, y.rest), x.shift + y.shift};
  } else if (match(value, m_c_Mul(m_Value(left), m_ConstantInt(factor)))) {
    if (Shifted x = takeConstant(b, left, depth + 1); x.shift != 0)
      return {b.CreateMul(x.rest, factor), x.shift * factor->getSExtValue()};
  }
  return {value};
}

} // namespace

void separateConstantOffsets(Module &module) {
  rewriteInstructions(module, [](Builder &b, Instruction &old) -> Value * {
    auto *address = dyn_cast<GetElementPtrInst>(&old);
    if (!address || address->getAddressSpace() != globalMemory ||
        !address->getSourceElementType()->isIntegerTy(8) ||
        address->getNumIndices() != 1)
      return nullptr;
    Shifted offset = takeConstant(b, address->getOperand(1));
    auto shift = static_cast<int64_t>(offset.shift);
    if (shift == 0 || shift > largestShift || shift < -largestShift)
      return nullptr;
    return b.CreatePtrAdd(
        b.CreatePtrAdd(address->getPointerOperand(), offset.rest),
        b.getInt64(shift));
  });
}

/// After one correction the error is about 2^-24. A quotient of 11-bit numbers
/// is either a tie between two halves, or twice that far from one.
void shortenHalfDivisions(Module &module) {
  rewriteInstructions(module, [](Builder &b, Instruction &old) -> Value * {
    Value *x = nullptr, *y = nullptr;
    auto isWidenedHalf = [](Value *value) {
      auto *widening = dyn_cast<FPExtInst>(value);
      return widening && widening->getSrcTy()->isHalfTy() &&
             value->getType()->isFloatTy();
    };
    if (!old.getType()->isHalfTy() ||
        !match(&old, m_FPTrunc(m_FDiv(m_Value(x), m_Value(y)))) ||
        !isWidenedHalf(x) || !isWidenedHalf(y))
      return nullptr;
    Value *inverse = b.CreateIntrinsic(Intrinsic::nvvm_rcp_approx_ftz_f, y);
    Value *guess = b.CreateFMul(x, inverse);
    Value *rest = b.CreateFMA(b.CreateFNeg(y), guess, x);
    // A zero keeps its sign, and an infinity does not become a NaN.
    Value *isOff = b.CreateFCmpONE(rest, ConstantFP::getZero(x->getType()));
    return b.CreateFPTrunc(
        b.CreateSelect(isOff, b.CreateFMA(rest, inverse, guess), guess),
        old.getType());
  });
}

void widenNegations(Module &module) {
  rewriteInstructions(module, [](Builder &b, Instruction &old) -> Value * {
    Value *operand = nullptr;
    bool negates = match(&old, m_Neg(m_Value(operand)));
    if (!old.getType()->isIntegerTy(16) ||
        !(negates ||
          match(&old, m_Intrinsic<Intrinsic::abs>(m_Value(operand)))))
      return nullptr;
    // LLVM would narrow its own instructions again.
    Type *type = b.getInt32Ty();
    InlineAsm *wide =
        InlineAsm::get(FunctionType::get(type, type, false),
                       negates ? "neg.s32 $0, $1;" : "abs.s32 $0, $1;", "=r,r",
                       /*hasSideEffects=*/false);
    CallInst *call = b.CreateCall(wide, b.CreateSExt(operand, type));
    call->setDoesNotAccessMemory();
    return b.CreateTrunc(call, old.getType());
  });
}

void protectNegativeZeros(Module &module) {
  rewriteInstructions(module, [](Builder &b, Instruction &old) -> Value * {
    Value *condition = nullptr;
    const APFloat *taken = nullptr, *other = nullptr;
    if (!old.getType()->isFloatTy() ||
        !match(&old, m_Select(m_Value(condition), m_APFloat(taken),
                              m_APFloat(other))) ||
        !(taken->isNegZero() || other->isNegZero()))
      return nullptr;
    // LLVM would turn its own selection of bits back.
    Type *word = b.getInt32Ty();
    InlineAsm *select = InlineAsm::get(
        FunctionType::get(word, {word, word, b.getInt1Ty()}, false),
        "selp.b32 $0, $1, $2, $3;", "=r,r,r,b", /*hasSideEffects=*/false);
    CallInst *call =
        b.CreateCall(select, {b.getInt(taken->bitcastToAPInt()),
                              b.getInt(other->bitcastToAPInt()), condition});
    call->setDoesNotAccessMemory();
    return b.CreateBitCast(call, old.getType());
  });
}

} // namespace arrjit::target
