// The sort's SIMD functions, for every instruction set that this processor has.
// The end-to-end tests reach only the fastest.

#include "../../lib/Runtime/Library/Sort/Vectors.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace arrjit::runtime::sorting {
namespace {

// NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
template <typename T> class SortVectors : public testing::Test {
protected:
  static constexpr T infinity =
      sizeof(T) == 4 ? 0x7f800000 : static_cast<T>(0x7ff0000000000000);

  /// Any bits, with many zeros of both signs and many of the extremes.
  std::vector<T> elements(int64_t count) {
    constexpr T common[] = {0, Order<T>::least, Order<T>::greatest, -1,
                            infinity};
    std::vector<T> made(count);
    for (T &bits : made)
      bits = random() % 3 ? static_cast<T>(random()) : common[random() % 5];
    return made;
  }

  void forEachCase(auto check) {
    for (const Vectors<T> *vectors : Vectors<T>::supported())
      for (Order<T> order :
           {Order<T>(), Order<T>::ofUnsigned(), Order<T>::ofFloat(infinity)})
        for (int64_t length : {1, 2, 3, 7, 16, 33, 100, 256, 257, 700})
          check(*vectors, order, length);
  }

  std::mt19937_64 random;
};

using Words = testing::Types<int32_t, int64_t>;
TYPED_TEST_SUITE(SortVectors, Words);

TYPED_TEST(SortVectors, SortsEachRow) {
  this->forEachCase([&](const auto &vectors, auto order, int64_t length) {
    constexpr int64_t rows = 19;
    auto actual = this->elements(rows * length), expected = actual;
    for (auto row = expected.begin(); row != expected.end(); row += length)
      std::ranges::sort(row, row + length, {},
                        [&](TypeParam bits) { return order.keyOf(bits); });
    vectors.sortRows(actual.data(), rows, length, order);
    EXPECT_EQ(actual, expected) << length;
  });
}

TYPED_TEST(SortVectors, Partitions) {
  this->forEachCase([&](const auto &vectors, auto order, int64_t length) {
    auto actual = this->elements(length), given = actual;
    TypeParam pivot = order.keyOf(given[0]);
    auto isLow = [&](TypeParam bits) { return order.keyOf(bits) <= pivot; };
    EXPECT_EQ(vectors.partition(actual.data(), length, pivot, order),
              std::ranges::count_if(given, isLow));
    EXPECT_TRUE(std::ranges::is_partitioned(actual, isLow));
    EXPECT_TRUE(std::ranges::is_permutation(actual, given));
  });
}

TYPED_TEST(SortVectors, SavesAndRestoresZeros) {
  this->forEachCase([&](const auto &vectors, auto, int64_t length) {
    Magnitudes<TypeParam> zeros{0, 0};
    auto given = this->elements(length), actual = given;
    TieCounts counts = vectors.countTies(given.data(), length, this->infinity);
    std::vector<TypeParam> saved(counts.zeros);
    vectors.save(given.data(), length, zeros, saved.data());
    EXPECT_EQ(std::ranges::count(saved, Order<TypeParam>::least),
              counts.negativeZeros);
    std::ranges::replace(actual, Order<TypeParam>::least, 0);
    vectors.restore(actual.data(), length, zeros, saved.data());
    EXPECT_EQ(actual, given);
  });
}

} // namespace
} // namespace arrjit::runtime::sorting
