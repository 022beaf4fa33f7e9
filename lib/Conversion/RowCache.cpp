#include "RowCache.h"

#include "CPUKernel.h"

using namespace mlir;
using arrjit::kernel::Access;
using arrjit::kernel::LoopOp;

namespace arrjit::lowering {
namespace {

/// A value that costs as much as a library function is worth a store and load.
constexpr int64_t worthKeeping = 16;
/// The longest row that is transposed, where the schedule has left it so.
constexpr int64_t longestRow = 128;
/// Rows are read out of order, which the hardware does not foresee.
constexpr int64_t rowsAhead = 64;

/// The loop right around `op`, if it has one index and only loops are above.
LoopOp plainLoopAround(Operation *op) {
  auto loop = dyn_cast<LoopOp>(op->getParentOp());
  Operation *outer = loop;
  while (isa_and_present<LoopOp>(outer))
    outer = outer->getParentOp();
  return isa_and_present<kernel::GridOp>(outer) &&
                 loop.getIndices().size() == 1 && loop.getExtents()[0].isHost()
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
    kernel::rewriteExprs(*renamed, [&](const Expr &expr) {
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
    cost += kernel::costOf(ops[k]);
    for (Value operand : ops[k]->getOperands())
      if (operand.getParentBlock() == value.getParentBlock())
        ops.insert(operand.getDefiningOp());
  }
  return cost;
}

} // namespace

RowCache::RowCache(Body &body, Memory &memory)
    : body(body), function(body.function), code(body.code), room(scratchBytes) {
  // Both move reads to an earlier time, past no store.
  auto writes = std::mem_fn(&Access::writes);
  if (function.schedule.skeleton == Skeleton::Serial ||
      !llvm::is_sorted(
          llvm::map_range(kernel::accessesIn(function.grid), writes)))
    return;
  if (function.schedule.skeleton == Skeleton::Map &&
      function.schedule.width > 1)
    findRows(memory);
  SmallVector<LoopOp> earlier;
  for (LoopOp loop : function.grid.getOps<LoopOp>()) {
    if (!plainLoopAround(loop.getBody()->getTerminator()))
      continue;
    for (LoopOp first : earlier)
      if (extentOf(first) == extentOf(loop) &&
          first->hasAttr(lanesAttrName) == loop->hasAttr(lanesAttrName))
        findKept(first, loop);
    earlier.push_back(loop);
  }
  body.intercept = [this](Operation *op, const Frame &frame) {
    return emit(op, frame);
  };
}

bool RowCache::takeRoom(int64_t bytes) {
  if (bytes > room)
    return false;
  room -= bytes;
  return true;
}

void RowCache::findRows(Memory &memory) {
  kernel::Space space = kernel::Space::of(function.grid);
  const Expr &lane = space.indices.back();
  int64_t width = function.schedule.width;
  for (const Access &access : kernel::accessesIn(function.grid)) {
    LoopOp loop = plainLoopAround(access.op);
    if (!loop || isa<kernel::UpdateOp>(access.op) ||
        !access.positions.empty() ||
        (access.writes() && loop->getParentOp() != function.grid) ||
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
        !function.env.guard(le(extentOf(loop), longestRow)))
      continue;
    auto known = llvm::find_if(rows, [&](Row &row) {
      const Access &other = row.access;
      return !access.writes() && other.buffer == access.buffer &&
             other.type == access.type && other.swapped == access.swapped &&
             extentOf(row.loop) == extentOf(loop) &&
             other.offset.replace(indexOf(row.loop), 0) == start;
    });
    if (known != rows.end())
      rowOf[access.op] = &*known;
    else if (takeRoom(longestRow * width * access.bytes()))
      rowOf[access.op] = &rows.emplace_back(
          Row{access, loop,
              Tile(function, memory, access.op,
                   {indexOf(loop), extentOf(loop), longestRow},
                   {lane, width, width})});
  }
}

void RowCache::findKept(LoopOp first, LoopOp second) {
  DenseMap<Value, Value> same = repeatedValues(first, second);
  auto isNew = [&](Operation *user) {
    return user->getNumResults() != 1 || !same.contains(user->getResult(0));
  };
  for (Operation &op : *second.getBody()) {
    if (isNew(&op) || originals.contains(&op) ||
        llvm::none_of(op.getUsers(), isNew) ||
        costToCompute(op.getResult(0)) < worthKeeping)
      continue;
    Operation *original = same.at(op.getResult(0)).getDefiningOp();
    if (originals.contains(original))
      continue;
    // Lanes either share a row, and may pass its end, or have one each.
    int64_t bytes = kernel::bytesOf(op.getResult(0).getType());
    int64_t width = function.schedule.width;
    bool isShared = first->hasAttr(lanesAttrName);
    int64_t longest = isShared ? room / bytes - width : longestRow;
    int64_t size = bytes * (isShared ? longest + width : longest * width);
    if (!kept.contains(original)) {
      if (!function.env.guard(le(extentOf(first), longest)) || !takeRoom(size))
        continue;
      kept[original].stack = code.scratch(size);
    }
    originals[&op] = original;
  }
}

void RowCache::fill(const Frame &lanes) {
  // Masked lanes are few, and go straight to memory.
  isFilled = !lanes.mask;
  if (!isFilled)
    return;
  for (Row &row : rows) {
    Value first = lanes.valueOf(function.grid.getIndices().back());
    Value start = code.zero(first.getType()),
          end = function.index(extentOf(row.loop));
    row.tile.cover(start, end, first, code.add(first, lanes.width));
    code.loop(start, end, cacheLine / row.access.bytes(), [&](Value along) {
      for (unsigned k = 0; k < lanes.width; ++k)
        row.tile.prefetch(lanes, along, code.add(first, rowsAhead + k));
    });
    if (!row.access.writes())
      row.tile.fill(lanes);
  }
}

Value RowCache::placeOf(const Kept &value, Operation *op, const Frame &frame) {
  auto loop = cast<LoopOp>(op->getParentOp());
  int64_t step = kernel::bytesOf(op->getResult(0).getType()) *
                 (loop->hasAttr(lanesAttrName) ? 1 : frame.width);
  return code.offsetBy(value.stack,
                       code.mul(frame.valueOf(indexOf(loop)), step));
}

bool RowCache::emit(Operation *op, const Frame &frame) {
  if (auto found = kept.find(op); found != kept.end()) {
    body.emitOp(op, frame);
    Value value = body.lookup(op->getResult(0));
    if (op->getParentOp()->hasAttr(lanesAttrName))
      value = code.widen(value, frame.width);
    found->second.type = value.getType();
    code.spill(value, placeOf(found->second, op, frame));
    return true;
  }
  if (Operation *original = originals.lookup(op)) {
    const Kept &value = kept.at(original);
    body.define(op->getResults(),
                code.reload(value.type, placeOf(value, op, frame)));
    return true;
  }
  if (!isFilled)
    return false;
  if (isa<LoopOp>(op)) {
    body.emitOp(op, frame);
    for (Row &row : rows)
      if (row.loop == op && row.access.writes())
        row.tile.drain(frame);
    return true;
  }
  Row *row = rowOf.lookup(op);
  if (!row)
    return false;
  Value along = frame.valueOf(indexOf(cast<LoopOp>(op->getParentOp())));
  if (auto store = dyn_cast<kernel::StoreOp>(op))
    row->tile.store(body.lookup(store.getValue()), along, frame);
  else
    body.define(op->getResults(), row->tile.load(along, frame));
  return true;
}

} // namespace arrjit::lowering
