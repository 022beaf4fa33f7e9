"""Measures the worst error of each math function, in ULP, and prints it as a Markdown table.

The reference is the C library's long double function. A wrong NaN, infinity or sign of zero
counts as an infinite error. An error beyond its bound is starred, and makes the exit status 1.

examples:
  tools/dev exec python tools/accuracy.py
  tools/dev gpu-run python3 tools/accuracy.py --targets cuda,opencl
"""

import argparse
import ctypes
import ctypes.util
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arrjit

Array = NDArray[Any]

PROMISED_ULPS = 4
# By function, dtype and target. docs/accuracy.md gives the reasons.
EXCEPTIONS = {
    ("gamma", "float64", "cpu"): 10,
    ("lgamma", "float64", "cpu"): 8,
    ("gamma", "float64", "cuda"): 5,
    ("lgamma", "float64", "cuda"): math.inf,
}


@dataclass(frozen=True)
class Function:
    name: str
    opencl_ulps: float  # The specification's bound.
    span: tuple[float, float]  # Where a third of the inputs lie.
    arity: int = 1
    c_name: str = ""  # If NumPy has no long double loop.


FUNCTIONS = [
    Function("exp", 3, (-110, 110)),
    Function("exp2", 3, (-160, 160)),
    Function("expm1", 3, (-20, 100)),
    Function("log", 3, (0, 4)),
    Function("log2", 3, (0, 4)),
    Function("log10", 3, (0, 4)),
    Function("log1p", 2, (-1, 3)),
    Function("power", 16, (0, 30), arity=2),
    Function("cbrt", 2, (-8, 8)),
    Function("hypot", 4, (-4, 4), arity=2),
    Function("sin", 4, (-1e4, 1e4)),
    Function("cos", 4, (-1e4, 1e4)),
    Function("tan", 5, (-1e4, 1e4)),
    Function("arcsin", 4, (-1, 1)),
    Function("arccos", 4, (-1, 1)),
    Function("arctan", 5, (-4, 4)),
    Function("arctan2", 6, (-4, 4), arity=2),
    Function("sinh", 4, (-90, 90)),
    Function("cosh", 4, (-90, 90)),
    Function("tanh", 5, (-10, 10)),
    Function("arcsinh", 4, (-4, 4)),
    Function("arccosh", 4, (1, 4)),
    Function("arctanh", 5, (-1, 1)),
    Function("erf", 16, (-6, 6), c_name="erfl"),
    Function("erfc", 16, (-6, 28), c_name="erfcl"),
    Function("gamma", 16, (-45, 45), c_name="tgammal"),
    Function("lgamma", math.inf, (-12, 12), c_name="lgammal"),
]


class LongDouble(ctypes.c_longdouble):
    """A subclass, which ctypes does not round to a Python float."""


def reference(function: Function, *inputs: Array) -> Array:
    if not function.c_name:
        ufunc: Callable[..., Array] = getattr(np, function.name)
        return ufunc(*(x.astype(np.longdouble) for x in inputs))
    routine = ctypes.CDLL(ctypes.util.find_library("m"))[function.c_name]
    routine.argtypes, routine.restype = [ctypes.c_longdouble], LongDouble
    return np.frombuffer(b"".join(bytes(routine(x)) for x in inputs[0].tolist()), np.longdouble)


def edges(dtype: np.dtype[Any]) -> Array:
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.tiny, 1 - limits.epsneg, 1, 1 + limits.eps]
    sizes += [0.5, 2, 3, np.pi / 2, np.pi, limits.max, np.inf, np.nan]
    return np.array([sign * size for size in sizes for sign in (1, -1)], dtype)


def sample(function: Function, dtype: np.dtype[Any], count: int, rng: np.random.Generator) -> Array:
    """Equal shares of any bit pattern, of moderate sizes, and of the function's span."""
    share = count // 3
    patterns = np.frombuffer(rng.bytes(share * dtype.itemsize), dtype)
    moderate = rng.choice([-1, 1], share) * 2 ** rng.uniform(-12, 12, share)
    spanned = rng.uniform(*function.span, count - 2 * share)
    return np.concatenate([patterns, moderate.astype(dtype), spanned.astype(dtype)])


def make_inputs(dtype: np.dtype[Any], count: int) -> Array:
    """Indexed by function, operand and case. The first cases are every pair of edges."""
    rng = np.random.default_rng(0)
    pairs = np.stack(np.meshgrid(edges(dtype), edges(dtype))).reshape(2, -1)
    return np.array(
        [[np.concatenate([row, sample(f, dtype, count, rng)]) for row in pairs] for f in FUNCTIONS]
    )


def evaluate(target: str, inputs: Array) -> tuple[Array, ...]:
    """Runs all the functions as one program, since an OpenCL build is slow."""
    calls = (
        f"{f.name}({', '.join(f'x[{index}, {operand}]' for operand in range(f.arity))})"
        for index, f in enumerate(FUNCTIONS)
    )
    module = arrjit.compile(f"def run(x):\n    return {', '.join(calls)}", target=target)
    return tuple(module.run(inputs))


def errors(actual: Array, exact: Array) -> Array:
    """In units of the spacing of `actual`'s floats at the exact value."""
    limits = np.finfo(actual.dtype)
    beyond = np.ldexp(np.longdouble(1), limits.maxexp)  # What an infinity stands for.
    exponent = np.frexp(np.clip(abs(exact), limits.tiny, limits.max))[1]
    unit = np.ldexp(np.longdouble(1), exponent - 1 - limits.nmant)
    error: Array = abs(np.clip(actual, -beyond, beyond) - np.clip(exact, -beyond, beyond)) / unit
    error[np.isnan(actual) & np.isnan(exact)] = 0
    wrong_zero = (exact == 0) & (actual == 0) & (np.signbit(actual) != np.signbit(exact))
    wrong_zero[len(edges(actual.dtype)) ** 2 :] = False  # Past the edges, a zero is an underflow.
    error[np.isnan(error) | wrong_zero | (np.isinf(exact) & np.isfinite(actual))] = np.inf
    return error


def bound(function: Function, dtype: str, target: str) -> float:
    kind = target.partition(":")[0]
    if kind == "opencl":
        return function.opencl_ulps
    return EXCEPTIONS.get((function.name, dtype, kind), PROMISED_ULPS)


def measure(dtype: str, targets: list[str], count: int) -> dict[str, list[str]]:
    """A column of the table for each target. Says where any bound was passed."""
    inputs = make_inputs(np.dtype(dtype), count)
    operands = [rows[: f.arity] for f, rows in zip(FUNCTIONS, inputs, strict=True)]
    exact = [reference(f, *rows) for f, rows in zip(FUNCTIONS, operands, strict=True)]
    columns: dict[str, list[str]] = {}
    for target in targets:
        cells = columns[f"{target} {dtype}"] = []
        for index, actual in enumerate(evaluate(target, inputs)):
            function, error = FUNCTIONS[index], errors(actual, exact[index])
            worst = error.argmax()
            cells.append(f"{float(error[worst]):.3g}")
            if error[worst] > bound(function, dtype, target):
                cells[-1] += "*"
                call = f"{function.name}({', '.join(map(str, operands[index][:, worst]))})"
                found = f"{actual[worst]}, not {exact[index][worst]!s}"
                print(f"{target} {dtype}: {call} is {found}", file=sys.stderr)
    return columns


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--targets", default="cpu,opencl", help="comma-separated")
    parser.add_argument("--points", type=int, default=300_000, help="for each function and dtype")
    arguments = parser.parse_args()
    if np.finfo(np.longdouble).nmant <= np.finfo(np.float64).nmant:
        parser.error("this platform's long double is no more precise than float64")

    columns = {"Function": [f"`{function.name}`" for function in FUNCTIONS]}
    with np.errstate(all="ignore"):
        for dtype in ("float32", "float64"):
            columns |= measure(dtype, arguments.targets.split(","), arguments.points)
    for row in [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]:
        print(f"| {' | '.join(row)} |")
    return any(cell.endswith("*") for cells in columns.values() for cell in cells)


if __name__ == "__main__":
    sys.exit(main())
