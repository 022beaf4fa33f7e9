#include "Building.h"

#include "Counters.h"
using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// A 4 x 4 matrix, or the longest vector type.
constexpr int64_t mostTinyElements = 16;
/// What a `while` loop is taken to run for, and any other at least.
constexpr int64_t guessedTrips = 16, leastTrips = 2;

ExprList largestShapeOf(Operation *op) {
  if (auto contract = dyn_cast<ContractOp>(op))
    return contract.getProductShape();
  if (auto map = dyn_cast<MapOp>(op))
    return map.getShape().vec();
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    if (isa<ArrayType>(value.getType()))
      return shapeOf(value).vec();
  return {};
}

} // namespace

Value constant(ImplicitLocOpBuilder &at, TypedAttr value) {
  return arith::ConstantOp::create(at, value);
}

Value zero(ImplicitLocOpBuilder &at, Type type) {
  return constant(at, at.getZeroAttr(type));
}

Values when(ImplicitLocOpBuilder &at, Value condition,
            function_ref<Values()> then) {
  Block code;
  Values values;
  {
    OpBuilder::InsertionGuard guard(at);
    at.setInsertionPointToEnd(&code);
    values = then();
    scf::YieldOp::create(at, values);
  }
  auto branch = scf::IfOp::create(at, ValueRange(values).getTypes(), condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  branch.thenBlock()->getOperations().splice(branch.thenBlock()->end(),
                                             code.getOperations());
  OpBuilder::InsertionGuard guard(at);
  at.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(at, llvm::map_to_vector(values, [&](Value value) {
                         return zero(at, value.getType());
                       }));
  return branch.getResults();
}

MapOp makeMap(ImplicitLocOpBuilder &at, ArrayRef<Expr> shape, ValueRange inputs,
              ElementCode code) {
  auto body = std::make_unique<Block>();
  for (Value input : inputs)
    body->addArgument(typeOf(input).getElementType(), at.getLoc());
  ImplicitLocOpBuilder inside(at.getLoc(), at.getContext());
  inside.setInsertionPointToEnd(body.get());
  Values elements = code(inside, body->getArguments());
  kernel::YieldOp::create(inside, elements);
  SmallVector<Type> types;
  for (Value element : elements)
    types.push_back(ArrayType::get(element.getType(), shape));
  auto map = MapOp::create(at, types, shape, inputs);
  map.getBodyRegion().push_back(body.release());
  return map;
}

void tidy(MapOp map) {
  kernel::removeRedundancy(map);
  for (unsigned k = map.getNumOperands(); k-- > 0;)
    if (map.getBody()->getArgument(k).use_empty()) {
      map.getBody()->eraseArgument(k);
      map->eraseOperand(k);
    }
}

Value makeView(ImplicitLocOpBuilder &at, Value input, ArrayRef<Expr> map,
               ArrayRef<Expr> shape) {
  return ViewOp::create(
      at, ArrayType::get(typeOf(input).getElementType(), shape), input, map);
}

Value makeFilled(ImplicitLocOpBuilder &at, TypedAttr value,
                 ArrayRef<Expr> shape) {
  MapOp number = makeMap(at, {}, {}, [&](ImplicitLocOpBuilder &in, ValueRange) {
    return Values{constant(in, value)};
  });
  return makeView(at, number.getResult(0), {}, shape);
}

Value makeMasked(ImplicitLocOpBuilder &at, const Expr &condition, Value input,
                 TypedAttr otherwise) {
  Value rest = makeFilled(at, otherwise, shapeOf(input));
  return ChooseOp::create(at, input.getType(), ArrayRef(condition),
                          ValueRange{input, rest});
}

ForOp makeLoop(ImplicitLocOpBuilder &at, const Expr &counter,
               const Expr &count) {
  auto loop =
      ForOp::create(at, counter, Expr(0), count, /*step=*/1, ArrayRef<Expr>(),
                    ArrayRef<Expr>(), ValueRange(), ValueRange(), nullptr);
  OpBuilder inside(at.getContext());
  inside.createBlock(&loop.getBodyRegion());
  NextOp::create(inside, at.getLoc(), ArrayRef<Expr>(), ValueRange());
  return loop;
}

void moveSteps(ForOp from, Operation *place) {
  Block &body = *from.getBody();
  place->getBlock()->getOperations().splice(place->getIterator(),
                                            body.getOperations(), body.begin(),
                                            std::prev(body.end()));
}

void substituteUnder(Operation *root,
                     const std::unordered_map<Expr, Expr> &values,
                     VariablePool &pool) {
  rewriteUses(root, [&](const Expr &expr) { return substitute(expr, values); });
  for (const Expr &inner : variablesSetUnder(root))
    if (const VariablePool::Range *range = pool.rangeOf(inner))
      pool.limit(inner, substitute(range->least, values),
                 substitute(range->greatest, values));
}

void rewriteIndices(Operation *step, ArrayRef<Expr> values) {
  auto move = [&](const Expr &expr) { return expr.at(values); };
  step->walk([&](Operation *op) {
    // A layout's own indices are not the step's.
    if (std::optional<kernel::Subscripts> subscripts =
            kernel::Subscripts::of(op)) {
      llvm::transform(subscripts->exprs, subscripts->exprs.begin(), move);
      subscripts->setOn(op);
    } else if (auto choose = dyn_cast<ChooseOp>(op)) {
      choose.setConditions(llvm::map_to_vector(choose.getConditions(), move));
    } else if (auto read = dyn_cast<ReadOp>(op)) {
      read.setOffset(move(read.getOffset()));
    } else if (auto write = dyn_cast<WriteOp>(op)) {
      write.setOffset(move(write.getOffset()));
    } else {
      kernel::rewriteExprs(op, move);
    }
  });
}

Expr extentOf(ForOp loop, ShapeEnvironment &env) {
  Expr count = tripCount(loop);
  return env.guard(le(0, count)) ? count : max(count, 0);
}

bool isTiny(ArrayRef<Expr> shape) {
  auto isFew = [](const Expr &count) {
    return count.constant() >= 1 && count.constant() <= mostTinyElements;
  };
  return llvm::all_of(shape, isFew) && isFew(product(shape));
}

bool hasTinyArrays(Operation *op) {
  if (auto map = dyn_cast<MapOp>(op))
    return isTiny(map.getShape());
  return llvm::all_of(llvm::concat<Value>(op->getOperands(), op->getResults()),
                      [](Value value) {
                        return !isa<ArrayType>(value.getType()) ||
                               isTiny(shapeOf(value));
                      });
}

std::vector<ExprList> pointsOf(ArrayRef<Expr> shape) {
  std::vector<ExprList> points(1);
  for (const Expr &extent : shape) {
    std::vector<ExprList> longer;
    for (const ExprList &prefix : points)
      for (int64_t k = 0; k < extent.immediate(0); ++k)
        longer.emplace_back(prefix).emplace_back(k);
    points = std::move(longer);
  }
  return points;
}

bool canFail(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return isa<CheckOp, SolveOp, CholeskyOp, kernel::FaultOp,
                   kernel::ReportOp>(op)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

bool mayNeverEnd(Operation *root) {
  return root
      ->walk([](Operation *op) {
        auto loop = dyn_cast<WhileOp>(op);
        auto report = dyn_cast<kernel::ReportOp>(op);
        return (loop && !surelyEnds(loop)) ||
                       (report && report.getValues().empty())
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

std::optional<std::pair<Expr, Expr>> checkedLimit(ForOp loop) {
  VariableSet changing = variablesSetUnder(loop);
  const Expr &counter = loop.getInduction();
  ExprList tests;
  for (CheckOp check : loop.getOps<CheckOp>())
    tests.push_back(check.getCondition());
  for (size_t k = 0; k < tests.size(); ++k) {
    Expr test = tests[k];
    if (test.kind() == ExprKind::And)
      llvm::append_range(tests, test.operands());
    if (test.kind() != ExprKind::Lt)
      continue;
    Expr start = test.operands()[0] - counter, limit = test.operands()[1];
    if (!usesAny(start, changing) && !usesAny(limit, changing))
      return std::pair(start + loop.getLower(), limit);
  }
  return std::nullopt;
}

bool suitsIndices(const Expr &expr) {
  using enum ExprKind;
  bool suits = true;
  if (expr.hasVariables())
    expr.walk([&](const Expr &part) {
      suits &= !part.hasVariables() ||
               llvm::is_contained({Variable, Add, Mul, Div, Min, Max, And, Or,
                                   Xor, Eq, Lt, Inside, Select},
                                  part.kind());
    });
  return suits;
}

int64_t costUnder(Operation *root) {
  int64_t cost = 0;
  root->walk([&](Operation *op) {
    if (!isa<ArrayDialect>(op->getDialect()))
      cost += kernel::costOf(op);
  });
  return cost;
}

Expr cappedProduct(ArrayRef<Expr> factors) {
  constexpr int64_t cap = int64_t{1} << 31;
  Expr total = 1;
  for (const Expr &factor : factors)
    total = min(total * min(factor, cap), cap);
  return total;
}

Expr workOfIteration(ForOp loop, const VariablePool &pool) {
  ExprList parts;
  for (Operation &step : *loop.getBody())
    parts.push_back(workOf(&step, pool));
  return sum(parts);
}

Expr workOf(Operation *step, const VariablePool &pool) {
  if (isa<ViewOp, AllocOp, NextOp, AssignOp, ReferenceOp>(step))
    return 0;
  if (!isa<ForOp, WhileOp, IfOp>(step)) {
    ExprList factors = largestShapeOf(step);
    for (Expr &extent : factors)
      extent = pool.estimate(extent);
    factors.emplace_back(isComposite(step) && !isa<ContractOp>(step)
                             ? 32
                             : std::max<int64_t>(costUnder(step), 1));
    return cappedProduct(factors);
  }
  ExprList parts;
  for (Region &region : step->getRegions())
    for (Operation &inner : region.front())
      parts.push_back(workOf(&inner, pool));
  auto loop = dyn_cast<ForOp>(step);
  Expr trips = loop ? max(pool.estimate(tripCount(loop)), leastTrips)
                    : Expr(isa<WhileOp>(step) ? guessedTrips : 1);
  return cappedProduct({trips, sum(parts)});
}

} // namespace arrjit::array::loops
