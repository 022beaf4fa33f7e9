#include "Recurrence.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

using Operator = Recurrence::Operator;
using Kind = Recurrence::Kind;
using Int = arith::CmpIPredicate;
using Float = arith::CmpFPredicate;

/// The paths through a body that the search for an extreme may follow.
constexpr int mostPaths = 64;

struct Application {
  Operator op;
  Value a, b;
  bool commutes = true;
};

bool isFloatExtreme(Operator op, Type type) {
  return isa<FloatType>(type) && op >= Operator::Max;
}

/// NumPy's `maximum` and `minimum`, which keep a NaN.
std::optional<Application> asFloatExtreme(arith::SelectOp choice) {
  Value a = choice.getTrueValue(), b = choice.getFalseValue();
  auto any = choice.getCondition().getDefiningOp<arith::OrIOp>();
  auto order = any ? any.getLhs().getDefiningOp<arith::CmpFOp>() : nullptr;
  auto isNaN = any ? any.getRhs().getDefiningOp<arith::CmpFOp>() : nullptr;
  if (!order || !isNaN || order.getLhs() != a || order.getRhs() != b ||
      isNaN.getPredicate() != Float::UNE || isNaN.getLhs() != a ||
      isNaN.getRhs() != a)
    return std::nullopt;
  if (order.getPredicate() == Float::OGT || order.getPredicate() == Float::OLT)
    return Application{order.getPredicate() == Float::OGT ? Operator::Max
                                                          : Operator::Min,
                       a, b};
  return std::nullopt;
}

std::optional<Application> asApplication(Operation *op) {
  if (auto choice = dyn_cast<arith::SelectOp>(op))
    return asFloatExtreme(choice);
  auto kind =
      llvm::TypeSwitch<Operation *, std::optional<Operator>>(op)
          .Case<arith::AddIOp, arith::SubIOp, arith::AddFOp, arith::SubFOp>(
              [](auto) { return Operator::Add; })
          .Case<arith::MulIOp, arith::MulFOp>(
              [](auto) { return Operator::Multiply; })
          .Case([](arith::AndIOp) { return Operator::And; })
          .Case([](arith::OrIOp) { return Operator::Or; })
          .Case([](arith::XOrIOp) { return Operator::Xor; })
          .Case([](arith::MaxSIOp) { return Operator::Max; })
          .Case([](arith::MinSIOp) { return Operator::Min; })
          .Case([](arith::MaxUIOp) { return Operator::UnsignedMax; })
          .Case([](arith::MinUIOp) { return Operator::UnsignedMin; })
          .Default([](Operation *) { return std::nullopt; });
  if (!kind)
    return std::nullopt;
  return Application{*kind, op->getOperand(0), op->getOperand(1),
                     !isa<arith::SubIOp, arith::SubFOp>(op)};
}

/// The condition of a select or a branch, and its two values.
std::optional<std::array<Value, 3>> asChoice(Value value) {
  if (auto choice = value.getDefiningOp<arith::SelectOp>())
    return std::array<Value, 3>{choice.getCondition(), choice.getTrueValue(),
                                choice.getFalseValue()};
  auto branch = value.getDefiningOp<scf::IfOp>();
  if (!branch)
    return std::nullopt;
  unsigned k = cast<OpResult>(value).getResultNumber();
  return std::array<Value, 3>{branch.getCondition(),
                              branch.thenYield().getOperand(k),
                              branch.elseYield().getOperand(k)};
}

/// Follows a number's next value back to its current one, along every path.
class Tracer {
public:
  /// For a Last, a path may instead end in a value that is free of the numbers.
  Tracer(const Dependents &tied, Kind kind) : tied(tied), kind(kind) {}

  /// The most applications of the operator on one path, up to 2.
  std::optional<unsigned> trace(Value value, Value start) {
    if (auto found = known.find({value, start}); found != known.end())
      return found->second;
    std::optional<unsigned> count = follow(value, start);
    return known[{value, start}] = count;
  }

  std::optional<Operator> op;
  /// For a float's extreme, whether the number is the second operand.
  std::optional<bool> isSecond;

private:
  std::optional<unsigned> follow(Value value, Value start);
  std::optional<unsigned> followApplication(const Application &each,
                                            Value start);

  const Dependents &tied;
  Kind kind;
  DenseMap<std::pair<Value, Value>, std::optional<unsigned>> known;
};

std::optional<unsigned> Tracer::followApplication(const Application &each,
                                                  Value start) {
  bool isSwapped = !tied.contains(each.a);
  if ((isSwapped && !each.commutes) ||
      tied.contains(isSwapped ? each.a : each.b) ||
      op.value_or(each.op) != each.op)
    return std::nullopt;
  op = each.op;
  if (isFloatExtreme(each.op, start.getType()) &&
      std::exchange(isSecond, isSwapped).value_or(isSwapped) != isSwapped)
    return std::nullopt;
  std::optional<unsigned> count = trace(isSwapped ? each.b : each.a, start);
  return count ? std::optional(std::min(*count + 1, 2U)) : std::nullopt;
}

std::optional<unsigned> Tracer::follow(Value value, Value start) {
  if (value == start || (kind == Kind::Last && !tied.contains(value)))
    return 0;
  Operation *source = value.getDefiningOp();
  if (!source || !tied.contains(value))
    return std::nullopt;
  if (std::optional<Application> each =
          kind == Kind::Operation ? asApplication(source) : std::nullopt)
    return followApplication(*each, start);
  if (auto choice = asChoice(value); choice && !tied.contains((*choice)[0])) {
    std::optional<unsigned> a = trace((*choice)[1], start),
                            b = trace((*choice)[2], start);
    return a && b ? std::max(a, b) : std::nullopt;
  }
  auto loop = dyn_cast<scf::ForOp>(source);
  if (!loop || tied.contains(loop.getUpperBound()))
    return std::nullopt;
  unsigned k = cast<OpResult>(value).getResultNumber();
  if (trace(loop.getInitArgs()[k], start) &&
      trace(loop.getYieldedValues()[k], loop.getRegionIterArg(k)))
    return 2;
  return std::nullopt;
}

/// Runs the body's choices under every outcome of its conditions.
class PathExplorer {
public:
  PathExplorer(const Dependents &tied, Value comparison)
      : tied(tied), comparison(comparison) {}

  /// Whether `accepts` holds on every path. It calls resolve().
  bool always(function_ref<bool()> accepts) {
    undecided = nullptr;
    bool holds = accepts();
    Value condition = undecided;
    if (!condition)
      return holds;
    holds = --effort > 0 &&
            llvm::all_of(std::array{true, false}, [&](bool outcome) {
              outcomes[condition] = outcome;
              return always(accepts);
            });
    outcomes.erase(condition);
    return holds;
  }

  /// What a value comes to on this path. Null for a constant that no op holds.
  Value resolve(Value value);
  std::optional<int64_t> constantOf(Value value);

private:
  const Dependents &tied;
  Value comparison, undecided;
  DenseMap<Value, bool> outcomes;
  int effort = mostPaths;
};

std::optional<int64_t> PathExplorer::constantOf(Value value) {
  if (APInt bits; matchPattern(value, m_ConstantInt(&bits)))
    return bits.getZExtValue();
  if (value == comparison ||
      (!tied.contains(value) && value.getType().isInteger(1))) {
    if (!outcomes.contains(value) && !undecided)
      undecided = value;
    return outcomes.lookup(value);
  }
  Operation *op = value.getDefiningOp();
  if (auto choice = asChoice(value)) {
    std::optional<int64_t> condition = constantOf((*choice)[0]);
    return condition ? constantOf((*choice)[*condition ? 1 : 2]) : std::nullopt;
  }
  if (isa_and_present<arith::ExtUIOp>(op))
    return constantOf(op->getOperand(0));
  auto test = dyn_cast_if_present<arith::CmpIOp>(op);
  if (!(isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op) ||
        (test && test.getPredicate() == Int::ne)) ||
      --effort < -16 * mostPaths)
    return std::nullopt;
  std::optional<int64_t> a = constantOf(op->getOperand(0)),
                         b = constantOf(op->getOperand(1));
  if (isa<arith::AndIOp>(op) && (a == 0 || b == 0))
    return 0;
  if (isa<arith::OrIOp>(op) && value.getType().isInteger(1) &&
      (a == 1 || b == 1))
    return 1;
  if (!a || !b)
    return std::nullopt;
  return test                     ? *a != *b
         : isa<arith::AndIOp>(op) ? *a & *b
         : isa<arith::OrIOp>(op)  ? *a | *b
                                  : *a ^ *b;
}

Value PathExplorer::resolve(Value value) {
  if (!tied.contains(value))
    return value;
  if (auto choice = asChoice(value))
    if (std::optional<int64_t> condition = constantOf((*choice)[0]))
      return resolve((*choice)[*condition ? 1 : 2]);
  Operation *op = value.getDefiningOp();
  if (!value.getType().isInteger(1) ||
      !isa_and_present<arith::AndIOp, arith::OrIOp>(op))
    return value;
  if (constantOf(value))
    return nullptr;
  // One operand is then the other's identity.
  for (unsigned k : {0, 1})
    if (constantOf(op->getOperand(k)))
      return resolve(op->getOperand(1 - k));
  return value;
}

/// What the comparison must give for the term to replace the number, and
/// whether that keeps the earlier of two equals.
struct Preference {
  Operator op;
  bool isStrict;
};

std::optional<Preference> preferenceOf(Operation *comparison, Value current,
                                       bool takenIf) {
  bool isSwapped = comparison->getOperand(0) == current;
  if (auto real = dyn_cast<arith::CmpFOp>(comparison)) {
    Float test = real.getPredicate();
    if (!takenIf || (test != Float::OGT && test != Float::OLT))
      return std::nullopt;
    return Preference{(test == Float::OGT) != isSwapped ? Operator::Max
                                                        : Operator::Min,
                      true};
  }
  Int test = cast<arith::CmpIOp>(comparison).getPredicate();
  if (test == Int::eq || test == Int::ne || current.getType().isInteger(1))
    return std::nullopt;
  if (!takenIf)
    test = arith::invertPredicate(test);
  bool isGreater = llvm::is_contained({Int::sgt, Int::sge, Int::ugt, Int::uge},
                                      test) != isSwapped;
  Operator op = test >= Int::ult ? (isGreater ? Operator::UnsignedMax
                                              : Operator::UnsignedMin)
                : isGreater      ? Operator::Max
                                 : Operator::Min;
  return Preference{
      op, llvm::is_contained({Int::sgt, Int::slt, Int::ugt, Int::ult}, test)};
}

std::optional<Recurrence> findExtreme(const Dependents &tied,
                                      ArrayRef<CarriedNumber> numbers,
                                      ArrayRef<size_t> open, size_t leader,
                                      Operation *comparison, bool takenIf) {
  auto [current, next] = numbers[leader];
  Value term = comparison->getOperand(comparison->getOperand(0) == current),
        outcome = comparison->getResult(0);
  std::optional<Preference> preference =
      preferenceOf(comparison, current, takenIf);
  if (!preference || tied.contains(term))
    return std::nullopt;
  PathExplorer explorer(tied, outcome);
  if (!explorer.always([&, current = current, next = next] {
        Value result = explorer.resolve(next);
        return result == current ||
               (result == term && explorer.constantOf(outcome) == takenIf);
      }))
    return std::nullopt;
  Recurrence found{Kind::Extreme, preference->op, {leader}};
  for (size_t other : open) {
    if (other == leader || !preference->isStrict || !numbers[other].current)
      continue;
    PathExplorer follower(tied, outcome);
    if (follower.always([&, next = next] {
          Value result = follower.resolve(numbers[other].next);
          return follower.resolve(next) == term
                     ? !result || !tied.contains(result)
                     : result == numbers[other].current;
        }))
      found.members.push_back(other);
  }
  return found;
}

Value isBetter(ImplicitLocOpBuilder &at, Operator op, Value a, Value b) {
  if (isa<FloatType>(a.getType()))
    return arith::CmpFOp::create(
        at, op == Operator::Max ? Float::OGT : Float::OLT, a, b);
  Int test = op == Operator::Max           ? Int::sgt
             : op == Operator::Min         ? Int::slt
             : op == Operator::UnsignedMax ? Int::ugt
                                           : Int::ult;
  return arith::CmpIOp::create(at, test, a, b);
}

Value apply(ImplicitLocOpBuilder &at, Operator op, Value a, Value b) {
  bool isReal = isa<FloatType>(a.getType());
  switch (op) {
  case Operator::Add:
    return isReal ? arith::AddFOp::create(at, a, b).getResult()
                  : arith::AddIOp::create(at, a, b).getResult();
  case Operator::Multiply:
    return isReal ? arith::MulFOp::create(at, a, b).getResult()
                  : arith::MulIOp::create(at, a, b).getResult();
  case Operator::And:
    return arith::AndIOp::create(at, a, b);
  case Operator::Or:
    return arith::OrIOp::create(at, a, b);
  case Operator::Xor:
    return arith::XOrIOp::create(at, a, b);
  default: {
    Value keeps = isBetter(at, op, a, b);
    if (isReal)
      keeps = arith::OrIOp::create(at, keeps,
                                   arith::CmpFOp::create(at, Float::UNE, a, a));
    return arith::SelectOp::create(at, keeps, a, b);
  }
  }
}

} // namespace

Dependents::Dependents(Block &block, ValueRange sources)
    : block(block), values(sources.begin(), sources.end()) {
  for (size_t known = 0; known != values.size();) {
    known = values.size();
    block.walk([&](Operation *op) { visit(op); });
  }
}

void Dependents::flow(ValueRange from, ValueRange to, bool always) {
  for (auto [source, destination] : llvm::zip(from, to))
    if (always || contains(source))
      values.insert(destination);
}

void Dependents::visit(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    for (Region &side : op->getRegions())
      if (!side.empty())
        flow(side.front().getTerminator()->getOperands(), op->getResults(),
             contains(branch.getCondition()));
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    flow(loop.getInitArgs(), loop.getRegionIterArgs());
    flow(loop.getYieldedValues(), loop.getRegionIterArgs());
    flow(loop.getRegionIterArgs(), loop.getResults(),
         contains(loop.getUpperBound()));
  } else if (auto open = dyn_cast<scf::WhileOp>(op)) {
    flow(open.getInits(), open.getBeforeArguments());
    flow(open.getYieldOp().getOperands(), open.getBeforeArguments());
    flow(open.getConditionOp().getArgs(), open.getAfterArguments());
    flow(open.getConditionOp().getArgs(), open.getResults(),
         contains(open.getConditionOp().getCondition()));
  } else if (llvm::any_of(op->getOperands(),
                          [&](Value operand) { return contains(operand); })) {
    values.insert_range(op->getResults());
  }
}

bool Dependents::reach(Operation *op) const {
  Values deciding(op->getOperands());
  for (Operation *around = op->getParentOp(); around != block.getParentOp();
       around = around->getParentOp())
    if (auto open = dyn_cast<scf::WhileOp>(around))
      deciding.push_back(open.getConditionOp().getCondition());
    else
      deciding.push_back(around->getOperand(isa<scf::ForOp>(around)));
  return llvm::any_of(deciding, [&](Value value) { return contains(value); });
}

bool Dependents::reachEffects() const {
  return block
      .walk([&](Operation *op) {
        bool isEffect = isa<kernel::StoreOp, kernel::UpdateOp, kernel::FaultOp,
                            kernel::ReportOp>(op);
        return isEffect && reach(op) ? WalkResult::interrupt()
                                     : WalkResult::advance();
      })
      .wasInterrupted();
}

std::optional<Recurrence> Recurrence::find(Block &body,
                                           ArrayRef<CarriedNumber> numbers,
                                           ArrayRef<size_t> open) {
  Values sources;
  for (size_t number : open)
    if (numbers[number].current)
      sources.push_back(numbers[number].current);
  Dependents tied(body, sources);
  for (size_t number : open) {
    auto [current, next] = numbers[number];
    if (Tracer(tied, Kind::Last).trace(next, current))
      return Recurrence{.kind = Kind::Last,
                        .members = {number},
                        .isCertain = !tied.contains(next)};
    if (!current)
      continue;
    Tracer tracer(tied, Kind::Operation);
    if (std::optional<unsigned> count = tracer.trace(next, current))
      return Recurrence{.op = tracer.op.value(),
                        .members = {number},
                        .isRepeated = *count > 1,
                        .keepsEarlier = tracer.isSecond.value_or(false)};
    for (Operation *user : current.getUsers())
      for (bool takenIf : {true, false})
        if (isa<arith::CmpIOp, arith::CmpFOp>(user))
          if (std::optional<Recurrence> found =
                  findExtreme(tied, numbers, open, number, user, takenIf))
            return found;
  }
  return std::nullopt;
}

bool Recurrence::hasPosition(Type type, bool inOrder) const {
  // The two zeros of a float are equal, and not the same.
  return kind == Kind::Last ||
         (!inOrder && (members.size() > 1 || isFloatExtreme(op, type)));
}

TypedAttr Recurrence::identity(Type type) const {
  if (kind == Kind::Last)
    return Builder(type.getContext()).getZeroAttr(type);
  if (isa<FloatType>(type))
    return FloatAttr::get(type, op == Operator::Add        ? -0.0
                                : op == Operator::Multiply ? 1.0
                                : op == Operator::Max      ? -HUGE_VAL
                                                           : HUGE_VAL);
  unsigned bits = type.getIntOrFloatBitWidth();
  switch (op) {
  case Operator::Multiply:
    return IntegerAttr::get(type, APInt(bits, 1));
  case Operator::And:
  case Operator::UnsignedMin:
    return IntegerAttr::get(type, APInt::getAllOnes(bits));
  case Operator::Max:
    return IntegerAttr::get(type, APInt::getSignedMinValue(bits));
  case Operator::Min:
    return IntegerAttr::get(type, APInt::getSignedMaxValue(bits));
  default:
    return IntegerAttr::get(type, APInt(bits, 0));
  }
}

Values Recurrence::combine(ImplicitLocOpBuilder &at, ValueRange a,
                           ValueRange b) const {
  bool comparesPositions = a.size() > members.size();
  if (kind == Kind::Operation && !comparesPositions)
    return {keepsEarlier ? apply(at, op, b.front(), a.front())
                         : apply(at, op, a.front(), b.front())};
  Value takes;
  if (kind == Kind::Last) {
    Value earlier =
        comparesPositions
            ? a.back()
            : constant(at, at.getIntegerAttr(b.back().getType(), -1));
    takes = arith::CmpIOp::create(at, Int::sgt, b.back(), earlier);
  } else {
    takes = isBetter(at, op, b.front(), a.front());
    if (comparesPositions) {
      Value isTie =
          isa<FloatType>(a.front().getType())
              ? arith::CmpFOp::create(at, Float::OEQ, a.front(), b.front())
                    .getResult()
              : arith::CmpIOp::create(at, Int::eq, a.front(), b.front())
                    .getResult();
      Int order = kind == Kind::Extreme || keepsEarlier ? Int::ult : Int::sgt;
      Value winsTie = arith::CmpIOp::create(at, order, b.back(), a.back());
      takes = arith::OrIOp::create(at, takes,
                                   arith::AndIOp::create(at, isTie, winsTie));
    }
    if (kind == Kind::Operation)
      takes = arith::OrIOp::create(
          at, takes,
          arith::CmpFOp::create(at, Float::UNE, b.front(), b.front()));
  }
  Values combined;
  for (auto [old, later] : llvm::zip(a, b))
    combined.push_back(arith::SelectOp::create(at, takes, later, old));
  return combined;
}

} // namespace arrjit::array::loops
