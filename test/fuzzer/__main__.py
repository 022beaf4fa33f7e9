"""Runs generated programs in worker processes, and shrinks and prints those that fail."""

import argparse
import collections
import concurrent.futures
import multiprocessing
import os
import pathlib
import re
import resource
import signal
import sys
import threading
import time

from fuzzer.case import Array, Case
from fuzzer.judge import Verdict
from fuzzer.shrink import shrink
from fuzzer.worker import Worker

# Of each process, so that a program that asks for more is dropped, and not the machine.
_MAX_BYTES = 6 << 30


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/dev fuzz", description=__doc__)
    add = parser.add_argument
    add("--target", default="cpu")
    add("--seed", type=int, default=int(time.time()) * 1000, help="the first (default: the time)")
    add("--programs", type=int, default=sys.maxsize, help="stop after this many seeds")
    add("--seconds", type=float, default=600, help="stop after this long (default: 600)")
    add("--failures", type=int, default=10, help="stop after this many (default: 10)")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: one per core")
    add("--matching", default="", metavar="REGEX", help="run only programs whose text has this")
    add("--nests", action="store_true", help="generate only loop nests, not one in four")
    add("--shrink", type=int, default=400, metavar="TRIES", help="default: 400")
    add("--replay", type=pathlib.Path, metavar="FILE", help="run the printed Case in this file")
    return parser.parse_args()


class Campaign:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.lock = threading.Lock()
        self.started, self.start_time = 0, time.monotonic()
        self.passes: collections.Counter[str] = collections.Counter()
        self.refusals: collections.Counter[str] = collections.Counter()
        self.failures = 0
        self.running: set[int] = set()

    def next_seed(self) -> int | None:
        with self.lock:
            if (
                self.started == self.options.programs
                or self.failures >= self.options.failures
                or time.monotonic() - self.start_time > self.options.seconds
            ):
                return None
            self.started += 1
            return int(self.options.seed + self.started - 1)

    def report(self, worker: Worker, label: str, case: Case, verdict: Verdict) -> None:
        def fails(candidate: Case) -> bool:
            nonlocal verdict
            outcome = worker.judge(candidate)
            if outcome.kind == verdict.kind:
                verdict = outcome
            return outcome.kind == verdict.kind

        case = shrink(case, fails, 0 if verdict.kind == "hang" else self.options.shrink)
        detail = verdict.detail.replace("\n", "\n# ")
        print(f"# {label}: {verdict.kind}: {detail}\n{case}\n", flush=True)

    def work(self) -> None:
        worker, matching = Worker(self.options.target), self.options.matching
        while (seed := self.next_seed()) is not None:
            case = worker.generate(seed, self.options.nests)
            if isinstance(case, Case) and not re.search(matching, case.text):
                continue
            self.running.add(seed)
            verdict = worker.judge(case) if isinstance(case, Case) else case
            with self.lock:
                self.running.remove(seed)
                self.failures += verdict.failed
                self.passes[verdict.kind] += not verdict.failed
                if verdict.kind == "refused":
                    self.refusals[verdict.detail] += 1
            if not isinstance(case, Case):
                print(f"# seed {seed}: the generator failed:", *verdict, flush=True)
            elif verdict.failed:
                self.report(worker, f"seed {seed}", case, verdict)
        worker.stop()

    def interrupt(self, number: int, _: object) -> None:
        with self.lock:
            print("# not finished: seeds", *sorted(self.running))
            self.summarize()
            sys.stdout.flush()
            for process in multiprocessing.active_children():
                process.kill()
            os._exit(128 + number)

    def summarize(self) -> None:
        for message, count in self.refusals.most_common(10):
            print(f"# refused {count} times: {message}")
        counts = ", ".join(f"{count} {kind}" for kind, count in (+self.passes).items())
        first, seconds = self.options.seed, time.monotonic() - self.start_time
        print(
            f"# {self.options.target}: seeds {first} to {first + self.started - 1} "
            f"in {seconds:.0f} s: {counts}, {self.failures} failed"
        )


def main() -> bool:
    options = parse_options()
    # The workers neither fill the disk cache, nor start threads for NumPy's small products.
    os.environ.update(ARRJIT_CACHE_DIR="", OPENBLAS_NUM_THREADS="1")
    os.environ.setdefault("ARRJIT_NUM_THREADS", "3")
    if options.target == "cpu":  # A driver may reserve far more than it uses.
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_BYTES, _MAX_BYTES))
    campaign = Campaign(options)
    if options.replay:
        case = eval(options.replay.read_text(), {"Array": Array, "Case": Case})
        worker = Worker(options.target)
        if (verdict := worker.judge(case)).failed:
            campaign.report(worker, str(options.replay), case, verdict)
        else:
            print(*verdict)
        worker.stop()
        return verdict.failed
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        jobs = [pool.submit(campaign.work) for _ in range(options.jobs)]
        # A signal must not lose the counts, nor wait for a slow case.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, campaign.interrupt)
        for job in jobs:
            job.result()
    campaign.summarize()
    return campaign.failures > 0


if __name__ == "__main__":
    sys.exit(main())
