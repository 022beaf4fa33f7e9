#include "Objects.h"
#include "Builtin.h"
#include "Members.h"
#include "Numbers.h"
#include "Operators.h"
#include "Stores.h"
#include "Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

using Kind = ObjectState::Kind;
using Ask = Question::Kind;

/// The class and its bases, in the order in which members are looked for.
std::vector<ObjectState *> lineageOf(Context &c, ObjectState &type) {
  std::vector<ObjectState *> classes;
  ObjectState *each = &type;
  for (; each && !each->isOuter(); each = each->type)
    classes.push_back(each);
  if (!each)
    return classes;
  Value order =
      c.askHost({Ask::Attribute, each->outer.id, quoted("__mro__")}).value();
  for (const Value &base : toItems(c, order))
    if (ObjectState *state = asObject(base, Kind::Class))
      classes.push_back(state);
  return classes;
}

std::optional<Value> classMember(Context &c, ObjectState &type,
                                 const std::string &name) {
  // One question serves, unless the program has changed a class.
  if (type.isOuter() && !c.heap.hasClassStores)
    return c.askHost({Ask::Attribute, type.outer.id, quoted(name)});
  for (ObjectState *each : lineageOf(c, type))
    if (std::optional<Value> member = c.heap.load(c, *each, name))
      return member;
  return std::nullopt;
}

/// A class's member as an instance sees it, or as the class does.
Value bindMember(Context &c, const Value &member,
                 const std::optional<Value> &instance,
                 const std::function<Value()> &type) {
  if (const ObjectState *method = asObject(member, Kind::StaticMethod))
    return method->parts[0];
  if (const ObjectState *method = asObject(member, Kind::ClassMethod))
    return bindFirst(c, method->parts[0], {{type()}});
  if (const ObjectState *property = asObject(member, Kind::Property))
    return instance ? c.invoke(property->parts[0], {{*instance}}) : member;
  if (const auto *function = member.as<Function>())
    return instance && !function->bound ? bindFirst(c, member, {{*instance}})
                                        : member;
  if (!asObject(member, Kind::Instance) ||
      !classMember(c, *classOf(c, member), "__get__"))
    return member;
  return callMethod(c, member, "__get__", {instance.value_or(None{}), type()})
      .value();
}

/// The host has run its own code for `name`, before the call. That is refused
/// in the end if a store may have come first.
void noteComputed(Context &c, const std::string &name, bool isKept) {
  Error error(ErrorKind::NotImplemented,
              "'" + name +
                  "' is computed by Python, which cannot see this "
                  "program's stores: pass its value as an argument",
              c.builder.where().location());
  bool mayRepeat = c.heap.path() != 0;
  if (!isKept && (mayRepeat || storesIntoArguments(c)))
    c.heap.recomputed = c.heap.recomputed.value_or(error);
  if (mayRepeat || c.heap.needsDistinct)
    c.heap.computed = c.heap.computed.value_or(error);
}

/// Has the host's own code compute an attribute, before the call.
std::optional<Value> computeOnHost(Context &c, const ObjectState &object,
                                   const std::string &name) {
  std::optional<Value> value =
      c.askHost({Ask::Computed, object.outer.id, quoted(name)});
  if (value)
    noteComputed(
        c, name,
        toFlag(
            c,
            c.askHost({Ask::IsKept, object.outer.id, quoted(name)}).value()));
  return value;
}

/// Code that gives an attribute is compiled, so that it sees the program's
/// stores. What cannot be is left to the host.
std::optional<Value> compileOrCompute(Context &c, const ObjectState &object,
                                      const std::string &name,
                                      const std::function<Value()> &get) {
  if (!object.isOuter())
    return get();
  ast::Position position = c.builder.position;
  try {
    llvm::SaveAndRestore<unsigned> atOnce(c.branches, 0);
    return get();
  } catch (const Error &error) {
    if (error.kind >= ErrorKind::Limit)
      throw;
  }
  c.builder.position = position;
  return computeOnHost(c, object, name);
}

std::optional<Value> instanceAttribute(Context &c, const Value &instance,
                                       const std::string &name) {
  ObjectState &object = *instance.as<Object>()->state;
  auto type = [&] { return Value(Object{classOf(c, instance)}); };
  if (name == "__class__")
    return type();
  if (name == "__dict__")
    c.fail(ErrorKind::NotImplemented, "'__dict__' is not supported");
  // A store has gone through any property, so none hides what is here.
  if (std::optional<Value> own = c.heap.load(c, object, name))
    return usable(c, *own, "the attribute '" + name + "'");
  Question stored{Ask::Attribute, object.outer.id, quoted(name)};
  bool isHosts = object.isOuter() && !c.heap.isStored(c, object, name);
  if (isHosts && object.outer.description.computes &&
      c.binder->ask(stored).id == noAnswer) {
    std::optional<Value> getter =
        classMember(c, *classOf(c, instance), "__getattr__");
    if (!getter || classMember(c, *classOf(c, instance), "__getattribute__"))
      return computeOnHost(c, object, name);
    return compileOrCompute(
        c, object, name, [&] { return c.invoke(*getter, {{instance, name}}); });
  }
  std::optional<Value> member =
      isHosts && !c.heap.hasClassStores
          ? c.askHost(stored)
          : classMember(c, *classOf(c, instance), name);
  if (!member)
    return callMethod(c, instance, "__getattr__", {name});
  return compileOrCompute(c, object, name, [&] {
    return bindMember(c, usable(c, *member, "'" + name + "'"), instance, type);
  });
}

std::optional<Value> superAttribute(Context &c, const ObjectState &proxy,
                                    const std::string &name) {
  const Value &self = proxy.parts[1];
  ObjectState *own = asObject(self, Kind::Class);
  ObjectState *type = own ? own : classOf(c, self);
  if (!type)
    c.fail(ErrorKind::Type, "super() needs an instance, not " + describe(self));
  bool isPast = false;
  for (ObjectState *each : lineageOf(c, *type)) {
    if (std::optional<Value> member =
            isPast ? c.heap.load(c, *each, name) : std::nullopt)
      return bindMember(c, *member, own ? std::nullopt : std::optional(self),
                        [&] { return Object{type}; });
    isPast |= each == asObject(proxy.parts[0], Kind::Class);
  }
  if (name == "__init__" || name == "__setattr__")
    return bindFirst(c, BuiltinRef{"builtins.object." + name}, {{self}});
  return std::nullopt;
}

/// Whether it stands for another library's array.
bool isModel(const Value &value) {
  const ObjectState *instance = asObject(value, Kind::Instance);
  return instance && !instance->isOuter() && !instance->type->isOuter() &&
         instance->members.contains(quoted("origin"));
}

Value makeNamedTuple(Context &c, ObjectState &type, Arguments arguments) {
  const std::string &fields = type.outer.description.names;
  Value defaults = c.attributeOf(Object{&type}, "_field_defaults");
  std::vector<Parameter> parameters;
  for (llvm::StringRef field : llvm::split(fields, ' '))
    parameters.push_back({field.str(), true});
  Values items;
  for (auto [parameter, value] :
       llvm::zip(parameters, bindArguments(c, type.name, parameters,
                                           std::move(arguments)))) {
    if (!value)
      value = c.heap.load(c, *defaults.as<Object>()->state, parameter.name);
    if (!value)
      c.fail(ErrorKind::Type,
             type.name + "() is missing the argument '" + parameter.name + "'");
    items.push_back(loaded(c, *value));
  }
  Tuple tuple(std::move(items));
  tuple.fields = fields;
  tuple.type = &type;
  return tuple;
}

std::optional<Value> callOnDictionary(Context &c, ObjectState &dictionary,
                                      const std::string &name,
                                      const Values &x) {
  requireInherited(c, dictionary, name);
  if (name == "__len__")
    return Host::integer(std::ssize(c.heap.keysOf(c, dictionary)));
  if (name == "__iter__")
    return Tuple(c.heap.keysOf(c, dictionary), true);
  if (name == "__setitem__") {
    c.heap.store(c, dictionary, x[0], x[1]);
    return None{};
  }
  if (name == "__or__" || name == "__ior__") {
    Object result = name == "__or__" ? makeDictionary(c) : Object{&dictionary};
    if (name == "__or__")
      updateDictionary(c, *result.state, Object{&dictionary});
    updateDictionary(c, *result.state, x[0]);
    return result;
  }
  if (name == "__eq__")
    c.fail(ErrorKind::NotImplemented, "dictionaries cannot be compared");
  if (name != "__contains__" && name != "__getitem__" && name != "__delitem__")
    return std::nullopt;
  // To know that the host has an item, the program need not take it.
  if (name == "__contains__" && dictionary.isOuter() &&
      !c.heap.isStored(c, dictionary, x[0]) && c.heap.path() == 0)
    return Host::boolean(
        c.binder->ask(withKey(c, Ask::Item, dictionary.outer.id, x[0])).id !=
        noAnswer);
  std::optional<Value> item = c.heap.load(c, dictionary, x[0]);
  if (item)
    usable(c, *item, "the item " + keyLiteral(c, x[0]));
  if (name == "__contains__")
    return Host::boolean(item.has_value());
  if (!item && dictionary.outer.description.computes)
    c.fail(ErrorKind::NotImplemented,
           "this " + dictionary.outer.description.name +
               " would make the missing item " + keyLiteral(c, x[0]) +
               ", which compiled code cannot");
  if (!item)
    c.raise("KeyError", keyLiteral(c, x[0]));
  if (name == "__delitem__")
    c.heap.store(c, dictionary, x[0], std::nullopt);
  return item;
}

} // namespace

void requireInherited(Context &c, const ObjectState &dictionary,
                      const std::string &method) {
  const Description &own = dictionary.outer.description;
  if (llvm::is_contained(llvm::split(own.names, ' '), llvm::StringRef(method)))
    c.fail(ErrorKind::Type, own.name + " has its own " + method +
                                ", which compiled code would not call: to use "
                                "the bare items, pass dict(x)");
}

std::optional<Value> attributeOfFunction(Context &c, const Function &function,
                                         const std::string &name) {
  const Scope &around = *function.enclosing;
  if (around.outer >= 0 && around.isPython)
    return c.askHost({Ask::Computed, around.outer, quoted(name)});
  return name == "__name__" ? std::optional<Value>(function.definition->name)
                            : std::nullopt;
}

void requireCompilable(Context &c, const Value &value) {
  if (const ObjectState *refused = asObject(value, Kind::Refused))
    c.failIfReached(refused->outer.description.error,
                    refused->outer.description.text);
}

Value usable(Context &c, const Value &member, const std::string &name) {
  if (const auto *unusable = member.as<Unusable>())
    c.failUnlessUnrolled(ErrorKind::Type, name + " " + unusable->reason);
  return member;
}

Arguments withSupplied(const Arguments &supplied, Arguments given) {
  given.positional.insert(given.positional.begin(), supplied.positional.begin(),
                          supplied.positional.end());
  Keywords own = std::exchange(given.keywords, supplied.keywords);
  for (auto &keyword : own) {
    llvm::erase_if(given.keywords, [&](const auto &each) {
      return each.first == keyword.first;
    });
    given.keywords.push_back(std::move(keyword));
  }
  return given;
}

Value bindFirst(Context &c, const Value &function, Arguments supplied) {
  const auto *own = function.as<Function>();
  if (!own)
    return BuiltinRef{
        "partial()",
        std::make_shared<Value>(Tuple({function, Tuple(supplied.positional),
                                       makeDictionary(c, supplied.keywords)}))};
  Function result = *own;
  result.bound = std::make_shared<Arguments>(
      own->bound ? withSupplied(*own->bound, std::move(supplied)) : supplied);
  return result;
}

ObjectState *classOf(Context &c, const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return tuple->type;
  const auto *object = value.as<Object>();
  if (!object ||
      ((*object)->kind != Kind::Instance && (*object)->kind != Kind::Remote))
    return nullptr;
  if (!(*object)->type && (*object)->isOuter())
    (*object)->type = asObject(
        c.askHost({Ask::Class, (*object)->outer.id}).value(), Kind::Class);
  if (!(*object)->type)
    c.fail(ErrorKind::Type, describe(value) + " cannot be compiled");
  return (*object)->type;
}

bool derivesFrom(Context &c, ObjectState &type, ObjectState &base) {
  ObjectState *each = &type;
  for (; each && !each->isOuter(); each = each->type)
    if (each == &base)
      return true;
  return each && base.isOuter() &&
         toFlag(c, c.askHost({Ask::IsBase, base.outer.id, "", each->outer.id})
                       .value());
}

Value instantiate(Context &c, ObjectState &type, Arguments arguments) {
  const Description &description = type.outer.description;
  if (!description.names.empty())
    return makeNamedTuple(c, type, std::move(arguments));
  // A source of random numbers has its state on the host.
  if (description.computes)
    return c.callHost(Object{&type}, arguments, Object{&type});
  // The host may have a model of a class that cannot be compiled.
  if (std::optional<Value> make = description.text.empty()
                                      ? std::nullopt
                                      : classMember(c, type, "__new__");
      make && make->is<Function>())
    return c.invoke(bindFirst(c, *make, {{Object{&type}}}),
                    std::move(arguments));
  for (ObjectState *each = &type; each; each = each->type)
    if (!each->outer.description.text.empty())
      c.failIfReached(ErrorKind::Type, each->outer.description.text);
  Object instance = c.heap.make(c, Kind::Instance);
  instance->type = &type;
  instance->name = type.name;
  if (std::optional<Value> init = classMember(c, type, "__init__"))
    c.invoke(bindFirst(c, *init, {{instance}}), std::move(arguments));
  else if (!arguments.positional.empty() || !arguments.keywords.empty())
    c.fail(ErrorKind::Type, type.name + "() takes no arguments");
  return instance;
}

std::optional<Value> findAttribute(Context &c, const Value &value,
                                   const std::string &name) {
  requireCompilable(c, value);
  if (value.is<Tuple>() || asObject(value, Kind::Remote)) {
    ObjectState *type = classOf(c, value);
    std::optional<Value> member =
        type ? classMember(c, *type, name) : std::nullopt;
    return member ? std::optional(bindMember(c, *member, value,
                                             [&] { return Object{type}; }))
                  : std::nullopt;
  }
  ObjectState &object = *value.as<Object>()->state;
  switch (object.kind) {
  case Kind::Instance:
    return instanceAttribute(c, value, name);
  case Kind::Super:
    return superAttribute(c, object, name);
  case Kind::Class:
    if (name == "__name__")
      return object.name;
    if (std::optional<Value> member = classMember(c, object, name))
      return bindMember(c, usable(c, *member, "'" + name + "'"), std::nullopt,
                        [&] { return value; });
    return std::nullopt;
  case Kind::Module: {
    Value scope = c.askHost({Ask::Scope, object.outer.id}).value();
    if (std::optional<Value> member =
            c.heap.load(c, *scope.as<Object>()->state, name))
      return usable(c, *member, "'" + name + "'");
    return c.askHost({Ask::Computed, object.outer.id, quoted(name)});
  }
  case Kind::Dictionary:
    // A subclass may show its items as attributes.
    return object.outer.description.computes ? computeOnHost(c, object, name)
                                             : std::nullopt;
  default:
    return std::nullopt;
  }
}

void setAttribute(Context &c, const Value &target, const std::string &name,
                  const std::optional<Value> &value, bool isPlain) {
  requireCompilable(c, target);
  ObjectState *object =
      target.is<Object>() ? target.as<Object>()->state : nullptr;
  if (object && object->kind == Kind::Module)
    object =
        c.askHost({Ask::Scope, object->outer.id}).value().as<Object>()->state;
  else if (!object ||
           (object->kind != Kind::Instance && object->kind != Kind::Class))
    c.fail(ErrorKind::Attribute,
           "cannot set the attribute '" + name + "' of " + describe(target));
  if (object->kind == Kind::Instance) {
    Values given = {name};
    if (value)
      given.push_back(*value);
    if (!isPlain &&
        callMethod(c, target, value ? "__setattr__" : "__delattr__", given))
      return;
    Value member = classMember(c, *classOf(c, target), name).value_or(None{});
    if (const ObjectState *property = asObject(member, Kind::Property)) {
      if (!value || property->parts[1].is<None>())
        c.raise("AttributeError",
                "the property '" + name + "' cannot be changed");
      c.invoke(property->parts[1], {{target, *value}});
      return;
    }
    given[0] = target;
    if (asObject(member, Kind::Instance) &&
        callMethod(c, member, value ? "__set__" : "__delete__", given))
      return;
  }
  if (!value && !c.heap.load(c, *object, name))
    c.raise("AttributeError",
            describe(target) + " has no attribute '" + name + "'");
  c.heap.store(c, *object, name, value);
}

std::optional<Value> callMethod(Context &c, const Value &object,
                                const std::string &name, Values arguments) {
  requireCompilable(c, object);
  if (ObjectState *dictionary = asObject(object, Kind::Dictionary))
    return callOnDictionary(c, *dictionary, name, arguments);
  // Only the host knows whether its object would give a copy.
  if (const ObjectState *own = asObject(object, Kind::Instance);
      own && own->isOuter() && name == "__array__") {
    std::optional<Value> values = c.askHost({Ask::Values, own->outer.id});
    if (values)
      noteComputed(c, name, /*isKept=*/!values->is<Array>() ||
                                !values->as<Array>()->readOnly);
    return values;
  }
  ObjectState *type = object.is<Object>() ? classOf(c, object) : nullptr;
  std::optional<Value> method =
      type ? classMember(c, *type, name) : std::nullopt;
  if (!method)
    return std::nullopt;
  return c.invoke(bindMember(c, *method, object, [&] { return Object{type}; }),
                  {std::move(arguments)});
}

std::optional<Value> applyToObjects(Context &c, std::string_view name,
                                    const Values &operands, bool isInPlace) {
  struct Methods {
    std::string_view ufunc;
    std::string own, reflected;
  };
  static const Methods table[] = {{"add", "add", "radd"},
                                  {"subtract", "sub", "rsub"},
                                  {"multiply", "mul", "rmul"},
                                  {"matmul", "matmul", "rmatmul"},
                                  {"divide", "truediv", "rtruediv"},
                                  {"floor_divide", "floordiv", "rfloordiv"},
                                  {"remainder", "mod", "rmod"},
                                  {"power", "pow", "rpow"},
                                  {"left_shift", "lshift", "rlshift"},
                                  {"right_shift", "rshift", "rrshift"},
                                  {"bitwise_and", "and", "rand"},
                                  {"bitwise_or", "or", "ror"},
                                  {"bitwise_xor", "xor", "rxor"},
                                  {"equal", "eq", "eq"},
                                  {"not_equal", "ne", "ne"},
                                  {"less", "lt", "gt"},
                                  {"less_equal", "le", "ge"},
                                  {"greater", "gt", "lt"},
                                  {"greater_equal", "ge", "le"},
                                  {"positive", "pos"},
                                  {"negative", "neg"},
                                  {"invert", "invert"}};
  if (llvm::none_of(operands, std::mem_fn(&Value::is<Object>)) ||
      (name == "equal" &&
       llvm::any_of(operands, std::mem_fn(&Value::is<None>)) &&
       llvm::none_of(operands, isModel)))
    return std::nullopt;
  auto tryMethod = [&](const Value &self, const std::string &method,
                       Values others) {
    std::optional<Value> result =
        callMethod(c, self, "__" + method + "__", std::move(others));
    bool declines = result && result->is<BuiltinRef>() &&
                    result->as<BuiltinRef>()->name == "NotImplemented";
    return declines ? std::nullopt : result;
  };
  const Methods &methods = *std::ranges::find(table, name, &Methods::ufunc);
  Values rest(operands.begin() + 1, operands.end());
  if (isInPlace) {
    std::optional<Value> result = callMethod(
        c, operands[0], "__arrjit_update__",
        {BuiltinRef{"_operator", std::make_shared<Value>(std::string(name))},
         std::string(name), rest[0]});
    if (!result && !shapeOf(operands[0]).empty())
      result = callMethod(
          c, rest[0], "__arrjit_update_of__",
          {BuiltinRef{"_operator", std::make_shared<Value>(std::string(name))},
           std::string(name), operands[0]});
    return result ? result : tryMethod(operands[0], "i" + methods.own, rest);
  }
  if (std::optional<Value> result = callThroughInstance(
          c,
          BuiltinRef{"_operator", std::make_shared<Value>(std::string(name))},
          "operator." + std::string(name), {operands}))
    return result;
  // A subclass's reflected method comes first, if it is its own.
  if (ObjectState *left = classOf(c, operands[0]),
      *right = rest.empty() ? nullptr : classOf(c, rest[0]);
      left && right && left != right && derivesFrom(c, *right, *left)) {
    std::string reflected = "__" + methods.reflected + "__";
    bool isComparison = !methods.reflected.starts_with('r');
    if (isComparison ||
        !identical(classMember(c, *left, reflected).value_or(None{}),
                   classMember(c, *right, reflected).value_or(None{})))
      if (std::optional<Value> result =
              tryMethod(rest[0], methods.reflected, {operands[0]}))
        return result;
  }
  if (std::optional<Value> result = tryMethod(operands[0], methods.own, rest))
    return result;
  // NumPy would go through an array's elements, and make an array of objects.
  if (rest.empty())
    return std::nullopt;
  if (!shapeOf(operands[0]).empty() || !shapeOf(rest[0]).empty()) {
    Values plain = toItems(c, withoutInstances(c, Tuple(operands)));
    return llvm::any_of(plain, std::mem_fn(&Value::is<Object>))
               ? std::nullopt
               : std::optional(applyOperator(c, name, plain));
  }
  return tryMethod(rest[0], methods.reflected, {operands[0]});
}

Value withoutInstances(Context &c, const Value &value) {
  const auto *tuple = value.as<Tuple>();
  auto isInstance = [](const Value &each) {
    return asObject(each, Kind::Instance) || asObject(each, Kind::Refused);
  };
  if (!tuple || llvm::none_of(tuple->items(), isInstance))
    return isInstance(value) ? callMethod(c, value, "__array__").value_or(value)
                             : value;
  Values items;
  for (const Value &item : tuple->items())
    items.push_back(withoutInstances(c, item));
  return Tuple(std::move(items), tuple->isList);
}

std::optional<Value> callThroughInstance(Context &c, const Value &function,
                                         const std::string &name,
                                         const Arguments &arguments) {
  std::vector<const Value *> pending;
  for (const auto &[keyword, value] : llvm::reverse(arguments.keywords))
    pending.push_back(&value);
  llvm::append_range(
      pending, llvm::make_pointer_range(llvm::reverse(arguments.positional)));
  while (!pending.empty()) {
    const Value &value = *pending.back();
    pending.pop_back();
    if (const auto *tuple = value.as<Tuple>())
      llvm::append_range(pending, llvm::make_pointer_range(tuple->items()));
    // Only a model's own classes have the method.
    const ObjectState *instance = asObject(value, Kind::Instance);
    if (instance && !instance->isOuter() && !instance->type->isOuter() &&
        classMember(c, *instance->type, "__arrjit_call__"))
      return callMethod(c, value, "__arrjit_call__",
                        {function, name, Tuple(arguments.positional),
                         makeDictionary(c, arguments.keywords)});
  }
  return std::nullopt;
}

Object makeDictionary(Context &c, const Keywords &items) {
  Object dictionary = c.heap.make(c, Kind::Dictionary);
  for (const auto &[key, value] : items)
    c.heap.store(c, *dictionary.state, key, value);
  return dictionary;
}

void updateDictionary(Context &c, ObjectState &dictionary, const Value &items) {
  ObjectState *other = asObject(items, Kind::Dictionary);
  for (const Value &item : toItems(c, items)) {
    Values pair = other ? Values{item, c.heap.load(c, *other, item).value()}
                        : toItems(c, item);
    if (pair.size() != 2)
      c.fail(ErrorKind::Value, "a dictionary's item needs a key and a value");
    c.heap.store(c, dictionary, pair[0], pair[1]);
  }
}

Keywords toKeywords(Context &c, const Value &value) {
  ObjectState *dictionary = asObject(value, Kind::Dictionary);
  if (!dictionary)
    c.fail(ErrorKind::Type, "'**' needs a dictionary, not " + describe(value));
  Keywords keywords;
  for (const Value &key : c.heap.keysOf(c, *dictionary))
    keywords.emplace_back(toText(c, key),
                          loaded(c, c.heap.load(c, *dictionary, key).value()));
  return keywords;
}

} // namespace arrjit::frontend
