// The built-ins that Prelude/Fourier.arr defines.

#include "Common.h"
#include "Prelude/Prelude.h"

namespace arrjit::frontend {

Section fourierSection() {
  Prelude in("Fourier.arr");
  const char *line = "a, n=None, axis=-1, norm=None, out=None";
  const char *grid = "a, s=None, axes=None, norm=None, out=None";
  return {
      "Fourier transforms",
      {{"fft.fft", line, in("fft"), "The discrete Fourier transform."},
       {"fft.ifft", line, in("ifft"), "Its inverse."},
       {"fft.rfft", line, in("rfft"), "Half the transform of real numbers."},
       {"fft.irfft", line, in("irfft"), "Its inverse."},
       {"fft.fft2", grid, in("fft2"), "The transform along the last two axes."},
       {"fft.ifft2", grid, in("ifft2"), "Its inverse."},
       {"fft.fftn", grid, in("fftn"), "The transform along every axis."},
       {"fft.ifftn", grid, in("ifftn"), "Its inverse."},
       {"fft.fftfreq", "n, d=1.0", in("fftfreq"), "The frequencies of `fft`."},
       {"fft.rfftfreq", "n, d=1.0", in("rfftfreq"), "Those of `rfft`."},
       {"fft.fftshift", "x, axes=None", in("fftshift"),
        "Moves frequency zero to the middle."},
       {"fft.ifftshift", "x, axes=None", in("ifftshift"), "Moves it back."}}};
}

} // namespace arrjit::frontend
