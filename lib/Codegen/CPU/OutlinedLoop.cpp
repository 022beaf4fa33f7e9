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
/// Both sides of a branch of no more work cost less than a misprediction.
constexpr int64_t lightWork = 32;

class CPULoopEmitter final : public LoopEmitter {
public:
  CPULoopEmitter(const LoopNest &nest, WhileOp root,
                 FunctionOpInterface function)
      : LoopEmitter(nest, root, function) {}

  /// A parallel loop's function takes the ends of a range of units, and then
  /// these parameters.
  std::vector<Parameter> emit();

private:
  bool mayBorrow(Value buffer);
  Value pointerTo(Value buffer) override;
  void writeStep(Operation *step) override;
  void write(WhileOp loop) override;
  void writeInStrips(WhileOp loop, const Expr &counter);
  void write(IfOp branch) override;
  bool isLight(IfOp branch);
  void writeBothSides(IfOp branch);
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

bool CPULoopEmitter::mayBorrow(Value buffer) {
  auto alloc = buffer.getDefiningOp<AllocOp>();
  int64_t bytes = alloc ? alloc.getBytes().constant().value_or(-1) : -1;
  // Other threads may store into the rest of a buffer that a unit writes.
  return bytes > 0 && bytes <= bytesOfNumber && !root->isAncestor(alloc) &&
         holdersOf(buffer).size() == 1 &&
         !(root.getParallel() && written.contains(buffer));
}

Value CPULoopEmitter::pointerTo(Value buffer) {
  if (!mayBorrow(buffer))
    return LoopEmitter::pointerTo(buffer);
  if (Value copy = borrowed.lookup(buffer))
    return copy;
  int64_t bytes = spanOf(buffer).immediate(0);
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

/// Whether it only does a little with the loop's own numbers, and so can do no
/// harm on the wrong side, or after a check has failed.
bool CPULoopEmitter::isLight(IfOp branch) {
  auto isNumber = [&](Value buffer, const Expr &offset) {
    return offset.constant() &&
           (mayBorrow(buffer) ||
            (root->isAncestor(buffer.getDefiningOp()) && liesInKernel(buffer) &&
             (branch->isAncestor(buffer.getDefiningOp()) ||
              spanOf(buffer).immediate(0) <= bytesOfNumber)));
  };
  int64_t work = 0;
  WalkResult walk = branch.walk([&](Operation *op) {
    bool isHarmless =
        isPure(op) ||
        isa<IfOp, AllocOp, AssignOp, CheckOp, kernel::GridOp, scf::IfOp>(op);
    if (std::optional<kernel::Access> access = kernel::Access::of(op))
      isHarmless =
          access->positions.empty() && isNumber(access->buffer, access->offset);
    else if (auto fetch = dyn_cast<FetchOp>(op))
      isHarmless = isNumber(fetch.getBuffer(), fetch.getOffset());
    else if (auto grid = dyn_cast<kernel::GridOp>(op))
      isHarmless = isPoint(grid);
    else if (op->getParentOfType<kernel::GridOp>())
      work += kernel::costOf(op);
    return isHarmless && work <= lightWork ? WalkResult::advance()
                                           : WalkResult::interrupt();
  });
  return !walk.wasInterrupted();
}

/// Runs one side after the other, and selects what they have set.
void CPULoopEmitter::writeBothSides(IfOp branch) {
  SmallVector<std::pair<Value, Type>> places;
  for (const Expr &variable : kernel::variablesSetIn(branch))
    places.emplace_back(slots.at(variable), word);
  for (const kernel::Access &access : kernel::accessesIn(branch))
    if (access.writes() && !branch->isAncestor(access.buffer.getDefiningOp()))
      places.emplace_back(
          at(pointerTo(access.buffer), access.offset.immediate(0)),
          access.type.isInteger(1) ? builder.getI8Type() : access.type);
  auto read = [&] {
    return llvm::map_to_vector(places, [&](auto place) {
      return builder.load(place.second, place.first, 1);
    });
  };
  auto put = [&](ValueRange values) {
    for (auto [place, value] : llvm::zip(places, values))
      builder.store(value, place.first, 1);
  };
  Value condition = holds(branch.getCondition());
  Values before = read();
  writeBlock(branch.getThenRegion().front());
  Values taken = read();
  put(before);
  writeBlock(branch.getElseRegion().front());
  put(builder.select(condition, taken, read()));
}

/// A branch that follows the data is mispredicted, and LLVM makes selects of it
/// only if no side can leave. So a light one with checks becomes selects here,
/// and the checks of both sides are first tested at once.
void CPULoopEmitter::write(IfOp branch) {
  if (wanted == Steps::AllButChecks)
    return writeBothSides(branch);
  Expr allHold = 1;
  if (wanted == Steps::All && isLight(branch))
    branch.walk([&](CheckOp check) {
      allHold = both(allHold, ne(check.getCondition(), 0));
    });
  if (allHold.is(1))
    return writeBranch(branch, holds(branch.getCondition()), newBlock());
  // The side that is not taken has no faults.
  branch.walk([&](FetchOp fetch) {
    set(slots.at(Expr::leaf(ExprKind::Variable, fetch.getVariable())),
        number(0));
  });
  llvm::SaveAndRestore turn(wanted, Steps::AllButChecks);
  writeBothSides(branch);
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
