#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

/// Each needs a tile of its own in cache or local memory.
constexpr size_t maxTransposedLoads = 3;
/// What a loop is assumed to multiply the price of its accesses by.
constexpr int64_t loopWeight = 16;

/// Errs towards yes. Lanes go through a loop in step, so its counter is the
/// same in all that are still inside, whenever the others left.
bool dependsOn(ValueRange values, const Expr &index) {
  llvm::SetVector<Value> sources(values.begin(), values.end());
  bool depends = false;
  for (size_t k = 0; k < sources.size() && !depends; ++k) {
    Operation *source = sources[k].getDefiningOp();
    if (!source) {
      if (!isa<scf::ForOp, scf::WhileOp>(
              cast<BlockArgument>(sources[k]).getOwner()->getParentOp()))
        return true;
      sources.insert_range(incomingValues(sources[k]));
      continue;
    }
    if (isa<LoopOp, ScanOp>(source))
      return true;
    if (isa<scf::ForOp, scf::WhileOp>(source)) {
      sources.insert_range(incomingValues(sources[k]));
      auto loop = dyn_cast<scf::WhileOp>(source);
      sources.insert(loop ? loop.getConditionOp().getCondition()
                          : cast<scf::ForOp>(source).getUpperBound());
      continue;
    }
    source->walk([&](Operation *op) {
      forEachExpr(op, [&](const Expr &expr) { depends |= expr.uses(index); });
      for (Value operand : op->getOperands())
        if (!isa<BufferType>(operand.getType()))
          sources.insert(operand);
    });
  }
  return depends;
}

bool isInPieces(const Access &access, const Expr &lane, unsigned borders) {
  if (std::optional<int64_t> step = stepOf(access, lane))
    return *step == 0 || isDenseStep(*step, access.bytes());
  std::optional<Expr> border = borderOf(access, lane);
  return borders > 0 && border &&
         isInPieces(sideOf(access, *border, true), lane, borders - 1) &&
         isInPieces(sideOf(access, *border, false), lane, borders - 1);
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
      target.hasByteMasks || (target.hasWordMasks && access.bytes() >= 4);
  return hasMaskedLoads && !access.writes() && access.positions.empty() &&
         !stepOf(access, lane) && isInPieces(access, lane, /*borders=*/2);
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
        laneCost(*load, indices.back()) > 2)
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

ExprList bordersIn(Operation *root, const ExprList &indices) {
  ExprList borders;
  auto isKnown = [&](unsigned number) {
    return llvm::is_contained(indices, Expr::index(number));
  };
  root->walk([&](Operation *op) {
    forEachExpr(op, [&](const Expr &expr) {
      expr.walk([&](const Expr &part) {
        if (part.kind() == ExprKind::Inside && !part.hasOperands() &&
            llvm::all_of(part.indices(), isKnown) &&
            !llvm::is_contained(borders, part))
          borders.push_back(part);
      });
    });
  });
  return borders;
}

Expr assuming(const Expr &expr, ArrayRef<Expr> borders) {
  if (borders.empty())
    return expr;
  return expr.rewrite([&](const Expr &part) {
    return llvm::is_contained(borders, part) ? std::optional(Expr(1))
                                             : std::nullopt;
  });
}

int64_t laneCost(const Access &access, const Expr &index) {
  std::optional<int64_t> step = stepOf(access, index);
  if (step == 0 && !access.writes())
    return 0;
  if (step && isDenseStep(*step, access.bytes()))
    return std::abs(*step) == access.bytes() ? 1 : 2;
  // One scatter costs more than the gathers that a tile can make up for.
  return access.writes() ? 8 * (maxTransposedLoads + 1) : 8;
}

int64_t laneCost(Operation *root, const Expr &index) {
  int64_t total = 0;
  for (const Access &access : accessesIn(root)) {
    Operation *around = loopAround(access.op);
    bool isInner = around && root->isProperAncestor(around);
    total += laneCost(access, index) * (isInner ? loopWeight : 1);
  }
  return total;
}

bool readsFirst(Operation *root) {
  return llvm::is_sorted(
      llvm::map_range(accessesIn(root), std::mem_fn(&Access::writes)));
}

Expr lengthOf(LoopOp loop) {
  const std::optional<Expr> &part = configOf(loop).partLength;
  return part ? *part : product(loop.getExtents());
}

Expr executionsPerPoint(Operation *op) {
  Expr count = 1;
  while ((op = loopAround(op))) {
    auto loop = dyn_cast<LoopOp>(op);
    count = count * (loop ? lengthOf(loop) : tripsOf(cast<scf::ForOp>(op)));
  }
  return count;
}

Expr executionsOf(Operation *op) {
  auto grid =
      isa<GridOp>(op) ? cast<GridOp>(op) : op->getParentOfType<GridOp>();
  return executionsPerPoint(op) * product(grid.getExtents());
}

} // namespace arrjit::kernel
