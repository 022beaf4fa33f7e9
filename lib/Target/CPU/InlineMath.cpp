// A call spills every vector register, and libmvec goes lane by lane when one
// lane is special, as exp(-inf) is in a masked softmax. These do neither.

#include "CPU/InlineMath.h"

#include <numbers>

using namespace llvm;

namespace arrjit::target {
namespace {

/// (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2, from the constant term up: a
/// minimax fit for the relative error of expm1.
constexpr float expCoefficients[] = {0.49999997F, 0.16666546F, 0.04166744F,
                                     0.008366254F, 0.0013870279F};

constexpr float ln2 = std::numbers::ln2_v<float>;
constexpr auto ln2Remainder = static_cast<float>(std::numbers::ln2 - ln2);
constexpr int fractionBits = 23;
constexpr int bias = 127;
/// Adding this rounds a small number to an integer, in the sum's lowest bits.
constexpr float shifter = 3 << (fractionBits - 1);

class Expander {
public:
  Expander(Builder &builder, Type *real)
      : b(builder), real(real), word(real->getWithNewType(b.getInt32Ty())) {}

  Value *exp(Value *x) {
    // At the lower end the factors below are zero, which spares the slow
    // multiplication that underflows. The upper end overflows.
    x = atMost(atLeast(x, -2 * bias * ln2), 89);
    auto [biased, r] = reduce(x, 2 * bias);
    Value *value = fma(fma(polynomial(r), r, number(1)), r, number(1));
    // 2^n may be no float32, but two halves of it are.
    Value *half = b.CreateLShr(biased, 1);
    value = b.CreateFMul(value, powerOfTwo(half));
    return b.CreateFMul(value, powerOfTwo(b.CreateSub(biased, half)));
  }

  /// expm1(2|x|) / (expm1(2|x|) + 2), which is 1 from about 9 on.
  Value *tanh(Value *x) {
    Value *size = atMost(b.CreateUnaryIntrinsic(Intrinsic::fabs, x), 10);
    auto [biased, r] = reduce(b.CreateFAdd(size, size), bias);
    Value *scale = powerOfTwo(biased);
    Value *square = b.CreateFMul(r, r);
    Value *rest = fma(polynomial(r), square, r);
    Value *expm1 = fma(rest, scale, b.CreateFSub(scale, number(1)));
    return b.CreateCopySign(b.CreateFDiv(expm1, b.CreateFAdd(expm1, number(2))),
                            x);
  }

private:
  Value *number(float value) { return ConstantFP::get(real, value); }
  Value *fma(Value *x, Value *y, Value *z) { return b.CreateFMA(x, y, z); }

  // Both keep a NaN.
  Value *atLeast(Value *x, float bound) {
    return b.CreateSelect(b.CreateFCmpOGT(number(bound), x), number(bound), x);
  }
  Value *atMost(Value *x, float bound) {
    return b.CreateSelect(b.CreateFCmpOLT(number(bound), x), number(bound), x);
  }

  /// From a biased exponent in the lowest bits of a word.
  Value *powerOfTwo(Value *biased) {
    return b.CreateBitCast(b.CreateShl(biased, fractionBits), real);
  }

  /// Splits x into n ln(2) + r. Gives a word with n + offset in its lowest
  /// bits, and r.
  std::pair<Value *, Value *> reduce(Value *x, float offset) {
    Value *shifted =
        fma(x, number(std::numbers::log2e_v<float>), number(shifter + offset));
    Value *n = b.CreateFSub(shifted, number(shifter + offset));
    Value *r = fma(n, number(-ln2Remainder), fma(n, number(-ln2), x));
    return {b.CreateBitCast(shifted, word), r};
  }

  /// (exp(r) - 1 - r) / r^2
  Value *polynomial(Value *r) {
    ArrayRef<float> coefficients = expCoefficients;
    Value *sum = number(coefficients.back());
    for (float coefficient : reverse(coefficients.drop_back()))
      sum = fma(sum, r, number(coefficient));
    return sum;
  }

  Builder &b;
  Type *real;
  Type *word;
};

} // namespace

Value *expandMath(Builder &builder, CallInst &call) {
  if (!call.getType()->getScalarType()->isFloatTy())
    return nullptr;
  Expander expander(builder, call.getType());
  StringRef name = mathName(call);
  if (name == "exp")
    return expander.exp(call.getArgOperand(0));
  if (name == "tanh")
    return expander.tanh(call.getArgOperand(0));
  return nullptr;
}

} // namespace arrjit::target
