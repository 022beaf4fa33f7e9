#include "Polling.h"

#include "arrjit/Conversion/KernelToLLVM.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

namespace arrjit {
namespace {

/// Takes the work of one trip of its loop, in operations.
constexpr llvm::StringLiteral markName = "arrjit.poll";

/// A poll reads the clock, so this much work hides its cost. It is also more
/// than any kernel does that a native loop calls directly, and that loop would
/// not learn that the kernel had stopped.
constexpr int workPerPoll = 1 << 20;
/// A trip of the program's own loop may be a microsecond long.
constexpr int workOfWhileTrip = 1 << 7;
/// A loop of no more trips, with those of the loops inside it, has no mark.
constexpr int64_t fewTrips = 512;

/// What `value - from` never passes, for the forms that skeletons write.
std::optional<int64_t> mostAbove(mlir::Value value, mlir::Value from) {
  using namespace mlir;
  std::optional<int64_t> end = getConstantIntValue(value),
                         start = getConstantIntValue(from);
  if (end && start)
    return *end - *start;
  if (auto sum = value.getDefiningOp<arith::AddIOp>();
      sum && sum.getLhs() == from)
    return getConstantIntValue(sum.getRhs());
  if (auto length = value.getDefiningOp<arith::SubIOp>(); length && start == 0)
    return mostAbove(length.getLhs(), length.getRhs());
  if (auto least = value.getDefiningOp<arith::MinSIOp>())
    for (Value operand : least->getOperands())
      if (std::optional<int64_t> most = mostAbove(operand, from))
        return most;
  return std::nullopt;
}

/// The loops to mark, each with the work of one trip.
using Marks = llvm::SmallVector<std::pair<mlir::Block *, int64_t>>;

/// What runs under an op with no mark between.
struct Unmarked {
  int64_t operations = 1;
  int64_t trips = 1;
};

Unmarked findLongLoops(mlir::Operation *op, Marks &marks) {
  using namespace mlir;
  Unmarked own;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps()) {
      Unmarked part = findLongLoops(&inner, marks);
      own.operations += part.operations;
      own.trips = std::max(own.trips, part.trips);
    }
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop)
    return own;
  if (std::optional<int64_t> length =
          mostAbove(loop.getUpperBound(), loop.getLowerBound())) {
    int64_t trips = llvm::divideCeilSigned(
        *length, getConstantIntValue(loop.getStep()).value_or(1));
    if (trips <= fewTrips / own.trips)
      return {own.operations, own.trips * std::max<int64_t>(trips, 1)};
  }
  marks.emplace_back(loop.getBody(), own.operations);
  return {};
}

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
  b.CreateStore(b.getInt32(workPerPoll), countdown.remaining);
  b.SetInsertPoint(countdown.exit);
  b.CreateRetVoid();
  return countdown;
}

void expand(llvm::CallInst &call, llvm::Function &poll,
            const Countdown &countdown) {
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
      b.CreateLoad(b.getInt32Ty(), countdown.remaining), call.getArgOperand(0));
  b.CreateStore(left, countdown.remaining);
  b.CreateCondBr(b.CreateIsNeg(left), asking, after, rarely);

  b.SetInsertPoint(asking);
  b.CreateStore(b.getInt32(workPerPoll), countdown.remaining);
  b.CreateCondBr(b.CreateIsNotNull(b.CreateCall(&poll)), countdown.exit, after,
                 rarely);
  call.eraseFromParent();
}

} // namespace

void markPolls(mlir::ModuleOp kernels) {
  using namespace mlir;
  Marks marks;
  kernels.walk([&](scf::WhileOp loop) {
    if (!stepsThroughUnits(loop))
      marks.emplace_back(loop.getAfterBody(), workOfWhileTrip);
  });
  for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>())
    if (kernel->removeAttr(longUnitsAttrName))
      findLongLoops(kernel, marks);
  if (marks.empty())
    return;
  auto builder = OpBuilder::atBlockBegin(kernels.getBody());
  Location loc = kernels.getLoc();
  auto mark = LLVM::LLVMFuncOp::create(
      builder, loc, markName,
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  builder.getI32Type()));
  for (auto [body, work] : marks) {
    builder.setInsertionPointToStart(body);
    Value amount = arith::ConstantIntOp::create(builder, loc, work, 32);
    LLVM::CallOp::create(builder, loc, mark, amount);
  }
}

void expandPolls(llvm::Module &module) {
  llvm::Function *mark = module.getFunction(markName);
  if (!mark)
    return;
  llvm::Function *poll = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getInt32Ty(module.getContext()),
                              /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, "arrjit_should_stop", module);
  poll->setDoesNotThrow();
  // So that loads may still leave the loop.
  poll->setOnlyAccessesInaccessibleMemory();
  llvm::DenseMap<llvm::Function *, Countdown> countdowns;
  for (llvm::User *user : llvm::to_vector(mark->users())) {
    auto &call = *llvm::cast<llvm::CallInst>(user);
    Countdown &countdown = countdowns[call.getFunction()];
    if (!countdown.exit)
      countdown = addCountdown(*call.getFunction());
    expand(call, *poll, countdown);
  }
  mark->eraseFromParent();
}

} // namespace arrjit
