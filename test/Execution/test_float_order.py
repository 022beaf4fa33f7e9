"""What reordering a float sum or product must not change."""

import numpy as np
import pytest

from batches import check_values
from harness import FLOATS, assert_same, check, compiled, on_cpu, on_gpus

SCHEDULES = ["", "row,nosplit", "row,split,nolookback", "row,split,lookback"]
SCHEDULES += on_cpu("map") + on_gpus("block_strided")


def sparse_terms(shape, dtype, density=0.02):
    rng = np.random.default_rng(5)
    return (rng.random(shape) * (rng.random(shape) < density)).astype(dtype)


def assert_monotonic(function, terms, axis):
    for sign in (1, -1):
        sums = sign * function(sign * terms)
        assert (np.diff(sums, axis=axis) >= 0).all()
        assert_same(sums + 0, np.cumsum(terms, axis, np.longdouble).astype(terms.dtype), ulps=8)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_running_sum_of_one_sign_never_turns_back(target, schedule, dtype):
    function = compiled(target, "def f(x): return cumsum(x, -1)", schedule=schedule)
    for density in (0.5, 0.02):
        assert_monotonic(function, sparse_terms((8, 70_001), dtype, density), -1)


@pytest.mark.parametrize("schedule", ["", "row,split,nolookback", "row,split,lookback"])
def test_a_running_sum_of_thousands_of_parts_never_turns_back(target, schedule):
    function = compiled(target, "def f(x): return cumsum(x)", schedule=schedule)
    terms = sparse_terms(1_200_003, np.float32, 0.1)
    # Whole parts of zeros show any disagreement between the levels of a tree.
    terms[np.arange(len(terms)) % 16384 > 15000] = 0
    terms[np.arange(len(terms)) % 16384 < 1100] = 0
    assert_monotonic(function, terms, 0)


@pytest.mark.parametrize(
    "schedule", ["", "split", *on_cpu("column"), *on_gpus("columns=8,nosplit")]
)
@pytest.mark.parametrize("shape", [(3001, 70), (40_001, 5)])
def test_running_sums_of_columns_never_turn_back(target, schedule, shape):
    function = compiled(target, "def f(x): return cumsum(x, 0)", schedule=schedule)
    assert_monotonic(function, sparse_terms(shape, np.float32, 0.1), 0)


def test_a_moving_sum_of_squares_has_a_root(target):
    text = "def f(x): c = cumsum(x * x); return sqrt(c[20:] - c[:-20])"
    assert not np.isnan(compiled(target, text)(sparse_terms(1_000_000, np.float64))).any()


@pytest.mark.parametrize("schedule", ["", "row,split,nolookback", "row,split,lookback"])
def test_a_running_sum_of_both_signs_goes_where_it_will(target, schedule):
    x = np.repeat(np.array([1, -2, 0, 3, -1], np.float32), 1300)
    x[[5000, 6400]] = np.inf, np.nan
    check(target, "cumsum(x)", x=x, options={"schedule": schedule})


@pytest.mark.parametrize("schedule", ["", "row,split,nolookback", "row,split,lookback"])
def test_a_running_sum_of_huge_terms_that_cancel(target, schedule):
    x = np.array([2.0**127, -(2.0**127)] * 100_001, np.float32)
    check(target, "cumsum(x), cumsum(x[1:])", x=x, options={"schedule": schedule})


@pytest.mark.parametrize("dtype", [*FLOATS, np.complex64, np.complex128])
@pytest.mark.parametrize("schedule", ["", "row,split", "row,split,lookback"])
def test_products_overflow_only_where_numpys_do(target, schedule, dtype):
    huge = 2.0 ** (np.finfo(dtype).maxexp - 2)
    x = np.array([np.arange(2000), [huge, 1 / huge] * 1000, [-1 / huge, huge] * 1000], dtype)
    function = compiled(target, "def f(x): return x.prod(1), cumprod(x, 1)", schedule=schedule)
    products, running = function(x)
    np.testing.assert_array_equal(products, x.prod(1))
    np.testing.assert_array_equal(running, np.cumprod(x, 1))


def test_products_at_the_ends_of_the_range(target):
    text = """
        prod(arange(400.))
        nanprod(where(n > 0, n, nan)), multiply.reduce(n[1:], initial=0.5)
        prod(full(1074, 0.5)), prod(full(1076, -0.5)), prod(full(1025, -2.0))
        cumprod(n[1:] * 0 + 8), cumprod(n[1:] * 0 - 0.125)
        prod(append(n, inf)), prod(append(ones(9), -inf)), prod(append(ones(9), nan))
        prod(append(full(9, 2.0**100), 5e-324))
        prod(array([1e200, 1e200, 1e-200]))
        prod(n[1:], initial=0), prod(full(40, 2.0**30), initial=2.0**-900), prod(n[:0], initial=3)
        prod(n[:6].reshape(2, 3), 0, initial=2, where=n[:3] > 0)
        prod(n.reshape(20, 20), (0, 1)), prod(n.astype(float16))
    """
    check_values(target, text, n=np.arange(400.0))


def test_a_determinant_overflows_only_if_its_value_does(target):
    for sizes in ([1e200, 1e200, 1e-200, 1e-200], [1e-200] * 20 + [1e200] * 20):
        check(target, "linalg.det(a)", a=np.diag(sizes), atol=1e-11)
    check(target, "linalg.det(a)", a=np.diag([1e30, 1e30, 1e-30, 2e-30]).astype("f4"), ulps=1)
    check(target, "linalg.det(a)", a=np.diag([1e200, -1e200]))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.complex64])
def test_a_histogram_adds_its_weights_in_double_precision(target, dtype):
    count = 60_000 if dtype == np.float16 else 2_000_000
    x, weights = np.zeros(count, np.float32), np.full(count, 0.1, dtype)
    function = compiled(target, "def f(x, w): return histogram(x, 1, weights=w)[0]")
    assert_same(function(x, weights), np.array([weights[0].item() * count], dtype), ulps=1)


def test_single_precision_is_factored_in_double(target):
    a = np.vander(np.linspace(1, 2, 7)).astype(np.float32)
    text = """
        linalg.solve(a, b), linalg.inv(a), linalg.det(a), tuple(linalg.slogdet(a))
        linalg.solve(a * 1j, b), linalg.cholesky(h)
    """
    hilbert = (1 / (np.arange(1, 6) + np.arange(5)[:, None])).astype(np.float32)
    check_values(target, text, ulps=1, a=a, b=np.float32([1, -1, 2, -1, 1, -3, 1]), h=hilbert)
