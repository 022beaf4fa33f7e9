"""Loops that become one kernel: in parallel, resident in a GPU's group, or on a GPU's host."""

import numpy as np
import pytest

import arrjit
from harness import assert_same, check, check_error, compiled, on_gpus, random_array, reference

GPUS = pytest.mark.targets("cuda", "opencl")
PARALLEL = {"schedule": "parallel,nolift"}


def whole(shape, seed=0):
    """Floats whose sums are exact in any order."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(float)


def explained(target, text, *args, **options):
    return str(compiled(target, text, **options).explain(*args))


# ---- Parallel loops

RAGGED = """
    def f(starts, items, price):
        out = np.empty(len(starts) - 1)
        for p in range(len(out)):
            out[p] = price[items[starts[p] : starts[p + 1]]].sum()
        return out
"""


def baskets(count):
    rng = np.random.default_rng(1)
    starts = np.append(0, np.cumsum(rng.integers(0, 70, count)))
    return starts, rng.integers(0, 99, starts[-1]), whole(99)


INDEPENDENT = {
    "triangle": """
        for p in range(len(a)):
            out[p, : p + 1] = a[: p + 1] @ a[p]
    """,
    "temporary": """
        for p in range(len(a)):
            row = np.cumsum(a[p, p:])
            out[p, p:] = row[::-1] - row
    """,
    "zeroed": """
        for p in range(len(a)):
            out[p, abs(a[p, p:]).astype(int)] = a[p, p:]
    """,
    "mask": """
        for p in range(len(a)):
            chosen = a[p][a[p] > 0]
            out[p, : len(chosen)] = chosen
    """,
    "branches": """
        for p in range(len(a)):
            if a[p, 0] > 0:
                out[p] = a[p] - a[p].max()
            elif a[p, 1] > 0:
                out[p, ::2] = 7
    """,
    "scalars": """
        for p in range(len(a)):
            n = int(abs(a[p, 0])) + p + 1
            while n != 1:
                n = n // 2 if n % 2 == 0 else 3 * n + 1
                out[p, 0] += 1
    """,
    "new arrays": """
        for p in range(len(a)):
            row = a[p]
            for _ in range(p % 7 + 17):
                row = np.roll(row, 1) + a[p]
            out[p] = row
    """,
    "inside a loop": """
        for t in range(1, len(a)):
            for p in range(t):
                out[t, p] = (a[p, :t] * a[t, :t]).sum() + out[t - 1, p] + out[t - 1, t - 1 - p]
    """,
    "nested": """
        for p in range(len(a)):
            for q in range(3, len(a), 2):
                out[p, q] = a[p, : int(abs(a[q, p]))].sum()
    """,
}


def around(body):
    lines = [line[4:] for line in body.strip("\n").rstrip().splitlines()]
    return "\n".join(["def f(a):", "    out = np.zeros_like(a)", *lines, "    return out"])


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_iterations(target, name):
    text, a = around(INDEPENDENT[name]), whole((70, 70))
    f = compiled(target, text, **PARALLEL)
    assert_same(f(a), reference(text)(a))
    assert "run in parallel" in str(f.explain(a))


@pytest.mark.parametrize("count", [0, 1, 3000])
def test_ragged_rows(target, count):
    check(target, RAGGED, *baskets(count), options={"schedule": "parallel,nolift,optional"})


@GPUS
def test_more_iterations_than_groups(target):
    arguments = baskets(40_000)
    f, expected = compiled(target, RAGGED, **PARALLEL), reference(RAGGED)(*arguments)
    assert_same(f(*arguments), expected)
    assert_same(f(*arguments, grid=3), expected)


def test_the_first_iteration_to_fault_gives_the_error(target):
    starts, items, price = baskets(3000)
    for basket in range(700, 3000, 13):
        items[starts[basket]] = 1000 + basket
    check_error(target, RAGGED, starts, items, price, options=PARALLEL, match="index 1700 .* 99")


FAILING = """
    def f(a, at):
        out = np.zeros((len(at) // 700 + 2, len(at)))
        for t in range({}):
            for p in range(len(at)):
                assert at[p] != -50, "fifty"
                last = out[t, len(at) - 1 - p]
                out[t + 1, p] = a[p:][at[p] * t] + a[p:][at[p : p + 3] // 99].sum() + last
        return out
"""


@pytest.mark.parametrize("steps", ["1, 2", "len(at) // 700 + 1"])
def test_checks_and_faults_are_ranked_together(target, steps):
    text, a = FAILING.format(steps), whole(2000)
    at = np.zeros(1500, int)
    at[900:] = 1200
    check_error(target, text, a, at, options=PARALLEL, match="index 1200 .* size 1100")
    at[402] = 99 * 5000
    check_error(target, text, a, at, options=PARALLEL, match="index 5000 .* size 1600")
    at[77] = -50
    check_error(target, text, a, at, options=PARALLEL, match="fifty")


ENDLESS = """
    def f(a):
        for p in range(len(a)):
            assert a[p, 0] >= 0, "negative"
            while a[p, 0] > 0:
                a[p, 1:] += 1
"""


def test_a_parallel_loop_can_be_stopped(target):
    f = compiled(target, ENDLESS, **PARALLEL)
    f(np.zeros((4, 9)))
    with pytest.raises(TimeoutError):
        f(np.ones((4, 9)), timeout=0.05)


def test_an_error_ends_the_iterations_after_it(target):
    a = np.ones((4, 9))
    a[:2, 0] = 0, -1
    check_error(target, ENDLESS, a, options=PARALLEL, match="negative")


def test_large_statements_of_a_parallel_loop_can_be_stopped():
    text = """
        def f(out, n):
            for p in range(len(out)):
                out[p] = np.sin(np.arange(n) + p + np.arange(20)[:, None]).sum(1)
    """
    with pytest.raises(TimeoutError):
        compiled("cpu", text, **PARALLEL)(np.zeros((40, 20)), 10**11, timeout=0.3)


def test_sums_do_not_depend_on_the_threads():
    starts, items, _ = baskets(3000)
    f, price = compiled("cpu", RAGGED, **PARALLEL), random_array(99)
    serial = compiled("cpu", RAGGED, schedule="noparallel")
    assert_same(f(starts, items, price), serial(starts, items, price))


# ---- Loops in order

STEPS = {
    "tolerance": """
        while True:
            new = (a[:-2, 1:-1] + a[2:, 1:-1] + out[1:-1, :-2]) // 4
            change = abs(new - out[1:-1, 1:-1]).max()
            out[1:-1, 1:-1] = new
            if change == 0:
                break
    """,
    "substitution": """
        for k in range(len(a) - 1, -1, -1):
            out[0, k] = (a[k, k] - (a[k, k + 1 :] * out[0, k + 1 :]).sum()) % 17
    """,
    "rows and columns": """
        for k in range(len(a)):
            out[k] = (out.sum(0) + out.max(1) + np.cumsum(a[k]) + a[:, k].argmax()) % 11
    """,
    "swap": """
        v = a.copy()
        for _ in range(len(a) + 1):
            out[1:] = (v[:-1] + v[1:]) % 13
            out, v = v, out
        out[0] += v[1]
    """,
    "new arrays": """
        before = a
        for _ in range(len(a)):
            before, out = out, (np.roll(out, 1) + before + 1) % 19
        out = out - before
    """,
    "a new array on one path": """
        for k in range(len(a)):
            if a[k, 0] > 0:
                out = (out.T + a) % 7
    """,
    "zeroed": """
        for k in range(len(a)):
            out[k, (a[k, k:] + out[k - 1, k:]).astype(int) % 9] = a[k, k:]
    """,
    "a counter that outlasts it": """
        t = 0
        for k in range(len(a)):
            out[k] += out[k - 1] + t
            t += k * k % 5
        out += t
    """,
}


@pytest.mark.parametrize("name", STEPS)
def test_steps_in_one_kernel(target, name):
    text, a = around(STEPS[name]), whole((37, 37))
    f = compiled(target, text, schedule="noparallel" + ("" if target == "cpu" else ",resident"))
    assert_same(f(a), reference(text)(a))
    assert ("native loop" if target == "cpu" else "resident loop") in str(f.explain(a))


@GPUS
@pytest.mark.parametrize("name", ["tolerance", "swap", "new arrays", "zeroed"])
@pytest.mark.parametrize("schedule", ["resident,threads=1", "host"])
def test_steps_on_one_thread_and_on_the_host(target, name, schedule):
    check(target, around(STEPS[name]), whole((11, 11)), options={"schedule": schedule})


def test_a_long_scan_starts_afresh_in_each_iteration():
    text = """
        def f(x, n):
            for k in range(n):
                x[k:] = np.cumsum(x[k:]) % 7
                x[0] += 1
    """
    check("cpu", text, np.arange(100_000), 20)
    assert "native loop" in explained("cpu", text, np.arange(100_000), 20)


def test_only_the_side_that_is_taken_can_fail():
    text = """
        def f(steps, start):
            x = start + int(steps[0])
            for step in steps:
                x = x * 4 if step else x - 1
            return x
    """
    steps = np.zeros(99, np.uint8)
    check("cpu", text, steps, 2**62)
    steps[50] = 1
    check("cpu", text, steps, -(2**60))
    with pytest.raises(OverflowError):
        compiled("cpu", text)(steps, 2**62)


LONG = """
    def f(u, n):
        v, count = u + 1, 0
        for i in range(3):
            first = u[i]
            if i != 1:
                k = 0
                while k < n:
                    v[1:] = (u[:-1] + u[1:] + first + k) % 101
                    u, v, k = v, u, k + 1
                count += k
            else:
                for _ in range(n):
                    u[:] = (u[::-1] + 1) % 103
            u[i] += first
        return u + v, count
"""


@GPUS
@pytest.mark.parametrize("threads", [1, 32])
def test_a_resident_loop_goes_on_in_the_next_launch(target, threads):
    check(target, LONG, np.arange(9), 9000, options={"schedule": f"resident,threads={threads}"})


@pytest.mark.parametrize("schedule", on_gpus("resident", "host"))
@pytest.mark.parametrize("loop", ["while x[0] > 0", "for _ in range(10**15)"])
def test_a_loop_on_a_gpu_can_be_stopped(target, schedule, loop):
    f = compiled(target, f"def f(x):\n {loop}:\n  x[1:] += x[:-1] % 3", schedule=schedule)
    with pytest.raises(TimeoutError):
        f(np.ones(50), timeout=0.5)


@pytest.mark.parametrize("schedule", on_gpus("resident", "host"))
@pytest.mark.parametrize("index", ["2 * i", "i * i * 2**58 * 4", "np.arange(i, i + 40)"])
def test_failures_in_order(target, schedule, index):
    text = f"def f(x, n):\n for i in range(n):\n  x[:] += x[{index}].sum() % 5"
    f = compiled(target, text, schedule=schedule)
    with pytest.raises(IndexError) as expected:
        compiled("cpu", text)(whole(51), 90)
    with pytest.raises(IndexError) as actual:
        f(whole(51), 90)
    assert str(actual.value) == str(expected.value)


@GPUS
def test_a_short_loop_is_one_launch_and_no_wait(target):
    text = explained(target, around(STEPS["swap"]), whole((37, 37)))
    assert "this loop is resident" in text
    assert "waits" not in text


@GPUS
def test_large_statements_are_launched(target):
    assert "resident" not in explained(target, around(STEPS["swap"]), whole((1500, 1500)))


# ---- Loops on the host

HASH = """
    def f(data):
        h = 0
        for b in data:
            h = (h * 31 + int(b)) % 1000003
        return h
"""


@GPUS
def test_a_long_scalar_loop_runs_on_the_host(target):
    long, short = random_array(50_000, np.uint8), random_array(40, np.uint8)
    check(target, HASH, long)
    assert "on the host: native loop" in explained(target, HASH, long)
    assert "on one thread" in explained(target, HASH, short)
    for options in [{"host_calls": False}, {"schedule": "nohost"}]:
        check(target, HASH, long, options=options)
        assert "on one thread" in explained(target, HASH, long, **options)


def test_a_portable_module_has_no_host_loop():
    data = random_array(50_000, np.uint8)
    assert "host_call" in compiled("cuda", HASH).emit("plan", data)
    assert "host_call" not in compiled("cuda", HASH).emit("manifest", data)
    assert ".entry" in compiled("cuda", HASH).emit("ptx", data)


def test_a_stored_plan_takes_any_count():
    f = compiled("cuda", "def f(x, n):\n for _ in range(n):\n  x[0] = x[0] * x[1] % 7")
    assert f.emit("plan", whole(9), 1000) == f.emit("plan", whole(9), 10**6)


@pytest.mark.parametrize("word", ["resident", "host"])
def test_a_word_that_no_loop_takes(target, word):
    with pytest.raises(arrjit.Error, match=f"no loop of this program can take .*'{word}'"):
        compiled(target, "x + 1", schedule=word)(x=whole(5))
