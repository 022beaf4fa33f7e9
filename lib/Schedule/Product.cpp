#include "arrjit/Schedule/Product.h"

#include "Rewrites.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit {
namespace {

// These bound the registers and the cache that a tile needs.
constexpr size_t maxFolds = 4;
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

/// What a loop needs from before it, and then its body.
SmallVector<Operation *> opsFor(LoopOp loop, GridOp grid) {
  llvm::SetVector<Operation *> needed;
  needed.insert(loop);
  for (size_t k = 0; k < needed.size(); ++k)
    forEachSource(needed[k], grid,
                  [&](Value value) { needed.insert(value.getDefiningOp()); });
  SmallVector<Operation *> ops;
  for (Operation &op : *grid.getBody())
    if (&op != loop && needed.contains(&op))
      ops.push_back(&op);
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
void divideAxes(GridOp grid, ArrayRef<LoopOp> loops, Product &product) {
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
    Space &axes = index == space.indices.back() ? product.columns
                  : isRow                       ? product.rows
                                                : product.batch;
    axes.insert(axes.size(), index, extent);
  }
}

/// Tiles are padded, so this runs on values that are not the program's.
bool canPair(Operation *op, LoopOp loop) {
  return op->getParentOp() == loop && op->hasTrait<OpTrait::Elementwise>() &&
         isPure(op);
}

std::optional<Product::Fold> foldOf(LoopOp loop, GridOp grid,
                                    const Product &product) {
  enum : uint8_t { Row = 1, Column = 2, Both = Row | Column, Step = 4 };
  Product::Fold fold{loop};
  DenseMap<Operation *, unsigned> uses;
  auto addFactors = [&](Operation *user) {
    forEachSource(user, grid, [&](Value value) {
      unsigned used = uses.lookup(value.getDefiningOp());
      auto &factors = (used & Column ? fold.right : fold.left).factors;
      if (used != 0 && (used & Both) != Both &&
          !llvm::is_contained(factors, value))
        factors.push_back(value);
    });
  };
  for (Operation *op : opsFor(loop, grid)) {
    IndexSet named = indicesNamedBy(op);
    unsigned used = (namesAny(named, product.rows.indices) ? Row : 0) |
                    (namesAny(named, product.columns.indices) ? Column : 0) |
                    (namesAny(named, loop.getIndices()) ? Step : 0);
    forEachSource(op, grid, [&](Value value) {
      used |= uses.lookup(value.getDefiningOp());
    });
    uses[op] = used;
    if (isa<LoopOp, ScanOp>(op) ||
        ((used & Both) == Both && !canPair(op, loop)))
      return std::nullopt;
    if ((used & Both) == Both) {
      fold.pairing.push_back(op);
      addFactors(op);
    }
    if (!(used & Column))
      fold.left.ops.push_back(op);
    if (!(used & Row))
      fold.right.ops.push_back(op);
    if (used == 0)
      fold.shared.push_back(op);
  }
  addFactors(loop.getBody()->getTerminator());
  fold.contracts = mayContract(loop.getCombiner());
  return fold;
}

bool suitsTiles(const Product::Fold &fold) {
  LoopOp loop = fold.loop;
  auto isMask = [](Value value) { return value.getType().isInteger(1); };
  return !fold.pairing.empty() && fold.pairing.size() <= maxPairingOps &&
         std::max(fold.left.bytes(), fold.right.bytes()) <= maxSideBytes &&
         llvm::none_of(fold.left.factors, isMask) &&
         llvm::none_of(fold.right.factors, isMask) &&
         llvm::none_of(loop.getResults(), isMask);
}

ProductProfile profileOf(const Product &product) {
  ProductProfile profile{arrjit::product(product.batch.extents),
                         arrjit::product(product.rows.extents),
                         product.columns.extents.front()};
  for (const Product::Fold &fold : product.folds) {
    LoopOp loop = fold.loop;
    profile.depth = max(profile.depth, scheduling::lengthOf(loop));
    profile.hasNestedLoop |= loop.getIndices().size() > 1;
    profile.factorBytes += fold.left.bytes() + fold.right.bytes();
    profile.results = std::max(profile.results, loop.getNumResults());
    for (auto [k, type] : llvm::enumerate(loop.getResultTypes())) {
      profile.widestResult = std::max(profile.widestResult, bytesOf(type));
      profile.registerBytes += (fold.compensates(k) ? 3 : 1) * bytesOf(type);
    }
  }
  return profile;
}

/// Puts last the index along which the work outside the loops is cheapest.
void orderForStores(GridOp grid) {
  Space space = Space::of(grid);
  auto price = [&](size_t k) {
    int64_t total = 0;
    for (Operation &op : *grid.getBody())
      if (!isa<LoopOp>(op))
        total += scheduling::laneCost(&op, space.indices[k]);
    return total;
  };
  size_t best = space.size() - 1;
  for (size_t k = best; k-- > 0;)
    if (price(k) < price(best))
      best = k;
  Expr index = space.indices[best], extent = space.extents[best];
  space.erase(best);
  space.insert(space.size(), index, extent);
  space.setOn(grid);
}

} // namespace

int64_t Product::Side::bytes() const {
  int64_t total = 0;
  for (Value factor : factors)
    total += bytesOf(factor.getType());
  return total;
}

bool Product::Side::isDenseAlong(const Expr &index) const {
  return llvm::all_of(ops, [&](Operation *op) {
    return llvm::all_of(accessesIn(op), [&](const Access &access) {
      std::optional<int64_t> step = stepOf(access, index);
      return step && (*step == 0 || isDenseStep(*step, access.bytes()));
    });
  });
}

bool Product::Fold::compensates(unsigned k) const {
  return !contracts && isFloatSum(LoopOp(loop).getCombiner(), k);
}

bool Product::Fold::isCompensated() const {
  return llvm::any_of(llvm::seq(loop->getNumResults()),
                      [&](unsigned k) { return compensates(k); });
}

int64_t Product::Fold::stateBytes() const {
  int64_t total = 0;
  for (auto [k, type] : llvm::enumerate(loop->getResultTypes()))
    total += (compensates(k) ? 2 : 1) * bytesOf(type);
  return total;
}

std::optional<Product> Product::of(GridOp grid) {
  SmallVector<LoopOp> loops(grid.getOps<LoopOp>());
  if (grid.getIndices().size() < 2 || loops.empty() || loops.size() > maxFolds)
    return std::nullopt;
  Product product;
  divideAxes(grid, loops, product);
  int64_t stateBytes = 0;
  for (LoopOp loop : loops) {
    std::optional<Fold> fold =
        loop.getNumResults() > 0 ? foldOf(loop, grid, product) : std::nullopt;
    if (!fold || !suitsTiles(*fold))
      return std::nullopt;
    stateBytes += fold->stateBytes();
    product.folds.push_back(std::move(*fold));
  }
  return stateBytes <= maxStateBytes ? std::optional(product) : std::nullopt;
}

std::optional<scheduling::ProductChoice>
scheduling::chooseProduct(GridOp grid, Chooser &chooser) {
  Space original = Space::of(grid);
  if (original.size() < 2 || grid.getOps<LoopOp>().empty())
    return std::nullopt;
  orderForStores(grid);
  if (std::optional<Product> product = Product::of(grid)) {
    ProductProfile profile = arrjit::profileOf(*product);
    if (std::optional<Schedule> schedule = chooser.forProduct(profile))
      return ProductChoice{*schedule,
                           product->folds.size() == 1
                               ? chooser.splitProduct(profile, *schedule)
                               : std::nullopt};
  }
  original.setOn(grid);
  return std::nullopt;
}

} // namespace arrjit
