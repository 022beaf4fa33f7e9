"""What a call costs besides its kernel: compile time, overhead, memory, and growth with size."""

import gc
import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from catalogue import WORKLOADS, Workload
from sides import Arrjit, Side
from speed import Row, Timer, as_list, load, run_rounds

import arrjit

OVERHEAD_ELEMENTS = 16
SCALE = 10


def first_call(side: Side, workload: Workload, elements: int) -> float | None:
    """How much longer the first call takes than the second."""
    arguments = load(side, workload, workload.make_arguments(np.random.default_rng(0), elements))
    side.wait(arguments)
    start = time.perf_counter()
    if not (function := side.compile(workload)):
        return None
    side.wait(function(*arguments))
    middle = time.perf_counter()
    side.wait(function(*arguments))
    return (middle - start) - (time.perf_counter() - middle)


def start_up(x: np.ndarray) -> np.ndarray:
    return np.exp(x) + 1


def compile_time(sides: list[Side], names: list[str], elements: int) -> Iterator[Row]:
    # A process's first compilation also loads the compiler, so it has a row of its own.
    chosen = {"(start-up)": Workload(start_up, lambda rng, n: [rng.random(n, np.float32)])}
    for name in names:
        # A second workload of one function might find it compiled.
        if all(WORKLOADS[name].function is not other.function for other in chosen.values()):
            chosen[name] = WORKLOADS[name]
    for name, workload in chosen.items():
        row: Row = {"workload": name, "elements": elements, "seconds": {}, "errors": {}}
        for side in sides:
            try:
                if seconds := first_call(side, workload, elements):
                    row["seconds"][side.name] = dict.fromkeys(("median", "min", "max"), seconds)
            except Exception as error:  # As in speed.py.
                row["errors"][side.name] = f"{type(error).__name__}: {error}"
        yield row


def overhead(sides: list[Side], rounds: int) -> Iterator[Row]:
    triad = WORKLOADS["triad"]
    arrays = triad.make_arguments(np.random.default_rng(0), OVERHEAD_ELEMENTS)
    timers = {}
    for side in sides:
        function, arguments = side.compile_small_triad(triad), load(side, triad, arrays)
        side.wait(function(*arguments))
        timers[side.name] = Timer(side, function, arguments)
    row = {"workload": "triad", "elements": OVERHEAD_ELEMENTS, "errors": {}}
    yield row | {"seconds": run_rounds(timers, rounds)}


def resident_megabytes() -> float:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def footprint(side: Arrjit, names: list[str], elements: int) -> Iterator[Row]:
    """How much a call grows the process, beyond its results. The pool keeps its temporaries."""
    for name in names:
        workload = WORKLOADS[name]
        arguments = load(
            side, workload, workload.make_arguments(np.random.default_rng(0), elements)
        )
        function = side.compile(workload)
        function(*arguments)
        side.device.empty_pool()
        before = resident_megabytes()
        results = as_list(function(*arguments))
        grown = (resident_megabytes() - before) * 1e6 - sum(result.nbytes for result in results)
        size = sum(array.nbytes for array in (*arguments, *results))
        yield {"workload": name, "bytes": size, "share": max(grown, 0) / size}


def scaling(side: Side, names: list[str], elements: int, rounds: int) -> Iterator[Row]:
    """The time for ten times the elements, over the time for these."""
    for name in names:
        workload = WORKLOADS[name]
        function, timers = side.compile(workload), {}
        for size in (elements, SCALE * elements):
            arguments = load(
                side, workload, workload.make_arguments(np.random.default_rng(0), size)
            )
            side.wait(function(*arguments))
            timers[str(size)] = Timer(side, function, arguments)
        small, large = (timing["median"] for timing in run_rounds(timers, rounds).values())
        yield {"workload": name, "elements": elements, "times": large / small}


def memory(sides: list[Side], calls: int, expressions: int) -> Iterator[Row]:
    """The process's size after each fifth of many warm calls, and of many distinct expressions."""
    for side in sides:
        if isinstance(side, Arrjit):
            variables = {"x": side.load(np.ones(OVERHEAD_ELEMENTS, np.float32))}
            for what, count, vary in (("warm calls", calls, 0), ("expressions", expressions, 1)):
                sizes = []
                for fifth in range(5):
                    for k in range(fifth * count // 5, (fifth + 1) * count // 5):
                        arrjit.evaluate(f"x * x + {k * vary}", variables)
                    side.wait(None)
                    sizes.append(resident_megabytes())
                yield {"side": side.name, "what": what, "count": count, "megabytes": sizes}
