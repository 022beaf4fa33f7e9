#include "Aliases.h"
#include "OuterLists.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace arrjit::frontend {
namespace {

uint64_t newMemory() { return Tuple({}).serial; }

/// A single vector is a value, as in OpenCL and CUDA.
bool hasMemory(const Value &value) {
  if (const auto *element = value.as<Element>())
    return !element->shape.empty() ||
           (element->dtype.isRecord() && !element->dtype.vectorShape());
  return value.is<Tuple>() && value.as<Tuple>()->isList;
}

/// That of a value which has just been made.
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

Identity partOfArray(const Value &value) {
  return {.memory = newMemory(),
          .mayBeOutside = true,
          .arrays = {storageOf(value)}};
}

/// Returns whether `source` may lie anywhere outside that `identity` could not.
bool addOutside(Identity &identity, const Identity &source) {
  size_t known = identity.arrays.size() + (identity.mayBeOutside ? 1 : 0);
  identity.mayBeOutside |= source.mayBeOutside;
  identity.arrays.insert(source.arrays.begin(), source.arrays.end());
  return identity.arrays.size() + (identity.mayBeOutside ? 1 : 0) > known;
}

Unusable storedThrough(const std::string &root) {
  return {"may share memory with '" + root +
          "', which has been stored into since, and the compiler cannot follow "
          "that; store through one name, or make a copy"};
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

/// A variable's name, and the positions that lead to an item within it.
using Path = std::pair<std::string, std::vector<size_t>>;
using Visitor =
    std::function<std::optional<Value>(const Path &, const Value &)>;

/// The values inside another, which may or may not be const.
template <typename V> auto *contentsOf(V &value) {
  if (auto *iterator = std::get_if<Iterator>(&value.form))
    return &iterator->sources;
  if (auto *function = std::get_if<Function>(&value.form))
    return &function->defaults;
  return std::get_if<Tuple>(&value.form);
}

/// Replaces what `visit` answers for, and the tuples that hold it. A list keeps
/// its identity, and other paths of the program keep the old one.
std::optional<Value> replaceIn(const Value &value, Path &path,
                               const Visitor &visit) {
  if (const auto *method = value.as<BuiltinRef>(); method && method->self) {
    std::optional<Value> self = replaceIn(*method->self, path, visit);
    if (!self || self->is<Unusable>())
      return self;
    return BuiltinRef{method->name, std::make_shared<Value>(*self)};
  }
  std::optional<Value> result;
  if (hasMemory(value) || value.is<Place>() || value.is<Iterator>())
    result = visit(path, value);
  const Tuple *contents = contentsOf(result ? *result : value);
  if (!contents)
    return result;
  std::shared_ptr<Values> items = contents->shared;
  bool isCopied = false;
  for (size_t position = 0; position < items->size(); ++position) {
    path.second.push_back(position);
    if (std::optional<Value> item =
            replaceIn((*items)[position], path, visit)) {
      if (!std::exchange(isCopied, true))
        items = std::make_shared<Values>(*items);
      (*items)[position] = *item;
    }
    path.second.pop_back();
  }
  if (!isCopied)
    return result;
  Value holder = result.value_or(value);
  contentsOf(holder)->shared = items;
  return holder;
}

void replaceIn(Variables &variables, const Visitor &visit) {
  for (auto &[name, value] : variables) {
    Path path{name, {}};
    if (std::optional<Value> replaced = replaceIn(value, path, visit))
      value = *replaced;
  }
}

std::map<Path, Identity> identitiesIn(const Variables &variables) {
  std::map<Path, Identity> identities;
  for (const auto &[name, value] : variables) {
    Path path{name, {}};
    replaceIn(value, path, [&](const Path &at, const Value &each) {
      if (std::optional<Identity> identity = identityOf(each))
        identities.emplace(at, *identity);
      return std::nullopt;
    });
  }
  return identities;
}

/// Whether another item of the same variable may share numbers with this one.
bool hasAliasBeside(const std::map<Path, Identity> &items, const Path &path,
                    const Identity &own) {
  return llvm::any_of(items, [&](const auto &item) {
    const Identity &other = item.second;
    return item.first != path && mayOverlap(own, other) &&
           (!overlapIsKnown(own, other) ||
            std::ranges::find_first_of(own.positions, other.positions) !=
                own.positions.end());
  });
}

Value withIdentity(Value value, Identity identity) {
  value.identity = std::make_shared<Identity>(std::move(identity));
  return value;
}

/// `alias` after a store has made `changed` of what it overlaps.
std::optional<Value> updated(const Value &alias, const Identity &target,
                             const Value &changed) {
  if (const auto *list = alias.as<Tuple>())
    return list->shared == changed.as<Tuple>()->shared
               ? std::nullopt
               : std::optional(withIdentity(changed, *identityOf(alias)));
  std::map<unsigned, Scalar> stored;
  for (auto [position, scalar] :
       llvm::zip_equal(target.positions, changed.as<Element>()->scalars))
    stored.emplace(position, scalar);
  Value result = alias;
  for (auto [position, scalar] : llvm::zip_equal(
           alias.identity->positions, std::get<Element>(result.form).scalars))
    if (auto found = stored.find(position); found != stored.end())
      scalar = found->second;
  return result;
}

} // namespace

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

void storeThroughAliases(Scope &scope, const Value &old, const Value &changed,
                         const std::string &root) {
  std::optional<Identity> target = identityOf(old);
  if (!target)
    return;
  std::map<Path, Identity> inRoot;
  if (auto found = scope.variables.find(root); found != scope.variables.end())
    inRoot = identitiesIn({*found});
  bool isOwn = true;
  auto visit = [&](const Path &path,
                   const Value &alias) -> std::optional<Value> {
    std::optional<Identity> identity = identityOf(alias);
    if (!identity || !mayOverlap(*identity, *target))
      return std::nullopt;
    // A caller's variable is not joined where this function's paths meet.
    bool isInPlace = alias.is<Tuple>() && changed.is<Tuple>() &&
                     alias.as<Tuple>()->shared == changed.as<Tuple>()->shared;
    if (isInPlace || (isOwn && overlapIsKnown(*identity, *target)))
      return updated(alias, *target, changed);
    if (isOwn && path.first == root && !hasAliasBeside(inRoot, path, *identity))
      return std::nullopt;
    return storedThrough(root);
  };
  uint64_t oldest = *memoriesOf(*target).begin();
  for (Scope *each = &scope; each; each = each->caller, isOwn = false) {
    replaceIn(each->variables, visit);
    if (each->firstMemory <= oldest)
      break;
  }
}

void storeIntoArray(Scope &scope, const Value &array, const std::string &root) {
  auto visit = [&](const Path &, const Value &value) -> std::optional<Value> {
    if (value.identity && value.identity->arrays.contains(storageOf(array)))
      return storedThrough(root);
    return std::nullopt;
  };
  for (Scope *each = &scope; each; each = each->caller)
    replaceIn(each->variables, visit);
}

void endIterator(Scope &scope, const Iterator &iterator) {
  uint64_t serial = iterator.sources.serial;
  auto visit = [&](const Path &path,
                   const Value &value) -> std::optional<Value> {
    if (flow::isFlow(path.first) || !value.is<Iterator>() ||
        value.as<Iterator>()->sources.serial != serial)
      return std::nullopt;
    return Unusable{"is an iterator that has been used, and so may be empty; "
                    "make it a list to go through it twice"};
  };
  for (Scope *each = &scope; each; each = each->caller) {
    replaceIn(each->variables, visit);
    if (each->firstMemory <= serial)
      break;
  }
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

bool joinAliases(Scope &scope, const std::vector<const Variables *> &paths) {
  std::vector<std::map<Path, Identity>> sides;
  sides.reserve(paths.size());
  for (const Variables *variables : paths)
    sides.push_back(identitiesIn(*variables));

  // One that is the same on every path stays so. Any other gets new memory.
  std::map<Path, Identity> joined;
  std::vector<Path> moved;
  bool grew = false;
  replaceIn(scope.variables, [&](const Path &path, const Value &value) {
    std::vector<Identity> sources;
    for (const auto &side : sides)
      if (auto found = side.find(path); found != side.end())
        sources.push_back(found->second);
    if (!hasMemory(value) || sources.empty())
      return std::nullopt;
    const auto *element = value.as<Element>();
    size_t count = sources[0].positions.size();
    if ((!element || count == 0 || count == element->scalars.size()) &&
        llvm::all_of(sources, [&](const Identity &source) {
          return isSame(source, sources[0]);
        })) {
      joined.emplace(path, sources[0]);
      return std::nullopt;
    }
    Identity identity = newIdentity(value);
    for (const Identity &source : sources) {
      grew |= addOutside(identity, source) && &source != sources.data();
      for (uint64_t memory : memoriesOf(source))
        if (memory < scope.firstMemory && identity.others.insert(memory).second)
          grew |= !memoriesOf(sources[0]).contains(memory);
    }
    joined.emplace(path, identity);
    moved.push_back(path);
    return std::nullopt;
  });

  for (const Path &path : moved) {
    for (auto &[otherPath, other] : joined) {
      auto overlapOn = [&, &otherPath = otherPath](const auto &side,
                                                   auto test) {
        auto a = side.find(path), b = side.find(otherPath);
        return a != side.end() && b != side.end() && test(a->second, b->second);
      };
      if (otherPath == path || llvm::none_of(sides, [&](const auto &side) {
            return overlapOn(side, mayOverlap);
          }))
        continue;
      // A link of their own does not tie them to each other's aliases.
      uint64_t link = other.memory;
      if (llvm::is_contained(moved, otherPath))
        other.others.insert(link = newMemory());
      joined.at(path).others.insert(link);
      grew |= !overlapOn(sides[0], mayOverlap) ||
              overlapOn(sides[0], overlapIsKnown);
    }
  }
  replaceIn(scope.variables,
            [&](const Path &path, const Value &value) -> std::optional<Value> {
              auto found = joined.find(path);
              std::optional<Identity> own = identityOf(value);
              if (found == joined.end() || (own && isSame(*own, found->second)))
                return std::nullopt;
              return withIdentity(value, found->second);
            });
  return grew;
}

} // namespace arrjit::frontend
