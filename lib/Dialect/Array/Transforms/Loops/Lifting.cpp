// A nest is lifted from the inside out. Inner loops that can be become array
// statements of the body, the scalar steps that are left become maps, and then
// every step gets the loop's axis. Each try is made on the IR itself, and
// undone if it fails.

#include "Lifting.h"

#include "CarriedMap.h"
#include "Flattening.h"
#include "Independence.h"
#include "Interchange.h"
#include "Promotion.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// The temporaries of a nest may take this much, or twice what it works on.
constexpr int64_t cpuTemporaryBytes = 1 << 26, gpuTemporaryBytes = 1 << 30;
/// An inner loop this long is worth the lanes of a CPU, or a GPU's group.
constexpr int64_t longForLanes = 16, longForGroup = 64;
/// Terms this costly are worth computing apart from the sum that takes them in
/// order.
constexpr int64_t costlyTerm = 20;

bool isUsedOutside(const Expr &carried, ForOp loop, LoopContext &context) {
  bool isUsed = false;
  context.program.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == loop)
      return WalkResult::skip();
    forEachUse(op, [&](const Expr &expr) { isUsed |= expr.uses(carried); });
    return WalkResult::advance();
  });
  return isUsed;
}

void writeWord(ImplicitLocOpBuilder &at, const Expr &value, Value cell) {
  MapOp word = makeMap(at, {}, {}, [&](ImplicitLocOpBuilder &in, ValueRange) {
    return Values{kernel::ValueOp::create(in, in.getI64Type(), value)};
  });
  WriteOp::create(at, word.getResult(0), cell, Expr(0));
}

/// Moves the carried variables into memory, like the loop's other numbers.
void demoteVariables(ForOp loop, LoopContext &context,
                     llvm::SetVector<Value> &cells, CarryRules &rules) {
  ImplicitLocOpBuilder outside = before(loop), after = outside,
                       top = before(&loop.getBody()->front()),
                       end = before(loop.getNext());
  after.setInsertionPointAfter(loop);
  for (auto [carried, initial, next] :
       llvm::zip(loop.getVariables(), loop.getInitialValues(),
                 loop.getNext().getValues())) {
    Value cell = AllocOp::create(outside, Expr(8), false,
                                 "a loop or a branch carries it");
    cells.insert(cell);
    writeWord(outside, initial == carried ? Expr(0) : initial, cell);
    FetchOp::create(top, cell, Expr(0), 8, carried.immediate(0));
    writeWord(end, next, cell);
    if (isUsedOutside(carried, loop, context))
      FetchOp::create(after, cell, Expr(0), 8, carried.immediate(0));
    else
      rules.unread.insert(cell);
  }
  loop.setVariables({});
  loop.setInitialValues({});
  loop.getNext().setValues({});
}

bool isUnreadAfter(Value cell, ForOp loop) {
  return cell.getParentBlock() == loop->getBlock() &&
         llvm::all_of(usersOf(cell), [&](Operation *user) {
           Operation *step = loop->getBlock()->findAncestorOpInBlock(*user);
           return step == loop || step->isBeforeInBlock(loop);
         });
}

/// Whether fusion might give a step's results a temporary.
bool mayBeStored(Operation *step) {
  if (auto map = dyn_cast<MapOp>(step))
    return llvm::any_of(kernel::accessesIn(map),
                        std::mem_fn(&kernel::Access::writes)) ||
           (map.getNumOperands() > 0 && !llvm::all_equal(map->getUsers()));
  return isa<ReduceOp, ScanOp>(step) || isComposite(step);
}

bool fitsMemory(llvm::iterator_range<Block::iterator> steps,
                LoopContext &context) {
  DenseSet<Operation *> own;
  llvm::SetVector<Value> buffers;
  Expr kibibytes = 0, allowed = (context.target.isGPU() ? gpuTemporaryBytes
                                                        : cpuTemporaryBytes) >>
                                10;
  for (Operation &step : steps) {
    own.insert(&step);
    for (const MemoryAccess &access : memoryAccessesIn(&step))
      if (!own.contains(access.buffer.getDefiningOp()) &&
          buffers.insert(access.buffer))
        allowed = max(allowed, floorDiv(spanOf(access.buffer), 512));
    if (auto alloc = dyn_cast<AllocOp>(step))
      kibibytes = kibibytes + floorDiv(alloc.getBytes(), 1024);
    for (Value result : mayBeStored(&step) ? step.getResults()
                                           : step.getResults().take_front(0))
      if (!result.use_empty())
        kibibytes =
            kibibytes +
            floorDiv(cappedProduct(shapeOf(result)) *
                         kernel::bytesOf(typeOf(result).getElementType()),
                     1024);
  }
  return context.isLikely(le(kibibytes, allowed));
}

class Lifter {
public:
  Lifter(LoopContext &context, const LiftOptions &options)
      : context(context), options(options) {}

  bool lift(ForOp &loop);
  bool liftAround(ForOp &loop);
  bool cutIntoStrips(ForOp &loop, int64_t strip);

private:
  /// One loop of the nest is being replaced for as long as this lives.
  class Level;
  enum class Outcome : uint8_t { Lifted, Failed, FailedForGood };

  Outcome tryToLift(ForOp loop, bool isNested, bool liftsInner,
                    bool &hasLiftedInner, std::string &note);
  bool liftInnerLoops(Block &block);
  void liftWithin(ForOp loop);
  bool leavesParallelWork(ForOp loop);
  bool batchSteps(ForOp loop, std::vector<CarriedMap> &maps);

  LoopContext &context;
  const LiftOptions &options;
  ErrorRecord *errors = nullptr;
  /// Whether a loop around this one has found updates, and may reorder floats.
  bool allowsUpdates = false, reordersUpdates = false;
};

class Lifter::Level {
public:
  Level(Lifter &lifter, ForOp &loop)
      : lifter(lifter), attempt(loop, lifter.context),
        isOutermost(!lifter.errors), location(loop.getLoc()) {
    if (isOutermost)
      lifter.errors = &errors.emplace(loop, lifter.context.pool);
  }
  Level(const Level &) = delete;
  Level &operator=(const Level &) = delete;
  ~Level() {
    if (isOutermost)
      lifter.errors = nullptr;
  }

  bool commit() {
    if (!isOutermost)
      return attempt.commit();
    if (!fitsMemory(attempt.steps(), lifter.context))
      return false;

    Operation *first = &*attempt.steps().begin();
    errors->finish(ImplicitLocOpBuilder(location, first->getBlock(),
                                        attempt.steps().end()));
    return attempt.commit();
  }

  Lifter &lifter;
  Attempt attempt;
  const bool isOutermost;

private:
  Location location;
  std::optional<ErrorRecord> errors;
};

/// Says whether there was any.
bool Lifter::liftInnerLoops(Block &block) {
  Operation *outer = block.getParentOp();
  bool any = false;
  for (ForOp inner : llvm::to_vector(block.getOps<ForOp>())) {
    // Its steps would be array steps, which can name only the counters around
    // them.
    VariableSet open = variablesSetUnder(outer);
    outer->walk([&](ForOp each) {
      if (each->isProperAncestor(inner))
        open.erase(each.getInduction());
    });
    for (const Expr &own : variablesSetUnder(inner))
      open.erase(own);
    bool isClosed =
        !usesAny(tripCount(inner), open) && !usesAny(inner.getLower(), open) &&
        llvm::none_of(*inner.getBody(),
                      [&](Operation &step) { return usesAny(&step, open); });
    if (isClosed && !isTiny(tripCount(inner)))
      any |= lift(inner) || liftAround(inner);
  }
  return any;
}

/// Lifts the outermost loops inside this one whose iterations are independent.
void Lifter::liftWithin(ForOp loop) {
  for (ForOp inner : llvm::to_vector(loop.getOps<ForOp>()))
    if (!Independence::of(inner, context).isComplete || !lift(inner))
      liftWithin(inner);
}

bool Lifter::leavesParallelWork(ForOp loop) {
  int64_t enough = context.target.isGPU() ? longForGroup : longForLanes;
  return loop.getBodyRegion()
      .walk([&](ForOp inner) {
        return context.isLikely(le(enough, tripCount(inner))) &&
                       Independence::of(inner, context).isComplete
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

bool Lifter::batchSteps(ForOp loop, std::vector<CarriedMap> &maps) {
  Batch batch(loop, context);
  for (Operation *step : llvm::to_vector(
           llvm::make_pointer_range(loop.getBody()->without_terminator()))) {
    auto owner = llvm::find_if(
        maps, [&](const CarriedMap &map) { return map.owns(step); });
    if (!(owner == maps.end()
              ? batch.add(step)
              : owner->map != step || owner->addTo(batch, context)))
      return false;
  }
  loop.erase();
  return true;
}

Lifter::Outcome Lifter::tryToLift(ForOp loop, bool isNested, bool liftsInner,
                                  bool &hasLiftedInner, std::string &note) {
  Independence ties;
  if (isNested || !options.isIndependent) {
    promoteElements(loop, context, /*mayCopy=*/!isNested && options.mayCopy);
    ties = Independence::of(loop, context, reordersUpdates);
  }
  note = ties.obstacle;
  // A CPU's thread does better to make the updates of its own iterations.
  if (!ties.obstacle.empty() || (ties.hasUpdates && isNested &&
                                 !allowsUpdates && !context.target.isGPU()))
    return Outcome::FailedForGood;
  for (const Update &update : ties.updates)
    update.convert();
  llvm::SaveAndRestore updates(allowsUpdates, allowsUpdates || ties.hasUpdates);
  llvm::SaveAndRestore reorders(reordersUpdates,
                                reordersUpdates || loop.getVouched());
  context.lifting.push_back(loop.getInduction());
  llvm::scope_exit leave([&] { context.lifting.pop_back(); });
  Expr perIteration = workOfIteration(loop, context.pool);

  hasLiftedInner = liftsInner && liftInnerLoops(*loop.getBody());
  if (options.hasAlternative && leavesParallelWork(loop))
    return Outcome::FailedForGood;
  note = "an iteration may fail after a loop that is not sure to end";
  if (errors->failsAfterOpenLoop(loop))
    return Outcome::FailedForGood;
  SmallVector<Operation *> inner;
  loop.getBodyRegion().walk([&](Operation *op) {
    if (isa<ForOp, WhileOp>(op))
      inner.push_back(op);
  });
  for (Operation *op : inner) {
    StringRef reason = StringRef(context.notes[op->getLoc()]).split(':').second;
    context.note(
        op,
        "this loop runs in order, inside each iteration of a parallel loop" +
            (reason.empty() ? "" : ":" + reason.str()));
    if (auto counted = dyn_cast<ForOp>(op))
      promoteElements(counted, context);
  }

  CarryRules rules{&context.env,
                   loop.getVouched() || optionsOf(context.program).fastmath,
                   isNested};
  for (Value cell : ties.cells)
    if (isUnreadAfter(cell, loop))
      rules.unread.insert(cell);
  demoteVariables(loop, context, ties.cells, rules);
  note = "its array statements depend on its branches, its inner loops or its "
         "data";
  if (!flattenBody(loop, context, *errors) || !errors->rankWithin(loop))
    return Outcome::Failed;
  std::optional<std::vector<CarriedMap>> maps =
      CarriedMap::find(loop, ties.cells, rules);
  note = "a number passes from each iteration to the next, and is no reduction "
         "or scan that could be reordered";
  if (!maps)
    return Outcome::Failed;
  bool keepsOrder = llvm::any_of(*maps, std::mem_fn(&CarriedMap::keepsOrder));
  note = "it accumulates floats, which keep their order without prange or "
         "fastmath";
  if (keepsOrder && !isNested &&
      !context.isWorthwhile(perIteration, costlyTerm))
    return Outcome::FailedForGood;

  std::string text = "the iterations of this loop run in parallel";
  if (keepsOrder)
    text = isNested ? "this loop is a reduction in order, inside each "
                      "iteration of a parallel loop"
                    : "the terms of this loop are computed in parallel, and "
                      "then taken in order";
  else if (!maps->empty())
    text += llvm::any_of(*maps, std::mem_fn(&CarriedMap::hasScan))
                ? ", as a scan"
                : ", as a reduction";
  else if (ties.hasUpdates)
    text += ", as a scatter";
  context.note(loop, text);
  note = "its statements have no form for many iterations at once";
  return batchSteps(loop, *maps) ? Outcome::Lifted : Outcome::Failed;
}

/// An inner loop that was lifted may be what stops the outer one, so a second
/// try leaves them all in order.
bool Lifter::lift(ForOp &loop) {
  std::string reason;
  bool isNested = errors != nullptr;
  for (bool liftsInner : {true, false}) {
    Level level(*this, loop);
    bool hasLiftedInner = false;
    std::string note;
    Outcome outcome =
        tryToLift(loop, isNested, liftsInner, hasLiftedInner, note);
    if (outcome == Outcome::Lifted) {
      if (level.commit())
        return true;
      note = "its iterations would need too much memory at once";
    }
    reason = note;
    if (outcome == Outcome::FailedForGood || !hasLiftedInner)
      break;
  }
  if (!reason.empty())
    context.note(loop, "this loop runs in order: " + reason);
  return false;
}

bool Lifter::liftAround(ForOp &loop) {
  if (!mayInterchange(loop, context))
    return false;
  Level level(*this, loop);
  Location location = loop.getLoc();
  liftWithin(loop);
  ForOp outer = interchange(loop, context, /*strip=*/1);
  if (!outer || !lift(outer))
    return false;
  context.notes[location] = "this loop runs in order, inside each of the "
                            "independent elements of its statements";
  return level.commit();
}

bool Lifter::cutIntoStrips(ForOp &loop, int64_t strip) {
  if (!mayInterchange(loop, context))
    return false;
  Level level(*this, loop);
  liftWithin(loop);
  ForOp outer = interchange(loop, context, strip);
  if (!outer || !context.isWorthwhile(tripCount(outer), 2))
    return false;
  outer.setParallel(true);
  context.note(loop, "this loop runs in order, inside each of the independent "
                     "strips of its statements");
  return level.commit();
}

} // namespace

bool cutIntoStrips(ForOp &loop, LoopContext &context, int64_t strip) {
  LiftOptions options;
  return Lifter(context, options).cutIntoStrips(loop, strip);
}

bool liftLoop(ForOp &loop, LoopContext &context, const LiftOptions &options) {
  return Lifter(context, options).lift(loop);
}

bool liftAround(ForOp &loop, LoopContext &context) {
  LiftOptions options;
  return Lifter(context, options).liftAround(loop);
}

} // namespace arrjit::array::loops
