"""Everything that can be measured: the standard workloads, and harder variations of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import workloads
from workloads import rows, uniform

import arrjit

Array = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Workload:
    function: Callable[..., Any]
    """Plain NumPy: the reference, and what the compilers are given."""
    make_arguments: Callable[[np.random.Generator, int], list[Array]]
    program: str | None = None
    """What arrjit is given instead of `function`. Peers that trace NumPy then sit it out."""
    view: np.dtype[Any] | None = None
    """A dtype through which arrjit sees the same bytes."""


ESCAPE_LIMIT = 100

MANDELBROT = f"""
@elementwise
def mandelbrot(x0, y0):
    x, y = x0, y0
    for count in range({ESCAPE_LIMIT}):
        if x * x + y * y > 4:
            return int32(count)
        x, y = x * x - y * y + x0, 2 * x * y + y0
    return int32({ESCAPE_LIMIT})
"""


def mandelbrot(x0: Array, y0: Array) -> Array:
    x, y = x0, y0
    inside = np.ones(x0.shape, bool)
    counts = np.zeros(x0.shape, np.int32)
    with np.errstate(all="ignore"):
        for _ in range(ESCAPE_LIMIT):
            inside &= x * x + y * y <= 4
            counts += inside
            x, y = x * x - y * y + x0, 2 * x * y + y0
    return counts


def plane(rng: np.random.Generator, n: int) -> list[Array]:
    side = int(n**0.5) // 4
    return list(np.meshgrid(np.linspace(-2, 0.6, side), np.linspace(-1.3, 1.3, side)))


def mix_bytes(a: Array, b: Array) -> Any:
    return (a >> 1) + (b >> 1) + (a & b & 1)


def two_images(rng: np.random.Generator, n: int) -> list[Array]:
    return [rng.integers(0, 256, 4 * n, dtype=np.uint8) for _ in range(2)]


def channel_variance(x: Array) -> Any:
    return np.mean(x * x, axis=(0, 2, 3)) - np.mean(x, axis=(0, 2, 3)) ** 2


def middle_sum(x: Array) -> Any:
    return np.sum(x, axis=1)


def row_scan(x: Array) -> Any:
    return np.cumsum(x, axis=1)


def column_scan(x: Array) -> Any:
    return np.cumsum(x, axis=0)


def middle_scan(x: Array) -> Any:
    return np.cumsum(x, axis=1)


def middle_softmax(x: Array) -> Any:
    e = np.exp(x - np.max(x, axis=1, keepdims=True))
    return e / np.sum(e, axis=1, keepdims=True)


def laplacian_3d(u: Array) -> Any:
    outer = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    return outer + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:] - 6 * u[1:-1, 1:-1, 1:-1]


def upsample(x: Array) -> Any:
    return np.repeat(np.repeat(x, 2, axis=0), 2, axis=1)


# Two inputs and a result of this many pixels fit in a core's second-level cache.
CACHED_PIXELS = 1 << 14

STANDARD = {name: Workload(*entry) for name, entry in workloads.WORKLOADS.items()}

EXTRA = {
    "mandelbrot": Workload(mandelbrot, plane, program=MANDELBROT),
    "mix_uint8": Workload(mix_bytes, two_images),
    "mix_uchar4": Workload(mix_bytes, two_images, view=arrjit.uchar4),
    "mix_uint8_cached": Workload(mix_bytes, lambda r, n: two_images(r, CACHED_PIXELS)),
    "mix_uchar4_cached": Workload(
        mix_bytes, lambda r, n: two_images(r, CACHED_PIXELS), view=arrjit.uchar4
    ),
    "bias_silu_narrow": Workload(workloads.bias_silu, lambda r, n: [rows(r, n, 3), uniform(r, 3)]),
    "softmax_narrow": Workload(workloads.softmax, lambda r, n: [rows(r, n, 10)]),
    "softmax_wide": Workload(workloads.softmax, lambda r, n: [rows(r, n, 50257)]),
    "layer_norm_odd_f64": Workload(
        workloads.layer_norm,
        lambda r, n: [uniform(r, shape, np.float64) for shape in ((n // 2002, 1001), 1001, 1001)],
    ),
    "column_norm_narrow": Workload(workloads.column_norm, lambda r, n: [rows(r, n // 16, 7)]),
    "transpose_add_odd": Workload(
        workloads.transpose_add, lambda r, n: [rows(r, n, 1021), uniform(r, (1021, n // 1021))]
    ),
    "laplacian_narrow": Workload(workloads.laplacian, lambda r, n: [rows(r, n, 37)]),
    "middle_sum": Workload(middle_sum, lambda r, n: [uniform(r, (n // 33001, 61, 541))]),
    "middle_softmax": Workload(middle_softmax, lambda r, n: [uniform(r, (n // 65856, 21, 3136))]),
    "middle_scan": Workload(middle_scan, lambda r, n: [uniform(r, (n // 33001, 61, 541))]),
    "channel_variance": Workload(
        channel_variance, lambda r, n: [uniform(r, (n // 46128, 48, 31, 31))]
    ),
    "row_scan_f64": Workload(row_scan, lambda r, n: [uniform(r, (n // 46, 23), np.float64)]),
    "column_scan": Workload(column_scan, lambda r, n: [rows(r, n, 3001)]),
    "laplacian_3d_f64": Workload(
        laplacian_3d, lambda r, n: [uniform(r, (n // 32318, 143, 113), np.float64)]
    ),
    "upsample": Workload(upsample, lambda r, n: [rows(r, n // 4, 1001)]),
}

WORKLOADS = STANDARD | EXTRA
