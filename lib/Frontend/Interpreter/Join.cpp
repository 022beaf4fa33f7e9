#include "Join.h"

#include "Core/DynamicLists.h"
#include "Core/Identity.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/Optionals.h"
#include "Core/Unions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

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

static bool mayBeCallersList(Context &c, const Tuple &tuple) {
  return tuple.isList && !c.builder.inElementCode() &&
         llvm::any_of(c.heap.objects, [](const ObjectState &object) {
           return object.kind == ObjectState::Kind::List;
         });
}

/// A tuple's items, or an object's members, if the value has the first's form.
std::optional<Values> Join::itemsOf(const Value &value) {
  Context &c = point->c;
  if (const Tuple *tuple = value.as<Tuple>(), *model = first.as<Tuple>();
      tuple && model) {
    if (tuple->items().size() != model->items().size() ||
        tuple->type != model->type)
      return std::nullopt;
    Values all = tuple->items();
    // A last item tells which of the caller's lists it is, if any.
    if (hasItems ? items.size() > all.size() : mayBeCallersList(c, *tuple)) {
      auto known = c.heap.listOrigins.find(tuple->serial);
      all.push_back(Host::integer(
          tuple->outer ? Expr(static_cast<int64_t>(tuple->outer->number))
          : known == c.heap.listOrigins.end() ? Expr(-1)
                                              : known->second));
    }
    return all;
  }
  auto isJoinable = [](const Value &each) {
    const ObjectState *object = asObject(each, ObjectState::Kind::Dictionary);
    object = object ? object : asObject(each, ObjectState::Kind::Instance);
    return object && !object->hasPathStores &&
           !object->outer.description.isUnique;
  };
  if (!isJoinable(first) || !isJoinable(value) ||
      classOf(c, first) != classOf(c, value))
    return std::nullopt;
  ObjectState &object = *value.as<Object>()->state;
  Values own = c.heap.keysOf(c, object), members;
  if (!hasItems)
    keys = own;
  if (!llvm::equal(own, keys, identical))
    return std::nullopt;
  for (const Value &key : keys) {
    Value member = c.heap.load(c, object, key).value();
    members.push_back(member.is<Object>() ? loaded(c, member) : member);
  }
  // The last item tells which of the caller's objects it is, if any.
  if (!c.builder.inElementCode())
    members.push_back(object.isOuter()
                          ? Host::integer(static_cast<int64_t>(object.number))
                      : object.parts.empty() ? Host::integer(-1)
                                             : object.parts[0]);
  addAlias(object);
  return members;
}

void Join::addAlias(ObjectState &object) {
  if (!aliases)
    aliases = object.aliases ? object.aliases : std::make_shared<Aliases>();
  // Another join may have merged this one's into its own.
  if (!aliases->empty())
    aliases = (*aliases->begin())->aliases;
  for (ObjectState *other :
       object.aliases ? Aliases(*object.aliases) : Aliases{&object}) {
    aliases->insert(other);
    other->aliases = aliases;
  }
}

/// Gives each item a join. Returns false for a value that has none.
bool Join::splitItems() {
  std::optional<Values> own = hasItems ? std::nullopt : itemsOf(first);
  for (const Value &item : own.value_or(Values()))
    items.emplace_back(*point, item);
  if (own && first.is<Tuple>())
    serials = {first.as<Tuple>()->serial};
  return hasItems |= own.has_value();
}

/// A list that is a Tuple would lose track of its other names in an optional.
static bool holdsTupleList(const Value &value) {
  const auto *tuple = value.as<Tuple>();
  return tuple &&
         (tuple->isList || llvm::any_of(tuple->items(), holdsTupleList));
}

bool Join::mayBeOptional(const Value &value) const {
  auto mayBeNone = [](const Value &each) {
    return each.is<None>() || isOptional(each);
  };
  if (point->c.builder.inElementCode() ||
      !(isSplitOptional || mayBeNone(first) || mayBeNone(value)))
    return false;
  for (const Value *each : {&first, &value})
    askForDynamic(point->c, {*each});
  return !holdsTupleList(first) && !holdsTupleList(value);
}

void Join::splitOptional() {
  Optional optional = Optional::of(first);
  Join other = isFixed() ? Join(*point, optional.otherwise) : std::move(*this);
  *this = Join(*other.point, optional.value());
  isSplitOptional = true;
  items.emplace_back(*point, Host::boolean(optional.isNone));
  if (!first.is<None>())
    items.push_back(std::move(other));
}

bool Join::addToOptional(const Value &value) {
  bool changed = !isSplitOptional;
  if (changed)
    splitOptional();
  Optional optional = Optional::of(value);
  changed |= items[0].add(Host::boolean(optional.isNone));
  isNoneOnlyAtFirst = first.is<None>() && optional.isNone.is(0);
  if (value.is<None>()) {
    if (point->isBranch)
      items.back().escape();
    return changed;
  }
  if (items.size() > 1)
    return items[1].add(optional.otherwise) || changed;
  items.emplace_back(*point, optional.otherwise).escape();
  return true;
}

bool Join::addToPhi(const Value &value) {
  if (const auto *array = value.as<Array>(); array && !isSingle(value))
    endCases(point->c, *array->storage);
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
  if (mayBeOptional(value))
    return addToOptional(value);
  if (isSplitOptional)
    return giveUp(describeMismatch(first, value));
  if (phi)
    return addToPhi(value);
  bool isLike =
      first.form.index() == value.form.index() &&
      !(value.is<Object>() && first.as<Object>()->state->isOuter() &&
        value.as<Object>()->state->isOuter() && !hasItems &&
        first.as<Object>()->state->kind == ObjectState::Kind::Instance);
  if (std::optional<Values> others =
          isLike && splitItems() ? itemsOf(value) : std::nullopt) {
    if (const auto *tuple = value.as<Tuple>())
      serials.push_back(tuple->serial);
    for (auto [item, other] : llvm::zip(items, *others))
      changed |= item.add(other);
    return changed;
  }
  phi = point->makePhi(first, value, JoinPoint::Need::Differs);
  if (!phi) {
    askForDynamic(point->c, {first, value});
    return giveUp(describeMismatch(first, value));
  }
  addToPhi(first);
  add(value);
  return true;
}

void Join::escape() {
  point->c.spend();
  if (const auto *object = first.as<Object>();
      object &&
      ((*object)->path == 0 || (*object)->number < point->firstObject))
    return;
  if (const auto *function = first.as<Function>();
      function && !function->bound && function->enclosing->path == 0 &&
      function->defaults.items().empty())
    return;
  if (isOptional(first) && !point->c.builder.inElementCode())
    splitOptional();
  if (isSplitOptional || splitItems()) {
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
  return hasGivenUp || isNoneOnlyAtFirst ||
         llvm::any_of(items, std::mem_fn(&Join::hasConflict));
}

bool Join::isWidenedByFirst() const {
  return phi ? phi->isWidenedByFirst()
             : llvm::any_of(items, std::mem_fn(&Join::isWidenedByFirst));
}

Value Join::declare() {
  if (isSplitOptional) {
    Expr isNone = items[0].declare().as<Host>()->re;
    return Optional{isNone, items[1].declare()}.value();
  }
  if (!hasItems)
    return phi ? phi->declare() : first;
  Values values;
  for (Join &item : items)
    values.push_back(item.declare());
  if (const auto *model = first.as<Tuple>()) {
    Tuple tuple(std::move(values), model->isList);
    if (tuple.items().size() > model->items().size()) {
      point->c.heap.listOrigins[tuple.serial] =
          toInteger(point->c, tuple.items().back());
      tuple.items().pop_back();
    }
    tuple.fields = model->fields;
    tuple.type = model->type;
    noteJoinedList(point->c, tuple, serials);
    return tuple;
  }
  Context &c = point->c;
  const ObjectState &model = *first.as<Object>()->state;
  Object object = c.heap.make(c, model.kind);
  object->type = model.type;
  object->name = model.name;
  object->parts.assign(values.begin() + std::ssize(keys), values.end());
  for (auto [key, value] : llvm::zip(keys, values))
    c.heap.store(c, *object.state, key, value);
  object->isFrozen =
      llvm::any_of(*aliases, std::mem_fn(&ObjectState::isFrozen));
  addAlias(*object.state);
  return object;
}

void Join::setIncoming(const Value *value) {
  if (isSplitOptional) {
    Optional optional = Optional::of(value ? *value : None{});
    Value isNone = Host::boolean(optional.isNone);
    items[0].setIncoming(value ? &isNone : nullptr);
    items[1].setIncoming(optional.isNone.is(1) ? nullptr : &optional.otherwise);
    return;
  }
  if (phi)
    phi->setIncoming(value);
  std::optional<Values> own =
      value && hasItems ? itemsOf(*value) : std::nullopt;
  if (value && hasItems && !own)
    point->c.failUnlessUnrolled(ErrorKind::Type,
                                "a loop on data cannot both change " +
                                    describe(*value) + " and replace it");
  for (auto [position, item] : llvm::enumerate(items))
    item.setIncoming(own ? &(*own)[position] : nullptr);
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
  isBranch = true;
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
  auto take = [&](size_t path, Variables &side,
                  const std::function<Value()> &get) {
    Heap::Path open(c.heap, side);
    llvm::SaveAndRestore deeper(c.branches, c.branches + 1);
    if (!point->append(path, [&] { side.emplace(name, get()); }))
      side.clear();
  };
  take(0, a, ifTrue);
  take(1, b, ifFalse);
  if (a.empty() && b.empty())
    c.fail(ErrorKind::Type, "this has no value, since both sides raise");
  c.heap.align(c, a, b);
  Variables joined = point->endBranch({}, a, b);
  c.heap.settle(c, joined);
  Value value = joined.at(name);
  if (const auto *unusable = value.as<Unusable>())
    c.failUnlessUnrolled(ErrorKind::Type, "this value " + unusable->reason);
  return withAliasesOf(value, (a.contains(name) ? a : b).at(name),
                       (b.contains(name) ? b : a).at(name));
}

Value selectValue(Context &c, const Scalar &condition, const Value &a,
                  const Value &b) {
  return chooseValue(
      c, Element::of(condition), [&] { return a; }, [&] { return b; });
}

} // namespace arrjit::frontend
