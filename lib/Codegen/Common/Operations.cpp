#include "Common/Operations.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace arrjit::codegen {
namespace {

Value emitFloatOperation(VectorBuilder &builder, ExprKind op,
                         ValueRange operands) {
  Type word = builder.getI64Type();
  Value x = builder.bitcast(operands.front(), builder.getF64Type());
  Value y = builder.bitcast(operands.back(), builder.getF64Type());
  auto bits = [&](Value real) { return builder.bitcast(real, word); };
  switch (op) {
  case ExprKind::FAdd:
    return bits(arith::AddFOp::create(builder, x, y));
  case ExprKind::FSub:
    return bits(arith::SubFOp::create(builder, x, y));
  case ExprKind::FMul:
    return bits(arith::MulFOp::create(builder, x, y));
  case ExprKind::FDiv:
    return bits(arith::DivFOp::create(builder, x, y));
  case ExprKind::FEq:
  case ExprKind::FLt:
    return builder.resize(arith::CmpFOp::create(builder,
                                                op == ExprKind::FEq
                                                    ? arith::CmpFPredicate::OEQ
                                                    : arith::CmpFPredicate::OLT,
                                                x, y),
                          word);
  case ExprKind::FFloor:
    return bits(math::FloorOp::create(builder, x));
  case ExprKind::FCeil:
    return bits(math::CeilOp::create(builder, x));
  case ExprKind::FRint:
    return bits(math::RoundEvenOp::create(builder, x));
  case ExprKind::FSqrt:
    return bits(math::SqrtOp::create(builder, x));
  case ExprKind::FFromInt:
    return bits(
        arith::SIToFPOp::create(builder, x.getType(), operands.front()));
  case ExprKind::FToInt:
    return builder.intrinsic(device::Intrinsic::SaturatingToInt, word, x);
  case ExprKind::FToSingle: {
    Value single = arith::TruncFOp::create(builder, builder.getF32Type(), x);
    return builder.resize(builder.bitcast(single, builder.getI32Type()), word,
                          false);
  }
  case ExprKind::FFromSingle: {
    Value low = builder.resize(operands.front(), builder.getI32Type());
    return bits(arith::ExtFOp::create(
        builder, x.getType(), builder.bitcast(low, builder.getF32Type())));
  }
  default:
    return device::EvaluateOp::create(
        builder, builder.integer(static_cast<int64_t>(op), word),
        operands.front(), operands.back());
  }
}

} // namespace

Value floorQuotient(VectorBuilder &builder, Value x, Value y) {
  Type type = scalarTypeOf(x);
  Value isSpecial = builder.bitOr(builder.equal(y, 0), builder.equal(y, -1));
  Value safe = builder.select(isSpecial, builder.integer(1, type), y);
  Value truncated = builder.binary<arith::DivSIOp>(x, safe);
  Value roundedUp =
      builder.both(builder.negate(builder.equal(
                       builder.sub(x, builder.mul(truncated, safe)), 0)),
                   builder.less(builder.bitXor(x, safe), builder.zero(type)));
  Value floored = builder.sub(truncated, builder.resize(roundedUp, type));
  return builder.select(isSpecial, builder.mul(x, y), floored);
}

Value vectorQuotient(VectorBuilder &builder, Value x, Value y, bool isSigned) {
  Type integer = scalarTypeOf(x);
  // For one divisor of bytes, (x + 1) * (0xffff / y) >> 16 is exact. It is
  // multiplied by a byte at a time, to stay in lanes of 16 bits.
  if (integer.isInteger(8) && !isSigned && widthOf(y) == 1) {
    Type half = builder.getI16Type();
    Value inverse = builder.binary<arith::DivUIOp>(
        builder.integer(0xffff, half),
        builder.max(builder.resize(y, half, false), 1));
    Value above = builder.add(builder.resize(x, half, false), 1);
    Value high = builder.mul(above, builder.shiftRight(inverse, 8)),
          low = builder.mul(above, builder.bitAnd(inverse, 0xff));
    return builder.resize(
        builder.shiftRight(builder.add(high, builder.shiftRight(low, 8)), 8),
        integer);
  }
  // Half a unit further from zero, the dividend gives a quotient that is
  // farther from any integer than the roundings can move it.
  bool isShort = integer.getIntOrFloatBitWidth() <= 16;
  Type real = isShort ? builder.getF32Type() : builder.getF64Type();
  auto toReal = [&](Value value) -> Value {
    Type type = laneType(real, widthOf(value));
    if (isSigned)
      return arith::SIToFPOp::create(builder, type, value);
    return arith::UIToFPOp::create(builder, type, value);
  };
  Value dividend = toReal(x),
        half = builder.constant(builder.getFloatAttr(real, 0.5));
  if (isSigned)
    half = builder.binary<math::CopySignOp>(half, dividend);
  Value quotient = builder.binary<arith::MulFOp>(
      builder.binary<arith::AddFOp>(dividend, half),
      builder.binary<arith::DivFOp>(
          builder.constant(builder.getFloatAttr(real, 1)), toReal(y)));
  Type words = laneType(builder.getI32Type(), widthOf(quotient));
  if (isSigned || isShort)
    return builder.resize(arith::FPToSIOp::create(builder, words, quotient),
                          integer);
  return arith::FPToUIOp::create(builder, words, quotient);
}

void emitReport(VectorBuilder &builder, const kernel::RecordLayout &layout,
                Value record, Value rank, ValueRange values) {
  Type word = builder.getIntegerType(layout.wordBits);
  auto number = [&](int64_t value) {
    return builder.integer(value, builder.getI64Type());
  };
  auto raise = [&](Value offset, Value to) {
    Value old = device::AtomicOp::create(
        builder, word, device::AtomicKind::UnsignedMax,
        builder.offsetBy(record, offset), builder.resize(to, word));
    return builder.resize(old, builder.getI64Type(), /*isSigned=*/false);
  };
  Value tag = builder.sub(number(layout.rankLimit()), rank);
  builder.when(builder.less(raise(number(0), tag), tag), [&] {
    Value above = builder.shiftLeft(tag, layout.pieceBits);
    builder.loop(number(0), number(layout.pieces()), 1, [&](Value piece) {
      Value shift = builder.mul(piece, layout.pieceBits);
      Value place = builder.mul(piece, layout.wordBits / 8);
      for (int64_t k = 0; k < std::ssize(values); ++k)
        raise(builder.add(place, layout.offsetOf(k)),
              builder.bitOr(above,
                            builder.bitAnd(builder.shiftRight(values[k], shift),
                                           layout.pieceMask())));
    });
  });
}

Value isOvertaken(VectorBuilder &builder, const kernel::RecordLayout &layout,
                  Value record, Value rank) {
  Type word = builder.getI64Type();
  Value tag = device::LoadOp::create(
      builder, builder.getIntegerType(layout.wordBits), record,
      layout.wordBits / 8, device::AccessKind::Volatile);
  return builder.less(
      builder.sub(builder.integer(layout.rankLimit(), word),
                  builder.resize(tag, word, /*isSigned=*/false)),
      rank);
}

Value emitOperation(VectorBuilder &builder, ExprKind op, ValueRange operands) {
  Type word = builder.getI64Type();
  Value a = operands.front(), b = operands.back();
  auto signOf = [&](Value bits) { return builder.shiftRight(bits, 63); };
  switch (op) {
  case ExprKind::Div:
    return floorQuotient(builder, a, b);
  case ExprKind::Min:
    return builder.min(a, b);
  case ExprKind::Max:
    return builder.max(a, b);
  case ExprKind::And:
    return builder.bitAnd(a, b);
  case ExprKind::Or:
    return builder.bitOr(a, b);
  case ExprKind::Xor:
    return builder.bitXor(a, b);
  case ExprKind::Shl:
    return builder.select(builder.equal(builder.bitAnd(b, -64), 0),
                          builder.shiftLeft(a, builder.bitAnd(b, 63)),
                          builder.zero(word));
  case ExprKind::Shr:
    return builder.binary<arith::ShRSIOp>(
        a, builder.binary<arith::MinUIOp>(b, 63));
  case ExprKind::Eq:
    return builder.resize(builder.compare(arith::CmpIPredicate::eq, a, b),
                          word);
  case ExprKind::Lt:
    return builder.resize(builder.less(a, b), word);
  case ExprKind::Inside:
    return builder.bitXor(signOf(a), 1);
  case ExprKind::Select:
    return builder.select(builder.equal(a, 0), b, operands[1]);
  case ExprKind::AddOverflows: {
    Value sum = builder.add(a, b);
    return signOf(
        builder.bitAnd(builder.bitXor(sum, a), builder.bitXor(sum, b)));
  }
  case ExprKind::SubOverflows:
    return signOf(builder.bitAnd(builder.bitXor(a, b),
                                 builder.bitXor(a, builder.sub(a, b))));
  case ExprKind::MulOverflows:
    return builder.resize(
        builder.intrinsic(device::Intrinsic::MultiplyOverflows,
                          builder.getI1Type(), {a, b}),
        word);
  default:
    return emitFloatOperation(builder, op, operands);
  }
}

} // namespace arrjit::codegen
