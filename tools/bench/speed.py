"""Run time: every side on the same inputs, checked first and then timed in interleaved rounds."""

import functools
import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from catalogue import WORKLOADS, Array, Workload
from sides import Arrjit, Cupy, Function, Side

Row = dict[str, Any]

# One timing covers enough calls to take this long, which hides the wait at its end.
TIMING_SECONDS = 0.01
# Each library's idle threads spin for a while, at the expense of whichever runs next.
COOLING_SECONDS = 0.03
# A peer that takes this many times as long as another is dropped, but not before its heap has
# stopped growing: until then it pays for page faults in either mode.
OUTRUN = 2
ROUNDS_FOR_ALL = 5
# Errors allowed, relative to the largest value, by the size of a float. NumPy's own float32 sums
# along a slow axis are only about this good.
TOLERANCES = {2: 4e-3, 4: 1e-3, 8: 1e-9}
# A peer that contracts multiplies and adds may break an argmin's near-ties differently.
PEER_MISMATCHES = 1e-4
# A peer's results are checked at every this-many elements, which saves most of a GPU run's time.
PEER_SAMPLING = 101
# Below this, waking Python's threads costs more than sharing a copy saves.
PARALLEL_COPY_BYTES = 1 << 23

CORES = len(os.sched_getaffinity(0))
threads = ThreadPoolExecutor(CORES)


@dataclass
class Case:
    name: str
    elements: int
    workload: Workload
    arguments: list[Array]
    expected: list[Array]

    @property
    def bytes(self) -> int:
        return sum(array.nbytes for array in (*self.arguments, *self.expected))


def as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple) else [result]


def prepare(name: str, elements: int) -> Case:
    workload = WORKLOADS[name]
    arguments = workload.make_arguments(np.random.default_rng(0), elements)
    if not all(argument.size for argument in arguments):
        raise SystemExit(f"{name} needs more than {elements} elements")
    expected = [np.asarray(result) for result in as_list(workload.function(*arguments))]
    return Case(name, elements, workload, arguments, expected)


def count_mismatches(actual: Array, expected: Array) -> int:
    def count(ours: Array, theirs: Array) -> int:
        if theirs.dtype.kind != "f":
            return int(np.count_nonzero(ours != theirs))
        bound = TOLERANCES[theirs.itemsize] * np.abs(theirs).max(initial=0)
        return int(np.count_nonzero(~(np.abs(ours - theirs) <= bound)))

    pieces = 1 + expected.size // 2**18
    return sum(threads.map(count, np.array_split(actual, pieces), np.array_split(expected, pieces)))


def verify(side: Side, result: Any, case: Case) -> None:
    for value, expected in zip(as_list(result), case.expected, strict=True):
        if isinstance(value, float):  # Numba returns a Python float for a scalar of any type.
            actual = np.asarray(value, expected.dtype)
        elif side.is_peer:
            actual = side.fetch(value.reshape(-1)[::PEER_SAMPLING])
            expected = expected.reshape(-1)[::PEER_SAMPLING]
        else:
            actual = side.fetch(value)
            actual = actual.view(expected.dtype) if case.workload.view else actual
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            raise ValueError(f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}")
        wrong = count_mismatches(actual.reshape(-1), expected.reshape(-1))
        if wrong > side.is_peer * PEER_MISMATCHES * expected.size:
            raise ValueError(f"{wrong} of {expected.size} elements are wrong")


def load(side: Side, workload: Workload, arguments: list[Array]) -> list[Any]:
    if workload.view and isinstance(side, Arrjit):
        arguments = [argument.view(workload.view) for argument in arguments]
    return [side.load(argument) for argument in arguments]


class Timer:
    def __init__(self, side: Side, function: Function, arguments: list[Any]) -> None:
        self.side, self.call = side, functools.partial(function, *arguments)
        self.calls = 1
        while (seconds := self.time()) * self.calls < TIMING_SECONDS / 2:
            self.calls = max(2 * self.calls, int(TIMING_SECONDS / seconds))
        self.estimate = seconds
        self.samples: list[float] = []

    def time(self) -> float:
        call, start = self.call, time.perf_counter()
        for _ in range(self.calls - 1):
            call()
        self.side.wait(call())
        return (time.perf_counter() - start) / self.calls

    def summary(self) -> Row:
        samples = self.samples
        return {"median": statistics.median(samples), "min": min(samples), "max": max(samples)}


def contenders(timers: dict[str, Timer]) -> list[Timer]:
    peers = [t for name, t in timers.items() if t.side.is_peer and name != "copy"]
    outrun = [t for t in peers if any(min(t.samples) > OUTRUN * min(u.samples) for u in peers)]
    return [timer for timer in timers.values() if timer not in outrun]


def run_rounds(
    timers: dict[str, Timer], rounds: int, cooling: float = COOLING_SECONDS
) -> dict[str, Row]:
    for done in range(rounds):
        for timer in contenders(timers) if done >= ROUNDS_FOR_ALL else timers.values():
            if not timer.side.on_gpu:
                time.sleep(cooling)
                if timer.calls > 1:  # Waking its own threads would be much of a short timing.
                    timer.side.wait(timer.call())
            timer.samples.append(timer.time())
    return {name: timer.summary() for name, timer in timers.items()}


def copy_timer(on_gpu: bool, size: int) -> Timer | None:
    """A plain copy that reads and writes `size` bytes in all, into memory that is already there."""
    if on_gpu:
        try:
            gpu = Cupy(on_gpu)
        except ImportError:
            return None
        ends = [gpu.cupy.empty(size // 2, np.uint8) for _ in range(2)]
        return Timer(gpu, gpu.cupy.copyto, ends)
    ends = [np.ones(size // 2, np.uint8) for _ in range(2)]
    if size < PARALLEL_COPY_BYTES:
        return Timer(Side(on_gpu), np.copyto, ends)
    pieces = [np.array_split(end, CORES) for end in ends]
    return Timer(Side(on_gpu), lambda: list(threads.map(np.copyto, *pieces)), [])


def measure_case(case: Case, sides: list[Side], rounds: int) -> Row:
    timers: dict[str, Timer] = {}
    errors = {}
    for side in sides:
        try:
            if function := side.compile(case.workload):
                arguments = load(side, case.workload, case.arguments)
                verify(side, function(*arguments), case)
                timers[side.name] = Timer(side, function, arguments)
        except Exception as error:  # One side's failure is a result, and the rest still count.
            errors[side.name] = f"{type(error).__name__}: {error}"
    if copy := copy_timer(sides[0].on_gpu, case.bytes):
        timers["copy"] = copy
    seconds = run_rounds(timers, rounds)
    row = {"workload": case.name, "elements": case.elements, "bytes": case.bytes}
    return row | {"seconds": seconds, "errors": errors}


def measure(sides: list[Side], names: list[str], sizes: list[int], rounds: int) -> Iterator[Row]:
    for size in sizes:
        make = functools.partial(prepare, elements=size)
        # NumPy takes far longer over a GPU's inputs than the GPU does, so use every core first.
        cases = list(threads.map(make, names)) if sides[0].on_gpu else map(make, names)
        for case in cases:
            yield measure_case(case, sides, rounds)
