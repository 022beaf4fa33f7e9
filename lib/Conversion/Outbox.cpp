#include "Outbox.h"

#include "Memory.h"
#include "arrjit/Dialect/Array/Analysis/Aliasing.h"

using namespace mlir;
using arrjit::kernel::Access;
using arrjit::kernel::Space;

namespace arrjit::lowering {
namespace {

/// Fewer bytes would be loaded while their stores are still under way, and more
/// would keep memory from being read for too long.
constexpr int64_t batchBytes = 512;
constexpr size_t maxBoxes = 4;

/// The offset and size of the range that `stores` fill as `over` runs, if they
/// fill one.
std::optional<std::pair<Expr, Expr>>
rangeOf(SmallVector<Access> stores, Space over, ShapeEnvironment &env) {
  Operation *parent = stores.front().op->getParentOp();
  Expr start = stores.front().offset;
  auto distance = [&](const Access &store) {
    return (store.offset - start).constant();
  };
  if (!llvm::all_of(stores, [&](const Access &store) {
        return isa<kernel::StoreOp>(store.op) && store.positions.empty() &&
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
  if (auto loop = dyn_cast<kernel::LoopOp>(parent)) {
    for (auto [index, extent] : llvm::zip(loop.getIndices(), loop.getExtents()))
      over.insert(over.size(), index, extent);
    parent = loop->getParentOp();
  }
  if (!isa<kernel::GridOp>(parent))
    return std::nullopt;
  for (size_t k = over.size(); k-- > 0;) {
    std::optional<Expr> step = start.coefficient(over.indices[k]);
    if (!step || !step->isHost() || !over.extents[k].isHost() ||
        !env.guard(eq(*step, size)))
      return std::nullopt;
    if (k >= shared)
      start = start.replace(over.indices[k], 0);
    size = size * over.extents[k];
  }
  return std::pair(start, size);
}

} // namespace

Outbox::Outbox(Function &function, const Space &piece)
    : function(function), code(function.code) {
  if (!function.schedule.buffered)
    return;
  std::vector<Access> accesses = kernel::accessesIn(function.grid);
  llvm::MapVector<Value, SmallVector<Access>> storesTo;
  for (const Access &access : accesses)
    if (access.writes())
      storesTo[access.buffer].push_back(access);
  // Pieces with gaps between them would each be copied by itself.
  auto goesOn = [&](const Expr &offset, const Expr &size) {
    Space all = Space::of(function.grid);
    if (piece.size() == all.size() ||
        (piece.size() > 0 && piece.extents.back() != all.extents.back()))
      return true;
    std::optional<Expr> step =
        offset.coefficient(all.indices[all.size() - piece.size() - 1]);
    return step && step->isHost() &&
           function.env.guardEstimate(eq(*step, size));
  };
  for (auto &[buffer, stores] : storesTo) {
    auto meets = [&, buffer = buffer](const Access &other) {
      return (other.buffer != buffer || !other.writes()) &&
             array::overlapOf(other.buffer, buffer, function.env) !=
                 Overlap::None;
    };
    auto range = boxes.size() == maxBoxes || llvm::any_of(accesses, meets)
                     ? std::nullopt
                     : rangeOf(stores, piece, function.env);
    if (!range || !function.env.guard(le(range->second, longestBuffered)) ||
        !goesOn(range->first, range->second))
      continue;
    boxes.push_back({buffer, range->first, range->second,
                     code.scratch(batchBytes + longestBuffered + cacheLine),
                     code.scratch(8), code.scratch(8), code.scratch(8)});
    Value nowhere = code.integer(INT64_MIN, code.getI64Type());
    for (Value variable :
         {boxes.back().line, boxes.back().begin, boxes.back().end})
      code.store(nowhere, variable, 8);
  }
}

Value Outbox::get(Value variable) {
  return code.load(code.getI64Type(), variable, 8);
}

void Outbox::copyPlainly(const Box &box, Value end) {
  Value begin = get(box.begin);
  code.when(code.less(begin, end), [&] {
    LLVM::MemcpyOp::create(
        code, code.offsetBy(function.pointerTo(box.buffer), begin),
        code.offsetBy(box.stack, code.sub(begin, get(box.line))),
        code.sub(end, begin), /*isVolatile=*/false);
  });
}

void Outbox::restart(const Box &box, Value offset) {
  copyPlainly(box, get(box.end));
  Value address = LLVM::PtrToIntOp::create(
      code, code.getI64Type(),
      code.offsetBy(function.pointerTo(box.buffer), offset));
  code.store(code.sub(offset, code.bitAnd(address, cacheLine - 1)), box.line,
             8);
  code.store(offset, box.begin, 8);
}

void Outbox::streamLines(const Box &box) {
  Value line = get(box.line);
  Value whole = code.bitAnd(code.sub(get(box.end), line), -cacheLine);
  // A first line that is partly another's must be stored plainly.
  Value first = code.bitAnd(
      code.add(code.sub(get(box.begin), line), cacheLine - 1), -cacheLine);
  copyPlainly(box, code.add(line, first));
  Value target = code.offsetBy(function.pointerTo(box.buffer), line);
  auto lineAt = [&](Value place) {
    return code.load(laneType(code.getI64Type(), cacheLine / 8),
                     code.offsetBy(box.stack, place), cacheLine);
  };
  code.loop(first, whole, cacheLine, [&](Value place) {
    code.store(lineAt(place), code.offsetBy(target, place), cacheLine,
               /*streaming=*/true);
  });
  code.store(lineAt(whole), box.stack, cacheLine);
  for (Value variable : {box.line, box.begin})
    code.store(code.add(line, whole), variable, 8);
}

void Outbox::collect(const Frame &first, function_ref<void()> write) {
  Values pointers;
  for (const Box &box : boxes) {
    Value offset = function.index(box.offset, first);
    code.when(code.compare(arith::CmpIPredicate::ne, offset, get(box.end)),
              [&] { restart(box, offset); });
    code.store(code.add(offset, function.index(box.size)), box.end, 8);
    Value back = code.sub(code.zero(code.getI64Type()), get(box.line));
    pointers.push_back(
        function.redirect(box.buffer, code.offsetBy(box.stack, back)));
  }
  write();
  for (auto [box, pointer] : llvm::zip(boxes, pointers)) {
    function.redirect(box.buffer, pointer);
    Value held = code.sub(get(box.end), get(box.line));
    code.when(code.less(code.integer(batchBytes - 1, held.getType()), held),
              [&, &box = box] { streamLines(box); });
  }
}

void Outbox::close() {
  for (const Box &box : boxes)
    copyPlainly(box, get(box.end));
}

} // namespace arrjit::lowering
