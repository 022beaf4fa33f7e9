#include "SPIRV/OpenCL.h"
#include "Builtins.h"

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

} // namespace

void lowerToOpenCLBuiltins(Module &module) {
  lowerHalfConversions(module, /*hasInstructions=*/false);
  rewriteCalls(module, mathPrefix, lowerMath);
  rewriteCalls(module, "llvm.cttz.", lowerTrailingZeros);
  for (StringRef hint : {"llvm.lifetime.", "llvm.assume",
                         "llvm.experimental.noalias.scope.decl"})
    rewriteCalls(module, hint, [](Builder &, CallInst &call) { return &call; });
}

} // namespace arrjit::target
