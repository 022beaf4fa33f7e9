// The choices for an outlined loop.

#include "Common/OutlinedLoop.h"
#include "Common/Strategy.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen {
namespace {

/// A loop of no more iterations needs no poll inside.
constexpr int64_t longestWalk = 1 << 22;

/// The buffers from outside the loop that nothing else which it writes
/// overlaps.
SmallVector<Value> separateBuffers(array::WhileOp loop, ShapeEnvironment &env) {
  llvm::SetVector<Value> used, written;
  auto add = [&](Value buffer, bool writes) {
    if (loop->isAncestor(buffer.getDefiningOp()))
      return;
    used.insert(buffer);
    if (writes)
      written.insert(buffer);
  };
  for (const Access &access : accessesIn(loop))
    add(access.buffer, access.writes());
  loop.walk([&](array::FetchOp fetch) { add(fetch.getBuffer(), false); });
  return llvm::filter_to_vector(used, [&](Value buffer) {
    return llvm::all_of(
        written.contains(buffer) ? used : written, [&](Value other) {
          return other == buffer ||
                 array::overlapOf(buffer, other, env) == Overlap::None;
        });
  });
}

} // namespace

bool isInlined(GridOp grid) {
  return array::targetOf(grid).isGPU() || isPoint(grid);
}

void configureOutlinedLoop(array::WhileOp loop, ShapeEnvironment &env) {
  // What one launch leaves alone, the next statement may change.
  loop.walk([](GridOp grid) {
    if (isInlined(grid))
      for (const Access &access : accessesIn(grid))
        configure(access,
                  [](AccessConfig &config) { config.invariant = false; });
  });
  if (array::targetOf(loop->getParentOfType<array::ProgramOp>()).isGPU()) {
    loop.walk([&](array::FetchOp fetch) {
      int64_t bytes = fetch.getBytes();
      fetch.setAlignment(
          alignmentOf(fetch.getBuffer(), fetch.getOffset(), bytes, bytes, env));
    });
    return;
  }
  // The outermost loop pays for its strips once, which is not worth a guard.
  loop.getBodyRegion().walk([&](array::WhileOp inner) {
    inner.setBounded(walkingCounter(inner) &&
                     isSurelyAtMost(inner, inner.getCondition().operands()[1],
                                    longestWalk, env));
  });
  loop.getNoaliasMutable().assign(separateBuffers(loop, env));
}

int64_t costOfIteration(Operation *loop) {
  int64_t cost = 1;
  loop->getRegion(0).walk([&](Operation *op) {
    if (loopAround(op) == loop)
      cost += costOf(op);
  });
  return cost;
}

Expr workOfLoops(GridOp grid) {
  Expr work = 0;
  grid.walk([&](Operation *op) {
    if (isa<LoopOp, scf::ForOp>(op))
      work = work + executionsOf(&op->getRegion(0).front().front()) *
                        costOfIteration(op);
  });
  return work;
}

} // namespace arrjit::codegen
