#include "Common/Vectorizer.h"

#include "Common/Divergence.h"
#include "Common/Operations.h"
#include "Common/Reductions.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace arrjit::codegen {
namespace {

/// Up to this cost, running a branch is cheaper than asking if any lane took
/// it.
constexpr int64_t maxSpeculatedCost = 12;
/// A CPU's innermost counted loop runs in strips this long, with polls between.
constexpr int64_t iterationsPerStrip = 512;
/// All threads read one word at a probe, so a short loop should meet none.
constexpr int64_t iterationsPerProbe = 1 << 12;

bool isWorthSpeculating(Region &side) {
  int64_t cost = 0;
  side.walk([&](Operation *op) { cost += kernel::costOf(op); });
  return cost <= maxSpeculatedCost &&
         llvm::all_of(side.getOps(), [](Operation &op) {
           return isPure(&op) && !kernel::hasCountedLoop(&op);
         });
}

bool isInnermost(scf::ForOp loop) {
  return !loop.getBody()
              ->walk([](Operation *op) {
                return isa<scf::ForOp, scf::WhileOp>(op)
                           ? WalkResult::interrupt()
                           : WalkResult::advance();
              })
              .wasInterrupted();
}

kernel::ReportOp probeOf(scf::WhileOp loop) {
  for (auto report : loop.getBeforeBody()->getOps<kernel::ReportOp>())
    if (report.getValues().empty())
      return report;
  return nullptr;
}

/// The loads of a loop that need nothing from earlier iterations, and the ops
/// that lead to them. Empty if there is no such load.
SmallVector<Operation *> earlyOpsOf(scf::ForOp loop) {
  llvm::SetVector<Operation *> early;
  auto isKnown = [&](Value value) {
    return value == loop.getInductionVar() ||
           loop.isDefinedOutsideOfLoop(value) ||
           early.contains(value.getDefiningOp());
  };
  for (Operation &op : loop.getBody()->without_terminator()) {
    std::optional<kernel::Access> access = kernel::Access::of(&op);
    if ((access ? configOf(*access).invariant
                : isPure(&op) && op.getNumRegions() == 0) &&
        llvm::all_of(op.getOperands(), isKnown))
      early.insert(&op);
  }
  SmallVector<Operation *> ops = early.takeVector();
  while (!ops.empty() && !isa<kernel::LoadOp>(ops.back()))
    ops.pop_back();
  return ops;
}

/// The lane of a tuple whose first member comes first by `precedes`. Of equals,
/// it takes the lowest.
Values bestLane(VectorBuilder &builder, Values tuple,
                arith::CmpIPredicate precedes) {
  tuple = builder.widen(tuple, widthOf(tuple));
  for (unsigned half = widthOf(tuple) / 2; half > 0; half /= 2) {
    auto everyOther = [&](unsigned first) {
      return llvm::map_to_vector(tuple, [&](Value v) {
        return builder.shuffle(v, v, half,
                               [&](unsigned k) { return 2 * k + first; });
      });
    };
    Values even = everyOther(0), odd = everyOther(1);
    tuple =
        builder.select(builder.compare(precedes, odd[0], even[0]), odd, even);
  }
  return tuple;
}

} // namespace

void Vectorizer::define(ValueRange originals, ValueRange values) {
  for (auto [original, value] : llvm::zip_equal(originals, values))
    lowered[original] = value;
}

Values Vectorizer::lookup(ValueRange originals) const {
  Values values;
  for (Value original : originals)
    values.push_back(lookup(original));
  return values;
}

void Vectorizer::supply(Operation *op, ValueRange results) {
  define(op->getResults(), results);
  supplied.insert(op);
}

Divergence Vectorizer::divergenceIn(Operation *op,
                                    const LaneContext &context) const {
  return {op, context, [this](Value original) { return lookup(original); }};
}

Values Vectorizer::emit(Block &block, const LaneContext &context,
                        ValueRange arguments, ScanHandler scan) {
  define(block.getArguments(), arguments);
  bool yields =
      !block.empty() && block.back().hasTrait<OpTrait::IsTerminator>();
  emitRange(block.begin(), std::prev(block.end(), yields), context, scan);
  return yields ? lookup(block.back().getOperands()) : Values();
}

void Vectorizer::emitRange(Block::iterator first, Block::iterator last,
                           const LaneContext &context, ScanHandler scan) {
  for (Operation &op : llvm::make_range(first, last)) {
    if (auto scanOp = dyn_cast<kernel::ScanOp>(op))
      define(op.getResults(), scan(scanOp, lookup(scanOp.getInputs())));
    else if (!supplied.erase(&op) && !(intercept && intercept(&op, context)))
      emitOp(&op, context);
  }
}

void Vectorizer::emitOp(Operation *op, const LaneContext &context) {
  if (kernel::Access::of(op))
    emitAccess(op, context);
  else if (auto report = dyn_cast<kernel::ReportOp>(op))
    emitReport(report, context);
  else
    define(op->getResults(), compute(op, context));
}

Values Vectorizer::compute(Operation *op, const LaneContext &context) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return {builder.constant(constant.getValue())};
  if (auto value = dyn_cast<kernel::ValueOp>(op))
    return {function.value(value.getExpr(), context, value.getType())};
  if (auto math = dyn_cast<kernel::MathOp>(op))
    return {emitMath(math)};
  if (auto call = dyn_cast<kernel::CallOp>(op))
    return emitCall(call, context);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return emitIf(branch, context);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return emitFor(loop, context);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return emitWhile(loop, context);
  if (auto loop = dyn_cast<kernel::LoopOp>(op))
    return configOf(loop).lanes ? emitLanedLoop(loop, context)
                                : emitSerialLoop(loop, context);
  if (op->hasTrait<OpTrait::Elementwise>())
    return emitArithmetic(op, context);
  throw Error(ErrorKind::Internal,
              "no lowering for " + op->getName().getStringRef().str());
}

Values Vectorizer::emitArithmetic(Operation *op, const LaneContext &context) {
  Values operands = lookup(op->getOperands());
  if (isa<arith::SelectOp>(op))
    return {builder.select(operands[0], operands[1], operands[2])};
  // A lane that is switched off holds anything, and must not trap.
  if (context.mask && !isSpeculatable(op) && widthOf(operands[1]) > 1)
    operands[1] = builder.select(context.mask, operands[1],
                                 builder.integer(1, scalarTypeOf(operands[1])));
  unsigned width = widthOf(operands);
  // LLVM multiplies for a constant divisor, and otherwise takes lanes in turn.
  if (isa<arith::DivSIOp, arith::DivUIOp>(op) && width > 1 &&
      !function.target.isGPU() && !matchPattern(operands[1], m_Constant()) &&
      kernel::bytesOf(op->getResult(0).getType()) <= 4)
    return {vectorQuotient(builder, operands[0], operands[1],
                           isa<arith::DivSIOp>(op))};
  operands = builder.widen(operands, width);
  Operation *copy = builder.insert(op->cloneWithoutRegions());
  copy->setOperands(operands);
  for (Value result : copy->getResults())
    result.setType(laneType(result.getType(), width));
  return copy->getResults();
}

Value Vectorizer::emitMath(kernel::MathOp op) {
  Values inputs = lookup(op.getInputs());
  unsigned width = widthOf(inputs);
  inputs = builder.widen(inputs, width);
  return device::MathOp::create(builder, laneType(op.getType(), width),
                                op.getFunction(), inputs);
}

Values Vectorizer::emitCall(kernel::CallOp op, const LaneContext &context) {
  std::vector<kernel::Access> arrays = kernel::accessesIn(op);
  Values inputs = lookup(op.getInputs().drop_back(arrays.size()));
  for (const kernel::Access &array : arrays)
    inputs.push_back(builder.offsetBy(
        function.pointerTo(array.buffer),
        function.evaluate(array.offset, context, builder.getI64Type())));
  if (op.isPinned() && context.width > 1)
    throw Error(ErrorKind::Internal, "a pinned call has several lanes");

  unsigned width = widthOf(inputs);
  Value mask;
  if (width > 1)
    mask = builder.widen(context.mask
                             ? context.mask
                             : builder.constant(builder.getBoolAttr(true)),
                         width);
  SmallVector<Type> types;
  for (Type type : op.getResultTypes())
    types.push_back(laneType(type, width));
  return device::CallOp::create(builder, types, op.getFunction(),
                                op.getPrototype(), builder.widen(inputs, width),
                                mask)
      .getResults();
}

void Vectorizer::emitAccess(Operation *op, const LaneContext &context) {
  auto find = [this](Value original) { return lookup(original); };
  if (auto load = dyn_cast<kernel::LoadOp>(op)) {
    for (auto [done, value] : memory.load(load, context, find))
      supply(done, value);
  } else if (auto store = dyn_cast<kernel::StoreOp>(op)) {
    supplied.insert_range(memory.store(store, context, find));
  } else {
    auto update = cast<kernel::UpdateOp>(op);
    memory.update(update, context, find, [&](Value old, Value operand) {
      return emit(update.getCombiner().front(), {},
                  {old, operand, builder.zero(builder.getI1Type())})
          .front();
    });
  }
  supplied.erase(op);
}

void Vectorizer::emitReport(kernel::ReportOp op, const LaneContext &context) {
  // A probe is a part of its loop's test.
  if (op.getValues().empty())
    return;
  Values tuple = lookup(op->getOperands().drop_front());
  kernel::RecordLayout layout(function.target);
  // The greatest rank changes nothing in a record.
  if (Value enabled = builder.both(context.mask, context.live))
    tuple[0] = builder.select(
        enabled, tuple[0],
        builder.integer(layout.rankLimit(), builder.getI64Type()));
  tuple = bestLane(builder, tuple, arith::CmpIPredicate::slt);
  codegen::emitReport(builder, layout, function.pointerTo(op.getRecord()),
                      tuple[0], ValueRange(tuple).drop_front());
}

Values Vectorizer::fit(Values values, ValueRange receivers,
                       const Divergence &varying, const LaneContext &context) {
  for (auto [value, receiver] : llvm::zip(values, receivers))
    value =
        builder.widen(value, varying.contains(receiver) ? context.width : 1);
  return values;
}

Values Vectorizer::emitMaskedSide(Region &side, Value taken,
                                  const LaneContext &context) {
  if (side.empty())
    return {};
  LaneContext inner = context.under(builder.both(context.mask, taken));
  auto run = [&] {
    return builder.widen(emit(side.front(), inner), context.width);
  };
  if (isWorthSpeculating(side))
    return run();
  return builder.ifElse(builder.any(inner.mask), run, [&] {
    Values unused;
    for (Type type : side.getParentOp()->getResultTypes())
      unused.push_back(builder.zero(laneType(type, context.width)));
    return unused;
  });
}

Values Vectorizer::emitIf(scf::IfOp op, const LaneContext &context) {
  Value condition = lookup(op.getCondition());
  if (widthOf(condition) > 1) {
    Values whenTrue = emitMaskedSide(op.getThenRegion(), condition, context);
    return builder.select(
        condition, whenTrue,
        emitMaskedSide(op.getElseRegion(), builder.negate(condition), context));
  }
  Divergence varying = divergenceIn(op, context);
  auto run = [&](Region &side) {
    return fit(side.empty() ? Values() : emit(side.front(), context),
               op.getResults(), varying, context);
  };
  return builder.ifElse(
      condition, [&] { return run(op.getThenRegion()); },
      [&] { return run(op.getElseRegion()); });
}

unsigned Vectorizer::unrolledSteps() const {
  Skeleton skeleton = function.schedule.skeleton;
  return function.target.isGPU() && (skeleton == Skeleton::Map ||
                                     skeleton == Skeleton::BlockStrided)
             ? function.schedule.steps
             : 1;
}

/// Each round starts with the early ops of all its iterations, so that their
/// loads are in flight together.
Values Vectorizer::unroll(scf::ForOp op, const LaneContext &context,
                          ArrayRef<Operation *> early, Value count,
                          ValueRange initial, Iteration iterate) {
  int64_t steps = unrolledSteps();
  auto round = [&](Value first, ValueRange carried) {
    SmallVector<SmallVector<Values>> results(steps);
    for (int64_t k = 0; k < steps; ++k) {
      define(op.getInductionVar(), builder.add(first, k));
      for (Operation *each : early) {
        emitRange(each->getIterator(), ++each->getIterator(), context);
        results[k].push_back(lookup(each->getResults()));
      }
    }
    Values state(carried);
    for (int64_t k = 0; k < steps; ++k) {
      for (auto [each, values] : llvm::zip(early, results[k]))
        supply(each, values);
      state = iterate(builder.add(first, k), state);
    }
    return state;
  };
  Value whole = builder.bitAnd(builder.max(count, 0), -steps);
  Values state =
      builder.loop(builder.zero(count.getType()), whole, steps, initial, round);
  return builder.loop(whole, count, 1, state, iterate);
}

/// If the lanes have counts of their own, it runs for the greatest, and also
/// carries the results of those that have ended.
Values Vectorizer::emitFor(scf::ForOp op, const LaneContext &context) {
  Divergence varying = divergenceIn(op, context);
  Value counts = lookup(op.getUpperBound()), count = counts,
        zero = builder.zero(builder.getI64Type());
  bool diverges = widthOf(counts) > 1;
  size_t size = op.getNumResults();
  Values initial =
      fit(lookup(op.getInitArgs()), op.getRegionIterArgs(), varying, context);
  if (diverges) {
    if (context.mask)
      counts = builder.select(context.mask, counts, zero);
    count = bestLane(builder, {counts}, arith::CmpIPredicate::sgt).front();
    initial.append(builder.widen(initial, context.width));
  }
  auto iterate = [&](Value counter, ValueRange carried) {
    LaneContext inner =
        diverges ? context.under(builder.less(counter, counts)) : context;
    Values arguments{counter};
    llvm::append_range(arguments, carried.take_front(size));
    Values next = fit(emit(*op.getBody(), inner, arguments),
                      op.getRegionIterArgs(), varying, context);
    if (diverges)
      next.append(builder.select(inner.mask, next, carried.take_back(size)));
    return next;
  };

  SmallVector<Operation *> early;
  if (!diverges && unrolledSteps() > 1 && isInnermost(op))
    early = earlyOpsOf(op);
  Values results;
  if (!early.empty())
    results = unroll(op, context, early, count, initial, iterate);
  else if (function.config.polls && isInnermost(op) &&
           !le(kernel::countOf(op).value_or(INT64_MAX), iterationsPerStrip)
                .is(1))
    results = builder.loop(
        zero, count, iterationsPerStrip, initial,
        [&](Value first, ValueRange carried) {
          return builder.loop(
              first, builder.min(builder.add(first, iterationsPerStrip), count),
              1, carried, iterate);
        });
  else
    results = builder.loop(zero, count, 1, initial, iterate);
  return ValueRange(results).take_back(size);
}

Value Vectorizer::unlessOvertaken(kernel::ReportOp probe, Value condition,
                                  Value turns, const LaneContext &context) {
  auto ask = [&] {
    Value stays = builder.negate(isOvertaken(
        builder, kernel::RecordLayout(function.target),
        function.pointerTo(probe.getRecord()), lookup(probe.getRank())));
    if (widthOf(stays) > widthOf(condition))
      stays = builder.any(builder.both(context.mask, stays));
    return Values{builder.both(condition, stays)};
  };
  return builder
      .ifElse(builder.equal(builder.bitAnd(turns, iterationsPerProbe - 1), 0),
              ask, [&] { return Values{condition}; })
      .front();
}

/// If the lanes may leave at different times, the loop also carries which are
/// still inside, and the results of those that have left.
Values Vectorizer::emitWhile(scf::WhileOp op, const LaneContext &context) {
  Divergence varying = divergenceIn(op, context);
  bool diverges = varying.contains(op.getConditionOp().getCondition());
  size_t extra = diverges ? 1 + op.getNumResults() : 0;
  auto emitRegion = [&](Block &block, ValueRange carried) {
    return emit(block,
                diverges ? context.under(carried.take_back(extra).front())
                         : context,
                carried.drop_back(extra));
  };

  Values initial =
      fit(lookup(op.getInits()), op.getBeforeArguments(), varying, context);
  if (diverges) {
    initial.push_back(context.mask ? context.mask
                                   : builder.constant(builder.getBoolAttr(true),
                                                      context.width));
    for (Type type : op.getResultTypes())
      initial.push_back(builder.zero(laneType(type, context.width)));
  }
  kernel::ReportOp probe = probeOf(op);
  Value turns;
  auto test = [&](ValueRange carried) {
    Values passed = emitRegion(*op.getBeforeBody(), carried);
    Value condition = passed.front();
    if (probe)
      condition = unlessOvertaken(probe, condition, turns, context);
    passed = fit(ValueRange(passed).drop_front(), op.getAfterArguments(),
                 varying, context);
    if (diverges) {
      Value inside = carried.take_back(extra).front();
      Values results =
          builder.select(inside, passed, carried.take_back(extra - 1));
      passed.push_back(builder.both(inside, condition));
      condition = builder.any(passed.back());
      passed.append(results);
    }
    passed.insert(passed.begin(), condition);
    return passed;
  };
  auto body = [&](ValueRange carried) {
    Values next = fit(emitRegion(*op.getAfterBody(), carried),
                      op.getBeforeArguments(), varying, context);
    llvm::append_range(next, carried.take_back(extra));
    return next;
  };
  // With a probe, the count of turns goes ahead of the rest.
  auto countedTest = [&](ValueRange carried) {
    turns = carried.front();
    Values passed = test(carried.drop_front());
    passed.insert(passed.begin() + 1, builder.add(turns, 1));
    return passed;
  };
  auto countedBody = [&](ValueRange carried) {
    Values next = body(carried.drop_front());
    next.insert(next.begin(), carried.front());
    return next;
  };
  if (probe)
    initial.insert(initial.begin(), builder.integer(1, builder.getI32Type()));
  Values results = probe ? builder.loopWhile(initial, countedTest, countedBody)
                         : builder.loopWhile(initial, test, body);
  return ValueRange(results).take_back(op.getNumResults());
}

Values Vectorizer::emitSerialLoop(kernel::LoopOp loop,
                                  const LaneContext &context) {
  unsigned width = divergenceIn(loop, context).empty() ? 1 : context.width;
  Reductions reductions(*this, loop, width, width);
  if (configOf(loop).unrolled) {
    int64_t length = loop.getExtents().front().constant().value_or(0);
    for (int64_t i = 0; i < length; ++i) {
      reductions.step(context.with(loop.getIndices().front(),
                                   builder.integer(i, function.indexType())));
      if ((i + 1) % termsPerBlock == 0 || i + 1 == length)
        reductions.endBlock();
    }
    return reductions.reduction().value();
  }
  bool isUnrolled =
      loop->getParentOp() == function.grid && !kernel::hasCountedLoop(loop);
  reductions.forEachRun(
      loop, context, [&](const LaneContext &outer, Value extent) {
        reductions.repeatInBlocks(
            builder.zero(extent.getType()), extent, 1,
            [&](Value i) {
              reductions.step(outer.with(loop.getIndices().back(), i));
            },
            isUnrolled ? unrolledSteps() : 1);
      });
  return reductions.reduction().value();
}

} // namespace arrjit::codegen
