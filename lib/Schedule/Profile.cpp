// Reads off a kernel how it touches memory and how much it computes.

#include "Rewrites.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit {
namespace {

/// Each needs a tile of its own in cache or local memory.
constexpr size_t maxTransposedLoads = 3;
/// What a loop is assumed to multiply the price of its accesses by.
constexpr int64_t loopWeight = 16;
constexpr int minStencilPoints = 3;

/// Errs towards yes, for what a loop carries.
bool dependsOn(ValueRange values, const Expr &index) {
  llvm::SetVector<Value> sources(values.begin(), values.end());
  bool depends = false;
  for (size_t k = 0; k < sources.size() && !depends; ++k) {
    Operation *source = sources[k].getDefiningOp();
    if (!source || isa<LoopOp, ScanOp>(source))
      return true;
    source->walk([&](Operation *op) {
      forEachExpr(op, [&](const Expr &expr) { depends |= expr.uses(index); });
      for (Value operand : op->getOperands())
        if (!isa<BufferType>(operand.getType()))
          sources.insert(operand);
    });
  }
  return depends;
}

int64_t priceOf(const Access &access, const Expr &index) {
  std::optional<int64_t> step = stepOf(access, index);
  if (step == 0 && !access.writes())
    return 0;
  if (step && isDenseStep(*step, access.bytes()))
    return std::abs(*step) == access.bytes() ? 1 : 2;
  // One scatter costs more than the gathers that a tile can make up for.
  return access.writes() ? 8 * (maxTransposedLoads + 1) : 8;
}

bool isInPieces(const Access &access, const Expr &lane, unsigned borders) {
  if (std::optional<int64_t> step = stepOf(access, lane))
    return *step == 0 || isDenseStep(*step, access.bytes());
  std::optional<Expr> border = borderOf(access, lane);
  return borders > 0 && border &&
         isInPieces(sideOf(access, *border, true), lane, borders - 1) &&
         isInPieces(sideOf(access, *border, false), lane, borders - 1);
}

bool hasAtomicForm(UpdateOp update, const TargetInfo &target,
                   ShapeEnvironment &env) {
  int64_t bytes = bytesOf(update.getValue().getType());
  return target.isGPU() && !update.getSwapped() &&
         alignmentOf(update.getBuffer(), update.getOffset(), bytes, bytes,
                     env) == bytes &&
         (bytes <= 4 || target.format == CodeFormat::PTX ||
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

void profileAccesses(GridOp grid, const TargetInfo &target, Profile &profile) {
  std::optional<int64_t> narrowest;
  int64_t widest = 1;
  llvm::SmallDenseMap<Value, int> loads;
  for (const Access &access : accessesIn(grid)) {
    ++profile.accesses;
    if (!access.writes() && access.positions.empty() &&
        access.offset.indices().size() > 1)
      profile.isStencil |= ++loads[access.buffer] >= minStencilPoints;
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
      profile.storesOddRecords |=
          access.writes() && !llvm::isPowerOf2_64(bytes);
    }
    profile.gathers |= !candidates.empty() &&
                       priceOf(access, candidates.front()) > 2 &&
                       !loadsInPieces(access, candidates.front(), target);
    if (access.writes())
      profile.storedBytes =
          profile.storedBytes + executionsOf(access.op) * access.bytes();
    profile.walksColumns |= candidates.size() > 1 &&
                            access.offset.uses(candidates.front()) &&
                            access.offset.uses(candidates.back());
  }
  profile.narrowestStep = narrowest.value_or(4);
  profile.widestAccess = widest;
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

bool isAligned(GridOp grid, unsigned width, ShapeEnvironment &env) {
  Expr lane = grid.getIndices().back();
  return llvm::all_of(accessesIn(grid), [&](const Access &access) {
    std::optional<int64_t> step = stepOf(access, lane);
    if (step == 0)
      return true;
    if (!step || !isDenseStep(*step, access.bytes()))
      return !access.positions.empty();
    Expr start = access.offset.replace(lane, lane * width);
    // A shifted load takes two aligned ones, and a store has no such way out.
    int64_t shift = constantPart(start);
    if (access.writes() && *step > 0)
      shift %= *step;
    int64_t block = std::abs(*step) * width;
    int64_t wanted = std::min<int64_t>(16, block & -block);
    return alignmentOf(access.buffer, start - shift, access.bytes(), wanted,
                       env) == wanted;
  });
}

} // namespace

std::optional<int64_t> stepOf(const Access &access, const Expr &index) {
  std::optional<Expr> step = access.offset.coefficient(index);
  return step && !dependsOn(access.positions, index) ? step->constant()
                                                     : std::nullopt;
}

bool isDenseStep(int64_t step, int64_t bytes) {
  return step != 0 && step % bytes == 0 && std::abs(step) <= 16 * bytes &&
         std::abs(step) <= 64;
}

std::optional<Expr> borderOf(const Access &access, const Expr &lane) {
  std::optional<Expr> border;
  access.offset.walk([&](const Expr &part) {
    if (part.kind() == ExprKind::Inside && part.uses(lane))
      border = part;
  });
  return border;
}

Access sideOf(Access access, const Expr &border, bool isInside) {
  access.offset = access.offset.replace(border, isInside ? 1 : 0);
  return access;
}

bool loadsInPieces(const Access &access, const Expr &lane,
                   const TargetInfo &target) {
  bool hasMaskedLoads =
      target.hasByteMasks || (target.vectorBytes > 16 && access.bytes() >= 4);
  return !target.isGPU() && hasMaskedLoads && !access.writes() &&
         access.positions.empty() && !stepOf(access, lane) &&
         isInPieces(access, lane, /*borders=*/2);
}

SmallVector<LoadOp> transposedLoads(GridOp grid) {
  SmallVector<LoadOp> loads;
  ArrayRef<Expr> indices = grid.getIndices();
  if (indices.size() < 2)
    return loads;
  for (Operation &op : *grid.getBody()) {
    // A load that follows a store may depend on it.
    if (llvm::any_of(accessesIn(&op), std::mem_fn(&Access::writes)))
      break;
    std::optional<Access> load = Access::of(&op);
    if (load && load->positions.empty() && loads.size() < maxTransposedLoads &&
        stepOf(*load, indices.end()[-2]) == load->bytes() &&
        priceOf(*load, indices.back()) > 2)
      loads.push_back(cast<LoadOp>(op));
  }
  return loads;
}

int64_t alignmentOf(Value buffer, const Expr &offset, int64_t natural,
                    int64_t most, ShapeEnvironment &env) {
  Expr address = array::addressOf(buffer) + offset;
  if (!env.hasSample()) {
    address = address.rewrite([&](const Expr &part) -> std::optional<Expr> {
      if (part.kind() != ExprKind::Address && part.kind() != ExprKind::Stride)
        return std::nullopt;
      env.assume(eq(0, Expr::get(ExprKind::And, {part, natural - 1})));
      return part * natural;
    });
  }
  int64_t alignment = most;
  while (alignment > 1 && !isMultiple(address, alignment, env))
    alignment /= 2;
  return alignment;
}

int64_t constantPart(const Expr &offset) {
  const Expr &last =
      offset.kind() == ExprKind::Add ? offset.operands().back() : offset;
  return last.constant().value_or(0);
}

/// Two nodes to a point, with 8 bytes for each 4 of a value.
int64_t carryBytes(TypeRange types) {
  int64_t bytes = 0;
  for (Type type : types)
    bytes += 4 * std::max<int64_t>(bytesOf(type), 4);
  return bytes;
}

Expr executionsPerPoint(Operation *op) {
  Expr count = 1;
  for (; !isa<GridOp>(op); op = op->getParentOp())
    if (auto loop = dyn_cast<LoopOp>(op->getParentOp()))
      count = count * scheduling::lengthOf(loop);
  return count;
}

Expr executionsOf(Operation *op) {
  auto grid =
      isa<GridOp>(op) ? cast<GridOp>(op) : op->getParentOfType<GridOp>();
  return executionsPerPoint(op) * product(grid.getExtents());
}

Expr scheduling::lengthOf(LoopOp loop) {
  if (auto part = loop->getAttrOfType<ExprListAttr>(partAttrName))
    return part.getValue().front();
  return product(loop.getExtents());
}

int64_t scheduling::laneCost(Operation *root, const Expr &index) {
  int64_t total = 0;
  for (const Access &access : accessesIn(root)) {
    Operation *around = access.op->getParentOfType<LoopOp>();
    bool isInner = around && root->isProperAncestor(around);
    total += priceOf(access, index) * (isInner ? loopWeight : 1);
  }
  return total;
}

Profile scheduling::profileOf(GridOp grid, const TargetInfo &target,
                              ShapeEnvironment &env) {
  Profile profile;
  profile.grid = grid.getExtents().vec();
  for (LoopOp loop : grid.getOps<LoopOp>()) {
    profile.loops.push_back({lengthOf(loop), loop.getExtents().back(),
                             loop.getNumResults() > 0,
                             !loop.getBody()->getOps<ScanOp>().empty(),
                             loop->hasAttr(partAttrName)});
    for (ScanOp scan : loop.getBody()->getOps<ScanOp>())
      for (Type type : scan.getResultTypes())
        profile.loops.back().tupleBytes += bytesOf(type);
    profile.costAlongLoops += laneCost(loop, loop.getIndices().back());
    if (!profile.grid.empty())
      profile.costAlongGrid += laneCost(loop, grid.getIndices().back());
  }
  profile.widestValue = 1;
  grid.getBodyRegion().walk([&](Operation *op) {
    profile.work += costOf(op);
    profile.hasWhile |= isa<scf::WhileOp>(op);
    profile.hasInnerLoop |= isa<LoopOp>(op) && op->getParentOfType<LoopOp>();
    profile.carries |= isa<CarryOp>(op);
    if (auto math = dyn_cast<MathOp>(op))
      profile.looksUp |= llvm::is_contained<StringRef>(
          {"erf", "erfc", "pow", "sinh"}, math.getFunction());
    for (Type type : op->getResultTypes())
      profile.widestValue =
          std::max<unsigned>(profile.widestValue, bytesOf(type));
    if (auto update = dyn_cast<UpdateOp>(op)) {
      profile.hasUpdate = true;
      profile.onlyAdds = target.isGPU() && onlyAdds(update, grid, env) &&
                         (target.format == CodeFormat::PTX ||
                          isIntegerSum(update.getCombiner()));
      profile.needsOrder |= !hasAtomicForm(update, target, env);
    }
  });
  profileAccesses(grid, target, profile);
  profile.storesJustAhead = storesJustAhead(grid);
  profile.transposes = !transposedLoads(grid).empty();
  profile.isAligned = [grid, &env](unsigned width) {
    return isAligned(grid, width, env);
  };
  return profile;
}

} // namespace arrjit
