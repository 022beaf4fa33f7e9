#include "arrjit/Dialect/Array/Analysis/Variables.h"

#include "arrjit/Dialect/Kernel/IR/Subscripts.h"

using namespace mlir;

namespace arrjit::array {
namespace {

/// The attributes that name what an op sets, and not what it computes.
bool namesTargets(StringRef attribute) {
  return attribute == "variables" || attribute == "induction";
}

/// A carried variable that has no initial value is listed as its own.
bool isUnset(Operation *op, StringRef attribute, size_t position,
             const Expr &expr) {
  auto loop = dyn_cast<ForOp>(op);
  return loop && attribute == "initial_values" &&
         loop.getVariables()[position] == expr;
}

ExprList rewriteAll(ArrayRef<Expr> exprs, ExprRewrite rewrite) {
  ExprList rewritten;
  for (const Expr &expr : exprs)
    rewritten.push_back(rewrite(expr));
  return rewritten;
}

void rewriteAttribute(Operation *op, StringAttr name, ExprRewrite rewrite) {
  MLIRContext *context = op->getContext();
  Attribute attribute = op->getAttr(name);
  if (auto single = dyn_cast_if_present<kernel::ExprAttr>(attribute)) {
    if (Expr expr = rewrite(single.getValue()); expr != single.getValue())
      op->setAttr(name, kernel::ExprAttr::get(context, expr));
  } else if (auto list = dyn_cast_if_present<kernel::ExprListAttr>(attribute)) {
    ExprList exprs = list.getValue().vec();
    for (auto [position, expr] : llvm::enumerate(exprs))
      if (!isUnset(op, name, position, expr))
        expr = rewrite(expr);
    if (!llvm::equal(exprs, list.getValue()))
      op->setAttr(name, kernel::ExprListAttr::get(context, exprs));
  } else if (auto layout = dyn_cast_if_present<kernel::LayoutAttr>(attribute)) {
    const kernel::Layout &old = layout.getValue();
    kernel::Layout changed{rewriteAll(old.shape, rewrite), rewrite(old.offset)};
    if (changed.shape != old.shape || changed.offset != old.offset)
      op->setAttr(name, kernel::LayoutAttr::get(context, changed));
  }
}

void rewriteOwn(Operation *op, ExprRewrite rewrite) {
  if (!isa<ArrayDialect, kernel::KernelDialect>(op->getDialect()))
    return;
  for (StringAttr name : op->getName().getAttributeNames())
    if (!namesTargets(name))
      rewriteAttribute(op, name, rewrite);
  for (Value result : op->getResults())
    if (auto type = dyn_cast<ArrayType>(result.getType()))
      if (ExprList shape = rewriteAll(type.getShape(), rewrite);
          !llvm::equal(shape, type.getShape()))
        result.setType(ArrayType::get(type.getElementType(), shape));
}

} // namespace

VariableSet variablesSetUnder(Operation *root) {
  VariableSet variables;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto fetch = dyn_cast<FetchOp>(op)) {
      variables.insert(variable(fetch.getVariable()));
    } else if (auto assign = dyn_cast<AssignOp>(op)) {
      variables.insert(assign.getVariables().begin(),
                       assign.getVariables().end());
    } else if (auto loop = dyn_cast<ForOp>(op)) {
      variables.insert(loop.getInduction());
      variables.insert(loop.getVariables().begin(), loop.getVariables().end());
    }
    return isa<MapOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return variables;
}

void addVariables(const Expr &expr, VariableSet &variables) {
  if (expr.hasVariables())
    expr.walk([&](const Expr &part) {
      if (part.kind() == ExprKind::Variable)
        variables.insert(part);
    });
}

VariableSet variablesUsedUnder(Operation *root) {
  VariableSet variables;
  root->walk([&](Operation *op) {
    forEachUse(op, [&](const Expr &expr) { addVariables(expr, variables); });
  });
  return variables;
}

bool usesAny(const Expr &expr, const VariableSet &variables) {
  bool uses = false;
  if (expr.hasVariables() && !variables.empty())
    expr.walk([&](const Expr &part) {
      uses |= part.kind() == ExprKind::Variable && variables.contains(part);
    });
  return uses;
}

bool usesAny(Operation *root, const VariableSet &variables) {
  return !variables.empty() &&
         llvm::any_of(variablesUsedUnder(root), [&](const Expr &used) {
           return variables.contains(used);
         });
}

void forEachUse(Operation *op, function_ref<void(const Expr &)> visit) {
  rewriteOwn(op, [&](const Expr &expr) {
    visit(expr);
    return expr;
  });
}

void rewriteUses(Operation *root, ExprRewrite rewrite) {
  root->walk([&](Operation *op) {
    bool changed = false;
    rewriteOwn(op, [&](const Expr &expr) {
      Expr rewritten = rewrite(expr);
      changed |= rewritten != expr;
      return rewritten;
    });
    // The offset must be just what the subscripts give.
    if (auto subscripts = changed ? kernel::Subscripts::of(op) : std::nullopt)
      subscripts->setOn(op);
  });
}

Expr substitute(const Expr &expr,
                const std::unordered_map<Expr, Expr> &values) {
  return expr.rewrite([&](const Expr &part) -> std::optional<Expr> {
    if (auto found = values.find(part); found != values.end())
      return found->second;
    return part.hasVariables() ? std::nullopt : std::optional(part);
  });
}

Expr tripCount(ForOp loop) {
  return ceilDiv(loop.getUpper() - loop.getLower(),
                 static_cast<int64_t>(loop.getStep()));
}

VariablePool::VariablePool(ShapeEnvironment &env, unsigned first)
    : env(env), next(first) {
  ShapeEnvironment::State state = env.state();
  for (const Range &range : state.ranges)
    ranges.emplace(range.variable, range);
  estimates.insert(state.estimates.begin(), state.estimates.end());
}

Expr VariablePool::make() { return variable(next++); }

Expr VariablePool::makeCounter(const Expr &count) {
  Expr middle = estimate(floorDiv(count, 2));
  Expr counter = env.variable(next++, middle);
  estimates.emplace(counter, middle);
  limit(counter, 0, count - 1);
  return counter;
}

void VariablePool::limit(const Expr &variable, const Expr &least,
                         const Expr &greatest) {
  env.limit(variable, least, greatest);
  ranges.insert_or_assign(variable, Range{variable, least, greatest});
}

const VariablePool::Range *VariablePool::rangeOf(const Expr &variable) const {
  auto found = ranges.find(variable);
  return found == ranges.end() ? nullptr : &found->second;
}

Expr VariablePool::estimate(const Expr &expr) const {
  return substitute(expr, estimates)
      .rewrite([](const Expr &part) -> std::optional<Expr> {
        if (part.kind() == ExprKind::Variable)
          return 0;
        return part.hasVariables() ? std::nullopt : std::optional(part);
      });
}

} // namespace arrjit::array
