"""Another library's array is taken only where its bare values give that library's answer."""

import enum

import numpy as np
import pytest

import arrjit
from harness import assert_same

X = np.array([1.0, np.nan, 3.0, -4.0])
WEIGHTS = np.array([2.0, 3.0])


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return request.param


@arrjit.elementwise
def band(x):
    limits = [0.0, 2.0]
    return WEIGHTS[int(x > limits[1])] * max(1.0, 0.5)


def scaled(v, gain):
    return v * gain.sum()


def masked(a, b):
    result = a * b
    result[a < 0] = 0
    return result


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: a + b * 2,
        lambda a, b: np.where(a > 0, np.sqrt(abs(a)), b).clip(0, 2),
        lambda a, b: a * WEIGHTS[0] + scaled(b, WEIGHTS) / len(a),
        lambda a, b: a - np.asarray(b)[::-1],
        lambda mean, size: mean + size,
        masked,
    ],
)
def test_element_wise_programs_on_equal_labels(pd, function):
    a, b = pd.Series(X, list("wxyz")), pd.Series(X[::-1], list("wxyz"))
    assert_same(arrjit.jit(function)(a, b), function(a, b))


def test_element_code_frames_and_expressions(pd):
    s, frame = pd.Series(X, list("wxyz")), pd.DataFrame([X, -X], columns=list("wxyz"))
    assert_same(band(s), band(X))
    assert_same(arrjit.jit(lambda s: band(s) + s)(s), band(X) + X)
    assert_same(arrjit.evaluate("frame * s + X"), frame * s + X)
    assert arrjit.expression("x + 1").infer(frame).shape == (2, 4)


def test_unequal_labels_are_refused(pd):
    a, b = pd.Series(X), pd.Series(X, [3, 2, 1, 0])
    square = pd.DataFrame(np.eye(4), columns=list("wxyz"))
    for call in (
        lambda: arrjit.evaluate("a + b", {"a": a, "b": b}),
        lambda: arrjit.evaluate("a + b", {"a": square, "b": a}),
        lambda: arrjit.evaluate("a + 1", {"a": a}, out=b),
        lambda: arrjit.jit(lambda a: a + b)(a),
        lambda: arrjit.jit(lambda a, b=b: a + b)(a),
        lambda: arrjit.elementwise(lambda a, b: a + b)(a, b),
    ):
        with pytest.raises(TypeError, match="other labels.*to_numpy"):
            call()


def centred(v):
    return v - v.mean()


@pytest.mark.parametrize(
    "function",
    [
        lambda s: s.mean(),
        lambda s: np.sum(s * 2),
        lambda s: s.std(),
        lambda s: np.cumsum(s),
        lambda s: s[0],
        lambda s: s[1:] - s[:-1],
        lambda s: 3 in s,
        lambda s: np.add.reduce(s),
        lambda s: centred(s + 1),
        lambda s: (lambda f: f(s))(np.mean),
        lambda s: (lambda: s)().max(),
        lambda s: [v for v in s][0],  # noqa: C416, RUF015
    ],
)
def test_other_programs_are_refused(pd, function):
    s = pd.Series(X, [3, 2, 1, 0])
    for call in (
        lambda: arrjit.jit(function)(s),
        lambda: arrjit.jit(function)(s.to_frame()),
        lambda: arrjit.jit(lambda: function(s))(),
    ):
        with pytest.raises(TypeError, match="element-wise program.*to_numpy"):
            call()


def test_a_series_is_no_table(pd):
    @arrjit.elementwise
    def look_up(i, table: "float64[:]"):  # noqa: F821
        return table[i]

    s = pd.Series(X, [3, 2, 1, 0])
    for call in (lambda: look_up(0, s), lambda: arrjit.elementwise(lambda i: s[i])(0)):
        with pytest.raises(TypeError, match="to_numpy"):
            call()


def test_pandas_s_own_dtypes_are_refused(pd):
    for x in (pd.Series([1, None], dtype="Int64"), pd.DataFrame({"a": [2**60 + 1], "b": [0.5]})):
        with pytest.raises(TypeError, match="dtype.*to_numpy"):
            arrjit.evaluate("x + 1", {"x": x})
    with pytest.raises(TypeError, match="np.asarray"):
        arrjit.evaluate("sqrt(x)", {"x": pd.Categorical([1, 2])})
    assert_same(arrjit.evaluate("square(x)", {"x": [pd.Series(X)]}), np.square([pd.Series(X)]))


@pytest.mark.parametrize("text", ["a // b", "a % (b * 2)", "np.floor_divide(a, b)"])
def test_pandas_s_division_by_zero(pd, text):
    variables = {"np": np, "a": pd.Series([7, -7]), "b": pd.Series([2, 3])}
    assert_same(arrjit.evaluate(text, variables), eval(text, dict(variables)))
    with pytest.raises(ZeroDivisionError, match="division by zero"):
        arrjit.evaluate(text, variables | {"b": pd.Series([2, 0])})


def test_pandas_s_bounds(pd):
    clip, s = arrjit.jit(lambda s, low: s.clip(low, 2)), pd.Series(X)
    assert_same(clip(s, 0), s.clip(0, 2))
    with pytest.raises(ValueError, match="bound of NaN"):
        clip(s, s[::-1].reset_index(drop=True))
    for call in (lambda: clip(s, 3), lambda: arrjit.jit(lambda s: np.clip(s, max=0, min=1))(s)):
        with pytest.raises(ValueError, match="bounds are reversed"):
            call()


def test_a_clip_whose_dtype_pandas_chooses_by_the_values(pd):
    s = pd.Series([1, 2, 100], dtype=np.int8)
    for bound in (np.uint8([3, 100, 2]), s > 1):
        with pytest.raises(TypeError, match="dtype of this clip"):
            arrjit.jit(lambda s, bound: s.clip(bound))(s, bound)


def test_a_series_takes_only_what_its_dtype_holds(pd):
    def capped(s, value):
        s = s.copy()
        s[s > 2] = value
        return s

    s = pd.Series([1, 5])
    assert_same(arrjit.jit(capped)(s, 2.0), capped(s, 2.0))
    with pytest.raises(TypeError, match="cannot hold"):
        arrjit.jit(capped)(s, 0.5)


def scaled_in_place(s, k):
    s = s.copy()
    s *= k
    return s * k


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.int64])
@pytest.mark.parametrize("k", [np.int64(3), np.int16(3), np.array(3)], ids=repr)
def test_a_numpy_scalar_is_weak_beside_a_series(pd, dtype, k):
    s, table = pd.Series([100, -7], dtype=dtype), np.array([2, 5])
    for function in (
        lambda s, k: (k * s + k, (s) ** k // -k, np.multiply(abs(s), k), s * table.sum()),
        lambda s, k: (scaled(s, table), (s > 0) * k, s / np.float64(3), s * table),
        lambda s, k: (np.where(s > 0, s, s) * k, np.asarray(s) * k, np.maximum(s, k)),
        lambda s, k: (scaled_in_place(s, k),),
    ):
        assert_same(arrjit.jit(function)(s, k), tuple(map(np.asarray, function(s, k))))
    assert_same(arrjit.evaluate("(s  # a comment, + 1\n * k)"), s * k)


def test_what_may_be_a_series_or_an_array_beside_a_scalar(pd):
    function = arrjit.jit(lambda s, x: scaled(s, WEIGHTS) + scaled(x, WEIGHTS))
    assert_same(function(pd.Series(X), X), X * 10)
    narrow = pd.Series(X / 3, dtype=np.float32)
    assert_same(function(narrow, X), function.__wrapped__(narrow, X).to_numpy())


def test_an_update_that_would_change_a_series_s_dtype(pd):
    with pytest.raises(TypeError, match="change the dtype"):
        arrjit.jit(scaled_in_place)(pd.Series([100], dtype=np.int8), np.array([3]))


def test_pandas_s_casts_to_integers(pd):
    cast = arrjit.jit(lambda s, to: (s * 2).astype(to))
    assert_same(cast(pd.Series([1.7, -2.2]), int), np.array([3, -4]))
    assert_same(cast(pd.Series(X), np.float32), np.float32(X * 2))
    for values, to in (([np.nan], int), ([np.inf], "int8"), ([-1.0], np.uint8)):
        with pytest.raises(ValueError, match="pandas casts no"):
            cast(pd.Series(values), to)


@pytest.mark.parametrize("text", ["a & b", "b | a", "np.bitwise_xor(a, b)"])
def test_pandas_s_bitwise_operators(pd, text):
    flags, counts = pd.Series([True, False]), pd.Series([3, 2])
    for s in (flags, counts):
        variables = {"np": np, "a": s, "b": s[::-1].reset_index(drop=True)}
        assert_same(arrjit.evaluate(text, variables), eval(text, dict(variables)))
    with pytest.raises(TypeError, match="booleans with integers"):
        arrjit.evaluate(text, {"a": flags, "b": counts})


def test_xarray(xr):
    a = xr.DataArray(np.arange(9.0).reshape(3, 3), dims=("x", "y"), coords={"x": [1, 2, 3]})
    assert_same(arrjit.evaluate("a * b + c", {"a": a, "b": -a, "c": a[0, 1]}), a * -a + a[0, 1])
    for b in (a.T, a[:, 0], a[::-1], a.rename(y="z")):
        with pytest.raises(TypeError, match="other labels"):
            arrjit.evaluate("a + b", {"a": a, "b": b})
    with pytest.raises(TypeError, match="element-wise"):
        arrjit.evaluate("a.mean()")
    out = xr.zeros_like(a)
    assert arrjit.evaluate("a + 1", out=out) is out
    assert_same(out, a + 1)


class Quantity(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        return NotImplemented


class Polynomial(np.ndarray):
    def __mul__(self, other):
        return np.convolve(self, other)


class Dispatches(np.ndarray):
    def __array_function__(self, function, types, args, kwargs):
        return NotImplemented


class Duck:
    def __array__(self, dtype=None, copy=None):
        return X

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        return NotImplemented


class Metres(float):
    def __add__(self, other):
        return NotImplemented


class Vector(tuple):
    def __add__(self, other):
        return NotImplemented


@pytest.mark.parametrize(
    "value",
    [X.view(Quantity), X.view(Polynomial), X.view(Dispatches), Duck(), Metres(1), Vector((1, 2))],
    ids=lambda value: type(value).__name__,
)
def test_a_class_with_its_own_arithmetic_is_refused(value):
    for call in (
        lambda: arrjit.jit(lambda x: X + x)(value),
        lambda: arrjit.jit(lambda x: X + x[0])([value]),
        lambda: arrjit.jit(lambda: X + value)(),
    ):
        with pytest.raises(TypeError, match="has its own __.*bare values|operands for .*Duck"):
            call()


def test_a_subclass_that_changes_no_value_is_taken():
    class Tagged(np.ndarray):
        def __array_finalize__(self, source):
            self.tag = getattr(source, "tag", "")

    class Level(enum.IntEnum):
        HIGH = 3

    assert_same(arrjit.evaluate("x * k", {"x": X.view(Tagged), "k": Level.HIGH}), X * 3)
    records = np.rec.fromarrays([X], names="a")
    assert_same(arrjit.evaluate("r.a", {"r": records}), records.a)


def test_a_mask_behind_array_is_refused():
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return np.ma.masked_invalid(X)

    with pytest.raises(TypeError, match="mask would be lost"):
        arrjit.evaluate("x + 1", {"x": Variable()})


def test_a_tensor_s_conjugate_and_negative_bits(torch, device):
    z = torch.tensor([1 + 2j, 3 - 4j], device=device)
    for lazy in (z.conj(), z.conj().imag):
        expected = lazy.resolve_conj().resolve_neg().cpu().numpy()
        assert_same(np.asarray(arrjit.evaluate("lazy * 1")), expected)
        with pytest.raises(ValueError, match="read-only"):
            arrjit.evaluate("lazy[:] = 0")


def test_autograd_sees_a_store(torch, device):
    weight, x = torch.ones(3, device=device, requires_grad=True), torch.ones(3, device=device)
    for store in (
        lambda x: arrjit.evaluate("x[:] += 1"),
        lambda x: arrjit.evaluate("x + 1", out=x),
    ):
        loss = (weight * x).sum()
        arrjit.evaluate("x + 1")
        loss.backward(retain_graph=True)
        store(x)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_a_tensor_s_own_methods_are_refused(torch):
    t = torch.arange(6.0).reshape(2, 3)
    for function in (lambda t: t.std(), lambda t: t.transpose(0, 1), lambda t: t.max(0)[0]):
        with pytest.raises(TypeError, match="another thing on a tensor"):
            arrjit.jit(function)(t)
        assert_same(arrjit.jit(function)(arrjit.asarray(t)), function(t.numpy()), ulps=2)
    with pytest.raises(TypeError, match="another thing on a tensor"):
        arrjit.evaluate("t.var()")
    assert arrjit.jit(lambda t: t.max() + np.std(t * 0))(t) == 5


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32"])
def test_a_tensor_s_integers_wrap_where_pytorch_s_do(torch, device, dtype):
    t = torch.tensor([[100, 7], [3, 120]], dtype=getattr(torch, dtype), device=device)
    for function in (
        lambda t, k: (t * k * k * k, k - t, t.max() * k, (t << k) & k),
        lambda t, k: (t[1].sum() - t.sum(), -t.cumsum(0), t * t[1, :1].sum(), t * t.sum(0)),
    ):
        results = arrjit.jit(function)(t, np.int64(7))
        expected = (each.cpu().numpy() for each in function(t, np.int64(7)))
        assert_same(tuple(map(np.asarray, results)), tuple(expected))
    assert_same(np.asarray(arrjit.evaluate("-t.sum()")), np.array(-230))
    in_a_list = arrjit.jit(lambda ts, k: ts[0] * k)([t], np.int64(7))
    assert_same(np.asarray(in_a_list), (t * np.int64(7)).cpu().numpy())
    assert arrjit.evaluate("t + 1", out=t) is t
    assert arrjit.expression("t * k")(t=t, k=np.int64(7)).dtype == np.int64


def test_what_would_wrap_in_jax_is_refused():
    jnp = pytest.importorskip("jax.numpy")
    small, large = jnp.array([5, 7], jnp.int32), jnp.array([2**30, 2**30], jnp.int32)
    for function in (lambda x: x.sum(), lambda x: x * np.int64(2), lambda x: np.cumsum(x)):
        assert np.array_equal(np.asarray(arrjit.jit(function)(small)), function(small))
        with pytest.raises(OverflowError, match="wrap in JAX"):
            arrjit.jit(function)(large)


def test_a_cast_of_a_series_shares_no_store(pd):
    def function(s):
        first = s * 2
        second = first.astype(float, copy=False)
        second[second > 0] = 0
        return first

    assert_same(arrjit.jit(function)(pd.Series(X)), X * 2)


def bump(v):
    v += 1


def through_a_second_name(a):
    first = a * 2
    second = first
    second += 1
    return first


def through_a_helper(a):
    first = a * 2
    bump(first)
    return first


def under_one_name(a):
    total = a * 2
    total += 1
    return total


@pytest.mark.parametrize("library", ["pandas", "dask.array"])
def test_an_update_of_an_immutable_array_reaches_one_name(library):
    module = pytest.importorskip(library)
    a = module.Index(X) if library == "pandas" else module.from_array(X, 2)
    assert_same(np.asarray(arrjit.jit(under_one_name)(a)), X * 2 + 1)
    for function in (through_a_second_name, through_a_helper):
        if library == "pandas":
            assert_same(arrjit.jit(function)(a), X * 2)
        else:
            with pytest.raises(TypeError, match="second name"):
                arrjit.jit(function)(a)


def test_an_index_is_read_only(pd):
    with pytest.raises(ValueError, match="read-only"):
        arrjit.evaluate("add(i, 1, out=i)", {"i": pd.Index([3, 1])})


@pytest.mark.parametrize("base", [np.float64, np.int8, float])
def test_a_number_s_subclass(base):
    plain = type("Plain", (base,), {})(2)
    assert_same(arrjit.evaluate("k * x", {"k": plain, "x": np.ones(2)}), np.full(2, 2.0))
    for name in ("__mul__", "__array_ufunc__"):
        own = type("Kilo", (base,), {name: lambda *_: 1000})(2)
        for k in (own, (own,)):
            with pytest.raises(TypeError, match=f"Kilo has its own {name}"):
                arrjit.evaluate("k * x", {"k": k, "x": np.ones(2)})
