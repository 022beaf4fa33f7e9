#include "Independence.h"

#include "Scalarizer.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;

namespace arrjit::array::loops {
namespace {

/// Every two of them are compared.
constexpr size_t mostAccesses = 200;

/// What names an operation that may be applied in any order. Empty for others.
StringRef commutativeKindOf(Operation *op, bool mayReorder) {
  if (isa<arith::AddIOp, arith::SubIOp>(op) ||
      (mayReorder && isa<arith::AddFOp, arith::SubFOp>(op)))
    return "sum";
  return isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::MulIOp>(op)
             ? op->getName().getStringRef()
             : "";
}

std::optional<Update> updateOf(WriteOp write, bool mayReorder) {
  auto map = write.getInput().getDefiningOp<MapOp>();
  if (!map || map.getNumResults() > 1 || !map->hasOneUse() ||
      !isTiny(map.getShape()) || write.getSwapped())
    return std::nullopt;
  Operation *combine =
      map.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  if (!combine || !combine->hasOneUse() ||
      commutativeKindOf(combine, mayReorder).empty())
    return std::nullopt;
  for (OpOperand &operand : combine->getOpOperands().take_front(
           combine->hasTrait<OpTrait::IsCommutative>() ? 2 : 1)) {
    auto old = dyn_cast<BlockArgument>(operand.get());
    auto read =
        old && old.hasOneUse()
            ? map.getInputs()[old.getArgNumber()].getDefiningOp<ReadOp>()
            : nullptr;
    if (!read || !read->hasOneUse() || read.getSwapped() ||
        read.getBuffer() != write.getBuffer() ||
        read.getOffset() != write.getOffset())
      continue;
    // The update takes the place of the write, and its other input that of the
    // map.
    for (Operation *between = read->getNextNode(); between != write;
         between = between->getNextNode())
      for (const MemoryAccess &access : memoryAccessesIn(between))
        if (access.writes && !holdsNumber(access.buffer) &&
            !fitsRegisters(access.buffer, between))
          return std::nullopt;
    return Update{write, combine, read};
  }
  return std::nullopt;
}

unsigned lineOf(const MemoryAccess &access) {
  return kernel::sourceLocation(access.op->getLoc()).line;
}

std::string describe(const MemoryAccess &a, const MemoryAccess &b) {
  auto name = [](const MemoryAccess &access) {
    return (access.writes ? "the store on line " : "the load on line ") +
           std::to_string(lineOf(access));
  };
  if (a.op == b.op)
    return name(a) + " may reach one element in two iterations";
  return name(b) + " may reach an element after " + name(a) +
         " of an earlier iteration";
}

class Analysis {
public:
  Analysis(ForOp loop, LoopContext &context, bool mayReorder)
      : loop(loop), context(context), test(loop, context.pool),
        mayReorder(mayReorder) {}

  Independence run();

private:
  void findUpdates();
  bool isIrregular(const Expr &offset) const;
  bool areUpdates(const MemoryAccess &a, const MemoryAccess &b);
  bool isAppend(const MemoryAccess &store);
  bool isVouchedFor(const MemoryAccess &a, const MemoryAccess &b);

  ForOp loop;
  LoopContext &context;
  DependenceTest test;
  bool mayReorder;
  /// By their reads and their writes.
  DenseMap<Operation *, Update> updates;
  Independence result;
};

/// Whether it is more than a sum of multiples of counters.
bool Analysis::isIrregular(const Expr &offset) const {
  VariableSet counters;
  loop->walk([&](ForOp each) { counters.insert(each.getInduction()); });
  return llvm::any_of(offset.terms(), [&](const Term &term) {
    return llvm::any_of(term.factors, [&](const Expr &factor) {
      return factor.kind() != ExprKind::Index && test.varies(factor) &&
             !counters.contains(factor);
    });
  });
}

void Analysis::findUpdates() {
  loop->walk([&](WriteOp write) {
    if (std::optional<Update> update = isIrregular(write.getOffset())
                                           ? updateOf(write, mayReorder)
                                           : std::nullopt)
      updates[write] = updates[update->read] = *update;
  });
}

bool Analysis::areUpdates(const MemoryAccess &a, const MemoryAccess &b) {
  auto combinerOf = [&](Operation *op) -> Operation * {
    if (auto update = dyn_cast<kernel::UpdateOp>(op)) {
      Block &combiner = update.getCombiner().front();
      return combiner.getOperations().size() == 2 ? &combiner.front() : nullptr;
    }
    return updates.lookup(op).combine;
  };
  Operation *first = combinerOf(a.op), *second = combinerOf(b.op);
  if (!first || !second || a.buffer != b.buffer ||
      first->getResultTypes() != second->getResultTypes() || !a.subscripts ||
      !b.subscripts || a.subscripts->layout != b.subscripts->layout)
    return false;
  StringRef kind = commutativeKindOf(first, mayReorder);
  if (kind.empty() || kind != commutativeKindOf(second, mayReorder) ||
      !hasDistinctElements(a, context.env))
    return false;
  result.hasUpdates = true;
  return true;
}

/// Whether it stores between a carried count and that count's next value, as
/// `out[k] = x; k += 1` does.
bool Analysis::isAppend(const MemoryAccess &store) {
  if (!store.subscripts || !isa<WriteOp>(store.op) ||
      !hasDistinctElements(store, context.env) ||
      test.varies(store.subscripts->layout.getValue().offset.at(
          ExprList(store.subscripts->exprs.size()))))
    return false;
  ShapeEnvironment &env = context.env;
  for (auto [count, next] :
       llvm::zip(loop.getVariables(), loop.getNext().getValues())) {
    Expr onPath = next;
    for (Operation *op = store.op; op != loop; op = op->getParentOp())
      if (auto branch = dyn_cast<IfOp>(op->getParentOp()))
        onPath =
            onPath.replace(branch.getCondition(),
                           op->getParentRegion() == &branch.getThenRegion());
    auto isBetween = [&, count = count](const Expr &subscript) {
      return subscript.isHost() && subscript.uses(count) &&
             env.guard(le(count, subscript)) &&
             env.guard(lt(subscript, onPath));
    };
    if (llvm::any_of(store.subscripts->exprs, isBetween) &&
        env.guard(le(count, next)))
      return true;
  }
  return false;
}

/// The program's word does not outweigh two accesses a fixed distance apart.
bool Analysis::isVouchedFor(const MemoryAccess &a, const MemoryAccess &b) {
  if (!loop.getVouched() || a.buffer != b.buffer || !a.subscripts ||
      !b.subscripts || a.subscripts->layout != b.subscripts->layout ||
      !hasDistinctElements(a, context.env) || updates.contains(a.op) ||
      updates.contains(b.op))
    return false;
  return isIrregular(a.offset) || isIrregular(b.offset);
}

Independence Analysis::run() {
  if (loop.getCondition())
    return {"it may end early"};
  if (!loop.getReferences().empty())
    return {
        "it gives an array's name to another array, for the next iteration"};
  if (hasOpaqueEffects(loop))
    return {"it calls a function that has effects"};
  std::optional<std::vector<MemoryAccess>> accesses =
      contestedAccesses(loop, context.env);
  if (!accesses || loop.getStep() != 1)
    return {"it has too many accesses to compare"};
  findUpdates();
  llvm::erase_if(*accesses, [&](const MemoryAccess &access) {
    if (test.isPrivate(access.buffer))
      return true;
    if (!result.cells.contains(access.buffer) &&
        !fitsRegisters(access.buffer, loop.getOperation()))
      return false;
    result.cells.insert(access.buffer);
    return true;
  });

  DenseSet<Value> updated;
  for (const MemoryAccess &a : *accesses) {
    for (const MemoryAccess &b : *accesses) {
      if ((!a.writes && !b.writes) || (a.op == b.op && isAppend(a)) ||
          !test.mayMeetLater(a, b))
        continue;
      if (areUpdates(a, b))
        updated.insert(a.buffer);
      else if (!isVouchedFor(a, b))
        return {describe(a, b)};
    }
  }
  loop->walk([&](WriteOp write) {
    if (updates.contains(write) && updated.contains(write.getBuffer()))
      result.updates.push_back(updates[write]);
  });
  result.isComplete =
      result.cells.empty() && !result.hasUpdates && loop.getVariables().empty();
  return std::move(result);
}

} // namespace

void Update::convert() const {
  WriteOp store = write;
  auto map = store.getInput().getDefiningOp<MapOp>();
  unsigned old = llvm::find(map.getInputs(), ReadOp(read).getResult()) -
                 map.getInputs().begin();
  Value term = combine->getOperand(combine->getOperand(0) ==
                                   map.getBody()->getArgument(old));
  Type type = term.getType();
  ImplicitLocOpBuilder inside = before(combine);
  OperationName name = combine->getName();
  if (isa<arith::SubIOp>(combine)) {
    term = arith::SubIOp::create(inside, zero(inside, type), term);
    name = OperationName(arith::AddIOp::getOperationName(), type.getContext());
  } else if (isa<arith::SubFOp>(combine)) {
    term = arith::NegFOp::create(inside, term);
    name = OperationName(arith::AddFOp::getOperationName(), type.getContext());
  }
  map.getBody()->getTerminator()->setOperands(term);
  combine->erase();
  tidy(map);
  read->erase();

  ImplicitLocOpBuilder at = before(store);
  makeMap(at, map.getShape(), map.getResults(),
          [&](ImplicitLocOpBuilder &in, ValueRange terms) {
            auto update =
                kernel::UpdateOp::create(in, terms.front(), store.getBuffer(),
                                         store.getOffset(), ValueRange());
            kernel::Subscripts::of(store)->setOn(update);
            OpBuilder::InsertionGuard guard(in);
            Block *block = in.createBlock(&update.getCombiner(), {},
                                          {type, type, in.getI1Type()},
                                          SmallVector(3, in.getLoc()));
            kernel::YieldOp::create(
                in,
                in.create(in.getLoc(), name.getIdentifier(),
                          ValueRange(block->getArguments()).take_front(2), type)
                    ->getResults());
            return Values();
          });
  store.erase();
}

Independence Independence::of(ForOp loop, LoopContext &context,
                              bool mayReorder) {
  return Analysis(loop, context,
                  mayReorder || loop.getVouched() ||
                      optionsOf(context.program).fastmath)
      .run();
}

std::optional<std::vector<MemoryAccess>>
contestedAccesses(Operation *root, ShapeEnvironment &env) {
  std::vector<MemoryAccess> all = memoryAccessesIn(root), kept;
  llvm::SetVector<Value> written;
  for (const MemoryAccess &access : all)
    if (access.writes)
      written.insert(access.buffer);
  DenseMap<Value, bool> isContested;
  for (const MemoryAccess &access : all) {
    auto [known, isNew] = isContested.try_emplace(access.buffer);
    if (isNew)
      known->second = llvm::any_of(written, [&](Value other) {
        return overlapOf(access.buffer, other, env) != Overlap::None;
      });
    if (known->second)
      kept.push_back(access);
  }
  auto isShared = [&](const MemoryAccess &access) {
    return !root->isAncestor(access.buffer.getDefiningOp());
  };
  if (static_cast<size_t>(llvm::count_if(kept, isShared)) > mostAccesses)
    return std::nullopt;
  return kept;
}

bool hasOpaqueEffects(Operation *root) {
  return llvm::any_of(kernel::callsIn(root),
                      [](kernel::CallOp call) { return call.getOnce(); });
}

} // namespace arrjit::array::loops
