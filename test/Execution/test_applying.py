"""Built-ins that apply a function to parts of an array."""

import numpy as np
import pytest

import arrjit
from batches import check_errors, check_values, except_opencl, whole_numbers
from harness import assert_same, check, check_error, compiled

DATA = {"t": whole_numbers((3, 4, 5), np.float32), "v": whole_numbers(40, np.int16, seed=1)}


@except_opencl
def test_values(target):
    lines = """
        apply_along_axis(sum, 1, t), apply_along_axis(sort, 0, t), apply_along_axis(ptp, 0, v)
        apply_along_axis(lambda row, k: outer(row, row[:k]), -2, t, 2)
        apply_over_axes(sum, t, (0, -1)), apply_over_axes(cumsum, t, 1)
        piecewise(t, [t < 0, t > 3], [negative, lambda x: x - x.max(), 7])
        piecewise(v, v > 99, [lambda x: x.max(), 1.5]), piecewise(2.0, [False, True], [1, square])
        add.reduceat(v, [0, 4, 4, 30, 2]), maximum.reduceat(t, array([3, 0, 2]), 2)
        add.reduceat(v > 0, v[:3] + 9), multiply.reduceat(v, [38], dtype=float64)
        add.reduceat(v, [])
        array(t[0].tolist()), v[3].tolist(), t[0, 0] * t[0, 0].tolist()[1]
        mask_indices(4, triu, 1), fromiter((2 * x for x in v[:5]), float32, 3)
    """
    check_values(target, lines, **DATA)


def test_lines_run_in_parallel(target):
    text = "apply_along_axis(lambda row: row.max() - row[0], 1, a)"
    a = whole_numbers((3000, 200))
    check(target, text, a=a)
    assert "in order" not in compiled(target, text).explain(a=a)


def test_a_function_may_store_into_its_line():
    text = """
        def bump(row):
            row += 1
            return row[0]
        def f(t): return apply_along_axis(bump, 1, t)
    """
    check("cpu", text, DATA["t"])


def test_an_error_is_at_the_function_s_own_line():
    text = "def g(row):\n    return row.nothing\ndef f(t): return apply_along_axis(g, 1, t)"
    with pytest.raises(AttributeError) as raised:
        compiled("cpu", text)(DATA["t"])
    assert raised.value.line == 2


def test_piecewise_raises_only_where_an_element_reaches_the_function(target):
    text = "def f(x, limit): return piecewise(x, [x > limit, x < 0], [invert, negative, 1])"
    check(target, text, DATA["t"], 99)
    check_error(target, text, DATA["t"], 0, match="invert")


def test_the_first_line_sets_the_dtype():
    text = "def f(a): return apply_along_axis(lambda row: row[1] / 4 if row[0] else 0, 1, a)"
    a = np.array([[1.0, 2], [0, 3], [1, 5]])
    check("cpu", text, a)
    with pytest.raises(NotImplementedError, match="every result to int64"):
        compiled("cpu", text)(a[1:])


def test_ndenumerate():
    text = """
        def f(t):
            total = float32(0)
            for (i, j, k), x in ndenumerate(t):
                total += (i - j * k) * x
            return total
    """
    check("cpu", text, DATA["t"])


def test_errors():
    lines = """
        apply_along_axis(sum, 1, t[:0])  # dimensions are 0
        piecewise(v, [v > 0], [1, 2, 3])  # a function for each
        return add.reduceat(v, [40])  # out of bounds
        fromiter((x for x in (1, 2)), float32, 3)  # too short
    """
    check_errors("cpu", lines, **DATA)


@arrjit.elementwise
def halve_and_add(total, x):
    return total / 2 + x


UFUNC = np.frompyfunc(halve_and_add.__wrapped__, 2, 1)


def test_an_elementwise_function_has_a_ufunc_s_methods(target):
    a = whole_numbers((6, 5), np.int64)
    for axis in (0, 1):
        for name in ("reduce", "accumulate"):
            expected = getattr(UFUNC, name)(a.astype(object), axis).astype(float)
            assert_same(getattr(halve_and_add, name)(a, axis, target=target), expected)
    assert halve_and_add.reduce(a[0, :1], initial=4, target=target) == 2 + a[0, 0]
    assert_same(halve_and_add.outer(a, a[0], target=target), a[..., None] / 2 + a[0])
    totals = np.zeros(3)
    halve_and_add.at(totals, np.array([2, 0, 2]), np.array([4, 5, 6]), target=target)
    assert totals.tolist() == [5, 0, 8]


def test_the_methods_in_compiled_code():
    a = np.array([8.0, 2, 1])
    assert arrjit.jit(lambda a: halve_and_add.reduce(a) + 1)(a) == 5
    assert arrjit.evaluate("halve_and_add.accumulate(a)").tolist() == [8, 6, 4]
    with pytest.raises(ValueError, match="no identity"):
        halve_and_add.reduce(a[:0])
