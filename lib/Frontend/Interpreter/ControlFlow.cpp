// Branches and loops. The dialects have only `if` and `while` without exits, so
// `break`, `continue` and `return` set flags that guard whatever follows them.

#include "Aliases.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Operators.h"
#include "Interpreter.h"
#include "Join.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

using Joins = std::map<std::string, Join>;

const Value *find(const Variables &variables, const std::string &name) {
  auto found = variables.find(name);
  return found == variables.end() ? nullptr : &found->second;
}

/// Adds the variables at the end of one side of a branch. One that only this
/// side has, and that is new since `before`, may hold scalars of this side.
void addSide(Context &c, Joins &joins, const Variables &side,
             const Variables &otherSide, const Variables &before) {
  for (const auto &[name, value] : side) {
    Join &join = joins.try_emplace(name, value).first->second;
    join.add(c, value);
    const Value *old = find(before, name);
    if (!otherSide.contains(name) && !(old && identical(*old, value)))
      join.open(c, false);
  }
}

/// What a loop takes in. The flags are clear whenever its body starts.
Joins loopInputs(Context &c, const Variables &before,
                 const std::vector<std::string> &assigned) {
  Joins joins;
  for (const auto &[name, value] : before)
    joins.try_emplace(name, value);
  for (const char *flag : {flow::skipping, flow::leaving, flow::returned})
    joins.erase(flag);
  for (const std::string &name : assigned)
    if (auto found = joins.find(name); found != joins.end())
      found->second.open(c, true);
  return joins;
}

/// What a loop's body sets and never reads from an earlier iteration.
Joins loopOutputs(Context &c, const Variables &after, const Joins &inputs) {
  Joins joins;
  for (const auto &[name, value] : after)
    if (!inputs.contains(name) && name != flow::skipping &&
        name != flow::leaving)
      joins.try_emplace(name, value).first->second.open(c, false);
  joins.at(flow::returned).add(c, Host::boolean(0));
  return joins;
}

/// Returns whether any form changed.
bool widen(Context &c, Joins &joins, const Variables &after) {
  bool changed = false;
  for (auto &[name, join] : joins)
    if (const Value *value = find(after, name))
      changed |= join.add(c, *value);
  return changed;
}

void flatten(Context &c, const Joins &joins, const Variables &variables,
             Scalars &scalars) {
  for (const auto &[name, join] : joins)
    join.flatten(c, find(variables, name), scalars);
}

Variables rebuild(const Joins &joins,
                  const std::function<Scalar(ScalarKind)> &next) {
  Variables variables;
  for (const auto &[name, join] : joins)
    variables.emplace(name, join.rebuild(next));
  return variables;
}

Value pythonInteger(const Scalar &scalar) {
  return weaken(Element::of(scalar));
}

} // namespace

void Interpreter::resume() {
  for (const char *flag : {flow::skipping, flow::leaving, flow::returned})
    variable(flag) = Host::boolean(0);
  for (const char *name : {flow::result, flow::mayBreak, flow::mayContinue})
    scope->variables.erase(name);
}

void Interpreter::leaveFunction() {
  for (const char *flag : {flow::skipping, flow::leaving, flow::returned})
    variable(flag) = Host::boolean(1);
}

void Interpreter::unless(const char *flag, const Action &action) {
  auto skip = [&] {
    variable(flow::skipping) = variable(flag) = Host::boolean(1);
    if (scope->variables.contains(flow::mayContinue))
      return;
    variable(flow::leaving) = Host::boolean(1);
    if (!scope->variables.contains(flow::mayBreak))
      variable(flow::returned) = Host::boolean(1);
  };
  branch(Value(variable(flag)), skip, [&] {
    resume();
    action();
  });
}

void Interpreter::branch(const Value &condition, const Action &then,
                         const Action &otherwise) {
  if (std::optional<bool> known = knownTruth(condition))
    return *known ? then() : otherwise();
  if (!builder.inElementCode())
    return branchSteps(condition.as<Host>()->re, then, otherwise);
  Scalar test = toCondition(*this, condition);
  Variables before = scope->variables;
  auto take = [&](Region &region, const Action &action) {
    appendConditional(*this, region, action);
    return std::exchange(scope->variables, before);
  };
  Region thenCode(builder), otherCode(builder);
  Variables first = take(thenCode, then);
  Variables second = take(otherCode, otherwise);
  alignVariables(first, second);

  Joins joins;
  addSide(*this, joins, first, second, before);
  addSide(*this, joins, second, first, before);
  Scalars a, b;
  appendConditional(*this, thenCode, [&] { flatten(*this, joins, first, a); });
  appendConditional(*this, otherCode,
                    [&] { flatten(*this, joins, second, b); });
  Scalars results = builder.branch(test, thenCode, a, otherCode, b);
  auto next = results.begin();
  scope->variables = rebuild(joins, [&](ScalarKind) { return *next++; });
  joinAliases(*scope, {&first, &second});
}

void Interpreter::run(const ast::If &statement) {
  branch(
      decide(evaluate(*statement.condition)), [&] { execute(statement.then); },
      [&] { execute(statement.otherwise); });
}

void Interpreter::run(const ast::Continue &) {
  variable(flow::skipping) = Host::boolean(1);
  variable(flow::mayContinue) = None{};
}

void Interpreter::run(const ast::Break &) {
  variable(flow::skipping) = variable(flow::leaving) = Host::boolean(1);
  variable(flow::mayBreak) = None{};
}

void Interpreter::run(const ast::Return &statement) {
  Value result = statement.value ? evaluate(*statement.value) : None{};
  variable(flow::result) = result;
  leaveFunction();
}

void Interpreter::endIteration() {
  variable(flow::skipping) = variable(flow::leaving);
  scope->variables.erase(flow::mayContinue);
}

void Interpreter::endLoop() {
  variable(flow::skipping) = variable(flow::leaving) = variable(flow::returned);
  scope->variables.erase(flow::mayBreak);
}

void Interpreter::unroll(const ast::For &loop, int64_t count,
                         const Items &items) {
  llvm::SaveAndRestore more(copies, std::min(copies * count, mostCopies));
  for (int64_t position = 0; position < count; ++position) {
    if (knownTruth(variable(flow::leaving)) == true)
      break;
    spend();
    unless(flow::leaving, [&] {
      assign(*loop.target, items.at(Host::integer(position)));
      execute(loop.body);
      endIteration();
    });
  }
  endLoop();
}

// A variable's form at the top of the loop must suit its values before the loop
// and after the body, so the body is written until that settles.
void Interpreter::repeat(const Repetition &loop) {
  Variables before = scope->variables, head = before, after;
  Joins inputs = loopInputs(*this, before, loop.assigned);
  std::unique_ptr<Region> code;
  auto addArgument = [&](ScalarKind kind) { return code->addArgument(kind); };
  Scalars first = {toCondition(*this, loop.test)}, later;
  for (bool changed = true; changed;) {
    code = std::make_unique<Region>(builder);
    addArgument(ScalarKind::Bool);
    scope->variables = rebuild(inputs, addArgument);
    joinAliases(*scope, {&head});
    head = scope->variables;
    appendConditional(*this, *code, [&] {
      resume();
      loop.body();
      endIteration();
      later = {loop.again()};
    });
    after = std::exchange(scope->variables, head);
    for (const std::string &name : llvm::make_first_range(inputs))
      if (name.starts_with(flow::assigned("")))
        after.try_emplace(name, Host::boolean(1));
    changed = joinAliases(*scope, {&head, &after});
    changed |= widen(*this, inputs, after);
    head = scope->variables;
  }

  std::optional<bool> entered;
  auto isEntered = [&] {
    const auto *host = loop.test.as<Host>();
    if (!entered)
      entered = host ? env.guard(host->re) : knownTruth(loop.test) == true;
    return *entered;
  };
  // What only an iteration sets has no value if there is none.
  std::vector<std::string> unset;
  for (const std::string &name : llvm::make_first_range(after))
    if (!before.contains(name) && !flow::isFlow(name) &&
        isNeeded(joinsAfter, name) && !isEntered())
      unset.push_back(flow::assigned(name));
  for (const std::string &flag : unset)
    after.try_emplace(flag, Host::boolean(1));
  Joins outputs = loopOutputs(*this, after, inputs);
  for (const std::string &flag : unset)
    outputs.at(flag).add(*this, before[flag] = Host::boolean(0));

  rebuild(outputs, addArgument);
  for (const Joins *joins : {&inputs, &outputs}) {
    flatten(*this, *joins, before, first);
    appendConditional(*this, *code,
                      [&] { flatten(*this, *joins, after, later); });
  }
  Scalars last = builder.loop(first, *code, later, loop.isOpenEnded);
  auto take = [next = last.begin() + 1](ScalarKind) mutable { return *next++; };
  scope->variables = rebuild(inputs, std::ref(take));
  scope->variables.merge(rebuild(outputs, std::ref(take)));
  joinAliases(*scope, {&before, &after});
  narrowAfterLoop(after, isEntered);
}

void Interpreter::narrowAfterLoop(const Variables &afterIteration,
                                  const std::function<bool()> &isEntered) {
  for (auto &[name, value] : scope->variables)
    if (const Value *last = find(afterIteration, name);
        last && holdsUnion(value) && isEntered())
      value = narrowedTo(*this, value, *last);
}

void Interpreter::run(const ast::While &loop) {
  if (!builder.inElementCode())
    return runArrayLoop(loop);
  auto test = [&] { return truthOf(*this, evaluate(*loop.condition)); };
  Value truth = test();
  if (knownTruth(truth) == false)
    return;

  bool endless = knownTruth(truth) == true;
  auto again = [&] {
    return toCondition(*this, choose(
                                  Value(variable(flow::leaving)),
                                  [] { return Host::boolean(0); },
                                  [&] {
                                    Value next = test();
                                    endless &= knownTruth(next) == true;
                                    return next;
                                  }));
  };
  repeat({ast::assignedNames(loop.body), truth, again,
          [&] { execute(loop.body); }, /*isOpenEnded=*/true});
  if (endless && !scope->variables.contains(flow::mayBreak))
    variable(flow::returned) = Host::boolean(1);
  endLoop();
}

void Interpreter::countThrough(const ast::For &loop, const Slice &range,
                               const Items *items) {
  Scalars bounds;
  for (const Value &bound : range.bounds.items())
    bounds.push_back(toElement(*this, bound, ScalarKind::Int64).scalars[0]);
  const Scalar &start = bounds[0], &stop = bounds[1], &step = bounds[2];
  if (!range.step().is<Host>())
    builder.faultIf(step == 0,
                    {ErrorKind::Value, "range() arg 3 must not be zero"});
  auto isBefore = [&](const Scalar &a, const Scalar &b) {
    return select(step > 0, a < b, (step < 0) & (a > b));
  };
  Value test = weaken(Element::of(isBefore(start, stop)));
  if (llvm::all_of(range.bounds.items(), std::mem_fn(&Value::is<Host>))) {
    Expr from = range.start().as<Host>()->re, to = range.stop().as<Host>()->re;
    test = Host::boolean(
        select(lt(0, range.step().as<Host>()->re), lt(from, to), lt(to, from)));
  }

  std::string counter = "<counter " + std::to_string(depth) + ">";
  variable(counter) = pythonInteger(start);
  Scalar current, next;
  auto body = [&] {
    current = variable(counter).as<Element>()->scalars[0];
    next = current + step;
    variable(counter) = pythonInteger(next);
    Value position =
        pythonInteger(assumeWithin(current, select(step > 0, start, stop + 1),
                                   select(step > 0, stop - 1, start)));
    assign(*loop.target, items ? items->at(position) : position);
    execute(loop.body);
  };
  auto again = [&] {
    Scalar goesOn =
        isBefore(next, stop) & ~toCondition(*this, variable(flow::leaving));
    // A longer step could wrap past the end.
    return step.integer() == 1 || step.integer() == -1
               ? goesOn
               : goesOn & isBefore(current, next);
  };
  std::vector<std::string> assigned = ast::assignedNames(loop.body);
  assigned.push_back(counter);
  repeat({assigned, test, again, body});
  scope->variables.erase(counter);
  endLoop();
}

void Interpreter::run(const ast::For &loop) {
  if (!builder.inElementCode())
    return runArrayLoop(loop);
  Value value = evaluate(*loop.iterable);
  const auto *range = value.as<Slice>();
  if (range && range->isRange &&
      !llvm::all_of(range->bounds.items(), std::mem_fn(&Value::is<Host>)))
    return countThrough(loop, *range, nullptr);

  iterate(loop, value, [&](const Items &items) {
    Expr length = max(items.count, 0);
    std::optional<int64_t> count = length.constant();
    if (items.needsConstant ||
        (count && *count <= longestUnrolled && *count * copies <= mostCopies))
      return unroll(loop, toItemCount(*this, length, value), items);
    if (range)
      return countThrough(loop, *range, nullptr);
    countThrough(
        loop, Slice(Host::integer(0), Host::integer(length), Host::integer(1)),
        &items);
  });
}

} // namespace arrjit::frontend
