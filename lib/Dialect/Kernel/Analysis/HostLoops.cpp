#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "llvm/ADT/MapVector.h"

#include <limits>

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::kernel {
namespace {

std::optional<Expr> valueGiven(Operation *step, const Expr &variable) {
  if (auto assign = dyn_cast_if_present<AssignOp>(step))
    for (auto [own, value] :
         llvm::zip(assign.getVariables(), assign.getValues()))
      if (own == variable)
        return value;
  return std::nullopt;
}

/// For one conjunct of the loop's condition.
std::optional<Counter> counterIn(WhileOp loop, const Expr &test) {
  if (test.kind() != ExprKind::Lt)
    return std::nullopt;
  const Expr &variable = test.operands()[0], &limit = test.operands()[1];
  AssignOp closing = closingAssign(loop);
  std::optional<Expr> next = valueGiven(closing, variable), first;
  for (Operation *op = loop; op && !first; op = op->getPrevNode())
    first = valueGiven(op, variable);
  int64_t step = next ? (*next - variable).constant().value_or(0) : 0;
  if (!first || step <= 0 ||
      llvm::any_of(closing.getVariables(),
                   [&](const Expr &carried) { return limit.uses(carried); }))
    return std::nullopt;
  return Counter{variable, *first, limit, step, test != loop.getCondition()};
}

} // namespace

const TargetInfo &targetAt(Operation *step) {
  for (; !isa<ProgramOp>(step); step = step->getParentOp())
    if (auto loop = dyn_cast<WhileOp>(step); loop && loop.getHost())
      return valueOrDefault(TargetAttr());
  return targetOf(cast<ProgramOp>(step));
}

WhileOp outlinedLoopAround(Operation *op) {
  auto loop = op->getParentOfType<WhileOp>();
  return !loop || loop.getOutlined() ? loop : outlinedLoopAround(loop);
}

void forEachStepIn(Operation *root, function_ref<void(Operation *)> visit) {
  for (Region &region : root->getRegions())
    for (Operation &step : region.front()) {
      visit(&step);
      if (isa<WhileOp, IfOp>(step))
        forEachStepIn(&step, visit);
    }
}

void forEachValue(Operation *op, function_ref<void(const Expr &)> visit) {
  if (auto assign = dyn_cast<AssignOp>(op)) {
    llvm::for_each(assign.getValues(), visit);
    return;
  }
  if (auto check = dyn_cast<CheckFaultsOp>(op))
    for (const Message &message : check.getFaults().getValue().messages)
      llvm::for_each(message.details, visit);
  for (StringAttr name : op->getName().getAttributeNames()) {
    Attribute attribute = op->getAttr(name);
    if (auto single = dyn_cast_if_present<ExprAttr>(attribute))
      visit(single.getValue());
    else if (auto list = dyn_cast_if_present<ExprListAttr>(attribute))
      llvm::for_each(list.getValue(), visit);
  }
}

ExprList variablesSetIn(Operation *root) {
  ExprList variables;
  root->walk([&](Operation *op) {
    if (auto fetch = dyn_cast<FetchOp>(op))
      variables.push_back(Expr::leaf(ExprKind::Variable, fetch.getVariable()));
    else if (auto assign = dyn_cast<AssignOp>(op))
      llvm::append_range(variables, assign.getVariables());
  });
  llvm::sort(variables, Expr::before);
  variables.erase(llvm::unique(variables), variables.end());
  return variables;
}

unsigned firstUnsetVariable(ProgramOp program) {
  ExprList variables = variablesSetIn(program);
  return variables.empty() ? 0 : variables.back().immediate(0) + 1;
}

Variables::Variables(Operation *root)
    : list(variablesSetIn(root)),
      first(list.empty() ? std::numeric_limits<unsigned>::max()
                         : list.front().immediate(0)) {}

bool Variables::contains(const Expr &variable) const {
  return std::ranges::binary_search(list, variable, Expr::before);
}

bool Variables::occurIn(const Expr &expr) const {
  bool found = false;
  if (expr.hasVariablesFrom(first))
    expr.walk([&](const Expr &part) {
      found = found || (part.kind() == ExprKind::Variable && contains(part));
    });
  return found;
}

AssignOp closingAssign(WhileOp loop) {
  Block &body = *loop.getBody();
  return body.empty() ? nullptr : dyn_cast<AssignOp>(body.back());
}

Expr Counter::trips() const {
  return max(0, floorDiv(limit - first - 1, step) + 1);
}

std::optional<Counter> counterOf(WhileOp loop) {
  for (ExprList tests = {loop.getCondition()}; !tests.empty();) {
    Expr test = tests.back();
    tests.pop_back();
    if (std::optional<Counter> counter = counterIn(loop, test))
      return counter;
    if (test.kind() == ExprKind::And)
      llvm::append_range(tests, test.operands());
  }
  return std::nullopt;
}

bool canRunInParallel(WhileOp loop) {
  if (!loop.getParallel() ||
      overridesOf(loop->getParentOfType<ProgramOp>()).parallel == false)
    return false;
  std::optional<Counter> counter = counterOf(loop);
  return counter && !counter->mayEndEarly &&
         closingAssign(loop).getVariables().size() == 1 &&
         closingAssign(loop).getReferences().empty();
}

SmallVector<std::pair<Value, bool>> buffersOf(Operation *step) {
  llvm::SmallMapVector<Value, bool, 8> buffers;
  if (auto fetch = dyn_cast<FetchOp>(step))
    buffers[fetch.getBuffer()] = false;
  if (auto alloc = dyn_cast<AllocOp>(step); alloc && alloc.getZeroed())
    buffers[alloc] = true;
  if (isa<GridOp>(step)) {
    for (const Access &access : accessesIn(step))
      buffers[access.buffer] |= access.writes();
    for (Value record : recordsIn(step))
      buffers[record] = true;
  }
  return {buffers.begin(), buffers.end()};
}

SmallVector<Value> carriersOf(AllocOp alloc, WhileOp root) {
  SmallVector<Value> holders = holdersOf(alloc), carriers;
  for (auto loop = alloc->getParentOfType<WhileOp>();
       loop && root->isAncestor(loop); loop = loop->getParentOfType<WhileOp>())
    if (AssignOp closing = closingAssign(loop))
      for (Value reference : closing.getReferences())
        if (llvm::is_contained(holders, reference))
          carriers.push_back(reference);
  return carriers;
}

bool canComputeInKernel(ExprKind kind, const TargetInfo &target) {
  using enum ExprKind;
  if (!target.isGPU())
    return true;
  if (llvm::is_contained({Pow, PowOverflows, DivMagic, DivShift, FFloorDiv,
                          FMod, FPow, FExp, FLog, FSin, FCos, FToHalf},
                         kind))
    return false;
  return kind < FAdd || target.hasFloat64;
}

bool isPoint(GridOp grid) {
  return grid.getIndices().empty() && !hasCountedLoop(grid) &&
         !grid.walk([](LoopOp) { return WalkResult::interrupt(); })
              .wasInterrupted();
}

std::optional<Expr> walkingCounter(WhileOp loop) {
  Expr condition = loop.getCondition();
  if (condition.kind() != ExprKind::Lt ||
      condition.operands()[0].kind() != ExprKind::Variable)
    return std::nullopt;
  const Expr &counter = condition.operands()[0];
  bool walks = false, isPlain = true;
  loop.getBodyRegion().walk([&](Operation *op) {
    auto grid = dyn_cast<GridOp>(op);
    isPlain &= !isa<WhileOp>(op) && (!grid || isPoint(grid));
    if (std::optional<Access> access = Access::of(op))
      walks |= !access->offset.coefficient(counter).value_or(0).is(0);
  });
  return walks && isPlain ? std::optional(counter) : std::nullopt;
}

} // namespace arrjit::kernel
