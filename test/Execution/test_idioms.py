"""NumPy's conveniences, and the ways in which scientific programs use them."""

import numpy as np
import pytest

import arrjit
from harness import check, check_error, compiled, random_array

A, V = random_array((4, 6), np.float64), random_array(6, np.float64, 1)


@pytest.mark.parametrize(
    "text",
    [
        "zeros(broadcast_shapes(a.shape, (2, 1, 1), v.shape))",
        "iscomplexobj(a), isrealobj(v), iscomplexobj(1j), iscomplex(a + 1j * (v > 0)), isreal(a)",
        "asfortranarray(a), asfortranarray(v, float32)",
        "hsplit(a, 2)[1], hsplit(v, [1])[1], vsplit(a, 2)[1]",
        "resize(v, (3, 5)), resize(a, 7), resize(a[:0], 2)",
        "delete(a, 1, 0), delete(a, [0, -1], 1), delete(a, slice(2, 9)), delete(v, v > 0)",
        "delete(a, (0, 2), 1), delete(v, ())",
        "diagflat(a[:2], 1), a[diag_indices(3)], a[diag_indices_from(a[:, :4])]",
        "vander(v), vander(a[0].astype(int8), 3, True)",
        "hanning(len(v)), hamming(5), blackman(a.size), bartlett(4), hanning(1), hamming(0)",
        "ediff1d(a), matvec(a, v), vecmat(v * 1j, a.T)",
        "extract(a > v, a), choose(a > 0, [v, a]), choose(arange(6) % 3, (a, 1, v))",
        "ravel_multi_index((arange(4), (a[:, 0] > 0) * 2), a.shape)",
        "r_[v, 0, 1:4], r_[0:1:3j], r_[a, a], c_[v, 2 * v], c_[a.T, v], r_[v.astype(float32), 1]",
        "block([[a, a[:, :1]], [v, 7]]), block([v, 1])",
        "a[triu_indices_from(a, 1)], a[tril_indices_from(a)], unwrap(3 * a), unwrap(v, period=2)",
        "packbits(a > 0), packbits(a.astype(int8), 1, 'little'), unpackbits(uint8(abs(a) * 60), 0)",
        "linalg.norm(a, 1), linalg.norm(a, -inf), linalg.norm(a[None], inf, (2, 1), True)",
        "histogram2d(a.ravel(), a.T.ravel(), 3)",
        "histogram2d(v, a[0], (2, 3), [(-3, 3), (-4, 4)], True, abs(a[1]))",
    ],
)
def test_conveniences(text):
    check("cpu", f"def f(a, v): return {text}", A, V, atol=1e-11)


@pytest.mark.parametrize(
    "text",
    [
        "choose(arange(6), [a, v])",
        "ravel_multi_index((4, 0), a.shape)",
        "delete(v, 6)",
        "vander(a)",
    ],
)
def test_their_errors(text):
    check_error("cpu", f"def f(a, v): return {text}", A, V)


def test_stores_of_repeated_values():
    check("cpu", "def f(a, v): place(a, a > 0, v[:5])", A, V)
    check("cpu", "def f(a, v): putmask(a, a > 0, v[:5])", A, V)


@pytest.mark.parametrize(
    "statement",
    [
        "a[a > 0] = a[a > 0] ** 2 + np.sqrt(abs(b[a > 0]))",
        "m = b < a; a[m] -= 2 * b[m]",
        "a[np.less(a, b)] = -b[np.less(a, b)] > a.size",
    ],
)
def test_one_mask_on_both_sides_is_one_kernel(target, statement):
    text, b = f"def f(a, b): {statement}", random_array(A.shape, np.float64, 2)
    assert compiled(target, text).explain(A, b).kernels == 1
    check(target, text, A, b)


@pytest.mark.parametrize(
    "statement",
    [
        "a[a > 0] = a[a > 0] - a[a > 0].mean()",
        "a[a > 0] = cumsum(a[a > 0])",
        "m = a[:, 0] > 0; a[m] = 2 * a[m]",
        "m = a > 0; a[m] = a[m] * arange(m.sum())",
        "n = a.astype(int8); n[n > 0] = 2 ** n[n > 0]; return n",
        "m = a > 0; a[m] = np.add(a[m], 1, a[m])",
    ],
)
def test_other_masked_stores(statement):
    check("cpu", f"def f(a): {statement}", A, atol=1e-12)


def test_setting_a_shape():
    check("cpu", "def f(a): b = a[1:]; b.shape = b.size; b[7] = 0; return b", A)
    check_error("cpu", "def f(a): b = a.T; b.shape = b.size", A)
    for text in ("a.shape = -1", "b = a + 1; c = b; c.shape = -1"):
        with pytest.raises(arrjit.Error, match="reshape"):
            compiled("cpu", f"def f(a): {text}")(A)


@pytest.mark.parametrize("x", [1, True, 1.5, np.float64(1), np.int64(1), np.float32(1), V])
def test_asking_what_an_argument_is(x):
    classes = "int, float, (np.float32, np.int64), np.ndarray, (tuple, list)"
    text = f"def f(x): return array([isinstance(x, k) for k in ({classes})] + [isscalar(x)])"
    check("cpu", text, x)
