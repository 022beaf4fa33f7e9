// A call spills every vector register, and libmvec goes lane by lane when one
// lane is special, as exp(-inf) is in a masked softmax. These call it only for
// a huge angle or quotient, and for the logarithm or power of what is not a
// positive normal number.

#include "CPU/InlineMath.h"

#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <cmath>
#include <numbers>

using namespace llvm;

namespace arrjit::target {
namespace {

/// Polynomials are near-minimax fits, from the constant term up.
struct Format {
  int fractionBits;
  int bias;
  /// (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2.
  ArrayRef<double> exp;
  /// (2 atanh(s) / s - 2) / s^2 in s^2, for |s| <= 3 - 2 sqrt(2).
  ArrayRef<double> log;
  /// (sin(r) / r - 1) / r^2 in r^2, for |r| <= pi / 2. It reaches 1 there.
  ArrayRef<double> sin;
  /// Each as a sum of ever smaller numbers of this format.
  ArrayRef<double> ln2, pi;
  /// From here on exp overflows, tanh is 1, and `pi` is too short.
  double hugeForExp, hugeForTanh, hugeAngle;
};

// NOLINTBEGIN(modernize-use-std-numbers): the parts are spelt alike.
constexpr double singleExp[] = {0.49999997, 0.16666546, 0.04166744, 0.008366254,
                                0.0013870279};
constexpr double singleLog[] = {0.66666687, 0.3998878, 0.2957995};
constexpr double singleSin[] = {-0.16666667, 0.008333333, -0.00019841052,
                                2.7533881e-06, -2.39e-08};
constexpr double singleLn2[] = {0.6931472, -1.9046542e-09};
constexpr double singlePi[] = {3.1415927, -8.742278e-08, -3.430249e-15};
constexpr Format float32{23,        127,      singleExp, singleLog, singleSin,
                         singleLn2, singlePi, 89,        10,        0x1p17};

constexpr double doubleExp[] = {0.5000000000000001,     0.16666666666666669,
                                0.04166666666662413,    0.008333333333330062,
                                0.0013888888917213717,  0.00019841269863053618,
                                2.4801521295954376e-05, 2.7557268459997064e-06,
                                2.7620088445409746e-07, 2.510038549551032e-08};
constexpr double doubleLog[] = {0.666666666666667,   0.39999999999899505,
                                0.28571428625975487, 0.2222221113479508,
                                0.18182889125261723, 0.15331721600556042,
                                0.14616449685043406};
constexpr double doubleSin[] = {-0.16666666666666666,    0.008333333333333316,
                                -0.00019841269841254955, 2.755731921915843e-06,
                                -2.5052107616384595e-08, 1.6058977272815506e-10,
                                -7.643969031052769e-13,  2.731428986122616e-15};
constexpr double doubleLn2[] = {0.6931471805599453, 2.3190468138462996e-17};
constexpr double doublePi[] = {3.141592653589793, 1.2246467991473532e-16,
                               -2.9947698097183397e-33};
constexpr Format float64{52,        1023,     doubleExp, doubleLog, doubleSin,
                         doubleLn2, doublePi, 710,       20,        0x1p23};
// NOLINTEND(modernize-use-std-numbers)

class Expander {
public:
  Expander(Builder &builder, Type *real, function_ref<Value *()> library)
      : b(builder), library(library), real(real),
        word(real->getWithNewType(b.getIntNTy(real->getScalarSizeInBits()))),
        format(real->getScalarType()->isFloatTy() ? float32 : float64),
        shifter(std::ldexp(1.5, format.fractionBits)) {}

  Value *exp(Value *x);
  Value *tanh(Value *x);
  Value *log(Value *x);
  Value *sinOrCos(Value *x, bool isCos);
  Value *fmod(Value *x, Value *y);
  Value *singlePow(Value *x, Value *y);

private:
  Value *number(double value) { return ConstantFP::get(real, value); }
  Value *bits(Value *x) { return b.CreateBitCast(x, word); }
  Value *fma(Value *x, Value *y, Value *z) { return b.CreateFMA(x, y, z); }
  Value *abs(Value *x) { return b.CreateUnaryIntrinsic(Intrinsic::fabs, x); }

  // Both keep a NaN.
  Value *atLeast(Value *x, double bound) {
    return b.CreateSelect(b.CreateFCmpOGT(number(bound), x), number(bound), x);
  }
  Value *atMost(Value *x, double bound) {
    return b.CreateSelect(b.CreateFCmpOLT(number(bound), x), number(bound), x);
  }

  /// From a biased exponent in the lowest bits of a word.
  Value *powerOfTwo(Value *biased) {
    return b.CreateBitCast(b.CreateShl(biased, format.fractionBits), real);
  }

  Value *subtractMultiple(Value *x, Value *n, ArrayRef<double> parts) {
    for (double part : parts)
      x = fma(n, number(-part), x);
    return x;
  }

  Value *logOfNormal(Value *x);
  Value *isNotPositiveNormal(Value *x);
  Value *unless(Value *isRare, Value *value);
  std::pair<Value *, Value *> reduceByLn2(Value *x, int offset);
  Value *polynomial(ArrayRef<double> coefficients, Value *x);

  Builder &b;
  function_ref<Value *()> library;
  Type *real;
  Type *word;
  const Format &format;
  /// Adding this rounds a small number to an integer, in the sum's lowest bits.
  double shifter;
};

/// Splits x into n ln(2) + r. Gives a word with n + offset in its lowest bits,
/// and r.
std::pair<Value *, Value *> Expander::reduceByLn2(Value *x, int offset) {
  Value *shifted =
      fma(x, number(std::numbers::log2e), number(shifter + offset));
  Value *n = b.CreateFSub(shifted, number(shifter + offset));
  return {bits(shifted), subtractMultiple(x, n, format.ln2)};
}

/// A long one goes two terms at a time, which halves the chain of steps.
Value *Expander::polynomial(ArrayRef<double> coefficients, Value *x) {
  Value *square = coefficients.size() > 5 ? b.CreateFMul(x, x) : nullptr;
  Value *sum = number(coefficients.consume_back());
  while (square && coefficients.size() > 2) {
    Value *odd = number(coefficients.consume_back());
    sum = fma(sum, square, fma(odd, x, number(coefficients.consume_back())));
  }
  for (double coefficient : reverse(coefficients))
    sum = fma(sum, x, number(coefficient));
  return sum;
}

/// Gives the library's result in the rare lanes, and `value` in the others.
Value *Expander::unless(Value *isRare, Value *value) {
  Value *anyIsRare = real->isVectorTy() ? b.CreateOrReduce(isRare) : isRare;
  BasicBlock *usual = b.GetInsertBlock();
  Instruction *after = &*b.GetInsertPoint();
  Instruction *rare = SplitBlockAndInsertIfThen(
      anyIsRare, after->getIterator(), /*Unreachable=*/false,
      MDBuilder(b.getContext()).createUnlikelyBranchWeights());
  b.SetInsertPoint(rare);
  Value *mended = b.CreateSelect(isRare, library(), value);
  b.SetInsertPoint(after);
  PHINode *result = b.CreatePHI(real, 2);
  result->addIncoming(value, usual);
  result->addIncoming(mended, rare->getParent());
  return result;
}

Value *Expander::exp(Value *x) {
  // At the lower end the factors below are zero, which spares the slow
  // multiplication that underflows.
  x = atMost(atLeast(x, -2 * format.bias * std::numbers::ln2),
             format.hugeForExp);
  auto [biased, r] = reduceByLn2(x, 2 * format.bias);
  Value *value =
      fma(fma(polynomial(format.exp, r), r, number(1)), r, number(1));
  // 2^n may be out of range, but two halves of it are not.
  Value *half = b.CreateLShr(biased, 1);
  value = b.CreateFMul(value, powerOfTwo(half));
  return b.CreateFMul(value, powerOfTwo(b.CreateSub(biased, half)));
}

/// expm1(2|x|) / (expm1(2|x|) + 2)
Value *Expander::tanh(Value *x) {
  Value *size = atMost(abs(x), format.hugeForTanh);
  auto [biased, r] = reduceByLn2(b.CreateFAdd(size, size), format.bias);
  Value *scale = powerOfTwo(biased);
  Value *square = b.CreateFMul(r, r);
  Value *rest = fma(polynomial(format.exp, r), square, r);
  Value *expm1 = fma(rest, scale, b.CreateFSub(scale, number(1)));
  return b.CreateCopySign(b.CreateFDiv(expm1, b.CreateFAdd(expm1, number(2))),
                          x);
}

/// With x = 2^n (1 + f) and s = f / (2 + f), it is n ln(2) + 2 atanh(s).
Value *Expander::logOfNormal(Value *x) {
  // This carries into the exponent from sqrt(2) on.
  Value *least = bits(number(std::numbers::sqrt2 / 2));
  Value *moved = b.CreateAdd(bits(x), b.CreateSub(bits(number(1)), least));
  Value *fraction =
      b.CreateAnd(moved, (uint64_t{1} << format.fractionBits) - 1);
  Value *f = b.CreateFSub(b.CreateBitCast(b.CreateAdd(fraction, least), real),
                          number(1));
  double unit = std::ldexp(1, format.fractionBits);
  Value *biased =
      b.CreateOr(b.CreateLShr(moved, format.fractionBits), bits(number(unit)));
  Value *minusN =
      b.CreateFSub(number(unit + format.bias), b.CreateBitCast(biased, real));

  // 2 s is f - s f, which leaves the largest term exact.
  Value *s = b.CreateFDiv(f, b.CreateFAdd(f, number(2)));
  Value *square = b.CreateFMul(s, s);
  Value *small = fma(polynomial(format.log, square), square, b.CreateFNeg(f));
  Value *value = fma(minusN, number(-format.ln2[1]), fma(s, small, f));
  return fma(minusN, number(-format.ln2[0]), value);
}

Value *Expander::isNotPositiveNormal(Value *x) {
  // As integers, the positive normal numbers are one range.
  Value *first = bits(number(std::ldexp(1, 1 - format.bias)));
  return b.CreateICmpUGE(b.CreateSub(bits(x), first),
                         b.CreateSub(bits(number(HUGE_VAL)), first));
}

Value *Expander::log(Value *x) {
  Value *value = logOfNormal(x);
  return unless(isNotPositiveNormal(x), value);
}

/// exp(y log(x)), with the bits to spare that float64 has.
Value *Expander::singlePow(Value *x, Value *y) {
  Expander wide(b, real->getWithNewType(b.getDoubleTy()), library);
  Value *logarithm = wide.logOfNormal(b.CreateFPExt(x, wide.real));
  // A base of zero is common, and so is kept from the library.
  Value *isZero = b.CreateIsNull(bits(x));
  logarithm = b.CreateSelect(isZero, wide.number(-HUGE_VAL), logarithm);
  Value *value = b.CreateFPTrunc(
      wide.exp(b.CreateFMul(logarithm, b.CreateFPExt(y, wide.real))), real);
  Value *isRare = b.CreateXor(isNotPositiveNormal(x), isZero);
  return unless(b.CreateOr(isRare, b.CreateFCmpUNO(value, value)), value);
}

/// With |x| = n pi + r, or half a turn less for cos, it is (-1)^n sin(r).
Value *Expander::sinOrCos(Value *x, bool isCos) {
  Value *size = abs(x), *inverse = number(std::numbers::inv_pi);
  Value *shifted =
      isCos ? b.CreateFAdd(fma(size, inverse, number(0.5)), number(shifter))
            : fma(size, inverse, number(shifter));
  Value *n = b.CreateFSub(shifted, number(shifter));
  Value *r = subtractMultiple(size, isCos ? b.CreateFSub(n, number(0.5)) : n,
                              format.pi);
  Value *square = b.CreateFMul(r, r);
  Value *value =
      fma(b.CreateFMul(polynomial(format.sin, square), square), r, r);
  // Rounding must not take it past 1, where arcsin would give NaN.
  value = atLeast(atMost(value, 1), -1);
  Value *sign = b.CreateShl(bits(shifted), real->getScalarSizeInBits() - 1);
  if (!isCos)
    sign = b.CreateXor(sign, b.CreateAnd(bits(x), bits(number(-0.0))));
  value = b.CreateBitCast(b.CreateXor(bits(value), sign), real);

  return unless(b.CreateFCmpOGE(size, number(format.hugeAngle)), value);
}

/// The rounded quotient is the true one's integer part, or one more. Either way
/// the remainder is a number of this format, so nothing else rounds.
Value *Expander::fmod(Value *x, Value *y) {
  Value *size = abs(x), *divisor = abs(y);
  Value *quotient = b.CreateFDiv(size, divisor);
  Value *whole = b.CreateUnaryIntrinsic(Intrinsic::trunc, quotient);
  Value *rest = fma(b.CreateFNeg(whole), divisor, size);
  rest = b.CreateSelect(b.CreateFCmpOLT(rest, number(0)),
                        b.CreateFAdd(rest, divisor), rest);
  Value *isHuge =
      b.CreateFCmpUGE(quotient, number(std::ldexp(1, format.fractionBits)));
  return unless(b.CreateOr(isHuge, b.CreateFCmpUNO(rest, rest)),
                b.CreateCopySign(rest, x));
}

} // namespace

Value *expandMath(Builder &builder, CallInst &call,
                  function_ref<Value *()> library) {
  Expander expander(builder, call.getType(), library);
  StringRef name = mathName(call);
  Value *x = call.getArgOperand(0);
  if (name == "exp")
    return expander.exp(x);
  if (name == "tanh")
    return expander.tanh(x);
  if (name == "log")
    return expander.log(x);
  if (name == "sin" || name == "cos")
    return expander.sinOrCos(x, name == "cos");
  if (name == "fmod")
    return expander.fmod(x, call.getArgOperand(1));
  if (name == "pow" && x->getType()->getScalarType()->isFloatTy())
    return expander.singlePow(x, call.getArgOperand(1));
  return library();
}

} // namespace arrjit::target
