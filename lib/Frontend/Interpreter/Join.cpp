#include "Join.h"

#include "Core/Identity.h"
#include "Core/Operators.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {

const Value *findVariable(const Variables &variables, std::string_view name) {
  auto found = variables.find(name);
  return found == variables.end() ? nullptr : &found->second;
}

std::string describeMismatch(const Value &a, const Value &b) {
  std::string first = describe(a), second = describe(b);
  const Array *x = a.as<Array>(), *y = b.as<Array>();
  if (first == second && x && y && x->dtype != y->dtype)
    return "has the dtype " + x->dtype.str() + " on one path and " +
           y->dtype.str() + " on another";
  return "is " + first + " on one path and " +
         (first == second ? "a different one" : second) + " on another";
}

//===----------------------------------------------------------------------===//
// One variable
//===----------------------------------------------------------------------===//

bool Join::giveUp(std::string reason) {
  *this = Join(*point, Unusable{std::move(reason)});
  return hasGivenUp = true;
}

/// Gives each item of a tuple a join. Returns false for any other value.
bool Join::splitItems() {
  const auto *tuple = first.as<Tuple>();
  if (tuple && !std::exchange(hasItems, true))
    for (const Value &item : tuple->items())
      items.emplace_back(*point, item);
  return hasItems;
}

bool Join::addToPhi(const Value &value) {
  auto [changed, conflict] = phi->add(value);
  return conflict ? giveUp(*conflict) : changed;
}

bool Join::add(const Value &value) {
  bool changed = isFixed();
  if (first.is<Unusable>() || (changed && identical(first, value)))
    return false;
  point->c.spend();
  if (const auto *unusable = value.as<Unusable>())
    return giveUp(unusable->reason);
  if (phi)
    return addToPhi(value);
  if (const auto *tuple = value.as<Tuple>();
      tuple && splitItems() && items.size() == tuple->items().size()) {
    for (auto [item, other] : llvm::zip(items, tuple->items()))
      changed |= item.add(other);
    return changed;
  }
  phi = point->makePhi(first, value, JoinPoint::Need::Differs);
  if (!phi)
    return giveUp(describeMismatch(first, value));
  addToPhi(first);
  add(value);
  return true;
}

void Join::escape() {
  point->c.spend();
  if (splitItems()) {
    for (Join &item : items)
      item.escape();
    return;
  }
  if (point->outlastsPath(first))
    return;
  phi = point->makePhi(first, first, JoinPoint::Need::Escapes);
  if (phi)
    addToPhi(first);
  else
    giveUp("is " + describe(first) + " on only some paths");
}

void Join::expectChange() {
  point->c.spend();
  if (!point->isCheapToCarry(first))
    return;
  if (splitItems()) {
    for (Join &item : items)
      item.expectChange();
    return;
  }
  phi = point->makePhi(first, first, JoinPoint::Need::MayChange);
  addToPhi(first);
}

bool Join::hasConflict() const {
  return hasGivenUp || llvm::any_of(items, std::mem_fn(&Join::hasConflict));
}

bool Join::isWidenedByFirst() const {
  return phi ? phi->isWidenedByFirst()
             : llvm::any_of(items, std::mem_fn(&Join::isWidenedByFirst));
}

Value Join::declare() {
  if (!hasItems)
    return phi ? phi->declare() : first;
  Values values;
  for (Join &item : items)
    values.push_back(item.declare());
  return Tuple(std::move(values), first.as<Tuple>()->isList);
}

void Join::setIncoming(const Value *value) {
  if (phi)
    phi->setIncoming(value);
  for (auto [position, item] : llvm::enumerate(items))
    item.setIncoming(value ? &value->as<Tuple>()->items()[position] : nullptr);
}

//===----------------------------------------------------------------------===//
// All of them
//===----------------------------------------------------------------------===//

Variables declareAll(Joins &joins) {
  Variables variables;
  for (auto &[name, join] : joins)
    variables.emplace(name, join.declare());
  return variables;
}

void setAllIncoming(Joins &joins, const Variables &variables) {
  for (auto &[name, join] : joins)
    join.setIncoming(findVariable(variables, name));
}

std::unique_ptr<JoinPoint> JoinPoint::create(Context &c) {
  return c.builder.inElementCode() ? makeScalarJoinPoint(c)
                                   : makeStepJoinPoint(c);
}

Variables JoinPoint::endBranch(const Variables &before, const Variables &ifTrue,
                               const Variables &ifFalse) {
  Joins joins;
  for (auto [side, other] :
       {std::pair(&ifTrue, &ifFalse), std::pair(&ifFalse, &ifTrue)}) {
    for (const auto &[name, value] : *side) {
      auto [entry, isNew] = joins.try_emplace(name, *this, value);
      const Value *old = findVariable(before, name);
      if (!isNew)
        entry->second.add(value);
      else if (!other->contains(name) && !(old && identical(*old, value)))
        entry->second.escape();
    }
  }
  return writeBranch(joins, ifTrue, ifFalse);
}

Value chooseValue(Context &c, const Value &condition,
                  const std::function<Value()> &ifTrue,
                  const std::function<Value()> &ifFalse) {
  if (std::optional<bool> known = knownTruth(condition))
    return *known ? ifTrue() : ifFalse();
  constexpr const char *name = "<chosen>";
  std::unique_ptr<JoinPoint> point = JoinPoint::create(c);
  point->beginBranch(condition);
  Variables a, b;
  point->append(0, [&] { a.emplace(name, ifTrue()); });
  point->append(1, [&] { b.emplace(name, ifFalse()); });
  if (a.empty() && b.empty())
    c.fail(ErrorKind::Type, "this has no value, since both sides raise");
  Value value = point->endBranch({}, a, b).at(name);
  if (const auto *unusable = value.as<Unusable>())
    c.failUnlessUnrolled(ErrorKind::Type, "this value " + unusable->reason);
  return withAliasesOf(value, (a.empty() ? b : a).at(name),
                       (b.empty() ? a : b).at(name));
}

Value selectValue(Context &c, const Scalar &condition, const Value &a,
                  const Value &b) {
  return chooseValue(
      c, Element::of(condition), [&] { return a; }, [&] { return b; });
}

} // namespace arrjit::frontend
