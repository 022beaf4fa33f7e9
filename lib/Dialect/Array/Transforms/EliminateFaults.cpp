// Removes the checks of Python's arithmetic that intervals show cannot fail.
// They would slow a kernel, and make each call wait for its device.

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/IR/Hints.h"
#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "llvm/ADT/SetVector.h"

#include <cmath>

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_ELIMINATEFAULTS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

using Range = ConstantIntRanges;

/// A loop's variables are bounded from what was known of them a round before.
constexpr unsigned rounds = 3;
/// No loop lasts for more additions than this.
constexpr int64_t longestCount = int64_t{1} << 56;
/// A guard asks whether a host integer or a loop's count is below this.
constexpr int64_t usual = int64_t{1} << 31;
/// The values that the search for a loop variable's sources may visit.
constexpr size_t mostSources = 256;
/// The least float whose sum or product with another is taken to be positive.
constexpr double tiny = 1e-15;

Range between(int64_t low, int64_t high, unsigned bits = 64) {
  return Range::fromSigned(APInt(64, low, true).trunc(bits),
                           APInt(64, high, true).trunc(bits));
}

bool isUsual(const Range &range) {
  return range.smin().sge(-usual) && range.smax().sle(usual);
}

/// The values that flow into a result or an argument of a branch, a loop or a
/// map, or into the memory of a number, unchanged.
SmallVector<Value, 2> sourcesOf(Value value) {
  auto result = dyn_cast<OpResult>(value);
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *op =
      result ? result.getOwner() : argument.getOwner()->getParentOp();
  unsigned k = result ? result.getResultNumber() : argument.getArgNumber();
  if (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
    return kernel::incomingValues(value);
  if (auto map = dyn_cast<MapOp>(op))
    return {result ? map.getBody()->getTerminator()->getOperand(k)
                   : map.getInputs()[k]};
  if (isa<ViewOp>(op))
    return {op->getOperand(0)};
  SmallVector<Value, 2> written;
  auto read = dyn_cast<ReadOp>(op);
  if (!read || !holdsNumber(read.getBuffer()))
    return written;
  for (Operation *user : read.getBuffer().getUsers()) {
    auto write = dyn_cast<WriteOp>(user);
    if (write && (write.getInput().getType() != read.getType() ||
                  write.getOffset() != read.getOffset() ||
                  write.getSwapped() != read.getSwapped()))
      return {};
    if (write)
      written.push_back(write.getInput());
  }
  return written;
}

Operation *ownerOf(Value value) {
  Operation *op = value.getDefiningOp();
  return op ? op : value.getParentBlock()->getParentOp();
}

class Intervals {
public:
  explicit Intervals(ShapeEnvironment &env) : env(env) {}

  std::optional<bool> truthOf(Value condition) {
    std::optional<APInt> value = of(condition, rounds).getConstantValue();
    return value ? std::optional(!value->isZero()) : std::nullopt;
  }

private:
  Range of(Value value, unsigned round);
  Range compute(Value value, unsigned round, unsigned bits);
  Range ofExpr(const Expr &expr, Operation *user);
  int64_t executionsOf(Operation *step, Operation *origin);
  Range ofLoopVariable(Value variable, unsigned round, unsigned bits);
  /// What a float is at least, unless it is NaN.
  double lowerBound(Value real, unsigned round, unsigned depth = 0);
  bool isRefuted(arith::CmpFOp compare, unsigned round);

  ShapeEnvironment &env;
  DenseMap<std::pair<Value, unsigned>, Range> known;
};

Range Intervals::of(Value value, unsigned round) {
  if (auto found = known.find({value, round}); found != known.end())
    return found->second;
  mlir::Type type = value.getType();
  if (auto array = dyn_cast<ArrayType>(type))
    type = array.getElementType();
  Range range = compute(value, round, type.getIntOrFloatBitWidth());
  known.try_emplace({value, round}, range);
  return range;
}

Range Intervals::ofExpr(const Expr &expr, Operation *user) {
  auto map = user->getParentOfType<MapOp>();
  if (expr.kind() == ExprKind::Index && map) {
    Range extent = ofExpr(map.getShape()[expr.indices().front()], user);
    return between(
        0,
        std::clamp<int64_t>(extent.smax().getSExtValue(), 1, longestCount) - 1);
  }
  if (std::optional<int64_t> constant = expr.constant())
    return between(*constant, *constant);
  if (!expr.isHost() || !env.guard(both(lt(-usual, expr), lt(expr, usual))))
    return Range::maxRange(64);
  return between(le(0, expr).is(1) ? 0 : 1 - usual, usual - 1);
}

/// At most how often `step` runs for each time that `origin` does.
int64_t Intervals::executionsOf(Operation *step, Operation *origin) {
  Expr total = 1;
  for (Operation *op = step; !op->isProperAncestor(origin);
       op = op->getParentOp()) {
    if (isa<scf::ForOp, scf::WhileOp, WhileOp>(op))
      return longestCount;
    auto loop = dyn_cast<ForOp>(op);
    if (!loop)
      continue;
    Expr count = loop.getUpper() - loop.getLower();
    total = total * max(count, 0);
    if (!env.guard(both(lt(count, usual), lt(total, usual))))
      return longestCount;
  }
  return usual;
}

/// It is one of the values that come from elsewhere, plus some small steps.
Range Intervals::ofLoopVariable(Value variable, unsigned round, unsigned bits) {
  if (round == 0)
    return Range::maxRange(bits);
  llvm::SetVector<Value> web;
  web.insert(variable);
  std::optional<Range> starts;
  SmallVector<Operation *> steps, memories;
  for (size_t next = 0; next < web.size(); ++next) {
    if (next == mostSources)
      return Range::maxRange(bits);
    Value value = web[next];
    Operation *op = ownerOf(value);
    if (auto sources = sourcesOf(value); !sources.empty()) {
      web.insert_range(sources);
      if (auto read = dyn_cast<ReadOp>(op))
        memories.push_back(read.getBuffer().getDefiningOp());
    } else if (isa<arith::SelectOp>(op)) {
      web.insert_range(op->getOperands().drop_front());
    } else if (bits == 64 && isa<arith::AddIOp, arith::SubIOp>(op) &&
               isUsual(of(op->getOperand(1), round - 1))) {
      steps.push_back(op);
      web.insert(op->getOperand(0));
    } else {
      Range range = of(value, round - 1);
      starts = starts ? starts->rangeUnion(range) : range;
    }
  }
  if (!starts || steps.empty())
    return starts.value_or(Range::maxRange(bits));

  // The sum starts afresh when the outermost of its memories does.
  Operation *origin = nullptr;
  for (Operation *memory : memories)
    if (!origin || memory->getParentOp()->isProperAncestor(origin))
      origin = memory;
  __int128 low = starts->smin().getSExtValue(),
           high = starts->smax().getSExtValue();
  for (Operation *step : steps) {
    Range size = of(step->getOperand(1), round - 1);
    __int128 times = origin ? executionsOf(step, origin) : longestCount;
    times *= isa<arith::AddIOp>(step) ? 1 : -1;
    auto [least, most] =
        std::minmax<__int128>({0, times * size.smin().getSExtValue(),
                               times * size.smax().getSExtValue()});
    low += least;
    high += most;
  }
  return low < INT64_MIN || high > INT64_MAX
             ? Range::maxRange(bits)
             : between(static_cast<int64_t>(low), static_cast<int64_t>(high));
}

double Intervals::lowerBound(Value real, unsigned round, unsigned depth) {
  Operation *op = real.getDefiningOp();
  APFloat constant(0.0);
  if (matchPattern(real, m_ConstantFloat(&constant)))
    return constant.convertToDouble();
  if (!op || depth > 8)
    return -INFINITY;
  auto operand = [&](unsigned k) {
    return lowerBound(op->getOperand(k), round, depth + 1);
  };
  auto math = dyn_cast<kernel::MathOp>(op);
  if (isa<math::AbsFOp, arith::UIToFPOp>(op) ||
      (math && math.getFunction() == "exp") ||
      (isa<arith::MulFOp>(op) && op->getOperand(0) == op->getOperand(1)))
    return 0;
  if (isa<arith::SIToFPOp>(op)) {
    int64_t low = of(op->getOperand(0), round).smin().getSExtValue();
    return low < 0 ? -INFINITY : low > 0;
  }
  if (isa<arith::ExtFOp>(op))
    return operand(0);
  if (isa<math::SqrtOp>(op))
    return std::clamp(operand(0), 0.0, 1.0);
  if (!isa<arith::AddFOp, arith::MulFOp>(op))
    return -INFINITY;
  double a = operand(0), b = operand(1);
  if (!(a >= 0 && b >= 0))
    return -INFINITY;
  return isa<arith::AddFOp>(op) ? std::max(a, b) : 0;
}

/// Whether it is `x < 0`, `x <= 0` or `x == 0`, and false.
bool Intervals::isRefuted(arith::CmpFOp compare, unsigned round) {
  using enum arith::CmpFPredicate;
  arith::CmpFPredicate test = compare.getPredicate();
  if (!matchPattern(compare.getRhs(), m_AnyZeroFloat()) ||
      !llvm::is_contained({OLT, OLE, OEQ}, test))
    return false;
  return lowerBound(compare.getLhs(), round) >= (test == OLT ? 0 : tiny);
}

Range Intervals::compute(Value value, unsigned round, unsigned bits) {
  Operation *op = ownerOf(value);
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && value == loop.getInductionVar()) {
    int64_t count = of(loop.getUpperBound(), round).smax().getSExtValue();
    return between(0, std::clamp<int64_t>(count, 1, longestCount) - 1);
  }
  if (isa<scf::ForOp, scf::WhileOp, ReadOp>(op))
    return ofLoopVariable(value, round, bits);
  if (auto sources = sourcesOf(value); !sources.empty())
    return of(sources.front(), round).rangeUnion(of(sources.back(), round));
  if (auto host = dyn_cast<kernel::ValueOp>(op); host && bits == 64)
    return ofExpr(host.getExpr(), op);
  if (auto compare = dyn_cast<arith::CmpFOp>(op);
      compare && isRefuted(compare, round))
    return between(0, 0, 1);

  Range range = Range::maxRange(bits);
  auto rule = dyn_cast<InferIntRangeInterface>(op);
  if (!rule || !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<IntegerType>))
    return range;
  SmallVector<IntegerValueRange> operands;
  for (Value operand : op->getOperands())
    operands.emplace_back(of(operand, round));
  rule.inferResultRangesFromOptional(
      operands, [&](Value, const IntegerValueRange &result) {
        if (!result.isUninitialized())
          range = result.getValue();
      });
  return range;
}

struct EliminateFaults : impl::EliminateFaultsBase<EliminateFaults> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    Intervals intervals(env);
    SmallVector<Operation *> needless, assumptions;
    program.getBody()->walk([&](Operation *op) {
      if (op->hasAttr(assumedAttrName))
        assumptions.push_back(op);
      if (auto test = dyn_cast<arith::AndIOp>(op);
          test && op->removeAttr(unstoppedAttrName) &&
          intervals.truthOf(test.getRhs()) == true)
        assumptions.push_back(op);
      auto fault = dyn_cast<kernel::FaultOp>(op);
      auto guard = dyn_cast<scf::IfOp>(op->getParentOp());
      if (fault && guard && op->getBlock() == guard.thenBlock() &&
          fault.getKind() != StringRef(errorKindName(ErrorKind::Index)) &&
          intervals.truthOf(guard.getCondition()) == false)
        needless.push_back(op);
    });
    for (Operation *fault : needless)
      fault->erase();
    for (Operation *op : assumptions) {
      op->getResult(0).replaceAllUsesWith(op->getOperand(0));
      op->erase();
    }
  }
};

} // namespace
} // namespace arrjit::array
