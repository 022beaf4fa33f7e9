// The routine `sort`: reads its operands, and shares the rows among threads.

#include "Sort/Stable.h"

namespace arrjit::runtime::sorting {
namespace {

/// Short rows are taken together, as about this many elements, which stay in
/// the first cache. They come in multiples of the most lanes of a vector.
constexpr int64_t batchLength = 1 << 12, mostLanes = 16;
/// The batches of a task share their scratch memory.
constexpr int64_t taskLength = 1 << 14;
/// One thread sorts such a row in a few milliseconds.
constexpr int64_t longestUnshared = 1 << 18;
/// With fewer rows to a thread, some threads would be idle for long.
constexpr int64_t rowsPerThread = 4;

/// The sizes after the first two count the ranks in each of the last buffers.
size_t rankArraysOf(const RoutineCall &call) { return call.sizes.size() - 2; }

std::vector<int64_t> ranksOf(const RoutineCall &call) {
  int64_t length = call.sizes[1];
  std::vector<int64_t> ranks;
  auto arrays = call.arrays.last(rankArraysOf(call));
  for (size_t k = 0; k < arrays.size(); ++k)
    for (int64_t rank : std::span(reinterpret_cast<const int64_t *>(arrays[k]),
                                  std::max<int64_t>(call.sizes[2 + k], 0)))
      if (-length <= rank && rank < length)
        ranks.push_back(rank < 0 ? rank + length : rank);
  std::ranges::sort(ranks);
  ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
  return ranks;
}

template <typename T> void sortAs(const RoutineCall &call, Order<T> order) {
  int64_t rows = call.sizes[0], length = call.sizes[1];
  if (rows <= 0 || length <= 1)
    return;
  std::vector<int64_t> ranks = ranksOf(call);
  auto sortRows = [&](Team &team, int64_t first, int64_t count) {
    Rows<T> keys{reinterpret_cast<T *>(call.arrays[0]) + first * length, count,
                 length, order, ranks};
    if (call.arrays.size() == 1 + rankArraysOf(call))
      return sortKeys(team, keys);
    sortPairs(team, keys,
              reinterpret_cast<int64_t *>(call.arrays[1]) + first * length);
  };

  Team all(call);
  if (length > longestUnshared ||
      (length > blockLength && rows < rowsPerThread * all.size() &&
       rows % all.size() != 0)) {
    for (int64_t row = 0; row < rows; ++row)
      sortRows(all, row, 1);
    return;
  }
  int64_t batch = std::max<int64_t>(batchLength / length, 1);
  if (batch > mostLanes)
    batch -= batch % mostLanes;
  int64_t task = batch * std::max<int64_t>(taskLength / (batch * length), 1);
  auto runTask = [&](int64_t number) {
    Team alone;
    int64_t end = std::min((number + 1) * task, rows);
    for (int64_t row = number * task; row < end; row += batch)
      sortRows(alone, row, std::min(batch, end - row));
  };
  if (rows * length <= batchLength)
    return runTask(0);
  all.forEach((rows + task - 1) / task, runTask);
}

template <typename T> void sortIntegers(const RoutineCall &call, bool sign) {
  sortAs(call, sign ? Order<T>() : Order<T>::ofUnsigned());
}

void sort(const RoutineCall &call) {
  using enum ScalarKind;
  switch (ScalarKind kind = call.dtypes[0].scalar()) {
  case Float16:
    return sortAs(call, Order<int16_t>::ofFloat(0x7c00));
  case BFloat16:
    return sortAs(call, Order<int16_t>::ofFloat(0x7f80));
  case Float32:
    return sortAs(call, Order<int32_t>::ofFloat(0x7f800000));
  case Float64:
    return sortAs(call, Order<int64_t>::ofFloat(0x7ff0000000000000));
  case Int64:
  case UInt64:
    return sortIntegers<int64_t>(call, kind == Int64);
  case Int32:
  case UInt32:
    return sortIntegers<int32_t>(call, kind == Int32);
  case Int16:
  case UInt16:
    return sortIntegers<int16_t>(call, kind == Int16);
  default:
    return sortIntegers<int8_t>(call, kind == Int8);
  }
}

} // namespace
} // namespace arrjit::runtime::sorting

void arrjit_routine_sort(const void *call) {
  arrjit::runtime::sorting::sort(
      *static_cast<const arrjit::runtime::RoutineCall *>(call));
}
