// The built-ins that Prelude/Sorting.arr and Sets.arr define.

#include "Common.h"
#include "Prelude/Prelude.h"

namespace arrjit::frontend {

Section sortingSection() {
  Prelude in("Sorting.arr"), sets("Sets.arr");
  const char *options =
      "a, axis=-1, kind=None, *, stable=None, descending=None";
  const char *fractions = "a, q, axis=None, out=None, overwrite_input=False, "
                          "method='linear', keepdims=False";
  const char *pair = "ar1, ar2, assume_unique=False";
  return {
      "Sorting",
      {{"sort", options, in("sort"),
        "A sorted copy, with NaN last in either direction. Every `kind` is "
        "stable."},
       {".sort()", options, in("sort_in_place"), "Sorts in place."},
       {"argsort .argsort()", options, in("argsort"),
        "The indices that would sort an array."},
       {"unique",
        "ar, return_index=False, return_inverse=False, return_counts=False, "
        "axis=None, *, equal_nan=True, sorted=True",
        sets("unique"), "The distinct elements or slices, in order."},
       {"unique_values", "x", sets("unique_values"),
        "The same, with each NaN distinct."},
       {"unique_counts", "x",
        withFields(sets("unique_counts"), "values counts"),
        "Those, and how often each occurs."},
       {"unique_inverse", "x",
        withFields(sets("unique_inverse"), "values inverse_indices"),
        "Those, and which one each element is."},
       {"unique_all", "x",
        withFields(sets("unique_all"), "values indices inverse_indices counts"),
        "Those, their first places, and both of the above."},
       {"sort_complex", "a", in("sort_complex"),
        "A sorted copy, as complex numbers."},

       {"quantile", fractions, in("quantile"),
        "Quantiles, by any of NumPy's methods."},
       {"percentile", fractions, in("percentile"),
        "The same, with `q` from 0 to 100."},
       {"nanquantile", fractions, in("nanquantile"),
        "`quantile`, leaving out NaNs."},
       {"nanpercentile", fractions, in("nanpercentile"),
        "`percentile`, likewise."},
       {"nanmedian",
        "a, axis=None, out=None, overwrite_input=False, keepdims=False",
        in("nanmedian"), "`median`, likewise."},
       {"partition", "a, kth, axis=-1", in("partition"),
        "A copy with the sorted elements at `kth`, none greater before each, "
        "and none less after."},
       {".partition()", "a, kth, axis=-1", in("partition_in_place"),
        "Partitions in place."},
       {"argpartition .argpartition()", "a, kth, axis=-1", in("argpartition"),
        "The indices that would partition an array."},
       {"lexsort", "keys, axis=-1", in("lexsort"),
        "The order by several keys, of which the last counts most."},
       {"union1d", "ar1, ar2", sets("union1d"),
        "The distinct elements of either array."},
       {"intersect1d", "ar1, ar2, assume_unique=False, return_indices=False",
        sets("intersect1d"), "Those of both."},
       {"setdiff1d", pair, sets("setdiff1d"), "Those of only the first."},
       {"setxor1d", pair, sets("setxor1d"), "Those of only one."}}};
}

} // namespace arrjit::frontend
