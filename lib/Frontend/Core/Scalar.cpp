#include "Inserter.h"
#include "Types.h"

#include "arrjit/Dialect/Kernel/IR/Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

namespace arrjit::frontend {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using FloatTest = arith::CmpFPredicate;
using IntegerTest = arith::CmpIPredicate;

/// The operands, with each literal made a constant of the others' kind.
Scalars resolve(Scalars operands) {
  Scalar model = *llvm::find_if(
      operands, [](const Scalar &operand) { return operand.handle; });
  for (Scalar &operand : operands)
    if (!operand.handle)
      operand = like(model, operand.literal);
  return operands;
}

template <typename OnFloat, typename OnSigned = OnFloat,
          typename OnUnsigned = OnSigned>
Scalar binary(const Scalar &a, const Scalar &b) {
  Scalars x = resolve({a, b});
  ScalarKind kind = x[0].kind;
  Inserter at(*x[0].builder);
  if (isFloat(kind))
    return at.emit<OnFloat>(kind, unwrap(x[0]), unwrap(x[1]));
  if (isSigned(kind))
    return at.emit<OnSigned>(kind, unwrap(x[0]), unwrap(x[1]));
  return at.emit<OnUnsigned>(kind, unwrap(x[0]), unwrap(x[1]));
}

Scalar compare(const Scalar &a, const Scalar &b, FloatTest onFloat,
               IntegerTest onSigned, IntegerTest onUnsigned) {
  Scalars x = resolve({a, b});
  Inserter at(*x[0].builder);
  if (isFloat(x[0].kind))
    return at.emit<arith::CmpFOp>(ScalarKind::Bool, onFloat, unwrap(x[0]),
                                  unwrap(x[1]));
  return at.emit<arith::CmpIOp>(ScalarKind::Bool,
                                isSigned(x[0].kind) ? onSigned : onUnsigned,
                                unwrap(x[0]), unwrap(x[1]));
}

template <typename Op> Scalar unary(const Scalar &a) {
  return Inserter(*a.builder).emit<Op>(a.kind, unwrap(a));
}

template <typename Op> Scalar conversion(const Scalar &a, ScalarKind kind) {
  Inserter at(*a.builder);
  return at.emit<Op>(kind, at.typeOf(kind), unwrap(a));
}

/// Upstream would fold a round trip away, though it makes a NaN quiet.
template <typename Op> Scalar halfConversion(const Scalar &a, ScalarKind kind) {
  if (std::optional<double> constant = a.real())
    return a.builder->value(floatBits(*constant, kind), kind);
  Inserter at(*a.builder);
  return at.wrap(Op::create(at, at.location, at.typeOf(kind), unwrap(a)), kind);
}

} // namespace

std::optional<int64_t> Scalar::integer() const {
  if (llvm::APFloat half(0.0);
      isHalf(kind) && matchPattern(unwrap(*this), mlir::m_ConstantFloat(&half)))
    return half.bitcastToAPInt().getZExtValue();
  llvm::APInt value;
  if (!handle || !matchPattern(unwrap(*this), mlir::m_ConstantInt(&value)))
    return std::nullopt;
  return isSigned(kind) ? value.getSExtValue()
                        : static_cast<int64_t>(value.getZExtValue());
}

std::optional<double> Scalar::real() const {
  if (auto bits = integer(); bits && isHalf(kind))
    return floatValue(*bits, kind);
  llvm::APFloat value(0.0);
  if (!handle || !matchPattern(unwrap(*this), mlir::m_ConstantFloat(&value)))
    return std::nullopt;
  return value.convertToDouble();
}

Scalar operator+(const Scalar &a, const Scalar &b) {
  return binary<arith::AddFOp, arith::AddIOp>(a, b);
}
Scalar operator-(const Scalar &a, const Scalar &b) {
  return binary<arith::SubFOp, arith::SubIOp>(a, b);
}
Scalar operator*(const Scalar &a, const Scalar &b) {
  return binary<arith::MulFOp, arith::MulIOp>(a, b);
}
Scalar operator/(const Scalar &a, const Scalar &b) {
  return binary<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(a, b);
}
Scalar operator%(const Scalar &a, const Scalar &b) {
  if (isFloat((a.handle ? a : b).kind))
    return libm("fmod", {a, b});
  return binary<arith::RemSIOp, arith::RemSIOp, arith::RemUIOp>(a, b);
}
Scalar operator&(const Scalar &a, const Scalar &b) {
  return binary<arith::AndIOp>(a, b);
}
Scalar operator|(const Scalar &a, const Scalar &b) {
  return binary<arith::OrIOp>(a, b);
}
Scalar operator^(const Scalar &a, const Scalar &b) {
  return binary<arith::XOrIOp>(a, b);
}
Scalar operator<<(const Scalar &a, const Scalar &b) {
  return binary<arith::ShLIOp>(a, b);
}
Scalar operator>>(const Scalar &a, const Scalar &b) {
  return binary<arith::ShRSIOp, arith::ShRSIOp, arith::ShRUIOp>(a, b);
}
Scalar operator-(const Scalar &a) {
  return isFloat(a.kind) ? unary<arith::NegFOp>(a) : 0 - a;
}
Scalar operator~(const Scalar &a) { return a ^ -1; }

Scalar operator==(const Scalar &a, const Scalar &b) {
  return compare(a, b, FloatTest::OEQ, IntegerTest::eq, IntegerTest::eq);
}
Scalar operator!=(const Scalar &a, const Scalar &b) {
  return compare(a, b, FloatTest::UNE, IntegerTest::ne, IntegerTest::ne);
}
Scalar operator<(const Scalar &a, const Scalar &b) {
  return compare(a, b, FloatTest::OLT, IntegerTest::slt, IntegerTest::ult);
}
Scalar operator<=(const Scalar &a, const Scalar &b) {
  return compare(a, b, FloatTest::OLE, IntegerTest::sle, IntegerTest::ule);
}
Scalar operator>(const Scalar &a, const Scalar &b) {
  return compare(a, b, FloatTest::OGT, IntegerTest::sgt, IntegerTest::ugt);
}
Scalar operator>=(const Scalar &a, const Scalar &b) {
  return compare(a, b, FloatTest::OGE, IntegerTest::sge, IntegerTest::uge);
}

Scalar select(const Scalar &condition, const Scalar &a, const Scalar &b) {
  Scalars x = resolve({a, b});
  if (x[0].integer() && x[0].integer() == x[1].integer())
    return x[0];
  if (x[0].kind == ScalarKind::Bool && x[0].isFalse() && x[1].isTrue())
    return ~condition;
  return Inserter(*condition.builder)
      .emit<arith::SelectOp>(x[0].kind, unwrap(condition), unwrap(x[0]),
                             unwrap(x[1]));
}

Scalar smaller(const Scalar &a, const Scalar &b) {
  return binary<arith::MinSIOp>(a, b);
}

Scalar larger(const Scalar &a, const Scalar &b) {
  return binary<arith::MaxSIOp>(a, b);
}

Scalar assumeWithin(const Scalar &x, const Scalar &low, const Scalar &high) {
  if (x.integer())
    return x;
  Inserter at(*x.builder);
  mlir::Operation *below =
      arith::MinSIOp::create(at, at.location, unwrap(x), unwrap(high));
  mlir::Operation *within =
      arith::MaxSIOp::create(at, at.location, below->getResult(0), unwrap(low));
  for (mlir::Operation *op : {below, within})
    op->setDiscardableAttr(array::assumedAttrName, at.getUnitAttr());
  return at.wrap(within->getResult(0), x.kind);
}

Scalar like(const Scalar &model, double value) {
  return model.builder->value(isFloat(model.kind) ? floatBits(value, model.kind)
                                                  : static_cast<int64_t>(value),
                              model.kind);
}

Scalar bitcast(const Scalar &a, ScalarKind kind) {
  if (a.kind == kind || (!isFloat(a.kind) && !isFloat(kind)))
    return {*a.builder, a.handle, kind};
  return conversion<arith::BitcastOp>(a, kind);
}

Scalar convert(const Scalar &a, ScalarKind kind) {
  unsigned from = bitWidth(a.kind), to = bitWidth(kind);
  if (isFloat(a.kind) != isFloat(kind)) {
    if (isFloat(kind))
      return isSigned(a.kind) ? conversion<arith::SIToFPOp>(a, kind)
                              : conversion<arith::UIToFPOp>(a, kind);
    return isSigned(kind) ? conversion<arith::FPToSIOp>(a, kind)
                          : conversion<arith::FPToUIOp>(a, kind);
  }
  if (from == to)
    return bitcast(a, kind);
  if (isHalf(a.kind))
    return halfConversion<arith::ExtFOp>(a, kind);
  if (isHalf(kind))
    return halfConversion<arith::TruncFOp>(a, kind);
  if (isFloat(kind))
    return from < to ? conversion<arith::ExtFOp>(a, kind)
                     : conversion<arith::TruncFOp>(a, kind);
  if (from > to)
    return conversion<arith::TruncIOp>(a, kind);
  return isSigned(a.kind) ? conversion<arith::ExtSIOp>(a, kind)
                          : conversion<arith::ExtUIOp>(a, kind);
}

Scalar exact(Exact function, const Scalars &operands) {
  Scalars x = resolve(operands);
  switch (function) {
  case Exact::Sqrt:
    return unary<math::SqrtOp>(x[0]);
  case Exact::Abs:
    return unary<math::AbsFOp>(x[0]);
  case Exact::CopySign:
    return binary<math::CopySignOp>(x[0], x[1]);
  case Exact::Floor:
    return unary<math::FloorOp>(x[0]);
  case Exact::Ceil:
    return unary<math::CeilOp>(x[0]);
  case Exact::Trunc:
    return unary<math::TruncOp>(x[0]);
  case Exact::RoundEven:
    return unary<math::RoundEvenOp>(x[0]);
  case Exact::PopCount:
    return unary<math::CtPopOp>(x[0]);
  case Exact::Fma:
    break;
  }
  return Inserter(*x[0].builder)
      .emit<math::FmaOp>(x[0].kind, unwrap(x[0]), unwrap(x[1]), unwrap(x[2]));
}

Scalar addContracting(const Scalar &a, const Scalar &b) {
  return Inserter(*a.builder)
      .emit<arith::AddFOp>(a.kind, unwrap(a), unwrap(b),
                           arith::FastMathFlags::contract);
}

Scalar libm(std::string_view function, const Scalars &operands,
            std::optional<ScalarKind> result) {
  Scalars x = resolve(operands);
  ScalarKind kind = result.value_or(x[0].kind);
  Inserter at(*x[0].builder);
  return at.wrap(kernel::MathOp::create(at, at.location, at.typeOf(kind),
                                        llvm::StringRef(function), unwrap(x)),
                 kind);
}

} // namespace arrjit::frontend
