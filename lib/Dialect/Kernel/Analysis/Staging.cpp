#include "arrjit/Dialect/Kernel/Analysis/Staging.h"

#include "llvm/ADT/BitVector.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

/// The elements of a row that one access reaches.
struct Run {
  Access access;
  /// The offset at the first point, apart from its constant, and the constant.
  Expr base;
  int64_t shift = 0;
  int64_t count = 1;
  int64_t rowBytes = 0;

  bool isBeside(const Run &other) const {
    return access.buffer == other.access.buffer && base == other.base &&
           rowBytes == other.rowBytes && access.type == other.access.type &&
           access.swapped == other.access.swapped &&
           access.writes() == other.access.writes();
  }
};

std::optional<Run> runOf(const Access &access, GridOp grid) {
  std::optional<int64_t> rowBytes = stepOf(access, grid.getIndices().back());
  // Smaller elements would be copied too few bytes at a time.
  if (!isa<LoadOp, StoreOp>(access.op) || !access.positions.empty() ||
      access.bytes() < 4 || !rowBytes || *rowBytes <= access.bytes() ||
      *rowBytes > longestStagedRow * access.bytes() ||
      *rowBytes % access.bytes() != 0)
    return std::nullopt;
  Expr point = 0;
  for (auto [index, extent] : llvm::zip(grid.getIndices(), grid.getExtents()))
    point = point * extent + index;
  Expr start = access.offset - point * *rowBytes;
  int64_t count = 1;
  Operation *parent = access.op->getParentOp();
  if (auto loop = dyn_cast<LoopOp>(parent); loop && configOf(loop).unrolled) {
    start = start - loop.getIndices().front() * access.bytes();
    count = loop.getExtents().front().constant().value_or(0);
    parent = loop->getParentOp();
  }
  if (parent != grid || !start.isHost())
    return std::nullopt;
  int64_t shift = constantPart(start);
  return Run{access, start - shift, shift, count, *rowBytes};
}

/// Nothing unless the runs make up whole rows.
std::optional<StagedRows> join(ArrayRef<Run> runs) {
  const Run &first = *std::ranges::min_element(runs, {}, &Run::shift);
  int64_t bytes = first.access.bytes();
  StagedRows rows{first.access, first.rowBytes / bytes};
  rows.start.offset = first.base + first.shift;
  llvm::BitVector reached(rows.length);
  for (const Run &run : runs) {
    int64_t distance = run.shift - first.shift, place = distance / bytes;
    if (distance % bytes != 0 || place + run.count > rows.length)
      return std::nullopt;
    reached.set(place, place + run.count);
    rows.places.emplace_back(run.access.op, place);
  }
  return reached.all() ? std::optional(rows) : std::nullopt;
}

std::optional<size_t> findRoom(const StagedRows &stored,
                               ArrayRef<StagedRows> earlier) {
  for (size_t k = 0; k < earlier.size(); ++k) {
    const StagedRows &rows = earlier[k];
    if (!rows.start.writes() && rows.length == stored.length &&
        rows.start.type == stored.start.type &&
        llvm::none_of(earlier, [&](auto &other) { return other.shares == k; }))
      return k;
  }
  return std::nullopt;
}

} // namespace

std::vector<StagedRows>
stagedRowsOf(GridOp grid, function_ref<bool(const StagedRows &)> canDefer) {
  // Loads move to an earlier time, and stores to a later.
  if (!readsFirst(grid))
    return {};
  SmallVector<SmallVector<Run, 1>> groups;
  for (const Access &access : accessesIn(grid)) {
    std::optional<Run> run = runOf(access, grid);
    if (!run)
      continue;
    auto *group = llvm::find_if(
        groups, [&](auto &runs) { return run->isBeside(runs.front()); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(*run);
  }
  std::vector<StagedRows> staged;
  for (ArrayRef<Run> runs : groups) {
    std::optional<StagedRows> rows = join(runs);
    if (!rows || (rows->start.writes() && !canDefer(*rows)))
      continue;
    if (rows->start.writes())
      rows->shares = findRoom(*rows, staged);
    staged.push_back(*rows);
  }
  return staged;
}

} // namespace arrjit::kernel
