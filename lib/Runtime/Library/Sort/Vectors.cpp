// Highway's vqsort, and what we add to it. Highway includes this file again for
// each instruction set. Only its headers are used, and not its library.

#ifndef HWY_TARGET_INCLUDE
#include "Vectors.h"
#include "Network.h"

#include <algorithm>
#include <cstring>

// A program that links the runtime may also have another version of Highway.
#define hwy arrjit_hwy
#define HWY_STATIC_DEFINE
// No assertions, and the same networks in every kind of build.
#define HWY_IS_DEBUG_BUILD 0
// Without SIMD instructions, the standard library is faster than emulation.
#define HWY_BROKEN_EMU128 1
#define HWY_DISABLE_PCLMUL_AES
// The targets after AVX3, however many a version knows, have lower bits.
#if defined(__x86_64__) && defined(_WIN32)
// GCC does not align the Windows stack for wider vectors.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX2 | HWY_AVX3 | (HWY_AVX3 - 1))
#elif defined(__x86_64__)
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#else
#define HWY_COMPILE_ONLY_STATIC
#endif
#define HWY_TARGET_INCLUDE "Sort/Vectors.cpp"
#include <hwy/foreach_target.h>
#endif

#include <hwy/contrib/sort/traits-inl.h>
#include <hwy/contrib/sort/vqsort-inl.h>

HWY_BEFORE_NAMESPACE();

// Overloads of two of Highway's operations, which vqsort then finds.
// NOLINTBEGIN(readability-identifier-naming)
namespace hwy::HWY_NAMESPACE {
#if HWY_TARGET == HWY_AVX3
// Some processors take 40 times as long to compress straight to memory.
#define ARRJIT_COMPRESS_IN_REGISTERS(T)                                        \
  HWY_API size_t CompressStore(Vec512<T> v, Mask512<T> m, Full512<T> d,        \
                               T *to) {                                        \
    StoreU(Compress(v, m), d, to);                                             \
    return CountTrue(d, m);                                                    \
  }                                                                            \
  HWY_API size_t CompressBlendedStore(Vec512<T> v, Mask512<T> m, Full512<T> d, \
                                      T *to) {                                 \
    size_t count = CountTrue(d, m);                                            \
    BlendedStore(Compress(v, m), FirstN(d, count), d, to);                     \
    return count;                                                              \
  }
ARRJIT_COMPRESS_IN_REGISTERS(int32_t)
ARRJIT_COMPRESS_IN_REGISTERS(int64_t)
#elif HWY_TARGET == HWY_NEON || HWY_TARGET == HWY_NEON_WITHOUT_AES
// Highway's own rewrites a whole vector, which may be partly another thread's.
#define ARRJIT_STORE_ONLY_CHOSEN(T)                                            \
  HWY_API size_t CompressBlendedStore(Vec128<T> v, Mask128<T> m, Full128<T> d, \
                                      T *to) {                                 \
    T lanes[HWY_LANES(T)];                                                     \
    size_t count = CompressStore(v, m, d, lanes);                              \
    std::copy_n(lanes, count, to);                                             \
    return count;                                                              \
  }
ARRJIT_STORE_ONLY_CHOSEN(int32_t)
ARRJIT_STORE_ONLY_CHOSEN(int64_t)
#endif
} // namespace hwy::HWY_NAMESPACE
// NOLINTEND(readability-identifier-naming)

namespace arrjit::runtime::sorting::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T> constexpr int64_t lanes = HWY_LANES(T);

#if VQSORT_ENABLED

template <typename T> using Ascending = hn::detail::OrderAscending<T>;
template <typename T>
using Traits = hn::detail::SharedTraits<hn::detail::TraitsLane<Ascending<T>>>;
// Debian 12 has Highway 1.0.3. The other forms are those from 1.2 on.
#define ARRJIT_OLD_HIGHWAY (HWY_MAJOR == 1 && HWY_MINOR == 0)

template <typename T> struct alignas(64) Workspace {
#if ARRJIT_OLD_HIGHWAY
  T data[hwy::SortConstants::BufNum<T>(lanes<T>)];
#else
  T data[hwy::SortConstants::BufNum<T, 1>(lanes<T>)];
#endif
};

/// Lets vqsort partition elements that have not been turned into keys.
template <typename T> struct ByKey : Traits<T> {
  template <typename D, typename V>
  // NOLINTNEXTLINE(readability-identifier-naming)
  HWY_INLINE hn::Mask<D> Compare(D d, V pivot, V bits) const {
    V flip = hn::And(hn::BroadcastSignBit(bits), hn::Set(d, order.flip));
    return hn::Lt(pivot, hn::Add(hn::Xor(bits, flip), hn::Set(d, order.bias)));
  }

  Order<T> order;
};

/// Transposes a square of vectors, whose rows are `pitch` elements apart.
template <typename T>
HWY_INLINE void transpose(const T *from, int64_t fromPitch, T *to,
                          int64_t toPitch) {
  hn::SortTag<T> d;
  constexpr int side = lanes<T>;
  hn::Vec<decltype(d)> rows[side], next[side];
  HWY_UNROLL(16)
  for (int k = 0; k < side; ++k)
    rows[k] = hn::LoadU(d, from + k * fromPitch);
  HWY_UNROLL(4)
  for (int done = 1; done < side; done *= 2) {
    HWY_UNROLL(8)
    for (int k = 0; k < side / 2; ++k) {
      next[k] = hn::ConcatEven(d, rows[2 * k + 1], rows[2 * k]);
      next[k + side / 2] = hn::ConcatOdd(d, rows[2 * k + 1], rows[2 * k]);
    }
    HWY_UNROLL(16)
    for (int k = 0; k < side; ++k)
      rows[k] = next[k];
  }
  HWY_UNROLL(16)
  for (int k = 0; k < side; ++k)
    hn::StoreU(rows[k], d, to + k * toPitch);
}

/// Sorts rows side by side, one to a lane, so a comparison needs no shuffle.
template <typename T> void sortInLanes(T *keys, int64_t rows, int length) {
  hn::SortTag<T> d;
  constexpr int side = lanes<T>;
  std::span<const Comparator> network = networkFor(length);
  alignas(64) T columns[longestNetwork * side];
  // The vectors of rows that are shorter than one reach into the next rows.
  alignas(64) T padded[side * side] = {};
  bool isPadded = length < side;
  for (T *end = keys + rows * length; keys < end; keys += side * length) {
    T *group = isPadded ? padded : keys;
    auto forEachSquare = [&](auto visit) {
      for (int k = 0; k < length; k += side)
        visit(std::max(std::min(k, length - side), 0));
    };
    if (isPadded)
      std::memcpy(padded, keys, side * length * sizeof(T));
    forEachSquare(
        [&](int k) { transpose(group + k, length, columns + k * side, side); });
    for (Comparator each : network) {
      T *low = columns + each.low * side, *high = columns + each.high * side;
      auto a = hn::Load(d, low), b = hn::Load(d, high);
      hn::Store(hn::Min(a, b), d, low);
      hn::Store(hn::Max(a, b), d, high);
    }
    forEachSquare(
        [&](int k) { transpose(columns + k * side, side, group + k, length); });
    if (isPadded)
      std::memcpy(keys, padded, side * length * sizeof(T));
  }
}

template <typename T> void sortKeys(T *keys, int64_t rows, int64_t length) {
  int64_t row = length <= longestNetwork ? rows / lanes<T> * lanes<T> : 0;
  if (row > 0)
    sortInLanes(keys, row, length);
  // Highway's own entry clears a workspace and seeds a generator for each row.
  Workspace<T> workspace{};
  size_t levels = 2 * hwy::CeilLog2(length) + 4;
#if ARRJIT_OLD_HIGHWAY
  hn::detail::Generator generator(static_cast<uint64_t>(length));
  for (; row < rows; ++row)
    hn::detail::Recurse(hn::SortTag<T>(), Traits<T>(), keys + row * length,
                        keys + (row + 1) * length, length, workspace.data,
                        generator, levels);
#else
  uint64_t state[3] = {0x9E3779B97F4A7C15, static_cast<uint64_t>(length), 1};
  for (; row < rows; ++row)
    hn::detail::Recurse<hn::detail::RecurseMode::kSort>(
        hn::SortTag<T>(), Traits<T>(), keys + row * length, length,
        workspace.data, state, levels);
#endif
}

#else

template <typename T> void sortKeys(T *keys, int64_t rows, int64_t length) {
  for (int64_t row = 0; row < rows; ++row)
    std::sort(keys + row * length, keys + (row + 1) * length);
}

#endif // VQSORT_ENABLED

template <typename T>
void sortRows(T *elements, int64_t rows, int64_t length, Order<T> order) {
  if (length <= 1)
    return;
  int64_t coded = order.bias != 0 ? rows * length : 0;
  for (int64_t k = 0; k < coded; ++k)
    elements[k] = order.keyOf(elements[k]);
  sortKeys(elements, rows, length);
  for (int64_t k = 0; k < coded; ++k)
    elements[k] = order.bitsOf(elements[k]);
}

template <typename T>
int64_t partition(T *elements, int64_t count, T pivot, Order<T> order) {
#if VQSORT_ENABLED
  if (count > 4 * lanes<T>) {
    hn::SortTag<T> d;
    Workspace<T> workspace;
    return hn::detail::Partition(d, ByKey<T>{{}, order}, elements, count,
                                 hn::Set(d, pivot), workspace.data);
  }
#endif
  int64_t front = 0;
  for (int64_t k = 0; k < count; ++k) {
    bool isFront = order.keyOf(elements[k]) <= pivot;
    std::swap(elements[k], elements[front]);
    front += isFront;
  }
  return front;
}

template <typename T>
TieCounts countTies(const T *elements, int64_t count, T infinity) {
  T zeros = 0, negativeZeros = 0, nans = 0;
  for (int64_t k = 0; k < count; ++k) {
    T magnitude = elements[k] & Order<T>::greatest;
    zeros += magnitude == 0;
    negativeZeros += elements[k] == Order<T>::least;
    nans += magnitude > infinity;
  }
  return {zeros, negativeZeros, nans};
}

template <typename T>
HWY_INLINE auto lanesIn(Magnitudes<T> range, const T *elements) {
  hn::ScalableTag<T> d;
  auto magnitudes =
      hn::And(hn::LoadU(d, elements), hn::Set(d, Order<T>::greatest));
  return hn::Not(hn::Or(hn::Lt(magnitudes, hn::Set(d, range.low)),
                        hn::Gt(magnitudes, hn::Set(d, range.high))));
}

template <typename T>
void save(const T *elements, int64_t count, Magnitudes<T> range, T *saved) {
  hn::ScalableTag<T> d;
  int64_t k = 0;
  for (; k + lanes<T> <= count; k += lanes<T>)
    if (auto chosen = lanesIn(range, elements + k); !hn::AllFalse(d, chosen))
      saved += hn::CompressBlendedStore(hn::LoadU(d, elements + k), chosen, d,
                                        saved);
  std::copy_if(elements + k, elements + count, saved,
               [&](T bits) { return range.has(bits); });
}

template <typename T>
void restore(T *elements, int64_t count, Magnitudes<T> range, const T *saved) {
  hn::ScalableTag<T> d;
  auto oneByOne = [&](int64_t begin, int64_t end) {
    for (T &bits : std::span(elements + begin, elements + end))
      if (range.has(bits))
        bits = *saved++;
  };
  int64_t k = 0;
  for (; k + lanes<T> <= count; k += lanes<T>) {
    auto chosen = lanesIn(range, elements + k);
    if (hn::AllTrue(d, chosen)) {
      hn::StoreU(hn::LoadU(d, saved), d, elements + k);
      saved += lanes<T>;
    } else if (!hn::AllFalse(d, chosen)) {
      oneByOne(k, k + lanes<T>);
    }
  }
  oneByOne(k, count);
}

template <typename T>
constexpr Vectors<T> vectors = {sortRows<T>, partition<T>, countTies<T>,
                                save<T>, restore<T>};

} // namespace
} // namespace arrjit::runtime::sorting::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

// Only shuffles of more lanes than a vector has call this, and none is reached.
// NOLINTNEXTLINE(readability-identifier-naming)
void hwy::Abort(const char *, int, const char *, ...) { __builtin_trap(); }

namespace arrjit::runtime::sorting {

template <typename T> std::vector<const Vectors<T> *> Vectors<T>::supported() {
  std::vector<const Vectors *> all;
#if HWY_ARCH_X86_64
  __builtin_cpu_init();
#define ARRJIT_HAS(feature) (__builtin_cpu_supports(feature) != 0)
#if HWY_TARGETS & HWY_AVX3
  if (ARRJIT_HAS("avx512f") && ARRJIT_HAS("avx512vl") &&
      ARRJIT_HAS("avx512dq") && ARRJIT_HAS("avx512bw"))
    all.push_back(&N_AVX3::vectors<T>);
#endif
#if HWY_TARGETS & HWY_AVX2
  if (ARRJIT_HAS("avx2") && ARRJIT_HAS("bmi2") && ARRJIT_HAS("fma"))
    all.push_back(&N_AVX2::vectors<T>);
#endif
#if HWY_TARGETS & HWY_SSE4
  if (ARRJIT_HAS("sse4.2"))
    all.push_back(&N_SSE4::vectors<T>);
#endif
#endif
  all.push_back(&HWY_NAMESPACE::vectors<T>);
  return all;
}

template struct Vectors<int32_t>;
template struct Vectors<int64_t>;

} // namespace arrjit::runtime::sorting

#endif // HWY_ONCE
