"""Measures arrjit beside its peers. Peers that are not installed are left out.

suites:
  speed     run time of each workload, with a plain copy of as many bytes
  compile   time of the first call beyond the second's, with the disk caches off
  overhead  a warm call on 16 elements
  footprint the memory that a CPU call takes beyond its inputs and results
  scaling   how the time grows with ten times the elements
  growth    how compile time grows with ten times the operations
  compiling compile time on one thread and on all, and the delays during a slow compilation
  calls     an external function beside a C loop over it, or its formula in the language
  loops     time steps and scalar nests, beside NumPy and Numba, or a CUDA graph
  nests     programs written with loops, beside Numba with prange and their whole-array twins
  programs  thirty more in other styles, beside Numba, or from a GPU beside NumPy
  products  matrix products and factorisations, beside NumPy or CuPy
  library   sorts, transforms and linear algebra, beside NumPy and SciPy, or CuPy and PyTorch
  memory    the process's size over many calls and many distinct expressions

modes, on the CPU:
  fresh     every side returns a new array, as users call it
  reused    malloc keeps freed memory, so that nobody pays for page faults

examples:
  tools/dev exec python tools/bench --json cpu.json
  tools/dev exec python tools/bench --workloads triad --elements 1e3,1e4,1e5,1e6 --modes fresh
  tools/dev exec python tools/bench --suites nests,programs --only 'gram|crc'
  tools/dev exec python tools/bench --suites library --only 'sorting: .*median'
  tools/dev gpu-run bench --targets cuda,opencl --peers cupy,jax --rounds 3
"""

import argparse
import json
import multiprocessing
import os
import sys
from collections.abc import Callable, Collection
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import library
import nests
import session
from catalogue import EXTRA, STANDARD, WORKLOADS
from sides import CPU_PEERS, GPU_PEERS

import arrjit

ENVIRONMENTS = {
    "fresh": {},
    "reused": {
        "MALLOC_ARENA_MAX": "1",
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
    },
}
NO_DISK_CACHES = {
    "ARRJIT_CACHE_DIR": "",
    "CUDA_CACHE_DISABLE": "1",
    "POCL_KERNEL_CACHE": "0",
    "TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1",
}
CPU_SUITES = ("footprint", "calls")
COMPILING_SUITES = ("compile", "growth", "compiling", "memory")
SUITES = ("speed", "compile", "overhead", "library", *session.ALONE, *nests.SUITES)
# Where Numba keeps what it compiles, when that is not what is measured.
NUMBA_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "arrjit-dev/numba")
GROUPS = {"standard": list(STANDARD), "extra": list(EXTRA), "all": list(WORKLOADS)}


def some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name for name in text.split(",") if name]
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return names

    return parse


def count(text: str) -> int:
    if (value := int(float(text))) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive count")
    return value


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    peers = dict.fromkeys(peer.name for peer in [*CPU_PEERS, library.Scipy, *GPU_PEERS])
    add = parser.add_argument
    add("--suites", type=some_of(SUITES), default="speed")
    add("--modes", type=some_of(ENVIRONMENTS), default="fresh,reused")
    add("--targets", type=lambda text: text.split(","), default="cpu", help="default: cpu")
    add("--peers", type=some_of(peers), help=f"some of {','.join(peers)}, or '' (default: all)")
    add(
        "--workloads",
        type=some_of([*GROUPS, *WORKLOADS]),
        default="standard",
        help=f"standard (the default), extra, all, or some of {', '.join(WORKLOADS)}",
    )
    add(
        "--elements",
        type=lambda text: list(map(count, text.split(","))),
        help="sizes (default: 2^24 on the CPU, 2^27 on a GPU)",
    )
    add("--only", default="", metavar="REGEX", help="the rows of nests, programs or library")
    add("--limit", type=count, help="seconds for each of those (default: 90, or 10 on a GPU)")
    add("--rounds", type=count, default=7, help="timings of each side (default: 7)")
    add("--fastmath", action="store_true", help="add a column for arrjit with fastmath")
    add("--calls", type=count, default="1e6", help="for the memory suite (default: 1e6)")
    add("--expressions", type=count, default="1e4", help="for the memory suite (default: 1e4)")
    add("--json", type=Path, help="also write every measurement to this file")
    options = parser.parse_args()
    options.workloads = [name for each in options.workloads for name in GROUPS.get(each, [each])]
    return options


def run_apart(suite: str, mode: str, targets: list[str], options: argparse.Namespace) -> Any:
    """malloc and the peers read their settings when a process starts."""
    caches = {"NUMBA_CACHE_DIR": str(NUMBA_CACHE)}
    settings = ENVIRONMENTS[mode] | (NO_DISK_CACHES if suite in COMPILING_SUITES else caches)
    # JAX would take most of the GPU's memory, and OpenBLAS's settings break torch's ISA probe.
    with mock.patch.dict(os.environ, settings, XLA_PYTHON_CLIENT_PREALLOCATE="false"):
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            os.environ.pop(name, None)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(session.run, suite, mode, targets, options).result()


def main() -> None:
    options = parse_options()
    gpus = [target for target in options.targets if target != "cpu"]
    results = []
    for suite in options.suites:
        modes = options.modes if suite == "speed" else ["fresh"]
        runs = [(mode, ["cpu"]) for mode in modes if "cpu" in options.targets]
        for mode, targets in runs + [("fresh", gpus)] * bool(gpus and suite not in CPU_SUITES):
            try:
                results.append(run_apart(suite, mode, targets, options))
            except arrjit.Error as error:
                sys.exit(str(error))
            if options.json:
                options.json.write_text(json.dumps(results, indent=1) + "\n")
    failed = (side for run in results for row in run["rows"] for side in row.get("errors", ()))
    if any(side.startswith("arrjit") for side in failed):
        sys.exit("arrjit failed on some workloads")


if __name__ == "__main__":
    main()
