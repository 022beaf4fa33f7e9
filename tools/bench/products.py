"""Matrix products and factorisations, over NumPy's time on the CPU and CuPy's on a GPU."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sides import Arrjit, Cupy, Side
from speed import Row, Timer, count_mismatches, run_rounds

import arrjit

# OpenBLAS keeps a core busy for about a tenth of a second after each call.
BLAS_COOLING_SECONDS = 0.15


def cases(n: int) -> Iterator[tuple[str, str, list[tuple[int, ...]]]]:
    """The text, the type, and the shapes of `a` and `b`."""
    for dtype in ("float32", "float64"):
        yield "a @ b", dtype, [(n, n), (n, n)]
    yield "a @ b.T", "float32", [(n, n), (n, n)]
    yield "np.maximum(a @ b + b[0], 0)", "float32", [(16 * n, 64), (64, 256)]
    yield "a @ b", "float32", [(n // 4, 64, 64), (n // 4, 64, 64)]
    yield "a @ b", "complex64", [(n // 2, n // 2), (n // 2, n // 2)]
    yield "a @ b", "float64", [(2 * n, 2 * n), (2 * n,)]
    yield "a @ b", "float64", [(2 * n,), (2 * n, 2 * n)]
    yield "np.linalg.solve(a, b)", "float64", [(n // 2, n // 2), (n // 2, 8)]
    yield "np.linalg.cholesky(a @ a.T) @ b", "float64", [(n // 2, n), (n // 2,)]


def measure(ours: Arrjit, rounds: int) -> Iterator[Row]:
    peer = Cupy(on_gpu=True) if ours.on_gpu else Side(on_gpu=False)
    library = peer.cupy if isinstance(peer, Cupy) else np
    rng = np.random.default_rng(0)
    for text, dtype, shapes in cases(4096 if ours.on_gpu else 1000):
        inputs = [rng.standard_normal(shape).astype(dtype) for shape in shapes]
        functions: dict[Side, Callable[..., Any]] = {
            ours: arrjit.compile(f"def f(a, b): return {text}").f,
            peer: eval(f"lambda a, b: {text}", {"np": library}),
        }
        timers = {
            side.name: Timer(side, function, [side.load(array) for array in inputs])
            for side, function in functions.items()
        }
        results = [side.fetch(timers[side.name].call()).real.ravel() for side in functions]
        if wrong := count_mismatches(*results):
            raise SystemExit(f"{text}: {wrong} elements differ from {peer.name}'s")
        seconds = run_rounds(timers, rounds, BLAS_COOLING_SECONDS)
        sizes = ", ".join("x".join(map(str, shape)) for shape in shapes)
        yield {
            "workload": f"{text}; {dtype} {sizes}: ours / {peer.name}",
            "times": seconds[ours.name]["median"] / seconds[peer.name]["median"],
            "seconds": seconds,
        }
