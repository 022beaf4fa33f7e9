#include "Patterns.h"

using namespace mlir;

namespace arrjit::lowering {
namespace {

/// A poll reads the clock, so this much work hides its cost. It is also more
/// than any kernel does that an outlined loop calls directly, and that loop
/// would not learn that the kernel had stopped.
constexpr int64_t workPerPoll = 1 << 20;
/// These branch weights keep the spills around the call out of the loop.
constexpr std::pair<uint32_t, uint32_t> rarely = {1, (1 << 20) - 1};

} // namespace

void expandPolls(LLVM::LLVMFuncOp function) {
  auto polls = llvm::to_vector(function.getOps<device::PollOp>());
  if (polls.empty())
    return;
  auto at =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  Type count = at.getI32Type();
  auto number = [&](int64_t value) -> Value {
    return LLVM::ConstantOp::create(at, count, value);
  };
  Value remaining = LLVM::AllocaOp::create(
      at, at.getType<LLVM::LLVMPointerType>(), count, number(1));
  LLVM::StoreOp::create(at, number(workPerPoll), remaining);
  Block *exit = at.createBlock(&function.getBody(), function.end());
  LLVM::ReturnOp::create(at, ValueRange());
  LLVM::LLVMFuncOp shouldStop =
      declare(function, "arrjit_should_stop", count, {}, Effects::Inaccessible);

  for (device::PollOp poll : polls) {
    Block *before = poll->getBlock(), *after = before->splitBlock(poll);
    Block *asking = at.createBlock(after);
    LLVM::StoreOp::create(at, number(workPerPoll), remaining);
    Value answer =
        LLVM::CallOp::create(at, shouldStop, ValueRange()).getResult();
    Value stops =
        LLVM::ICmpOp::create(at, LLVM::ICmpPredicate::ne, answer, number(0));
    LLVM::CondBrOp::create(at, stops, exit, ValueRange(), after, ValueRange(),
                           rarely);

    at.setInsertionPointToEnd(before);
    Value left = LLVM::LoadOp::create(at, count, remaining);
    left = LLVM::SubOp::create(at, left, number(poll.getWork()));
    LLVM::StoreOp::create(at, left, remaining);
    Value isDue =
        LLVM::ICmpOp::create(at, LLVM::ICmpPredicate::slt, left, number(0));
    LLVM::CondBrOp::create(at, isDue, asking, ValueRange(), after, ValueRange(),
                           rarely);
    poll.erase();
  }
}

} // namespace arrjit::lowering
