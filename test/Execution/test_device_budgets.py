"""However many folds a program has, each kernel fits a device's parameters and local memory."""

import re

import numpy as np
import pytest

import arrjit
from harness import check

FOLDS = {
    "sums": "sum(x * {k})",
    "positions": "argmax(x % {k})",
    "rows": "sum(x * {k}, axis=1)",
    "columns": "x - max(x % {k}, axis=0)",
    "scans": "cumsum(x * {k}, axis=1)",
}
JOINS = {
    "tuple": lambda terms: ", ".join(terms),
    "chain": lambda terms: " + ".join(f"({term})" for term in terms),
    "stack": lambda terms: f"stack([{', '.join(terms)}])",
}


def program(fold, join, count):
    return JOINS[join]([FOLDS[fold].format(k=k + 2) for k in range(count)])


def whole_numbers(shape):
    return np.random.default_rng(0).integers(0, 100, shape).astype(np.float64)


@pytest.mark.targets("cuda", "opencl")
@pytest.mark.parametrize("join", JOINS)
def test_forty_sums_of_a_vector(target, join):
    check(target, program("sums", join, 40), x=whole_numbers(100_000))


@pytest.mark.parametrize("item", ["sum(x * {k})", "x[:3] + {k} * sum(x + {k})"])
def test_a_literal_of_many_folds(target, item):
    items = [item.format(k=k) for k in range(70)]
    check(
        target,
        f"array([[{', '.join(items[:35])}], [{', '.join(items[35:])}]])",
        x=whole_numbers(50),
    )


@pytest.mark.targets("opencl")
def test_a_join_of_pieces_with_many_arguments(target):
    arrays = {f"{letter}{k}": whole_numbers(k + 2) + k for letter in "abcd" for k in range(20)}
    pieces = ", ".join(f"a{k} * b{k} + c{k} * d{k}" for k in range(20))
    check(target, f"concatenate([{pieces}])", **arrays)


@pytest.mark.parametrize("join", JOINS)
@pytest.mark.parametrize("fold", FOLDS)
@pytest.mark.parametrize(("driver", "limit"), [("opencl", 32 << 10), ("cuda", 48 << 10)])
def test_local_memory(driver, limit, fold, join):
    x = whole_numbers((200, 5000) if fold == "columns" else (100, 20_000))
    code = arrjit.expression(program(fold, join, 40), target=driver).emit("llvm", x)
    arrays = re.findall(r"^(@[\w.]+) = .*addrspace\(3\) global \[(\d+) x (\w+)\]", code, re.M)
    sizes = {name: int(n) * (8 if kind in ("double", "i64") else 4) for name, n, kind in arrays}
    used = [
        sum(sizes.get(name, 0) for name in set(re.findall(r"@[\w.]+", kernel)))
        for kernel in code.split("\ndefine ")[1:]
    ]
    assert max(used) <= limit
    # Those maxima are all stored, and one thread then folds each column.
    assert max(used) > 0 or (fold, join) == ("columns", "stack")
