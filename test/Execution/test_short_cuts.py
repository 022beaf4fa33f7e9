"""Work that is skipped or made cheaper, and must still give NumPy's answer."""

from fractions import Fraction

import numpy as np
import pytest

from harness import assert_same, check, compiled, random_array

EDGES = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 1e-30, -1e30]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_exponent_that_is_an_argument(target, dtype):
    function = compiled(target, "def f(x, p): return x ** p")
    x = np.concatenate([random_array(50, dtype), np.array(EDGES, dtype)])
    with np.errstate(all="ignore"):
        for p, ulps in (2.0, 0), (0.5, 0), (-1.0, 0), (1.0, 0), (3.0, 2), (2.5, 16), (0.0, 0):
            assert_same(function(x, p), x**p, ulps=ulps, what=str(p))
    assert function.compilations == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("p", [9, 31, 64, -9, -64])
def test_a_high_whole_power_is_accurate(target, dtype, p):
    function = compiled(target, f"def f(x): return x ** {p}")
    x = (np.random.default_rng(0).uniform(0.3, 3, 200) * np.resize([1, -1], 200)).astype(dtype)
    exact = np.array([float(Fraction(float(each)) ** p) for each in x], dtype)
    assert_same(function(x), exact, ulps=1 if p > 0 else 2)
    edges = np.array(EDGES, dtype)
    with np.errstate(all="ignore"):
        assert_same(function(edges), edges**p, ulps=2)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32])
def test_quotients_beside_every_multiple(dtype):
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    rng = np.random.default_rng(0)
    b = rng.integers(least, greatest, 50_000, endpoint=True) >> rng.integers(0, 32, 50_000)
    a = rng.integers(least, greatest, 50_000, endpoint=True)
    a[:300], a[300:600] = least, greatest
    a = (a // np.maximum(abs(b), 1) * abs(b) + rng.integers(-1, 2, 50_000)).clip(least, greatest)
    check("cpu", "a // b, a % b, a // b[7]", a=a.astype(dtype), b=b.astype(dtype))


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 1])
def test_a_costly_store_under_a_mask(target, share):
    a, m = random_array(1001), np.random.default_rng(0).random(1001) < share
    check(target, "def f(a, m): a[m] = exp(a[m]) + 1", a, m, ulps=4)
    check(target, "def f(a, m): a[a > 1] = exp(a[a > 1])", a, m, ulps=4)


@pytest.mark.parametrize("shape", [(1 << 21,), (1500, 1501)])
def test_any_and_all_find_an_element_anywhere(shape):
    some, every = (
        compiled("cpu", f"def f(a): return ({text})()") for text in ("(a > 0).any", "(a <= 0).all")
    )
    a = np.zeros((*shape[:-1], shape[-1] + 1), np.int8)[..., 1:]
    assert (some(a), every(a)) == (False, True)
    starts = [(4**k - 1) // 3 << 14 for k in range(1, 5)]
    for position in 0, *starts, *(start - 1 for start in starts), a.size - 1:
        a.flat[position] = 1
        assert (some(a), every(a)) == (True, False), position
        a.flat[position] = 0


def test_a_loop_that_any_ends():
    text = """
    def f(a):
        turns = 0
        while (a > turns).any():
            turns += 1
        return turns
    """
    a = np.zeros(1 << 21, np.int8)
    a[[5, 100_000, -1]] = 2, 4, 7
    check("cpu", text, a)
