#include "Promotion.h"

#include "Independence.h"
#include "Scalarizer.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

ArrayType typeOfAccess(Operation *op) {
  return typeOf(isa<ReadOp>(op) ? op->getResult(0) : op->getOperand(0));
}

bool isPlain(const MemoryAccess &access) {
  return isa<ReadOp, WriteOp, FetchOp>(access.op) &&
         !access.op->hasAttr("swapped") && access.subscripts &&
         isTiny(access.shape);
}

/// Whether `other` is an access of the same elements as `store`, at `offset`.
bool isAt(const MemoryAccess &other, const MemoryAccess &store,
          const Expr &offset) {
  return isPlain(other) && other.buffer == store.buffer &&
         other.offset == offset && other.bytes == store.bytes &&
         other.shape == store.shape &&
         (isa<FetchOp>(other.op) ||
          typeOfAccess(other.op) == typeOfAccess(store.op));
}

/// The registers that stand for the elements of a store.
struct Cell {
  Cell(ImplicitLocOpBuilder at, const MemoryAccess &store,
       const MemoryAccess &first)
      : type(typeOfAccess(store.op)) {
    for (auto [axis, extent] : llvm::enumerate(store.shape))
      offset = offset * extent +
               (extent.is(1) ? Expr(0) : store.bytes * Expr::index(axis));
    buffer = AllocOp::create(at, store.bytes * product(store.shape), false,
                             "a loop or a branch carries it");
    auto initial = ReadOp::create(at, type, first.buffer, first.offset);
    first.subscripts->setOn(initial);
    WriteOp::create(at, initial, buffer, offset);
  }

  void redirect(Operation *op) const {
    kernel::Subscripts::removeFrom(op);
    op->setOperand(isa<WriteOp>(op), buffer);
    op->setAttr("offset", kernel::ExprAttr::get(op->getContext(), offset));
  }

  ArrayType type;
  Value buffer;
  Expr offset;
};

class Promoter {
public:
  Promoter(ForOp loop, LoopContext &context)
      : loop(loop), context(context), test(loop, context.pool) {}

  /// Says whether it has changed an access.
  bool promoteOne();
  void copyOverwritten();

private:
  bool mayWriteBack(const MemoryAccess &store);
  bool keepInvariant(const MemoryAccess &store);
  bool forwardToNext(const MemoryAccess &store);

  ForOp loop;
  LoopContext &context;
  DependenceTest test;
  std::vector<MemoryAccess> accesses;
};

/// The element is stored after the loop even if the loop stored nothing. That
/// must not undo what another iteration of a parallel loop around it stores.
bool Promoter::mayWriteBack(const MemoryAccess &store) {
  if (store.op->getParentOp() == loop && !loop.getCondition() &&
      context.env.guard(lt(0, tripCount(loop))))
    return true;
  for (auto outer = loop->getParentOfType<ForOp>();
       outer && !outer->isAncestor(store.buffer.getDefiningOp());
       outer = outer->getParentOfType<ForOp>()) {
    const Expr &counter = outer.getInduction();
    if (!outer.getParallel() && !llvm::is_contained(context.lifting, counter))
      continue;
    VariableSet changing = variablesSetUnder(outer);
    auto isOwn = [&](const Expr &subscript) {
      int64_t step =
          subscript.coefficient(counter).value_or(0).constant().value_or(0);
      return step != 0 && !usesAny(subscript - step * counter, changing);
    };
    if (llvm::none_of(store.subscripts->exprs, isOwn))
      return false;
  }
  return true;
}

bool Promoter::keepInvariant(const MemoryAccess &store) {
  auto isInvariant = [&](const Expr &expr) {
    return !test.varies(expr.at(ExprList(store.shape.size())));
  };
  if (!llvm::all_of(store.subscripts->exprs, isInvariant) ||
      !isInvariant(store.offset) || !isAlwaysInRange(store, context.pool) ||
      !hasDistinctElements(store, context.env) || !mayWriteBack(store))
    return false;
  SmallVector<Operation *> group;
  for (const MemoryAccess &other : accesses) {
    if (isAt(other, store, store.offset))
      group.push_back(other.op);
    else if (test.mayMeet(store, other))
      return false;
  }
  Cell cell(before(loop), store, store);
  ImplicitLocOpBuilder after = before(store.op);
  after.setInsertionPointAfter(loop);
  Value last = ReadOp::create(after, cell.type, cell.buffer, cell.offset);
  store.subscripts->setOn(
      WriteOp::create(after, last, store.buffer, store.offset));
  for (Operation *op : group)
    cell.redirect(op);
  return true;
}

/// Predictive commoning, for the buffer's only store.
bool Promoter::forwardToNext(const MemoryAccess &store) {
  Expr counter = loop.getInduction();
  VariableSet others = variablesSetUnder(loop);
  others.erase(counter);
  Expr previous = store.offset.replace(counter, counter - 1);
  if (store.op->getParentOp() != loop || previous == store.offset ||
      usesAny(store.op, others) || !hasDistinctElements(store, context.env))
    return false;
  SmallVector<Operation *> loads;
  for (const MemoryAccess &other : accesses) {
    if (other.op == store.op ||
        overlapOf(other.buffer, store.buffer, context.env) == Overlap::None)
      continue;
    if (other.writes)
      return false;
    if (isAt(other, store, previous) &&
        loop.getBody()->findAncestorOpInBlock(*other.op)->isBeforeInBlock(
            store.op))
      loads.push_back(other.op);
  }
  MemoryAccess first = store;
  for (Expr &subscript : first.subscripts->exprs)
    subscript = subscript.replace(counter, loop.getLower() - 1);
  first.offset = first.subscripts->offset();
  if (loads.empty() ||
      first.offset != previous.replace(counter, loop.getLower()) ||
      !isAlwaysInRange(first, context.pool))
    return false;
  Cell cell(before(loop), store, first);
  ImplicitLocOpBuilder at = before(store.op);
  WriteOp::create(at, store.op->getOperand(0), cell.buffer, cell.offset);
  for (Operation *op : loads)
    cell.redirect(op);
  return true;
}

bool Promoter::promoteOne() {
  accesses = contestedAccesses(loop, context.env)
                 .value_or(std::vector<MemoryAccess>());
  return llvm::any_of(accesses, [&](const MemoryAccess &store) {
    return store.writes && isPlain(store) &&
           !loop->isAncestor(store.buffer.getDefiningOp()) &&
           !fitsRegisters(store.buffer, loop.getOperation()) &&
           (keepInvariant(store) || forwardToNext(store));
  });
}

/// Gives a copy from before the loop to the loads that only later iterations
/// overwrite, as in `a[i] = a[i + 1]`.
void Promoter::copyOverwritten() {
  Expr counter = loop.getInduction();
  DenseMap<std::pair<Value, Attribute>, Value> copies;
  auto isFirst = [&](Operation *a, Operation *b) {
    return loop.getBody()->findAncestorOpInBlock(*a)->isBeforeInBlock(
        loop.getBody()->findAncestorOpInBlock(*b));
  };
  for (const MemoryAccess &load : accesses) {
    if (!isa<ReadOp>(load.op) || load.op->hasAttr("swapped") ||
        !load.subscripts || test.isPrivate(load.buffer) ||
        loop->isAncestor(load.buffer.getDefiningOp()) ||
        fitsRegisters(load.buffer, loop.getOperation()))
      continue;
    const kernel::Layout &layout = load.subscripts->layout.getValue();
    auto stores =
        llvm::make_filter_range(accesses, std::mem_fn(&MemoryAccess::writes));
    if (test.varies(layout.offset.at(layout.shape)) ||
        test.varies(sum(layout.shape)) ||
        llvm::none_of(stores,
                      [&](const MemoryAccess &store) {
                        return test.mayMeetLater(load, store);
                      }) ||
        llvm::any_of(stores,
                     [&](const MemoryAccess &store) {
                       return test.mayMeetLater(store, load) ||
                              (!isFirst(load.op, store.op) &&
                               test.mayMeet(store, load,
                                            DependenceTest::Bounds{
                                                counter, counter, counter}));
                     }) ||
        // A short loop over a large array would spend its time on the copy.
        !context.isWorthwhile(
            4 * workOf(loop, context.pool) - cappedProduct(layout.shape), 0))
      continue;
    auto read = cast<ReadOp>(load.op);
    kernel::Layout dense{layout.shape, 0};
    for (auto [axis, extent] : llvm::enumerate(layout.shape))
      dense.offset = dense.offset * extent + load.bytes * Expr::index(axis);
    Type type = read.getType().getElementType();
    Value &copy = copies[{
        load.buffer, ArrayAttr::get(type.getContext(), {load.subscripts->layout,
                                                        TypeAttr::get(type)})}];
    if (!copy) {
      ImplicitLocOpBuilder at = before(loop);
      copy = AllocOp::create(at, load.bytes * product(layout.shape), false,
                             "a parallel loop overwrites what it reads");
      WriteOp::create(at,
                      ReadOp::create(at, ArrayType::get(type, layout.shape),
                                     load.buffer, layout.offset),
                      copy, dense.offset);
    }
    read.getBufferMutable().assign(copy);
    kernel::Subscripts{kernel::LayoutAttr::get(type.getContext(), dense),
                       load.subscripts->exprs}
        .setOn(read);
  }
}

/// Whether a step writes all of an array with this layout, and reads none of
/// it.
bool fills(Operation *step, Value buffer, kernel::LayoutAttr layout,
           ShapeEnvironment &env) {
  auto own = llvm::filter_to_vector<1>(
      memoryAccessesIn(step),
      [&](const MemoryAccess &access) { return access.buffer == buffer; });
  if (own.size() != 1 || !isa<WriteOp>(own.front().op))
    return false;
  std::unordered_map<Expr, Expr> extents;
  for (auto [axis, extent] : llvm::enumerate(own.front().shape))
    extents.emplace(Expr::index(axis), extent);
  for (Operation *op = own.front().op; op != step; op = op->getParentOp()) {
    auto loop = dyn_cast<ForOp>(op->getParentOp());
    if (!loop || loop.getCondition() || !loop.getLower().is(0) ||
        loop.getStep() != 1)
      return false;
    extents.emplace(loop.getInduction(), loop.getUpper());
  }
  for (auto [subscript, extent] :
       llvm::zip(own.front().subscripts->exprs, layout.getValue().shape)) {
    auto found = extents.find(subscript);
    if (found == extents.end() ? !extent.is(1)
                               : !env.guard(eq(found->second, extent)))
      return false;
    if (found != extents.end())
      extents.erase(found);
  }
  return llvm::all_of(extents,
                      [](const auto &left) { return left.second.is(1); });
}

void privatize(AllocOp alloc, ShapeEnvironment &env) {
  SmallVector<Operation *> initial, users;
  for (Operation *user : alloc->getUsers())
    (isa<WriteOp>(user) && user->getBlock() == alloc->getBlock() ? initial
                                                                 : users)
        .push_back(user);
  if (users.empty() || alloc.getZeroed())
    return;
  kernel::LayoutAttr layout;
  for (Operation *user : users) {
    std::optional<kernel::Subscripts> subscripts = kernel::Subscripts::of(user);
    if (!subscripts || (layout && subscripts->layout != layout))
      return;
    layout = subscripts->layout;
  }
  // The innermost loop that has all of them.
  auto loop = users.front()->getParentOfType<ForOp>();
  while (loop && !llvm::all_of(users, [&](Operation *user) {
           return loop->isAncestor(user);
         }))
    loop = loop->getParentOfType<ForOp>();
  if (!loop || loop->isAncestor(alloc))
    return;
  Operation *first = loop.getNext();
  for (Operation *user : users)
    if (Operation *step = loop.getBody()->findAncestorOpInBlock(*user);
        step->isBeforeInBlock(first))
      first = step;
  if (!fills(first, alloc, layout, env))
    return;
  for (Operation *write : initial)
    write->erase();
  alloc->moveBefore(first);
}

void hoistTable(InitializeOp table) {
  Operation *alloc = table.getBuffer().getDefiningOp(), *outermost = nullptr;
  for (Operation *around = table->getParentOp(); !isa<ProgramOp>(around);
       around = around->getParentOp())
    if (isa<ForOp>(around))
      outermost = around;
  if (!outermost ||
      !llvm::all_of(
          alloc->getUsers(),
          llvm::IsaPred<InitializeOp, ReadOp, FetchOp, kernel::LoadOp>))
    return;
  alloc->moveBefore(outermost);
  table->moveBefore(outermost);
}

} // namespace

void promoteElements(ForOp loop, LoopContext &context, bool mayCopy) {
  if (!loop.getReferences().empty() || loop.getStep() != 1 ||
      hasOpaqueEffects(loop))
    return;
  Promoter promoter(loop, context);
  while (promoter.promoteOne()) {
  }
  if (mayCopy)
    promoter.copyOverwritten();
}

void privatizeArrays(LoopContext &context) {
  SmallVector<Operation *> ops;
  context.program.walk([&](Operation *op) {
    if (isa<AllocOp, InitializeOp>(op))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    if (auto alloc = dyn_cast<AllocOp>(op))
      privatize(alloc, context.env);
    else
      hoistTable(cast<InitializeOp>(op));
  }
}

} // namespace arrjit::array::loops
