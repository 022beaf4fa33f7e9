"""Sorting, and the functions that are built on it."""

import numpy as np
import pytest

from harness import assert_same, check, check_error, compiled, random_array


def with_ties(shape):
    a = np.round(random_array(shape) * 4) + 0
    a.flat[3::17] = np.nan
    return a


def test_every_length_sorts_stably(target):
    function = compiled(target, "def f(a): return sort(a), argsort(a)")
    for n in (0, 2, 3, 5, 63, 64, 65, 129, 1000) if target == "cpu" else (200,):
        a = with_ties(n)
        assert_same(function(a), (np.sort(a), np.argsort(a, stable=True)), what=str(n))


@pytest.mark.parametrize(
    "text",
    [
        "sort(a, 0)",
        "sort(a > 0, None)",
        "a.T.argsort(1, kind='stable')",
        "unique(a)",
        "unique(nan_to_num(a).astype(int8), True, True, True)",
        "partition(a, 4)[..., 4], take_along_axis(a, argpartition(a, -2, 0), 0)[-2]",
        "lexsort((a[0, 0], a[1, 0] > 0))",
        "union1d(a[0], a[1, :1]), intersect1d(a[0, 0], a[1]), setdiff1d(a[0, 0], a[1, 0])",
        "median(nan_to_num(a)), median(a)",
        "median(nan_to_num(a) + arange(30), (0, 2), keepdims=True)",
        "quantile(nan_to_num(a), 0.3), quantile(a, [0.2, 0.5], 0)",
        "percentile(nan_to_num(a).astype(int16), [0, 12.5, 100], -1, keepdims=True)",
    ],
)
def test_against_numpy(text):
    check("cpu", text, a=with_ties((5, 3, 30)), atol=1e-5)


def test_in_place():
    check("cpu", "def f(a): a[1:].sort(0)", with_ties((9, 4)))


@pytest.mark.parametrize("text", ["sort(a, 2)", "argsort(a, kind='x')", "quantile(a, 1.5)"])
def test_errors(text):
    check_error("cpu", text, a=with_ties((2, 3)))
