#include "Outlining.h"
#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"
#include "arrjit/Dialect/Kernel/Analysis/Limits.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"
#include "arrjit/Dialect/Kernel/Transforms/Passes.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::kernel {

#define GEN_PASS_DEF_OUTLINELOOPS
#include "arrjit/Dialect/Kernel/Transforms/Passes.h.inc"

namespace {

/// Above this many accesses, a kernel hides the host's step that launches it.
constexpr int64_t smallKernel = 1 << 14;
/// A task of this many cycles is worth waking a thread for.
constexpr int64_t cyclesPerTask = 40'000;
/// To call a kernel and set up its loops.
constexpr int64_t cyclesPerCall = 24;
/// What vectors get through, in simple instructions.
constexpr int64_t workPerCycle = 4;

Expr cyclesOf(Operation *step, LoopCosts &costs) {
  auto grid = dyn_cast<GridOp>(step);
  if (!grid)
    return isa<AssignOp>(step) ? 1 : 0;
  if (isPoint(grid))
    return costs.workOf(grid);
  return cyclesPerCall + floorDiv(costs.workOf(grid), scheduleOf(grid).width > 1
                                                          ? workPerCycle
                                                          : 1);
}

class Outliner : LoopChooser {
public:
  Outliner(ProgramOp program, ShapeEnvironment &env)
      : LoopChooser(program, env), guarded(env) {}

  void visit(Block &block);

private:
  Expr cyclesOfLoop(WhileOp loop) {
    return typical.ofLoop(
        loop, [&](Operation *step) { return cyclesOf(step, typical); });
  }
  bool isSmall(GridOp grid);
  bool gainsFromOutlining(WhileOp loop);
  bool hasBetterUseForThreads(WhileOp loop);
  bool takesThreads(WhileOp loop, bool isNested);
  void makeParallel(WhileOp loop);
  void chooseInside(Operation *step);

  ShapeEnvironment &guarded;
};

bool Outliner::isSmall(GridOp grid) {
  Expr most = 0;
  for (const Access &access : accessesIn(grid))
    most = max(most, executionsOf(access.op));
  grid.walk([&](scf::ForOp loop) {
    most = max(most, executionsOf(loop.getBody()->getTerminator()));
  });
  return !most.isHost() || env.guardEstimate(lt(most, smallKernel));
}

/// An outlined loop can still hand its large kernels to the threads.
bool Outliner::gainsFromOutlining(WhileOp loop) {
  int small = 0, large = 0;
  forEachStepIn(loop, [&](Operation *step) {
    if (auto grid = dyn_cast<GridOp>(step))
      ++(isSmall(grid) ? small : large);
  });
  return small > 0 || large == 0;
}

/// Whether the loop has few iterations, and most of their time goes to kernels
/// and loops that can each keep more threads busy.
bool Outliner::hasBetterUseForThreads(WhileOp loop) {
  Expr trips = typical.tripsOf(loop);
  auto isLarge = [&](const Expr &cycles) {
    return lt(trips * cyclesPerTask, cycles);
  };
  Expr shared = typical.ofIteration(loop, [&](Operation *step) -> Expr {
    Expr cycles = cyclesOf(step, typical);
    for (auto inner = step->getParentOfType<WhileOp>(); inner != loop;
         inner = inner->getParentOfType<WhileOp>())
      if (canRunInParallel(inner))
        return cycles * both(lt(trips, typical.tripsOf(inner)),
                             isLarge(cyclesOfLoop(inner)));
    auto grid = dyn_cast<GridOp>(step);
    return grid && !grid.getIndices().empty() ? cycles * isLarge(cycles) : 0;
  });
  return env.guardEstimate(both(lt(trips, enoughCPUTasks),
                                lt(cyclesOfLoop(loop), 2 * trips * shared)));
}

/// An outermost loop finds out as it starts whether it is worth any threads.
/// One inside another must not pay for that at each iteration.
bool Outliner::takesThreads(WhileOp loop, bool isNested) {
  if (!canRunInParallel(loop))
    return false;
  if (overrides.parallel)
    return true;
  if (isNested && env.guardEstimate(lt(cyclesOfLoop(loop), cyclesPerTask))) {
    remarkOn(loop, "this loop's iterations are independent, but too little "
                   "work for threads");
    return false;
  }
  if (!hasBetterUseForThreads(loop))
    return true;
  remarkOn(loop, "this loop's iterations are independent, but so few that the "
                 "threads share each one instead");
  return false;
}

void Outliner::makeParallel(WhileOp loop) {
  LoopCosts own(loop, LoopCosts::Case::Typical, env);
  Expr cycles = own.ofIteration(
      loop, [&](Operation *step) { return cyclesOf(step, own); });
  loop->setAttr(grainAttrName,
                ExprAttr::get(loop.getContext(),
                              overrides.parallel
                                  ? 1
                                  : ceilDiv(cyclesPerTask, max(1, cycles))));
  loop.setOutlined(true);
  loop.getBodyRegion().walk([](WhileOp inner) { inner.setParallel(false); });
  remarkOn(loop, "this loop's iterations run in parallel, on as many of the "
                 "CPU's threads as they can keep busy");
}

/// Gives the threads to the outermost loops under `step` that gain from them.
void Outliner::chooseInside(Operation *step) {
  if (auto loop = dyn_cast<WhileOp>(step))
    loop.setParallel(false);
  for (Region &region : step->getRegions())
    for (Operation &op : region.front()) {
      if (auto loop = dyn_cast<WhileOp>(op);
          loop && takesThreads(loop, /*isNested=*/true))
        makeParallel(loop);
      else if (isa<WhileOp, IfOp>(op))
        chooseInside(&op);
    }
}

void Outliner::visit(Block &block) {
  for (Operation &op : block) {
    if (auto loop = dyn_cast<WhileOp>(op); loop && !targetAt(loop).isGPU()) {
      bool isParallel = takesThreads(loop, /*isNested=*/false);
      if (isParallel || loop.getHost() || gainsFromOutlining(loop)) {
        std::optional<StringRef> obstacle = outline(loop, guarded);
        if (!obstacle) {
          isParallel ? makeParallel(loop) : chooseInside(loop);
          continue;
        }
        remarkOn(loop, "this loop runs in order and launches each statement, "
                       "since " +
                           *obstacle);
      }
    }
    if (isa<WhileOp, IfOp>(op))
      for (Region &region : op.getRegions())
        visit(region.front());
  }
}

struct OutlineLoops : impl::OutlineLoopsBase<OutlineLoops> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    Outliner(program, env).visit(*program.getBody());
  }
};

} // namespace
} // namespace arrjit::kernel
