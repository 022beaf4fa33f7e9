"""Results that NumPy makes real if their values are."""

import numpy as np
import pytest

import arrjit
from harness import assert_same, check, compiled

SYMMETRIC = np.array([[2.0, 1], [1, 2]])
ROTATION = np.array([[0.0, -1], [1, 0]])
SORTED = "def f(a): return sort(linalg.eigvals(a))"


def test_each_call_has_its_own_dtype(target):
    function = compiled(target, SORTED)
    for a in [SYMMETRIC, ROTATION, ROTATION, SYMMETRIC, ROTATION]:
        assert_same(function(a), np.sort(np.linalg.eigvals(a)), atol=1e-15)
    assert function.compilations == 2


def test_the_rest_of_the_program_is_real_too():
    check("cpu", "sqrt(sort(linalg.eigvals(a)) - 2)", a=SYMMETRIC, ulps=4)


def test_each_place_has_its_own_dtype():
    text = "def f(a, b): return sort(linalg.eigvals(a)), sort(linalg.eigvals(b))"
    for pair in [(SYMMETRIC, ROTATION), (ROTATION, SYMMETRIC)]:
        check("cpu", text, *pair, atol=1e-15)


def test_a_loop_that_meets_both_does_not_change_later_calls():
    text = """
        def f(stack):
            radii = zeros(len(stack))
            for k in range(len(stack)):
                w = linalg.eigvals(stack[k])
                radii[k] = abs(w).max()
            return radii, w
    """
    function = compiled("cpu", text)
    radii, _ = function(np.array([SYMMETRIC, ROTATION] * 3))
    assert_same(radii, np.array([3.0, 1] * 3), ulps=4)
    assert function(np.array([SYMMETRIC] * 6))[1].dtype == np.float64


def test_a_later_store_is_made_once():
    text = "def f(a, total): total += abs(linalg.eigvals(a))"
    check("cpu", text, ROTATION, np.ones(2), atol=1e-15)


@pytest.mark.parametrize(
    "body",
    [
        "a *= 2\n    return linalg.eigvals(a)",
        "for k in range(int(a[1, 0]) + 9):\n        a *= 2 + 0 * abs(linalg.eigvals(a))",
    ],
)
def test_a_store_is_never_repeated(body):
    function = compiled("cpu", f"def f(a):\n    {body}")
    function(SYMMETRIC.copy())
    a = ROTATION.copy()
    with pytest.raises(NotImplementedError, match="a complex argument"):
        function(a)
    assert abs(a).max() <= 2


def test_emitted_code_gives_complex_numbers():
    ir = compiled("cpu", SORTED).emit("array", SYMMETRIC)
    assert_same(arrjit.compile_ir(ir)(ROTATION), np.array([-1j, 1j]), atol=1e-15)


@pytest.mark.parametrize(
    "text",
    [
        "sort(roots([1, -6, 11, -6]))",
        "sort(roots([0, 1, 0, 4, 0]))",
        "roots([0, 0]), roots([3.0]), roots([2, 0])",
        "poly([1j, -1j]), poly([1j, 2]), poly([1, 2, 3]), poly([[0, -1], [1, 0]])",
        "real_if_close([1 + 1e-15j]), real_if_close([1 + 1e-9j]), real_if_close([2])",
    ],
)
def test_other_functions(text):
    check("cpu", text, atol=1e-13)
