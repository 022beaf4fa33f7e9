"""Subscripts that hold arrays, and results whose size depends on the data."""

import numpy as np
import pytest

import arrjit
from batches import check_effects, check_errors, check_values, except_opencl, whole_numbers
from harness import assert_same, check, compiled, random_array

RECORD = np.dtype([("tag", "u1"), ("at", "<f4", (2,)), ("z", ">c8")], align=True)
DATA = {
    "a": random_array((5, 6, 7)),
    "m": whole_numbers((6, 7), np.int32),
    "v": whole_numbers(7, np.float64, seed=1),
    "i": np.array([4, -1, 0, 2]),
    "j": np.array([[1], [3], [1]], np.uint8),
}


@except_opencl
def test_integer_indices(target):
    lines = """
        v[i], m[i], m[:, i], m[i, i], m[j, i], v[[1, 2]], v[[]], v[range(3)], (v * 2)[i][::-1]
        a[i, :, i], a[:, j, i], a[1, :, i], a[:, 1, i], a[i, ..., 2], a[:, i, None, i], a[None, i]
        a[:, i, ..., i], a[1:, i[0], j], v[array(2)], v[m % 7], m.T[::-1][i, 1:]
        take(m, i), m.take(j, axis=1), take(v, 3), take(v, m, mode="wrap"), take(v, m, mode="clip")
        take_along_axis(m, m.argmax(1, keepdims=True), 1), take_along_axis(m, j, 0)
        unravel_index(a.argmax(), a.shape), m[triu_indices(6, 1)], tril_indices(3)
    """
    check_values(target, lines, **DATA)


@except_opencl
def test_masks(target):
    lines = """
        m[m > 0], m[:, v > 0], a[:, m > 0], a[a[:, :, 0] > 0]
        m[m > 99], v[[True, False] * 3 + [True]]
        a[1, :, v > 0], m[m[:, 0] > 99, v > 99], v[True], m[v[0] > 99], v[:0][v[:0] > 0]
        nonzero(m), where(a > 3), flatnonzero(m), argwhere(m > 4), argwhere(1)
        compress(v > 0, m, axis=1)
        v[v > 0][1:] * 2, v[v > 0] + v[v > 0], m[m > 0].sum(), len(v[v < 0]), v[v > 0][-1]
    """
    check_values(target, lines, **DATA)


def test_a_long_mask(target):
    check(target, "x[x > 1]", x=random_array(200_003))


@except_opencl
def test_stores(target):
    lines = """
        v[i] = 1.5
        m[i] = v
        m[j[:2], i] = i
        a[i[1:], :, 0] = m[:3, :6]
        v[i] = v[i[::-1]]
        i[i % 4] = 9
        v[[0, 0, 1]] += 1
        m[:, i] *= 3
        m[m < 0] = 0
        m[m[:, 0] < 0] = v
        m[:, v > 0] -= 2
        v[v > 0] = v[v > 0] * 2
        m[m > 0] += m[m > 0]
        m[m > 0] **= 2
        t = v + 1; t[t > 2] = 0; t[i] = 5; return t
        before = v[i]; v[i] = 0; return before
        put(m, i, [7, 8])
        put_along_axis(m, m.argmin(0, keepdims=True), 99, 0)
        fill_diagonal(m, 0); v.fill(3); copyto(a, v, where=m > 0)
    """
    check_effects(target, lines, **DATA)


def test_updates_count_every_repeat(target):
    lines = """
        add.at(v, k, w)
        maximum.at(m, (k % 6, k), w)
        add.at(small, k, 1)
    """
    k = np.random.default_rng(0).integers(-7, 7, 5000)
    w = whole_numbers(5000, np.int32, high=1000)
    check_effects(target, lines, **DATA, k=k, w=w, small=np.zeros(7, np.uint8))


@except_opencl
def test_other_updates(target):
    lines = """
        subtract.at(m, j, m[0])
        minimum.at(v, [1, 1, 2], [nan, 0, -99])
        add.at(m, (slice(None), 2), 5)
        add.at(v, v > 0, 1)
        add.at(z, [0, 0, 2], 1 + 2j)
        bitwise_or.at(m, [0, 0], [[1], [16]])
        return bincount(m.ravel() + 9), bincount(j[:, 0], v[:3], 9), bincount(j[:0, 0])
        return bincount(j[:, 0], minlength=256), bincount(v > 0), bincount([1, 1, 3])
    """
    check_effects(target, lines, **DATA, z=whole_numbers(3, np.complex64))


@pytest.mark.parametrize("dtype", [np.float16, arrjit.float3, RECORD], ids=["half", "vec", "rec"])
def test_compound_types(target, dtype):
    text = """
        def f(x, i, keep):
            x[i] = x[i[::-1]]
            x[~keep] = x[0]
            return x[keep]
    """
    check(target, text, whole_numbers(7, dtype), DATA["i"], DATA["v"] > 0)


@except_opencl
def test_updates_of_vectors(target):
    sums, points = np.zeros(2, arrjit.float3), whole_numbers(9, arrjit.float3)
    labels = np.arange(9) % 2
    compiled(target, "def f(s, k, p):\n    add.at(s, k, p)")(sums, labels, points)
    for lane in "xyz":
        assert_same(sums[lane], np.bincount(labels, points[lane]).astype(np.float32))


@pytest.mark.parametrize("statement", ["return x[i]", "x[i] = 1", "add.at(x, i, 1)"])
def test_an_index_out_of_range_is_an_error_and_the_device_goes_on(target, statement):
    text = f"def f(x, i):\n    {statement}"
    function = compiled(target, text)
    x, i = whole_numbers(100), np.arange(3000) % 100
    for wrong in (100, -101, 1 << 40, -(1 << 63)):
        spoiled = np.where(np.arange(3000) == 2500, wrong, i)
        message = f"index {wrong} is out of bounds for axis 0 with size 100"
        with pytest.raises(IndexError, match=message) as error:
            function(x.copy(), spoiled)
        assert error.value.line == 2
    check(target, text, x, i)


@pytest.mark.targets("cpu")
def test_errors(target):
    lines = r"""
        return a[0, :, i + 3]  # index 7 is out of bounds for axis 2 with size 7
        return v[:0][i]  # out of bounds for axis 0 with size 0
        return v[v > 99][0]  # index 0 is out of bounds
        v[v]  # only integers
        m[i, j[:, 0]]  # shape mismatch
        return m[[0] * 9, v > 0]  # shape mismatch
        m[v > 0]  # along axis 0; size of axis is 6 but .* is 7
        v[i] = v  # shape \(7,\) could not be broadcast to indexing result of shape \(4,\)
        v[v > 0] = v  # broadcast
        m[i] += 0.5  # same_kind
        m[m > 0] /= 2  # same_kind
        take(v, v)  # float64 array as indices
        take(v[:0], i, mode="clip")  # empty axis
        take_along_axis(m, i, 0)  # same number of dimensions
        nonzero(v[0])  # 0d
        return bincount(i)  # negative
        bincount(m)  # 1-D
        bincount(j[:, 0], v)  # same length
        return unravel_index(i, (2, 2))  # out of bounds
    """
    check_errors(target, lines, **DATA)


def test_a_shape_with_the_square_of_a_selected_count(target):
    check(target, "triu(b[b != 3], 1)", b=np.array([[1, 7, 3], [2, 5, 3]], np.float32))
