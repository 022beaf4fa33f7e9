"""Where paths meet, a number keeps the type of its own path."""

import builtins
import textwrap

import numpy as np
import pytest

from harness import assert_same, check, check_error, compiled, reference

PYTHON = {name: getattr(builtins, name) for name in ("abs", "round", "min", "max", "sum")}


def assert_same_values(target, body, *arrays):
    """Runs a function of whole arrays as array code, and inside an `@elementwise` function."""
    names = "xyz"[: len(arrays)]
    body = textwrap.indent(textwrap.dedent(body), "    ")
    plain = f"def f({', '.join(names)}):\n{body}"
    expected = np.ravel(reference(plain, names=PYTHON)(*arrays)).tolist()
    assert np.ravel(compiled(target, plain)(*arrays)).tolist() == expected
    whole = ", ".join(f"{name}: array" for name in names)
    inside = compiled(target, f"@elementwise\ndef f(_, {whole}):\n{body}")
    assert np.ravel(inside(np.zeros(1), *arrays)).tolist() == expected


@pytest.mark.parametrize("x", [[1000] * 50, [1000] * 49 + [-1], [-5] + [1000] * 50])
def test_a_python_total_beside_a_narrow_one(target, x):
    body = """
    total = 0
    for v in x:
        if v < 0:
            total = v
        total += int(v)
    return total
    """
    assert_same_values(target, body, np.int16(x))


@pytest.mark.parametrize("first", [5, 2000])
def test_max_gives_one_of_its_operands(target, first):
    assert_same_values(target, "return max(1000, x[0]) * 1000", np.int16([first]))
    assert_same_values(target, "return abs(min(x[0], 1000)) * 1000", np.int16([first]))


def test_an_argmin_that_starts_from_infinity(target):
    body = """
    best, place = inf, -1
    for i in range(len(x)):
        if x[i] < best:
            best, place = x[i], i
    return place
    """
    assert_same_values(target, body, 1_700_000_000_000_000_000 + np.array([9, 7, 8, 3, 4]))


def test_a_result_is_an_int_or_a_float_as_its_path_is(target):
    text = """
    def f(x):
        best = inf
        for v in x:
            if 0 < v < best:
                best = v
        return best
    """
    function = compiled(target, text)
    assert function(2**60 + np.arange(1, 30)) == 2**60 + 1
    assert function(-np.arange(30)) == np.inf


def test_a_time_step_keeps_its_precision(target):
    text = """
    def f(u, dt, steps):
        t = 0.0
        for _ in range(steps):
            t += min(dt, 1 / u.max())
        return t
    """
    steps = 100_000 if target == "cpu" else 1000
    for peak in (1, 4096):
        u = np.float32([0.5, peak])
        assert compiled(target, text)(u, 1e-3, steps) == float(reference(text)(u, 1e-3, steps))


@pytest.mark.parametrize("x", [np.float32([0.3, 2]), np.float32([2, 0.3]), np.int8([100, 0])])
@pytest.mark.parametrize(
    "use",
    [
        "t * 3",
        "t * t + 1",
        "-t / 7",
        "t * x[1]",
        "t > 0.1",
        "t == x[1]",
        "float32(t) * 3",
        "int(t * 2)",
        "round(t, 1)",
        "sqrt(t)",
        "divmod(t, 3)[1]",
        "isinstance(t, float)",
        "t.item() if x[0] > 1 else 0",
    ],
)
def test_each_path_computes_in_its_own_type(target, x, use):
    assert_same_values(target, f"t = x[0] if x[0] > 1 else 0.1\nreturn {use}", x)


@pytest.mark.parametrize("flag", [0, 1])
def test_python_ints_and_floats(target, flag):
    body = "t = int(x[1]) if x[0] else 0.5\nreturn int(t + 1) % 1000"
    assert_same_values(target, body, np.array([flag, 2**60 + 1]))
    body = "t = True if x[0] else x[1] > 0\nreturn t + t"
    assert_same_values(target, body, np.array([flag, 1]))


@pytest.mark.parametrize("flag", [0, 1])
def test_an_array_is_computed_in_each_paths_type(target, flag):
    text = """
    def f(x, k):
        scale = 2 if k[0] else k[1]
        y = x * scale
        return y + 100
    """
    x, k = np.uint8([100, 200]), np.array([flag, 2])
    assert compiled(target, text)(x, k).tolist() == reference(text)(x, k).tolist()


def test_an_error_belongs_to_its_own_path(target):
    text = """
    def f(x):
        t = x[1] if x[0] else 0
        return 7 // t
    """
    assert compiled(target, text)(np.int32([1, 0])) == 0
    check_error(target, text, np.int32([0, 0]))
    text = """
    @elementwise
    def f(x):
        t = 0.5 if x < 0 else x
        return t & 1
    """
    check(target, text, np.int32([1, 2]))
    check_error(target, text, np.int32([1, -2]))


def test_a_store_converts_each_paths_value(target):
    text = """
    def f(x, out):
        for i in range(len(x)):
            out[i] = x[i] if x[i] > 0 else 0.5
    """
    check(target, text, np.array([2**60 + 1, -1] * 4), np.zeros(8, np.int64))


@pytest.mark.parametrize(
    ("other", "given", "expected"),
    [
        ("0", np.float32, np.float32),
        ("0.5", np.float16, np.float16),
        ("inf", np.float32, np.float32),
        ("0.1", np.float32, np.float64),
        ("255 if x < -5 else 0", np.int16, np.int16),
        ("1000", np.int8, np.int64),
        ("0.5", np.int16, np.float64),
        ("k", np.float32, np.float64),
    ],
)
def test_a_result_holds_each_paths_value(target, other, given, expected):
    text = f"@elementwise\ndef f(x, k): return x if x > 0 else {other}"
    x = np.array([3, -2], given)
    values = [3, eval(other, {"x": -2, "k": 0.1, "inf": np.inf})]
    assert_same(compiled(target, text)(x, 0.1), np.array(values, expected))


def test_a_result_that_cannot_hold_an_integer_is_refused(target):
    function = compiled(target, "@elementwise\ndef f(x): return x if x > 0 else inf")
    assert function(np.array([2**60, 0])).tolist() == [2**60, np.inf]
    with pytest.raises(OverflowError, match="cannot hold the integer"):
        function(np.array([2**60 + 1, 0]))


@pytest.mark.parametrize("wide", [np.int32, np.float64])
def test_a_stored_number_must_fit_on_its_own_path(target, wide):
    text = "def f(a, b):\n for i in range(len(a)):\n  a[i] = b[i] if i % 2 else 1"
    a, b = np.zeros(20, np.int16), np.array([-45927, 7] * 10, wide)
    check(target, text, a, b)
    check_error(target, text, a, b[::-1].copy())


CONVERSIONS = [
    "u.astype(float64) > 1",
    "u.astype(int64)",
    "u.astype(uint64)",
    "u.astype(uint8)",
    "u.astype(int64, copy=False)",
    "u.view(int64)",
    "int64(u)",
    "complex(u, 1)",
    "full(2, u, int64)",
    "array([u, 1], int64)",
    "asarray(u, int64)",
    "int64(nan_to_num(u))",
    "u.any()",
]


@pytest.mark.parametrize("conversion", CONVERSIONS)
@pytest.mark.parametrize(("real", "integer"), [(2.5, 2**60 + 1), (2.5, -5), (-9.5, -5)])
def test_a_conversion_takes_each_paths_own_number(target, conversion, real, integer):
    body = f"u = max(x[0], y[0])\nreturn {conversion}"
    assert_same_values(target, body, np.array([real]), np.array([integer]))


@pytest.mark.parametrize(
    "use",
    [
        "count_nonzero(u)",
        "isreal(u)",
        "array_equal(u, y[0] - 1)",
        "allclose(u, y[0])",
        "isin(u, y - 1)",
        "searchsorted(y - 1, u)",
        "array((u, u), [('a', int64), ('b', float32)])",
    ],
)
def test_other_built_ins_need_no_common_type(target, use):
    text = f"def f(x, y):\n  u = max(x[0], y[0])\n  return {use}"
    for integer in (2**60 + 1, -5):
        check(target, text, np.array([2.5]), np.array([integer]), names=PYTHON)


def test_an_array_of_either_type_is_converted_from_its_own(target):
    text = "def f(x, y): return (ones(2, int8) * max(x[0], y[0])).astype(uint8)"
    check(target, text, np.array([-9.5]), np.array([-5]), names=PYTHON)


def test_a_lane_or_a_saturating_conversion_takes_each_paths_number(target):
    text = "def f(x, y):\n  u = max(x[0], y[0])\n  return long2(u, 1).x, convert(u, int64, True)"
    assert compiled(target, text)(np.array([2.5]), np.array([2**60 + 1])) == (2**60 + 1,) * 2


def test_a_loop_that_runs_leaves_its_own_type(target):
    body = """
        t = 0.1
        for i in range(n):
            t = t * 0.3 + x
        return t
    """
    check(target, "@elementwise\ndef f(x, n):" + body, np.float32([0.7, 3]), 40)
    check(target, "def f(x, n):" + body, np.float32(0.7), 40)
    assert compiled(target, "def f(x, n):" + body)(np.float32(0.7), 0) == 0.1


def test_a_constant_start_does_not_widen_what_follows(target):
    text = """
    def f(x):
        peak = 0.0
        for v in x:
            if v > peak:
                peak = v
        return x / peak, sqrt(peak), 2 * peak
    """
    check(target, text, np.float32([1, 7, 3] * 9))


def test_a_union_enters_an_elementwise_function(target):
    text = """
    @elementwise
    def g(v, t):
        return t * 1000 + v

    def f(x):
        return g(int64(x), max(1000, x[0]))
    """
    for first in (5, 2000):
        check(target, text, np.int16([first, 1]))


def test_default_float_keeps_float32(target):
    text = "@elementwise\ndef f(x): return math.exp(x) if x > 0 else 0.1"
    result = compiled(target, text, default_float=np.float32)(np.float32([0.5, -1]))
    assert_same(result, np.float32([np.exp(0.5), 0.1]), ulps=2)


def test_arithmetic_on_constant_bounds_keeps_float32(target):
    text = "@elementwise\ndef f(v): return max(0, min(v * 2 - 0.5, 1)) * 3 + 0.5"
    check(target, text, np.float32([-1, 0.4, 0.6, 5]))


@pytest.mark.parametrize("first", [1.0, -1.0])
@pytest.mark.parametrize(
    "made",
    [
        "np.asarray(p)",
        "np.array(p)",
        "np.array([p, p])",
        "np.copy(p)",
        "np.full(2, p)",
        "np.zeros_like(p) + p",
    ],
)
def test_an_array_of_such_a_number_keeps_its_path_s_dtype(target, made, first):
    body = f"""
    p = np.int8(100) if x[0] > 0 else np.int64(100)
    a = {made}
    return np.sum(a + a)
    """
    assert_same_values(target, body, np.array([first]))


@pytest.mark.parametrize("carried", ["pass", "for _ in range(int(x) + 2): a = a + a"])
def test_a_local_array_keeps_its_path_s_dtype(target, carried):
    text = f"""
    @elementwise
    def f(x):
        a = np.array([np.int8(100)]) if x > 0 else np.array([np.int64(100)])
        {carried}
        return (a + a)[0]
    """
    x = np.array([1.0, -1.0, 0.5])
    python = reference(text.replace("@elementwise", ""))
    assert compiled(target, text)(x).tolist() == [python(each) for each in x]


def test_a_loop_that_computes_a_constant_beyond_an_int64_settles(target):
    text = """def f(x, n):
        r = 0.1
        for i in range(n):
            if x[i] > r:
                r = math.floor(2**63 - 4 + 0.5)
        return r > 1"""
    check(target, text, np.arange(3.0), 3)
