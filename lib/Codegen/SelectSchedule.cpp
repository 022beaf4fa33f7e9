#include "GPU/OutlinedLoop.h"
#include "Strategies.h"
#include "arrjit/Codegen/Passes.h"
#include "arrjit/Dialect/Kernel/Transforms/Privatize.h"
#include "arrjit/Dialect/Kernel/Transforms/Spaces.h"
#include "arrjit/Dialect/Kernel/Transforms/TailDuplication.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen {

#define GEN_PASS_DEF_SELECTSCHEDULE
#include "arrjit/Codegen/Passes.h.inc"

namespace {

/// A kernel with no more work than this can have a loop written out.
constexpr int64_t cheapKernel = 64;
/// A CPU's part makes this many updates at least, and so many for each element
/// of its copy, which it must fill and merge.
constexpr int64_t updatesPerPart = 1 << 15, updatesPerElement = 16;
constexpr int64_t mostCopies = 64;

/// Fixes the extent of each short loop inside another, such as the one over a
/// point's coordinates when it meets many centres. A GPU writes that out, and
/// the coordinates then stay in registers.
void fixInnerExtents(GridOp grid, ShapeEnvironment &env) {
  constexpr int64_t longestUnrolledLoop = 32, manyRuns = 1 << 20;
  grid.walk([&](LoopOp loop) {
    Space space = Space::of(loop);
    if (!isa<LoopOp>(loop->getParentOp()) || space.size() > 1 ||
        !loop.getBody()->getOps<LoopOp>().empty())
      return;
    Expr &extent = space.extents.front();
    std::optional<int64_t> value = env.peek(extent);
    if (value &&
        env.guardEstimate(both(le(extent, longestUnrolledLoop),
                               le(manyRuns, executionsOf(loop)))) &&
        env.guard(eq(extent, *value))) {
      extent = *value;
      space.setOn(loop);
      configure(loop, [](LoopConfig &config) { config.unrolled = true; });
    }
  });
}

std::optional<Match> firstMatch(ArrayRef<const Strategy *> strategies,
                                Candidate &c) {
  for (const Strategy *strategy : strategies)
    if (std::optional<Match> match = strategy->match(c))
      return match;
  return std::nullopt;
}

bool prefersRows(Candidate &c) {
  if (llvm::all_of(c.features.loops,
                   std::mem_fn(&KernelFeatures::Loop::isOrdered)) ||
      c.env.guardEstimate(lt(c.features.longestLoop(), minTermsInAnyOrder)))
    return false;
  if (c.features.grid.empty())
    return true;
  if (c.overrides.skeleton)
    return c.overrides.skeleton == Skeleton::Row;
  return strategiesOf(c.target).prefersRows(c);
}

/// Only one scan, or loops that all reduce. Splitting a row's reductions would
/// be no help while one thread still writes the row.
bool canSplit(const Candidate &c) {
  const auto &loops = c.features.loops;
  bool isOneScan = loops.size() == 1 && loops.front().scans;
  return (c.rows || !c.features.grid.empty()) &&
         (isOneScan ||
          llvm::all_of(loops, std::mem_fn(&KernelFeatures::Loop::reduces)));
}

class Selector {
public:
  Selector(const Overrides &overrides, ShapeEnvironment &env)
      : overrides(overrides), env(env) {}

  void select(GridOp grid);
  /// Throws for the first of the overrides that no kernel has taken.
  void checkOverrides() const;

private:
  bool privatize(GridOp grid);
  void selectAsItIs(GridOp grid);
  void distribute(GridOp grid, bool maySplit, bool reducesParts = false);
  void finish(GridOp grid, bool rows, bool reducesParts = false);
  SplitKernels split(LoopOp loop, const Split &parts, bool rows);
  void setSchedule(GridOp grid, Schedule schedule);

  const Overrides &overrides;
  ShapeEnvironment &env;
  std::vector<Schedule> chosen;
  bool hasSplit = false, hasLookBack = false, hasGroupOfThreads = false;
};

void Selector::setSchedule(GridOp grid, Schedule schedule) {
  schedule.gridStride = array::targetOf(grid).isGPU() &&
                        overrides.gridStride == true &&
                        !outlinedLoopAround(grid);
  grid.setScheduleAttr(ScheduleAttr::get(grid.getContext(), schedule));
  chosen.push_back(schedule);
  if (!array::targetOf(grid).isGPU() && schedule.width == 1)
    duplicateTailsOfChecks(grid);
}

SplitKernels Selector::split(LoopOp loop, const Split &parts, bool rows) {
  hasSplit = true;
  hasLookBack |= parts.lookBack;
  return splitLoop(loop, parts, rows, env);
}

/// For a kernel whose loops stay as they are.
void Selector::finish(GridOp grid, bool rows, bool reducesParts) {
  Candidate c(grid, env);
  c.features.reducesParts = reducesParts;
  c.rows = rows;
  setSchedule(
      grid,
      firstMatch(strategiesOf(c.target).afterSplitting, c).value().schedule);
  if (c.target.isGPU() && c.features.work <= cheapKernel)
    fixInnerExtents(grid, env);
  if (rows)
    for (LoopOp loop : llvm::to_vector(grid.getOps<LoopOp>()))
      giveToLanes(loop, env);
}

/// Splits the kernel's long loops, and schedules all the kernels that result.
/// `reducesParts` says that its loops are over the totals of an earlier split.
void Selector::distribute(GridOp grid, bool maySplit, bool reducesParts) {
  Candidate c(grid, env);
  c.features.reducesParts = reducesParts;
  const StrategyTable &table = strategiesOf(c.target);
  if (std::optional<Match> match = firstMatch(table.beforeSplitting, c)) {
    if (!match->split)
      return setSchedule(grid, match->schedule);
    LoopOp loop = *grid.getOps<LoopOp>().begin();
    setSchedule(split(loop, *match->split, /*rows=*/false).parts,
                match->schedule);
    return distribute(grid, /*maySplit=*/false);
  }

  c.rows = prefersRows(c);
  maySplit &= canSplit(c);
  SmallVector<LoopOp> loops(grid.getOps<LoopOp>());
  size_t splits = 0;
  for (auto [loop, shape] : llvm::zip(loops, c.features.loops)) {
    std::optional<Split> parts =
        maySplit && !shape.isOrdered ? table.split(c, shape) : std::nullopt;
    if (!parts)
      continue;
    SplitKernels kernels = split(loop, *parts, c.rows);
    if (parts->lookBack)
      return finish(grid, c.rows);
    if (parts->byLastIndex) {
      normalizeSpaces(kernels.parts, env);
      select(kernels.parts);
    } else {
      finish(kernels.parts, c.rows);
    }
    if (kernels.prefixes) {
      distribute(kernels.prefixes, /*maySplit=*/false, /*reducesParts=*/true);
      return finish(grid, c.rows);
    }
    ++splits;
  }
  if (splits == 0)
    return finish(grid, c.rows, reducesParts);
  // An estimate that never shrinks must not split for ever.
  distribute(grid, !overrides.split && env.hasSample(), splits == loops.size());
}

/// Shares a CPU's updates out over parts, if they are many for their arrays.
/// Where only the run will tell, the kernel gets both forms.
bool Selector::privatize(GridOp grid) {
  bool isForced = overrides.privatized == true;
  if (array::targetOf(grid).isGPU() || overrides.privatized == false ||
      (overrides.skeleton && !isForced))
    return false;
  std::optional<UpdateCounts> counts = countPrivatizable(grid, env);
  if (!counts || (!isForced &&
                  !env.guardEstimate(le(2 * updatesPerPart, counts->updates))))
    return false;
  Expr length = isForced
                    ? forcedPartLength
                    : max(updatesPerPart, updatesPerElement * counts->elements);
  Expr gains = isForced ? 1 : le(2 * length, counts->updates);
  std::optional<bool> decided = env.decide(gains);
  if (decided == false)
    return false;
  if (!decided) {
    OpBuilder at(grid);
    auto branch = array::IfOp::create(at, grid.getLoc(), gains);
    at.createBlock(&branch.getElseRegion());
    selectAsItIs(cast<GridOp>(at.clone(*grid)));
    Block &block = branch.getThenRegion().emplaceBlock();
    grid->moveBefore(&block, block.end());
  }
  SmallVector<GridOp> merges = privatizeUpdates(
      grid, min(mostCopies, floorDiv(counts->updates, length)), env);
  finish(grid, /*rows=*/true);
  chosen.back().privatized = true;
  grid.setScheduleAttr(ScheduleAttr::get(grid.getContext(), chosen.back()));
  for (GridOp merge : merges)
    finish(merge, /*rows=*/false);
  return true;
}

void Selector::select(GridOp grid) {
  if (!privatize(grid))
    selectAsItIs(grid);
}

void Selector::selectAsItIs(GridOp grid) {
  Candidate c(grid, env);
  if (array::WhileOp loop = outlinedLoopAround(grid);
      loop && c.target.isGPU()) {
    hasGroupOfThreads |= overrides.threads == loop.getGroupSize();
    return setSchedule(grid, gpu::scheduleInGroup(c, loop.getGroupSize()));
  }
  const StrategyTable &table = strategiesOf(c.target);
  if (std::optional<Match> match = firstMatch(table.restricted, c))
    return setSchedule(grid, match->schedule);
  table.prepare(c);
  distribute(grid, /*maySplit=*/true);
}

void Selector::checkOverrides() const {
  auto require = [&](bool isTaken, const Twine &word) {
    if (isTaken)
      return;
    std::string message =
        "no kernel of this program can take the schedule '" + word.str() + "'";
    for (auto [number, schedule] : llvm::enumerate(chosen))
      message += (number == 0 ? "; they take " : ", ") + schedule.str();
    throw Error(ErrorKind::Value, message);
  };
  auto has = [&](auto field, auto value) {
    return llvm::any_of(chosen, [&](const Schedule &schedule) {
      return schedule.*field == value;
    });
  };
  auto requireNumber = [&](StringRef name, std::optional<unsigned> asked,
                           unsigned Schedule::*field) {
    if (asked)
      require(has(field, *asked), name + "=" + Twine(*asked));
  };
  if (overrides.skeleton)
    require(has(&Schedule::skeleton, *overrides.skeleton),
            skeletonNames[static_cast<size_t>(*overrides.skeleton)]);
  require(overrides.split != true || hasSplit, "split");
  require(overrides.lookBack != true || hasLookBack, "lookback");
  require(overrides.streaming != true || has(&Schedule::streaming, true),
          "streaming");
  require(overrides.buffered != true || has(&Schedule::buffered, true),
          "buffered");
  require(overrides.privatized != true || has(&Schedule::privatized, true),
          "privatized");
  require(overrides.triangle != true || has(&Schedule::triangle, true),
          "triangle");
  requireNumber("width", overrides.width, &Schedule::width);
  if (!hasGroupOfThreads)
    requireNumber("threads", overrides.threads, &Schedule::threads);
  requireNumber("steps", overrides.steps, &Schedule::steps);
  requireNumber("columns", overrides.columns, &Schedule::columns);
  requireNumber("min_blocks", overrides.minBlocks, &Schedule::minBlocks);
}

struct SelectSchedule : impl::SelectScheduleBase<SelectSchedule> {
  void run(array::ProgramOp program, ShapeEnvironment &env) override {
    const Overrides &overrides = array::overridesOf(program);
    Selector selector(overrides, env);
    for (Block *block : array::stepBlocks(program))
      for (GridOp grid : llvm::to_vector(block->getOps<GridOp>()))
        selector.select(grid);
    if (!overrides.isOptional)
      selector.checkOverrides();
  }
};

} // namespace
} // namespace arrjit::codegen
