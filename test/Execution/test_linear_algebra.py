"""Factorisations against NumPy's, at sizes on either side of their blocks."""

import json

import numpy as np
import pytest

from harness import assert_same, check, compiled, random_array


def definite(shape, dtype):
    a = random_array(shape, dtype)
    return a @ a.conj().mT + np.eye(shape[-1], dtype=dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_solve(target, dtype):
    function = compiled(target, "def f(a, b): return linalg.solve(a, b)")
    for n in (2, 32, 33, 70, 300) if target == "cpu" else (165,):
        a, b = random_array((n, n), dtype), random_array((n, 9), dtype, 1)
        a[0, 0] = 0  # Fails without pivoting.
        assert_same(function(a, b), np.linalg.solve(a, b), atol=1e-10)


def test_cholesky(target):
    function = compiled(target, "def f(a): return linalg.cholesky(a)")
    for n in (2, 64, 65, 300) if target == "cpu" else (165,):
        a = definite((n, n), np.float64)
        a[0, -1] = np.nan  # Only the lower triangle is read.
        assert_same(function(a), np.linalg.cholesky(a), atol=1e-9)


@pytest.mark.parametrize(("n", "dtype"), [(1, float), (3, complex), (5, float), (12, float)])
@pytest.mark.parametrize(
    "text",
    ["linalg.inv(a)", "linalg.solve(a, a[..., :2] + 1)", "linalg.det(a)", "linalg.cholesky(p)"],
)
def test_stacks(target, text, n, dtype):
    a = random_array((3, 23, n, n), dtype) + 9 * np.eye(n)
    a = np.take_along_axis(a, random_array((3, 23, n, 1)).argsort(2), 2) / 9
    arrays = {"p": definite(a.shape, dtype)} if "p" in text else {"a": a}
    check(target, text, atol=1e-9, **arrays)


@pytest.mark.parametrize("shape", [(70, 70), (140, 37, 37)])
def test_determinants_of_several_panels(target, shape):
    check(target, "tuple(linalg.slogdet(a))", a=random_array(shape, np.float64), atol=1e-9)


def test_a_complex_factor_of_several_panels(target):
    check(target, "linalg.cholesky(p)", p=definite((2, 45, 45), np.complex128), atol=1e-9)


@pytest.mark.parametrize("driver", ["cuda", "opencl"])
@pytest.mark.parametrize("text", ["linalg.inv(a)", "linalg.cholesky(a)"])
def test_the_host_waits_only_for_a_gpu_s_verdict(driver, text):
    plan = json.loads(compiled(driver, f"def f(a): return {text}").emit("plan", np.eye(300)))
    assert [step["step"] for step in plan["steps"]].count("fetch") == 1


@pytest.mark.parametrize("n", [3, 12])
def test_one_singular_matrix_fails_the_stack(target, n):
    a = np.tile(np.eye(n), (70, 1, 1))
    a[41, 1] = a[41, 2]
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        compiled(target, "def f(a): return linalg.inv(a)")(a)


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
