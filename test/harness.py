"""Runs one program text under NumPy and under arrjit, and compares everything that they do."""

import __future__

import ast
import builtins
import copy
import math
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import arrjit

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(np.float32), np.dtype(np.float64)]


def on_cpu(*values):
    """Cases of a parameter that are for the CPU alone."""
    return [pytest.param(value, marks=pytest.mark.targets("cpu")) for value in values]


def on_gpus(*values):
    return [pytest.param(value, marks=pytest.mark.targets("cuda", "opencl")) for value in values]


def is_float(dtype):
    return dtype.kind == "f" or dtype.name == "bfloat16"


def random_array(shape, dtype=np.float32, seed=0):
    """Floats in (-4, 4), or integers over their whole range. A record's padding is zero."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    array = np.zeros(shape, dtype)
    if dtype.names:
        for name in dtype.names:
            if not name.startswith("padding"):
                field = array[name]
                field[...] = random_array(field.shape, field.dtype, rng.integers(1 << 32))
    elif dtype.kind == "b":
        array[...] = rng.random(shape) < 0.5
    elif dtype.kind in "iu":
        native = dtype.newbyteorder("=")
        array[...] = rng.integers(np.iinfo(native).min, np.iinfo(native).max, shape, native, True)
    else:
        array[...] = rng.uniform(-4, 4, shape)
        if dtype.kind == "c":
            array.imag = rng.uniform(-4, 4, shape)
    return array


def _holding(array, view):
    view[...] = array
    return view


LAYOUTS = {
    "contiguous": lambda a: a.copy(),
    "transposed": lambda a: a.T.copy().T,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "strided": lambda a: _holding(a, np.zeros((*a.shape, 3), a.dtype)[..., 1]),
    "unaligned": lambda a: _holding(a, np.ndarray(a.shape, a.dtype, bytearray(a.nbytes + 1), 1)),
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
}
"""Functions that give an array's values in another layout."""


def ulp_distance(actual, expected):
    """The steps between floats of one dtype, as uint64: 0 for two NaNs, the maximum for one."""
    bits = 8 * actual.dtype.itemsize

    def ordinal(array):
        raw = array.astype(array.dtype.newbyteorder("=")).view(f"u{bits // 8}").astype(np.uint64)
        sign, middle = np.uint64(1 << (bits - 1)), np.uint64(1 << 63)
        return np.where(raw & sign, middle - (raw & ~sign), middle + raw)

    with np.errstate(all="ignore"):
        a, b = ordinal(actual), ordinal(expected)
        distance = np.maximum(a, b) - np.minimum(a, b)
        distance = np.where(np.isnan(actual) | np.isnan(expected), ~np.uint64(0), distance)
        return np.where(np.isnan(actual) & np.isnan(expected), np.uint64(0), distance)


def _mismatches(actual, expected, ulps, atol):
    """A mask of the elements that differ by more than is allowed."""
    if actual.dtype.kind == "c":
        wrong = _mismatches(actual.real, expected.real, ulps, atol)
        wrong |= _mismatches(actual.imag, expected.imag, ulps, atol)
        if ulps:
            wrong &= ~(abs(actual - expected) <= ulps * np.spacing(abs(expected)))
        return wrong
    if not is_float(actual.dtype):
        return actual != expected
    wrong = ulp_distance(actual, expected) > ulps
    if atol:
        wrong &= ~(abs(actual.astype(np.float64) - expected.astype(np.float64)) <= atol)
    elif not ulps:
        wrong |= (np.signbit(actual) != np.signbit(expected)) & (expected == 0)
    return wrong


def assert_same(actual, expected, ulps=0, atol=0.0, what="result"):
    """Asserts equal shape, dtype and bits (NaN payloads aside), through tuples and records.

    With `ulps` or `atol`, a float within either passes. For complex numbers, ULPs are those of
    the magnitude.
    """
    __tracebackhide__ = True
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple), f"{what}: {type(actual)} is not a tuple"
        assert len(actual) == len(expected), f"{what}: {len(actual)} values, not {len(expected)}"
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, ulps, atol, f"{what}[{index}]")
        return
    if expected is None or actual is None:
        assert actual is expected, f"{what}: {actual!r}, not {expected!r}"
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"{what}: shape {actual.shape}, not {expected.shape}"
    assert actual.dtype == expected.dtype, f"{what}: dtype {actual.dtype}, not {expected.dtype}"
    if actual.dtype.names is not None:
        for name in actual.dtype.names:
            assert_same(actual[name], expected[name], ulps, atol, f"{what}.{name}")
        return
    with np.errstate(all="ignore"):
        wrong = np.argwhere(_mismatches(actual, expected, ulps, atol))
    if len(wrong):
        places = [tuple(map(int, place)) for place in wrong[:5]]
        shown = "".join(f"\n  {at}: {actual[at]!r}, not {expected[at]!r}" for at in places)
        raise AssertionError(f"{what}: {len(wrong)} of {actual.size} elements differ{shown}")


def _elementwise(function):
    """Calls a function on NumPy scalars, one element at a time."""

    def gather(values, shape):
        if isinstance(values[0], tuple):
            return tuple(gather(column, shape) for column in zip(*values, strict=True))
        one_of_each_type = {type(value): value for value in values}.values()
        return np.array(values, np.result_type(*one_of_each_type)).reshape(shape)

    def call(*args):
        shapes = [arg.shape for arg in args if isinstance(arg, np.ndarray)]
        if not shapes:
            return function(*args)
        shape = np.broadcast_shapes(*shapes)
        args = [np.broadcast_to(a, shape) if isinstance(a, np.ndarray) else a for a in args]
        values = [
            function(*(a[at] if isinstance(a, np.ndarray) else a for a in args))
            for at in np.ndindex(shape)
        ]
        return gather(values, shape)

    return call


def _extremum(name):
    """Python's `max` or `min` for several scalars, and otherwise NumPy's."""

    def call(*args, **kwargs):
        scalars = len(args) > 1 and np.ndim(args[0]) == 0
        return getattr(builtins if scalars else np, name)(*args, **kwargs)

    return call


NAMES = {name: value for name, value in vars(np).items() if not name.startswith("_")}
NAMES |= {name: value for name, value in vars(arrjit).items() if isinstance(value, np.dtype)}
NAMES |= {"np": np, "math": math, "elementwise": _elementwise, "prange": range}
NAMES |= {"max": _extremum("max"), "min": _extremum("min")}


def example(name):
    """The text of a program in docs/examples."""
    return (Path(__file__).parents[1] / "docs" / "examples" / f"{name}.arr").read_text()


def _entry_of(text, entry):
    """The function to call: by default the last, and None for an expression."""
    functions = [node.name for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
    return entry or (functions[-1] if functions else None)


def compiled(target, text, entry=None, **options):
    """arrjit's function for an expression, or for a program's last function."""
    text = textwrap.dedent(text).strip()
    if entry := _entry_of(text, entry):
        return getattr(arrjit.compile(text, target=target, **options), entry)
    return arrjit.expression(text, target=target, **options)


def reference(text, entry=None, names=None):
    """NumPy's function for the same. `names` adds to or replaces the names that the text sees."""
    text = textwrap.dedent(text).strip()
    entry = _entry_of(text, entry)

    def call(*args, out=None, **kwargs):
        scope = NAMES | (names or {})
        with np.errstate(all="ignore"):
            if entry:
                exec(
                    compile(text, "<reference>", "exec", __future__.annotations.compiler_flag),
                    scope,
                )
                result = scope[entry](*args, **kwargs)
            else:
                result = eval(text, scope | kwargs)
            if out is None:
                return result
            pairs = zip(out, result, strict=True) if isinstance(out, tuple) else [(out, result)]
            for destination, value in [(d, copy.deepcopy(v)) for d, v in pairs]:
                np.copyto(destination, value)
            return out

    return call


def address_of(array):
    return array.__array_interface__["data"][0]


class _Memory:
    """All the bytes of the allocation under a writable array, and their value at the start."""

    def __init__(self, name, array):
        owner = base = array
        while (base := getattr(base, "base", None)) is not None:
            if isinstance(base, np.ndarray) and base.flags.forc:
                owner = base
        low, high = np.lib.array_utils.byte_bounds(owner)
        self.__array_interface__ = {"data": (low, False), "shape": (high - low,), "typestr": "|u1"}
        self.name, self.array, self.bytes = name, array, np.asarray(self)
        self.saved = self.bytes.copy()

    def saved_array(self):
        offset = address_of(self.array) - address_of(self.bytes)
        return np.ndarray(
            self.array.shape, self.array.dtype, self.saved, offset, self.array.strides
        )


def _writable_memories(arguments):
    for name, value in arguments:
        if isinstance(value, tuple):
            yield from _writable_memories((f"{name}[{k}]", item) for k, item in enumerate(value))
        elif isinstance(value, np.ndarray) and value.size and value.flags.writeable:
            yield _Memory(f"argument {name}", value)


def _run_and_undo(function, args, kwargs):
    """Gives a call's result and what it leaves in memory, and puts the memory back."""
    arguments = [*enumerate(args), *kwargs.items()]
    before = list(_writable_memories(arguments))
    try:
        return copy.deepcopy(function(*args, **kwargs)), list(_writable_memories(arguments))
    finally:
        for memory in before:
            memory.bytes[...] = memory.saved


def _assert_same_stores(actual, expected, ulps, atol):
    __tracebackhide__ = True
    for ours, theirs in zip(actual, expected, strict=True):
        if np.array_equal(ours.saved, theirs.saved):
            continue
        assert_same(ours.saved_array(), theirs.saved_array(), ulps, atol, ours.name)
        stray = (ours.saved != theirs.saved) & (theirs.saved == theirs.bytes)
        # Where the values are close but not equal, only bytes outside every field can be judged.
        for other in actual:
            if address_of(other.bytes) == address_of(ours.bytes):
                offset = address_of(other.array) - address_of(other.bytes)
                array = other.array
                _clear_fields(np.ndarray(array.shape, array.dtype, stray, offset, array.strides))
        assert not stray.any(), f"{ours.name}: wrote outside it, at bytes {np.flatnonzero(stray)}"


def _clear_fields(array):
    if array.dtype.names is None:
        array[...] = 0
    for name in array.dtype.names or ():
        _clear_fields(array[name])


def check(target, text, /, *args, entry=None, ulps=0, atol=0.0, names=None, options=None, **kwargs):
    """Asserts that arrjit and NumPy give the same results and make the same stores.

    An expression's variables are given as keywords. `options` go to `arrjit.compile`, and `out=`
    to the call. The arguments end as they began. Returns a copy of arrjit's result.
    """
    __tracebackhide__ = True
    function = compiled(target, text, entry, **(options or {}))
    expected, expected_stores = _run_and_undo(reference(text, entry, names), args, kwargs)
    actual, actual_stores = _run_and_undo(function, args, kwargs)
    assert_same(actual, expected, ulps, atol)
    _assert_same_stores(actual_stores, expected_stores, ulps, atol)
    return actual


def check_error(target, text, /, *args, match=None, entry=None, options=None, **kwargs):
    """Asserts that NumPy raises, and arrjit raises the same built-in kind. Returns arrjit's."""
    __tracebackhide__ = True
    with pytest.raises(Exception) as expected:
        _run_and_undo(reference(text, entry), args, kwargs)
    public = (builtins.__name__, np.exceptions.__name__)
    kind = next(kind for kind in expected.type.__mro__ if kind.__module__ in public)
    with pytest.raises(kind, match=match) as actual:
        compiled(target, text, entry, **(options or {}))(*args, **kwargs)
    assert isinstance(actual.value, arrjit.Error)
    return actual.value


def run_python(script, **environment):
    """Runs a script in a new interpreter that imports the same arrjit."""
    environment = os.environ | environment | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
