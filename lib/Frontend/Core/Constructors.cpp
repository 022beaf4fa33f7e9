#include "Constructors.h"
#include "Arrays.h"
#include "Builtin.h"
#include "CheckedMath.h"
#include "HostMath.h"
#include "Identity.h"
#include "Numbers.h"
#include "Operators.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace arrjit::frontend {
namespace {

Value makeVector(Context &c, const DType &dtype, Values parts) {
  if (parts.size() == 1)
    return castTo(c, parts[0], dtype);
  for (Value &part : parts)
    part = toOperand(c, part, dtype.name());
  return mapValues(c, parts, [&](const Values &x) {
    Values lanes;
    for (const Value &part : x) {
      if (!isSingle(part))
        c.fail(ErrorKind::Type, "a lane cannot be " + describe(part));
      if (typeOf(part)->dtype.vectorShape())
        llvm::append_range(lanes, toItems(c, part));
      else
        lanes.push_back(part);
    }
    if (lanes.size() != membersOf(dtype).size())
      c.fail(ErrorKind::Type,
             dtype.name() + " has " + std::to_string(membersOf(dtype).size()) +
                 " lanes, but " + std::to_string(lanes.size()) + " were given");
    return Values{toElement(c, Tuple(lanes), dtype)};
  })[0];
}

Value makeRecord(Context &c, const DType &dtype, Arguments arguments) {
  std::vector<Parameter> parameters;
  for (const Field &field : dtype.fields())
    parameters.push_back({field.name});
  Values fields;
  for (const std::optional<Value> &field :
       bindArguments(c, "a record", parameters, std::move(arguments)))
    fields.push_back(field.value());
  return castTo(c, Tuple(fields), dtype);
}

Value makeComplex(Context &c, ScalarKind kind, const Values &parts) {
  if (parts[0].is<Host>() && parts[1].is<Host>()) {
    auto re = castHost(c, *parts[0].as<Host>(), realKind(kind));
    auto im = castHost(c, *parts[1].as<Host>(), realKind(kind));
    if (re && im)
      return Host{kind, false, re->re, im->re};
  }
  return mapNumbers(c, parts, [&](const Values &x) {
    Element number{kind};
    for (const Value &part : x)
      number.scalars.push_back(toElement(c, part, realKind(kind)).scalars[0]);
    return Values{number};
  })[0];
}

/// Python's bool(), int(), float() and complex().
Value makePythonScalar(Context &c, const Type &type, const Value &value) {
  ScalarKind kind = type.dtype.scalar();
  if (kind == ScalarKind::Bool)
    return truthOf(c, value);
  if (const auto *text = value.as<std::string>(); text && isFloat(kind)) {
    double number = 0;
    if (llvm::StringRef(*text).trim().getAsDouble(number))
      c.fail(ErrorKind::Value, "could not convert '" + *text + "' to a float");
    return Host::real(number);
  }
  if (!isSingle(value) || typeOf(value)->dtype.isRecord() ||
      (isComplex(typeOf(value)->dtype.scalar()) && !isComplex(kind)))
    c.fail(ErrorKind::Type, "cannot make a Python scalar of " +
                                describe(value) +
                                "; for an array, use astype()");
  if (const auto *host = value.as<Host>()) {
    if (isInteger(kind) && isFloat(host->kind))
      return pythonTruncate(c, host->re);
    if (isInteger(kind))
      return host->weak && isInteger(host->kind)
                 ? *host
                 : Host::integer(toInteger(c, value));
    if (std::optional<Host> converted = castHost(c, *host, kind))
      return weaken(*converted);
  }
  if (isInteger(kind))
    return weaken(mapValues(c, {value}, [&](const Values &x) {
      return Values{
          Element::of(checkedInteger(c, toElement(c, x[0]).scalars[0], kind))};
    })[0]);
  Value result = weaken(castTo(c, value, strengthen(c, type)));
  auto *element = std::get_if<Element>(&result.form);
  if (element && element->dtype == ScalarKind::Float64)
    element->single = toElement(c, value, ScalarKind::Float32).scalars[0];
  return result;
}

} // namespace

std::optional<Type> pythonType(std::string_view name) {
  for (auto [spelling, kind] : {std::pair{"bool", ScalarKind::Bool},
                                {"int", ScalarKind::Int64},
                                {"float", ScalarKind::Float64},
                                {"complex", ScalarKind::Complex128}})
    if (name == spelling)
      return Type{kind, true};
  return std::nullopt;
}

std::optional<Type> findType(Context &c, std::string_view name, bool numpy) {
  if (std::optional<Type> type = pythonType(name))
    return Type{type->dtype, !numpy || name != "bool"};
  if (numpy && name == "uint")
    return Type{ScalarKind::UInt64};
  std::optional<DType> dtype = DType::fromName(name);
  if (!dtype)
    return std::nullopt;
  auto vector = dtype->vectorShape();
  return Type{vector ? c.vectorType(vector->lane, vector->lanes) : *dtype};
}

Value callType(Context &c, const Type &type, Arguments arguments) {
  const DType &dtype = type.dtype;
  Values &values = arguments.positional;
  bool isCast = values.size() == 1 && typeOf(values[0]) &&
                typeOf(values[0])->dtype == dtype;
  if (dtype.isRecord() && !dtype.vectorShape() && !isCast)
    return makeRecord(c, dtype, std::move(arguments));
  if (!arguments.keywords.empty())
    c.fail(ErrorKind::Type, dtype.name() + "() takes no keyword arguments");
  if (values.empty())
    values.emplace_back(Host::integer(0));
  if (values.size() > 1)
    for (Value &part : values)
      if (isUnion(part))
        part = convertCases(c, part, realKind(laneKind(strengthen(c, type))));
  if (dtype.vectorShape())
    return makeVector(c, dtype, values);
  if (values.size() == 2 && isComplex(dtype.scalar())) {
    Value number = makeComplex(c, strengthen(c, type).scalar(), values);
    return type.weak ? weaken(number) : number;
  }
  if (values.size() != 1)
    c.fail(ErrorKind::Type, dtype.name() + "() takes one argument");
  // As `asarray` does, it leaves an array of its own type alone.
  if (isCast && !type.weak && !isSingle(values[0]))
    return c.builder.inElementCode()
               ? asMemoryOf(values[0], toElement(c, values[0]))
               : values[0];
  if (type.weak)
    return forEachCase(c, values, [&](const Values &x) {
      return makePythonScalar(c, type, x[0]);
    });
  return laidOutLike(c, castTo(c, values[0], dtype), values[0]);
}

} // namespace arrjit::frontend
