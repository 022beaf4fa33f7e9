#include "Polling.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

namespace arrjit {
namespace {

constexpr llvm::StringLiteral pollName = "arrjit_should_stop";

/// A poll reads the clock, so this many trips hide its cost, and still take
/// only milliseconds if each is a microsecond long.
constexpr int tripsPerPoll = 1 << 13;

/// Whether it runs up to the kernel's `end`, and so is not the program's own.
bool stepsThroughUnits(mlir::scf::WhileOp loop) {
  mlir::Value end =
      loop->getParentOfType<mlir::LLVM::LLVMFuncOp>().getArgument(2);
  mlir::Operation *test = loop.getConditionOp().getCondition().getDefiningOp();
  return test && llvm::is_contained(test->getOperands(), end);
}

/// What a kernel's polls share.
struct Countdown {
  llvm::Value *remaining = nullptr;
  llvm::BasicBlock *exit = nullptr;
};

Countdown addCountdown(llvm::Function &kernel) {
  llvm::IRBuilder<> b(&kernel.front(), kernel.front().begin());
  Countdown countdown{b.CreateAlloca(b.getInt32Ty()),
                      llvm::BasicBlock::Create(b.getContext(), "", &kernel)};
  b.CreateStore(b.getInt32(tripsPerPoll), countdown.remaining);
  b.SetInsertPoint(countdown.exit);
  b.CreateRetVoid();
  return countdown;
}

void expand(llvm::CallInst &call, const Countdown &countdown) {
  llvm::BasicBlock *before = call.getParent();
  llvm::BasicBlock *asking = before->splitBasicBlock(&call);
  llvm::BasicBlock *after = asking->splitBasicBlock(call.getNextNode());
  before->getTerminator()->eraseFromParent();
  asking->getTerminator()->eraseFromParent();

  // The weights keep the spills around the call out of the loop.
  llvm::IRBuilder<> b(before);
  llvm::MDNode *rarely =
      llvm::MDBuilder(b.getContext()).createUnlikelyBranchWeights();
  llvm::Value *left = b.CreateSub(
      b.CreateLoad(b.getInt32Ty(), countdown.remaining), b.getInt32(1));
  b.CreateStore(left, countdown.remaining);
  b.CreateCondBr(b.CreateIsNull(left), asking, after, rarely);

  b.SetInsertPoint(asking);
  b.CreateStore(b.getInt32(tripsPerPoll), countdown.remaining);
  b.CreateCondBr(b.CreateIsNotNull(&call), countdown.exit, after, rarely);
}

} // namespace

void markPolls(mlir::ModuleOp kernels) {
  using namespace mlir;
  SmallVector<scf::WhileOp> loops;
  kernels.walk([&](scf::WhileOp loop) {
    if (!stepsThroughUnits(loop))
      loops.push_back(loop);
  });
  if (loops.empty())
    return;
  auto builder = OpBuilder::atBlockBegin(kernels.getBody());
  auto poll = LLVM::LLVMFuncOp::create(
      builder, kernels.getLoc(), pollName,
      LLVM::LLVMFunctionType::get(builder.getI32Type(), {}));
  for (scf::WhileOp loop : loops) {
    builder.setInsertionPointToStart(loop.getAfterBody());
    LLVM::CallOp::create(builder, loop.getLoc(), poll, ValueRange());
  }
}

void expandPolls(llvm::Module &module) {
  llvm::Function *poll = module.getFunction(pollName);
  if (!poll)
    return;
  poll->setDoesNotThrow();
  // So that loads may still leave the loop.
  poll->setOnlyAccessesInaccessibleMemory();
  llvm::DenseMap<llvm::Function *, Countdown> countdowns;
  for (llvm::User *user : llvm::to_vector(poll->users())) {
    auto &call = *llvm::cast<llvm::CallInst>(user);
    Countdown &countdown = countdowns[call.getFunction()];
    if (!countdown.exit)
      countdown = addCountdown(*call.getFunction());
    expand(call, countdown);
  }
}

} // namespace arrjit
