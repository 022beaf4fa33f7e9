// Writes the recipes by which the host makes its own objects of a program's
// values: when the call returns, and for each call back.

#include "Core/Arrays.h"
#include "Core/DynamicLists.h"
#include "Core/Identity.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Optionals.h"
#include "Core/OuterLists.h"
#include "Core/Unions.h"
#include "Outer.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

using Kind = ObjectState::Kind;
using Op = Recipe::Op;
using Step = uint32_t;

/// A Python number that a kernel computed must reach the host as one.
Value onHost(Context &c, const Value &value) {
  const auto *array = value.as<Array>();
  if (!array || !array->weak)
    return value;
  ScalarKind kind = array->dtype.scalar();
  auto bitsOf = [&](const char *part) {
    return c.fetch(toArray(c, c.call(part, {value}), ScalarKind::Float64), 0);
  };
  if (isComplex(kind))
    return Host{ScalarKind::Complex128, true, bitsOf("real"), bitsOf("imag")};
  return isFloat(kind) ? Host{ScalarKind::Float64, true, bitsOf("real")}
                       : Host{kind, true, c.fetch(*array, 0)};
}

} // namespace

class Outer::Writer {
public:
  enum class Purpose : uint8_t { Result, Store, Callback };

  Writer(Outer &owner, Purpose purpose)
      : purpose(purpose), owner(owner), c(owner.c) {}

  Step add(Op op, std::vector<Step> operands = {}, int32_t number = 0,
           std::string literal = "") {
    c.spend();
    recipe.steps.push_back(
        {op, std::move(operands), number, std::move(literal)});
    return static_cast<Step>(recipe.steps.size() - 1);
  }
  Step literal(std::string text) {
    return add(Op::Literal, {}, 0, std::move(text));
  }
  Step leaf(const Value &value) {
    leaves.push_back(value);
    return add(Op::Value, {}, static_cast<int32_t>(leaves.size() - 1));
  }
  Step make(const Value &value);
  std::vector<Step> makeAll(const Values &values) {
    std::vector<Step> steps;
    for (const Value &value : values)
      steps.push_back(make(value));
    return steps;
  }
  /// Sets the members that the program has stored, or with `isNew` all of them.
  void fill(ObjectState &object, Step target, bool isNew);

  Recipe recipe;
  /// The arrays and numbers.
  Values leaves;
  Purpose purpose;
  /// What is being made, for messages.
  std::string what = "a result";

private:
  Step makeNumbers(const Value &value);
  Step makeTuple(const Tuple &tuple);
  Step unlessItIs(const ObjectState &own, const Expr &origin, Step copy);
  Step makeObject(const Value &value);
  Step makeItems(const Value &array, bool arePythons = true) {
    return add(Op::MakeItems, {leaf(copy(c, toArray(c, array))),
                               literal(arePythons ? "True" : "False")});
  }
  Step makeList(const Columns &items);
  Step makeDynamicList(const Value &list);
  void requireOwnArrays() const;
  bool holdsStores(const ObjectState &object) const;
  [[noreturn]] void refuse(const Value &value) const {
    c.fail(ErrorKind::Type, what + " cannot be " + describe(value));
  }

  Outer &owner;
  Interpreter &c;
  /// What is one object in the program is one in the host.
  std::map<const void *, Step> made;
  std::vector<std::pair<Value, Step>> arrays;
  std::map<unsigned, Step> dynamicLists;
  bool isInText = false;
};

Step Outer::Writer::makeNumbers(const Value &value) {
  if (isUnion(value) && isSingle(value)) {
    Cases cases = casesOf(value);
    Step chosen = makeNumbers(cases.back().number);
    for (const Case &each : llvm::drop_end(cases)) {
      Step own = makeNumbers(each.number);
      leaves.push_back(onHost(c, each.condition));
      chosen = add(Op::Choose, {own, chosen},
                   static_cast<int32_t>(leaves.size() - 1));
    }
    return chosen;
  }
  if (const auto *host = value.as<Host>(); host && host->big)
    return literal(llvm::toString(*host->big, 10, /*Signed=*/true));
  if (purpose != Purpose::Result)
    requireOneType(c, value);
  const auto *array = value.as<Array>();
  if (!array || array->weak || array->isScalar)
    return leaf(onHost(c, value));
  for (const auto &[other, step] : arrays)
    if (identical(other, value) && other.as<Array>()->isView == array->isView)
      return step;
  return arrays.emplace_back(value, leaf(value)).second;
}

/// What paths have joined may be the caller's own object. See Join::itemsOf().
Step Outer::Writer::unlessItIs(const ObjectState &own, const Expr &origin,
                               Step copy) {
  Expr isOwn = eq(origin, static_cast<int64_t>(own.number));
  if (isOwn.is(0) || purpose == Purpose::Callback || isInText)
    return copy;
  leaves.push_back(Host::boolean(isOwn));
  return add(Op::Choose, {add(Op::Answer, {}, own.outer.id), copy},
             static_cast<int32_t>(leaves.size() - 1));
}

Step Outer::Writer::makeTuple(const Tuple &tuple) {
  if (tuple.outer && purpose != Purpose::Callback && !isInText)
    return add(Op::Answer, {}, tuple.outer->outer.id);
  if (tuple.type) {
    std::vector<Step> operands = makeAll(tuple.items());
    operands.insert(operands.begin(), make(Object{tuple.type}));
    return add(Op::MakeNamedTuple, operands);
  }
  if (auto known = made.find(tuple.shared.get());
      tuple.isList && known != made.end())
    return known->second;
  Step step =
      add(tuple.isList ? Op::MakeList : Op::MakeTuple, makeAll(tuple.items()));
  if (auto origin = c.heap.listOrigins.find(tuple.serial);
      origin != c.heap.listOrigins.end())
    for (const auto &[number, list] : owner.lists)
      if (list.opened && list.opened->is<Tuple>())
        step = unlessItIs(c.heap.objects[number], origin->second, step);
  return made[tuple.shared.get()] = step;
}

/// Python's list would hold views of the caller's array, and columns are
/// copies.
void Outer::Writer::requireOwnArrays() const {
  for (const std::shared_ptr<Storage> &held : c.lists->held)
    if (held->argument && purpose != Purpose::Callback)
      refuseList(c, "cannot take views of an argument back to the caller; put "
                    "a copy() of each in it");
}

Step Outer::Writer::makeList(const Columns &items) {
  const ItemType &type = items.type;
  std::vector<Step> operands;
  switch (type.kind) {
  case ItemType::Kind::Unknown:
    return add(Op::MakeList);
  case ItemType::Kind::Fixed: {
    Tuple model(Values(type.parts.size()), type.isList);
    model.type = type.tupleType;
    operands.push_back(makeTuple(model));
    made.erase(model.shared.get());
    for (const Columns &part : items.parts())
      operands.push_back(makeList(part));
    return add(Op::MakeRows, operands);
  }
  case ItemType::Kind::Dynamic: {
    Expr count = items.shape[0], length = type.shape[0], at = Expr::index(0);
    Columns all = items.parts()[0].view(
        {count * length}, {floorDiv(at, length), mod(at, length)});
    auto edges = [&](int64_t first) {
      Value numbers = c.call(
          "arange", {Host::integer(first), Host::integer(count + first)});
      return makeItems(c.call("multiply", {numbers, Host::integer(length)}));
    };
    return add(Op::MakeParts, {makeList(all), edges(0), edges(1)});
  }
  case ItemType::Kind::Array:
    requireOwnArrays();
    if (type.shape.empty() || type.isReordered)
      refuseList(c, "can go back to the caller only with arrays that have axes "
                    "in C order");
    break;
  case ItemType::Kind::Scalar:
    break;
  }
  for (auto [own, column] : llvm::zip(type.types, items.arrays))
    operands.push_back(makeItems(column, own.weak));
  if (operands.size() == 1)
    return operands[0];
  operands.insert(operands.begin(), makeItems(items.typeNumbers(c)));
  return add(Op::MakePicks, operands);
}

Step Outer::Writer::makeDynamicList(const Value &list) {
  if (auto known = dynamicLists.find(listNumber(list));
      known != dynamicLists.end())
    return known->second;
  Columns own = ownColumns(c, list);
  if (!isRagged(c, list) || own.arrays.empty())
    return dynamicLists[listNumber(list)] = makeList(own);
  std::optional<Array> rows = allRows(c, list);
  if (rows)
    requireOwnArrays();
  return dynamicLists[listNumber(list)] =
             add(Op::MakeParts,
                 {rows ? leaf(*rows) : makeList(rowColumns(c, list)),
                  makeItems(own.arrays[0]),
                  makeItems(c.call("add", {own.arrays[0], own.arrays[1]}))});
}

void Outer::Writer::fill(ObjectState &object, Step target, bool isNew) {
  Values keys = isNew ? c.heap.keysOf(c, object) : Values();
  for (const std::string &each :
       isNew ? std::vector<std::string>() : object.order)
    if (object.members.at(each).isSet)
      keys.push_back(object.members.at(each).key);
  // Keys that were removed and set again go last.
  for (const Value &key : isNew ? Values() : object.parts)
    add(Op::SetItem, {target, make(key)});
  for (const Value &key : keys) {
    std::vector<Step> operands = {target, make(key)};
    std::string outer = what;
    if (!isNew)
      what = "what is stored as " + keyLiteral(c, key);
    if (std::optional<Value> value = c.heap.load(c, object, key))
      operands.push_back(make(*value));
    what = outer;
    add(object.kind == Kind::Dictionary ? Op::SetItem
        : object.kind == Kind::Scope    ? Op::SetName
                                        : Op::SetAttribute,
        operands);
  }
}

/// Whether the program has stored into it, or into what was reached through it.
bool Outer::Writer::holdsStores(const ObjectState &object) const {
  if (object.kind != Kind::Dictionary && object.kind != Kind::Instance &&
      object.kind != Kind::List)
    return false;
  return llvm::any_of(c.heap.objects, [&](const ObjectState &each) {
    llvm::StringRef rest = each.outer.path;
    bool isWithin =
        &each == &object ||
        (!object.outer.path.empty() && rest.consume_front(object.outer.path) &&
         (rest.starts_with(".") || rest.starts_with("[")));
    if (!each.isOuter() || !isWithin)
      return false;
    auto list = owner.lists.find(each.number);
    if (list == owner.lists.end())
      return !each.members.empty();
    const auto *now =
        list->second.opened ? list->second.opened->as<Tuple>() : nullptr;
    return !list->second.appended.empty() ||
           (now && !llvm::equal(now->items(), list->second.first, identical));
  });
}

Step Outer::Writer::makeObject(const Value &value) {
  ObjectState &object = *value.as<Object>()->state;
  bool isStale = (purpose == Purpose::Callback || isInText) &&
                 object.isOuter() && holdsStores(object);
  if (isStale && object.kind == Kind::List)
    return make(loaded(c, value));
  if (isStale && object.kind != Kind::Dictionary)
    c.fail(ErrorKind::NotImplemented,
           "Python would see '" + object.outer.path +
               "' without this program's stores, so it cannot print or take it "
               "here; give it the values");
  if (object.isOuter() && !isStale)
    return add(Op::Answer, {}, object.outer.id);
  if (auto known = made.find(&object); known != made.end())
    return known->second;
  if (object.kind == Kind::Remote)
    return add(Op::Recall, {literal("None")},
               static_cast<int32_t>(object.number));
  if (object.kind == Kind::Text) {
    std::vector<Step> parts;
    llvm::SaveAndRestore inText(isInText, true);
    for (const Value &part : object.parts)
      parts.push_back(part.is<Tuple>() ? add(Op::MakeField,
                                             makeAll(part.as<Tuple>()->items()))
                                       : make(part));
    return add(Op::MakeText, parts);
  }
  if (object.kind == Kind::Instance && !object.type->isOuter()) {
    std::optional<Value> plain =
        callMethod(c, value, "__arrjit_result__",
                   {Host::boolean(purpose != Purpose::Result || isInText)});
    if (!plain)
      c.fail(ErrorKind::Type,
             what + " cannot be " + describe(value) +
                 ", since its class exists only in compiled code");
    return make(*plain);
  }
  if (object.kind != Kind::Instance && object.kind != Kind::Dictionary)
    refuse(value);
  Step step = made[&object] =
      object.kind == Kind::Instance
          ? add(Op::MakeInstance, {make(Object{object.type})})
          : add(Op::MakeDictionary);
  fill(object, step, /*isNew=*/true);
  if (!object.isOuter() && !object.parts.empty())
    for (const ObjectState &other : c.heap.objects)
      if (other.isOuter() && object.aliases && other.aliases == object.aliases)
        step = unlessItIs(other, toInteger(c, object.parts[0]), step);
  return made[&object] = step;
}

Step Outer::Writer::make(const Value &value) {
  if (value.is<None>() || value.is<std::string>())
    return literal(keyLiteral(c, value));
  if (value.is<Ellipsis>())
    return literal("...");
  if (typeOf(value))
    return makeNumbers(value);
  if (value.is<Tuple>() && value.identity && value.identity->mayBeOutside &&
      purpose != Purpose::Callback &&
      !c.heap.listOrigins.contains(value.as<Tuple>()->serial))
    c.fail(ErrorKind::Type,
           what + " is the caller's own list on only some paths; give the "
                  "other paths a list(...) of it");
  if (const auto *tuple = value.as<Tuple>())
    return makeTuple(*tuple);
  if (value.is<Object>())
    return makeObject(value);
  if (const auto *slice = value.as<Slice>())
    return add(slice->isRange ? Op::MakeRange : Op::MakeSlice,
               makeAll(slice->bounds.items()));
  if (isOptional(value))
    return make(resolved(c, value));
  if (isDynamicList(value))
    return makeDynamicList(value);
  for (const auto &[origin, id] : owner.origins)
    if (identical(origin, value))
      return add(Op::Answer, {}, id);
  if (isPackedList(value)) {
    auto [array, arePythons] = packedItems(c, value);
    return add(Op::MakeItems,
               {leaf(array), literal(arePythons ? "True" : "False")});
  }
  if (const auto *type = value.as<Type>())
    return add(Op::MakeDType,
               {make(type->weak ? describe(value).substr(std::size("the type"))
                                : type->dtype.str())});
  usable(c, value, what);
  refuse(value);
}

Values Outer::finish(const Value &result, const std::optional<Values> &flat) {
  Writer writer(*this, Writer::Purpose::Result);
  Step last = 0;
  if (flat) {
    std::vector<Step> steps;
    for (const Value &value : *flat)
      steps.push_back(writer.leaf(value));
    last = result.is<None>() ? writer.literal("None")
           : result.is<Tuple>() && !result.as<Tuple>()->isList
               ? writer.add(Op::MakeTuple, steps)
               : steps[0];
  } else {
    last = writer.make(result);
  }
  work.resultSteps = writer.add(Op::Alias, {last}) + 1;

  writer.purpose = Writer::Purpose::Store;
  bool hasChangedList = false;
  // Making one may bring in more of the host's objects, with nothing stored.
  for (size_t number = 0, count = c.heap.objects.size(); number < count;
       ++number) {
    ObjectState &object = c.heap.objects[number];
    auto target = [&] { return writer.add(Op::Answer, {}, object.outer.id); };
    if (object.isOuter() && llvm::any_of(object.members, [](const auto &each) {
          return each.second.isSet;
        }))
      writer.fill(object, target(), /*isNew=*/false);
    auto list = lists.find(number);
    if (list == lists.end())
      continue;
    const auto &[opened, first, appended, isGrown, isOpening] = list->second;
    writer.what = "an item of '" + object.outer.path + "'";
    for (const Value &item : appended)
      writer.add(Op::Append, {target(), writer.make(item)});
    if (const auto *now = opened ? opened->as<Tuple>() : nullptr;
        now && !llvm::equal(now->items(), first, identical)) {
      hasChangedList = true;
      writer.add(
          Op::SetItems,
          {target(), writer.add(Op::MakeList, writer.makeAll(now->items()))});
    }
  }
  // It was copied, and the list that has changed may be one of its rows.
  for (const auto &[number, list] : lists)
    if (hasChangedList && list.opened && isPackedList(*list.opened) &&
        shapeOf(unpacked(c, *list.opened)).size() > 1)
      c.fail(ErrorKind::NotImplemented,
             "a program that changes one of the caller's lists cannot also "
             "read the long list of lists '" +
                 c.heap.objects[number].outer.path + "'; pass it as an array");
  if (c.methodWatcher && writer.recipe.steps.size() > work.resultSteps)
    c.invoke(*c.methodWatcher,
             {{std::string("an effect"), makeDictionary(c), Host::boolean(0)}});
  work.needsDistinct = c.heap.needsDistinct;
  if (!flat || writer.recipe.steps.size() > work.resultSteps)
    work.recipe = std::move(writer.recipe);
  return writer.leaves;
}

//===----------------------------------------------------------------------===//
// Calls back
//===----------------------------------------------------------------------===//

void Outer::callBack(const std::string &name,
                     const std::function<void(Writer &)> &write,
                     const std::optional<Array> &result) {
  if (c.builder.inElementCode())
    c.fail(ErrorKind::Type, "'" + name +
                                "' runs on the host, in order, so an "
                                "@elementwise function cannot use it");
  if (c.methodWatcher)
    c.invoke(*c.methodWatcher,
             {{std::string("an effect"), makeDictionary(c), Host::boolean(0)}});
  const std::string reason = "the host's own function takes or gives it";
  if (!token)
    c.outside([&] { token = c.builder.alloc(1, /*zeroed=*/true, ""); });
  Writer writer(*this, Writer::Purpose::Callback);
  writer.what = "an argument of '" + name + "'";
  write(writer);
  Callback callback{name, {}, result.has_value(), std::move(writer.recipe)};
  std::vector<Buffer> buffers = {token};
  Exprs words = {std::ssize(work.callbacks)};
  for (const Value &leaf : writer.leaves) {
    if (const auto *host = leaf.as<Host>(); host && host->weak) {
      callback.operands.push_back({ArgumentKind::Weak, host->kind});
      words.push_back(host->re);
      if (isComplex(host->kind))
        words.push_back(host->im);
      continue;
    }
    Array given = toArray(c, leaf);
    bool isResult = result && &leaf == &writer.leaves.back();
    Array own = isResult ? given : copy(c, given);
    materialize(c, own, reason);
    buffers.push_back(own.storage->buffer);
    callback.operands.push_back({given.isScalar && !isResult
                                     ? ArgumentKind::Scalar
                                     : ArgumentKind::Array,
                                 own.dtype, static_cast<unsigned>(own.rank())});
    llvm::append_range(words, own.shape);
  }
  c.builder.callHost(buffers, words);
  c.speculation.hasImpureCalls = true;
  work.callbacks.push_back(std::move(callback));
}

Value Outer::call(const Value &function, const Arguments &arguments,
                  const Value &model) {
  if (function.is<BuiltinRef>() &&
      function.as<BuiltinRef>()->name == "outer.append()") {
    callBack("append", [&](Writer &writer) {
      writer.add(Op::Append, writer.makeAll(arguments.positional));
    });
    return None{};
  }
  const auto *callee = function.as<Object>();
  if (!callee || !(*callee)->isOuter())
    c.fail(ErrorKind::Type,
           "only the host's own function can be called on the host");
  Value value;
  std::optional<Array> result;
  if (ObjectState *type = asObject(model, Kind::Class)) {
    Object remote = c.heap.make(c, Kind::Remote);
    remote->type = type;
    remote->name = type->name;
    value = remote;
  } else if (!model.is<None>() && !c.builder.inElementCode()) {
    Array like = toArray(c, model);
    result =
        wholeOf(std::make_shared<Storage>(Storage{like.dtype, like.shape}));
    result->storage->order = copy(c, like).storage->order;
    allocate(c, *result->storage, "the host's own function gives it");
    result->isScalar = like.isScalar || model.is<Host>();
    result->weak = isWeak(model);
    value = *result;
  }
  llvm::StringRef name = (*callee)->outer.path;
  name.consume_back(".__func__");
  callBack(
      name.str(),
      [&](Writer &writer) {
        Step step = writer.add(
            Op::Call, writer.makeAll({function, Tuple(arguments.positional),
                                      makeDictionary(c, arguments.keywords)}));
        if (result)
          writer.add(Op::SetElements, {writer.leaf(*result), step});
        else if (const auto *remote = value.as<Object>())
          writer.add(Op::Keep, {step}, static_cast<int32_t>((*remote)->number));
      },
      result);
  return loaded(c, value);
}

} // namespace arrjit::frontend
