// Sorting and selection that need not be stable.

#ifndef ARRJIT_RUNTIME_LIBRARY_SORT_QUICKSORT_H
#define ARRJIT_RUNTIME_LIBRARY_SORT_QUICKSORT_H

#include "Order.h"
#include "Team.h"

namespace arrjit::runtime::sorting {

/// Dense rows. A team of several threads takes one at a time.
template <typename T> struct Rows {
  T *elements;
  int64_t count, length;
  Order<T> order;
  /// The positions that must get their sorted elements, ascending and distinct.
  /// With none, all must.
  std::span<const int64_t> ranks;

  int64_t size() const { return count * length; }
};

/// For int32_t and int64_t. Where it leaves elements out of order, their places
/// do not depend on the team or on addresses. Keys that differ only in the
/// `ignored` low bits may stay out of order, but are side by side if one of
/// them is at a rank.
template <typename T>
void quicksort(Team &team, const Rows<T> &rows, T ignored = 0);

} // namespace arrjit::runtime::sorting

#endif // ARRJIT_RUNTIME_LIBRARY_SORT_QUICKSORT_H
