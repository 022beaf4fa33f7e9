#include "ExprExpander.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

using enum ExprKind;
using Int = arith::CmpIPredicate;
using Float = arith::CmpFPredicate;

/// The greatest constant power that is multiplied out.
constexpr int64_t greatestExponent = 8;

bool givesTruth(const Expr &expr) {
  if (expr.kind() == And || expr.kind() == Or || expr.kind() == Xor)
    return llvm::all_of(expr.operands(), givesTruth);
  return llvm::is_contained({Eq, Lt, Inside, FEq, FLt, AddOverflows,
                             SubOverflows, MulOverflows, PowOverflows},
                            expr.kind());
}

bool givesReal(ExprKind kind) {
  return kind >= FAdd &&
         !llvm::is_contained({FEq, FLt, FToInt, FToSingle, FToHalf}, kind);
}

Value remember(std::unordered_map<Expr, Value> &known, const Expr &expr,
               function_ref<Value()> compute) {
  if (auto found = known.find(expr); found != known.end())
    return found->second;
  Value value = compute();
  return known[expr] = value;
}

} // namespace

bool ExprExpander::canExpand(const Expr &expr, const TargetInfo &target) {
  bool can = true;
  if (expr.hasVariables())
    expr.walk([&](const Expr &part) {
      ExprKind kind = part.kind();
      if (!part.hasVariables())
        return;
      if (kind == Pow || kind == PowOverflows)
        can &= part.operands()[1].constant() >= 1 &&
               part.operands()[1].constant() <= greatestExponent;
      can &=
          !llvm::is_contained({DivMagic, DivShift, FFloorDiv, FToHalf}, kind) &&
          (kind < FAdd || target.hasFloat64);
    });
  return can;
}

Value ExprExpander::integer(int64_t value) {
  return constant(at, at.getI64IntegerAttr(value));
}
Value ExprExpander::number(double value) {
  return constant(at, at.getF64FloatAttr(value));
}

Value ExprExpander::pick(Value condition, Value a, Value b) {
  return at.createOrFold<arith::SelectOp>(condition, a, b);
}

Value ExprExpander::compare(Int predicate, Value a, Value b) {
  return at.createOrFold<arith::CmpIOp>(predicate, a, b);
}

Value ExprExpander::compare(Float predicate, Value a, Value b) {
  return arith::CmpFOp::create(at, predicate, a, b);
}

Value ExprExpander::word(const Expr &expr) {
  return remember(words, expr, [&] { return computeWord(expr); });
}

Value ExprExpander::truth(const Expr &expr) {
  return remember(truths, expr, [&] { return computeTruth(expr); });
}

Value ExprExpander::real(const Expr &expr) {
  return remember(reals, expr, [&] { return computeReal(expr); });
}

Value ExprExpander::as(Type type, const Expr &expr) {
  if (type.isF64())
    return real(expr);
  if (type.isF32() && expr.kind() == FToSingle && !isSymbolic(expr))
    return arith::TruncFOp::create(at, type, real(expr.operands()[0]));
  if (type.isInteger(1) && givesTruth(expr))
    return truth(expr);
  Value bits = word(expr);
  if (!type.isInteger(64))
    bits = at.createOrFold<arith::TruncIOp>(
        at.getIntegerType(type.getIntOrFloatBitWidth()), bits);
  return bits.getType() == type ? bits
                                : arith::BitcastOp::create(at, type, bits);
}

Value ExprExpander::quotient(const Expr &a, const Expr &b) {
  Value x = word(a), y = word(b);
  if (b.constant() > 0 && llvm::isPowerOf2_64(b.immediate(0)))
    return binary<arith::ShRSIOp>(x, integer(llvm::Log2_64(b.immediate(0))));
  Value none = integer(0);
  Value isSpecial = binary<arith::OrIOp>(compare(Int::eq, y, none),
                                         compare(Int::eq, y, integer(-1)));
  Value safe = pick(isSpecial, integer(1), y);
  Value truncated = binary<arith::DivSIOp>(x, safe);
  Value isRoundedUp = binary<arith::AndIOp>(
      compare(Int::ne, x, binary<arith::MulIOp>(truncated, safe)),
      compare(Int::slt, binary<arith::XOrIOp>(x, safe), none));
  Value floored = binary<arith::SubIOp>(
      truncated, arith::ExtUIOp::create(at, x.getType(), isRoundedUp));
  return pick(isSpecial, binary<arith::MulIOp>(x, y), floored);
}

/// A wrapped product is off by 2^64 or more, which even a float32 can tell.
Value ExprExpander::productOverflows(Value a, Value b) {
  auto roughly = [&](Value x) -> Value {
    return arith::SIToFPOp::create(at, at.getF32Type(), x);
  };
  Value left = roughly(a), estimate = binary<arith::MulFOp>(left, roughly(b));
  Value error = math::AbsFOp::create(
      at,
      binary<arith::SubFOp>(estimate, roughly(binary<arith::MulIOp>(a, b))));
  return compare(Float::OGT, error, constant(at, at.getF32FloatAttr(0x1p62F)));
}

/// Python's has the sign of the divisor.
Value ExprExpander::remainder(Value a, Value b) {
  Value rest =
            kernel::MathOp::create(at, a.getType(), "fmod", ValueRange{a, b}),
        none = number(0);
  Value isNegative = compare(Float::OLT, rest, none);
  Value differs =
      binary<arith::XOrIOp>(isNegative, compare(Float::OLT, b, none));
  Value moved = pick(differs, binary<arith::AddFOp>(rest, b), rest);
  Value signedZero = math::CopySignOp::create(at, none, b);
  return pick(compare(Float::OEQ, rest, none), signedZero, moved);
}

Value ExprExpander::saturate(Value x) {
  Value limit = number(0x1p63), none = number(0);
  Value fits = compare(Float::OLT, math::AbsFOp::create(at, x), limit);
  Value converted =
      arith::FPToSIOp::create(at, at.getI64Type(), pick(fits, x, none));
  Value isLow = compare(Float::OLE, x, number(-0x1p63));
  Value bounded = pick(isLow, integer(INT64_MIN), converted);
  Value isHigh = compare(Float::OGE, x, limit);
  return pick(isHigh, integer(INT64_MAX), bounded);
}

Value ExprExpander::computeWord(const Expr &expr) {
  Type type = at.getI64Type();
  if (expr.constant() || isSymbolic(expr))
    return at.createOrFold<kernel::ValueOp>(type, expr);
  if (Value leaf = leaves ? leaves(expr) : nullptr)
    return leaf;
  if (givesTruth(expr))
    return at.createOrFold<arith::ExtUIOp>(type, truth(expr));
  if (givesReal(expr.kind()))
    return arith::BitcastOp::create(at, type, real(expr));
  std::span<const Expr> x = expr.operands();
  auto reduce = [&]<typename Op>(std::type_identity<Op>) {
    Value total = word(x.front());
    for (const Expr &operand : x.subspan(1))
      total = binary<Op>(total, word(operand));
    return total;
  };
  switch (expr.kind()) {
  case Add:
    return reduce(std::type_identity<arith::AddIOp>());
  case Mul:
    return reduce(std::type_identity<arith::MulIOp>());
  case Min:
    return reduce(std::type_identity<arith::MinSIOp>());
  case Max:
    return reduce(std::type_identity<arith::MaxSIOp>());
  case And:
    return reduce(std::type_identity<arith::AndIOp>());
  case Or:
    return reduce(std::type_identity<arith::OrIOp>());
  case Xor:
    return reduce(std::type_identity<arith::XOrIOp>());
  case Div:
    return quotient(x[0], x[1]);
  case Shl:
  case Shr: {
    Value shifted = word(x[0]), count = word(x[1]);
    Value safe = binary<arith::MinUIOp>(count, integer(63));
    if (expr.kind() == Shr)
      return binary<arith::ShRSIOp>(shifted, safe);
    Value isSafe = compare(Int::eq, count, safe), none = integer(0);
    return pick(isSafe, binary<arith::ShLIOp>(shifted, safe), none);
  }
  case Pow: {
    Value base = word(x[0]), power = base;
    for (int64_t k = 1; k < x[1].immediate(0); ++k)
      power = binary<arith::MulIOp>(power, base);
    return power;
  }
  case Select: {
    Value condition = truth(x[0]), chosen = word(x[1]);
    return pick(condition, chosen, word(x[2]));
  }
  case FToInt:
    return saturate(real(x[0]));
  case FToSingle:
    return arith::ExtUIOp::create(
        at, type,
        arith::BitcastOp::create(at, at.getI32Type(),
                                 as(at.getF32Type(), expr)));
  default:
    throw Error(ErrorKind::Internal,
                "element code cannot compute " + expr.str());
  }
}

Value ExprExpander::computeTruth(const Expr &expr) {
  std::span<const Expr> x = expr.operands();
  if (expr.constant() || (isSymbolic(expr) && isSymbolic(ne(expr, 0))))
    return at.createOrFold<kernel::ValueOp>(at.getI1Type(), ne(expr, 0));
  if (expr.kind() == Select && x[1].is(1) && x[2].is(0))
    return truth(x[0]);
  if (!givesTruth(expr)) {
    Value value = word(expr);
    if (auto widened = value.getDefiningOp<arith::ExtUIOp>();
        widened && widened.getIn().getType().isInteger(1))
      return widened.getIn();
    return compare(Int::ne, value, integer(0));
  }
  ExprKind kind = expr.kind();
  if (kind == Eq && x[0].is(0)) {
    Value opposite = truth(x[1]);
    return binary<arith::XOrIOp>(opposite, constant(at, at.getBoolAttr(true)));
  }
  auto operand = [&](const Expr &each) {
    return kind == And || kind == Or || kind == Xor ? truth(each)
           : kind == FEq || kind == FLt             ? real(each)
                                                    : word(each);
  };
  Value a = operand(x.front()), b = operand(x.back());
  switch (kind) {
  case And:
    return binary<arith::AndIOp>(a, b);
  case Or:
    return binary<arith::OrIOp>(a, b);
  case Xor:
    return binary<arith::XOrIOp>(a, b);
  case Eq:
  case Lt:
    return compare(kind == Eq ? Int::eq : Int::slt, a, b);
  case Inside:
    return compare(Int::sge, a, integer(0));
  case FEq:
  case FLt:
    return compare(kind == FEq ? Float::OEQ : Float::OLT, a, b);
  case AddOverflows:
  case SubOverflows: {
    // The result has moved the wrong way.
    bool adds = kind == AddOverflows;
    Value hasFallen = compare(
        Int::slt,
        adds ? binary<arith::AddIOp>(a, b) : binary<arith::SubIOp>(a, b), a);
    return binary<arith::XOrIOp>(
        hasFallen, compare(adds ? Int::slt : Int::sgt, b, integer(0)));
  }
  case MulOverflows:
    return productOverflows(a, b);
  default: {
    Value any = constant(at, at.getBoolAttr(false)), power = a;
    for (int64_t k = 1; k < x[1].immediate(0); ++k) {
      any = binary<arith::OrIOp>(any, productOverflows(power, a));
      power = binary<arith::MulIOp>(power, a);
    }
    return any;
  }
  }
}

Value ExprExpander::computeReal(const Expr &expr) {
  Type type = at.getF64Type();
  std::span<const Expr> x = expr.operands();
  if (expr.constant() || isSymbolic(expr))
    return at.createOrFold<kernel::ValueOp>(type, expr);
  if (!givesReal(expr.kind())) {
    Value bits = word(expr);
    auto cast = bits.getDefiningOp<arith::BitcastOp>();
    return cast ? cast.getIn()
                : arith::BitcastOp::create(at, type, bits).getResult();
  }
  if (expr.kind() == FFromInt)
    return arith::SIToFPOp::create(at, type, word(x[0]));
  if (expr.kind() == FFromSingle)
    return arith::ExtFOp::create(at, type, as(at.getF32Type(), x[0]));
  Value a = real(x.front()), b = real(x.back());
  switch (expr.kind()) {
  case FAdd:
    return arith::AddFOp::create(at, a, b);
  case FSub:
    return arith::SubFOp::create(at, a, b);
  case FMul:
    return arith::MulFOp::create(at, a, b);
  case FDiv:
    return arith::DivFOp::create(at, a, b);
  case FMod:
    return remainder(a, b);
  case FPow:
    if (x[1] == Expr::real(2))
      return arith::MulFOp::create(at, a, a);
    return kernel::MathOp::create(at, type, "pow", ValueRange{a, b});
  case FFloor:
    return math::FloorOp::create(at, a);
  case FCeil:
    return math::CeilOp::create(at, a);
  case FRint:
    return math::RoundEvenOp::create(at, a);
  case FSqrt:
    return math::SqrtOp::create(at, a);
  default: // The rest are libm's names after an "f".
    return kernel::MathOp::create(
        at, type, StringRef(exprKindInfo(expr.kind()).spelling).drop_front(),
        a);
  }
}

} // namespace arrjit::array::loops
