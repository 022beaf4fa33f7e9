// Chooses, from the outside in, how each loop runs.

#include "Independence.h"
#include "Lifting.h"
#include "Promotion.h"
#include "Restructuring.h"
#include "arrjit/Dialect/Array/Transforms/Passes.h"
#include "arrjit/Dialect/Array/Transforms/Rewrites.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace arrjit::array {

#define GEN_PASS_DEF_PARALLELIZELOOPS
#include "arrjit/Dialect/Array/Transforms/Passes.h.inc"

namespace loops {
namespace {

/// A CPU does less work than this in place faster than it calls a kernel. A
/// GPU's one thread is far slower.
constexpr int64_t leastCPUWork = 2048, leastGPUWork = 64;
/// A statement this long fills a CPU's vectors by itself, and what it leaves
/// for the next one is then still in the cache.
constexpr int64_t longStatement = 64;
/// The elements of a statement in one of a CPU's strips, and the work of a loop
/// that is worth cutting into them.
constexpr int64_t cpuStrip = 512, leastStripWork = 1 << 18;
/// The work that repays waking a CPU's threads, and an iteration's that repays
/// a copy.
constexpr int64_t leastThreadWork = 1 << 15, costlyIteration = 32;
/// The iterations of a parallel loop that keep a CPU or a GPU busy.
constexpr int64_t enoughTasks = 64, enoughGroups = 1 << 14;
/// The passes over a body are not all linear in its size.
constexpr int64_t largestBody = 4000;

constexpr const char *tooSmall =
    "this loop runs in order: it has too little work to share";

/// Whether each iteration stores to the same places, as a sum of arrays does.
bool accumulates(ForOp loop) {
  return llvm::all_of(memoryAccessesIn(loop), [&](const MemoryAccess &access) {
    return !access.writes || !access.offset.uses(loop.getInduction());
  });
}

/// Whether a CPU's threads do best to take whole iterations as they are.
bool hasLongStatements(ForOp loop, LoopContext &context) {
  Expr longest = 0;
  bool gainsFromAxis = false;
  loop.walk([&](Operation *op) {
    // Many products with one matrix are a product of matrices.
    if (auto contract = dyn_cast<ContractOp>(op))
      gainsFromAxis |= contract.getProductShape().size() > 1;
    else
      gainsFromAxis |= isComposite(op);
    // So may be the sums that an inner loop makes of them.
    if (auto inner = dyn_cast<ForOp>(op); inner && inner != loop)
      gainsFromAxis |= accumulates(inner);
    if (auto read = dyn_cast<ReadOp>(op))
      longest = max(longest, cappedProduct(shapeOf(read)));
  });
  return !gainsFromAxis && context.isLikely(le(longStatement, longest));
}

/// The loop that is all of a nest's body, if its iterations are independent too
/// and could not be lifted, and the device needs more than the nest has.
ForOp nextToCoalesce(ArrayRef<ForOp> nest, LoopContext &context) {
  Block &body = *ForOp(nest.back()).getBody();
  auto inner = body.getOperations().size() == 2 ? dyn_cast<ForOp>(body.front())
                                                : nullptr;
  if (!inner || !inner.getLower().is(0) ||
      !ForOp(nest.front()).getLower().is(0) ||
      usesAny(inner.getUpper(), variablesSetUnder(nest.front())))
    return nullptr;
  ExprList counts;
  for (ForOp each : nest)
    counts.push_back(each.getUpper());
  bool hasArrays =
      llvm::any_of(memoryAccessesIn(inner), [](const MemoryAccess &access) {
        return !isTiny(access.shape);
      });
  int64_t enough = context.target.isGPU() ? enoughGroups : enoughTasks;
  if (!hasArrays || !context.isLikely(lt(cappedProduct(counts), enough)) ||
      !context.env.guard(lt(inner.getUpper(), INT32_MAX)) ||
      !context.env.guard(lt(cappedProduct(counts), INT32_MAX)))
    return nullptr;
  return Independence::of(inner, context).isComplete ? inner : nullptr;
}

/// Gives one loop over all the iterations of a nest. Each of the old loops then
/// has a single one, and so its counter keeps its range.
ForOp coalesce(MutableArrayRef<ForOp> nest, VariablePool &pool) {
  if (nest.size() == 1)
    return nest.front();
  Expr count = 1;
  for (ForOp each : nest)
    count = count * extentOf(each, pool.env);
  ImplicitLocOpBuilder at = before(nest.front());
  ForOp all = makeLoop(at, pool.makeCounter(count), count);
  nest.front()->moveBefore(all.getNext());
  Expr rest = all.getInduction();
  for (ForOp each : llvm::reverse(nest)) {
    Expr length = each.getUpper(),
         own = each == nest.front() ? rest : mod(rest, length);
    rest = floorDiv(rest, length);
    each.setLower(own);
    each.setUpper(own + 1);
  }
  return all;
}

/// Whether the first and the last iterations of a nest pass those of its checks
/// that need only counters and arguments.
Expr passesAtEnds(ForOp loop) {
  VariableSet unknown = variablesSetUnder(loop);
  unknown.erase(loop.getInduction());
  Expr passes = 1;
  for (Operation &step : *loop.getBody()) {
    Expr own = 1;
    if (auto check = dyn_cast<CheckOp>(step))
      own = ne(check.getCondition(), 0);
    else if (auto inner = dyn_cast<ForOp>(step))
      own = passesAtEnds(inner);
    if (!usesAny(own, unknown))
      passes = both(passes, own);
  }
  const Expr &counter = loop.getInduction(), &lower = loop.getLower(),
             &upper = loop.getUpper();
  return loop.getCondition() || loop.getStep() != 1
             ? 1
             : either(le(upper, lower),
                      both(passes.replace(counter, lower),
                           passes.replace(counter, upper - 1)));
}

class Planner {
public:
  explicit Planner(LoopContext &context)
      : context(context), overrides(context.overrides) {}

  void visit(Block &block);
  void checkOverrides() const;

private:
  void visit(ForOp loop, bool mayDistribute = true);
  bool runInParallel(ForOp &loop, const Independence &ties);
  bool restructure(ForOp &loop, bool mayDistribute);

  LoopContext &context;
  const kernel::Overrides &overrides;
  bool isInsideParallel = false;
  bool hasLifted = false, hasMarked = false, hasWavefront = false;
};

bool Planner::runInParallel(ForOp &loop, const Independence &ties) {
  bool mayMark = ties.isComplete && !isInsideParallel;
  bool prefersMark = overrides.lift ? !*overrides.lift
                                    : mayMark && !context.target.isGPU() &&
                                          hasLongStatements(loop, context);
  // On a CPU, the copy costs as much as a light loop.
  bool mayCopy = !ties.obstacle.empty() &&
                 (context.target.isGPU() ||
                  context.isWorthwhile(workOfIteration(loop, context.pool),
                                       costlyIteration));
  if (!prefersMark &&
      liftLoop(loop, context, {mayMark && !overrides.lift, mayCopy}))
    return hasLifted = true;
  if (!mayMark ||
      !(context.target.isGPU() ||
        context.isWorthwhile(workOf(loop, context.pool), leastThreadWork))) {
    if (mayMark)
      context.note(loop, tooSmall);
    return false;
  }
  SmallVector<ForOp> nest = {loop};
  while (ForOp inner = nextToCoalesce(nest, context))
    nest.push_back(inner);
  for (ForOp each : nest)
    context.note(each, "the iterations of this loop are independent");
  coalesce(nest, context.pool).setParallel(hasMarked = true);
  llvm::SaveAndRestore inside(isInsideParallel, true);
  visit(*nest.back().getBody());
  return true;
}

bool Planner::restructure(ForOp &loop, bool mayDistribute) {
  // A CPU reads whole rows faster than it walks down a column.
  bool wantsElements =
      overrides.lift.value_or(context.target.isGPU() || accumulates(loop));
  if (wantsElements && liftAround(loop, context))
    return hasLifted = true;
  if (!isInsideParallel && runAsWavefront(loop, context))
    return hasWavefront = true;
  if (!isInsideParallel &&
      (!context.target.isGPU() || overrides.lift == false) &&
      context.isWorthwhile(workOf(loop, context.pool), leastStripWork) &&
      cutIntoStrips(loop, context,
                    std::max(overrides.tile.value_or(cpuStrip), 2U)))
    return hasMarked = true;
  SmallVector<ForOp> pieces =
      mayDistribute ? distribute(loop, context) : SmallVector<ForOp>();
  for (ForOp piece : pieces)
    visit(piece, /*mayDistribute=*/false);
  return !pieces.empty();
}

void Planner::visit(ForOp loop, bool mayDistribute) {
  int64_t size = 0;
  loop.walk([&](Operation *) { ++size; });
  bool isLarge = overrides.wavefront == true ||
                 context.isWorthwhile(workOf(loop, context.pool),
                                      context.target.isGPU() ? leastGPUWork
                                                             : leastCPUWork);
  if (!isLarge) {
    loop.walk([&](ForOp each) { context.note(each, tooSmall); });
    return;
  }
  // In order, it makes just the stores that Python does, and ends at the error.
  if (Expr passes = passesAtEnds(loop);
      !passes.hasVariables() && context.env.decide(passes) == false) {
    context.note(loop, "this loop runs in order: it will fail");
    return;
  }
  if (size > largestBody) {
    context.note(loop,
                 "this loop runs in order: its body is too long to analyse");
    return visit(*loop.getBody());
  }
  Independence ties = Independence::of(loop, context);
  if (!ties.obstacle.empty())
    context.note(loop, "this loop runs in order: " + ties.obstacle);
  if (!runInParallel(loop, ties) &&
      (ties.isComplete || !restructure(loop, mayDistribute)))
    visit(*loop.getBody());
}

void Planner::visit(Block &block) {
  auto isControl = [](Operation *op) { return isa<ForOp, WhileOp, IfOp>(op); };
  for (Operation *op :
       llvm::filter_to_vector(llvm::make_pointer_range(block), isControl)) {
    if (auto loop = dyn_cast<ForOp>(op)) {
      if (!loop.getParallel())
        visit(loop);
      continue;
    }
    if (isa<WhileOp>(op))
      context.note(op, "this loop runs in order: only its last iteration tells "
                       "when it ends");
    for (Region &region : op->getRegions())
      visit(region.front());
  }
}

void Planner::checkOverrides() const {
  if (overrides.parallel == true && !hasLifted && !hasMarked && !hasWavefront)
    refuseOverride(context.program, "loop", "parallel");
  if (overrides.lift == true && !hasLifted)
    refuseOverride(context.program, "loop", "lift");
  if (overrides.wavefront == true && !hasWavefront)
    refuseOverride(context.program, "loop", "wavefront");
}

} // namespace
} // namespace loops

namespace {

struct ParallelizeLoops : impl::ParallelizeLoopsBase<ParallelizeLoops> {
  void run(ProgramOp program, ShapeEnvironment &env) override {
    const kernel::Overrides &overrides = overridesOf(program);
    bool hasLoops = llvm::any_of(stepBlocks(program), [](Block *block) {
      return isa<ForOp, WhileOp>(block->getParentOp());
    });
    if (overrides.parallel == false ||
        (!hasLoops && !overrides.parallel && !overrides.lift &&
         !overrides.wavefront))
      return;
    VariablePool pool(env, unusedVariable(program, env));
    loops::LoopContext context(program, pool);
    loops::privatizeArrays(context);
    loops::Planner planner(context);
    planner.visit(*program.getBody());
    planner.checkOverrides();
    auto notes = context.notes.takeVector();
    std::ranges::sort(notes, {}, [](const auto &note) {
      return std::pair(kernel::sourceLocation(note.first).line, note.second);
    });
    for (auto &[location, text] : notes)
      addRemark(program, {std::move(text), kernel::sourceLocation(location)});
    renumberVariables(program, env);
  }
};

} // namespace
} // namespace arrjit::array
