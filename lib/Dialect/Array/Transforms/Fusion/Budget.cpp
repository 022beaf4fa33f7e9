#include "Budget.h"

#include "Indexing.h"
#include "arrjit/Dialect/Kernel/Analysis/Limits.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::fusion {
namespace {

/// More streams than this defeat a CPU's prefetchers and registers.
constexpr size_t maxCPUParameterBytes = 1024;

/// The values that are reduced for one result. The parts of a running float sum
/// also find their least and greatest terms, and their sum at a safe scale.
size_t valuesFor(Value result) {
  bool isFloat = isa<FloatType>(typeOf(result).getElementType());
  return isFloat && result.getDefiningOp<ScanOp>() ? 4 : 1;
}

} // namespace

Budget::Budget(const TargetInfo &target)
    : maxParameterBytes(target.isGPU() ? target.maxParameterBytes * 3 / 4
                                       : maxCPUParameterBytes),
      maxLocalBytes(target.localMemoryBytes), target(target) {}

size_t Budget::parameterBytes(const Parameters &parameters) const {
  size_t words = parameters.values.size();
  if (target.isGPU())
    for (Operation *reduction : parameters.reductions)
      for (Value result : reduction->getResults())
        words += valuesFor(result);
  return 24 * parameters.buffers.size() + 16 * words;
}

void Budget::addReduction(Operation *reduction, const Summary &input) {
  if (!target.isGPU())
    return;
  std::optional<unsigned> dense = input.denseAxis;
  bool isAlongRows = dense ? llvm::is_contained(reducedAxes(reduction), *dense)
                           : shapeOf(reduction->getResult(0)).empty();
  size_t bytes = 0;
  for (Value result : reduction->getResults())
    bytes +=
        valuesFor(result) * kernel::bytesOf(typeOf(result).getElementType());
  reductions[reduction] =
      kernel::localSlotsToReduce(target, isAlongRows) * bytes;
}

} // namespace arrjit::fusion
