#include "Common/Vectorizer.h"

#include "Common/Divergence.h"
#include "Common/Reductions.h"

using namespace mlir;

namespace arrjit::codegen {
namespace {

/// Up to this cost, running a branch is cheaper than asking if any lane took
/// it.
constexpr int64_t maxSpeculatedCost = 12;

bool isWorthSpeculating(Region &side) {
  int64_t cost = 0;
  side.walk([&](Operation *op) { cost += kernel::costOf(op); });
  return cost <= maxSpeculatedCost &&
         llvm::all_of(side.getOps(), [](Operation &op) { return isPure(&op); });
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
    memory.update(update, context, find, [&](Value old) {
      return emit(update.getCombiner().front(), {},
                  {old, lookup(update.getValue()),
                   builder.zero(builder.getI1Type())})
          .front();
    });
  }
  supplied.erase(op);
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
    Values values = side.empty() ? Values() : emit(side.front(), context);
    for (auto [value, result] : llvm::zip(values, op.getResults()))
      value =
          builder.widen(value, varying.contains(result) ? context.width : 1);
    return values;
  };
  return builder.ifElse(
      condition, [&] { return run(op.getThenRegion()); },
      [&] { return run(op.getElseRegion()); });
}

/// If the lanes may leave at different times, the loop also carries which are
/// still inside, and the results of those that have left.
Values Vectorizer::emitWhile(scf::WhileOp op, const LaneContext &context) {
  Divergence varying = divergenceIn(op, context);
  auto fit = [&](Values values, ValueRange receivers) {
    for (auto [value, receiver] : llvm::zip(values, receivers))
      value =
          builder.widen(value, varying.contains(receiver) ? context.width : 1);
    return values;
  };
  bool diverges = varying.contains(op.getConditionOp().getCondition());
  size_t extra = diverges ? 1 + op.getNumResults() : 0;
  auto emitRegion = [&](Block &block, ValueRange carried) {
    return emit(block,
                diverges ? context.under(carried.take_back(extra).front())
                         : context,
                carried.drop_back(extra));
  };

  Values initial = fit(lookup(op.getInits()), op.getBeforeArguments());
  if (diverges) {
    initial.push_back(context.mask ? context.mask
                                   : builder.constant(builder.getBoolAttr(true),
                                                      context.width));
    for (Type type : op.getResultTypes())
      initial.push_back(builder.zero(laneType(type, context.width)));
  }
  auto test = [&](ValueRange carried) {
    Values passed = emitRegion(*op.getBeforeBody(), carried);
    Value condition = passed.front();
    passed = fit(ValueRange(passed).drop_front(), op.getAfterArguments());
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
  Values results = builder.loopWhile(initial, test, [&](ValueRange carried) {
    Values next =
        fit(emitRegion(*op.getAfterBody(), carried), op.getBeforeArguments());
    llvm::append_range(next, carried.take_back(extra));
    return next;
  });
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
  Skeleton skeleton = function.schedule.skeleton;
  bool isUnrolled =
      function.target.isGPU() && loop->getParentOp() == function.grid &&
      (skeleton == Skeleton::Map || skeleton == Skeleton::BlockStrided);
  reductions.forEachRun(
      loop, context, [&](const LaneContext &outer, Value extent) {
        reductions.repeatInBlocks(
            builder.zero(extent.getType()), extent, 1,
            [&](Value i) {
              reductions.step(outer.with(loop.getIndices().back(), i));
            },
            isUnrolled ? function.schedule.steps : 1);
      });
  return reductions.reduction().value();
}

} // namespace arrjit::codegen
