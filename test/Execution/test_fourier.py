"""Fourier transforms against NumPy's."""

import numpy as np
import pytest

from harness import assert_same, check, check_error, compiled, random_array


def test_every_length(target):
    function = compiled(target, "def f(a): return np.fft.fft(a)")
    for n in (1, 2, 3, 8, 12, 97, 256, 1000) if target == "cpu" else (64,):
        a = random_array((3, n), np.complex128)
        assert_same(function(a), np.fft.fft(a), atol=1e-11, what=str(n))


@pytest.mark.parametrize(
    "text",
    [
        "np.fft.ifft(a.astype(float32), 8, 0, 'ortho')",
        "np.fft.rfft(a.astype(int8), norm='forward'), np.fft.irfft(a + 1j * a[::-1], 16)",
        "np.fft.irfft(a * (1 + 2j), 5, 0)",
        "np.fft.fft2(a), np.fft.ifftn(a, (2,), (0,))",
        "np.fft.ifft2(a, (2, 4), (1, 0)), np.fft.fftn(a[0])",
        "np.fft.fftfreq(5), np.fft.fftfreq(len(a), 0.1), np.fft.rfftfreq(7)",
        "np.fft.fftshift(a[1:, 1:]), np.fft.ifftshift(a[1:, 1:], 1)",
    ],
)
def test_against_numpy(text):
    atol = 1e-5 if "float32" in text else 1e-12
    check("cpu", text, a=random_array((4, 8), np.float64), atol=atol)


@pytest.mark.parametrize(
    "text", ["fft(a, 0)", "fft(a, norm='none')", "rfft(a * 1j)", "fft(a, 2, 1)"]
)
def test_errors(text):
    check_error("cpu", f"np.fft.{text}", a=random_array(4))
