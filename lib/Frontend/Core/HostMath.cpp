// Conversions and ufuncs on the host.

#include "HostMath.h"
#include "Numbers.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <bit>
#include <cmath>
#include <map>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;
using Rule = Expr (*)(const Exprs &);
using Rules = std::map<std::string_view, Rule>;

constexpr int64_t signBit = std::numeric_limits<int64_t>::min();

template <ExprKind op> Expr apply(const Exprs &x) { return Expr::get(op, x); }

/// A function that the host has no operation for, but can fold.
std::optional<Expr> foldReal(std::string_view name, const Expr &operand) {
  static const std::map<std::string_view, double (*)(double)> functions = {
      {"tan", std::tan},       {"arcsin", std::asin},   {"arccos", std::acos},
      {"arctan", std::atan},   {"sinh", std::sinh},     {"cosh", std::cosh},
      {"tanh", std::tanh},     {"arcsinh", std::asinh}, {"arccosh", std::acosh},
      {"arctanh", std::atanh}, {"exp2", std::exp2},     {"expm1", std::expm1},
      {"log2", std::log2},     {"log10", std::log10},   {"log1p", std::log1p},
      {"cbrt", std::cbrt},     {"erf", std::erf},       {"erfc", std::erfc},
      {"gamma", std::tgamma}};
  auto found = functions.find(name);
  if (found == functions.end() || !operand.constant())
    return std::nullopt;
  return Expr::real(found->second(std::bit_cast<double>(*operand.constant())));
}

const Rules &integerRules() {
  using X = const Exprs &;
  static const Rules rules = {
      {"add", [](X x) { return x[0] + x[1]; }},
      {"subtract", [](X x) { return x[0] - x[1]; }},
      {"multiply", [](X x) { return x[0] * x[1]; }},
      {"floor_divide", [](X x) { return floorDiv(x[0], x[1]) * ne(x[1], 0); }},
      {"remainder", [](X x) { return mod(x[0], x[1]) * ne(x[1], 0); }},
      {"power", apply<ExprKind::Pow>},
      {"negative", [](X x) { return -x[0]; }},
      {"absolute", [](X x) { return max(x[0], -x[0]); }},
      {"minimum", [](X x) { return min(x[0], x[1]); }},
      {"maximum", [](X x) { return max(x[0], x[1]); }},
      {"bitwise_and", apply<ExprKind::And>},
      {"bitwise_or", apply<ExprKind::Or>},
      {"bitwise_xor", apply<ExprKind::Xor>},
      {"left_shift", apply<ExprKind::Shl>},
      {"right_shift", apply<ExprKind::Shr>},
      {"equal", [](X x) { return eq(x[0], x[1]); }},
      {"not_equal", [](X x) { return ne(x[0], x[1]); }},
      {"less", [](X x) { return lt(x[0], x[1]); }},
      {"less_equal", [](X x) { return le(x[0], x[1]); }},
      {"greater", [](X x) { return lt(x[1], x[0]); }},
      {"greater_equal", [](X x) { return le(x[1], x[0]); }}};
  return rules;
}

Expr atMost(const Exprs &x) {
  return either(apply<ExprKind::FLt>(x), apply<ExprKind::FEq>(x));
}

const Rules &floatRules() {
  using X = const Exprs &;
  static const Rules rules = {
      {"add", apply<ExprKind::FAdd>},
      {"subtract", apply<ExprKind::FSub>},
      {"multiply", apply<ExprKind::FMul>},
      {"divide", apply<ExprKind::FDiv>},
      {"power", apply<ExprKind::FPow>},
      {"negative", [](X x) { return apply<ExprKind::Xor>({x[0], signBit}); }},
      {"absolute", [](X x) { return apply<ExprKind::And>({x[0], ~signBit}); }},
      {"floor", apply<ExprKind::FFloor>},
      {"ceil", apply<ExprKind::FCeil>},
      {"rint", apply<ExprKind::FRint>},
      {"sqrt", apply<ExprKind::FSqrt>},
      {"exp", apply<ExprKind::FExp>},
      {"log", apply<ExprKind::FLog>},
      {"sin", apply<ExprKind::FSin>},
      {"cos", apply<ExprKind::FCos>},
      {"equal", apply<ExprKind::FEq>},
      {"not_equal", [](X x) { return negate(apply<ExprKind::FEq>(x)); }},
      {"less", apply<ExprKind::FLt>},
      {"less_equal", atMost},
      {"greater", [](X x) { return apply<ExprKind::FLt>({x[1], x[0]}); }},
      {"greater_equal", [](X x) { return atMost({x[1], x[0]}); }}};
  return rules;
}

Expr wrap(const Expr &value, ScalarKind kind) {
  int64_t unused = 64 - bitWidth(kind);
  if (unused == 0)
    return value;
  if (isUnsigned(kind))
    return apply<ExprKind::And>({value, static_cast<int64_t>(maximumOf(kind))});
  return apply<ExprKind::Shr>({apply<ExprKind::Shl>({value, unused}), unused});
}

std::optional<Expr> toHostInteger(Context &c, const Host &host,
                                  ScalarKind kind) {
  if (categoryOf(host.kind) >= Category::Float) {
    if (kind == UInt64)
      return std::nullopt;
    // NumPy takes a Python float through Python's int().
    if (host.weak)
      return toHostInteger(c, pythonTruncate(c, host.re), kind);
    Expr truncated = apply<ExprKind::FToInt>({host.re});
    return min(max(truncated, minimumOf(kind)),
               static_cast<int64_t>(maximumOf(kind)));
  }
  if (!host.weak)
    return wrap(host.re, kind);
  std::string text = host.big ? llvm::toString(*host.big, 10, true) : "{}";
  c.require(fitsIn(host, kind),
            {ErrorKind::Overflow,
             "Python integer " + text + " out of bounds for " +
                 std::string(scalarName(kind)),
             host.big ? Exprs{} : Exprs{host.re}});
  return host.big ? static_cast<int64_t>(host.big->trunc(64).getZExtValue())
                  : host.re;
}

std::optional<Expr> toHostDouble(Context &c, const Host &host,
                                 ScalarKind kind) {
  if (categoryOf(host.kind) >= Category::Float)
    return host.re;
  if (host.big) {
    llvm::APFloat number(0.0);
    number.convertFromAPInt(*host.big, true,
                            llvm::APFloat::rmNearestTiesToEven);
    if (number.isInfinity())
      c.fail(ErrorKind::Overflow, "int too large to convert to float");
    return Expr::real(number.convertToDouble());
  }
  // By way of a double, a NumPy integer of 64 bits would be rounded twice.
  if (host.kind == UInt64 ||
      (host.kind == Int64 && !host.weak && realKind(kind) != Float64))
    return std::nullopt;
  return apply<ExprKind::FFromInt>({host.re});
}

Expr roundToSingle(const Expr &real) {
  if (real.kind() == ExprKind::FFromSingle)
    return real;
  return apply<ExprKind::FFromSingle>({apply<ExprKind::FToSingle>({real})});
}

} // namespace

Expr fitsIn(const Host &integer, ScalarKind kind) {
  if (integer.big)
    return kind == UInt64 && !integer.big->isNegative() &&
           integer.big->getActiveBits() <= 64;
  if (kind == Int64 || integer.kind == Bool)
    return 1;
  if (kind == UInt64)
    return le(0, integer.re);
  return both(le(minimumOf(kind), integer.re),
              le(integer.re, static_cast<int64_t>(maximumOf(kind))));
}

Expr isExactDouble(const Host &integer) {
  constexpr int64_t exact = int64_t{1} << 53;
  return integer.big ? 0 : both(le(-exact, integer.re), le(integer.re, exact));
}

Expr truthOf(const Host &host) {
  if (host.big)
    return 1;
  if (host.kind == Bool)
    return host.re;
  if (isInteger(host.kind))
    return ne(host.re, 0);
  return negate(both(apply<ExprKind::FEq>({host.re, Expr::real(0)}),
                     apply<ExprKind::FEq>({host.im, Expr::real(0)})));
}

std::optional<Host> castHost(Context &c, const Host &host, ScalarKind kind) {
  if (kind == Bool)
    return Host{kind, false, truthOf(host)};
  if (host.weak && isComplex(host.kind) && !isComplex(kind))
    c.fail(ErrorKind::Type, "cannot convert a complex number to " +
                                std::string(scalarName(kind)));
  if (isHalf(kind))
    return std::nullopt;
  std::optional<Expr> re = isInteger(kind) ? toHostInteger(c, host, kind)
                                           : toHostDouble(c, host, kind);
  if (!re)
    return std::nullopt;
  Expr im = isComplex(kind) ? host.im : 0;
  if (realKind(kind) == Float32)
    return Host{kind, false, roundToSingle(*re), roundToSingle(im)};
  return Host{kind, false, *re, im};
}

std::optional<Expr> hostUfunc(std::string_view name, ScalarKind kind,
                              const Exprs &operands) {
  if (!isFloat(kind) && (!isInteger(kind) || kind == UInt64))
    return std::nullopt;
  const Rules &rules = isFloat(kind) ? floatRules() : integerRules();
  if (auto found = rules.find(name); found != rules.end())
    return found->second(operands);
  return isFloat(kind) ? foldReal(name, operands[0]) : std::nullopt;
}

} // namespace arrjit::frontend
