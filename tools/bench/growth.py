"""How the time to compile grows with ten times the operations."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from costs import SCALE
from sides import Arrjit
from speed import Row

import arrjit

# Enough for each item of the longest literal to read one of its own.
ELEMENTS = 300


def names(count: int) -> list[str]:
    return [f"a{k}" for k in range(count)]


def function(arrays: int, *lines: str) -> str:
    return "\n    ".join([f"def f({', '.join(names(arrays))}):", *lines])


def terms(n: int) -> str:
    return function(1, "return " + " + ".join(["a0"] * n))


def statements(n: int) -> str:
    steps = (f"y = y * 0.5 + a0 * {k}" for k in range(n))
    return function(1, "y = a0", *steps, "return y")


def arrays(n: int) -> str:
    return function(n, "return " + " + ".join(names(n)))


def pieces(n: int) -> str:
    return function(n, f"return concatenate([{', '.join(names(n))}])")


def stores(n: int) -> str:
    return function(1, *(f"a0[1:] += a0[:-1] * {k}" for k in range(n)))


def branches(n: int) -> str:
    tests = (f"if a0 < {k}: y = y * a0 + {k}" for k in range(n))
    return "@elementwise\n" + function(1, "y = a0", *tests, "return y")


def products(n: int, subtrahend: str = "") -> str:
    terms = (f"a0[{k}] * a0[{(7 * k + 1) % n}] - {subtrahend or k}" for k in range(n))
    return f"array([{', '.join(terms)}])"


def items(n: int) -> str:
    return function(1, "return " + products(n))


def rows(n: int) -> str:
    return function(1, "a0 = a0[:, None] * a0", "return " + products(n))


def local_items(n: int) -> str:
    each = f"each = elementwise(lambda k: {products(n, 'k')})"
    return function(1, each, "return each(a0)")


def constants(n: int) -> str:
    table = [k * k % 1009 / 8 for k in range(n)]
    return function(1, f"return array({table})[a0.astype(int64)]")


PROGRAMS: dict[Callable[[int], str], int] = {
    terms: 1000,
    statements: 300,
    arrays: 500,
    pieces: 100,
    stores: 20,
    branches: 100,
    items: 30,
    rows: 30,
    local_items: 30,
    constants: 1000,
}


def first_call(side: Arrjit, text: str) -> float:
    """In processor seconds, which a busy machine disturbs less than the clock's."""
    count = text[: text.index("):")].count(",") + 1
    arguments = [side.load(np.ones(ELEMENTS, np.float32)) for _ in range(count)]
    start = time.process_time()
    side.wait(arrjit.compile(text, target=side.device).f(*arguments))
    return time.process_time() - start


def measure(side: Arrjit) -> Iterator[Row]:
    first_call(side, terms(2))  # The first of a process also loads the compiler.
    for program, size in PROGRAMS.items():
        small, large = (first_call(side, program(n)) for n in (size, SCALE * size))
        yield {
            "workload": f"{size} {program.__name__}, {small:.2f} s",
            "seconds": [small, large],
            "times": large / small,
        }
