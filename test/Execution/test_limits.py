"""docs/limits.md: past a limit the refusal names it, and below it programs work."""

import concurrent.futures
import threading

import numpy as np
import pytest

import arrjit
from harness import assert_same


def doubling(levels):
    lines = [f"def f{k + 1}(x): return f{k}(f{k}(x))" for k in range(levels)]
    return "\n".join(["def f0(x): return x * x + 1", *lines])


def declaring(parameters):
    return f"g = extern('void g({parameters})')\ng(x)"


def nesting(levels, *names):
    fields = ", ".join(f"('{name}', t)" for name in names)
    return "t = int8\n" + f"t = dtype([{fields}])\n" * levels + "x, zeros(1, t)"


REFUSED = {
    "a tower of powers": ("x + 9**9**9**9", "16384 bits"),
    "a shift": ("x + (1 << 10**12)", "16384 bits"),
    "open brackets": ("(" * 100_000 + "x", "300 levels"),
    "a long text": ("x" + " " * (4 << 20), "4194304 bytes"),
    "a long chain": ("x" + " + x" * 100_000, "20000"),
    "a long integer": ("x + " + "9" * 5000, "4300 digits"),
    "functions that double": (doubling(60), "after unrolling and inlining"),
    "endless recursion": ("def f(x): return f(x)", "200 deep"),
    "a long list": ("x + len([0] * 10**12)", "100000 items"),
    "nested comprehensions": (
        "x + len(tuple(0 for i in range(9999) for j in range(9999)))",
        "limit of",
    ),
    "many axes": ("x.reshape((1,) * 32 + (2,))", "32 dimensions"),
    "a large local array": ("@elementwise\ndef f(x): return zeros(10**9)[0]", "4096 numbers"),
    "a deep dtype": ('x.view("' + "[" * 200 + '")', "100 deep"),
    "records that double": (nesting(40, "p", "q"), "100000 fields"),
    "names that double": (nesting(15, "p" * 1000, "q"), "4194304 bytes of names"),
    "deep records": (nesting(33, "p"), "32 levels"),
    "a long prototype": (declaring("int, " * 3000 + "int"), "4096 tokens"),
    "deep structs": (declaring("struct {" * 40 + "int a;" + "} a;" * 39 + "} a"), "32 deep"),
    "a deep extent": (declaring("int a[" + "(" * 40 + "1" + ")" * 40 + "]"), "32 deep"),
}


@pytest.fixture
def on_a_small_stack():
    """Calls a function on a thread with 512 KiB."""
    previous = threading.stack_size(512 << 10)
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        yield lambda function: thread.submit(function).result()
    threading.stack_size(previous)


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_limit(name, on_a_small_stack):
    text, limit = REFUSED[name]

    def call():
        module = arrjit.compile(text)
        module[list(module)[-1]](np.ones(2))

    with pytest.raises((arrjit.LimitError, RecursionError), match=limit):
        on_a_small_stack(call)


def test_the_deepest_record_can_be_a_result():
    x = np.ones(2)
    assert arrjit.expression(nesting(32, "p"))(x)[1].itemsize == 1


def test_deep_programs_on_a_small_stack(on_a_small_stack):
    x = np.arange(5)
    nested = "(1 + " * 140 + "x" + ")" * 140
    assert_same(on_a_small_stack(lambda: arrjit.evaluate(nested, {"x": x})), x + 140)
    chain = " + ".join(["x"] * 19_000)
    assert_same(on_a_small_stack(lambda: arrjit.evaluate(chain, {"x": x})), x * 19_000)
    scalars = "x + (k" + " // k" * 5000 + ")"
    assert_same(on_a_small_stack(lambda: arrjit.evaluate(scalars, {"x": x, "k": 1})), x + 1)


def test_a_long_elementwise_function():
    tests = "".join(f"    if x < {k}: y = y * 3 + {k}\n" for k in range(1000))
    function = arrjit.compile(f"@elementwise\ndef f(x):\n    y = x\n{tests}    return y").f
    x = np.arange(0, 1100, 29)
    expected = x
    for k in range(1000):
        expected = np.where(x < k, expected * 3 + k, expected)
    assert_same(function(x), expected)


@pytest.mark.parametrize(("joiner", "count"), [("sum", 1000), ("concatenate", 70), ("stack", 45)])
def test_more_arrays_than_a_kernel_takes(target, joiner, count, on_a_small_stack):
    arrays = {f"a{k}": np.arange(k, k + 7, dtype=np.float32) for k in range(count)}
    text = " + ".join(arrays) if joiner == "sum" else f"{joiner}([{', '.join(arrays)}])"
    function = arrjit.expression(text, target=target)
    values = list(arrays.values())
    expected = sum(values) if joiner == "sum" else getattr(np, joiner)(values)
    assert_same(on_a_small_stack(lambda: function(**arrays)), expected)
