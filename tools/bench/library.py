"""What tuned libraries do, beside NumPy and SciPy on the CPU, and CuPy and PyTorch on a GPU.

A figure is the best peer's time over ours.
"""

import importlib
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cliffs
import fourier
import matrices
import numpy as np
import sorting
from catalogue import Array
from library_case import Case
from sides import Arrjit, Cupy, Function, Side, Torch
from speed import Row, Timer, as_list, count_mismatches, run_rounds

import arrjit

# Each gives its cases, for a GPU or for the CPU.
FAMILIES: list[Callable[[bool], Iterator[Case]]] = [
    matrices.cases,
    sorting.cases,
    fourier.cases,
    cliffs.cases,
]
# The threads of OpenBLAS and of SciPy's FFT keep a core busy for a while after each call.
COOLING_SECONDS = 0.25


class Scipy(Side):
    name = "scipy"


def open_peers(on_gpu: bool, names: list[str] | None) -> dict[Side, dict[str, Any]]:
    """Each peer, with the globals of its texts."""
    peers = {}
    for kind in (Cupy, Torch) if on_gpu else (Side, Scipy):
        if names is None or kind.name in names:
            try:
                module = importlib.import_module(kind.name)
                peers[kind(on_gpu)] = {"np": module if kind is Cupy else np, kind.name: module}
            except ImportError as error:
                print(f"{kind.name} is absent: {error}")
    return peers


def program(text: str, count: int) -> str:
    return text if "def f(" in text else f"def f({', '.join('abc'[:count])}): return {text}"


def define(text: str, count: int, names: dict[str, Any]) -> Function:
    names = dict(names)
    exec(program(text, count), names)
    function: Function = names["f"]
    return function


def parts(array: Array) -> Array:
    """As one line of real numbers."""
    line = array.ravel()
    return line.view(line.real.dtype)


def describe(case: Case, arguments: list[Any]) -> str:
    arrays = [each for each in arguments if isinstance(each, np.ndarray)]
    sizes = ", ".join("x".join(map(str, array.shape)) for array in arrays)
    return f"{case.title or case.text}; {arrays[0].dtype} {sizes}"


def measure_case(
    case: Case, ours: list[Arrjit], peers: dict[Side, dict[str, Any]], rounds: int
) -> Row:
    arguments: list[Any] = case.make(np.random.default_rng(0))
    count = len(arguments)
    functions: dict[Side, Function] = {}
    for peer, names in peers.items():
        if text := case.peers.get(peer.name, case.text if type(peer) in (Side, Cupy) else None):
            functions[peer] = define(text, count, names)
    for side in ours:
        function = arrjit.compile(program(case.text, count), fastmath=side.fastmath).f
        functions[side] = partial(function, target=side.device) if case.on_host else function

    timers, errors, expected = {}, {}, None
    for each, function in functions.items():
        try:
            given = [
                each.load(a) if isinstance(a, np.ndarray) and not case.on_host else a
                for a in arguments
            ]
            results = as_list(function(*given))
            results = case.comparable(results if case.on_host else [*map(each.fetch, results)])
            expected = expected or results
            for actual, wanted in zip(results, expected, strict=True):
                if wrong := count_mismatches(parts(actual), parts(wanted)):
                    raise ValueError(f"{wrong} of {wanted.size} elements are wrong")
            timers[each.name] = Timer(each, function, given)
        except Exception as error:  # One side's failure is a result, and the rest still count.
            errors[each.name] = f"{type(error).__name__}: {error}"
        if each.is_peer and not each.on_gpu:
            time.sleep(COOLING_SECONDS)
    seconds = run_rounds(timers, rounds, COOLING_SECONDS)
    return {"workload": describe(case, arguments), "seconds": seconds, "errors": errors}


def measure(ours: list[Arrjit], names: list[str] | None, only: str, rounds: int) -> Iterator[Row]:
    """`only` is searched for in "FAMILY: TEXT", where the family is the name of the case's file."""
    peers = open_peers(ours[0].on_gpu, names)
    for family in FAMILIES:
        for case in family(ours[0].on_gpu):
            if re.search(only, f"{family.__module__}: {case.title or case.text}"):
                yield measure_case(case, ours, peers, rounds)
