// The methods of dictionaries, lists and tuples.

#include "Builtins/Table.h"
#include "Core/DynamicLists.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/OuterLists.h"
#include "Core/Text.h"
#include "Prelude/Prelude.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using K = const Call &;

ObjectState &dictionaryOf(K call) { return *call["self"].as<Object>()->state; }

Value update(Context &c, ObjectState &dictionary, K call) {
  for (const Value &items : toItems(c, call["items"]))
    updateDictionary(c, dictionary, items);
  updateDictionary(c, dictionary, call["more"]);
  return Object{&dictionary};
}

std::optional<Value> itemIfAny(Context &c, K call) {
  std::optional<Value> item = c.heap.load(c, dictionaryOf(call), call["key"]);
  return item ? std::optional(
                    usable(c, *item, "the item " + keyLiteral(c, call["key"])))
              : item;
}

Value viewOf(Context &c, K call) {
  using enum ObjectState::View::Part;
  return c.heap.viewOf(c, dictionaryOf(call),
                       call.name == "dict.keys"    ? Keys
                       : call.name == "dict.items" ? Items
                                                   : Values);
}

Value popKey(Context &c, K call) {
  Values fallback = toItems(c, call["default"]);
  if (!fallback.empty() && !itemIfAny(c, call))
    return fallback[0];
  return callMethod(c, call["self"], "__delitem__", {call["key"]}).value();
}

/// The items of a list that is about to change.
Values &changing(Context &c, K call, const Value &added = None{}) {
  const auto *list = call["self"].as<Tuple>();
  requireOwnList(c, call["self"]);
  if (!list || c.builder.inElementCode() || call["self"].identity)
    c.failUnlessUnrolled(ErrorKind::Type,
                         call.name +
                             "() needs a list that is the same on every path");
  requireStorable(c, *list, added);
  return list->items();
}

Value inPrelude(Context &c, const char *function, Values arguments) {
  return Prelude("Lists.arr").call(c, function, std::move(arguments));
}

/// Runs `constant` on a list whose length is one, unless the data says how it
/// changes. `function` of Lists.arr takes any other.
auto listMethod(const char *function,
                const std::function<Value(Context &, K)> &constant) {
  return [=](Context &c, K call) {
    auto given = llvm::make_second_range(call.bound);
    if (call.has("index") && !isConstant(call["index"]))
      askForDynamic(c, {call["self"]});
    return isDynamicList(call["self"])
               ? inPrelude(c, function, {given.begin(), given.end()})
               : constant(c, call);
  };
}

Value popFromList(Context &c, K call) {
  Values &items = changing(c, call);
  int64_t position = toConstant(c, call["index"], "the index of pop()");
  if (position < -std::ssize(items) || position >= std::ssize(items))
    c.raise("IndexError", "pop index out of range");
  auto at = position < 0 ? items.end() + position : items.begin() + position;
  Value item = *at;
  items.erase(at);
  return item;
}

Value insertIntoList(Context &c, K call) {
  Values &items = changing(c, call, call["item"]);
  int64_t size = std::ssize(items);
  int64_t position = std::clamp(
      toConstant(c, call["index"], "the index of insert()"), -size, size);
  items.insert(items.begin() + (position < 0 ? position + size : position),
               call["item"]);
  return None{};
}

Value indexOf(Context &c, K call) {
  if (!isConstant(Tuple({call["self"], call["item"]})))
    return inPrelude(c, "index_of", {call["self"], call["item"]});
  for (auto [position, item] : llvm::enumerate(toItems(c, call["self"])))
    if (toFlag(c, applyOperator(c, ast::CompareOp::Equal, item, call["item"])))
      return Host::integer(static_cast<int64_t>(position));
  c.raise("ValueError", "the item is not in the sequence");
}

bool comesBefore(Context &c, const Value &a, const Value &b) {
  if (isText(a) && isText(b))
    return toText(c, a) < toText(c, b);
  const Tuple *x = a.as<Tuple>(), *y = b.as<Tuple>();
  if (!x || !y)
    return toFlag(c, applyOperator(c, ast::CompareOp::Less, a, b));
  return std::ranges::lexicographical_compare(
      x->items(), y->items(),
      [&](const Value &p, const Value &q) { return comesBefore(c, p, q); });
}

Value sorted(Context &c, const Value &iterable, K call) {
  std::vector<std::pair<Value, Value>> rows;
  bool isReversed = toFlag(c, call["reverse"]);
  Value reverse = Host::boolean(isReversed);
  Value listed = callMethod(c, iterable, "__arrjit_items__").value_or(iterable);
  if (!listed.is<Array>() && !isPackedList(listed))
    listed = c.call("_collect", {listed});
  if (!listed.is<Tuple>())
    return inPrelude(c, "sorted_by", {listed, call["key"], reverse});
  Values given = toItems(c, listed), keys;
  for (const Value &item : given)
    keys.push_back(call.has("key") ? c.invoke(call["key"], {{item}}) : item);
  if (!isConstant(Tuple(keys)) && !c.builder.inElementCode())
    return inPrelude(c, "in_order", {listed, Tuple(keys, true), reverse});
  // By insertion, which no order of NaNs can lead astray.
  for (auto [item, key] : llvm::zip(given, keys)) {
    auto at = rows.end();
    for (;
         at != rows.begin() && (isReversed ? comesBefore(c, at[-1].first, key)
                                           : comesBefore(c, key, at[-1].first));
         --at)
      c.spend();
    rows.emplace(at, key, item);
  }
  auto items = llvm::make_second_range(rows);
  return Tuple({items.begin(), items.end()}, true);
}

Value sortInPlace(Context &c, K call) {
  Value items = sorted(c, call["self"], call);
  if (isDynamicList(items))
    askForDynamic(c, {call["self"]});
  if (isDynamicList(call["self"]))
    return inPrelude(c, "replace_items", {call["self"], items});
  changing(c, call) = toItems(c, items);
  return None{};
}

Value replaceFields(Context &c, K call) {
  Tuple tuple = *call["self"].as<Tuple>();
  tuple.shared = std::make_shared<Values>(tuple.items());
  auto fields = llvm::to_vector(llvm::split(tuple.fields, ' '));
  for (const auto &[name, value] : toKeywords(c, call["fields"])) {
    auto *found = llvm::find(fields, name);
    if (found == fields.end() || name.empty())
      c.fail(ErrorKind::Value,
             "_replace() got the unknown field '" + name + "'");
    tuple.items()[found - fields.begin()] = value;
  }
  return tuple;
}

Value fieldsAsDictionary(Context &c, K call) {
  const Tuple &tuple = *call["self"].as<Tuple>();
  if (tuple.fields.empty())
    c.raise("AttributeError", "a tuple has no attribute '_asdict'");
  Keywords items;
  for (llvm::StringRef field : llvm::split(tuple.fields, ' '))
    items.emplace_back(field, tuple.items()[items.size()]);
  return makeDictionary(c, items);
}

} // namespace

Section containerMethods() {
  return {
      "Dictionaries, lists and tuples",
      {{"builtins.dict", "*items, **more",
        [](Context &c, K call) {
          return update(c, *makeDictionary(c).state, call);
        },
        "Its keys must be known when the program is compiled.", true},
       {"dict.get()", "self, key, default=None",
        [](Context &c, K call) {
          return itemIfAny(c, call).value_or(call["default"]);
        },
        "The item, if there is one.", true},
       {"dict.setdefault()", "self, key, default=None",
        [](Context &c, K call) {
          if (!itemIfAny(c, call))
            c.heap.store(c, dictionaryOf(call), call["key"], call["default"]);
          return itemIfAny(c, call).value();
        },
        "The same, after adding it if there is none.", true},
       {"dict.keys() dict.values() dict.items()", "self", viewOf,
        "A view, which is returned to the caller as a list.", true},
       {"dict.update()", "self, *items, **more",
        [](Context &c, K call) {
          update(c, dictionaryOf(call), call);
          return None{};
        },
        "Adds or replaces items.", true},
       {"dict.pop()", "self, key, *default", popKey,
        "Removes an item, and gives it.", true},
       {"dict.copy()", "self",
        [](Context &c, K call) {
          return c.call("builtins.dict", {call["self"]});
        },
        "A new one with the same items.", true},
       {"list.copy()", "self",
        [](Context &c, K call) {
          return c.call("builtins.list", {call["self"]});
        },
        "Likewise.", true},
       {"list.pop()", "self, index=-1", listMethod("pop", popFromList),
        "Removes an item, and gives it."},
       {"list.insert()", "self, index, item",
        listMethod("insert_at", insertIntoList),
        "Adds an item before another."},
       {"list.reverse()", "self",
        listMethod("reverse",
                   [](Context &c, K call) {
                     std::ranges::reverse(changing(c, call));
                     return None{};
                   }),
        "In place."},
       {"list.clear()", "self",
        listMethod("clear",
                   [](Context &c, K call) {
                     changing(c, call).clear();
                     return None{};
                   }),
        "Removes every item."},
       {"list.remove()", "self, item",
        [](Context &c, K call) {
          c.call("list.pop()", {call["self"], indexOf(c, call)});
          return None{};
        },
        "Removes the first item that equals it."},
       {"list.count() tuple.count()", "self, item",
        Prelude("Lists.arr")("count"), "How many items equal it.", true},
       {"list.sort()", "self, *, key=None, reverse=False", sortInPlace,
        "As `sorted`, in place."},
       {"list.index() tuple.index()", "self, item", indexOf,
        "Where the first item that equals it is.", true},
       {"builtins.sorted", "iterable, *, key=None, reverse=False",
        [](Context &c, K call) { return sorted(c, call["iterable"], call); },
        "Keys from data are real numbers or tuples of them, and not NaN.",
        true},
       {"tuple._replace()", "self, **fields", replaceFields,
        "A named tuple with other values in some fields.", true},
       {"tuple._asdict()", "self", fieldsAsDictionary,
        "Its fields as a dictionary.", true}}};
}

} // namespace arrjit::frontend
