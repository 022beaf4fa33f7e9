#include "arrjit/Dialect/Kernel/Analysis/Contraction.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

// These bound the registers and the cache that a tile needs.
constexpr size_t maxReductions = 4;
constexpr size_t maxPairingOps = 16;
constexpr int64_t maxSideBytes = 32;
constexpr int64_t maxStateBytes = 64;

using IndexSet = llvm::SmallDenseSet<unsigned, 8>;

/// Visits the operands of `root` and of all that lies under it, by the ops of
/// `grid` that define them.
void forEachSource(Operation *root, GridOp grid,
                   function_ref<void(Value)> visit) {
  root->walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && grid->isProperAncestor(source) && !root->isAncestor(source))
        visit(operand);
  });
}

/// The ops of the grid's own block that are `needed`, or that those need.
SmallVector<Operation *> withSources(llvm::SetVector<Operation *> needed,
                                     GridOp grid) {
  for (size_t k = 0; k < needed.size(); ++k)
    forEachSource(needed[k], grid,
                  [&](Value value) { needed.insert(value.getDefiningOp()); });
  SmallVector<Operation *> ops;
  for (Operation &op : *grid.getBody())
    if (needed.contains(&op))
      ops.push_back(&op);
  return ops;
}

Contraction::Side seedsOf(LoopOp loop, GridOp grid) {
  llvm::SetVector<Operation *> needed;
  for (Value seed : loop.getSeeds())
    needed.insert(seed.getDefiningOp());
  return {withSources(std::move(needed), grid), loop.getSeeds()};
}

/// What a loop's body needs from before it, and then that body.
SmallVector<Operation *> opsFor(LoopOp loop, GridOp grid) {
  SmallVector<Operation *> ops = withSources(
      {llvm::from_range, llvm::make_pointer_range(*loop.getBody())}, grid);
  llvm::append_range(
      ops, llvm::make_pointer_range(loop.getBody()->without_terminator()));
  return ops;
}

IndexSet indicesNamedBy(Operation *root) {
  IndexSet named;
  root->walk([&](Operation *op) {
    forEachExpr(op,
                [&](const Expr &expr) { named.insert_range(expr.indices()); });
  });
  return named;
}

bool namesAny(const IndexSet &named, ArrayRef<Expr> indices) {
  return llvm::any_of(indices, [&](const Expr &index) {
    return named.contains(index.indices().front());
  });
}

/// A row is an index that appears, but never together with the last.
void divideAxes(GridOp grid, ArrayRef<LoopOp> loops, Contraction &contraction) {
  Space space = Space::of(grid);
  IndexSet withLast, withoutLast;
  for (LoopOp loop : loops) {
    for (Operation *op : opsFor(loop, grid)) {
      IndexSet named = indicesNamedBy(op);
      (namesAny(named, space.indices.back()) ? withLast : withoutLast)
          .insert_range(named);
    }
    for (const Expr &extent : loop.getExtents())
      withLast.insert_range(extent.indices());
  }
  for (auto [index, extent] : llvm::zip(space.indices, space.extents)) {
    bool isRow = namesAny(withoutLast, index) && !namesAny(withLast, index);
    Space &axes = index == space.indices.back() ? contraction.columns
                  : isRow                       ? contraction.rows
                                                : contraction.batch;
    axes.insert(axes.size(), index, extent);
  }
}

/// Tiles are padded, so this runs on values that are not the program's.
bool canPair(Operation *op, LoopOp loop) {
  return op->getParentOp() == loop && op->hasTrait<OpTrait::Elementwise>() &&
         isPure(op);
}

std::optional<Contraction::Reduction>
reductionOf(LoopOp loop, GridOp grid, const Contraction &contraction) {
  enum : uint8_t { Row = 1, Column = 2, Both = Row | Column, Step = 4 };
  Contraction::Reduction reduction{loop};
  DenseMap<Operation *, unsigned> uses;
  auto addFactors = [&](Operation *user) {
    forEachSource(user, grid, [&](Value value) {
      unsigned used = uses.lookup(value.getDefiningOp());
      auto &factors =
          (used & Column ? reduction.right : reduction.left).factors;
      if (used != 0 && (used & Both) != Both &&
          !llvm::is_contained(factors, value))
        factors.push_back(value);
    });
  };
  for (Operation *op : opsFor(loop, grid)) {
    IndexSet named = indicesNamedBy(op);
    unsigned used =
        (namesAny(named, contraction.rows.indices) ? Row : 0) |
        (namesAny(named, contraction.columns.indices) ? Column : 0) |
        (namesAny(named, loop.getIndices()) ? Step : 0);
    forEachSource(op, grid, [&](Value value) {
      used |= uses.lookup(value.getDefiningOp());
    });
    uses[op] = used;
    if (isa<LoopOp, ScanOp>(op) ||
        ((used & Both) == Both && !canPair(op, loop)))
      return std::nullopt;
    if ((used & Both) == Both) {
      reduction.pairing.push_back(op);
      addFactors(op);
    }
    if (!(used & Column))
      reduction.left.ops.push_back(op);
    if (!(used & Row))
      reduction.right.ops.push_back(op);
    if (used == 0)
      reduction.shared.push_back(op);
  }
  addFactors(loop.getBody()->getTerminator());
  reduction.seeds = seedsOf(loop, grid);
  reduction.contracts = !loop.isOrdered() && mayContract(loop.getCombiner());
  return reduction;
}

bool suitsTiles(const Contraction::Reduction &reduction) {
  LoopOp loop = reduction.loop;
  auto isMask = [](Value value) { return value.getType().isInteger(1); };
  // An ordered loop may have any combiner, which also runs on the padding.
  auto isHarmless = [](Operation &op) { return isPure(&op); };
  return (!loop.isOrdered() ||
          llvm::all_of(loop.getCombiner().getOps(), isHarmless)) &&
         llvm::none_of(reduction.seeds.ops, llvm::IsaPred<LoopOp>) &&
         !reduction.pairing.empty() &&
         reduction.pairing.size() <= maxPairingOps &&
         std::max(reduction.left.bytes(), reduction.right.bytes()) <=
             maxSideBytes &&
         llvm::none_of(reduction.left.factors, isMask) &&
         llvm::none_of(reduction.right.factors, isMask) &&
         llvm::none_of(loop.getResults(), isMask);
}

/// Compares what is computed from a row with what is computed from a column.
struct Mirror {
  bool matches(Value left, Value right) {
    if (left == right || !compared.insert({left, right}).second)
      return true;
    Operation *a = left.getDefiningOp(), *b = right.getDefiningOp();
    if (!a || !b || a->getName() != b->getName() ||
        left.getType() != right.getType() || a->getNumResults() != 1 ||
        a->getNumRegions() > 0 || isa<BufferType>(left.getType()))
      return false;
    OwningOpRef<Operation *> turned = a->clone();
    rewriteExprs(*turned,
                 [&](const Expr &expr) { return expr.replace(row, column); });
    return turned->getAttrDictionary() == b->getAttrDictionary() &&
           llvm::equal(a->getOperands(), b->getOperands(),
                       [&](Value x, Value y) { return matches(x, y); });
  }

  Expr row, column;
  DenseSet<std::pair<Value, Value>> compared;
};

} // namespace

bool Contraction::isPlainProduct() const {
  const Reduction &first = reductions.front();
  return reductions.size() == 1 && first.contracts &&
         first.loop->getNumResults() == 1 && first.pairing.size() == 1 &&
         isa<arith::MulFOp>(first.pairing.front()) &&
         LoopOp(first.loop).getBody()->getTerminator()->getOperand(0) ==
             first.pairing.front()->getResult(0) &&
         first.left.factors.size() == 1 && first.right.factors.size() == 1;
}

bool Contraction::isSymmetric() const {
  const Reduction &first = reductions.front();
  return isPlainProduct() && rows.extents == columns.extents &&
         Mirror{rows.indices.front(), columns.indices.front()}.matches(
             first.left.factors.front(), first.right.factors.front());
}

int64_t Contraction::Side::bytes() const {
  int64_t total = 0;
  for (Value factor : factors)
    total += bytesOf(factor.getType());
  return total;
}

bool Contraction::Side::isDenseAlong(const Expr &index) const {
  return llvm::all_of(ops, [&](Operation *op) {
    return llvm::all_of(accessesIn(op), [&](const Access &access) {
      std::optional<int64_t> step = stepOf(access, index);
      return step && (*step == 0 || isDenseStep(*step, access.bytes()));
    });
  });
}

bool Contraction::Reduction::compensates(unsigned k) const {
  return !contracts && seeds.factors.empty() &&
         isFloatSum(LoopOp(loop).getCombiner(), k);
}

bool Contraction::Reduction::isCompensated() const {
  return llvm::any_of(llvm::seq(loop->getNumResults()),
                      [&](unsigned k) { return compensates(k); });
}

int64_t Contraction::Reduction::stateBytes() const {
  int64_t total = 0;
  for (auto [k, type] : llvm::enumerate(loop->getResultTypes()))
    total += (compensates(k) ? 2 : 1) * bytesOf(type);
  return total;
}

std::optional<Contraction> Contraction::of(GridOp grid) {
  SmallVector<LoopOp> loops(grid.getOps<LoopOp>());
  if (grid.getIndices().size() < 2 || loops.empty() ||
      loops.size() > maxReductions)
    return std::nullopt;
  Contraction contraction;
  divideAxes(grid, loops, contraction);
  int64_t stateBytes = 0;
  for (LoopOp loop : loops) {
    std::optional<Reduction> reduction =
        loop.getNumResults() > 0 ? reductionOf(loop, grid, contraction)
                                 : std::nullopt;
    if (!reduction || !suitsTiles(*reduction))
      return std::nullopt;
    stateBytes += reduction->stateBytes();
    contraction.reductions.push_back(std::move(*reduction));
  }
  return stateBytes <= maxStateBytes ? std::optional(contraction)
                                     : std::nullopt;
}

ContractionFeatures featuresOf(const Contraction &contraction) {
  ContractionFeatures features{product(contraction.batch.extents),
                               product(contraction.rows.extents),
                               contraction.columns.extents.front()};
  for (const Contraction::Reduction &reduction : contraction.reductions) {
    LoopOp loop = reduction.loop;
    features.depth = max(features.depth, lengthOf(loop));
    features.hasNestedLoop |= loop.getIndices().size() > 1;
    features.factorBytes += reduction.left.bytes() + reduction.right.bytes();
    features.results = std::max(features.results, loop.getNumResults());
    for (auto [k, type] : llvm::enumerate(loop.getResultTypes())) {
      features.widestResult = std::max(features.widestResult, bytesOf(type));
      features.registerBytes +=
          (reduction.compensates(k) ? 3 : 1) * bytesOf(type);
    }
  }
  return features;
}

} // namespace arrjit::kernel
