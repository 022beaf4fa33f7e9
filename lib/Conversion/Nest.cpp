// A native loop: the host's steps as code, around calls of the kernels inside.

#include "HostCode.h"
#include "Skeletons.h"
#include "Work.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace arrjit::array;
using Kind = arrjit::plan::KernelParameter::Kind;

namespace arrjit::lowering {
namespace {

/// Between polls, in passes of an innermost loop: tens of microseconds.
constexpr int64_t workPerPoll = 1 << 16;
constexpr int64_t workOfPass = 8;
/// A longer loop with no poll inside is cut into stretches, with polls between.
constexpr int64_t longestWalk = 1 << 22, passesPerStretch = 1 << 16;
/// A kernel of one unit and more work goes through the runtime, which polls.
constexpr int64_t mostWorkToCall = 1 << 16;
/// A buffer this small holds a carried number, which belongs in a register.
constexpr int64_t bytesOfNumber = 16;

bool isPoint(kernel::GridOp grid) {
  return grid.getIndices().empty() &&
         !grid.walk([](kernel::LoopOp) { return WalkResult::interrupt(); })
              .wasInterrupted();
}

/// The counter of an innermost loop that walks through memory. Such a loop ends
/// by itself, and would not be vectorised with a poll inside.
std::optional<Expr> walkingCounter(WhileOp loop) {
  Expr condition = loop.getCondition();
  if (condition.kind() != ExprKind::Lt ||
      condition.operands()[0].kind() != ExprKind::Variable)
    return std::nullopt;
  const Expr &counter = condition.operands()[0];
  bool walks = false, isPlain = true;
  loop.getBodyRegion().walk([&](Operation *op) {
    auto grid = dyn_cast<kernel::GridOp>(op);
    isPlain &= !isa<WhileOp>(op) && (!grid || isPoint(grid));
    if (std::optional<kernel::Access> access = kernel::Access::of(op))
      walks |= !access->offset.coefficient(counter).value_or(0).is(0);
  });
  return walks && isPlain ? std::optional(counter) : std::nullopt;
}

/// Whether the branch does nothing but check. Values that differ between its
/// sides are selected after it.
bool onlyChecks(IfOp branch) {
  return llvm::all_of(branch->getRegions(), [](Region &side) {
    return llvm::all_of(side.front(), llvm::IsaPred<CheckOp>);
  });
}

class NestWriter {
public:
  NestWriter(const Nest &nest, LLVM::LLVMFuncOp function, ShapeEnvironment &env,
             const TargetInfo &target)
      : nest(nest), env(env), target(target), code(function),
        word(code.getI64Type()), root(nest.loop) {}

  KernelCall write();

private:
  void write(Block &block);
  void write(WhileOp loop);
  void writeInStretches(WhileOp loop, const Expr &counter);
  void write(IfOp branch);
  void write(AssignOp assign);
  void write(FetchOp fetch);
  void write(CheckOp check);
  void write(kernel::GridOp grid);
  void callOnCPU(kernel::GridOp grid, LLVM::LLVMFuncOp callee,
                 const KernelCall &call);
  void spend(Value work);
  void reportThoseIn(ArrayRef<Expr> exprs);
  void markSeparateBuffers();
  void wrapForCPU();

  Value evaluate(const Expr &expr);
  Value compute(const Expr &expr);
  Value holds(const Expr &expr) {
    return code.negate(code.equal(evaluate(expr), 0));
  }
  Value parameter(const KernelCall::Parameter &wanted);
  Value outsidePointer(Value buffer);
  Value pointerTo(Value buffer);
  Value at(Value pointer, int64_t bytes) {
    return code.offsetBy(pointer, code.integer(bytes, word));
  }
  Type pointerType() {
    return code.getType<LLVM::LLVMPointerType>(target.isGPU() ? 1 : 0);
  }
  Value newSlot(Value initial);
  Block *newBlock() { return &code.function().getBody().emplaceBlock(); }
  void goTo(Block *block) { LLVM::BrOp::create(code, block); }
  /// Runs `last` and leaves the kernel, if the condition holds.
  void leaveIf(Value condition, function_ref<void()> last = [] {});

  const Nest &nest;
  ShapeEnvironment &env;
  const TargetInfo &target;
  Code code;
  Type word;
  WhileOp root;
  std::vector<KernelCall::Parameter> parameters;
  std::unordered_map<Expr, Value> slots, known;
  DenseMap<Value, Value> pointers;
  /// Numbers from outside that are held on the stack, with their sizes.
  SmallVector<std::pair<Value, int64_t>> borrowed;
  Value budget;
  Block *exit = nullptr;
};

Value NestWriter::parameter(const KernelCall::Parameter &wanted) {
  Block &entry = code.function().front();
  for (auto [number, other] : llvm::enumerate(parameters))
    if (other.kind == wanted.kind && other.buffer == wanted.buffer &&
        other.value == wanted.value)
      return entry.getArgument(number);
  parameters.push_back(wanted);
  return entry.addArgument(wanted.kind == Kind::Buffer ? pointerType() : word,
                           code.getLoc());
}

Value NestWriter::outsidePointer(Value buffer) {
  Value pointer = parameter({Kind::Buffer, buffer});
  if (target.driver != Driver::OpenCL)
    return pointer;
  return code.offsetBy(pointer, parameter({Kind::BufferOffset, buffer}));
}

Value NestWriter::pointerTo(Value buffer) {
  if (Value found = pointers.lookup(buffer))
    return found;
  auto alloc = buffer.getDefiningOp<AllocOp>();
  int64_t bytes = alloc ? alloc.getBytes().constant().value_or(-1) : -1;
  if (alloc && root->isAncestor(alloc))
    return pointers[buffer] = code.scratch(std::max<int64_t>(bytes, 1));
  if (target.isGPU() || bytes <= 0 || bytes > bytesOfNumber ||
      buffer == nest.faults || buffer == nest.state ||
      holdersOf(buffer).size() > 1)
    return pointers[buffer] =
               code.atEntry([&] { return outsidePointer(buffer); });
  Value copy = code.scratch(bytes), size = code.integer(bytes, word);
  borrowed.emplace_back(buffer, bytes);
  return pointers[buffer] = code.atEntry([&] {
    LLVM::MemcpyOp::create(code, copy, outsidePointer(buffer), size,
                           /*isVolatile=*/false);
    return copy;
  });
}

Value NestWriter::newSlot(Value initial) {
  Value one = code.integer(1, word);
  Value slot = LLVM::AllocaOp::create(
      code, code.getType<LLVM::LLVMPointerType>(), word, one, /*alignment=*/8);
  code.store(initial, slot, 8);
  return slot;
}

Value NestWriter::evaluate(const Expr &expr) {
  if (auto found = known.find(expr); found != known.end())
    return found->second;
  Value value = compute(expr);
  return known[expr] = value;
}

Value NestWriter::compute(const Expr &expr) {
  if (std::optional<int64_t> value = expr.constant())
    return code.integer(*value, word);
  if (!expr.hasVariablesFrom(nest.firstVariable) ||
      (expr.kind() == ExprKind::Variable && !slots.contains(expr)))
    return parameter({Kind::Int64, {}, expr});
  if (expr.kind() == ExprKind::Variable)
    return code.load(word, slots[expr], 8);
  if (expr.kind() != ExprKind::Add && expr.kind() != ExprKind::Mul) {
    Values operands;
    for (const Expr &operand : expr.operands())
      operands.push_back(evaluate(operand));
    return emitOperation(code, expr.kind(), operands);
  }
  // The constant goes last, so that neighbouring accesses share the rest.
  int64_t shift = constantPart(expr);
  Value total = code.zero(word);
  for (const auto &[varying, multiplier] : byFactors(
           expr - shift, [](const Expr &e) { return e.hasVariables(); })) {
    Value term = evaluate(multiplier);
    for (const Term &product : varying.terms())
      for (const Expr &factor : product.factors)
        term = code.mul(evaluate(factor), term);
    total = code.add(total, term);
  }
  return code.add(total, shift);
}

void NestWriter::leaveIf(Value condition, function_ref<void()> last) {
  Block *leaving = newBlock(), *staying = newBlock();
  LLVM::CondBrOp::create(code, condition, leaving, ValueRange(), staying,
                         ValueRange(), std::pair(1U, 1U << 20));
  code.setInsertionPointToEnd(leaving);
  last();
  goTo(exit);
  code.setInsertionPointToEnd(staying);
  known.clear();
}

void NestWriter::reportThoseIn(ArrayRef<Expr> exprs) {
  int64_t offset = 0;
  for (const Expr &variable : nest.reported) {
    offset += 8;
    if (llvm::any_of(exprs,
                     [&](const Expr &expr) { return expr.uses(variable); }))
      code.store(code.load(word, slots.at(variable), 8),
                 at(pointerTo(nest.state), offset), 8);
  }
}

/// Asks now and then whether the call should stop, by launching nothing.
void NestWriter::spend(Value work) {
  if (target.isGPU())
    return;
  Value left = code.sub(code.load(word, budget, 8), work);
  code.store(left, budget, 8);
  Block *asking = newBlock(), *after = newBlock();
  LLVM::CondBrOp::create(code, code.less(left, code.zero(word)), asking,
                         ValueRange(), after, ValueRange(),
                         std::pair(1U, 1U << 10));
  code.setInsertionPointToEnd(asking);
  code.store(code.integer(workPerPoll, word), budget, 8);
  Value null = LLVM::ZeroOp::create(code, pointerType()),
        none = code.zero(word);
  leaveIf(code.negate(code.equal(
      code.call("arrjit_launch", word, {null, null, none, none}, false), 0)));
  goTo(after);
  code.setInsertionPointToEnd(after);
}

void NestWriter::write(WhileOp loop) {
  std::optional<Expr> counter = walkingCounter(loop);
  // The outermost loop pays for stretches once, which is not worth a guard.
  if (counter && !target.isGPU() &&
      (loop == root || !isSurelyAtMost(loop, loop.getCondition().operands()[1],
                                       longestWalk, env)))
    return writeInStretches(loop, *counter);
  Block *test = newBlock(), *body = newBlock(), *after = newBlock();
  goTo(test);
  code.setInsertionPointToEnd(test);
  LLVM::CondBrOp::create(code, holds(loop.getCondition()), body, after);
  code.setInsertionPointToEnd(body);
  write(*loop.getBody());
  if (!counter)
    spend(code.integer(workOfPass, word));
  goTo(test);
  code.setInsertionPointToEnd(after);
  known.clear();
  // The loop around it polls, and counts these passes when it does.
  if (counter && budget)
    code.store(
        code.sub(code.load(word, budget, 8),
                 code.max(evaluate(loop.getCondition().operands()[1]), 0)),
        budget, 8);
}

void NestWriter::writeInStretches(WhileOp loop, const Expr &counter) {
  const Expr &limit = loop.getCondition().operands()[1];
  Block *stretch = newBlock(), *test = newBlock(), *body = newBlock(),
        *between = newBlock(), *after = newBlock();
  auto enter = [&](Block *block) {
    code.setInsertionPointToEnd(block);
    known.clear();
  };
  goTo(stretch);
  enter(stretch);
  Value first = evaluate(counter);
  Value end =
      LLVM::SAddSat::create(code, first, code.integer(passesPerStretch, word));
  goTo(test);
  enter(test);
  Value reached = evaluate(counter), last = evaluate(limit);
  LLVM::CondBrOp::create(code, code.less(reached, code.min(last, end)), body,
                         between);
  enter(body);
  write(*loop.getBody());
  goTo(test);
  enter(between);
  spend(code.max(code.sub(reached, first), 0));
  LLVM::CondBrOp::create(code, code.less(reached, last), stretch, ValueRange(),
                         after, ValueRange(), std::pair(1U, 1U << 10));
  enter(after);
}

void NestWriter::write(IfOp branch) {
  Block *sides[] = {newBlock(), newBlock()}, *after = newBlock();
  // Its condition may follow the data and be mispredicted, but checks hold.
  if (!target.isGPU() && onlyChecks(branch)) {
    Expr allHold = 1;
    branch.walk(
        [&](CheckOp check) { allHold = both(allHold, check.getCondition()); });
    Block *failing = newBlock();
    LLVM::CondBrOp::create(code, holds(allHold), after, ValueRange(), failing,
                           ValueRange(), std::pair(1U << 20, 1U));
    code.setInsertionPointToEnd(failing);
  }
  LLVM::CondBrOp::create(code, holds(branch.getCondition()), sides[0],
                         sides[1]);
  for (auto [side, region] : llvm::zip(sides, branch->getRegions())) {
    code.setInsertionPointToEnd(side);
    write(region.front());
    goTo(after);
  }
  code.setInsertionPointToEnd(after);
}

void NestWriter::write(AssignOp assign) {
  Values values;
  for (const Expr &value : assign.getValues())
    values.push_back(evaluate(value));
  for (auto [variable, value] : llvm::zip(assign.getVariables(), values))
    code.store(value, slots.at(variable), 8);
}

void NestWriter::write(FetchOp fetch) {
  Value place =
      code.offsetBy(pointerTo(fetch.getBuffer()), evaluate(fetch.getOffset()));
  unsigned bytes = fetch.getBytes(), piece = bytes;
  if (target.isGPU())
    piece =
        alignmentOf(fetch.getBuffer(), fetch.getOffset(), bytes, bytes, env);
  Value value = code.zero(word);
  for (unsigned done = 0; done < bytes; done += piece) {
    Value part = code.load(code.getIntegerType(8 * piece), at(place, done),
                           target.isGPU() ? piece : 1);
    value = code.bitOr(value, code.shiftLeft(code.resize(part, word, false),
                                             int64_t{8} * done));
  }
  code.store(value,
             slots.at(Expr::leaf(ExprKind::Variable, fetch.getVariable())), 8);
}

void NestWriter::write(CheckOp check) {
  leaveIf(code.equal(evaluate(check.getCondition()), 0), [&] {
    int64_t number = llvm::find(nest.checks, check) - nest.checks.begin();
    code.store(code.integer(1 + number, word), pointerTo(nest.state), 8);
    reportThoseIn(check.getDetails());
  });
}

void NestWriter::callOnCPU(kernel::GridOp grid, LLVM::LLVMFuncOp callee,
                           const KernelCall &call) {
  Value words = code.scratch(8 * std::ssize(call.parameters) + 8);
  for (auto [number, each] : llvm::enumerate(call.parameters)) {
    Value value = each.buffer ? pointerTo(each.buffer) : evaluate(each.value);
    code.store(each.kind == Kind::Int32 ? code.resize(value, code.getI32Type())
                                        : value,
               at(words, 8 * static_cast<int64_t>(number)), 8);
  }
  Value units = evaluate(call.units), none = code.zero(word);
  auto callHere = [&] {
    code.when(code.less(none, units), [&] {
      LLVM::CallOp::create(code, callee, ValueRange{words, none, units});
    });
    return Values{none};
  };
  if (isPoint(grid)) {
    callHere();
    return;
  }
  // The true grain takes a division, which is slow beside one small unit.
  Value grain = evaluate(call.units.is(1) ? Expr(1) : call.grain);
  Value isShort = call.units.is(1)
                      ? code.less(evaluate(workOfLoops(grid)),
                                  code.integer(mostWorkToCall, word))
                      : code.less(units, grain);
  Values stopped = code.ifElse(isShort, callHere, [&] {
    Value address = LLVM::AddressOfOp::create(code, callee);
    return Values{code.call("arrjit_launch", word,
                            {address, words, units, grain}, false)};
  });
  leaveIf(code.negate(code.equal(stopped.front(), 0)));
  code.store(code.sub(code.load(word, budget, 8), 8 * workOfPass), budget, 8);
}

void NestWriter::write(kernel::GridOp grid) {
  const KernelCall &call = nest.calls.at(grid);
  auto callee = code.module().lookupSymbol<LLVM::LLVMFuncOp>(call.symbol);
  callee.setLinkage(LLVM::Linkage::Internal);
  callee.removePassthroughAttr();
  if (target.isGPU() || isPoint(grid)) {
    callee.setAlwaysInline(true);
    // What one launch leaves alone, the next statement may change.
    callee.walk([](LLVM::LoadOp load) { load.setInvariant(false); });
    callee.removeArgAttrsAttr();
  }
  if (target.isGPU()) {
    Values arguments;
    for (const KernelCall::Parameter &each : call.parameters)
      arguments.push_back(
          each.buffer
              ? parameter(each)
              : code.resize(evaluate(each.value),
                            callee.getArgument(arguments.size()).getType()));
    LLVM::CallOp::create(code, callee, arguments);
  } else {
    callOnCPU(grid, callee, call);
  }
  // What follows a fault computes with rubbish, and might never end.
  for (const kernel::Access &access : kernel::accessesIn(grid))
    if (int64_t offset = constantPart(access.offset);
        access.buffer == nest.faults && offset % 16 == 0)
      leaveIf(code.negate(code.equal(
                  code.load(word, at(pointerTo(nest.faults), offset), 8), 0)),
              [&] { reportThoseIn(nest.faultDetails); });
}

void NestWriter::write(Block &block) {
  for (Operation &op : block) {
    known.clear();
    llvm::TypeSwitch<Operation *>(&op)
        .Case<WhileOp, IfOp, AssignOp, FetchOp, CheckOp, kernel::GridOp>(
            [&](auto step) { write(step); });
  }
  known.clear();
}

/// Lets LLVM keep an element in a register across stores to other arrays.
void NestWriter::markSeparateBuffers() {
  llvm::SetVector<Value> written;
  for (const kernel::Access &access : kernel::accessesIn(root))
    if (access.writes())
      written.insert(access.buffer);
  for (auto [number, own] : llvm::enumerate(parameters)) {
    auto isApart = [&, &own = own](const KernelCall::Parameter &other) {
      return !other.buffer || other.buffer == own.buffer ||
             (!written.contains(own.buffer) &&
              !written.contains(other.buffer)) ||
             overlapOf(own.buffer, other.buffer, env) == Overlap::None;
    };
    if (own.buffer && llvm::all_of(parameters, isApart))
      code.function().setArgAttr(
          number, LLVM::LLVMDialect::getNoAliasAttrName(), code.getUnitAttr());
  }
}

/// The kernel itself only unpacks the parameters: `noalias` needs arguments.
void NestWriter::wrapForCPU() {
  LLVM::LLVMFuncOp inner = code.function();
  markSeparateBuffers();
  inner.setLinkage(LLVM::Linkage::Internal);
  inner.setPassthroughAttr(code.getStrArrayAttr({"arrjit-nest"}));
  Code outer(makeFunction(root.getLoc(), nest.symbol, code.module(), target));
  Values arguments;
  for (Type type : inner.getArgumentTypes())
    arguments.push_back(outer.load(
        type,
        outer.offsetBy(outer.function().getArgument(0),
                       outer.integer(8 * std::ssize(arguments), word)),
        8));
  LLVM::CallOp::create(outer, inner, arguments);
  closeKernel(outer, 0);
}

KernelCall NestWriter::write() {
  for (const Expr &variable : nest.variables) {
    bool isSetBefore = llvm::is_contained(nest.carried, variable);
    slots[variable] = newSlot(
        isSetBefore ? parameter({Kind::Int64, {}, variable}) : code.zero(word));
  }
  if (!target.isGPU())
    budget = newSlot(code.integer(workPerPoll, word));
  exit = newBlock();
  write(root);
  reportThoseIn(nest.exported);
  for (auto [buffer, bytes] : borrowed)
    LLVM::MemcpyOp::create(code, outsidePointer(buffer), pointers[buffer],
                           code.integer(bytes, word), /*isVolatile=*/false);
  goTo(exit);
  code.setInsertionPointToEnd(exit);
  closeKernel(code, 1);
  if (!target.isGPU())
    wrapForCPU();
  return {nest.symbol, std::move(parameters), 1, 2, target.isGPU() ? 1U : 0U};
}

} // namespace
} // namespace arrjit::lowering

arrjit::KernelCall arrjit::lowerNest(const Nest &nest, ModuleOp module,
                                     ShapeEnvironment &env,
                                     const TargetInfo &target) {
  LLVM::LLVMFuncOp function = lowering::makeFunction(
      nest.loop->getLoc(), nest.symbol + (target.isGPU() ? "" : ".loop"),
      module, target);
  function.front().eraseArguments(0, function.front().getNumArguments());
  return lowering::NestWriter(nest, function, env, target).write();
}
