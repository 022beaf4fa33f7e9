// Writes a loop that only the run can count. Unrolling.cpp decides which do.
//
// A variable's form at the top of the loop must suit its values before the loop
// and after the body, so the body is written in rounds until the forms settle.
// In the first round a variable has only its initial form, such as None, which
// may not suit a path that only later iterations take, as under `if i > 0`. So
// that round skips such paths, as conditional constant propagation does.

#include "Aliases.h"
#include "Core/Numbers.h"
#include "Core/Operators.h"
#include "Core/Unions.h"
#include "Interpreter.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

bool anyJoin(const Joins &joins, bool (Join::*test)() const) {
  return llvm::any_of(llvm::make_second_range(joins), std::mem_fn(test));
}

bool changesArrayType(const Value &before, const Value &after) {
  const Tuple *first = before.as<Tuple>(), *later = after.as<Tuple>();
  if (first && later)
    return llvm::any_of(
        llvm::zip(first->items(), later->items()), [](const auto &pair) {
          return changesArrayType(std::get<0>(pair), std::get<1>(pair));
        });
  return typeOf(before) && typeOf(after) && !isSingle(after) &&
         (typeOf(before)->dtype != typeOf(after)->dtype ||
          shapeOf(before).size() != shapeOf(after).size());
}

/// Whether a variable ends an iteration as an array of another dtype or rank.
bool changesArrayType(const Joins &inputs, const Variables &before,
                      const Variables &after) {
  return llvm::any_of(llvm::make_first_range(inputs), [&](const auto &name) {
    const Value *first = findVariable(before, name),
                *later = findVariable(after, name);
    return first && later && changesArrayType(*first, *later);
  });
}

/// What the body sets, and never reads from an earlier iteration.
Joins outputsOf(JoinPoint &point, const Joins &inputs, const Variables &before,
                const Variables &after) {
  Joins outputs;
  for (const auto &[name, value] : after) {
    if (inputs.contains(name) || name == flow::skipping ||
        name == flow::leaving)
      continue;
    if (const Value *old = findVariable(before, name))
      outputs.try_emplace(name, point, *old).first->second.add(value);
    else
      outputs.try_emplace(name, point, value).first->second.escape();
  }
  return outputs;
}

} // namespace

struct Interpreter::OpenLoop {
  std::unique_ptr<JoinPoint> point;
  /// The names that the loop assigns.
  std::vector<std::string> assigned;
  Joins inputs;
  /// The variables before the loop, and at the top and the end of its body.
  Variables before, head, after;
  /// The truth value of going on after an iteration.
  Value again;
  /// Whether its test, if that is reached, is always true.
  bool isEndless = false;
  /// Whether this round follows just the first iteration's paths, and whether
  /// it has skipped any other.
  bool isOptimistic = false, hasSkipped = false;
  /// Objects from this number on are its own.
  size_t firstObject = 0;
};

std::optional<bool> Interpreter::decideOptimistically(Expr condition) {
  std::vector<OpenLoop *> asked;
  for (OpenLoop *open : llvm::reverse(openLoops)) {
    Expr first = open->isOptimistic ? open->point->inFirstIteration(condition)
                                    : condition;
    if (std::exchange(condition, first) != first)
      asked.push_back(open);
    // No guard is needed, since the round's code is thrown away.
    if (std::optional<int64_t> truth = env.peek(condition);
        truth && !asked.empty()) {
      for (OpenLoop *each : asked)
        each->hasSkipped = true;
      return *truth != 0;
    }
  }
  return std::nullopt;
}

void Interpreter::noteUnboundName(const std::string &name) {
  if (llvm::any_of(openLoops, std::mem_fn(&OpenLoop::hasSkipped)))
    throw PathEnded(); // A path that was skipped may assign it.
  if (llvm::any_of(openLoops, [&](const OpenLoop *open) {
        return llvm::is_contained(open->assigned, name);
      }))
    askForUnrolling();
}

/// Returns whether another round is needed.
bool Interpreter::writeBody(const Loop &loop, OpenLoop &open) {
  scope->variables = open.point->beginBody(open.inputs);
  joinAliases(*scope, {&open.head});
  open.head = scope->variables;
  open.again = Host::boolean(0);
  std::set<std::string> missedOutside = std::exchange(heap.missed, {});
  llvm::scope_exit merged([&] { heap.missed.merge(missedOutside); });
  open.after = takePath(*open.point, 0, open.head, [&] {
    resume();
    loop.iteration(loop.test ? Value() : open.point->counter());
    endIteration();
    open.isOptimistic = false;
    Value leaving = variable(flow::leaving);
    if (!loop.test) {
      open.again = applyOperator(*this, ast::UnaryOp::Not, leaving);
      return;
    }
    open.again = choose(
        leaving, [] { return Host::boolean(0); },
        [&] {
          Value truth = loop.test();
          open.isEndless &= knownTruth(truth) == true;
          return truth;
        });
  });
  open.isOptimistic = false;

  bool returns = hasReturned(open.after);
  for (const std::string &name : llvm::make_first_range(open.inputs)) {
    if (returns && !Heap::isMember(name))
      open.after.erase(name);
    else if (flow::isAssignedFlag(name))
      open.after.try_emplace(name, Host::boolean(1));
  }
  scope->variables = open.head;
  bool changed = joinAliases(*scope, {&open.head, &open.after});
  open.head = scope->variables;
  changed |= carryMembers(open);
  for (auto &[name, join] : open.inputs)
    if (const Value *value = findVariable(open.after, name))
      changed |= join.add(*value);
  changed |= open.point->endBody(open.again);
  return std::exchange(open.hasSkipped, false) || carryNewVariables(open) ||
         changed;
}

/// A member that the body stores is carried like a variable, if an iteration
/// may see what was there before. Returns whether there is a new one.
bool Interpreter::carryMembers(OpenLoop &open) {
  std::erase_if(open.after, [&](const auto &each) {
    if (!Heap::isMember(each.first))
      return false;
    const ObjectState &owner = heap.ownerOf(each.first);
    return owner.number >= open.firstObject && !owner.isOuter();
  });
  size_t count = open.inputs.size();
  for (const std::string &name : llvm::make_first_range(open.after)) {
    if (!Heap::isMember(name) || open.inputs.contains(name) ||
        (!heap.missed.contains(name) &&
         heap.ownerOf(name).kind != ObjectState::Kind::Class))
      continue;
    Value first = open.before[name] = heap.valueBefore(*this, name);
    open.inputs.try_emplace(name, *open.point, first)
        .first->second.expectChange();
  }
  return open.inputs.size() != count;
}

/// A variable that the loop is the first to assign is carried too, if an
/// iteration may read it or end without having assigned it. Returns whether
/// there is any.
bool Interpreter::carryNewVariables(OpenLoop &open) {
  size_t count = open.inputs.size();
  for (const auto &[name, value] : open.after) {
    std::string flag = flow::assigned(name);
    const Value *isAssigned = findVariable(open.after, flag);
    if (flow::isFlow(name) || open.inputs.contains(name) ||
        !((isAssigned && knownTruth(*isAssigned) != true) ||
          doubtfulReads.contains({scope, name})))
      continue;
    open.inputs.try_emplace(name, *open.point, value).first->second.escape();
    open.inputs
        .try_emplace(flag, *open.point, open.before[flag] = Host::boolean(0))
        .first->second.expectChange();
  }
  return open.inputs.size() != count;
}

void Interpreter::closeLoop(OpenLoop &open, const Value &entered) {
  auto isEntered = [&] {
    const auto *host = entered.as<Host>();
    return host ? env.guard(host->re) : knownTruth(entered) == true;
  };
  // What only an iteration sets has no value if there is none.
  for (const std::string &name : llvm::make_first_range(open.after))
    if (!flow::isFlow(name) && !open.inputs.contains(name) && !isEntered()) {
      open.before[flow::assigned(name)] = Host::boolean(0);
      open.after[flow::assigned(name)] = Host::boolean(1);
    }
  for (const std::string &name : llvm::make_first_range(open.after))
    if (Heap::isMember(name) && !open.inputs.contains(name) && !isEntered())
      open.before[name] = heap.valueBefore(*this, name);
  Joins outputs = outputsOf(*open.point, open.inputs, open.before, open.after);
  scope->variables = open.point->endLoop(open.inputs, outputs, open.before,
                                         open.after, open.again);
  joinAliases(*scope, {&open.before, &open.after});
  // A loop that is sure to be entered leaves only an iteration's types.
  for (auto &[name, value] : scope->variables)
    if (const Value *last = findVariable(open.after, name);
        last && holdsUnion(value) && isEntered())
      value = narrowedTo(*this, value, *last);
  if (open.isEndless && !scope->variables.contains(flow::mayBreak))
    variable(flow::returned) = Host::boolean(1);
  heap.settle(*this, scope->variables);
  endLoop();
}

bool Interpreter::writeLoop(const Loop &loop, int64_t done, Value entered,
                            bool mayPeel) {
  OpenLoop open{JoinPoint::create(*this), ast::assignedNames({joinsAfter})};
  Variables outside = scope->variables;
  if (loop.test) {
    open.point->beginWhile(entered);
    open.isEndless = knownTruth(entered) == true;
  } else {
    Slice range =
        loop.range ? *loop.range
                   : Slice(Host::integer(done),
                           Host::integer(loop.count.value()), Host::integer(1));
    range.isVouched = loop.isVouched;
    entered = open.point->beginFor(range);
  }
  open.firstObject = heap.objects.size();
  open.before = scope->variables;

  dropUnneeded(joinsAfter, open.before);
  open.head = open.before;
  // The flags are clear whenever the body starts.
  for (const auto &[name, value] : open.before)
    if (!llvm::is_contained(flow::flags, name))
      open.inputs.try_emplace(name, *open.point, value);
  for (const std::string &name : open.assigned)
    if (auto found = open.inputs.find(name); found != open.inputs.end()) {
      found->second.expectChange();
      open.isOptimistic = true;
    }

  openLoops.push_back(&open);
  llvm::SaveAndRestore deeper(speculation.loopDepth, speculation.loopDepth + 1);
  llvm::scope_exit closed([&] { openLoops.pop_back(); });
  for (bool changed = true; changed;) {
    changed = writeBody(loop, open);
    if (mayPeel && anyJoin(open.inputs, &Join::hasConflict))
      return false;
    if (done == 0 && !loop.isStripped && !builder.inElementCode() &&
        changesArrayType(open.inputs, open.before, open.after))
      return false;
  }
  if (mayPeel && anyJoin(open.inputs, &Join::isWidenedByFirst))
    return false;
  std::optional<int64_t> strip =
      loop.isStripped ? std::nullopt : open.point->stripLength();
  if (!strip) {
    closeLoop(open, entered);
    return true;
  }
  scope->variables = std::move(outside);
  writeInStrips(loop, done, entered, *strip);
  return true;
}

/// A loop that allocates cannot become native code, so an outer loop makes room
/// in the lists for each strip of iterations, and an inner one runs those.
void Interpreter::writeInStrips(const Loop &loop, int64_t done,
                                const Value &entered, int64_t length) {
  const std::string ended = "<ended " + std::to_string(depth) + ">";
  auto leave = [&] {
    variable(ended) = Host::boolean(1);
    run(ast::Break{});
  };
  auto iterate = [&](const Value &position) {
    loop.iteration(position);
    endIteration();
    if (scope->variables.contains(flow::mayBreak))
      variable(ended) = variable(flow::leaving);
    if (loop.test)
      unless(flow::leaving, [&] { branch(loop.test(), [] {}, leave); });
  };
  auto runStrip = [&](const Value &number) {
    Expr first = loop.test ? 0 : done + length * number.as<Host>()->re;
    writeLoop(
        {.iteration =
             [&](const Value &offset) {
               iterate(Host::integer(first + offset.as<Host>()->re));
             },
         .count = loop.test ? length : max(min(*loop.count - first, length), 1),
         .isStripped = true},
        0, Host::boolean(1), /*mayPeel=*/false);
    unless(flow::leaving,
           [&] { branch(Value(variable(ended)), leave, [] {}); });
  };
  Loop strips{.iteration = runStrip, .isStripped = true};
  if (loop.test)
    strips.test = [] { return Host::boolean(1); };
  else
    strips.count = floorDiv(max(*loop.count, done) - done - 1, length) + 1;
  variable(ended) = Host::boolean(0);
  writeLoop(strips, 0, entered, /*mayPeel=*/false);
  scope->variables.erase(ended);
}

} // namespace arrjit::frontend
