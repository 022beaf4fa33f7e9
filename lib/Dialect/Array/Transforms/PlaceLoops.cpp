#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Kernel/Analysis/LoopCosts.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using arrjit::kernel::LoopCosts;

namespace arrjit::array {

#define GEN_PASS_DEF_PLACELOOPS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace {

/// A GPU gains nothing from so few elements, or so few iterations at once.
constexpr int64_t fewElements = 32, fewIterations = 64;
/// In nanoseconds on a GPU: a statement of one element, one of a few, and one
/// that makes a host call.
constexpr int64_t scalarTime = 50, arrayTime = 400, hostCallTime = 30'000;
/// A copy to or from the host waits for the device, and then runs at this rate.
constexpr int64_t copyTime = 10'000, bytesPerNanosecond = 10;
/// For an inner loop whose count only the data tells.
constexpr int64_t guessedInnerTrips = 64;

/// The elements that an op goes through, if it does any work.
std::optional<Expr> elementsOf(Operation *op) {
  if (auto map = dyn_cast<MapOp>(op))
    return product(map.getShape());
  if (isa<WriteOp, ReduceOp, ScanOp>(op))
    return product(shapeOf(op->getOperand(0)));
  return std::nullopt;
}

Expr timeOnGPU(Operation *step) {
  if (kernel::runsOnHost(step))
    return hostCallTime;
  if (isa<FetchOp, AssignOp>(step))
    return scalarTime;
  if (wouldOpBeTriviallyDead(step) || !elementsOf(step))
    return 0;
  return elementsOf(step)->is(1) ? scalarTime : arrayTime;
}

/// The buffers from outside the loop, each with whether the loop may change it.
llvm::MapVector<Value, bool> crossingBuffers(WhileOp loop) {
  llvm::MapVector<Value, bool> buffers;
  loop.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (isa<kernel::BufferType>(operand.getType()) &&
          !loop->isAncestor(operand.getDefiningOp()))
        buffers[operand] |= !isa<ReadOp, FetchOp, kernel::LoadOp>(op);
  });
  return buffers;
}

/// A function that is linked as PTX or SPIR-V has no code for the host, and a
/// kernel cannot call a routine.
bool canRunOnHost(WhileOp loop) {
  WalkResult walk = loop.walk([](Operation *op) {
    auto call = dyn_cast<kernel::CallOp>(op);
    return isa<LibraryCallOp>(op) ||
                   (call && call.getImported() && !call.getHost())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return !walk.wasInterrupted();
}

class Placer : kernel::LoopChooser {
public:
  Placer(ProgramOp program, ShapeEnvironment &env)
      : LoopChooser(program, env), program(program) {}

  void visit(Block &block);

  bool hasPlaced = false;

private:
  Expr iterationsAtOnce(Operation *step);
  bool hasParallelWork(WhileOp loop);
  bool outweighsCopies(WhileOp loop);

  ProgramOp program;
};

Expr Placer::iterationsAtOnce(Operation *step) {
  Expr most = 1;
  if (isa<WhileOp, IfOp>(step))
    for (Region &region : step->getRegions())
      for (Operation &inner : region.front())
        most = max(most, iterationsAtOnce(&inner));
  auto loop = dyn_cast<WhileOp>(step);
  if (!loop || !kernel::canRunInParallel(loop))
    return most;
  return overrides.parallel
             ? LoopCosts::saturated
             : min(most * typical.tripsOf(loop), LoopCosts::saturated);
}

bool Placer::hasParallelWork(WhileOp loop) {
  Expr most = 0;
  kernel::forEachStepIn(loop, [&](Operation *step) {
    if (std::optional<Expr> elements = elementsOf(step))
      most = max(most, worst.valueOf(*elements, step));
  });
  return !isSure(
      both(le(most, fewElements), le(iterationsAtOnce(loop), fewIterations)));
}

bool Placer::outweighsCopies(WhileOp loop) {
  std::optional<Expr> trips = typical.knownTripsOf(loop);
  // It may go on for any time, while the copies are made only once.
  if (!trips && !loop->getParentOfType<WhileOp>())
    return true;
  // What the loop tells the host is one more buffer.
  Expr copies = 2 * copyTime;
  for (auto [buffer, isWritten] : crossingBuffers(loop))
    copies = copies +
             (isWritten ? 2 : 1) *
                 (copyTime +
                  typical.valueOf(floorDiv(spanOf(buffer), bytesPerNanosecond),
                                  loop));
  return env.guardEstimate(
      lt(copies, trips.value_or(guessedInnerTrips) *
                     typical.ofIteration(loop, timeOnGPU)));
}

void Placer::visit(Block &block) {
  for (Operation &op : block) {
    auto loop = dyn_cast<WhileOp>(op);
    if (loop && canRunOnHost(loop) &&
        (overrides.host || (!hasParallelWork(loop) && outweighsCopies(loop)))) {
      loop.setHost(true);
      hasPlaced = true;
      addRemark(program, {overrides.host ? "this loop runs on the host"
                                         : "this loop runs on the host, since "
                                           "it has no work for a GPU's threads",
                          kernel::sourceLocation(loop.getLoc())});
    } else if (isa<IfOp>(op) || (loop && !kernel::canRunInParallel(loop))) {
      for (Region &region : op.getRegions())
        visit(region.front());
    }
  }
}

struct PlaceLoops : impl::PlaceLoopsBase<PlaceLoops> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    const Options &options = optionsOf(program);
    const kernel::Overrides &overrides = overridesOf(program);
    bool hasPlaced = false;
    // What may not call the library is a module for other programs to run.
    if (targetOf(program).isGPU() && options.hostCalls &&
        options.libraryCalls &&
        overrides.host.value_or(overrides.resident != true)) {
      Placer placer(program, env);
      placer.visit(*program.getBody());
      hasPlaced = placer.hasPlaced;
    }
    if (overrides.host == true && !hasPlaced)
      refuseOverride(program, "loop", "host");
  }
};

} // namespace
} // namespace arrjit::array
