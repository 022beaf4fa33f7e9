// Intrinsics, and calls of the math library, of C functions and of the runtime.

#include "Patterns.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

Value emitIntrinsic(const Rewrite &r, device::Intrinsic kind, ValueRange x) {
  Type type = r.resultType();
  switch (kind) {
  case device::Intrinsic::ByteSwap:
    return r.create<LLVM::ByteSwapOp>(x[0]);
  case device::Intrinsic::MultiplyAdd:
    return r.create<LLVM::FMulAddOp>(x[0], x[1], x[2]);
  case device::Intrinsic::SaturatingAdd:
    return r.create<LLVM::SAddSat>(x[0], x[1]);
  case device::Intrinsic::SaturatingToInt:
    return r
        .create<LLVM::CallIntrinsicOp>(
            type, r.rewriter.getStringAttr("llvm.fptosi.sat"), x)
        .getResult(0);
  case device::Intrinsic::MultiplyOverflows: {
    auto pair = LLVM::LLVMStructType::getLiteral(type.getContext(),
                                                 {x[0].getType(), type});
    Value product = r.create<LLVM::SMulWithOverflowOp>(pair, x[0], x[1]);
    return r.create<LLVM::ExtractValueOp>(product, ArrayRef<int64_t>{1});
  }
  case device::Intrinsic::MaskBits:
    return r.create<LLVM::BitcastOp>(type, x[0]);
  }
  llvm_unreachable("the cases are complete");
}

void lower(device::IntrinsicOp op, device::IntrinsicOp::Adaptor x,
           const Rewrite &r) {
  r.rewriter.replaceOp(op, emitIntrinsic(r, op.getKind(), x.getInputs()));
}

/// Such as "v8f32".
std::string suffixOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  std::string text =
      vector ? "v" + std::to_string(vector.getNumElements()) : "";
  llvm::raw_string_ostream(text) << getElementTypeOrSelf(type);
  return text;
}

void lower(device::MathOp op, device::MathOp::Adaptor x, const Rewrite &r) {
  std::string name = "arrjit.math." + op.getFunction().str() + "." +
                     suffixOf(x.getInputs().front().getType());
  r.rewriter.replaceOp(
      op, call(r, name, r.resultType(), x.getInputs(), Effects::None));
}

/// Null for no results, and a struct for several.
Type packedType(ArrayRef<Type> types) {
  if (types.size() > 1)
    return LLVM::LLVMStructType::getLiteral(types.front().getContext(), types);
  return types.empty() ? Type() : types.front();
}

SmallVector<Type> scalarTypes(TypeRange types) {
  return llvm::map_to_vector(
      types, [](Type type) { return getElementTypeOrSelf(type); });
}

void lower(device::CallOp op, device::CallOp::Adaptor x, const Rewrite &r) {
  // A program may give one function two prototypes.
  std::string name = op.getFunction().str() + "." +
                     llvm::utohexstr(llvm::xxh3_64bits(op.getPrototype()));
  LLVM::LLVMFuncOp callee = declare(
      op, "arrjit.call." + name, packedType(scalarTypes(op.getResultTypes())),
      scalarTypes(x.getInputs().getTypes()), Effects::Any);
  callee.setPassthroughAttr(r.rewriter.getArrayAttr(
      r.rewriter.getStrArrayAttr({"arrjit-prototype", op.getPrototype()})));

  LLVM::CallOp made;
  if (Value mask = x.getMask()) {
    SmallVector<Value> arguments = {r.create<LLVM::AddressOfOp>(callee), mask};
    llvm::append_range(arguments, x.getInputs());
    made = call(r,
                "arrjit.lanes." + name + "." +
                    std::to_string(op.getMask().getType().getNumElements()),
                packedType(llvm::to_vector(op.getResultTypes())), arguments,
                Effects::Any);
  } else {
    made = r.create<LLVM::CallOp>(callee, x.getInputs());
  }
  if (op.getNumResults() <= 1)
    return r.rewriter.replaceOp(op, made);
  SmallVector<Value> results;
  for (int64_t k = 0; k < op.getNumResults(); ++k)
    results.push_back(
        r.create<LLVM::ExtractValueOp>(made.getResult(), ArrayRef(k)));
  r.rewriter.replaceOp(op, results);
}

void lower(device::EvaluateOp op, device::EvaluateOp::Adaptor x,
           const Rewrite &r) {
  r.rewriter.replaceOp(op, call(r, "arrjit_host_op", r.resultType(),
                                x.getOperands(), Effects::None));
}

void lower(device::LaunchOp op, device::LaunchOp::Adaptor x, const Rewrite &r) {
  auto pointer = r.rewriter.getType<LLVM::LLVMPointerType>();
  Value kernel, parameters = x.getParameters();
  if (parameters)
    kernel = r.create<LLVM::AddressOfOp>(pointer, op.getKernelAttr());
  else
    kernel = parameters = r.create<LLVM::ZeroOp>(pointer);
  r.rewriter.replaceOp(
      op, call(r, "arrjit_launch", r.resultType(),
               {kernel, parameters, x.getUnits(), x.getGrain()}, Effects::Any));
}

void lower(device::YieldOp op, device::YieldOp::Adaptor, const Rewrite &r) {
  r.rewriter.replaceOp(op, call(r, "arrjit_yield", nullptr, {}, Effects::Any));
}

} // namespace

void addCallPatterns(RewritePatternSet &patterns,
                     const LLVMTypeConverter &types) {
  addRule<device::IntrinsicOp>(patterns, types, lower);
  addRule<device::MathOp>(patterns, types, lower);
  addRule<device::CallOp>(patterns, types, lower);
  addRule<device::EvaluateOp>(patterns, types, lower);
  addRule<device::LaunchOp>(patterns, types, lower);
  addRule<device::YieldOp>(patterns, types, lower);
}

LLVM::LLVMFuncOp declare(Operation *user, StringRef name, Type result,
                         TypeRange parameters, Effects effects) {
  Operation *module = SymbolTable::getNearestSymbolTable(user);
  if (Operation *known = SymbolTable::lookupSymbolIn(module, name))
    return cast<LLVM::LLVMFuncOp>(known);
  OpBuilder at = OpBuilder::atBlockBegin(&module->getRegion(0).front());
  auto declared = LLVM::LLVMFuncOp::create(
      at, user->getLoc(), name,
      LLVM::LLVMFunctionType::get(result ? result
                                         : at.getType<LLVM::LLVMVoidType>(),
                                  llvm::to_vector(parameters)));
  declared.setNoUnwind(true);
  declared.setWillReturn(effects != Effects::Inaccessible);
  if (effects == Effects::Any)
    return declared;
  auto none = LLVM::ModRefInfo::NoModRef;
  auto own = effects == Effects::None ? none : LLVM::ModRefInfo::ModRef;
  declared.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
      at.getContext(), none, none, own, none, none, none));
  return declared;
}

LLVM::CallOp call(const Rewrite &r, StringRef name, Type result,
                  ValueRange arguments, Effects effects) {
  return r.create<LLVM::CallOp>(
      declare(r.op, name, result, arguments.getTypes(), effects), arguments);
}

} // namespace arrjit::lowering
