// Python's built-ins that look into objects and classes, and those that a
// host's models use.

#include "Core/Objects.h"
#include "Builtins/Table.h"
#include "Core/Constructors.h"
#include "Core/DynamicLists.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Operators.h"
#include "Core/OuterLists.h"
#include "Core/Text.h"
#include "Core/Unions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using Kind = ObjectState::Kind;
using K = const Call &;

bool isArray(const Value &value) {
  const auto *array = value.as<Array>();
  return array ? !array->isScalar && !array->weak : !shapeOf(value).empty();
}

/// The name of a value's class, where that is one of Python's or NumPy's own.
std::string builtinClassOf(const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return tuple->isList ? "list" : "tuple";
  if (const auto *slice = value.as<Slice>())
    return slice->isRange ? "range" : "slice";
  if (const auto *iterator = value.as<Iterator>())
    return iterator->generator ? "generator" : "iterator";
  if (asObject(value, Kind::Generator))
    return "generator";
  if (isArray(value))
    return "ndarray";
  if (std::optional<Type> type = typeOf(value))
    return type->dtype.isRecord()
               ? "void"
               : describe(*type).substr(std::size("the type")) +
                     (!type->weak && type->dtype == ScalarKind::Bool ? "_"
                                                                     : "");
  if (asObject(value, Kind::Dictionary))
    return "dict";
  if (isPackedList(value) || asObject(value, Kind::List))
    return "list";
  if (isText(value))
    return "str";
  if (value.is<Function>() || value.is<BuiltinRef>() || value.is<Extern>())
    return "function";
  return value.is<None>() ? "NoneType" : value.is<Type>() ? "dtype" : "object";
}

bool isOfType(const Value &object, const Type &type) {
  if (isArray(object) || !isSingle(object))
    return false;
  DType own = typeOf(object)->dtype;
  // A bool is an int, and NumPy's doubles are Python's too.
  if (type.weak && isWeak(object))
    return categoryOf(own.scalar()) == categoryOf(type.dtype.scalar()) ||
           (own == ScalarKind::Bool && type.dtype == ScalarKind::Int64);
  return own == type.dtype && !isWeak(object) &&
         (!type.weak || isFloat(realKind(own.scalar())));
}

Value typeOfValue(Context &c, K call) {
  const Value &object = call["object"];
  requireCompilable(c, object);
  if (std::optional<Value> origin = callMethod(c, object, "__arrjit_origin__"))
    return c.call("builtins.type", {*origin});
  if (ObjectState *type = classOf(c, object))
    return Object{type};
  if (isSingle(object) && !isArray(object)) {
    requireOneType(c, object);
    Type type = *typeOf(object);
    if (type.weak)
      type = pythonType(builtinClassOf(object)).value();
    return BuiltinRef{"type()", std::make_shared<Value>(type)};
  }
  std::string name = builtinClassOf(object);
  const ObjectState *dictionary = asObject(object, Kind::Dictionary);
  if (dictionary && dictionary->isOuter())
    return c.askHost({Question::Kind::Class, dictionary->outer.id}).value();
  if (name == "object" || name == "function" || name == "dtype" ||
      name == "generator" || name == "iterator")
    c.fail(ErrorKind::NotImplemented,
           "the type of " + describe(object) + " is not supported");
  return BuiltinRef{
      name == "ndarray" || name == "NoneType" ? name : "builtins." + name};
}

std::optional<Value> attributeIfAny(Context &c, const Value &object,
                                    const Value &key) {
  std::string name = toText(c, key);
  if (object.is<Object>() && !asObject(object, Kind::Dictionary) &&
      !asObject(object, Kind::Generator) && !isText(object)) {
    c.tries.push_back(c.heap.path());
    llvm::scope_exit left([&] { c.tries.pop_back(); });
    try {
      return findAttribute(c, object, name);
    } catch (const Raised &raised) {
      if (raised.className == "AttributeError")
        return std::nullopt;
      c.fail(asException(raised.className, raised.message));
    }
  }
  if (const auto *function = object.as<Function>();
      function && name != "__call__")
    if (std::optional<Value> member = attributeOfFunction(c, *function, name))
      return member;
  // Only the host knows all that its own classes have.
  std::optional<Value> probe =
      c.binder ? c.askHost({Question::Kind::IsKept, noAnswer,
                            quoted(builtinClassOf(object) + "." + name)})
               : std::nullopt;
  if (probe)
    requireCompilable(c, *probe);
  const auto *tuple = object.as<Tuple>();
  if (probe && !toFlag(c, *probe) && !(tuple && !tuple->fields.empty()))
    return std::nullopt;
  return probe && name.starts_with("__") ? BuiltinRef{name}
                                         : c.attributeOf(object, name);
}

Value getAttribute(Context &c, K call) {
  Values fallback = toItems(c, call["default"]);
  if (fallback.empty())
    return c.attributeOf(call["object"], toText(c, call["name"]));
  return attributeIfAny(c, call["object"], call["name"]).value_or(fallback[0]);
}

Builtin wrapperRow(const char *names, const char *parameters, Kind kind,
                   const char *doc) {
  return {names, parameters,
          [kind](Context &c, K call) {
            auto given = llvm::make_second_range(call.bound);
            return c.heap.make(c, kind, {given.begin(), given.end()});
          },
          doc, true};
}

Value ignoreFloatErrors(Context &c, K call) {
  for (const auto &[name, mode] : toKeywords(c, call["modes"]))
    if (!mode.is<None>() && toText(c, mode) != "ignore" &&
        toText(c, mode) != "warn")
      c.fail(ErrorKind::NotImplemented,
             "floating-point errors cannot be trapped");
  return BuiltinRef{"errstate"};
}

Arguments argumentsOf(Context &c, K call) {
  return {toItems(c, call["args"]), toKeywords(c, call["kwargs"])};
}

Value partial(Context &c, K call) {
  return bindFirst(c, call["function"], argumentsOf(c, call));
}

const ObjectState &hostObject(Context &c, const Value &value) {
  const auto *object = value.as<Object>();
  if (!object || !(*object)->isOuter())
    c.fail(ErrorKind::Type,
           "expected one of the host's objects, not " + describe(value));
  return *object->state;
}

Value valuesOnHost(Context &c, K call) {
  std::optional<Value> values = c.askHost(
      {Question::Kind::Values, hostObject(c, call["object"]).outer.id});
  if (!values)
    c.fail(ErrorKind::Type, describe(call["object"]) + " is not an array");
  requireCompilable(c, *values);
  return *values;
}

/// It refuses a sequence that has numbers of several types.
Value holdsPythonNumbers(Context &c, K call) {
  const Value &items = call["items"];
  std::vector<Type> types;
  if (isDynamicList(items))
    llvm::append_range(types, listColumns(c, items).type.types);
  else if (isPackedList(items))
    return Host::boolean(packedItems(c, items).second);
  else
    for (const Value &item : toItems(c, items)) {
      requireOneType(c, item);
      types.push_back(typeOf(item).value_or(Type{ScalarKind::Bool}));
    }
  if (llvm::any_of(types, [&](const Type &type) {
        return type.weak != types[0].weak || type.dtype != types[0].dtype;
      }))
    c.fail(ErrorKind::Type, "these numbers need one type");
  return Host::boolean(!types.empty() && types[0].weak);
}

Section publicRows() {
  return {"Classes and attributes",
          {{"builtins.type", "object", typeOfValue, "Its class.", true},
           {"builtins.getattr", "object, name, *default", getAttribute,
            "The name must be known when the program is compiled.", true},
           {"builtins.hasattr", "object, name",
            [](Context &c, K call) {
              return Host::boolean(
                  attributeIfAny(c, call["object"], call["name"]).has_value());
            },
            "Likewise.", true},
           {"builtins.setattr", "object, name, value",
            [](Context &c, K call) {
              setAttribute(c, call["object"], toText(c, call["name"]),
                           call["value"]);
              return None{};
            },
            "Likewise.", true},
           {"builtins.object", "",
            [](Context &c, K) {
              Object instance = c.heap.make(c, Kind::Instance);
              instance->type = c.heap.make(c, Kind::Class).state;
              return instance;
            },
            "The base of every class.", true},
           wrapperRow("builtins.super", "type, object", Kind::Super,
                      "In a method it needs no arguments."),
           wrapperRow("builtins.property", "fget, fset=None", Kind::Property,
                      "An attribute that methods compute."),
           wrapperRow("builtins.staticmethod", "function", Kind::StaticMethod,
                      "A method without its instance."),
           wrapperRow("builtins.classmethod", "function", Kind::ClassMethod,
                      "A method that takes the class."),
           {"builtins.NotImplemented", "=",
            [](Context &, K) { return BuiltinRef{"NotImplemented"}; },
            "What an operator's method gives to decline.", true},
           {"functools.partial", "function, *args, **kwargs", partial,
            "A function with some of its arguments supplied.", true},
           {"errstate", "**modes", ignoreFloatErrors,
            "For `with`. No floating-point warning is ever given, so it does "
            "nothing.",
            true}}};
}

Section hiddenRows() {
  return {
      "",
      {{"partial()", "self, *args, **kwargs",
        [](Context &c, K call) {
          const Values &parts = call["self"].as<Tuple>()->items();
          return c.invoke(parts[0], withSupplied({toItems(c, parts[1]),
                                                  toKeywords(c, parts[2])},
                                                 argumentsOf(c, call)));
        },
        "", true},
       {"type()", "self, *args",
        [](Context &c, K call) {
          return c.invoke(call["self"], {toItems(c, call["args"])});
        },
        "", true},
       {"builtins.object.__init__", "self", [](Context &, K) { return None{}; },
        "", true},
       {"builtins.object.__setattr__ _set_attribute", "self, name, value",
        [](Context &c, K call) {
          setAttribute(c, call["self"], toText(c, call["name"]), call["value"],
                       /*isPlain=*/true);
          return None{};
        },
        "", true},
       {"_with_setter", "self, fset",
        [](Context &c, K call) {
          const ObjectState *property = asObject(call["self"], Kind::Property);
          return c.call("builtins.property",
                        {property ? property->parts[0] : None{}, call["fset"]});
        },
        "", true},
       {"_operator", "name, first, *rest",
        [](Context &c, K call) {
          Values operands = toItems(c, call["rest"]);
          operands.insert(operands.begin(), call["first"]);
          return applyOperator(c, toText(c, call["name"]), operands);
        },
        "", true}}};
}

/// docs/bindings.md describes these.
Section modelRows() {
  return {
      "",
      {{"_append_to_host", "list, item",
        [](Context &c, K call) {
          hostObject(c, call["list"]);
          c.appendToHostList(*call["list"].as<Object>(), call["item"]);
          return None{};
        },
        "", true},
       {"_on_host", "function, like, args, kwargs",
        [](Context &c, K call) {
          return c.callHost(call["function"], argumentsOf(c, call),
                            call["like"]);
        },
        "", true},
       {"_cached", "cache, function, args, kwargs",
        [](Context &c, K call) {
          hostObject(c, call["cache"]);
          return c.callCached(*call["cache"].as<Object>(), call["function"],
                              argumentsOf(c, call));
        },
        "", true},
       {"_partial", "function, *args, **kwargs", partial, "", true},
       {"_module", "name",
        [](Context &c, K call) {
          return (c.binder ? c.askHost(withKey(c, Question::Kind::Module,
                                               noAnswer, call["name"]))
                           : std::nullopt)
              .value_or(None{});
        },
        "", true},
       {"_length", "object",
        [](Context &c, K call) {
          return c
              .askHost({Question::Kind::Length,
                        hostObject(c, call["object"]).outer.id})
              .value_or(None{});
        },
        "", true},
       {"_is_class", "object",
        [](Context &, K call) {
          return Host::boolean(asObject(call["object"], Kind::Class) !=
                               nullptr);
        },
        "", true},
       {"_collect", "items",
        [](Context &c, K call) {
          return c.call("builtins.list", {call["items"]});
        },
        "", true},
       {"_is_constant", "object",
        [](Context &, K call) {
          return Host::boolean(isConstant(call["object"]));
        },
        "", true},
       {"_holds_python_numbers", "items", holdsPythonNumbers, "", true},
       {"_is_per_element", "",
        [](Context &c, K) { return Host::boolean(c.builder.inElementCode()); },
        "", true},
       {"_values", "object", valuesOnHost, "", true},
       {"_has", "object, key",
        [](Context &c, K call) {
          AnswerId id = hostObject(c, call["object"]).outer.id;
          return Host::boolean(
              c.binder->ask(withKey(c, Question::Kind::Item, id, call["key"]))
                  .id != noAnswer);
        },
        "", true},
       {"_watch_methods", "function",
        [](Context &c, K call) {
          c.methodWatcher = call["function"];
          return None{};
        },
        "", true},
       {"_is_elementwise", "name",
        [](Context &c, K call) {
          return Host::boolean(isElementwiseBuiltin(toText(c, call["name"])));
        },
        "", true},
       {"_refuse", "message",
        [](Context &c, K call) -> Value {
          c.fail(ErrorKind::Type, toText(c, call["message"]));
        },
        "", true}}};
}

} // namespace

bool isConstant(const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return llvm::all_of(tuple->items(), isConstant);
  if (const auto *host = value.as<Host>())
    return !isUnion(value) && !host->re.hasVariables();
  return !typeOf(value) && !isPackedList(value) && !value.is<Slice>();
}

bool isMissingOnHost(Context &c, const Value &object, const std::string &name) {
  std::optional<Value> has =
      c.askHost({Question::Kind::IsKept, noAnswer,
                 quoted(builtinClassOf(object) + "." + name)});
  return has && !toFlag(c, *has);
}

bool takesAnyObject(std::string_view builtin) {
  constexpr llvm::StringLiteral computing =
      "abs all any divmod max min pow range round sum";
  llvm::StringRef name = llvm::StringRef(builtin).split(' ').first;
  if (name.consume_front("builtins."))
    return !llvm::is_contained(llvm::split(computing, ' '), name);
  return name == "elementwise" || name == "jit" || name == "vectorize" ||
         llvm::any_of(
             std::array{"_", "dict.", "list.", "tuple.", "str.", "partial",
                        "functools.", "itertools.", "operator.", "copy."},
             [&](const char *prefix) { return name.starts_with(prefix); });
}

bool isInstance(Context &c, const Value &object, const Value &classes) {
  if (const auto *tuple = classes.as<Tuple>())
    return llvm::any_of(tuple->items(), [&](const Value &item) {
      return isInstance(c, object, item);
    });
  requireCompilable(c, classes);
  if (!asObject(object, Kind::Refused))
    if (ObjectState *own = asObject(classes, Kind::Class);
        !own || own->isOuter())
      if (std::optional<Value> origin =
              callMethod(c, object, "__arrjit_origin__"))
        return isInstance(c, *origin, classes);
  const auto *state = object.as<Object>();
  if (ObjectState *base = asObject(classes, Kind::Class)) {
    if (ObjectState *type = classOf(c, object))
      return derivesFrom(c, *type, *base);
    if (!base->isOuter())
      return false;
    if (c.methodWatcher && isArray(object))
      c.invoke(*c.methodWatcher, {{"isinstance " + base->name,
                                   makeDictionary(c), Host::boolean(0)}});
    Question question{Question::Kind::IsBase, base->outer.id,
                      quoted(builtinClassOf(object))};
    if (state && (*state)->isOuter())
      question = {
          question.kind, question.object, "",
          c.binder->ask({Question::Kind::Class, (*state)->outer.id}).id};
    Value answer = c.askHost(question).value();
    requireCompilable(c, answer);
    return toFlag(c, answer);
  }
  requireCompilable(c, object);
  const auto *builtin = classes.as<BuiltinRef>();
  if (const auto *type = builtin && builtin->name == "type()"
                             ? builtin->self->as<Type>()
                             : classes.as<Type>())
    return isOfType(object, *type);
  llvm::StringRef name =
      builtin ? llvm::StringRef(builtin->name).split(' ').first : "";
  name.consume_front("builtins.");
  constexpr llvm::StringLiteral known =
      "ndarray slice range tuple list dict str NoneType dtype object";
  if (!llvm::is_contained(llvm::split(known, ' '), name))
    c.fail(ErrorKind::Type,
           "isinstance() needs a class, not " + describe(classes));
  return name == "object" || name == builtinClassOf(object);
}

std::vector<Section> objectSections() {
  return {publicRows(), hiddenRows(), modelRows()};
}

} // namespace arrjit::frontend
