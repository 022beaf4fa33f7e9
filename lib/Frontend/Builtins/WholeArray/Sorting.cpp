// The built-ins that Prelude/Sorting.arr and Sets.arr define.

#include "Common.h"
#include "Prelude/Prelude.h"

namespace arrjit::frontend {

Section sortingSection() {
  Prelude in("Sorting.arr"), sets("Sets.arr");
  const char *options =
      "a, axis=-1, kind=None, *, stable=None, descending=None";
  const char *fractions = "a, q, axis=None, out=None, *, keepdims=False";
  return {
      "Sorting",
      {{"sort", options, in("sort"),
        "A sorted copy, with NaN last in either direction. Every `kind` is "
        "stable."},
       {".sort()", options, in("sort_in_place"), "Sorts in place."},
       {"argsort .argsort()", options, in("argsort"),
        "The indices that would sort an array."},
       {"unique",
        "ar, return_index=False, return_inverse=False, return_counts=False",
        sets("unique"), "The distinct elements, in order."},

       {"quantile", fractions, in("quantile"),
        "Quantiles, by linear interpolation."},
       {"percentile", fractions, in("percentile"),
        "The same, with `q` from 0 to 100."},
       {"partition", "a, kth, axis=-1", in("partition"),
        "A copy with the sorted elements at `kth`, none greater before each, "
        "and none less after."},
       {"argpartition", "a, kth, axis=-1", in("argpartition"),
        "The indices that would partition an array."},
       {"lexsort", "keys, axis=-1", in("lexsort"),
        "The order by several keys, of which the last counts most."},
       {"union1d", "ar1, ar2", sets("union1d"),
        "The distinct elements of either array."},
       {"intersect1d", "ar1, ar2", sets("intersect1d"), "Those of both."},
       {"setdiff1d", "ar1, ar2", sets("setdiff1d"), "Those of only the first."},
       {"setxor1d", "ar1, ar2", sets("setxor1d"), "Those of only one."}}};
}

} // namespace arrjit::frontend
