"""A Python int or float keeps Python's arithmetic and errors, wherever it is computed."""

import builtins
import itertools
import math

import numpy as np
import pytest

import arrjit
from harness import assert_same, check, check_error, compiled, reference

LEAST, GREATEST = -(2**63), 2**63 - 1
EDGES = [
    LEAST,
    LEAST + 1,
    -(2**32),
    -3,
    -1,
    0,
    1,
    2,
    62,
    63,
    2**31,
    3037000500,
    2**62 + 1,
    GREATEST,
]
PYTHON = {name: getattr(builtins, name) for name in ("abs", "round", "min", "max", "sum")}


def outcome(function, *arguments):
    """The value, or the kind of error. An integer beyond an int64 counts as an overflow."""
    try:
        value = function(*arguments)
    except (ArithmeticError, ValueError) as error:
        return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    value = np.ravel(value).tolist()[0]
    if isinstance(value, int) and not LEAST <= value <= GREATEST:
        return OverflowError
    return "nan" if value != value else value


PLACES = {
    "host": "def f(a, b): return {}",
    "array code": "def f(x, y):\n  a, b = x[0].item(), y[0].item()\n  return {}",
    "element code": "@elementwise\ndef f(x, y):\n  a, b = x.item(), y.item()\n  return {}",
}


def assert_like_python(target, place, expression, pairs, close=False):
    ours = compiled(target, PLACES[place].format(expression))
    python = eval(f"lambda a, b: {expression}", {"math": math})
    for a, b in pairs:
        arguments = (a, b) if place == "host" else (np.array([a]), np.array([b]))
        actual, expected = outcome(ours, *arguments), outcome(python, a, b)
        if close and isinstance(expected, float):
            expected = pytest.approx(expected, rel=1e-13)
        assert actual == expected, (a, b)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("operator", ["+", "-", "*", "//", "%", ">>"])
def test_integer_operators_near_the_limits(target, place, operator):
    assert_like_python(target, place, f"a {operator} b", itertools.product(EDGES, EDGES))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("operator", ["**", "<<"])
def test_powers_and_shifts(target, place, operator):
    bases = [*EDGES, -2, 3, 7, 10, -(2**21), 2**21, 2**21 - 1]
    counts = [0, 1, 2, 3, 18, 19, 22, 23, 39, 40, 62, 63, 64, 200]
    assert_like_python(target, place, f"a {operator} b", itertools.product(bases, counts))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "expression",
    [
        "(a % 10 + b % 10) // 2",
        "(a - a // 4 * 4 + b % 4) // 2",
        "-a",
        "abs(a)",
        "a * 3",
        "a ** 2",
        "a ** 3",
        "round(a, -1)",
        "a < float(b)",
        "float(a) == b",
        "math.gcd(a >> 1, b >> 1)",
        "math.lcm(a >> 1, b >> 1)",
    ],
)
def test_integer_expressions(target, place, expression):
    values = [LEAST, -25, -1, 0, 15, 2**53 + 1, 2**62 + 1, 2**62 + 3, GREATEST]
    assert_like_python(target, place, expression, itertools.product(values, values))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "expression",
    [
        "(a > b) is True",
        "(a > b) is not (b > 0)",
        "a is True",
        "(a or False) is False",
        "(a, b)[a > b]",
        "a ** -2",
        "abs(complex(a, b) ** -1)",
        "math.hypot(a, b, 12)",
        "math.hypot(a)",
    ],
)
def test_truths_negative_powers_and_lengths(target, place, expression):
    pairs = itertools.product([-3, 0, 4], repeat=2)
    assert_like_python(target, place, expression, pairs, close=True)


def test_a_flag_of_a_loop_is_true_or_false(target):
    text = """
    def f(x):
        found = False
        for v in x:
            if v > 20:
                found = True
        return 1 if found is True else 2, 1 if (x[0] == 0) is True else 2
    """
    for count in (20, 30):
        assert compiled(target, text)(np.arange(count)) == reference(text)(np.arange(count))


def test_ranges_are_equal_if_their_items_are():
    ours = compiled("cpu", "range(a, b, 2) == range(1, 4, c)")
    for a, b, c in itertools.product([0, 1], [0, 2, 4, 5], [-1, 2, 3]):
        assert ours(a=a, b=b, c=c) == (range(a, b, 2) == range(1, 4, c))


def test_a_range_of_uint64_does_not_wrap(target):
    text = "@elementwise\ndef f(n):\n  for i in range(n, n + 1):\n    return i // 4\n  return 0"
    assert compiled(target, text)(np.uint64([9])).tolist() == [2]
    with pytest.raises(OverflowError, match="int64"):
        compiled(target, text)(np.uint64([2**63]))


def test_math_takes_no_out():
    check_error("cpu", "math.sqrt(x, y)", x=np.ones(2), y=np.zeros(2), match="takes 1 argument")


@pytest.mark.parametrize("k", [5518345849451554841, LEAST, GREATEST, 7])
@pytest.mark.parametrize(
    "expression", ["pad(x, k % 4)", "pad(x, k % 40)", "roll(x, k)[::2]", "x[k % 7 :: 2]"]
)
def test_a_size_from_a_huge_integer(target, expression, k):
    check(target, expression, x=np.arange(9.0), k=k)


def test_a_hash_in_a_loop(target):
    text = """
    def f(x, modulus):
        h = 0
        for v in x:
            h = (h * 1000003 + int(v)) % modulus
        return h
    """
    x = np.arange(40, dtype=np.int32)
    check(target, text, x, 1_000_000_007)
    with pytest.raises(OverflowError, match="int64"):
        compiled(target, text)(x, 2**61 - 1)


def test_a_factorial_in_element_code(target):
    text = """
    @elementwise
    def f(n):
        k = 1
        for i in range(2, n + 1):
            k *= i
        return k
    """
    check(target, text, np.arange(21))
    with pytest.raises(OverflowError, match="int64"):
        compiled(target, text)(np.array([5, 29]))


def test_an_overflow_ends_a_loop_that_would_not_end(target):
    text = """
    @elementwise
    def f(x):
        k = int(x)
        while k != 3:
            k *= 2
        return k
    """
    with pytest.raises(OverflowError):
        compiled(target, text)(np.array([3, 1]))


def test_a_range_that_ends_near_the_limit(target):
    text = """
    @elementwise
    def f(start):
        count = 0
        for i in range(start, 9223372036854775807, 5):
            count += 1
        return count
    """
    check(target, text, GREATEST - np.arange(12))


@pytest.mark.parametrize(
    ("expression", "x"),
    [
        ("int(x[0])", [np.nan]),
        ("int(x[0])", [np.inf]),
        ("math.ceil(x[0])", [np.nan]),
        ("math.floor(x[0])", [-np.inf]),
        ("7 // int(x.sum())", [0, 0]),
        ("7.0 / float(x.sum())", [0, 0]),
        ("1 << int(x[0])", [-1]),
        ("uint8(int(x[0]))", [256]),
        ("uint8(float(x[0]))", [-1.5]),
        ("int32(float(x[0]))", [np.nan]),
        ("float(x[0]) ** 2", [1e200]),
        ("float(x[0]) ** -1", [0.0]),
    ],
)
def test_errors_of_numbers_taken_from_arrays(target, expression, x):
    check_error(target, expression, x=np.array(x))
    element = expression.replace("x[0]", "x").replace("x.sum()", "x")
    check_error(target, f"@elementwise\ndef f(x): return {element}", np.array(x))


def test_a_counter_must_fit_the_integer_that_it_meets(target):
    text = """
    @elementwise
    def f(x, n):
        for i in range(n):
            x = x + i
        return x
    """
    check(target, text, np.int8([1, 2]), 128)
    check_error(target, text, np.int8([1, 2]), 129)


FLOATS = [-math.inf, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 3.0, 1000.0, math.inf, math.nan]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "function", ["sqrt", "log", "log1p", "exp", "asin", "acosh", "atanh", "sin", "cosh", "gamma"]
)
def test_math_raises_as_python_does(target, place, function):
    assert_like_python(target, place, f"math.{function}(a)", [(a, 0.0) for a in FLOATS], close=True)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "expression", ["math.pow(a, b)", "math.fmod(a, b)", "a / b", "a % b", "round(a)"]
)
def test_two_floats(target, place, expression):
    assert_like_python(target, place, expression, itertools.product(FLOATS, FLOATS), close=True)


def test_math_works_in_float64(target):
    x = np.float32([100, 2, 0.1])
    check(target, "math.exp(x[0])", x=x, ulps=2)
    check(target, "@elementwise\ndef f(v): return math.exp(v) + math.sqrt(v)", x, ulps=2)
    check(target, "@elementwise\ndef f(v): return v * math.sqrt(v)", x)
    check(target, "x * math.frexp(x[0])[1]", x=x)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("digits", [0, 1, 2, 5, 15, -1, -3])
def test_round_takes_a_floats_true_value(target, place, digits):
    values = [2.675, 0.125, 0.5, 1.5, -2.5, 1.005, 0.285, 25.0, 1500.0, 2500.0000000001, 1e300]
    values += [0.000015, 5e-324, math.inf, math.nan, *(np.arange(40) / 200 + 0.005).tolist()]
    assert_like_python(target, place, f"round(a, {digits})", [(a, 0.0) for a in values])


def test_round_of_a_numpy_float_is_numpys(target):
    check(target, "round(x[0], 2)", x=np.array([2.675]), names=PYTHON)


@pytest.mark.parametrize(
    "x",
    [[1, np.nan, 3], [np.nan, 1, 3], [3, 1, np.nan], [0.0, -0.0], [-0.0, 0.0], [-np.inf, np.nan]],
)
def test_pythons_extremes_of_an_array(target, x):
    text = "import builtins\ndef f(x): return builtins.max(x), builtins.min(x)"
    check(target, text, np.array(x))


@pytest.mark.parametrize("dtype", [np.uint8, np.bool_, np.float32])
def test_pythons_sum_keeps_the_items_type(target, dtype):
    check(target, "import builtins\ndef f(x): return builtins.sum(x)", np.full(3, 200, dtype))


@pytest.mark.parametrize(
    "expression", ["min(max(x, -1), 1)", "max(x, 0)", "max(0, x)", "min(x, x)"]
)
def test_bare_extremes_of_an_array_and_a_number_are_refused(expression):
    with pytest.raises(ValueError, match=r"imum\(\) or clip\(\).*axis="):
        arrjit.evaluate(expression, {"x": np.arange(4.0)})


def test_bare_extremes_still_reduce():
    x = np.arange(6.0).reshape(2, 3)
    assert_same(arrjit.evaluate("max(x, axis=-1) + np.min(x, 1) + max(x)"), x.max(1) + x.min(1) + 5)


def test_an_elementwise_call_on_numbers_gives_a_python_number(target):
    text = """
    @elementwise
    def twice(k):
        return 2 * k

    def f(x, k):
        return x * twice(k)
    """
    check(target, text, np.float32([1, 2]), 0.1)


def test_a_variable_that_a_path_did_not_set(target):
    text = """
    @elementwise
    def f(x):
        if x > 0:
            y = x
        for i in range(x - 1):
            last = i
        return y + last
    """
    check(target, text, np.array([2, 5]))
    for bad in (0, 1):
        with pytest.raises(NameError):
            reference(text)(np.array([2, bad]))
        with pytest.raises(NameError, match="before it has been assigned"):
            compiled(target, text)(np.array([2, bad]))


@pytest.mark.parametrize(
    "body",
    [
        "n = 0\n  while x > 1:\n    x /= 2\n    n += 1\n  return n",
        "t = x\n  for i in range(m):\n    t += (i * i + 1) % 7 / (i + 1)\n  return t",
        "return math.sqrt(x * x + 1) + 1 / (1 + abs(float(x)))",
        "return uint8(max(0, min(255, int(int16(x)) * 3)))",
        "h = 1\n  for i in range(m):\n    h = (h * 31 + i) % 1000003\n  return h",
    ],
)
def test_ranges_remove_the_checks_of_element_code(body):
    function = compiled("cpu", f"@elementwise\ndef f(x, m):\n  {body}")
    assert "kernel.fault" not in function.emit("kernel", np.ones(8), 100)


def test_ranges_remove_the_checks_of_a_sum_of_narrow_integers():
    text = """
    def f(x):
        total = 0
        for row in x:
            for v in row:
                total += int(v)
        return total
    """
    function = compiled("cpu", text)
    assert "kernel.fault" not in function.emit("kernel", np.ones((30, 30), np.int32))
    with pytest.raises(OverflowError):
        function(np.full((30, 30), 2**60))
