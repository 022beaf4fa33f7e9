#include "Common/Reductions.h"

#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

using namespace mlir;

namespace arrjit::codegen {

Accumulator::Accumulator(Vectorizer &vectorizer, Region &combiner,
                         ArrayAttr identities, bool inOrder,
                         Compensation compensation, unsigned width)
    : vectorizer(vectorizer), builder(vectorizer.builder), combiner(&combiner),
      identities(identities), inOrder(inOrder), block(identity(width)) {
  if (compensation == Compensation::None)
    return;
  for (unsigned k = 0; k < block.size(); ++k) {
    if (!kernel::isFloatSum(combiner, k))
      continue;
    sums.push_back(k);
    totals.push_back(block[k]);
    if (compensation == Compensation::Reduction)
      errors.push_back(builder.zero(block[k].getType()));
  }
}

bool Accumulator::rounds() const {
  return llvm::any_of(combiner->getOps(), [](Operation &op) {
    return isa<arith::AddFOp, arith::MulFOp>(op);
  });
}

bool Accumulator::commutes() const { return kernel::isCommutative(*combiner); }

Values Accumulator::identity(unsigned width) const {
  Values tuple;
  for (Attribute value : identities)
    tuple.push_back(builder.constant(cast<TypedAttr>(value), width));
  return tuple;
}

Values Accumulator::combine(ValueRange a, ValueRange b, bool inOrder,
                            Value mask) const {
  if (a.empty())
    return {};
  Values arguments(a);
  llvm::append_range(arguments, b);
  LaneContext context{widthOf(arguments)};
  if (context.width > 1)
    context.mask = mask;
  arguments.push_back(builder.constant(builder.getBoolAttr(inOrder)));
  return builder.widen(vectorizer.emit(combiner->front(), context, arguments),
                       context.width);
}

Values Accumulator::reduceLanes(Values tuple) const {
  for (unsigned half = widthOf(tuple) / 2; half > 0; half /= 2) {
    auto halves = [&](unsigned first) {
      return llvm::map_to_vector(tuple, [&](Value v) {
        return builder.shuffle(v, v, half,
                               [&](unsigned k) { return first + k; });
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
      shifted = builder.shuffle(shifted, value, width, [&](unsigned k) {
        return (k & distance) != 0 ? width + (k & -distance) - 1 : k;
      });
    tuple = combine(earlier, tuple, /*inOrder=*/true);
  }
  return tuple;
}

void Accumulator::startFrom(ValueRange seeds) {
  block = builder.widen(seeds, widthOf(block));
}

void Accumulator::add(ValueRange tuple, Value where, Value mask) {
  Values added = combine(block, tuple, inOrder, mask);
  block = where ? builder.select(where, added, block) : added;
}

void Accumulator::endBlock() {
  auto add = [&](Value a, Value b) {
    return builder.binary<arith::AddFOp>(a, b);
  };
  auto sub = [&](Value a, Value b) {
    return builder.binary<arith::SubFOp>(a, b);
  };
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
  Value matters = arith::CmpFOp::create(builder, arith::CmpFPredicate::ONE,
                                        error, builder.zero(error.getType()));
  return builder.select(
      matters, error,
      builder.constant(builder.getFloatAttr(scalarTypeOf(error), -0.0)));
}

Values Accumulator::valueOf(Values tuple) const {
  for (auto [k, error] : llvm::zip(sums, errors))
    tuple[k] = builder.binary<arith::AddFOp>(asTerm(error), tuple[k]);
  for (auto [k, total] : llvm::zip(sums, totals))
    tuple[k] = builder.binary<arith::AddFOp>(total, tuple[k]);
  return tuple;
}

Values Accumulator::valueWith(ValueRange tuple) const {
  return valueOf(combine(block, tuple, /*inOrder=*/true));
}

void Accumulator::listState(SmallVectorImpl<Value *> &state) {
  for (Values *values : {&block, &totals, &errors})
    llvm::append_range(state, llvm::make_pointer_range(*values));
}

Reductions::Reductions(Vectorizer &vectorizer, kernel::LoopOp loop,
                       unsigned reductionWidth, unsigned scanWidth)
    : vectorizer(vectorizer), builder(vectorizer.builder), loop(loop) {
  bool compensates = !configOf(loop).plainSums && !loop.isOrdered();
  if (loop->hasAttr(kernel::noncommutativeAttrName))
    reductionWidth = scanWidth;
  auto lookup = [&](Value seed) { return vectorizer.lookup(seed); };
  accumulators.emplace_back(vectorizer, loop.getCombiner(),
                            loop.getIdentities(), !configOf(loop).reordered,
                            compensates ? Compensation::Reduction
                                        : Compensation::None,
                            reductionWidth);
  if (loop.isOrdered())
    reduction().startFrom(llvm::map_to_vector(loop.getSeeds(), lookup));
  for (kernel::ScanOp scan : loop.getBody()->getOps<kernel::ScanOp>()) {
    Accumulator &running = accumulators.emplace_back(
        vectorizer, scan.getCombiner(), scan.getIdentities(), /*inOrder=*/true,
        compensates ? Compensation::Scan : Compensation::None, scanWidth);
    if (scan.getSeeds().empty())
      continue;
    running.add(llvm::map_to_vector(scan.getSeeds(), lookup));
    running.endBlock();
  }
}

void Reductions::step(const LaneContext &context, Value where, Scan scan) {
  Accumulator *next = accumulators.begin();
  auto onScan = [&](kernel::ScanOp, ValueRange inputs) {
    Accumulator &running = *++next;
    if (scan)
      return scan(running, builder.widen(inputs, context.width));
    running.add(inputs);
    return running.value();
  };
  Values terms = vectorizer.emit(*loop.getBody(), context, {}, onScan);
  // Only an ordered loop's combiner may be unsafe for some values.
  if (!scan || !loop->hasAttr(kernel::noncommutativeAttrName))
    return reduction().add(terms, where,
                           loop.isOrdered() ? context.mask : nullptr);
  if (where)
    terms = builder.select(where, terms, reduction().identity(1));
  scan(reduction(), builder.widen(terms, context.width));
}

SmallVector<Value *> Reductions::places() {
  SmallVector<Value *> all;
  for (Accumulator &accumulator : accumulators)
    accumulator.listState(all);
  return all;
}

Values Reductions::state() {
  return llvm::map_to_vector(places(), [](Value *place) { return *place; });
}

void Reductions::setState(ValueRange values) {
  for (auto [place, value] : llvm::zip_equal(places(), values))
    *place = value;
}

void Reductions::when(Value condition, function_ref<void()> run) {
  Values before = state();
  setState(builder.ifElse(
      condition,
      [&] {
        run();
        return state();
      },
      [&] { return before; }));
}

void Reductions::repeat(Value from, Value to, int64_t step,
                        function_ref<void(Value)> run) {
  setState(
      builder.loop(from, to, step, state(), [&](Value i, ValueRange carried) {
        setState(carried);
        run(i);
        return state();
      }));
}

void Reductions::endBlock() {
  for (Accumulator &accumulator : accumulators)
    accumulator.endBlock();
}

void Reductions::repeatInBlocks(Value from, Value to, int64_t step,
                                function_ref<void(Value)> run,
                                unsigned unrolled) {
  auto runRange = [&](Value first, Value end) {
    if (unrolled > 1) {
      Value rest =
          builder.sub(end, builder.binary<arith::RemUIOp>(
                               builder.sub(end, first), step * unrolled));
      repeat(first, rest, step * unrolled, [&](Value start) {
        for (unsigned k = 0; k < unrolled; ++k)
          run(builder.add(start, k * step));
      });
      first = rest;
    }
    repeat(first, end, step, run);
  };
  if (llvm::none_of(accumulators, std::mem_fn(&Accumulator::hasSums)))
    return runRange(from, to);
  repeat(from, to, step * termsPerBlock, [&](Value first) {
    runRange(first, builder.min(builder.add(first, step * termsPerBlock), to));
    endBlock();
  });
}

void Reductions::forEachRun(kernel::LoopOp over, const LaneContext &context,
                            function_ref<void(const LaneContext &, Value)> run,
                            size_t depth) {
  Value extent = vectorizer.function.index(over.getExtents()[depth], context);
  if (depth + 1 == over.getIndices().size())
    return run(context, extent);
  repeat(builder.zero(extent.getType()), extent, 1, [&](Value i) {
    forEachRun(over, context.with(over.getIndices()[depth], i), run, depth + 1);
  });
}

} // namespace arrjit::codegen
