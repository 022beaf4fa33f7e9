#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"

#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include <limits>

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::kernel {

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

unsigned firstNumberOf(const ExprList &variables) {
  return variables.empty() ? std::numeric_limits<unsigned>::max()
                           : variables.front().immediate(0);
}

bool canComputeInKernel(ExprKind kind, const TargetInfo &target) {
  using enum ExprKind;
  if (!target.isGPU())
    return true;
  if (llvm::is_contained({Pow, PowOverflows, MulOverflows, DivMagic, DivShift,
                          FFloorDiv, FMod, FPow, FExp, FLog, FSin, FCos,
                          FToHalf},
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

CheckFaultsOp firstFaultCheck(ProgramOp program) {
  for (Block *block : stepBlocks(program))
    for (CheckFaultsOp check : block->getOps<CheckFaultsOp>())
      return check;
  return nullptr;
}

SmallVector<int64_t> faultsRaisedIn(Operation *root, Value table) {
  SmallVector<int64_t> numbers;
  root->walk([&](StoreOp store) {
    if (int64_t offset = constantPart(store.getOffset());
        store.getBuffer() == table &&
        offset % CheckFaultsOp::bytesPerFault == 0)
      numbers.push_back(offset / CheckFaultsOp::bytesPerFault);
  });
  return numbers;
}

LoopInterface::LoopInterface(WhileOp loop, CheckFaultsOp faults) : loop(loop) {
  if (faults) {
    faultTable = faults.getTable();
    for (int64_t number : faultsRaisedIn(loop, faultTable))
      llvm::append_range(
          faultDetails,
          faults.getFaults().getValue().messages.at(number).details);
  }

  variables = variablesSetIn(loop);
  firstVariable = firstNumberOf(variables);
  Block &body = *loop.getBody();
  if (auto next = body.empty() ? nullptr : dyn_cast<AssignOp>(body.back()))
    carried = next.getVariables().vec();

  auto addTo = [&](ExprList &list, const ExprList &among, const Expr &expr) {
    if (expr.hasVariablesFrom(firstVariable))
      for (const Expr &variable : among)
        if (!llvm::is_contained(list, variable) && expr.uses(variable))
          list.push_back(variable);
  };
  loop->getParentOfType<ProgramOp>()->walk<WalkOrder::PreOrder>(
      [&](Operation *op) {
        if (op == loop)
          return WalkResult::skip();
        forEachValue(op,
                     [&](const Expr &expr) { addTo(exported, carried, expr); });
        return WalkResult::advance();
      });
  reported = exported;
  for (const Expr &detail : faultDetails)
    addTo(reported, variables, detail);
  loop.walk([&](CheckOp check) {
    checks.push_back(check);
    for (const Expr &detail : check.getDetails())
      addTo(reported, variables, detail);
  });
}

} // namespace arrjit::kernel
