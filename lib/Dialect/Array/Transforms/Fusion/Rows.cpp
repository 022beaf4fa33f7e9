#include "Rows.h"

#include "arrjit/Dialect/Kernel/Analysis/Limits.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::fusion {
namespace {

/// The most elements that a CPU keeps of the columns that it reduces together.
constexpr int64_t slabElements = 1 << 17;

/// Whether a reduction across the dense axis falls into many slabs, each of
/// which stays in a core's cache from one pass to the next.
Expr hasSmallSlabs(Operation *reduction, unsigned dense) {
  auto axes = reducedAxes(reduction);
  Expr columns = 1, slabs = 1;
  for (auto [axis, extent] :
       llvm::enumerate(shapeOf(reduction->getOperand(0)))) {
    if (llvm::is_contained(axes, axis))
      continue;
    bool isBeside = llvm::all_of(axes, [&, axis = axis](size_t reduced) {
      return (reduced < axis) == (reduced < dense);
    });
    Expr &count = isBeside ? columns : slabs;
    count = count * extent;
  }
  return both(
      le(product(reducedExtents(reduction)) * min(columns, kernel::columnStrip),
         slabElements),
      le(kernel::enoughCPUTasks,
         slabs * ceilDiv(columns, kernel::columnStrip)));
}

/// Whether a GPU's group can keep the columns of a reduction across the dense
/// axis. It loads them an element at a time, which is too slow for small
/// elements.
bool fitsInRegisters(Operation *reduction, const Expr &length,
                     ShapeEnvironment &env) {
  return env.hasSample() &&
         kernel::bytesOf(typeOf(reduction->getOperand(0)).getElementType()) >=
             4 &&
         env.guardEstimate(le(length, kernel::longestColumnInRegisters));
}

} // namespace

bool suitsRows(ReduceOp reduce, const Summary &terms, const Group &group,
               ArrayRef<unsigned> rows, const TargetInfo &target,
               ShapeEnvironment &env) {
  // Lanes cannot share the terms of one row, so each needs a row of its own.
  if (reduce.getOrdered())
    return false;
  Expr rowCount = 1, rowLength = 1;
  for (unsigned axis : group.axes) {
    Expr &size = llvm::is_contained(rows, axis) ? rowCount : rowLength;
    size = size * group.shape[axis];
  }
  Expr reduced = product(reducedExtents(reduce));
  std::optional<unsigned> dense = terms.denseAxis;
  if (dense && !llvm::is_contained(reducedAxes(reduce), *dense) &&
      !env.guardEstimate(le(reduced, maxUnrolled)))
    return target.isGPU()
               ? fitsInRegisters(reduce, max(rowLength, reduced), env)
               : env.guardEstimate(hasSmallSlabs(reduce, *dense));
  int64_t enoughRows =
      target.isGPU() ? target.processors : kernel::enoughCPUTasks;
  return env.guardEstimate(either(le(enoughRows, rowCount),
                                  le(max(rowLength, reduced), fewElements)));
}

} // namespace arrjit::fusion
