// Computing with unions. Every case is computed, with no branch, and a select
// takes the one that holds.

#include "Unions.h"
#include "Arrays.h"
#include "CheckedMath.h"
#include "HostMath.h"
#include "Numbers.h"
#include "Operators.h"
#include "RealMath.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cmath>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

/// The elements of an array that may yet be stored into.
std::optional<ComponentArray> changeableComponent(const Value &value) {
  const auto *array = value.as<Array>();
  if (!array || array->isScalar || array->weak)
    return std::nullopt;
  const ComponentArrays &components = array->storage->components;
  return components.empty() ? ComponentArray{} : components.front();
}

bool hasCases(const Value &value) {
  std::optional<ComponentArray> component = changeableComponent(value);
  if (component && value.cases && value.cases->cases.size() > 1)
    return value.as<Array>()->storage->types != nullptr;
  return value.cases &&
         (!component || (component->handle &&
                         component->handle == value.cases->component.handle));
}

Value plain(Value value) {
  value.cases.reset();
  return value;
}

Value combine(Context &c, ast::BinaryOp op, const Value &a, const Value &b) {
  bool neutral = op == ast::BinaryOp::BitAnd;
  for (auto [one, other] : {std::pair(&a, &b), {&b, &a}})
    if (std::optional<bool> known = knownTruth(*one))
      return *known == neutral ? *other : *one;
  return applyOperator(c, op, a, b);
}

/// For two numbers or arrays of one type.
Value selectNumber(Context &c, const Value &condition, const Value &a,
                   const Value &b) {
  if (identical(a, b))
    return a;
  const Host *test = condition.as<Host>(), *x = a.as<Host>(), *y = b.as<Host>();
  if (test && x && y)
    return Host{x->kind, x->weak, select(test->re, x->re, y->re),
                select(test->re, x->im, y->im)};
  Value chosen = mapValues(c, {condition, a, b}, [&](const Values &v) {
    Scalar holds = toCondition(c, v[0]);
    Element result = toElement(c, v[1]), other = toElement(c, v[2]);
    for (auto [own, scalar] : llvm::zip_equal(result.scalars, other.scalars))
      own = select(holds, own, scalar);
    if (result.weak && result.dtype == Float64)
      result.single = select(holds, toElement(c, v[1], Float32).scalars[0],
                             toElement(c, v[2], Float32).scalars[0]);
    return Values{result};
  })[0];
  return withWeakness(chosen, isWeak(a));
}

/// While it lives, errors count only where the condition holds.
class Predication {
public:
  Predication(Context &c, const Value &condition)
      : outer(c.predicate,
              combine(c, ast::BinaryOp::BitAnd, c.predicate, condition)),
        inKernel(c.builder.predicate) {
    if (c.builder.inElementCode())
      c.builder.predicate = toCondition(c, c.predicate);
  }

private:
  llvm::SaveAndRestore<Value> outer;
  llvm::SaveAndRestore<std::optional<Scalar>> inKernel;
};

/// Joins the results of an operation, which may be tuples.
Value uniteResults(Context &c, const Cases &results) {
  const auto *first = results.front().number.as<Tuple>();
  if (!first)
    return unite(c, results);
  Values items;
  for (size_t position = 0; position < first->items().size(); ++position) {
    Cases column = results;
    for (Case &each : column)
      each.number = Value(each.number.as<Tuple>()->items()[position]);
    items.push_back(unite(c, column));
  }
  return Tuple(std::move(items));
}

/// Whether the ordinary number, of `kind`, may differ from this case's.
bool mayBeInexact(Context &c, const Case &each, ScalarKind kind) {
  ScalarKind own = laneKind(typeOf(each.number)->dtype);
  return isInteger(own) && bitWidth(own) == 64 && own != kind &&
         bitWidth(realKind(kind)) == 64 && !areHeld(c, each.candidates, kind);
}

Value requireExact(Context &c, const Case &each, const Value &value) {
  ScalarKind kind = typeOf(value)->dtype.scalar();
  Message message{ErrorKind::Overflow,
                  "this number has another type on each path, so it takes " +
                      std::string(scalarName(kind)) +
                      ", which cannot hold the integer that it is; give it one "
                      "type on every path"};
  const Host *holds = each.condition.as<Host>(), *host = each.number.as<Host>();
  if (holds && host && host->kind == Int64 && (isFloat(kind) || host->weak)) {
    Expr back = Expr::get(ExprKind::FToInt, {castHost(c, *host, Float64)->re});
    Expr isExact = isInteger(kind) ? fitsIn(*host, kind)
                   : host->big
                       ? 0
                       : both(eq(back, host->re),
                              ne(back, static_cast<int64_t>(maximumOf(Int64))));
    c.require(either(negate(holds->re), isExact), message);
    return value;
  }
  Value checked =
      mapValues(c, {each.condition, each.number, value}, [&](const Values &x) {
        Scalar own = toElement(c, x[1]).scalars[0];
        Scalar held = toElement(c, x[2]).scalars[0];
        // The greatest integer is what a float beyond it saturates to.
        Scalar greatest = c.builder.value(
            static_cast<int64_t>(maximumOf(own.kind)), own.kind);
        raiseIf(c,
                toCondition(c, x[0]) &
                    (isInteger(kind)
                         ? bitcast(own, Int64) < 0
                         : (cast(held, own.kind) != own) | (own == greatest)),
                message);
        return Values{x[2]};
      })[0];
  return withWeakness(checked, isWeak(value));
}

/// Every way to give each operand one of its candidates, if there are few.
std::vector<Values> candidateOperands(const Values &operands) {
  std::vector<Values> rows = {{}};
  for (const Value &operand : operands) {
    Values choices = {operand};
    if (typeOf(operand) && !operand.is<Host>()) {
      std::vector<Host> candidates = casesOf(operand).front().candidates;
      choices.assign(candidates.begin(), candidates.end());
    }
    if (rows.size() * choices.size() > limits::candidates)
      return {};
    for (const Values &row : std::exchange(rows, {}))
      for (const Value &choice : choices)
        rows.emplace_back(row).push_back(choice);
  }
  return rows;
}

/// The operation on host numbers that the program may never reach.
std::optional<Host> tryOnHost(Context &c, const Values &operands,
                              const Operation &operation) {
  Predication never(c, Host::boolean(0));
  Value result = operation(operands);
  const auto *host = result.as<Host>();
  return host && !isUnion(result) && host->kind != UInt64 ? std::optional(*host)
                                                          : std::nullopt;
}

Value withCandidates(Value number, const std::vector<Host> &candidates) {
  if (!candidates.empty())
    number.cases = std::make_shared<Union>(
        Union{{{Host::boolean(1), plain(number), candidates}}});
  return number;
}

/// What comes of constants, as `sqrt(0.0)` does, need not widen other cases.
Value applyToOneCase(Context &c, const Values &operands,
                     const Operation &operation) {
  Values numbers;
  llvm::transform(operands, std::back_inserter(numbers), plain);
  Value result = operation(numbers);
  if (!isSingle(result) || result.cases)
    return result;
  std::vector<Host> candidates;
  for (const Values &row : candidateOperands(operands)) {
    std::optional<Host> host = tryOnHost(c, row, operation);
    if (!host)
      return result;
    candidates.push_back(*host);
  }
  return withCandidates(result, candidates);
}

Value expand(Context &c, const Values &operands, const Operation &operation) {
  auto found = llvm::find_if(operands, isUnion);
  if (found == operands.end())
    return applyToOneCase(c, operands, operation);
  Cases results;
  std::optional<Error> failure;
  for (const Case &each : casesOf(*found)) {
    c.spend();
    Values picked = operands;
    for (Value &operand : picked)
      if (operand.cases == found->cases)
        operand = withCandidates(each.number, each.candidates);
    Predication only(c, each.condition);
    try {
      results.push_back({each.condition, expand(c, picked, operation)});
    } catch (const Error &error) {
      if (error.kind == ErrorKind::Limit || error.kind == ErrorKind::Internal)
        throw;
      c.require(0, {error.kind, escaped(error.message)});
      failure = error;
    }
  }
  if (failure && results.empty())
    throw Error(*failure);
  return uniteResults(c, results);
}

/// Whether an operator on two Python numbers gives what it would in `kind`.
bool agreesWithNumPy(Context &c, std::string_view name, const Case &a,
                     const Case &b, ScalarKind kind,
                     const Operation &operation) {
  auto isOfKind = [&](const Case &each) {
    return typeOf(each.number)->dtype == kind;
  };
  for (const Case *each : {&a, &b})
    if (!isOfKind(*each) && !areHeld(c, each->candidates, kind))
      return false;
  if (isComparison(name))
    return true;
  if (name != "power" && !isComplex(kind) && bitWidth(kind) == 64 &&
      (isOfKind(a) || isOfKind(b)))
    return true;
  std::vector<Values> rows =
      candidateOperands({withCandidates(a.number, a.candidates),
                         withCandidates(b.number, b.candidates)});
  return !rows.empty() && llvm::all_of(rows, [&](const Values &row) {
    std::optional<Host> own = tryOnHost(c, row, operation);
    std::optional<Host> numpy =
        tryOnHost(c, {toPart(c, row[0], {kind}), row[1]}, operation);
    return own && numpy && own->re.constant() &&
           identical(toPart(c, *own, {numpy->kind}), *numpy);
  });
}

/// The type in which an operator gives every combination of cases its value.
std::optional<DType> sharedType(Context &c, std::string_view name,
                                const Value &a, const Value &b,
                                const Operation &operation,
                                bool &hasPythonPair) {
  for (const Value *operand : {&a, &b})
    if (!typeOf(*operand) || typeOf(*operand)->dtype.isRecord())
      return std::nullopt;
  std::optional<DType> dtype;
  std::vector<std::pair<Case, Case>> pythonPairs;
  bool hasIntegerPair = false;
  for (const Case &x : casesOf(a)) {
    for (const Case &y : casesOf(b)) {
      Type first = *typeOf(x.number), second = *typeOf(y.number);
      Type type = resultType(c, {first, second});
      if (type.weak) {
        pythonPairs.emplace_back(x, y);
        continue;
      }
      if (dtype.value_or(type.dtype) != type.dtype)
        return std::nullopt;
      dtype = type.dtype;
      hasIntegerPair |=
          isInteger(dtype->scalar()) ||
          (isInteger(first.dtype.scalar()) && isInteger(second.dtype.scalar()));
    }
  }
  if (!dtype)
    return std::nullopt;
  // Two integers need not fit in that type to be compared or divided.
  ScalarKind kind = dtype->scalar();
  for (const Value *operand : {&a, &b})
    if (hasIntegerPair && isUnion(*operand) &&
        (!isInteger(kind) ||
         promote(typeOf(*operand)->dtype.scalar(), kind) != kind ||
         llvm::any_of(casesOf(*operand), [&](const Case &each) {
           return mayBeInexact(c, each, kind);
         })))
      return std::nullopt;
  hasPythonPair = !pythonPairs.empty();
  for (const auto &[x, y] : pythonPairs)
    if (kind == Bool || isHalf(kind) ||
        !agreesWithNumPy(c, name, x, y, kind, operation))
      return std::nullopt;
  return dtype;
}

} // namespace

bool isUnion(const Value &value) {
  return hasCases(value) && value.cases->cases.size() > 1;
}

bool holdsUnion(const Value &value) {
  const auto *tuple = value.as<Tuple>();
  return tuple ? llvm::any_of(tuple->items(), holdsUnion) : isUnion(value);
}

Cases casesOf(const Value &value) {
  if (hasCases(value))
    return value.cases->cases;
  Case only{Host::boolean(1), plain(value)};
  if (const auto *host = value.as<Host>(); host && host->weak)
    only.candidates = {*host};
  return {only};
}

Value mapParts(const Value &value,
               const std::function<Value(const Value &)> &replace) {
  Value result = replace(plain(value));
  if (!hasCases(value))
    return result;
  Cases cases = value.cases->cases;
  for (Case &each : cases) {
    if (cases.size() > 1)
      each.condition = replace(each.condition);
    each.number = cases.size() > 1 ? replace(each.number) : result;
  }
  result.cases = std::make_shared<Union>(Union{std::move(cases)});
  return result;
}

Value unite(Context &c, const Cases &given) {
  UnionType type;
  Cases possible = given, cases;
  llvm::erase_if(possible, [](const Case &each) {
    return knownTruth(each.condition) == false;
  });
  for (const Case &outer : possible) {
    for (Case each : casesOf(outer.number)) {
      if (!outer.candidates.empty() && !isUnion(outer.number))
        each.candidates = outer.candidates;
      each.condition =
          combine(c, ast::BinaryOp::BitAnd, outer.condition, each.condition);
      size_t position = type.add(c, each).first;
      if (position == cases.size()) {
        cases.push_back(each);
        continue;
      }
      Case &same = cases[position];
      same.number = selectNumber(c, same.condition, same.number, each.number);
      same.condition =
          combine(c, ast::BinaryOp::BitOr, same.condition, each.condition);
    }
  }
  for (auto [each, member] : llvm::zip_equal(cases, type.members))
    each.candidates = member.candidates;

  Value value = cases.back().number;
  if (cases.size() == 1) {
    cases[0].condition = Host::boolean(1);
  } else {
    Type common = type.holdingType(c);
    value = toPart(c, possible.back().number, common);
    for (const Case &each : llvm::drop_end(possible))
      value = selectNumber(c, each.condition, toPart(c, each.number, common),
                           value);
  }
  if (typeOf(value)->dtype.isRecord() ||
      (cases.size() == 1 && (cases[0].candidates.empty() ||
                             (value.is<Element>() && !isSingle(value)))))
    return value;
  // An array can be stored into, so it cannot be replaced when it is used.
  if (changeableComponent(value))
    for (const Case &each : cases)
      if (mayBeInexact(c, each, typeOf(value)->dtype.scalar()))
        value = requireExact(c, each, value);
  value.cases = std::make_shared<Union>(Union{
      std::move(cases), changeableComponent(value).value_or(ComponentArray{})});
  if (changeableComponent(value) && value.cases->cases.size() > 1)
    value.as<Array>()->storage->types = value.cases;
  return value;
}

Value chooseNumber(Context &c, const Value &condition, const Value &a,
                   const Value &b) {
  Value truth = truthOf(c, condition);
  if (std::optional<bool> known = knownTruth(truth))
    return *known ? a : b;
  if (!a.cases && !b.cases && !isWeak(a) && !isWeak(b) &&
      typeOf(a)->dtype == typeOf(b)->dtype)
    return selectNumber(c, truth, a, b);
  return unite(c,
               {{truth, a}, {applyOperator(c, ast::UnaryOp::Not, truth), b}});
}

Value narrowedTo(Context &c, const Value &value, const Value &model) {
  const Tuple *tuple = value.as<Tuple>(), *other = model.as<Tuple>();
  if (tuple && other && !tuple->isList &&
      tuple->items().size() == other->items().size()) {
    Values items;
    for (auto [item, like] : llvm::zip(tuple->items(), other->items()))
      items.push_back(narrowedTo(c, item, like));
    return Tuple(std::move(items));
  }
  if (!isUnion(value) || !isSingle(model))
    return value;
  UnionType kept;
  kept.add(c, model);
  Cases cases = casesOf(value);
  llvm::erase_if(
      cases, [&](const Case &each) { return !kept.includes(c, each.number); });
  return cases.size() == value.cases->cases.size() ? value : unite(c, cases);
}

Value forEachCase(Context &c, const Values &operands,
                  const Operation &operation) {
  return llvm::any_of(operands, isUnion) ? expand(c, operands, operation)
                                         : operation(operands);
}

Value applyToCases(Context &c, std::string_view name, const Value &a,
                   const Value &b, const Operation &operation) {
  bool hasPythonPair = false;
  std::optional<DType> dtype =
      sharedType(c, name, a, b, operation, hasPythonPair);
  if (!dtype)
    return expand(c, {a, b}, operation);
  Values converted = {a, b};
  for (Value &operand : converted)
    if (isUnion(operand))
      operand = convertCases(c, operand, *dtype);
  Value direct = operation(converted);
  if (!hasPythonPair)
    return direct;
  // The cases still give the type, and raise their errors.
  Value result = expand(c, {a, b}, operation);
  if (!isUnion(result) || typeOf(result)->dtype != typeOf(direct)->dtype)
    return result;
  Cases cases = casesOf(result);
  for (Case &each : cases)
    if (!each.number.is<Host>() &&
        typeOf(each.number)->dtype == typeOf(direct)->dtype)
      each.number = withWeakness(direct, isWeak(each.number));
  direct.cases = std::make_shared<Union>(Union{std::move(cases)});
  return direct;
}

Value convertCases(Context &c, const Value &value, const DType &dtype) {
  DType native = nativeOrder(dtype);
  // Rounding a large integer is what its own conversion would do, too.
  if (native == Bool ||
      (native == typeOf(value)->dtype && !isInteger(laneKind(native))))
    return toPart(c, value, {native});
  if (native == typeOf(value)->dtype && inexactCases(c, value).empty())
    return toPart(c, value, {native});
  return forEachCase(c, {value},
                     [&](const Values &x) { return castTo(c, x[0], native); });
}

Cases inexactCases(Context &c, const Value &value) {
  Cases cases = isUnion(value) ? casesOf(value) : Cases();
  llvm::erase_if(cases, [&](const Case &each) {
    return !mayBeInexact(c, each, typeOf(value)->dtype.scalar());
  });
  return cases;
}

Value settled(Context &c, const Value &value) {
  Value result = plain(value);
  if (!changeableComponent(value))
    for (const Case &each : inexactCases(c, value))
      result = requireExact(c, each, result);
  return result;
}

} // namespace arrjit::frontend
