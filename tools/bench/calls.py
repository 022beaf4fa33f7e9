"""What a call of an external function costs, on one thread of the CPU."""

import ctypes
import functools
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from speed import Row

import arrjit

FUNCTIONS = """
#include <math.h>
double affine(double x) { return 3 * x + 1; }
float cubic(float x) { return x < 0 ? 0 : ((0.25f * x + 0.5f) * x - 2) * x + 1; }
float gauss(float x) { return expf(-0.5f * x * x); }
"""
# By name: the type, and the same formula in the language. j0 comes from libm.
CASES = {
    "affine": ("double", "3 * x + 1"),
    "cubic": ("float", "where(x < 0, 0, ((0.25 * x + 0.5) * x - 2) * x + 1)"),
    "gauss": ("float", "exp(-0.5 * x * x)"),
    "j0": ("double", None),
}
LOOP = """
{0} {1}({0});
void loop_{1}(const {0} *x, {0} *y, long n) {{ for (long i = 0; i < n; ++i) y[i] = {1}(x[i]); }}
"""
# Within the cache, so that memory hides nothing.
ELEMENTS = 1 << 15
CALLS_PER_ROUND = 200


def ratio(ours: Callable[[], object], theirs: Callable[[], object], rounds: int) -> float:
    """Of the least times, from calls that take turns."""
    least = [float("inf")] * 2
    for _ in range(rounds * CALLS_PER_ROUND):
        for side, function in enumerate((ours, theirs)):
            start = time.perf_counter()
            function()
            least[side] = min(least[side], time.perf_counter() - start)
    return least[0] / least[1]


def build(folder: Path) -> tuple[Path, Path, ctypes.CDLL]:
    """The functions' source and library, and a second library of plain C loops over them."""
    source, library, loops = folder / "functions.c", folder / "functions.so", folder / "loops.c"
    source.write_text(FUNCTIONS)
    loops.write_text("".join(LOOP.format(kind, name) for name, (kind, _) in CASES.items()))
    command = ["cc", "-O2", "-ffp-contract=off", "-shared", "-fPIC", "-o"]
    subprocess.run([*command, library, source, "-lm"], check=True)
    subprocess.run([*command, folder / "loops.so", loops, library, "-lm"], check=True)
    return source, library, ctypes.CDLL(folder / "loops.so")


def measure(rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        source, library, loops = build(Path(folder))
        for name, (kind, formula) in CASES.items():
            x = np.random.default_rng(0).uniform(-1, 4, ELEMENTS).astype(kind[0])
            # Both sides write here, since where a result lies changes the time by a tenth.
            y = np.empty_like(x)
            pointers = [ctypes.c_void_p(array.ctypes.data) for array in (x, y)]
            loop = functools.partial(loops[f"loop_{name}"], *pointers, ctypes.c_long(ELEMENTS))
            pairs = {"library / C loop": ([library, "libm.so.6"], loop)}
            if formula:
                own = functools.partial(arrjit.expression(formula), x, out=y)
                pairs["inlined / formula"] = ([source], own)
            for title, (link, theirs) in pairs.items():
                ours = arrjit.extern(f"{kind} {name}({kind})", link)
                times = ratio(functools.partial(ours, x, out=y), theirs, rounds)
                theirs()
                np.testing.assert_array_equal(ours(x), y)
                yield {"workload": f"{name}, {title}", "times": times}
