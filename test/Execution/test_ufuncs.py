"""Every ufunc on every dtype, and the operators on every pair, at ordinary values and edges."""

import os

import ml_dtypes
import numpy as np
import pytest
import scipy.special

import arrjit
from harness import INTEGERS, assert_same, check, compiled, is_float, random_array

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
REALS = [np.dtype(name) for name in ("float16", "float32", "float64")]
COMPLEXES = [np.dtype(np.complex64), np.dtype(np.complex128)]
DTYPES = [np.dtype(bool), *INTEGERS, *REALS, *COMPLEXES]

UFUNCS = {
    ufunc.__name__: ufunc
    for ufunc in vars(np).values()
    if isinstance(ufunc, np.ufunc) and not ufunc.signature and ufunc is not np.isnat
}
OPERATORS = """add subtract multiply divide floor_divide remainder power left_shift right_shift
    bitwise_and bitwise_or bitwise_xor equal not_equal less less_equal greater
    greater_equal""".split()  # noqa: SIM905

ROUNDED = """arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt cos cosh deg2rad degrees exp
    exp2 expm1 float_power hypot log log10 log1p log2 logaddexp logaddexp2 power rad2deg radians sin
    sinh tan tanh""".split()  # noqa: SIM905
"""The functions of reals that need not give NumPy's bits."""
ROUNDED_IF_COMPLEX = ["absolute", "divide", "multiply", "reciprocal", "sign", "sqrt", "square"]

# Both sides err: NumPy by up to 4 ULP, and OpenCL's `pow` by up to 16.
ULPS = 20


def share_of(target, names, turn):
    """OpenCL on a CPU builds slowly, so there the cases take turns at names that others cover.

    ARRJIT_TEST_EXHAUSTIVE=1 runs them all.
    """
    if target != "opencl" or os.environ.get("ARRJIT_TEST_EXHAUSTIVE"):
        return names
    return names[turn % 9 :: 9]


def edges(dtype):
    """Limits, special values and a few ordinary ones."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, 12, 100, info.bits - 1, info.bits, info.max - 1, info.max]
        values += [-1, -2, -7, -100, info.min, info.min + 1] if info.min else [info.max // 2 + 1]
        return np.array(values, dtype)
    if dtype.kind == "c":
        parts = np.array([0.0, -0.0, 1, -1, 0.3, -2.5, 7])
        values = np.zeros((len(parts), len(parts)), dtype)
        values.real, values.imag = parts[:, None], parts
        return values.ravel()
    info = ml_dtypes.finfo(dtype)
    values = [0, 0.5, 1, 1.5, 2, 2.5, 0.1, 3.7, 100, info.max, info.tiny, info.smallest_subnormal]
    values = np.array([*map(float, values), np.inf], dtype)
    return np.concatenate([values, -values, np.array([np.nan], dtype)])


def all_pairs(first, second, count):
    """`count` pairs, among which each of `first` meets each of `second`."""
    grid = [np.ravel(side) for side in np.meshgrid(edges(first), edges(second))]
    assert len(grid[0]) <= count
    filler = [random_array(count - len(grid[0]), side.dtype, k) for k, side in enumerate(grid)]
    return [np.concatenate(parts) for parts in zip(grid, filler, strict=True)]


def operands_for(name, x, y):
    """The text and the values of a ufunc's operands."""
    if UFUNCS[name].nin == 1:
        return "{x}", (x,)
    if name == "ldexp":
        return "{x}, n", (x, exponents(len(x)))
    if name == "power" and y.dtype.kind == "i" and np.result_type(x, y).kind == "i":
        return "{x}, maximum({y}, 0)", (x, np.maximum(y, 0))
    return "{x}, {y}", (x, y)


def exponents(count):
    values = [0, 1, -1, 20, -24, 127, -149, 270, -1074, 1023, 2090, 2**31 - 1, -(2**31)]
    return np.resize(np.array(values, np.int32), count)


def undefined(name, operands):
    """Where NumPy's answer depends on the machine, or on which of its loops runs."""
    x, y = operands[0], operands[-1]
    if name in ("minimum", "maximum", "fmin", "fmax", "nextafter"):
        return (x == 0) & (y == 0)
    if (name == "reciprocal" and x.dtype.kind in "biuc") or (name, x.dtype) == (
        "spacing",
        BFLOAT16,
    ):
        return x == 0
    is_complex = "c" in (x.dtype.kind, y.dtype.kind)
    if is_complex and name in ("multiply", "divide", "power", "float_power"):
        largest = 20 if "power" in name else 1e15
        sizes = [abs(side.astype(np.complex128)) for side in (x, y)]
        return np.any([~(size < largest) | ((size > 0) & (size < 1e-15)) for size in sizes], 0)
    return np.zeros(len(x), bool)


def tolerance(name, operands, result):
    is_complex = any(operand.dtype.kind == "c" for operand in operands)
    if is_complex and name in ROUNDED + ROUNDED_IF_COMPLEX:
        # A power's error grows with its logarithm, and NumPy's log1p is log(1 + z).
        return {"ulps": 100 if "power" in name else ULPS, "atol": np.finfo(result.dtype).eps / 2}
    if name not in ROUNDED or not is_float(result.dtype):
        return {}
    cancels = name.startswith("logaddexp")
    ulps = ULPS if result.itemsize > 2 else 1
    return {"ulps": ulps, "atol": 2 * float(ml_dtypes.finfo(result.dtype).eps) * cancels}


class Batch:
    """Many calls of ufuncs in one program."""

    def __init__(self, count):
        self.arguments, self.cases, self.refused = {"n": exponents(count)}, [], []

    def add(self, names, x, y, oracle=None):
        slots = {"x": f"x{len(self.arguments)}", "y": f"y{len(self.arguments)}"}
        self.arguments |= {slots["x"]: x, slots["y"]: y}
        for name in names:
            text, operands = operands_for(name, x, y)
            text = f"{name}({text.format(**slots)})"
            try:
                with np.errstate(all="ignore"):
                    results = (oracle or call_numpy)(name, operands)
            except TypeError:
                self.refused.append(text)
                continue
            for k, result in enumerate(results):
                part = f"{text}[{k}]" if len(results) > 1 else text
                self.cases.append((part, name, operands, result))

    def function(self, target, texts):
        return compiled(target, f"def f({', '.join(self.arguments)}): return {', '.join(texts)},")

    def check(self, target):
        results = self.function(target, [case[0] for case in self.cases])(**self.arguments)
        failures = []
        for actual, (text, name, operands, expected) in zip(results, self.cases, strict=True):
            with np.errstate(all="ignore"):
                kept = ~undefined(name, operands)
            allowed = tolerance(name, operands, expected)
            if name in ("divide", "reciprocal", "sqrt", "floor_divide", "divmod"):
                allowed = allowed or {"ulps": 0 if arrjit.device(target).has_exact_divide else 3}
            what = f"{text} on {' and '.join(str(side.dtype) for side in operands)}"
            try:
                assert_same(actual[kept], expected[kept], what=what, **allowed)
            except AssertionError as error:
                failures.append(str(error))
        assert not failures, "\n".join(failures)
        if target == "cpu":
            for text in self.refused:
                with pytest.raises(TypeError, match="is not supported for"):
                    self.function(target, [text])(**self.arguments)


def call_numpy(name, operands):
    results = UFUNCS[name](*operands)
    return results if isinstance(results, tuple) else (results,)


def call_in_float32(name, operands):
    """bfloat16's meaning: float32's result, rounded."""
    if name in ("nextafter", "spacing"):
        return call_numpy(name, operands)
    wide = [x.astype(np.float32) if x.dtype == BFLOAT16 else x for x in operands]
    return [r.astype(BFLOAT16) if r.dtype == np.float32 else r for r in call_numpy(name, wide)]


@pytest.mark.parametrize("dtype", [*DTYPES, BFLOAT16], ids=str)
def test_every_ufunc(target, dtype):
    count = len(edges(dtype)) ** 2 + 100
    batch = Batch(count)
    oracle = call_in_float32 if dtype == BFLOAT16 else None
    names = list(UFUNCS)
    if dtype.kind in "biu":
        # Integers reach these by a cast to a float.
        casts = [name for name in ROUNDED if name != "power"]
        names = [name for name in names if name not in casts]
        names += share_of(target, casts, DTYPES.index(dtype))
    batch.add(names, *all_pairs(dtype, dtype, count), oracle)
    batch.check(target)


@pytest.mark.parametrize("first", DTYPES, ids=str)
def test_operators_on_every_pair(target, first):
    count = len(edges(first)) * max(len(edges(dtype)) for dtype in DTYPES)
    batch = Batch(count)
    for second in DTYPES:
        if second != first:
            turn = DTYPES.index(first) + DTYPES.index(second)
            batch.add(share_of(target, OPERATORS, turn), *all_pairs(first, second, count))
    batch.check(target)


def saturated(x, dtype):
    info = np.iinfo(dtype)
    bounded = [0 if v != v else min(max(v, info.min), info.max) for v in x.astype(float).tolist()]
    return np.array([int(value) for value in bounded], dtype)


def converted(x, dtype):
    """NumPy's cast, with the language's rule where NumPy has none."""
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        x = x.real
    if is_float(x.dtype) and dtype.kind in "iu":
        return saturated(x, dtype)
    with np.errstate(all="ignore"):
        return (
            x.astype(np.float32).astype(dtype) if BFLOAT16 in (x.dtype, dtype) else x.astype(dtype)
        )


def test_casts_between_every_pair(target):
    dtypes = [*DTYPES, BFLOAT16]
    limits = [sign * (2.0**bits + step) for bits in (7, 8, 15, 16, 31, 32, 63, 64)
              for sign in (1, -1) for step in (-1, -0.5, 0)]  # fmt: skip
    # Rounding twice, by way of float32, would get these wrong in float16.
    ties = [
        1 + 2.0**-11 + 2.0**-40,
        1 + 3 * 2.0**-11 - 2.0**-40,
        65520 - 2.0**-30,
        2.0**-25 * 1.0000000001,
    ]
    arguments = {}
    for dtype in dtypes:
        extra = converted(np.array(limits + ties), dtype)
        arguments[f"x_{dtype}"] = np.resize(np.concatenate([edges(dtype), extra]), 101)
    cases = [(name, dtype) for name in arguments for dtype in dtypes]
    results = ", ".join(f"{name}.astype(np.{dtype})" for name, dtype in cases)
    function = compiled(target, f"def f({', '.join(arguments)}): return {results}")
    for actual, (name, dtype) in zip(function(**arguments), cases, strict=True):
        assert_same(actual, converted(arguments[name], dtype), what=f"{name} as {dtype}")


def test_every_half_survives_a_round_trip(target):
    for dtype in (np.dtype(np.float16), BFLOAT16):
        x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
        wide, back = compiled(target, "float32(x), (float32(x) * one).astype(x.dtype)")(
            x=x, one=1.0
        )
        assert_same(wide, x.astype(np.float32))
        assert_same(back, x)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
def test_constant_integer_operands(target, dtype):
    """The guards fold away for these, and division takes other routes."""
    x = np.concatenate([edges(np.dtype(dtype)), random_array(200, dtype)])
    info = np.iinfo(dtype)
    constants = [0, 1, 2, 3, 7, 64, 127, info.max] + ([-1, -3, info.min] if info.min else [])
    texts = [f"x {op} ({k})" for k in constants for op in ("//", "%", "<<", ">>")]
    texts += [f"x ** {k}" for k in (0, 1, 2, 5, 77)]
    results = compiled(target, ", ".join(texts))(x=x)
    with np.errstate(all="ignore"):
        for actual, text in zip(results, texts, strict=True):
            assert_same(actual, eval(text), what=text)


@pytest.mark.parametrize("dtype", REALS[1:], ids=str)
def test_constant_powers(target, dtype):
    x = np.concatenate(
        [np.array([0.0, -0.0, np.inf, -np.inf, np.nan], dtype), random_array(99, dtype)]
    )
    powers = [0, 1, 2, 3, 8, -1, -2, 0.5, 1.5, 9]
    results = compiled(target, ", ".join(f"x ** {power}" for power in powers))(x=x)
    with np.errstate(all="ignore"):
        for actual, power in zip(results, powers, strict=True):
            assert_same(actual, x**power, ulps=0 if power in (0, 1, 2) else ULPS, what=str(power))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_power_of_one_half_is_a_square_root_only_where_numpy_takes_one(target, dtype):
    """The two differ at -inf and -0."""
    x = np.array([-np.inf, -0.0, 0.0, np.inf, np.nan, -1], dtype)
    arguments = {"x": x, "p": 0.5, "h": dtype(0.5), "one": np.full(1, 0.5, dtype)}
    forms = ["x ** {}", "np.power(x, {})", "x[0] ** {}", "x[1] ** {}", "np.power(x[0], {})"]
    texts = [form.format(half) for form in forms for half in ("0.5", "p", "h")]
    texts += ["x ** one", "x ** (one + 0 * np.isnan(x))", "np.float_power(x, 0.5)"]
    texts += ["x[1, ...] ** 0.5", "float(x[1]) ** 0.5", "np.power(-0.0, p)"]
    function = compiled(target, f"def f(x, p, h, one): return {', '.join(texts)}")
    with np.errstate(all="ignore"):
        for actual, text in zip(function(**arguments), texts, strict=True):
            assert repr(np.array(actual)) == repr(np.array(eval(text, {"np": np}, arguments))), text


def test_quotients_of_halves_round_as_numpys(target):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    edges = np.array([0, -0.0, np.inf, -np.inf, np.nan, 6e-8, 2, 6, 65504], np.float16)
    y = np.concatenate([edges, x[::1021]])[:, None]
    with np.errstate(all="ignore"):
        assert_same(compiled(target, "x / y")(x=x, y=y), x / y)


def test_every_byte_by_every_scalar_divisor(target):
    x = np.arange(256, dtype=np.uint8)
    function = compiled(target, "def f(x, k): return x // k, x % k")
    with np.errstate(all="ignore"):
        for k in x:
            np.testing.assert_array_equal(function(x, k), (x // k, x % k))


def test_negative_integer_power(target):
    x = np.arange(5)
    for text, exponent in (("x ** -1", {}), ("x ** k", {"k": -2}), ("x ** k", {"k": 3 - x})):
        with pytest.raises(ValueError, match="negative integer powers"):
            compiled(target, text)(x=x, **exponent)


@pytest.mark.parametrize("dtype", REALS[1:], ids=str)
def test_special_functions(target, dtype):
    x = np.concatenate([np.array([0.5, 1, 2, 10, np.inf, np.nan], dtype), random_array(99, dtype)])
    results = compiled(target, "erf(x), erfc(x), gamma(x), lgamma(x), fma(x, x, -(x * x))")(x=x)
    special = scipy.special
    functions = [special.erf, special.erfc, special.gamma, special.gammaln]
    for actual, function in zip(results, functions, strict=False):
        expected = function(x.astype(np.float64)).astype(dtype)
        assert_same(
            actual, expected, ulps=ULPS, atol=4 * np.finfo(dtype).eps, what=function.__name__
        )
    with np.errstate(all="ignore"):
        rounding_error = (x.astype(np.longdouble) ** 2 - x * x).astype(dtype)
    np.testing.assert_allclose(results[-1], rounding_error, atol=2e-18)
    assert np.nanmax(abs(results[-1])) > 0


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
def test_complex_numbers_do_not_overflow_needlessly(target, dtype):
    info = np.finfo(dtype)
    sizes = np.array([info.max / 8, info.max**0.75, 1e5, 1e-5, info.tiny**0.75, info.tiny * 64])
    z = (sizes[:, None] * np.array([1 + 2j, -3 + 0.5j, -1 - 1j, 2 - 1e-3j])).astype(dtype)
    names = [
        "abs",
        "sign",
        "sqrt",
        "log",
        "arcsin",
        "arccos",
        "arctan",
        "arcsinh",
        "arccosh",
        "arctanh",
    ]
    text = ", ".join(f"{name}(z)" for name in names) + ", z / conj(z)"
    *results, ratio = compiled(target, text)(z=z)
    for actual, name in zip(results, names, strict=True):
        assert_same(actual, getattr(np, name)(z), ulps=ULPS, what=name)
    assert_same(ratio, np.sign(z) ** 2, ulps=ULPS)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_infinities_and_nans(target, dtype):
    names = ["abs", "angle", "sign", "square", "sqrt", "isnan", "isinf", "isfinite"]
    names += ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p"]
    names += [form % f for f in ("sin", "cos", "tan") for form in ("%s", "%sh", "arc%s", "arc%sh")]
    parts = [0.0, -0.0, 1.5, -1.5, np.inf, -np.inf, np.nan]
    z = np.array([complex(re, im) for re in parts for im in parts], dtype)
    z = z[~np.isfinite(z)]
    results = compiled(target, ", ".join(f"{name}(z)" for name in names))(z=z)
    for name, actual in zip(names, results, strict=True):
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(z)
        assert actual.dtype == expected.dtype, name
        for part in (np.real, np.imag):
            # Beside a NaN, C leaves the other part's sign open.
            ours, theirs = (
                np.where(np.isnan(expected), abs(part(v) * 1.0), part(v))
                for v in (actual, expected)
            )
            np.testing.assert_allclose(ours, theirs, rtol=1e-6, equal_nan=True, err_msg=name)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32])
@pytest.mark.parametrize("wrapped", ["abs(x)", "-x", "y - x"])
def test_negating_the_least_integer_wraps_before_it_is_used(target, dtype, wrapped):
    x = np.resize(np.array([np.iinfo(dtype).min, -5, 0, np.iinfo(dtype).max, 1], dtype), 37)
    for use in ("w < 3", "w.astype(int64), w / 2, maximum(w, y)"):
        check(target, f"def f(x, y): w = {wrapped}; return {use}", x, np.zeros_like(x))


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_a_chosen_negative_zero_keeps_its_sign(target, dtype):
    text = "def f(x): return where(x > 0, T(-0.0), T(1)), where(x > 1, T(-1), T(-0.0))"
    check(target, text.replace("T", dtype.name), np.arange(-9, 28, dtype=dtype))
