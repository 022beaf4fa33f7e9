#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"
#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"
#include "arrjit/Dialect/Kernel/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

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
  if (auto branch = dyn_cast<IfOp>(op)) {
    bool before = mayHaveFaulted;
    visit(branch.getThenRegion().front());
    bool afterThen = std::exchange(mayHaveFaulted, before);
    visit(branch.getElseRegion().front());
    mayHaveFaulted |= afterThen;
    return;
  }
  // In a loop, a later iteration may meet the fault of an earlier one.
  SmallVector<int64_t> raised = faultsRaisedIn(op, table);
  mayHaveFaulted |= !raised.empty();
  auto loop = dyn_cast<WhileOp>(op);
  if (loop && !loop.getOutlined()) {
    bool atTest = mayHaveFaulted;
    visit(*loop.getBody());
    mayHaveFaulted = atTest;
  } else if (loop ||
             (op->getParentOfType<WhileOp>() && hasChangingMessage(raised))) {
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
