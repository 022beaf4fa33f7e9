"""Searching, binning, filters and summaries."""

import numpy as np
import pytest

from batches import check_errors, check_values, except_opencl, whole_numbers
from harness import check, random_array

DATA = {
    "x": random_array(500, np.float64),
    "s": np.array([-3, -1, -1, 0.5, 2, 2, 3.5]),
    "m": whole_numbers((4, 30), np.float32),
    "n": whole_numbers(30, np.int16, seed=1),
}


def test_histogram(target):
    check(target, "histogram(x, 17)", x=DATA["x"])


@except_opencl
def test_searching_and_binning(target):
    lines = """
        searchsorted(s, x), s.searchsorted(n, "right"), searchsorted(s, -1), searchsorted(s[:0], m)
        searchsorted([1, 2, nan], [nan, 2, inf]), searchsorted([1, 2, nan], nan, side="right")
        histogram(n), histogram(m, 4, (-2, 2)), histogram(x, s), histogram(x[:0]), histogram([2, 2])
        digitize(x, s), digitize(n, s, True), isin(m, [1, 2, 7]), isin(3, n)
        histogram(n, 3, weights=m[0]), histogram(x, 5, density=True)
    """
    check_values(target, lines, **DATA)


@except_opencl
def test_filters(target):
    lines = "\n".join(
        f"{name}(n, m[0, :{taps}], '{mode}') + 0, {name}(n[:{taps}], m[1], '{mode}') + 0"
        for name in ("convolve", "correlate")
        for mode, taps in [("full", 3), ("same", 4), ("same", 5), ("valid", 3)]
    )
    check_values(target, lines + "\nconvolve(s, [inf, 1]), correlate(n, n + 1j)", **DATA)


@except_opencl
def test_median(target):
    lines = "\n".join(f"median(m[:, :{count}], 1)" for count in (1, 2, 3, 5, 6, 7, 11, 16, 25))
    lines += "\nmedian(n), median(m[:3, :3], keepdims=True), median([1, nan, 2, 3, 4])"
    check_values(target, lines, **DATA)
    check(target, "median(x)", x=DATA["x"])


def test_a_median_filter(target):
    text = "median(np.lib.stride_tricks.sliding_window_view(x, (3, 3)), axis=(2, 3))"
    check(target, text, x=random_array((20, 45), np.uint8))


@except_opencl
def test_summaries(target):
    lines = """
        interp(x, s, s * s), interp(s, s, n[:7], -9, 9), interp([0, nan], [1, 2], [3, 4])
        polyval(s, x), polyval([1, 2], n), average(m)
        average(m, 1, abs(n)), average(n, weights=n * n)
        cov(m), cov(n), cov(m, n, ddof=0), cov(m.T, rowvar=False, bias=True), corrcoef(m)
        gradient(n), gradient(m, 0.3), gradient(m, 2, 3), gradient(m[:2], axis=0)
        trapezoid(s), trapezoid(m, n), trapezoid(m, dx=0.5, axis=0), trapezoid(s[:1])
        allclose(x, x + 1e-12), allclose(x, -x), array_equal(n, n * 1.0), array_equal(n, n[1:])
    """
    check_values(target, lines, **DATA, ulps=8, atol=1e-13)


@pytest.mark.targets("cpu")
def test_errors(target):
    lines = """
        searchsorted(m, 1)  # 1-D
        interp(x, s, x)  # same length
        histogram(x, 0)  # positive
        return histogram(x, range=(1, 0))  # in order
        return histogram(x / 0)  # finite
        return histogram(x, s[::-1])  # monotonically
        convolve(x, x[:0])  # empty
        gradient(x[:1])  # at least two
        return average(s, weights=0 * s)  # sum to zero
        average(m, weights=n)  # shape
    """
    check_errors(target, lines, **DATA)
