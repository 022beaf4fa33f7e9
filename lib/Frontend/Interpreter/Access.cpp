#include "Access.h"
#include "Builtins/Table.h"
#include "Builtins/WholeArray/Selection.h"
#include "Core/Arrays.h"
#include "Core/CheckedMath.h"
#include "Core/Constructors.h"
#include "Core/DynamicLists.h"
#include "Core/Identity.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Optionals.h"
#include "Core/OuterLists.h"
#include "Core/Text.h"
#include "Core/Unions.h"
#include "Join.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

Values indicesOf(const Value &index) {
  const auto *tuple = index.as<Tuple>();
  return tuple && !tuple->isList ? tuple->items() : Values{index};
}

Place placeOf(const Value &value) {
  return value.is<Place>() ? *value.as<Place>() : Place{*value.as<Array>()};
}

/// A single vector as a 1-D array, so that any integer can index its lanes.
Value asLanes(const Value &vector) {
  if (const auto *element = vector.as<Element>())
    return Element{laneKind(element->dtype),
                   element->scalars,
                   {std::ssize(element->scalars)}};
  if (const auto *place = vector.as<Place>())
    return Place{splitLanes(place->array), place->positions, place->inRange};
  return splitLanes(*vector.as<Array>());
}

/// A field's position, on a single record, becomes its name.
Value normalizeKey(Context &c, const Value &object, const Value &key) {
  if (!isSingleRecord(object) || !isSingle(key))
    return key;
  DType dtype = typeOf(object)->dtype;
  if (dtype.vectorShape())
    return key;
  auto position = constantPosition(c, key, std::ssize(dtype.fields()));
  if (!position)
    c.failUnlessUnrolled(
        ErrorKind::Index,
        "a field's position must be a constant that is in range");
  return dtype.fields()[*position].name;
}

Value requirePart(Context &c, const Value &object, const std::string &name) {
  std::optional<Value> part;
  if (!object.is<Host>())
    part = namedPart(c, object, name);
  if (!part)
    c.fail(
        typeOf(object)->dtype.isRecord() ? ErrorKind::Value : ErrorKind::Index,
        "no field of name '" + name + "' in " + typeOf(object)->dtype.name());
  return *part;
}

/// Python's bools index its own sequences as integers.
Value asPosition(Context &c, const Value &index) {
  return isWeak(index) && typeOf(index)->dtype == ScalarKind::Bool
             ? callType(c, {ScalarKind::Int64, true}, {{index}})
             : index;
}

Value tupleItem(Context &c, const Tuple &tuple, const Value &index) {
  const Values &items = tuple.items();
  if (const auto *slice = index.as<Slice>()) {
    Values taken;
    for (int64_t position : slicePositions(c, *slice, std::ssize(items)))
      taken.push_back(items[position]);
    return Tuple(std::move(taken), tuple.isList);
  }
  auto usable = [&](const Value &item) {
    if (const auto *unusable = item.as<Unusable>())
      c.failUnlessUnrolled(ErrorKind::Type, "this item " + unusable->reason);
    return item;
  };
  if (auto position = constantPosition(c, index, std::ssize(items)))
    return usable(items[*position]);
  if (items.empty())
    c.fail(ErrorKind::Index, "cannot index an empty sequence");
  std::optional<Scalar> inRange;
  Scalar position = checkedPosition(c, index, std::ssize(items), 0, inRange);
  Value chosen = items[0];
  for (size_t other = 1; other < items.size(); ++other)
    chosen = selectValue(c, position == static_cast<double>(other),
                         items[other], chosen);
  return chosen;
}

std::optional<Value> storeIntoList(Context &c, const Tuple &list,
                                   const Value &index, const Value &value) {
  noteListChange(c, list);
  if (!index.is<Host>() || index.as<Host>()->re.hasVariables())
    askForDynamic(c, {list});
  std::optional<int64_t> constant =
      constantPosition(c, index, std::ssize(list.items()));
  if (!c.builder.inElementCode()) {
    requireStorable(c, list, value);
    list.items()[constant.value()] = value;
    return std::nullopt;
  }
  Tuple changed = list;
  changed.shared = std::make_shared<Values>(list.items());
  Values &items = changed.items();
  if (constant) {
    items[*constant] = value;
    return changed;
  }
  std::optional<Scalar> inRange;
  Scalar position = checkedPosition(c, index, std::ssize(items), 0, inRange);
  for (auto [other, item] : llvm::enumerate(items))
    item = selectValue(c, position == static_cast<double>(other), value, item);
  return changed;
}

/// A copy of `element` with new values where a constant `key` points.
Element replaceFixed(Context &c, Element element, const Value &key,
                     const Value &value) {
  // Selecting from scalars that hold their own positions shows where that is.
  Element probe = element;
  for (auto [position, scalar] : llvm::enumerate(probe.scalars))
    scalar = static_cast<double>(position);
  Element target = *subscript(c, probe, key).as<Element>();
  Element source =
      broadcastLocal(c, toElement(c, value, target.dtype), target.shape);
  std::vector<bool> replaced(element.scalars.size());
  for (auto [where, scalar] : llvm::zip_equal(target.scalars, source.scalars)) {
    auto position = static_cast<size_t>(where.literal);
    if (replaced[position])
      c.fail(ErrorKind::Value,
             "cannot store into a swizzle that repeats a lane");
    replaced[position] = true;
    element.scalars[position] = scalar;
  }
  return element;
}

Element replaceIndexed(Context &c, const Element &element, Values indices,
                       const Element &value) {
  for (size_t axis = 0; axis < std::min(indices.size(), element.shape.size());
       ++axis) {
    int64_t size = element.shape[axis];
    if (indices[axis].is<Slice>() || constantPosition(c, indices[axis], size))
      continue;
    std::optional<Scalar> inRange;
    Scalar position = checkedPosition(c, indices[axis], size, axis, inRange);
    Element result = element;
    for (int64_t other = 0; other < size; ++other) {
      indices[axis] = Host::integer(other);
      Scalar chosen = position == static_cast<double>(other);
      Element candidate = replaceIndexed(c, element, indices, value);
      for (auto [kept, old, scalar] :
           llvm::zip(result.scalars, element.scalars, candidate.scalars))
        if (scalar.handle != old.handle)
          kept = select(chosen, scalar, old);
    }
    return result;
  }
  return replaceFixed(c, element, Tuple(indices), value);
}

Element replaceLocal(Context &c, Element element, const Value &key,
                     const Value &value) {
  if (key.is<std::string>())
    return replaceFixed(c, element, key, value);
  Element items =
      isSingleRecord(element) ? *asLanes(element).as<Element>() : element;
  element.scalars =
      replaceIndexed(
          c, items, indicesOf(key),
          toElement(c, checkedItem(c, value, items.dtype), items.dtype))
          .scalars;
  return element;
}

void storeIntoPlace(Context &c, const Place &place, const Value &value) {
  if (place.array.rank() == 0)
    return store(c, place, toElement(c, value, place.array.dtype));
  std::optional<int64_t> size = place.array.shape[0].constant();
  if (!size)
    c.failUnlessUnrolled(
        ErrorKind::Type,
        "an @elementwise function must index " + describe(place) +
            " to store into it, unless an annotation fixes its extents");
  Element source = toElement(c, value, place.array.dtype);
  bool hasRows = source.shape.size() >= place.array.rank();
  if (hasRows && source.shape[0] != *size)
    c.fail(ErrorKind::Value, "cannot store " + std::to_string(source.shape[0]) +
                                 " items into " + std::to_string(*size));
  for (int64_t position = 0; position < *size; ++position) {
    Values index = {Host::integer(position)};
    storeIntoPlace(c, indexPlace(c, place, index),
                   hasRows ? indexLocal(c, source, index) : source);
  }
}

bool isScalar(const Value &value) {
  const auto *array = value.as<Array>();
  return array && array->isScalar && !array->dtype.isRecord();
}

Value itemsOf(Context &c, const Value &object, const Value &key) {
  if (isScalar(object))
    return getItem(c, snapshotOf(c, *object.as<Array>()), key);
  const auto *flat = object.as<Array>();
  if (!flat || !flat->isIterator)
    return getItem(c, toArray(c, object), key);
  Array view = *flat;
  view.isIterator = false;
  Value items = getItem(c, view, key);
  return isSingle(items) ? items : copy(c, *items.as<Array>());
}

Value attributeOfObject(Context &c, const Value &value,
                        const std::string &name) {
  using Kind = ObjectState::Kind;
  const ObjectState &object = *value.as<Object>()->state;
  if (object.kind == Kind::List && name == "append")
    return BuiltinRef{"_append_to_host", std::make_shared<Value>(value)};
  if (object.kind == Kind::List || object.kind == Kind::Text)
    return attribute(c, isText(value) ? toText(c, value) : loaded(c, value),
                     name);
  if (object.kind == Kind::Property && name == "setter")
    return BuiltinRef{"_with_setter", std::make_shared<Value>(value)};
  if (object.kind == Kind::Dictionary)
    requireInherited(c, object, name);
  if (object.kind == Kind::Dictionary &&
      builtinTable().contains("dict." + name + "()"))
    return builtinMember(c, value, name);
  if (std::optional<Value> member = findAttribute(c, value, name))
    return *member;
  // The program's own module of that name has a few more, and suggests names.
  if (llvm::StringRef path = object.outer.description.text;
      object.kind == Kind::Module && path.consume_front("np"))
    return moduleMember(c, {path.empty() ? "" : path.drop_front().str() + "."},
                        name);
  if (object.kind == Kind::Dictionary &&
      (object.outer.description.name != "dict" && object.isOuter()))
    c.fail(ErrorKind::Attribute, "'" + name + "' of a " +
                                     object.outer.description.name +
                                     " is not supported");
  if (object.kind == Kind::Dictionary && !isMissingOnHost(c, value, name))
    c.fail(ErrorKind::NotImplemented, "'dict." + name + "' is not supported");
  c.raise("AttributeError",
          describe(value) + " has no attribute '" + name + "'");
}

} // namespace

Value attribute(Context &c, const Value &object, const std::string &name) {
  if (isOptional(object))
    return attribute(c, unwrapped(c, object, ErrorKind::Attribute), name);
  if (object.is<Object>())
    return attributeOfObject(c, object, name);
  if (const auto *function = object.as<Function>())
    if (std::optional<Value> member = attributeOfFunction(c, *function, name))
      return *member;
  if (const auto *tuple = object.as<Tuple>();
      tuple && tuple->type && name != "_replace" && name != "_asdict" &&
      !llvm::is_contained(llvm::split(tuple->fields, ' '),
                          llvm::StringRef(name)))
    if (std::optional<Value> member = findAttribute(c, object, name))
      return *member;
  if (isUnion(object) && !c.builder.caller)
    return keepCases(c, {object}, [&](const Values &x) {
      llvm::SaveAndRestore once(c.builder.caller, {c.builder.where()});
      return attribute(c, x[0], name);
    });
  if (const auto *module = object.as<Module>())
    return moduleMember(c, *module, name);
  // On an array, `.size` and its kin hide a field of that name, as in NumPy.
  if (typeOf(object) && !object.is<Host>() &&
      (isSingle(object) || !hasArrayAttribute(name)))
    if (std::optional<Value> part = namedPart(c, object, name))
      return asViewOf(object, *part, [&](const Value &whole) {
        return namedPart(c, whole, name).value();
      });
  // No store through a method's result may reach a NumPy scalar.
  return builtinMember(c, isScalar(object) ? loaded(c, object) : object, name);
}

Value subscript(Context &c, const Value &object, const Value &index) {
  if (isOptional(object))
    return subscript(c, unwrapped(c, object), index);
  if (std::optional<Value> item = callMethod(c, object, "__getitem__", {index}))
    return *item;
  if (c.heap.hasInstances)
    if (Value plain = withoutInstances(c, index); !identical(plain, index))
      return subscript(c, object, plain);
  if (isText(object))
    return joinTexts(
        c,
        toItems(c, tupleItem(c, Tuple(toItems(c, toText(c, object))), index)));
  if (isUnion(object) && !isSingle(object))
    return keepCases(c, {object}, [&](Values x) {
      x[0].cases.reset();
      return subscript(c, x[0], index);
    });
  if (const auto *tuple = object.as<Tuple>())
    return tupleItem(c, *tuple, asPosition(c, index));
  if (isPackedList(object))
    return packedItem(c, object, index);
  if (const auto *range = object.as<Slice>(); range && range->isRange) {
    Expr length = lengthOf(c, object), at = toInteger(c, index);
    c.require(both(le(-length, at), lt(at, length)),
              {ErrorKind::Index, "range object index out of range"});
    return Host::integer(toInteger(c, range->start()) +
                         toInteger(c, range->step()) *
                             select(lt(at, 0), at + length, at));
  }
  if (const auto *builtin = object.as<BuiltinRef>();
      builtin && builtin->name.ends_with("[]"))
    return callBuiltin(c, *builtin, {{index}});
  if (!typeOf(object) || (object.is<Host>() && isWeak(object)))
    c.fail(ErrorKind::Type, describe(object) + " cannot be subscripted");

  Value key = normalizeKey(c, object, unpackedIndex(c, index));
  if (const auto *name = key.as<std::string>())
    return asViewOf(
        object, requirePart(c, object, *name),
        [&](const Value &whole) { return requirePart(c, whole, *name); });
  if (isSingleRecord(object) && isSingle(key))
    return subscript(c, asLanes(object), key);
  if (!c.builder.inElementCode())
    return itemsOf(c, object, key);
  if (object.is<Array>() || object.is<Place>())
    return indexPlace(c, placeOf(object), indicesOf(key));
  Values indices = indicesOf(key);
  std::function select = [&](const Value &whole) -> Value {
    return indexLocal(c, toElement(c, whole), indices);
  };
  Value part = select(object);
  for (auto [each, extent] : llvm::zip(indices, shapeOf(object)))
    if (!each.is<Slice>() && !constantPosition(c, each, extent.immediate(0)))
      select = nullptr;
  return asViewOf(object, part, select);
}

std::optional<Value> storeMember(Context &c, const Value &object,
                                 const Value &index, const Value &value) {
  if (isOptional(object))
    return storeMember(c, unwrapped(c, object), index, value);
  if (isDynamicList(object)) {
    storeListItem(c, object, index, value);
    return std::nullopt;
  }
  if (typeOf(object) && c.heap.hasInstances)
    if (Value plain = withoutInstances(c, value); !identical(plain, value))
      return storeMember(c, object, index, plain);
  if (isUnion(object) && c.builder.inElementCode()) {
    requireOneType(c, object);
    Value plain = object;
    plain.cases.reset();
    return storeMember(c, plain, index, value);
  }
  if (isBuffer(object))
    return storeMember(c, unpacked(c, object), index, value);
  if (std::optional<Type> type = typeOf(object))
    requireItemsFit(c, value, type->dtype);
  requireOwnList(c, object);
  if (const auto *list = object.as<Tuple>(); list && list->isList)
    return storeIntoList(c, *list, asPosition(c, index), value);
  const auto *array = object.as<Array>();
  if (!typeOf(object) || object.is<Host>() ||
      (isSingle(object) && !isSingleRecord(object) &&
       (object.is<Element>() || (array && array->isScalar))))
    c.fail(ErrorKind::Type, "cannot store into a part of " + describe(object));
  if (array && array->readOnly && isSingleRecord(object))
    c.fail(ErrorKind::Value,
           "this record is read-only, as is any that is passed by value; store "
           "into its copy(), or pass a slice such as a[:1]");

  Value key = normalizeKey(c, object, unpackedIndex(c, index));
  if (const auto *element = object.as<Element>())
    return replaceLocal(c, *element, key, value);
  if (c.builder.inElementCode()) {
    Place place = placeOf(subscript(c, object, key));
    storeIntoPlace(c, place, checkedItem(c, value, place.array.dtype));
    return std::nullopt;
  }
  if (const auto *name = key.as<std::string>())
    store(c, *requirePart(c, object, *name).as<Array>(), value);
  else
    setItem(c, isElementIndex(*array, key) ? *array : splitLanes(*array), key,
            value);
  return std::nullopt;
}

bool isElementIndex(const Array &array, const Value &key) {
  return !key.is<std::string>() && !(isSingleRecord(array) && isSingle(key));
}

} // namespace arrjit::frontend
