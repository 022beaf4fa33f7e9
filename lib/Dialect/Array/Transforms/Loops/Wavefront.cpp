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
constexpr int64_t cpuTile = 128, heavyCPUTile = 32, gpuTile = 256;
/// A cell with this much work, such as an inner loop, needs no neighbours to
/// hide a GPU's launch.
constexpr int64_t heavyCell = 128;
/// With shorter sides, too few tiles or cells lie on one diagonal.
constexpr int64_t shortestSide = 400, shortestHeavySide = 96;
constexpr int64_t greatestSkew = 2;

bool isPlain(ForOp loop) {
  return loop.getVariables().empty() && loop.getReferences().empty() &&
         !loop.getCondition() && loop.getStep() == 1 && loop.getLower().is(0);
}

/// Some columns of a row: an inner loop, or other steps as a single column.
struct Segment {
  SmallVector<Operation *> steps;
  ForOp loop;
  Expr length = 1;
};

/// Whether nothing passes from the segment to another but through shared
/// memory.
bool isSelfContained(const Segment &segment, ForOp row) {
  auto isOwn = [&](Operation *op) {
    return llvm::is_contained(segment.steps,
                              row.getBody()->findAncestorOpInBlock(*op));
  };
  VariableSet set;
  for (Operation *step : segment.steps) {
    set.merge(variablesSetUnder(step));
    if (!llvm::all_of(
            llvm::concat<Value>(step->getOperands(), step->getResults()),
            [&](Value value) {
              return value.getDefiningOp() == step
                         ? llvm::all_of(value.getUsers(), isOwn)
                         : !isa<ArrayType>(value.getType()) ||
                               isOwn(value.getDefiningOp());
            }))
      return false;
    for (const MemoryAccess &access : memoryAccessesIn(step))
      if (Operation *source = access.buffer.getDefiningOp();
          access.writes && row->isAncestor(source) && !isOwn(source))
        return false;
  }
  return llvm::none_of(*row.getBody(), [&](Operation &step) {
    return !isOwn(&step) && usesAny(&step, set);
  });
}

/// The row's steps from the first that touches what the nest writes. Those
/// before it may be repeated for each tile or cell.
std::vector<Segment> segmentsOf(ForOp row, ArrayRef<MemoryAccess> contested,
                                ShapeEnvironment &env) {
  Operation *first = row.getNext();
  for (const MemoryAccess &access : llvm::reverse(contested))
    if (!row->isAncestor(access.buffer.getDefiningOp()))
      first = row.getBody()->findAncestorOpInBlock(*access.op);
  VariableSet others = variablesSetUnder(row);
  others.erase(row.getInduction());
  std::vector<Segment> segments;
  for (Operation *step = first; step != row.getNext();
       step = step->getNextNode()) {
    if (auto loop = dyn_cast<ForOp>(step);
        loop && isPlain(loop) && !usesAny(loop.getUpper(), others))
      segments.push_back({{step}, loop, extentOf(loop, env)});
    else if (segments.empty() || segments.back().loop)
      segments.push_back({{step}});
    else
      segments.back().steps.push_back(step);
  }
  bool isPossible =
      llvm::any_of(segments,
                   [](const Segment &segment) { return segment.loop; }) &&
      llvm::all_of(segments, [&](const Segment &segment) {
        return isSelfContained(segment, row);
      });
  return isPossible ? segments : std::vector<Segment>();
}

/// A branch with no `else`. Its steps go before the op that this gives, which
/// must then be erased.
Operation *openBranch(Operation *place, const Expr &condition) {
  ImplicitLocOpBuilder at = before(place);
  auto branch = IfOp::create(at, condition);
  branch.getElseRegion().emplaceBlock();
  at.setInsertionPointToEnd(&branch.getThenRegion().emplaceBlock());
  return NextOp::create(at, ArrayRef<Expr>(), ValueRange());
}

/// Gives one loop over the columns of all the segments.
ForOp joinSegments(ForOp row, ArrayRef<Segment> segments, const Expr &length,
                   VariablePool &pool) {
  if (segments.size() == 1)
    return segments.front().loop;
  ImplicitLocOpBuilder at = before(row.getNext());
  at.setLoc(row.getLoc());
  ForOp columns = makeLoop(at, pool.makeCounter(length), length);
  Expr own = columns.getInduction();
  for (Segment segment : segments) {
    Operation *end = openBranch(columns.getNext(),
                                both(le(0, own), lt(own, segment.length)));
    if (segment.loop) {
      moveSteps(segment.loop, end);
      substituteUnder(end->getParentOp(), {{segment.loop.getInduction(), own}},
                      pool);
      segment.loop.erase();
    } else {
      for (Operation *step : segment.steps)
        step->moveBefore(end);
    }
    end->erase();
    own = own - segment.length;
  }
  return columns;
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

/// Gives the loop over the cells of one anti-diagonal.
ForOp runByDiagonals(ForOp rows, ForOp columns, const Tile &tile, int64_t skew,
                     VariablePool &pool) {
  ImplicitLocOpBuilder at = before(rows);
  Expr steps = tile.height + tile.width - 1;
  ForOp diagonals = makeLoop(at, pool.makeCounter(steps), steps);
  Diagonal cells(diagonals.getInduction(), tile.height, tile.width);
  at.setInsertionPoint(diagonals.getNext());
  ForOp along = makeLoop(at, pool.makeCounter(cells.count), cells.count);
  Expr row = cells.start + along.getInduction(), i = tile.top + row;
  Expr j = tile.left + diagonals.getInduction() - row - skew * i;

  Operation *place = along.getNext();
  if (Expr length = columns.getUpper();
      skew != 0 || length.uses(rows.getInduction()))
    place = openBranch(place, both(le(0, columns.getInduction()),
                                   lt(columns.getInduction(), length)));
  std::unordered_map<Expr, Expr> values = {{rows.getInduction(), i},
                                           {columns.getInduction(), j}};
  moveSteps(columns, columns);
  columns.erase();
  moveSteps(rows, place);
  rows.erase();
  if (place != along.getNext())
    place->erase();
  substituteUnder(along, values, pool);
  return along;
}

/// Puts the loop inside a parallel one over the tiles of each anti-diagonal.
Tile cutIntoTiles(ForOp loop, const Expr &width, int64_t side,
                  VariablePool &pool) {
  Expr height = loop.getUpper(), down = ceilDiv(height, side),
       across = ceilDiv(width, side);
  ImplicitLocOpBuilder at = before(loop);
  ForOp diagonals =
      makeLoop(at, pool.makeCounter(down + across - 1), down + across - 1);
  Diagonal diagonal(diagonals.getInduction(), down, across);
  at.setInsertionPoint(diagonals.getNext());
  ForOp tiles = makeLoop(at, pool.makeCounter(diagonal.count), diagonal.count);
  tiles.setParallel(true);
  loop->moveBefore(tiles.getNext());
  Expr row = diagonal.start + tiles.getInduction();
  Expr top = side * row, left = side * (diagonals.getInduction() - row);
  return {top, left, min(side, height - top), min(side, width - left)};
}

} // namespace

bool runAsWavefront(ForOp &loop, LoopContext &context) {
  const kernel::Overrides &overrides = context.overrides;
  if (overrides.wavefront == false || !isPlain(loop) ||
      loop.getOps<ForOp>().empty() || canFail(loop) || hasOpaqueEffects(loop) ||
      loop.walk([](ReferenceOp) { return WalkResult::interrupt(); })
          .wasInterrupted())
    return false;
  std::optional<std::vector<MemoryAccess>> contested =
      contestedAccesses(loop, context.env);
  std::vector<Segment> segments =
      contested ? segmentsOf(loop, *contested, context.env)
                : std::vector<Segment>();
  Expr height = loop.getUpper(), length = 0;
  SmallVector<Location> places = {loop.getLoc()};
  for (Segment &segment : segments) {
    length = length + segment.length;
    if (segment.loop)
      places.push_back(segment.loop.getLoc());
  }
  std::optional<Expr> longest =
      length.uses(loop.getInduction())
          ? context.env.upperBound(length, loop.getInduction().immediate(0))
          : length;
  if (segments.empty() || !longest)
    return false;
  Expr perCell = 0;
  for (Segment &segment : segments)
    if (segment.loop)
      perCell = max(perCell, workOfIteration(segment.loop, context.pool));
  bool isHeavy = context.isLikely(le(heavyCell, perCell));
  // Rows whose cells are all independent are better taken whole.
  auto needsOrder = [&](const Segment &segment) {
    return segment.loop && !Independence::of(segment.loop, context).isComplete;
  };
  if (overrides.wavefront != true &&
      (!context.isWorthwhile(min(height, *longest),
                             isHeavy ? shortestHeavySide : shortestSide) ||
       llvm::none_of(segments, needsOrder)))
    return false;

  Attempt attempt(loop, context);
  ForOp inner = joinSegments(loop, segments, length, context.pool);
  contested = contestedAccesses(loop, context.env);
  std::optional<int64_t> skew =
      findSkew(loop, inner, contested.value(), context);
  if (!skew)
    return false;
  attempt.commit();
  bool isGPU = context.target.isGPU(),
       isTiled = !isGPU || !isHeavy || overrides.tile;
  int64_t side = overrides.tile.value_or(isGPU     ? gpuTile
                                         : isHeavy ? heavyCPUTile
                                                   : cpuTile);
  Expr width = *longest + *skew * (height - 1);
  Tile tile = isTiled ? cutIntoTiles(loop, width, side, context.pool)
                      : Tile{0, 0, height, width};
  if (isGPU) {
    ForOp along = runByDiagonals(loop, inner, tile, *skew, context.pool);
    if (!liftLoop(along, context, {.isIndependent = true}))
      along.setParallel(!isTiled);
  } else {
    Expr left = tile.left - *skew * loop.getInduction();
    loop.setLower(tile.top);
    loop.setUpper(tile.top + tile.height);
    inner.setLower(max(0, left));
    inner.setUpper(min(length, left + side));
  }
  for (Location place : places)
    context.notes[place] = "this loop runs as a wavefront" +
                           (isTiled ? ", in tiles of " + std::to_string(side) +
                                          " x " + std::to_string(side)
                                    : "");
  return true;
}

} // namespace arrjit::array::loops
