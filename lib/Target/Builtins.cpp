#include "Builtins.h"

#include "arrjit/Target/Declarations.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace arrjit::target {

static void replace(Instruction &old, Value *replacement) {
  if (!replacement)
    return;
  if (!old.use_empty())
    old.replaceAllUsesWith(replacement);
  old.eraseFromParent();
}

void rewriteCalls(Module &module, StringRef prefix, CallRewrite rewrite) {
  SmallVector<Function *> callees;
  for (Function &function : module)
    if (function.isDeclaration() && function.getName().starts_with(prefix))
      callees.push_back(&function);

  for (Function *callee : callees) {
    for (User *user : to_vector(callee->users())) {
      auto *call = dyn_cast<CallInst>(user);
      if (!call || call->getCalledFunction() != callee)
        continue;
      Builder builder(call);
      replace(*call, rewrite(builder, *call));
    }
  }
  for (Function *callee : callees)
    if (callee->use_empty())
      callee->eraseFromParent();
}

void rewriteInstructions(
    Module &module, function_ref<Value *(Builder &, Instruction &)> rewrite) {
  for (Function &function : module) {
    for (Instruction &old : make_early_inc_range(instructions(function))) {
      Builder builder(&old);
      replace(old, rewrite(builder, old));
    }
  }
}

SmallVector<Type *> partTypes(Type *results) {
  return results->isStructTy() ? to_vector(results->subtypes())
                               : SmallVector<Type *>{results};
}

Value *partOf(Builder &builder, Value *results, unsigned k) {
  return results->getType()->isStructTy()
             ? builder.CreateExtractValue(results, k)
             : results;
}

Value *buildParts(Builder &builder, Type *results,
                  function_ref<Value *(unsigned, Type *)> build) {
  if (!results->isStructTy())
    return build(0, results);
  Value *packed = PoisonValue::get(results);
  for (unsigned k = 0; k < results->getStructNumElements(); ++k)
    packed = builder.CreateInsertValue(
        packed, build(k, results->getStructElementType(k)), k);
  return packed;
}

LanesCall::LanesCall(CallInst &call)
    : function(cast<Function>(call.getArgOperand(0))),
      mask(call.getArgOperand(1)), arguments(drop_begin(call.args(), 2)) {}

CallInst *LanesCall::callScalar(Builder &builder,
                                ArrayRef<Value *> lane) const {
  // The declaration says how the C ABI extends narrow integers.
  CallInst *call = builder.CreateCall(function, lane);
  call->setAttributes(
      function->getAttributes().removeFnAttributes(builder.getContext()));
  return call;
}

bool isMathFunction(StringRef name) {
  static constexpr StringLiteral names[] = {
      "acos",  "acosh",     "asin",   "asinh",     "atan",  "atan2", "atanh",
      "cbrt",  "cos",       "cosh",   "erf",       "erfc",  "exp",   "exp10",
      "exp2",  "expm1",     "fdim",   "fmax",      "fmin",  "fmod",  "hypot",
      "ilogb", "ldexp",     "lgamma", "log",       "log10", "log1p", "log2",
      "logb",  "nextafter", "pow",    "remainder", "round", "sin",   "sinh",
      "tan",   "tanh",      "tgamma"};
  return is_contained(names, name);
}

StringRef mathName(const CallInst &call) {
  StringRef name = call.getCalledFunction()->getName();
  return name.drop_front(mathPrefix.size()).split('.').first;
}

/// The first floating-point type in a signature, which selects the precision.
static Type *mathType(Type *result, ArrayRef<Value *> arguments) {
  for (Value *argument : arguments)
    if (argument->getType()->isFPOrFPVectorTy())
      return argument->getType();
  return result;
}

std::string libmName(const CallInst &call) {
  SmallVector<Value *> arguments(call.args());
  bool single =
      mathType(call.getType(), arguments)->getScalarType()->isFloatTy();
  return (mathName(call) + (single ? "f" : "")).str();
}

CallInst *callFunction(Builder &builder, const Twine &name, Type *result,
                       ArrayRef<Value *> arguments) {
  SmallVector<Type *> parameters;
  for (Value *argument : arguments)
    parameters.push_back(argument->getType());
  FunctionCallee callee =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          name.str(), FunctionType::get(result, parameters, false));
  cast<Function>(callee.getCallee())->setDoesNotThrow();
  return builder.CreateCall(callee, arguments);
}

CallInst *callMath(Builder &builder, StringRef name, Type *result,
                   ArrayRef<Value *> arguments) {
  Type *type = mathType(result, arguments);
  std::string suffix = "f" + std::to_string(type->getScalarSizeInBits());
  if (auto *vector = dyn_cast<FixedVectorType>(type))
    suffix = "v" + std::to_string(vector->getNumElements()) + suffix;
  CallInst *call = callFunction(builder, mathPrefix + name + "." + suffix,
                                result, arguments);
  call->getCalledFunction()->setDoesNotAccessMemory();
  call->getCalledFunction()->setWillReturn();
  return call;
}

void widenGammaFunctions(Module &module) {
  rewriteCalls(module, mathPrefix, [](Builder &b, CallInst &call) -> Value * {
    StringRef name = mathName(call);
    if ((name != "tgamma" && name != "lgamma") ||
        !call.getType()->getScalarType()->isFloatTy())
      return nullptr;
    Type *wide = call.getType()->getWithNewType(b.getDoubleTy());
    Value *argument = b.CreateFPExt(call.getArgOperand(0), wide);
    return b.CreateFPTrunc(callMath(b, name, wide, argument), call.getType());
  });
}

/// Multiplies by squaring for as long as nothing rounds. Gives whether that
/// held to the end, and the power.
static std::pair<Value *, Value *> multiplyExactly(Builder &b, Value *base,
                                                   Value *exponent) {
  Type *real = base->getType();
  auto number = [&](double value) { return ConstantFP::get(real, value); };
  auto abs = [&](Value *x) {
    return b.CreateUnaryIntrinsic(Intrinsic::fabs, x);
  };
  bool isSingle = real->isFloatTy();
  Value *size = abs(exponent);
  Value *isWhole = b.CreateAnd(
      b.CreateFCmpOEQ(b.CreateUnaryIntrinsic(Intrinsic::trunc, size), size),
      b.CreateFCmpOLT(size, number(isSingle ? 128 : 1024)));
  Value *count =
      b.CreateFPToUI(b.CreateSelect(isWhole, size, number(0)), b.getInt32Ty());

  BasicBlock *entry = b.GetInsertBlock();
  BasicBlock *done = entry->splitBasicBlock(b.GetInsertPoint());
  BasicBlock *loop =
      BasicBlock::Create(b.getContext(), "", entry->getParent(), done);
  entry->getTerminator()->eraseFromParent();
  b.SetInsertPoint(entry);
  b.CreateCondBr(isWhole, loop, done);

  auto phi = [&](Value *first) {
    PHINode *node = b.CreatePHI(first->getType(), 2);
    node->addIncoming(first, entry);
    return node;
  };
  // Below this, what a product loses could itself be lost.
  Value *smallest = number(isSingle ? 0x1p-78 : 0x1p-916);
  auto multiply = [&](Value *x, Value *y) {
    Value *product = b.CreateFMul(x, y);
    Value *lost = b.CreateFMA(x, y, b.CreateFNeg(product));
    return std::pair(product,
                     b.CreateAnd(b.CreateFCmpOEQ(lost, number(0)),
                                 b.CreateFCmpOGE(abs(product), smallest)));
  };
  b.SetInsertPoint(loop);
  PHINode *left = phi(count), *square = phi(base), *partial = phi(number(1));
  Value *isOdd = b.CreateIsNotNull(b.CreateAnd(left, 1));
  auto [power, isExact] =
      multiply(partial, b.CreateSelect(isOdd, square, number(1)));
  auto [nextSquare, squaresExactly] = multiply(square, square);
  Value *rest = b.CreateLShr(left, 1), *isLast = b.CreateIsNull(rest);
  left->addIncoming(rest, loop);
  square->addIncoming(nextSquare, loop);
  partial->addIncoming(power, loop);
  Value *succeeded = b.CreateAnd(isExact, isLast);
  b.CreateCondBr(b.CreateAnd({isExact, squaresExactly, b.CreateNot(isLast)}),
                 loop, done);

  b.SetInsertPoint(done, done->begin());
  PHINode *found = phi(b.getFalse()), *result = phi(number(1));
  found->addIncoming(succeeded, loop);
  result->addIncoming(power, loop);
  return {found, result};
}

void scaleSubnormalExp2(Module &module) {
  rewriteCalls(module, "arrjit.math.exp2.f32", [](Builder &b, CallInst &call) {
    Value *x = call.getArgOperand(0);
    auto number = [&](double value) {
      return ConstantFP::get(x->getType(), value);
    };
    Value *isTiny = b.CreateFCmpOLT(x, number(-126));
    Value *normal =
        b.CreateCall(call.getCalledFunction(),
                     b.CreateSelect(isTiny, b.CreateFAdd(x, number(32)), x));
    return b.CreateSelect(isTiny, b.CreateFMul(normal, number(0x1p-32)),
                          normal);
  });
}

void makeWholePowersExact(Module &module) {
  rewriteCalls(module, mathPrefix, [](Builder &b, CallInst &call) -> Value * {
    if (mathName(call) != "pow")
      return nullptr;
    Value *base = call.getArgOperand(0), *exponent = call.getArgOperand(1);
    auto *constant = dyn_cast<ConstantFP>(exponent);
    if (constant && !constant->getValue().isInteger())
      return nullptr;
    Type *real = call.getType();
    auto [isExact, power] = multiplyExactly(b, base, exponent);
    Value *isInverse = b.CreateFCmpOLT(exponent, ConstantFP::get(real, 0));
    power = b.CreateSelect(
        isInverse, b.CreateFDiv(ConstantFP::get(real, 1), power), power);
    return b.CreateSelect(isExact, power, b.Insert(call.clone()));
  });
}

unsigned groupSize(const Function &kernel) {
  unsigned size = 0;
  StringRef text = kernel.getFnAttribute(kernelAttribute).getValueAsString();
  if (text.getAsInteger(10, size) || size == 0)
    throw Error(ErrorKind::Internal,
                "kernel '" + kernel.getName().str() + "' has no group size");
  return size;
}

std::vector<plan::Import> importExternals(Module &module) {
  std::vector<plan::Import> imports;
  for (Function &function : module) {
    StringRef symbol = function.getName();
    if (!function.isDeclaration() || function.use_empty() ||
        !symbol.consume_front(externPrefix))
      continue;
    std::string name = symbol.str();
    function.setName(name);
    if (function.getName() != name)
      throw Error(ErrorKind::Link, "the external function '" + name +
                                       "' has the name of a generated one");
    function.addFnAttr(Attribute::NoBuiltin);
    imports.push_back({plan::Import::Kind::External, name, name});
  }
  return imports;
}

void scopeAtomicsToDevice(Module &module) {
  SyncScope::ID device = module.getContext().getOrInsertSyncScopeID("device");
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (instruction.isAtomic())
        setAtomicSyncScopeID(&instruction, device);
}

} // namespace arrjit::target

std::optional<arrjit::CallTypes> arrjit::typesOfMath(const std::string &name,
                                                     const std::string &real) {
  static constexpr StringLiteral binary[] = {"atan2",     "fdim", "fmax",
                                             "fmin",      "fmod", "hypot",
                                             "nextafter", "pow",  "remainder"};
  if (name == "half_to_float")
    return CallTypes{{"i16"}, {"f32"}};
  if (name == "float_to_half")
    return CallTypes{{real}, {"i16"}};
  if (!target::isMathFunction(name))
    return std::nullopt;
  CallTypes types{{real}, {name == "ilogb" ? "i32" : real}};
  if (name == "ldexp" || is_contained(binary, name))
    types.inputs.push_back(name == "ldexp" ? "i32" : real);
  return types;
}
