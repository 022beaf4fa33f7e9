#include "CPU/RowCache.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// A value that costs as much as a library function is worth a store and load.
constexpr int64_t worthKeeping = 16;
/// The longest row that is transposed, where the schedule has left it so.
constexpr int64_t longestRow = 128;
/// Rows are read out of order, which the hardware does not foresee.
constexpr int64_t rowsAhead = 64;
/// Of the attribute that gives an op its CacheSlot.
constexpr llvm::StringLiteral slotName = "kernel.cache";

/// The loop right around `op`, if it has one index and only loops are above.
LoopOp plainLoopAround(Operation *op) {
  auto loop = dyn_cast<LoopOp>(op->getParentOp());
  Operation *outer = loop;
  while (isa_and_present<LoopOp>(outer))
    outer = outer->getParentOp();
  return isa_and_present<GridOp>(outer) && loop.getIndices().size() == 1 &&
                 loop.getExtents()[0].isHost()
             ? loop
             : nullptr;
}

const Expr &indexOf(LoopOp loop) { return loop.getIndices().front(); }
const Expr &extentOf(LoopOp loop) { return loop.getExtents().front(); }

/// Pairs each op of `second` with one of `first` that gives the same value in
/// the same iteration.
DenseMap<Value, Value> repeatedValues(LoopOp first, LoopOp second) {
  DenseMap<Value, Value> same;
  auto isSame = [&](Value later, Value earlier) {
    return success(later == earlier || same.lookup(later) == earlier);
  };
  for (Operation &op : *second.getBody()) {
    if (op.getNumResults() != 1 || op.getNumRegions() > 0)
      continue;
    OwningOpRef<Operation *> renamed = op.clone();
    rewriteExprs(*renamed, [&](const Expr &expr) {
      return expr.replace(indexOf(second), indexOf(first));
    });
    for (Operation &other : *first.getBody())
      if (OperationEquivalence::isEquivalentTo(
              *renamed, &other, isSame, nullptr,
              OperationEquivalence::IgnoreLocations))
        same.try_emplace(op.getResult(0), other.getResult(0));
  }
  return same;
}

/// Of the ops in its own block that lead to `value`.
int64_t costToCompute(Value value) {
  llvm::SetVector<Operation *> ops;
  ops.insert(value.getDefiningOp());
  int64_t cost = 0;
  for (size_t k = 0; k < ops.size(); ++k) {
    cost += costOf(ops[k]);
    for (Value operand : ops[k]->getOperands())
      if (operand.getParentBlock() == value.getParentBlock())
        ops.insert(operand.getDefiningOp());
  }
  return cost;
}

/// Whether two loads are of one row, and so can share a tile.
bool isSameRow(const Access &a, const Access &b) {
  auto first = cast<LoopOp>(a.op->getParentOp()),
       second = cast<LoopOp>(b.op->getParentOp());
  return !b.writes() && a.buffer == b.buffer && a.type == b.type &&
         a.swapped == b.swapped && extentOf(first) == extentOf(second) &&
         a.offset.replace(indexOf(first), 0) ==
             b.offset.replace(indexOf(second), 0);
}

CacheSlotAttr slotOf(Operation *op) {
  return dyn_cast_if_present<CacheSlotAttr>(op->getDiscardableAttr(slotName));
}

/// Shares the stack out, first to rows and then to values.
class Planner {
public:
  explicit Planner(Configurator &c) : c(c) {}

  void findRows();
  void findKept(LoopOp first, LoopOp second);

private:
  bool takeRoom(int64_t bytes) {
    if (bytes > room)
      return false;
    room -= bytes;
    return true;
  }

  Configurator &c;
  int64_t room = scratchBytes;
  unsigned slots = 0;
  /// The ops that read a slot.
  llvm::SmallPtrSet<Operation *, 4> readers;
};

void Planner::findRows() {
  Space space = Space::of(c.grid);
  const Expr &lane = space.indices.back();
  int64_t width = c.schedule.width;
  SmallVector<Access> rows;
  for (const Access &access : accessesIn(c.grid)) {
    LoopOp loop = plainLoopAround(access.op);
    if (!loop || isa<UpdateOp>(access.op) || !access.positions.empty() ||
        (access.writes() && loop->getParentOp() != c.grid) ||
        stepOf(access, indexOf(loop)) != access.bytes() ||
        !access.offset.uses(lane) ||
        isDenseStep(stepOf(access, lane).value_or(0), access.bytes()))
      continue;
    Expr start = access.offset.replace(indexOf(loop), 0);
    if (!llvm::all_of(start.indices(),
                      [&](unsigned number) {
                        return llvm::is_contained(space.indices,
                                                  Expr::index(number));
                      }) ||
        !c.env.guard(le(extentOf(loop), longestRow)))
      continue;
    if (llvm::none_of(
            rows, [&](const Access &row) { return isSameRow(row, access); })) {
      if (!takeRoom(longestRow * width * access.bytes()))
        continue;
      rows.push_back(access);
    }
    Tile::configure(c, access.op, extentOf(loop), {lane, width});
  }
}

void Planner::findKept(LoopOp first, LoopOp second) {
  DenseMap<Value, Value> same = repeatedValues(first, second);
  auto isNew = [&](Operation *user) {
    return user->getNumResults() != 1 || !same.contains(user->getResult(0));
  };
  for (Operation &op : *second.getBody()) {
    if (isNew(&op) || readers.contains(&op) ||
        llvm::none_of(op.getUsers(), isNew) ||
        costToCompute(op.getResult(0)) < worthKeeping)
      continue;
    Operation *original = same.at(op.getResult(0)).getDefiningOp();
    if (readers.contains(original))
      continue;
    // Lanes either share a row, and may pass its end, or have one each.
    int64_t bytes = bytesOf(op.getResult(0).getType());
    int64_t width = c.schedule.width;
    bool isShared = configOf(first).lanes;
    int64_t longest = isShared ? room / bytes - width : longestRow;
    int64_t size = bytes * (isShared ? longest + width : longest * width);
    if (!slotOf(original)) {
      if (!c.env.guard(le(extentOf(first), longest)) || !takeRoom(size))
        continue;
      original->setDiscardableAttr(
          slotName, CacheSlotAttr::get(op.getContext(),
                                       {slots++, static_cast<unsigned>(size)}));
    }
    op.setDiscardableAttr(slotName, slotOf(original));
    readers.insert(&op);
  }
}

} // namespace

void RowCache::configure(Configurator &c) {
  // Both move reads to an earlier time, past no store.
  if (!readsFirst(c.grid))
    return;
  Planner planner(c);
  if (c.schedule.skeleton == Skeleton::Map && c.schedule.width > 1)
    planner.findRows();
  SmallVector<LoopOp> earlier;
  for (LoopOp loop : c.grid.getOps<LoopOp>()) {
    if (!plainLoopAround(loop.getBody()->getTerminator()))
      continue;
    for (LoopOp first : earlier)
      if (extentOf(first) == extentOf(loop) &&
          configOf(first).lanes == configOf(loop).lanes)
        planner.findKept(first, loop);
    earlier.push_back(loop);
  }
}

RowCache::RowCache(Vectorizer &vectorizer, Memory &memory)
    : vectorizer(vectorizer), function(vectorizer.function),
      builder(vectorizer.builder) {
  for (const Access &access : accessesIn(function.grid))
    if (configOf(access).transposedRows > 0)
      addRow(access, memory);
  function.grid.walk([&](Operation *op) {
    if (CacheSlotAttr slot = slotOf(op);
        slot && !kept.contains(slot.getValue().number))
      kept[slot.getValue().number] = {builder.scratch(slot.getValue().bytes),
                                      op};
  });
  vectorizer.intercept = [this](Operation *op, const LaneContext &context) {
    return emit(op, context);
  };
}

void RowCache::addRow(const Access &access, Memory &memory) {
  auto known = llvm::find_if(
      rows, [&](Row &row) { return isSameRow(row.access, access); });
  if (known != rows.end()) {
    rowOf[access.op] = &*known;
    return;
  }
  auto loop = cast<LoopOp>(access.op->getParentOp());
  int64_t width = function.schedule.width;
  rowOf[access.op] = &rows.emplace_back(
      Row{access, loop,
          Tile(function, memory, access.op,
               {indexOf(loop), extentOf(loop), longestRow},
               {function.grid.getIndices().back(), width, width})});
}

void RowCache::fill(const LaneContext &lanes) {
  // Masked lanes are few, and go straight to memory.
  isFilled = !lanes.mask;
  if (!isFilled)
    return;
  for (Row &row : rows) {
    Value first = lanes.valueOf(function.grid.getIndices().back());
    Value start = builder.zero(first.getType()),
          end = function.index(extentOf(row.loop));
    row.tile.cover(start, end, first, builder.add(first, lanes.width));
    builder.loop(start, end, cacheLine / row.access.bytes(), [&](Value along) {
      for (unsigned k = 0; k < lanes.width; ++k)
        row.tile.prefetch(lanes, along, builder.add(first, rowsAhead + k));
    });
    if (!row.access.writes())
      row.tile.fill(lanes);
  }
}

Value RowCache::placeOf(const Kept &value, Operation *op,
                        const LaneContext &context) {
  auto loop = cast<LoopOp>(op->getParentOp());
  int64_t step = bytesOf(op->getResult(0).getType()) *
                 (configOf(loop).lanes ? 1 : context.width);
  return builder.offsetBy(value.stack,
                          builder.mul(context.valueOf(indexOf(loop)), step));
}

bool RowCache::emit(Operation *op, const LaneContext &context) {
  if (CacheSlotAttr slot = slotOf(op)) {
    Kept &cached = kept[slot.getValue().number];
    if (op != cached.original) {
      vectorizer.define(
          op->getResults(),
          builder.reload(cached.type, placeOf(cached, op, context)));
      return true;
    }
    vectorizer.emitOp(op, context);
    Value value = vectorizer.lookup(op->getResult(0));
    if (configOf(cast<LoopOp>(op->getParentOp())).lanes)
      value = builder.widen(value, context.width);
    cached.type = value.getType();
    builder.spill(value, placeOf(cached, op, context));
    return true;
  }
  if (!isFilled)
    return false;
  if (isa<LoopOp>(op)) {
    vectorizer.emitOp(op, context);
    for (Row &row : rows)
      if (row.loop == op && row.access.writes())
        row.tile.drain(context);
    return true;
  }
  Row *row = rowOf.lookup(op);
  if (!row)
    return false;
  Value along = context.valueOf(indexOf(cast<LoopOp>(op->getParentOp())));
  if (auto store = dyn_cast<StoreOp>(op))
    row->tile.store(vectorizer.lookup(store.getValue()), along, context);
  else
    vectorizer.define(op->getResults(), row->tile.load(along, context));
  return true;
}

} // namespace arrjit::codegen::cpu
