#include "HostCode.h"

#include "arrjit/Conversion/KernelToLLVM.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

Value computeFloatOp(Code &code, HostOp op, ValueRange operands) {
  Type word = code.getI64Type();
  Value x = code.bitcast(operands.front(), code.getF64Type());
  Value y = code.bitcast(operands.back(), code.getF64Type());
  auto bits = [&](Value real) { return code.bitcast(real, word); };
  switch (op) {
  case HostOp::FAdd:
    return bits(arith::AddFOp::create(code, x, y));
  case HostOp::FSub:
    return bits(arith::SubFOp::create(code, x, y));
  case HostOp::FMul:
    return bits(arith::MulFOp::create(code, x, y));
  case HostOp::FDiv:
    return bits(arith::DivFOp::create(code, x, y));
  case HostOp::FEq:
  case HostOp::FLt:
    return code.resize(arith::CmpFOp::create(code,
                                             op == HostOp::FEq
                                                 ? arith::CmpFPredicate::OEQ
                                                 : arith::CmpFPredicate::OLT,
                                             x, y),
                       word);
  case HostOp::FFloor:
    return bits(math::FloorOp::create(code, x));
  case HostOp::FCeil:
    return bits(math::CeilOp::create(code, x));
  case HostOp::FRint:
    return bits(math::RoundEvenOp::create(code, x));
  case HostOp::FSqrt:
    return bits(math::SqrtOp::create(code, x));
  case HostOp::FFromInt:
    return bits(arith::SIToFPOp::create(code, x.getType(), operands.front()));
  case HostOp::FToInt:
    return code.call("llvm.fptosi.sat.i64.f64", word, x, /*pure=*/true);
  case HostOp::FToSingle: {
    Value single = arith::TruncFOp::create(code, code.getF32Type(), x);
    return code.resize(code.bitcast(single, code.getI32Type()), word, false);
  }
  case HostOp::FFromSingle: {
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

Value computeHostOp(Code &code, HostOp op, ValueRange operands) {
  Type word = code.getI64Type();
  Value a = operands.front(), b = operands.back();
  auto signOf = [&](Value bits) { return code.shiftRight(bits, 63); };
  switch (op) {
  case HostOp::Div:
    return floorQuotient(code, a, b);
  case HostOp::Min:
    return code.min(a, b);
  case HostOp::Max:
    return code.max(a, b);
  case HostOp::And:
    return code.bitAnd(a, b);
  case HostOp::Or:
    return code.bitOr(a, b);
  case HostOp::Xor:
    return code.bitXor(a, b);
  case HostOp::Shl:
    return code.select(code.equal(code.bitAnd(b, -64), 0),
                       code.shiftLeft(a, code.bitAnd(b, 63)), code.zero(word));
  case HostOp::Shr:
    return code.binary<arith::ShRSIOp>(a, code.binary<arith::MinUIOp>(b, 63));
  case HostOp::Eq:
    return code.resize(code.compare(arith::CmpIPredicate::eq, a, b), word);
  case HostOp::Lt:
    return code.resize(code.less(a, b), word);
  case HostOp::Inside:
    return code.bitXor(signOf(a), 1);
  case HostOp::Select:
    return code.select(code.equal(a, 0), b, operands[1]);
  case HostOp::AddOverflows: {
    Value sum = code.add(a, b);
    return signOf(code.bitAnd(code.bitXor(sum, a), code.bitXor(sum, b)));
  }
  case HostOp::SubOverflows:
    return signOf(
        code.bitAnd(code.bitXor(a, b), code.bitXor(a, code.sub(a, b))));
  case HostOp::MulOverflows: {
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

bool arrjit::canComputeInNest(HostOp op, const TargetInfo &target) {
  using enum HostOp;
  if (!target.isGPU())
    return true;
  if (llvm::is_contained({Pow, PowOverflows, MulOverflows, DivMagic, DivShift,
                          FFloorDiv, FMod, FPow, FExp, FLog, FSin, FCos,
                          FToHalf},
                         op))
    return false;
  return op < FAdd || target.hasFloat64;
}
