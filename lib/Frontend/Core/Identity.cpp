#include "Identity.h"
#include "OuterLists.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace arrjit::frontend {
namespace {

Identity partOfArray(const Value &value) {
  return {.memory = newMemory(),
          .mayBeOutside = true,
          .arrays = {storageOf(value)}};
}

} // namespace

uint64_t newMemory() { return Tuple({}).serial; }

bool hasMemory(const Value &value) {
  if (const auto *element = value.as<Element>())
    return !element->shape.empty() ||
           (element->dtype.isRecord() && !element->dtype.vectorShape());
  return value.is<Tuple>() && value.as<Tuple>()->isList;
}

Identity newIdentity(const Value &value) {
  const auto *element = value.as<Element>();
  Identity identity{newMemory(), std::vector<unsigned>(
                                     element ? element->scalars.size() : 1)};
  std::iota(identity.positions.begin(), identity.positions.end(), 0U);
  return identity;
}

const Storage *storageOf(const Value &value) {
  const auto *place = value.as<Place>();
  const Array *array = place ? &place->array : value.as<Array>();
  return array ? array->storage.get() : nullptr;
}

bool addOutside(Identity &identity, const Identity &source) {
  size_t known = identity.arrays.size() + (identity.mayBeOutside ? 1 : 0);
  identity.mayBeOutside |= source.mayBeOutside;
  identity.arrays.insert(source.arrays.begin(), source.arrays.end());
  return identity.arrays.size() + (identity.mayBeOutside ? 1 : 0) > known;
}

std::optional<Identity> identityOf(const Value &value) {
  if (value.identity)
    return *value.identity;
  if (const auto *list = value.as<Tuple>(); list && list->isList)
    return Identity{list->serial, {0}, {}, isOuterList(value)};
  if (value.is<Place>())
    return partOfArray(value);
  return std::nullopt;
}

std::set<uint64_t> memoriesOf(const Identity &identity) {
  std::set<uint64_t> memories = identity.others;
  memories.insert(identity.memory);
  return memories;
}

bool mayOverlap(const Identity &a, const Identity &b) {
  std::set<uint64_t> first = memoriesOf(a);
  return llvm::any_of(memoriesOf(b),
                      [&](uint64_t memory) { return first.contains(memory); });
}

bool overlapIsKnown(const Identity &a, const Identity &b) {
  return a.memory == b.memory && !a.positions.empty() && !b.positions.empty();
}

bool isSame(const Identity &a, const Identity &b) {
  return a.memory == b.memory && a.positions == b.positions &&
         a.others == b.others;
}

Value withIdentity(Value value, Identity identity) {
  value.identity = std::make_shared<Identity>(std::move(identity));
  return value;
}

Value identified(Value value) {
  if (value.identity || !value.is<Element>() || !hasMemory(value))
    return value;
  Identity identity = newIdentity(value);
  return withIdentity(std::move(value), std::move(identity));
}

Value asViewOf(const Value &whole, Value part,
               const std::function<Value(const Value &)> &select) {
  if (!whole.identity || !part.is<Element>() || !hasMemory(part))
    return part;
  Identity identity = *whole.identity;
  identity.positions.clear();
  if (select && !whole.identity->positions.empty()) {
    // Selecting from scalars that hold their own positions shows where it lies.
    Element probe = *whole.as<Element>();
    probe.scalars.assign(whole.identity->positions.begin(),
                         whole.identity->positions.end());
    Value selected = select(probe);
    for (const Scalar &scalar : selected.as<Element>()->scalars)
      identity.positions.push_back(static_cast<unsigned>(scalar.literal));
  }
  return withIdentity(std::move(part), std::move(identity));
}

Value asMemoryOf(const Value &source, Value result) {
  if (!result.is<Element>() || !hasMemory(result))
    return result;
  if (storageOf(source))
    return withIdentity(std::move(result), partOfArray(source));
  if (!source.identity || !source.is<Element>())
    return result;
  Identity identity = *source.identity;
  if (source.as<Element>()->dtype != result.as<Element>()->dtype)
    identity.positions.clear();
  return withIdentity(std::move(result), std::move(identity));
}

void keepMemories(const Tuple &list, const Tuple &old) {
  for (auto [item, before] : llvm::zip_equal(list.items(), old.items()))
    if (std::optional<Identity> identity = identityOf(before);
        identity && hasMemory(item))
      item = withIdentity(item, *identity);
}

std::optional<bool> isSameList(const Value &a, const Value &b) {
  // All outer lists have one serial, but none of them ever changes.
  if (isOuterList(a) && isOuterList(b) && !a.identity && !b.identity)
    return a.as<Tuple>()->shared == b.as<Tuple>()->shared;
  Identity x = identityOf(a).value(), y = identityOf(b).value();
  if (!mayOverlap(x, y) && !(x.mayBeOutside && y.mayBeOutside))
    return false;
  return x.memory == y.memory && !x.mayBeOutside ? std::optional(true)
                                                 : std::nullopt;
}

Value withAliasesOf(Value value, const Value &a, const Value &b) {
  const Tuple *first = a.as<Tuple>(), *second = b.as<Tuple>();
  if (auto *tuple = std::get_if<Tuple>(&value.form);
      tuple && first && second && first->shared != second->shared)
    for (auto [item, x, y] :
         llvm::zip(tuple->items(), first->items(), second->items()))
      item = withAliasesOf(item, x, y);
  std::optional<Identity> x = identityOf(a), y = identityOf(b);
  if (!hasMemory(value) || (x && y && isSame(*x, *y)))
    return x && hasMemory(value) ? withIdentity(value, *x) : value;
  Identity identity = newIdentity(value);
  for (const std::optional<Identity> &source : {x, y}) {
    if (!source)
      continue;
    identity.others.merge(memoriesOf(*source));
    addOutside(identity, *source);
  }
  return withIdentity(value, identity);
}

} // namespace arrjit::frontend
