#include "arrjit/Dialect/Kernel/Analysis/Features.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

constexpr int minStencilPoints = 3;

bool hasAtomicForm(UpdateOp update, const TargetInfo &target,
                   ShapeEnvironment &env) {
  int64_t bytes = bytesOf(update.getValue().getType());
  return target.isGPU() && !update.getSwapped() &&
         alignmentOf(update.getBuffer(), update.getOffset(), bytes, bytes,
                     env) == bytes &&
         (bytes <= 4 || target.hasAtomics64 ||
          isIntegerSum(update.getCombiner()));
}

/// Whether the update can wait until the end of the kernel, as part of a sum.
bool onlyAdds(UpdateOp update, GridOp grid, ShapeEnvironment &env) {
  Region &combiner = update.getCombiner();
  if (bytesOf(update.getValue().getType()) < 4 ||
      !(isIntegerSum(combiner) || isFloatSum(combiner, 0)))
    return false;
  return llvm::all_of(accessesIn(grid), [&](const Access &other) {
    return other.op == update ||
           (!isa<UpdateOp>(other.op) &&
            array::overlapOf(other.buffer, update.getBuffer(), env) ==
                Overlap::None);
  });
}

/// The indices that lanes could run along where `op` stands.
ExprList laneCandidates(Operation *op) {
  ExprList indices;
  while ((op = op->getParentOp()))
    if (isa<GridOp, LoopOp>(op) && Space::of(op).size() > 0)
      indices.push_back(Space::of(op).indices.back());
  return indices;
}

bool isSequential(Operation *op) {
  auto loop = dyn_cast_if_present<LoopOp>(op);
  return loop ? loop.isOrdered() : isa_and_present<scf::ForOp>(op);
}

/// Whether lanes would walk rows of their own, in step, through a loop that one
/// lane alone would spend waiting for the value that it carries.
bool walksBesideChain(Access access, scf::ForOp loop, const Expr &lane) {
  access.offset = 0;
  return stepOf(access, lane) == 0 && countOf(loop) &&
         loop.getNumResults() > 0 && recordsIn(loop).empty();
}

void addAccesses(GridOp grid, const TargetInfo &target,
                 KernelFeatures &features) {
  std::optional<int64_t> narrowest;
  int64_t widest = 1;
  llvm::SmallDenseMap<Value, int> loads;
  for (const Access &access : accessesIn(grid)) {
    ++features.accesses;
    if (!access.writes() && access.positions.empty() &&
        access.offset.indices().size() > 1)
      features.isStencil |= ++loads[access.buffer] >= minStencilPoints;
    ExprList candidates = laneCandidates(access.op);
    for (const Expr &index : candidates) {
      std::optional<int64_t> step = stepOf(access, index);
      if (step == 0)
        continue;
      int64_t bytes = step && isDenseStep(*step, access.bytes())
                          ? std::abs(*step)
                          : std::max<int64_t>(access.bytes(), 4);
      // Records of 12 bytes line up as their 4-byte fields do.
      narrowest = std::min(narrowest.value_or(bytes), bytes & -bytes);
      widest = std::max(widest, access.bytes());
      features.storesOddRecords |=
          access.writes() && !llvm::isPowerOf2_64(bytes);
    }
    bool gathers = !candidates.empty() &&
                   laneCost(access, candidates.front()) > 2 &&
                   !loadsInPieces(access, candidates.front(), target);
    features.gathers |= gathers;
    if (auto loop = access.op->getParentOfType<scf::ForOp>();
        gathers && loop && !walksBesideChain(access, loop, candidates.front()))
      ++features.gathersInLoops;
    if (access.writes())
      features.storedBytes =
          features.storedBytes + executionsOf(access.op) * access.bytes();
    features.walksColumns |= candidates.size() > 1 &&
                             access.offset.uses(candidates.front()) &&
                             access.offset.uses(candidates.back());
  }
  features.narrowestStep = narrowest.value_or(4);
  features.widestAccess = widest;
}

Expr storesJustAhead(GridOp grid) {
  constexpr int64_t period = 4096, near = 384;
  constexpr size_t mostPairs = 16;
  llvm::SetVector<Value> stored, loaded;
  for (const Access &access : accessesIn(grid))
    if (access.buffer.getDefiningOp<array::ArgumentOp>())
      (access.writes() ? stored : loaded).insert(access.buffer);
  Expr any = 0;
  if (stored.size() * loaded.size() > mostPairs)
    return any;
  for (Value to : stored)
    for (Value from : loaded) {
      Expr gap = array::addressOf(to) - array::addressOf(from) - 1;
      any = either(any, lt(Expr::get(ExprKind::And, {gap, period - 1}), near));
    }
  return any;
}

} // namespace

Expr KernelFeatures::longestLoop() const {
  Expr longest = 0;
  for (const Loop &loop : loops)
    longest = max(longest, loop.length);
  return longest;
}

KernelFeatures featuresOf(GridOp grid, const TargetInfo &target,
                          ShapeEnvironment &env) {
  KernelFeatures features;
  features.grid = grid.getExtents().vec();
  for (LoopOp loop : grid.getOps<LoopOp>()) {
    features.loops.push_back(
        {lengthOf(loop), loop.getExtents().back(), loop.getNumResults() > 0,
         !loop.getBody()->getOps<ScanOp>().empty() ||
             loop->hasAttr(noncommutativeAttrName),
         configOf(loop).partLength.has_value(), loop.isOrdered()});
    for (ScanOp scan : loop.getBody()->getOps<ScanOp>())
      for (Type type : scan.getResultTypes())
        features.loops.back().tupleBytes += bytesOf(type);
    features.costAlongLoops += laneCost(loop, loop.getIndices().back());
    if (!features.grid.empty())
      features.costAlongGrid += laneCost(loop, grid.getIndices().back());
  }
  features.widestValue = 1;
  grid.getBodyRegion().walk([&](Operation *op) {
    features.work += costOf(op);
    features.hasElementLoop |= isa<scf::ForOp, scf::WhileOp>(op);
    features.hasCountedLoop |= isa<scf::ForOp>(op);
    features.isSequential |= isSequential(op);
    // Tests are mostly those of checks, which cost a branch little.
    if (isSequential(loopAround(op)) &&
        !(op->getNumResults() == 1 && op->getResult(0).getType().isInteger(1)))
      features.sequentialWork += costOf(op);
    features.hasInnerLoop |= isa<LoopOp>(op) && op->getParentOfType<LoopOp>();
    features.hasLookBack |= isa<LookBackOp>(op);
    if (auto math = dyn_cast<MathOp>(op))
      features.looksUp |= llvm::is_contained<StringRef>(
          {"erf", "erfc", "pow", "sinh"}, math.getFunction());
    for (Type type : op->getResultTypes())
      features.widestValue =
          std::max<unsigned>(features.widestValue, bytesOf(type));
    if (auto update = dyn_cast<UpdateOp>(op)) {
      features.hasUpdate = true;
      features.onlyAdds =
          target.isGPU() && onlyAdds(update, grid, env) &&
          (target.hasFloatAtomics || isIntegerSum(update.getCombiner()));
      features.needsOrder |= !hasAtomicForm(update, target, env);
    }
  });
  addAccesses(grid, target, features);
  features.storesJustAhead = storesJustAhead(grid);
  features.transposes = !transposedLoads(grid).empty();
  return features;
}

bool hasPinnedCall(GridOp grid) {
  return llvm::any_of(callsIn(grid), std::mem_fn(&CallOp::isPinned));
}

bool hasOrderedCall(GridOp grid) {
  return llvm::any_of(callsIn(grid),
                      [](CallOp call) { return call.getOrdered(); });
}

bool hasUpdate(GridOp grid) {
  return llvm::any_of(accessesIn(grid),
                      [](const Access &a) { return isa<UpdateOp>(a.op); });
}

bool reducesFloats(LoopOp loop) {
  auto hasFloat = [](Operation *op) {
    return llvm::any_of(op->getResultTypes(), llvm::IsaPred<FloatType>);
  };
  return hasFloat(loop) ||
         llvm::any_of(loop.getBody()->getOps<ScanOp>(), hasFloat);
}

} // namespace arrjit::kernel
