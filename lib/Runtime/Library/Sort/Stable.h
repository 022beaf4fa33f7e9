// Stable sorts, of elements that are held as signed integers of their size.

#ifndef ARRJIT_RUNTIME_LIBRARY_SORT_STABLE_H
#define ARRJIT_RUNTIME_LIBRARY_SORT_STABLE_H

#include "Quicksort.h"

namespace arrjit::runtime::sorting {

template <typename T> void sortKeys(Team &team, const Rows<T> &keys);
/// Moves each value with its key.
template <typename T>
void sortPairs(Team &team, const Rows<T> &keys, int64_t *values);

} // namespace arrjit::runtime::sorting

#endif // ARRJIT_RUNTIME_LIBRARY_SORT_STABLE_H
