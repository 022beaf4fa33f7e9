#include "arrjit/Dialect/Kernel/Analysis/LoopCosts.h"

#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Dialect/Kernel/Analysis/Accesses.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::kernel {
namespace {

/// For an extent that comes from data, and for a loop with no counter.
constexpr int64_t guessedExtent = 32, guessedTrips = 1024;

Expr saturate(const Expr &count) {
  return min(max(count, 0), LoopCosts::saturated);
}

/// The first op of each loop's body in a kernel, and of its own, with the cost
/// of all that runs as often.
llvm::MapVector<Operation *, int64_t> costsByLoop(GridOp grid) {
  llvm::MapVector<Operation *, int64_t> costs;
  grid.getBodyRegion().walk([&](Operation *op) {
    Operation *loop = loopAround(op);
    costs[&(loop ? loop : grid)->getRegion(0).front().front()] += costOf(op);
  });
  return costs;
}

} // namespace

std::optional<Expr> LoopCosts::boundOf(const Expr &count) {
  if (!count.isHost())
    return std::nullopt;
  if (!own.occurIn(count))
    return count;
  return env.upperBound(count, own.first);
}

std::optional<Expr> LoopCosts::knownValueOf(Expr count, Operation *op) {
  if (which == Case::Worst)
    return boundOf(count);
  for (auto loop = op->getParentOfType<WhileOp>();
       loop && scope->isAncestor(loop); loop = loop->getParentOfType<WhileOp>())
    if (std::optional<Counter> counter = counterOf(loop))
      count = count.replace(counter->variable,
                            floorDiv(counter->first + counter->limit, 2));
  return count.isHost() && !own.occurIn(count) ? std::optional(count)
                                               : std::nullopt;
}

Expr LoopCosts::valueOf(const Expr &count, Operation *op) {
  if (std::optional<Expr> known = knownValueOf(count, op))
    return saturate(*known);
  if (which == Case::Worst)
    return saturated;
  std::optional<Expr> bound = boundOf(count);
  if (!bound)
    return guessedExtent;
  // The iterations around it often share one array out, as ragged rows do.
  Expr share = *bound;
  for (auto loop = op->getParentOfType<WhileOp>();
       loop && scope->isAncestor(loop); loop = loop->getParentOfType<WhileOp>())
    share = floorDiv(share, max(1, knownTripsOf(loop).value_or(1)));
  return saturate(min(*bound, max(share, guessedExtent)));
}

std::optional<Expr> LoopCosts::knownTripsOf(WhileOp loop) {
  std::optional<Counter> counter = counterOf(loop);
  std::optional<Expr> trips =
      counter ? knownValueOf(counter->trips(), loop) : std::nullopt;
  return trips ? std::optional(saturate(*trips)) : std::nullopt;
}

Expr LoopCosts::tripsOf(WhileOp loop) {
  if (std::optional<Counter> counter = counterOf(loop))
    return valueOf(counter->trips(), loop);
  return which == Case::Worst ? saturated : guessedTrips;
}

Expr LoopCosts::elementsOf(GridOp grid) {
  Expr most = 1;
  for (auto [op, cost] : costsByLoop(grid))
    if (!op->getParentOfType<scf::ForOp>())
      most = max(most, valueOf(executionsOf(op), grid));
  return most;
}

Expr LoopCosts::workOf(GridOp grid) {
  Expr work = 0;
  for (auto [op, cost] : costsByLoop(grid))
    work = work + valueOf(executionsOf(op), grid) * cost;
  return min(work, saturated);
}

Expr LoopCosts::ofBlock(Block &block, Price price) {
  Expr total = 0;
  for (Operation &op : block) {
    if (auto loop = dyn_cast<WhileOp>(op))
      total = total + ofLoop(loop, price);
    else if (auto branch = dyn_cast<IfOp>(op))
      total = total + max(ofBlock(branch.getThenRegion().front(), price),
                          ofBlock(branch.getElseRegion().front(), price));
    else
      total = total + price(&op);
  }
  return min(total, saturated);
}

LoopChooser::LoopChooser(ProgramOp program, ShapeEnvironment &guarded)
    : unguarded(optionsOf(program).isOnlyVariant ? std::optional(guarded)
                                                 : std::nullopt),
      overrides(overridesOf(program)), env(unguarded ? *unguarded : guarded),
      typical(program, LoopCosts::Case::Typical, env),
      worst(program, LoopCosts::Case::Worst, env) {}

} // namespace arrjit::kernel
