// Only zeros and NaNs can be equal and yet differ. So keys alone are sorted
// without stability, and those two kinds then get their bits back in order.

#include "Stable.h"
#include "Vectors.h"

namespace arrjit::runtime::sorting {
namespace {

/// The elements of one kind, in the order that they had.
template <typename T> struct Ties {
  Magnitudes<T> range;
  int64_t TieCounts::*counter;
  Team::Use use;
  T *saved = nullptr;
};

/// For each block, the counts of those before it, and then the totals.
template <typename T>
std::vector<TieCounts> countTies(Team &team, const Rows<T> &rows) {
  std::vector<TieCounts> counts(blocksIn(rows.size()) + 1);
  team.forEachBlock(rows.size(), [&](int64_t begin, int64_t end) {
    counts[begin / blockLength + 1] = Vectors<T>::best().countTies(
        rows.elements + begin, end - begin, rows.order.infinity);
  });
  for (size_t k = 1; k < counts.size(); ++k)
    for (auto counter :
         {&TieCounts::zeros, &TieCounts::negativeZeros, &TieCounts::nans})
      counts[k].*counter += counts[k - 1].*counter;
  return counts;
}

template <typename T> void sortFloats(Team &team, const Rows<T> &rows) {
  std::vector<TieCounts> counts = countTies(team, rows);
  const TieCounts total = counts.back();
  std::vector<Ties<T>> kinds;
  if (total.negativeZeros > 0 && total.negativeZeros < total.zeros)
    kinds.push_back({{0, 0}, &TieCounts::zeros, Team::Use::Zeros});
  if (total.nans > 1)
    kinds.push_back({{rows.order.infinity + 1, Order<T>::greatest},
                     &TieCounts::nans,
                     Team::Use::NaNs});
  if (kinds.empty())
    return quicksort(team, rows);

  auto moveTies = [&](auto move) {
    team.forEachBlock(rows.size(), [&](int64_t begin, int64_t end) {
      const TieCounts *own = &counts[begin / blockLength];
      for (const auto &[range, counter, use, saved] : kinds)
        if (own[1].*counter > own[0].*counter)
          move(rows.elements + begin, end - begin, range,
               saved + own[0].*counter);
    });
  };
  for (Ties<T> &ties : kinds)
    ties.saved = team.scratch<T>(ties.use, total.*ties.counter);
  moveTies(Vectors<T>::best().save);
  quicksort(team, rows);
  counts = countTies(team, rows);
  moveTies(Vectors<T>::best().restore);
}

/// In the high bits of a wider type, an element keeps its sign and its order.
template <typename T> void sortWidened(Team &team, const Rows<T> &rows) {
  static constexpr int shift = 8 * (sizeof(int32_t) - sizeof(T));
  Order<int32_t> order =
      rows.order.isFloat()
          ? Order<int32_t>::ofFloat(rows.order.infinity << shift)
          : Order<int32_t>{.bias = rows.order.bias << shift};
  T *narrow = rows.elements;
  auto *wide = team.scratch<int32_t>(Team::Use::Keys, rows.size());
  team.forEachBlock(rows.size(), [=](int64_t begin, int64_t end) {
    std::transform(narrow + begin, narrow + end, wide + begin,
                   [](T bits) { return bits << shift; });
  });
  sortKeys<int32_t>(team, {wide, rows.count, rows.length, order, rows.ranks});
  team.forEachBlock(rows.size(), [=](int64_t begin, int64_t end) {
    std::transform(wide + begin, wide + end, narrow + begin,
                   [](int32_t bits) { return bits >> shift; });
  });
}

} // namespace

template <typename T> void sortKeys(Team &team, const Rows<T> &keys) {
  if constexpr (sizeof(T) < sizeof(int32_t))
    sortWidened(team, keys);
  else if (keys.order.isFloat())
    sortFloats(team, keys);
  else
    quicksort(team, keys);
}

template void sortKeys(Team &, const Rows<int8_t> &);
template void sortKeys(Team &, const Rows<int16_t> &);
template void sortKeys(Team &, const Rows<int32_t> &);
template void sortKeys(Team &, const Rows<int64_t> &);

} // namespace arrjit::runtime::sorting
