"""Subscripts without arrays, and the functions that give views."""

import itertools

import numpy as np
import pytest

import arrjit
from batches import check_effects, check_errors, check_values, except_opencl, whole_numbers
from harness import LAYOUTS, assert_same, check, compiled, random_array

RECORD = np.dtype([("tag", "u1"), ("at", "<f4", (2,)), ("z", ">c8")])
A = random_array((5, 6, 7))
M = random_array((6, 8), np.int16)
V = random_array(12, np.float64)


@except_opencl
def test_subscripts(target):
    lines = """
        a[1], a[-1, 2], a[1, -2, 3], a[()], a[...], a[..., 1], a[1, ..., 2], a[1, 2, 3, ...]
        a[None], a[:, np.newaxis, 1, ..., None], a[1:-1, ::2, ::-1], a[-9:9, 4:2, 5:1:-3]
        a[k], a[k:, :k, ::k], a[-k, k::-k], a[np.int8(1)], v[v.argmax()], a[v.argmax() % 5]
        v[:2**70], v[-2**70::3], v[::2**63 - 1], v[::-2**63], v[1:][::-1][2:][::3]
    """
    check_values(target, lines, a=A, v=V, k=2)


def test_slices_with_run_time_bounds(target):
    function = compiled(target, "x[start:stop:step]")
    bounds = (-9, -2, 0, 3, 9) if target == "cpu" else (-2, 9)
    x = np.arange(7, dtype=np.int32)
    for start, stop, step in itertools.product(bounds, bounds, (-3, 2)):
        assert_same(function(x=x, start=start, stop=stop, step=step), x[start:stop:step])


@pytest.mark.targets("cpu")
def test_slices_of_short_axes(target):
    for length in range(4):
        check_values(target, "x[1:-1], x[:-2], x[2:], x[-2::-1], x[::2]", x=V[:length])


@pytest.mark.targets("cpu")
def test_sizes_share_a_variant(target):
    function = compiled(target, "x[1:-1:2] + x[:-2][::-1][::2]")
    for length in range(100, 120):
        x = np.arange(length)
        assert_same(function(x=x), x[1:-1:2] + x[:-2][::-1][::2])
    assert function.compilations == 1


@except_opencl
def test_moving_axes(target):
    lines = """
        a.T, a.transpose(), a.transpose(1, 0, 2), a.transpose((2, 0, -2)), transpose(a, [0, 2, 1])
        a.mT, a.swapaxes(0, -1), moveaxis(a, 0, -1), moveaxis(a, (0, 1), (2, 0))
        flip(a), flip(a, (0, 2)), flipud(m), fliplr(m), rot90(m), rot90(a, -1, (1, 2))
        broadcast_to(v, (2, 12)), broadcast_to(m[:, :1], (2, 6, 3)), broadcast_to(1.5, 2)
        broadcast_arrays(m[0], m[:, :1])[1]
        m.diagonal(), m.diagonal(3), m.diagonal(-k), m.diagonal(9), diagonal(a, 1, 2, 0)
        np.lib.stride_tricks.sliding_window_view(m, (2, 3))
        np.lib.stride_tricks.sliding_window_view(a, (k, 2), axis=(1, 1))
        split(v, 3)[1], array_split(v, 5)[3], split(m, [2, -1], axis=1)[1]
    """
    check_values(target, lines, a=A, m=M, v=V, k=2)


@except_opencl
@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
def test_reshaping(target, layout):
    lines = """
        a.reshape(-1), a.reshape(30, 7), a.reshape((5, -1)), a.reshape(7, 6, 5), a.reshape(k, -1, 7)
        a.reshape(a.shape[0] * a.shape[1], 1, -1), reshape(a, (3, 70), order="F")
        a.ravel(), a.flatten("F"), a.flat[5:50:7], a[:0].reshape(0, 3), a[:1, :1, :1].reshape(())
        a[:1, :, 2:3].squeeze(), squeeze(a[:1, :1], 1), expand_dims(a, (0, -1))
        atleast_1d(2), atleast_2d(a[0, 0]), atleast_3d(a[0, 0]), atleast_3d(a[0])
    """
    check_values(target, lines, a=LAYOUTS[layout](A), k=3)


@pytest.mark.parametrize("dtype", [np.complex64, arrjit.float3, RECORD], ids=["z", "vec", "rec"])
def test_views_of_compound_types(target, dtype):
    lines = "x.T[::-1, 1:].reshape(-1)[3:], x[1, 2]"
    check_values(target, lines, x=whole_numbers((4, 5), dtype))


@except_opencl
def test_stores_through_views(target):
    lines = """
        m[1:-1, ::2] = 7
        m[:, 0] = [1, 2, 3, 4, 5, 6]
        m[0] = m[None, 1]
        m[1:] = m[:-1]
        m[::-1] += m
        m[2, 3] += 1.75
        m[:6, :6].T[...] = m[:6, :6]
        row = m[k]; m[k] *= 2; return row
        first = v[0]; v[0] = 1; return first
        v[0], v[1] = v[1], v[0]
        m.reshape(-1)[::5] = 0
        m.T.reshape(-1)[::5] = 0
        m[:, ::2].reshape(-1)[3] = 0
        m[:, :5].reshape(2, 3, 5)[1] = 0
        v[::2].ravel()[0] = 0; v.ravel()[1] = 0; v.flatten()[2] = 0
        t = m + 1; t.ravel()[::3] = 0; t.T.ravel()[1] = 0; return t
        m.flat[::7] = 1
        it = m.T.flat; it[[1, 9]] = 5; it[it[:] > 9] += 1; it[2::5] -= 3; it[3] += 2
        it = m.T.flat; part = it[2:20]; rows = reshape(it, (4, -1)); m += 1; return part, rows
    """
    check_effects(target, lines, m=M, v=V, k=2)


def test_a_scalar_is_never_changed_through_what_is_made_from_it(target):
    made = "s.T s.copy() s.reshape(()) s.reshape(1) s.ravel() s[None] s[...] flip(v[0,...])"
    made += " nan_to_num(v[0,...],False)"
    lines = [
        f"s = v.max(); t = u = {text}; t += 1; return s, t + 0, u + 0" for text in made.split()
    ]
    lines.append("return all(v).T ** 2, isin(v[0], v) ** 2")
    check_effects(target, "\n".join(lines), v=V)


def test_a_stencil_in_place(target):
    check(target, "def f(u):\n    u[1:-1] = 0.5 * (u[:-2] + u[2:])", random_array(1001))


@pytest.mark.targets("cpu")
def test_errors(target):
    lines = r"""
        m[6]  # index 6 is out of bounds for axis 0 with size 6
        m[:, -k]  # index -9 is out of bounds for axis 1 with size 8
        m[0, 0, 0]  # too many indices
        m[..., ...]  # single ellipsis
        m[1.0]  # only integers
        m[2**64]  # cannot fit
        m[1.5:]  # integer
        m[::k - 9]  # step cannot be zero
        m[0] = m[:, 0]  # from shape \(6,\) into shape \(8,\)
        m[0] += 0.5  # same_kind
        m.sum()[()] = 1  # cannot store
        m.sum()[()] += 1  # cannot store
        m.reshape(5, -1)  # cannot reshape array of size 48
        m.reshape(k, 5)  # cannot reshape
        m.reshape(-1, -1)  # one unknown dimension
        m[:0].reshape(2**32, 2**32)  # cannot reshape
        m.transpose(0)  # axes don't match
        m.transpose(0, 0)  # repeated axis
        m.swapaxes(0, 2)  # axis 2 is out of bounds
        m.squeeze(0)  # not equal to one
        m.diagonal()[0] = 1  # read-only
        broadcast_to(m, (2, 6, 8))[0] = 1  # read-only
        broadcast_to(m, (6, 9))  # broadcast
        np.lib.stride_tricks.sliding_window_view(m, (7, 1))  # larger than
        split(m, 4)  # equal division
    """
    check_errors(target, lines, m=M, k=9)


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("name", ["np.polyfit", "np.loadtxt"])
def test_a_function_that_we_lack_is_named(target, name):
    with pytest.raises(arrjit.Error, match=name.split(".")[-1]) as error:
        compiled(target, f"def f(x):\n    return {name}(x)")(V)
    assert error.value.line == 2
