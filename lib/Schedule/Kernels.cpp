// Applies the Chooser's decisions to the IR.

#include "Rewrites.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace arrjit::kernel;
using namespace arrjit::scheduling;

namespace arrjit {
namespace {

constexpr llvm::StringLiteral scheduleAttrName = "schedule";
/// A kernel with no more work than this can have a loop written out.
constexpr int64_t cheapKernel = 64;

void setSchedule(GridOp grid, const Schedule &schedule) {
  grid->setAttr(scheduleAttrName,
                StringAttr::get(grid.getContext(), schedule.str()));
}

/// Turns the grid into a loop inside a grid of one point.
void serialise(GridOp grid) {
  sinkAxes(grid, 0);
  setSchedule(grid, {Skeleton::Serial});
}

bool hasUpdate(GridOp grid) {
  return llvm::any_of(accessesIn(grid),
                      [](const Access &a) { return isa<UpdateOp>(a.op); });
}

/// Makes the last axis but one the one along which most loads are transposed.
void orderForTiles(GridOp grid) {
  Space original = Space::of(grid), best = original;
  size_t most = transposedLoads(grid).size();
  for (size_t k = 0; k + 2 < original.size(); ++k) {
    Space trial = original;
    trial.erase(k);
    trial.insert(trial.size() - 1, original.indices[k], original.extents[k]);
    trial.setOn(grid);
    if (size_t count = transposedLoads(grid).size(); count > most) {
      most = count;
      best = trial;
    }
  }
  best.setOn(grid);
}

bool foldsFloats(LoopOp loop) {
  auto hasFloat = [](Operation *op) {
    return llvm::any_of(op->getResultTypes(), llvm::IsaPred<FloatType>);
  };
  return hasFloat(loop) ||
         llvm::any_of(loop.getBody()->getOps<ScanOp>(), hasFloat);
}

/// Gives the loop to the lanes, unless it has so few terms that their order is
/// promised. If only the run will tell, it gets both forms.
void giveToLanes(LoopOp loop, ShapeEnvironment &env) {
  auto part = loop->getAttrOfType<ExprListAttr>(partAttrName);
  Expr isLong = le(minTermsInAnyOrder,
                   part ? part.getValue().back() : product(loop.getExtents()));
  std::optional<bool> decided = foldsFloats(loop) ? env.decide(isLong) : true;
  OpBuilder builder(loop);
  if (!decided) {
    Location loc = loop.getLoc();
    auto branch = scf::IfOp::create(
        builder, loc, loop.getResultTypes(),
        ValueOp::create(builder, loc, builder.getI1Type(), isLong),
        /*addThenBlock=*/true, /*addElseBlock=*/true);
    loop.replaceAllUsesWith(branch.getResults());
    builder.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(builder, loc, builder.clone(*loop)->getResults());
    builder.setInsertionPointToEnd(branch.thenBlock());
    loop->moveBefore(scf::YieldOp::create(builder, loc, loop.getResults()));
  }
  if (decided != false)
    loop->setAttr(lanesAttrName, builder.getUnitAttr());
}

/// Whether the kernel does little but call functions that take one element at
/// a time, so that packing vectors around them would cost more than it gains.
bool isMostlyCalls(GridOp grid) {
  constexpr int64_t littleWork = 14;
  int64_t imported = 0, work = 0;
  grid.getBodyRegion().walk([&](Operation *op) {
    if (auto call = dyn_cast<CallOp>(op); call && call.getImported())
      ++imported;
    else
      work += costOf(op);
  });
  return imported > 0 && work <= littleWork * imported &&
         grid.getOps<LoopOp>().empty();
}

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
      loop->setAttr(unrolledAttrName, UnitAttr::get(grid.getContext()));
    }
  });
}

class Scheduler {
public:
  Scheduler(ShapeEnvironment &env, const TargetInfo &target,
            const Forced &forced)
      : env(env), target(target), forced(forced), chooser(target, env, forced) {
  }

  void schedule(GridOp grid);

private:
  void distribute(GridOp grid, bool maySplit, bool foldsParts = false);
  void finish(GridOp grid, bool rows, bool foldsParts = false);
  bool tileProduct(GridOp grid);
  bool scheduleCalls(GridOp grid);
  void orderForColumns(GridOp grid);

  ShapeEnvironment &env;
  const TargetInfo &target;
  const Forced &forced;
  Chooser chooser;
};

void Scheduler::finish(GridOp grid, bool rows, bool foldsParts) {
  Profile profile = profileOf(grid, target, env);
  profile.foldsParts = foldsParts;
  setSchedule(grid, chooser.schedule(profile, rows));
  if (target.isGPU() && profile.work <= cheapKernel)
    fixInnerExtents(grid, env);
  if (rows)
    for (LoopOp loop : llvm::to_vector(grid.getOps<LoopOp>()))
      giveToLanes(loop, env);
}

bool Scheduler::tileProduct(GridOp grid) {
  std::optional<ProductChoice> choice = chooseProduct(grid, chooser);
  if (!choice)
    return false;
  if (!choice->split) {
    setSchedule(grid, choice->schedule);
    return true;
  }
  LoopOp loop = *grid.getOps<LoopOp>().begin();
  setSchedule(splitLoop(loop, *choice->split, /*rows=*/false, env).parts,
              choice->schedule);
  distribute(grid, /*maySplit=*/false);
  return true;
}

void Scheduler::distribute(GridOp grid, bool maySplit, bool foldsParts) {
  Profile profile = profileOf(grid, target, env);
  profile.foldsParts = foldsParts;
  if (chooser.isSerial(profile))
    return serialise(grid);
  if (!profile.hasUpdate && tileProduct(grid))
    return;
  if (std::optional<Schedule> staged = stageRows(grid, profile, chooser, env))
    return setSchedule(grid, *staged);
  if (std::optional<Schedule> patches = chooser.forPatches(profile);
      patches && unrollRows(grid, patches->steps, env))
    return setSchedule(grid, *patches);
  bool rows = chooser.prefersRows(profile);

  // Splitting a row's reductions is no help while one thread still writes it.
  SmallVector<LoopOp> loops(grid.getOps<LoopOp>());
  bool isOneScan = loops.size() == 1 && profile.loops.front().scans;
  maySplit &= (rows || !profile.grid.empty()) &&
              (isOneScan || llvm::all_of(profile.loops, [](auto &loop) {
                 return loop.reduces;
               }));
  // An estimate that never shrinks must not split for ever.
  bool mayRepeat = !forced.split && env.hasSample();
  size_t splits = 0;
  for (auto [loop, shape] : llvm::zip(loops, profile.loops)) {
    std::optional<Split> split =
        maySplit ? chooser.split(profile, shape, rows) : std::nullopt;
    if (!split)
      continue;
    SplitKernels kernels = splitLoop(loop, *split, rows, env);
    if (split->carried)
      return finish(grid, rows);
    if (split->byLastIndex)
      schedule(kernels.parts);
    else
      finish(kernels.parts, rows);
    if (kernels.carries) {
      distribute(kernels.carries, /*maySplit=*/false, /*foldsParts=*/true);
      return finish(grid, rows);
    }
    ++splits;
  }
  if (splits > 0)
    return distribute(grid, mayRepeat, splits == loops.size());
  finish(grid, rows, foldsParts);
}

/// Gives each thread one element at a time, if the kernel's calls want that.
bool Scheduler::scheduleCalls(GridOp grid) {
  SmallVector<CallOp> calls = callsIn(grid);
  if (llvm::none_of(calls, std::mem_fn(&CallOp::isPinned)) &&
      (target.isGPU() || forced.width || forced.skeleton ||
       !isMostlyCalls(grid)))
    return false;
  removeRedundancy(grid);
  if (llvm::any_of(calls, [](CallOp call) { return call.getOrdered(); }) ||
      hasUpdate(grid)) {
    serialise(grid);
    return true;
  }
  collapseSpace(grid);
  orderSpace(grid);
  setSchedule(grid, {target.isGPU() && !runsOnHost(grid) ? Skeleton::Spread
                                                         : Skeleton::Map});
  return true;
}

/// Puts a lone fold's dense axis last after all, however tiny it is, if its
/// runs will become columns.
void Scheduler::orderForColumns(GridOp grid) {
  SmallVector<LoopOp> loops(grid.getOps<LoopOp>());
  if (loops.size() != 1 || loops.front().getNumResults() == 0)
    return;
  LoopOp loop = loops.front();
  Space space = Space::of(loop);
  for (size_t k = 0; k + 1 < space.size(); ++k) {
    Expr index = space.indices[k], extent = space.extents[k];
    if (laneCost(loop, index) >= laneCost(loop, space.indices.back()) ||
        !chooser.foldsRunsAsColumns(extent, product(space.extents),
                                    product(grid.getExtents())))
      continue;
    space.erase(k);
    space.insert(space.size(), index, extent);
    loop->setAttr(reorderedAttrName, UnitAttr::get(grid.getContext()));
    return space.setOn(loop);
  }
}

void Scheduler::schedule(GridOp grid) {
  if (scheduleCalls(grid))
    return;
  if (!target.isGPU()) {
    divideAxes(grid, env);
    // Updates are made in C order, so the axes must keep theirs.
    if (hasUpdate(grid)) {
      mergeLoops(grid);
      removeRedundancy(grid);
      return serialise(grid);
    }
    collapseSpace(grid);
    fixTinyAxis(grid, env);
    unrollChannels(grid);
  }
  mergeLoops(grid);
  removeRedundancy(grid);
  grid->walk([](Operation *op) {
    if (isa<GridOp, LoopOp>(op)) {
      collapseSpace(op);
      orderSpace(op);
    }
  });
  orderForTiles(grid);
  orderForColumns(grid);
  if (chooser.loopsOverLastAxis(profileOf(grid, target, env)))
    sinkAxes(grid, grid.getIndices().size() - 1);
  distribute(grid, /*maySplit=*/true);
}

} // namespace

void scheduleKernels(array::ProgramOp program, ShapeEnvironment &env,
                     const TargetInfo &target, const Forced &forced) {
  Scheduler scheduler(env, target, forced);
  for (Block *block : array::stepBlocks(program))
    for (GridOp grid : llvm::to_vector(block->getOps<GridOp>()))
      scheduler.schedule(grid);
  if (!target.isGPU() || !forced.strided.value_or(false))
    return;
  program.walk([](GridOp grid) {
    if (runsOnHost(grid))
      return;
    Schedule schedule = scheduleOf(grid);
    schedule.strided = true;
    setSchedule(grid, schedule);
  });
}

Schedule scheduleOf(GridOp grid) {
  auto text = grid->getAttrOfType<StringAttr>(scheduleAttrName);
  if (!text)
    throw Error(ErrorKind::Internal, "a kernel has no schedule");
  return Schedule::parse(text.getValue());
}

} // namespace arrjit
