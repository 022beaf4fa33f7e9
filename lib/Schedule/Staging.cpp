#include "arrjit/Schedule/Staging.h"

#include "Rewrites.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "llvm/ADT/BitVector.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit {
namespace {

/// The elements of a row that one access reaches.
struct Run {
  Access access;
  /// The offset at the first point, apart from its constant, and the constant.
  Expr base;
  int64_t shift = 0;
  int64_t count = 1;
  int64_t rowBytes = 0;

  bool isBeside(const Run &other) const {
    return access.buffer == other.access.buffer && base == other.base &&
           rowBytes == other.rowBytes && access.type == other.access.type &&
           access.swapped == other.access.swapped &&
           access.writes() == other.access.writes();
  }
};

std::optional<Run> runOf(const Access &access, GridOp grid) {
  std::optional<int64_t> rowBytes = stepOf(access, grid.getIndices().back());
  // Smaller elements would be copied too few bytes at a time.
  if (!isa<LoadOp, StoreOp>(access.op) || !access.positions.empty() ||
      access.bytes() < 4 || !rowBytes || *rowBytes <= access.bytes() ||
      *rowBytes > longestStagedRow * access.bytes() ||
      *rowBytes % access.bytes() != 0)
    return std::nullopt;
  Expr point = 0;
  for (auto [index, extent] : llvm::zip(grid.getIndices(), grid.getExtents()))
    point = point * extent + index;
  Expr start = access.offset - point * *rowBytes;
  int64_t count = 1;
  Operation *parent = access.op->getParentOp();
  if (auto loop = dyn_cast<LoopOp>(parent);
      loop && loop->hasAttr(unrolledAttrName)) {
    start = start - loop.getIndices().front() * access.bytes();
    count = loop.getExtents().front().constant().value_or(0);
    parent = loop->getParentOp();
  }
  if (parent != grid || !start.isHost())
    return std::nullopt;
  int64_t shift = constantPart(start);
  return Run{access, start - shift, shift, count, *rowBytes};
}

/// Nothing unless the runs make up whole rows.
std::optional<StagedRows> join(ArrayRef<Run> runs) {
  const Run &first = *std::ranges::min_element(runs, {}, &Run::shift);
  int64_t bytes = first.access.bytes();
  StagedRows rows{first.access, first.rowBytes / bytes};
  rows.start.offset = first.base + first.shift;
  llvm::BitVector reached(rows.length);
  for (const Run &run : runs) {
    int64_t distance = run.shift - first.shift, place = distance / bytes;
    if (distance % bytes != 0 || place + run.count > rows.length)
      return std::nullopt;
    reached.set(place, place + run.count);
    rows.places.emplace_back(run.access.op, place);
  }
  return reached.all() ? std::optional(rows) : std::nullopt;
}

/// Whether the stores can wait until all others are done.
bool canWait(const StagedRows &rows, ArrayRef<Access> accesses,
             ShapeEnvironment &env) {
  return llvm::all_of(accesses, [&](const Access &other) {
    return !other.writes() ||
           llvm::is_contained(llvm::make_first_range(rows.places), other.op) ||
           array::overlapOf(other.buffer, rows.start.buffer, env) ==
               Overlap::None;
  });
}

std::optional<size_t> findRoom(const StagedRows &stored,
                               ArrayRef<StagedRows> earlier) {
  for (size_t k = 0; k < earlier.size(); ++k) {
    const StagedRows &rows = earlier[k];
    if (!rows.start.writes() && rows.length == stored.length &&
        rows.start.type == stored.start.type &&
        llvm::none_of(earlier, [&](auto &other) { return other.shares == k; }))
      return k;
  }
  return std::nullopt;
}

/// The axis along which one access is dense and another crosses the grain, if
/// it is short.
std::optional<size_t> shortCrossedAxis(GridOp grid, const Expr &longest,
                                       ShapeEnvironment &env) {
  Space space = Space::of(grid);
  std::vector<Access> accesses = accessesIn(grid);
  for (size_t k = space.size(); k-- > 0;) {
    auto isDense = [&](const Access &access) {
      return stepOf(access, space.indices[k]) == access.bytes();
    };
    auto crosses = [&](const Access &access) {
      return access.offset.uses(space.indices[k]) && !isDense(access) &&
             llvm::any_of(space.indices, [&](const Expr &index) {
               return stepOf(access, index) == access.bytes();
             });
    };
    if (llvm::any_of(accesses, isDense) && llvm::any_of(accesses, crosses) &&
        env.guardEstimate(le(space.extents[k], longest)))
      return k;
  }
  return std::nullopt;
}

/// Whether each point has a short row of its own, along which all loops run.
bool loopsOverShortRows(GridOp grid, const Expr &longest,
                        ShapeEnvironment &env) {
  SmallVector<LoopOp> loops(grid.getOps<LoopOp>());
  auto walksRow = [&](LoopOp loop) {
    return llvm::any_of(accessesIn(loop), [&](const Access &access) {
      return stepOf(access, loop.getIndices().back()) == access.bytes() &&
             access.offset.uses(grid.getIndices().back());
    });
  };
  return llvm::any_of(loops, walksRow) && llvm::all_of(loops, [&](LoopOp loop) {
           return loop.getIndices().size() == 1 &&
                  loop.getExtents().front().isHost() &&
                  env.guardEstimate(le(loop.getExtents().front(), longest));
         });
}

/// Guards the extent of each loop, and puts its value wherever it appears.
bool writeLoopsOut(GridOp grid, ShapeEnvironment &env) {
  for (LoopOp loop : grid.getOps<LoopOp>()) {
    Expr extent = loop.getExtents().front();
    if (!scheduling::fixExtent(grid, extent, env))
      return false;
    loop->setAttr(unrolledAttrName, UnitAttr::get(grid.getContext()));
  }
  return true;
}

} // namespace

std::vector<StagedRows> stagedRowsOf(GridOp grid, ShapeEnvironment &env) {
  std::vector<Access> accesses = accessesIn(grid);
  // Loads move to an earlier time, and stores to a later.
  if (!llvm::is_sorted(llvm::map_range(accesses, std::mem_fn(&Access::writes))))
    return {};
  SmallVector<SmallVector<Run, 1>> groups;
  for (const Access &access : accesses) {
    std::optional<Run> run = runOf(access, grid);
    if (!run)
      continue;
    auto *group = llvm::find_if(
        groups, [&](auto &runs) { return run->isBeside(runs.front()); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(*run);
  }
  std::vector<StagedRows> staged;
  for (ArrayRef<Run> runs : groups) {
    std::optional<StagedRows> rows = join(runs);
    if (!rows || (rows->start.writes() && !canWait(*rows, accesses, env)))
      continue;
    if (rows->start.writes())
      rows->shares = findRoom(*rows, staged);
    staged.push_back(*rows);
  }
  return staged;
}

std::optional<Schedule> scheduling::stageRows(GridOp grid,
                                              const Profile &profile,
                                              Chooser &chooser,
                                              ShapeEnvironment &env) {
  int64_t longest = chooser.longestToStage(profile);
  if (longest == 0 ||
      (!profile.loops.empty() && !loopsOverShortRows(grid, longest, env)))
    return std::nullopt;

  OwningOpRef<GridOp> trial = grid.clone();
  if (std::optional<size_t> axis = profile.loops.empty()
                                       ? shortCrossedAxis(grid, longest, env)
                                       : std::nullopt) {
    Space space = Space::of(grid);
    Expr index = space.indices[*axis], extent = space.extents[*axis];
    space.erase(*axis);
    space.insert(space.size(), index, extent);
    space.setOn(*trial);
    sinkAxes(*trial, space.size() - 1);
  }
  if (!writeLoopsOut(*trial, env))
    return std::nullopt;

  StagingProfile staging{.loops = !trial->getOps<LoopOp>().empty()};
  for (const StagedRows &rows : stagedRowsOf(*trial, env)) {
    int64_t bytes = rows.start.bytes();
    staging.length = std::max(staging.length, rows.length);
    staging.localBytes += rows.shares ? 0 : rows.pitch() * bytes;
    if (rows.start.writes())
      staging.storedBytes = std::max(staging.storedBytes, rows.length * bytes);
  }
  std::optional<Schedule> schedule = chooser.forStaging(staging);
  if (schedule) {
    Space::of(*trial).setOn(grid);
    grid.getBodyRegion().takeBody(trial->getBodyRegion());
  }
  return schedule;
}

} // namespace arrjit
