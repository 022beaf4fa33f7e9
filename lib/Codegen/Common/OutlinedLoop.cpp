#include "Common/OutlinedLoop.h"

#include "Common/Operations.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::codegen {
namespace {

/// Between polls, in iterations of an innermost loop: tens of microseconds.
constexpr int64_t workPerPoll = 1 << 16;
constexpr int64_t workOfIteration = 8;
/// A long loop with no poll inside is strip-mined, with polls between the
/// strips.
constexpr int64_t iterationsPerStrip = 1 << 16;
/// A kernel of one unit and more work goes through the runtime, which polls.
constexpr int64_t mostWorkToCall = 1 << 16;
/// A buffer this small holds a carried number, which belongs in a register.
constexpr int64_t bytesOfNumber = 16;

/// Whether the branch does nothing but check. Values that differ between its
/// sides are selected after it.
bool onlyChecks(IfOp branch) {
  return llvm::all_of(branch->getRegions(), [](Region &side) {
    return llvm::all_of(side.front(), llvm::IsaPred<CheckOp>);
  });
}

class LoopEmitter {
public:
  LoopEmitter(const OutlinedLoop &outlined, FunctionOpInterface function)
      : outlined(outlined), interface(outlined.interface), root(interface.loop),
        target(targetOf(root->getParentOfType<ProgramOp>())), builder(function),
        word(builder.getI64Type()) {}

  /// Gives the function's parameters.
  std::vector<Parameter> write();

private:
  void write(Block &block);
  void write(WhileOp loop);
  void writeInStrips(WhileOp loop, const Expr &counter);
  void write(IfOp branch);
  void write(AssignOp assign);
  void write(FetchOp fetch);
  void write(CheckOp check);
  void write(kernel::GridOp grid);
  void callOnCPU(kernel::GridOp grid, const KernelCall &call);
  void callDirectly(const KernelCall &call, ValueRange arguments);
  void spend(Value work);
  void reportThoseIn(ArrayRef<Expr> exprs);
  void markSeparateBuffers();

  Value evaluate(const Expr &expr);
  Value compute(const Expr &expr);
  Value holds(const Expr &expr) {
    return builder.negate(builder.equal(evaluate(expr), 0));
  }
  Value parameter(const Parameter &wanted);
  Value outsidePointer(Value buffer);
  Value pointerTo(Value buffer);
  Value at(Value pointer, int64_t bytes) {
    return builder.offsetBy(pointer, builder.integer(bytes, word));
  }
  Value newSlot(Value initial);
  Block *newBlock() {
    return &builder.function().getFunctionBody().emplaceBlock();
  }
  void goTo(Block *block) { cf::BranchOp::create(builder, block); }
  /// The weights say how often each way is taken, if that is known.
  void branchTo(Value condition, Block *whenTrue, Block *whenFalse,
                ArrayRef<int32_t> weights = {}) {
    cf::CondBranchOp::create(builder, condition, whenTrue, ValueRange(),
                             whenFalse, ValueRange(), weights);
  }
  /// Runs `last` and leaves the kernel, if the condition holds.
  void leaveIf(Value condition, function_ref<void()> last = [] {});

  const OutlinedLoop &outlined;
  const kernel::LoopInterface &interface;
  WhileOp root;
  const TargetInfo &target;
  VectorBuilder builder;
  Type word;
  std::vector<Parameter> parameters;
  std::unordered_map<Expr, Value> slots, known;
  DenseMap<Value, Value> pointers;
  /// Numbers from outside that are held on the stack, with their sizes.
  SmallVector<std::pair<Value, int64_t>> borrowed;
  Value budget;
  Block *exit = nullptr;
};

Value LoopEmitter::parameter(const Parameter &wanted) {
  Block &entry = builder.function().front();
  for (auto [number, other] : llvm::enumerate(parameters))
    if (other == wanted)
      return entry.getArgument(number);
  parameters.push_back(wanted);
  auto space = target.isGPU() ? device::Space::Global : device::Space::Generic;
  return entry.addArgument(
      wanted.kind == ParameterKind::Buffer ? builder.pointerType(space) : word,
      builder.getLoc());
}

Value LoopEmitter::outsidePointer(Value buffer) {
  Value pointer = parameter({ParameterKind::Buffer, buffer});
  if (!target.hasBufferOffsets)
    return pointer;
  return builder.offsetBy(pointer,
                          parameter({ParameterKind::BufferOffset, buffer}));
}

Value LoopEmitter::pointerTo(Value buffer) {
  if (Value found = pointers.lookup(buffer))
    return found;
  auto alloc = buffer.getDefiningOp<AllocOp>();
  int64_t bytes = alloc ? alloc.getBytes().constant().value_or(-1) : -1;
  if (alloc && root->isAncestor(alloc))
    return pointers[buffer] = builder.scratch(std::max<int64_t>(bytes, 1));
  if (target.isGPU() || bytes <= 0 || bytes > bytesOfNumber ||
      buffer == interface.faultTable || buffer == outlined.state ||
      holdersOf(buffer).size() > 1)
    return pointers[buffer] =
               builder.atEntry([&] { return outsidePointer(buffer); });
  Value copy = builder.scratch(bytes), size = builder.integer(bytes, word);
  borrowed.emplace_back(buffer, bytes);
  return pointers[buffer] = builder.atEntry([&] {
    builder.copy(copy, outsidePointer(buffer), size);
    return copy;
  });
}

Value LoopEmitter::newSlot(Value initial) {
  Value slot = device::StackOp::create(builder, builder.pointerType(), word, 1,
                                       /*alignment=*/8);
  builder.store(initial, slot, 8);
  return slot;
}

Value LoopEmitter::evaluate(const Expr &expr) {
  if (auto found = known.find(expr); found != known.end())
    return found->second;
  Value value = compute(expr);
  return known[expr] = value;
}

Value LoopEmitter::compute(const Expr &expr) {
  if (std::optional<int64_t> value = expr.constant())
    return builder.integer(*value, word);
  if (!expr.hasVariablesFrom(interface.firstVariable) ||
      (expr.kind() == ExprKind::Variable && !slots.contains(expr)))
    return parameter({ParameterKind::Int64, {}, expr});
  if (expr.kind() == ExprKind::Variable)
    return builder.load(word, slots[expr], 8);
  if (expr.kind() != ExprKind::Add && expr.kind() != ExprKind::Mul) {
    Values operands;
    for (const Expr &operand : expr.operands())
      operands.push_back(evaluate(operand));
    return emitOperation(builder, expr.kind(), operands);
  }
  // The constant goes last, so that neighbouring accesses share the rest.
  int64_t shift = kernel::constantPart(expr);
  Value total = builder.zero(word);
  for (const auto &[varying, multiplier] : byFactors(
           expr - shift, [](const Expr &e) { return e.hasVariables(); })) {
    Value term = evaluate(multiplier);
    for (const Term &product : varying.terms())
      for (const Expr &factor : product.factors)
        term = builder.mul(evaluate(factor), term);
    total = builder.add(total, term);
  }
  return builder.add(total, shift);
}

void LoopEmitter::leaveIf(Value condition, function_ref<void()> last) {
  Block *leaving = newBlock(), *staying = newBlock();
  branchTo(condition, leaving, staying, {1, 1 << 20});
  builder.setInsertionPointToEnd(leaving);
  last();
  goTo(exit);
  builder.setInsertionPointToEnd(staying);
  known.clear();
}

void LoopEmitter::reportThoseIn(ArrayRef<Expr> exprs) {
  int64_t offset = 0;
  for (const Expr &variable : interface.reported) {
    offset += 8;
    if (llvm::any_of(exprs,
                     [&](const Expr &expr) { return expr.uses(variable); }))
      builder.store(builder.load(word, slots.at(variable), 8),
                    at(pointerTo(outlined.state), offset), 8);
  }
}

/// Asks now and then whether the call should stop, by launching nothing.
void LoopEmitter::spend(Value work) {
  if (target.isGPU())
    return;
  Value left = builder.sub(builder.load(word, budget, 8), work);
  builder.store(left, budget, 8);
  Block *asking = newBlock(), *after = newBlock();
  branchTo(builder.less(left, builder.zero(word)), asking, after, {1, 1 << 10});
  builder.setInsertionPointToEnd(asking);
  builder.store(builder.integer(workPerPoll, word), budget, 8);
  Value none = builder.zero(word);
  leaveIf(builder.negate(
      builder.equal(device::LaunchOp::create(builder, word, FlatSymbolRefAttr(),
                                             Value(), none, none),
                    0)));
  goTo(after);
  builder.setInsertionPointToEnd(after);
}

void LoopEmitter::write(WhileOp loop) {
  std::optional<Expr> counter = kernel::walkingCounter(loop);
  if (counter && !target.isGPU() && !loop.getBounded())
    return writeInStrips(loop, *counter);
  Block *test = newBlock(), *body = newBlock(), *after = newBlock();
  goTo(test);
  builder.setInsertionPointToEnd(test);
  branchTo(holds(loop.getCondition()), body, after);
  builder.setInsertionPointToEnd(body);
  write(*loop.getBody());
  if (!counter)
    spend(builder.integer(workOfIteration, word));
  goTo(test);
  builder.setInsertionPointToEnd(after);
  known.clear();
  // The loop around it polls, and counts these iterations when it does.
  if (counter && budget)
    builder.store(
        builder.sub(
            builder.load(word, budget, 8),
            builder.max(evaluate(loop.getCondition().operands()[1]), 0)),
        budget, 8);
}

void LoopEmitter::writeInStrips(WhileOp loop, const Expr &counter) {
  const Expr &limit = loop.getCondition().operands()[1];
  Block *strip = newBlock(), *test = newBlock(), *body = newBlock(),
        *between = newBlock(), *after = newBlock();
  auto enter = [&](Block *block) {
    builder.setInsertionPointToEnd(block);
    known.clear();
  };
  goTo(strip);
  enter(strip);
  Value first = evaluate(counter);
  Value end =
      builder.intrinsic(device::Intrinsic::SaturatingAdd, word,
                        {first, builder.integer(iterationsPerStrip, word)});
  goTo(test);
  enter(test);
  Value reached = evaluate(counter), last = evaluate(limit);
  branchTo(builder.less(reached, builder.min(last, end)), body, between);
  enter(body);
  write(*loop.getBody());
  goTo(test);
  enter(between);
  spend(builder.max(builder.sub(reached, first), 0));
  branchTo(builder.less(reached, last), strip, after, {1, 1 << 10});
  enter(after);
}

void LoopEmitter::write(IfOp branch) {
  Block *sides[] = {newBlock(), newBlock()}, *after = newBlock();
  // Its condition may follow the data and be mispredicted, but checks hold.
  if (!target.isGPU() && onlyChecks(branch)) {
    Expr allHold = 1;
    branch.walk(
        [&](CheckOp check) { allHold = both(allHold, check.getCondition()); });
    Block *failing = newBlock();
    branchTo(holds(allHold), after, failing, {1 << 20, 1});
    builder.setInsertionPointToEnd(failing);
  }
  branchTo(holds(branch.getCondition()), sides[0], sides[1]);
  for (auto [side, region] : llvm::zip(sides, branch->getRegions())) {
    builder.setInsertionPointToEnd(side);
    write(region.front());
    goTo(after);
  }
  builder.setInsertionPointToEnd(after);
}

void LoopEmitter::write(AssignOp assign) {
  Values values;
  for (const Expr &value : assign.getValues())
    values.push_back(evaluate(value));
  for (auto [variable, value] : llvm::zip(assign.getVariables(), values))
    builder.store(value, slots.at(variable), 8);
}

void LoopEmitter::write(FetchOp fetch) {
  Value place = builder.offsetBy(pointerTo(fetch.getBuffer()),
                                 evaluate(fetch.getOffset()));
  unsigned bytes = fetch.getBytes(),
           piece = target.isGPU() ? fetch.getAlignment() : bytes;
  Value value = builder.zero(word);
  for (unsigned done = 0; done < bytes; done += piece) {
    Value part = builder.load(builder.getIntegerType(8 * piece),
                              at(place, done), target.isGPU() ? piece : 1);
    value = builder.bitOr(value,
                          builder.shiftLeft(builder.resize(part, word, false),
                                            int64_t{8} * done));
  }
  builder.store(
      value, slots.at(Expr::leaf(ExprKind::Variable, fetch.getVariable())), 8);
}

void LoopEmitter::write(CheckOp check) {
  leaveIf(builder.equal(evaluate(check.getCondition()), 0), [&] {
    int64_t number =
        llvm::find(interface.checks, check) - interface.checks.begin();
    builder.store(builder.integer(1 + number, word), pointerTo(outlined.state),
                  8);
    reportThoseIn(check.getDetails());
  });
}

void LoopEmitter::callDirectly(const KernelCall &call, ValueRange arguments) {
  func::CallOp::create(builder, cast<func::FuncOp>(*call.function), arguments);
}

void LoopEmitter::callOnCPU(kernel::GridOp grid, const KernelCall &call) {
  Value words = builder.scratch(8 * std::ssize(call.parameters) + 8);
  for (auto [number, each] : llvm::enumerate(call.parameters)) {
    Value value = each.buffer ? pointerTo(each.buffer) : evaluate(each.value);
    builder.store(each.kind == ParameterKind::Int32
                      ? builder.resize(value, builder.getI32Type())
                      : value,
                  at(words, 8 * static_cast<int64_t>(number)), 8);
  }
  Value units = evaluate(call.work.units), none = builder.zero(word);
  auto callHere = [&] {
    builder.when(builder.less(none, units),
                 [&] { callDirectly(call, {words, none, units}); });
    return Values{none};
  };
  if (kernel::isPoint(grid)) {
    callHere();
    return;
  }
  // The true grain takes a division, which is slow beside one small unit.
  Value grain = evaluate(call.work.units.is(1) ? Expr(1) : call.work.grain);
  Value isShort = call.work.units.is(1)
                      ? builder.less(evaluate(workOfLoops(grid)),
                                     builder.integer(mostWorkToCall, word))
                      : builder.less(units, grain);
  Values stopped = builder.ifElse(isShort, callHere, [&] {
    return Values{device::LaunchOp::create(
        builder, word, SymbolRefAttr::get(call.function), words, units, grain)};
  });
  leaveIf(builder.negate(builder.equal(stopped.front(), 0)));
  builder.store(builder.sub(builder.load(word, budget, 8), 8 * workOfIteration),
                budget, 8);
}

void LoopEmitter::write(kernel::GridOp grid) {
  const KernelCall &call = outlined.calls.at(grid);
  FunctionOpInterface callee = call.function;
  if (isInlined(grid))
    callee->setAttr(device::DeviceDialect::inlineName, builder.getUnitAttr());
  if (target.isGPU()) {
    Values arguments;
    for (const Parameter &each : call.parameters)
      arguments.push_back(
          each.buffer
              ? parameter(each)
              : builder.resize(evaluate(each.value),
                               callee.getArgument(arguments.size()).getType()));
    callDirectly(call, arguments);
  } else {
    callOnCPU(grid, call);
  }
  // What follows a fault computes with rubbish, and might never end.
  for (int64_t number : kernel::faultsRaisedIn(grid, interface.faultTable)) {
    Value flag = at(pointerTo(interface.faultTable),
                    number * CheckFaultsOp::bytesPerFault);
    leaveIf(builder.negate(builder.equal(builder.load(word, flag, 8), 0)),
            [&] { reportThoseIn(interface.faultDetails); });
  }
}

void LoopEmitter::write(Block &block) {
  for (Operation &op : block) {
    known.clear();
    llvm::TypeSwitch<Operation *>(&op)
        .Case<WhileOp, IfOp, AssignOp, FetchOp, CheckOp, kernel::GridOp>(
            [&](auto step) { write(step); });
  }
  known.clear();
}

/// Lets LLVM keep an element in a register across stores to other arrays.
void LoopEmitter::markSeparateBuffers() {
  for (auto [number, own] : llvm::enumerate(parameters))
    if (own.kind == ParameterKind::Buffer &&
        (own.buffer == outlined.state ||
         llvm::is_contained(root.getNoalias(), own.buffer)))
      builder.function().setArgAttr(number, device::DeviceDialect::noAliasName,
                                    builder.getUnitAttr());
}

std::vector<Parameter> LoopEmitter::write() {
  for (const Expr &variable : interface.variables) {
    bool isSetBefore = llvm::is_contained(interface.carried, variable);
    slots[variable] =
        newSlot(isSetBefore ? parameter({ParameterKind::Int64, {}, variable})
                            : builder.zero(word));
  }
  if (!target.isGPU())
    budget = newSlot(builder.integer(workPerPoll, word));
  exit = newBlock();
  write(root);
  reportThoseIn(interface.exported);
  for (auto [buffer, bytes] : borrowed)
    builder.copy(outsidePointer(buffer), pointers[buffer],
                 builder.integer(bytes, word));
  goTo(exit);
  builder.setInsertionPointToEnd(exit);
  builder.finish();
  if (!target.isGPU())
    markSeparateBuffers();
  return std::move(parameters);
}

/// A CPU's entry point only unpacks the parameters: `noalias` needs arguments.
void unpackParameters(FunctionOpInterface entry, func::FuncOp loop) {
  addCPUArguments(entry);
  VectorBuilder builder(entry);
  Values arguments;
  for (Type type : loop.getArgumentTypes()) {
    Value offset =
        builder.integer(8 * std::ssize(arguments), builder.getI64Type());
    arguments.push_back(
        builder.load(type, builder.offsetBy(entry.getArgument(0), offset), 8));
  }
  func::CallOp::create(builder, loop, arguments);
  builder.finish();
}

} // namespace

KernelCall emitOutlinedLoop(const OutlinedLoop &outlined, Operation *module,
                            StringRef symbol) {
  WhileOp loop = outlined.interface.loop;
  // One unit, which is not worth another thread.
  Work work{1, 2};
  if (targetOf(loop->getParentOfType<ProgramOp>()).isGPU()) {
    FunctionOpInterface entry =
        makeFunction(module, loop.getLoc(), symbol, /*isEntry=*/true);
    setLaunchBounds(entry, 1);
    return {entry, LoopEmitter(outlined, entry).write(), work, 1};
  }
  FunctionOpInterface inner = makeFunction(
      module, loop.getLoc(), symbol.str() + ".loop", /*isEntry=*/false);
  inner->setAttr(device::DeviceDialect::outlinedLoopName,
                 UnitAttr::get(loop.getContext()));
  std::vector<Parameter> parameters = LoopEmitter(outlined, inner).write();
  FunctionOpInterface entry =
      makeFunction(module, loop.getLoc(), symbol, /*isEntry=*/true);
  unpackParameters(entry, cast<func::FuncOp>(*inner));
  return {entry, std::move(parameters), work};
}

} // namespace arrjit::codegen
