// A comprehension that may be long, or that the data filters, runs as the
// function that Python would make of it:
//
//     def <comprehension>(items, total, step):
//         for target in items:
//             if condition:
//                 total.append(element)
//         return total
//
// `sum`, `any` and their kin have another statement inside, and make no list.

#include "Aliases.h"
#include "Core/DynamicLists.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/OuterLists.h"
#include "Interpreter.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

/// As for a `for`, so many items are better written out.
constexpr int64_t longestUnrolled = 16;
/// A table of up to so many constants is computed now, with integers of any
/// size.
constexpr int64_t mostConstants = 10000;

enum class Fold : uint8_t { Collect, Sum, Step, Any, All };

/// No program can spell these.
constexpr const char *itemsName = ".items", *totalName = ".total",
                     *stepName = ".step", *itemName = ".item";

class FunctionWriter {
public:
  FunctionWriter(ast::Arena &arena, ast::Position position)
      : arena(arena), position(position) {}

  /// With no comprehension, it takes the items as they are.
  const ast::Function *write(const ast::Comprehension *given, Fold fold);

private:
  template <typename Form> const ast::Expression *expression(Form form) {
    return &arena.expressions.emplace_back(
        ast::Expression{{position, std::move(form)}});
  }
  template <typename Form> const ast::Statement *statement(Form form) {
    return &arena.statements.emplace_back(
        ast::Statement{{position, std::move(form)}});
  }
  const ast::Expression *name(const char *id) {
    return expression(ast::Name{id});
  }
  const ast::Statement *take(const ast::Expression *element, Fold fold);

  ast::Arena &arena;
  ast::Position position;
};

const ast::Statement *FunctionWriter::take(const ast::Expression *element,
                                           Fold fold) {
  const ast::Expression *total = name(totalName);
  switch (fold) {
  case Fold::Collect:
    return statement(ast::Evaluate{expression(
        ast::Call{expression(ast::Attribute{total, "append"}), {element}})});
  case Fold::Sum:
    return statement(ast::Assign{
        {total}, expression(ast::Binary{ast::BinaryOp::Add, total, element})});
  case Fold::Step:
    return statement(ast::Assign{
        {total}, expression(ast::Call{name(stepName), {total, element}})});
  default:
    break;
  }
  ast::If test{element};
  (fold == Fold::Any ? test.then : test.otherwise) = {
      statement(ast::Return{expression(ast::Bool{fold == Fold::Any})})};
  return statement(test);
}

const ast::Function *FunctionWriter::write(const ast::Comprehension *given,
                                           Fold fold) {
  ast::Comprehension list =
      given ? *given : ast::Comprehension{name(itemName), {{name(itemName)}}};
  list.clauses[0].iterable = name(itemsName);
  const ast::Statement *nest = take(list.element, fold);
  for (const ast::Comprehension::Clause &clause : llvm::reverse(list.clauses)) {
    for (const ast::Expression *condition : llvm::reverse(clause.conditions))
      nest = statement(ast::If{condition, {nest}});
    nest = statement(ast::For{clause.target, clause.iterable, {nest}});
  }
  ast::Function &function = arena.functions.emplace_back();
  function.name = "<comprehension>";
  function.position = position;
  for (const char *each : {itemsName, totalName, stepName})
    function.parameters.push_back({each, position});
  function.body = {nest, statement(ast::Return{name(totalName)})};
  return &function;
}

Site siteOf(const ast::Comprehension &list) {
  return siteAt(list.element->position) + " for";
}

/// Whether an iterable may have too many items to write out.
bool mayBeLong(Context &c, const Value &iterable) {
  auto isLong = [](const Expr &count) {
    return count.constant().value_or(INT64_MAX) > longestUnrolled;
  };
  const auto *iterator = iterable.as<Iterator>();
  if (!iterator) {
    const auto *range = iterable.as<Slice>();
    bool hasItems = range ? range->isRange
                          : isPackedList(iterable) ||
                                (iterable.is<Array>() && !isSingle(iterable));
    return hasItems && isLong(lengthOf(c, iterable));
  }
  const Values &sources = iterator->sources.items();
  if (iterator->kind == Iterator::Kind::Indices)
    return isLong(product(toIntegers(
        c, sources.size() == 1 ? sources[0] : Value(iterator->sources))));
  if (iterator->kind == Iterator::Kind::Zip)
    return !sources.empty() && llvm::all_of(sources, [&](const Value &source) {
      return mayBeLong(c, source);
    });
  return mayBeLong(c, sources[0]);
}

/// More than mostConstants if it holds anything else.
int64_t countConstants(const Value &value) {
  const auto *tuple = value.as<Tuple>();
  if (!tuple) {
    const auto *host = value.as<Host>();
    return value.is<std::string>() ||
                   (host && (host->big || host->re.constant()))
               ? 1
               : mostConstants + 1;
  }
  int64_t count = 0;
  for (const Value &item : tuple->items())
    count += countConstants(item);
  return count;
}

/// A generator's own clauses become the function's.
Value runFold(Context &c, Scope &scope, const Value &iterable, Fold fold,
              const Value &start, const Value &step = {}) {
  const auto *iterator = iterable.as<Iterator>();
  const ast::Comprehension *list = iterator ? iterator->generator : nullptr;
  if (list)
    endIterator(scope, *iterator);
  DynamicLists &lists = *c.lists;
  lists.lessons.areUsed = true;
  // A function with no comprehension serves one place, whose line it has.
  const ast::Function *function =
      list ? lists.functions[{list, static_cast<int>(fold)}] : nullptr;
  if (!function)
    function = FunctionWriter(lists.arena, list ? list->element->position
                                                : c.builder.where())
                   .write(list, fold);
  if (list)
    lists.functions[{list, static_cast<int>(fold)}] = function;
  return c.invoke(
      Function{function, list ? iterator->scope : &scope, Tuple({})},
      {{list ? iterator->sources.items()[0] : iterable, start, step}});
}

} // namespace

bool Interpreter::isPlain(const ast::Comprehension &list) {
  return list.clauses.size() == 1 && list.clauses[0].conditions.empty();
}

bool Interpreter::runsAsLoop(const Value &iterable) {
  if (!lists || builder.inElementCode())
    return false;
  if (isDynamicList(iterable))
    return true;
  const auto *iterator = iterable.as<Iterator>();
  const ast::Comprehension *list = iterator ? iterator->generator : nullptr;
  if (list ? iterator->scope->isPrelude : scope->isPrelude)
    return false;
  if (list && !isPlain(*list))
    return true;
  if (asObject(list ? iterator->sources.items()[0] : iterable,
               ObjectState::Kind::Generator))
    return true;
  // Its first item stands for the rest.
  auto isTableOfConstants = [&] {
    const Value &source = iterator->sources.items()[0];
    const auto *range = source.as<Slice>();
    int64_t count = range ? lengthOf(*this, source).constant().value_or(0) : 0;
    Values first;
    llvm::SaveAndRestore inside(
        scope, &scopes.emplace_back(Scope{iterator->scope, {}, scope}));
    return count > 0 && count <= mostConstants && isTypedAside([&] {
             comprehend(*list, 0, {range->start()}, first);
           }) &&
           count * countConstants(first[0]) <= mostConstants;
  };
  if (mayBeLong(*this, iterable))
    return !list || !isTableOfConstants();
  return list && iterator->sources.items()[0].is<Iterator>() &&
         runsAsLoop(iterator->sources.items()[0]);
}

std::optional<Value> Interpreter::openFilter(const Value &iterable,
                                             ItemAction &take) {
  const auto *iterator = iterable.as<Iterator>();
  const ast::Comprehension *list = iterator ? iterator->generator : nullptr;
  if (!list || list->clauses.size() > 1 || !runsAsLoop(iterable))
    return std::nullopt;
  endIterator(*scope, *iterator);
  lists->lessons.areUsed = true;
  take = [this, list, home = iterator->scope, next = take](const Value &item) {
    Scope *inner = &scopes.emplace_back(Scope{home, {}, scope});
    auto within = [&](const std::function<Value()> &action) {
      llvm::SaveAndRestore inside(scope, inner);
      return action();
    };
    Value passes = within([&] {
      assign(*list->clauses[0].target, item);
      Value all = Host::boolean(1);
      for (const ast::Expression *condition : list->clauses[0].conditions)
        all = choose(
            all, [&] { return decideTest(*condition); },
            [] { return Host::boolean(0); });
      return all;
    });
    branch(
        passes, [&] { next(within([&] { return evaluate(*list->element); })); },
        [] {});
  };
  return iterator->sources.items()[0];
}

Value Interpreter::collect(const Value &iterable) {
  const auto *iterator = iterable.as<Iterator>();
  Site site = iterator && iterator->generator ? siteOf(*iterator->generator)
                                              : siteAt(builder.where());
  Value list = mayBeLong(*this, iterable)
                   ? makeDynamicList(*this, {{}, {0}}, site)
                   : noteList(*this, site, Tuple({}, true));
  runFold(*this, *scope, iterable, Fold::Collect, list);
  return list;
}

/// Under a filter, no one iteration turns a total of 0 into an array. Such
/// items are then made a list first.
Value Interpreter::addUp(const Value &iterable, const Value &start) {
  const auto *iterator = iterable.as<Iterator>();
  const ast::Comprehension *list = iterator ? iterator->generator : nullptr;
  if (list && lists->lessons.dynamic.contains(siteOf(*list)))
    return runFold(*this, *scope, collect(iterable), Fold::Sum, start);
  try {
    return runFold(*this, *scope, iterable, Fold::Sum, start);
  } catch (const Error &error) {
    if (!list || isPlain(*list) || error.kind != ErrorKind::Type)
      throw;
    lists->lessons.dynamic.insert(siteOf(*list));
    throw ListLessons::Retype();
  }
}

std::optional<Value> Interpreter::callOnIterable(std::string_view builtin,
                                                 Arguments &arguments) {
  Values &given = arguments.positional;
  llvm::StringRef name = llvm::StringRef(builtin).split(' ').first;
  if (!lists || given.empty() || name.starts_with("itertools.") ||
      llvm::is_contained(
          {"builtins.zip", "builtins.enumerate", "builtins.tuple"}, name))
    return std::nullopt;
  // Whole arrays and the caller's lists have faster ways.
  const Value first = given[0];
  bool isWhole =
      first.is<Array>() || (isPackedList(first) && !isDynamicList(first));
  bool isAlone = given.size() == 1 && arguments.keywords.empty();
  if (name == "_collect" && !builder.inElementCode() && mayBeLong(*this, first))
    return collect(first);
  if (name == "builtins.list" && isAlone &&
      asObject(first, ObjectState::Kind::Instance))
    if (std::optional<Value> own = callMethod(*this, first, "__iter__");
        own && !asObject(*own, ObjectState::Kind::Instance))
      return call("builtins.list", {*own});
  if (name == "builtins.list" && isAlone && !isPackedList(first) &&
      runsAsLoop(first))
    return collect(first);
  if (name == "list.extend()" && given.size() == 2 && isRagged(*this, first) &&
      isDynamicList(given[1])) {
    runFold(*this, *scope, given[1], Fold::Collect, first);
    return None{};
  }
  if (name == "builtins.sum" && given.size() <= 2 &&
      arguments.keywords.empty() && !isWhole && runsAsLoop(first))
    return addUp(first, isAlone ? Host::integer(0) : given[1]);
  // Python's own generators stop at the first item that decides.
  const auto *iterator = first.as<Iterator>();
  bool isLazy = iterator && iterator->generator && iterator->scope->isPython &&
                !builder.inElementCode();
  if (bool isAll = name == "builtins.all"; (isAll || name == "builtins.any") &&
                                           isAlone && !isWhole &&
                                           (isLazy || runsAsLoop(first)))
    return runFold(*this, *scope, first, isAll ? Fold::All : Fold::Any,
                   Host::boolean(isAll));
  for (Value &value : given)
    if (value.is<Iterator>() && runsAsLoop(value))
      value = collect(value);
  if ((name != "builtins.min" && name != "builtins.max") || !isAlone ||
      !isDynamicList(given[0]) || builder.inElementCode())
    return std::nullopt;
  require(
      lt(0, lengthOf(*this, given[0])),
      {ErrorKind::Value, name.take_back(3).str() + "() of an empty sequence"});
  return runFold(*this, *scope, given[0], Fold::Step,
                 listItem(*this, given[0], Host::integer(0)),
                 BuiltinRef{name.str()});
}

} // namespace arrjit::frontend
