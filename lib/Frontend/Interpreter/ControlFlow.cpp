// Branches and exits. The dialects have no jumps, so `break`, `continue` and
// `return` set flags that guard whatever follows them.

#include "Aliases.h"
#include "Branches.h"
#include "Core/CheckedMath.h"
#include "Core/Numbers.h"
#include "Core/Operators.h"
#include "Interpreter.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

/// A tuple is indexed at run time by a tree of branches, with a leaf for each
/// item.
constexpr size_t mostPickedItems = 256;

/// Gives both paths the flag of each variable that one of them may lack.
void addFlags(Variables &a, Variables &b) {
  std::vector<std::string> doubtful;
  for (auto [side, other] : {std::pair(&a, &b), std::pair(&b, &a)})
    for (const std::string &name : llvm::make_first_range(*side))
      if (!flow::isFlow(name) &&
          (!other->contains(name) || side->contains(flow::assigned(name))))
        doubtful.push_back(name);
  for (const std::string &name : doubtful)
    for (Variables *side : {&a, &b})
      side->try_emplace(flow::assigned(name),
                        Host::boolean(side->contains(name)));
}

/// Readies the variables at the ends of a branch's two sides to be joined.
void alignVariables(Variables &a, Variables &b) {
  // After a `return`, only the flow of control matters.
  for (Variables *side : {&a, &b})
    if (hasReturned(*side))
      std::erase_if(*side, [](const auto &each) {
        return !flow::isFlow(each.first) || flow::isAssignedFlag(each.first);
      });
  if (!hasReturned(a) && !hasReturned(b))
    addFlags(a, b);
}

} // namespace

bool hasReturned(const Variables &variables) {
  const Value *flag = findVariable(variables, flow::returned);
  return flag && knownTruth(*flag) == true;
}

//===----------------------------------------------------------------------===//
// Variables that some paths lack, or do not need
//===----------------------------------------------------------------------===//

void Interpreter::bind(const std::string &name, const Value &value) {
  if (bindOutside(name, value))
    return;
  variable(name) = value;
  scope->variables.erase(flow::assigned(name));
}

void Interpreter::requireAssigned(const Scope &owner, const std::string &name) {
  const Value *flag = findVariable(owner.variables, flow::assigned(name));
  if (!flag || knownTruth(*flag) == true)
    return;
  doubtfulReads.emplace(&owner, name);
  Message message{ErrorKind::Name, "'" + escaped(name) +
                                       "' is read before it has been assigned"};
  if (const auto *host = flag->as<Host>())
    require(host->re, message);
  else
    raiseIf(*this, ~toCondition(*this, *flag), message);
}

bool Interpreter::isNeeded(const ast::Statement *after,
                           const std::string &name) {
  if (!after || callStack.empty() || flow::isFlow(name))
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

//===----------------------------------------------------------------------===//
// Exits
//===----------------------------------------------------------------------===//

void Interpreter::resume() {
  for (const char *flag : flow::flags)
    variable(flag) = Host::boolean(0);
  for (const char *name : {flow::result, flow::mayBreak, flow::mayContinue})
    scope->variables.erase(name);
}

void Interpreter::leaveFunction() {
  for (const char *flag : flow::flags)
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

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

Variables Interpreter::takePath(JoinPoint &point, size_t path, Variables start,
                                const Action &action) {
  const ast::Statement *after = joinsAfter;
  scope->variables = std::move(start);
  Heap::Path open(heap, scope->variables);
  if (!point.append(path, action))
    leaveFunction();
  dropUnneeded(after, scope->variables);
  return std::exchange(scope->variables, {});
}

void Interpreter::branch(const Value &condition, const Action &then,
                         const Action &otherwise) {
  if (std::optional<bool> known = knownTruth(condition))
    return *known ? then() : otherwise();
  std::unique_ptr<JoinPoint> point = JoinPoint::create(*this);
  point->beginBranch(condition);
  Variables before = std::move(scope->variables);
  llvm::SaveAndRestore deeper(branches, branches + 1);
  Variables first = takePath(*point, 0, before, then);
  Variables second = takePath(*point, 1, before, otherwise);
  alignVariables(first, second);
  // The members that an outer path of this function has set are among these.
  scope->variables = before;
  heap.align(*this, first, second);
  scope->variables = point->endBranch(before, first, second);
  joinAliases(*scope, {&first, &second});
  heap.settle(*this, scope->variables);
}

DataBranch Interpreter::openBranch(const Value &truth) {
  return {*this, scope->isPython ? branchLessons : nullptr, truth};
}

void Interpreter::run(const ast::If &statement) {
  DataBranch fork = openBranch(decide(evaluate(*statement.condition)));
  auto then = [&] { fork.take(true, [&] { execute(statement.then); }); };
  auto otherwise = [&] {
    fork.take(false, [&] { execute(statement.otherwise); });
  };
  if (!branchLessons || knownTruth(fork.truth()))
    return branch(fork.truth(), then, otherwise);
  auto reasons = [&] {
    std::set<std::string> all;
    for (const Value &value : llvm::make_second_range(scope->variables))
      if (const auto *unusable = value.as<Unusable>())
        all.insert(unusable->reason);
    for (const ObjectState &object : heap.objects)
      for (const auto &member : llvm::make_second_range(object.members))
        if (member.value && member.value->is<Unusable>())
          all.insert(member.value->as<Unusable>()->reason);
    return all;
  };
  std::set<std::string> lost = reasons();
  branch(fork.truth(), then, otherwise);
  for (const std::string &reason : reasons())
    if (!lost.contains(reason))
      fork.noteConflict(reason);
  if (scope->variables.contains(flow::result) && !callStack.empty()) {
    const std::string &name = callStack.back()->name;
    fork.noteConflict("the result of '" + name + "'");
    fork.noteConflict("'" + name + "' does not return");
  }
}

Value Interpreter::chooseSteps(const Expr &condition,
                               const std::function<Value()> &ifTrue,
                               const std::function<Value()> &ifFalse) {
  return chooseValue(*this, Host::boolean(condition), ifTrue, ifFalse);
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
  // A built-in's choice among the program's items is the program's branch.
  llvm::SaveAndRestore asProgram(scope->isPython, true);
  return pickItem(tuple->items(), env.guard(le(0, at))
                                      ? at
                                      : select(lt(at, 0), at + count, at));
}

} // namespace arrjit::frontend
