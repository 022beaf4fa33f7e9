// The types of values, and NumPy's promotion.

#include "Numbers.h"
#include "Arrays.h"
#include "Objects.h"
#include "Operators.h"
#include "Optionals.h"
#include "OuterLists.h"
#include "Unions.h"

namespace arrjit::frontend {
namespace {

ScalarKind defaultKind(Context &c, Category category) {
  switch (category) {
  case Category::Bool:
    return ScalarKind::Bool;
  case Category::Integer:
    return ScalarKind::Int64;
  case Category::Float:
    return c.defaultFloat();
  case Category::Complex:
    break;
  }
  return promote(c.defaultFloat(), ScalarKind::Complex64);
}

Type numberType(Context &c, const std::vector<Type> &types) {
  std::optional<ScalarKind> strong;
  Category weak = Category::Bool;
  bool hasDouble = false;
  for (const Type &type : types) {
    ScalarKind kind = laneKind(type.dtype);
    if (type.weak) {
      weak = std::max(weak, categoryOf(kind));
      continue;
    }
    strong = promote(strong.value_or(kind), kind);
    hasDouble |= realKind(kind) == ScalarKind::Float64;
  }
  if (!strong)
    return {defaultKind(c, weak), true};
  ScalarKind kind = *strong;
  if (weak > categoryOf(kind))
    kind = isFloat(kind) ? promote(kind, ScalarKind::Complex64)
                         : defaultKind(c, weak);
  if (realKind(kind) == ScalarKind::Float64 && !hasDouble)
    kind = defaultKind(c, categoryOf(kind));
  return {kind};
}

} // namespace

std::optional<Type> typeOf(const Value &value) {
  if (const auto *host = value.as<Host>())
    return Type{host->kind, host->weak};
  if (const auto *array = value.as<Array>())
    return Type{array->dtype, array->weak};
  if (const auto *element = value.as<Element>())
    return Type{element->dtype, element->weak};
  if (const auto *place = value.as<Place>())
    return Type{place->array.dtype};
  return std::nullopt;
}

Value toOperand(Context &c, const Value &value, std::string_view user) {
  if (isPackedList(value) || isOptional(value))
    return toOperand(c, unpacked(c, value), user);
  if (std::optional<Value> array = callMethod(c, value, "__array__"))
    return toOperand(c, *array, user);
  if (isUnion(value))
    return toOperand(c, settled(c, value), user);
  const auto *range = value.as<Slice>();
  bool isSequence = value.is<Tuple>() || (range && range->isRange);
  if (!isSequence && !typeOf(value))
    c.fail(ErrorKind::Type,
           std::string(user) + " needs numbers, not " + describe(value));
  if (value.is<Host>())
    return value;
  if (c.builder.inElementCode())
    return toElement(c, range ? Tuple(toItems(c, value)) : value);
  if (range)
    return c.call("arange", range->bounds.items());
  if (const auto *array = value.as<Array>(); array && array->isIterator)
    return copy(c, *array);
  return isSequence ? c.call("array", {value}) : value;
}

Exprs shapeOf(const Value &value) {
  if (const auto *array = value.as<Array>())
    return array->shape;
  if (const auto *place = value.as<Place>())
    return place->array.shape;
  if (const auto *element = value.as<Element>())
    return {element->shape.begin(), element->shape.end()};
  return {};
}

bool isSingle(const Value &value) {
  return typeOf(value) && shapeOf(value).empty();
}

bool isWeak(const Value &value) {
  std::optional<Type> type = typeOf(value);
  return type && type->weak;
}

Value readyToMeet(Context &c, const Value &value, const DType &dtype) {
  const auto *array = value.as<Array>();
  if (!array || !array->weak || array->dtype != ScalarKind::Int64 ||
      c.builder.inElementCode() || (dtype.isRecord() && !dtype.vectorShape()))
    return value;
  ScalarKind kind = laneKind(dtype);
  return isInteger(kind) && kind != ScalarKind::Int64
             ? Host::integer(toInteger(c, value))
             : value;
}

Value withWeakness(Value value, bool weak) {
  if (!isSingle(value) || typeOf(value)->dtype.isRecord())
    return value;
  value.cases.reset();
  if (auto *host = std::get_if<Host>(&value.form)) {
    host->weak = weak;
    if (weak && categoryOf(host->kind) >= Category::Float)
      host->kind = promote(host->kind, ScalarKind::Float64);
  } else if (auto *array = std::get_if<Array>(&value.form)) {
    array->weak = weak;
    array->isScalar |= weak;
  } else if (auto *element = std::get_if<Element>(&value.form)) {
    element->weak = weak;
  }
  return value;
}

Value weaken(Value value) { return withWeakness(std::move(value), true); }

Type resultType(Context &c, const std::vector<Type> &types) {
  std::optional<VectorShape> vector;
  for (const Type &type : types) {
    if (!type.dtype.isRecord())
      continue;
    auto shape = type.dtype.vectorShape();
    for (const Type &other : types) {
      auto otherShape = other.dtype.vectorShape();
      bool fits = shape ? !other.dtype.isRecord() ||
                              (otherShape && otherShape->lanes == shape->lanes)
                        : other.dtype == type.dtype;
      if (!fits)
        c.fail(ErrorKind::Type, type.dtype.name() + " and " +
                                    other.dtype.name() +
                                    " have no common type");
    }
    if (!shape)
      return type;
    vector = shape;
    break;
  }
  Type number = numberType(c, types);
  return vector ? Type{c.vectorType(number.dtype.scalar(), vector->lanes)}
                : number;
}

DType strengthen(Context &c, const Type &type) {
  return type.weak ? defaultKind(c, categoryOf(type.dtype.scalar()))
                   : type.dtype;
}

void requireSameKind(Context &c, const Value &result, const DType &output,
                     std::string_view operation) {
  DType dtype = strengthen(c, typeOf(result).value());
  auto isNumeric = [](const DType &type) {
    return !type.isRecord() || type.vectorShape();
  };
  if (isNumeric(dtype) && isNumeric(output)
          ? castsSameKind(laneKind(dtype), laneKind(output))
          : dtype.isRecord() == output.isRecord())
    return;
  c.fail(ErrorKind::Type, "cannot cast the output of '" +
                              std::string(operation) + "' from " +
                              dtype.name() + " to " + output.name() +
                              " with casting rule 'same_kind'");
}

bool canCast(Context &c, const DType &from, const DType &to,
             const Value &rule) {
  const auto *text = rule.as<std::string>();
  std::string name = text ? *text : rule.is<None>() ? "same_kind" : "";
  bool areNumbers = !from.isRecord() && !to.isRecord();
  if (name == "no" || name == "unsafe")
    return name == "unsafe" || from == to;
  if (name == "safe" && areNumbers)
    return promote(from.scalar(), to.scalar()) == to.scalar();
  if (name == "same_kind" && areNumbers)
    return castsSameKind(from.scalar(), to.scalar());
  if (name != "equiv" && name != "safe" && name != "same_kind")
    c.fail(
        ErrorKind::Value,
        "casting must be one of 'no', 'equiv', 'safe', 'same_kind', 'unsafe'");
  return nativeOrder(from) == nativeOrder(to);
}

void requireCast(Context &c, const DType &from, const DType &to,
                 const Value &rule) {
  if (!canCast(c, from, to, rule))
    c.fail(ErrorKind::Type,
           "cannot cast from " + from.name() + " to " + to.name() +
               " with casting rule '" +
               (rule.is<None>() ? "same_kind" : *rule.as<std::string>()) + "'");
}

void requireLocalSize(Context &c, const DType &dtype,
                      const std::vector<int64_t> &shape) {
  auto size = static_cast<double>(scalarCount(dtype));
  for (int64_t extent : shape) {
    if (extent < 0)
      c.fail(ErrorKind::Value, "negative dimensions are not allowed");
    size *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (size > limits::localScalars)
    c.fail(ErrorKind::Limit, "a record or local array passes the limit of " +
                                 std::to_string(limits::localScalars) +
                                 " numbers in element code");
}

Value castTo(Context &c, const Value &value, const DType &dtype) {
  if (isUnion(value))
    return castTo(c, convertCases(c, value, dtype), dtype);
  if (const auto *host = value.as<Host>(); host && !dtype.isRecord())
    if (std::optional<Host> converted = castHost(c, *host, dtype.scalar()))
      return *converted;
  Value operand = value.is<Tuple>() ? value : toOperand(c, value, "a cast");
  DType target = dtype;
  if (std::optional<Type> type = typeOf(operand); type && !dtype.isRecord())
    if (auto vector = type->dtype.vectorShape())
      target = c.vectorType(dtype.scalar(), vector->lanes);
  if (c.builder.inElementCode())
    return toElement(c, operand, target);
  Array converted = toArray(c, operand, target);
  Array result = copy(c, converted, commonOrder({converted}));
  result.isScalar = result.rank() == 0;
  return result;
}

Value laidOutLike(Context &c, const Value &result, const Value &model) {
  const auto *array = result.as<Array>(), *like = model.as<Array>();
  if (!array || !like || array->rank() < 2)
    return result;
  return copy(c, *array, orderLike(*like));
}

} // namespace arrjit::frontend
