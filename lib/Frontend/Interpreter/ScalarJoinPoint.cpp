// The join points of element code. A value is taken apart into scalars, which
// an `scf.if` or an `scf.while` carries.

#include "Core/Numbers.h"
#include "Core/Operators.h"
#include "Core/Unions.h"
#include "Join.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <array>

namespace arrjit::frontend {
namespace {

bool isNumbers(const Value &value) {
  return value.is<Host>() || value.is<Element>() ||
         (value.is<Place>() && isSingle(value));
}

/// A Python float is also carried as a float32.
bool hasSingle(const Type &type) {
  return type.weak && type.dtype == ScalarKind::Float64;
}

/// Whether a value refers to scalars of element code.
bool holdsScalars(const Value &value) {
  if (const auto *slice = value.as<Slice>())
    return llvm::any_of(slice->bounds.items(), holdsScalars);
  if (const auto *iterator = value.as<Iterator>())
    return holdsScalars(iterator->sources);
  if (const auto *tuple = value.as<Tuple>())
    return llvm::any_of(tuple->items(), holdsScalars);
  if (const auto *builtin = value.as<BuiltinRef>())
    return builtin->self && holdsScalars(*builtin->self);
  return value.is<Element>() || value.is<Place>();
}

/// How all the phis of one op reach its scalars, in order.
struct Ports {
  /// Gives the next result, or argument of a loop's body.
  std::function<Scalar(ScalarKind)> next;
  Scalars incoming;
};

/// A number, a vector, a record, or a local array of them.
class ScalarPhi final : public Phi {
public:
  ScalarPhi(Context &c, Ports &ports, Value example)
      : c(c), ports(ports), example(std::move(example)) {}

  Widening add(const Value &value) override;
  Value declare() override;
  void setIncoming(const Value *value) override;

private:
  std::vector<ScalarKind> kindsOf(const Type &part, int64_t count) const;
  /// The dtypes of a local array on its paths, if there are several.
  std::vector<DType> localTypes() const;
  DType localTypeOf(const Value &number) const;
  Element next(const Type &own, const std::vector<int64_t> &extents);
  void supply(const std::optional<Value> &part, const Type &own,
              const std::vector<int64_t> &extents);

  Context &c;
  Ports &ports;
  Value example;
  UnionType type;
  std::vector<int64_t> shape;
  /// One of each type that a path has given it.
  Values examples;
};

Phi::Widening ScalarPhi::add(const Value &value) {
  if (!isNumbers(value))
    return {.conflict = describeMismatch(example, value)};
  std::vector<int64_t> otherShape;
  if (const auto *element = value.as<Element>())
    otherShape = element->shape;
  if (!shape.empty() && !otherShape.empty() && shape != otherShape)
    return {.conflict =
                "is a local array whose shape differs from path to path"};
  bool changed = shape.size() < otherShape.size();
  try {
    changed |= type.add(c, value);
  } catch (const Error &error) {
    return {.conflict = "differs from path to path: " + error.message};
  }
  if (shape.empty())
    shape = otherShape;
  for (const Case &each : casesOf(value)) {
    if (llvm::any_of(examples, [&](const Value &other) {
          return typeOf(other)->dtype == typeOf(each.number)->dtype &&
                 isWeak(other) == isWeak(each.number) &&
                 isSingle(other) == isSingle(each.number);
        }))
      continue;
    examples.push_back(each.number);
    changed |= !shape.empty();
  }
  return {changed};
}

/// A number is broadcast to the first local array, as an operator would.
DType ScalarPhi::localTypeOf(const Value &number) const {
  if (!isSingle(number))
    return typeOf(number)->dtype;
  return resultType(c, {*typeOf(number),
                        *typeOf(*llvm::find_if_not(examples, isSingle))})
      .dtype;
}

std::vector<DType> ScalarPhi::localTypes() const {
  std::vector<DType> dtypes;
  if (shape.empty() || type.partTypes()[0].dtype.isRecord())
    return dtypes;
  for (const Value &each : examples)
    if (!llvm::is_contained(dtypes, localTypeOf(each)))
      dtypes.push_back(localTypeOf(each));
  return dtypes.size() > 1 ? dtypes : std::vector<DType>();
}

std::vector<ScalarKind> ScalarPhi::kindsOf(const Type &part,
                                           int64_t count) const {
  std::vector<Leaf> leaves = leavesOf(part.dtype);
  std::vector<Slot> slots = slotsOf(part.dtype);
  std::vector<ScalarKind> kinds;
  for (int64_t item = 0; item < count; ++item)
    for (const Slot &slot : slots)
      kinds.push_back(leaves[slot.leaf].kind);
  if (hasSingle(part))
    kinds.push_back(ScalarKind::Float32);
  return kinds;
}

Element ScalarPhi::next(const Type &own, const std::vector<int64_t> &extents) {
  Element element{own.dtype, {}, extents, own.weak};
  for (ScalarKind kind : kindsOf(own, countOf(extents)))
    element.scalars.push_back(ports.next(kind));
  if (hasSingle(own)) {
    element.single = element.scalars.back();
    element.scalars.pop_back();
  }
  return element;
}

Value ScalarPhi::declare() {
  Values parts;
  for (const Type &own : type.partTypes())
    parts.emplace_back(next(own, shape));
  Value value = type.assemble(parts);
  Cases cases;
  for (const DType &dtype : localTypes())
    cases.push_back({next({ScalarKind::Bool, true}, {}), next({dtype}, shape)});
  if (!cases.empty())
    value.cases = std::make_shared<Union>(Union{std::move(cases)});
  return value;
}

void ScalarPhi::supply(const std::optional<Value> &part, const Type &own,
                       const std::vector<int64_t> &extents) {
  Scalars &scalars = ports.incoming;
  if (!part) {
    for (ScalarKind kind : kindsOf(own, countOf(extents)))
      scalars.emplace_back().kind = kind;
    return;
  }
  Value number =
      extents.empty() && !own.dtype.isRecord() ? toPart(c, *part, own) : *part;
  llvm::append_range(
      scalars,
      broadcastLocal(c, toElement(c, number, own.dtype), extents).scalars);
  if (hasSingle(own))
    scalars.push_back(toElement(c, number, ScalarKind::Float32).scalars[0]);
}

void ScalarPhi::setIncoming(const Value *value) {
  std::vector<Type> types = type.partTypes();
  std::vector<std::optional<Value>> parts(types.size());
  if (value)
    parts = type.split(c, *value);
  for (auto [part, own] : llvm::zip_equal(parts, types))
    supply(part, own, shape);
  for (const DType &dtype : localTypes()) {
    Value holds = Host::boolean(0);
    std::optional<Value> own;
    for (const Case &each : value ? casesOf(*value) : Cases()) {
      if (localTypeOf(each.number) != dtype)
        continue;
      Value converted =
          broadcastLocal(c, toElement(c, each.number, dtype), shape);
      own = own ? selectValue(c, toCondition(c, holds), *own, converted)
                : converted;
      holds = applyOperator(c, ast::BinaryOp::BitOr, holds, each.condition);
    }
    supply(holds, {ScalarKind::Bool, true}, {});
    supply(own, {dtype}, shape);
  }
}

/// The induction variable of a `for`, whose bounds may differ by element.
struct Induction {
  Scalar start, stop, step, current, next;

  Scalar isBefore(const Scalar &a, const Scalar &b) const {
    return select(step > 0, a < b, (step < 0) & (a > b));
  }
};

class ScalarJoinPoint final : public JoinPoint {
public:
  using JoinPoint::JoinPoint;

  bool append(size_t path, const Action &action) override {
    llvm::SaveAndRestore conditional(c.conditional, true);
    paths.at(path)->append(action);
    return true;
  }

  void beginBranch(const Value &truth) override {
    condition = toCondition(c, truth);
    for (std::unique_ptr<Region> &path : paths)
      path = std::make_unique<Region>(c.builder);
  }

  void beginWhile(const Value &entered) override {
    condition = toCondition(c, entered);
  }
  Value beginFor(const Slice &range) override;
  Variables beginBody(Joins &inputs) override;
  Value counter() override;
  Variables endLoop(Joins &inputs, Joins &outputs, const Variables &before,
                    const Variables &after, const Value &again) override;

protected:
  std::unique_ptr<Phi> makePhi(const Value &first, const Value &second,
                               Need) override {
    if (!isNumbers(first) || !isNumbers(second))
      return nullptr;
    return std::make_unique<ScalarPhi>(c, ports, first);
  }
  bool outlastsPath(const Value &value) const override {
    return !holdsScalars(value) && !(isNumbers(value) && isUnion(value));
  }
  bool isCheapToCarry(const Value &value) const override {
    return isNumbers(value) || value.is<Tuple>();
  }
  Variables writeBranch(Joins &joins, const Variables &ifTrue,
                        const Variables &ifFalse) override;

private:
  void collect(Joins &joins, const Variables &variables, Scalars &scalars) {
    setAllIncoming(joins, variables);
    llvm::append_range(scalars, std::exchange(ports.incoming, {}));
  }
  void takeFrom(Scalars::const_iterator next) {
    ports.next = [next](ScalarKind) mutable { return *next++; };
  }

  Ports ports;
  std::array<std::unique_ptr<Region>, 2> paths;
  /// A branch's, or a loop's before its first iteration.
  Scalar condition;
  bool isCounted = false;
  Induction induction;
};

Variables ScalarJoinPoint::writeBranch(Joins &joins, const Variables &ifTrue,
                                       const Variables &ifFalse) {
  Scalars a, b;
  append(0, [&] { collect(joins, ifTrue, a); });
  append(1, [&] { collect(joins, ifFalse, b); });
  Scalars results = c.builder.branch(condition, *paths[0], a, *paths[1], b);
  takeFrom(results.begin());
  return declareAll(joins);
}

Value ScalarJoinPoint::beginFor(const Slice &range) {
  auto bound = [&](const Value &value) {
    return toElement(c, value, ScalarKind::Int64).scalars[0];
  };
  isCounted = true;
  induction = {bound(range.start()), bound(range.stop()), bound(range.step())};
  if (!range.step().is<Host>())
    c.builder.faultIf(induction.step == 0,
                      {ErrorKind::Value, "range() arg 3 must not be zero"});
  Value entered =
      weaken(Element::of(induction.isBefore(induction.start, induction.stop)));
  if (llvm::all_of(range.bounds.items(), std::mem_fn(&Value::is<Host>))) {
    Expr from = range.start().as<Host>()->re, to = range.stop().as<Host>()->re;
    entered = Host::boolean(
        select(lt(0, range.step().as<Host>()->re), lt(from, to), lt(to, from)));
  }
  beginWhile(entered);
  return entered;
}

// The state is the condition, any induction variable, the inputs and then the
// outputs.
Variables ScalarJoinPoint::beginBody(Joins &inputs) {
  paths[0] = std::make_unique<Region>(c.builder);
  ports.next = [this](ScalarKind kind) { return paths[0]->addArgument(kind); };
  ports.next(ScalarKind::Bool);
  if (isCounted)
    induction.current = ports.next(ScalarKind::Int64);
  return declareAll(inputs);
}

Value ScalarJoinPoint::counter() {
  auto &[start, stop, step, current, next] = induction;
  next = current + step;
  return weaken(
      Element::of(assumeWithin(current, select(step > 0, start, stop + 1),
                               select(step > 0, stop - 1, start))));
}

Variables ScalarJoinPoint::endLoop(Joins &inputs, Joins &outputs,
                                   const Variables &before,
                                   const Variables &after, const Value &again) {
  Scalars first = {condition}, later;
  append(0, [&] {
    if (!isCounted) {
      later = {toCondition(c, again)};
      return;
    }
    const auto &[start, stop, step, current, next] = induction;
    Scalar goesOn = induction.isBefore(next, stop) & toCondition(c, again);
    // A longer step could wrap past the end.
    if (step.integer() != 1 && step.integer() != -1)
      goesOn = goesOn & induction.isBefore(current, next);
    first.push_back(start);
    later = {goesOn, next};
  });
  auto controls = std::ssize(first);
  declareAll(outputs);
  for (Joins *joins : {&inputs, &outputs}) {
    collect(*joins, before, first);
    append(0, [&] { collect(*joins, after, later); });
  }
  Scalars last =
      c.builder.loop(first, *paths[0], later, /*isOpenEnded=*/!isCounted);
  takeFrom(last.begin() + controls);
  Variables variables = declareAll(inputs);
  variables.merge(declareAll(outputs));
  return variables;
}

} // namespace

std::unique_ptr<JoinPoint> makeScalarJoinPoint(Context &c) {
  return std::make_unique<ScalarJoinPoint>(c);
}

} // namespace arrjit::frontend
