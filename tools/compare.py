"""Compares what two builds compile, so that a change which should leave it alone needs no GPU.

`record` writes what the build in reach emits for the workloads and for fixed seeds of the fuzzer,
on each target. `diff` lists the files in which two such folders differ.
"""

import argparse
import filecmp
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arrjit

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "tools" / "bench"), str(ROOT / "test")]

import catalogue  # noqa: E402
import loop_workloads  # noqa: E402

from fuzzer.case import arguments_of  # noqa: E402
from fuzzer.judge import text_of  # noqa: E402
from fuzzer.programs import generate  # noqa: E402

TARGETS = ("cpu", "cuda", "opencl")
# Large enough for the schedules that only large arrays get.
ELEMENTS = 1 << 24
PAGE = 4096


@dataclass(frozen=True)
class Program:
    name: str
    source: Any
    """A Python function, or text whose last function is the entry."""
    args: list[Any]
    kwargs: dict[str, Any]
    schedule: str = ""

    def emit(self, kind: str, target: str) -> str | bytes:
        options: dict[str, Any] = {"target": target, "schedule": self.schedule}
        if callable(self.source):
            function = arrjit.jit(self.source, **options)
        else:
            entry = "f" if self.kwargs else self.name
            function = arrjit.compile(self.source, **options)[entry]
        return function.emit(kind, *self.args, **self.kwargs)


def aligned_bytes(size: int) -> NDArray[np.uint8]:
    """Code depends on the alignment of its sample call, so that must be the same in every run."""
    memory = np.empty(size + PAGE, np.uint8)
    return memory[-memory.ctypes.data % PAGE :][:size]


def aligned(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return np.ndarray(value.shape, value.dtype, aligned_bytes(value.nbytes), 0, value.strides)


def programs(seeds: int, wanted: re.Pattern[str], elements: int = ELEMENTS) -> Iterator[Program]:
    rng = np.random.default_rng(0)
    for name, workload in catalogue.WORKLOADS.items():
        if wanted.search(name):
            args = [aligned(each) for each in workload.make_arguments(rng, elements)]
            if workload.view is not None:
                args = [each.view(workload.view) for each in args]
            yield Program(name, workload.program or workload.function, args, {})
    for name, (function, make_arguments, _) in loop_workloads.WORKLOADS.items():
        if wanted.search(name):
            yield Program(name, function, [aligned(each) for each in make_arguments(rng, 1)], {})
    for seed in range(seeds):
        if wanted.search(name := f"seed{seed}"):
            case = generate(seed)
            kwargs, _ = arguments_of(case.calls[0], aligned_bytes)
            yield Program(name, text_of(case), [], kwargs, case.schedule)


def record(options: argparse.Namespace) -> int:
    options.folder.mkdir(parents=True, exist_ok=True)
    for program in programs(options.seeds, re.compile(options.only)):
        for target in TARGETS:
            stem = options.folder / f"{program.name}.{target}"
            try:
                output = program.emit(options.kind, target)
            except arrjit.Error as error:
                output = f"{type(error).__name__}: {error}"
            else:
                if options.kind == "plan":
                    plan = json.loads(output)
                    Path(f"{stem}.code").write_text(plan.pop("code", ""))
                    output = json.dumps(plan, indent=1)
            data = output.encode() if isinstance(output, str) else output
            Path(f"{stem}.{options.kind}").write_bytes(data)
    return 0


def diff(options: argparse.Namespace) -> int:
    names = sorted({path.name for folder in options.folders for path in folder.iterdir()})
    first, second = options.folders
    same, different, missing = filecmp.cmpfiles(first, second, names, shallow=False)
    for name in sorted(different + missing):
        print(f"diff {first / name} {second / name}")
    print(f"{len(same)} of {len(names)} files are the same")
    return 0 if same == names and names else 1


def main() -> int:
    parser = argparse.ArgumentParser("tools/compare.py", description=__doc__)
    commands = parser.add_subparsers(required=True)
    recording = commands.add_parser("record")
    recording.set_defaults(run=record)
    recording.add_argument("folder", type=Path)
    recording.add_argument("--kind", default="plan", help="what to emit (default: plan, with code)")
    recording.add_argument("--seeds", type=int, default=200, help="default: 200")
    recording.add_argument("--only", default="", metavar="REGEX", help="the names to take")
    comparing = commands.add_parser("diff")
    comparing.set_defaults(run=diff)
    comparing.add_argument("folders", type=Path, nargs=2)
    options = parser.parse_args()
    status: int = options.run(options)
    return status


if __name__ == "__main__":
    sys.exit(main())
