// An array whose elements are computed in the element code that needs them.
// That is how a producer fuses into a decomposition's loop, which no array
// value can enter.

#ifndef ARRJIT_LIB_FRONTEND_DECOMPOSE_INLINEDARRAY_H
#define ARRJIT_LIB_FRONTEND_DECOMPOSE_INLINEDARRAY_H

#include "Core/Context.h"

namespace arrjit::frontend {

class InlinedArray {
public:
  /// Stores the array first, unless it is cheap and its sources are unchanged.
  /// They must stay so for as long as this is used.
  InlinedArray(Context &c, const Array &array, const std::string &reason);

  /// Writes the element code for each component of one element.
  Scalars at(const Exprs &indices) const;

private:
  Builder &builder;
  ComponentArrays components;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_DECOMPOSE_INLINEDARRAY_H
