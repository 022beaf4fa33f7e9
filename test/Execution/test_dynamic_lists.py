"""Lists whose length only the run can tell are loops, and mean what Python's do."""

import textwrap

import numpy as np
import pytest

from harness import assert_same, check, check_error, compiled, random_array, reference

# Past any limit on unrolling.
LONG = 150
PYTHONS = {each.__name__: each for each in (sum, min, max, any, all)}


def program(parameters, body):
    return f"def f({parameters}):\n" + textwrap.indent(textwrap.dedent(body).strip(), "    ")


def arguments(count=LONG):
    """Reals, integers and rows. The rows' sums are exact in any order."""
    random = np.random.default_rng(count)
    rows = random.integers(-9, 9, (count, 4)).astype(np.float32)
    return random_array((count,), np.float64), random.integers(-20, 20, count), rows


def check_at_lengths(target, body, lengths=(LONG, LONG + 37, 3)):
    text = program("x, k, a", body)
    for count in lengths:
        check(target, text, *arguments(count), names=PYTHONS)


EXPRESSIONS = [
    "array([v * 2 for v in x])",
    "array([i * i for i in range(len(x))])",
    "array([float(v) for v in k]) + x",
    "array([u - v for u, v in zip(x, x[1:])])",
    "array([i * v for i, v in enumerate(reversed(k))])",
    "array([a[k == c].sum() for c in range(-20, 80)])",
    "array([x[i : i + 3].max() for i in range(len(x) - 2)])",
    "array([x[i : i + 3] for i in range(len(x) - 2)])",
    "array([row * 2 for row in a])",
    "array([(i, v) for i, v in enumerate(x)])",
    "array([[v, -v, 1] for v in k])",
    "array([[u * v for u in k] for v in x])",
    "array([u * v for u in k for v in k[:20]])",
    "array([j for i in range(len(x)) for j in range(i) if (i + j) % 7 == 1])",
    "array([v for v in x if v > 0])",
    "array([i for i, v in enumerate(k) if v > 0 if i % 2])",
    "array([i for i, v in enumerate(k) if v > 99])",
    "array([row for row in a if row[0] > 99])",
    "array([v for v in (x[0], x[1], x[2]) if v > 0])",
    "array([v if v > 0 else 0 for v in x])",
    "array([v if v > 99 else 0 for v in x])",
    "array([r[0] if r[0] > -99 else 0.5 for r in a])",
    "array([r[0] if r[0] > 0 else 0.1 for r in a])",
    "array([v > 0 for v in x])",
    "array([v * 1j for v in x])",
    "array([i for i in range(len(x))], float32)",
    "array([i + j for i, j in ndindex(a.shape)])",
    "array(list(range(len(x))))",
    "array(list(zip(x, k)))",
    "array(list(v + 1 for v in k))",
    "x[[i for i, v in enumerate(k) if v > 5]]",
    "a[[i for i, v in enumerate(k) if v > 99], 1]",
    "x * [i % 3 for i in range(len(x))]",
    "np.mean([v for v in k])",
    "np.max([row * 2 for row in a], axis=0)",
    "np.sort([v for v in k if v % 2])",
    "len([v for v in x if v > 0])",
    "[v + 1 for v in k][-1]",
    "array([v + 1 for v in k][1:-1:2])",
    "array([0] + [int(v) for v in k] + [v for v in k if v > 0])",
    "(3 in [v for v in k], 99 in [v for v in k], 1 not in [v for v in k if v > 99])",
    "sum(v * v for v in x)",
    "sum(1 for v in x if v > 0)",
    "sum((row for row in a), a[0])",
    "sum(row * v for row, v in zip(a, k) if v > -99)",
    "sum(u * v for u in x for v in x[:20])",
    "sum(sum(u * v for u in x) for v in k)",
    "sum([v for v in x])",
    "sum(range(len(x)))",
    "sum(u for u in (v + 1 for v in k if v > 0))",
    "(max(abs(v) for v in x), min([i - v for i, v in enumerate(k)]))",
    "(any(v > 0 for v in x), any(v > 99 for v in x), all([v > -99 for v in k]), all(v for v in k))",
    "any(i == 1 or x[1000 * i] > 99 for i in range(len(x)))",
    # Items that differ in length, or might.
    "concatenate([x[i : i + 4] * 2 for i in range(0, len(x), 4)])",
    "hstack([x[k == c] for c in range(-20, 80)])",
    "vstack([a[k == c] for c in k])",
    "concatenate([a[:i] for i in range(len(a))], axis=None)",
    "array([sum(p) for p in [k[:i] for i in range(1, len(k))]])",
    "concatenate([k[:2]] + [k[k == c] for c in k] + [k])",
    "array([k[k == c][:1] for c in k])",
    "column_stack([x[k > -99] * c for c in k])",
    "array([len(p) for p in [[v for v in k if v > c] for c in k]])",
    "array([[v + c for v in k if v > -99] for c in k])",
    # Python's numbers take the type of what they meet.
    "a[0] * [float(v) for v in k][1]",
    "a[0] * [v * 1.0 for v in k][1]",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_comprehensions(target, expression):
    check_at_lengths(target, f"return {expression}")


@pytest.mark.parametrize(
    "item", ["r[0]", "r", "r.reshape(2, 2)", "outer(r, r[:3]).reshape(2, 2, 3)"]
)
def test_joins(target, item):
    joins = ["stack(s)", "stack(s, -1)", "vstack(s)", "hstack(s)", "column_stack(s)", "dstack(s)"]
    joins += ["concatenate(s, axis=None)", "hstack(s, dtype=float64)"]
    if item != "r[0]":
        joins += ["concatenate(s)", "concatenate(s, axis=-1)"]
    check_at_lengths(target, f"s = [{item} for r in a]\nreturn {', '.join(joins)}", [LONG])


STATEMENTS = {
    "a history": """
        xs = [a[0]]
        for r in a:
            xs.append(xs[-1] * 0.5 + r)
        return array(xs), xs[0], len(xs)""",
    "two steps back": """
        f = [0, 1]
        for i in range(len(x)):
            f.append((f[-1] + f[-2]) % 1000)
        return array(f), f[-1]""",
    "a Python number, and then NumPy's": """
        ys = [0]
        for r in a:
            ys.append(ys[-1] + r[0])
        return array(ys), ys[0] * a[0], ys[-1] * a[0]""",
    "integers, and then floats": """
        u = k[:2]
        path = [u]
        for i in range(len(x)):
            u = u * 0.5 + x[i]
            path.append(u)
        return array(path)""",
    "a while": """
        n, seen = len(x), []
        while n != 1:
            seen.append(n)
            n = 3 * n + 1 if n % 2 else n // 2
        return array(seen), max(seen)""",
    "to a tolerance": """
        u, errors, states = a[0] + 20, [], []
        while abs(u).max() > 1e-3:
            u = u * 0.75
            errors.append(abs(u).max())
            states.append(u)
        return array(errors), vstack(states)""",
    "two lists": """
        low, high = [], []
        for i, v in enumerate(x):
            if v < 0:
                low.append(v)
            elif k[i] > 0:
                high.append((i, v))
                high.append((i, -v))
        return array(low), len(high), array(high)""",
    "a break and a continue": """
        out = []
        for i in range(10**12):
            if i % 3 == 0:
                continue
            out.append(i)
            if len(out) == len(x):
                break
        return array(out)""",
    "rows": """
        rows = []
        for v in k:
            row = []
            for u in x:
                row.append(u + v)
            rows.append(row)
        return array(rows), rows[1][-1]""",
    "a row that is filled first": """
        rows = []
        for v in k:
            row = zeros(30)
            for j in range(30):
                row[j] = v + j
            rows.append(row)
        return stack(rows)""",
    "copies of what changes": """
        u, frames = a[0].copy(), []
        for i, r in enumerate(a):
            u += r
            if i % 10 == 0:
                frames.append(u.copy())
        return array(frames)""",
    "a list for each iteration": """
        o = zeros(len(x))
        for i in range(len(x)):
            near = [v for v in x if abs(v - x[i]) < 0.5]
            o[i] = max(near) + len(near)
        return o""",
    "a for in a while": """
        out, n = [], len(x)
        while n > 0:
            for j in range(n):
                out.append(j)
            n //= 2
        return array(out)""",
    "a while in a for": """
        bits = []
        for v in abs(k):
            while v > 0:
                bits.append(v & 1)
                v >>= 1
        return array(bits)""",
    "extending": """
        out = [1.5]
        for r in a:
            out.extend(r)
            out += [r[0], 2]
        out += (v for v in x)
        out.extend(out)
        return array(out)""",
    "rebinding": """
        out = []
        for v in k:
            out = out + [v]
        return array(out)""",
    "other names": """
        def put(where, v):
            if v > 0:
                where.append(v)
        out = []
        same, both, add = out, (out, 1), out.append
        for v in x:
            put(same, v)
            both[0].append(1.0)
            add(-v)
        return array(out)""",
    "a copy": """
        out = [v for v in k]
        others = list(out), out[:], out.copy()
        for other in others:
            other[0] = 77
            other.append(5)
        return array(out), array(others)""",
    "runs": """
        sums, run = [], []
        for v in k:
            run.append(v)
            if v > 10:
                sums.append(sum(run))
                run = []
        return array(sums, int), len(run)""",
    "a frontier": """
        seen, front, levels = zeros(len(k), bool), [0], 0
        while front:
            following = []
            for i in front:
                for j in ((2 * i + 1) % len(k), (3 * i + 2) % len(k)):
                    if not seen[j]:
                        seen[j] = True
                        following.append(j)
            front, levels = following, levels + 1
        return seen, levels""",
    "two lists that take turns": """
        this, that = [v for v in k], []
        for step in range(len(k) // 10):
            for v in this:
                if v > step:
                    that.append(v + 1)
            this, that = that, []
        return array(this, int)""",
    "a stack": """
        stack, spans = [], []
        for i in range(len(x)):
            while stack and x[stack[-1]] <= x[i]:
                stack.pop()
            spans.append(i - stack[-1] if stack else i + 1)
            stack.append(i)
        return array(spans), stack.pop()""",
    "distinct items": """
        seen = []
        for v in k:
            if v not in seen:
                seen.append(v)
        return array(seen)""",
    "stores": """
        best = [0] * 41
        for i, v in enumerate(k):
            best[v] = max(best[v], i)
        return array(best)""",
    "going through it": """
        pairs, total = [(i, r) for i, r in enumerate(a) if r[0] > -9], a[0]
        for i, r in reversed(pairs):
            total = total + r * i
        for v in (v for v in k if v > 0):
            total = total - int(v)
        return total""",
    "a generator sees what its loop does": """
        best, seen = -99, []
        for v in (u for u in k if u > best):
            best = v
            seen.append(v)
        for v in (u + 1 for u in (w for w in k if w % 2) if u + 1 not in seen if u):
            seen.append(v)
            if len(seen) > 12:
                break
        return array(seen)""",
    "returned from a branch": """
        def positive(values):
            if values[0] > 99:
                return [values[0]]
            return [v for v in values if v > 0]
        return array(positive(x)), array(positive(x + 500))""",
    "neighbours": """
        near = []
        for v in k:
            near.append([j for j in range(len(k)) if k[j] == v + 1])
        total = 0
        for i, row in enumerate(near):
            for j in row:
                total += i * j
        return total, len(near[-1])""",
    "pieces": """
        pieces, i = [x[:1]], 0
        while i < len(x):
            pieces.append(x[i : i + abs(k[i])])
            i += abs(k[i]) + 1
        return concatenate(pieces), pieces[-1], len(pieces)""",
    "many strips": """
        def until(n):
            out = []
            while True:
                out.append(len(out) ^ 5)
                if len(out) == n:
                    return array(out)
        others, i = [], 0
        while i < 4096:
            i += 1
            if i % 3 == 0:
                continue
            others.append(i)
        else:
            others.append(-1)
        return until(4096), until(40 * len(x)), array(others)""",
    "few of very many": """
        out = []
        for i in range(10**9):
            if i % 1000 == 0:
                out.append(i)
            if i > 100 * len(x):
                break
        return array(out), i""",
    "under a branch": """
        out = [x[0]]
        if x[1] > 0:
            out.append(x[1])
        if x[1] <= 0:
            out.append(x[2])
        return array(out)""",
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_appends(target, name):
    check_at_lengths(target, STATEMENTS[name])


@pytest.mark.targets("cpu")
def test_one_variant_serves_every_length(target):
    function = compiled(target, program("x", "return array([v * 2 for v in x])"))
    for count in range(20, 30):
        assert_same(function(np.arange(count)), np.arange(count) * 2)
    assert function.compilations == 1


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("array([v * 2 for v in x])", "run in parallel"),
        ("array([[u * v for u in k] for v in x])", "run in parallel"),
        ("array([a[k == c].sum() for c in range(100)])", "run in parallel|are independent"),
        ("array([v for v in x if v > 0])", "as a scan"),
        ("sum(v & 3 for v in k)", "as a reduction"),
    ],
)
def test_they_run_in_parallel(target, expression, expected):
    function = compiled(target, program("x, k, a", f"return {expression}"))
    explanation = str(function.explain(*arguments(5000)))
    assert any(each in explanation for each in expected.split("|"))
    assert "in order:" not in explanation


def test_a_filter_of_more_than_memory_could_hold():
    function = compiled("cpu", program("n", "return array([i for i in range(n) if i % 9**8 == 7])"))
    assert_same(function(2 * 10**8 + 1), np.arange(7, 2 * 10**8, 9**8))


def test_a_while_that_appends_is_native_code():
    function = compiled("cpu", program("x, k, a", STATEMENTS["a while"]))
    assert "native loop" in str(function.explain(*arguments()))


def test_a_call_finds_whether_a_list_is_empty(target):
    text = program("a", "return array([row for row in a if row[0] > 0])")
    function = compiled(target, text)
    for sign in [1, -1, -1, 1]:
        a = sign * np.ones((LONG, 2), np.int16)
        assert_same(function(a), reference(text)(a))


def test_an_empty_list_in_a_call_that_cannot_start_again(target):
    text = program("k", "k += 1\nreturn array([v for v in k if v > 0])")
    check(target, text, np.arange(LONG))
    with pytest.raises(NotImplementedError, match="this list is empty"):
        compiled(target, text)(np.full(LONG, -5))


@pytest.mark.parametrize(
    "expression",
    [
        "[v for v in x][len(x)]",
        "[v for v in x if v > 99][-1]",
        "[v for v in x if v > 99].pop()",
        "max([v for v in x if v > 99])",
        "stack([r for r in a if r[0] > 99])",
        "concatenate([v for v in x])",
        "array([x[:i] for i in range(len(x))])",
        "array([i * 2 for i in range(len(x))], uint8)",
        "array([1 / (i - 100) for i in range(len(x))])",
    ],
)
def test_errors(target, expression):
    check_error(target, program("x, k, a", f"return {expression}"), *arguments())


# What columns cannot hold is unrolled if it is short, and otherwise refused.
UNROLLED = {
    "out = []\nu = a[0].copy()\nfor r in a:\n    u += r\n    out.append(u)": "a store into",
    "out = []\nfor r in a:\n    u = r * 2\n    out.append(u)\n    u[0] = 0": "a store into",
    "out = [r for r in a]\na[0] = 7": "a store into an array",
    "out = [r * 2 for r in a]\nout[1][0] = 7": "a store into an array",
    "out = [r * 2 for r in a]\nfor r in out:\n    r += 1": "a store into an array",
    "out, u = [], a[0] * 1\nfor r in a:\n    u[0] = 5\n    u = u + r\n    out.append(u)": "store",
    "out, p = [], [0, 0]\nfor v in k:\n    out.append(p)\np[0] = 1": "a change of a list",
    "out = [[v, v] for v in k]\nout[0][0] = 1": "a change of a list",
    "out = hstack([a[:, :i] for i in range(len(x))])": "only in their first extent",
    "out = [a[0]]\nfor v in x:\n    out.append(v)\nout = out[1:]": "cannot hold both",
    "out = [x[0]]\nfor v in x:\n    out.append(None)\nout = len(out)": "cannot hold None",
}


@pytest.mark.parametrize("body", UNROLLED)
def test_what_needs_a_known_length(target, body):
    text = program("x, k, a", body + "\nreturn array(out)")
    check(target, text, *arguments(6))
    with pytest.raises(TypeError, match=UNROLLED[body]):
        compiled(target, text)(*arguments())


def test_a_store_through_an_overlapping_argument(target):
    text = program("a, b", "out = [r for r in a]\nb[0] = 7\nreturn array(out)")
    function, a = compiled(target, text), arguments()[2]
    assert_same(function(a, a.copy()), a)
    with pytest.raises(TypeError, match="a store into an array"):
        function(a, a[1:])


def test_a_change_through_a_name_that_may_be_another(target):
    body = """
        one, other = [v for v in x], [v for v in x]
        either = one if x[0] > 0 else other
        either.append(1.0)
        return len(one)"""
    with pytest.raises(TypeError, match="under another name"):
        compiled(target, program("x", body))(arguments()[0])


def test_a_list_that_grows_while_it_is_read(target):
    body = "out = [v for v in k]\nfor v in out:\n    if v > 99:\n        out.append(v)\nreturn 0"
    with pytest.raises(NotImplementedError, match="cannot grow while"):
        compiled(target, program("k", body))(arguments()[1])
