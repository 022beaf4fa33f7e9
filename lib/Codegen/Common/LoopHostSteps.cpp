// The steps with which the host runs an outlined loop, and learns how it ended.

#include "Common/LoopNest.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::codegen {
namespace {

class HostSteps {
public:
  explicit HostSteps(const LoopNest &nest)
      : nest(nest), root(nest.root), state(nest.states.at(root)),
        at(root.getLoc(), root) {}

  void add(function_ref<void(OpBuilder &)> launch);

private:
  Expr fetch(const Expr &offset, const Expr &variable) {
    FetchOp::create(at, state.buffer, offset, 8, variable.immediate(0));
    return variable;
  }
  Expr fetch(const Expr &offset) { return fetch(offset, nest.newVariable()); }
  void assign(ArrayRef<Expr> variables, ArrayRef<Expr> values) {
    AssignOp::create(at, variables, values, ValueRange(), ValueRange());
  }
  void launchUntilDone(function_ref<void(OpBuilder &)> launch);
  void raiseFailure(const Expr &header);
  void addShadow();

  const LoopNest &nest;
  WhileOp root;
  const LoopState &state;
  ImplicitLocOpBuilder at;
};

void HostSteps::launchUntilDone(function_ref<void(OpBuilder &)> launch) {
  assign({state.launches, state.header}, {0, 0});
  Expr lastSuspended =
      Expr::get(ExprKind::Shr, {state.header, 8 * LoopState::launchOffset});
  auto loop = WhileOp::create(at, eq(lastSuspended, state.launches));
  OpBuilder::InsertionGuard guard(at);
  at.createBlock(&loop.getBodyRegion());
  launch(at);
  Expr header = fetch(0);
  assign({state.launches, state.header}, {state.launches + 1, header});
}

void HostSteps::raiseFailure(const Expr &header) {
  Expr tag = Expr::get(ExprKind::And, {header, LoopState::tagOfFirstUnit});
  auto branch = IfOp::create(at, ne(tag, 0));
  OpBuilder::InsertionGuard guard(at);
  at.createBlock(&branch.getElseRegion());
  at.createBlock(&branch.getThenRegion());
  Expr slot = LoopState::headerBytes;
  if (root.getParallel())
    slot = slot + state.slotBytes() * (LoopState::tagOfFirstUnit - tag);
  Expr failed = fetch(slot);
  ExprList words;
  for (int64_t k = 0; k < state.details; ++k)
    words.push_back(fetch(slot + LoopState::detailOffset(k)));
  for (auto [number, check] : llvm::enumerate(nest.checks)) {
    auto copy = cast<CheckOp>(at.clone(*check));
    copy.setCondition(ne(failed, 1 + static_cast<int64_t>(number)));
    ExprList reported = nest.reportedBy(check),
             details = copy.getDetails().vec();
    for (Expr &detail : details)
      if (auto found = llvm::find(reported, detail); found != reported.end())
        detail = words[found - reported.begin()];
    copy.setDetails(details);
  }
}

/// References are bound afterwards, from their numbers.
void HostSteps::addShadow() {
  at.clone(*root)->walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (auto loop = dyn_cast<WhileOp>(op)) {
          loop.setOutlined(false);
          loop.getNoaliasMutable().clear();
        } else if (isa<AssignOp>(op)) {
          op->setOperands({});
        } else if (isa<kernel::GridOp, AllocOp, ReferenceOp>(op)) {
          op->erase();
        }
      });
}

void HostSteps::add(function_ref<void(OpBuilder &)> launch) {
  state.resumes ? launchUntilDone(launch) : launch(at);
  if (nest.isShadowed)
    addShadow();
  if (state.reportsFailure)
    raiseFailure(state.resumes ? state.header : fetch(0));
  for (auto [number, variable] : llvm::enumerate(state.exported))
    fetch(LoopState::headerBytes +
              state.exportOffset(static_cast<int64_t>(number)),
          variable);
}

} // namespace

void addHostSteps(const LoopNest &nest,
                  function_ref<void(OpBuilder &)> launch) {
  HostSteps(nest).add(launch);
}

} // namespace arrjit::codegen
