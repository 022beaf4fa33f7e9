"""Programs that loop: the examples in the docs, beside the same text under NumPy and Numba."""

import functools
import importlib
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from costs import resident_megabytes
from sides import Arrjit, Side
from speed import Row, Timer, as_list, run_rounds

import arrjit

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
# The side of a plate, and its steps.
PLATES = {150: 1000, 2000: 20}
GPU_STEPS = (1000, 10_000)


def compiled(name: str) -> Any:
    return arrjit.compile((EXAMPLES / f"{name}.arr").read_text())[name]


def interpreted(name: str) -> Any:
    names: dict[str, Any] = {"np": np}
    exec((EXAMPLES / f"{name}.arr").read_text(), names)
    return names[name]


def medians(calls: dict[str, Callable[[], Any]], side: Side, rounds: int) -> dict[str, float]:
    timers = {name: Timer(side, call, []) for name, call in calls.items()}
    return {name: timing["median"] for name, timing in run_rounds(timers, rounds).items()}


def against_peers(
    title: str, name: str, arguments: list[Any], peers: dict[str, Any], rounds: int
) -> Iterator[Row]:
    sides = {"arrjit": compiled(name)} | {key: way(interpreted(name)) for key, way in peers.items()}
    calls: dict[str, Callable[[], Any]] = {
        key: functools.partial(function, *arguments) for key, function in sides.items()
    }
    ours, *others = (as_list(call()) for call in calls.values())
    for theirs in others:
        for actual, expected in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-9)
    seconds = medians(calls, Side(on_gpu=False), rounds)
    for key in peers:
        times = seconds[key] / seconds["arrjit"]
        yield {"workload": f"{title}: {key} / ours", "times": times, "ours": seconds["arrjit"]}


def on_cpu(rounds: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    numba = importlib.import_module("numba")
    peers = {"NumPy": lambda f: f, "Numba": numba.njit, "parallel Numba": numba.njit(parallel=True)}
    for side, steps in PLATES.items():
        arguments = [rng.random((side, side)), steps]
        yield from against_peers(f"heat, {side} x {side}", "heat", arguments, peers, rounds)
    nests = {
        "lu": [rng.normal(size=(400, 400))],
        "edit_distance": list(rng.integers(0, 4, (2, 2000), np.uint8)),
    }
    for name, inputs in nests.items():
        yield from against_peers(name, name, inputs, {"Numba": numba.njit}, rounds)


def on_cuda(side: Arrjit, rounds: int) -> Iterator[Row]:
    """A CUDA graph of the same launches runs the kernels with no host between them."""
    stream = importlib.import_module("cupy").cuda.Stream(non_blocking=True)
    heat = compiled("heat")
    for size, steps in itertools.product(PLATES, GPU_STEPS):
        plate = side.load(np.random.default_rng(0).random((size, size)))
        call = functools.partial(heat, plate, steps, stream=stream.ptr)
        call()
        stream.synchronize()
        stream.begin_capture()
        call()
        graph = stream.end_capture()

        def finish(start: Callable[[], Any]) -> None:
            start()
            stream.synchronize()

        ways = {"call": call, "graph": functools.partial(graph.launch, stream)}
        seconds = medians({k: functools.partial(finish, v) for k, v in ways.items()}, side, rounds)
        yield {
            "workload": f"heat, {size} x {size}, {steps} steps: a step / its kernel",
            "times": seconds["call"] / seconds["graph"],
            "ours": seconds["call"] / steps,
        }


def growth(side: Arrjit) -> Iterator[Row]:
    """A million steps over ten. `explain` compiles the call, and does not run it."""
    plate, seconds, megabytes = side.load(np.ones((16, 16))), {}, {}
    for steps in (10, 1_000_000) * 5:
        # The disk cache knows a program by its text.
        heat = arrjit.compile(f"{(EXAMPLES / 'heat.arr').read_text()}# {time.time_ns()}").heat
        start = time.perf_counter()
        heat.explain(plate, steps)
        seconds[steps] = min(time.perf_counter() - start, seconds.get(steps, np.inf))
    for steps in seconds:
        side.wait(heat(plate, steps))
        megabytes[steps] = resident_megabytes()
    for what, figures in (("compile time", seconds), ("process size", megabytes)):
        times = figures[1_000_000] / figures[10]
        yield {"workload": f"a million steps / ten: {what}", "times": times}


def measure(side: Arrjit, rounds: int) -> Iterator[Row]:
    if not side.on_gpu:
        yield from on_cpu(rounds)
    elif side.name.startswith("arrjit-cuda"):
        yield from on_cuda(side, rounds)
    yield from growth(side)
