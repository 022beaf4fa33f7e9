"""Variables that are None on some paths, and arrays whose type a loop's first turn changes."""

import textwrap

import numpy as np
import pytest

from harness import assert_same, check, check_error, compiled, random_array, reference


def program(parameters, body):
    return f"def f({parameters}):\n" + textwrap.indent(textwrap.dedent(body).strip(), "    ")


def check_calls(target, body):
    """One function takes data with many, few and no positive numbers."""
    text = program("x", body)
    function, x = compiled(target, text), random_array((200,), np.float32)
    for data in [x, -abs(x), np.where(np.arange(200) == 150, 1, -abs(x)), x]:
        assert_same(function(data.copy()), reference(text)(data.copy()))


BODIES = {
    "the best": """
        best, at = None, None
        for i, v in enumerate(x):
            if v > 0 and (best is None or v < best):
                best, at = v, i
        return (float32(-1), -1) if best is None else (best, at)""",
    "a result": """
        best = None
        for v in x:
            if v > 0:
                if best is None or v < best:
                    best = v
        return best""",
    "a loop that may not run": """
        previous, total = None, 0
        for v in x[x > 0]:
            if previous is not None:
                total += int(v > previous)
            previous = v
        return total, previous is None""",
    "two steps back": """
        a = b = None
        count = 0
        for v in x:
            if a is not None and a < b < v:
                count += 1
            a, b = b, v
        return count""",
    "equality": """
        last, runs = None, 0
        for v in x[x > 0]:
            if int(v) != last:
                runs += 1
            last = int(v)
        return runs, last == None, last in (None, 0)""",
    "set and cleared": """
        start, longest = None, 0
        for i, v in enumerate(x):
            if v > 0:
                start = i if start is None else start
            elif start is not None:
                longest, start = max(longest, i - start), None
        return longest, start or -1""",
    "an array": """
        total = None
        for row in x.reshape(-1, 2):
            if row[0] > 0:
                if total is None:
                    total = row.copy()
                else:
                    total += row
                    total[0] = total.max()
        return x[:2] if total is None else total""",
    "a view": """
        found = None
        for row in x.reshape(-1, 2):
            if row[0] > 0:
                found = row
        if found is not None:
            found *= 2
        return x""",
    "a tuple": """
        best = None
        for i, v in enumerate(x):
            if v > 0 and (not best or v > best[1]):
                best = i, v
        if best:
            i, v = best
            return i + int(v)
        return -1""",
    "a helper's result": """
        def find(values):
            for i, v in enumerate(values):
                if v > 0:
                    return i
            return None
        def otherwise(value, default):
            return default if value is None else value
        return otherwise(find(x), -1), otherwise(find(-x), -1)""",
    "a while": """
        old, new, steps = None, x.max(), 0
        while new > 0 and (old is None or abs(new - old) > 1e-3):
            old, new, steps = new, new / 2, steps + 1
        return steps, old is None""",
    "a list": """
        found = None
        for v in x:
            if v > 0:
                if found is None:
                    found = []
                found.append(v)
        return len(found) if found else -1""",
    "integers become floats": """
        u = (x[:4] * 0 + 9 * (x.max() > 0)).astype(int)
        while u.max() > 1:
            u = u / 2
        return u""",
    "a number becomes an array": """
        total = 0
        for v in x[x > 0]:
            total = total + x[:3] * v
        return total""",
    "a wider float": """
        u, count = abs(x[:3]) + 5, 0
        while x.max() > 0 and u.min() > 1:
            u, count = u * float64(0.9), count + 1
        return u, count""",
}


@pytest.mark.parametrize("name", BODIES)
def test_against_python(target, name):
    check_calls(target, BODIES[name])


@pytest.mark.parametrize(
    "use", ["best + 1", "-best", "best < 2", "best[0]", "best.real", "abs(best)"]
)
def test_using_none_is_pythons_error(target, use):
    body = f"best = None\nfor row in x:\n    if row[0] > 0:\n        best = row\nreturn {use}"
    check(target, program("x", body), np.ones((99, 2)))
    check_error(target, program("x", body), -np.ones((99, 2)), match="this is None")


def test_a_call_that_cannot_start_again(target):
    text = program("k", "k += 1\nu = k\nwhile u.max() > 1:\n    u = u / 2\nreturn u")
    check(target, text, np.arange(5))
    with pytest.raises(NotImplementedError, match="must run at least once"):
        compiled(target, text)(np.zeros(5, int))
    text = program("k", "k += 1\nreturn k[0] if k[0] > 0 else None")
    check(target, text, np.arange(5))
    with pytest.raises(NotImplementedError, match="this result is None"):
        compiled(target, text)(np.full(5, -3))
