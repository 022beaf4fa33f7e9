"""Loops that run in parallel give Python's bits and Python's errors, and `explain` says how."""

import re
import textwrap

import numpy as np
import pytest

from harness import assert_same, check, check_error, compiled, random_array, reference

FORMS = ["parallel", "parallel,nolift,optional"]


def reals(*shape, seed=0):
    """Inexact, so that a sum in another order would show."""
    return random_array(shape, np.float64, seed)


def whole(*shape, high=5, seed=0):
    return np.random.default_rng(seed).integers(0, high, shape)


def notes(target, text, *args, schedule="parallel"):
    """What `explain` says of the loop on each line."""
    explanation = str(compiled(target, text, schedule=schedule).explain(*args))
    said = {}
    for note, line in re.findall(r"note: (.*)\n.*?:(\d+):", explanation):
        said[int(line)] = said.get(int(line), "") + note
    return said


def program(parameters, body):
    return f"def f({parameters}):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


# The parameters, the body, the arguments, and what is said of the loop on line 3.
LIFTED = {
    "scalars": (
        "a, b",
        """o = empty((len(a), len(b)))
for i in range(len(a)):
    for j in range(len(b)):
        o[i, j] = a[i] * b[j] + i / 7 if i % 3 else b[j] - (i >> 1)
return o""",
        [reals(37), reals(45)],
        "in parallel",
    ),
    "a product in order": (
        "a, b, c",
        """n = len(a)
for i in range(n):
    for k in range(len(b)):
        for j in range(b.shape[1]):
            c[i, j] += a[i, k] * b[k, j]""",
        [reals(33, 21), reals(21, 40), reals(33, 40)],
        "in parallel",
    ),
    "growing rows": (
        "a, o",
        """n = len(a)
for i in range(n):
    o[i, : i + 1] = a[: i + 1] @ a[i]""",
        [whole(40, 9), whole(40, 40)],
        "in parallel",
    ),
    "shrinking rows": (
        "a, o",
        """n = len(a)
for i in range(n):
    o[i, i:] = cumsum(a[i, i:][::-1]) + a[i, i:].max()""",
        [whole(40, 40), whole(40, 40, seed=1)],
        "in parallel",
    ),
    "a scratch array": (
        "a",
        """o, t = empty(len(a)), empty(a.shape[1])
for i in range(len(a)):
    for j in range(len(t)):
        t[j] = a[i, j] * 2
    o[i] = t[0] - t[-1]
return o""",
        [reals(30, 20)],
        "in parallel",
    ),
    "a transpose in place": (
        "a",
        """n = len(a)
for i in range(n):
    for j in range(i):
        a[i, j], a[j, i] = a[j, i], a[i, j]""",
        [reals(35, 35)],
        "in parallel",
    ),
    "flattened subscripts": (
        "a, n, m",
        """o = empty(n * m)
for i in range(n):
    for j in range(m):
        o[j * n + i] = a[i * m + j]
return o""",
        [reals(600), 20, 30],
        "in parallel",
    ),
    "overwritten later": (
        "a",
        """n = len(a)
for i in range(n - 2):
    a[i] = a[i + 2] - a[i]""",
        [reals(99)],
        "in parallel",
    ),
    "a counting while": (
        "a",
        """i = 1
while i < len(a):
    a[i] = a[i] * 2 + a[i - 1]
    i += 2
return i""",
        [reals(98)],
        "in parallel",
    ),
    "a guarded neighbour": (
        "a",
        """o = zeros_like(a)
for i in range(len(a)):
    if i > 0 and i + 1 < len(a):
        o[i] = a[i - 1] + a[i + 1]
return o""",
        [reals(70)],
        "in parallel",
    ),
    "a count": (
        "a",
        """count = 3
for i in range(len(a)):
    for j in range(i + 1, len(a)):
        if a[i] < a[j]:
            count += 1
return count""",
        [reals(60)],
        "as a reduction",
    ),
    "the first least": (
        "a",
        """best, at = inf, -1
for i in range(len(a)):
    if a[i] < best:
        best, at = a[i], i
return best, at""",
        [np.r_[np.nan, 3.0, 0.0, np.nan, np.tile([1.0, -0.0, 0.0], 40)]],
        "as a reduction",
    ),
    "the last match": (
        "a",
        """at = -1
for i in range(len(a)):
    if a[i] == 2:
        at = i
return at""",
        [whole(90)],
        "as a reduction",
    ),
    "a running extreme": (
        "a",
        """o, peak = empty_like(a), a[0]
for i in range(len(a)):
    peak = max(peak, a[i])
    o[i] = peak
return o, peak""",
        [np.r_[-0.0, 0.0, np.nan, reals(200)]],
        "as a scan",
    ),
    "a filter": (
        "a",
        """o, k = zeros_like(a), 0
for v in a:
    if v > 0:
        o[k] = v
        k += 1
return o, k""",
        [reals(150)],
        "as a scan",
    ),
    "sums through memory": (
        "a",
        """n = len(a)
for i in range(1, n):
    a[i] += a[i - 1]""",
        [whole(150)],
        "as a scan",
    ),
    "a histogram": (
        "b",
        """counts = zeros(7, int64)
for v in b:
    counts[v - 3] += v
return counts""",
        [whole(300, high=9)],
        "as a scatter",
    ),
    "a float sum": (
        "a",
        """total = 0.0
for i in range(len(a)):
    total += a[i] * a[i]
return total""",
        [reals(300)],
        "taken in order",
    ),
    "a recurrence down rows": (
        "y",
        """n = len(y)
for t in range(1, n):
    y[t] = 0.9 * y[t - 1] + y[t]""",
        [reals(30, 45)],
        "inside each of the independent",
    ),
    "rows from data": (
        "starts, x",
        """o = empty(len(starts) - 1, int64)
for i in range(len(o)):
    o[i] = x[starts[i] : starts[i + 1]].sum()
return o""",
        [np.cumsum(whole(40, high=30)), whole(1200)],
        "independent",
    ),
    "a table": (
        "t",
        """n = len(t)
for i in range(1, n):
    for j in range(1, t.shape[1] - 1):
        t[i, j] = 0.3 * (t[i - 1, j + 1] + t[i, j - 1] + t[i - 1, j - 1])""",
        [reals(23, 31)],
        "wavefront",
    ),
    "a factorisation": (
        "a",
        """n = len(a)
for i in range(n):
    for j in range(i):
        a[i, j] -= (a[i, :j] * a[:j, j]).sum() % 7
    for j in range(i, n):
        a[i, j] -= (a[i, :i] * a[:i, j]).sum() % 5""",
        [whole(19, 19)],
        "wavefront",
    ),
}


@pytest.mark.parametrize("name", LIFTED)
def test_parallel_forms(target, name):
    parameters, body, args, expected = LIFTED[name]
    text = program(parameters, body)
    tile = ",tile=8,optional" if expected in ("wavefront", "inside each of the independent") else ""
    for form in FORMS:
        check(target, text, *args, options={"schedule": form + tile})
    assert expected in notes(target, text, *args, schedule="parallel" + tile)[3]


def test_a_wavefront_of_heavy_cells_needs_no_tiles(target):
    parameters, body, _, _ = LIFTED["a factorisation"]
    check(target, program(parameters, body), whole(100, 100), options={"schedule": "wavefront"})


IN_ORDER = {
    "a[i] = a[i - 2] * 0.5": "the load on line 3 may reach an element after the store on line 3",
    "a[i // 2] = b[i]": "the store on line 3 may reach one element in two iterations",
    "a[k[i]] += b[i]": "may reach an element",
    "a[0] = a[0] * b[i] + 1": "a number passes from each iteration to the next",
    "if b[i] > 3.9: break": "it may end early",
}


@pytest.mark.parametrize("statement", IN_ORDER)
def test_what_keeps_a_loop_in_order(target, statement):
    text = f"def f(a, b, k):\n    for i in range(2, len(a)):\n        {statement}\n    return i"
    args, schedule = [reals(80), reals(80, seed=1), whole(80)], "parallel,optional"
    check(target, text, *args, options={"schedule": schedule})
    assert IN_ORDER[statement] in notes(target, text, *args, schedule=schedule)[2]


def test_a_call_decides_what_only_it_can_tell(target):
    text = program("a, b, k", "for i in range(20):\n    a[i + k] = b[i] * 0.5 + a[i]")
    function, x = compiled(target, text, schedule="parallel,optional"), reals(60)
    windows = [(x, reals(60), 20), (x, reals(60), 3), (x, x[1:], 20), (x[1:], x, 0)]
    for args in windows:
        check(target, text, *args, options={"schedule": "parallel,optional"})
    said = ["run in parallel" in str(function.explain(*args)) for args in windows]
    assert said == [True, False, False, False]


def test_rows_that_share_memory_stay_in_order(target):
    rows = np.lib.stride_tricks.as_strided(reals(60), (20, 30), (8, 8))
    text = program("a", "for i in range(20):\n    for j in range(30):\n        a[i, j] += i")
    assert "in order" in notes(target, text, rows, schedule="parallel,optional")[2]
    check(target, text, rows, options={"schedule": "parallel,optional"})


def test_statements_get_loops_of_their_own(target):
    body = "for i in range(1, len(a)):\n    a[i] = a[i - 1] * 0.5 + 1\n    b[i] = a[i] * b[i]"
    text, args = program("a, b", body), [reals(90), reals(90, seed=1)]
    check(target, text, *args, options={"schedule": "lift,parallel"})


FAILING = {
    "o[i] = x[k[i]]": "index 77 ",
    "o[i] = x[k[i : i + 20]].sum()": "index 77 ",
    "o[i] = x[k[i] % 9]; o[i] += x[k[i + 1]]": "index 77 ",
    "o[i] = x[k[i + 50]]; o[i] += x[k[i]]": "index 77 ",
    "for j in range(20): o[i] += x[k[i + 19 - j]]": "index 77 ",
    "assert k[i] != 77, 'first'; assert k[i] != -88, 'second'": "first",
    "assert k[i] != -88, 'second'; assert k[i] != 77, 'first'": "first",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("statement", FAILING)
def test_the_error_is_that_of_the_first_failing_iteration(target, form, statement):
    k = whole(3100)
    k[1500], k[1501:] = 77, -88
    text = program("o, x, k", f"for i in range(3000):\n    {statement}")
    options = {"schedule": form}
    check_error(
        target, text, np.zeros(3000), reals(9), k, match=FAILING[statement], options=options
    )


@pytest.mark.parametrize(
    "statement",
    [
        "o[i] = t[k[i]] + a[i].sum()",
        "t[k[i]] += a[i].sum()",
        "for j in range(k[i]):\n        o[i] += a[i, j]",
    ],
)
def test_nothing_goes_on_after_a_bad_index(target, statement):
    k = np.arange(300) % 40
    k[77] = 10**12
    text = program("o, t, k, a", f"for i in range(len(a)):\n    {statement}")
    args = np.zeros(300, int), np.zeros(40, int), k, np.ones((300, 40), int)
    check_error(target, text, *args, options={"schedule": "parallel"})


def test_a_huge_range_fails_at_once(target):
    text = program("a, n", "for i in range(n):\n    a[i] = i")
    check_error(target, text, np.zeros(5000), 10**12)


@pytest.mark.parametrize("statement", ["o[i] = x[i]", "for j in range(3): o[i] += x[i + j]"])
def test_a_loop_that_is_sure_to_fail_makes_pythons_stores(target, statement):
    text = program("o, x", f"for i in range(len(o)):\n    {statement}\n    o[i] += 1")
    function, x = compiled(target, text), reals(9002)
    function(np.zeros(9000), x)
    ours, pythons = np.zeros((2, 9000))
    for run, o in [(function, ours), (reference(text), pythons)]:
        with pytest.raises(IndexError):
            run(o, x[:8000])
    assert_same(ours, pythons)


@pytest.mark.parametrize(
    "first", ["assert x[i] >= 0, 'first'", "x[i] += x[k[i : i + 2]].sum()"], ids=["check", "fault"]
)
@pytest.mark.parametrize(
    "later",
    [
        "return x[n]",
        "return 1 / (n - 10**6)",
        "return x + x[1:]",
        "if n > 5:\n    raise OverflowError('later')",
        "for i in range(n):\n    x[i] = 0",
    ],
)
def test_a_check_on_arguments_waits_for_an_earlier_loop(target, first, later):
    x, k = np.ones(5000), whole(5001)
    x[5], k[5] = -1, 77777
    text = program("x, k, n", f"for i in range(len(x)):\n    {first}\n{later}")
    check_error(target, text, x, k, 10**6, match="first|77777")
    check_error(target, text, abs(x), whole(5001), 10**6)


# Element 5 fails, and a later one would go round for ever.
ENDLESS = {
    "a check before": "assert v >= 0, 'first'\nwhile v != 1:\n    v >>= 1\no[i] = v",
    "a check inside": "while v != 1:\n    assert v >= 0, 'first'\n    v >>= 1\no[i] = v",
    "a check after": "while v != 1 and v != -1:\n    v >>= 1\nassert v >= 0, 'first'",
    "a count": "assert v >= 0, 'first'\nwhile v != 1:\n    v >>= 1\nt += int(v > 0)",
    "a scan": "assert v >= 0, 'first'\nwhile v != 1:\n    v >>= 1\nt ^= v\no[i] = t",
    "two statements": "while v > 1 or v == 0:\n    v >>= 1\no[i] = v\nassert x[i] >= 0, 'first'\n"
    "x[i] += x[i - 1] & 0",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ENDLESS)
def test_an_endless_iteration_does_not_hold_up_an_earlier_error(target, form, name):
    body = textwrap.indent("v = x[i]\n" + ENDLESS[name], "    ")
    text = program("o, x", f"t = x[0]\nfor i in range(1, len(x)):\n{body}\nreturn t")
    x, o = whole(300) + 1, np.zeros(300, int)
    options = {"schedule": form + ",optional"}
    check(target, text, o, x, options=options)
    x[5], x[6], x[200] = -1, 0, 0
    with pytest.raises(AssertionError, match="first"):
        compiled(target, text, **options)(o, x, timeout=60)


@pytest.mark.parametrize(
    ("test", "expected"),
    [("abs(z) < 2 and k < 50", "in parallel"), ("abs(z) < 2", "are independent")],
)
def test_a_check_after_a_while_is_lifted_if_that_is_sure_to_end(target, test, expected):
    body = f"""for i in range(len(c)):
    z, k = 0.0, 0
    while {test}:
        z, k = z * z + c[i], k + 1
    c[i] = t[k]"""
    text, args = program("c, t", body), [np.linspace(0.3, 2, 90), reals(60)]
    check(target, text, *args, options={"schedule": "parallel"})
    assert expected in notes(target, text, *args)[2]


@pytest.mark.parametrize("is_scan", [False, True])
@pytest.mark.parametrize("step", ["maximum(m, v)", "maximum(v, m)", "max(m, v)"])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_extreme_ends_on_the_zero_that_python_does(target, is_scan, step, sign):
    step = step if sign == 1 else step.replace("max", "min")
    body = f"m = x[0]\nfor i in range(len(x)):\n    v = x[i]\n    m = {step}"
    text = program("x, o", body + ("\n    o[i] = m" if is_scan else "") + "\nreturn m")
    assert "in parallel" in notes(target, text, reals(200), reals(200))[3]
    function, random = compiled(target, text, schedule="parallel"), np.random.default_rng(0)
    for nans in [0] * 12 + [1]:
        x = sign * random.choice([0.0, -0.0, -1, -2, -3] + [np.nan] * nans, 200)
        ours, pythons = np.zeros((2, 200))
        assert_same((function(x, ours), ours), (reference(text)(x, pythons), pythons))


def test_an_error_ends_the_call(target):
    body = "for i in range(len(x)):\n    assert x[i] >= 0\no[:] = 0"
    o = np.ones(9)
    with pytest.raises(AssertionError):
        compiled(target, program("o, x", body), schedule="parallel")(o, 5 - np.arange(99))
    assert o.all()


def test_two_factorisations_fail_in_turn(target):
    body = "for i in range(len(a)):\n    o[i] = linalg.inv(a[i]) + linalg.cholesky(b[i])"
    o, a, b = np.tile(np.eye(2), (3, 200, 1, 1))
    a[150], b[7] = 0, -1
    options = {"schedule": "parallel,optional"}
    check_error(target, program("o, a, b", body), o, a, b, match="definite", options=options)


def test_an_iteration_that_stores_nothing_undoes_nothing():
    text = """
        def f(o, m, a):
            for i in prange(len(a)):
                for j in range(a.shape[1]):
                    if m[i]:
                        o[i % 2] = o[i % 2] * 0.5 + a[i, j]
    """
    m = np.isin(np.arange(4000), [1000, 3001])
    check("cpu", text, np.zeros(2), m, random_array((4000, 40), float), names={"prange": range})


def test_a_loop_on_the_host_inside_one_of_short_steps(target):
    text = """
        def f(q, a, n):
            for i in range(n):
                a[i] = 1
                for j in range(n):
                    if i % 2 == 0:
                        if i > 1:
                            if q[j] > n:
                                raise ValueError("too large")
    """
    check(target, text, np.zeros(150, int), np.zeros((150, 150)), 150)


def test_a_count_that_overflows(target):
    text = program("a", "total = 0\nfor v in a:\n    total += int(v)\nreturn total")
    function = compiled(target, text, schedule="parallel")
    assert function(np.array([2**62, -(2**62)] * 40 + [5])) == 5
    with pytest.raises(OverflowError):
        function(np.array([2**62, 2**62, -(2**62), -(2**62)] * 20))


def test_prange_vouches_for_indices_and_frees_a_sum(target):
    body = "t = 0.0\nfor i in prange(len(k)):\n    o[k[i]] = x[i]\n    t += x[i]\nreturn t"
    text = program("o, k, x", body)
    args = [np.zeros(200), np.random.default_rng(0).permutation(200), whole(200) * 1.0]
    check(target, text, *args, names={"prange": range}, options={"schedule": "parallel"})
    assert "as a reduction" in notes(target, text, *args)[3]


def test_prange_does_not_outweigh_a_sure_dependence(target):
    text = program("a", "for i in prange(2, len(a)):\n    a[i] += a[i - 2]")
    check(
        target, text, reals(200), names={"prange": range}, options={"schedule": "parallel,optional"}
    )


def test_a_small_loop_stays_in_order(target):
    text = program("a", "for i in range(len(a)):\n    a[i] += 1")
    assert "too little work" in notes(target, text, reals(5), schedule="")[2]
    assert "in parallel" in notes(target, text, reals(5000), schedule="")[2]


@pytest.mark.parametrize("word", ["parallel", "lift", "wavefront"])
def test_a_word_that_no_loop_takes_is_an_error(target, word):
    with pytest.raises(ValueError, match=f"no loop of this program can take the schedule '{word}'"):
        compiled(target, "x + 1", schedule=word)(x=reals(5))
