"""New arrays, and arrays joined, repeated, padded or shifted."""

import numpy as np
import pytest

import arrjit
from batches import check_errors, check_values, except_opencl, whole_numbers
from harness import check, compiled, random_array

M = random_array((5, 7))
N = random_array((5, 7), np.int16, seed=1)
V = random_array(7, np.float64, seed=2)
MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


@except_opencl
def test_constants_and_copies(target):
    lines = """
        zeros(k), ones((k, 2), int8), full((2, 7), v), full(2, 1.5, uint8), full((), True)
        zeros((0, 3)), zeros(2, uchar4), ones(2, complex), empty((k, 2)).shape
        zeros_like(m), ones_like(m.T, float16), full_like(n, 2.9), zeros_like(n, shape=(2, k))
        m.copy(), np.copy(m.T), array(m, ndmin=3), asarray(n, float32), ascontiguousarray(m.T)
        eye(k), eye(3, 4, -1, int32), identity(2), tri(3, k, 1, bool)
        tril(m), triu(m, 2), tril(v, -k), diag(v), diag(v, -2), diag(m, 1)
    """
    check_values(target, lines, m=M, n=N, v=V, k=3)


@except_opencl
def test_literals(target):
    lines = """
        array([1, -2]), array([[True], [False]]), array([1, 2.5, nan, -inf]), array([1, 2j])
        array([]), array([[], []], int8), array(3), array((1, 2), float16), array([2**63, 2**63])
        array([k, v[0], 1]), array([v, v * 2]), array([[m[0, 0], 1], v[:2]]), array(range(2, k * 3))
        array([i * i % 251 for i in range(200)], uint8), v * [1, 2, 3, 4, 5, 6, 7]
        array([(1, 2.5), (3, 4.5)], [("a", int8), ("b", float32)])
    """
    check_values(target, lines, m=M, v=V, k=3)


@except_opencl
def test_ranges(target):
    lines = """
        arange(k), arange(2, 20, k), arange(k, -7, -2), arange(3, 1), arange(300, dtype=float32)
        arange(0, 1, 0.1), arange(x), arange(1, 0, -0.3, float32), arange(0.5, 9, 1.5, int32)
        arange(stop=4), arange(v.max() * 3), arange(n.argmax())
        linspace(0, 1), linspace(-x, x, k, endpoint=False), linspace(0, 1, 1), linspace(0, 1, 0)
        linspace(-5, 5, 8, dtype=int32), linspace(m[0, 0], 1, 7), linspace(0, 1, 4, retstep=True)
        linspace(v, 9, 3, axis=1)
    """
    check_values(target, lines, m=M, n=N, v=V, k=5, x=2.3)
    check_values(target, "logspace(0, 3, 7), linspace(1j, 2, 4)", ulps=4)


@except_opencl
def test_grids(target):
    lines = """
        indices((2, k)), indices((2, 3, 4), uint8)[1], indices((k, 2), sparse=True), indices(())
        meshgrid(v, n[0]), meshgrid(v, [1, 2], v[:3], indexing="ij"), meshgrid(v, v, sparse=True)
        mgrid[:3, 1:k], mgrid[0:1:0.25], mgrid[-1:1:4j, :2], tuple(ogrid[:2, :k])
        fromfunction(lambda i, j: i * 10 + j, (2, k), dtype=int32), m[ix_([0, 2], [1, 1, 3])]
    """
    check_values(target, lines, m=M, n=N, v=V, k=5)


@except_opencl
def test_joining(target):
    lines = """
        concatenate([m, n]), concatenate((n, n[:, :2], n[:, :0]), axis=-1)
        concatenate([m, v], None)
        concatenate(m[:3]), concatenate([n], dtype=float32), append(v, 1), append(m, [v], axis=0)
        stack([m, n]), stack([v, v + 1, v * 2], axis=-1), stack([1, 2.0])
        hstack([v, 1]), hstack([m, n]), vstack([m, v]), column_stack([v, m.T]), dstack([m, n])
        tile(v, 2), tile(m, (k, 1, 2)), tile(m, 0), repeat(m, 2), m.repeat(k, axis=0)
        repeat(m, [1, 0, 2, 3, 1], axis=0), repeat(v, [2])
    """
    check_values(target, lines, m=M, n=N, v=V, k=3)


@except_opencl
def test_shifts(target):
    lines = """
        roll(v, 1), roll(v, -k), roll(v, 0), roll(v, 7), roll(v, 100), roll(v[:0], 2)
        roll(m, 9), roll(m, (1, -2), (0, 1)), roll(m, 1, (0, 1)), roll(m, (1, k), 1)
        diff(v), diff(n, 2, axis=0), diff(m > 0), diff(v[:1], 2), diff(m, prepend=0, append=n)
    """
    check_values(target, lines, m=M, n=N, v=V, k=3)


@except_opencl
@pytest.mark.parametrize("mode", MODES)
def test_padding(target, mode):
    lines = f"""
        pad(m, 1, "{mode}"), pad(m, (k, 0), "{mode}"), pad(m, ((0, 2), (3, 1)), "{mode}")
        pad(v, 6, "{mode}"), pad(v, 7, "{mode}")
        pad(v, (30, 17), "{mode}"), pad(v[:1], 3, "{mode}")
    """
    check_values(target, lines, m=M, v=V, k=2)


@except_opencl
def test_padding_values(target):
    lines = """
        pad(n, 1, constant_values=7), pad(m, 2, constant_values=(1, -1)), pad(v[:0], 2)
        pad(m, [(1, 2), (2, 1)], constant_values=((1, 2), (3, 4))), pad(m, [[1], [2]])
    """
    check_values(target, lines, m=M, n=N, v=V)


@pytest.mark.parametrize("mode", MODES)
def test_a_padded_stencil_is_one_kernel(target, mode):
    text = f"""
        def f(u):
            p = pad(u, 1, "{mode}")
            return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u
    """
    u = random_array((37, 131))
    check(target, text, u)
    plan = compiled(target, text).explain(u)
    assert (plan.kernels, plan.temporaries) == (1, 0)


@pytest.mark.parametrize("dtype", [np.float16, np.complex128, arrjit.short3], ids=str)
def test_joining_compound_types(target, dtype):
    lines = "concatenate([roll(x, 1, 1), pad(x[:, 1:], (1, 0), 'edge'), zeros_like(x)])"
    check_values(target, lines, x=whole_numbers((3, 5), dtype))


@pytest.mark.targets("cpu")
def test_errors(target):
    lines = """
        zeros(-k)  # negative dimensions
        zeros(2.0)  # integer
        return zeros((2**40, 2**40))  # too big
        broadcast_to(1, (2**40, 2**40))  # too big
        diag(m, -2**63)  # no diagonal
        full(2, 300, uint8)  # 300
        array([[1, 2], [3]])  # inhomogeneous
        array([v, v[1:]])  # inhomogeneous
        array([1, [2]])  # inhomogeneous
        arange(0, 1, 0)  # zero
        arange(0, 1, 0.0)  # zero
        arange(0, nan)  # length
        linspace(0, 1, -1)  # non-negative
        concatenate([])  # at least one
        concatenate([1, 2])  # zero-dimensional
        concatenate([m, v])  # same number of dimensions
        concatenate([m, m.T])  # along dimension 1
        concatenate([m, m], dtype=int32)  # same_kind
        stack([m, m], 3)  # axis 3
        stack([v, v[1:]])  # must match
        repeat(v, -1)  # negative
        return repeat(v[:2], [3, -1])  # negative
        pad(v, -1)  # cannot pad
        pad(v, 1.5)  # integer
        pad(v, 1, "nearest")  # not 'nearest'
        pad(v[:0], 1, "edge")  # empty axis
        pad(m, [(1, 1)] * 3)  # pad_width has 3
        diff(v, -1)  # non-negative
        meshgrid(v, indexing="yx")  # indexing
    """
    check_errors(target, lines, m=M, v=V, k=3)


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("text", ["concatenate([x] * 4)", "tile(x, 4)", "kron(x, x)"])
def test_a_size_never_wraps(target, text):
    with pytest.raises(ValueError, match="too big"):
        compiled(target, text)(x=np.broadcast_to(True, 2**62))
