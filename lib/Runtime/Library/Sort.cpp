// A stable sort of dense rows: by insertion if they are short, and otherwise a
// least-significant-digit radix sort.

#include "RoutineCall.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace arrjit::runtime {
namespace {

/// The elements that are worth a task of their own.
constexpr int64_t blockLength = 1 << 15;
/// One thread sorts such a row in its cache, and in a few milliseconds.
constexpr int64_t longestUnshared = 1 << 17;
/// Insertion is faster up to this many elements for each byte of a key.
constexpr int64_t shortPerByte = 12;

/// For each value of a digit, how many elements have it, or where they go.
using Histogram = std::array<int64_t, 256>;

/// Gives an element's bits as an unsigned number of the same order.
template <typename Word> struct IntegerOrder {
  Word signBit;

  Word operator()(Word bits) const { return bits ^ signBit; }
};

/// The same, with the two zeros equal, and all NaNs equal and last.
template <typename Word> struct FloatOrder {
  Word infinity;

  Word operator()(Word bits) const {
    constexpr int signShift = std::numeric_limits<Word>::digits - 1;
    constexpr Word signBit = Word{1} << signShift;
    // Masks in place of branches, since signs cannot be predicted.
    Word magnitude = bits & (signBit - 1), negative = -(bits >> signShift);
    Word key = signBit + ((magnitude ^ negative) - negative);
    return key | -static_cast<Word>(magnitude > infinity);
  }
};

template <typename Word, typename Order> class Sorter {
public:
  Sorter(const RoutineCall &call, Order order)
      : call(call), order(order), rows(call.sizes[0]), length(call.sizes[1]) {}

  void run() const;

private:
  static constexpr int64_t longestShort = shortPerByte * sizeof(Word);

  /// Keys, and the values that they carry or null.
  struct Elements {
    Word *keys;
    int64_t *values;

    Elements after(int64_t first) const {
      return {keys + first, values ? values + first : nullptr};
    }
  };

  void sortByInsertion(Elements row) const;
  /// `forEachBlock` runs its argument for each histogram, with the range of
  /// elements that it is for.
  void sortByRadix(Elements row, Elements spare,
                   std::span<Histogram> histograms, auto forEachBlock) const;
  void scatter(Elements from, int64_t count, int shift, Histogram &places,
               Elements to) const;

  const RoutineCall &call;
  Order order;
  int64_t rows, length;
};

template <typename Word, typename Order>
void Sorter<Word, Order>::sortByInsertion(Elements row) const {
  struct Entry {
    Word key;
    uint8_t position;
  };
  std::array<Entry, longestShort> sorted;
  for (int64_t next = 0; next < length; ++next) {
    Word key = order(row.keys[next]);
    int64_t place = next;
    for (; place > 0 && key < sorted[place - 1].key; --place)
      sorted[place] = sorted[place - 1];
    sorted[place] = {key, static_cast<uint8_t>(next)};
  }
  auto permute = [&]<typename T>(T *elements) {
    std::array<T, longestShort> old;
    std::copy_n(elements, length, old.begin());
    for (int64_t place = 0; place < length; ++place)
      elements[place] = old[sorted[place].position];
  };
  permute(row.keys);
  if (row.values)
    permute(row.values);
}

/// Turns counts into the place of each block's first element with each digit.
/// False if one digit has them all, so that nothing would move.
bool findPlaces(std::span<Histogram> histograms, int64_t length) {
  int64_t place = 0;
  for (size_t digit = 0; digit < Histogram().size(); ++digit) {
    int64_t first = place;
    for (Histogram &histogram : histograms)
      place += std::exchange(histogram[digit], place);
    if (place - first == length)
      return false;
  }
  return true;
}

template <typename Word, typename Order>
void Sorter<Word, Order>::scatter(Elements from, int64_t count, int shift,
                                  Histogram &places, Elements to) const {
  // A copy, which no store can alias.
  Order keyOf = order;
  for (int64_t k = 0; k < count; ++k) {
    Word bits = from.keys[k];
    int64_t place = places[static_cast<uint8_t>(keyOf(bits) >> shift)]++;
    to.keys[place] = bits;
    if (from.values)
      to.values[place] = from.values[k];
  }
}

template <typename Word, typename Order>
void Sorter<Word, Order>::sortByRadix(Elements row, Elements spare,
                                      std::span<Histogram> histograms,
                                      auto forEachBlock) const {
  Elements from = row, to = spare;
  for (int shift = 0; shift < std::numeric_limits<Word>::digits; shift += 8) {
    forEachBlock([&](Histogram &counts, int64_t first, int64_t count) {
      counts = {};
      Order keyOf = order;
      for (Word bits : std::span(from.keys + first, count))
        ++counts[static_cast<uint8_t>(keyOf(bits) >> shift)];
    });
    if (!findPlaces(histograms, length))
      continue;
    forEachBlock([&](Histogram &places, int64_t first, int64_t count) {
      scatter(from.after(first), count, shift, places, to);
    });
    std::swap(from, to);
  }
  if (from.keys == row.keys)
    return;
  forEachBlock([&](Histogram &, int64_t first, int64_t count) {
    std::copy_n(from.keys + first, count, row.keys + first);
    if (row.values)
      std::copy_n(from.values + first, count, row.values + first);
  });
}

template <typename Word, typename Order> void Sorter<Word, Order>::run() const {
  if (rows <= 0 || length <= 1)
    return;
  bool carries = call.arrays.size() > 1;
  Elements all{reinterpret_cast<Word *>(call.arrays[0]),
               carries ? reinterpret_cast<int64_t *>(call.arrays[1]) : nullptr};
  int64_t rowsPerTask = std::max<int64_t>(blockLength / length, 1);
  if (length <= longestShort)
    return call.inParallel(rows, rowsPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row)
        sortByInsertion(all.after(row * length));
    });

  bool sharesRows = length > longestUnshared ||
                    (length > blockLength && rows < int64_t{threadCount()});
  int64_t spareLength = sharesRows ? length : rows * length;
  Allocation keys = call.allocate(spareLength * sizeof(Word));
  Allocation values =
      carries ? call.allocate(spareLength * sizeof(int64_t)) : Allocation();
  Elements spare{static_cast<Word *>(keys.start().handle),
                 static_cast<int64_t *>(values.start().handle)};
  if (!sharesRows)
    return call.inParallel(rows, rowsPerTask, [&](int64_t begin, int64_t end) {
      Histogram only;
      for (int64_t row = begin; row < end; ++row)
        sortByRadix(all.after(row * length), spare.after(begin * length),
                    {&only, 1}, [&](auto work) { work(only, 0, length); });
    });

  std::vector<Histogram> histograms((length + blockLength - 1) / blockLength);
  auto forEachBlock = [&](auto work) {
    call.inParallel(std::ssize(histograms), 1, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block)
        work(histograms[block], block * blockLength,
             std::min(blockLength, length - block * blockLength));
    });
  };
  for (int64_t row = 0; row < rows; ++row)
    sortByRadix(all.after(row * length), spare, histograms, forEachBlock);
}

template <typename Word> void sortIntegers(const RoutineCall &call, bool sign) {
  auto signBit = static_cast<Word>(static_cast<Word>(sign)
                                   << (std::numeric_limits<Word>::digits - 1));
  Sorter<Word, IntegerOrder<Word>>(call, {signBit}).run();
}

template <typename Word>
void sortFloats(const RoutineCall &call, Word infinity) {
  Sorter<Word, FloatOrder<Word>>(call, {infinity}).run();
}

void sort(const RoutineCall &call) {
  using enum ScalarKind;
  switch (ScalarKind kind = call.dtypes[0].scalar()) {
  case Float16:
    return sortFloats<uint16_t>(call, 0x7c00);
  case BFloat16:
    return sortFloats<uint16_t>(call, 0x7f80);
  case Float32:
    return sortFloats<uint32_t>(call, 0x7f800000);
  case Float64:
    return sortFloats<uint64_t>(call, 0x7ff0000000000000);
  case Int64:
  case UInt64:
    return sortIntegers<uint64_t>(call, kind == Int64);
  case Int32:
  case UInt32:
    return sortIntegers<uint32_t>(call, kind == Int32);
  case Int16:
  case UInt16:
    return sortIntegers<uint16_t>(call, kind == Int16);
  default:
    return sortIntegers<uint8_t>(call, kind == Int8);
  }
}

} // namespace
} // namespace arrjit::runtime

void arrjit_routine_sort(const void *call) {
  arrjit::runtime::sort(
      *static_cast<const arrjit::runtime::RoutineCall *>(call));
}
