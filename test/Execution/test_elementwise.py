"""`@elementwise` functions against Python, which runs them on one NumPy scalar at a time."""

import textwrap

import numpy as np
import pytest

from batches import except_opencl, whole_numbers
from harness import assert_same, check, compiled, random_array

COUNTS = np.arange(-3, 64, dtype=np.int32)
REALS = random_array(len(COUNTS))

BODIES = {
    "elif": """
        if n > 40:
            y = x
        elif n > 20:
            y = -x
        elif n % 2:
            return 0.5
        else:
            y = 2
        return y""",
    "while": """
        steps = 0
        while n > 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        return steps""",
    "break and continue": """
        total = 0.0
        for i in range(n):
            if i % 3 == 0:
                continue
            total += x
            if total > 20:
                break
            total += x * x
        return total""",
    "return from nested loops": """
        for i in range(2, n):
            for j in range(i, n):
                if i * j == n:
                    return i, j
                if i * j > n:
                    break
        return 0, -1""",
    "endless loop": """
        k = 1
        while True:
            k *= 2
            if k < 8:
                continue
            if k > n:
                return k""",
    "steps": """
        digest = 0
        for i in range(n, -5, -3):
            digest = (digest * 7 + i) % 1009
        for i in range(20, n, 2 if n > 20 else -4):
            digest += i
        for i in reversed(range(30)):
            digest ^= i * (i < n).item()
        return digest""",
    "unrolled exits": """
        last = -1
        for i in range(6):
            if i == n:
                return 100
            if i * 9 == n:
                continue
            last = i
            if i * 10 > n:
                break
        return last * 10 + i""",
    "short circuits": """
        k = int(n)
        return k != 0 and 100 // k > 3, n > 50 or x > 0, 0 < n <= 9 < x + 9, not n, n and n + 1""",
    "tuples": """
        a, b = 0, 1
        for _ in range(n):
            a, b = b, a + b
        pair = (a, x) if x > 0 else (b, -x)
        first, *rest = pair
        return first, rest[0], (1.5, x, 4)[n % 3], n in (1, 5, 8)""",
    "promotion": """
        y = n
        if x > 0:
            y = x
        z = 1
        for _ in range(n % 3):
            z = z * x
        return y, z, int8(n) if x > 1 else uint8(n % 9)""",
    "built-ins": """
        return min(x, 1, n), max(x, 0.5), abs(n - 9), int(x), float(n) / 3, round(x), bool(n)""",
    "math": """
        y = float(x)
        return math.floor(y), math.ceil(y), math.copysign(n, y), math.gcd(n, 12), math.isnan(y)""",
    "local arrays": """
        counts = zeros(5, int32)
        for i in range(n):
            counts[i * i % 5] += 1
        m = array([[x, 1], [2, -x]], float32)
        m[n % 2, 0] = 7
        m[:, 1] *= 2
        return counts[n % 5], counts[1:].sum(), counts.max(), m[1, 0], m[-(n % 2)][1], len(m)""",
    "local lists": """
        best = [x, -x, x * x]
        for i in range(3):
            for j in range(2 - i):
                if best[j] > best[j + 1]:
                    best[j], best[j + 1] = best[j + 1], best[j]
        best[n % 3] = 0
        return best[0], best[1], best[2], max([k * v for k, v in enumerate(best)])""",
    "helpers": """
        def twice(f, value):
            return f(f(value))
        return twice(lambda v: v * x if v < 2 else v - 1, x)""",
}


def function_of(body):
    return "@elementwise\ndef f(n, x):" + textwrap.indent(textwrap.dedent(body), "    ")


@pytest.mark.parametrize("name", BODIES)
def test_control_flow(target, name):
    check(target, function_of(BODIES[name]), COUNTS, REALS, names={"round": round, "max": max})


def test_calls_broadcast_and_take_keywords(target):
    text = """
        LIMIT = 3

        @elementwise
        def bounded(v, limit=LIMIT):
            if v > limit:
                return limit
            return v

        @elementwise
        def f(a, b, scale, flip):
            if flip:
                a, b = b, a
            return bounded(a * scale) - bounded(b)
    """
    a, b = random_array((7, 1)), random_array(9, seed=1)
    for flip in (False, True):
        check(target, text, a, b, 1.5, flip)
    assert compiled(target, text)(a=np.float32(9), b=np.float32(1), scale=2, flip=False) == 2


def test_math_gives_python_floats(target):
    text = (
        "@elementwise\ndef f(n, x): return math.sqrt(abs(x)), math.sqrt(abs(n)), math.log(8, 2) * x"
    )
    check(target, text, COUNTS, REALS, ulps=3)


def test_a_local_array_as_the_result_adds_axes(target):
    text = function_of("\nm = array([[1, x], [x, 2]], float32)\nreturn m @ array([x, 1], float32)")
    assert_same(compiled(target, text)(COUNTS, REALS), np.stack([2 * REALS, REALS * REALS + 2], 1))


def test_whole_arrays_are_read_by_index(target):
    text = """
        WEIGHTS = array([1, 2, 1], float32)

        @elementwise
        def f(i, table: float32[:, :], points: float32[:, 3]):
            total = table[i, -1] + (points[i] * WEIGHTS).sum() + WEIGHTS[i % 3]
            for value in table[i]:
                total += value
            if i + 1 < len(table):
                total += table[i + 1][table.shape[1] // 2]
            return total
    """
    table, points = whole_numbers((9, 21)), whole_numbers((9, 3), seed=1)
    i = np.arange(-9, 9)
    expected = table[i, -1] + points[i] @ np.float32([1, 2, 1]) + np.float32([1, 2, 1])[i % 3]
    expected += table[i].sum(1) + np.where(i < 8, table[(i + 1) % 9, 10], 0)
    assert_same(compiled(target, text)(i, table, points), expected)


def test_whole_arrays_are_stored_into(target):
    text = """
        @elementwise
        def spread(i, value, out: array, pairs: array):
            if value > 0:
                out[2 * i] += value
            pairs[i] = (value, i)

        def f(x, out):
            pairs = zeros((len(x), 2), int16)
            spread(arange(len(x)), x, out, pairs)
            return pairs
    """
    x, out = whole_numbers(50), whole_numbers(100, np.float64, seed=1)
    expected = out.copy()
    expected[::2] += np.maximum(x, 0)
    assert_same(compiled(target, text)(x, out), np.column_stack([x, range(50)]).astype(np.int16))
    assert_same(out, expected)


def test_errors_are_raised_only_where_they_are_reached(target):
    text = """
        @elementwise
        def f(i, k, table: int64[:]):
            assert i != 7, "no {sevens}"
            if i == 8:
                return 10 // k
            if i == 9:
                return zeros(2, int64)[i]
            return table[i]
    """
    function, table = compiled(target, text), np.arange(5)
    for i, kind, message in [
        (5, IndexError, "index 5 is out of bounds for axis 0 with size 5"),
        (-6, IndexError, "index -6 is out of bounds"),
        (7, AssertionError, "no {sevens}"),
        (8, ZeroDivisionError, "by zero"),
        (9, IndexError, "index 9 is out of bounds for axis 0 with size 2"),
    ]:
        with pytest.raises(kind, match=message):
            function(np.array([0, i, 1]), 0, table)
    assert_same(function(np.array([4, -5, 1]), 0, table), np.array([4, 0, 1]))


@except_opencl
def test_annotations_convert_each_element(target):
    text = "@elementwise\ndef f(n: float32, x) -> int16:\n    return n / 2 + x"
    expected = (COUNTS.astype(np.float32) / 2 + REALS).astype(np.int16)
    assert_same(compiled(target, text)(COUNTS, REALS), expected)


@except_opencl
def test_a_deep_nest_of_loops_compiles(target):
    loops = "".join(f"\n{'    ' * depth}for i{depth} in range(n % 2 + 1):" for depth in range(12))
    body = f"\ntotal = 0{loops}\n{'    ' * 12}total += x\nreturn total"
    check(target, function_of(body), COUNTS[:4], REALS[:4])
