#include "Common/Strategy.h"

#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen {

Candidate::Candidate(GridOp grid, ShapeEnvironment &env)
    : grid(grid), target(array::targetOf(grid)),
      overrides(array::overridesOf(grid->getParentOfType<array::ProgramOp>())),
      env(env), features(featuresOf(grid, target, env)) {}

bool Candidate::wants(Skeleton skeleton, const Expr &gains) const {
  return overrides.skeleton ? overrides.skeleton == skeleton
                            : env.guardEstimate(gains);
}

std::optional<Split> Candidate::splitIf(const Expr &isShortOfWork,
                                        const Expr &length,
                                        const Split &parts) const {
  Expr gains = overrides.split
                   ? both(*overrides.split, lt(parts.length, length))
                   : both(isShortOfWork, le(2 * parts.length, length));
  // Ahead of time a single reduction may be of any length, and must not crawl.
  bool isLone = !overrides.split && !env.hasSample() && features.grid.empty() &&
                !length.constant();
  return isLone || env.guardEstimate(gains) ? std::optional(parts)
                                            : std::nullopt;
}

bool Candidate::wantsTiles(int64_t minSide) const {
  return features.transposes && features.loops.empty() &&
         !features.hasElementLoop && !features.hasUpdate &&
         wants(Skeleton::Tiled,
               le(minSide, min(features.grid.back(), features.grid.end()[-2])));
}

bool becomesSerial(Candidate &c) {
  bool isSerial =
      hasPinnedCall(c.grid)
          ? hasOrderedCall(c.grid) || c.features.hasUpdate
          : c.features.needsOrder || c.overrides.skeleton == Skeleton::Serial;
  if (isSerial)
    sinkAxes(c.grid, 0);
  return isSerial;
}

static bool guardAtMost(const Expr &count, int64_t most,
                        ShapeEnvironment &env) {
  std::optional<Expr> bound =
      count.hasVariables() ? env.upperBound(count, 0) : count;
  return bound && env.guard(le(*bound, most));
}

bool isSurelyAtMost(Operation *op, const Expr &count, int64_t most,
                    ShapeEnvironment &env) {
  if (!array::optionsOf(op->getParentOfType<array::ProgramOp>()).isOnlyVariant)
    return guardAtMost(count, most, env);
  ShapeEnvironment trial = env;
  return guardAtMost(count, most, trial) &&
         trial.guards().size() == env.guards().size();
}

} // namespace arrjit::codegen
