// `while i < n: ...; i += 1` is a counted loop.

#include "Counters.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// Without the marks that keep a sum from being taken apart, lest it wrap.
Expr unsealed(const Expr &expr) {
  return expr.rewrite([](const Expr &part) -> std::optional<Expr> {
    if (part.kind() == ExprKind::Max && part.operands()[0].is(INT64_MIN))
      return unsealed(part.operands()[1]);
    return std::nullopt;
  });
}

/// What is at least 0 just when a comparison holds.
std::optional<Expr> slackOf(const Expr &condition, bool holds = true) {
  std::span<const Expr> x = condition.operands();
  if (condition.kind() == ExprKind::Eq && x[0].is(0))
    return slackOf(x[1], !holds);
  if (condition.kind() != ExprKind::Lt)
    return std::nullopt;
  return unsealed(holds ? x[1] - x[0] - 1 : x[0] - x[1]);
}

std::unordered_map<Expr, Expr> valuesOf(AssignOp assign) {
  std::unordered_map<Expr, Expr> values;
  for (auto [target, value] :
       llvm::zip(assign.getVariables(), assign.getValues()))
    values.emplace(target, value);
  return values;
}

/// The loop's flag is set before it, and again by each iteration.
std::optional<Expr> countOf(WhileOp loop, AssignOp first, AssignOp last,
                            ShapeEnvironment &env) {
  constexpr int64_t largestStep = 1 << 20;
  std::unordered_map<Expr, Expr> initial = valuesOf(first),
                                 next = valuesOf(last);
  Expr flag = loop.getCondition();
  std::optional<Expr> slack = initial.contains(flag) && next.contains(flag)
                                  ? slackOf(next[flag])
                                  : std::nullopt;
  if (!slack)
    return std::nullopt;
  VariableSet inner = variablesSetUnder(loop);
  for (const Expr &counter : last.getVariables()) {
    std::optional<Expr> slope = slack->coefficient(counter);
    std::optional<int64_t> step = unsealed(next[counter] - counter).constant();
    if (!initial.contains(counter) || !step || !slope ||
        !(slope->is(1) || slope->is(-1)) || *step < -largestStep ||
        *step > largestStep || usesAny(*slack - *slope * counter, inner))
      continue;
    // The slack that the test before the loop has, and what each iteration
    // takes.
    int64_t loss = -*step * slope->immediate(0);
    Expr start = slack->replace(counter, initial[counter]) + loss;
    auto isSmall = [&](const Expr &expr) {
      return env.guard(lt(expr, int64_t{1} << 60)) &&
             env.guard(lt(-(int64_t{1} << 60), expr));
    };
    if (loss <= 0 || !isSmall(initial[counter]) ||
        !isSmall(slack->replace(counter, 0)))
      continue;
    if (slackOf(initial[flag]) == start ||
        (initial[flag].is(1) && env.guard(le(0, start))))
      return floorDiv(start, loss) + 1;
  }
  return std::nullopt;
}

bool raise(WhileOp loop, VariablePool &pool) {
  Block &body = *loop.getBody();
  auto first = dyn_cast_if_present<AssignOp>(loop->getPrevNode());
  auto last = body.empty() ? nullptr : dyn_cast<AssignOp>(body.back());
  std::optional<Expr> count =
      first && last ? countOf(loop, first, last, pool.env) : std::nullopt;
  if (!count)
    return false;
  // What one of the two assignments leaves out keeps its value.
  llvm::MapVector<Value, std::pair<Value, Value>> buffers;
  ExprList variables, initial, next;
  for (AssignOp assign : {first, last}) {
    for (auto [target, value] :
         llvm::zip(assign.getVariables(), assign.getValues())) {
      size_t position = llvm::find(variables, target) - variables.begin();
      if (position == variables.size())
        for (ExprList *list : {&variables, &initial, &next})
          list->push_back(target);
      (assign == first ? initial : next)[position] = value;
    }
    for (auto [reference, source] :
         llvm::zip(assign.getReferences(), assign.getSources())) {
      auto &[before, after] =
          buffers.try_emplace(reference, reference, reference).first->second;
      (assign == first ? before : after) = source;
    }
  }
  auto sources = llvm::make_second_range(buffers);
  OpBuilder at(loop);
  auto counted = ForOp::create(
      at, loop.getLoc(), pool.makeCounter(*count), Expr(0), *count, /*step=*/1,
      ArrayRef(variables), ArrayRef(initial), llvm::to_vector(buffers.keys()),
      llvm::to_vector(llvm::make_first_range(sources)), nullptr);
  counted.getBodyRegion().takeBody(loop.getBodyRegion());
  at.setInsertionPoint(last);
  NextOp::create(at, last.getLoc(), ArrayRef(next),
                 llvm::to_vector(llvm::make_second_range(sources)));
  last.erase();
  first.erase();
  loop.erase();
  return true;
}

/// An expression at the end of a block, with a select for each variable that
/// a branch sets.
Expr throughBranches(Expr expr, Block &block) {
  for (Operation &step : llvm::reverse(block)) {
    auto branch = dyn_cast<IfOp>(step);
    if (!branch)
      continue;
    std::unordered_map<Expr, Expr> sides[2], joined;
    for (auto [side, region] : llvm::zip(sides, branch->getRegions()))
      if (auto last = region.front().empty()
                          ? nullptr
                          : dyn_cast<AssignOp>(region.front().back()))
        side = valuesOf(last);
    for (const auto &[target, value] : sides[0])
      if (sides[1].contains(target) && expr.uses(target))
        joined[target] = select(
            branch.getCondition(),
            throughBranches(value, branch.getThenRegion().front()),
            throughBranches(sides[1][target], branch.getElseRegion().front()));
    expr = substitute(expr, joined);
  }
  return expr;
}

/// Follows each path through a loop's body, for one of its variables.
struct BoundSearch {
  /// Whether, on each path that goes on, the counter has moved by a constant
  /// towards a bound that one of the path's `facts` has tested.
  bool isBounded(const Expr &goesOn, const Expr &next, ExprList facts) {
    if (goesOn.is(0))
      return true;
    std::optional<Expr> fork;
    for (const Expr &each : {goesOn, next})
      each.walk([&](const Expr &part) {
        if (!fork && part.kind() == ExprKind::Select)
          fork = part;
      });
    if (fork)
      return --forks >= 0 && llvm::all_of(std::array{1, 2}, [&](int side) {
        Expr condition = fork->operands()[0];
        auto follow = [&](const Expr &expr) {
          return expr.replace(*fork, fork->operands()[side])
              .replace(condition, side == 1);
        };
        ExprList more = facts;
        more.push_back(side == 1 ? condition : negate(condition));
        return isBounded(follow(goesOn), follow(next), more);
      });
    std::optional<int64_t> step = unsealed(next - counter).constant();
    facts.push_back(goesOn);
    return step && *step != 0 && llvm::any_of(facts, [&](const Expr &fact) {
             std::optional<Expr> slack = slackOf(fact);
             int64_t slope = *step > 0 ? -1 : 1;
             return slack && !usesAny(*slack - slope * counter, changing);
           });
  }

  Expr counter;
  const VariableSet &changing;
  int forks = 16;
};

} // namespace

bool surelyEnds(WhileOp loop) {
  Block &body = *loop.getBody();
  auto last = body.empty() ? nullptr : dyn_cast<AssignOp>(body.back());
  if (!last)
    return false;
  std::unordered_map<Expr, Expr> next = valuesOf(last);
  VariableSet changing = variablesSetUnder(loop);
  Expr goesOn = throughBranches(substitute(loop.getCondition(), next), body);
  return llvm::any_of(last.getVariables(), [&](const Expr &counter) {
    return BoundSearch{counter, changing}.isBounded(
        goesOn, throughBranches(next[counter], body), {});
  });
}

bool raiseCountedLoops(ProgramOp program, VariablePool &pool) {
  SmallVector<WhileOp> loops;
  program.walk<WalkOrder::PreOrder>(
      [&](WhileOp loop) { loops.push_back(loop); });
  return llvm::count_if(loops,
                        [&](WhileOp loop) { return raise(loop, pool); }) > 0;
}

} // namespace arrjit::array::loops
