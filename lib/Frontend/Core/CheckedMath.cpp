// The conditions here are written so that intervals can refute them: see
// Faults.cpp.

#include "CheckedMath.h"
#include "Arrays.h"
#include "HostMath.h"
#include "Numbers.h"
#include "RealMath.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

constexpr int64_t least = std::numeric_limits<int64_t>::min();
constexpr int64_t greatest = std::numeric_limits<int64_t>::max();

Scalar isOutside(const Scalar &x, int64_t low, int64_t high) {
  return (x < x.builder->value(low, x.kind)) |
         (x > x.builder->value(high, x.kind));
}

Scalar productOverflows(const Scalar &a, const Scalar &b) {
  if (a.integer() && !b.integer())
    return productOverflows(b, a);
  if (std::optional<int64_t> factor = b.integer(); factor && *factor >= 0)
    return *factor == 0 ? b != 0
                        : isOutside(a, least / *factor, greatest / *factor);
  constexpr int64_t safe = int64_t{1} << 31;
  Scalar mayOverflow = isOutside(a, -safe, safe) | isOutside(b, -safe, safe);
  // A wrapped product is off by 2^64 or more, which even a float32 can tell.
  return mayOverflow & a.builder->when(mayOverflow, [&] {
    Scalar estimate = convert(a, Float32) * convert(b, Float32);
    return Scalars{abs(estimate - convert(a * b, Float32)) > 0x1p62};
  })[0];
}

Scalar powerOverflows(const Scalar &base, const Scalar &exponent,
                      const Scalar &result) {
  if (std::optional<int64_t> count = exponent.integer();
      count <= 3 && count >= 0)
    return count <= 1   ? exponent < 0
           : count == 2 ? productOverflows(base, base)
                        : productOverflows(base, base) |
                              productOverflows(base * base, base);
  Scalar estimate =
      power(abs(convert(base, Float32)), convert(exponent, Float32));
  return isOutside(base, -1, 1) &
         ((exponent > 63) |
          (abs(estimate - abs(convert(result, Float32))) > 0x1p62) |
          ((result < 0) != ((base < 0) & ((exponent & 1) != 0))));
}

Scalar overflows(std::string_view name, const Scalar &a, const Scalar &b,
                 const Scalar &result) {
  Scalar low = a.builder->value(least), high = a.builder->value(greatest);
  Scalar up = larger(b, 0), down = smaller(b, 0);
  if (name == "add")
    return a.integer() && !b.integer() ? overflows(name, b, a, result)
                                       : (a > high - up) | (a < low - down);
  if (name == "subtract")
    return (a > high + down) | (a < low + up);
  if (name == "multiply")
    return productOverflows(a, b);
  if (name == "floor_divide")
    return (b == -1) & (a == low);
  if (name == "left_shift")
    return (a != 0) &
           ((b > 63) | (a > shiftRight(high, b)) | (a < shiftRight(low, b)));
  if (name == "power")
    return powerOverflows(a, b, result);
  return a.builder->value(0, Bool);
}

/// Gives intervals what the formulas of `//` and `%` hide from them.
Scalar withBounds(std::string_view name, const Scalar &a, const Scalar &b,
                  const Scalar &result) {
  if (name == "remainder")
    return assumeWithin(result, smaller(b, 0), larger(b, 1) - 1);
  if (name == "floor_divide" && b.integer() > 1)
    return assumeWithin(result, a / b + smaller(larger(a, -1), 0), a / b);
  return result;
}

/// The host judges what it has, which usually leaves just a guard.
void raiseIfSign(Context &c, const Value &number, std::string_view comparison,
                 const Message &message) {
  if (const auto *host = number.as<Host>()) {
    std::optional<Host> holds =
        pythonOperator(c, comparison, *host, Host::integer(0));
    return c.require(negate(holds.value().re), message);
  }
  raiseIf(c, toCondition(c, c.call(comparison, {number, Host::integer(0)})),
          message);
}

void checkFloatPower(Context &c, const Values &x, const Scalar &result) {
  Scalar base = toElement(c, x[0], result.kind).scalars[0];
  Scalar exponent = toElement(c, x[1], result.kind).scalars[0];
  Scalar isOrdinary = isFinite(base) & isFinite(exponent);
  raiseIf(c, (base == 0) & (exponent < 0) & isFinite(exponent), zeroToNegative);
  raiseIf(
      c, isOrdinary & (base < 0) & (exact(Exact::Floor, {exponent}) < exponent),
      complexPower);
  raiseIf(c, isOrdinary & (base != 0) & isInfinite(result), floatOverflow);
}

void checkComplexPower(Context &c, const Values &x, ScalarKind kind) {
  Scalars exponent = toElement(c, x[1], kind).scalars;
  raiseIf(c, ~toCondition(c, x[0]) & ((exponent[0] < 0) | (exponent[1] != 0)),
          zeroToNegative);
}

/// Python compares an int with a float by their true values.
Values asComparable(Context &c, Values x) {
  auto isWhole = [](const Value &number) {
    return typeOf(number)->dtype == Int64;
  };
  size_t whole = isWhole(x[0]) ? 0 : 1;
  const auto *host = x[whole].as<Host>();
  if (!isWhole(x[whole]) || !isFloat(typeOf(x[1 - whole])->dtype.scalar()) ||
      c.defaultFloat() != Float64 ||
      (host && (host->big || c.env.guard(isExactDouble(*host)))))
    return x;
  Scalar integer = toElement(c, x[whole], Int64).scalars[0];
  Scalar real = toElement(c, x[1 - whole], Float64).scalars[0];
  Scalar rounded = convert(integer, Float64), isTie = rounded == real;
  Scalar back = cast(rounded, Int64);
  Scalar excess =
      select(rounded >= 0x1p63, -1, convert(integer - back, Float64));
  x[whole] = Element::of(select(isTie, excess, rounded));
  x[1 - whole] = Element::of(select(isTie, 0, real));
  return x;
}

Value emitOperator(Context &c, std::string_view name, const Values &x) {
  Category category =
      categoryOf(resultType(c, {*typeOf(x[0]), *typeOf(x[1])}).dtype.scalar());
  if (isComparison(name))
    return c.call(name, asComparable(c, x));
  if (name == "divide" || name == "floor_divide" || name == "remainder")
    raiseIfSign(c, x[1], "equal", divisionByZero);
  if (name.ends_with("_shift") && category == Category::Integer)
    raiseIfSign(c, x[1], "less", negativeShift);

  Element result =
      toElement(c, c.call(name == "power" ? "<ops>.power" : name, x));
  Scalar &number = result.scalars[0];
  if (name == "power" && category == Category::Float)
    checkFloatPower(c, x, number);
  if (name == "power" && category == Category::Complex)
    checkComplexPower(c, x, result.dtype.scalar());
  if (result.dtype != Int64)
    return result;
  Scalar a = toElement(c, x[0], Int64).scalars[0];
  Scalar b = toElement(c, x[1], Int64).scalars[0];
  raiseIf(c, overflows(name, a, b, number), integerOverflow);
  number = withBounds(name, a, b, number);
  return result;
}

} // namespace

void raiseIf(Context &c, const Scalar &condition, const Message &message,
             const Scalar &value) {
  // The library's own program text counts elements, and stays in range.
  if (!c.builder.caller)
    c.builder.stopIf(condition, message, value);
}

Value checkedOperator(Context &c, std::string_view name, const Value &a,
                      const Value &b) {
  return weaken(mapValues(c, {a, b}, [&](const Values &x) {
    return Values{emitOperator(c, name, x)};
  })[0]);
}

Value checkedItem(Context &c, const Value &value, const DType &dtype) {
  auto mayNotFit = [&](const Value &number) {
    const auto *array = number.as<Array>();
    if (!isSingle(number) || isWeak(number) || (array && !array->isScalar))
      return false;
    DType own = typeOf(number)->dtype;
    return !own.isRecord() && !isComplex(own.scalar()) &&
           promote(own.scalar(), dtype.scalar()) != dtype.scalar();
  };
  if (dtype.isRecord() || !isSigned(dtype.scalar()) || !isSingle(value) ||
      llvm::none_of(casesOf(value),
                    [&](const Case &each) { return mayNotFit(each.number); }))
    return value;
  return forEachCase(c, {value}, [&](const Values &number) {
    if (!mayNotFit(number[0]))
      return number[0];
    return mapValues(c, number, [&](const Values &x) {
      return Values{Element::of(
          checkedInteger(c, toElement(c, x[0]).scalars[0], dtype.scalar()))};
    })[0];
  });
}

Scalar checkedInteger(Context &c, const Scalar &number, ScalarKind kind) {
  std::string name(scalarName(kind));
  if (!isFloat(number.kind)) {
    // Each bound is within the number's own range, or is not tested.
    if (minimumOf(number.kind) < minimumOf(kind) ||
        maximumOf(number.kind) > maximumOf(kind))
      raiseIf(c,
              isOutside(number,
                        std::max(minimumOf(kind), minimumOf(number.kind)),
                        static_cast<int64_t>(
                            std::min(maximumOf(kind), maximumOf(number.kind)))),
              {ErrorKind::Overflow,
               number.kind == UInt64
                   ? "this integer does not fit in an int64"
                   : "Python integer {value} out of bounds for " + name},
              cast(number, Int64));
    return cast(number, kind);
  }
  Scalar real = isHalf(number.kind) ? cast(number, Float32) : number;
  Scalar whole = exact(Exact::Trunc, {real});
  // Both limits are powers of two, or zero, and so exact in any float.
  Scalar fits =
      (whole >= static_cast<double>(minimumOf(kind))) &
      (whole < std::ldexp(1, bitWidth(kind) - (isSigned(kind) ? 1 : 0)));
  c.builder.when(~fits, [&] {
    raiseIf(c, isNan(real), nanToInteger);
    raiseIf(c, ~isNan(real),
            {ErrorKind::Overflow, "this float is out of bounds for " + name});
    return Scalars{};
  });
  return convert(select(fits, real, 0), kind);
}

} // namespace arrjit::frontend
