"""Compares a compiled Python function with Python, through every container and object."""

import contextlib
import copy
import enum
import functools
import inspect
import io

import numpy as np

import arrjit
from arrjit._program import parse_cached
from harness import assert_same


def assert_alike(ours, theirs, rtol=0.0, what="result"):
    __tracebackhide__ = True
    assert type(ours) is type(theirs), f"{what}: {type(ours)}, not {type(theirs)}"
    if isinstance(theirs, np.random.Generator | np.random.RandomState):
        assert copy.deepcopy(ours).random() == copy.deepcopy(theirs).random(), what
    elif isinstance(theirs, np.ndarray | np.generic | float | complex):
        scale = np.abs(np.nan_to_num(theirs)).max(initial=0) if rtol else 0
        assert_same(ours, theirs, atol=rtol * scale, what=what)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs), f"{what}: keys {list(ours)}, not {list(theirs)}"
        for key, value in theirs.items():
            assert_alike(ours[key], value, rtol, f"{what}[{key!r}]")
    elif isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs), f"{what}: {len(ours)} items, not {len(theirs)}"
        for position, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_alike(*pair, rtol, f"{what}[{position}]")
    elif isinstance(theirs, functools.partial):
        assert_alike(
            *((each.func, each.args, each.keywords) for each in (ours, theirs)), rtol, what
        )
    elif hasattr(theirs, "__dict__") and not (
        inspect.isroutine(theirs) or isinstance(theirs, type | enum.Enum)
    ):
        assert_alike(*(dict(sorted(vars(each).items())) for each in (ours, theirs)), rtol, what)
    else:
        assert ours == theirs, f"{what}: {ours!r}, not {theirs!r}"


def _run(function, args, kwargs, seed):
    """What a call returns and prints, and the next random number after it."""
    np.random.seed(seed)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        result = function(*args, **kwargs)
    return result, printed.getvalue(), np.random.random()


def jit_afresh(function, **options):
    """It shares no code with an earlier test's, so its compilations can be counted."""
    parse_cached.cache_clear()
    return arrjit.jit(function, **options)


def check_like_python(function, *args, target="cpu", rtol=0.0, calls=2, **kwargs):
    """Each side has its own copy of the arguments, which carry their state from call to call."""
    __tracebackhide__ = True
    compiled = jit_afresh(function, target=target)
    ours, theirs = copy.deepcopy((args, kwargs)), copy.deepcopy((args, kwargs))
    for seed in range(calls):
        assert_alike(_run(compiled, *ours, seed), _run(function, *theirs, seed), rtol)
        assert_alike(ours, theirs, rtol, "arguments")
    return compiled
