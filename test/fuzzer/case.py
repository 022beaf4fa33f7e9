"""One test as plain data, which prints, pickles and shrinks, and the arrays that it describes."""

import dataclasses
import math
import zlib
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import arrjit
from harness import is_float

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
VECTORS = ["uchar4", "short2", "float3", "float4", "int2", "double2", "uchar3", "ushort8"]
DTYPES: dict[str, np.dtype[Any]] = {
    **{name: np.dtype(name) for name in NUMBERS},
    **{name: getattr(arrjit, name) for name in VECTORS},
    "bfloat16": np.dtype(ml_dtypes.bfloat16),
    "packed": np.dtype([("p", "u1"), ("q", "f8"), ("r", "i2")]),
    "aligned": np.dtype([("p", "i1"), ("q", "f4"), ("r", "i8")], align=True),
    "nested": np.dtype([("p", "f4", 3), ("q", [("r", "u2"), ("t", "i4")])]),
}
# Bytes on each side of an array that no program may change.
MARGIN = 256

Bytes = NDArray[np.uint8]


@dataclasses.dataclass(frozen=True, repr=False)
class Array:
    dtype: str
    shape: tuple[int, ...]
    values: str = "small"
    """small: whole numbers, whose sums are exact. edges: some special values too. any: all bits.
    ties: a few values, with zeros of both signs and perhaps NaNs. indices, permutation, rising:
    integers below the array's size. strays: indices, of which a few are out of range."""
    order: tuple[int, ...] = ()
    """The axes from outermost to innermost in memory."""
    steps: tuple[int, ...] = ()
    """For each axis, the distance between elements: negative is reversed, and 0 is broadcast."""
    gap: int = 0
    """Unused elements after each run along the innermost axis."""
    shift: int = 0
    """Bytes between the elements and the guard page."""
    swapped: bool = False

    def __repr__(self) -> str:
        given = [f for f in dataclasses.fields(self)[2:] if getattr(self, f.name) != f.default]
        options = "".join(f", {f.name}={getattr(self, f.name)!r}" for f in given)
        return f"Array({self.dtype!r}, {self.shape}{options})"


Call = dict[str, Array | str]
"""Keyword arguments. A string is an expression over the earlier ones: a scalar, or a view.
`pool` is not passed: it is memory for others to view."""


def parameters_of(call: Call) -> list[str]:
    return [name for name in call if name != "pool"]


@dataclasses.dataclass(frozen=True)
class Case:
    text: str
    """A program whose entry is `f`."""
    calls: tuple[Call, ...]
    """All go to one compiled function, so that later ones test the guards of its variants."""
    schedule: str = ""
    resident: bool = True
    """Whether a device gets its own arrays, or host arrays to copy."""
    at_end: bool = True
    """Whether the guard page follows each array, or comes before it."""
    is_nest: bool = False
    """Whether its work is bounded by its sizes, and its error must be Python's very own."""

    def __str__(self) -> str:
        calls = "".join(f"        {call},\n" for call in self.calls)
        options = f"schedule={self.schedule!r}, resident={self.resident}, at_end={self.at_end}"
        options += ", is_nest=True" * self.is_nest
        return f'Case(\n    """\n{self.text.strip()}\n""",\n    (\n{calls}    ),\n    {options},\n)'


def with_extents(call: Call, extents: dict[int, int]) -> Call:
    """The same call, with some extents replaced wherever they occur."""
    return {
        name: dataclasses.replace(value, shape=tuple(extents.get(n, n) for n in value.shape))
        if isinstance(value, Array)
        else value
        for name, value in call.items()
    }


def fields_of(array: NDArray[Any]) -> list[NDArray[Any]]:
    """Views of the real numbers in an array, leaving out padding."""
    if array.dtype.names:
        names = [name for name in array.dtype.names if not name.startswith("padding")]
        return [part for name in names for part in fields_of(array[name])]
    return [array.real, array.imag] if array.dtype.kind == "c" else [array]


def _edge_values(dtype: np.dtype[Any]) -> NDArray[Any]:
    if not is_float(dtype):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([low, low + 1, high, high - 1, high // 2 + 1, 8 * dtype.itemsize], dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0, 0.5, 2.5, 255.5, 2.0**31, 2.0**63, np.inf, np.nan, info.max, info.tiny]
    values = np.array([*sizes, info.smallest_subnormal], np.float64).astype(dtype)
    return np.concatenate([values, -values])


def _indices(kind: str, count: int, rng: np.random.Generator) -> NDArray[Any]:
    if kind == "permutation":
        return rng.permutation(count)
    values = rng.integers(0, max(count, 1), count)
    if kind == "strays":
        chosen = rng.random(count) < 4 / (count + 8)
        values[chosen] += rng.choice([count, -2 * count], count)[chosen]
    return np.sort(values) if kind == "rising" else values


def _values(kind: str, dtype: np.dtype[Any], count: int, rng: np.random.Generator) -> NDArray[Any]:
    if dtype.kind == "b":
        return rng.random(count) < float(rng.choice([0.5, 0.5, 0.02, 0.98]))
    if kind in ("indices", "permutation", "rising", "strays"):
        return _indices(kind, count, rng)
    if kind == "ties" and is_float(dtype):
        few = rng.choice([0.0, -0.0, 0.0, -0.0, *rng.choice([-1.1, 1.1, 2.3, -np.inf], 2)], count)
        return np.where(rng.random(count) < rng.choice([0, 2 / (count + 9)]), np.nan, few)
    if kind == "any" and is_float(dtype):
        return (rng.standard_normal(count) * 4.0 ** rng.integers(-3, 6, count)).astype(dtype)
    if kind == "any":
        return np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    values = rng.integers(0 if dtype.kind == "u" else -9, 10, count).astype(dtype)
    if kind == "edges":
        chosen = rng.random(count) < rng.choice([0.5, 0.1, 2 / (count + 2)])
        values[chosen] = rng.choice(_edge_values(dtype), np.count_nonzero(chosen))
    return values


def _lay_out(spec: Array, itemsize: int) -> tuple[list[int], int, int]:
    """The strides, the offset of the first element, and the bytes from the lowest to the end."""
    rank = len(spec.shape)
    strides, stride, gap = [0] * rank, itemsize, spec.gap
    for axis in reversed(spec.order or range(rank)):
        step = spec.steps[axis] if spec.steps else 1
        strides[axis] = stride * step
        if step:
            stride *= abs(step) * max(spec.shape[axis], 1) + gap
            gap = 0
    if not math.prod(spec.shape):
        return strides, 0, 0
    reaches = [stride * (extent - 1) for stride, extent in zip(strides, spec.shape, strict=True)]
    return strides, -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + itemsize


def _make(name: str, spec: Array, memory: Callable[[int], Bytes], at_end: bool) -> NDArray[Any]:
    dtype = DTYPES[spec.dtype].newbyteorder() if spec.swapped else DTYPES[spec.dtype]
    strides, first, span = _lay_out(spec, dtype.itemsize)
    raw = memory(MARGIN + span + spec.shift)
    raw[...] = 0xA5
    array = np.ndarray(spec.shape, dtype, raw, first + (MARGIN if at_end else spec.shift), strides)
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    for part in fields_of(array):
        native = part.dtype if part.dtype.isnative else part.dtype.newbyteorder()
        part[...] = _values(spec.values, native, part.size, rng).reshape(part.shape)
    array.flags.writeable = 0 not in spec.steps
    return array


def arguments_of(
    call: Call, memory: Callable[[int], Bytes] | None = None, at_end: bool = True
) -> tuple[dict[str, Any], list[Bytes]]:
    """The values of a call, always the same, and the blocks of `memory` that hold them."""
    values: dict[str, Any] = {}
    blocks: list[Bytes] = []

    def allocate(size: int) -> Bytes:
        blocks.append(memory(size) if memory else np.empty(size, np.uint8))
        return blocks[-1]

    with np.errstate(all="ignore"):
        for name, spec in call.items():
            if isinstance(spec, Array):
                values[name] = _make(name, spec, allocate, at_end)
            else:
                values[name] = eval(spec, {"np": np}, values)
    return {name: values[name] for name in parameters_of(call)}, blocks
