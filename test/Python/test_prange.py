"""`prange` under each of its names, and the names that give no hint."""

import numpy as np
import pytest

import arrjit

numba = pytest.importorskip("numba")

X, ORDER = np.arange(50.0), np.arange(50) * 7 % 50


def scatter_by(prange):
    def scatter(x, order):
        out = np.zeros_like(x)
        for i in prange(1, len(x)):
            out[order[i]] = x[i]
        return out

    return scatter


def by_module(x, order):
    for i in numba.prange(len(x)):
        x[order[i]] = i
    for i in arrjit.prange(len(x) - 1, 0, -2):
        x[order[i]] += 1
    return x


@pytest.mark.parametrize("prange", [arrjit.prange, numba.prange, range])
def test_an_outer_name(target, prange):
    function = arrjit.jit(scatter_by(prange), target=target)
    np.testing.assert_array_equal(function(X, ORDER), scatter_by(prange)(X, ORDER))
    assert ("vouched" in function.emit("array", X, ORDER)) == (prange is not range)


def test_an_attribute_of_a_module(target):
    function = arrjit.jit(by_module, target=target)
    np.testing.assert_array_equal(function(X.copy(), ORDER), by_module(X.copy(), ORDER))
    assert function.emit("array", X, ORDER).count("vouched") == 2


@pytest.mark.parametrize(
    ("head", "name", "is_vouched"),
    [
        ("", "prange", True),
        ("import numba", "numba.prange", True),
        ("import numba as nb", "nb.prange", True),
        ("from numba import njit, prange as each", "each", True),
        ("from arrjit import prange", "prange", True),
        ("prange = range", "prange", False),
    ],
)
def test_program_text(head, name, is_vouched):
    text = f"{head}\ndef f(x, order):\n for i in {name}(len(x)):\n  x[order[i]] = i"
    assert ("vouched" in arrjit.compile(text).f.emit("array", X, ORDER)) == is_vouched


def test_it_is_a_range_anywhere_else(target):
    text = """
@elementwise
def triangle(n):
    total = 0
    for k in prange(n):
        total += k
    return total

def f(n):
    return triangle(n), len(prange(2, 9, 3)), array([k * k for k in prange(3)])
"""
    totals, length, squares = arrjit.compile(text, target=target).f(np.arange(5))
    assert (totals.tolist(), length, squares.tolist()) == ([0, 0, 1, 3, 6], 3, [0, 1, 4])
