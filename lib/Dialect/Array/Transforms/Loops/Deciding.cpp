#include "Deciding.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

using enum ExprKind;
/// For some variables, others that have the same values and may have narrower
/// ranges.
using Narrowed = std::unordered_map<Expr, Expr>;

class Decider {
public:
  Decider(ShapeEnvironment &env, const Narrowed &narrowed)
      : env(env), narrowed(narrowed) {
    for (const Expr &each : llvm::make_first_range(narrowed))
      variables.insert(each);
  }

  Expr operator()(const Expr &expr) {
    if (expr.operands().empty() || !usesAny(expr, variables))
      return expr;
    if (auto found = known.find(expr); found != known.end())
      return found->second;
    ExprList operands;
    for (const Expr &operand : expr.operands())
      operands.push_back((*this)(operand));
    Expr folded = fold(Expr::get(expr.kind(), std::move(operands)));
    return known[expr] = folded;
  }

private:
  std::optional<bool> decide(const Expr &condition) {
    return env.decide(substitute(condition, narrowed));
  }

  Expr fold(const Expr &expr) {
    std::span<const Expr> x = expr.operands();
    if (!expr.isHost() || !expr.hasVariables())
      return expr;
    if (llvm::is_contained({Lt, AddOverflows, SubOverflows, MulOverflows},
                           expr.kind()))
      if (std::optional<bool> truth = decide(expr))
        return *truth;
    if (expr.kind() == Min || expr.kind() == Max)
      for (int least : {0, 1})
        if (decide(le(x[least], x[1 - least])) == true)
          return x[expr.kind() == Min ? least : 1 - least];
    return expr;
  }

  ShapeEnvironment &env;
  const Narrowed &narrowed;
  VariableSet variables;
  std::unordered_map<Expr, Expr> known;
};

class PathFolder {
public:
  explicit PathFolder(VariablePool &pool) : pool(pool) {}
  void visit(Block &block, const Narrowed &narrowed);

private:
  void learn(const Expr &condition, bool holds, Narrowed &narrowed);
  void learnOrder(const Expr &low, const Expr &high, bool isStrict,
                  Narrowed &narrowed);

  VariablePool &pool;
  /// The counters of the loops around the block.
  ExprList counters;
};

/// Bounds the innermost counter that the two sides have.
void PathFolder::learnOrder(const Expr &low, const Expr &high, bool isStrict,
                            Narrowed &narrowed) {
  Expr gap = high - low - isStrict;
  auto counter = llvm::find_if(llvm::reverse(counters), [&](const Expr &each) {
    return gap.uses(each);
  });
  if (counter == counters.rend())
    return;
  std::optional<Expr> slope = gap.coefficient(*counter);
  const Expr &current =
      narrowed.contains(*counter) ? narrowed[*counter] : *counter;
  const VariablePool::Range *range = pool.rangeOf(current);
  if (!range || !slope || !(slope->is(1) || slope->is(-1)) ||
      pool.env.decide(Expr::get(SubOverflows, {high, low})) != false)
    return;
  Expr rest = substitute(gap - *slope * *counter, narrowed),
       closer = pool.make();
  pool.limit(closer, slope->is(1) ? max(range->least, -rest) : range->least,
             slope->is(1) ? range->greatest : min(range->greatest, rest));
  narrowed[*counter] = closer;
}

void PathFolder::learn(const Expr &condition, bool holds, Narrowed &narrowed) {
  std::span<const Expr> x = condition.operands();
  ExprKind kind = condition.kind();
  if (!usesAny(condition, VariableSet(counters.begin(), counters.end())))
    return;
  if (kind == Lt) {
    learnOrder(x[!holds], x[holds], holds, narrowed);
  } else if (kind == Eq) {
    if (x[0].is(0))
      learn(x[1], !holds, narrowed);
    for (int low : {0, 1})
      if (holds || pool.env.guard(substitute(le(x[low], x[1 - low]), narrowed)))
        learnOrder(x[low], x[1 - low], !holds, narrowed);
  } else if (kind == (holds ? And : Or)) {
    for (const Expr &operand : x)
      learn(operand, holds, narrowed);
  } else if (kind == Select) {
    // `a and b` is `select(a, b, 0)`, and `a or b` is `select(a, 1, b)`.
    for (int side : {1, 2})
      if (const Expr &other = x[3 - side];
          other.constant() ? other.is(0) == holds
                           : other == x[0] && holds == (side == 1)) {
        learn(x[0], side == 1, narrowed);
        learn(x[side], holds, narrowed);
      }
  }
}

bool hasDoubts(Block &block) {
  return block
      .walk([](Operation *op) {
        bool wraps = false;
        if (isa<ReadOp, WriteOp, FetchOp>(op))
          forEachUse(op, [&](const Expr &expr) {
            if (expr.hasVariables())
              expr.walk(
                  [&](const Expr &part) { wraps |= part.kind() == Select; });
          });
        return wraps || isa<CheckOp>(op) ? WalkResult::interrupt()
                                         : WalkResult::advance();
      })
      .wasInterrupted();
}

void PathFolder::visit(Block &block, const Narrowed &narrowed) {
  Decider decider(pool.env, narrowed);
  for (Operation &step : block) {
    if (!isa<ForOp, WhileOp, IfOp>(step)) {
      if (!narrowed.empty())
        rewriteUses(&step, decider);
      continue;
    }
    auto loop = dyn_cast<ForOp>(step);
    auto branch = dyn_cast<IfOp>(step);
    if (branch)
      branch.setCondition(decider(branch.getCondition()));
    for (Region &region : step.getRegions()) {
      if (!hasDoubts(region.front()))
        continue;
      Narrowed closer = narrowed;
      if (branch)
        learn(branch.getCondition(), region.getRegionNumber() == 0, closer);
      if (loop) {
        learn(lt(loop.getLower(), loop.getUpper()), true, closer);
        counters.push_back(loop.getInduction());
      }
      visit(region.front(), closer);
      if (loop)
        counters.pop_back();
    }
  }
}

} // namespace

void foldDecided(ProgramOp program, ShapeEnvironment &env,
                 const VariableSet &variables) {
  Narrowed same;
  for (const Expr &each : variables)
    same.emplace(each, each);
  Decider decider(env, same);
  rewriteUses(program, decider);
}

void foldAlongPaths(ProgramOp program, VariablePool &pool) {
  PathFolder(pool).visit(*program.getBody(), {});
}

} // namespace arrjit::array::loops
