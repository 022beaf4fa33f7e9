// Short rows, each padded to a power of two, are sorted in local memory by
// Batcher's bitonic network. A key goes with its position, which makes the sort
// stable. Each thread takes 16 items into registers, for four stages at a time.

#include "../InlinedArray.h"
#include "Sort.h"

namespace arrjit::frontend::sorting {
namespace {

using enum ScalarKind;

constexpr int stagesPerRound = 4, itemsPerThread = 1 << stagesPerRound;
constexpr int64_t tileLength = longestBitonic,
                  threads = tileLength / itemsPerThread;
constexpr const char *reason = "it holds a tile of a sort";

struct Item {
  Scalar rank, position;
};
using Items = std::vector<Item>;

/// Orders each item with the one whose number differs in the bits of `mask`.
void orderPairs(Items &items, int mask) {
  for (int k = 0; k < itemsPerThread; ++k) {
    if ((k ^ mask) < k)
      continue;
    Item a = items[k], b = items[k ^ mask];
    Scalar isReversed =
        (b.rank < a.rank) | ((b.rank == a.rank) & (b.position < a.position));
    auto choose = [&](const Item &p, const Item &q) {
      return Item{select(isReversed, p.rank, q.rank),
                  select(isReversed, p.position, q.position)};
    };
    items[k] = choose(b, a);
    items[k ^ mask] = choose(a, b);
  }
}

/// The last `stages` of a merge. Its first pairs each item with its mirror
/// image, so that every run ascends.
void merge(Items &items, int stages, bool isFirst) {
  for (int bit = stages; bit-- > 0;)
    orderPairs(items, isFirst && bit + 1 == stages ? (2 << bit) - 1 : 1 << bit);
}

Expr twoTo(const Expr &power) { return Expr::get(ExprKind::Shl, {1, power}); }

class BitonicSort {
public:
  BitonicSort(Context &c, const Rows &rows);

  std::vector<Array> run();

private:
  /// Leaves a gap after each thread's worth, which spreads them over the banks.
  static Scalar padded(const Scalar &slot) {
    return slot + (slot >> stagesPerRound);
  }
  Scalar small(const Expr &value) { return c.builder.value(value, Int32); }
  Expr rowOf(const Expr &slot) const {
    return firstRow + floorDiv(slot, twoTo(levels));
  }
  Expr columnOf(const Expr &slot) const { return mod(slot, twoTo(levels)); }
  /// A slot past the end of a row, or of all rows, repeats the last.
  Scalar elementAt(const InlinedArray &array, const Expr &slot) const;
  /// Each thread takes items that are 2^`bit` apart.
  void writeRound(const Expr &bit, bool isMirrored,
                  const std::function<void(Items &)> &order);
  void sortTile();
  void moveTo(const InlinedArray &array, const Line &result);

  Context &c;
  const Rows &rows;
  std::vector<InlinedArray> inputs;
  /// A padded row has 2^`levels` slots.
  Expr levels = stagesPerRound;
  Expr firstRow;
  Line ranks, positions;
};

BitonicSort::BitonicSort(Context &c, const Rows &rows) : c(c), rows(rows) {
  for (const Array &array : rows.arrays)
    inputs.emplace_back(c, array, "a sort reads it");
  for (int64_t length = itemsPerThread; length < tileLength; length *= 2)
    levels = levels + lt(length, rows.length);
}

Scalar BitonicSort::elementAt(const InlinedArray &array,
                              const Expr &slot) const {
  const Exprs &shape = rows.arrays.front().shape;
  Exprs indices = splitIndex(min(rowOf(slot), rows.count - 1),
                             splice(shape, shape.size() - 1, 1));
  indices.push_back(min(columnOf(slot), rows.length - 1));
  return array.at(indices).front();
}

void BitonicSort::writeRound(const Expr &bit, bool isMirrored,
                             const std::function<void(Items &)> &order) {
  forEachIndex(c, threads, [&](const Expr &index) {
    Scalar thread = small(index), span = small(twoTo(bit));
    Scalar low = thread & (span - 1), start = (thread - low) * itemsPerThread;
    Scalars slots;
    Items items;
    for (int k = 0; k < itemsPerThread; ++k) {
      bool isReflected = isMirrored && k >= itemsPerThread / 2;
      const Scalar &slot = slots.emplace_back(
          padded(start + span * k + (isReflected ? span - 1 - low : low)));
      items.push_back({c.builder.load(ranks.at(slot), ranks.kind),
                       c.builder.load(positions.at(slot), Int32)});
    }
    order(items);
    for (auto [slot, item] : llvm::zip_equal(slots, items)) {
      c.builder.store(item.rank, ranks.at(slot));
      c.builder.store(item.position, positions.at(slot));
    }
  });
}

void BitonicSort::sortTile() {
  forEachIndex(c, tileLength, [&](const Expr &slot) {
    Scalar rank = select(c.builder.value(lt(columnOf(slot), rows.length), Bool),
                         rankOf(elementAt(inputs.front(), slot)),
                         c.builder.value(-1, ranks.kind));
    c.builder.store(rank, ranks.at(padded(small(slot))));
    c.builder.store(small(slot), positions.at(padded(small(slot))));
  });
  writeRound(0, /*isMirrored=*/false, [](Items &items) {
    for (int stages = 1; stages <= stagesPerRound; ++stages)
      merge(items, stages, /*isFirst=*/true);
  });
  // A merge's last round may repeat stages, which changes nothing.
  forEachStep(c, levels - stagesPerRound, [&](const Expr &level) {
    Expr bit = level + 1;
    writeRound(bit, /*isMirrored=*/true, [](Items &items) {
      merge(items, stagesPerRound, /*isFirst=*/true);
    });
    forEachStep(c, ceilDiv(bit, stagesPerRound), [&](const Expr &round) {
      writeRound(max(bit - stagesPerRound * (round + 1), 0),
                 /*isMirrored=*/false, [](Items &items) {
                   merge(items, stagesPerRound, /*isFirst=*/false);
                 });
    });
  });
}

/// The elements pass through the ranks' memory, so that both sides coalesce.
void BitonicSort::moveTo(const InlinedArray &array, const Line &result) {
  Line staged{ranks.buffer, result.kind};
  forEachIndex(c, tileLength, [&](const Expr &slot) {
    c.builder.store(elementAt(array, slot), staged.at(slot));
  });
  forEachIndex(c, tileLength, [&](const Expr &slot) {
    Scalar source = c.builder.load(positions.at(padded(small(slot))), Int32);
    Scalar element = c.builder.load(staged.at(source), result.kind);
    Expr exists =
        both(lt(columnOf(slot), rows.length), lt(rowOf(slot), rows.count));
    c.builder.when(c.builder.value(exists, Bool), [&] {
      c.builder.store(element,
                      result.at(rowOf(slot) * rows.length + columnOf(slot)));
      return Scalars();
    });
  });
}

std::vector<Array> BitonicSort::run() {
  std::vector<Array> results = rows.allocate(c);
  Expr rowsPerTile = Expr::get(ExprKind::Shr, {tileLength, levels});
  Expr tiles = lt(0, rows.length) * ceilDiv(rows.count, rowsPerTile);
  forEachTile(c, tiles, [&](const Expr &tile) {
    constexpr int64_t slots = tileLength + threads;
    firstRow = tile * rowsPerTile;
    ranks = {allocateTile(c, slots * std::max<int64_t>(rows.widestBytes(), 4),
                          threads, reason),
             rankKind(rows.arrays.front().dtype.scalar())};
    positions = {allocateTile(c, slots * 4, threads, reason), Int32};
    sortTile();
    for (auto [input, result] : llvm::zip_equal(inputs, results))
      moveTo(input, lineOf(result));
  });
  return results;
}

} // namespace

std::vector<Array> bitonicSort(Context &c, const Rows &rows) {
  return BitonicSort(c, rows).run();
}

} // namespace arrjit::frontend::sorting
