#include "Common/Contraction.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen {
namespace {

/// Fewer terms than this in one matrix take less time than setting up tiles.
constexpr int64_t minTerms = 2048;
/// With fewer steps, a result is computed sooner than it is stored transposed.
constexpr int64_t minTriangleDepth = 256;

/// Puts last the index along which the work outside the loops is cheapest.
void orderForStores(GridOp grid) {
  Space space = Space::of(grid);
  auto price = [&](size_t k) {
    int64_t total = 0;
    for (Operation &op : *grid.getBody())
      if (!isa<LoopOp>(op))
        total += laneCost(&op, space.indices[k]);
    return total;
  };
  size_t best = space.size() - 1;
  for (size_t k = best; k-- > 0;)
    if (price(k) < price(best))
      best = k;
  space.moveLast(best);
  space.setOn(grid);
}

std::optional<Match> chooseTiles(Candidate &c,
                                 const ContractionHeuristics &heuristics) {
  std::optional<Contraction> contraction = Contraction::of(c.grid);
  if (!contraction)
    return std::nullopt;
  ContractionFeatures features = featuresOf(*contraction);
  Expr isWide = le(heuristics.minSide, min(features.rows, features.columns));
  Expr isLarge =
      both(le(minTermsInAnyOrder, features.depth),
           le(minTerms, features.rows * features.columns * features.depth));
  std::optional<Schedule> schedule =
      c.wants(heuristics.skeleton, both(isWide, isLarge))
          ? heuristics.schedule(c, *contraction, features)
          : std::nullopt;
  if (!schedule)
    return std::nullopt;
  schedule->triangle =
      c.overrides.triangle != false && contraction->isSymmetric() &&
      (c.overrides.triangle ||
       c.env.guardEstimate(both(le(heuristics.minTriangle, features.rows),
                                le(minTriangleDepth, features.depth))));
  if (contraction->reductions.size() > 1 ||
      contraction->reductions.front().loop.isOrdered())
    return Match{*schedule};
  auto [isShortOfWork, length] = heuristics.parts(c, features, *schedule);
  return Match{*schedule,
               c.splitIf(isShortOfWork, features.depth,
                         {c.overrides.split ? forcedPartLength : length})};
}

void emitPoint(KernelFunction &function, Memory &memory,
               const Contraction &contraction, ValueRange results,
               const LaneContext &context) {
  Vectorizer vectorizer(function, memory);
  for (const Contraction::Reduction &reduction : contraction.reductions) {
    vectorizer.supply(reduction.loop,
                      results.take_front(reduction.loop->getNumResults()));
    results = results.drop_front(reduction.loop->getNumResults());
  }
  vectorizer.emit(*function.grid.getBody(), context);
}

LaneContext exchanged(LaneContext context, const Expr &a, const Expr &b) {
  auto exchange = [&](Expr &index) {
    index = index == a ? b : index == b ? a : index;
  };
  for (auto &[index, value] : context.indices)
    exchange(index);
  if (context.laneIndex)
    exchange(*context.laneIndex);
  return context;
}

} // namespace

std::optional<Match> matchContraction(Candidate &c,
                                      const ContractionHeuristics &heuristics) {
  Space original = Space::of(c.grid);
  if (original.size() < 2 || c.features.loops.empty() || c.features.hasUpdate)
    return std::nullopt;
  orderForStores(c.grid);
  std::optional<Match> match = chooseTiles(c, heuristics);
  if (!match)
    original.setOn(c.grid);
  return match;
}

Contraction contractionOf(KernelFunction &function) {
  std::optional<Contraction> contraction = Contraction::of(function.grid);
  if (!contraction)
    throw Error(ErrorKind::Internal, "a kernel is not the contraction it was");
  return std::move(*contraction);
}

Values emitFactors(KernelFunction &function, Memory &memory,
                   const Contraction::Side &side, const LaneContext &context) {
  Vectorizer vectorizer(function, memory);
  for (Operation *op : side.ops)
    vectorizer.emitRange(op->getIterator(), std::next(op->getIterator()),
                         context);
  Values factors;
  for (Value factor : side.factors)
    factors.push_back(
        function.builder.widen(vectorizer.lookup(factor), context.width));
  return factors;
}

void emitEpilogue(KernelFunction &function, Memory &memory,
                  const Contraction &contraction, ValueRange results,
                  const LaneContext &context) {
  if (!function.schedule.triangle)
    return emitPoint(function, memory, contraction, results, context);
  VectorBuilder &builder = function.builder;
  const Expr &row = contraction.rows.indices.front(),
             &column = contraction.columns.indices.front();
  auto emitWhere = [&](const Expr &condition, const LaneContext &point) {
    Value mask = builder.both(
        context.mask, function.value(condition, context, builder.getI1Type()));
    builder.when(builder.any(mask), [&] {
      emitPoint(function, memory, contraction, results, point.under(mask));
    });
  };
  emitWhere(le(row, column), context);
  emitWhere(lt(row, column), exchanged(context, row, column));
}

RegisterTile::RegisterTile(KernelFunction &function, Memory &memory,
                           const Contraction::Reduction &reduction,
                           const LaneContext &context, unsigned rows,
                           unsigned width)
    : vectorizer(function, memory), builder(function.builder),
      reduction(reduction), loop(reduction.loop), rows(rows), width(width) {
  for (Operation *op : reduction.shared)
    vectorizer.emitOp(op, context);
}

Accumulator RegisterTile::accumulator() {
  return {vectorizer,
          loop.getCombiner(),
          loop.getIdentities(),
          !configOf(loop).reordered,
          reduction.isCompensated() ? Compensation::Reduction
                                    : Compensation::None,
          width};
}

Values RegisterTile::emptyBlock() {
  Values block;
  for (unsigned row = 0; row < rows; ++row)
    block.append(accumulator().identity(width));
  return block;
}

ValueRange RegisterTile::rowOf(ValueRange block, unsigned row) const {
  size_t size = block.size() / rows;
  return block.slice(row * size, size);
}

Value RegisterTile::paired(Value original) {
  if (Operation *op = original.getDefiningOp(); pending.erase(op)) {
    for (Value operand : op->getOperands())
      paired(operand);
    vectorizer.emitOp(op, LaneContext{width});
  }
  return vectorizer.lookup(original);
}

/// Adds each product in `term` to `sum` by one FMA.
Value RegisterTile::contract(Value sum, Value term, bool negated) {
  Operation *op = term.getDefiningOp();
  bool isPaired = llvm::is_contained(reduction.pairing, op);
  if (isPaired && isa<arith::AddFOp, arith::SubFOp>(op))
    return contract(contract(sum, op->getOperand(0), negated),
                    op->getOperand(1), negated != isa<arith::SubFOp>(op));
  if (!isPaired || !isa<arith::MulFOp>(op))
    return negated ? builder.binary<arith::SubFOp>(sum, paired(term))
                   : builder.binary<arith::AddFOp>(sum, paired(term));
  Value a = builder.widen(paired(op->getOperand(0)), width);
  Value b = builder.widen(paired(op->getOperand(1)), width);
  if (negated)
    a = arith::NegFOp::create(builder, a);
  // A CPU with no such instruction would call the C library for an exact one.
  if (vectorizer.function.target.isGPU())
    return math::FmaOp::create(builder, a, b, sum);
  return builder.intrinsic(device::Intrinsic::MultiplyAdd, a.getType(),
                           {a, b, sum});
}

Values RegisterTile::addTerms(ValueRange block,
                              function_ref<Values(unsigned)> left,
                              ValueRange right) {
  vectorizer.define(reduction.right.factors, right);
  Values next;
  for (unsigned row = 0; row < rows; ++row) {
    vectorizer.define(reduction.left.factors, left(row));
    pending.insert_range(reduction.pairing);
    Values terms(loop.getBody()->getTerminator()->getOperands());
    for (auto [term, sum] : llvm::zip(terms, rowOf(block, row)))
      term = reduction.contracts ? contract(sum, term, false) : paired(term);
    next.append(reduction.contracts
                    ? terms
                    : accumulator().combine(rowOf(block, row), terms,
                                            !configOf(loop).reordered));
  }
  return next;
}

/// Between blocks, all of a compensated sum is in its total and its error.
SmallVector<Value *> RegisterTile::stateOf(Accumulator &running) const {
  SmallVector<Value *> places;
  running.listState(places);
  for (unsigned k = reduction.loop->getNumResults(); k-- > 0;)
    if (reduction.compensates(k))
      places.erase(places.begin() + k);
  return places;
}

Accumulator RegisterTile::resume(ValueRange state) {
  Accumulator running = accumulator();
  for (auto [place, value] : llvm::zip(stateOf(running), state))
    *place = value;
  return running;
}

Values RegisterTile::emptyState() {
  Accumulator running = accumulator();
  return llvm::to_vector(llvm::make_pointee_range(stateOf(running)));
}

Values RegisterTile::addBlock(ValueRange state, ValueRange tuple) {
  Accumulator running = resume(state);
  running.add(tuple);
  running.endBlock();
  return llvm::to_vector(llvm::make_pointee_range(stateOf(running)));
}

Values RegisterTile::resultsOf(ValueRange state) {
  return resume(state).value();
}

} // namespace arrjit::codegen
