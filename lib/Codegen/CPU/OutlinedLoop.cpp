#include "CPU/OutlinedLoop.h"

#include "Common/LoopEmitter.h"
#include "Common/Strategy.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::codegen::cpu {
namespace {

/// Between polls, in iterations of an innermost loop: tens of microseconds.
constexpr int64_t workPerPoll = 1 << 16;
constexpr int64_t workOfIteration = 8;
/// A long loop with no poll inside is strip-mined, with polls between the
/// strips.
constexpr int64_t iterationsPerStrip = 1 << 16;
/// A loop of no more iterations needs no poll inside.
constexpr int64_t longestWalk = 1 << 22;
/// A kernel of one unit and more work goes through the runtime, which polls.
constexpr int64_t mostWorkToCall = 1 << 16;
/// A buffer this small holds a carried number, which belongs in a register.
constexpr int64_t bytesOfNumber = 16;
/// The bytes of one allocation on the stack, and of all.
constexpr int64_t largestOnStack = 1 << 10, mostOnStack = 16 << 10;
/// A kernel of no more work can run for less than a mispredicted branch costs.
constexpr int64_t lightWork = 16;

bool isNumber(Value buffer) {
  return buffer.getDefiningOp<AllocOp>() &&
         (liesInKernel(buffer) ||
          spanOf(buffer).constant().value_or(INT64_MAX) <= bytesOfNumber);
}

/// Whether the step only does a little with the loop's own numbers, and so can
/// do no harm after a check has failed.
bool isLight(Operation *step) {
  if (auto fetch = dyn_cast<FetchOp>(step))
    return isNumber(fetch.getBuffer()) && fetch.getOffset().constant();
  if (auto alloc = dyn_cast<AllocOp>(step))
    return isNumber(alloc);
  auto grid = dyn_cast<kernel::GridOp>(step);
  if (!grid)
    return isa<CheckOp, AssignOp, IfOp>(step);
  int64_t work = 0;
  grid.walk([&](Operation *op) { work += kernel::costOf(op); });
  return isPoint(grid) && work <= lightWork && kernel::callsIn(grid).empty() &&
         llvm::all_of(kernel::accessesIn(grid), [](const kernel::Access &each) {
           return isNumber(each.buffer) && each.offset.constant();
         });
}

class CPULoopEmitter final : public LoopEmitter {
public:
  CPULoopEmitter(const LoopNest &nest, WhileOp root,
                 FunctionOpInterface function)
      : LoopEmitter(nest, root, function) {}

  /// A parallel loop's function takes the ends of a range of units, and then
  /// these parameters.
  std::vector<Parameter> emit();

private:
  Value pointerTo(Value buffer) override;
  void writeStep(Operation *step) override;
  void write(WhileOp loop) override;
  void writeInStrips(WhileOp loop, const Expr &counter);
  void write(IfOp branch) override;
  void write(kernel::GridOp grid) override;
  void launch(WhileOp loop);
  /// Through the runtime, unless the call is null or says that it is short.
  void call(const KernelCall &callee, function_ref<Value(Value)> isShort);
  void spend(Value work);
  void leaveIfOvertaken();
  void markSeparateBuffers();

  /// The steps of a light branch are written in two turns.
  enum class Steps : uint8_t { All, AllButChecks, Checks };
  Steps wanted = Steps::All;
  DenseSet<Value> written;
  /// Numbers from outside that are held on the stack.
  llvm::MapVector<Value, Value> borrowed;
};

Value CPULoopEmitter::pointerTo(Value buffer) {
  if (Value copy = borrowed.lookup(buffer))
    return copy;
  auto alloc = buffer.getDefiningOp<AllocOp>();
  int64_t bytes = alloc ? alloc.getBytes().constant().value_or(-1) : -1;
  // Other threads may store into the rest of a buffer that a unit writes.
  if (bytes <= 0 || bytes > bytesOfNumber || nest.root->isAncestor(alloc) ||
      holdersOf(buffer).size() > 1 ||
      (root.getParallel() && written.contains(buffer)))
    return LoopEmitter::pointerTo(buffer);
  Value copy = builder.scratch(bytes);
  return borrowed[buffer] = builder.atEntry([&] {
    builder.copy(copy, outsidePointer(buffer), number(bytes));
    return copy;
  });
}

/// Python would not have come to iterations after one that fails, and they may
/// never end.
void CPULoopEmitter::leaveIfOvertaken() {
  if (!root.getParallel() || !state.reportsFailure)
    return;
  Value tag = device::LoadOp::create(
      builder, builder.getI32Type(),
      at(outsidePointer(state.buffer), LoopState::tagOffset), 4,
      device::AccessKind::Ordered);
  leaveIf(builder.less(ownTag(), tag));
}

/// Asks now and then whether the call should stop, by launching nothing.
void CPULoopEmitter::spend(Value work) {
  charge(work);
  Block *asking = newBlock(), *after = newBlock();
  Value none = number(0);
  branchTo(builder.less(get(budget), none), asking, after, {1, 1 << 10});
  enter(asking);
  set(budget, number(workPerPoll));
  leaveIf(builder.negate(
      builder.equal(device::LaunchOp::create(builder, word, FlatSymbolRefAttr(),
                                             Value(), none, none),
                    0)));
  leaveIfOvertaken();
  goTo(after);
  enter(after);
}

void CPULoopEmitter::write(WhileOp loop) {
  if (loop != root && loop.getOutlined())
    return launch(loop);
  std::optional<Expr> counter = kernel::walkingCounter(loop);
  if (counter && (loop == root || !loop.getBounded()))
    return writeInStrips(loop, *counter);
  Block *test = newBlock(), *body = newBlock(), *after = newBlock();
  goTo(test);
  enter(test);
  branchTo(goesOn(loop), body, after);
  enter(body);
  writeBlock(*loop.getBody());
  if (!counter)
    spend(number(workOfIteration));
  goTo(test);
  enter(after);
  // The loop around it polls, and counts these iterations when it does.
  if (counter)
    charge(builder.max(limitOf(loop), 0));
}

void CPULoopEmitter::writeInStrips(WhileOp loop, const Expr &counter) {
  Block *strip = newBlock(), *test = newBlock(), *body = newBlock(),
        *between = newBlock(), *after = newBlock();
  goTo(strip);
  enter(strip);
  Value first = evaluate(counter);
  Value end = builder.intrinsic(device::Intrinsic::SaturatingAdd, word,
                                {first, number(iterationsPerStrip)});
  goTo(test);
  enter(test);
  Value reached = evaluate(counter), last = limitOf(loop);
  branchTo(builder.less(reached, builder.min(last, end)), body, between);
  enter(body);
  writeBlock(*loop.getBody());
  goTo(test);
  enter(between);
  spend(builder.max(builder.sub(reached, first), 0));
  branchTo(builder.less(reached, last), strip, after, {1, 1 << 10});
  enter(after);
}

void CPULoopEmitter::writeStep(Operation *step) {
  if (wanted == Steps::All || isa<IfOp>(step) ||
      isa<CheckOp>(step) == (wanted == Steps::Checks))
    LoopEmitter::writeStep(step);
}

/// A branch that follows the data is mispredicted, and LLVM makes selects of it
/// only if no side can leave. So a light one has its checks after it, where
/// those of both sides are first tested at once.
void CPULoopEmitter::write(IfOp branch) {
  bool defers = wanted == Steps::All;
  Expr allHold = 1;
  kernel::forEachStepIn(branch, [&](Operation *step) {
    defers = defers && isLight(step);
    if (auto check = dyn_cast<CheckOp>(step); check && defers)
      allHold = both(allHold, ne(check.getCondition(), 0));
  });
  if (!defers || allHold.is(1))
    return writeBranch(branch, holds(branch.getCondition()), newBlock());
  // The other side's faults have not happened.
  branch.walk([&](FetchOp fetch) {
    set(slots.at(Expr::leaf(ExprKind::Variable, fetch.getVariable())),
        number(0));
  });
  llvm::SaveAndRestore turn(wanted, Steps::AllButChecks);
  writeBranch(branch, holds(branch.getCondition()), newBlock());
  Block *failing = newBlock(), *after = newBlock();
  branchTo(holds(allHold), after, failing, {1 << 20, 1});
  enter(failing);
  wanted = Steps::Checks;
  writeBranch(branch, holds(branch.getCondition()), after);
}

void CPULoopEmitter::call(const KernelCall &callee,
                          function_ref<Value(Value)> isShort) {
  Value words = builder.scratch(8 * std::ssize(callee.parameters) + 8);
  for (auto [k, each] : llvm::enumerate(callee.parameters)) {
    Value value = each.buffer ? pointerTo(each.buffer) : evaluate(each.value);
    set(at(words, 8 * static_cast<int64_t>(k)),
        each.kind == ParameterKind::Int32
            ? builder.resize(value, builder.getI32Type())
            : value);
  }
  Value units = evaluate(callee.work.units), none = number(0);
  auto callHere = [&] {
    builder.when(builder.less(none, units), [&] {
      func::CallOp::create(builder, cast<func::FuncOp>(*callee.function),
                           ValueRange{words, none, units});
    });
    return Values{none};
  };
  if (!isShort) {
    callHere();
    return;
  }
  // The true grain takes a division, which is slow beside one small unit.
  Value grain = evaluate(callee.work.units.is(1) ? Expr(1) : callee.work.grain);
  Values stopped = builder.ifElse(isShort(grain), callHere, [&] {
    return Values{device::LaunchOp::create(builder, word,
                                           SymbolRefAttr::get(callee.function),
                                           words, units, grain)};
  });
  leaveIf(builder.negate(builder.equal(stopped.front(), 0)));
  charge(number(8 * workOfIteration));
}

void CPULoopEmitter::write(kernel::GridOp grid) {
  const KernelCall &callee = nest.calls.at(grid);
  if (kernel::isPoint(grid)) {
    FunctionOpInterface(callee.function)
        ->setAttr(device::DeviceDialect::inlineName, builder.getUnitAttr());
    return call(callee, nullptr);
  }
  call(callee, [&](Value grain) {
    return callee.work.units.is(1)
               ? holds(lt(workOfLoops(grid), mostWorkToCall))
               : builder.less(evaluate(callee.work.units), grain);
  });
}

/// Its first failure becomes that of this loop.
void CPULoopEmitter::launch(WhileOp loop) {
  const KernelCall &callee = nest.calls.at(loop);
  call(callee, [&](Value grain) {
    return builder.less(evaluate(callee.work.units), grain);
  });
  const LoopState &inner = nest.states.at(loop);
  if (!inner.reportsFailure)
    return;
  Value start = outsidePointer(inner.buffer);
  Value tag = builder.resize(
      builder.load(builder.getI32Type(), at(start, LoopState::tagOffset), 4),
      word);
  leaveIf(builder.negate(builder.equal(tag, 0)), [&] {
    Value first = builder.sub(number(LoopState::tagOfFirstUnit), tag);
    builder.copy(inSlot(0),
                 builder.offsetBy(at(start, LoopState::headerBytes),
                                  builder.mul(first, inner.slotBytes())),
                 number(inner.slotBytes()));
    raiseTag();
  });
}

/// Lets LLVM keep an element in a register across stores to other arrays.
void CPULoopEmitter::markSeparateBuffers() {
  DenseSet<Value> separate(llvm::from_range, root.getNoalias());
  for (const auto &[buffer, choices] : nest.choices)
    if (buffer.getDefiningOp<AllocOp>() && holdersOf(buffer).size() == 1)
      separate.insert(choices.front());
  if (state.buffer && !root.getParallel())
    separate.insert(state.buffer);
  size_t first = builder.function().getNumArguments() - parameters.size();
  for (auto [k, own] : llvm::enumerate(parameters))
    if (own.kind == ParameterKind::Buffer && separate.contains(own.buffer))
      builder.function().setArgAttr(
          first + k, device::DeviceDialect::noAliasName, builder.getUnitAttr());
}

std::vector<Parameter> CPULoopEmitter::emit() {
  written = nest.written();
  Block &entry = builder.function().front();
  Value end;
  if (root.getParallel()) {
    unit = entry.addArgument(word, builder.getLoc());
    end = entry.addArgument(word, builder.getLoc());
  }
  begin(workPerPoll);
  if (end) {
    Shares shares(root);
    Value length = evaluate(shares.length);
    Value isLast = builder.negate(builder.less(end, evaluate(shares.units)));
    takeIterations(builder.mul(unit, length),
                   builder.select(isLast, evaluate(shares.trips),
                                  builder.mul(end, length)));
    leaveIfOvertaken();
  }
  write(root);
  exportVariables();
  for (auto [buffer, copy] : borrowed)
    if (written.contains(buffer))
      builder.copy(outsidePointer(buffer), copy, evaluate(spanOf(buffer)));
  std::vector<Parameter> all = finish();
  markSeparateBuffers();
  return all;
}

/// A CPU's kernel only unpacks the parameters: `noalias` needs arguments.
void unpackParameters(FunctionOpInterface entry, func::FuncOp loop,
                      size_t count) {
  addCPUArguments(entry);
  VectorBuilder builder(entry);
  Values arguments;
  if (count < loop.getNumArguments())
    llvm::append_range(arguments, entry.getArguments().drop_front());
  for (auto [k, type] :
       llvm::enumerate(loop.getArgumentTypes().take_back(count))) {
    Value offset =
        builder.integer(8 * static_cast<int64_t>(k), builder.getI64Type());
    arguments.push_back(
        builder.load(type, builder.offsetBy(entry.getArgument(0), offset), 8));
  }
  func::CallOp::create(builder, loop, arguments);
  builder.finish();
}

} // namespace

void configureLoop(WhileOp loop, ShapeEnvironment &env) {
  int64_t room = mostOnStack;
  kernel::forEachStepIn(loop, [&](Operation *step) {
    if (kernel::outlinedLoopAround(step) != loop)
      return;
    if (auto alloc = dyn_cast<AllocOp>(step))
      putInKernel(alloc, device::Space::Generic, largestOnStack, room);
    // What one launch leaves alone, the next statement may change.
    if (auto grid = dyn_cast<kernel::GridOp>(step); grid && isPoint(grid))
      for (const kernel::Access &access : kernel::accessesIn(grid))
        configure(access, [](kernel::AccessConfig &config) {
          config.invariant = false;
        });
    // The outermost loop pays for its strips once, which is not worth a guard.
    if (auto inner = dyn_cast<WhileOp>(step); inner && !inner.getOutlined())
      inner.setBounded(kernel::walkingCounter(inner) &&
                       isSurelyAtMost(inner, inner.getCondition().operands()[1],
                                      longestWalk, env));
  });
  loop.getNoaliasMutable().assign(
      llvm::to_vector(llvm::make_first_range(separateBuffers(loop, env))));
}

KernelCall emitLoop(const LoopNest &nest, WhileOp loop, Operation *module,
                    StringRef symbol) {
  FunctionOpInterface inner = makeFunction(
      module, loop.getLoc(), symbol.str() + ".loop", /*isEntry=*/false);
  inner->setAttr(device::DeviceDialect::outlinedLoopName,
                 UnitAttr::get(loop.getContext()));
  std::vector<Parameter> parameters = CPULoopEmitter(nest, loop, inner).emit();
  FunctionOpInterface entry =
      makeFunction(module, loop.getLoc(), symbol, loop == nest.root);
  unpackParameters(entry, cast<func::FuncOp>(*inner), parameters.size());
  Shares shares(loop);
  return {entry, std::move(parameters), {shares.units, shares.grain}};
}

} // namespace arrjit::codegen::cpu
