// Sorting networks, as data.

#ifndef ARRJIT_RUNTIME_LIBRARY_SORT_NETWORK_H
#define ARRJIT_RUNTIME_LIBRARY_SORT_NETWORK_H

#include <cstdint>
#include <span>

namespace arrjit::runtime::sorting {

constexpr int longestNetwork = 256;

struct Comparator {
  uint8_t low, high;
};

/// Batcher's merge exchange. It is made once, and never freed.
std::span<const Comparator> networkFor(int length);

} // namespace arrjit::runtime::sorting

#endif // ARRJIT_RUNTIME_LIBRARY_SORT_NETWORK_H
