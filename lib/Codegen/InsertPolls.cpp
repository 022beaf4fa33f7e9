#include "arrjit/Codegen/Passes.h"
#include "arrjit/Dialect/Device/IR/Device.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace arrjit::codegen {

#define GEN_PASS_DEF_INSERTPOLLS
#include "arrjit/Codegen/Passes.h.inc"

namespace {

/// An iteration of the program's own loop may be a microsecond long.
constexpr int workOfWhileIteration = 1 << 7;
/// A loop of no more iterations, with those of the loops inside it, has no
/// poll.
constexpr int64_t fewIterations = 512;
/// Such a loop often ends early, so a poll counts only this part of its length.
constexpr int64_t countedShare = 16;

/// What `value - from` never passes, for the forms that skeletons write.
std::optional<int64_t> mostAbove(Value value, Value from) {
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

/// The loops that get a poll, each with the work of one iteration.
using Polls = SmallVector<std::pair<Block *, int64_t>>;

/// What runs under an op with no poll between.
struct Unpolled {
  int64_t operations = 1;
  int64_t iterations = 1;
};

Unpolled findLongLoops(Operation *op, Polls &polls) {
  Unpolled own;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps()) {
      Unpolled part = findLongLoops(&inner, polls);
      own.operations += part.operations;
      own.iterations = std::max(own.iterations, part.iterations);
    }
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop)
    return own;
  if (std::optional<int64_t> length =
          mostAbove(loop.getUpperBound(), loop.getLowerBound())) {
    int64_t iterations = llvm::divideCeilSigned(
        *length, getConstantIntValue(loop.getStep()).value_or(1));
    if (iterations <= fewIterations / own.iterations)
      return {own.operations,
              own.iterations * std::max<int64_t>(iterations, 1)};
  }
  polls.emplace_back(loop.getBody(),
                     own.operations *
                         std::max<int64_t>(own.iterations / countedShare, 1));
  return {};
}

/// Whether it runs up to the kernel's `end`, and so is not the program's own.
bool stepsThroughUnits(scf::WhileOp loop) {
  Value end = loop->getParentOfType<func::FuncOp>().getArgument(2);
  Operation *test = loop.getConditionOp().getCondition().getDefiningOp();
  return test && llvm::is_contained(test->getOperands(), end);
}

struct InsertPolls : impl::InsertPollsBase<InsertPolls> {
  void run(array::ProgramOp program, ShapeEnvironment &) override {
    Polls polls;
    for (auto host : program.getOps<ModuleOp>()) {
      host.walk([&](scf::WhileOp loop) {
        if (!stepsThroughUnits(loop))
          polls.emplace_back(loop.getAfterBody(), workOfWhileIteration);
      });
      for (auto kernel : host.getOps<func::FuncOp>())
        if (kernel->removeAttr(device::DeviceDialect::pollsName))
          findLongLoops(kernel, polls);
    }
    for (auto [body, work] : polls) {
      OpBuilder at = OpBuilder::atBlockBegin(body);
      device::PollOp::create(at, body->getParentOp()->getLoc(), work);
    }
  }
};

} // namespace
} // namespace arrjit::codegen
