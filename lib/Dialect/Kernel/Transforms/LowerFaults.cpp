#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"
#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"
#include "arrjit/Dialect/Kernel/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::kernel {

#define GEN_PASS_DEF_LOWERFAULTS
#include "arrjit/Dialect/Kernel/Transforms/Passes.h.inc"

namespace {

constexpr int64_t bytesPerFault = CheckFaultsOp::bytesPerFault;

/// Replaces each fault by its two stores, and gives the distinct messages.
Faults storeFaults(ArrayRef<FaultOp> ops, Value table) {
  Faults faults;
  DenseMap<std::pair<Attribute, Location>, int64_t> numbers;
  for (FaultOp fault : ops) {
    Location loc = fault.getLoc();
    auto [number, isNew] =
        numbers.try_emplace({fault->getAttrDictionary(), loc}, numbers.size());
    if (isNew)
      faults.messages.push_back(
          {fault.getKind().str(), fault.getMessage().str(),
           fault.getDetails().vec(), sourceLocation(loc)});
    int64_t offset = bytesPerFault * number->second;
    OpBuilder at(fault);
    Value flag = arith::ConstantIntOp::create(at, loc, 1, 64);
    StoreOp::create(at, loc, flag, table, offset, {});
    StoreOp::create(at, loc, fault.getValue(), table, offset + 8, {});
    fault.erase();
  }
  return faults;
}

/// The numbers of the faults that the kernels under `root` may put in `table`.
SmallVector<int64_t> faultsRaisedIn(Operation *root, Value table) {
  SmallVector<int64_t> numbers;
  root->walk([&](StoreOp store) {
    if (int64_t offset = constantPart(store.getOffset());
        store.getBuffer() == table && offset % bytesPerFault == 0)
      numbers.push_back(offset / bytesPerFault);
  });
  return numbers;
}

/// Makes each `{value}` of a fault's message one more of its details.
void putValue(Message &message, const Expr &value) {
  std::string text;
  auto next = message.details.begin();
  for (StringRef rest = message.text; !rest.empty();) {
    if (rest.consume_front("{value}")) {
      text += "{}";
      next = std::next(message.details.insert(next, value));
      continue;
    }
    bool isDetail = rest.starts_with("{}") && next != message.details.end();
    size_t length =
        isDetail || rest.starts_with("{{") || rest.starts_with("}}") ? 2 : 1;
    next += isDetail ? 1 : 0;
    text += rest.take_front(length);
    rest = rest.drop_front(length);
  }
  message.text = std::move(text);
}

/// For a kernel of an outlined loop, which must stop at once: what follows a
/// fault computes with rubbish, and might never end.
void checkAfter(GridOp grid, ArrayRef<FaultOp> ops, unsigned &nextVariable) {
  OpBuilder at(grid);
  auto table = AllocOp::create(at, grid.getLoc(), Expr(), /*zeroed=*/true, "");
  Faults faults = storeFaults(ops, table);
  table.setBytes(bytesPerFault * std::ssize(faults.messages));
  at.setInsertionPointAfter(grid);
  int64_t offset = -8;
  for (Message &message : faults.messages) {
    const SourceLocation &place = message.location;
    Location loc = FileLineColLoc::get(at.getContext(), place.file, place.line,
                                       place.column);
    auto fetchNext = [&] {
      FetchOp::create(at, loc, table, Expr(offset += 8), 8, nextVariable);
      return Expr::leaf(ExprKind::Variable, nextVariable++);
    };
    Expr flag = fetchNext();
    putValue(message, fetchNext());
    CheckOp::create(at, loc, eq(flag, 0), message.kind, message.text,
                    ArrayRef(message.details));
  }
}

/// Follows whether the table may hold a fault that the host has not seen.
class CheckPlacer {
public:
  CheckPlacer(Value table, FaultsAttr faults) : table(table), faults(faults) {}

  void visit(Block &block);
  void check(OpBuilder at) {
    if (std::exchange(mayHaveFaulted, false))
      CheckFaultsOp::create(at, table.getLoc(), table, faults);
  }

private:
  void visit(Operation *op);
  bool hasChangingMessage(ArrayRef<int64_t> numbers) const {
    return llvm::any_of(numbers, [&](int64_t number) {
      return llvm::any_of(faults.getValue().messages[number].details,
                          std::mem_fn(&Expr::hasVariables));
    });
  }

  Value table;
  FaultsAttr faults;
  bool mayHaveFaulted = false;
};

void CheckPlacer::visit(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block))
    visit(&op);
}

void CheckPlacer::visit(Operation *op) {
  if (isa<FetchOp>(op))
    return check(OpBuilder(op));
  if (auto later = dyn_cast<CheckOp>(op)) {
    if (!mayHaveFaulted)
      return;
    // An earlier fault comes first. Only a call that fails waits for it here.
    OpBuilder at(op);
    auto failing = IfOp::create(at, op->getLoc(), eq(later.getCondition(), 0));
    at.createBlock(&failing.getElseRegion());
    at.createBlock(&failing.getThenRegion());
    CheckFaultsOp::create(at, table.getLoc(), table, faults);
    return;
  }
  if (auto branch = dyn_cast<IfOp>(op)) {
    bool before = mayHaveFaulted;
    visit(branch.getThenRegion().front());
    bool afterThen = std::exchange(mayHaveFaulted, before);
    visit(branch.getElseRegion().front());
    mayHaveFaulted |= afterThen;
    return;
  }
  auto loop = dyn_cast<WhileOp>(op);
  if (loop && loop.getOutlined()) {
    forEachStepIn(loop, [&](Operation *step) {
      if (isa<FetchOp, CheckOp>(step))
        check(OpBuilder(loop));
    });
    return;
  }
  // In a loop, a later iteration may meet the fault of an earlier one.
  SmallVector<int64_t> raised = faultsRaisedIn(op, table);
  mayHaveFaulted |= !raised.empty();
  if (loop) {
    bool atTest = mayHaveFaulted;
    visit(*loop.getBody());
    mayHaveFaulted = atTest;
  } else if (op->getParentOfType<WhileOp>() && hasChangingMessage(raised)) {
    check(OpBuilder(op->getBlock(), std::next(op->getIterator())));
  }
}

struct LowerFaults : impl::LowerFaultsBase<LowerFaults> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    SmallVector<FaultOp> ops;
    program.walk([&](FaultOp fault) { ops.push_back(fault); });
    if (ops.empty())
      return;
    // A load that was chosen for a tile must not come to follow a store.
    program.walk([](GridOp grid) {
      if (scheduleOf(grid).skeleton == Skeleton::Tiled)
        for (LoadOp load : transposedLoads(grid))
          load->moveBefore(&grid.getBody()->front());
    });
    llvm::MapVector<GridOp, SmallVector<FaultOp>> outlined;
    llvm::erase_if(ops, [&](FaultOp fault) {
      if (!outlinedLoopAround(fault))
        return false;
      outlined[fault->getParentOfType<GridOp>()].push_back(fault);
      return true;
    });
    unsigned nextVariable = firstUnsetVariable(program);
    for (auto &[grid, own] : outlined)
      checkAfter(grid, own, nextVariable);
    if (ops.empty())
      return;

    OpBuilder at = OpBuilder::atBlockBegin(program.getBody());
    auto table =
        AllocOp::create(at, program.getLoc(), Expr(), /*zeroed=*/true, "");
    Faults faults = storeFaults(ops, table);
    table.setBytes(bytesPerFault * std::ssize(faults.messages));

    CheckPlacer placer(table,
                       FaultsAttr::get(&getContext(), std::move(faults)));
    placer.visit(*program.getBody());
    placer.check(OpBuilder::atBlockEnd(program.getBody()));
  }
};

} // namespace
} // namespace arrjit::kernel
