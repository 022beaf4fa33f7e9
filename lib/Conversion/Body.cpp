#include "Body.h"

#include "Folds.h"
#include "Varying.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace arrjit::lowering {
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

/// Such as "v8f32".
std::string typeSuffix(Value value) {
  std::string text =
      widthOf(value) > 1 ? "v" + std::to_string(widthOf(value)) : "";
  llvm::raw_string_ostream(text) << scalarTypeOf(value);
  return text;
}

/// Null for no results, and a struct for several.
Type resultType(kernel::CallOp op, unsigned width) {
  SmallVector<Type> types;
  for (Type type : op.getResultTypes())
    types.push_back(laneType(type, width));
  if (types.size() > 1)
    return LLVM::LLVMStructType::getLiteral(op.getContext(), types);
  return types.empty() ? Type() : types.front();
}

Values unpack(Code &code, Value packed, unsigned count) {
  if (count == 1)
    return {packed};
  Values results;
  for (int64_t k = 0; k < count; ++k)
    results.push_back(LLVM::ExtractValueOp::create(code, packed, ArrayRef(k)));
  return results;
}

} // namespace

void Body::define(ValueRange originals, ValueRange values) {
  for (auto [original, value] : llvm::zip_equal(originals, values))
    lowered[original] = value;
}

Values Body::lookup(ValueRange originals) const {
  Values values;
  for (Value original : originals)
    values.push_back(lookup(original));
  return values;
}

void Body::supply(Operation *op, ValueRange results) {
  define(op->getResults(), results);
  supplied.insert(op);
}

Varying Body::varyingIn(Operation *op, const Frame &frame) const {
  return {op, frame, [this](Value original) { return lookup(original); }};
}

Values Body::emit(Block &block, const Frame &frame, ValueRange arguments,
                  ScanHandler scan) {
  define(block.getArguments(), arguments);
  bool yields =
      !block.empty() && block.back().hasTrait<OpTrait::IsTerminator>();
  emitRange(block.begin(), std::prev(block.end(), yields), frame, scan);
  return yields ? lookup(block.back().getOperands()) : Values();
}

void Body::emitRange(Block::iterator first, Block::iterator last,
                     const Frame &frame, ScanHandler scan) {
  for (Operation &op : llvm::make_range(first, last)) {
    if (auto scanOp = dyn_cast<kernel::ScanOp>(op))
      define(op.getResults(), scan(scanOp, lookup(scanOp.getInputs())));
    else if (!supplied.erase(&op) && !(intercept && intercept(&op, frame)))
      emitOp(&op, frame);
  }
}

void Body::emitOp(Operation *op, const Frame &frame) {
  if (kernel::Access::of(op))
    emitAccess(op, frame);
  else
    define(op->getResults(), compute(op, frame));
}

Values Body::compute(Operation *op, const Frame &frame) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return {code.constant(constant.getValue())};
  if (auto value = dyn_cast<kernel::ValueOp>(op))
    return {function.value(value.getExpr(), frame, value.getType())};
  if (auto math = dyn_cast<kernel::MathOp>(op))
    return {emitMath(math)};
  if (auto call = dyn_cast<kernel::CallOp>(op))
    return emitCall(call, frame);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return emitIf(branch, frame);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return emitWhile(loop, frame);
  if (auto loop = dyn_cast<kernel::LoopOp>(op))
    return loop->hasAttr(lanesAttrName) ? emitLanedLoop(loop, frame)
                                        : emitSerialLoop(loop, frame);
  if (op->hasTrait<OpTrait::Elementwise>())
    return emitArithmetic(op, frame);
  throw Error(ErrorKind::Internal,
              "no lowering for " + op->getName().getStringRef().str());
}

Values Body::emitArithmetic(Operation *op, const Frame &frame) {
  Values operands = lookup(op->getOperands());
  if (isa<arith::SelectOp>(op))
    return {code.select(operands[0], operands[1], operands[2])};
  // A lane that is switched off holds anything, and must not trap.
  if (frame.mask && !isSpeculatable(op) && widthOf(operands[1]) > 1)
    operands[1] = code.select(frame.mask, operands[1],
                              code.integer(1, scalarTypeOf(operands[1])));
  unsigned width = widthOf(operands);
  operands = code.widen(operands, width);
  Operation *copy = code.insert(op->cloneWithoutRegions());
  copy->setOperands(operands);
  for (Value result : copy->getResults())
    result.setType(laneType(result.getType(), width));
  return copy->getResults();
}

Value Body::emitMath(kernel::MathOp op) {
  Values inputs = lookup(op.getInputs());
  unsigned width = widthOf(inputs);
  inputs = code.widen(inputs, width);
  return code.call("arrjit.math." + op.getFunction().str() + "." +
                       typeSuffix(inputs.front()),
                   laneType(op.getType(), width), inputs, /*pure=*/true);
}

Values Body::emitCall(kernel::CallOp op, const Frame &frame) {
  std::vector<kernel::Access> arrays = kernel::accessesIn(op);
  Values inputs = lookup(op.getInputs().drop_back(arrays.size()));
  for (const kernel::Access &array : arrays)
    inputs.push_back(code.offsetBy(
        function.pointerTo(array.buffer),
        function.evaluate(array.offset, frame, code.getI64Type())));
  if (op.isPinned() && frame.width > 1)
    throw Error(ErrorKind::Internal, "a pinned call has several lanes");

  // A program may give one function two prototypes.
  std::string name = op.getFunction().str() + "." +
                     llvm::utohexstr(llvm::xxh3_64bits(op.getPrototype()));
  SmallVector<Type> types;
  for (Value input : inputs)
    types.push_back(scalarTypeOf(input));
  LLVM::LLVMFuncOp callee = code.declare(
      "arrjit.call." + name, resultType(op, 1), types, /*pure=*/false);
  callee.setPassthroughAttr(code.getArrayAttr(
      code.getStrArrayAttr({"arrjit-prototype", op.getPrototype()})));

  unsigned width = widthOf(inputs);
  if (width == 1)
    return unpack(code, LLVM::CallOp::create(code, callee, inputs).getResult(),
                  op.getNumResults());
  Value mask = frame.mask ? frame.mask : code.constant(code.getBoolAttr(true));
  Values arguments = {LLVM::AddressOfOp::create(code, callee),
                      code.widen(mask, width)};
  arguments.append(code.widen(inputs, width));
  return unpack(code,
                code.call("arrjit.lanes." + name + "." + std::to_string(width),
                          resultType(op, width), arguments, /*pure=*/false),
                op.getNumResults());
}

void Body::emitAccess(Operation *op, const Frame &frame) {
  auto find = [this](Value original) { return lookup(original); };
  if (auto load = dyn_cast<kernel::LoadOp>(op)) {
    for (auto [done, value] : memory.load(load, frame, find))
      supply(done, value);
  } else if (auto store = dyn_cast<kernel::StoreOp>(op)) {
    supplied.insert_range(memory.store(store, frame, find));
  } else {
    auto update = cast<kernel::UpdateOp>(op);
    memory.update(update, frame, find, [&](Value old) {
      return emit(update.getCombiner().front(), {},
                  {old, lookup(update.getValue()), code.zero(code.getI1Type())})
          .front();
    });
  }
  supplied.erase(op);
}

Values Body::emitMaskedSide(Region &side, Value taken, const Frame &frame) {
  if (side.empty())
    return {};
  Frame inner = frame.under(code.both(frame.mask, taken));
  auto run = [&] { return code.widen(emit(side.front(), inner), frame.width); };
  if (isWorthSpeculating(side))
    return run();
  return code.ifElse(code.any(inner.mask), run, [&] {
    Values unused;
    for (Type type : side.getParentOp()->getResultTypes())
      unused.push_back(code.zero(laneType(type, frame.width)));
    return unused;
  });
}

Values Body::emitIf(scf::IfOp op, const Frame &frame) {
  Value condition = lookup(op.getCondition());
  if (widthOf(condition) > 1) {
    Values whenTrue = emitMaskedSide(op.getThenRegion(), condition, frame);
    return code.select(
        condition, whenTrue,
        emitMaskedSide(op.getElseRegion(), code.negate(condition), frame));
  }
  Varying varying = varyingIn(op, frame);
  auto run = [&](Region &side) {
    Values values = side.empty() ? Values() : emit(side.front(), frame);
    for (auto [value, result] : llvm::zip(values, op.getResults()))
      value = code.widen(value, varying.contains(result) ? frame.width : 1);
    return values;
  };
  return code.ifElse(
      condition, [&] { return run(op.getThenRegion()); },
      [&] { return run(op.getElseRegion()); });
}

/// If the lanes may leave at different times, the loop also carries which are
/// still inside, and the results of those that have left.
Values Body::emitWhile(scf::WhileOp op, const Frame &frame) {
  Varying varying = varyingIn(op, frame);
  auto fit = [&](Values values, ValueRange receivers) {
    for (auto [value, receiver] : llvm::zip(values, receivers))
      value = code.widen(value, varying.contains(receiver) ? frame.width : 1);
    return values;
  };
  bool diverges = varying.contains(op.getConditionOp().getCondition());
  size_t extra = diverges ? 1 + op.getNumResults() : 0;
  auto emitRegion = [&](Block &block, ValueRange carried) {
    return emit(
        block, diverges ? frame.under(carried.take_back(extra).front()) : frame,
        carried.drop_back(extra));
  };

  Values initial = fit(lookup(op.getInits()), op.getBeforeArguments());
  if (diverges) {
    initial.push_back(frame.mask
                          ? frame.mask
                          : code.constant(code.getBoolAttr(true), frame.width));
    for (Type type : op.getResultTypes())
      initial.push_back(code.zero(laneType(type, frame.width)));
  }
  auto test = [&](ValueRange carried) {
    Values passed = emitRegion(*op.getBeforeBody(), carried);
    Value condition = passed.front();
    passed = fit(ValueRange(passed).drop_front(), op.getAfterArguments());
    if (diverges) {
      Value inside = carried.take_back(extra).front();
      Values results =
          code.select(inside, passed, carried.take_back(extra - 1));
      passed.push_back(code.both(inside, condition));
      condition = code.any(passed.back());
      passed.append(results);
    }
    passed.insert(passed.begin(), condition);
    return passed;
  };
  Values results = code.loopWhile(initial, test, [&](ValueRange carried) {
    Values next =
        fit(emitRegion(*op.getAfterBody(), carried), op.getBeforeArguments());
    llvm::append_range(next, carried.take_back(extra));
    return next;
  });
  return ValueRange(results).take_back(op.getNumResults());
}

Values Body::emitSerialLoop(kernel::LoopOp loop, const Frame &frame) {
  unsigned width = varyingIn(loop, frame).empty() ? 1 : frame.width;
  Folds folds(*this, loop, width, width);
  if (loop->hasAttr(unrolledAttrName)) {
    int64_t length = loop.getExtents().front().constant().value_or(0);
    for (int64_t i = 0; i < length; ++i) {
      folds.step(frame.with(loop.getIndices().front(),
                            code.integer(i, function.indexType())));
      if ((i + 1) % termsPerBlock == 0 || i + 1 == length)
        folds.endBlock();
    }
    return folds.reduction().value();
  }
  Skeleton skeleton = function.schedule.skeleton;
  bool isUnrolled = function.target.isGPU() &&
                    loop->getParentOp() == function.grid &&
                    (skeleton == Skeleton::Map || skeleton == Skeleton::Spread);
  folds.forEachRun(loop, frame, [&](const Frame &outer, Value extent) {
    folds.repeatInBlocks(
        code.zero(extent.getType()), extent, 1,
        [&](Value i) { folds.step(outer.with(loop.getIndices().back(), i)); },
        isUnrolled ? function.schedule.steps : 1);
  });
  return folds.reduction().value();
}

} // namespace arrjit::lowering
