// Python's operators on its own bool, int, float and complex.

#include "HostMath.h"
#include "Numbers.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <bit>
#include <cmath>

namespace arrjit::limits {
/// Of an integer that is computed from literals.
constexpr unsigned integerBits = 16384;
} // namespace arrjit::limits

namespace arrjit::frontend {

const Message integerOverflow = {
    ErrorKind::Overflow,
    "integer arithmetic on a run-time value must stay within an int64"};
const Message floatOverflow = {ErrorKind::Overflow,
                               "the result is too large for a float"};
const Message divisionByZero = {ErrorKind::ZeroDivision, "division by zero"};
const Message negativeShift = {ErrorKind::Value, "negative shift count"};
const Message zeroToNegative = {ErrorKind::ZeroDivision,
                                "zero to a negative power"};
const Message complexPower = {ErrorKind::Value,
                              "a negative float to a fractional power is "
                              "complex; make the base complex first"};
const Message nanToInteger = {ErrorKind::Value,
                              "cannot convert float NaN to integer"};

bool isComparison(std::string_view name) {
  return name.ends_with("equal") || name == "less" || name == "greater";
}

namespace {

using enum ScalarKind;
using llvm::APInt;

bool isBitwise(std::string_view name) { return name.starts_with("bitwise_"); }
bool isShift(std::string_view name) { return name.ends_with("_shift"); }

Expr real(std::string_view name, const Exprs &operands) {
  return hostUfunc(name, Float64, operands).value();
}

//===----------------------------------------------------------------------===//
// Integers that are known now
//===----------------------------------------------------------------------===//

void requireBits(Context &c, double bits) {
  if (bits > limits::integerBits)
    c.fail(ErrorKind::Limit, "an integer constant passes the limit of " +
                                 std::to_string(limits::integerBits) + " bits");
}

Host fromBig(Context &c, const APInt &value) {
  unsigned bits = value.getSignificantBits();
  if (bits <= 64)
    return Host::integer(value.getSExtValue());
  requireBits(c, bits);
  return {Int64, true, 0, 0, std::make_shared<APInt>(value.trunc(bits))};
}

std::optional<APInt> toBig(const Host &host) {
  if (host.big)
    return *host.big;
  if (auto constant = host.re.constant())
    return APInt(64, *constant, true);
  return std::nullopt;
}

Host bigPower(Context &c, const APInt &base, const APInt &exponent) {
  bool isTrivial = base.abs().ule(1);
  uint64_t count = isTrivial && !exponent.isZero() ? 2 + exponent[0]
                                                   : exponent.getLimitedValue();
  unsigned baseBits = base.abs().getActiveBits();
  requireBits(c, static_cast<double>(count) * (std::max(baseBits, 1U) - 1));
  APInt wide = base.sextOrTrunc(count * baseBits + 2);
  return fromBig(c, llvm::APIntOps::pow(wide, static_cast<int64_t>(count)));
}

Host bigOperator(Context &c, std::string_view name, APInt a, APInt b) {
  unsigned bits = a.getBitWidth() + b.getBitWidth();
  a = a.sext(bits);
  b = b.sext(bits);
  if (isComparison(name))
    return Host::boolean(*hostUfunc(name, Int64,
                                    {a.slt(b)   ? -1
                                     : a.sgt(b) ? 1
                                                : 0,
                                     0}));
  if (name == "power")
    return bigPower(c, a, b);
  if (name == "right_shift")
    return fromBig(c, a.ashr(b.getLimitedValue(bits)));
  if (name == "left_shift") {
    uint64_t count = a.isZero() ? 0 : b.getLimitedValue();
    requireBits(c, static_cast<double>(count));
    return fromBig(c, a.sext(bits + count).shl(count));
  }
  if (name == "floor_divide" || name == "remainder") {
    APInt quotient = llvm::APIntOps::RoundingSDiv(a, b, APInt::Rounding::DOWN);
    return fromBig(c, name == "remainder" ? a - quotient * b : quotient);
  }
  if (isBitwise(name))
    return fromBig(c, name == "bitwise_and"  ? a & b
                      : name == "bitwise_or" ? a | b
                                             : a ^ b);
  return fromBig(c, name == "add" ? a + b : name == "subtract" ? a - b : a * b);
}

//===----------------------------------------------------------------------===//
// Integers at run time
//===----------------------------------------------------------------------===//

/// Whether it is a small sum of extents and constants, such as `n - 1`, which
/// spares the usual index arithmetic a check.
bool isModest(const Expr &value) {
  return llvm::all_of(value.terms(), [](const Term &term) {
    int64_t bound = term.factors.empty() ? int64_t{1} << 32 : 4;
    return term.coefficient >= -bound && term.coefficient <= bound &&
           (term.factors.empty() ||
            (term.factors.size() == 1 &&
             term.factors[0].kind() == ExprKind::Extent));
  });
}

Expr overflows(std::string_view name, const Expr &a, const Expr &b) {
  if (name == "add" || name == "subtract")
    return b.is(0) || (isModest(a) && isModest(b))
               ? 0
               : Expr::get(name == "add" ? ExprKind::AddOverflows
                                         : ExprKind::SubOverflows,
                           {a, b});
  if (name == "multiply")
    return Expr::get(ExprKind::MulOverflows, {a, b});
  if (name == "power")
    return Expr::get(ExprKind::PowOverflows, {a, b});
  if (name == "floor_divide")
    return both(eq(b, -1), eq(a, std::numeric_limits<int64_t>::min()));
  if (name == "left_shift")
    return ne(Expr::get(ExprKind::Shr, {Expr::get(ExprKind::Shl, {a, b}), b}),
              a);
  return 0;
}

/// The clamp changes no value. It gives a range to a remainder whose dividend
/// has none, as a hash's does, and seals its terms.
Expr remainderOf(Context &c, const Expr &a, const Expr &b) {
  Expr rest = mod(a, b);
  if (c.env.sealIfLarge(rest) == rest || !c.env.guard(lt(0, b)))
    return rest;
  return min(max(c.env.sealIfLarge(rest), 0), b - 1);
}

Host integerOperator(Context &c, std::string_view name, const Host &a,
                     const Host &b) {
  Expr sign = b.big ? Expr(isNegative(*b.big) ? -1 : 1) : b.re;
  Expr valid = 1;
  Message invalid{ErrorKind::ZeroDivision,
                  "integer division or modulo by zero"};
  if (name == "floor_divide" || name == "remainder")
    valid = ne(sign, 0);
  if (isShift(name) || name == "power") {
    valid = le(0, sign);
    invalid = isShift(name)
                  ? negativeShift
                  : Message{ErrorKind::Value,
                            "the sign of an integer exponent must be known"};
  }
  c.require(valid, invalid);
  if (valid.is(0))
    return Host::integer(0);

  if (auto x = toBig(a), y = toBig(b); x && y)
    return bigOperator(c, name, *x, *y);
  if (isComparison(name) && (a.big || b.big))
    return bigOperator(c, name, toBig(a).value_or(APInt(64, 0)),
                       toBig(b).value_or(APInt(64, 0)));
  if (name == "power" && !b.big && b.re.is(2))
    return integerOperator(c, "multiply", a, a);
  c.require(a.big || b.big ? 0 : negate(overflows(name, a.re, b.re)),
            integerOverflow);
  Expr result = name == "remainder" ? remainderOf(c, a.re, b.re)
                : name == "floor_divide"
                    ? floorDiv(a.re, b.re)
                    : hostUfunc(name, Int64, {a.re, b.re}).value();
  // The product fits, but its terms need not.
  if (name == "multiply" && result.kind() == ExprKind::Add)
    result = c.env.sealIfLarge(result);
  return isComparison(name) ? Host::boolean(result) : Host::integer(result);
}

//===----------------------------------------------------------------------===//
// Floats and complex numbers
//===----------------------------------------------------------------------===//

Expr isFinite(const Expr &x) {
  return real("less", {real("absolute", {x}), Expr::real(INFINITY)});
}

Host floatPower(Context &c, const Expr &a, const Expr &b) {
  Expr zero = Expr::real(0), isOrdinary = both(isFinite(a), isFinite(b));
  c.require(negate(both(both(real("less", {b, zero}), isFinite(b)),
                        real("equal", {a, zero}))),
            zeroToNegative);
  c.require(negate(both(both(real("less", {real("floor", {b}), b}), isOrdinary),
                        real("less", {a, zero}))),
            complexPower);
  Expr result =
      b == Expr::real(2) ? real("multiply", {a, a}) : real("power", {a, b});
  c.require(either(isFinite(result), negate(isOrdinary)), floatOverflow);
  return {Float64, true, result};
}

/// Python compares an int with a float by their true values. This gives two
/// floats that are ordered as they are.
std::pair<Expr, Expr> asComparable(Context &c, const Host &integer,
                                   const Expr &number) {
  Expr zero = Expr::real(0);
  if (integer.big) {
    llvm::APFloat nearest(0.0);
    nearest.convertFromAPInt(*integer.big, true, llvm::APFloat::rmTowardZero);
    llvm::APSInt back(integer.big->getBitWidth(), false);
    bool isExact = false;
    nearest.convertToInteger(back, llvm::APFloat::rmTowardZero, &isExact);
    Expr rounded = Expr::real(nearest.convertToDouble());
    Expr isTie = real("equal", {rounded, number});
    double excess = *integer.big == back       ? 0
                    : isNegative(*integer.big) ? -1
                                               : 1;
    return {select(isTie, Expr::real(excess), rounded),
            select(isTie, zero, number)};
  }
  Expr rounded = Expr::get(ExprKind::FFromInt, {integer.re});
  if (c.env.guard(isExactDouble(integer)))
    return {rounded, number};
  Expr isTie = real("equal", {rounded, number});
  Expr excess = select(eq(rounded, Expr::real(0x1p63)), -1,
                       integer.re - Expr::get(ExprKind::FToInt, {rounded}));
  return {select(isTie, Expr::get(ExprKind::FFromInt, {excess}), rounded),
          select(isTie, zero, number)};
}

Host floatOperator(Context &c, std::string_view name, const Expr &a,
                   const Expr &b) {
  if (name == "power")
    return floatPower(c, a, b);
  if (name == "divide" || name == "floor_divide" || name == "remainder")
    c.require(b.kind() == ExprKind::FFromInt
                  ? ne(b.operands()[0], 0)
                  : real("not_equal", {b, Expr::real(0)}),
              divisionByZero);
  if (name == "floor_divide" || name == "remainder")
    return {
        Float64, true,
        Expr::get(name == "remainder" ? ExprKind::FMod : ExprKind::FFloorDiv,
                  {a, b})};
  return {isComparison(name) ? Bool : Float64, true, real(name, {a, b})};
}

std::optional<Host> complexOperator(Context &c, std::string_view name,
                                    const Host &a, const Host &b) {
  auto times = [](const Expr &x, const Expr &y) {
    return real("multiply", {x, y});
  };
  if (name == "add" || name == "subtract")
    return Host{Complex128, true, real(name, {a.re, b.re}),
                real(name, {a.im, b.im})};
  if (name == "multiply")
    return Host{Complex128, true,
                real("subtract", {times(a.re, b.re), times(a.im, b.im)}),
                real("add", {times(a.re, b.im), times(a.im, b.re)})};
  if (name == "divide")
    c.require(truthOf(b), divisionByZero);
  if (name == "divide" && b.im.is(0))
    return Host{Complex128, true, real(name, {a.re, b.re}),
                real(name, {a.im, b.re})};
  if (name == "divide" || name == "power")
    return std::nullopt;
  if (!name.ends_with("equal") || name.starts_with("less") ||
      name.starts_with("greater"))
    c.fail(ErrorKind::Type,
           "'" + std::string(name) + "' is not supported for a Python complex");
  Expr equal = both(real("equal", {a.re, b.re}), real("equal", {a.im, b.im}));
  return Host::boolean(name == "equal" ? equal : negate(equal));
}

} // namespace

bool isNegative(const APInt &big) { return big.isNegative(); }

Host parseInteger(Context &c, const std::string &digits, unsigned radix) {
  return fromBig(c, APInt(4 * digits.size() + 1, digits, radix));
}

std::optional<Host> pythonOperator(Context &c, std::string_view name,
                                   const Host &a, const Host &b) {
  Category category = std::max(categoryOf(a.kind), categoryOf(b.kind));
  if (category == Category::Bool && isBitwise(name))
    return Host::boolean(*hostUfunc(name, Int64, {a.re, b.re}));
  bool isFractional =
      name == "divide" ||
      (name == "power" && category <= Category::Integer &&
       (b.big ? b.big->isNegative() : c.env.guard(lt(b.re, 0))));
  if (category <= Category::Integer && !isFractional)
    return integerOperator(c, name, a, b);
  if (isBitwise(name) || isShift(name))
    return std::nullopt;
  if (category == Category::Float && isComparison(name) && isInteger(a.kind)) {
    auto [x, y] = asComparable(c, a, b.re);
    return floatOperator(c, name, x, y);
  }
  if (category == Category::Float && isComparison(name) && isInteger(b.kind)) {
    auto [y, x] = asComparable(c, b, a.re);
    return floatOperator(c, name, x, y);
  }
  Host x = castHost(c, a, Complex128).value();
  Host y = castHost(c, b, Complex128).value();
  if (category == Category::Complex)
    return complexOperator(c, name, x, y);
  return floatOperator(c, name, x.re, y.re);
}

Host pythonNegative(Context &c, const Host &a) {
  if (categoryOf(a.kind) <= Category::Integer)
    return integerOperator(c, "subtract", Host::integer(0), a);
  return {a.kind, true, real("negative", {a.re}),
          isComplex(a.kind) ? real("negative", {a.im}) : 0};
}

Expr sealed(Context &c, const Expr &integer) {
  auto varying = llvm::count_if(
      integer.terms(), [](const Term &term) { return !term.factors.empty(); });
  return varying < 2 || isModest(integer) ? integer
                                          : c.env.sealIfLarge(integer);
}

Host pythonTruncate(Context &c, const Expr &value) {
  c.require(real("equal", {value, value}), nanToInteger);
  if (auto bits = value.constant(); bits && isFinite(value).is(1))
    return fromBig(c, llvm::APIntOps::RoundDoubleToAPInt(
                          std::bit_cast<double>(*bits), 1025));
  c.require(both(real("greater_equal", {value, Expr::real(-0x1p63)}),
                 real("less", {value, Expr::real(0x1p63)})),
            {ErrorKind::Overflow, "this float does not fit in an int64"});
  return Host::integer(Expr::get(ExprKind::FToInt, {value}));
}

} // namespace arrjit::frontend
