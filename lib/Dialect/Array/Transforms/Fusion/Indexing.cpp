#include "Indexing.h"

#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::fusion {

bool isArrayValueOp(Operation *op) {
  return isa<ReadOp, MapOp, ViewOp, ChooseOp, ReduceOp, ScanOp>(op);
}

bool isPinned(Operation *op) {
  return isa<MapOp>(op) &&
         (op->getNumResults() == 0 ||
          llvm::any_of(kernel::accessesIn(op),
                       [](const kernel::Access &a) { return a.writes(); }) ||
          llvm::any_of(kernel::callsIn(op),
                       std::mem_fn(&kernel::CallOp::isPinned)));
}

bool isLoopingReduction(Operation *op) {
  if (!isa<ReduceOp, ScanOp>(op))
    return false;
  ExprList extents = reducedExtents(op);
  if (isa<ScanOp>(op))
    return !extents.front().is(1);
  auto isShort = [](const Expr &extent) {
    return extent.constant().value_or(maxUnrolled + 1) <= maxUnrolled;
  };
  return !llvm::all_of(extents, isShort) || !isShort(product(extents));
}

SmallVector<int64_t> reducedAxes(Operation *reduction) {
  if (auto scan = dyn_cast<ScanOp>(reduction))
    return {scan.getAxis()};
  return llvm::to_vector(cast<ReduceOp>(reduction).getAxes());
}

ExprList reducedExtents(Operation *reduction) {
  ExprList extents;
  for (int64_t axis : reducedAxes(reduction))
    extents.push_back(shapeOf(reduction->getOperand(0))[axis]);
  return extents;
}

Expr isLargeProduct(ReduceOp reduce) {
  constexpr int64_t minSide = 8;
  if (!reduce.getOrdered() && !kernel::mayContract(reduce.getCombiner()))
    return 0;
  ArrayRef<Expr> shape = shapeOf(reduce->getOperand(0));
  llvm::SetVector<Value> sources(llvm::from_range, reduce.getTerms());
  std::vector<std::vector<unsigned>> axesOfFactors;
  for (size_t k = 0; k < sources.size(); ++k) {
    Operation *op = sources[k].getDefiningOp();
    if (auto map = dyn_cast<MapOp>(op))
      sources.insert_range(map->getOperands());
    else if (auto view = dyn_cast<ViewOp>(op))
      axesOfFactors.push_back(indicesIn(view.getMap().vec()));
    else if (auto read = dyn_cast<ReadOp>(op))
      axesOfFactors.push_back(indicesIn({read.getOffset()}));
    else
      return 0;
  }

  // No factor runs along both the rows and the columns.
  Expr isWide = 0;
  for (unsigned column = 0; column < shape.size(); ++column) {
    for (unsigned row = 0; row < column; ++row) {
      auto isReduced = [&](int64_t axis) {
        return axis == row || axis == column;
      };
      auto hasBoth = [&](const std::vector<unsigned> &axes) {
        return llvm::is_contained(axes, row) &&
               llvm::is_contained(axes, column);
      };
      if (llvm::none_of(reduce.getAxes(), isReduced) &&
          llvm::none_of(axesOfFactors, hasBoth))
        isWide = either(isWide, le(minSide, min(shape[row], shape[column])));
    }
  }
  return both(isWide, le(minSide, product(reducedExtents(reduce))));
}

ExprList joinIndices(ReduceOp reduce, const ExprList &kept,
                     const ExprList &reduced) {
  ExprList joined = kept;
  for (auto [axis, index] : llvm::zip(reduce.getAxes(), reduced))
    joined.insert(joined.begin() + axis, index);
  return joined;
}

ExprList seedIndices(ReduceOp reduce, const ExprList &kept) {
  return joinIndices(reduce, kept, ExprList(reduce.getAxes().size()));
}

ValueRange termsOf(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce ? reduce.getTerms() : op->getOperands();
}

std::vector<ExprList> allIndices(const ExprList &shape) {
  std::vector<ExprList> indices(1);
  for (const Expr &extent : shape) {
    std::vector<ExprList> longer;
    for (const ExprList &prefix : indices)
      for (int64_t k = 0; k < extent.immediate(0); ++k)
        longer.emplace_back(prefix).emplace_back(k);
    indices = std::move(longer);
  }
  return indices;
}

std::vector<ExprList> unrolledTerms(Operation *reduction, const ExprList &at) {
  auto reduce = dyn_cast<ReduceOp>(reduction);
  if (!reduce)
    return {at};
  std::vector<ExprList> terms = allIndices(reducedExtents(reduction));
  for (ExprList &term : terms)
    term = joinIndices(reduce, at, term);
  return terms;
}

ExprList viewedIndices(ViewOp view, const ExprList &at) {
  ExprList viewed;
  for (const Expr &expr : view.getMap())
    viewed.push_back(expr.at(at));
  return viewed;
}

SmallVector<Choice> choicesAt(ChooseOp choose, const ExprList &at) {
  SmallVector<Choice> choices;
  for (auto [k, input] : llvm::enumerate(choose.getInputs())) {
    Expr condition = k < choose.getConditions().size()
                         ? choose.getConditions()[k].at(at)
                         : Expr(1);
    if (!condition.is(0))
      choices.push_back({condition, input});
    if (condition.is(1))
      break;
  }
  return choices;
}

std::vector<unsigned> indicesIn(const ExprList &exprs) {
  std::vector<unsigned> numbers;
  for (const Expr &expr : exprs)
    llvm::append_range(numbers, expr.indices());
  llvm::sort(numbers);
  numbers.erase(llvm::unique(numbers), numbers.end());
  return numbers;
}

} // namespace arrjit::fusion
