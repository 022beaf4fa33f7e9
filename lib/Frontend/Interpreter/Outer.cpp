// Turns the host's answers into values. Each is made once, before any loop or
// branch, since every path that reaches it must find the same one.

#include "Outer.h"
#include "Boundary.h"
#include "Core/Arrays.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/OuterLists.h"
#include "Core/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <bit>
#include <cmath>

namespace arrjit::limits {
/// Of a tuple or a list of the host's whose items are taken one by one.
constexpr int64_t outerItems = 1000;
} // namespace arrjit::limits

namespace arrjit::frontend {
namespace {

using Ask = Question::Kind;
using Kind = ObjectState::Kind;

bool isCode(const Value &value) {
  const auto *object = value.as<Object>();
  return object
             ? (*object)->kind == Kind::Module ||
                   (*object)->kind == Kind::Scope ||
                   (*object)->kind == Kind::Class
             : value.is<Function>() || value.is<Extern>() || value.is<Type>() ||
                   (value.is<BuiltinRef>() && !isPackedList(value));
}

/// Python's literal for a value. With `mayGuard`, it fails unless there is one.
std::optional<std::string> literalOf(Context &c, const Value &value,
                                     bool mayGuard) {
  if (const auto *tuple = value.as<Tuple>(); tuple && !tuple->isList) {
    std::string text = "(";
    for (const Value &item : tuple->items()) {
      std::optional<std::string> inner = literalOf(c, item, mayGuard);
      if (!inner)
        return inner;
      text += *inner + ",";
    }
    return text + ")";
  }
  if (value.is<None>() || value.is<std::string>())
    return keyLiteral(c, value);
  const auto *host = value.as<Host>();
  std::optional<int64_t> bits;
  if (host && host->weak && !host->big && !isComplex(host->kind))
    bits = mayGuard && !host->re.hasVariables()
               ? toConstant(c, Host::integer(host->re), "an argument")
               : host->re.constant();
  if (bits &&
      (!isFloat(host->kind) || std::isfinite(std::bit_cast<double>(*bits))))
    return formatNumber(host->kind == ScalarKind::Bool ? 'b'
                        : isFloat(host->kind)          ? 'f'
                                                       : 'i',
                        *bits, "");
  if (mayGuard)
    c.failUnlessUnrolled(
        ErrorKind::Type,
        "only Python has the results of this cached function, which reads "
        "outer variables, so its arguments must be Python's numbers or "
        "strings, "
        "and known before the run; or call its __wrapped__");
  return std::nullopt;
}

/// Whether nothing else holds it, so that a copy is as good.
bool isFresh(const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return !tuple->isList && llvm::all_of(tuple->items(), isFresh);
  const auto *array = value.as<Array>();
  // The call's own arguments hold it twice.
  return array
             ? array->isScalar || array->weak ||
                   (array->storage.use_count() <= 2 && !array->storage->buffer)
             : !value.is<Object>() || isText(value);
}

} // namespace

Value Outer::argument(const Answer &answer, bool isPinned) {
  const ArgumentType &type = answer.type.value();
  if (type.kind == ArgumentKind::Weak &&
      (isPinned || pinsNumbers || answer.isSteady || c.binder->isEmitting())) {
    c.binder->pin(answer.id);
    return Host{type.dtype.scalar(), true, answer.words[0], answer.words[1]};
  }
  hasPassedNumbers |= type.kind == ArgumentKind::Weak;
  unsigned number = c.binder->pass(answer.id, sample);
  if (type.kind != ArgumentKind::Array)
    return scalarArgument(c, number, type);
  return arrays
      .emplace_back(answer.path,
                    arrayArgument(c, number, type, {}, answer.path))
      .second;
}

Object Outer::objectOf(const Answer &answer, Kind kind) {
  Object object = c.heap.make(c, kind);
  object->outer = answer;
  object->name = answer.description.name;
  return object;
}

Value Outer::constant(const Answer &answer) {
  const std::string &text = answer.description.text;
  auto [arena, root] = parseExpression(text, "");
  arenas.push_back(std::move(arena));
  llvm::SaveAndRestore blame(c.builder.caller, {c.builder.where()});
  llvm::SaveAndRestore position(c.builder.position);
  try {
    return c.evaluateIn(c.newScope(), *root);
  } catch (const Error &error) {
    if (error.kind == ErrorKind::Limit)
      throw;
    Object refused = objectOf(answer, Kind::Refused);
    Description &description = refused->outer.description;
    bool isMissing = error.kind == ErrorKind::NotImplemented ||
                     error.kind == ErrorKind::Attribute;
    description.error = isMissing ? ErrorKind::NotImplemented : error.kind;
    description.text = isMissing ? "'" + description.name + "' is not supported"
                                 : error.message;
    return refused;
  }
}

Value Outer::function(const Answer &answer) {
  auto [arena, definition] = parseFunction(answer.description);
  arenas.push_back(std::move(arena));
  Scope &around = c.newScope();
  around.outer = answer.id;
  around.closure = answer.description.names;
  around.isPython = true;
  return Function{definition, &around, Tuple({})};
}

Value Outer::model(const Answer &answer) {
  const Description &description = answer.description;
  auto found = models.find(description.text);
  if (found == models.end()) {
    Scope &top = c.newScope();
    top.isPrelude = true;
    found = models
                .try_emplace(
                    description.text,
                    Program(description.text, {.file = description.file}), &top)
                .first;
    llvm::SaveAndRestore blame(c.builder.caller, {c.builder.where()});
    c.executeIn(top, found->second.first.statements());
  }
  const Value *maker =
      findVariable(found->second.second->variables, description.name);
  if (!maker)
    c.fail(ErrorKind::Name,
           "the host's model has no function '" + description.name + "'");
  return c.invoke(*maker, {{objectOf(answer, Kind::Instance)}});
}

Values Outer::itemsOf(AnswerId sequence, bool arePinned) {
  int64_t count =
      toConstant(c, ask({Ask::Length, sequence}).value(), "a length");
  if (count > limits::outerItems)
    c.fail(ErrorKind::Limit,
           "lists that are ragged, or not of numbers, pass the limit of " +
               std::to_string(limits::outerItems) + " items");
  Values items;
  for (int64_t position = 0; position < count; ++position) {
    Answer item =
        c.binder->ask({Ask::Item, sequence, std::to_string(position)});
    if (item.id == noAnswer)
      c.fail(ErrorKind::Index, "a list has changed while it was read");
    Value value = valueOf(item, arePinned);
    items.push_back(value.is<Object>() ? loaded(c, value) : value);
  }
  return items;
}

Value Outer::convert(const Answer &answer, bool isPinned) {
  using enum Description::Kind;
  switch (answer.description.kind) {
  case Value:
    return argument(answer, isPinned);
  case Constant:
    return constant(answer);
  case Function:
    return function(answer);
  case Model:
    return model(answer);
  case Tuple: {
    frontend::Tuple tuple(itemsOf(answer.id, isPinned));
    if (!answer.description.names.empty())
      tuple.type = asObject(ask({Ask::Class, answer.id}).value(), Kind::Class);
    if (tuple.type)
      tuple.fields = tuple.type->outer.description.names;
    return tuple;
  }
  case List:
    return objectOf(answer, Kind::List);
  case Dictionary:
    return objectOf(answer, Kind::Dictionary);
  case Instance:
    return objectOf(answer, Kind::Instance);
  case Class:
    return objectOf(answer, Kind::Class);
  case Module:
    return objectOf(answer, Kind::Module);
  default:
    break;
  }
  Object refused = objectOf(answer, Kind::Refused);
  if (!answer.path.empty())
    refused->outer.description.text.insert(0, "cannot compile '" + answer.path +
                                                  "': ");
  return refused;
}

Value Outer::valueOf(const Answer &answer, bool isPinned) {
  if (auto known = values.find(answer.id); known != values.end())
    return known->second;
  Value value;
  c.outside([&] { value = convert(answer, isPinned); });
  if (!value.is<Object>() && !value.is<Tuple>() && !typeOf(value))
    origins.emplace_back(value, answer.id);
  return values[answer.id] = value;
}

std::optional<Value> Outer::ask(const Question &question) {
  c.spend();
  Answer answer = c.binder->ask(question);
  if (answer.id == noAnswer)
    return std::nullopt;
  if (question.kind == Ask::Scope) {
    auto [scope, isNew] = scopes.try_emplace(answer.id);
    if (isNew)
      c.outside([&] { scope->second = objectOf(answer, Kind::Scope); });
    return scope->second;
  }
  // The model of an array is given the object, and then asks for this.
  if (question.kind == Ask::Values && answer.type)
    answer.description = {};
  bool isFact = question.kind == Ask::Length || question.kind == Ask::Keys ||
                question.kind == Ask::IsBase || question.kind == Ask::IsKept;
  Value value = valueOf(answer, isFact);
  reads += isFact || question.kind == Ask::Default || isCode(value) ? 0 : 1;
  return value;
}

//===----------------------------------------------------------------------===//
// Lists
//===----------------------------------------------------------------------===//

Value Outer::open(ObjectState &state) {
  List &list = lists[state.number];
  if (list.opened)
    return *list.opened;
  if (list.isGrown)
    c.fail(ErrorKind::NotImplemented,
           "a loop or a branch on data has appended to '" + state.outer.path +
               "', which cannot be read again before the call returns");
  if (list.isOpening)
    c.fail(ErrorKind::Value, "a list cannot hold itself");
  llvm::SaveAndRestore opening(list.isOpening, true);
  c.outside([&] {
    Answer packed = c.binder->ask({Ask::Values, state.outer.id});
    if (packed.id != noAnswer && packed.type) {
      Value levels = constant(packed);
      list.opened = packedList(c, argument(packed, false), levels);
      origins.emplace_back(*list.opened, state.outer.id);
      if (!list.appended.empty())
        list.opened = applyOperator(c, ast::BinaryOp::Add, *list.opened,
                                    Tuple(list.appended, true));
      return;
    }
    Tuple items(list.first = itemsOf(state.outer.id, false), true);
    llvm::append_range(items.items(), std::exchange(list.appended, {}));
    items.outer = &state;
    list.opened = items;
  });
  return *list.opened;
}

/// A list that is only appended to is never read, so its length costs no
/// variant.
void Outer::append(ObjectState &state, const Value &item) {
  List &list = lists[state.number];
  c.heap.needsDistinct = true;
  if (list.opened || c.builder.inElementCode() ||
      (c.heap.path() != 0 && !isFresh(item) && !list.isGrown)) {
    c.invoke(c.attributeOf(open(state), "append"), {{item}});
    return;
  }
  if (c.heap.path() == 0) {
    list.appended.push_back(item);
    return;
  }
  if (!isFresh(item) || !llvm::all_of(list.appended, isFresh))
    c.fail(ErrorKind::NotImplemented,
           "a loop or a branch on data can append only numbers and new arrays "
           "to the caller's list: append a copy()");
  Value method = BuiltinRef{"outer.append()"};
  c.outside([&] {
    for (const Value &earlier : std::exchange(list.appended, {}))
      call(method, {{Object{&state}, earlier}}, None{});
  });
  list.isGrown = true;
  call(method, {{Object{&state}, item}}, None{});
}

//===----------------------------------------------------------------------===//
// Functions that keep their results
//===----------------------------------------------------------------------===//

/// Python fills the cache before the call, so the function must neither read
/// what the program has stored, nor call the host after the program has.
void Outer::requireNoOrder(const Value &function, const Arguments &arguments) {
  size_t calls = work.callbacks.size(), objects = c.heap.objects.size();
  bool isFirst = calls == 0 && c.heap.path() == 0;
  if (isFirst && !c.heap.needsDistinct &&
      llvm::none_of(arguments.positional, [](const Value &each) {
        return each.is<Object>() && !each.as<Object>()->state->isOuter();
      }))
    return;
  // On a path of its own, each member that it reads is noted as missed.
  std::set<std::string> missed = std::exchange(c.heap.missed, {});
  {
    llvm::SaveAndRestore trial(isOnTrial, true);
    llvm::SaveAndRestore impure(c.speculation.hasImpureCalls);
    c.isTypedAside([&] { c.invoke(function, arguments); });
  }
  bool readsStores =
      llvm::any_of(c.heap.missed, [&](const std::string &variable) {
        const ObjectState &owner = c.heap.ownerOf(variable);
        return owner.number < objects &&
               (owner.isOuter() ||
                (owner.kind == Kind::Instance && owner.type->isOuter())) &&
               llvm::any_of(
                   llvm::make_first_range(owner.members),
                   [&](const std::string &key) {
                     return variable.ends_with(" " + key);
                   });
      });
  c.heap.missed.merge(missed);
  bool callsHost = work.callbacks.size() > calls;
  work.callbacks.resize(calls);
  if (readsStores || (callsHost && !isFirst))
    c.fail(ErrorKind::NotImplemented,
           std::string("Python would run this cached function before the "
                       "program, but it ") +
               (readsStores ? "reads what the program has stored"
                            : "draws or prints in the program's order") +
               "; call its __wrapped__");
}

/// One that depends on its arguments alone is compiled. Any other may have kept
/// a result from when its outer variables were different.
Value Outer::callCached(const Object &cache, const Value &function,
                        Arguments arguments) {
  auto askFor = [&](bool mayGuard) -> std::optional<Value> {
    const Values &given = arguments.positional;
    if (given.size() == 1 && arguments.keywords.empty() &&
        asObject(given[0], Kind::Instance) &&
        (*given[0].as<Object>())->isOuter())
      return ask({Ask::Result, cache->outer.id, "",
                  (*given[0].as<Object>())->outer.id});
    Values keywords;
    for (const auto &[name, value] : arguments.keywords)
      keywords.emplace_back(Tuple({name, value}));
    std::optional<std::string> key =
        literalOf(c, Tuple({Tuple(given), Tuple(keywords)}), mayGuard);
    return key ? ask({Ask::Result, cache->outer.id, *key}) : std::nullopt;
  };
  if (!isOnTrial && !function.is<None>() && !c.builder.inElementCode())
    requireNoOrder(function, arguments);
  if (std::optional<Value> kept = askFor(/*mayGuard=*/false))
    return *kept;
  size_t before = reads;
  if (!isOnTrial && !c.builder.inElementCode()) {
    llvm::SaveAndRestore trial(isOnTrial, true);
    if (!c.isTypedAside([&] { c.invoke(function, arguments); }) ||
        reads != before)
      return askFor(/*mayGuard=*/true).value();
  }
  Value result = c.invoke(function, arguments);
  return reads == before || isOnTrial ? asCached(result)
                                      : askFor(/*mayGuard=*/true).value();
}

} // namespace arrjit::frontend
