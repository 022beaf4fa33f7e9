// Types a call of a ufunc by its row's rule, and emits it.

#include "Ufuncs.h"
#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/HostMath.h"
#include "Core/Numbers.h"
#include "Core/RealMath.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

/// One call of a ufunc.
class Application {
public:
  Application(Context &c, const Ufunc &row, const Call &call,
              bool isOperator = false);

  Values run();

private:
  [[noreturn]] void failTypes() const;
  ScalarKind pickKind() const;
  ScalarKind floatForIntegers() const;
  ScalarKind kindOf(char letter) const;
  bool needsWideComparison() const;
  bool takesRootForHalf() const;
  void remarkOnDouble() const;
  std::optional<Host> runOnHost() const;
  Scalars prepare(const Values &numbers) const;
  Scalar emitFloatPower(const Scalar &base, const Scalar &exponent) const;
  Values emit(const Values &numbers) const;

  Context &c;
  const Ufunc &row;
  bool isOperator;
  std::string name;
  std::string_view inputs, outputs;
  Values operands;
  /// Of the operands that are marked T, with lanes for vectors.
  std::vector<Type> types;
  ScalarKind kind = Bool;
  bool wideComparison = false;
};

std::string firstName(const Ufunc &row) {
  return llvm::StringRef(row.names).split(' ').first.str();
}

std::string parameterName(const Ufunc &row, size_t position) {
  return row.signature.find('-') == 1 ? "x"
                                      : "x" + std::to_string(position + 1);
}

/// Two scalars of one kind that are ordered as two integers of any kinds are.
Scalars widenForComparison(Context &c, const Values &numbers) {
  Scalars x;
  for (const Value &number : numbers) {
    const auto *host = number.as<Host>();
    if (host && host->big && fitsIn(*host, UInt64).is(0)) {
      x.assign(2, c.builder.value(0));
      x[&number - numbers.data()] =
          c.builder.value(isNegative(*host->big) ? -1 : 1);
      return x;
    }
    bool isHuge = typeOf(number)->dtype == UInt64 || (host && host->big);
    x.push_back(toElement(c, number, isHuge ? UInt64 : Int64).scalars[0]);
  }
  if (x[0].kind != x[1].kind) {
    size_t signedOne = x[0].kind == Int64 ? 0 : 1;
    Scalar negative = x[signedOne] < 0;
    x[signedOne] = select(negative, 0, bitcast(x[signedOne], UInt64));
    x[1 - signedOne] = select(negative, 1, x[1 - signedOne]);
  }
  return x;
}

Application::Application(Context &c, const Ufunc &row, const Call &call,
                         bool isOperator)
    : c(c), row(row), isOperator(isOperator), name(firstName(row)) {
  std::tie(inputs, outputs) = llvm::StringRef(row.signature).split("->");
  for (char letter : inputs) {
    operands.push_back(toOperand(c, call[parameterName(row, operands.size())],
                                 "'" + name + "'"));
    Type type = typeOf(operands.back()).value();
    if (type.dtype.isRecord() && !type.dtype.vectorShape())
      failTypes();
    type.dtype = laneKind(type.dtype);
    if (letter == 'T')
      types.push_back(type);
    if (letter == 'l' && promote(type.dtype.scalar(), Int64) != Int64)
      failTypes();
  }
  std::vector<Type> given = types;
  if (call.has("dtype") && !(row.rule & Comparison)) {
    DType dtype = toDType(c, call["dtype"]);
    if (!call.has("casting") &&
        !castsSameKind(resultType(c, types).dtype.scalar(), laneKind(dtype)) &&
        !llvm::all_of(types, [](const Type &type) { return type.weak; }))
      failTypes();
    types = {{laneKind(dtype)}};
  }
  kind = pickKind();
  for (const Type &type : given)
    if (call.has("casting") &&
        (!type.weak || categoryOf(type.dtype.scalar()) > categoryOf(kind)))
      requireCast(c, type.dtype, kind, call["casting"]);
  if (call.has("dtype") &&
      kindOf(outputs[0]) != laneKind(toDType(c, call["dtype"])))
    c.fail(ErrorKind::Type, "'" + name + "' cannot give a result of " +
                                toDType(c, call["dtype"]).name());
  wideComparison = needsWideComparison();
  if (!call.has("dtype"))
    remarkOnDouble();
}

void Application::failTypes() const {
  std::string text = "'" + name + "' is not supported for ";
  for (const Value &operand : operands)
    text += (&operand == operands.data() ? "" : " and ") + describe(operand);
  if (name == "subtract" || name == "negative")
    text += "; for bools, use ^ or ~";
  c.fail(ErrorKind::Type, text);
}

ScalarKind Application::pickKind() const {
  ScalarKind common = resultType(c, types).dtype.scalar();
  if (row.rule & Double)
    common = promote(common, Float64);
  if (common == Bool && (row.rule & NoBools))
    failTypes();
  if (common == Bool && (row.rule & (Bools | Integers)))
    return row.rule & Bools ? Bool : Int8;
  if (isInteger(common) && (row.rule & Integers))
    return common;
  if (isComplex(common) ? !row.complex.emit : !(row.rule & Floats))
    failTypes();
  return categoryOf(common) >= Category::Float ? common : floatForIntegers();
}

ScalarKind Application::floatForIntegers() const {
  ScalarKind smallest = Float16;
  bool hasInteger = false, hasPythonInteger = false;
  for (const Type &type : types) {
    if (type.dtype != Bool)
      (type.weak ? hasPythonInteger : hasInteger) = true;
    if (!type.weak)
      smallest = promote(smallest, type.dtype.scalar());
  }
  // A Python int is an int64, unless it meets another integer. ldexp's exponent
  // counts as one, though its size does not.
  hasInteger |= inputs.back() == 'l' && !isWeak(operands.back()) &&
                laneKind(typeOf(operands.back())->dtype) != Bool;
  return (hasPythonInteger && !hasInteger) || smallest == Float64 ||
                 (row.rule & DefaultFloat)
             ? c.defaultFloat()
             : smallest;
}

ScalarKind Application::kindOf(char letter) const {
  switch (letter) {
  case 'T':
    return kind;
  case 'R':
    return realKind(kind);
  case 'B':
    return UInt8;
  case 'i':
    return Int32;
  case 'l':
    return Int64;
  default:
    return Bool;
  }
}

bool Application::needsWideComparison() const {
  auto isWhole = [](const Type &type) {
    return categoryOf(type.dtype.scalar()) <= Category::Integer;
  };
  if (!(row.rule & Comparison) || !llvm::all_of(types, isWhole) || kind == Bool)
    return false;
  return isFloat(kind) || llvm::any_of(operands, [&](const Value &operand) {
           const auto *host = operand.as<Host>();
           return isWeak(operand) &&
                  !(host && c.env.guard(fitsIn(*host, kind)));
         });
}

/// Whether an exponent of 0.5 gives `sqrt`, which differs from C's `pow` at -0
/// and -inf. NumPy's float32 and float64 loops take that short cut for one
/// exponent, and so does `**` of an array and a Python float.
bool Application::takesRootForHalf() const {
  auto isArray = [](const Value &operand) {
    const auto *array = operand.as<Array>();
    return array && !array->isScalar && !array->weak;
  };
  if (!(row.rule & Exponent) || !isFloat(kind) ||
      (isOperator && llvm::none_of(operands, isArray)))
    return false;
  if (isHalf(kind))
    return isOperator && kind == Float16 && isWeak(operands[1]);
  return isSingle(operands[1]) || (product(shapeOf(operands[1])).is(1) &&
                                   !product(shapeOf(operands[0])).is(1));
}

void Application::remarkOnDouble() const {
  if (realKind(kind) != Float64 || wideComparison || (row.rule & Double))
    return;
  // Scalars cost nothing by themselves, but can drag an array up with them.
  bool widens = false;
  for (const Value &operand : operands) {
    if (operand.is<Host>() || (operand.is<Array>() && isSingle(operand)))
      continue;
    if (realKind(laneKind(typeOf(operand)->dtype)) == Float64)
      return;
    widens = true;
  }
  if (widens)
    c.remark("'" + name + "' works in " + std::string(scalarName(kind)) +
             ", which none of its arrays has; cast an operand, or set "
             "default_float");
}

std::optional<Host> Application::runOnHost() const {
  if (wideComparison || inputs.find_first_not_of('T') != std::string_view::npos)
    return std::nullopt;
  Exprs values;
  for (const Value &operand : operands) {
    const auto *host = operand.as<Host>();
    std::optional<Host> converted =
        host ? castHost(c, *host, kind) : std::nullopt;
    if (!converted)
      return std::nullopt;
    values.push_back(converted->re);
  }
  std::optional<Expr> result = hostUfunc(name, kind, values);
  if (!result)
    return std::nullopt;
  if (takesRootForHalf())
    result = select(eq(values[1], Expr::real(0.5)),
                    hostUfunc("sqrt", kind, {values[0]}).value(), *result);
  ScalarKind output = kindOf(outputs[0]);
  if (output == Int64)
    result = c.env.sealIfLarge(*result);
  return castHost(c, {isInteger(output) ? Int64 : output, false, *result},
                  output);
}

const Message negativePower = {
    ErrorKind::Value, "integers to negative integer powers are not allowed"};

Scalars Application::prepare(const Values &numbers) const {
  if (wideComparison)
    return widenForComparison(c, numbers);
  Scalars flat;
  for (auto [number, letter] : llvm::zip_equal(numbers, inputs)) {
    ScalarKind target = kindOf(letter);
    bool widen = isHalf(target) && !(row.rule & Halves);
    for (const Scalar &part : toElement(c, number, target).scalars)
      flat.push_back(widen ? cast(part, Float32) : part);
  }
  if ((row.rule & Exponent) && isSigned(kind) && !numbers[1].is<Host>() &&
      isSigned(typeOf(numbers[1])->dtype.scalar()))
    c.builder.faultIf(flat[1] < 0, negativePower);
  return flat;
}

Scalar Application::emitFloatPower(const Scalar &base,
                                   const Scalar &exponent) const {
  bool takesRoot = takesRootForHalf(), isKnown = exponent.real().has_value();
  if (takesRoot && exponent.real() == 0.5)
    return sqrt(base);
  Scalar result = !isKnown && !isSingle(operands[0]) && isSingle(operands[1])
                      ? powerByScalar(base, exponent)
                      : power(base, exponent);
  if (!takesRoot || isKnown)
    return result;
  return select((exponent == 0.5) & (base <= 0),
                select(base == 0, base, like(base, NAN)), result);
}

Values Application::emit(const Values &numbers) const {
  const Lowering &lowering = isComplex(kind) ? row.complex : row.real;
  Scalars flat = prepare(numbers);
  if ((row.rule & Exponent) && isFloat(kind))
    flat = {emitFloatPower(flat[0], flat[1])};
  else
    flat = lowering.emit(flat);
  Values results;
  auto next = flat.begin();
  for (char letter : outputs) {
    ScalarKind output = kindOf(letter);
    Element result{output, {cast(*next++, realKind(output))}};
    if (isComplex(output))
      result.scalars.push_back(*next++);
    results.emplace_back(std::move(result));
  }
  return results;
}

Values Application::run() {
  if ((row.rule & Exponent) && isSigned(kind))
    if (const auto *exponent = operands[1].as<Host>())
      c.require(le(0, exponent->re), negativePower);
  if (std::optional<Host> result = runOnHost())
    return {*result};
  return mapNumbers(c, operands,
                    [&](const Values &numbers) { return emit(numbers); });
}

Value applyUfunc(Context &c, const Ufunc &row, const Call &call) {
  Values results = Application(c, row, call).run();
  if (call.has("where")) {
    if (!call.has("out") || results.size() != 1)
      c.fail(ErrorKind::NotImplemented,
             "'where=' needs one 'out' array, which gives the other elements");
    Value out =
        call["out"].is<Tuple>() ? toItems(c, call["out"]).at(0) : call["out"];
    DType dtype = toArray(c, out).dtype;
    if (!isWeak(call["where"]) && !call["where"].is<Tuple>() &&
        laneKind(toArray(c, call["where"]).dtype) != Bool)
      c.fail(ErrorKind::Type,
             "'where=' takes bools, not " + describe(call["where"]));
    requireCasting(c, call, results[0], dtype);
    return c.call("where", {call["where"], castTo(c, results[0], dtype), out});
  }
  return results.size() == 1 ? results[0] : Tuple(results);
}

std::string typesText(const Ufunc &row) {
  std::vector<std::string> words;
  for (auto [bit, word] :
       {std::pair{Bools, "bool"}, {Integers, "integer"}, {Floats, "float"}})
    if (row.rule & bit)
      words.emplace_back(word);
  if (row.complex.emit)
    words.emplace_back("complex");
  return " Works in " + llvm::join(words, ", ") + ".";
}

} // namespace

std::vector<Section> ufuncSections() {
  std::vector<Section> sections;
  Section operators;
  for (const UfuncGroup &group : ufuncGroups()) {
    sections.push_back({group.title});
    for (const Ufunc &row : group.rows) {
      std::string parameters;
      for (size_t position = 0; position < row.signature.find('-'); ++position)
        parameters += parameterName(row, position) + ", ";
      sections.back().rows.push_back(
          {row.names,
           parameters + "out=None, *, where=None, dtype=None, casting=None",
           [&row](Context &c, const Call &call) {
             return applyUfunc(c, row, call);
           },
           row.doc + typesText(row), true});
      if (row.rule & Exponent)
        operators.rows.push_back(
            {"<ops>.power", sections.back().rows.back().parameters,
             [&row](Context &c, const Call &call) {
               return Application(c, row, call, /*isOperator=*/true).run()[0];
             },
             "", true});
    }
  }
  sections.push_back(std::move(operators));
  return sections;
}

std::optional<std::string> ufuncName(std::string_view name) {
  for (const UfuncGroup &group : ufuncGroups())
    for (const Ufunc &row : group.rows)
      if (llvm::is_contained(llvm::split(row.names, ' '),
                             llvm::StringRef(name)))
        return firstName(row);
  return std::nullopt;
}

} // namespace arrjit::frontend
