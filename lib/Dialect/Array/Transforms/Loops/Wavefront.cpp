// Cell (i, j) is put at column j + skew * i, so that no dependence points left.
// Any rectangular tile then needs only those above it and to its left.

#include "Independence.h"
#include "Lifting.h"
#include "Restructuring.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// A CPU's tile takes some tens of microseconds. A GPU's has a thread to a row.
constexpr int64_t cpuTile = 128, gpuTile = 256;
/// With shorter sides, too few tiles or cells lie on one diagonal.
constexpr int64_t shortestSide = 400;
constexpr int64_t greatestSkew = 2;

/// The loop that ends the body, if all before it only reads what the nest
/// leaves alone, and so may be repeated for each tile or cell.
ForOp innerLoopOf(ForOp loop, ArrayRef<MemoryAccess> contested) {
  auto inner = dyn_cast_if_present<ForOp>(loop.getNext()->getPrevNode());
  if (!inner)
    return nullptr;
  DenseSet<Value> changedInside;
  for (const MemoryAccess &access : contested)
    if (access.writes && inner->isAncestor(access.op))
      changedInside.insert(access.buffer);
  for (const MemoryAccess &access : contested)
    if (!inner->isAncestor(access.op) &&
        (!loop->isAncestor(access.buffer.getDefiningOp()) ||
         changedInside.contains(access.buffer)))
      return nullptr;
  for (Value buffer : changedInside)
    if (loop->isAncestor(buffer.getDefiningOp()) &&
        !inner->isAncestor(buffer.getDefiningOp()))
      return nullptr;
  return inner;
}

bool isPlain(ForOp loop) {
  return loop.getVariables().empty() && loop.getReferences().empty() &&
         !loop.getCondition() && loop.getStep() == 1 && loop.getLower().is(0);
}

std::optional<int64_t> findSkew(ForOp rows, ForOp columns,
                                ArrayRef<MemoryAccess> contested,
                                LoopContext &context) {
  Expr i = rows.getInduction(), j = columns.getInduction();
  for (int64_t skew = 0; skew <= greatestSkew; ++skew) {
    DependenceTest test(rows, context.pool);
    DependenceTest::Bounds belowAndLeft[] = {
        {i, i + 1},
        {j, std::nullopt, j - skew * (DependenceTest::second(i) - i) - 1}};
    auto pointsLeft = [&](const MemoryAccess &a) {
      return !test.isPrivate(a.buffer) &&
             llvm::any_of(contested, [&](const MemoryAccess &b) {
               return (a.writes || b.writes) && !test.isPrivate(b.buffer) &&
                      test.mayMeet(a, b, belowAndLeft);
             });
    };
    if (llvm::none_of(contested, pointsLeft))
      return skew;
  }
  return std::nullopt;
}

/// The indices a below `first` for which `diagonal - a` is below `second`.
struct Diagonal {
  Diagonal(const Expr &diagonal, const Expr &first, const Expr &second)
      : start(max(0, diagonal - second + 1)),
        count(min(diagonal + 1, first) - start) {}
  Expr start, count;
};

struct Tile {
  Expr top, left, height, width;
};

/// The cells of each anti-diagonal become one statement.
void runByDiagonals(ForOp rows, ForOp columns, const Tile &tile, int64_t skew,
                    LoopContext &context) {
  ImplicitLocOpBuilder at = before(rows);
  Expr steps = tile.height + tile.width - 1;
  ForOp diagonals = makeLoop(at, context.pool.makeCounter(steps), steps);
  Diagonal cells(diagonals.getInduction(), tile.height, tile.width);
  at.setInsertionPoint(diagonals.getNext());
  ForOp along =
      makeLoop(at, context.pool.makeCounter(cells.count), cells.count);
  Expr row = cells.start + along.getInduction(), i = tile.top + row;
  Expr j = tile.left + diagonals.getInduction() - row - skew * i;

  Operation *place = along.getNext();
  if (Expr length = columns.getUpper();
      skew != 0 || length.uses(rows.getInduction())) {
    at.setInsertionPoint(place);
    auto exists = IfOp::create(at, both(le(0, columns.getInduction()),
                                        lt(columns.getInduction(), length)));
    exists.getElseRegion().emplaceBlock();
    at.setInsertionPointToEnd(&exists.getThenRegion().emplaceBlock());
    place = NextOp::create(at, ArrayRef<Expr>(), ValueRange());
  }
  std::unordered_map<Expr, Expr> values = {{rows.getInduction(), i},
                                           {columns.getInduction(), j}};
  moveSteps(columns, columns);
  columns.erase();
  moveSteps(rows, place);
  rows.erase();
  if (place != along.getNext())
    place->erase();
  substituteUnder(along, values, context.pool);
  liftLoop(along, context);
}

} // namespace

bool runAsWavefront(ForOp loop, LoopContext &context) {
  if (context.overrides.wavefront == false || !isPlain(loop) ||
      loop.getOps<ForOp>().empty() || canFail(loop) || hasOpaqueEffects(loop))
    return false;
  std::optional<std::vector<MemoryAccess>> contested =
      contestedAccesses(loop, context.env);
  ForOp inner = contested ? innerLoopOf(loop, *contested) : nullptr;
  if (!inner || !isPlain(inner))
    return false;
  bool isScalar =
      !loop.walk([](Operation *op) {
             return isa<ArrayDialect>(op->getDialect()) &&
                            (isa<ReferenceOp>(op) || !hasTinyArrays(op))
                        ? WalkResult::interrupt()
                        : WalkResult::advance();
           })
           .wasInterrupted();
  VariableSet others = variablesSetUnder(loop);
  others.erase(loop.getInduction());
  Expr height = loop.getUpper(), length = inner.getUpper();
  std::optional<Expr> longest =
      length.uses(loop.getInduction())
          ? context.env.upperBound(length, loop.getInduction().immediate(0))
          : length;
  if (!isScalar || usesAny(length, others) || !longest)
    return false;
  if (context.overrides.wavefront != true &&
      (!context.isWorthwhile(min(height, *longest), shortestSide) ||
       Independence::of(inner, context).isComplete))
    return false;
  std::optional<int64_t> skew = findSkew(loop, inner, *contested, context);
  if (!skew)
    return false;

  int64_t side = context.overrides.tile.value_or(
      context.target.isGPU() ? gpuTile : cpuTile);
  Expr width = *longest + *skew * (height - 1), down = ceilDiv(height, side),
       across = ceilDiv(width, side);
  ImplicitLocOpBuilder at = before(loop);
  ForOp diagonals = makeLoop(at, context.pool.makeCounter(down + across - 1),
                             down + across - 1);
  Diagonal diagonal(diagonals.getInduction(), down, across);
  at.setInsertionPoint(diagonals.getNext());
  ForOp tiles =
      makeLoop(at, context.pool.makeCounter(diagonal.count), diagonal.count);
  tiles.setParallel(true);
  loop->moveBefore(tiles.getNext());
  Expr row = diagonal.start + tiles.getInduction();
  Tile tile{side * row, side * (diagonals.getInduction() - row)};
  tile.height = min(side, height - tile.top);
  tile.width = min(side, width - tile.left);

  Location places[] = {loop.getLoc(), inner.getLoc()};
  if (context.target.isGPU()) {
    runByDiagonals(loop, inner, tile, *skew, context);
  } else {
    Expr left = tile.left - *skew * loop.getInduction();
    loop.setLower(tile.top);
    loop.setUpper(tile.top + tile.height);
    inner.setLower(max(0, left));
    inner.setUpper(min(length, left + side));
  }
  for (Location place : places)
    context.notes[place] = "this loop runs as a wavefront, in tiles of " +
                           std::to_string(side) + " x " + std::to_string(side);
  return true;
}

} // namespace arrjit::array::loops
