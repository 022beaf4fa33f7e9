#include "ColumnFolds.h"

#include "CPUKernel.h"

using namespace mlir;
using arrjit::kernel::LoopOp;

namespace arrjit::lowering {

ColumnFolds::ColumnFolds(Body &body) : body(body), code(body.code) {
  int64_t values = 0;
  for (LoopOp loop : body.function.grid.getOps<LoopOp>()) {
    values += loop.getNumResults();
    for (kernel::ScanOp scan : loop.getBody()->getOps<kernel::ScanOp>())
      values += scan.getNumResults();
  }
  // A column needs three words of 8 bytes at most for each value folded.
  int64_t columnBytes = 24 * std::max<int64_t>(values, 1);
  strip =
      std::clamp<int64_t>(llvm::bit_floor<uint64_t>(scratchBytes / columnBytes),
                          body.function.schedule.width, columnStrip);
  stack = code.scratch(columnBytes * strip);
}

/// A few strips may be all the work there is, so they come in equal pairs.
Expr ColumnFolds::stripLength() const {
  Expr extent = body.function.grid.getExtents().back();
  Expr strips = select(le(extent, strip), 1, 2 * ceilDiv(extent, 2 * strip));
  return evenly(extent, strips, body.function.schedule.width);
}

void ColumnFolds::visit(LoopOp loop, const Frame &lanes, Value from,
                        function_ref<void(Folds &)> use) {
  kernel::GridOp grid = body.function.grid;
  unsigned width = body.function.schedule.width;
  // Rounded up, so that a vector that starts early has its own place.
  Value column = code.sub(lanes.valueOf(grid.getIndices().back()), from);
  column = code.bitAnd(code.add(column, width - 1), -int64_t{width});
  int64_t start = 0;
  Block::iterator next = grid.getBody()->begin();
  for (LoopOp reached : grid.getOps<LoopOp>()) {
    body.emitRange(next, reached->getIterator(), lanes);
    next = reached->getIterator();
    Folds folds(body, reached, width, width);
    Values state = folds.state(), places;
    for (Value &value : state) {
      int64_t bytes = kernel::bytesOf(scalarTypeOf(value));
      places.push_back(
          code.offsetBy(stack, code.add(code.mul(column, bytes), start)));
      start += bytes * strip;
      if (use || reached != loop)
        value = code.load(value.getType(), places.back(), 1);
    }
    folds.setState(state);
    if (reached != loop) {
      body.supply(reached, folds.reduction().value());
      continue;
    }
    if (use)
      use(folds);
    for (auto [value, place] : llvm::zip(folds.state(), places))
      code.store(value, place, 1);
    return;
  }
}

} // namespace arrjit::lowering
