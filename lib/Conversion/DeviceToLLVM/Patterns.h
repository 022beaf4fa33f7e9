// The parts of convert-device-to-llvm.

#ifndef ARRJIT_LIB_CONVERSION_DEVICETOLLVM_PATTERNS_H
#define ARRJIT_LIB_CONVERSION_DEVICETOLLVM_PATTERNS_H

#include "arrjit/Dialect/Device/IR/Device.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Transforms/DialectConversion.h"

namespace arrjit::lowering {

void addMemoryPatterns(mlir::RewritePatternSet &patterns,
                       const mlir::LLVMTypeConverter &types);
void addCallPatterns(mlir::RewritePatternSet &patterns,
                     const mlir::LLVMTypeConverter &types);
void addFunctionPatterns(mlir::RewritePatternSet &patterns,
                         const mlir::LLVMTypeConverter &types);
void addGPUPatterns(mlir::RewritePatternSet &patterns,
                    const mlir::LLVMTypeConverter &types);
void addMatrixPatterns(mlir::RewritePatternSet &patterns,
                       const mlir::LLVMTypeConverter &types);

/// Makes each `device.poll` call the runtime now and then, and return when that
/// says to stop. Structured control flow cannot say so, so this comes last.
void expandPolls(mlir::LLVM::LLVMFuncOp function);

/// What a rule needs to replace one op.
struct Rewrite {
  /// The LLVM type of the op's one result.
  mlir::Type resultType() const {
    return types.convertType(op->getResult(0).getType());
  }
  template <typename OpT, typename... Arguments>
  OpT create(Arguments &&...arguments) const {
    return OpT::create(rewriter, op->getLoc(),
                       std::forward<Arguments>(arguments)...);
  }
  template <typename OpT, typename... Arguments>
  OpT replace(Arguments &&...arguments) const {
    return rewriter.replaceOpWithNewOp<OpT>(
        op, std::forward<Arguments>(arguments)...);
  }
  mlir::Value integer(int64_t value, unsigned bits) const {
    return create<mlir::LLVM::ConstantOp>(rewriter.getIntegerType(bits), value);
  }

  mlir::Operation *op;
  mlir::ConversionPatternRewriter &rewriter;
  const mlir::TypeConverter &types;
};

/// Adds a pattern that always applies.
template <typename OpT>
void addRule(mlir::RewritePatternSet &patterns,
             const mlir::TypeConverter &types,
             void (*rule)(OpT, typename OpT::Adaptor, const Rewrite &)) {
  struct Pattern final : mlir::OpConversionPattern<OpT> {
    using mlir::OpConversionPattern<OpT>::OpConversionPattern;
    mlir::LogicalResult
    matchAndRewrite(OpT op, typename OpT::Adaptor adaptor,
                    mlir::ConversionPatternRewriter &rewriter) const override {
      apply(op, adaptor, {op, rewriter, *this->getTypeConverter()});
      return mlir::success();
    }
    void (*apply)(OpT, typename OpT::Adaptor, const Rewrite &) = nullptr;
  };
  auto pattern = std::make_unique<Pattern>(types, patterns.getContext());
  pattern->apply = rule;
  patterns.add(std::move(pattern));
}

enum class Effects : uint8_t {
  None,
  /// It touches only the runtime's own memory, so loads may still leave a loop.
  Inaccessible,
  Any,
};

/// Declares a function in the module around `user`, unless it has been. A null
/// `result` is void.
mlir::LLVM::LLVMFuncOp declare(mlir::Operation *user, llvm::StringRef name,
                               mlir::Type result, mlir::TypeRange parameters,
                               Effects effects);
/// Declares it and calls it.
mlir::LLVM::CallOp call(const Rewrite &r, llvm::StringRef name,
                        mlir::Type result, mlir::ValueRange arguments,
                        Effects effects);

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_DEVICETOLLVM_PATTERNS_H
