#include "Common/LaneContext.h"

using namespace mlir;

namespace arrjit::codegen {

LaneContext LaneContext::with(const Expr &index, Value value) const {
  LaneContext inner = *this;
  inner.indices.emplace_back(index, value);
  return inner;
}

LaneContext LaneContext::withLanes(const Expr &index, Value first,
                                   unsigned lanes) const {
  LaneContext inner = with(index, first);
  inner.width = lanes;
  if (lanes > 1)
    inner.laneIndex = index;
  return inner;
}

LaneContext LaneContext::under(Value narrowerMask) const {
  LaneContext inner = *this;
  inner.mask = narrowerMask;
  inner.count = nullptr;
  return inner;
}

Value LaneContext::valueOf(const Expr &index) const {
  for (const auto &[bound, value] : llvm::reverse(indices))
    if (bound == index)
      return value;
  throw Error(ErrorKind::Internal, "nothing binds the index " + index.str());
}

bool LaneContext::varies(const Expr &expr) const {
  return llvm::any_of(indices, [&](const auto &binding) {
    return (binding.first == laneIndex || widthOf(binding.second) > 1) &&
           expr.uses(binding.first);
  });
}

Expr LaneContext::simplify(const Expr &expr) const {
  return kernel::assuming(expr, assumed);
}

} // namespace arrjit::codegen
