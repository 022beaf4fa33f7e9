"""Array literals of many items. Constants are data, and other items are stored in batches."""

import numpy as np
import pytest

from harness import assert_same, check, check_error, compiled, random_array

TABLE = [k * k % 101 for k in range(100)]


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint64", "float16", "float32", "complex64", "'>i4'", "'>c16'"]
)
def test_a_table_of_each_type(target, dtype):
    check(target, f"def f(): return array({TABLE}, {dtype})")


@pytest.mark.parametrize(
    "literal",
    [
        "array([k / 7 - 3j for k in range(70)] + [-0.0, inf, nan])",
        "array([2**64 - 1 - k for k in range(70)], uint64)",
        "array([[i * j for j in range(9)] for i in range(11)], order='F')",
        "array([(k, (0.5, -k)) for k in range(70)], [('a', '>u2'), ('b', float32, 2)])",
        "array([n if k % 50 == 7 else k for k in range(200)])",
        "array([n * k for k in range(600)], int32)",
    ],
)
def test_what_a_long_literal_may_hold(target, literal):
    check(target, f"def f(n): return {literal}", 3)


@pytest.mark.parametrize("item", ["256", "-1", "nan", "n"])
def test_an_item_that_does_not_fit(target, item):
    check_error(target, f"def f(n): return array({TABLE} + [{item}], uint8)", 300)


def test_a_constant_table_takes_no_kernel(target):
    function = compiled(target, f"def f(): return array({TABLE})")
    assert "0 kernels" in str(function.explain())
    assert function().tolist() == TABLE


def test_a_store_reaches_no_later_call_or_iteration(target):
    text = f"""
    def f(n):
        outer = array({TABLE})
        outer[1] += 1
        for i in range(n):
            inner = array({TABLE})
            inner[i % 2] += 5
            outer[i] += inner[0] + inner[1]
        return outer
    """
    function = compiled(target, text)
    function(20)[:] = -1
    check(target, text, 20)
    assert function(0)[:3].tolist() == [0, 2, 4]


@pytest.mark.parametrize("shape", [(150,), (150, 9)])
@pytest.mark.parametrize("item", ["x[k] * x[k * 7 % 150] - k", "x[k * 7 % 150]"])
def test_computed_items(target, shape, item):
    text = f"def f(x): return array([{item} for k in range(150)])"
    check(target, text, random_array(shape, np.int32))


@pytest.mark.parametrize("order", "CF")
def test_a_large_local_array_as_a_result(target, order):
    text = """
    @elementwise
    def f(x): return array([[x * i + 1j * j for j in range(9)] for i in range(8)]), -x
    """
    x = np.arange(35.0).reshape((5, 7), order=order)
    grid, negated = compiled(target, text)(x)
    assert_same(grid, x[..., None, None] * np.arange(8)[:, None] + 1j * np.arange(9))
    assert_same(negated, -x)
