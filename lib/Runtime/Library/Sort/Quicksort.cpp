// All threads partition a long row, a level at a time, until its segments are
// short enough for one thread each. Selection drops the segments that hold no
// rank, and takes its pivots close to a rank, as Floyd and Rivest's does.

#include "Quicksort.h"

#include "Network.h"
#include "Vectors.h"

#include <bit>
#include <cmath>

namespace arrjit::runtime::sorting {
namespace {

/// One thread sorts the longest of these in a few milliseconds.
constexpr int64_t shortestLeaf = 1 << 13, longestLeaf = 1 << 19;
/// Enough to even out the threads' work.
constexpr int64_t leavesPerThread = 4;
/// For a selection. It is fixed, since the result depends on it.
constexpr int64_t selectionLeaf = 1 << 16;
/// vqsort's network takes this many bytes in less time than a partition saves.
constexpr int64_t networkBytes = 1024;
constexpr int64_t fewestSamples = 16, mostSamples = 1024;

template <typename T> struct Segment {
  int64_t begin, end;
  std::span<const int64_t> ranks;
  /// With none, vqsort takes over, whose worst case is n log n.
  int levelsLeft;
  /// If a partition has found that no key is above this one. The next splits
  /// off those that equal it.
  std::optional<T> greatest;

  int64_t size() const { return end - begin; }
};

/// Part of a segment, which one thread has partitioned at `middle`.
struct Block {
  int64_t begin, end, middle;
};

struct Swap {
  int64_t first, second, count;
};

/// Lists the swaps that join partitioned blocks into one partition, and gives
/// its middle.
int64_t planSwaps(std::span<const Block> blocks, std::vector<Swap> &swaps) {
  int64_t middle = blocks.front().begin;
  for (const Block &block : blocks)
    middle += block.middle - block.begin;
  // Low elements after the middle change places with high ones before it.
  auto giver = blocks.begin();
  int64_t low = middle;
  for (const Block &taker : blocks) {
    int64_t end = std::min(taker.end, middle);
    for (int64_t high = taker.middle; high < end;) {
      while (low >= giver->middle)
        low = std::max(low, (++giver)->begin);
      int64_t count = std::min(end - high, giver->middle - low);
      swaps.push_back({high, low, count});
      high += count;
      low += count;
    }
  }
  return middle;
}

template <typename T> class RowSorter {
public:
  RowSorter(const Rows<T> &rows, int64_t row, T ignored)
      : elements(rows.elements + row * rows.length), order(rows.order),
        ignored(ignored),
        whole{0, rows.length, rows.ranks,
              2 * static_cast<int>(std::bit_width<uint64_t>(rows.length))} {}

  void run(Team &team) const;

private:
  using Segment = sorting::Segment<T>;

  bool selects() const { return !whole.ranks.empty(); }
  T choosePivot(const Segment &segment) const;
  /// Calls `keep` with each side of a partition that needs more work.
  void split(const Segment &segment, T pivot, int64_t middle, auto keep) const;
  void splitAll(Team &team, std::span<const Segment> segments,
                int64_t longestBlock, auto keep) const;
  void finish(const Segment &segment) const;

  const Vectors<T> &vectors = Vectors<T>::best();
  T *elements;
  Order<T> order;
  T ignored;
  Segment whole;
};

template <typename T>
T RowSorter<T>::choosePivot(const Segment &segment) const {
  if (segment.greatest)
    return (*segment.greatest & ~ignored) - 1;
  auto size = static_cast<double>(segment.size());
  int64_t count = std::clamp<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::sqrt(size))), fewestSamples,
      mostSamples);
  // A sample from each stretch, at places that do not follow a period.
  T samples[mostSamples];
  uint64_t stretch = segment.size() / count, hash = segment.size();
  uint64_t reach = std::min<uint64_t>(stretch, UINT32_MAX);
  for (int64_t k = 0; k < count; ++k) {
    hash = hash * 6364136223846793005 + 1442695040888963407;
    samples[k] = order.keyOf(
        elements[segment.begin + k * stretch + ((hash >> 32) * reach >> 32)]);
  }
  vectors.sortRows(samples, 1, count, {});
  if (!selects())
    return samples[count / 2] | ignored;

  // Errs toward the centre, so that the rank is likely on the shorter side.
  int64_t rank = segment.ranks[(segment.ranks.size() - 1) / 2];
  double share = static_cast<double>(rank - segment.begin) / size;
  double place = share * static_cast<double>(count);
  double margin = 1 + 1.5 * std::sqrt(place * (1 - share));
  auto chosen = static_cast<int64_t>(place + (share < 0.5 ? margin : -margin));
  return samples[std::clamp<int64_t>(chosen, 0, count - 1)] | ignored;
}

template <typename T>
void RowSorter<T>::split(const Segment &segment, T pivot, int64_t middle,
                         auto keep) const {
  auto [begin, end, ranks, levelsLeft, greatest] = segment;
  if (middle == end && !greatest) {
    if ((pivot & ~ignored) != Order<T>::least)
      keep(Segment{begin, end, ranks, levelsLeft, pivot});
    return;
  }
  size_t before = std::ranges::lower_bound(ranks, middle) - ranks.begin();
  if (selects() ? before > 0 : middle > begin)
    keep(Segment{begin, middle, ranks.first(before), levelsLeft - 1});
  if (!greatest && (!selects() || before < ranks.size()))
    keep(Segment{middle, end, ranks.subspan(before), levelsLeft - 1});
}

template <typename T>
void RowSorter<T>::splitAll(Team &team, std::span<const Segment> segments,
                            int64_t longestBlock, auto keep) const {
  std::vector<Block> blocks;
  std::vector<T> pivots;
  std::vector<size_t> firstBlocks = {0};
  for (const Segment &segment : segments) {
    for (int64_t at = segment.begin; at < segment.end; at += longestBlock)
      blocks.push_back({at, std::min(at + longestBlock, segment.end)});
    pivots.resize(blocks.size(), choosePivot(segment));
    firstBlocks.push_back(blocks.size());
  }
  team.forEach(std::ssize(blocks), [&](int64_t k) {
    auto &[begin, end, middle] = blocks[k];
    middle = begin +
             vectors.partition(elements + begin, end - begin, pivots[k], order);
  });
  std::vector<Swap> swaps;
  for (size_t k = 0; k < segments.size(); ++k) {
    std::span own(blocks.data() + firstBlocks[k],
                  blocks.data() + firstBlocks[k + 1]);
    split(segments[k], pivots[firstBlocks[k]], planSwaps(own, swaps), keep);
  }
  team.forEach(std::ssize(swaps), [&](int64_t k) {
    auto [first, second, count] = swaps[k];
    std::swap_ranges(elements + first, elements + first + count,
                     elements + second);
  });
}

template <typename T> void RowSorter<T>::finish(const Segment &segment) const {
  T *first = elements + segment.begin;
  int64_t bytes = segment.size() * sizeof(T);
  if (!selects() || segment.levelsLeft <= 0 || bytes <= networkBytes ||
      bytes <= std::ssize(segment.ranks) * networkBytes / 4)
    return vectors.sortRows(first, 1, segment.size(), order);
  T pivot = choosePivot(segment);
  int64_t middle =
      segment.begin + vectors.partition(first, segment.size(), pivot, order);
  split(segment, pivot, middle, [&](const Segment &side) { finish(side); });
}

template <typename T> void RowSorter<T>::run(Team &team) const {
  int64_t leaf = selects()
                     ? selectionLeaf
                     : std::clamp(whole.size() / leavesPerThread / team.size(),
                                  shortestLeaf, longestLeaf);
  if (whole.size() <= leaf)
    return finish(whole);
  std::vector<Segment> pending = {whole}, leaves;
  while (!pending.empty())
    splitAll(team, std::exchange(pending, {}), leaf, [&](const Segment &side) {
      bool isLeaf = side.size() <= leaf || side.levelsLeft <= 0;
      (isLeaf ? leaves : pending).push_back(side);
    });
  team.forEach(std::ssize(leaves), [&](int64_t k) { finish(leaves[k]); });
}

} // namespace

template <typename T>
void quicksort(Team &team, const Rows<T> &rows, T ignored) {
  if (rows.length <= longestNetwork || (team.isAlone() && rows.ranks.empty()))
    return Vectors<T>::best().sortRows(rows.elements, rows.count, rows.length,
                                       rows.order);
  for (int64_t row = 0; row < rows.count; ++row)
    RowSorter<T>(rows, row, ignored).run(team);
}

template void quicksort(Team &, const Rows<int32_t> &, int32_t);
template void quicksort(Team &, const Rows<int64_t> &, int64_t);

} // namespace arrjit::runtime::sorting
