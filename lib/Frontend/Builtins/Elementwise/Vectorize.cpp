// numpy.vectorize hands its function Python scalars. Unless it is given the
// results' dtypes, it first learns them from a call on the first elements, as
// NumPy scalars.

#include "Vectorize.h"
#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/Numbers.h"
#include "Core/Unions.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

constexpr const char *callName = "vectorize.__call__()";

/// `otypes` may be a string of NumPy's one-letter type codes.
Value spelledOut(const Value &type) {
  constexpr std::string_view codes = "?bBhHiIlLqQefdFD";
  constexpr const char *names[] = {"b1", "i1", "u1", "i2", "u2", "i4",
                                   "u4", "i8", "u8", "i8", "u8", "f2",
                                   "f4", "f8", "c8", "c16"};
  const auto *code = type.as<std::string>();
  if (!code || code->size() != 1 || codes.find(*code) == std::string_view::npos)
    return type;
  return std::string(names[codes.find(*code)]);
}

Value vectorize(Context &c, const Call &call) {
  const Value &function = call["pyfunc"];
  if (!function.is<Function>() && !function.is<BuiltinRef>() &&
      !function.is<Type>() && !function.is<Extern>())
    c.fail(ErrorKind::Type,
           "vectorize needs a function, not " + describe(function));
  Values parts = {function};
  if (call.has("otypes"))
    for (const Value &type : toItems(c, call["otypes"]))
      parts.emplace_back(Type{toDType(c, spelledOut(type))});
  return BuiltinRef{callName, std::make_shared<Value>(Tuple(std::move(parts)))};
}

Values resultsOf(Context &c, const Value &function, const Values &arguments) {
  Value result = c.invoke(function, {arguments});
  const auto *tuple = result.as<Tuple>();
  Values results = tuple && !tuple->isList ? tuple->items() : Values{result};
  for (const Value &each : results)
    if (!isSingle(each))
      c.fail(ErrorKind::Value,
             "a vectorized function must return numbers, not " +
                 describe(each));
  return results;
}

/// A result's dtype cannot depend on the data. So where the paths differ, this
/// takes the widest, and the call fails if the first element takes another.
DType typeOfResult(Context &c, const Value &result) {
  auto dtypeOf = [&](const Case &each) {
    return nativeOrder(strengthen(c, typeOf(each.number).value()));
  };
  auto width = [&](const Case &each) {
    DType dtype = dtypeOf(each);
    return std::tuple(categoryOf(laneKind(dtype)), !isWeak(each.number),
                      dtype.size());
  };
  Cases cases = casesOf(result);
  DType widest = dtypeOf(std::ranges::max(cases, {}, width));
  for (const Case &each : cases)
    if (dtypeOf(each) != widest)
      c.builder.faultIf(
          toCondition(c, each.condition),
          {ErrorKind::Type,
           "vectorize would convert every result to " + dtypeOf(each).name() +
               ", the dtype of the first, although others may be " +
               widest.name() + "; pass `otypes`"});
  return widest;
}

std::vector<DType> typesOfFirstResults(Context &c, const Value &function,
                                       Values operands) {
  for (Value &operand : operands) {
    if (operand.is<Host>())
      operand = castTo(c, operand, strengthen(c, *typeOf(operand)));
    const auto *array = operand.as<Array>();
    if (!array || c.builder.inElementCode())
      continue;
    c.require(ne(product(array->shape), 0),
              {ErrorKind::Value, "cannot call `vectorize` on size 0 inputs "
                                 "unless `otypes` is set"});
    operand = view(*array, {}, Exprs(array->rank()));
  }
  std::vector<DType> dtypes;
  mapValues(c, operands, [&](const Values &first) {
    for (const Value &result : resultsOf(c, function, first))
      dtypes.push_back(typeOfResult(c, result));
    return Values{};
  });
  return dtypes;
}

Value apply(Context &c, const Call &call) {
  const Values &parts = call["self"].as<Tuple>()->items();
  Values operands = toItems(c, call["args"]);
  for (Value &operand : operands) {
    if (operand.is<Tuple>())
      operand = toOperand(c, operand, "vectorize");
    if (auto type = typeOf(operand); type && type->dtype.isRecord())
      c.fail(ErrorKind::NotImplemented,
             "vectorize does not take records; use elementwise");
  }
  std::vector<DType> dtypes;
  for (const Value &type : llvm::drop_begin(parts))
    dtypes.push_back(type.as<Type>()->dtype);
  if (dtypes.empty())
    dtypes = typesOfFirstResults(c, parts[0], operands);

  Values results = mapValues(c, operands, [&](Values numbers) {
    for (Value &number : numbers)
      if (typeOf(number))
        number = c.call(".item()", {number});
    Values given = resultsOf(c, parts[0], numbers);
    if (given.size() != dtypes.size())
      c.fail(ErrorKind::Value,
             "the function gives " + std::to_string(given.size()) +
                 " results, but `otypes` has " + std::to_string(dtypes.size()));
    for (auto [result, dtype] : llvm::zip(given, dtypes))
      result = toElement(c, result, dtype);
    return given;
  });
  for (Value &result : results)
    if (auto *array = std::get_if<Array>(&result.form))
      array->isScalar = false;
  return results.size() == 1 ? results[0] : Tuple(std::move(results));
}

} // namespace

std::vector<Section> vectorizeSections() {
  return {{"Functions of Python scalars",
           {{"vectorize", "pyfunc, otypes=None", vectorize,
             "Like `elementwise`, but the function sees Python scalars. The "
             "results have the `otypes`, or the dtypes of the first.",
             true}}},
          {"", {{callName, "self, *args", apply, "", true}}}};
}

} // namespace arrjit::frontend
