// The choices that every strategy needs made.

#include "Common/Reductions.h"
#include "Common/Strategy.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen {
namespace {

/// Leaves room for an index to step past its extent by a group's worth.
constexpr int64_t narrowLimit = (int64_t{1} << 31) - (1 << 20);

/// Bounds what a kernel's index arithmetic can reach.
class Magnitudes {
public:
  explicit Magnitudes(GridOp grid) {
    grid->walk<WalkOrder::PreOrder>([&](Operation *op) { visit(op); });
  }
  Expr largest() const { return bound; }

private:
  void visit(Operation *op) {
    if (isa<GridOp, LoopOp>(op)) {
      Space space = Space::of(op);
      for (auto [index, extent] : llvm::zip(space.indices, space.extents))
        include(known[index] = extent.isHost() ? extent : of(extent));
      if (isa<GridOp>(op))
        include(product(space.extents));
    } else if (std::optional<Access> access = Access::of(op)) {
      // Sums and products may wrap on the way to an offset that fits.
      include(array::spanOf(access->buffer));
      for (const Term &term : access->offset.terms())
        for (const Expr &factor : term.factors)
          if (!factor.isHost() && !factor.operands().empty())
            include(of(factor));
    } else if (auto value = dyn_cast<ValueOp>(op)) {
      if (!value.getExpr().isHost())
        include(of(value.getExpr()));
    }
  }

  void include(const Expr &magnitude) {
    if (included.insert(magnitude).second)
      bound = max(bound, magnitude);
  }

  Expr of(const Expr &expr) {
    if (auto found = known.find(expr); found != known.end())
      return found->second;
    if (expr.isHost())
      return max(min(expr, narrowLimit), -max(expr, -narrowLimit));
    Expr result = expr.kind() == ExprKind::Mul ? 1 : 0;
    for (const Expr &operand : expr.operands()) {
      if (expr.kind() == ExprKind::Mul)
        result = min(result * of(operand), narrowLimit);
      else
        result = result + of(operand);
    }
    if (expr.kind() == ExprKind::Operand || expr.kind() == ExprKind::Shl)
      result = narrowLimit;
    return known[expr] = result;
  }

  std::unordered_map<Expr, Expr> known;
  std::unordered_set<Expr> included;
  Expr bound;
};

void markAliasing(GridOp grid, ShapeEnvironment &env) {
  std::vector<Access> accesses = accessesIn(grid);
  llvm::SetVector<Value> written;
  for (const Access &access : accesses)
    if (access.writes())
      written.insert(access.buffer);
  DenseMap<Value, bool> isApart;
  for (const Access &access : accesses) {
    auto [known, isNew] = isApart.try_emplace(access.buffer);
    if (isNew)
      known->second = llvm::all_of(written, [&](Value other) {
        return other == access.buffer ||
               array::overlapOf(access.buffer, other, env) == Overlap::None;
      });
    configure(access, [&, noAlias = known->second](AccessConfig &config) {
      config.noAlias = noAlias;
      config.invariant = noAlias && !written.contains(access.buffer);
    });
  }
}

/// A quotient is cheaper if it need not round down, nor mind a zero.
ExprList findPositiveDivisors(GridOp grid, ShapeEnvironment &env) {
  ExprList divisors;
  auto visit = [&](const Expr &part) {
    if (part.kind() != ExprKind::Div || part.isHost())
      return;
    const Expr &divisor = part.operands()[1];
    if (!divisor.constant() && !llvm::is_contained(divisors, divisor) &&
        env.guard(lt(0, divisor)))
      divisors.push_back(divisor);
  };
  grid.walk([&](Operation *op) {
    forEachExpr(op, [&](const Expr &expr) { expr.walk(visit); });
  });
  return divisors;
}

bool hasFloatSum(LoopOp loop) {
  auto adds = [](Region &combiner) {
    return !combiner.getOps<arith::AddFOp>().empty();
  };
  return adds(loop.getCombiner()) ||
         llvm::any_of(loop.getBody()->getOps<ScanOp>(),
                      [&](ScanOp scan) { return adds(scan.getCombiner()); });
}

bool needsNoCompensation(LoopOp loop, const Configurator &c) {
  // Each run of the last index ends a block, which a short sum must not see.
  if (loop.getIndices().size() > 1)
    return c.env.guard(lt(product(loop.getExtents()), minTermsInAnyOrder));
  // A CPU's lanes take one block each of a short run, which then needs no
  // total.
  int64_t terms = termsPerBlock * (configOf(loop).lanes ? c.schedule.width : 1);
  return !c.target.isGPU() && c.env.guard(le(loop.getExtents().front(), terms));
}

} // namespace

Configurator::Configurator(GridOp grid, ShapeEnvironment &env)
    : grid(grid), schedule(scheduleOf(grid)), target(array::targetOf(grid)),
      env(env) {
  markAliasing(grid, env);
  configure(grid, [&](GridConfig &config) {
    config.positiveDivisors = findPositiveDivisors(grid, env);
  });
  // A contraction sums in blocks of its own.
  if (schedule.skeleton == Skeleton::Contraction ||
      schedule.skeleton == Skeleton::Matrix)
    return;
  grid.walk([&](LoopOp loop) {
    if (!loop.isOrdered() && hasFloatSum(loop) &&
        needsNoCompensation(loop, *this))
      configure(loop, [](LoopConfig &config) { config.plainSums = true; });
  });
}

std::optional<Expr> Configurator::laneAt(Operation *op,
                                         const std::optional<Expr> &gridLane) {
  for (auto loop = op->getParentOfType<LoopOp>(); loop;
       loop = loop->getParentOfType<LoopOp>())
    if (configOf(loop).lanes)
      return loop.getIndices().back();
  return gridLane;
}

void Configurator::narrowIndices() {
  if (env.guard(lt(Magnitudes(grid).largest(), narrowLimit)))
    configure(grid, [](GridConfig &config) { config.indexBits = 32; });
}

} // namespace arrjit::codegen
