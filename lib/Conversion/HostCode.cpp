#include "HostCode.h"

#include "arrjit/Conversion/KernelToLLVM.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

Value computeFloatOp(Code &code, ExprKind op, ValueRange operands) {
  Type word = code.getI64Type();
  Value x = code.bitcast(operands.front(), code.getF64Type());
  Value y = code.bitcast(operands.back(), code.getF64Type());
  auto bits = [&](Value real) { return code.bitcast(real, word); };
  switch (op) {
  case ExprKind::FAdd:
    return bits(arith::AddFOp::create(code, x, y));
  case ExprKind::FSub:
    return bits(arith::SubFOp::create(code, x, y));
  case ExprKind::FMul:
    return bits(arith::MulFOp::create(code, x, y));
  case ExprKind::FDiv:
    return bits(arith::DivFOp::create(code, x, y));
  case ExprKind::FEq:
  case ExprKind::FLt:
    return code.resize(arith::CmpFOp::create(code,
                                             op == ExprKind::FEq
                                                 ? arith::CmpFPredicate::OEQ
                                                 : arith::CmpFPredicate::OLT,
                                             x, y),
                       word);
  case ExprKind::FFloor:
    return bits(math::FloorOp::create(code, x));
  case ExprKind::FCeil:
    return bits(math::CeilOp::create(code, x));
  case ExprKind::FRint:
    return bits(math::RoundEvenOp::create(code, x));
  case ExprKind::FSqrt:
    return bits(math::SqrtOp::create(code, x));
  case ExprKind::FFromInt:
    return bits(arith::SIToFPOp::create(code, x.getType(), operands.front()));
  case ExprKind::FToInt:
    return code.call("llvm.fptosi.sat.i64.f64", word, x, /*pure=*/true);
  case ExprKind::FToSingle: {
    Value single = arith::TruncFOp::create(code, code.getF32Type(), x);
    return code.resize(code.bitcast(single, code.getI32Type()), word, false);
  }
  case ExprKind::FFromSingle: {
    Value low = code.resize(operands.front(), code.getI32Type());
    return bits(arith::ExtFOp::create(code, x.getType(),
                                      code.bitcast(low, code.getF32Type())));
  }
  default:
    return code.call("arrjit_host_op", word,
                     {code.integer(static_cast<int64_t>(op), word),
                      operands.front(), operands.back()},
                     /*pure=*/true);
  }
}

} // namespace

Value floorQuotient(Code &code, Value x, Value y) {
  Type type = scalarTypeOf(x);
  Value isSpecial = code.bitOr(code.equal(y, 0), code.equal(y, -1));
  Value safe = code.select(isSpecial, code.integer(1, type), y);
  Value truncated = code.binary<arith::DivSIOp>(x, safe);
  Value roundedUp = code.both(
      code.negate(code.equal(code.sub(x, code.mul(truncated, safe)), 0)),
      code.less(code.bitXor(x, safe), code.zero(type)));
  Value floored = code.sub(truncated, code.resize(roundedUp, type));
  return code.select(isSpecial, code.mul(x, y), floored);
}

Value emitOperation(Code &code, ExprKind op, ValueRange operands) {
  Type word = code.getI64Type();
  Value a = operands.front(), b = operands.back();
  auto signOf = [&](Value bits) { return code.shiftRight(bits, 63); };
  switch (op) {
  case ExprKind::Div:
    return floorQuotient(code, a, b);
  case ExprKind::Min:
    return code.min(a, b);
  case ExprKind::Max:
    return code.max(a, b);
  case ExprKind::And:
    return code.bitAnd(a, b);
  case ExprKind::Or:
    return code.bitOr(a, b);
  case ExprKind::Xor:
    return code.bitXor(a, b);
  case ExprKind::Shl:
    return code.select(code.equal(code.bitAnd(b, -64), 0),
                       code.shiftLeft(a, code.bitAnd(b, 63)), code.zero(word));
  case ExprKind::Shr:
    return code.binary<arith::ShRSIOp>(a, code.binary<arith::MinUIOp>(b, 63));
  case ExprKind::Eq:
    return code.resize(code.compare(arith::CmpIPredicate::eq, a, b), word);
  case ExprKind::Lt:
    return code.resize(code.less(a, b), word);
  case ExprKind::Inside:
    return code.bitXor(signOf(a), 1);
  case ExprKind::Select:
    return code.select(code.equal(a, 0), b, operands[1]);
  case ExprKind::AddOverflows: {
    Value sum = code.add(a, b);
    return signOf(code.bitAnd(code.bitXor(sum, a), code.bitXor(sum, b)));
  }
  case ExprKind::SubOverflows:
    return signOf(
        code.bitAnd(code.bitXor(a, b), code.bitXor(a, code.sub(a, b))));
  case ExprKind::MulOverflows: {
    auto pair = LLVM::LLVMStructType::getLiteral(code.getContext(),
                                                 {word, code.getI1Type()});
    Value product = LLVM::SMulWithOverflowOp::create(code, pair, a, b);
    return code.resize(LLVM::ExtractValueOp::create(code, product, 1), word);
  }
  default:
    return computeFloatOp(code, op, operands);
  }
}

} // namespace arrjit::lowering

bool arrjit::canComputeInNest(ExprKind op, const TargetInfo &target) {
  using enum ExprKind;
  if (!target.isGPU())
    return true;
  if (llvm::is_contained({Pow, PowOverflows, MulOverflows, DivMagic, DivShift,
                          FFloorDiv, FMod, FPow, FExp, FLog, FSin, FCos,
                          FToHalf},
                         op))
    return false;
  return op < FAdd || target.hasFloat64;
}
