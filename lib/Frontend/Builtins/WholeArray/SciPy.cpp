// What Prelude/SciPy.arr defines of scipy.stats and scipy.ndimage.

#include "Common.h"
#include "Prelude/Prelude.h"

namespace arrjit::frontend {

Section sciPySection() {
  Prelude in("SciPy.arr");
  auto normal = [&](const std::string &name, const char *doc) -> Builtin {
    return {"scipy.stats.norm." + name,
            std::string(name == "ppf" ? "q" : "x") + ", loc=0, scale=1",
            in("norm_" + name), doc, true};
  };
  return {
      "SciPy's statistics and filters",
      {normal("pdf", "The normal distribution's density."),
       normal("logpdf", "Its logarithm."),
       normal("cdf", "The probability of at most `x`."),
       normal("logcdf", "Its logarithm."),
       normal("sf", "The probability of more than `x`."),
       normal("ppf", "The inverse of `cdf`."),
       {"scipy.stats.rankdata", "a, method='average', *, axis=None",
        in("rankdata"), "Ranks from 1 up. Equal values share their mean rank."},
       {"scipy.ndimage.gaussian_filter",
        "input, sigma, order=0, output=None, mode='reflect', cval=0.0, "
        "truncate=4.0",
        in("gaussian_filter"),
        "Blurs floats along every axis. It takes no `order` or `output`."},
       {"scipy.ndimage.gaussian_filter1d",
        "input, sigma, axis=-1, order=0, output=None, mode='reflect', "
        "cval=0.0, truncate=4.0",
        in("gaussian_filter1d"), "The same along one axis."}}};
}

} // namespace arrjit::frontend
