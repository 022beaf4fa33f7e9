"""The workloads as a Numba expert would write them: fused, parallel loops in the input's precision.

Each has the name of the NumPy function that it stands for.
"""

import functools
import math
import os
from typing import Any

import numba
import numpy as np
from catalogue import ESCAPE_LIMIT, Array
from numba import prange

OPTIONS = {"parallel": True, "error_model": "numpy", "cache": "NUMBA_CACHE_DIR" in os.environ}
parallel = numba.njit(**OPTIONS)
# Without reassociation LLVM does not vectorise a sum.
reducing = numba.njit(**OPTIONS, fastmath={"reassoc", "nsz"})

BLOCKS = 64  # Pieces of a scan or column sum: enough for every thread to have some.
STRIP = 768  # The columns that a thread scans together: enough for prefetchers to follow.
TILE = 64  # The side of a transposed tile, which fits the first-level cache.


@parallel
def triad(a: Array, b: Array, c: Array) -> Array:
    out = np.empty_like(a)
    two = a.dtype.type(2)
    for i in prange(a.size):
        out[i] = two * a[i] + b[i] * c[i]
    return out


@parallel
def polynomial(x: Array) -> Array:
    out = np.empty_like(x)
    for i in prange(x.size):
        out[i] = 0.25 * x[i] ** 3 + 0.75 * x[i] ** 2 - 1.5 * x[i] - 2
    return out


@parallel
def haversine(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    out = np.empty_like(lat1)
    for i in prange(out.size):
        across = math.cos(lat1[i]) * math.cos(lat2[i]) * math.sin((lon2[i] - lon1[i]) / 2) ** 2
        out[i] = 12742.0 * math.asin(math.sqrt(math.sin((lat2[i] - lat1[i]) / 2) ** 2 + across))
    return out


@numba.njit(inline="always")
def normal_cdf(d: Any) -> Any:
    half = np.float32(0.5)
    return half + half * np.tanh(np.float32(0.7978846) * (d + np.float32(0.044715) * d * d * d))


@parallel
def black_scholes(spot: Array, strike: Array, years: Array) -> tuple[Array, Array]:
    call, put = np.empty_like(spot), np.empty_like(spot)
    one = np.float32(1)
    for i in prange(spot.size):
        spread = np.float32(0.3) * np.sqrt(years[i])
        d1 = (np.log(spot[i] / strike[i]) + np.float32(0.065) * years[i]) / spread
        n1, n2 = normal_cdf(d1), normal_cdf(d1 - spread)
        discounted = strike[i] * np.exp(np.float32(-0.02) * years[i])
        call[i] = spot[i] * n1 - discounted * n2
        put[i] = discounted * (one - n2) - spot[i] * (one - n1)
    return call, put


@parallel
def bias_silu(x: Array, bias: Array) -> Array:
    out = np.empty_like(x)
    one = x.dtype.type(1)
    for i in prange(x.shape[0]):
        for j in range(x.shape[1]):
            y = x[i, j] + bias[j]
            out[i, j] = y / (one + np.exp(-y))
    return out


@reducing
def softmax(x: Array) -> Array:
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        top, total = x[i, 0], x.dtype.type(0)
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        for j in range(x.shape[1]):
            out[i, j] = np.exp(x[i, j] - top)
            total += out[i, j]
        for j in range(x.shape[1]):
            out[i, j] /= total
    return out


@reducing
def layer_norm(x: Array, gain: Array, bias: Array) -> Array:
    out = np.empty_like(x)
    width, epsilon = x.dtype.type(x.shape[1]), x.dtype.type(1e-5)
    for i in prange(x.shape[0]):
        total, squares = x.dtype.type(0), x.dtype.type(0)
        for j in range(x.shape[1]):
            total += x[i, j]
        mean = total / width
        for j in range(x.shape[1]):
            squares += (x[i, j] - mean) * (x[i, j] - mean)
        deviation = np.sqrt(squares / width + epsilon)
        for j in range(x.shape[1]):
            out[i, j] = (x[i, j] - mean) / deviation * gain[j] + bias[j]
    return out


@reducing
def squared_error(a: Array, b: Array) -> Any:
    total = a.dtype.type(0)
    for i in prange(a.size):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


@parallel
def column_norm(x: Array) -> Any:
    height, width = x.shape
    partial = np.empty((BLOCKS, width), x.dtype)
    for block in prange(BLOCKS):
        sums = np.zeros(width, x.dtype)
        for row in x[block * height // BLOCKS : (block + 1) * height // BLOCKS]:
            for j in range(width):
                sums[j] += row[j] * row[j]
        partial[block] = sums
    return np.sqrt(partial.sum(axis=0))


@parallel
def transpose_add(a: Array, b: Array) -> Array:
    out = np.empty_like(a)
    height, width = a.shape
    for band in prange((height + TILE - 1) // TILE):
        for left in range(0, width, TILE):
            for i in range(band * TILE, min(band * TILE + TILE, height)):
                for j in range(left, min(left + TILE, width)):
                    out[i, j] = a[i, j] + b[j, i]
    return out


@parallel
def laplacian(u: Array) -> Array:
    out = np.empty((u.shape[0] - 2, u.shape[1] - 2), u.dtype)
    four = u.dtype.type(4)
    for i in prange(out.shape[0]):
        above, row, below = u[i], u[i + 1], u[i + 2]
        for j in range(out.shape[1]):
            out[i, j] = above[j + 1] + below[j + 1] + row[j] + row[j + 2] - four * row[j + 1]
    return out


@parallel
def running_gain(x: Array) -> Array:
    out = np.empty_like(x)
    step = (x.size + BLOCKS - 1) // BLOCKS
    totals = np.zeros(BLOCKS + 1, x.dtype)
    for block in prange(BLOCKS):
        piece, total = x[block * step : block * step + step], 0
        for i in range(piece.size):
            total += max(piece[i], 0)
        totals[block + 1] = total
    starts = np.cumsum(totals)
    for block in prange(BLOCKS):
        piece, sums, total = (
            x[block * step : block * step + step],
            out[block * step :],
            starts[block],
        )
        for i in range(piece.size):
            total += max(piece[i], 0)
            sums[i] = total
    return out


@parallel
def nearest_centre(points: Array, centres: Array) -> Array:
    out = np.empty(len(points), np.int64)
    for i in prange(len(points)):
        nearest, least = 0, np.float32(np.inf)
        for k in range(len(centres)):
            dx = points[i, 0] - centres[k, 0]
            dy = points[i, 1] - centres[k, 1]
            dz = points[i, 2] - centres[k, 2]
            distance = dx * dx + dy * dy + dz * dz
            if distance < least:
                nearest, least = k, distance
        out[i] = nearest
    return out


@parallel
def alpha_blend(top: Array, bottom: Array) -> Array:
    out = np.empty_like(top)
    for i in prange(top.shape[0]):
        over, under, blend = top[i].ravel(), bottom[i].ravel(), out[i].ravel()
        for j in range(top.shape[1]):
            alpha = over[4 * j + 3]
            for k in range(4):
                mixed = np.uint16(over[4 * j + k] * alpha + under[4 * j + k] * (255 - alpha) + 127)
                blend[4 * j + k] = mixed // np.uint16(255)
    return out


def escape_time(x0: float, y0: float) -> int:
    x, y = x0, y0
    for count in range(ESCAPE_LIMIT):
        if x * x + y * y > 4:
            return count
        x, y = x * x - y * y + x0, 2 * x * y + y0
    return ESCAPE_LIMIT


@functools.cache
def escape_times() -> Any:
    """`vectorize` compiles at once, which belongs to the first call and not to the import."""
    return numba.vectorize(["int32(float64, float64)"], target="parallel")(escape_time)


def mandelbrot(x0: Array, y0: Array) -> Any:
    return escape_times()(x0, y0)


@parallel
def mix_bytes(a: Array, b: Array) -> Array:
    out = np.empty_like(a)
    for i in prange(a.size):
        out[i] = (a[i] >> 1) + (b[i] >> 1) + (a[i] & b[i] & 1)
    return out


@parallel
def middle_sum(x: Array) -> Array:
    out = np.zeros((x.shape[0], x.shape[2]), x.dtype)
    for i in prange(x.shape[0]):
        sums = out[i]
        for row in x[i]:
            for j in range(row.size):
                sums[j] += row[j]
    return out


@parallel
def middle_scan(x: Array) -> Array:
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        sums = np.zeros(x.shape[2], x.dtype)
        for k in range(x.shape[1]):
            for j in range(sums.size):
                sums[j] += x[i, k, j]
                out[i, k, j] = sums[j]
    return out


@parallel
def middle_softmax(x: Array) -> Array:
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        tops, totals = x[i, 0].copy(), np.zeros(x.shape[2], x.dtype)
        for row in x[i]:
            for j in range(row.size):
                tops[j] = max(tops[j], row[j])
        for k in range(x.shape[1]):
            for j in range(tops.size):
                out[i, k, j] = np.exp(x[i, k, j] - tops[j])
                totals[j] += out[i, k, j]
        for row in out[i]:
            for j in range(row.size):
                row[j] /= totals[j]
    return out


@reducing
def channel_variance(x: Array) -> Array:
    out = np.empty(x.shape[1], x.dtype)
    for channel in prange(x.shape[1]):
        total, squares = x.dtype.type(0), x.dtype.type(0)
        for i in range(x.shape[0]):
            plane = x[i, channel].ravel()
            for j in range(plane.size):
                total += plane[j]
                squares += plane[j] * plane[j]
        count = x.size // x.shape[1]
        out[channel] = squares / count - (total / count) ** 2
    return out


@parallel
def row_scan(x: Array) -> Array:
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        total = x.dtype.type(0)
        for j in range(x.shape[1]):
            total += x[i, j]
            out[i, j] = total
    return out


@parallel
def column_scan(x: Array) -> Array:
    out = np.empty_like(x)
    height, width = x.shape
    for strip in prange((width + STRIP - 1) // STRIP):
        left = strip * STRIP
        totals = np.zeros(min(STRIP, width - left), x.dtype)
        for i in range(height):
            terms, sums = x[i, left:], out[i, left:]
            for j in range(totals.size):
                totals[j] += terms[j]
                sums[j] = totals[j]
    return out


@parallel
def laplacian_3d(u: Array) -> Array:
    out = np.empty((u.shape[0] - 2, u.shape[1] - 2, u.shape[2] - 2), u.dtype)
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            back, front, above, below = u[i, j + 1], u[i + 2, j + 1], u[i + 1, j], u[i + 1, j + 2]
            row, line = u[i + 1, j + 1], out[i, j]
            for k in range(line.size):
                outer = back[k + 1] + front[k + 1] + above[k + 1] + below[k + 1]
                line[k] = outer + row[k] + row[k + 2] - 6 * row[k + 1]
    return out


@parallel
def upsample(x: Array) -> Array:
    out = np.empty((2 * x.shape[0], 2 * x.shape[1]), x.dtype)
    for i in prange(out.shape[0]):
        row, line = x[i // 2], out[i]
        for j in range(row.size):
            line[2 * j] = line[2 * j + 1] = row[j]
    return out
