// A front end's branches and loops carry every variable, each Python float in
// two sizes, and every case of a union. What nothing reads must go, or a
// float32 program would seem to need float64.
//
// Upstream's region DCE and canonicalisation keep a loop-carried value that
// feeds only itself. Its remove-dead-values does not, but runs a whole
// data-flow solver and takes six to eight times as long as this.

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "mlir/IR/Iterators.h"
#include "mlir/IR/PatternMatch.h"

namespace arrjit::array {

#define GEN_PASS_DEF_REMOVEDEADCODE
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

namespace scf = mlir::scf;
using Worklist = llvm::SmallVector<mlir::Value>;

/// The operands that an op needs whether or not its results are used.
mlir::ValueRange rootsOf(mlir::Operation *op) {
  if (llvm::isa<scf::ConditionOp, scf::IfOp>(op))
    return op->getOperands().take_front();
  if (auto loop = llvm::dyn_cast<scf::ForOp>(op))
    return op->getOperands().take_front(loop.getNumControlOperands());
  if (llvm::isa<scf::YieldOp, scf::WhileOp>(op) || wouldOpBeTriviallyDead(op))
    return {};
  return op->getOperands();
}

void addSources(mlir::Value value, Worklist &pending) {
  auto result = llvm::dyn_cast<mlir::OpResult>(value);
  auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
  mlir::Operation *op =
      result ? result.getOwner() : argument.getOwner()->getParentOp();
  unsigned k = result ? result.getResultNumber() : argument.getArgNumber();
  if (!llvm::isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
    return llvm::append_range(pending, op->getOperands());
  pending.append(kernel::incomingValues(value));
  // What a loop carries is kept by its result. A counter comes before those.
  if (unsigned counters = llvm::isa<scf::ForOp>(op); argument && k >= counters)
    pending.push_back(op->getResult(k - counters));
}

/// For each branch and loop, the results that nothing needs.
llvm::DenseMap<mlir::Operation *, llvm::BitVector>
findDeadResults(mlir::Block &program) {
  Worklist pending;
  program.walk(
      [&](mlir::Operation *op) { llvm::append_range(pending, rootsOf(op)); });
  llvm::DenseSet<mlir::Value> live;
  while (!pending.empty())
    if (mlir::Value value = pending.pop_back_val(); live.insert(value).second)
      addSources(value, pending);

  llvm::DenseMap<mlir::Operation *, llvm::BitVector> dead;
  program.walk([&](mlir::Operation *op) {
    if (llvm::isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
      for (mlir::Value result : op->getResults())
        dead[op].push_back(!live.contains(result));
  });
  return dead;
}

/// Erases from the last operands, which stand for the results.
void eraseOperands(mlir::Operation *op, const llvm::BitVector &dead) {
  unsigned first = op->getNumOperands() - dead.size();
  for (unsigned k = dead.size(); k-- > 0;)
    if (dead[k])
      op->eraseOperand(first + k);
}

/// The same for a block's last arguments.
void eraseArguments(mlir::Block &block, const llvm::BitVector &dead) {
  unsigned first = block.getNumArguments() - dead.size();
  for (unsigned k = dead.size(); k-- > 0;)
    if (dead[k])
      block.eraseArgument(first + k);
}

/// Removes the writes of numbers that are read, if at all, only to compute
/// other such numbers.
void removeDeadWrites(mlir::Block &program) {
  llvm::DenseMap<mlir::Value, bool> numbers;
  llvm::SmallVector<mlir::Operation *> pending, doubtful;
  program.walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation *op) {
    if (llvm::isa<ForOp, WhileOp, IfOp>(op))
      return mlir::WalkResult::advance();
    if (llvm::isa<AllocOp>(op))
      numbers[op->getResult(0)] = holdsNumber(op->getResult(0));
    auto write = llvm::dyn_cast<WriteOp>(op);
    if (write && numbers.lookup(write.getBuffer()))
      doubtful.push_back(op);
    else if (!wouldOpBeTriviallyDead(op))
      pending.push_back(op);
    return mlir::WalkResult::skip();
  });
  llvm::DenseSet<mlir::Operation *> live;
  while (!pending.empty()) {
    mlir::Operation *op = pending.pop_back_val();
    if (!live.insert(op).second)
      continue;
    for (mlir::Value operand : op->getOperands())
      pending.push_back(operand.getDefiningOp());
    if (llvm::isa<AllocOp>(op) && numbers.lookup(op->getResult(0)))
      llvm::copy_if(op->getUsers(), std::back_inserter(pending),
                    llvm::IsaPred<WriteOp>);
  }
  for (mlir::Operation *write : doubtful)
    if (!live.contains(write))
      write->erase();
}

struct RemoveDeadCode : impl::RemoveDeadCodeBase<RemoveDeadCode> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    removeDeadWrites(*program.getBody());
    auto deadResults = findDeadResults(*program.getBody());
    for (const auto &[op, dead] : deadResults) {
      if (llvm::isa<scf::ForOp, scf::WhileOp>(op))
        eraseOperands(op, dead);
      for (mlir::Region &region : op->getRegions())
        eraseOperands(region.front().getTerminator(), dead);
    }
    mlir::IRRewriter rewriter(&getContext());
    program->walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
        [&](mlir::Operation *op) {
          llvm::BitVector dead = deadResults.lookup(op);
          deadResults.erase(op);
          if (isOpTriviallyDead(op) ||
              (llvm::isa<InitializeOp>(op) && op->getOperand(0).hasOneUse()))
            return op->erase();
          if (dead.none())
            return;
          if (llvm::isa<scf::ForOp, scf::WhileOp>(op))
            for (mlir::Region &region : op->getRegions())
              eraseArguments(region.front(), dead);
          rewriter.eraseOpResults(op, dead);
        });
  }
};

} // namespace
} // namespace arrjit::array
