#include "arrjit/Support/ExprKind.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace arrjit {
namespace {

constexpr std::array infos = {
#define ARRJIT_EXPR_KIND(Name, spelling, immediates, operands)                 \
  ExprKindInfo{spelling, immediates, operands},
#include "arrjit/Support/ExprKinds.def"
};

int64_t bits(double value) { return std::bit_cast<int64_t>(value); }
int64_t wrap(uint64_t value) { return static_cast<int64_t>(value); }

int64_t floorDivide(int64_t a, int64_t b) {
  if (b == 0)
    return 0;
  if (b == -1)
    return wrap(0 - static_cast<uint64_t>(a));
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0));
}

struct Power {
  int64_t value = 1;
  bool overflows = false;
};

Power power(int64_t base, int64_t exponent) {
  if (exponent < 0)
    return {0, false};
  Power result;
  while (true) {
    if (exponent & 1)
      result.overflows |=
          __builtin_mul_overflow(result.value, base, &result.value);
    exponent >>= 1;
    if (exponent == 0)
      return result;
    result.overflows |= __builtin_mul_overflow(base, base, &base);
  }
}

constexpr int64_t divisorLimit = int64_t{1} << 31;

int64_t divisionShift(int64_t divisor) {
  if (divisor <= 0 || divisor >= divisorLimit)
    return 0;
  return std::bit_width(static_cast<uint64_t>(divisor - 1));
}

int64_t divisionMagic(int64_t divisor) {
  if (divisor <= 0 || divisor >= divisorLimit)
    return 0;
  int64_t excess = (int64_t{1} << divisionShift(divisor)) - divisor;
  return ((excess << 32) / divisor) + 1;
}

double floatModulo(double a, double b) {
  double remainder = std::fmod(a, b);
  if (remainder == 0)
    return std::copysign(0.0, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

/// Agrees with floatModulo, which floor(a / b) would not.
double floatFloorDivide(double a, double b) {
  if (b == 0)
    return a / b;
  double remainder = std::fmod(a, b);
  double quotient = (a - remainder) / b;
  if (remainder != 0 && (remainder < 0) != (b < 0))
    quotient -= 1;
  if (quotient == 0)
    return std::copysign(0.0, a / b);
  double floored = std::floor(quotient);
  return quotient - floored > 0.5 ? floored + 1 : floored;
}

int64_t saturate(double value) {
  if (std::isnan(value))
    return 0;
  if (value >= 0x1p63)
    return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

/// Rounds once, where going through float would round twice.
int64_t toHalf(double value) {
  int64_t sign = std::signbit(value) ? 0x8000 : 0;
  double magnitude = std::fabs(value);
  if (std::isnan(value))
    return sign | 0x7E00;
  if (magnitude >= 65520)
    return sign | 0x7C00;
  int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  // The leading bit of the significand carries into the exponent.
  auto significand =
      static_cast<int64_t>(std::rint(std::ldexp(magnitude, 10 - exponent)));
  return sign | ((int64_t{exponent + 14} << 10) + significand);
}

int64_t applyFloatOp(ExprKind op, int64_t a, int64_t b) {
  auto x = std::bit_cast<double>(a);
  auto y = std::bit_cast<double>(b);
  switch (op) {
    // clang-format off
  case ExprKind::FAdd: return bits(x + y);
  case ExprKind::FSub: return bits(x - y);
  case ExprKind::FMul: return bits(x * y);
  case ExprKind::FDiv: return bits(x / y);
  case ExprKind::FFloorDiv: return bits(floatFloorDivide(x, y));
  case ExprKind::FMod: return bits(floatModulo(x, y));
  case ExprKind::FPow: return bits(std::pow(x, y));
  case ExprKind::FEq: return x == y;
  case ExprKind::FLt: return x < y;
  case ExprKind::FFloor: return bits(std::floor(x));
  case ExprKind::FCeil: return bits(std::ceil(x));
  case ExprKind::FRint: return bits(std::rint(x));
  case ExprKind::FSqrt: return bits(std::sqrt(x));
  case ExprKind::FExp: return bits(std::exp(x));
  case ExprKind::FLog: return bits(std::log(x));
  case ExprKind::FSin: return bits(std::sin(x));
  case ExprKind::FCos: return bits(std::cos(x));
  case ExprKind::FFromInt: return bits(static_cast<double>(a));
  case ExprKind::FToInt: return saturate(x);
  case ExprKind::FToSingle: return std::bit_cast<uint32_t>(static_cast<float>(x));
  case ExprKind::FToHalf: return toHalf(x);
  case ExprKind::FFromSingle: return bits(std::bit_cast<float>(static_cast<uint32_t>(a)));
  default: return 0;
    // clang-format on
  }
}

} // namespace

const ExprKindInfo &exprKindInfo(ExprKind op) {
  return infos[static_cast<size_t>(op)];
}

std::optional<ExprKind> parseExprKind(std::string_view spelling) {
  const auto *found =
      std::ranges::find(infos, spelling, &ExprKindInfo::spelling);
  if (found == infos.end())
    return std::nullopt;
  return static_cast<ExprKind>(found - infos.begin());
}

int64_t applyOperation(ExprKind op, int64_t a, int64_t b, int64_t c) {
  auto ua = static_cast<uint64_t>(a);
  auto ub = static_cast<uint64_t>(b);
  int64_t ignored = 0;
  switch (op) {
    // clang-format off
  case ExprKind::Add: return wrap(ua + ub);
  case ExprKind::Mul: return wrap(ua * ub);
  case ExprKind::Div: return floorDivide(a, b);
  case ExprKind::Min: return std::min(a, b);
  case ExprKind::Max: return std::max(a, b);
  case ExprKind::And: return a & b;
  case ExprKind::Or: return a | b;
  case ExprKind::Xor: return a ^ b;
  case ExprKind::Shl: return ub < 64 ? wrap(ua << ub) : 0;
  case ExprKind::Shr: return a >> std::min<uint64_t>(ub, 63);
  case ExprKind::Pow: return power(a, b).value;
  case ExprKind::Eq: return a == b;
  case ExprKind::Lt: return a < b;
  case ExprKind::Select: return a ? b : c;
  case ExprKind::Inside: return a >= 0;
  case ExprKind::AddOverflows: return __builtin_add_overflow(a, b, &ignored);
  case ExprKind::SubOverflows: return __builtin_sub_overflow(a, b, &ignored);
  case ExprKind::MulOverflows: return __builtin_mul_overflow(a, b, &ignored);
  case ExprKind::PowOverflows: return power(a, b).overflows;
  case ExprKind::DivMagic: return divisionMagic(a);
  case ExprKind::DivShift: return divisionShift(a);
  default: return applyFloatOp(op, a, b);
    // clang-format on
  }
}

} // namespace arrjit
