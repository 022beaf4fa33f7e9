"""Python's itertools, cmath, operator, functools and copy modules."""

import cmath
import itertools
import math
import textwrap

import numpy as np
import pytest

import arrjit
from batches import whole_numbers
from harness import assert_same, check, check_error, compiled

IMPORTS = "import cmath, copy, functools, itertools, math, operator\nfrom itertools import *\n"
V = whole_numbers(5, np.float32)


def program(text):
    return IMPORTS + textwrap.dedent(text)


def digest(iterable):
    """A program whose results depend on each item and on their order."""
    return program(f"""
        def f(v, n):
            total, length = 0.0, 0
            for items in {iterable}:
                length += 1
                for item in items:
                    total = (total * 3 + item) % 1009
            return float64(total), length
    """)


@pytest.mark.parametrize(
    "iterable",
    [
        "product(range(n), range(2, n, 3))",
        "product((-1, 0.5, 1), range(n), v)",
        "product(range(n % 4), repeat=3)",
        "product()",
        "product(v, [])",
        "combinations(range(n), 2)",
        "combinations_with_replacement(range(n, 0, -1), 2)",
        "permutations(range(n), 2)",
        "combinations(v, 3)",
        "combinations((1, 2, 3, 4, 5, 6, 7), 4)",
        "combinations_with_replacement(v, 3)",
        "combinations(v, 6)",
        "combinations(range(n), 1)",
        "combinations(range(n), 0)",
        "permutations(v)",
        "permutations(range(3))",
        "pairwise(range(n))",
        "pairwise(v)",
        "zip(chain(range(n), (7, 8), range(3), []), count(5, 2), repeat(3))",
        "zip(chain.from_iterable([v, v[:n]]))",
        "repeat((n, 2), n - 1)",
        "enumerate(k * j for k, j in product(range(n), (1, 2)))",
    ],
)
def test_iterators(iterable):
    for n in (0, 1, 70):
        check("cpu", digest(iterable), V, n)


def test_a_product_is_a_loop_nest(target):
    text = program("""
        def f(a, out):
            for i, j in product(range(1, len(a)), range(a.shape[1] - 1)):
                out[i, j] = a[i - 1, j + 1] * j
    """)
    function = compiled(target, text)
    for shape in [(90, 71), (120, 53)]:
        a = whole_numbers(shape, np.float64)
        check(target, text, a, np.zeros(shape))
        explanation = function.explain(a, np.zeros(shape))
        assert explanation.kernels == 1 and "in order" not in explanation
    assert function.compilations == 1


@pytest.mark.parametrize(
    "iterable",
    ["ndindex(a.shape)", "product(range(len(a)), (0, 2, 1))", "(at for at, _ in ndenumerate(a))"],
)
@pytest.mark.parametrize("exit", ["continue", "break", "return total, last, -1, -1"])
def test_exits_from_a_nest(iterable, exit):
    text = program(f"""
        def f(a):
            total = 0.0
            for i, j in {iterable}:
                if i + j > 0:
                    total += last
                last = a[i, j]
                if i > 3 and last > 6:
                    {exit}
                a[i, j] = total
            else:
                total += 0.5
            return total, last, i, j
    """)
    for a in (whole_numbers((30, 20), np.float64), np.ones((30, 3))):
        check("cpu", text, a)


def test_cmath_gives_python_numbers():
    check("cpu", program("def f(v): return v * cmath.sqrt(-4), v * cmath.phase(1)"), V)


def test_pairs_of_many_bodies(target):
    text = program("""
        def f(x):
            pull = zeros_like(x)
            for i, j in combinations(range(len(x)), 2):
                pull[i] += x[j] - x[i]
                pull[j] -= x[j] * x[i]
            return pull
    """)
    check(target, text, whole_numbers(90, np.float64))


def test_in_element_code(target):
    text = program("""
        @elementwise
        def f(x):
            for a, b in product((1, 2), range(3)):
                x = x * a + b
            for a, b in combinations((x, x + 1, 3), 2):
                x = x + a * b
            return functools.reduce(operator.mul, (x, 2, 3)) + math.prod((x, 2))
    """)
    check(target, text, whole_numbers(9, np.float64))


def test_an_endless_loop_is_left_by_break():
    text = program("""
        def f(x):
            for steps in count(1):
                x = x / 2
                if x.max() < 1e-9:
                    break
            return x, steps
    """)
    check("cpu", text, abs(V))


def test_items_are_read_when_python_reads_them():
    text = program("""
        def f(v, m):
            for x, k in product(v, range(len(v))):
                v[k] += x
            for row, k in product(m, range(len(m))):
                m[k] += row
            for k, x in enumerate(chain(v, v)):
                v[(k + 1) % len(v)] += x
    """)
    check("cpu", text, V, whole_numbers((3, 4)))
    for iterable in ("pairwise(v)", "chain(zip(v, v))"):
        text = program(f"def f(v):\n    for a, b in {iterable}:\n        v[1] = a + b")
        with pytest.raises(NotImplementedError, match="make them a list"):
            compiled("cpu", text)(V.copy())


def test_a_long_list_stays_a_list():
    text = program("""
        def f(x, weights):
            for w, k in product(weights, (1, 2)):
                x = x + w * k
            return x, len(operator.add(weights, weights)), len(copy.copy(weights) + [1.0])
    """)
    check("cpu", text, V, [0.5] * 80)


def test_operators_and_folds(target):
    binary = "add sub mul matmul truediv floordiv mod pow lshift rshift and_ or_ xor"
    calls = [f"operator.{name}(a, b)" for name in f"{binary} eq ne lt le gt ge".split()]
    calls += [f"operator.{name}(a)" for name in ("pos", "neg", "invert", "abs")]
    text = program(f"""
        def f(a, b, n):
            return (
                {", ".join(calls)}, operator.not_(n), operator.getitem(a, n), operator.index(b[0]),
                functools.reduce(maximum, [a, b, -a]), functools.reduce(operator.add, (), n),
                functools.reduce(lambda total, x: total // 2 + x, a, int32(7)),
                functools.reduce(operator.mul, range(1, n)), math.prod(a.shape + (n,)),
            )
    """)
    a = whole_numbers(100, np.int32)
    check(target, text, a, abs(a[::-1]) + 1, 9)


def test_copies():
    text = program("""
        def f(a):
            items = [a, [a + 1]]
            plain, shallow, deep = copy.copy(a.T), copy.copy(items), copy.deepcopy(items)
            a += 1
            items[1][0] *= 2
            items.append(0)
            return *plain.strides, shallow[0], shallow[1][0], deep[0], deep[1][0], len(shallow)
    """)
    check("cpu", text, whole_numbers((3, 4)))
    assert_same(compiled("cpu", "copy.copy(v), copy(v)")(v=V), (V, V))
    with pytest.raises(NotImplementedError, match="twice"):
        compiled("cpu", "copy.deepcopy([v, v])[0]")(v=V)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (ValueError, OverflowError) as error:
        return OverflowError if isinstance(error, OverflowError) else ValueError


def assert_like_python(function, original, points):
    for point in points:
        actual, expected = outcome(function, *point), outcome(original, *point)
        if isinstance(expected, type) or isinstance(actual, type):
            assert actual is expected, point
        else:
            assert np.array(actual).dtype == np.array(expected).dtype
            parts = [np.array(each, complex).reshape(-1).view(float) for each in (actual, expected)]
            np.testing.assert_allclose(*parts, 1e-13, 1e-15, err_msg=str(point))


EDGES = [-math.inf, -800.0, -1.0, -0.0, 0.0, 0.3, 1.0, 2.0, 800.0, math.inf, math.nan]
COMPLEX = """sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    isnan isinf isfinite phase polar"""


@pytest.mark.parametrize("name", COMPLEX.split())
def test_cmath(name):
    function = compiled("cpu", f"def f(z): return cmath.{name}(z)")
    points = [(complex(*parts),) for parts in itertools.product(EDGES, repeat=2)]
    assert_like_python(function, getattr(cmath, name), [*points, (-4,), (np.float32(0.1),)])


@pytest.mark.parametrize(
    ("name", "edges"),
    [
        ("cmath.rect", EDGES),
        ("cmath.log", [-1.0, 1, 2.5, 1j]),
        ("cmath.isclose", [1j, 1e-10 + 1j, 1e-8 + 1j, math.inf, math.nan]),
        ("math.isclose", [0, 1.0, 1 + 1e-10, 1 + 1e-8, math.inf, math.nan]),
        ("math.comb", [-1, 0, 1, 7, 33, 66]),
    ],
)
def test_functions_of_two_numbers(name, edges):
    function = compiled("cpu", f"def f(a, b): return {name}(a, b)")
    assert_like_python(function, eval(name), itertools.product(edges, repeat=2))


def test_cmath_in_kernels(target):
    text = program("""
        def f(x, out):
            for k in range(len(x)):
                size, angle = cmath.polar(cmath.sqrt(x[k]) + 1j)
                out[k] = cmath.exp(2j * cmath.pi * k / len(x)) * cmath.rect(size, -angle)
            return cmath.infj, math.factorial(len(x) // 5)
    """)
    check(target, text, whole_numbers(100), np.zeros(100, complex), atol=1e-13)


@pytest.mark.parametrize(
    "statement",
    [
        "return cmath.sqrt(v)",
        "return cmath.rect(1j, 0)",
        "return math.isclose(1j, 0)",
        "return math.isclose(1, 1, rel_tol=-1)",
        "return math.factorial(2.0)",
        "return math.factorial(-1)",
        "return functools.reduce(operator.add, v[:0])",
        "return len(list(combinations(v, -1)))",
        "return len(list(product(3)))",
    ],
)
def test_errors(statement):
    check_error("cpu", program(f"def f(v): {statement}"), V)


def test_limits():
    for text, error in [
        ("len(list(itertools.permutations(range(12))))", arrjit.LimitError),
        ("len(list(itertools.repeat(1)))", arrjit.LimitError),
        ("math.factorial(21)", OverflowError),
        ("itertools.count(0.5)", NotImplementedError),
    ]:
        with pytest.raises(error):
            compiled("cpu", text)()


def test_a_module_s_name_may_still_be_a_variable():
    assert compiled("cpu", "operator * 2").parameters == ("operator",)
