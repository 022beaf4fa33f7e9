#include "Outputs.h"

#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::fusion {

uint64_t unrolledAxes(WriteOp write, const Summary &summary) {
  ArrayRef<Expr> shape = shapeOf(write.getInput());
  uint64_t wanted = summary.chosenAxes, unrolled = 0;
  if (shape.size() > 1 &&
      (summary.isUneven || isUneven(write.getOffset(), shape)))
    wanted |= uint64_t{1} << (shape.size() - 1);
  auto scan = write.getInput().getDefiningOp<ScanOp>();
  int64_t points = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    int64_t extent = shape[axis].constant().value_or(0);
    if (((wanted >> axis) & 1) && extent > 1 &&
        extent <= maxUnrolled / points && !(scan && scan.getAxis() == axis)) {
      unrolled |= uint64_t{1} << axis;
      points *= extent;
    }
  }
  return unrolled;
}

Group makeGroup(ArrayRef<Expr> shape, uint64_t unrolled) {
  Group group;
  group.shape = shape.vec();
  ExprList counts;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    bool isUnrolled = ((unrolled >> axis) & 1) || extent.is(1);
    counts.push_back(isUnrolled ? extent : Expr(1));
    if (!isUnrolled)
      group.axes.push_back(axis);
  }
  group.points = allIndices(counts);
  for (ExprList &point : group.points)
    for (unsigned axis : group.axes)
      point[axis] = Expr::index(axis);
  return group;
}

SmallVector<WriteOp> addTemporaries(Operation *op, StringRef reason) {
  OpBuilder builder(op->getContext());
  builder.setInsertionPointAfter(op);
  SmallVector<WriteOp> writes;
  for (Value result : op->getResults()) {
    if (result.use_empty())
      continue;
    ArrayType type = typeOf(result);
    ExprList stored = type.getShape().vec();
    auto read = dyn_cast<ReadOp>(op);
    Expr stride = kernel::bytesOf(type.getElementType()), offset = 0;
    for (size_t axis = type.getRank(); axis-- > 0;) {
      // A read that is broadcast is copied only once.
      if (read && !read.getOffset().uses(Expr::index(axis)))
        stored[axis] = min(stored[axis], 1);
      else
        offset = offset + stride * Expr::index(axis);
      stride = stride * stored[axis];
    }
    result.setType(ArrayType::get(type.getElementType(), stored));
    Location loc = op->getLoc();
    Value buffer = AllocOp::create(builder, loc, stride, false, reason);
    auto write = WriteOp::create(builder, loc, result, buffer, offset);
    result.replaceAllUsesExcept(
        ReadOp::create(builder, loc, type, buffer, offset), write);
    writes.push_back(write);
  }
  return writes;
}

SmallVector<Footprint> storesOf(Operation *op) {
  if (auto write = dyn_cast<WriteOp>(op))
    return {Footprint::of(write)};
  SmallVector<Footprint> footprints;
  SmallPtrSet<Value, 4> seen;
  for (const kernel::Access &access : kernel::accessesIn(op))
    if (access.writes() && seen.insert(access.buffer).second)
      footprints.push_back({access.buffer});
  for (Value record : kernel::recordsIn(op))
    footprints.push_back({record});
  op->walk([&](LibraryCallOp call) {
    for (Value buffer : call.getBuffers())
      footprints.push_back({buffer});
  });
  return footprints;
}

StringRef reasonToPin(Operation *map) {
  if (kernel::runsOnHost(map))
    return "it comes back from the host";
  return kernel::callsIn(map).empty()
             ? "the function that computes it also stores"
             : "the function that computes it runs once for each element";
}

bool mustBeSentToHost(Operation *op, ShapeEnvironment &env) {
  auto read = dyn_cast<ReadOp>(op);
  if (!read)
    return true;
  Footprint part = Footprint::of(read);
  return env.guardEstimate(
      lt(2 * part.bytes * product(part.shape), spanOf(part.buffer)));
}

bool isPlainScatter(MapOp map) {
  return !map.getBodyRegion()
              .walk([](Operation *op) {
                return isa<kernel::UpdateOp, kernel::CallOp, scf::ForOp,
                           scf::WhileOp>(op)
                           ? WalkResult::interrupt()
                           : WalkResult::advance();
              })
              .wasInterrupted();
}

} // namespace arrjit::fusion
