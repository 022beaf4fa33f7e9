#include "Heap.h"
#include "Identity.h"
#include "Members.h"
#include "Numbers.h"
#include "Objects.h"
#include "OuterLists.h"
#include "Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <bit>
#include <cmath>

namespace arrjit::frontend {
namespace {

using Kind = ObjectState::Kind;
using Part = ObjectState::View::Part;

constexpr std::string_view memberPrefix = "<member ";
/// What a hidden variable holds for a member that is not there.
constexpr std::string_view absentName = "nothing";

/// The key of a hidden member that lists the keys which paths have added, so
/// that it cannot be joined if their orders differ.
const std::string addedKey = "\x01"
                             "added";

std::string variableFor(const ObjectState &object, const std::string &literal) {
  return std::string(memberPrefix) + std::to_string(object.number) + " " +
         literal;
}

std::string literalIn(std::string_view variable) {
  return std::string(
      variable.substr(variable.find(' ', memberPrefix.size()) + 1));
}

std::optional<Value> unlessAbsent(const Value &value) {
  const auto *builtin = value.as<BuiltinRef>();
  return builtin && builtin->name == absentName ? std::nullopt
                                                : std::optional(value);
}

Value orAbsent(const std::optional<Value> &value) {
  return value.value_or(BuiltinRef{std::string(absentName)});
}

/// A key that no later path can change, as a counter's next value would.
Value constantKey(Context &c, const Value &key) {
  if (const auto *tuple = key.as<Tuple>(); tuple && !tuple->isList) {
    Values items;
    for (const Value &item : tuple->items())
      items.push_back(constantKey(c, item));
    return Tuple(std::move(items));
  }
  if (asObject(key, Kind::Text))
    return toText(c, key);
  if (!isSingle(key))
    return key;
  const auto *host = key.as<Host>();
  constexpr std::string_view what = "the key of a dictionary";
  if (!host || !isFloat(host->kind))
    return Host{typeOf(key)->dtype.scalar(), isWeak(key),
                toConstant(c, key, what)};
  return Host{host->kind, host->weak,
              toConstant(c, Host::integer(host->re), what)};
}

} // namespace

std::string quoted(std::string_view text) {
  std::string result = "'";
  for (unsigned char letter : text) {
    if (letter < ' ' || letter == '\'' || letter == '\\')
      result += "\\x" + llvm::utohexstr(letter, /*LowerCase=*/true, 2);
    else
      result += static_cast<char>(letter);
  }
  return result + "'";
}

std::string keyLiteral(Context &c, const Value &given) {
  Value key = constantKey(c, given);
  if (const auto *text = key.as<std::string>())
    return quoted(*text);
  if (key.is<None>())
    return "None";
  if (const auto *tuple = key.as<Tuple>(); tuple && !tuple->isList) {
    std::string text = "(";
    for (const Value &item : tuple->items())
      text += keyLiteral(c, item) + ",";
    return text + ")";
  }
  if (const auto *host = key.as<Host>()) {
    int64_t bits = host->re.constant().value();
    auto real = std::bit_cast<double>(bits);
    if (!isFloat(host->kind))
      return std::to_string(bits);
    if (std::abs(real) < 0x1p63 && real == std::floor(real))
      return std::to_string(static_cast<int64_t>(real));
    if (std::isfinite(real))
      return formatNumber('f', bits, "").value();
  }
  if (const auto *object = key.as<Object>();
      object && ((*object)->kind == Kind::Class ||
                 ((*object)->isOuter() && (*object)->kind == Kind::Instance &&
                  (*object)->outer.description.isUnique)))
    return "<" + std::to_string((*object)->number) + ">";
  c.fail(ErrorKind::Type, describe(key) + " cannot be the key of a dictionary");
}

Question withKey(Context &c, Question::Kind kind, AnswerId object,
                 const Value &key) {
  if (const auto *outer = key.as<Object>(); outer && (*outer)->isOuter())
    return {kind, object, "", (*outer)->outer.id};
  return {kind, object, keyLiteral(c, key)};
}

ObjectState *asObject(const Value &value, Kind kind) {
  const auto *object = value.as<Object>();
  return object && object->state->kind == kind ? object->state : nullptr;
}

Heap::Path::Path(Heap &heap, Variables &variables) : heap(heap) {
  heap.paths.emplace_back(++heap.pathsOpened, &variables);
}

Object Heap::make(Context &c, Kind kind, Values parts) {
  c.spend();
  hasInstances |= kind == Kind::Instance || kind == Kind::Refused ||
                  kind == Kind::Generator;
  return {&objects.emplace_back(
      ObjectState{.kind = kind,
                  .number = objects.size(),
                  .path = path(),
                  .isInElementCode = c.builder.inElementCode(),
                  .parts = std::move(parts)})};
}

bool Heap::isStored(Context &c, const ObjectState &object,
                    const Value &key) const {
  return object.members.contains(keyLiteral(c, key));
}

std::optional<Value> Heap::load(Context &c, ObjectState &object,
                                const Value &key) {
  std::string literal = keyLiteral(c, key);
  std::optional<Value> value;
  bool isFound = false;
  std::string variable = variableFor(object, literal);
  for (auto [number, variables] : llvm::reverse(paths)) {
    auto found = variables->find(variable);
    isFound = found != variables->end();
    if (isFound) {
      value = unlessAbsent(found->second);
      break;
    }
    missed.insert(variable);
  }
  auto member = object.members.find(literal);
  if (!isFound && member != object.members.end() && member->second.isSet)
    value = member->second.value;
  else if (!isFound && object.isOuter()) {
    Question question =
        withKey(c,
                object.kind == Kind::Dictionary ? Question::Kind::Item
                : object.kind == Kind::Instance ? Question::Kind::Attribute
                                                : Question::Kind::Name,
                object.outer.id, key);
    if (!c.binder->ask(question).isInherited)
      value = c.askHost(question);
  }
  return value && object.isFrozen ? asCached(*value) : value;
}

void Heap::set(Context &c, ObjectState &object, const std::string &literal,
               const std::optional<Value> &value) {
  std::string variable = variableFor(object, literal);
  if (object.path != path() && !paths.empty()) {
    object.hasPathStores = true;
    (*paths.back().second)[variable] = orAbsent(value);
    return;
  }
  c.spend();
  ObjectState::Member &member = object.members.at(literal);
  member.value = value;
  member.isSet = true;
  if (value && value->identity)
    joinedLists.insert(&member);
}

void Heap::noteStore(const Value &list) {
  std::optional<Identity> own = identityOf(list);
  for (ObjectState::Member *member : joinedLists) {
    std::optional<Value> &value = member->value;
    if (own && value && value->identity && !identical(*value, list) &&
        mayOverlap(*value->identity, *own))
      value =
          Unusable{"is a list that may have been changed through another name"};
  }
}

void Heap::store(Context &c, ObjectState &object, const Value &given,
                 const std::optional<Value> &value) {
  if (c.builder.inElementCode() &&
      (!object.isInElementCode || (value && identityOf(*value))))
    c.fail(ErrorKind::Type,
           object.isInElementCode
               ? "an object in an @elementwise function cannot hold a list or "
                 "a local array"
               : "an @elementwise function cannot change an object from "
                 "outside it");
  if (object.isFrozen)
    c.fail(ErrorKind::Value, "the result of a cached function is read-only");
  if (value && value->is<Iterator>())
    c.fail(
        ErrorKind::NotImplemented,
        "an attribute or a dictionary cannot hold an iterator; make it a list");
  Value key = constantKey(c, given);
  std::string literal = keyLiteral(c, key);
  std::erase_if(object.views,
                [](const auto &view) { return view.items.expired(); });
  bool changesKeys = !object.views.empty() &&
                     load(c, object, key).has_value() != value.has_value();
  auto addMember = [&](ObjectState &owner) {
    if (owner.members.try_emplace(literal, ObjectState::Member{key}).second)
      owner.order.push_back(literal);
  };
  // A key that comes back goes last.
  bool isOld = object.members.contains(literal),
       isOnPath = object.path != path() && !paths.empty();
  if (value && object.kind == Kind::Dictionary && (isOld || isOnPath) &&
      !load(c, object, key)) {
    if (isOld) {
      std::erase(object.order, literal);
      object.order.push_back(literal);
    }
    if (isOld && object.isOuter())
      object.parts.push_back(key);
    if (isOnPath) {
      object.members.try_emplace(quoted(addedKey),
                                 ObjectState::Member{addedKey});
      Value added = load(c, object, addedKey).value_or(std::string());
      set(c, object, quoted(addedKey),
          added.is<Unusable>() ? added
                               : Value(*added.as<std::string>() + literal));
    }
  }
  addMember(object);
  set(c, object, literal, value);
  renewViews(c, object, key, changesKeys);
  needsDistinct |= object.isOuter();
  hasClassStores |= object.isOuter() && object.kind == Kind::Class;
  for (ObjectState *other : object.aliases ? *object.aliases : Aliases()) {
    if (other == &object)
      continue;
    addMember(*other);
    set(c, *other, literal,
        Unusable{"may have been changed through another name, which stands "
                 "for this object on only some paths"});
  }
}

Values Heap::keysOf(Context &c, ObjectState &object) {
  Values keys, present;
  std::set<std::string> seen;
  if (object.isOuter())
    keys =
        toItems(c, c.askHost({Question::Kind::Keys, object.outer.id}).value());
  if (object.isOuter())
    std::erase_if(keys, [&](const Value &key) {
      return llvm::any_of(object.parts, [&](const Value &moved) {
        return keyLiteral(c, moved) == keyLiteral(c, key);
      });
    });
  if (isStored(c, object, addedKey) &&
      load(c, object, addedKey).value_or(None{}).is<Unusable>())
    c.failUnlessUnrolled(
        ErrorKind::Type,
        "the keys of this dictionary, or their order, depend on the data");
  for (const std::string &literal : object.order)
    keys.push_back(object.members.at(literal).key);
  for (const Value &each : keys) {
    Value key = constantKey(c, each);
    if (!seen.insert(keyLiteral(c, key)).second)
      continue;
    std::optional<Value> value =
        isStored(c, object, key) ? load(c, object, key) : None{};
    if (value && value->is<Unusable>())
      c.failUnlessUnrolled(ErrorKind::Type, "the item " + keyLiteral(c, key) +
                                                " " +
                                                value->as<Unusable>()->reason);
    if (value)
      present.push_back(key);
  }
  return present;
}

Values Heap::itemsOfView(Context &c, ObjectState &dictionary, Part part) {
  Values items = keysOf(c, dictionary);
  if (part == Part::Keys)
    return items;
  for (Value &item : items) {
    Value value = loaded(c, load(c, dictionary, item).value());
    item = part == Part::Values ? value : Tuple({item, value});
  }
  return items;
}

Tuple Heap::viewOf(Context &c, ObjectState &dictionary, Part part) {
  Tuple view(itemsOfView(c, dictionary, part), true);
  view.fields = viewFields;
  dictionary.views.push_back({part, path(), view.shared});
  return view;
}

void Heap::renewViews(Context &c, ObjectState &dictionary, const Value &key,
                      bool changesKeys) {
  const Unusable stale{"is in a view of a dictionary that a loop or a branch "
                       "on data has changed since"};
  for (const ObjectState::View &view : std::vector(dictionary.views)) {
    std::shared_ptr<Values> items = view.items.lock();
    if (!items || (view.part == Part::Keys && !changesKeys))
      continue;
    if (view.path == path()) {
      *items = itemsOfView(c, dictionary, view.part);
      continue;
    }
    if (changesKeys)
      c.failUnlessUnrolled(ErrorKind::Type,
                           "a loop or a branch on data cannot change the keys "
                           "of a dictionary that has a view");
    for (auto [own, item] : llvm::zip(keysOf(c, dictionary), *items))
      if (keyLiteral(c, own) == keyLiteral(c, key))
        item = view.part == Part::Values ? Value(stale) : Tuple({own, stale});
  }
}

bool Heap::isMember(std::string_view variable) {
  return variable.starts_with(memberPrefix);
}

ObjectState &Heap::ownerOf(std::string_view variable) {
  return objects[std::stoul(std::string(variable.substr(memberPrefix.size())))];
}

Value Heap::valueBefore(Context &c, const std::string &variable) {
  ObjectState &object = ownerOf(variable);
  std::optional<Value> value =
      load(c, object, object.members.at(literalIn(variable)).key);
  if (value && asObject(*value, Kind::List))
    return loaded(c, *value);
  return orAbsent(value);
}

void Heap::align(Context &c, Variables &a, Variables &b) {
  for (auto [side, other] : {std::pair(&a, &b), std::pair(&b, &a)})
    for (const std::string &name : llvm::make_first_range(*side))
      if (isMember(name) && !other->contains(name))
        other->emplace(name, valueBefore(c, name));
}

void Heap::settle(Context &c, Variables &joined) {
  auto first = joined.lower_bound(memberPrefix), last = first;
  while (last != joined.end() && isMember(last->first))
    ++last;
  Variables members(first, last);
  joined.erase(first, last);
  for (const auto &[name, value] : members)
    set(c, ownerOf(name), literalIn(name), unlessAbsent(value));
}

} // namespace arrjit::frontend
