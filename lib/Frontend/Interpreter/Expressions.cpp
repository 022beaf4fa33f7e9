#include "Access.h"
#include "Aliases.h"
#include "Branches.h"
#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/DynamicLists.h"
#include "Core/HostMath.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/Text.h"
#include "Core/Unions.h"
#include "Outer.h"

#include "arrjit/Frontend/Parser/Program.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::limits {
/// Of expressions within calls within expressions.
constexpr size_t evaluationDepth = treeDepth + 5000;
} // namespace arrjit::limits

namespace arrjit::frontend {

Interpreter::Interpreter(Builder &builder, ShapeEnvironment &env,
                         const CompileOptions &options)
    : Context(builder, env, options), scope(&scopes.emplace_back()) {
  resume();
}

void Interpreter::countStep() {
  spend();
  if (depth > limits::evaluationDepth)
    fail(ErrorKind::Limit, "the program passes the limit of " +
                               std::to_string(limits::evaluationDepth) +
                               " levels of nesting after inlining");
}

// The position is not restored when an error passes, so that one which has no
// place yet can be given this one.
Value Interpreter::reference(const ast::Expression &expression) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  ast::Position outer = std::exchange(builder.position, expression.position);
  countStep();
  Value value = std::visit([this](const auto &form) { return visit(form); },
                           expression.form);
  value = noteList(*this, expression, std::move(value));
  builder.position = outer;
  return identified(std::move(value));
}

Value Interpreter::evaluate(const ast::Expression &expression) {
  return loaded(*this, reference(expression));
}

Value Interpreter::evaluateAfter(Value &earlier,
                                 const ast::Expression &expression) {
  if (!builder.inElementCode() || (!earlier.identity && !earlier.is<Tuple>()))
    return evaluate(expression);
  Held held(*this, earlier);
  Value value = evaluate(expression);
  earlier = held();
  return value;
}

Values Interpreter::evaluateAll(const ast::Expressions &expressions) {
  Value earlier = Tuple({});
  for (const ast::Expression *expression : expressions) {
    const auto *starred = expression->as<ast::Starred>();
    Value value =
        evaluateAfter(earlier, starred ? *starred->value : *expression);
    Values &values = earlier.as<Tuple>()->items();
    if (starred)
      llvm::append_range(values, toItems(*this, value));
    else
      values.push_back(value);
    if (std::ssize(values) > limits::items)
      fail(ErrorKind::Limit, "a sequence passes the limit of " +
                                 std::to_string(limits::items) + " items");
  }
  for (const Value &value : earlier.as<Tuple>()->items())
    if (const auto *unusable = value.as<Unusable>())
      failUnlessUnrolled(ErrorKind::Type,
                         "an item of this " + unusable->reason);
  return earlier.as<Tuple>()->items();
}

Value Interpreter::evaluateIn(Scope &where, const ast::Expression &expression) {
  llvm::SaveAndRestore there(scope, &where);
  return evaluate(expression);
}

bool Interpreter::isTypedAside(const Action &action) {
  Variables members;
  Heap::Path path(heap, members);
  llvm::SaveAndRestore frozen(firstOwnList, Tuple::count());
  llvm::SaveAndRestore<unsigned> atOnce(branches, 0);
  llvm::SaveAndRestore asItIs(mayUnroll, false);
  llvm::SaveAndRestore position(builder.position);
  try {
    if (builder.inElementCode())
      Region(builder).append(action);
    else
      Steps(builder).append(action);
  } catch (const PathEnded &) {
    return false;
  } catch (const Error &error) {
    if (error.kind >= ErrorKind::Limit)
      throw;
    return false;
  }
  return true;
}

Value Interpreter::decide(const Value &value) {
  Value truth = truthOf(*this, value);
  const auto *host = truth.as<Host>();
  if (!host)
    return builder.inElementCode()
               ? truth
               : Host::boolean(fetch(*truth.as<Array>(), 1));
  std::optional<bool> known;
  if (!builder.inElementCode())
    known = env.decide(host->re);
  if (!known)
    known = decideOptimistically(host->re);
  return known ? Host::boolean(*known) : truth;
}

Value Interpreter::choose(const Value &condition,
                          const std::function<Value()> &ifTrue,
                          const std::function<Value()> &ifFalse) {
  DataBranch fork = openBranch(decide(condition));
  if (std::optional<bool> known = knownTruth(fork.truth()))
    return *known ? ifTrue() : ifFalse();
  unsigned taken = 0;
  auto take = [&](bool side, const std::function<Value()> &get) {
    Value value;
    fork.take(side, [&] { value = get(); });
    ++taken;
    return value;
  };
  try {
    return chooseValue(
        *this, fork.truth(), [&] { return take(true, ifTrue); },
        [&] { return take(false, ifFalse); });
  } catch (const Error &error) {
    if (taken == 2)
      fork.noteConflict(error.message);
    throw;
  }
}

Value Interpreter::define(const ast::Function &function) {
  Values defaults;
  for (const ast::Parameter &parameter : function.parameters)
    if (parameter.defaultValue)
      defaults.push_back(evaluate(*parameter.defaultValue));
  return Function{&function, scope, Tuple(std::move(defaults))};
}

Value Interpreter::decorated(const ast::Function &definition, Value value) {
  for (const ast::Expression *decorator : llvm::reverse(definition.decorators))
    value = invoke(evaluate(*decorator), {{value}});
  return value;
}

Value Interpreter::visit(const ast::Name &name) { return lookup(name.id); }
Value Interpreter::visit(const ast::None &) { return None{}; }
Value Interpreter::visit(const ast::Ellipsis &) { return Ellipsis{}; }
Value Interpreter::visit(const ast::String &literal) { return literal.value; }

Value Interpreter::visit(const ast::Bool &literal) {
  return Host::boolean(literal.value);
}

Value Interpreter::visit(const ast::Integer &literal) {
  return parseInteger(*this, literal.digits, literal.radix);
}

Value Interpreter::visit(const ast::Float &literal) {
  if (literal.imaginary)
    return Host{ScalarKind::Complex128, true, 0, Expr::real(literal.value)};
  return Host::real(literal.value);
}

Value Interpreter::visit(const ast::Unary &unary) {
  return applyOperator(*this, unary.op, evaluate(*unary.operand));
}

Value Interpreter::visit(const ast::Binary &binary) {
  Value left = evaluate(*binary.left);
  Value right = evaluateAfter(left, *binary.right);
  return applyOperator(*this, binary.op, left, right);
}

Value Interpreter::visit(const ast::Logical &logical) {
  Value left = evaluate(*logical.left);
  std::function<Value()> stop = [&] { return left; };
  std::function<Value()> proceed = [&] { return evaluate(*logical.right); };
  return logical.isAnd ? choose(left, proceed, stop)
                       : choose(left, stop, proceed);
}

Value Interpreter::compareFrom(const ast::Compare &chain, size_t link,
                               const Value &left) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  Value right = evaluate(*chain.operands[link + 1]);
  Value holds = applyOperator(*this, chain.ops[link], left, right);
  if (link + 1 == chain.ops.size())
    return holds;
  return choose(
      holds, [&] { return compareFrom(chain, link + 1, right); },
      [&] { return holds; });
}

Value Interpreter::visit(const ast::Compare &chain) {
  return compareFrom(chain, 0, evaluate(*chain.operands[0]));
}

Value Interpreter::visit(const ast::Conditional &choice) {
  return choose(
      evaluate(*choice.condition), [&] { return evaluate(*choice.then); },
      [&] { return evaluate(*choice.otherwise); });
}

Value Interpreter::visit(const ast::Starred &) {
  fail(ErrorKind::Syntax, "a starred expression cannot be used here");
}

Value Interpreter::invokeByCases(const Value &callee, Arguments arguments) {
  const auto *builtin = callee.as<BuiltinRef>();
  Values operands = arguments.positional;
  llvm::append_range(operands, llvm::make_second_range(arguments.keywords));
  operands.push_back(builtin && builtin->self ? *builtin->self : None{});
  if (!builtin || builder.caller || takesAnyObject(builtin->name) ||
      llvm::none_of(operands, holdsUnion))
    return invoke(callee, std::move(arguments));
  // These make one array of a list, unless they are told its dtype.
  constexpr llvm::StringLiteral joining =
      "array asarray sum prod mean max min amax amin sort cumsum";
  if (operands.size() == 2 &&
      llvm::is_contained(llvm::split(joining, ' '),
                         llvm::StringRef(builtin->name)))
    operands[0] = arrayOfCases(*this, operands[0]);
  return keepCases(*this, operands, [&](const Values &x) {
    auto next = x.begin();
    for (Value &value : llvm::concat<Value>(
             arguments.positional, llvm::make_second_range(arguments.keywords)))
      value = *next++;
    return invoke(BuiltinRef{builtin->name, builtin->self
                                                ? std::make_shared<Value>(*next)
                                                : nullptr},
                  arguments);
  });
}

void Interpreter::watchMethod(const ast::Call &call, const Value &callee,
                              const Arguments &arguments) {
  const auto *method = callee.as<BuiltinRef>();
  const auto *access = call.callee->as<ast::Attribute>();
  if (!access || scope->isPrelude || !method || !method->self ||
      !(typeOf(*method->self) || method->name == "partial()"))
    return;
  invoke(*methodWatcher,
         {{access->name, makeDictionary(*this, arguments.keywords),
           Host::boolean(&call == takenApart)}});
}

Value Interpreter::visit(const ast::Call &call) {
  Value callee = evaluate(*call.callee);
  const auto *builtin = callee.as<BuiltinRef>();
  if (builtin && builtin->name.starts_with("builtins.super") &&
      call.arguments.empty())
    return superHere();
  const ast::Call *wanted = takenApart;
  Arguments arguments{evaluateAll(call.arguments)};
  for (const ast::Keyword &keyword : call.keywords) {
    Value value = evaluate(*keyword.value);
    if (keyword.name.empty())
      llvm::append_range(arguments.keywords, toKeywords(*this, value));
    else
      arguments.keywords.emplace_back(keyword.name, value);
  }
  takenApart = wanted;
  if (methodWatcher)
    watchMethod(call, callee, arguments);
  Value result = invokeByCases(callee, std::move(arguments));
  if (const auto *method = callee.as<BuiltinRef>();
      method && method->name.starts_with("list.") &&
      method->name != "list.copy()" && method->name != "list.index()" &&
      method->name != "list.count()")
    noteStore(*call.callee, *method->self, *method->self);
  return result;
}

Value Interpreter::visit(const ast::Attribute &access) {
  return attribute(*this, reference(*access.object), access.name);
}

Value Interpreter::visit(const ast::Subscript &access) {
  llvm::SaveAndRestore apart(takenApart, access.object->as<ast::Call>());
  Value object = reference(*access.object);
  if (object.is<Object>())
    object = loaded(*this, object);
  Value index = evaluate(*access.index);
  if (std::optional<Value> item = itemAtRunTime(object, index))
    return *item;
  return subscript(*this, object, index);
}

Value Interpreter::visit(const ast::Slice &slice) {
  Values bounds;
  for (const ast::Expression *bound : {slice.start, slice.stop, slice.step})
    bounds.push_back(bound ? evaluate(*bound) : None{});
  return Slice(bounds[0], bounds[1], bounds[2]);
}

Value Interpreter::visit(const ast::Sequence &sequence) {
  return Tuple(evaluateAll(sequence.items), sequence.isList);
}

void Interpreter::comprehend(const ast::Comprehension &list, size_t clause,
                             const Values &items, Values &results) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  const ast::Comprehension::Clause &loop = list.clauses[clause];
  for (const Value &item : items) {
    assign(*loop.target, item);
    if (!llvm::all_of(loop.conditions, [&](const ast::Expression *condition) {
          return toFlag(*this, evaluate(*condition));
        }))
      continue;
    if (clause + 1 == list.clauses.size())
      results.push_back(evaluate(*list.element));
    else
      comprehend(list, clause + 1,
                 toItems(*this, evaluate(*list.clauses[clause + 1].iterable)),
                 results);
  }
}

Value Interpreter::visit(const ast::Comprehension &list) {
  Value outermost = evaluate(*list.clauses[0].iterable);
  if (asObject(outermost, ObjectState::Kind::Instance))
    outermost = callMethod(*this, outermost, "__iter__").value_or(outermost);
  Iterator generator{Iterator::Kind::Generator, Tuple({outermost}), &list,
                     scope};
  if (!list.isList)
    return generator;
  if (runsAsLoop(generator))
    return collect(generator);
  Values results;
  Scope *own = &scopes.emplace_back(Scope{scope, {}, scope});
  auto take = [&](const Values &items) {
    llvm::SaveAndRestore inner(scope, own);
    comprehend(list, 0, items, results);
  };
  if (!outermost.is<Iterator>()) {
    take(toItems(*this, outermost));
    return Tuple(std::move(results), true);
  }
  // Each item is made when its turn comes.
  Items items = itemsOf([outermost] { return outermost; });
  for (int64_t k = 0,
               count = toItemCount(*this, max(items.count, 0), outermost);
       k < count; ++k)
    take({items.at(Host::integer(k))});
  return Tuple(std::move(results), true);
}

Value Interpreter::visit(const ast::Lambda &lambda) {
  return define(*lambda.function);
}

Value Interpreter::visit(const ast::Dictionary &dictionary) {
  Object result = makeDictionary(*this);
  for (auto [key, value] :
       llvm::zip_equal(dictionary.keys, dictionary.values)) {
    if (!key) {
      updateDictionary(*this, *result.state, evaluate(*value));
      continue;
    }
    Value own = evaluate(*key);
    heap.store(*this, *result.state, own, evaluate(*value));
  }
  return result;
}

Value Interpreter::visit(const ast::Formatted &string) {
  Values texts;
  for (const auto &[text, field] : string.parts)
    texts.push_back(
        field ? formatField(*this, "{" + text + "}", evaluate(*field)) : text);
  return joinTexts(*this, texts);
}

Value Interpreter::visit(const ast::Set &set) {
  std::optional<Value> builtins =
      binder ? askHost({Question::Kind::Module, noAnswer, quoted("builtins")})
             : std::nullopt;
  if (!builtins)
    failIfReached(ErrorKind::NotImplemented,
                  "a set is supported only after 'in', or where the host has "
                  "sets, as Python does");
  const auto *only =
      set.items.size() == 1 ? set.items[0]->as<ast::Starred>() : nullptr;
  Value items = only ? evaluate(*only->value) : Tuple(evaluateAll(set.items));
  return invoke(attributeOf(*builtins, "set"), {{items}});
}

Value Interpreter::visit(const ast::Named &named) {
  const std::string &name = named.target->as<ast::Name>()->id;
  Value value = evaluate(*named.value);
  // A comprehension keeps the name to itself, so nothing outside may have it.
  bool isLocal = false;
  if (bool isInside = scope->function
                          ? scope->function->name == "<comprehension>"
                          : scope->parent != nullptr;
      isInside) {
    Scope *around = scope->parent;
    llvm::SaveAndRestore outside(scope, around);
    const ast::Function *function = around->function;
    if (findVariableOrOuter(name, isLocal) ||
        (function && llvm::is_contained(function->globals, name)))
      fail(ErrorKind::NotImplemented,
           "':=' in a comprehension needs a name that is used nowhere else");
  } else if (heap.path() != statementPath && !heap.isOpenIn(scope->variables)) {
    failUnlessUnrolled(ErrorKind::NotImplemented,
                       "the data cannot decide whether ':=' is reached; use an "
                       "'if' statement");
  }
  bind(name, value);
  return value;
}

Value Interpreter::visit(const ast::Unsupported &unsupported) {
  failIfReached(ErrorKind::NotImplemented, unsupported.problem);
}

//===----------------------------------------------------------------------===//
// The host
//===----------------------------------------------------------------------===//

std::optional<Value> Interpreter::askHost(const Question &question) {
  return outer->ask(question);
}

Value Interpreter::openList(const Object &list) {
  return outer->open(*list.state);
}

Value Interpreter::callHost(const Value &function, const Arguments &arguments,
                            const Value &model) {
  if (!outer)
    fail(ErrorKind::Type, "this call has no host");
  return outer->call(function, arguments, model);
}

void Interpreter::appendToHostList(const Object &list, const Value &item) {
  outer->append(*list.state, item);
}

Value Interpreter::callCached(const Object &cache, const Value &function,
                              Arguments arguments) {
  return outer->callCached(cache, function, std::move(arguments));
}

} // namespace arrjit::frontend
