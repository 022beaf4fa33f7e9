// Linked code's calls of libm, which become those of each target's own library.

#include "Builtins.h"
#include "Link/Link.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace arrjit::target {
namespace {

Intrinsic::ID exactFunction(StringRef name) {
  return StringSwitch<Intrinsic::ID>(name)
      .Case("sqrt", Intrinsic::sqrt)
      .Case("fabs", Intrinsic::fabs)
      .Case("copysign", Intrinsic::copysign)
      .Case("floor", Intrinsic::floor)
      .Case("ceil", Intrinsic::ceil)
      .Case("trunc", Intrinsic::trunc)
      .Cases({"rint", "nearbyint"}, Intrinsic::roundeven)
      .Case("fma", Intrinsic::fma)
      .Case("fmin", Intrinsic::minnum)
      .Case("fmax", Intrinsic::maxnum)
      .Default(Intrinsic::not_intrinsic);
}

/// Both results of frexp, modf or sincos, or else nothing.
SmallVector<Value *, 2> computePair(Builder &b, StringRef name, Value *x) {
  Type *real = x->getType();
  if (name == "sincos")
    return {callMath(b, "sin", real, x), callMath(b, "cos", real, x)};
  if (name != "modf" && name != "frexp")
    return {};
  Value *zero = ConstantFP::getZero(real),
        *infinity = ConstantFP::getInfinity(real);
  Value *size = b.CreateUnaryIntrinsic(Intrinsic::fabs, x);
  if (name == "modf") {
    Value *whole = b.CreateUnaryIntrinsic(Intrinsic::trunc, x);
    Value *part = b.CreateSelect(b.CreateFCmpOEQ(size, infinity), zero,
                                 b.CreateFSub(x, whole));
    return {b.CreateCopySign(part, x), whole};
  }
  Value *exponent = b.CreateSelect(
      b.CreateAnd(b.CreateFCmpOGT(size, zero), b.CreateFCmpOLT(size, infinity)),
      b.CreateAdd(callMath(b, "ilogb", b.getInt32Ty(), x), b.getInt32(1)),
      b.getInt32(0));
  return {callMath(b, "ldexp", real, {x, b.CreateNeg(exponent)}), exponent};
}

/// An intrinsic gives a struct. C stores the last results through pointers.
Value *givePair(Builder &b, CallInst &call, ArrayRef<Value *> pair) {
  if (call.getType()->isStructTy())
    return buildParts(b, call.getType(),
                      [&](unsigned k, Type *) { return pair[k]; });
  for (auto [value, pointer] :
       zip(reverse(pair), reverse(drop_begin(call.args()))))
    b.CreateStore(value, pointer);
  return pair.front();
}

/// Turns a call of libm, or of an intrinsic for it, into what kernels call.
Value *rewriteMath(Builder &b, CallInst &call) {
  SmallVector<Value *> arguments(call.args());
  Type *real = arguments.empty() ? b.getVoidTy() : arguments[0]->getType();
  if (!real->getScalarType()->isFloatTy() &&
      !real->getScalarType()->isDoubleTy())
    return nullptr;
  StringRef name = call.getCalledFunction()->getName();
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  else if (real->isFloatTy() && !name.consume_back("f"))
    return nullptr;

  // Fusing is left to each compiler, but the targets must agree.
  if (name == "fmuladd")
    return b.CreateFAdd(b.CreateFMul(arguments[0], arguments[1]), arguments[2]);
  bool hasOutputs = all_of(drop_begin(arguments), [](Value *argument) {
    return argument->getType()->isPointerTy();
  });
  if (hasOutputs && !real->isVectorTy())
    if (SmallVector<Value *, 2> pair = computePair(b, name, arguments[0]);
        !pair.empty())
      return givePair(b, call, pair);
  if (is_contained<StringRef>({"lround", "llround", "lrint", "llrint"}, name) &&
      call.getType()->isIntegerTy())
    return b.CreateFPToSI(
        name.ends_with("round")
            ? callMath(b, "round", real, arguments)
            : b.CreateUnaryIntrinsic(Intrinsic::roundeven, arguments[0]),
        call.getType());
  if (name == "scalbn")
    name = "ldexp";
  if (Intrinsic::ID exact = exactFunction(name)) {
    bool fits = Intrinsic::getType(b.getContext(), exact, real) ==
                call.getFunctionType();
    return fits ? b.CreateIntrinsic(exact, real, arguments) : nullptr;
  }
  return isMathFunction(name) ? callMath(b, name, call.getType(), arguments)
                              : nullptr;
}

} // namespace

void useKernelMath(Module &library) {
  rewriteCalls(library, "", rewriteMath);
  rewriteInstructions(library, [](Builder &b, Instruction &old) -> Value * {
    if (old.getOpcode() != Instruction::FRem)
      return nullptr;
    return callMath(b, "fmod", old.getType(),
                    {old.getOperand(0), old.getOperand(1)});
  });
}

} // namespace arrjit::target
