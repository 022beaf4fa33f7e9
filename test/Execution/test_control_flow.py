"""Loops and branches of array functions that only the run can decide."""

import numpy as np
import pytest

from harness import check, check_error, compiled, random_array


def whole(shape, dtype=np.float64, seed=0):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


SCALARS = {
    "exits": """
        def f(x, n):
            total, last = 0, -1
            for i in range(n):
                if x[i] < -2:
                    continue
                if i > 11 and x[i] > 2:
                    break
                total += int(x[i]) * i
                last = i
            return total, last
    """,
    "early return": """
        def f(x, n):
            for i in range(n - 1, 0, -2):
                for j in range(i):
                    if x[i] + x[j] == 7:
                        return i, j
            return -1, -1
    """,
    "else": """
        def f(x, n):
            for i in range(n):
                for j in range(i):
                    if x[i] == x[j]:
                        break
                else:
                    x[-i] += 1
                    if i > 20:
                        break
            else:
                return 0
            return i
    """,
    "while": """
        def f(x, n):
            steps, t = 0, 0.0
            while n > 1:
                n = n // 2 if n % 2 == 0 else 3 * n + 1
                steps += 1
                t += 0.1 * steps
            while True:
                x[steps % len(x)] += 1
                steps -= 7
                if not 0 <= steps < 1000:
                    return t, steps
    """,
    "numbers swap": """
        def f(x, n):
            a, b, z = x[0], x[1], 1j
            for _ in range(n):
                a, b = b, (a + b) % 17
                z = z * 1j + 1
            return a, b, z
    """,
    "indices from data": """
        def f(x, n):
            at = 0
            for _ in range(n):
                at = int(x[at]) + at % 5
                x[at] += 1
            return at
    """,
    "items": """
        def f(x, n):
            for k, (a, b) in enumerate(zip(x[:n], reversed(x)), 3):
                x[k] = a - b
    """,
    "helper": """
        def bump(x, i):
            if x[i] > 0:
                return
            x[i] -= i

        def f(x, n):
            for i in range(n):
                bump(x, i)
                bump(x, i // 2)
    """,
}


@pytest.mark.parametrize("name", SCALARS)
def test_scalars(target, name):
    for n in (27, 0):
        check(target, SCALARS[name], whole(40), n)


ARRAYS = {
    "swap arguments": """
        def f(u, v, n):
            for _ in range(n):
                v[1:-1] = u[:-2] - u[2:]
                u, v = v, u
            u[0] = 9
    """,
    "rotate": """
        def f(u, v, n):
            w = np.zeros_like(u)
            for _ in range(n):
                w[:] = (u + v[::-1]) % 11
                u, v, w = v, w, u
            return u + w
    """,
    "names share an array": """
        def f(u, v, n):
            p = q = u * 2
            for k in range(n):
                p[1:] = q[:-1]
                if k % 3 == 1:
                    p = p + v
                elif k % 3 == 2:
                    q = p
            return p, q
    """,
    "views stay views": """
        def f(u, v, n):
            part = u
            for k in range(n):
                part = part[1:] if part[0] > 0 else v[k::2]
                part += 1
    """,
    "shrinks": """
        def f(u, v, n):
            while len(u) > 1 and n > 0:
                keep = u != u.max()
                u, v, n = u[keep], v[keep], n - 1
                v += u
            return v
    """,
    "first pass differs": """
        def f(u, v, n):
            total, before = 0, None
            for k in range(n + 1):
                if before is not None:
                    total = total + before
                before = u[k] * v
            return total + u
    """,
    "snapshot": """
        def f(u, v, n):
            early = u + v
            for k in range(n):
                u[k:] += v[k]
            return early - u
    """,
    "converges": """
        def f(u, v, n):
            old, new = u, u + n
            while abs(new - old).max() > 0.5:
                old, new = new, np.floor((new + v) / 2)
            return new
    """,
    "items by a run-time index": """
        def f(u, v, n):
            grids, shifts = (u, v), [3, -1, 2]
            for k in range(100 * n):
                grids[k % 2][1:] = (grids[1 - k % 2][:-1] + shifts[int(u[1]) % 3 - 2]) % 7
    """,
    "list": """
        def f(u, v, n):
            rows = [u]
            for k in range(n):
                rows.append(rows[-1] + k * v)
            return np.stack(rows)
    """,
}


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays(target, name):
    for n in (7, 8, 0):
        check(target, ARRAYS[name], whole(37), whole(37, seed=1), n)


FORMS = {
    # A path that the first iteration cannot take needs the later type.
    "None at first": """
        def f(x, a):
            last = None
            for i in range(len(x)):
                x[i] = last.sum() if i > 0 else 0
                last = a[i] * 2
    """,
    "a number at first": """
        def f(x, a):
            is_first, total = True, 0
            for row in a:
                if not is_first:
                    x[0] += total[1]
                is_first, total = False, total + row
    """,
    "unbound at first": """
        def f(x, a):
            for i in range(len(x)):
                if i == 0:
                    total = a[0]
                else:
                    total = total + a[i]
            return total
    """,
    "an inner loop that is empty at first": """
        def f(x, a):
            last = None
            for i in range(len(x)):
                for j in range(i):
                    x[j] += last
                last = a[i, 0]
    """,
    # These need every iteration to be known.
    "an axis": "def f(x, a):\n for i in range(len(x)):\n  x[i] = a.sum(i % 2)[1]",
    "a function": "def f(x, a):\n for i in range(len(x)):\n  x[i] = (np.sum, np.max)[i % 2](a)",
    "a rank": "def f(x, a):\n for i in range(len(x)):\n  x[i] = a[: i + 1].squeeze().ndim",
    "a recursion": """
        def depth(k):
            return 0 if k < 1 else 1 + depth(k - 1)

        def f(x, a):
            for i in range(len(x)):
                x[i] = depth(i)
    """,
    "an error past a break": """
        def f(x, a):
            k = 4
            while k != 9:
                if k == 1:
                    break
                k = k - 3 + 0 // (k - 1)
            return k
    """,
}


@pytest.mark.parametrize("name", FORMS)
def test_the_form_of_a_loop(name):
    check("cpu", FORMS[name], whole(7), whole((7, 5), seed=1))


KEPT = {
    "a number": "for i in range(len(x)):\n  if x[i] > 0:\n   y = i\n return y",
    "an array": "for i in range(len(x)):\n  if x[i] > 0:\n   y = x[:i] * 2\n return y",
    "past a break": "for v in x:\n  if v < 0:\n   break\n  y = v\n return y",
    "read later": "for i in range(len(x)):\n  if i == 0:\n   y = x[0]\n  x[i], y = y, x[i]",
    "by a generator": "k = 3\n for v in (k * w for w in x):\n  x[0] += v",
}


@pytest.mark.parametrize("name", KEPT)
def test_a_variable_outlasts_the_iterations_that_do_not_assign_it(target, name):
    check(target, f"def f(x):\n {KEPT[name]}", np.tile([1.0, 2, -1], 30))


def test_element_code_keeps_what_an_earlier_iteration_assigned(target):
    program = """
        @elementwise
        def f(n):
            for i in range(n):
                if i % 3 == 0:
                    last = i
            return last
    """
    check(target, program, np.arange(1, 40))


def test_the_first_pass_keeps_its_types(target):
    program = """
        def f(x):
            y, last = np.zeros(len(x)), 0.1
            for i in range(len(x)):
                y[i], last = last, x[i]
            return y, np.array([y[i] * i for i in range(len(y))])
    """
    check(target, program, whole(9, np.float32))


def test_arguments_that_overlap(target):
    x = whole(40)
    check(target, ARRAYS["swap arguments"], x[:37], x[3:], 5)


def test_slices_that_change(target):
    program = """
        def f(a):
            for i in range(len(a)):
                for j in range(i):
                    a[i, j] = (a[i, j] - a[i, :j] @ a[:j, j]) % 5
                a[i + 1 :, i + 1 :] -= np.outer(a[i + 1 :, i], a[i, i + 1 :]) % 3
                a[: i - 2, i] = a[: i - 2, i][::-1]
    """
    for a in (whole((13, 13)), whole((13, 13), np.int32).T):
        check(target, program, a)


def test_sparse_rows(target):
    program = """
        def f(starts, columns, values, x):
            y = np.empty(len(starts) - 1)
            for i in range(len(y)):
                row = columns[starts[i] : starts[i + 1]]
                y[i] = (values[starts[i] : starts[i + 1]] * x[row]).sum()
            return y
    """
    starts = np.array([0, 3, 3, 4, 30, 41], np.uint32)
    check(target, program, starts, whole(41, np.int32), whole(41), whole(9))


def test_large_statements_among_small(target):
    program = """
        def f(x, log):
            for k in range(len(log)):
                x[1:] += x[:-1] % 3
                log[k] = x.sum() + log[k - 1]
    """
    check(target, program, whole(300_000, np.int64), whole(6, np.int64))


FAILURES = {
    "for i in range(n):\n        x[2 * i] = 1": "index 10 is out of bounds for axis 0 with size 9",
    "for i in range(n):\n        x[x[:i].astype(int) + i] = 1": "out of bounds",
    "for i in range(n):\n        x[:1] = x[i:][np.array([4])]": "index 4 .* with size 4",
    "for i in range(n):\n        x = x[1:] + x[np.array([4])]": "index 4 .* with size 4",
    "for i in range(n):\n        x[0] += 1 // (5 - i)": "by zero",
    "for i in range(n):\n        x[:i] += x[i : 2 * i]": r"shapes \(5,\) \(4,\)",
    "for i in range(n):\n        assert i * x[0] < 4, 'too far'": "too far",
    "while x > 0:\n        x -= 1": r"where\(\), any\(\), all\(\)",
}


@pytest.mark.parametrize("body", FAILURES)
def test_failures(target, body):
    check_error(target, f"def f(x, n):\n    {body}", np.ones(9), 20, match=FAILURES[body])


def test_a_name_that_one_path_assigns(target):
    f = compiled(target, "def f(x):\n    if x[0] > 5:\n        y = x + 1\n    return y")
    assert f(np.full(3, 6)).tolist() == [7, 7, 7]
    with pytest.raises(NameError, match="'y' is read before"):
        f(np.zeros(3, int))


def test_shapes_are_judged_only_on_the_path_taken(target):
    program = "def f(x, y):\n    if x[0] > 0:\n        x += x * y\n    x[1] = 5"
    check(target, program, np.zeros(7), np.ones(9))
    check_error(target, program, np.ones(7), np.ones(9), match="broadcast")


def test_what_cannot_be_carried():
    grow = compiled(
        "cpu",
        """
        def f(x):
            while x.sum() < 9:
                x = np.stack([x, x])
            return x
        """,
    )
    with pytest.raises(TypeError, match="'x' is a 2-D float64 array on one path and a 3-D"):
        grow(np.ones(2))


def test_a_bound_that_would_wrap_is_still_checked(target):
    f = compiled(target, "def f(x, n):\n    for i in range(n):\n        x[4 * i] = 0")
    f(np.ones(9), 3)
    with pytest.raises(IndexError, match="index 12"):
        f(np.ones(9), 2**62 + 1)


def test_scalar_arithmetic_is_not_simplified_past_a_wrap():
    check("cpu", "(a - b) * (a - b) // 2", a=2**40 + 2**23 + 5, b=2**40 + 2**23 + 1)
    check("cpu", "a * 4 // 4, a + 1 > a", a=np.int64(2**63 - 1))


def test_the_product_of_two_counts(target):
    check(target, "np.triu(x[x != 3], 1)", x=whole(9))


def test_passes_share_memory_and_code():
    f = compiled(
        "cpu",
        """
        def f(u, n):
            for _ in range(n):
                u = np.roll(u, 1) + 1
            return u
        """,
    )
    u = np.zeros(1000)
    assert f(u, 100_000, memory_limit=4 * u.nbytes)[0] == 100_000
    assert f.explain(u, 10) == f.explain(u, 1_000_000)


@pytest.mark.parametrize("statement", ["x[0] += 1", "x = x + 1", "n += 0"])
def test_an_endless_loop_can_be_stopped(statement):
    f = compiled("cpu", f"def f(x, n):\n    while n > 0:\n        {statement}\n        n += 1")
    with pytest.raises(TimeoutError):
        f(random_array(5), 1, timeout=0.02)


def test_a_scalar_nest_is_one_kernel(target):
    program = """
        def f(a):
            for i in range(1, len(a)):
                for j in range(i):
                    a[i] += a[j] * a[i - j]
    """
    text = str(compiled(target, program).explain(np.ones(9)))
    assert "1 kernel" in text
    assert ("slow on a GPU" in text) == (target != "cpu")


@pytest.mark.parametrize("shape", [(0, 3), (2, 3), (30, 7), (5, 4, 9)])
@pytest.mark.parametrize("indices", ["np.ndindex(a.shape)", "ndindex(*a.shape)"])
def test_ndindex_counts_in_c_order(target, shape, indices):
    text = f"def f(a):\n for n, at in enumerate({indices}):\n  a[at] += n * at[-1]"
    check(target, text, random_array(shape, np.int32))


def test_ndindex_as_a_list_and_in_element_code(target):
    text = """
        @elementwise
        def g(x):
            for i, j in ndindex(2, 3):
                x = x * 3 + i - j
            return x

        def f(a):
            return g(a) + list(ndindex((2, 3)))[4][0] + len(list(ndindex()))
    """
    check(target, text, np.arange(5))
