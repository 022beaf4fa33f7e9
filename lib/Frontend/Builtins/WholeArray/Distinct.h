// Which indices of a store can repeat, and which of the repeats is the last.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_DISTINCT_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_DISTINCT_H

#include "Common.h"

namespace arrjit::frontend {

/// Notes that a new array's integers are not negative, and that none occurs
/// twice along `axis`. The note lapses when something stores into the array.
void markDistinct(Context &c, const Array &array, unsigned axis);
/// The same for the points whose coordinates are these new 1-D arrays.
void markCoordinates(Context &c, const std::vector<Array> &coordinates);
/// Whether markDistinct() could be told that of a 1-D array.
bool areDistinctIndices(Context &c, const Array &array);

// `indices` have one shape, and pick along axes that have these `extents`.

/// The axes along which two picks of one place may lie apart.
Axes axesOfRepeats(Context &c, const std::vector<Array> &indices,
                   const Exprs &extents);
/// Whether each pick is the last of its place, in C order. That takes memory in
/// proportion to the picks, and atomics of 32 bits.
Array lastOccurrences(Context &c, const std::vector<Array> &indices,
                      const Exprs &extents);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_DISTINCT_H
