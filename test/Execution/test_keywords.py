"""NumPy's less common functions and keywords, a line or two for each."""

import numpy as np
import pytest

import arrjit
from batches import check_effects, check_errors, check_values, except_opencl, whole_numbers
from harness import LAYOUTS, assert_same, check, compiled, random_array

DATA = {
    "m": whole_numbers((4, 6), np.float32),
    "t": whole_numbers((2, 3, 4), np.int16, seed=1),
    "v": whole_numbers(7, np.float64, seed=2),
    "k": np.array([3, 0, 2, 2, 1, 3]),
    "x": random_array(200, np.float64),
    "n": np.where(np.tri(4, 6, -1)[::-1] + np.eye(4, 6)[1], np.nan, random_array((4, 6))),
}
DATA["n"][3] = np.nan

pytestmark = pytest.mark.filterwarnings("ignore:All-NaN slice", "ignore:Mean of empty slice")

EXACT = {
    "insert": """
        insert(v, 2, 9), insert(v, -1, [1, 2]), insert(m, 1, 5), insert(m, 6, m[:, 0], 1)
        insert(m, [1], m[:, :2], -1), insert(v, k, k), insert(m, slice(0, 4, 2), m[0], 0)
        insert(v, v > 0, 0), insert(v, [], []), insert(t, k[0], 1.5, 2), insert(v, k[:1], k)
    """,
    "trim": """
        trim_zeros(pad(v, 2)), trim_zeros(pad(k, 2), "f"), trim_zeros(pad(k, 2), "b")
        trim_zeros(0 * k), trim_zeros(0 * k, "b"), trim_zeros(k[:0])
    """,
    "axes": """
        tuple(dsplit(t, 2)), unstack(t, axis=1), rollaxis(t, 2), rollaxis(t, 0, 3)
        rollaxis(t, 1, -1)
        atleast_2d(v, 3), size(t, -1), t.item(17), t.item(1, 2, 3), t.item((0, 1, -1)), v.item(-2)
        unravel_index(k, (2, 3), "F"), ravel_multi_index((k, k), (3, 2), ("clip", "wrap"), "F")
        k.choose((v[:6], 1), mode="wrap"), choose(k - 1, (7, 8), mode="clip"), m.compress(k > 1, 1)
    """,
    "casting": """
        can_cast(int16, float32), can_cast(int32, float32), can_cast(float64, float16, "same_kind")
        t.astype(float32, casting="safe"), add(m, m, dtype=int8, casting="unsafe")
        matmul(t, t[0].T, dtype=float32), einsum("ijk->k", t, dtype=int64)
        einsum(t, [..., 27, 1], [1, ...])
        einsum(m, [30, 0], k, [0]), t.byteswap(), (m * 1j).byteswap().view(int32)
    """,
    "differences": """
        ediff1d(k, 9, [7, 8]), cumulative_sum(t, axis=-2, include_initial=True), cumulative_prod(k)
        cumulative_prod(m[:, :3], axis=1, include_initial=True)
        cross(t[0, :, :3], t[1, :, 1:], axisb=0, axisc=0)
        unpackbits(k.astype(uint8), count=-3), unpackbits(t.astype(uint8), 1, 30)
    """,
    "sets": """
        unique(t[0] > 0, True, True, True, 1), unique(t % 2, axis=2), unique(n, equal_nan=False)
        unique_all(k), unique_counts(n).counts, unique_inverse(t).inverse_indices, unique(k, axis=0)
        intersect1d(t, k, return_indices=True), setdiff1d([5, 1, 3], k[:2], True), sort_complex(t)
    """,
    "searching": """
        searchsorted(v, x, sorter=argsort(v)), digitize(x, [3, 1, 1, -2]), digitize(k, [2, 1], True)
        digitize(x, []), array_equal(n, n, True), array_equiv(m, m[0]), array_equiv(k, k[:3])
        array_equiv(tile(k, (2, 1)), k), asarray_chkfinite(m), nanmedian(n), nanmedian(n, 1)
        nanmedian(n, 0, keepdims=True), nanmedian(t, (0, 2)), nanmedian(n[:, :0], 1)
    """,
    "borders": """
        pad(t, 1, "mean"), pad(m, (2, 1), "median", stat_length=3)
        pad(t, 1, "maximum", stat_length=(1, 2))
        pad(k, 3, "minimum"), pad(t, (1, 4), "linear_ramp", end_values=(5, -4))
        pad(m, 3, "reflect", reflect_type="odd"), pad(k, (6, 0), "symmetric", reflect_type="odd")
    """,
    "limits": """
        pad([inf], 1, "reflect", reflect_type="odd"), size(t, (0, 2)), polymul(k[:0], k)
        quantile([1, 2, 3, 4, inf], 0.7, method="averaged_inverted_cdf")
        histogram(linspace(0.1, 0.4, 64).astype(float32), "sturges")
        isnan(gradient([1, 2, nan, 4, 5], [0, 1, 2, 3, 5]))
    """,
    "polynomials": """
        polyadd(v, k), polysub(k[:2], v), polymul(k[1:], m[0]), polyder(v), polyder(k, 2)
        polyder([3])
        polyint(k), polyint(v, 2, [1, 2]), polydiv([1, -3, 2, 5], [1, -1])
        polydiv(k[:2], [2, 1, 1])
    """,
}
ROUNDED = {
    "slopes": """
        gradient(v, edge_order=2), gradient(m, 0.5, [0, 1, 3, 4, 8, 9], edge_order=2)
        gradient(t, [1, 2, 5], axis=1), interp(x, v + arange(7) / 9, k[0] * v, period=5)
    """,
    "weights": """
        average(m, 1, k, True), average(t, (0, 1), returned=True), average(v, returned=True)
        cov(m, fweights=k), cov(m, aweights=k / 3, ddof=0)
        cov(m[0], m[1], fweights=k, aweights=k + 1)
        geomspace(1, 1000, 4), geomspace(-2, [-8, -32], 3, False, axis=1), geomspace(1j, 16j, 5)
    """,
    "histograms": """
        histogram(x, "auto"), histogram(t, "fd"), histogram(x, "sturges", (0, 2))
        histogram(x[:0], "sqrt")
        histogram(x, "doane")[0], histogram(x, "scott")[0], histogram_bin_edges(x, "rice")
        histogramdd(x.reshape(-1, 4), (2, 3, 1, 2), density=True)[0], histogramdd([x, -x], 3)[1][1]
    """,
    "fits": """
        polyfit(arange(7), v, 2), polyfit(k, m.T, 1, w=k + 1), polyfit(x[:7], v, 1, cov=True)
        polyfit(x[:7], v, 1, cov="unscaled"), polyfit(x[:7], v, 3, full=True)
    """,
}


@except_opencl
@pytest.mark.parametrize("group", EXACT)
def test_exact_values(target, group):
    check_values(target, EXACT[group], **DATA)


@except_opencl
@pytest.mark.parametrize("group", ROUNDED)
def test_rounded_values(target, group):
    check_values(target, ROUNDED[group], **DATA, ulps=16, atol=1e-12)


METHODS = """linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf
    closest_observation interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased"""


@pytest.mark.parametrize("method", METHODS.split())
def test_quantile_methods(method):
    lines = f"""
        quantile(t, arange(17) / 16, 2, method="{method}"), percentile(m, 37.5, method="{method}")
        nanquantile(n[:3], arange(9) / 8, 1, method="{method}")
        nanpercentile(n, 30, 1, method="{method}")
    """
    check_values("cpu", lines, **DATA, ulps=2)


def test_the_cross_product_in_a_plane():
    a = np.array([[1, 2], [3, 5]])
    assert compiled("cpu", "cross(a, [7, 11])")(a=a).tolist() == [-3, -2]


def test_stores():
    lines = """
        add(v[:6], 0.5, out=k, casting="unsafe")
        multiply(v[:6], 1.5, out=k, where=k > 1, casting="unsafe")
        copyto(k, x[:6], "unsafe"); fill_diagonal(m.T, 9, wrap=True); t.byteswap(True)
        v.partition(2); r = v[2]; v.sort(); return r
        asarray(m, order="C")[0] = 1; asarray(m.T, order="C")[1] = 2; asarray(m, copy=True)[2] = 3
        array(m.T, order="F", copy=None)[1] = 4; m.astype(float32, "F", copy=False)[3] = 5
        m[:, ::2].astype(float32, "A", copy=False)[0] = 6
        require(m, requirements="F")[0] = 1; require(m, float32, ["C"])[1] = 2
        m.T.ravel("K")[7] = 3
    """
    check_effects("cpu", lines, **DATA)


def test_errors():
    lines = """
        insert(v, 8, 0)  # out of bounds
        return insert(v, k + 5, 0)  # out of bounds
        m.astype(int32, casting="same_kind")  # same_kind
        add(m, v[0], dtype=float32, casting="safe")  # safe
        asarray(m.T, order="C", copy=False)  # avoid copy
        return asarray_chkfinite(n)  # infs or NaNs
        quantile(v, 0.5, method="best")  # methods
        return digitize(x, [1, 3, 2])  # monotonically
        ediff1d(k, 0.5)  # same_kind
        add(k, 1.5, dtype=int64, casting="same_kind")  # same_kind
        einsum("i,i", v, v, dtype=float32)  # safe
        cumulative_sum(m)  # axis
        histogram(x, "best")  # 'auto'
        gradient(v[:2], edge_order=2)  # more elements
    """
    check_errors("cpu", lines, **DATA)


@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed", "strided"])
def test_orders_and_strides(layout):
    text = """
        def f(a):
            windows = np.lib.stride_tricks.as_strided(a[1:], (2, 3, 2), a.strides[:1] + a.strides)
            a[1, 1] = 99
            return (
                *a.strides, *(a + 1).T.strides, windows + 0, a.ravel("K"), a.flatten("A"),
                a.reshape(-1, order="A"), *a.copy("A").strides,
            )
    """
    check("cpu", text, LAYOUTS[layout](whole_numbers((5, 6))))


def test_a_rolling_window(target):
    text = "np.lib.stride_tricks.as_strided(v, (len(v) - 2, 3), v.strides * 2).sum(1)"
    check(target, text, v=DATA["v"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("(6, 3), (8, 8)", "outside"),
        ("(2,), (-8,)", "outside"),
        ("(2,), (4,)", "whole number"),
        ("(5,), (2**62,)", "too large"),
    ],
)
def test_as_strided_stays_inside(arguments, message):
    with pytest.raises(ValueError, match=message):
        compiled("cpu", f"as_strided(v, {arguments})")(v=DATA["v"])


@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed", "strided"])
def test_the_stride_of_an_axis_of_one_element(layout):
    text = """
        def f(a, row, nothing):
            batch = pad(a[None], ((0, 0), (1, 1), (0, 0)))
            first, down, across = batch.strides
            strided = np.lib.stride_tricks.as_strided
            return (
                *row.strides, *nothing.strides, *zeros((0, 3)).strides, *zeros(1).strides, down,
                strided(batch, (len(batch), 3, 2, 6), (first, 2 * down, down, across)) + 0,
                strided(a[:1], (1, 5, 2), a[:1].strides + a.strides[1:]) + 0,
            )
    """
    a = LAYOUTS[layout](whole_numbers((5, 6)))
    check("cpu", text, a, a[1:2], a[:0])


@pytest.mark.parametrize(
    "text",
    [
        "m[None].strides",
        "m.sum(1, keepdims=True).strides[1] == 4",
        "m + array(m[:1].strides)[0]",
        "as_strided(m[:1, :2], (3,), m[:1, :2].strides[:1])",
    ],
)
def test_a_stride_that_is_not_known(text):
    with pytest.raises(NotImplementedError, match="at most one element"):
        compiled("cpu", text)(m=DATA["m"])


def test_shader_functions(target):
    x = np.float32([-1, 0, 0.25, 0.5, 2, np.nan])
    function = compiled(target, "clamp(x, 0, 1), step(0.25, x), smoothstep(0, 0.5, x)")
    expected = [[0, 0, 0.25, 0.5, 1, 0], [0, 0, 1, 1, 1, 1], [0, 0, 0.5, 1, 1, 0]]
    assert_same(function(x=x), tuple(np.float32(expected)))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.uint64])
def test_saturating_arithmetic(target, dtype):
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, limits.min + 1, 0, 1, 77, limits.max - 1, limits.max], dtype)
    a, b = edges[:, None].astype(object), edges.astype(object)
    expected = tuple(
        np.clip(exact, limits.min, limits.max).astype(dtype) for exact in (a + b, a - b)
    )
    assert_same(
        compiled(target, "add_sat(a, b), sub_sat(a, b)")(a=edges[:, None], b=edges), expected
    )


def test_common_words_stay_variables():
    assert arrjit.expression("roots * step + fft.real - i0").parameters == (
        "roots",
        "step",
        "fft",
        "i0",
    )
    formula = arrjit.expression("step(0, x) * abs(fft.fft(x)) + random.uniform(0, 0, seed=1)")
    assert formula.parameters == ("x",)
    assert formula(x=np.array([1.0, -1])).tolist() == [0, 0]
