// Branches and loops of array functions that only the run can decide. They
// become steps of the plan. ControlFlow.cpp explains the flags.

#include "Aliases.h"
#include "Carry.h"
#include "Core/CheckedMath.h"
#include "Core/Numbers.h"
#include "Core/Operators.h"
#include "Interpreter.h"
#include "Join.h"

#include "llvm/ADT/STLExtras.h"

#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

constexpr const char *chosenValue = "<chosen>";
/// A tuple is indexed at run time by a tree of branches, with a leaf for each
/// item.
constexpr size_t mostPickedItems = 256;

using flow::isFlow;

/// Gives both paths the flag of each variable that one of them may lack.
void addFlags(Variables &a, Variables &b) {
  std::vector<std::string> doubtful;
  for (auto [side, other] : {std::pair(&a, &b), std::pair(&b, &a)})
    for (const std::string &name : llvm::make_first_range(*side))
      if (!isFlow(name) &&
          (!other->contains(name) || side->contains(flow::assigned(name))))
        doubtful.push_back(name);
  for (const std::string &name : doubtful)
    for (Variables *side : {&a, &b})
      side->try_emplace(flow::assigned(name),
                        Host::boolean(side->contains(name)));
}

} // namespace

bool hasReturned(const Variables &variables) {
  auto flag = variables.find(flow::returned);
  return flag != variables.end() && knownTruth(flag->second) == true;
}

void alignVariables(Variables &a, Variables &b) {
  // After a `return`, only the flow of control matters.
  for (Variables *side : {&a, &b})
    if (hasReturned(*side))
      std::erase_if(*side, [](const auto &each) {
        return !isFlow(each.first) ||
               each.first.starts_with(flow::assigned(""));
      });
  if (!hasReturned(a) && !hasReturned(b))
    addFlags(a, b);
}

void Interpreter::bind(const std::string &name, const Value &value) {
  variable(name) = value;
  scope->variables.erase(flow::assigned(name));
}

void Interpreter::requireAssigned(const Scope &owner, const std::string &name) {
  auto flag = owner.variables.find(flow::assigned(name));
  if (flag == owner.variables.end())
    return;
  Message message{ErrorKind::Name, "'" + escaped(name) +
                                       "' is read before it has been assigned"};
  if (const auto *host = flag->second.as<Host>())
    require(host->re, message);
  else
    raiseIf(*this, ~toCondition(*this, flag->second), message);
}

bool Interpreter::isNeeded(const ast::Statement *after,
                           const std::string &name) {
  if (!after || callStack.empty() || isFlow(name))
    return true;
  const ast::Function *function = callStack.back();
  return liveness.try_emplace(function, function->body)
      .first->second.isNeeded(*after, name);
}

void Interpreter::dropUnneeded(const ast::Statement *after,
                               Variables &variables) {
  for (auto each = variables.begin(); each != variables.end();) {
    if (isNeeded(after, each->first)) {
      ++each;
      continue;
    }
    variables.erase(flow::assigned(each->first));
    each = variables.erase(each);
  }
}

Variables Interpreter::takePath(Steps &steps, const Action &action) {
  llvm::SaveAndRestore frozen(firstOwnList, Tuple::count());
  size_t calls = callStack.size();
  ast::Position position = builder.position;
  try {
    steps.append(action);
  } catch (const PathEnded &) {
    callStack.resize(calls);
    builder.position = position;
    leaveFunction();
  }
  return std::move(scope->variables);
}

void Interpreter::branchSteps(const Expr &condition, const Action &then,
                              const Action &otherwise) {
  const ast::Statement *after = joinsAfter;
  Variables before = scope->variables;
  JoinPoint joinPoint(*this);
  joinPoint.condition = condition;
  Steps thenSteps(builder), otherSteps(builder);
  Variables first = takePath(thenSteps, then);
  scope->variables = before;
  Variables second = takePath(otherSteps, otherwise);

  dropUnneeded(after, first);
  dropUnneeded(after, second);
  alignVariables(first, second);
  for (auto [side, other] : {std::pair(&first, &second), {&second, &first}}) {
    for (const auto &[name, value] : *side) {
      auto [entry, isNew] = joinPoint.carried.try_emplace(name, value);
      auto old = before.find(name);
      if (!isNew)
        entry->second.add(joinPoint, value);
      else if (!other->contains(name) &&
               !(old != before.end() && identical(old->second, value)))
        entry->second.open(joinPoint);
    }
  }

  scope->variables.clear();
  for (auto &[name, each] : joinPoint.carried)
    variable(name) = each.declare(joinPoint);
  joinAliases(*scope, {&first, &second});
  Assignment ifTrue, ifFalse;
  thenSteps.append([&] { ifTrue = joinPoint.setIncoming(first); });
  otherSteps.append([&] { ifFalse = joinPoint.setIncoming(second); });
  builder.branchSteps(condition, thenSteps, ifTrue, otherSteps, ifFalse);
}

Value Interpreter::chooseSteps(const Expr &condition,
                               const std::function<Value()> &ifTrue,
                               const std::function<Value()> &ifFalse) {
  // The statement around this has not ended, so every variable is needed.
  llvm::SaveAndRestore<const ast::Statement *> all(joinsAfter, nullptr);
  branchSteps(
      condition, [&] { bind(chosenValue, ifTrue()); },
      [&] { bind(chosenValue, ifFalse()); });
  Value value = scope->variables.extract(chosenValue).mapped();
  if (const auto *unusable = value.as<Unusable>())
    fail(ErrorKind::Type, "this value " + unusable->reason);
  return value;
}

Value Interpreter::pickItem(std::span<const Value> items,
                            const Expr &position) {
  if (items.size() == 1)
    return items.front();
  size_t half = items.size() / 2;
  auto middle = static_cast<int64_t>(half);
  return choose(
      Host::boolean(lt(position, middle)),
      [&] { return pickItem(items.first(half), position); },
      [&] { return pickItem(items.subspan(half), position - middle); });
}

std::optional<Value> Interpreter::itemAtRunTime(const Value &object,
                                                const Value &index) {
  const auto *tuple = object.as<Tuple>();
  if (!tuple || builder.inElementCode() || !isSingle(index) ||
      tuple->items().empty() || tuple->items().size() > mostPickedItems)
    return std::nullopt;
  Expr at = toInteger(*this, index), count = std::ssize(tuple->items());
  if (!at.hasVariables())
    return std::nullopt;
  require(both(le(-count, at), lt(at, count)),
          {ErrorKind::Index,
           "index {} is out of range for a length of {}",
           {at, count}});
  return pickItem(tuple->items(), env.guard(le(0, at))
                                      ? at
                                      : select(lt(at, 0), at + count, at));
}

// The body is written until the forms of what it carries have settled.
void Interpreter::repeatSteps(const Loop &loop, int64_t done, bool mayGiveUp) {
  Variables before = scope->variables;
  dropUnneeded(loop.statement, before);
  before.insert_or_assign(flow::again, Host::boolean(loop.entered));

  JoinPoint joinPoint(*this);
  Expr counter = newVariable(floorDiv(loop.count.value_or(2048), 2));
  if (loop.count)
    env.limit(counter, done, *loop.count - 1);
  std::vector<std::string> inputs;
  for (const auto &[name, value] : before) {
    if (isFlow(name) && !name.starts_with(flow::assigned("")))
      continue;
    inputs.push_back(name);
    joinPoint.carried.emplace(name, value);
  }
  for (const std::string &name : ast::usesIn(ast::Block{loop.statement}).bound)
    if (auto found = joinPoint.carried.find(name);
        found != joinPoint.carried.end())
      found->second.expectChange(joinPoint);

  std::unique_ptr<Steps> body;
  Variables head, after;
  do {
    body = std::make_unique<Steps>(builder);
    joinPoint.forget();
    head = before;
    for (auto &[name, each] : joinPoint.carried)
      head[name] = each.declare(joinPoint);
    scope->variables = head;
    joinAliases(*scope, {&before});
    after = takePath(*body, [&] {
      resume();
      loop.iteration(counter);
      endIteration();
      variable(flow::again) = Host::boolean(0);
      unless(flow::leaving, [&] {
        Value truth = loop.count ? Host::boolean(1) : loop.test();
        variable(flow::again) = truth;
      });
    });
    dropUnneeded(loop.statement, after);
    for (const std::string &name : inputs)
      if (name.starts_with(flow::assigned("")))
        after.try_emplace(name, Host::boolean(1));
    if (hasReturned(after))
      for (const std::string &name : inputs)
        after.erase(name);
  } while (joinPoint.add(after));

  for (const auto &[name, each] : joinPoint.carried)
    if (mayGiveUp && each.needsPeeling(*this) && !before[name].is<Unusable>())
      fail(ErrorKind::Type, "'" + name + "' changes its type in this loop");

  // What an iteration sets and never reads from an earlier one.
  std::vector<std::string> outputs;
  for (const auto &[name, value] : after)
    if (!before.contains(name) && !isFlow(name))
      outputs.push_back(name);
  for (const std::string &name : outputs) {
    before.emplace(flow::assigned(name), Host::boolean(0));
    after.try_emplace(flow::assigned(name), Host::boolean(1));
  }
  for (const char *flag : {flow::skipping, flow::leaving})
    after.erase(flag);
  for (const auto &[name, value] : after) {
    if (joinPoint.carried.contains(name))
      continue;
    auto old = before.find(name);
    CarriedValue &output =
        joinPoint.carried
            .emplace(name, old == before.end() ? value : old->second)
            .first->second;
    if (old == before.end())
      output.open(joinPoint);
    else
      output.add(joinPoint, value);
    // It may equal an input so far, but need not on every iteration.
    joinPoint.forget();
    head[name] = output.declare(joinPoint);
  }

  Assignment first = joinPoint.setIncoming(before), next;
  body->append([&] { next = joinPoint.setIncoming(after); });
  Expr condition = head[flow::again].as<Host>()->re;
  if (loop.count) {
    condition = both(condition, lt(counter, *loop.count));
    first.variables.push_back(counter);
    first.values.emplace_back(done);
    next.variables.push_back(counter);
    next.values.push_back(counter + 1);
  }
  builder.repeatSteps(condition, first, *body, next, loop.count);
  head.erase(flow::again);
  if (condition.is(1) ||
      (!loop.count && loop.isEndless && !head.contains(flow::mayBreak)))
    head[flow::returned] = Host::boolean(1);
  scope->variables = std::move(head);
  joinAliases(*scope, {&before, &after});
  variable(flow::leaving) = variable(flow::returned);
  narrowAfterLoop(after, [&] {
    return env.guard(loop.count ? lt(done, *loop.count) : loop.entered);
  });
}

bool Interpreter::tryRepeatSteps(const Loop &loop, int64_t done) {
  Variables before = scope->variables;
  Scope *own = scope;
  size_t calls = callStack.size();
  ast::Position position = builder.position;
  try {
    repeatSteps(loop, done, /*mayGiveUp=*/true);
    return true;
  } catch (const Error &error) {
    if (error.kind == ErrorKind::Limit || error.kind == ErrorKind::Internal)
      throw;

    own->variables = std::move(before);
    callStack.resize(calls);
    builder.position = position;
    return false;
  }
}

} // namespace arrjit::frontend
