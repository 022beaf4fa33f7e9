"""A process that judges cases, so that a crash or a hang is one more verdict."""

import gc
import multiprocessing
import resource
import signal
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from fuzzer.case import Case
from fuzzer.judge import Verdict, judge
from fuzzer.programs import generate

# A case has hung once it has taken this much processor time, or this much in all.
_BUSY_SECONDS = 60
_WAITING_SECONDS = 1800
_GENERATOR_BYTES = 4 << 30


def _generate(seed: int, only_nests: bool) -> Case:
    """A statement that NumPy needs gigabytes for must fail, however much a driver has reserved."""
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    if limits[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (mapped + _GENERATOR_BYTES, limits[1]))
    try:
        return generate(seed, only_nests)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def _serve(connection: Connection, target: str) -> None:
    # The campaign ends its workers, and must not take an interrupt for their crash.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    gc.freeze()
    while (work := connection.recv()) is not None:
        signal.setitimer(signal.ITIMER_PROF, _BUSY_SECONDS)
        try:
            if isinstance(work, tuple):
                connection.send(_generate(*work))
                continue
            # An oracle's arrays lie in cycles, and a huge one would leave arrjit no memory.
            gc.collect()
            connection.send(judge(work, target))
        except Exception as error:
            connection.send(Verdict(f"uncaught {type(error).__name__}", traceback.format_exc()))


class Worker:
    def __init__(self, target: str) -> None:
        self.target = target
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, self.target), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()

    def generate(self, seed: int, only_nests: bool) -> Case | Verdict:
        """A verdict if the generator itself fails."""
        return self._ask((seed, only_nests))

    def judge(self, case: Case) -> Verdict:
        return self._ask(case)

    def _ask(self, work: Case | tuple[int, bool]) -> Any:
        self.connection.send(work)
        try:
            verdict = self.connection.recv() if self.connection.poll(_WAITING_SECONDS) else None
        except (EOFError, ConnectionError):
            self.process.join()
            code = self.process.exitcode
            verdict = None if code == -signal.SIGPROF else Verdict("crash", f"exit code {code}")
        verdict = verdict or Verdict("hang")
        # A failed kernel may leave the device's context unusable.
        if isinstance(verdict, Verdict) and verdict.kind in ("crash", "hang", "DeviceError"):
            self.stop()
            self._start()
        return verdict
