#include "Common/LoopEmitter.h"

#include "Common/Operations.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::codegen {
namespace {

/// Up to this size, an allocation is cleared with no loop, so that it can still
/// become registers.
constexpr int64_t mostUnrolledBytes = 128;
/// Clearing this much counts as one unit of work.
constexpr int64_t bytesPerWork = 64;

/// The index and the extent of a check that is Python's on a subscript.
std::optional<std::pair<Expr, Expr>> checkedIndex(CheckOp check) {
  Expr condition = check.getCondition();
  if (condition.kind() != ExprKind::And)
    return std::nullopt;
  for (const Expr &test : condition.operands()) {
    std::span<const Expr> x = test.operands();
    if (test.kind() == ExprKind::Lt && x[0].hasVariables() &&
        condition == both(le(-x[1], x[0]), test))
      return std::pair(x[0], x[1]);
  }
  return std::nullopt;
}

} // namespace

LoopEmitter::LoopEmitter(const LoopNest &nest, WhileOp root,
                         FunctionOpInterface function)
    : nest(nest), root(root), state(nest.states.at(root)),
      target(kernel::targetAt(root)), builder(function),
      word(builder.getI64Type()), unit(number(0)), variables(root) {}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Value LoopEmitter::parameter(const Parameter &wanted) {
  Block &entry = builder.function().front();
  if (auto found = llvm::find(parameters, wanted); found != parameters.end())
    return entry.getArguments().end()[found - parameters.end()];
  parameters.push_back(wanted);
  auto space = target.isGPU() ? device::Space::Global : device::Space::Generic;
  return entry.addArgument(
      wanted.kind == ParameterKind::Buffer ? builder.pointerType(space) : word,
      builder.getLoc());
}

/// Half of a GPU's parameters are kept for what the kernel cannot compute.
bool LoopEmitter::isParameter(const Expr &expr) {
  return !variables.occurIn(expr) &&
         (!target.isGPU() || expr.operands().empty() ||
          8 * parameters.size() < target.maxParameterBytes / 2 ||
          !kernel::canComputeInKernel(expr.kind(), target));
}

Value LoopEmitter::evaluate(const Expr &expr) {
  for (const auto *values : {&known, &wrapped})
    if (auto found = values->find(expr); found != values->end())
      return found->second;
  Value value = compute(expr);
  return known[expr] = value;
}

Value LoopEmitter::compute(const Expr &expr) {
  if (std::optional<int64_t> value = expr.constant())
    return number(*value);
  if (isParameter(expr))
    return parameter({ParameterKind::Int64, {}, expr});
  if (expr.kind() == ExprKind::Variable)
    return get(slots.at(expr));
  if (expr.kind() == ExprKind::Add || expr.kind() == ExprKind::Mul)
    return polynomial(expr);
  Values operands;
  for (const Expr &operand : expr.operands())
    operands.push_back(evaluate(operand));
  if (expr.kind() == ExprKind::MulOverflows && target.isGPU())
    return productOverflows(operands[0], operands[1]);
  return emitOperation(builder, expr.kind(), operands);
}

Value LoopEmitter::polynomial(const Expr &expr) {
  // The constant goes last, so that neighbouring accesses share the rest.
  int64_t shift = kernel::constantPart(expr);
  Value total = number(0);
  auto addTerm = [&](Value term, const Term &product) {
    for (const Expr &factor : product.factors)
      term = builder.mul(evaluate(factor), term);
    total = builder.add(total, term);
  };
  if (!expr.hasVariables())
    for (const Term &term : (expr - shift).terms())
      addTerm(number(term.coefficient), term);
  else
    for (const auto &[varying, multiplier] : byFactors(
             expr - shift, [](const Expr &e) { return e.hasVariables(); }))
      addTerm(evaluate(multiplier), varying.terms().front());
  return builder.add(total, shift);
}

/// OpenCL's drivers have no instruction for it.
Value LoopEmitter::productOverflows(Value a, Value b) {
  auto isSmall = [&](Value x) {
    return builder.equal(builder.shiftRight(builder.add(x, 1LL << 31), 32), 0);
  };
  auto divideBack = [&] {
    Value differs =
        builder.compare(arith::CmpIPredicate::ne,
                        floorQuotient(builder, builder.mul(a, b), a), b);
    Value negatesLeast =
        builder.both(builder.equal(a, -1), builder.equal(b, INT64_MIN));
    return Values{builder.resize(
        builder.bitOr(
            builder.both(builder.negate(builder.equal(a, 0)), differs),
            negatesLeast),
        word)};
  };
  return builder
      .ifElse(
          builder.both(isSmall(a), isSmall(b)),
          [&] { return Values{number(0)}; }, divideBack)
      .front();
}

Value LoopEmitter::newSlot(Value initial) {
  Value slot = builder.atEntry([&] {
    return device::StackOp::create(builder, builder.pointerType(), word, 1,
                                   /*alignment=*/8);
  });
  set(slot, initial);
  return slot;
}

Value LoopEmitter::outsidePointer(Value buffer) {
  return builder.atEntry([&] {
    Value pointer = parameter({ParameterKind::Buffer, buffer});
    if (target.hasBufferOffsets)
      pointer = builder.offsetBy(
          pointer, parameter({ParameterKind::BufferOffset, buffer}));
    auto stride = nest.strides.find(buffer);
    if (stride == nest.strides.end() || !root.getParallel())
      return pointer;
    std::optional<int64_t> bytes = stride->second.constant();
    return builder.offsetBy(
        pointer,
        builder.mul(
            unit, bytes
                      ? number(*bytes)
                      : parameter({ParameterKind::Int64, {}, stride->second})));
  });
}

Value LoopEmitter::ownMemory(AllocOp alloc) {
  // A GPU may load the whole of an aligned piece.
  int64_t bytes =
      llvm::alignTo(std::max<int64_t>(alloc.getBytes().constant().value(), 1),
                    target.isGPU() ? 16 : 8);
  auto type = builder.getType<device::ArrayType>(word, bytes / 8);
  return builder.atEntry([&]() -> Value {
    if (spaceOf(alloc, target) == device::Space::Local) {
      Value array = device::LocalOp::create(builder, type);
      return device::ElementOp::create(
          builder, builder.pointerType(device::Space::Local), array, number(0));
    }
    // SPIR-V takes no count of elements, even a constant one.
    Value stack =
        device::StackOp::create(builder, builder.pointerType(), type, 1,
                                /*alignment=*/target.isGPU() ? 16 : 64);
    // A number that is not set yet may be read on a side that is not taken.
    for (int64_t offset = 0; offset < bytes && bytes <= 16; offset += 8)
      set(at(stack, offset), number(0));
    return stack;
  });
}

Value LoopEmitter::pointerTo(Value buffer) {
  if (Value found = pointers.lookup(buffer))
    return found;
  bool isOwn = root->isAncestor(buffer.getDefiningOp());
  if (isOwn && liesInKernel(buffer))
    return pointers[buffer] = ownMemory(buffer.getDefiningOp<AllocOp>());
  // A loop that the root launches is given what the root's buffers stand for.
  auto found = nest.choices.find(buffer);
  if (found == nest.choices.end() || found->second.empty() ||
      (!isOwn && root != nest.root))
    return pointers[buffer] = outsidePointer(buffer);
  Value pointer = outsidePointer(found->second.front());
  if (found->second.size() == 1)
    return pointers[buffer] = pointer;
  for (Value choice : llvm::drop_begin(found->second))
    pointer = arith::SelectOp::create(
        builder, holds(eq(nest.numbers.at(buffer), nest.numbers.at(choice))),
        outsidePointer(choice), pointer);
  return pointer;
}

Value LoopEmitter::inSlot(int64_t offset) {
  return builder.offsetBy(outsidePointer(state.buffer),
                          builder.add(builder.mul(unit, state.slotBytes()),
                                      LoopState::headerBytes + offset));
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

void LoopEmitter::enter(Block *block) {
  builder.setInsertionPointToEnd(block);
  known.clear();
}

void LoopEmitter::goTo(Block *block) { cf::BranchOp::create(builder, block); }

void LoopEmitter::branchTo(Value condition, Block *whenTrue, Block *whenFalse,
                           ArrayRef<int32_t> weights) {
  cf::CondBranchOp::create(builder, condition, whenTrue, ValueRange(),
                           whenFalse, ValueRange(), weights);
}

void LoopEmitter::leaveIf(Value condition, function_ref<void()> last) {
  Block *leaving = newBlock(), *staying = newBlock();
  branchTo(condition, leaving, staying, {1, 1 << 20});
  builder.setInsertionPointToEnd(leaving);
  last();
  goTo(exit);
  enter(staying);
}

void LoopEmitter::byLeader(function_ref<void()> body) {
  builder.when(thread ? builder.equal(thread, 0) : nullptr, body);
  known.clear();
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

void LoopEmitter::begin(int64_t work) {
  AssignOp closing = kernel::closingAssign(root);
  for (const Expr &variable : variables.list) {
    bool isSetBefore = closing && !root.getParallel() &&
                       llvm::is_contained(closing.getVariables(), variable);
    slots[variable] =
        newSlot(isSetBefore ? parameter({ParameterKind::Int64, {}, variable})
                            : number(0));
  }
  budget = newSlot(number(work));
  exit = newBlock();
}

void LoopEmitter::takeIterations(Value first, Value last) {
  kernel::Counter counter = kernel::counterOf(root).value();
  auto valueIn = [&](Value iteration) {
    return builder.add(evaluate(counter.first),
                       builder.mul(iteration, counter.step));
  };
  set(slots.at(counter.variable), valueIn(first));
  limit = valueIn(last);
}

Value LoopEmitter::limitOf(WhileOp loop) {
  return loop == root && limit ? limit
                               : evaluate(loop.getCondition().operands()[1]);
}

Value LoopEmitter::goesOn(WhileOp loop) {
  if (loop != root || !limit)
    return holds(loop.getCondition());
  return builder.less(evaluate(loop.getCondition().operands()[0]), limit);
}

Value LoopEmitter::ownTag() {
  return builder.resize(builder.sub(number(LoopState::tagOfFirstUnit), unit),
                        builder.getI32Type());
}

void LoopEmitter::raiseTag() {
  device::AtomicOp::create(
      builder, builder.getI32Type(), device::AtomicKind::UnsignedMax,
      at(outsidePointer(state.buffer), LoopState::tagOffset), ownTag());
}

void LoopEmitter::exportVariables() {
  for (auto [k, variable] : llvm::enumerate(state.exported))
    set(inSlot(state.exportOffset(static_cast<int64_t>(k))),
        get(slots.at(variable)));
}

std::vector<Parameter> LoopEmitter::finish() {
  goTo(exit);
  enter(exit);
  builder.finish();
  return parameters;
}

void LoopEmitter::writeBlock(Block &block) {
  llvm::SaveAndRestore outside(wrapped);
  for (Operation &step : block)
    writeStep(&step);
}

void LoopEmitter::writeStep(Operation *step) {
  known.clear();
  if (!wrapped.empty())
    for (const Expr &set : kernel::variablesSetIn(step))
      std::erase_if(wrapped,
                    [&](const auto &each) { return each.first.uses(set); });
  llvm::TypeSwitch<Operation *>(step)
      .Case<WhileOp, IfOp, AllocOp, AssignOp, FetchOp, CheckOp, kernel::GridOp>(
          [&](auto op) { write(op); });
  known.clear();
}

void LoopEmitter::writeBranch(IfOp branch, Value condition, Block *after) {
  Block *sides[] = {newBlock(), newBlock()};
  branchTo(condition, sides[0], sides[1]);
  for (auto [side, region] : llvm::zip(sides, branch->getRegions())) {
    enter(side);
    writeBlock(region.front());
    goTo(after);
  }
  enter(after);
}

void LoopEmitter::write(AllocOp alloc) {
  if (!alloc.getZeroed())
    return;
  auto used = alloc->getAttrOfType<kernel::ExprAttr>(kernel::usedAttrName);
  Expr bytes = used ? used.getValue() : alloc.getBytes();
  Value pointer = pointerTo(alloc);
  if (int64_t size = bytes.constant().value_or(INT64_MAX);
      size <= mostUnrolledBytes)
    return byLeader([&] {
      for (int64_t offset = 0; offset < size; offset += 8)
        set(at(pointer, offset), number(0));
    });
  Value first = thread ? builder.resize(thread, word, false) : number(0);
  int64_t threads = thread ? root.getGroupSize() : 1;
  Value size = evaluate(bytes);
  builder.loop(builder.mul(first, 8), size, 8 * threads, [&](Value offset) {
    set(builder.offsetBy(pointer, offset), number(0));
  });
  charge(evaluate(floorDiv(max(bytes, 0), bytesPerWork * threads)));
}

void LoopEmitter::write(AssignOp assign) {
  Values values;
  for (const Expr &value : assign.getValues())
    values.push_back(evaluate(value));
  for (auto [variable, value] : llvm::zip(assign.getVariables(), values))
    set(slots.at(variable), value);
}

void LoopEmitter::write(FetchOp fetch) {
  Value start = pointerTo(fetch.getBuffer());
  Value place = builder.offsetBy(start, evaluate(fetch.getOffset()));
  unsigned bytes = fetch.getBytes(),
           piece = target.isGPU() ? fetch.getAlignment() : bytes;
  Value value = number(0);
  for (unsigned done = 0; done < bytes; done += piece) {
    Value part = builder.load(builder.getIntegerType(8 * piece),
                              at(place, done), target.isGPU() ? piece : 1);
    value = builder.bitOr(value,
                          builder.shiftLeft(builder.resize(part, word, false),
                                            int64_t{8} * done));
  }
  set(slots.at(Expr::leaf(ExprKind::Variable, fetch.getVariable())), value);
}

/// On a CPU, an index takes one unsigned comparison, and a negative one a rare
/// path.
void LoopEmitter::write(CheckOp check) {
  std::optional<std::pair<Expr, Expr>> sides = checkedIndex(check);
  if (!sides || target.isGPU())
    return leaveUnless(check);
  auto [index, extent] = *sides;
  Expr fromStart = select(lt(index, 0), index + extent, index);
  if (wrapped.contains(fromStart))
    return;
  Block *rare = newBlock(), *after = newBlock();
  Value given = evaluate(index), size = evaluate(max(extent, 0));
  cf::CondBranchOp::create(
      builder, builder.compare(arith::CmpIPredicate::ult, given, size), after,
      given, rare, ValueRange(), ArrayRef<int32_t>{1 << 10, 1});
  enter(rare);
  leaveUnless(check);
  cf::BranchOp::create(builder, after, builder.add(given, size));
  enter(after);
  wrapped[fromStart] = after->addArgument(word, builder.getLoc());
}

void LoopEmitter::leaveUnless(CheckOp check) {
  auto report = [&] {
    set(inSlot(0),
        number(1 + (llvm::find(nest.checks, check) - nest.checks.begin())));
    for (auto [k, detail] : llvm::enumerate(nest.reportedBy(check)))
      set(inSlot(LoopState::detailOffset(static_cast<int64_t>(k))),
          evaluate(detail));
    raiseTag();
  };
  leaveIf(builder.equal(evaluate(check.getCondition()), 0), [&] {
    if (state.reportsFailure)
      byLeader(report);
  });
}

} // namespace arrjit::codegen
