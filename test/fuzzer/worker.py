"""A process that judges cases, so that a crash or a hang is one more verdict."""

import gc
import multiprocessing
import signal
import traceback
from multiprocessing.connection import Connection

from fuzzer.case import Case
from fuzzer.judge import Verdict, judge
from fuzzer.programs import generate

# A case has hung once it has taken this much processor time, or this much in all.
_BUSY_SECONDS = 60
_WAITING_SECONDS = 1800


def _serve(connection: Connection, target: str) -> None:
    # The campaign ends its workers, and must not take an interrupt for their crash.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    gc.freeze()
    while (work := connection.recv()) is not None:
        signal.setitimer(signal.ITIMER_PROF, _BUSY_SECONDS)
        try:
            case = generate(work) if isinstance(work, int) else work
            # An oracle's arrays lie in cycles, and a huge one would leave arrjit no memory.
            gc.collect()
            connection.send(judge(case, target))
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

    def judge(self, work: Case | int) -> Verdict:
        """Takes a case, or the seed of one."""
        self.connection.send(work)
        try:
            verdict = self.connection.recv() if self.connection.poll(_WAITING_SECONDS) else None
        except (EOFError, ConnectionError):
            self.process.join()
            code = self.process.exitcode
            verdict = None if code == -signal.SIGPROF else Verdict("crash", f"exit code {code}")
        verdict = verdict or Verdict("hang")
        # A failed kernel may leave the device's context unusable.
        if verdict.kind in ("crash", "hang", "DeviceError"):
            self.stop()
            self._start()
        return verdict
