#include "Folds.h"

using namespace mlir;

namespace arrjit::lowering {

Accumulator::Accumulator(Body &body, Region &combiner, ArrayAttr identities,
                         bool inOrder, Compensation compensation,
                         unsigned width)
    : body(body), code(body.code), combiner(&combiner), identities(identities),
      inOrder(inOrder), block(identity(width)) {
  if (compensation == Compensation::None)
    return;
  for (unsigned k = 0; k < block.size(); ++k) {
    if (!kernel::isFloatSum(combiner, k))
      continue;
    sums.push_back(k);
    totals.push_back(block[k]);
    if (compensation == Compensation::Reduction)
      errors.push_back(code.zero(block[k].getType()));
  }
}

bool Accumulator::rounds() const {
  return llvm::any_of(combiner->getOps(), [](Operation &op) {
    return isa<arith::AddFOp, arith::MulFOp>(op);
  });
}

Values Accumulator::identity(unsigned width) const {
  Values tuple;
  for (Attribute value : identities)
    tuple.push_back(code.constant(cast<TypedAttr>(value), width));
  return tuple;
}

Values Accumulator::combine(ValueRange a, ValueRange b, bool inOrder) const {
  if (a.empty())
    return {};
  Values arguments(a);
  llvm::append_range(arguments, b);
  Frame frame{widthOf(arguments)};
  arguments.push_back(code.constant(code.getBoolAttr(inOrder)));
  return code.widen(body.emit(combiner->front(), frame, arguments),
                    frame.width);
}

Values Accumulator::foldLanes(Values tuple) const {
  for (unsigned half = widthOf(tuple) / 2; half > 0; half /= 2) {
    auto halves = [&](unsigned first) {
      return llvm::map_to_vector(tuple, [&](Value v) {
        return code.shuffle(v, v, half, [&](unsigned k) { return first + k; });
      });
    };
    Values low = halves(0);
    tuple = combine(low, halves(half), /*inOrder=*/false);
  }
  return tuple;
}

/// Sklansky's scan: the upper half of each run gets the lower half's total.
Values Accumulator::scanLanes(Values tuple) const {
  unsigned width = widthOf(tuple);
  for (unsigned distance = 1; distance < width; distance *= 2) {
    Values earlier = identity(width);
    for (auto [shifted, value] : llvm::zip(earlier, tuple))
      shifted = code.shuffle(shifted, value, width, [&](unsigned k) {
        return (k & distance) != 0 ? width + (k & -distance) - 1 : k;
      });
    tuple = combine(earlier, tuple, /*inOrder=*/true);
  }
  return tuple;
}

void Accumulator::add(ValueRange tuple, Value where) {
  Values added = combine(block, tuple, inOrder);
  block = where ? code.select(where, added, block) : added;
}

void Accumulator::endBlock() {
  auto add = [&](Value a, Value b) { return code.binary<arith::AddFOp>(a, b); };
  auto sub = [&](Value a, Value b) { return code.binary<arith::SubFOp>(a, b); };
  for (auto [n, k, total] : llvm::enumerate(sums, totals)) {
    // Knuth's two-sum: `lost` is exactly what rounding took from `sum`.
    Value sum = add(total, block[k]);
    Value seen = sub(sum, total);
    Value lostOfTotal = sub(total, sub(sum, seen));
    Value lost = add(lostOfTotal, sub(block[k], seen));
    total = sum;
    if (errors.empty()) {
      block[k] = asTerm(lost);
    } else {
      errors[n] = add(errors[n], lost);
      block[k] = identity(widthOf(sum))[k];
    }
  }
}

/// An error of zero would lose a -0.0, and after an infinity it is a NaN.
Value Accumulator::asTerm(Value error) const {
  Value matters = arith::CmpFOp::create(code, arith::CmpFPredicate::ONE, error,
                                        code.zero(error.getType()));
  return code.select(
      matters, error,
      code.constant(code.getFloatAttr(scalarTypeOf(error), -0.0)));
}

Values Accumulator::valueOf(Values tuple) const {
  for (auto [k, error] : llvm::zip(sums, errors))
    tuple[k] = code.binary<arith::AddFOp>(asTerm(error), tuple[k]);
  for (auto [k, total] : llvm::zip(sums, totals))
    tuple[k] = code.binary<arith::AddFOp>(total, tuple[k]);
  return tuple;
}

Values Accumulator::valueWith(ValueRange tuple) const {
  return valueOf(combine(block, tuple, /*inOrder=*/true));
}

void Accumulator::listState(SmallVectorImpl<Value *> &state) {
  for (Values *values : {&block, &totals, &errors})
    llvm::append_range(state, llvm::make_pointer_range(*values));
}

Folds::Folds(Body &body, kernel::LoopOp loop, unsigned reductionWidth,
             unsigned scanWidth)
    : body(body), code(body.code), loop(loop) {
  // Each run of the last index ends a block, which a short sum must not see.
  bool compensates = loop.getIndices().size() == 1 ||
                     !body.function.env.guard(
                         lt(product(loop.getExtents()), minTermsInAnyOrder));
  // A CPU's lanes take one block each of a short run, which then needs no
  // total.
  int64_t terms =
      termsPerBlock * (loop->hasAttr(lanesAttrName) ? reductionWidth : 1);
  auto isOneBlock = [&](Region &combiner) {
    return !body.function.target.isGPU() && loop.getIndices().size() == 1 &&
           !combiner.getOps<arith::AddFOp>().empty() &&
           body.function.env.guard(le(loop.getExtents().front(), terms));
  };
  compensates &= !isOneBlock(loop.getCombiner());
  accumulators.emplace_back(body, loop.getCombiner(), loop.getIdentities(),
                            !loop->hasAttr(reorderedAttrName),
                            compensates ? Compensation::Reduction
                                        : Compensation::None,
                            reductionWidth);
  for (kernel::ScanOp scan : loop.getBody()->getOps<kernel::ScanOp>()) {
    Accumulator &running = accumulators.emplace_back(
        body, scan.getCombiner(), scan.getIdentities(), /*inOrder=*/true,
        isOneBlock(scan.getCombiner()) ? Compensation::None
                                       : Compensation::Scan,
        scanWidth);
    if (scan.getSeeds().empty())
      continue;
    running.add(llvm::map_to_vector(
        scan.getSeeds(), [&](Value seed) { return body.lookup(seed); }));
    running.endBlock();
  }
  inexact = llvm::any_of(
      state(), [](Value value) { return isa<FloatType>(scalarTypeOf(value)); });
}

void Folds::step(const Frame &frame, Value where, Scan scan) {
  Accumulator *next = accumulators.begin();
  auto onScan = [&](kernel::ScanOp, ValueRange inputs) {
    Accumulator &running = *++next;
    if (scan)
      return scan(running, code.widen(inputs, frame.width));
    running.add(inputs);
    return running.value();
  };
  reduction().add(body.emit(*loop.getBody(), frame, {}, onScan), where);
}

SmallVector<Value *> Folds::places() {
  SmallVector<Value *> all;
  for (Accumulator &accumulator : accumulators)
    accumulator.listState(all);
  return all;
}

Values Folds::state() {
  return llvm::map_to_vector(places(), [](Value *place) { return *place; });
}

void Folds::setState(ValueRange values) {
  for (auto [place, value] : llvm::zip_equal(places(), values))
    *place = value;
}

void Folds::when(Value condition, function_ref<void()> run) {
  Values before = state();
  setState(code.ifElse(
      condition,
      [&] {
        run();
        return state();
      },
      [&] { return before; }));
}

void Folds::repeat(Value from, Value to, int64_t step,
                   function_ref<void(Value)> run) {
  setState(code.loop(from, to, step, state(), [&](Value i, ValueRange carried) {
    setState(carried);
    run(i);
    return state();
  }));
}

void Folds::endBlock() {
  for (Accumulator &accumulator : accumulators)
    accumulator.endBlock();
}

void Folds::repeatInBlocks(Value from, Value to, int64_t step,
                           function_ref<void(Value)> run, unsigned unrolled) {
  auto runRange = [&](Value first, Value end) {
    if (unrolled > 1) {
      Value rest = code.sub(end, code.binary<arith::RemUIOp>(
                                     code.sub(end, first), step * unrolled));
      repeat(first, rest, step * unrolled, [&](Value start) {
        for (unsigned k = 0; k < unrolled; ++k)
          run(code.add(start, k * step));
      });
      first = rest;
    }
    repeat(first, end, step, run);
  };
  if (llvm::none_of(accumulators, std::mem_fn(&Accumulator::hasSums)))
    return runRange(from, to);
  repeat(from, to, step * termsPerBlock, [&](Value first) {
    runRange(first, code.min(code.add(first, step * termsPerBlock), to));
    endBlock();
  });
}

void Folds::forEachRun(kernel::LoopOp over, const Frame &frame,
                       function_ref<void(const Frame &, Value)> run,
                       size_t depth) {
  Value extent = body.function.index(over.getExtents()[depth], frame);
  if (depth + 1 == over.getIndices().size())
    return run(frame, extent);
  repeat(code.zero(extent.getType()), extent, 1, [&](Value i) {
    forEachRun(over, frame.with(over.getIndices()[depth], i), run, depth + 1);
  });
}

} // namespace arrjit::lowering
