#include "Aliases.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

Unusable storedThrough(const std::string &root) {
  return {"may share memory with '" + root +
          "', which has been stored into since, and the compiler cannot follow "
          "that; store through one name, or make a copy"};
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
    for (Scope *around = each; around; around = around->parent)
      replaceIn(around->variables, visit);
    if (each->firstMemory <= serial)
      break;
  }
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
