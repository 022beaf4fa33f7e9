"""Math functions give the true result where it is a float, so that `floor` and `==` can be used."""

import itertools

import numpy as np
import pytest

from harness import FLOATS, assert_same, compiled

pytestmark = pytest.mark.parametrize("dtype", FLOATS)


def apply(target, expression, **arrays):
    return compiled(target, expression)(**arrays)


def test_log10_of_powers_of_ten(target, dtype):
    most = int(np.log10(np.finfo(dtype).max))
    exponents = np.arange(1 - most, most + 1)
    x = np.array([float(f"1e{k}") for k in exponents], dtype)
    assert_same(apply(target, "log10(x)", x=x), exponents.astype(dtype))


def test_powers_of_two(target, dtype):
    info = np.finfo(dtype)
    n = np.arange(info.minexp - info.nmant, info.maxexp)
    x, n = np.ldexp(dtype.type(1), n), n.astype(dtype)
    assert_same(apply(target, "log2(x)", x=x), n)
    assert_same(apply(target, "exp2(n)", n=n), x)
    usual = abs(n) < 70
    assert_same(apply(target, "2 ** n", n=n[usual]), x[usual])


def test_cube_roots_of_cubes(target, dtype):
    roots = np.arange(1, 2 ** (np.finfo(dtype).nmant // 3), dtype=dtype)
    roots = np.concatenate([roots, -roots / 2**20, roots * 2**30])
    assert_same(apply(target, "cbrt(x)", x=roots * roots * roots), roots)


def test_whole_powers(target, dtype):
    most = 2 ** (np.finfo(dtype).nmant + 1)
    pairs = itertools.product(range(-60, 61), range(40))
    cases = [
        (a * scale, n, a**n * scale**n) for a, n in pairs if abs(a**n) < most for scale in (1, 0.25)
    ]
    x, n, powers = np.array(cases, dtype).T
    assert_same(apply(target, "x ** n", x=x, n=n), powers)


def test_sides_of_right_triangles(target, dtype):
    m, n = np.indices((40, 40), dtype)
    assert_same(apply(target, "hypot(a, b)", a=m * m - n * n, b=2 * m * n), m * m + n * n)
