#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

/// The count of a loop of which nothing is known.
constexpr int64_t usualTrips = 32;

/// Whether the two values are the combiner's arguments for result `k`.
bool areArguments(ValueRange values, Block &combiner, unsigned k) {
  Value a = combiner.getArgument(k),
        b = combiner.getArgument(combiner.getNumArguments() / 2 + k);
  return llvm::equal(values, ArrayRef{a, b}) ||
         llvm::equal(values, ArrayRef{b, a});
}

/// If it selects the lesser or the greater of two integers, the integer that
/// never wins.
std::optional<APInt> identityOfExtremum(arith::SelectOp choice) {
  auto test = choice.getCondition().getDefiningOp<arith::CmpIOp>();
  ValueRange sides = choice->getOperands().drop_front();
  if (!test || !(llvm::equal(test.getOperands(), sides) ||
                 llvm::equal(llvm::reverse(test.getOperands()), sides)))
    return std::nullopt;
  using enum arith::CmpIPredicate;
  auto isAmong = [&](std::initializer_list<arith::CmpIPredicate> tests) {
    return llvm::is_contained(tests, test.getPredicate());
  };
  if (isAmong({eq, ne}))
    return std::nullopt;
  unsigned bits = choice.getType().getIntOrFloatBitWidth();
  APInt least = isAmong({slt, sle, sgt, sge}) ? APInt::getSignedMinValue(bits)
                                              : APInt::getZero(bits);
  bool takesLesser =
      isAmong({slt, sle, ult, ule}) == (test.getLhs() == sides.front());
  return takesLesser ? ~least : least;
}

TypedAttr identityOfResult(Block &combiner, unsigned k) {
  Value result = combiner.getTerminator()->getOperand(k);
  Operation *op = result.getDefiningOp();
  if (!op || op->getNumOperands() < 2 ||
      !areArguments(op->getOperands().take_back(2), combiner, k))
    return nullptr;
  Type type = result.getType();
  if (isa<arith::AddFOp, arith::MulFOp>(op))
    return FloatAttr::get(type, isa<arith::AddFOp>(op) ? -0.0 : 1.0);
  unsigned bits = type.getIntOrFloatBitWidth();
  std::optional<APInt> identity =
      llvm::TypeSwitch<Operation *, std::optional<APInt>>(op)
          .Case<arith::AddIOp, arith::OrIOp, arith::XOrIOp, arith::MaxUIOp>(
              [&](auto) { return APInt::getZero(bits); })
          .Case<arith::AndIOp, arith::MinUIOp>(
              [&](auto) { return APInt::getAllOnes(bits); })
          .Case([&](arith::MulIOp) { return APInt(bits, 1); })
          .Case([&](arith::MinSIOp) { return APInt::getSignedMaxValue(bits); })
          .Case([&](arith::MaxSIOp) { return APInt::getSignedMinValue(bits); })
          .Case([](arith::SelectOp op) { return identityOfExtremum(op); })
          .Default(std::nullopt);
  return identity ? IntegerAttr::get(type, *identity) : TypedAttr();
}

} // namespace

bool hasCountedLoop(Operation *op) {
  return op->walk([](scf::ForOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

Operation *loopAround(Operation *op) {
  op = op->getParentOp();
  while (op && !isa<LoopOp, scf::ForOp>(op))
    op = op->getParentOp();
  return op;
}

std::optional<Expr> countOf(scf::ForOp loop) {
  if (std::optional<int64_t> count = getConstantIntValue(loop.getUpperBound()))
    return max(*count, 0);
  auto value = loop.getUpperBound().getDefiningOp<ValueOp>();
  if (value && value.getExpr().isHost())
    return max(value.getExpr(), 0);
  return std::nullopt;
}

Expr tripsOf(scf::ForOp loop) {
  if (auto trips = loop->getAttrOfType<ExprAttr>(tripsAttrName))
    return max(trips.getValue(), 0);
  return countOf(loop).value_or(usualTrips);
}

SmallVector<Value, 2> incomingValues(Value value) {
  auto result = dyn_cast<OpResult>(value);
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *op =
      result ? result.getOwner() : argument.getOwner()->getParentOp();
  unsigned k = result ? result.getResultNumber() : argument.getArgNumber();
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return {branch.thenYield().getOperand(k), branch.elseYield().getOperand(k)};
  // Its condition passes on its own arguments.
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {loop.getInits()[k], loop.getYieldOp().getOperand(k)};
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop || value == loop.getInductionVar())
    return {};
  k -= argument ? 1 : 0;
  return {loop.getInitArgs()[k], loop.getYieldedValues()[k]};
}

SmallVector<Value, 1> recordsIn(Operation *op) {
  SmallVector<Value, 1> records;
  op->walk([&](ReportOp report) {
    if (!llvm::is_contained(records, report.getRecord()))
      records.push_back(report.getRecord());
  });
  return records;
}

bool isCommutative(Region &combiner) {
  Block &block = combiner.front();
  return llvm::all_of(llvm::seq(block.getTerminator()->getNumOperands()),
                      [&](unsigned k) { return identityOfResult(block, k); });
}

TypedAttr identityOf(Region &combiner) {
  return identityOfResult(combiner.front(), 0);
}

} // namespace arrjit::kernel
