// Computing with unions. Every case is computed, with no branch, and a select
// takes the one that holds.

#include "Unions.h"
#include "Arrays.h"
#include "CheckedMath.h"
#include "HostMath.h"
#include "Interpreter/Join.h"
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
std::optional<Plane> changeablePlane(const Value &value) {
  const auto *array = value.as<Array>();
  if (!array || array->isScalar || array->weak)
    return std::nullopt;
  const Planes &planes = array->storage->planes;
  return planes.empty() ? Plane{} : planes.front();
}

bool hasCases(const Value &value) {
  std::optional<Plane> plane = changeablePlane(value);
  return value.cases &&
         (!plane ||
          (plane->handle && plane->handle == value.cases->plane.handle));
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
    Expr back = Expr::get(HostOp::FToInt, {castHost(c, *host, Float64)->re});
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
  Cases cases;
  for (const Case &outer : given) {
    if (knownTruth(outer.condition) == false)
      continue;
    for (Case each : casesOf(outer.number)) {
      if (!outer.candidates.empty())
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
    value = toPart(c, value, common);
    for (const Case &each : llvm::drop_end(cases))
      value = selectNumber(c, each.condition, toPart(c, each.number, common),
                           value);
  }
  if (typeOf(value)->dtype.isRecord() ||
      (value.is<Element>() && !isSingle(value)) ||
      (cases.size() == 1 && cases[0].candidates.empty()))
    return value;
  // An array can be stored into, so it cannot be replaced when it is used.
  if (changeablePlane(value))
    for (const Case &each : cases)
      if (mayBeInexact(c, each, typeOf(value)->dtype.scalar()))
        value = requireExact(c, each, value);
  value.cases = std::make_shared<Union>(
      Union{std::move(cases), changeablePlane(value).value_or(Plane{})});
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
                  const std::function<Value(const Values &)> &operation) {
  auto found = llvm::find_if(operands, isUnion);
  if (found == operands.end())
    return operation(operands);
  Cases results;
  std::optional<Error> failure;
  for (const Case &each : casesOf(*found)) {
    c.spend();
    Values picked = operands;
    for (Value &operand : picked)
      if (operand.cases == found->cases)
        operand = each.number;
    Predication only(c, each.condition);
    try {
      Case &result = results.emplace_back(
          Case{each.condition, forEachCase(c, picked, operation)});
      // What comes of a constant, as `sqrt(0.0)` does, need not widen the rest.
      if (const auto *host = result.number.as<Host>();
          host && !result.number.cases && each.candidates.size() == 1 &&
          host->kind != UInt64)
        result.candidates = {*host};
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

std::optional<Values> inOneType(Context &c, const Values &operands) {
  if (llvm::any_of(operands, [](const Value &operand) {
        return !typeOf(operand) || typeOf(operand)->dtype.isRecord();
      }))
    return std::nullopt;
  std::optional<DType> dtype;
  // Two integers need not fit in that type to be compared or divided.
  bool hasIntegerPair = false;
  for (const Case &a : casesOf(operands.front())) {
    for (const Case &b : casesOf(operands.back())) {
      Type type = resultType(c, {*typeOf(a.number), *typeOf(b.number)});
      if (type.weak || dtype.value_or(type.dtype) != type.dtype)
        return std::nullopt;
      dtype = type.dtype;
      hasIntegerPair |= isInteger(typeOf(a.number)->dtype.scalar()) &&
                        isInteger(typeOf(b.number)->dtype.scalar());
    }
  }
  Values converted = operands;
  for (Value &operand : converted) {
    if (!isUnion(operand))
      continue;
    if (hasIntegerPair &&
        (!isInteger(dtype->scalar()) ||
         promote(typeOf(operand)->dtype.scalar(), dtype->scalar()) !=
             dtype->scalar() ||
         llvm::any_of(casesOf(operand), [&](const Case &each) {
           return mayBeInexact(c, each, dtype->scalar());
         })))
      return std::nullopt;
    operand = convertCases(c, operand, *dtype);
  }
  return converted;
}

Value convertCases(Context &c, const Value &value, const DType &dtype) {
  DType native = nativeOrder(dtype);
  // Rounding a large integer is what its own conversion would do, too.
  if (native == Bool ||
      (native == typeOf(value)->dtype && !isInteger(laneKind(native))))
    return toPart(c, value, {native});
  if (native == typeOf(value)->dtype)
    return toPart(c, settled(c, value), {native});
  return forEachCase(c, {value},
                     [&](const Values &x) { return castTo(c, x[0], native); });
}

Value settled(Context &c, const Value &value) {
  Value result = plain(value);
  if (isUnion(value) && !changeablePlane(value))
    for (const Case &each : casesOf(value))
      if (mayBeInexact(c, each, typeOf(value)->dtype.scalar()))
        result = requireExact(c, each, result);
  return result;
}

} // namespace arrjit::frontend
