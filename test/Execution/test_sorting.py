"""Sorting, and the functions that are built on it."""

import numpy as np
import pytest

from harness import assert_same, check, check_error, compiled, random_array


def with_ties(shape):
    a = np.round(random_array(shape) * 4) + 0
    a.flat[3::17] = np.nan
    return a


def test_every_length_sorts_stably(target):
    function = compiled(target, "def f(a): return sort(a), argsort(a)")
    for n in (0, 2, 3, 5, 63, 64, 65, 129, 1000) if target == "cpu" else (200,):
        a = with_ties(n)
        assert_same(function(a), (np.sort(a), np.argsort(a, stable=True)), what=str(n))


def of_any_bits(shape, dtype):
    """With many ties, and every kind of zero and NaN."""
    rng = np.random.default_rng(0)
    if dtype is bool:
        return rng.random(shape) < 0.5
    values = np.frombuffer(rng.bytes(500 * np.dtype(dtype).itemsize), dtype).copy()
    if values.dtype.kind == "f":
        values[:6] = 0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf
    else:
        values[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    return rng.choice(values, shape)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float16, np.float32, np.uint32, np.float64])
@pytest.mark.parametrize(
    "shapes",
    [[(300, 3), (37, 100), (5, 129), (3, 2048)], [(2, 2049), (3, 9001)]],
    ids=["short", "long"],
)
def test_rows_keep_their_bits_and_their_ties(target, dtype, shapes):
    function = compiled(target, "def f(a): return sort(a), argsort(a)")
    for shape in shapes:
        a = of_any_bits(shape, dtype)
        order = np.argsort(a, stable=True)
        values, indices = function(a)
        assert_same(indices, order, what=str(shape))
        assert values.tobytes() == np.take_along_axis(a, order, -1).tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_selection_in_long_rows(target, dtype):
    function = compiled(target, "def f(a, k): return argpartition(a, k)")
    for a in of_any_bits((3, 9001), dtype), random_array((3, 9001), dtype):
        places = np.array([4500, 0, -1, 4501, 77])
        order = function(a, places)
        assert (np.sort(order) == np.arange(9001)).all()
        ranks = np.unique(a, return_inverse=True)[1].reshape(a.shape)
        moved = np.take_along_axis(ranks, order, -1)
        for place in places % 9001:
            assert (moved[:, :place] <= moved[:, place, None]).all()
            assert (moved[:, place:] >= moved[:, place, None]).all()


def test_quantiles_of_a_long_row(target):
    check(
        target, "median(a), percentile(a, [5, 50, 95])", a=random_array(10_000, float), atol=1e-12
    )


@pytest.mark.parametrize("count", [0, 1, 9000])
def test_a_length_that_only_the_run_tells(target, count):
    check(target, "sort(a[a < k])", a=np.arange(10_000)[::-1].copy(), k=count)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 3000)])
def test_nothing_to_sort(target, shape):
    check(target, "sort(a)", a=np.zeros(shape))


@pytest.mark.parametrize(
    "text",
    [
        "sort(a, 0)",
        "sort(a > 0, None)",
        "a.T.argsort(1, kind='stable')",
        "unique(a)",
        "unique(nan_to_num(a).astype(int8), True, True, True)",
        "partition(a, 4)[..., 4], take_along_axis(a, argpartition(a, -2, 0), 0)[-2]",
        "lexsort((a[0, 0], a[1, 0] > 0))",
        "union1d(a[0], a[1, :1]), intersect1d(a[0, 0], a[1]), setdiff1d(a[0, 0], a[1, 0])",
        "setxor1d(a[0, 0], a[1, 0]), isin(a, a[1], invert=True), isin(a, a[a > 9])",
        "median(nan_to_num(a)), median(a)",
        "median(nan_to_num(a) + arange(30), (0, 2), keepdims=True)",
        "quantile(nan_to_num(a), 0.3), quantile(a, [0.2, 0.5], 0)",
        "percentile(nan_to_num(a).astype(int16), [0, 12.5, 100], -1, keepdims=True)",
    ],
)
def test_against_numpy(text):
    check("cpu", text, a=with_ties((5, 3, 30)), atol=1e-5)


def complex_with_ties(shape):
    z = np.empty(shape, np.complex64)
    z.real, z.imag = with_ties(shape), np.flip(with_ties(shape))
    z.flat[::29] = complex(np.nan, np.nan)
    return z


@pytest.mark.parametrize(
    "text",
    [
        "sort(z, 0).view(float32), argsort(z, stable=True), lexsort(z)",
        "unique(z[z == z], return_counts=True)[1], len(unique(z)), partition(z[0], 3)[3]",
        "searchsorted(sort(z[0]), z), searchsorted(sort(z[0]), z.real, 'right')",
        "isin(z, z[1]), isin(z.real, z[1].real + 0j), median(nan_to_num(z), 1)",
    ],
)
def test_complex_numbers(text):
    check("cpu", text, z=complex_with_ties((6, 40)))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.uint64, bool, np.complex64])
def test_descending(dtype):
    """As in NumPy 2.5: still stable, and still with NaN last."""
    text = "def f(a): return sort(a, descending=True), a.argsort(descending=True)"
    a = np.array([1, 0, 127, -128, 1, np.nan, -0.0, 0])
    a = (
        a.astype(dtype)
        if np.dtype(dtype).kind in "fc"
        else np.nan_to_num(a).astype(int).astype(dtype)
    )
    keys = a.real.tolist()
    order = sorted(range(len(a)), key=lambda k: (keys[k] != keys[k], -keys[k]))
    values, indices = compiled("cpu", text)(a)
    assert (indices.tolist(), values.tobytes()) == (order, a[order].tobytes())


@pytest.mark.parametrize(
    ("own", "theirs"), [(np.int64, np.int64), (np.uint64, np.int64), (np.int16, np.int8)]
)
def test_membership_of_integers(own, theirs):
    function = compiled("cpu", "def f(a, b): return isin(a, b)")
    least, greatest = np.iinfo(theirs).min, np.iinfo(theirs).max
    near = np.arange(-50, 50)
    a = np.concatenate([near, near + 256, least + 50 + near, greatest - 49 + near]).astype(own)
    # The first three take a table, and the last a search.
    for b in (near[::3], least + 50 + near[::2], greatest - 49 + near[1::2], a[::7]):
        b = b.astype(theirs)
        assert function(a, b).tolist() == [x in b.tolist() for x in a.tolist()]


def test_membership_on_any_target(target):
    a = random_array((7, 30), np.int32) % 90
    check(target, "isin(a, a[2])", a=a)


@pytest.mark.parametrize("text", ["median(a)", "percentile(a, 30)", "partition(a, 1)[1]"])
def test_one_variant_selects_from_any_length(text):
    function = compiled("cpu", f"def f(a): return {text}")
    for n in (64, 65, 100, 129, 1000):
        a = random_array(n, np.float64)
        assert_same(function(a), eval(f"np.{text}"), atol=1e-12)
    assert function.compilations == 1


def test_in_place():
    check("cpu", "def f(a): a[1:].sort(0)", with_ties((9, 4)))


@pytest.mark.parametrize("text", ["sort(a, 2)", "argsort(a, kind='x')", "quantile(a, 1.5)"])
def test_errors(text):
    check_error("cpu", text, a=with_ties((2, 3)))
