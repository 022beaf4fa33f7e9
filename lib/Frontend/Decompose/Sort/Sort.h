// A GPU's decompositions of `array.sort`.

#ifndef ARRJIT_LIB_FRONTEND_DECOMPOSE_SORT_SORT_H
#define ARRJIT_LIB_FRONTEND_DECOMPOSE_SORT_SORT_H

#include "../Tiles.h"
#include "Builtins/WholeArray/Common.h"

namespace arrjit::frontend::sorting {

/// Sorts the first of `arrays`, and moves the rest with it. Gives nothing where
/// the merge sort would do better. With `ranks`, a selection will do.
std::optional<Values> sortByGroups(Context &c, const Values &arrays,
                                   const Values &ranks);

/// The arrays of a sort, as rows. The first has the keys.
struct Rows {
  /// New memory for each array.
  std::vector<Array> allocate(Context &c) const;
  /// Of an element of any of them.
  int64_t widestBytes() const;

  std::vector<Array> arrays;
  Expr count, length;
};

inline Line lineOf(const Array &dense) {
  return {dense.storage->buffer, dense.dtype.scalar()};
}

/// An unsigned integer of 32 bits or more, in the order of the keys. It is the
/// same for both zeros, and for all NaNs. Only as many bits are set as a key
/// has.
Scalar rankOf(const Scalar &key);
ScalarKind rankKind(ScalarKind key);

/// The bitonic sort takes rows up to this long.
constexpr int64_t longestBitonic = 2048;
std::vector<Array> bitonicSort(Context &c, const Rows &rows);
std::vector<Array> radixSort(Context &c, const Rows &rows);
/// Each key is compared with one for every place, so there may only be this
/// many.
constexpr int64_t mostPlaces = 16;
/// Partitions each row around `places`, which have a constant length.
std::vector<Array> radixSelect(Context &c, const Rows &rows,
                               const Array &places);

} // namespace arrjit::frontend::sorting

#endif // ARRJIT_LIB_FRONTEND_DECOMPOSE_SORT_SORT_H
