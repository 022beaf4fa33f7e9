// Conversions in element code.

#include "Arrays.h"
#include "CheckedMath.h"
#include "Members.h"
#include "Numbers.h"
#include "RealMath.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

/// Rounds to odd, so that rounding again to a half is as if done only once.
/// The true value may lie above or below its `nearest` float32.
Scalar toOdd(const Scalar &nearest, const Scalar &isAbove,
             const Scalar &isBelow) {
  Scalar bits = bitcast(nearest, UInt32);
  Scalar grew = select((bits >> 31) != 0, isAbove, isBelow);
  Scalar truncated = select(grew, bits - 1, bits);
  return bitcast(select(isAbove | isBelow, truncated | 1, bits), Float32);
}

Scalar narrowToOdd(const Scalar &a) {
  Scalar nearest = convert(a, Float32);
  if (a.kind == Float64) {
    Scalar back = convert(nearest, Float64);
    return toOdd(nearest, a > back, a < back);
  }
  // Only a tie between two bfloat16s matters, and none is out of range.
  Scalar isTie = (bitcast(nearest, UInt32) & 0xffff) == 0x8000;
  Scalar back = convert(select(isTie, nearest, 0), a.kind);
  return toOdd(nearest, isTie & (a > back), isTie & (a < back));
}

Scalar saturate(const Scalar &a, ScalarKind kind) {
  auto lowest = static_cast<double>(minimumOf(kind));
  auto highest = static_cast<double>(maximumOf(kind));
  // For an unsigned kind, the lower clamp also takes NaN to 0.
  Scalar x = isSigned(kind) ? select(isNan(a), 0, a) : a;
  x = select(x > lowest, x, lowest);
  if (bitWidth(kind) < bitWidth(a.kind)) {
    x = select(x < highest, x, highest);
    return convert(convert(x, bitWidth(kind) < 32 ? Int32 : kind), kind);
  }
  // As a float, `highest` is rounded up to the first value out of range.
  Scalar tooBig = x >= highest;
  return select(tooBig,
                a.builder->value(static_cast<int64_t>(maximumOf(kind)), kind),
                convert(select(tooBig, 0, x), kind));
}

Scalars castNumber(const Scalars &parts, ScalarKind kind) {
  Scalar re = cast(parts[0], realKind(kind));
  if (kind == Bool && parts.size() == 2)
    return {re | cast(parts[1], Bool)};
  if (!isComplex(kind))
    return {re};
  return {re, parts.size() == 2 ? cast(parts[1], re.kind) : like(re, 0)};
}

Scalar hostScalar(Context &c, const Expr &value, ScalarKind kind) {
  if (kind == Float16)
    return c.builder.value(Expr::get(ExprKind::FToHalf, {value}), kind);
  if (kind == BFloat16) {
    Expr back = Expr::get(ExprKind::FFromSingle,
                          {Expr::get(ExprKind::FToSingle, {value})});
    auto isLess = [&](const Expr &a, const Expr &b) {
      return c.builder.value(Expr::get(ExprKind::FLt, {a, b}), Bool);
    };
    return convert(toOdd(hostScalar(c, value, Float32), isLess(back, value),
                         isLess(value, back)),
                   kind);
  }
  if (kind != Float32)
    return c.builder.value(value, kind);
  return c.builder.value(value.kind() == ExprKind::FFromSingle
                             ? value.operands()[0]
                             : Expr::get(ExprKind::FToSingle, {value}),
                         kind);
}

/// Converts on the host where it can, so that a device needs no float64.
Scalars hostScalars(Context &c, const Host &host, ScalarKind kind) {
  // As an operand, ml_dtypes takes a Python float through float32.
  if (kind == BFloat16 && host.weak && host.kind == Float64)
    return {cast(hostScalar(c, host.re, Float32), kind)};
  std::optional<Host> converted =
      castHost(c, host, isHalf(kind) ? Float64 : kind);
  if (!converted && host.weak && kind == UInt64)
    return {checkedInteger(c, hostScalar(c, host.re, Float64), kind)};
  if (!converted)
    return castNumber({hostScalar(c, host.re, realKind(host.kind))}, kind);
  Scalars scalars = {hostScalar(c, converted->re, realKind(kind))};
  if (isComplex(kind))
    scalars.push_back(hostScalar(c, converted->im, realKind(kind)));
  return scalars;
}

Element recordOf(Context &c, const Values &members, const DType &dtype) {
  requireLocalSize(c, dtype, {});
  if (members.size() != membersOf(dtype).size())
    c.fail(ErrorKind::Value, "cannot make " + dtype.name() + ", which has " +
                                 std::to_string(membersOf(dtype).size()) +
                                 " fields, from " +
                                 std::to_string(members.size()) + " values");
  Element record{dtype};
  for (auto [member, field] : llvm::zip(members, membersOf(dtype)))
    llvm::append_range(
        record.scalars,
        broadcastLocal(c, toElement(c, member, field.type), field.shape)
            .scalars);
  return record;
}

Element stack(Context &c, const Values &items, const DType &dtype) {
  if (items.empty())
    c.fail(ErrorKind::Value, "a local array cannot be empty");
  c.spend(items.size());
  Element result{nativeOrder(dtype)};
  for (const Value &item : items) {
    Element row = toElement(c, item, dtype);
    if (&item != items.data() && row.shape != result.shape)
      c.fail(ErrorKind::Value, "the items of an array must have one shape");
    result.shape = row.shape;
    llvm::append_range(result.scalars, row.scalars);
  }
  result.shape.insert(result.shape.begin(), static_cast<int64_t>(items.size()));
  requireLocalSize(c, dtype, result.shape);
  return result;
}

void collectTypes(Context &c, const Value &value, std::vector<Type> &types) {
  c.spend();
  if (const auto *tuple = value.as<Tuple>()) {
    for (const Value &item : tuple->items())
      collectTypes(c, item, types);
    return;
  }
  std::optional<Type> type = typeOf(value);
  if (!type)
    c.fail(ErrorKind::Type, "an array cannot hold " + describe(value));
  types.push_back({strengthen(c, *type)});
}

/// Loads a whole array, or a place, whose extents are fixed.
Element loadAll(Context &c, const Place &place) {
  const Array &array = place.array;
  Element result{nativeOrder(array.dtype), {}, {}, array.weak};
  for (const Expr &extent : array.shape) {
    if (!extent.constant())
      c.failUnlessUnrolled(
          ErrorKind::Type,
          "an @elementwise function must index " + describe(array) +
              " to use it, unless an annotation fixes its extents");
    result.shape.push_back(*extent.constant());
  }
  requireLocalSize(c, array.dtype, result.shape);
  for (int64_t position = 0; position < countOf(result.shape); ++position) {
    std::vector<int64_t> index = unravel(position, result.shape);
    Place item{view(array, {}, {index.begin(), index.end()}), place.positions,
               place.inRange};
    llvm::append_range(result.scalars, load(c, item).scalars);
  }
  return result;
}

} // namespace

Scalar cast(const Scalar &a, ScalarKind kind) {
  if (a.kind == kind)
    return a;
  if (std::optional<double> constant = a.real(); constant && isFloat(kind))
    return a.builder->value(floatBits(*constant, kind), kind);
  if (isHalf(a.kind))
    return cast(convert(a, Float32), kind);
  if (kind == Bool)
    return a != 0;
  if (isHalf(kind)) {
    // A float16 overflows long before a float32 has to round an integer.
    bool roundsTwice =
        a.kind == Float64 ||
        (kind == BFloat16 && isInteger(a.kind) && bitWidth(a.kind) >= 32);
    return convert(roundsTwice ? narrowToOdd(a) : cast(a, Float32), kind);
  }
  return isFloat(a.kind) && isInteger(kind) ? saturate(a, kind)
                                            : convert(a, kind);
}

Element toElement(Context &c, const Value &value) {
  if (isUnion(value))
    return toElement(c, settled(c, value));
  if (const auto *element = value.as<Element>())
    return *element;
  if (const auto *array = value.as<Array>())
    return loadAll(c, {*array});
  if (const auto *place = value.as<Place>())
    return loadAll(c, *place);
  if (const auto *tuple = value.as<Tuple>()) {
    std::vector<Type> types;
    collectTypes(c, value, types);
    return stack(c, tuple->items(), resultType(c, types).dtype);
  }
  const auto *host = value.as<Host>();
  if (!host)
    c.fail(ErrorKind::Type, "expected a number, not " + describe(value));
  Element element =
      toElement(c, value, strengthen(c, {host->kind, host->weak}));
  element.weak = host->weak;
  return element;
}

Element toElement(Context &c, const Value &value, const DType &dtype) {
  if (isUnion(value))
    return toElement(c, convertCases(c, value, dtype), dtype);
  if (const auto *tuple = value.as<Tuple>())
    return dtype.isRecord() && !tuple->isList
               ? recordOf(c, tuple->items(), dtype)
               : stack(c, tuple->items(), dtype);
  if (const auto *host = value.as<Host>(); host && !dtype.isRecord())
    return {dtype.scalar(), hostScalars(c, *host, dtype.scalar())};
  if (value.is<Host>())
    return recordOf(c, Values(membersOf(dtype).size(), value), dtype);

  Element source = toElement(c, value);
  if (source.dtype == nativeOrder(dtype))
    return {source.dtype, source.scalars, source.shape};
  if (!source.shape.empty())
    return stack(c, toItems(c, source), dtype);
  if (source.single && realKind(laneKind(dtype)) == Float32)
    return toElement(c, Element::of(*source.single), dtype);
  if (source.weak && !dtype.isRecord() && isInteger(dtype.scalar()) &&
      source.dtype != Bool && !isComplex(source.dtype.scalar()))
    return Element::of(checkedInteger(c, source.scalars[0], dtype.scalar()));
  if (!source.dtype.isRecord())
    return dtype.isRecord()
               ? recordOf(c, Values(membersOf(dtype).size(), source), dtype)
               : Element{dtype.scalar(),
                         castNumber(source.scalars, dtype.scalar())};
  if (!dtype.isRecord() ||
      membersOf(dtype).size() != membersOf(source.dtype).size())
    c.fail(ErrorKind::Type,
           "cannot convert " + source.dtype.name() + " to " + dtype.name());
  return recordOf(c, toItems(c, source), dtype);
}

Element broadcastLocal(Context &c, const Element &element,
                       const std::vector<int64_t> &shape) {
  if (element.shape == shape)
    return element;
  requireLocalSize(c, element.dtype, shape);
  if (element.shape.size() > shape.size() ||
      !std::equal(element.shape.rbegin(), element.shape.rend(),
                  shape.rbegin())) {
    Message message{ErrorKind::Value, "could not broadcast from shape "};
    message.text += shapeText(shapeOf(element), message.details);
    message.text += " into shape ";
    message.text += shapeText({shape.begin(), shape.end()}, message.details);
    c.fail(message);
  }
  Element result{element.dtype, {}, shape};
  for (int64_t done = 0; done < countOf(shape); done += countOf(element.shape))
    llvm::append_range(result.scalars, element.scalars);
  return result;
}

Scalar toCondition(Context &c, const Value &value) {
  return toElement(c, value, Bool).scalars[0];
}

} // namespace arrjit::frontend
