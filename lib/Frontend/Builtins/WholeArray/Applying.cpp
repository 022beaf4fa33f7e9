// The built-ins that Prelude/Applying.arr defines.

#include "Common.h"
#include "Prelude/Prelude.h"

namespace arrjit::frontend {

Section applyingSection() {
  Prelude in("Applying.arr");
  return {
      "Applying functions",
      {{"apply_along_axis", "func1d, axis, arr, *args", in("apply_along_axis"),
        "Calls a function on each line along an axis, in a loop that may run "
        "in parallel."},
       {"apply_over_axes", "func, a, axes", in("apply_over_axes"),
        "Calls `func(a, axis)` for each axis in turn."},
       {"piecewise", "x, condlist, funclist, *args", in("piecewise"),
        "Gives each function the elements for which its condition holds."},
       {"mask_indices", "n, mask_func, k=0", in("mask_indices"),
        "The indices that a function such as `triu` keeps."},
       {"ufunc.reduceat()",
        "ufunc, array, indices, axis=0, dtype=None, out=None", in("reduceat"),
        "Reduces the slices that start at some indices."},
       {"elementwise.reduce()",
        "function, array, axis=0, dtype=None, out=None, keepdims=False, "
        "initial=None",
        in("reduce"),
        "Folds an `@elementwise` function along an axis, from left to right."},
       {"elementwise.accumulate()",
        "function, array, axis=0, dtype=None, out=None", in("accumulate"),
        "Its running results."},
       {"elementwise.outer()", "function, a, b, *, out=None", in("outer"),
        "Applies it to every pair of elements."},
       {"elementwise.at()", "function, a, indices, b=None", in("at"),
        "Updates `a[indices]` with it, once for each repeat, in order."},
       {"ndenumerate", "arr", in("ndenumerate"),
        "Every index in C order, with its element."},
       {"fromiter", "iter, dtype, count=-1", in("fromiter"),
        "An array of an iterable's items."}}};
}

} // namespace arrjit::frontend
