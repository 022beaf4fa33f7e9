// The built-ins that Prelude/Fourier.arr defines.

#include "Common.h"
#include "Prelude/Prelude.h"

namespace arrjit::frontend {

namespace {

/// A transform along one axis, and the two like it along several.
struct Family {
  const char *name, *meaning;
  /// Whether NumPy has those two. SciPy has all.
  bool hasGrids;
};

constexpr Family families[] = {
    {"fft", "The discrete Fourier transform.", true},
    {"ifft", "Its inverse.", true},
    {"rfft", "Half the transform of real numbers.", true},
    {"irfft", "Its inverse.", true},
    {"hfft", "The real transform of a Hermitian signal, given half of it.",
     false},
    {"ihfft", "Its inverse.", false}};

void addFamily(Section &section, const Family &family, bool isSciPy) {
  std::string name = family.name;
  auto add = [&](const std::string &suffix, const std::string &sizes,
                 const std::string &meaning) {
    std::string function = name + (suffix.empty() ? "" : "n");
    Prelude in("Fourier.arr");
    if (isSciPy)
      section.rows.push_back(
          {"scipy.fft." + name + suffix,
           "x, " + sizes +
               ", norm=None, overwrite_x=False, workers=None, *, plan=None",
           in("scipy_" + function), meaning});
    else
      section.rows.push_back({"fft." + name + suffix,
                              "a, " + sizes + ", norm=None, out=None",
                              in(function), meaning});
  };
  add("", "n=None, axis=-1",
      isSciPy ? "As NumPy's, with a result in C order." : family.meaning);
  if (!isSciPy && !family.hasGrids)
    return;
  add("2", "s=None, axes=(-2,-1)", "`" + name + "` along two axes.");
  add("n", "s=None, axes=None", "`" + name + "` along every axis.");
}

} // namespace

Section fourierSection() {
  Prelude in("Fourier.arr");
  Section section = {
      "Fourier transforms",
      {{"fft.fftfreq scipy.fft.fftfreq", "n, d=1.0, device=None", in("fftfreq"),
        "The frequencies of `fft`."},
       {"fft.rfftfreq scipy.fft.rfftfreq", "n, d=1.0, device=None",
        in("rfftfreq"), "Those of `rfft`."},
       {"fft.fftshift scipy.fft.fftshift", "x, axes=None", in("fftshift"),
        "Moves frequency zero to the middle."},
       {"fft.ifftshift scipy.fft.ifftshift", "x, axes=None", in("ifftshift"),
        "Moves it back."}}};
  for (bool isSciPy : {false, true})
    for (const Family &family : families)
      addFamily(section, family, isSciPy);
  return section;
}

} // namespace arrjit::frontend
