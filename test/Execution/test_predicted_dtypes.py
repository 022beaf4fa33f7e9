"""Results that NumPy makes real if their values are."""

import numpy as np
import pytest

import arrjit
from harness import assert_same, check, compiled, reference

SYMMETRIC = np.array([[2.0, 1], [1, 2]])
ROTATION = np.array([[0.0, -1], [1, 0]])
# Those of NumPy 2.5 and later are always complex.
VALUES = "def values(a): return real_if_close(linalg.eigvals(a + 0j))\n"
SORTED = VALUES + "def f(a): return sort(values(a))"


@pytest.mark.parametrize("a", [SYMMETRIC, ROTATION])
def test_eig_follows_the_installed_numpy(a):
    check("cpu", "sort(linalg.eigvals(a)), zeros_like(linalg.eig(a)[1])", a=a, atol=1e-15)


def test_roots_stay_real_where_eigenvalues_do_not(monkeypatch):
    monkeypatch.setattr("arrjit._program._REAL_EIGENVALUES", False)
    eigenvalues, roots = compiled("cpu", "linalg.eigvals(a), roots(a[0])")(a=SYMMETRIC)
    assert (eigenvalues.dtype, roots.tolist(), roots.dtype) == (complex, [-0.5], float)


def test_each_call_has_its_own_dtype(target):
    function = compiled(target, SORTED)
    for a in [SYMMETRIC, ROTATION, ROTATION, SYMMETRIC, ROTATION]:
        assert_same(
            function(a) * function(a)[::-1], reference(SORTED)(a).prod().repeat(2), atol=1e-14
        )
    assert function.compilations == 2


def test_the_rest_of_the_program_is_real_too():
    check("cpu", "sqrt(sort(roots(p)))", p=np.array([1, 0, -4]), ulps=4)


def test_each_place_has_its_own_dtype():
    text = "def f(a, b): return real_if_close(a), real_if_close(b)"
    for pair in [(SYMMETRIC + 0j, ROTATION * 1j), (ROTATION * 1j, SYMMETRIC + 0j)]:
        check("cpu", text, *pair)


def test_a_loop_that_meets_both_does_not_change_later_calls():
    text = """
        def f(stack):
            radii = zeros(len(stack))
            for k in range(len(stack)):
                w = real_if_close(linalg.eigvals(stack[k] + 0j))
                radii[k] = abs(w).max()
            return radii, w
    """
    function = compiled("cpu", text)
    mixed = np.array([SYMMETRIC, ROTATION] * 3)
    with pytest.raises(NotImplementedError, match="meets real ones"):
        function(mixed)
    assert function(np.array([SYMMETRIC] * 6))[1].dtype == np.float64
    assert function(np.array([ROTATION] * 6))[1].dtype == np.complex128
    check("cpu", text.replace("radii, w", "radii"), mixed, ulps=4)


def test_each_call_of_a_helper_has_its_own_dtype():
    text = VALUES + "def f(a, b): return values(a).prod(), values(b).prod()"
    for pair in [(SYMMETRIC, ROTATION), (ROTATION, SYMMETRIC)]:
        check("cpu", text, *pair, atol=1e-14)


@pytest.mark.parametrize("p", [[3], [0, 2, 0], [0, 0]])
def test_the_roots_of_a_constant(p):
    check("cpu", "roots(p)", p=np.array(p, float))
    for dtype in (np.float32, complex):
        with pytest.raises(NotImplementedError, match="float64 coefficients"):
            compiled("cpu", "roots(p)")(p=np.array(p, dtype))


def test_a_later_store_is_made_once():
    text = VALUES + "def f(a, total): total += abs(values(a))"
    check("cpu", text, ROTATION, np.ones(2), atol=1e-15)


@pytest.mark.parametrize(
    "body",
    [
        "a *= 2\n    return values(a)",
        "for k in range(int(a[1, 0]) + 9):\n        a *= 2 + 0 * abs(values(a))\n    return a * 1j",
    ],
)
def test_a_store_is_never_repeated(body):
    function = compiled("cpu", f"{VALUES}def f(a):\n    {body}")
    function(SYMMETRIC.copy())
    a = ROTATION.copy()
    with pytest.raises(NotImplementedError, match="a complex argument"):
        function(a)
    assert abs(a).max() <= 2


def test_a_program_that_stores_and_shows_no_complex_result_takes_both():
    text = """
        def f(stack, radii):
            for k in range(len(stack)):
                radii[k] = abs(linalg.eigvals(stack[k])).max()
    """
    check("cpu", text, np.array([SYMMETRIC, ROTATION] * 3), np.zeros(6), ulps=4)


def test_a_program_that_needs_complex_numbers():
    text = "def f(p):\n    w = sort(roots(p))\n    w *= 1j\n    return w"
    check("cpu", text, np.array([1.0, 0, 1]), atol=1e-15)


def test_emitted_code_gives_complex_numbers():
    ir = compiled("cpu", SORTED).emit("array", SYMMETRIC)
    assert_same(arrjit.compile_ir(ir)(SYMMETRIC), np.array([1, 3], complex), atol=1e-14)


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
