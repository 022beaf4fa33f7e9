#include "Checks.h"

#include "Outputs.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit::fusion {
namespace {

bool canFail(Operation *op) {
  auto stopAtFailure = [](Operation *inner) {
    return isa<kernel::FaultOp, kernel::ReportOp>(inner)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return isa<MapOp>(op) && !isPinned(op) &&
         op->walk(stopAtFailure).wasInterrupted();
}

/// The last step that may compute one of the map's elements.
Operation *lastUseOf(MapOp map) {
  llvm::SetVector<Operation *> users;
  users.insert(map);
  for (size_t k = 0; k < users.size(); ++k)
    if (!isPinned(users[k]))
      users.insert_range(users[k]->getUsers());
  return *llvm::max_element(users, std::mem_fn(&Operation::isBeforeInBlock));
}

/// Whether fusion could move a report past a step that uses its record.
bool mayReportLate(MapOp map) {
  SmallVector<Value, 1> records = kernel::recordsIn(map);
  if (records.empty() || isPinned(map))
    return false;
  Operation *last = lastUseOf(map);
  return llvm::any_of(records, [&](Value record) {
    return llvm::any_of(record.getUsers(), [&](Operation *user) {
      Operation *step = map->getBlock()->findAncestorOpInBlock(*user);
      return !isa<kernel::ReportOp>(user) && step &&
             map->isBeforeInBlock(step) && !last->isBeforeInBlock(step);
    });
  });
}

/// Whether the view is a reshape, with its axes in any order.
bool isReshape(ViewOp view, ShapeEnvironment &env) {
  ArrayRef<Expr> from = shapeOf(view.getInput()), to = shapeOf(view);
  Expr rest = 0, covered = 1;
  for (auto [at, extent] : llvm::zip(view.getMap(), from))
    rest = rest * extent + at;
  // Each round takes out the index that steps over all that is covered so far.
  for (size_t round = 0; round < to.size(); ++round) {
    for (auto [axis, extent] : llvm::enumerate(to)) {
      Expr index = Expr::index(axis);
      if (rest.uses(index) && rest.coefficient(index) == covered) {
        rest = rest.replace(index, 0);
        covered = covered * extent;
      }
    }
  }
  return rest.is(0) &&
         env.guard(both(eq(covered, product(from)), le(covered, product(to))));
}

/// Whether each of the input's axes is walked from end to end by an index of
/// its own, as in a transpose, a flip, a broadcast or a part of a join.
bool walksEveryAxis(ViewOp view, ShapeEnvironment &env) {
  ArrayRef<Expr> shape = shapeOf(view);
  llvm::SmallDenseSet<unsigned> taken;
  Expr reaches = 1;
  for (auto [at, extent] : llvm::zip(view.getMap(), shapeOf(view.getInput()))) {
    if (at.indices().empty()) {
      reaches = both(reaches, le(extent, 1));
      continue;
    }
    unsigned axis = at.indices().front();
    Expr index = Expr::index(axis);
    std::optional<Expr> step = at.coefficient(index);
    if (at.indices().size() > 1 || !taken.insert(axis).second || !step ||
        !(step->is(1) || step->is(-1)))
      return false;
    Expr low = at.replace(index, 0), high = at.replace(index, shape[axis] - 1);
    if (step->is(-1))
      std::swap(low, high);
    reaches = both(reaches, both(le(low, 0), le(extent - 1, high)));
  }
  // A broadcast to no elements uses none.
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (!taken.contains(axis))
      reaches = both(reaches, lt(0, extent));
  return env.guard(reaches);
}

/// Whether all of `op`'s elements together use all those of its inputs.
bool usesWholeInputs(Operation *op, ShapeEnvironment &env) {
  if (auto view = dyn_cast<ViewOp>(op))
    return walksEveryAxis(view, env) || isReshape(view, env);
  // A join chooses along one axis, and leaves nothing out. A triangle does not.
  if (auto choose = dyn_cast<ChooseOp>(op))
    return llvm::all_of(choose.getConditions(), [](const Expr &condition) {
      return condition.indices().size() == 1;
    });
  return true;
}

void addCheck(MapOp map) {
  OpBuilder builder(map);
  auto check = MapOp::create(builder, map.getLoc(), TypeRange(), map.getShape(),
                             map.getInputs());
  IRMapping mapping;
  map.getBodyRegion().cloneInto(&check.getBodyRegion(), mapping);
  check.getBody()->getTerminator()->setOperands({});
  kernel::removeRedundancy(check);
}

} // namespace

void keepChecks(Block &block, ShapeEnvironment &env) {
  constexpr llvm::StringLiteral reason = "all of it is computed for its checks";
  for (MapOp map : block.getOps<MapOp>())
    if (mayReportLate(map))
      addTemporaries(map, reason);

  // Only what follows a map that can fail is asked about, since asking guards.
  llvm::SetVector<Operation *> affected;
  for (Operation &op : block)
    if (canFail(&op) || llvm::any_of(op.getOperands(), [&](Value input) {
          return affected.contains(input.getDefiningOp());
        }))
      affected.insert(&op);

  llvm::DenseSet<Operation *> computedWhole;
  for (Operation *op : llvm::reverse(affected)) {
    if (!isa<WriteOp>(op) && !isPinned(op) && !computedWhole.contains(op)) {
      if (!canFail(op))
        continue;
      if (!kernel::hasCountedLoop(op) || addTemporaries(op, reason).empty())
        addCheck(cast<MapOp>(op));
    }
    if (usesWholeInputs(op, env))
      for (Value input : op->getOperands())
        computedWhole.insert(input.getDefiningOp());
  }
}

} // namespace arrjit::fusion
