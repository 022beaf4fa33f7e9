"""Checks many small cases against NumPy in one compilation."""

import ast
import textwrap

import numpy as np
import pytest

import arrjit
from harness import check, check_error, reference

except_opencl = pytest.mark.targets("cpu", "cuda")
"""For wide tests of what the front end decides. OpenCL on a CPU is slow to build each kernel."""


def whole_numbers(shape, dtype=np.float32, seed=0, high=9):
    """Small whole numbers, whose sums and products are exact in any order."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    array = np.zeros(shape, dtype)
    for name in dtype.names or ():
        if not name.startswith("padding"):
            field = array[name]
            field[...] = whole_numbers(field.shape, field.dtype, rng.integers(1 << 32), high)
    if dtype.kind == "b":
        array[...] = rng.integers(0, 2, shape)
    elif not dtype.names:
        array[...] = rng.integers(0 if dtype.kind == "u" else -high, high + 1, shape)
    if dtype.kind == "c":
        array.imag = rng.integers(-high, high + 1, shape)
    return array


def _lines(text):
    return [line for line in textwrap.dedent(text).splitlines() if line]


def _used(text, variables):
    names = {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}
    return {name: value for name, value in variables.items() if name in names}


def _function(statements, variables):
    """A function of the variables that the statements use, and its arguments."""
    used = _used("\n".join(statements), variables)
    return "\n    ".join([f"def f({', '.join(used)}):", *statements]), list(used.values())


def _leaves(name, value):
    """A function's results cannot nest, so this names each item of nested tuples."""
    if not isinstance(value, tuple):
        yield name
        return
    for position, item in enumerate(value):
        yield from _leaves(f"{name}[{position}]", item)


def _fail_on_each(lines, run):
    __tracebackhide__ = True
    failures = []
    for line in lines:
        try:
            run(line)
        except (AssertionError, arrjit.Error, pytest.fail.Exception) as error:
            failures.append(f"{line}\n    {type(error).__name__}: {error}")
    assert not failures, "\n".join(failures)


def check_values(target, text, /, ulps=0, atol=0.0, **variables):
    """Each line is an expression. If the batch fails, says which lines fail alone."""
    __tracebackhide__ = True

    def run(*lines):
        statement = "r = " + "".join(f"({line}), " for line in lines)
        program, arguments = _function([statement, "return r"], variables)
        results = ", ".join(_leaves("r", reference(program)(*arguments)))
        program, arguments = _function([statement, f"return {results}"], variables)
        check(target, program, *arguments, ulps=ulps, atol=atol)

    try:
        run(*_lines(text))
    except (AssertionError, arrjit.Error):
        _fail_on_each(_lines(text), run)
        raise


def check_effects(target, text, /, **variables):
    """Each line is the body of a function, which may store into the variables."""
    __tracebackhide__ = True

    def run(line):
        program, arguments = _function([line], variables)
        check(target, program, *arguments)

    _fail_on_each(_lines(text), run)


def check_errors(target, text, /, **variables):
    """Each line is a statement that NumPy refuses, then `#` and a pattern for our message."""
    __tracebackhide__ = True

    def run(line):
        statement, _, pattern = line.partition("#")
        program, arguments = _function([statement], variables)
        check_error(target, program, *arguments, match=pattern.strip())

    _fail_on_each(_lines(text), run)
