#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"
#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"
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
/// Allocations that leave a loop no longer share memory by their lifetimes.
constexpr int64_t mostHoistedBytes = int64_t{64} << 20;
/// A CPU's outlined loop keeps so many allocations, of this size, on its stack.
constexpr int64_t mostOnStack = 256;
constexpr int64_t largestOnStack = 64;

class Outliner {
public:
  Outliner(ShapeEnvironment &env, const TargetInfo &target)
      : env(env), target(target) {}

  void visit(Block &block);

private:
  void remarkOnGPU(const char *text, WhileOp loop) const {
    if (target.isGPU())
      addRemark(loop->getParentOfType<ProgramOp>(),
                {text, sourceLocation(loop.getLoc())});
  }
  bool isSmall(GridOp grid);
  bool gainsFromOutlining(WhileOp loop);
  bool fitsDevice(WhileOp loop, unsigned firstVariable);
  bool hoistAllocations(WhileOp loop, unsigned firstVariable);

  ShapeEnvironment &env;
  const TargetInfo &target;
};

bool Outliner::isSmall(GridOp grid) {
  if (target.isGPU())
    return grid.getIndices().empty() && !runsOnHost(grid) &&
           scheduleOf(grid).skeleton != Skeleton::Row;
  Expr most = 0;
  for (const Access &access : accessesIn(grid))
    most = max(most, executionsOf(access.op));
  grid.walk([&](scf::ForOp loop) {
    most = max(most, executionsOf(loop.getBody()->getTerminator()));
  });
  return !most.isHost() || env.guardEstimate(lt(most, smallKernel));
}

/// A CPU's outlined loop can hand large kernels to the threads. A GPU's has one
/// thread, and gains nothing unless it has kernels.
bool Outliner::gainsFromOutlining(WhileOp loop) {
  int small = 0, large = 0;
  WalkResult walk = loop->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto grid = dyn_cast<GridOp>(op)) {
      ++(isSmall(grid) ? small : large);
      return WalkResult::skip();
    }
    auto assign = dyn_cast<AssignOp>(op);
    auto alloc = dyn_cast<AllocOp>(op);
    bool isKnown = isa<WhileOp, IfOp, FetchOp, CheckOp>(op) ||
                   (assign && assign.getReferences().empty()) ||
                   (alloc && !alloc.getZeroed());
    return isKnown ? WalkResult::advance() : WalkResult::interrupt();
  });
  if (walk.wasInterrupted())
    return false;
  return target.isGPU() ? small > 0 && large == 0 : small > 0 || large == 0;
}

bool Outliner::fitsDevice(WhileOp loop, unsigned firstVariable) {
  if (!target.isGPU())
    return true;
  bool fits = true;
  std::unordered_set<Expr> parts;
  DenseSet<Value> buffers;
  loop->walk([&](Operation *op) {
    if (std::optional<Access> access = Access::of(op))
      buffers.insert(access->buffer);
    forEachValue(op, [&](const Expr &expr) {
      expr.walk([&](const Expr &part) {
        if (part.hasVariablesFrom(firstVariable))
          fits &= canComputeInKernel(part.kind(), target);
        if (!part.constant())
          parts.insert(part);
      });
    });
  });
  return fits &&
         16 * buffers.size() + 8 * parts.size() <= target.maxParameterBytes;
}

bool Outliner::hoistAllocations(WhileOp loop, unsigned firstVariable) {
  SmallVector<std::pair<AllocOp, Expr>> hoisted;
  Expr total = 0;
  int64_t onStack = 0;
  WalkResult walk = loop.walk([&](AllocOp alloc) {
    std::optional<Expr> bytes = alloc.getBytes();
    if (!target.isGPU() && le(*bytes, largestOnStack).is(1) &&
        bytes->constant() && ++onStack <= mostOnStack)
      return WalkResult::advance();
    if (bytes->hasVariablesFrom(firstVariable))
      bytes = env.upperBound(*bytes, firstVariable);
    if (!bytes)
      return WalkResult::interrupt();
    hoisted.emplace_back(alloc, max(*bytes, 0));
    total = total + min(hoisted.back().second, 2 * mostHoistedBytes);
    return WalkResult::advance();
  });
  if (walk.wasInterrupted() || !env.guardEstimate(le(total, mostHoistedBytes)))
    return false;
  for (auto &[alloc, bytes] : hoisted) {
    alloc.setBytes(bytes);
    alloc->moveBefore(loop);
  }
  return true;
}

void Outliner::visit(Block &block) {
  for (Operation &op : block) {
    if (auto loop = dyn_cast<WhileOp>(op); loop && gainsFromOutlining(loop)) {
      unsigned first = firstNumberOf(variablesSetIn(loop));
      if (fitsDevice(loop, first) && hoistAllocations(loop, first)) {
        loop.setOutlined(true);
        remarkOnGPU("this loop runs on one thread, which is slow on a GPU",
                    loop);
        continue;
      }
    }
    if (isa<WhileOp, IfOp>(op))
      for (Region &region : op.getRegions())
        visit(region.front());
    if (auto loop = dyn_cast<WhileOp>(op);
        loop && loop->getParentOfType<WhileOp>() &&
        llvm::any_of(loop.getOps<GridOp>(),
                     [](GridOp grid) { return grid.getIndices().empty(); }))
      remarkOnGPU("each iteration of this inner loop launches a kernel for a "
                  "single element, which is slow on a GPU",
                  loop);
  }
}

struct OutlineLoops : impl::OutlineLoopsBase<OutlineLoops> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    Outliner(env, targetOf(program)).visit(*program.getBody());
  }
};

} // namespace
} // namespace arrjit::kernel
