// Kernels, and the functions of outlined loops.

#include "Patterns.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

using device::DeviceDialect;

/// `passthrough` has the attributes of the LLVM function, which back ends read.
void lowerFunction(FunctionOpInterface old, ArrayRef<Attribute> passthrough,
                   const Rewrite &r) {
  TypeConverter::SignatureConversion signature(old.getNumArguments());
  for (auto [number, type] : llvm::enumerate(old.getArgumentTypes()))
    signature.addInputs(number, r.types.convertType(type));
  auto function = r.create<LLVM::LLVMFuncOp>(
      old.getName(),
      LLVM::LLVMFunctionType::get(r.rewriter.getType<LLVM::LLVMVoidType>(),
                                  signature.getConvertedTypes()),
      old.isPrivate() ? LLVM::Linkage::Internal : LLVM::Linkage::External);
  function.setAlwaysInline(old->hasAttr(DeviceDialect::inlineName));
  if (!passthrough.empty())
    function.setPassthroughAttr(r.rewriter.getArrayAttr(passthrough));
  for (unsigned number = 0; number < old.getNumArguments(); ++number)
    if (Attribute noAlias = old.getArgAttr(number, DeviceDialect::noAliasName))
      function.setArgAttr(number, LLVM::LLVMDialect::getNoAliasAttrName(),
                          noAlias);
  r.rewriter.inlineRegionBefore(old.getFunctionBody(), function.getBody(),
                                function.end());
  r.rewriter.applySignatureConversion(&function.front(), signature, &r.types);
  r.rewriter.eraseOp(old);
}

Attribute numbered(const Rewrite &r, StringRef name, int64_t value) {
  return r.rewriter.getStrArrayAttr({name, std::to_string(value)});
}

void lower(func::FuncOp op, func::FuncOp::Adaptor, const Rewrite &r) {
  SmallVector<Attribute> passthrough;
  if (op->hasAttr(DeviceDialect::kernelName))
    passthrough.push_back(numbered(r, "arrjit-kernel", 0));
  if (op->hasAttr(DeviceDialect::outlinedLoopName))
    passthrough.push_back(r.rewriter.getStringAttr("arrjit-outlined-loop"));
  lowerFunction(op, passthrough, r);
}

void lower(gpu::GPUFuncOp op, gpu::GPUFuncOp::Adaptor, const Rewrite &r) {
  SmallVector<Attribute> passthrough = {
      numbered(r, "arrjit-kernel", op.getKnownBlockSize().value().front())};
  if (auto blocks =
          op->getAttrOfType<IntegerAttr>(DeviceDialect::minBlocksName))
    passthrough.push_back(numbered(r, "nvvm.minctasm", blocks.getInt()));
  lowerFunction(op, passthrough, r);
}

void lower(func::CallOp op, func::CallOp::Adaptor x, const Rewrite &r) {
  r.replace<LLVM::CallOp>(TypeRange(), op.getCalleeAttr(), x.getOperands());
}

void lower(func::ReturnOp, func::ReturnOp::Adaptor, const Rewrite &r) {
  r.replace<LLVM::ReturnOp>(ValueRange());
}

void lower(gpu::ReturnOp, gpu::ReturnOp::Adaptor, const Rewrite &r) {
  r.replace<LLVM::ReturnOp>(ValueRange());
}

} // namespace

void addFunctionPatterns(RewritePatternSet &patterns,
                         const LLVMTypeConverter &types) {
  addRule<func::FuncOp>(patterns, types, lower);
  addRule<gpu::GPUFuncOp>(patterns, types, lower);
  addRule<func::CallOp>(patterns, types, lower);
  addRule<func::ReturnOp>(patterns, types, lower);
  addRule<gpu::ReturnOp>(patterns, types, lower);
}

} // namespace arrjit::lowering
