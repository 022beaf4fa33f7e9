"""A fused expression is one kernel, and gives NumPy's bits for any layout."""

import numpy as np
import pytest

import arrjit
from harness import LAYOUTS, assert_same, check, random_array

TRIAD = "2*a + b*c"


def operands(shape, dtype=np.float32):
    return {name: random_array(shape, dtype, seed) for seed, name in enumerate("abc")}


def check_triad(target, **arrays):
    explanation = arrjit.expression(TRIAD, target=target).explain(**arrays)
    assert (explanation.kernels, explanation.temporaries) == (1, 0), explanation
    expected = 2 * arrays["a"] + arrays["b"] * arrays["c"]
    assert_same(arrjit.evaluate(TRIAD, arrays, target=target), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(target, layout):
    check_triad(target, **{name: LAYOUTS[layout](x) for name, x in operands((37, 53)).items()})


def test_a_different_layout_for_each(target):
    a, b, c = operands((67, 131), np.float64).values()
    check_triad(target, a=a, b=LAYOUTS["transposed"](b), c=LAYOUTS["reversed"](c))


def test_broadcasting(target):
    a, b, c = random_array((5, 1, 33)), random_array((7, 1), seed=1), random_array((), seed=2)
    check_triad(target, a=a, b=b, c=c)
    check_triad(target, a=np.broadcast_to(a, (5, 7, 33)), b=b, c=np.float32(1.5))


@pytest.mark.parametrize("shape", [(0,), (3, 0, 5)])
def test_empty(target, shape):
    arrays = operands(shape)
    assert_same(arrjit.evaluate(TRIAD, arrays, target=target), arrays["a"])


def test_lengths_around_vectors_groups_and_tasks(target):
    function = arrjit.expression(TRIAD, target=target)
    for length in (1, 2, 7, 8, 9, 63, 64, 65, 1023, 1025, 100_003, (1 << 22) + 5):
        a, b, c = operands(length).values()
        assert_same(function(a, b, c), 2 * a + b * c)


def test_products_are_rounded_before_they_are_added(target):
    b = random_array(1000)
    result = check(target, TRIAD, a=-(b * b) / 2, b=b, c=b)
    assert not result.any()


def test_out_may_overlap_an_input(target):
    arrays = operands(1001)
    a, b, c = (x[1:] for x in arrays.values())
    check(target, TRIAD, a=a, b=b, c=c, out=a)
    check(target, TRIAD, a=arrays["a"][:-1], b=b, c=c, out=a)


def test_device_arrays_stay_on_the_device(target):
    host = operands((19, 23))
    result = arrjit.evaluate(TRIAD, {name: arrjit.to_device(x, target) for name, x in host.items()})
    assert result.device == arrjit.device(target)
    assert_same(result.to_numpy(), 2 * host["a"] + host["b"] * host["c"])
