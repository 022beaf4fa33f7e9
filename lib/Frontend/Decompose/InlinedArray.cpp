#include "InlinedArray.h"

#include "Core/Arrays.h"
#include "Core/Inserter.h"

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/IR/IRMapping.h"

namespace arrjit::frontend {
namespace {

/// In simple instructions. The code is repeated for each element that a thread
/// takes, and more would be slow to compile.
constexpr int64_t mostCost = 64;

/// An op, and the indices at which its results are wanted.
using Point = std::pair<mlir::Operation *, Exprs>;

Exprs viewedIndices(array::ViewOp view, const Exprs &indices) {
  Exprs viewed;
  for (const Expr &index : view.getMap())
    viewed.push_back(index.at(indices));
  return viewed;
}

class CostCounter {
public:
  explicit CostCounter(Builder &builder) : builder(builder) {}

  bool canInline(mlir::Value array, const Exprs &indices) {
    mlir::Operation *op = array.getDefiningOp();
    if (llvm::is_contained(seen, Point(op, indices)))
      return true;
    seen.emplace_back(op, indices);
    if (++cost > mostCost)
      return false;
    if (auto view = llvm::dyn_cast<array::ViewOp>(op))
      return canInline(view.getInput(), viewedIndices(view, indices));
    auto map = llvm::dyn_cast<array::MapOp>(op);
    if (!map)
      return builder.stillAt({array.getAsOpaquePointer()}).has_value();
    for (mlir::Operation &step : *map.getBody()) {
      cost += kernel::costOf(&step);
      if (step.getNumRegions() > 0 || !mlir::isMemoryEffectFree(&step) ||
          llvm::isa<kernel::CallOp>(step))
        return false;
    }
    return cost <= mostCost &&
           llvm::all_of(map.getInputs(), [&](mlir::Value input) {
             return canInline(input, indices);
           });
  }

private:
  Builder &builder;
  std::vector<Point> seen;
  int64_t cost = 0;
};

class Evaluator {
public:
  explicit Evaluator(Builder &builder) : builder(builder) {}

  mlir::Value elementOf(mlir::Value array, const Exprs &indices) {
    Point point(array.getDefiningOp(), indices);
    size_t number = llvm::find(points, point) - points.begin();
    if (number == points.size()) {
      results.push_back(evaluate(point.first, indices));
      number = points.size();
      points.push_back(point);
    }
    return results[number][llvm::cast<mlir::OpResult>(array).getResultNumber()];
  }

private:
  using Results = llvm::SmallVector<mlir::Value, 2>;

  Results evaluate(mlir::Operation *op, const Exprs &indices) {
    if (auto view = llvm::dyn_cast<array::ViewOp>(op))
      return {elementOf(view.getInput(), viewedIndices(view, indices))};
    if (auto read = llvm::dyn_cast<array::ReadOp>(op)) {
      Inserter at(builder);
      return {kernel::LoadOp::create(
          at, op->getLoc(), read.getType().getElementType(), read.getBuffer(),
          read.getOffset().at(indices), mlir::ValueRange())};
    }
    auto map = llvm::cast<array::MapOp>(op);
    mlir::IRMapping mapping;
    for (auto [input, element] :
         llvm::zip_equal(map.getInputs(), map.getBody()->getArguments()))
      mapping.map(element, elementOf(input, indices));
    for (mlir::Operation &step : map.getBody()->without_terminator())
      kernel::rewriteExprs(Inserter(builder).clone(step, mapping),
                           [&](const Expr &expr) { return expr.at(indices); });
    return llvm::map_to_vector<2>(
        map.getBody()->getTerminator()->getOperands(),
        [&](mlir::Value value) { return mapping.lookup(value); });
  }

  Builder &builder;
  std::vector<Point> points;
  std::vector<Results> results;
};

} // namespace

InlinedArray::InlinedArray(Context &c, const Array &array,
                           const std::string &reason)
    : builder(c.builder), components(toComponents(c, array)) {
  CostCounter counter(builder);
  if (llvm::all_of(unwrap(components), [&](mlir::Value component) {
        return counter.canInline(component, indexRange(0, array.rank()));
      }))
    return;
  Array stored = fromComponents(array.dtype, array.shape, components);
  materialize(c, stored, reason);
  components = toComponents(c, stored);
}

Scalars InlinedArray::at(const Exprs &indices) const {
  Evaluator evaluator(builder);
  Scalars element;
  for (const ComponentArray &component : components)
    element.emplace_back(
        builder,
        evaluator.elementOf(unwrap(component), indices).getAsOpaquePointer(),
        component.kind);
  return element;
}

} // namespace arrjit::frontend
