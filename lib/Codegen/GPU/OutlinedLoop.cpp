// A unit that has spent its budget is suspended at the test of a loop: it saves
// its variables, and the number of that point. In the next launch it goes down
// the nest again, past every step, until it is there. The control flow thus
// stays structured, which barriers need.

#include "GPU/OutlinedLoop.h"

#include "Common/LoopEmitter.h"
#include "arrjit/Dialect/Device/IR/Barriers.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::codegen::gpu {
namespace {

/// In short steps: a few milliseconds, beside which a launch costs little.
constexpr int64_t workPerLaunch = 1 << 13;
/// A step counts once more for this many elements to a thread.
constexpr int64_t elementsPerWork = 4;
/// The threads that are launched together, if each has a unit of its own.
constexpr unsigned loneThreads = 64;
/// The point of a unit that is running, and of one that is done.
constexpr int64_t running = 0, done = -1;

int64_t pointsIn(Region &region) {
  int64_t count = 0;
  for (Operation &step : region.front())
    count += gpu::pointsIn(&step);
  return count;
}

class GPULoopEmitter final : public LoopEmitter {
public:
  GPULoopEmitter(const LoopNest &nest, FunctionOpInterface function)
      : LoopEmitter(nest, nest.root, function), groupSize(root.getGroupSize()),
        unitsPerGroup(root.getParallel() && groupSize == 1
                          ? std::min(loneThreads, target.maxGroupSize)
                          : 1) {}

  KernelCall emit();

private:
  void writeBlock(Block &block) override;
  void writeStep(Operation *step) override;
  void write(WhileOp loop) override;
  void write(IfOp branch) override;
  void write(kernel::GridOp grid) override;

  void takeUnit(const Shares &shares);
  void resume();
  void suspend(WhileOp loop, int64_t point);
  Value isRunning() { return builder.equal(get(destination), running); }
  /// Whether it is running, or bound for one of the next `count` points.
  Value staysWithin(int64_t count) {
    return builder.less(get(destination), number(points + count + 1));
  }
  void onlyIf(Value condition, function_ref<void()> body);
  void barrier();
  void closeSide(int64_t barriersBefore);

  unsigned groupSize, unitsPerGroup;
  /// Holds the point that the unit is on its way back to.
  Value destination;
  /// Those that have been written.
  int64_t points = 0, barriers = 0;
};

void GPULoopEmitter::barrier() {
  if (groupSize == 1)
    return;
  mlir::gpu::BarrierOp::create(builder)->setAttr(device::globalBarrierName,
                                                 builder.getUnitAttr());
  ++barriers;
}

/// A side of a branch that has a barrier also ends with one. PoCL would
/// otherwise take the last test of a thread's number in it for uniform.
void GPULoopEmitter::closeSide(int64_t barriersBefore) {
  if (barriers > barriersBefore)
    barrier();
}

void GPULoopEmitter::onlyIf(Value condition, function_ref<void()> body) {
  Block *inside = newBlock(), *after = newBlock();
  branchTo(condition, inside, after);
  enter(inside);
  int64_t before = barriers;
  body();
  closeSide(before);
  goTo(after);
  enter(after);
}

void GPULoopEmitter::writeStep(Operation *step) {
  if (step->hasAttr(barrierAttrName))
    barrier();
  LoopEmitter::writeStep(step);
}

void GPULoopEmitter::writeBlock(Block &block) {
  auto findPoint = [&](Block::iterator from) {
    return std::find_if(from, block.end(), [](Operation &step) {
      return gpu::pointsIn(&step) > 0;
    });
  };
  int64_t before = barriers;
  Block::iterator next = block.begin();
  auto writeUpTo = [&](Block::iterator end) {
    for (; next != end; ++next)
      writeStep(&*next);
  };
  for (auto holder = findPoint(next); holder != block.end();) {
    if (next != holder)
      onlyIf(isRunning(), [&] { writeUpTo(holder); });
    int64_t count = gpu::pointsIn(&*holder);
    holder = findPoint(std::next(holder));
    if (holder != block.end())
      onlyIf(staysWithin(count), [&] { writeUpTo(std::next(next)); });
  }
  writeUpTo(block.end());
  if (isa<IfOp>(block.getParentOp()))
    closeSide(before);
}

void GPULoopEmitter::suspend(WhileOp loop, int64_t point) {
  byLeader([&] {
    set(inSlot(state.pointOffset()), number(point));
    for (const Expr &variable : variablesAt(loop, root))
      set(inSlot(state.savedOffset(llvm::find(state.saved, variable) -
                                   state.saved.begin())),
          get(slots.at(variable)));
    builder.store(
        builder.resize(evaluate(state.launches + 1), builder.getI32Type()),
        at(outsidePointer(state.buffer), LoopState::launchOffset), 4);
  });
}

void GPULoopEmitter::resume() {
  Value point = get(inSlot(state.pointOffset()));
  Value isOver = builder.equal(point, done);
  // It has failed, or comes after a unit that has.
  if (state.reportsFailure)
    isOver = builder.bitOr(isOver, builder.negate(builder.less(
                                       builder.resize(evaluate(state.header),
                                                      builder.getI32Type()),
                                       ownTag())));
  destination = newSlot(point);
  builder.when(builder.negate(isRunning()), [&] {
    for (auto [k, variable] : llvm::enumerate(state.saved))
      set(slots.at(variable),
          get(inSlot(state.savedOffset(static_cast<int64_t>(k)))));
  });
  // The leader will write what the others have just read.
  barrier();
  leaveIf(isOver);
}

void GPULoopEmitter::write(WhileOp loop) {
  Block *test = newBlock(), *body = newBlock(), *after = newBlock();
  goTo(test);
  enter(test);
  Value enters = goesOn(loop);
  if (!loop.getBounded()) {
    int64_t point = ++points;
    set(destination, builder.select(builder.equal(get(destination), point),
                                    number(running), get(destination)));
    Value isSpent = builder.less(get(budget), number(0));
    leaveIf(builder.both(isSpent, enters), [&] { suspend(loop, point); });
    enters = builder.bitOr(enters, builder.negate(isRunning()));
  }
  branchTo(enters, body, after);
  enter(body);
  writeBlock(*loop.getBody());
  charge(number(1));
  goTo(test);
  enter(after);
}

void GPULoopEmitter::write(IfOp branch) {
  Value condition = holds(branch.getCondition());
  if (gpu::pointsIn(branch) > 0)
    condition = builder.select(isRunning(), condition,
                               staysWithin(pointsIn(branch.getThenRegion())));
  writeBranch(branch, condition, newBlock());
}

void GPULoopEmitter::write(kernel::GridOp grid) {
  const KernelCall &call = nest.calls.at(grid);
  FunctionOpInterface callee = call.function;
  callee->setAttr(device::DeviceDialect::inlineName, builder.getUnitAttr());
  Values arguments;
  for (const Parameter &each : call.parameters)
    arguments.push_back(
        each.buffer
            ? pointerTo(each.buffer)
            : builder.resize(evaluate(each.value),
                             callee.getArgument(arguments.size()).getType()));
  callee->walk([&](mlir::gpu::BarrierOp) { ++barriers; });
  func::CallOp::create(builder, cast<func::FuncOp>(*callee), arguments);
  if (!state.resumes)
    return;
  Expr elements = 0;
  for (const kernel::Access &access : kernel::accessesIn(grid))
    if (Expr count = kernel::executionsOf(access.op); count.isHost())
      elements = max(elements, count);
  charge(evaluate(
      1 + Expr::get(ExprKind::Shr,
                    {elements, llvm::Log2_64(elementsPerWork * groupSize)})));
}

void GPULoopEmitter::takeUnit(const Shares &shares) {
  Value trips = evaluate(shares.trips), length = evaluate(shares.length);
  // The call may then launch fewer groups than the plan asks for.
  if (overridesOf(root->getParentOfType<ProgramOp>()).gridStride == true) {
    Value units = builder.mul(builder.resize(builder.groupCount(), word, false),
                              unitsPerGroup);
    length = builder.max(length, builder.add(builder.binary<arith::DivUIOp>(
                                                 builder.sub(trips, 1), units),
                                             1));
  }
  Value first = builder.mul(unit, length);
  Value hasWork = builder.compare(arith::CmpIPredicate::ult, first, trips);
  takeIterations(
      first,
      builder.add(first, builder.min(length, builder.sub(trips, first))));
  leaveIf(builder.negate(hasWork));
}

KernelCall GPULoopEmitter::emit() {
  auto wide = [&](Value value) { return builder.resize(value, word, false); };
  if (groupSize > 1)
    thread = builder.atEntry([&] { return builder.threadId(); });
  if (root.getParallel())
    unit = builder.atEntry([&] {
      Value first = builder.mul(wide(builder.groupId()), unitsPerGroup);
      return groupSize > 1 ? first
                           : builder.add(first, wide(builder.threadId()));
    });
  Shares shares(root);
  begin(workPerLaunch);
  if (root.getParallel())
    takeUnit(shares);
  if (state.resumes)
    resume();
  write(root);
  byLeader([&] {
    exportVariables();
    if (state.resumes)
      set(inSlot(state.pointOffset()), number(done));
  });
  setLaunchBounds(builder.function(), groupSize * unitsPerGroup);
  return {builder.function(),
          finish(),
          {ceilDiv(shares.units, unitsPerGroup)},
          groupSize * unitsPerGroup};
}

} // namespace

int64_t pointsIn(Operation *step) {
  auto loop = dyn_cast<WhileOp>(step);
  int64_t count = loop && !loop.getBounded() ? 1 : 0;
  if (count > 0 || isa<IfOp>(step))
    for (Region &region : step->getRegions())
      count += pointsIn(region);
  return count;
}

KernelCall emitLoop(const LoopNest &nest, Operation *module, StringRef symbol) {
  return GPULoopEmitter(nest, makeFunction(module, nest.root->getLoc(), symbol,
                                           /*isEntry=*/true))
      .emit();
}

} // namespace arrjit::codegen::gpu
