#include "CPU/WriteCombiner.h"

#include "CPU/Memory.h"
#include "CPU/Strategies.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::cpu {
namespace {

/// Fewer bytes would be loaded while their stores are still under way, and more
/// would keep memory from being read for too long.
constexpr int64_t batchBytes = 512;
constexpr size_t maxSlots = 4;

/// The offset and size of the range that `stores` fill as `over` runs, if they
/// fill one.
std::optional<std::pair<Expr, Expr>>
rangeOf(SmallVector<Access> stores, Space over,
        function_ref<bool(const Expr &)> guard) {
  Operation *parent = stores.front().op->getParentOp();
  Expr start = stores.front().offset;
  auto distance = [&](const Access &store) {
    return (store.offset - start).constant();
  };
  if (!llvm::all_of(stores, [&](const Access &store) {
        return isa<StoreOp>(store.op) && store.positions.empty() &&
               store.op->getParentOp() == parent && distance(store);
      }))
    return std::nullopt;
  llvm::sort(stores,
             [&](auto &a, auto &b) { return distance(a) < distance(b); });
  start = stores.front().offset;
  Expr size = 0;
  for (const Access &store : stores) {
    if (store.offset - start != size)
      return std::nullopt;
    size = size + store.bytes();
  }

  size_t shared = over.size();
  if (auto loop = dyn_cast<LoopOp>(parent)) {
    for (auto [index, extent] : llvm::zip(loop.getIndices(), loop.getExtents()))
      over.insert(over.size(), index, extent);
    parent = loop->getParentOp();
  }
  if (!isa<GridOp>(parent))
    return std::nullopt;
  for (size_t k = over.size(); k-- > 0;) {
    std::optional<Expr> step = start.coefficient(over.indices[k]);
    if (!step || !step->isHost() || !over.extents[k].isHost() ||
        !guard(eq(*step, size)))
      return std::nullopt;
    if (k >= shared)
      start = start.replace(over.indices[k], 0);
    size = size * over.extents[k];
  }
  return std::pair(start, size);
}

llvm::MapVector<Value, SmallVector<Access>> storesByBuffer(GridOp grid) {
  llvm::MapVector<Value, SmallVector<Access>> storesTo;
  for (const Access &access : accessesIn(grid))
    if (access.writes())
      storesTo[access.buffer].push_back(access);
  return storesTo;
}

} // namespace

void WriteCombiner::configure(Configurator &c, const Space &piece) {
  std::vector<Access> accesses = accessesIn(c.grid);
  // Pieces with gaps between them would each be copied by itself.
  auto goesOn = [&](const Expr &offset, const Expr &size) {
    Space all = Space::of(c.grid);
    if (piece.size() == all.size() ||
        (piece.size() > 0 && piece.extents.back() != all.extents.back()))
      return true;
    std::optional<Expr> step =
        offset.coefficient(all.indices[all.size() - piece.size() - 1]);
    return step && step->isHost() && c.env.guardEstimate(eq(*step, size));
  };
  auto guard = [&](const Expr &condition) { return c.env.guard(condition); };
  size_t taken = 0;
  for (auto &[buffer, stores] : storesByBuffer(c.grid)) {
    auto meets = [&, buffer = buffer](const Access &other) {
      return (other.buffer != buffer || !other.writes()) &&
             array::overlapOf(other.buffer, buffer, c.env) != Overlap::None;
    };
    auto range = taken == maxSlots || llvm::any_of(accesses, meets)
                     ? std::nullopt
                     : rangeOf(stores, piece, guard);
    if (!range || !guard(le(range->second, longestBuffered)) ||
        !goesOn(range->first, range->second))
      continue;
    ++taken;
    for (const Access &store : stores)
      kernel::configure(store,
                        [](AccessConfig &config) { config.buffered = true; });
  }
}

WriteCombiner::WriteCombiner(KernelFunction &function, const Space &piece)
    : function(function), builder(function.builder) {
  for (auto &[buffer, stores] : storesByBuffer(function.grid)) {
    if (!configOf(stores.front()).buffered)
      continue;
    auto [offset, size] =
        rangeOf(stores, piece, [](const Expr &) { return true; }).value();
    slots.push_back({buffer, offset, size,
                     builder.scratch(batchBytes + longestBuffered + cacheLine),
                     builder.scratch(8), builder.scratch(8),
                     builder.scratch(8)});
    Value nowhere = builder.integer(INT64_MIN, builder.getI64Type());
    for (Value variable :
         {slots.back().line, slots.back().begin, slots.back().end})
      builder.store(nowhere, variable, 8);
  }
}

Value WriteCombiner::get(Value variable) {
  return builder.load(builder.getI64Type(), variable, 8);
}

void WriteCombiner::copyPlainly(const Slot &slot, Value end) {
  Value begin = get(slot.begin);
  builder.when(builder.less(begin, end), [&] {
    builder.copy(
        builder.offsetBy(function.pointerTo(slot.buffer), begin),
        builder.offsetBy(slot.stack, builder.sub(begin, get(slot.line))),
        builder.sub(end, begin));
  });
}

void WriteCombiner::restart(const Slot &slot, Value offset) {
  copyPlainly(slot, get(slot.end));
  Value address = builder.address(
      builder.offsetBy(function.pointerTo(slot.buffer), offset));
  builder.store(builder.sub(offset, builder.bitAnd(address, cacheLine - 1)),
                slot.line, 8);
  builder.store(offset, slot.begin, 8);
}

void WriteCombiner::streamLines(const Slot &slot) {
  Value line = get(slot.line);
  Value whole = builder.bitAnd(builder.sub(get(slot.end), line), -cacheLine);
  // A first line that is partly another's must be stored plainly.
  Value first = builder.bitAnd(
      builder.add(builder.sub(get(slot.begin), line), cacheLine - 1),
      -cacheLine);
  copyPlainly(slot, builder.add(line, first));
  Value target = builder.offsetBy(function.pointerTo(slot.buffer), line);
  auto lineAt = [&](Value place) {
    return builder.load(laneType(builder.getI64Type(), cacheLine / 8),
                        builder.offsetBy(slot.stack, place), cacheLine);
  };
  builder.loop(first, whole, cacheLine, [&](Value place) {
    builder.store(lineAt(place), builder.offsetBy(target, place), cacheLine,
                  /*streaming=*/true);
  });
  builder.store(lineAt(whole), slot.stack, cacheLine);
  for (Value variable : {slot.line, slot.begin})
    builder.store(builder.add(line, whole), variable, 8);
}

void WriteCombiner::collect(const LaneContext &first,
                            function_ref<void()> write) {
  Values pointers;
  for (const Slot &slot : slots) {
    Value offset = function.index(slot.offset, first);
    builder.when(
        builder.compare(arith::CmpIPredicate::ne, offset, get(slot.end)),
        [&] { restart(slot, offset); });
    builder.store(builder.add(offset, function.index(slot.size)), slot.end, 8);
    Value back =
        builder.sub(builder.zero(builder.getI64Type()), get(slot.line));
    pointers.push_back(
        function.redirect(slot.buffer, builder.offsetBy(slot.stack, back)));
  }
  write();
  for (auto [slot, pointer] : llvm::zip(slots, pointers)) {
    function.redirect(slot.buffer, pointer);
    Value pending = builder.sub(get(slot.end), get(slot.line));
    builder.when(
        builder.less(builder.integer(batchBytes - 1, pending.getType()),
                     pending),
        [&, &slot = slot] { streamLines(slot); });
  }
}

void WriteCombiner::close() {
  for (const Slot &slot : slots)
    copyPlainly(slot, get(slot.end));
}

} // namespace arrjit::codegen::cpu
