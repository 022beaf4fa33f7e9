#include "Counters.h"

#include "Deciding.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// Beyond this a range is of no use: see ShapeEnvironment::limit().
constexpr int64_t largestBound = int64_t{1} << 55;
/// The sides of branches that one question may visit.
constexpr int effortPerVariable = 256;

/// Bounds without variables.
struct Interval {
  Expr low, high;
};
using MaybeInterval = std::optional<Interval>;

MaybeInterval hull(const MaybeInterval &a, const MaybeInterval &b) {
  if (!a || !b)
    return std::nullopt;
  return Interval{min(a->low, b->low), max(a->high, b->high)};
}

MaybeInterval operator+(const MaybeInterval &a, const MaybeInterval &b) {
  if (!a || !b)
    return std::nullopt;
  return Interval{a->low + b->low, a->high + b->high};
}

/// What the `array.assign` at the end of a side gives a variable.
std::optional<Expr> valueFrom(Region &side, const Expr &variable) {
  Block &block = side.front();
  if (auto assign = block.empty() ? nullptr : dyn_cast<AssignOp>(block.back()))
    for (auto [target, value] :
         llvm::zip(assign.getVariables(), assign.getValues()))
      if (target == variable)
        return value;
  return std::nullopt;
}

class RangeFinder {
public:
  RangeFinder(ProgramOp program, ShapeEnvironment &env);
  /// Gives the variables that it has limited.
  VariableSet run();

private:
  MaybeInterval boundsOf(const Expr &expr);
  MaybeInterval excess(const Expr &expr, const Expr &base);
  MaybeInterval excessOfVariable(const Expr &variable, const Expr &base);
  MaybeInterval growth(ForOp loop, size_t position);
  void limit(const Expr &variable, const MaybeInterval &range);

  ProgramOp program;
  ShapeEnvironment &env;
  std::unordered_map<Expr, Operation *> setters;
  VariableSet limited, hadRanges;
  int effort = 0;
};

RangeFinder::RangeFinder(ProgramOp program, ShapeEnvironment &env)
    : program(program), env(env) {
  program.walk([&](Operation *op) {
    if (auto loop = dyn_cast<ForOp>(op))
      for (const Expr &carried : loop.getVariables())
        setters[carried] = op;
    if (auto assign = dyn_cast<AssignOp>(op);
        assign && isa<IfOp>(op->getParentOp()))
      for (const Expr &joined : assign.getVariables())
        setters[joined] = op->getParentOp();
  });
  for (const ShapeEnvironment::Range &range : env.state().ranges)
    hadRanges.insert(range.variable);
}

MaybeInterval RangeFinder::boundsOf(const Expr &expr) {
  std::optional<Expr> high = env.upperBound(expr, 0);
  std::optional<Expr> negated = high ? env.upperBound(-expr, 0) : std::nullopt;
  return negated ? MaybeInterval({-*negated, *high}) : std::nullopt;
}

/// Bounds on `expr - base`, where `expr` is `base` after some steps.
MaybeInterval RangeFinder::excess(const Expr &expr, const Expr &base) {
  if (--effort < 0)
    return std::nullopt;
  if (expr == base)
    return Interval{0, 0};
  // This only keeps a sum from being taken apart.
  if (expr.kind() == ExprKind::Max && expr.operands()[0].is(INT64_MIN))
    return excess(expr.operands()[1], base);
  if (expr.kind() == ExprKind::Select)
    return hull(excess(expr.operands()[1], base),
                excess(expr.operands()[2], base));
  if (expr.kind() == ExprKind::Variable)
    return excessOfVariable(expr, base);
  if (expr.kind() != ExprKind::Add)
    return std::nullopt;
  for (const Expr &summand : expr.operands())
    if (MaybeInterval before = excess(summand, base))
      return before + boundsOf(expr - summand);
  return std::nullopt;
}

MaybeInterval RangeFinder::excessOfVariable(const Expr &variable,
                                            const Expr &base) {
  auto setter = setters.find(variable);
  if (setter == setters.end() ||
      !setters.at(base)->isProperAncestor(setter->second))
    return std::nullopt;
  if (auto loop = dyn_cast<ForOp>(setter->second)) {
    size_t position =
        llvm::find(loop.getVariables(), variable) - loop.getVariables().begin();
    const Expr &initial = loop.getInitialValues()[position];
    MaybeInterval before =
        initial == variable ? std::nullopt : excess(initial, base);
    return before ? before + growth(loop, position) : std::nullopt;
  }
  std::optional<Expr> a = valueFrom(setter->second->getRegion(0), variable),
                      b = valueFrom(setter->second->getRegion(1), variable);
  return a && b ? hull(excess(*a, base), excess(*b, base)) : std::nullopt;
}

/// How far a carried variable gets from its initial value.
MaybeInterval RangeFinder::growth(ForOp loop, size_t position) {
  MaybeInterval step = excess(loop.getNext().getValues()[position],
                              loop.getVariables()[position]);
  MaybeInterval trips = step ? boundsOf(tripCount(loop)) : std::nullopt;
  if (!trips)
    return std::nullopt;
  Expr times = max(trips->high, 0);
  Interval most{min(step->low, 0), max(step->high, 0)};
  for (const Expr &side : {most.low, most.high})
    if (!env.guard(negate(Expr::get(ExprKind::MulOverflows, {side, times}))) ||
        !env.guard(both(lt(-largestBound, side * times),
                        lt(side * times, largestBound))))
      return std::nullopt;
  return Interval{most.low * times, most.high * times};
}

void RangeFinder::limit(const Expr &variable, const MaybeInterval &range) {
  if (range && !hadRanges.contains(variable) &&
      env.guard(
          both(lt(-largestBound, range->low), lt(range->high, largestBound)))) {
    env.limit(variable, range->low, range->high);
    limited.insert(variable);
  }
}

VariableSet RangeFinder::run() {
  program.walk([&](Operation *op, const WalkStage &stage) {
    auto loop = dyn_cast<ForOp>(op);
    if (loop && stage.isBeforeAllRegions())
      for (auto [position, carried, initial] :
           llvm::enumerate(loop.getVariables(), loop.getInitialValues())) {
        effort = effortPerVariable;
        if (MaybeInterval steps =
                initial == carried ? std::nullopt : growth(loop, position))
          limit(carried, boundsOf(initial) + steps);
      }
    auto branch = dyn_cast<IfOp>(op);
    if (!branch || !stage.isAfterAllRegions() ||
        branch.getThenRegion().front().empty())
      return;
    if (auto assign = dyn_cast<AssignOp>(branch.getThenRegion().front().back()))
      for (auto [joined, value] :
           llvm::zip(assign.getVariables(), assign.getValues()))
        if (std::optional<Expr> other =
                valueFrom(branch.getElseRegion(), joined);
            other && (usesAny(value, limited) || usesAny(*other, limited)))
          limit(joined, hull(boundsOf(value), boundsOf(*other)));
  });
  return limited;
}

/// Writes the loop's induction variables in terms of its counter. Only one with
/// a range is sure not to wrap.
void substituteInductions(ForOp loop, ProgramOp program, ShapeEnvironment &env,
                          VariableSet &limited) {
  if (loop.getCondition() || loop.getStep() != 1)
    return;
  VariableSet inner = variablesSetUnder(loop);
  std::unordered_map<Expr, Expr> within, after;
  for (auto [carried, initial, next] :
       llvm::zip(loop.getVariables(), loop.getInitialValues(),
                 loop.getNext().getValues())) {
    Expr step = next - carried;
    if (!limited.contains(carried) || usesAny(step, inner))
      continue;
    Expr count = tripCount(loop);
    within.emplace(carried,
                   initial + step * (loop.getInduction() - loop.getLower()));
    after.emplace(carried,
                  initial +
                      step * (env.guard(le(0, count)) ? count : max(count, 0)));
  }
  if (within.empty())
    return;
  dropCarried(loop,
              [&](const Expr &carried) { return within.contains(carried); });
  rewriteUses(loop, [&](const Expr &expr) { return substitute(expr, within); });
  for (const ShapeEnvironment::Range &range : env.state().ranges)
    if (inner.contains(range.variable))
      env.limit(range.variable, substitute(range.least, within),
                substitute(range.greatest, within));
  replaceVariables(program, env, after);
  limited.insert(loop.getInduction());
}

} // namespace

void dropCarried(ForOp loop, function_ref<bool(const Expr &)> drops) {
  ExprList variables, initial, next;
  for (auto [carried, first, later] :
       llvm::zip(loop.getVariables(), loop.getInitialValues(),
                 loop.getNext().getValues())) {
    if (drops(carried))
      continue;
    variables.push_back(carried);
    initial.push_back(first);
    next.push_back(later);
  }
  loop.setVariables(variables);
  loop.setInitialValues(initial);
  loop.getNext().setValues(next);
}

void replaceVariables(ProgramOp program, ShapeEnvironment &env,
                      const std::unordered_map<Expr, Expr> &values) {
  auto replace = [&](const Expr &expr) { return substitute(expr, values); };
  rewriteUses(program, replace);
  for (const ShapeEnvironment::Range &range : env.state().ranges)
    env.limit(range.variable, replace(range.least), replace(range.greatest));
}

void simplifyCounters(ProgramOp program, ShapeEnvironment &env) {
  VariableSet limited = RangeFinder(program, env).run();
  if (limited.empty())
    return;
  program.walk(
      [&](ForOp loop) { substituteInductions(loop, program, env, limited); });
  // This forgets the questions that had no answer before.
  storeEnvironment(program, env);
  env = loadEnvironment(program);
  foldDecided(program, env, limited);
}

} // namespace arrjit::array::loops
