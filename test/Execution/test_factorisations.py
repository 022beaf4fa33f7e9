"""qr, svd, eigh and eig, which the runtime's library computes, and what is made of them."""

import numpy as np
import pytest

import arrjit
from harness import assert_same, check, check_error, compiled, random_array

TYPES = [np.float64, np.complex128, np.float32]
# Either side of the sizes at which Eigen turns to blocks, and to divide and conquer.
SHAPES = [(2, 3, 5, 5), (2, 7, 5), (2, 5, 9), (1, 110, 60), (1, 20, 50), (2, 0, 5), (2, 5, 0)]


def assert_near(actual, expected, scale=1.0):
    """Within a few roundings for each row or column."""
    assert actual.shape == expected.shape
    bound = 8 * max(actual.shape[-2:]) * np.finfo(actual.dtype).eps * scale
    assert abs(actual - expected).max(initial=0) <= bound


def assert_orthonormal(q):
    gram = q.conj().mT @ q
    assert_near(gram, np.broadcast_to(np.eye(q.shape[-1]), gram.shape), max(q.shape[-2], 1))


def assert_types(actual, expected):
    assert [(a.dtype, a.shape) for a in actual] == [(e.dtype, e.shape) for e in expected]


def assert_largest_is_positive(vectors):
    largest = np.take_along_axis(vectors, abs(vectors).argmax(-2, keepdims=True), -2)
    assert_near(largest, abs(largest))


def hard_matrices():
    """With repeated, zero and graded singular values, and at the ends of the range."""
    rng = np.random.default_rng(0)
    for n in (17, 40, 65):
        q = np.linalg.qr(rng.standard_normal((n, n)))[0]
        yield from (np.ones((n, n)), np.zeros((n, n)), np.eye(n), q, np.tri(n), np.eye(n, k=1))
        yield np.kron(np.eye(n // 4), rng.integers(-1, 2, (4, 4)))
        yield 1.0 * (rng.random((n, n)) < 0.05)
        yield (q * rng.integers(0, 3, n)) @ q.T
        yield (q * 0.1 ** np.arange(n)) @ q.T
        yield from (q * 1e300, q * 1e-300)


@pytest.mark.parametrize("dtype", TYPES)
def test_qr_has_numpy_s_signs(dtype):
    text = "*linalg.qr(a), *linalg.qr(a, 'complete'), linalg.qr(a, mode='r')"
    function = compiled("cpu", f"def f(a): return {text}")
    for shape in SHAPES:
        a = random_array(shape, dtype)
        expected = eval(f"({text})", vars(np) | {"a": a})
        assert_same(function(a), expected, atol=1e-5 if dtype == np.float32 else 1e-11)


@pytest.mark.parametrize("dtype", TYPES)
def test_svd(dtype):
    text = "*linalg.svd(a), *linalg.svd(a, False), linalg.svdvals(a)"
    function = compiled("cpu", f"def f(a): return {text}")
    for shape in SHAPES:
        a = random_array(shape, dtype)
        results, expected = function(a), eval(f"({text})", vars(np) | {"a": a})
        assert_types(results, expected)
        k, scale = min(shape[-2:]), expected[1].max(initial=0)
        assert_near(results[6], expected[6], scale)
        for u, s, vh in (results[:3], results[3:6]):
            assert_near(s, expected[6], scale)
            assert_near((u[..., :k] * s[..., None, :]) @ vh[..., :k, :], a, scale)
            assert_orthonormal(u)
            assert_orthonormal(vh.mT)
        if k:
            assert_largest_is_positive(results[3])


@pytest.mark.parametrize("dtype", TYPES[:2])
def test_tiny_singular_values_keep_their_digits(dtype):
    function = compiled("cpu", "def f(a): return linalg.svdvals(a), linalg.svd(a)[1]")
    a = random_array((5, 5), dtype)
    grades = np.array([1, 1e-50, 1e-100, 1e-170, 1e-250])
    blocks = np.zeros((6, 6), dtype)
    blocks[0, 0], blocks[1:, 1:] = 1, 1e-200 * a
    diagonals = [1e300, 1e100, 1, 1e-100, 0], 10.0 ** -np.arange(0, 300, 15)
    ladder = np.eye(24, k=1) + 1e-9 * np.eye(24)
    for matrix in a * grades, (a * grades).T, blocks, ladder, *map(np.diag, diagonals):
        matrix = matrix.astype(dtype)
        for values in function(matrix):
            np.testing.assert_allclose(values, np.linalg.svdvals(matrix), rtol=1e-9)
    long = np.diag(10.0 ** -np.arange(0, 300, 5)).astype(dtype)
    np.testing.assert_allclose(function(long)[0], long.diagonal().real, rtol=1e-9)


@pytest.mark.parametrize("dtype", TYPES[:2])
def test_reflections_of_tiny_elements(dtype):
    """Rounding errors shrink from each column of a matrix of rank 1 to the next, to subnormals."""
    function = compiled("cpu", "def f(a): return *linalg.qr(a), *linalg.eigh(a), *linalg.svd(a)")
    a = np.ones((70, 70), dtype)
    q, r, w, v, u, s, vh = function(a)
    for vectors, product in (q, q @ r), (v, v * w @ v.conj().T), (u, u * s @ vh):
        assert_orthonormal(vectors)
        assert_near(product, a, 70)
    a = np.array([[1, 2], [1e-200, 3e-200]], dtype)
    np.testing.assert_allclose(function(a)[1], np.linalg.qr(a)[1], rtol=1e-14)


@pytest.mark.parametrize("dtype", TYPES)
def test_eigh_reads_one_triangle(dtype):
    text = "*linalg.eigh(a), linalg.eigvalsh(a, 'U')"
    function = compiled("cpu", f"def f(a): return {text}")
    for shape in [(3, 5, 5), (1, 110, 110), (3, 1, 1), (2, 0, 0)]:
        a = random_array(shape, dtype)
        (w, v, upper), expected = function(a), eval(f"({text})", vars(np) | {"a": a})
        assert_types((w, v, upper), expected)
        scale = abs(w).max(initial=0)
        assert_near(w, expected[0], scale)
        assert_near(upper, expected[2], scale)
        assert_near(np.tril((v * w[..., None, :]) @ v.conj().mT, -1), np.tril(a, -1), scale)
        assert_orthonormal(v)
        if v.size:
            assert_largest_is_positive(v)


@pytest.mark.parametrize("dtype", TYPES)
def test_eig(dtype):
    function = compiled("cpu", "def f(a): return *linalg.eig(a), linalg.eigvals(a)")
    for shape in [(3, 5, 5), (1, 60, 60), (3, 1, 1)]:
        a = random_array(shape, dtype)
        w, v, alone = function(a)
        assert w.dtype == v.dtype == np.linalg.eigvals(a).dtype
        assert_same(alone, w)
        scale = 10 * abs(w).max()
        assert_near(a @ v, v * w[..., None, :], scale)
        assert_near(np.linalg.norm(v, axis=-2), np.ones(w.shape))
        assert_largest_is_positive(v)
        gaps = abs(w[..., None] - np.linalg.eigvals(a)[..., None, :])
        assert_near(gaps.min(-2), np.zeros(w.shape), scale)


@pytest.mark.parametrize("dtype", [float, complex])
def test_eig_of_repeated_eigenvalues_and_uneven_scales(dtype):
    function = compiled("cpu", "def f(a): return linalg.eig(a)")
    rng = np.random.default_rng(0)
    stacks = [rng.integers(-1, 2, (20_000, n, n)) for n in (3, 4)]
    stacks += [rng.normal(size=(20, n, n)) * np.logspace(0, -200, n) for n in (2, 4, 9)]
    stacks += [np.array([[1, 1e-40], [1, 1e-40]]), np.tri(30).T, np.eye(30, k=1)]
    stacks += [np.ones((n, n)) for n in (26, 40, 64)] + [np.indices((42, 42)).sum(0) % 2]
    for a in stacks:
        w, v = function(a.astype(dtype))
        assert abs(a @ v - v * w[..., None, :]).max() < 1e-12
        assert_near(np.linalg.norm(v, axis=-2), np.ones(w.shape))


def test_eig_balances():
    function = compiled("cpu", "def f(a): return linalg.eig(a)")
    # A triangular matrix's eigenvalues are exact, however sensitive.
    assert_same(function(np.tri(9))[0], np.linalg.eigvals(np.tri(9)))
    a, scales = random_array((9, 9), np.float64), 1e3 ** np.arange(9)
    a += a.T
    graded = a * scales[:, None] / scales
    w, v = function(graded)
    assert_near(np.sort(w.real), np.linalg.eigvalsh(a), 100)
    v /= scales[:, None]
    assert abs(a @ v - v * w).max(0).max() <= 1e-11 * abs(v).max()


def test_hard_matrices():
    text = "*linalg.svd(a), linalg.svdvals(a), *linalg.eigh(a + a.T), *linalg.qr(a)"
    function = compiled("cpu", f"def f(a): return {text}")
    for a in hard_matrices():
        u, s, vh, alone, w, v, q, r = function(a)
        expected = np.linalg.svdvals(a)
        for actual, wanted in [
            (s, expected),
            (alone, expected),
            ((u * s) @ vh, a),
            ((v * w) @ v.T, a + a.T),
            (q @ r, a),
        ]:
            assert_near(actual, wanted, expected[0])
        for vectors in (u, vh, v, q):
            assert_orthonormal(vectors)


@pytest.mark.parametrize(
    "line",
    """
    tuple(linalg.lstsq(a, b)), tuple(linalg.lstsq(a.T, b[:5, 0]))
    tuple(linalg.lstsq(low, b)), tuple(linalg.lstsq(a, b[:, 0] * 1j, 0.5))
    tuple(linalg.lstsq(a[:0], b[:0])), tuple(linalg.lstsq(a[:, :0], b, -1))
    linalg.pinv(a), linalg.pinv(low.T, 1e-9), linalg.pinv(t, rtol=None), linalg.pinv(a[:0])
    linalg.pinv(a[:5] * 1j + eye(5), hermitian=True), linalg.pinv(t, array([0.5, 0.01]))
    linalg.matrix_rank(low), linalg.matrix_rank(t, 3.0), linalg.matrix_rank(t, rtol=0.4)
    linalg.matrix_rank(a[0]) + a, linalg.matrix_rank(a[:5], hermitian=True)
    linalg.cond(a), linalg.cond(t, -2), linalg.cond(a[:5], 1), linalg.cond(t, 'fro')
    linalg.cond(t * 0), linalg.cond(t * 0, inf)
    linalg.norm(a, 2), linalg.norm(t, -2, (2, 0), True), linalg.norm(t, 'nuc', (0, 1))
    linalg.matrix_norm(t), linalg.matrix_norm(t, ord=2, keepdims=True), linalg.vector_norm(t)
    linalg.vector_norm(t, axis=(2, 0), ord=1, keepdims=True), linalg.vector_norm(t, axis=1)
    linalg.trace(t, offset=1), linalg.diagonal(t), linalg.matrix_transpose(t)
    linalg.tensordot(t, t[0]), linalg.tensorinv(a[:4, :4].reshape(2, 2, 4))
    linalg.tensorsolve(a[:4, :4].reshape(2, 4, 2), b[:4, 0], (0, 2))
    linalg.svd(a).S, linalg.qr(a).R, linalg.eigh(t).eigenvalues, linalg.slogdet(t).sign
    linalg.svdvals((a * 9).astype(int16)), linalg.svd(t, compute_uv=False, hermitian=True)
    """.strip().splitlines(),
)
def test_the_rest_of_linalg(line):
    a, b = random_array((8, 5), np.float64), random_array((8, 6), np.float64, 1)
    low, t = np.arange(40.0).reshape(8, 5), random_array((2, 5, 5), np.float64)
    results = line.strip().replace("tuple(", "*(")
    check("cpu", f"def f(a, b, low, t): return {results}", a, b, low, t, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "match"),
    [
        ("linalg.svd(a * nan)", "did not converge"),
        ("linalg.eig(a * inf)", "infs or NaNs"),
        ("linalg.eigh(a[:2])", "square"),
        ("linalg.eigh(a, 'X')", "UPLO"),
        ("linalg.qr(a[0])", "two-dimensional"),
        ("linalg.qr(a, 'thin')", "mode"),
        ("linalg.svd(a.astype(float16))", "16-bit"),
        ("linalg.lstsq(a, a[:2])", "Incompatible"),
        ("linalg.norm(a, 3)", "Invalid norm order"),
        ("linalg.cond(a[:0])", "empty"),
        ("linalg.svd(a).Q", "no attribute"),
    ],
)
def test_errors(text, match):
    check_error("cpu", text, a=random_array((5, 5), np.float64), match=match)


def test_a_gpu_leaves_them_to_the_host(target):
    text = "def f(a): return 2 * linalg.eigvalsh(a @ a.T)"
    a = random_array((9, 20))
    check(target, text, a, atol=1e-3)
    explained = compiled(target, text).explain(a)
    assert "library: eigh of float32, float32" in explained
    assert ("on the host" in explained) == (target != "cpu")
    with pytest.raises(NotImplementedError, match="routine 'eigh'"):
        compiled(target, text).emit("manifest", a)


def test_in_loops():
    text = """
        def f(a, out):
            for k in range(len(a)):
                out[k] = linalg.qr(a[k], "r")[0] + linalg.svdvals(a[k])
            for k in range(len(a)):
                q, r = linalg.qr(a[0])
                a[0] = r @ q
    """
    check("cpu", text, random_array((7, 5, 5), np.float64), np.zeros((7, 5)), atol=1e-9)


def test_the_limits_of_a_call():
    function = compiled("cpu", "def f(a): return linalg.svdvals(a)")
    a = np.broadcast_to(random_array((40, 40), np.float64), (10_000, 40, 40))
    function(a[:9])
    asked = []
    with pytest.raises(arrjit.CancelledError):
        function(a, should_stop=lambda: asked.append(0) or len(asked) > 3)
    a = random_array((1, 300, 300), np.float64)
    with pytest.raises(MemoryError):
        function(a, memory_limit=2 * a.nbytes)
