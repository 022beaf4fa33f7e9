"""The suite `library`: Fourier transforms."""

from collections.abc import Iterator

import numpy as np
from catalogue import Array
from library_case import Case, Maker

# The vorticity of a fluid in a periodic square: Heun's method, with six transforms to a slope.
SOLVER = """
def slope(w, kx, ky):
    spectrum = np.fft.fft2(w)
    k2 = kx**2 + ky**2
    stream = spectrum / np.maximum(k2, 1)
    u, v = np.fft.ifft2(1j * ky * stream).real, np.fft.ifft2(-1j * kx * stream).real
    wx, wy = np.fft.ifft2(1j * kx * spectrum).real, np.fft.ifft2(1j * ky * spectrum).real
    return -(u * wx + v * wy) - 1e-4 * np.fft.ifft2(k2 * spectrum).real

def f(w, k):
    kx, ky = k[:, None], k[None, :]
    for step in range(len(k) // 100):
        first = slope(w, kx, ky)
        w = w + 5e-4 * (first + slope(w + 1e-3 * first, kx, ky))
    return w
"""


def noise(rng: np.random.Generator, shape: tuple[int, ...], dtype: type[np.inexact]) -> Array:
    if np.issubdtype(dtype, np.floating):
        return rng.standard_normal(shape, np.float32).astype(dtype, copy=False)
    pairs = rng.standard_normal((*shape, 2), np.float32)
    return pairs.view(np.complex64)[..., 0].astype(dtype, copy=False)


def signal(*shape: int, dtype: type[np.inexact] = np.complex64) -> Maker:
    return lambda rng: [noise(rng, shape, dtype)]


def image_and_filter(rows: int, columns: int) -> Maker:
    return lambda rng: [
        noise(rng, (rows, columns), np.float32),
        noise(rng, (rows, columns // 2 + 1), np.complex64),
    ]


def case(text: str, make: Maker) -> Case:
    """In `text`, each call of a transform ends its arguments with `{}`."""
    return Case(
        text.replace("{}", ""),
        make,
        {
            "scipy": text.replace("np.", "scipy.").replace("{}", ", workers=-1"),
            "torch": text.replace("np.", "torch.").replace("{}", ""),
        },
    )


def cases(on_gpu: bool) -> Iterator[Case]:
    more = 8 if on_gpu else 1
    fft, rfft, fft2 = "np.fft.fft(a{})", "np.fft.rfft(a{})", "np.fft.fft2(a{})"
    convolve = "np.fft.irfft2(np.fft.rfft2(a{}) * b{})"
    rows = [
        (fft, signal(131_072 * more, 16)),
        (fft, signal(2048 * more, 1024)),
        (rfft, signal(2048 * more, 1000, dtype=np.float32)),
        (fft2, signal(1080, 1920)),
        (convolve, image_and_filter(1080, 1920)),
        (fft, signal(more << 20)),
    ]
    if not on_gpu:
        rows += [
            (fft, signal(1024)),
            (fft, signal(8192, 256, dtype=np.complex128)),
            (fft, signal(32, 65_536)),
            (fft, signal(1024, 1009)),
            (rfft, signal(2048, 999, dtype=np.float64)),
            (rfft, signal(1_000_000, dtype=np.float64)),
            (fft2, signal(256, 256, dtype=np.complex128)),
            (convolve, image_and_filter(300, 400)),
        ]
    for text, make in rows:
        yield case(text, make)
    yield Case(
        SOLVER,
        lambda rng: [noise(rng, (400, 400), np.float64), np.fft.fftfreq(400, 1 / 400)],
        title="a spectral solver, with 12 transforms to a step",
    )
