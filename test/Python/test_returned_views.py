"""A call returns the argument or the view that Python would, and not a copy."""

import gc
import types

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import arrjit
from harness import LAYOUTS, address_of, assert_same, compiled, random_array, reference

NAMES = {"sliding_window_view": sliding_window_view}


def place(result, base):
    strides = [
        step for step, extent in zip(result.strides, result.shape, strict=True) if extent > 1
    ]
    return address_of(result) - address_of(base), result.shape, strides, result.dtype


@pytest.mark.parametrize("shape", [(), (0,), (1,), (5, 1), (4, 6)])
@pytest.mark.parametrize(
    "body", ["u += 1; return u", "return asarray(u)", "return add(u, 1, out=u)"]
)
def test_an_argument_comes_back_itself(target, body, shape):
    u, expected = random_array(shape), random_array(shape)
    reference(f"def f(u): {body}")(expected)
    assert compiled(target, f"def f(u): {body}")(u) is u
    assert_same(u, expected)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "view",
    [
        "x[:]",
        "x[1:, ::-2].T",
        "x[2, 3, ...]",
        "x[:, None].imag",
        "x.reshape(2, 2, 6)",
        "diagonal(x, 1)",
        "broadcast_to(x[0], (3, 6))",
        "sliding_window_view(x, 3, 1)",
        "einsum('ij->ji', x)",
    ],
)
def test_a_view_of_an_argument(target, view, layout):
    x = LAYOUTS[layout](random_array((4, 6), np.complex64))
    actual, expected = compiled(target, view)(x), reference(view, names=NAMES)(x=x)
    assert type(actual) is np.ndarray and actual is not x
    assert place(actual, x) == place(expected, x)
    assert actual.flags.writeable == expected.flags.writeable
    assert actual.base is x[:].base


def test_what_numpy_copies_is_still_a_copy(target):
    x = random_array((4, 6))
    text = "x.T.ravel(), x.flatten(), x.flat[:], x[[0, 1]], x[0, 0], x.astype(float32), +x"
    results = compiled(target, text)(x)
    assert_same(results, reference(text)(x=x))
    assert not any(np.shares_memory(result, x) for result in results)


def test_a_view_of_a_read_only_argument_is_read_only(target):
    x = random_array(6)
    function = compiled(target, "x[1:]")
    assert function(x).flags.writeable
    x.flags.writeable = False
    assert not function(x).flags.writeable


def test_fields_and_single_records(target):
    a = random_array(5, "i2,(3,)f8")
    field, record = compiled(target, "a['f1'], a[2]")(a)
    assert place(field, a) == place(a["f1"], a)
    assert type(record) is np.void
    record["f0"] = 7
    assert a["f0"][2] == 7


@pytest.mark.parametrize("source", ["x", "x * 2"])
@pytest.mark.parametrize(
    "view", ["sliding_window_view({}, 500)", "broadcast_to({}, (500, len(x)))"]
)
def test_windows_and_broadcasts_are_not_written_out(target, view, source):
    x, text = np.arange(1 << 18, dtype=np.float32), view.format(source)
    result = compiled(target, text)(x, memory_limit=4 * x.nbytes)
    expected = reference(text, names=NAMES)(x=x)
    assert (result.shape, result.strides) == (expected.shape, expected.strides)
    assert not result.flags.writeable
    assert_same(result[::97, ::101], expected[::97, ::101])


def test_results_that_are_views_of_one_another(target):
    x = random_array((4, 6))
    text = "def f(x): b = x * 2; return b.T, b, b[1], b, b.ravel(), b + 0"
    turned, b, row, again, flat, other = results = compiled(target, text)(x)
    assert_same(results, reference(text)(x))
    assert again is b and turned.base is b and row.base is b and flat.base is b
    assert [place(r, b) for r in (turned, row, flat)] == [
        place(r, b) for r in (b.T, b[1], b.ravel())
    ]
    assert not np.shares_memory(other, b)


def test_a_small_part_of_a_temporary_is_all_that_is_computed(target):
    x = random_array(1000)
    result = compiled(target, "diagonal(outer(x, x))")(x, memory_limit=4 * x.nbytes)
    assert_same(result, x * x)
    assert not result.flags.writeable


@pytest.mark.parametrize("steps", [0, 1, 2, 5])
def test_loops_and_branches_choose_the_array(target, steps):
    text = """
        def f(u, v, steps):
            w = u * 2
            rest = v
            for _ in range(steps):
                u, v, w = v, w, u
                rest = rest[1:]
            return u, v, w, rest, u[::2] if steps > 1 else w[1:]
    """
    ours, theirs = ([random_array(8), random_array(8, seed=1)] for _ in range(2))
    ours += compiled(target, text)(*ours, steps)
    theirs += reference(text)(*theirs, steps)
    assert_same(tuple(ours), tuple(theirs))
    for relation in (lambda a, b: a is b, np.shares_memory):
        assert [[relation(a, b) for a in ours] for b in ours] == [
            [relation(a, b) for a in theirs] for b in theirs
        ]


def test_out_still_gets_a_copy(target):
    x, out = random_array(5), np.zeros(5, np.float32)
    first, second = compiled(target, "x, x[1:]")(x, out=(out, None))
    assert first is out and second.base is x
    assert_same(out, x)


def test_a_list_gives_a_new_array():
    result = arrjit.evaluate("asarray(x)[1:]", {"x": [1, 2, 3]})
    assert_same(result, np.array([2, 3]))
    assert result.flags.writeable


def test_an_array_of_no_axes_is_not_a_scalar(target):
    zero, total = compiled(target, "zeros(()), x.sum()")(np.ones(3))
    assert (type(zero), type(total)) == (np.ndarray, np.float64)


def test_device_arrays(target):
    x = random_array((4, 6))
    u = arrjit.to_device(x, target)
    text = "def f(u): u += 1; b = u * 2; return u, u[1:].T, sliding_window_view(u, 2, 0), b, b.T"
    same, part, windows, b, turned = compiled(target, text)(u)
    assert same is u
    assert (part.read_only, windows.read_only) == (False, True)
    fill = compiled(target, "def f(a): a[0] = 9")
    fill(part), fill(turned)
    x += 1
    doubled = x * 2
    x[1:, 0] = doubled[:, 0] = 9
    assert_same((u.to_numpy(), b.to_numpy()), (x, doubled))

    # The views keep the memory from the pool.
    del u, same, b
    gc.collect()
    others = [arrjit.to_device(np.zeros_like(x), target) for _ in range(4)]
    assert_same((part.to_numpy(), turned.to_numpy()), (x[1:].T, doubled.T))
    assert_same(windows.to_numpy(), sliding_window_view(x, 2, 0))
    assert not any(other.to_numpy().any() for other in others)


def test_emitted_code_copies():
    x = random_array(6)
    function = arrjit.expression("x[1:]")
    assert function.explain(x).kernels == 0
    assert "kernel.grid" in function.emit("kernel", x)


def test_another_library_s_array_comes_back_itself_unless_it_is_converted():
    values = np.array([1.0, 2, 3])
    x = types.SimpleNamespace(__array_interface__=values.__array_interface__)
    same, converted, part = arrjit.evaluate("x, asarray(x), x[1:]", {"x": x})
    assert same is x and type(converted) is np.ndarray
    converted[0] = part[0] = 7
    assert list(values) == [7, 7, 3]


def test_lanes_that_do_not_lie_together_are_copied(target):
    x = random_array(5, arrjit.float4)
    lanes, swizzled = compiled(target, "x.view(float32), x.wzyx")(x)
    assert np.shares_memory(lanes, x) and not np.shares_memory(swizzled, x)
    assert_same(lanes, x.view(np.float32))
    assert_same(swizzled["s0"], x["s3"])
