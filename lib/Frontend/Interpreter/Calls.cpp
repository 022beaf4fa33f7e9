// Calls of the program's own functions, which are all inlined.

#include "Access.h"
#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/Constructors.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/Optionals.h"
#include "Core/OuterLists.h"
#include "Core/Unions.h"
#include "Extern/Call.h"
#include "Extern/Prototype.h"
#include "Generators.h"
#include "Interpreter.h"

#include "arrjit/Frontend/Parser/Program.h"
#include "arrjit/Support/Messages.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::limits {
constexpr size_t callDepth = 200;
} // namespace arrjit::limits

namespace arrjit::frontend {
namespace {

/// Whether they differ at most in byte order, or in a vector's padding.
bool isSameType(const DType &a, const DType &b) {
  auto x = a.vectorShape(), y = b.vectorShape();
  return x && y ? x->lane == y->lane && x->lanes == y->lanes
                : nativeOrder(a) == nativeOrder(b);
}

bool isAnyArray(const ast::Expression &annotation) {
  const auto *name = annotation.as<ast::Name>();
  const auto *access = annotation.as<ast::Attribute>();
  return name ? name->id == "array" : access && access->name == "array";
}

/// Whether it is such as `float32[:, 3]`, and not `list[int]` or `Literal[1]`.
bool isArrayType(const ast::Expression &annotation) {
  const auto *axes = annotation.as<ast::Subscript>();
  if (!axes)
    return false;
  const auto *several = axes->index->as<ast::Sequence>();
  return llvm::all_of(several ? several->items : ast::Expressions{axes->index},
                      [](const ast::Expression *axis) {
                        return axis->as<ast::Slice>() ||
                               axis->as<ast::Integer>();
                      });
}

/// Whether a C function takes no rows, and may run in any order.
bool isElementwise(const Extern &function) {
  return function.threadSafe &&
         llvm::none_of(function.prototype->parameters,
                       [](const CParameter &each) {
                         return each.kind == CParameter::Kind::Array;
                       });
}

/// Whether a function does nothing with a parameter but append to it.
bool onlyAppendsTo(const ast::Function &function, const std::string &name) {
  ast::NameUses uses = ast::usesIn(function.body);
  return llvm::count(uses.read, name) == llvm::count(uses.appended, name) &&
         !llvm::is_contained(uses.bound, name);
}

Annotation::Axis readAxis(Context &c, const Value &value) {
  const auto *slice = value.as<Slice>();
  if (!slice) {
    int64_t extent = toConstant(c, value, "an extent in an annotation");
    if (extent < 0)
      c.fail(ErrorKind::Value, "negative dimensions are not allowed");
    return {extent};
  }
  if (!slice->start().is<None>() || !slice->stop().is<None>() ||
      (!slice->step().is<None>() && !toInteger(c, slice->step()).is(1)))
    c.fail(ErrorKind::Type,
           "an axis in an annotation must be ':', '::1' or an extent");
  return {std::nullopt, !slice->step().is<None>()};
}

/// With `keepsTypes`, Python numbers and unions stay what they are.
void collectNumbers(Context &c, const Value &value, bool keepsTypes,
                    Values &numbers) {
  c.spend();
  if (const auto *tuple = value.as<Tuple>(); tuple && !tuple->isList)
    for (const Value &item : tuple->items())
      collectNumbers(c, item, keepsTypes, numbers);
  else if (keepsTypes && isSingle(value))
    mapParts(value,
             [&](const Value &part) { return numbers.emplace_back(part); });
  else if (!value.is<None>())
    numbers.push_back(toOperand(c, value, "a function's result"));
}

/// The inverse, with other values in the places of the numbers.
Value replaceNumbers(const Value &value, bool keepsTypes,
                     Values::const_iterator &next) {
  if (keepsTypes && isSingle(value))
    return mapParts(value, [&](const Value &part) {
      return withWeakness(*next++, isWeak(part));
    });
  const auto *tuple = value.as<Tuple>();
  if (!tuple || tuple->isList)
    return value.is<None>() ? value : *next++;
  Values items;
  for (const Value &item : tuple->items())
    items.push_back(replaceNumbers(item, keepsTypes, next));
  return Tuple(std::move(items));
}

} // namespace

std::optional<Annotation>
Interpreter::readAnnotation(const ast::Expression *expression) {
  if (!expression)
    return std::nullopt;
  if (isAnyArray(*expression))
    return Annotation{std::nullopt, true};
  const auto *axes = expression->as<ast::Subscript>();
  const auto *name = (axes ? axes->object : expression)->as<ast::Name>();
  const auto *index = axes ? axes->index->as<ast::Sequence>() : nullptr;
  bool hasSlices =
      axes && (index && !index->items.empty() ? index->items[0] : axes->index)
                  ->as<ast::Slice>();
  Value head;
  ast::Position outer = builder.position;
  try {
    head = evaluate(axes ? *axes->object : *expression);
  } catch (const Error &) {
    // Pasted code has annotations that are meant for other tools.
    if (hasSlices || (name && callStack.empty() && !env.hasSample()))
      throw;
    builder.position = outer;
  }
  if (!head.is<Type>())
    return std::nullopt;
  Annotation annotation{*head.as<Type>(), axes != nullptr};
  if (axes) {
    Value items = evaluate(*axes->index);
    for (const Value &axis : index ? toItems(*this, items) : Values{items})
      annotation.axes.push_back(readAxis(*this, axis));
  }
  return annotation;
}

std::optional<Annotation>
Interpreter::annotationIn(const Function &function,
                          const ast::Expression *expression) {
  if (!expression || !function.enclosing->isPython) {
    llvm::SaveAndRestore outside(scope, function.enclosing);
    return readAnnotation(expression);
  }
  // Python's own annotations mean nothing to it, so only arrays' count.
  Fragment<const ast::Expression *> unquoted{nullptr, expression};
  llvm::SaveAndRestore position(builder.position);
  if (const auto *text = expression->as<ast::String>())
    if (!isTypedAside([&] { unquoted = parseExpression(text->value, ""); }))
      return std::nullopt;
  const ast::Expression &annotation = *unquoted.root;
  if (isAnyArray(annotation) &&
      (annotation.as<ast::Name>() || function.elementwise))
    return Annotation{std::nullopt, true};
  if (!isArrayType(annotation))
    return std::nullopt;
  ast::Subscript axes = *annotation.as<ast::Subscript>();
  const auto *access = axes.object->as<ast::Attribute>();
  ast::Expression type{
      {expression->position, ast::Name{access ? access->name : ""}}};
  if (access)
    axes.object = &type;
  ast::Expression bare{{expression->position, axes}};
  llvm::SaveAndRestore outside(scope, &newScope());
  llvm::SaveAndRestore blame(builder.caller, {expression->position});
  return readAnnotation(&bare);
}

Value Interpreter::conform(const std::string &name,
                           const Annotation &annotation, const Value &value) {
  if (std::optional<Value> whole = callMethod(*this, value, "__arrjit_whole__"))
    return conform(name, annotation, *whole);
  if (const auto *list = value.as<Tuple>();
      annotation.isArray && !builder.inElementCode() &&
      (list ? list->isList : isPackedList(value))) {
    Array array = toArray(*this, value);
    array.readOnly |= !isBuffer(value);
    return conform(name, annotation, array);
  }
  auto failWith = [&](const std::string &wanted) {
    fail(ErrorKind::Type,
         name + " must be " + wanted + ", not " + describe(value));
  };
  if (!annotation.type) {
    if (shapeOf(value).empty() && !value.is<Array>())
      failWith("an array");
    return value;
  }
  DType dtype = strengthen(*this, *annotation.type);
  std::optional<Type> type = typeOf(value);
  if (!annotation.isArray) {
    if (!isSingle(value) || type->dtype.isRecord() != dtype.isRecord() ||
        categoryOf(laneKind(type->dtype)) > categoryOf(laneKind(dtype)))
      failWith("a single " + dtype.name());
    return invoke(*annotation.type, {{value}});
  }

  Exprs shape = shapeOf(value);
  if (!type || !isSameType(type->dtype, dtype) ||
      shape.size() != annotation.axes.size())
    failWith("a " + std::to_string(annotation.axes.size()) + "-D " +
             dtype.name() + " array");
  for (auto [axis, wanted, extent] : llvm::enumerate(annotation.axes, shape)) {
    if (!wanted.extent)
      continue;
    requireEqual(*this, extent, *wanted.extent,
                 {ErrorKind::Value,
                  "axis " + std::to_string(axis) + " of " + escaped(name) +
                      " must have extent {}, not {}",
                  {*wanted.extent, extent}});
    extent = *wanted.extent;
  }
  const auto *array = value.as<Array>();
  return array ? view(*array, shape, indexRange(0, shape.size())) : value;
}

/// Keeps the chain of calls, for errors now and when the program runs.
Value Interpreter::runBody(const Function &function, const Values &arguments) {
  ast::Position site = builder.where();
  std::string line;
  if (!function.enclosing->isPrelude && !callStack.empty() && site.line > 0 &&
      function.definition->name != "<comprehension>")
    line = std::string(calledFrom) + site.location().file + ":" +
           std::to_string(site.line);
  // Recursion would repeat it.
  if (builder.note.find(escaped(line)) != std::string::npos)
    line.clear();
  llvm::SaveAndRestore note(builder.note);
  builder.note.insert(
      std::min(builder.note.find(calledFrom), builder.note.size()),
      escaped(line));
  try {
    return runStatements(function, arguments);
  } catch (Error &error) {
    if (error.location.line == 0)
      error.location = builder.where().location();
    error.message += line;
    throw;
  }
}

Value Interpreter::runStatements(const Function &function,
                                 const Values &arguments) {
  const ast::Function &definition = *function.definition;
  if (builder.inElementCode() && llvm::is_contained(callStack, &definition))
    fail(ErrorKind::Recursion,
         "'" + definition.name +
             "' calls itself, but an @elementwise function cannot be "
             "recursive; use a loop");
  if (callStack.size() >= limits::callDepth)
    failUnlessUnrolled(ErrorKind::Recursion,
                       "the calls of '" + definition.name +
                           "' pass the limit of " +
                           std::to_string(limits::callDepth) + " deep");

  Scope &inner = scopes.emplace_back(Scope{function.enclosing, {}, scope});
  inner.function = &definition;
  inner.path = heap.path();
  for (auto [parameter, value] : llvm::zip(definition.parameters, arguments)) {
    auto annotation = annotationIn(
        function, parameter.stars ? nullptr : parameter.annotation);
    inner.variables[parameter.name] =
        annotation && !value.is<None>()
            ? conform("'" + parameter.name + "'", *annotation, value)
            : value;
  }
  llvm::SaveAndRestore inside(scope, &inner);
  // A built-in may call back the program, which answers for its own lines.
  llvm::SaveAndRestore blame(builder.caller,
                             inner.isPrelude ? std::optional(builder.where())
                                             : std::nullopt);
  {
    callStack.push_back(&definition);
    llvm::scope_exit returned([&] { callStack.pop_back(); });
    resume();
    execute(definition.body);
  }

  Value result = variable(flow::result);
  ast::Position caller = std::exchange(builder.position, definition.position);
  if (!inner.isPrelude)
    end = definition.body.empty() ? definition.position
                                  : definition.body.back()->position;
  if (const auto *unusable = result.as<Unusable>())
    failUnlessUnrolled(ErrorKind::Type, "the result of '" + definition.name +
                                            "' " + unusable->reason);
  if (!result.is<None>() && knownTruth(variable(flow::returned)) != true) {
    const auto *returned = variable(flow::returned).as<Host>();
    Optional own = Optional::of(result);
    if (!inner.isPython || builder.inElementCode() || !returned ||
        own.otherwise.is<Tuple>())
      failUnlessUnrolled(ErrorKind::Type,
                         "'" + definition.name +
                             "' does not return a value on every path");
    result = Optional{either(negate(returned->re), own.isNone), own.otherwise}
                 .value();
  }
  if (result.is<None>() && inner.variables.contains(flow::changedCopy))
    fail(ErrorKind::Type,
         "'" + definition.name +
             "' changes its copy of an element and returns nothing; return the "
             "element, or annotate the parameter as an array and index it");
  if (auto annotation = annotationIn(function, definition.returns);
      annotation && !annotation->isArray && isSingle(result))
    result = invoke(*annotation->type, {{result}});
  builder.position = caller;
  return result;
}

Value Interpreter::mapFunction(const Function &function, Values arguments) {
  Values operands;
  std::vector<Value *> mapped;
  auto map = [&](Value &value, bool isWhole) {
    if (value.is<Tuple>() ? value.as<Tuple>()->isList : isPackedList(value)) {
      Array array = toArray(*this, value);
      array.readOnly |= !isBuffer(value); // A store would not reach the list.
      value = array;
    }
    if (!typeOf(value) || isWhole)
      return;
    mapped.push_back(&value);
    mapParts(value,
             [&](const Value &part) { return operands.emplace_back(part); });
  };
  Arguments supplied = function.bound ? *function.bound : Arguments();
  for (auto [position, parameter, value] :
       llvm::enumerate(function.definition->parameters, arguments)) {
    auto annotation = annotationIn(function, parameter.annotation);
    if (parameter.stars == 1)
      for (Value &item : value.as<Tuple>()->items())
        map(item, false);
    else if (position >= supplied.positional.size() &&
             llvm::none_of(supplied.keywords,
                           [&, &own = value](const auto &each) {
                             return identical(each.second, own);
                           }))
      map(value, annotation && annotation->isArray);
  }
  // With no array to map over, it is a call like any other.
  bool keepsTypes = llvm::all_of(operands, isSingle);
  llvm::SaveAndRestore<int64_t> ownLoops(copies, 1);
  Value result;
  Values arrays = mapValues(*this, operands, [&](const Values &elements) {
    auto next = elements.begin();
    for (Value *value : mapped)
      *value = mapParts(*value, [&](const Value &) { return *next++; });
    result = runBody(function, arguments);
    Values numbers;
    collectNumbers(*this, result, keepsTypes, numbers);
    return numbers;
  });
  auto next = arrays.cbegin();
  return replaceNumbers(result, keepsTypes, next);
}

Values Interpreter::bindParameters(const Function &function,
                                   Arguments arguments) {
  const ast::Function &definition = *function.definition;
  // The host has the defaults of its own functions.
  AnswerId own =
      function.enclosing->isPython ? function.enclosing->outer : noAnswer;
  std::vector<Parameter> parameters;
  parameters.reserve(definition.parameters.size());
  for (const ast::Parameter &parameter : definition.parameters)
    parameters.push_back(
        {parameter.name, parameter.defaultValue || own != noAnswer,
         parameter.keywordOnly, parameter.stars == 1, parameter.stars == 2});
  if (function.bound)
    arguments = withSupplied(*function.bound, std::move(arguments));
  std::vector<std::optional<Value>> given =
      bindArguments(*this, definition.name, parameters, std::move(arguments));
  Values values;
  auto nextDefault = function.defaults.items().begin();
  for (auto [parameter, value] : llvm::zip(definition.parameters, given)) {
    if (!value)
      value =
          own == noAnswer
              ? *nextDefault
              : askHost({Question::Kind::Default, own, quoted(parameter.name)});
    if (!value)
      fail(ErrorKind::Type, definition.name + "() is missing the argument '" +
                                parameter.name + "'");
    bool isUnread = asObject(*value, ObjectState::Kind::List);
    values.push_back(isUnread && !onlyAppendsTo(definition, parameter.name)
                         ? loaded(*this, *value)
                         : *value);
    nextDefault += own == noAnswer && parameter.defaultValue ? 1 : 0;
  }
  return values;
}

Value Interpreter::callFunction(const Function &function,
                                const Arguments &arguments) {
  Values values = bindParameters(function, arguments);
  if (function.definition->isGenerator) {
    values.insert(values.begin(), function);
    return heap.make(*this, ObjectState::Kind::Generator, std::move(values));
  }
  if (!function.elementwise || builder.inElementCode())
    return runBody(function, values);
  if (heap.hasInstances) {
    for (auto [parameter, value] :
         llvm::zip(function.definition->parameters, values))
      if (auto annotation = annotationIn(function, parameter.annotation);
          annotation && annotation->isArray)
        callMethod(*this, value, "__arrjit_whole__");
    if (std::optional<Value> result =
            callThroughInstance(*this, function, "elementwise", arguments))
      return *result;
  }
  return mapFunction(function, std::move(values));
}

Value Interpreter::attributeOf(const Value &object, const std::string &name) {
  return attribute(*this, object, name);
}

Value Interpreter::itemAt(const Value &object, const Value &index) {
  return subscript(*this, object, index);
}

Value Interpreter::invoke(const Value &callee, Arguments arguments) {
  if (const auto *function = callee.as<Function>())
    return callFunction(*function, arguments);
  if (ObjectState *type = asObject(callee, ObjectState::Kind::Class))
    return instantiate(*this, *type, std::move(arguments));
  if (std::optional<Value> method =
          callee.is<Object>() ? findAttribute(*this, callee, "__call__")
                              : std::nullopt) {
    llvm::SaveAndRestore nested(depth,
                                depth + limits::treeDepth / limits::callDepth);
    countStep();
    return invoke(*method, std::move(arguments));
  }
  const auto *builtin = callee.as<BuiltinRef>();
  if (heap.hasInstances && !(builtin && takesAnyObject(builtin->name))) {
    std::string name =
        builtin ? llvm::StringRef(builtin->name).split(' ').first.str()
        : !callee.is<Extern>()                ? "cast"
        : isElementwise(*callee.as<Extern>()) ? "elementwise"
                                              : "extern";
    if (std::optional<Value> result =
            callThroughInstance(*this, callee, name, arguments))
      return *result;
    auto itemsToTake = [&](const Value &generator) -> Value {
      if ((name == "builtins.any" || name == "builtins.all") &&
          runsAsLoop(generator))
        return generator;
      return name == "builtins.sum" ? itemsAhead(*this, generator)
                                    : call("builtins.list", {generator});
    };
    for (Value &argument : llvm::concat<Value>(
             arguments.positional, llvm::make_second_range(arguments.keywords)))
      argument = asObject(argument, ObjectState::Kind::Generator)
                     ? itemsToTake(argument)
                     : withoutInstances(*this, argument);
  }
  if (builtin)
    return callBuiltin(*this, *builtin, std::move(arguments));
  for (Value &argument : arguments.positional)
    argument = argument.is<Iterator>() ? Tuple(toItems(*this, argument), true)
                                       : unpacked(*this, argument);
  if (const auto *type = callee.as<Type>())
    return callType(*this, *type, std::move(arguments));
  if (const auto *function = callee.as<Extern>()) {
    if (methodWatcher && !function->threadSafe)
      invoke(*methodWatcher, {{std::string("thread_safe=False"),
                               makeDictionary(*this), Host::boolean(0)}});
    return callExtern(*this, *function, arguments);
  }
  fail(ErrorKind::Type, describe(callee) + " is not callable");
}

} // namespace arrjit::frontend
