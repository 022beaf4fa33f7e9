#include "arrjit/Dialect/Kernel/IR/Utils.h"
#include "arrjit/Dialect/Kernel/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/AttrTypeSubElements.h"

using namespace mlir;

namespace arrjit::kernel {

#define GEN_PASS_DEF_LOWERHALVES
#include "arrjit/Dialect/Kernel/Transforms/Passes.h.inc"

namespace {

bool isHalf(Type type) { return isa<Float16Type, BFloat16Type>(type); }

Value word(ImplicitLocOpBuilder &at, int64_t bits) {
  return arith::ConstantIntOp::create(at, bits, 32);
}

Value widen(ImplicitLocOpBuilder &at, Value half) {
  if (half.getType().isF16())
    return MathOp::create(at, at.getF32Type(), "half_to_float", half);
  Value low = arith::ExtUIOp::create(at, at.getI32Type(), half);
  Value bits = arith::ShLIOp::create(at, low, word(at, 16));
  return arith::BitcastOp::create(at, at.getF32Type(), bits);
}

/// Rounds to nearest even. A NaN stays one, whichever bits of it are dropped.
Value narrow(ImplicitLocOpBuilder &at, Value single, Type half) {
  if (half.isF16())
    return MathOp::create(at, at.getI16Type(), "float_to_half", single);
  Value bits = arith::BitcastOp::create(at, at.getI32Type(), single);
  Value high = arith::ShRUIOp::create(at, bits, word(at, 16));
  Value biased = arith::AddIOp::create(at, bits, word(at, 0x7fff));
  Value isOdd = arith::AndIOp::create(at, high, word(at, 1));
  Value tiedToEven = arith::AddIOp::create(at, biased, isOdd);
  Value rounded = arith::ShRUIOp::create(at, tiedToEven, word(at, 16));
  Value quiet = arith::OrIOp::create(at, high, word(at, 0x40));
  Value isNaN =
      arith::CmpFOp::create(at, arith::CmpFPredicate::UNE, single, single);
  Value chosen = arith::SelectOp::create(at, isNaN, quiet, rounded);
  return arith::TruncIOp::create(at, at.getI16Type(), chosen);
}

/// What replaces a conversion, or null for an op that only changes its types.
Value lower(Operation *op) {
  ImplicitLocOpBuilder at(op->getLoc(), op);
  if (isa<arith::BitcastOp>(op))
    return op->getOperand(0);
  if (isa<arith::ExtFOp>(op) && op->getResult(0).getType().isF32())
    return widen(at, op->getOperand(0));
  if (isa<arith::TruncFOp>(op) && op->getOperand(0).getType().isF32())
    return narrow(at, op->getOperand(0), op->getResult(0).getType());
  if (isa<arith::ConstantOp, arith::SelectOp>(op) ||
      (isa<KernelDialect, scf::SCFDialect>(op->getDialect()) &&
       !isa<MathOp, CallOp>(op)))
    return nullptr;
  throw Error(ErrorKind::Type,
              "'" + op->getName().getStringRef().str() +
                  "' cannot work on a 16-bit float: convert it to and from f32",
              sourceLocation(op->getLoc()));
}

void lowerHalves(GridOp grid) {
  SmallVector<Operation *> ops;
  grid.walk([&](Operation *op) {
    if (llvm::any_of(op->getOperandTypes(), isHalf) ||
        llvm::any_of(op->getResultTypes(), isHalf))
      ops.push_back(op);
  });
  if (ops.empty())
    return;
  // Users go first, so that each still sees the types of its operands.
  for (Operation *op : llvm::reverse(ops)) {
    if (Value replacement = lower(op)) {
      op->replaceAllUsesWith(ValueRange(replacement));
      op->erase();
    }
  }
  Type storage = IntegerType::get(grid.getContext(), 16);
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](FloatType type) -> Type { return isHalf(type) ? storage : type; });
  replacer.addReplacement([&](FloatAttr constant) -> Attribute {
    if (!isHalf(constant.getType()))
      return constant;
    return IntegerAttr::get(storage, constant.getValue().bitcastToAPInt());
  });
  replacer.recursivelyReplaceElementsIn(grid, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  removeRedundancy(grid);
}

struct LowerHalves : impl::LowerHalvesBase<LowerHalves> {
  void run(array::ProgramOp program, ShapeEnvironment &) override {
    program.walk(lowerHalves);
  }
};

} // namespace
} // namespace arrjit::kernel
