"""Reductions, scans and products."""

import numpy as np
import pytest

import arrjit
from batches import check_errors, check_values, except_opencl, whole_numbers
from harness import assert_same, check, compiled, random_array

A = whole_numbers((5, 6, 37))
M = whole_numbers((9, 11), np.float64, seed=1)
V = whole_numbers(11, np.int16, seed=2)
DTYPES = ["bool", "int8", "uint16", "uint64", "float16", "float32", "complex128"]


def with_nans(array):
    array = array.copy()
    array.flat[::7] = np.nan
    array[3] = np.nan
    return array


def test_axes(target):
    lines = "a.sum(), a.sum(0), a.max(axis=1, keepdims=True), a.argmin(-1), a.sum((2, 0))"
    check_values(target, lines, a=A)


@except_opencl
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_arguments(target):
    lines = """
        a.sum(()), a.sum(k), a.sum(keepdims=True)
        a.argmax(keepdims=True), a.T.argmax(), sum(a[0, 0, 0], 0)
        v.sum(dtype=int8), v.mean(dtype=float32), m.sum(dtype=int32), np.sum([1, 2.5]), np.prod(3)
        m.sum(1, initial=2), m.max(0, initial=5)
        m.sum(0, where=v > 0), m.min(where=m > 0, initial=9)
        m[:0].sum(0), m[:0].prod(), m[:0].max(1), m[:0].all(), m[:0].mean(0), m[:0].max(initial=-1)
        add.reduce(m), minimum.reduce(a, (1, 2)), bitwise_xor.reduce(v), bitwise_and.reduce(v | 4)
        logical_and.reduce(m, 1), gcd.reduce(v * 6), multiply.outer(v, m[0, :3]), less.outer(v, v)
        (m - m.max(1, keepdims=True)).min(0).sum(), ptp(m, 1), (0 * -abs(m)).sum(0)
    """
    check_values(target, lines, a=A, m=M, v=V, k=1)


@except_opencl
@pytest.mark.parametrize("dtype", DTYPES)
def test_types(target, dtype):
    x = whole_numbers((7, 19), dtype, high=3)
    lines = """
        x.sum(1), x[:4].prod(0) + 0, x.max(0), x.min(), x.argmax(1), x.argmin(), x.any(0), x.all(1)
        count_nonzero(x, axis=1), x.cumsum(1)
        x[:3].cumprod(0) + 0, maximum.accumulate(x, 1), x @ x.T + 0
    """
    check_values(target, lines, x=x)
    check_values(
        target, "x.mean(1), x.var(0), x.std(ddof=1), np.linalg.norm(x, axis=1)", x=x, ulps=8
    )


def test_complex_and_half(target):
    z, h = whole_numbers((3, 70), np.complex64), whole_numbers((70, 3), np.float16)
    check_values(target, "z.sum(1), z.argmax(1), h.sum(0), z.cumsum(1)", z=z, h=h)


@pytest.mark.parametrize("name", ["sum", "max", "argmin", "cumsum"])
def test_vectors_reduce_lane_by_lane(target, name):
    image = random_array((9, 33), arrjit.uchar4)
    result = compiled(target, f"x.{name}(axis=1)")(x=image)
    for lane in "xyzw":
        assert_same(result[lane], getattr(image[lane], name)(axis=1))


@pytest.mark.targets("cpu")
def test_a_whole_vector_array_reduces_to_one_vector(target):
    points = whole_numbers((5, 8), arrjit.float3)
    mean, anything = compiled(target, "x.mean(), x.any(axis=0)")(x=points)
    assert mean.dtype == arrjit.float3
    for lane in "xyz":
        assert_same(mean[lane], points[lane].mean())
        assert_same(anything[lane], points[lane].any(axis=0))


@except_opencl
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nan_forms(target):
    lines = """
        nansum(x, 1), nanprod(x[:, :4], 1), nanmax(x, 1), nanmin(x), nanargmax(x, 0), nanargmin(x)
        nancumsum(x, 0), nancumprod(x[:3], 0), x.max(1)
        x.sum(0), minimum.accumulate(x, 0), nanmax(v)
        nanmean(x, 1), nanvar(x, 1), nanstd(x, 0, ddof=1), nanvar(x[:, :3], 1, ddof=2), nanmean(v)
    """
    check_values(target, lines, x=with_nans(M), v=V, ulps=4)


@except_opencl
def test_scans(target):
    lines = """
        a.cumsum(), a.cumsum(1), cumsum(a.T[::-1], axis=-1), v.cumsum(dtype=int8), cumsum(3)
        add.accumulate(m), logical_xor.accumulate(v), m[:0].cumsum(0), (0 * -abs(m)).cumsum(1)
    """
    check_values(target, lines, a=A, m=M, v=V)


def test_a_long_scan(target):
    check(target, "cumsum(maximum(x, 0))", x=whole_numbers(300_007, np.int32))


def test_matrix_products(target):
    check_values(target, "m @ m.T + 0, m @ v + 0, v @ v", m=M, v=V)


@except_opencl
def test_products(target):
    lines = """
        v[:9] @ m, a @ a[0].T, a[0, 0, :6] @ a, a[:1].mT @ a, m[:, :0] @ m[:0], a[0, :2, :6] @ a
        dot(a, a.mT), m.dot(v), dot(2, v), inner(m, m)
        vdot(m + 1j, m), vecdot(m, v), outer(v, m[0])
        tensordot(a, a, ((0, 2), (0, 2))), tensordot(m, m.T, 1), kron(m[:2], v[:3]), m.trace(1)
        cross(m[:, :3], v[:3]), cross(m[:3], m[3:6], axis=0)
        einsum("ij,kj->ik", m, m), einsum("ji", m), einsum("ii", m[:, :9]), einsum("i,i,i", v, v, v)
        einsum("...j,...j->...", a, a[0]), einsum("ii->i", m[:, :9]), einsum("ij,ij->j", m, m[:1])
    """
    # A tolerance, however small, lets the sign of a zero differ from BLAS's.
    check_values(target, lines, a=A, m=M, v=V, atol=1e-300)


@except_opencl
def test_norms(target):
    lines = """
        np.linalg.norm(m), np.linalg.norm(m, "fro"), np.linalg.norm(v, 1), np.linalg.norm(v, inf)
        np.linalg.norm(m, -inf, 0), np.linalg.norm(v, 0)
        np.linalg.norm(m, 3, axis=1, keepdims=True)
    """
    check_values(target, lines, m=M, v=V, ulps=4)


@pytest.mark.parametrize(
    ("shape", "axis"), [((1 << 25,), 0), ((1 << 25, 2), 0), ((2, 1 << 25), 1)], ids=str
)
def test_a_sum_of_many_ones_is_exact(target, shape, axis):
    total = compiled(target, f"x.sum({axis})")(x=np.ones(shape, np.float32))
    assert (total == 1 << 25).all()


@pytest.mark.targets("cpu")
def test_a_sum_does_not_depend_on_the_threads(target):
    x = random_array((1500, 2001))
    function = compiled(target, "x.sum(), x.sum(0), x.sum(1), x.cumsum()")
    before = arrjit.get_num_threads()
    results = []
    try:
        for threads in (1, 2, 7):
            arrjit.set_num_threads(threads)
            results.append(function(x=x))
    finally:
        arrjit.set_num_threads(before)
    assert_same(results[1], results[0])
    assert_same(results[2], results[0])


@pytest.mark.parametrize("length", [5, 1000, 100_003])
def test_argmax_takes_the_first_of_equals_and_the_first_nan(target, length):
    x = whole_numbers((4, length), high=2)
    x[1, [length // 2, length - 1]] = np.nan
    x[2], x[3] = -np.inf, np.inf
    check_values(target, "x.argmax(1), x.argmin(1)", x=x)


def test_variance_near_a_billion(target):
    x = 1e9 + random_array(100_000, np.float64)
    exact = (x - 1e9).astype(np.longdouble).var()
    error = abs(compiled(target, "x.var()")(x=x) - exact)
    # Both take two passes, so both are off by the square of the mean's rounding error.
    assert error <= max(2 * abs(x.var() - exact), np.spacing(1e9) ** 2)


def test_an_empty_extreme_is_an_error(target):
    lines = """
        m[:0].max()  # zero-size array to reduction operation maximum
        m[:0].argmin(0)  # argmin of an empty sequence
        return m[m > 99].min()  # zero-size array
    """
    check_errors(target, lines, m=M)


@pytest.mark.targets("cpu")
def test_errors(target):
    lines = r"""
        m.sum(2)  # axis 2 is out of bounds for array of dimension 2
        m.sum((0, -2))  # repeated axis
        m.sum(0.0)  # integer
        m.argmax((0, 1))  # integer
        m.max(where=m > 0)  # initial
        m.cumsum(-3)  # axis -3
        bitwise_or.reduce(m)  # bitwise_or
        return nanargmax(m * nan, 0)  # All-NaN
        m @ m  # shapes \(9,11\) and \(9,11\) not aligned
        m @ 2  # scalar
        dot(v, m)  # not aligned
        einsum("ij,j", m)  # one operand for each
        einsum("i", m)  # does not fit
        einsum("ij->k", m)  # in no input
        cross(v, v)  # 3 elements
    """
    check_errors(target, lines, m=M, v=V)
    with pytest.raises(NotImplementedError, match="subtract"):
        compiled(target, "subtract.reduce(v)")(v=V)
