// Packs each key above its position in one word. No two words are equal, so any
// sort of them is stable. If a key does not fit, its high bits go first, and
// each run of words that agree in those is sorted again by the rest.

#include "Stable.h"

#include <bit>

namespace arrjit::runtime::sorting {
namespace {

/// Keys of two such digits are sorted faster by counting, in long rows.
constexpr int widestDigit = 8;
constexpr int64_t shortestCounted = 1 << 10;

int64_t lowBits(int count) { return (uint64_t{1} << count) - 1; }

/// A pass of a radix sort: orders one row by some bits, stably.
void sortByDigit(Team &team, const int64_t *from, int64_t *to, int64_t count,
                 int shift) {
  using Histogram = std::array<int64_t, 1 << widestDigit>;
  auto digitOf = [shift](int64_t word) {
    return word >> shift & lowBits(widestDigit);
  };
  std::vector<Histogram> histograms(blocksIn(count));
  team.forEachBlock(count, [&](int64_t begin, int64_t end) {
    Histogram counts = {};
    for (int64_t word : std::span(from + begin, from + end))
      ++counts[digitOf(word)];
    histograms[begin / blockLength] = counts;
  });
  int64_t place = 0;
  for (size_t digit = 0; digit < Histogram().size(); ++digit)
    for (Histogram &histogram : histograms)
      place += std::exchange(histogram[digit], place);
  team.forEachBlock(count, [&](int64_t begin, int64_t end) {
    Histogram places = histograms[begin / blockLength];
    // Copies, which no store can alias.
    int64_t *target = to;
    auto digit = digitOf;
    for (int64_t word : std::span(from + begin, from + end))
      target[places[digit(word)]++] = word;
  });
}

/// What one pass finds out about some keys and their values.
struct Survey {
  uint64_t least = UINT64_MAX, greatest = 0;
  /// The bits in which a key differs from the first.
  uint64_t varying = 0;
  bool valuesArePositions = true;
};

template <typename T> class PairSorter {
public:
  PairSorter(const Rows<T> &keys, int64_t *values)
      : keys(keys), values(values),
        positionBits(std::bit_width<uint64_t>(keys.size() - 1)),
        room(std::numeric_limits<int64_t>::digits - positionBits) {}

  void run(Team &team);

private:
  Survey survey(Team &team) const;
  /// Packs the highest of a key's last `bitsLeft` bits, and gives how many
  /// remain. `positionAt` gives each word's position.
  int pack(Team &team, std::span<int64_t> words, int bitsLeft,
           auto positionAt) const;
  void sortRun(Team &team, std::span<int64_t> words, int bitsLeft) const;
  void sortRuns(Team &team, std::span<int64_t> words, int bitsLeft) const;
  void sortByCounting(Team &team, int64_t *words, int keyBits) const;
  void gather(Team &team, int64_t *words) const;

  Rows<T> keys;
  int64_t *values;
  int positionBits, room;
  /// A packed key is less `base`, and lacks the low bits that all keys share.
  uint64_t base = 0;
  int sharedBits = 0;
};

template <typename T> Survey PairSorter<T>::survey(Team &team) const {
  std::vector<Survey> parts(blocksIn(keys.size()));
  team.forEachBlock(keys.size(), [&](int64_t begin, int64_t end) {
    // In the keys' own width, and with copies, so that the loops are
    // vectorised.
    using Unsigned = Order<T>::Unsigned;
    Order<T> order = keys.order;
    Unsigned first = order.rankOf(keys.elements[0]);
    Unsigned least = first, greatest = first, varying = 0;
    for (T bits : std::span(keys.elements + begin, keys.elements + end)) {
      Unsigned rank = order.rankOf(bits);
      least = std::min(least, rank);
      greatest = std::max(greatest, rank);
      varying |= rank ^ first;
    }
    // The positions of `argsort` start again in each row.
    int64_t displaced = keys.count > 1;
    for (int64_t k = displaced ? end : begin; k < end; ++k)
      displaced |= values[k] ^ k;
    parts[begin / blockLength] = {least, greatest, varying, displaced == 0};
  });
  Survey all;
  for (const Survey &part : parts)
    all = {std::min(all.least, part.least),
           std::max(all.greatest, part.greatest), all.varying | part.varying,
           all.valuesArePositions && part.valuesArePositions};
  return all;
}

template <typename T>
int PairSorter<T>::pack(Team &team, std::span<int64_t> words, int bitsLeft,
                        auto positionAt) const {
  int taken = std::min(bitsLeft, room);
  team.forEachBlock(std::ssize(words), [&](int64_t begin, int64_t end) {
    // Copies, which no store can alias.
    const PairSorter own = *this;
    int shift = sharedBits + bitsLeft - taken;
    int64_t mask = lowBits(taken), *to = words.data();
    auto at = positionAt;
    for (int64_t k = begin; k < end; ++k) {
      int64_t position = at(k);
      uint64_t key =
          own.keys.order.rankOf(own.keys.elements[position]) - own.base;
      to[k] = (key >> shift & mask) << own.positionBits | position;
    }
  });
  return bitsLeft - taken;
}

template <typename T>
void PairSorter<T>::sortRun(Team &team, std::span<int64_t> words,
                            int bitsLeft) const {
  bitsLeft = pack(team, words, bitsLeft,
                  [words, mask = lowBits(positionBits)](int64_t k) {
                    return words[k] & mask;
                  });
  // Most runs are pairs, or have equal keys.
  if (words.size() == 2 && words[1] < words[0])
    std::swap(words[0], words[1]);
  else if (!std::ranges::is_sorted(words))
    quicksort<int64_t>(team, {words.data(), 1, std::ssize(words)});
  if (bitsLeft > 0)
    sortRuns(team, words, bitsLeft);
}

template <typename T>
void PairSorter<T>::sortRuns(Team &team, std::span<int64_t> words,
                             int bitsLeft) const {
  int64_t count = std::ssize(words);
  auto continuesRun = [&](int64_t k) {
    return (words[k] ^ words[k - 1]) >> positionBits == 0;
  };
  auto sortShortRuns = [&](int64_t begin, int64_t end) {
    for (int64_t k = begin + 1; k < end; ++k) {
      if (!continuesRun(k))
        continue;
      int64_t first = k - 1;
      while (k < end && continuesRun(k))
        ++k;
      Team alone;
      sortRun(alone, words.subspan(first, k - first), bitsLeft);
    }
  };
  if (team.isAlone())
    return sortShortRuns(0, count);

  // Each piece has whole runs, and the whole team takes any long one.
  std::vector<std::pair<int64_t, int64_t>> pieces;
  for (int64_t begin = 0, end; begin < count; begin = end) {
    end = std::min(begin + blockLength, count);
    int64_t lastRun = end - 1;
    while (lastRun > begin && continuesRun(lastRun))
      --lastRun;
    while (end < count && continuesRun(end))
      ++end;
    bool isLong = end - lastRun > blockLength;
    pieces.emplace_back(begin, isLong ? lastRun : end);
    if (isLong)
      sortRun(team, words.subspan(lastRun, end - lastRun), bitsLeft);
  }
  team.forEach(std::ssize(pieces), [&](int64_t k) {
    sortShortRuns(pieces[k].first, pieces[k].second);
  });
}

template <typename T>
void PairSorter<T>::sortByCounting(Team &team, int64_t *words,
                                   int keyBits) const {
  int64_t *spare = team.scratch<int64_t>(Team::Use::SpareWords, keys.size());
  bool hasTwoDigits = keyBits > widestDigit;
  int64_t *from = hasTwoDigits ? words : spare;
  pack(team, {from, from + keys.size()}, keyBits, std::identity());
  for (int64_t first = 0; first < keys.size(); first += keys.length) {
    if (hasTwoDigits)
      sortByDigit(team, words + first, spare + first, keys.length,
                  positionBits);
    sortByDigit(team, spare + first, words + first, keys.length,
                positionBits + (hasTwoDigits ? widestDigit : 0));
  }
}

template <typename T>
void PairSorter<T>::gather(Team &team, int64_t *words) const {
  T *sorted = team.scratch<T>(Team::Use::Keys, keys.size());
  team.forEachBlock(keys.size(), [&](int64_t begin, int64_t end) {
    int64_t mask = lowBits(positionBits), *places = words;
    const int64_t *old = values;
    const T *from = keys.elements;
    T *to = sorted;
    for (int64_t k = begin; k < end; ++k) {
      int64_t position = places[k] & mask;
      to[k] = from[position];
      places[k] = places == old ? position : old[position];
    }
  });
  team.forEachBlock(keys.size(), [&](int64_t begin, int64_t end) {
    std::copy(sorted + begin, sorted + end, keys.elements + begin);
    if (words != values)
      std::copy(words + begin, words + end, values + begin);
  });
}

template <typename T> void PairSorter<T>::run(Team &team) {
  Survey found = survey(team);
  if (found.varying == 0)
    return;
  base = found.least;
  sharedBits = std::countr_zero(found.varying);
  int keyBits = std::bit_width((found.greatest - base) >> sharedBits);
  int64_t *words = found.valuesArePositions
                       ? values
                       : team.scratch<int64_t>(Team::Use::Words, keys.size());
  if (keyBits <= 2 * widestDigit && keys.length >= shortestCounted &&
      keys.ranks.empty()) {
    sortByCounting(team, words, keyBits);
    return gather(team, words);
  }
  std::span all(words, keys.size());
  int bitsLeft = pack(team, all, keyBits, std::identity());
  quicksort<int64_t>(team, {words, keys.count, keys.length, {}, keys.ranks},
                     bitsLeft > 0 ? lowBits(positionBits) : 0);
  for (int64_t row = 0; row < keys.count && bitsLeft > 0; ++row)
    sortRuns(team, all.subspan(row * keys.length, keys.length), bitsLeft);
  gather(team, words);
}

} // namespace

template <typename T>
void sortPairs(Team &team, const Rows<T> &keys, int64_t *values) {
  PairSorter<T>(keys, values).run(team);
}

template void sortPairs(Team &, const Rows<int8_t> &, int64_t *);
template void sortPairs(Team &, const Rows<int16_t> &, int64_t *);
template void sortPairs(Team &, const Rows<int32_t> &, int64_t *);
template void sortPairs(Team &, const Rows<int64_t> &, int64_t *);

} // namespace arrjit::runtime::sorting
