#include "Outlining.h"
#include "arrjit/Dialect/Array/IR/Hints.h"
#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"
#include "arrjit/Dialect/Kernel/Analysis/Limits.h"
#include "arrjit/Dialect/Kernel/Transforms/Passes.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::kernel {

#define GEN_PASS_DEF_GROUPLOOPS
#include "arrjit/Dialect/Kernel/Transforms/Passes.h.inc"

namespace {

// Times are in nanoseconds.

/// For a launch that does nothing, and for the host to get a value.
constexpr int64_t launchTime = 3000, waitTime = 10'000;
/// For a statement that does nothing, in a group and in a lone thread.
constexpr int64_t groupStepTime = 500, threadStepTime = 50;
/// The simple instructions that a full multiprocessor does in that unit.
constexpr int64_t workRate = 32, threadsAtFullRate = 512;
/// A loop that surely ends within this is one launch. Any other returns to the
/// host now and then, from its own test or that of a long loop inside it.
constexpr int64_t longestLaunch = 50'000'000, longestInnerLoop = 2'000'000;

/// One thread does so few elements in the time of a barrier.
constexpr int64_t fewElements = 4;
/// With this many iterations to a multiprocessor, the device is busy however
/// small the groups are.
constexpr int64_t manyIterations = 8;
/// A parallel loop is launched by itself if it has this many times the
/// iterations that run at once around it.
constexpr int64_t muchWider = 8;

/// Whether a test has asked for kernels that no group would choose.
bool forcesKernels(const Overrides &o) {
  return o.skeleton || o.width || o.threads || o.steps || o.columns ||
         o.minBlocks || o.split == true || o.lookBack == true ||
         o.privatized == true || o.triangle == true;
}

/// The threads that should share an iteration, if the loop was made for a
/// group.
std::optional<unsigned> threadsForTile(WhileOp loop) {
  for (AllocOp alloc : loop.getOps<AllocOp>())
    if (auto threads = alloc->getAttrOfType<IntegerAttr>(tileThreadsAttrName))
      return threads.getInt();
  return std::nullopt;
}

/// One group would run a loop over tiles in order, and outside local memory.
bool holdsTiles(WhileOp loop) {
  auto find = [](WhileOp inner) {
    return threadsForTile(inner) ? WalkResult::interrupt()
                                 : WalkResult::advance();
  };
  return loop.getBodyRegion().walk(find).wasInterrupted();
}

class Grouper : LoopChooser {
public:
  Grouper(ProgramOp program, ShapeEnvironment &env)
      : LoopChooser(program, env), target(targetOf(program)), guarded(env) {}

  void visit(Block &block);

  bool hasResident = false;

private:
  bool isForced(bool isParallel) const {
    return (isParallel ? overrides.parallel : overrides.resident) == true;
  }
  Expr largestStatement(WhileOp loop, LoopCosts &costs);
  bool beatsLaunches(WhileOp loop, bool isParallel);
  unsigned mostThreads(WhileOp loop);
  unsigned chooseGroupSize(WhileOp loop, bool isParallel);
  void markBounded(WhileOp loop);
  bool group(WhileOp loop);

  const TargetInfo &target;
  ShapeEnvironment &guarded;
};

Expr Grouper::largestStatement(WhileOp loop, LoopCosts &costs) {
  Expr most = 0;
  loop.walk([&](GridOp grid) { most = max(most, costs.elementsOf(grid)); });
  return most;
}

/// Takes each statement once, so that the answer does not change with the
/// counts of loops in order.
bool Grouper::beatsLaunches(WhileOp loop, bool isParallel) {
  Expr atOnce = isParallel ? typical.tripsOf(loop) : 1;
  LoopCosts &costs = isParallel ? typical : worst;
  Expr inGroup = 0, launched = 0, widest = 0;
  forEachStepIn(loop, [&](Operation *step) {
    if (auto grid = dyn_cast<GridOp>(step)) {
      Expr time = floorDiv(costs.workOf(grid), workRate);
      inGroup = inGroup + groupStepTime + time;
      launched = launched + launchTime + floorDiv(time, target.processors);
    } else if (isa<FetchOp>(step)) {
      launched = launched + waitTime;
    } else if (auto inner = dyn_cast<WhileOp>(step);
               inner && canRunInParallel(inner)) {
      widest = max(widest, overrides.parallel && !isParallel
                               ? LoopCosts::saturated
                               : typical.tripsOf(inner));
    }
  });
  Expr gains = both(lt(widest, muchWider * atOnce),
                    le(inGroup, min(atOnce, target.processors) * launched));
  // One group must not be left with arrays that turn out to be large.
  return !launched.is(0) &&
         (isParallel ? env.guardEstimate(gains) : isSure(gains));
}

/// Every reduction and scan of the loop has local memory of its own.
unsigned Grouper::mostThreads(WhileOp loop) {
  int64_t bytes = 0;
  loop.walk([&](Operation *op) {
    if (isa<LoopOp, ScanOp>(op))
      for (Type type : op->getResultTypes())
        bytes += bytesOf(type);
  });
  unsigned threads = std::bit_floor(
      std::min(target.maxGroupSize,
               target.hasShuffles ? mostRowThreads : threadsWithoutShuffles));
  auto slots = [&] {
    return target.hasShuffles ? threads / target.subgroupSize
                              : threads + threads / valuesPerRound;
  };
  while (threads > 1 && slots() * bytes > target.localMemoryBytes / 2)
    threads /= 2;
  return threads;
}

unsigned Grouper::chooseGroupSize(WhileOp loop, bool isParallel) {
  unsigned most = mostThreads(loop);
  // Shuffles need a whole subgroup.
  unsigned size = std::min(target.subgroupSize, most);
  if (overrides.threads && isForced(isParallel))
    return *overrides.threads == 1
               ? 1
               : std::clamp(*overrides.threads, target.hasShuffles ? size : 1,
                            most);
  if (std::optional<unsigned> threads = threadsForTile(loop))
    return std::clamp(*threads, size, most);
  Expr trips = isParallel ? typical.tripsOf(loop) : 1;
  auto fillsDevice = [&](int64_t threads) {
    return le(manyIterations * threads * target.processors, trips);
  };
  if (isSure(le(largestStatement(loop, worst),
                select(fillsDevice(size), size, fewElements))))
    return 1;
  // Each thread repeats the host's expressions and waits at each barrier, so
  // those of a large group must have several elements to repay that.
  Expr elements = largestStatement(loop, typical);
  auto enoughFor = [&](int64_t threads) {
    int64_t each = threads < 256 ? 1 : threads < 512 ? 4 : 16;
    return threads * each * select(fillsDevice(1), 4, 1);
  };
  while (size < most && env.guardEstimate(lt(enoughFor(size), elements)))
    size *= 2;
  return size;
}

void Grouper::markBounded(WhileOp loop) {
  int64_t threads = loop.getGroupSize();
  auto price = [&](Operation *step) -> Expr {
    auto grid = dyn_cast<GridOp>(step);
    if (!grid)
      return isa<AssignOp>(step) ? threadStepTime : 0;
    return (threads > 1 ? groupStepTime : threadStepTime) +
           floorDiv(worst.workOf(grid) * threadsAtFullRate,
                    workRate *
                        std::clamp<int64_t>(threads, 4, threadsAtFullRate));
  };
  Expr rounds = worst.tripsOf(loop);
  if (loop.getParallel())
    rounds = ceilDiv(rounds, manyIterations * target.processors);
  // A tile would not outlast a launch, and is no more work than any kernel's.
  loop.setBounded(
      threadsForTile(loop) ||
      isSure(le(rounds * worst.ofIteration(loop, price), longestLaunch)));
  loop.getBodyRegion().walk([&](WhileOp inner) {
    inner.setBounded(loop.getBounded() ||
                     isSure(le(worst.ofLoop(inner, price), longestInnerLoop)));
  });
}

bool Grouper::group(WhileOp loop) {
  bool isParallel = canRunInParallel(loop);
  if (!isParallel && !isForced(isParallel) && holdsTiles(loop))
    return false;
  if (!isForced(isParallel) && !threadsForTile(loop) &&
      (forcesKernels(overrides) || (!isParallel && overrides.resident) ||
       !beatsLaunches(loop, isParallel)))
    return false;
  if (std::optional<StringRef> obstacle = outline(loop, guarded)) {
    remarkOn(loop,
             "this loop runs in order and launches each statement, since " +
                 *obstacle);
    return false;
  }
  unsigned size = chooseGroupSize(loop, isParallel);
  loop.walk([](WhileOp each) { each.setParallel(false); });
  loop.setParallel(isParallel);
  loop.setGroupSize(size);
  markBounded(loop);
  hasResident |= !isParallel;
  std::string threads = "a group of " + std::to_string(size) + " threads";
  if (isParallel)
    remarkOn(loop, "this loop's iterations run in parallel, each on " +
                       (size > 1 ? threads : "one thread"));
  else if (size > 1)
    remarkOn(loop, "this loop is resident: " + threads + " runs all its steps");
  else
    remarkOn(loop, "this loop runs on one thread, which is slow on a GPU");
  return true;
}

void Grouper::visit(Block &block) {
  for (Operation &op : block) {
    auto loop = dyn_cast<WhileOp>(op);
    if (!isa<WhileOp, IfOp>(op) || (loop && (loop.getHost() || group(loop))))
      continue;
    for (Region &region : op.getRegions())
      visit(region.front());
    if (loop && loop->getParentOfType<WhileOp>() &&
        llvm::any_of(loop.getOps<GridOp>(), isPoint))
      remarkOn(loop, "each iteration of this inner loop launches a kernel for "
                     "a single element, which is slow on a GPU");
  }
}

struct GroupLoops : impl::GroupLoopsBase<GroupLoops> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    bool hasResident = false;
    if (targetOf(program).isGPU()) {
      Grouper grouper(program, env);
      grouper.visit(*program.getBody());
      hasResident = grouper.hasResident;
    }
    if (overridesOf(program).resident == true && !hasResident)
      refuseOverride(program, "loop", "resident");
  }
};

} // namespace
} // namespace arrjit::kernel
