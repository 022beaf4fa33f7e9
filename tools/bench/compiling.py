"""What compiling gains from threads, and how long a slow compilation holds up anything else."""

import contextlib
import functools
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from speed import Row

import arrjit

FUNCTIONS = ("sin", "cos", "tanh", "exp", "abs", "sqrt", "log1p", "arctan", "square", "floor")
PROGRAMS = {
    "one kernel": "2*x + sin(x)",
    "10 centrings": "y = x\n"
    + "".join(f"y = {f}(y - (y * {k}).mean())\n" for k, f in enumerate(FUNCTIONS, 2))
    + "y",
}
SLOW = "sum([tan(x*i + 0.5)**x for i in range(1500)])"
# By now the slow program is in LLVM's code generator.
DELAY = 1.5
X = np.ones((300, 300), np.float32)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def with_threads(target: str, rounds: int) -> Iterator[Row]:
    """The best time to a plan, which leaves out a GPU driver's own build."""
    for name, text in PROGRAMS.items():
        emit = functools.partial(arrjit.expression(text, target=target).emit, "plan", X)
        for count in sorted({1, arrjit.get_num_threads()}):
            arrjit.set_num_threads(count)
            best = min(seconds(emit) for _ in range(rounds))
            arrjit.set_num_threads(0)
            yield {"workload": f"{name}, threads: {count}", "milliseconds": 1e3 * best}


def fork() -> None:
    with warnings.catch_warnings(action="ignore"):
        if (child := os.fork()) == 0:
            arrjit.expression("x - 2")(X)
            os._exit(0)
    os.waitpid(child, 0)


def interrupted(**options: float) -> None:
    with contextlib.suppress(KeyboardInterrupt, TimeoutError):
        arrjit.expression(SLOW)(X, **options)


def delays() -> Iterator[tuple[str, float]]:
    yield "a timeout", seconds(lambda: interrupted(timeout=DELAY)) - DELAY
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(DELAY, signal.raise_signal, [signal.SIGINT]).start()
    yield "Ctrl-C", seconds(interrupted) - DELAY
    slow = threading.Thread(target=interrupted, kwargs={"timeout": DELAY + 1})
    slow.start()
    time.sleep(DELAY)
    yield "a small formula", seconds(lambda: arrjit.expression("x + 2")(X))
    yield "a fork that compiles", seconds(fork)
    slow.join()


def measure(target: str, rounds: int) -> Iterator[Row]:
    yield from with_threads(target, rounds)
    if target == "cpu":
        for name, delay in delays():
            yield {"workload": name, "milliseconds": 1e3 * delay}
