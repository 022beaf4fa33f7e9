"""Programs written with loops, beside Numba or NumPy, and beside their whole-array twins."""

import argparse
import functools
import importlib
import multiprocessing
import re
import time
import types
from collections.abc import Callable, Iterator
from typing import Any

import loop_workloads
import numpy as np
from loop_arguments import PROGRAMS
from sides import Arrjit, Function, Side
from speed import Row, Timer, as_list, count_mismatches, run_rounds, threads

import arrjit

SUITES = {"nests": loop_workloads.WORKLOADS, "programs": PROGRAMS}
IN_ORDER = "noparallel,time_steps=1,optional"
# Those that are also timed without time blocking.
TIME_BLOCKED = ("diffuse",)
# The seconds that one program may take. On the CPU, they include Numba's compilation.
CPU_LIMIT, GPU_LIMIT = 90, 10
# A call that takes longer than this is timed only once.
SLOW_SECONDS = 0.25


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def under_numba(function: Any, arguments: list[Any]) -> Function:
    numba = importlib.import_module("numba")
    hinted = types.FunctionType(function.__code__, function.__globals__ | {"prange": numba.prange})
    compiled = numba.njit(hinted, parallel="prange" in function.__code__.co_names, cache=True)
    compiled.compile(tuple(map(numba.typeof, arguments)))
    return compiled


def verify(side: Side, result: Any, expected: Any) -> None:
    for value, wanted in zip(as_list(result), map(np.asarray, as_list(expected)), strict=True):
        if (actual := side.fetch(value)).shape != wanted.shape:
            raise ValueError(f"the shape is {actual.shape}, not {wanted.shape}")
        if wrong := count_mismatches(actual.reshape(-1), wanted.reshape(-1)):
            raise ValueError(f"{wrong} of {wanted.size} elements are wrong")


def compile_seconds(function: Function, arguments: list[Any], target: str, rounds: int) -> Row:
    """The least time to a plan, which leaves out a GPU driver's own build."""
    emits = {
        name: functools.partial(
            arrjit.jit(function, target=target, schedule=schedule).emit, "plan", *arguments
        )
        for name, schedule in (("parallel", ""), ("in order", "noparallel,optional"))
    }
    samples = [{name: timed(emit)[1] for name, emit in emits.items()} for _ in range(rounds)]
    return {name: min(sample[name] for sample in samples) for name in emits}


def measure_one(suite: str, name: str, targets: list[str], rounds: int) -> Row:
    function, make_arguments, twin = SUITES[suite][name]
    ours = [Arrjit(target, fastmath=False) for target in targets]
    first, host = ours[0], Side(on_gpu=False)
    is_large = first.on_gpu and suite == "nests"
    scale = loop_workloads.GPU_SCALE if is_large else loop_workloads.CPU_SCALE
    arguments = make_arguments(np.random.default_rng(0), scale)
    loaded = {
        side: [side.load(x) if isinstance(x, np.ndarray) else x for x in arguments]
        for side in (*ours, host)
    }

    ways: dict[str, tuple[Side, Function]] = {s.name: (s, arrjit.jit(function)) for s in ours}
    if twin:
        ways["arrjit-twin"] = first, arrjit.jit(twin)
    if name in TIME_BLOCKED:
        ways["arrjit-unblocked"] = first, arrjit.jit(function, schedule="time_steps=1,optional")
    if not first.on_gpu:
        peer, reference = "numba", under_numba(function, arguments)
    elif is_large:  # Python would take minutes.
        peer, reference = None, arrjit.jit(function, schedule=IN_ORDER)
    else:
        peer, reference = "numpy", function

    # A GPU's machine has the cores to compile every way while the reference runs.
    start = threads.submit if first.on_gpu else functools.partial
    calls = {key: start(way, *loaded[side]) for key, (side, way) in ways.items()}
    expected, seconds = timed(functools.partial(reference, *arguments))
    once, timers, errors = {}, {}, {}
    if peer == "numpy" or (peer and seconds > SLOW_SECONDS):
        once[peer] = seconds
    elif peer:
        timers[peer] = Timer(host, reference, arguments)
    for key, call in calls.items():
        try:
            verify(ways[key][0], call.result() if first.on_gpu else call(), expected)
        except (arrjit.Error, ValueError) as error:
            errors[key] = f"{type(error).__name__}: {error}"
    for key, (side, way) in ways.items():
        if key not in errors:
            timers[key] = Timer(side, way, loaded[side])
    once |= {key: t.estimate for key, t in timers.items() if t.estimate > SLOW_SECONDS}
    times = run_rounds({key: timer for key, timer in timers.items() if key not in once}, rounds)
    times |= {key: dict.fromkeys(("median", "min", "max"), one) for key, one in once.items()}

    row = {"workload": name, "seconds": times, "errors": errors}
    if first.name not in errors:
        row["compile"] = compile_seconds(function, arguments, targets[0], 1 if first.on_gpu else 3)
    return row


def warm_up(targets: list[str]) -> None:
    for target in targets:
        arrjit.expression("x + 1", target=target)(np.ones(1))


def measure(suite: str, targets: list[str], options: argparse.Namespace) -> Iterator[Row]:
    """Only ending its process stops a GPU's kernel, so the programs run in another."""
    limit = options.limit or (CPU_LIMIT if targets == ["cpu"] else GPU_LIMIT)
    names = [name for name in SUITES[suite] if re.search(options.only, name)]
    while names:
        with multiprocessing.get_context("spawn").Pool(1) as worker:
            worker.apply_async(warm_up, [targets]).get(CPU_LIMIT)
            while names:
                name = names.pop(0)
                work = worker.apply_async(measure_one, [suite, name, targets, options.rounds])
                try:
                    yield work.get(limit)
                except multiprocessing.TimeoutError:
                    errors = {f"arrjit-{target}": f"no answer in {limit} s" for target in targets}
                    yield {"workload": name, "seconds": {}, "errors": errors}
                    break
