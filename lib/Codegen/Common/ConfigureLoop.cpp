// The choices for an outlined loop.

#include "Common/OutlinedLoop.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen {
namespace {

/// Unit attributes of an allocation.
constexpr StringLiteral stackAttrName = "stack", localAttrName = "local";

} // namespace

void putInKernel(array::AllocOp alloc, device::Space space, int64_t largest,
                 int64_t &room) {
  int64_t bytes = alloc.getBytes().constant().value_or(INT64_MAX);
  if (bytes > std::min(largest, room) || array::holdersOf(alloc).size() > 1)
    return;
  room -= static_cast<int64_t>(llvm::alignTo(bytes, 16));
  alloc->setAttr(space == device::Space::Local ? localAttrName : stackAttrName,
                 UnitAttr::get(alloc.getContext()));
}

bool liesInKernel(Value buffer) {
  Operation *op = buffer.getDefiningOp();
  return op->hasAttr(stackAttrName) || op->hasAttr(localAttrName);
}

device::Space spaceOf(Value buffer, const TargetInfo &target) {
  if (buffer.getDefiningOp()->hasAttr(localAttrName))
    return device::Space::Local;
  return target.isGPU() && !liesInKernel(buffer) ? device::Space::Global
                                                 : device::Space::Generic;
}

llvm::MapVector<Value, bool> separateBuffers(array::WhileOp loop,
                                             ShapeEnvironment &env) {
  llvm::MapVector<Value, bool> used, separate;
  DenseSet<Value> moved;
  forEachStepIn(loop, [&](Operation *step) {
    if (isa<array::AssignOp>(step))
      moved.insert_range(step->getOperands());
    for (auto [buffer, writes] : buffersOf(step))
      used[buffer] |= writes;
  });
  for (auto [buffer, writes] : used)
    if (!loop->isAncestor(buffer.getDefiningOp()) && !moved.contains(buffer) &&
        llvm::all_of(used, [&](const std::pair<Value, bool> &other) {
          return other.first == buffer || !(writes || other.second) ||
                 array::overlapOf(buffer, other.first, env) == Overlap::None;
        }))
      separate[buffer] = writes;
  return separate;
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
