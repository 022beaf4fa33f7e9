#include "Summary.h"

#include "Indexing.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::fusion {
namespace {

/// Costs add up over a tree, which can be exponentially larger than the graph.
constexpr int64_t maxCost = 1 << 20;
/// Beyond this many, reads are remembered by their buffer alone.
constexpr size_t maxExposedReads = 128;

uint64_t axesIn(const Expr &expr) {
  uint64_t axes = 0;
  for (unsigned axis : expr.indices())
    axes |= uint64_t{1} << axis;
  return axes;
}

void addRead(std::vector<ExposedRead> &reads, const ExposedRead &read) {
  const Footprint &added = read.footprint;
  for (const ExposedRead &other : reads) {
    const Footprint &known = other.footprint;
    if (known.buffer == added.buffer &&
        (!known.offset ||
         (known.offset == added.offset && known.shape == added.shape &&
          known.bytes == added.bytes && other.offset == read.offset)))
      return;
  }
  if (reads.size() < maxExposedReads)
    reads.push_back(read);
  else
    reads.push_back({Footprint{added.buffer}, std::nullopt});
}

void summariseRead(ReadOp read, Summary &summary) {
  Footprint footprint = Footprint::of(read);
  Expr offset = read.getOffset();
  summary.parameters.buffers.insert(read.getBuffer());
  summary.parameters.add(offset);
  summary.isUneven = isUneven(offset, footprint.shape);
  for (unsigned axis : offset.indices()) {
    std::optional<Expr> stride = offset.coefficient(Expr::index(axis));
    // A short last axis is unrolled, which leaves the one before it dense.
    if (stride && stride->constant() &&
        !(summary.denseAxis && footprint.shape[axis].constant()))
      summary.denseAxis = axis;
  }
}

void summariseMap(MapOp map, Summary &summary,
                  Summaries::IsWrittenLater isWrittenLater) {
  map.getBodyRegion().walk([&](Operation *op) {
    summary.cost += kernel::costOf(op);
    summary.size += !op->hasTrait<OpTrait::IsTerminator>();
    kernel::forEachExpr(op, [&](const Expr &expr) {
      summary.parameters.add(expr);
      summary.isUneven |= isUneven(expr, map.getShape());
    });
  });
  for (const kernel::Access &access : kernel::accessesIn(map)) {
    summary.parameters.buffers.insert(access.buffer);
    if (!access.writes() && isWrittenLater(access.buffer))
      addRead(summary.reads, {Footprint{access.buffer}, std::nullopt});
  }
}

void summariseView(ViewOp view, Summary &summary) {
  ArrayRef<Expr> map = view.getMap(), shape = view.getType().getShape();
  for (ExposedRead &read : summary.reads)
    if (read.offset)
      read.offset = read.offset->at(map);

  uint64_t chosenBefore = std::exchange(summary.chosenAxes, 0);
  for (auto [axis, expr] : llvm::enumerate(map)) {
    summary.parameters.add(expr);
    if ((chosenBefore >> axis) & 1)
      summary.chosenAxes |= axesIn(expr);
  }
  if (summary.denseAxis) {
    std::span<const unsigned> axes = map[*summary.denseAxis].indices();
    summary.denseAxis =
        axes.empty() ? std::nullopt : std::optional(axes.back());
  }

  // Judged as if the input were stored in C order.
  Expr linear = 0;
  for (auto [expr, extent] : llvm::zip(map, shapeOf(view.getInput())))
    linear = linear * extent + expr;
  summary.isUneven |= isUneven(linear, shape);
}

void summariseReduction(Operation *reduction, Summary &summary) {
  bool loops = isLoopingReduction(reduction);
  summary.followsReduction |= loops;
  if (loops) {
    summary.parameters.reductions.insert(reduction);
    summary.cost = 0;
  } else {
    summary.cost =
        (summary.cost + 1) * product(reducedExtents(reduction)).immediate(0);
  }

  size_t rank = shapeOf(reduction->getOperand(0)).size();
  SmallVector<int64_t> axes = reducedAxes(reduction);
  for (int64_t axis : llvm::reverse(axes)) {
    uint64_t below = (uint64_t{1} << axis) - 1;
    summary.chosenAxes &= ~(below + 1);
    if (static_cast<size_t>(axis) + 2 >= rank)
      summary.isUneven = static_cast<size_t>(axis) + 1 != rank;
    if (isa<ScanOp>(reduction))
      return;
    summary.chosenAxes =
        (summary.chosenAxes & below) | ((summary.chosenAxes & ~below) >> 1);
    if (summary.denseAxis == axis)
      summary.denseAxis.reset();
    else if (summary.denseAxis > axis)
      --*summary.denseAxis;
  }
}

} // namespace

void Parameters::add(const Parameters &other) {
  buffers.insert_range(other.buffers);
  reductions.insert_range(other.reductions);
  values.insert(other.values.begin(), other.values.end());
}

void Parameters::add(const Expr &expr) {
  expr.walk([&](const Expr &part) {
    if (part.kind() == ExprKind::Stride || part.kind() == ExprKind::Scalar)
      values.insert(part);
  });
}

bool isUneven(const Expr &offset, ArrayRef<Expr> shape) {
  if (shape.size() < 2)
    return false;
  Expr row = Expr::index(shape.size() - 2),
       last = Expr::index(shape.size() - 1);
  return offset.replace(last, last - row * shape.back()).uses(row);
}

Summary Summaries::mergeInputs(Operation *op) const {
  Summary merged;
  SmallPtrSet<Operation *, 4> seen;
  for (Value input : op->getOperands()) {
    if (!isa<ArrayType>(input.getType()) ||
        !seen.insert(input.getDefiningOp()).second)
      continue;
    const Summary &summary = of(input);
    merged.cost += summary.cost;
    merged.size += summary.shareOfSize * llvm::count(op->getOperands(), input);
    merged.followsReduction |= summary.followsReduction;
    merged.parameters.add(summary.parameters);
    for (const ExposedRead &read : summary.reads)
      addRead(merged.reads, read);
    merged.chosenAxes |= summary.chosenAxes;
    merged.isUneven |= summary.isUneven;
    if (!merged.denseAxis)
      merged.denseAxis = summary.denseAxis;
  }
  return merged;
}

const Summary &Summaries::add(Operation *op, IsWrittenLater isWrittenLater) {
  Summary summary = mergeInputs(op);
  if (auto read = dyn_cast<ReadOp>(op)) {
    summariseRead(read, summary);
    if (isWrittenLater(read.getBuffer()))
      summary.reads.push_back({Footprint::of(read), read.getOffset()});
  } else if (auto map = dyn_cast<MapOp>(op)) {
    summariseMap(map, summary, isWrittenLater);
  } else if (auto view = dyn_cast<ViewOp>(op)) {
    summariseView(view, summary);
  } else if (auto choose = dyn_cast<ChooseOp>(op)) {
    for (const Expr &condition : choose.getConditions()) {
      summary.chosenAxes |= axesIn(condition);
      summary.isUneven |= isUneven(condition, choose.getType().getShape());
    }
  } else {
    summariseReduction(op, summary);
    summary.reads =
        isLoopingReduction(op) ? std::vector<ExposedRead>() : readsUnder(op);
  }
  summary.cost = std::min(summary.cost, maxCost);
  summary.shareOfSize =
      summary.size / std::max<double>(llvm::range_size(op->getUses()), 1);
  return table[op] = std::move(summary);
}

std::vector<ExposedRead> Summaries::readsUnder(Operation *reduction) const {
  std::vector<ExposedRead> reads;
  for (Value term : termsOf(reduction))
    for (const ExposedRead &read : of(term).reads)
      addRead(reads, {read.footprint, std::nullopt});
  auto reduce = dyn_cast<ReduceOp>(reduction);
  if (!reduce)
    return reads;
  // Each result has one seed, and so may replace it.
  ExprList at =
      seedIndices(reduce, indexRange(0, shapeOf(reduce.getResult(0)).size()));
  for (Value seed : reduce.getSeeds()) {
    for (ExposedRead read : of(seed).reads) {
      if (read.offset)
        read.offset = read.offset->at(at);
      addRead(reads, read);
    }
  }
  return reads;
}

} // namespace arrjit::fusion
