// Conversions of float16, which kernels hold in an i16.

#include "Builtins.h"

#include <cmath>

using namespace llvm;

namespace arrjit::target {
namespace {

constexpr unsigned halfFractionBits = 10;
constexpr uint64_t halfBias = 15;
constexpr uint64_t halfSign = 0x8000;
constexpr uint64_t halfInfinity = 0x7c00;
constexpr uint64_t halfNaN = 0x7e00;
/// A subnormal float16 is its fraction times two to this power.
constexpr int halfUnitExponent = -24;

/// The wider side of a conversion: float or double, or a vector of them.
struct Format {
  explicit Format(Type *real)
      : real(real), bits(real->getScalarSizeInBits()),
        fractionBits(real->getFPMantissaWidth() - 1),
        bias((uint64_t{1} << (bits - fractionBits - 2)) - 1),
        word(real->getWithNewType(Type::getIntNTy(real->getContext(), bits))) {}

  Constant *constant(uint64_t value) const {
    return ConstantInt::get(word, value);
  }
  Constant *exponent(uint64_t biased) const {
    return constant(biased << fractionBits);
  }
  Constant *infinity() const { return exponent(2 * bias + 1); }

  Type *real;
  unsigned bits;
  unsigned fractionBits;
  uint64_t bias;
  Type *word;
};

Value *widenByHand(Builder &b, Value *half, const Format &to) {
  Value *word = b.CreateZExt(half, to.word);
  Value *magnitude = b.CreateAnd(word, halfSign - 1);
  Value *moved = b.CreateShl(magnitude, to.fractionBits - halfFractionBits);
  Value *normal = b.CreateAdd(moved, to.exponent(to.bias - halfBias));
  Value *subnormal =
      b.CreateFMul(b.CreateSIToFP(magnitude, to.real),
                   ConstantFP::get(to.real, std::ldexp(1.0, halfUnitExponent)));

  Value *result = b.CreateSelect(
      b.CreateICmpULT(magnitude, to.constant(1 << halfFractionBits)),
      b.CreateBitCast(subnormal, to.word), normal);
  result = b.CreateSelect(b.CreateICmpULT(magnitude, to.constant(halfInfinity)),
                          result, b.CreateOr(moved, to.infinity()));
  Value *sign = b.CreateShl(b.CreateAnd(word, halfSign), to.bits - 16);
  return b.CreateBitCast(b.CreateOr(result, sign), to.real);
}

Value *narrowByHand(Builder &b, Value *value, Type *half) {
  Format from(value->getType());
  Value *word = b.CreateBitCast(value, from.word);
  Value *magnitude = b.CreateAnd(word, ~uint64_t{0} >> (65 - from.bits));

  // Rounds to nearest even. A carry runs on into the exponent, as it should.
  unsigned dropped = from.fractionBits - halfFractionBits;
  Value *normal = b.CreateSub(magnitude, from.exponent(from.bias - halfBias));
  normal = b.CreateAdd(normal, from.constant((1ULL << (dropped - 1)) - 1));
  normal = b.CreateAdd(normal, b.CreateAnd(b.CreateLShr(word, dropped), 1));
  normal = b.CreateLShr(normal, dropped);

  // Adding a number whose last place is the subnormals' unit rounds to it.
  Value *shifter =
      from.exponent(from.bias + from.fractionBits + halfUnitExponent);
  Value *sum = b.CreateFAdd(b.CreateBitCast(magnitude, from.real),
                            b.CreateBitCast(shifter, from.real));
  Value *subnormal = b.CreateSub(b.CreateBitCast(sum, from.word), shifter);

  auto below = [&](uint64_t biased) {
    return b.CreateICmpULT(magnitude, from.exponent(biased));
  };
  Value *result =
      b.CreateSelect(b.CreateICmpUGT(magnitude, from.infinity()),
                     from.constant(halfNaN), from.constant(halfInfinity));
  result = b.CreateSelect(below(from.bias + halfBias + 1), normal, result);
  result = b.CreateSelect(below(from.bias - halfBias + 1), subnormal, result);
  Value *sign = b.CreateAnd(b.CreateLShr(word, from.bits - 16), halfSign);
  return b.CreateTrunc(b.CreateOr(result, sign), half);
}

Value *widen(Builder &b, Value *half, Type *real, bool hasInstructions) {
  if (!hasInstructions)
    return widenByHand(b, half, Format(real));
  return b.CreateFPExt(
      b.CreateBitCast(half, real->getWithNewType(b.getHalfTy())), real);
}

Value *narrow(Builder &b, Value *value, Type *half, bool hasInstructions) {
  // F16C starts from float, and a double must not be rounded twice.
  if (!hasInstructions || !value->getType()->getScalarType()->isFloatTy())
    return narrowByHand(b, value, half);
  return b.CreateBitCast(
      b.CreateFPTrunc(value, half->getWithNewType(b.getHalfTy())), half);
}

} // namespace

void lowerHalfConversions(Module &module, bool hasInstructions) {
  rewriteCalls(module, mathPrefix, [&](Builder &b, CallInst &call) -> Value * {
    if (mathName(call) == "half_to_float")
      return widen(b, call.getArgOperand(0), call.getType(), hasInstructions);
    if (mathName(call) == "float_to_half")
      return narrow(b, call.getArgOperand(0), call.getType(), hasInstructions);
    return nullptr;
  });
}

} // namespace arrjit::target
