// The front end gives every path a value for every variable, and carries flags
// for `break`, `raise` and the types of numbers. Most of these turn out to be
// constant or unused, and would hide that a loop's iterations are independent.

#include "Counters.h"
#include "Deciding.h"
#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Array/Transforms/Rewrites.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_SIMPLIFYSTEPS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace loops {
namespace {

/// Each round sees what the last has uncovered, such as one more loop's flag.
constexpr int maxRounds = 8;

AssignOp lastAssign(Region &region) {
  Block &block = region.front();
  return block.empty() ? nullptr : dyn_cast<AssignOp>(block.back());
}

/// Its first step with an effect, if that is a check that always fails.
CheckOp failureOf(Region &side) {
  for (Operation &op : side.front())
    if (!wouldOpBeTriviallyDead(&op)) {
      auto check = dyn_cast<CheckOp>(op);
      return check && check.getCondition().is(0) ? check : nullptr;
    }
  return nullptr;
}

class Simplifier {
public:
  Simplifier(ProgramOp program, ShapeEnvironment &env)
      : program(program), env(env) {}

  /// Each says whether it has changed anything.
  bool foldConstants();
  bool removeDeadVariables();

private:
  void fold(Block &block);
  void fold(IfOp branch);
  void fold(ForOp loop);
  void takeSide(IfOp branch, Region &side);
  VariableSet findLiveVariables();

  ProgramOp program;
  ShapeEnvironment &env;
  /// The variables that have gone, with their values.
  std::unordered_map<Expr, Expr> values;
  bool changed = false;
};

void Simplifier::takeSide(IfOp branch, Region &side) {
  // A variable that only the other side sets may still be passed on.
  for (Region &each : branch->getRegions())
    if (AssignOp assign = lastAssign(each))
      for (const Expr &joined : assign.getVariables())
        values[joined] = 0;
  if (AssignOp assign = lastAssign(side)) {
    for (auto [joined, value] :
         llvm::zip(assign.getVariables(), assign.getValues()))
      values[joined] = substitute(value, values);
    SmallVector<Value> references(assign.getReferences()),
        sources(assign.getSources());
    assign.erase();
    for (auto [reference, source] : llvm::zip(references, sources))
      reference.replaceAllUsesWith(source);
  }
  branch->getBlock()->getOperations().splice(branch->getIterator(),
                                             side.front().getOperations());
  branch.erase();
  changed = true;
}

void Simplifier::fold(IfOp branch) {
  Expr condition = branch.getCondition();
  if (condition.constant())
    return takeSide(branch, branch->getRegion(condition.is(0)));
  if (!branch->getParentOfType<ForOp>() && !branch->getParentOfType<WhileOp>())
    return;
  for (unsigned failing : {0, 1}) {
    CheckOp check = failureOf(branch->getRegion(failing));
    if (!check)
      continue;
    Expr truth = negate(negate(condition));
    check.setCondition(failing == 0 ? negate(condition) : truth);
    check->moveBefore(branch);
    // What follows knows the outcome. Extents must stay as earlier steps have
    // them.
    auto decide = [&](const Expr &expr) {
      return expr.replace(truth, failing).replace(negate(truth), 1 - failing);
    };
    for (Operation *later = branch->getNextNode(); later;
         later = later->getNextNode()) {
      if (auto other = dyn_cast<IfOp>(later))
        other.setCondition(decide(other.getCondition()));
      else if (isa<AssignOp, NextOp>(later))
        rewriteUses(later, decide);
    }
    return takeSide(branch, branch->getRegion(1 - failing));
  }
}

void Simplifier::fold(ForOp loop) {
  std::unordered_map<Expr, Expr> constants;
  for (auto [carried, initial, next] :
       llvm::zip(loop.getVariables(), loop.getInitialValues(),
                 loop.getNext().getValues()))
    if (initial != carried && next.replace(carried, initial) == initial)
      constants.emplace(carried, substitute(initial, values));
  if (loop.getCondition() == 1)
    loop.removeConditionAttr();
  if (constants.empty())
    return;
  dropCarried(loop,
              [&](const Expr &carried) { return constants.contains(carried); });
  values.merge(constants);
  changed = true;
}

void Simplifier::fold(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto check = dyn_cast<CheckOp>(op); check && check.getCondition().is(1))
      check.erase();
    else if (isa<ForOp, WhileOp, IfOp>(op)) {
      for (Region &region : op.getRegions())
        fold(region.front());
      if (auto branch = dyn_cast<IfOp>(op))
        fold(branch);
      else if (auto loop = dyn_cast<ForOp>(op))
        fold(loop);
    }
  }
}

bool Simplifier::foldConstants() {
  fold(*program.getBody());
  // One value may name a variable that went after it.
  for (bool isOpen = true; std::exchange(isOpen, false);)
    for (auto &[gone, value] : values)
      if (Expr closed = substitute(value, values); closed != value) {
        value = closed;
        isOpen = true;
      }
  if (!values.empty())
    replaceVariables(program, env, std::exchange(values, {}));
  return std::exchange(changed, false);
}

VariableSet Simplifier::findLiveVariables() {
  VariableSet live;
  std::unordered_map<Expr, VariableSet> sources;
  auto flow = [&](ArrayRef<Expr> targets, ArrayRef<Expr> given) {
    for (auto [target, value] : llvm::zip(targets, given))
      addVariables(value, sources[target]);
  };
  program.walk([&](Operation *op) {
    if (auto assign = dyn_cast<AssignOp>(op)) {
      flow(assign.getVariables(), assign.getValues());
    } else if (auto loop = dyn_cast<ForOp>(op)) {
      flow(loop.getVariables(), loop.getInitialValues());
      flow(loop.getVariables(), loop.getNext().getValues());
      for (const Expr &expr :
           {loop.getLower(), loop.getUpper(), loop.getCondition().value_or(1)})
        addVariables(expr, live);
    } else if (!isa<NextOp>(op)) {
      forEachUse(op, [&](const Expr &expr) { addVariables(expr, live); });
    }
  });
  for (const ShapeEnvironment::Range &range : env.state().ranges)
    flow({range.variable, range.variable}, {range.least, range.greatest});
  for (ExprList pending(live.begin(), live.end()); !pending.empty();) {
    Expr next = pending.back();
    pending.pop_back();
    for (const Expr &source : sources[next])
      if (live.insert(source).second)
        pending.push_back(source);
  }
  return live;
}

bool Simplifier::removeDeadVariables() {
  VariableSet live = findLiveVariables();
  auto isDead = [&](const Expr &each) {
    return !live.contains(each) && (changed = true);
  };
  program.walk([&](Operation *op) {
    if (auto loop = dyn_cast<ForOp>(op)) {
      dropCarried(loop, isDead);
    } else if (auto fetch = dyn_cast<FetchOp>(op)) {
      if (isDead(variable(fetch.getVariable())))
        fetch.erase();
    } else if (auto assign = dyn_cast<AssignOp>(op)) {
      ExprList variables, given;
      for (auto [target, value] :
           llvm::zip(assign.getVariables(), assign.getValues()))
        if (!isDead(target)) {
          variables.push_back(target);
          given.push_back(value);
        }
      assign.setVariables(variables);
      assign.setValues(given);
      if (variables.empty() && assign.getReferences().empty())
        assign.erase();
    } else if (isa<IfOp>(op) &&
               llvm::all_of(op->getRegions(), [](Region &side) {
                 return side.front().empty();
               })) {
      op->erase();
      changed = true;
    }
  });
  return std::exchange(changed, false);
}

void simplify(ProgramOp program, ShapeEnvironment &env) {
  Simplifier simplifier(program, env);
  for (int round = 0; round < maxRounds; ++round) {
    bool hasFolded = simplifier.foldConstants();
    if (!simplifier.removeDeadVariables() && !hasFolded)
      return;
  }
}

} // namespace
} // namespace loops

namespace {

struct SimplifySteps : impl::SimplifyStepsBase<SimplifySteps> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    if (llvm::none_of(stepBlocks(program), [](Block *block) {
          return isa<ForOp, WhileOp>(block->getParentOp());
        }))
      return;
    loops::simplify(program, env);
    loops::simplifyCounters(program, env);
    // An inner loop's bound may be an outer one's count, which needs its range
    // first.
    while (true) {
      VariablePool pool(env, unusedVariable(program, env));
      if (!loops::raiseCountedLoops(program, pool))
        break;
      renumberVariables(program, env);
      loops::simplify(program, env);
      loops::simplifyCounters(program, env);
    }
    ShapeEnvironment::State state = env.state();
    VariablePool pool(env, unusedVariable(program, env));
    loops::foldAlongPaths(program, pool);
    // The narrower ranges were only for that.
    state.guards = env.guards();
    program.setEnvironmentAttr(EnvironmentAttr::get(&getContext(), state));
    env = loadEnvironment(program);
    loops::simplify(program, env);
  }
};

} // namespace
} // namespace arrjit::array
