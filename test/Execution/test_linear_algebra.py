"""Factorisations against NumPy's, at sizes on either side of their blocks."""

import numpy as np
import pytest

from harness import assert_same, check, compiled, random_array


def definite(shape, dtype):
    a = random_array(shape, dtype)
    return a @ a.conj().mT + np.eye(shape[-1], dtype=dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_solve(target, dtype):
    function = compiled(target, "def f(a, b): return linalg.solve(a, b)")
    for n in (2, 32, 33, 70) if target == "cpu" else (35,):
        a, b = random_array((n, n), dtype), random_array((n, 9), dtype, 1)
        a[0, 0] = 0  # Fails without pivoting.
        assert_same(function(a, b), np.linalg.solve(a, b), atol=1e-10)


def test_cholesky(target):
    function = compiled(target, "def f(a): return linalg.cholesky(a)")
    for n in (2, 64, 65, 150) if target == "cpu" else (70,):
        a = definite((n, n), np.float64)
        a[0, -1] = np.nan  # Only the lower triangle is read.
        assert_same(function(a), np.linalg.cholesky(a), atol=1e-9)


@pytest.mark.parametrize(
    ("text", "shape", "dtype"),
    [
        ("linalg.inv(a)", (2, 3, 4, 4), np.float64),
        ("linalg.inv(a)", (0, 0), np.float64),
        ("linalg.inv((a * 9).astype(int16))", (3, 3), np.float64),
        ("linalg.solve(a, arange(5, dtype=float32))", (2, 5, 5), np.float32),
        ("linalg.det(a)", (6, 5, 5), np.float64),
        ("tuple(linalg.slogdet(a))", (4, 4), np.complex128),
        ("linalg.det(a * arange(3))", (3, 3), np.float64),
        ("linalg.cholesky(a @ a.conj().mT)", (2, 5, 5), np.complex128),
        ("linalg.cholesky(a @ a.conj().mT, upper=True)", (5, 5), np.complex128),
        ("linalg.matrix_power(a / 4, 5), linalg.matrix_power(a, 0)", (3, 3), np.float64),
        ("linalg.matrix_power(a, -2)", (3, 3), np.float64),
        ("linalg.multi_dot([a[0], a, a.T])", (3, 3), np.float64),
    ],
)
def test_types_and_stacks(text, shape, dtype):
    atol = 1e-4 if dtype == np.float32 else 1e-9
    check("cpu", text, a=random_array(shape, dtype), atol=atol)


@pytest.mark.parametrize(
    ("text", "match"),
    [
        ("linalg.inv(a * arange(3))", "Singular"),
        ("linalg.cholesky(-(a @ a.T))", "positive definite"),
        ("linalg.matrix_power(a, 1.5)", "integer"),
        ("linalg.inv(a[:2])", "square"),
        ("linalg.det(a[0])", "two-dimensional"),
        ("linalg.solve(a, a[:2])", "rows"),
        ("linalg.inv(a.astype(float16))", "16-bit"),
    ],
)
def test_errors_point_at_the_call(text, match):
    a = random_array((3, 3), np.float64)
    with pytest.raises((ValueError, TypeError)) as expected:
        eval(text, vars(np) | {"a": a})
    kind = type(expected.value)
    with pytest.raises(kind, match=match) as error:
        compiled("cpu", f"def f(a):\n    a = +a\n    return {text}")(a)
    assert ":3:" in str(error.value)
