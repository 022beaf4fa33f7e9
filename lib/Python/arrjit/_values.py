"""Python values as the compile-time values of a program."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from arrjit import _arrays, _dtypes, _errors
from arrjit._devices import is_instance


def literal(value: object, spell_item: Callable[[Any], str] | None = None) -> str | None:
    """The program text for a value, or None if it is not of a kind that has any."""
    spell = spell_item or static_literal
    if value is None or value is Ellipsis:
        return "None" if value is None else "..."
    if value is np or value is math:
        return "np" if value is np else "math"
    if isinstance(value, str):
        return repr(str.__str__(value))
    if isinstance(value, np.generic):
        return None
    if isinstance(value, int):
        return repr(value if isinstance(value, bool) else int(value))
    if isinstance(value, float):
        return repr(float(value)).replace("inf", "np.inf").replace("nan", "np.nan")
    if isinstance(value, complex):
        return f"complex({spell(value.real)}, {spell(value.imag)})"
    if isinstance(value, tuple | list):
        items = "".join(f"{spell(item)}, " for item in value)
        return f"({items})" if isinstance(value, tuple) else f"[{items}]"
    if isinstance(value, slice | range):
        bounds = ", ".join(map(spell, (value.start, value.stop, value.step)))
        return f"{type(value).__name__}({bounds})"
    if isinstance(value, type) and value in (bool, int, float, complex):
        return value.__name__
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return f"np.dtype({_dtypes.text(np.dtype(value))!r})"
    return None


def static_literal(value: object) -> str:
    if isinstance(value, np.number | np.bool):
        value = value.item()
    if (text := literal(value)) is None:
        kind = type(value).__name__
        raise _errors.TypeError(f"a tuple or static argument cannot hold an object of type {kind}")
    return text


def is_lazy(value: object) -> bool:
    return is_instance(value, "dask.array", "Array")


def convert_argument(value: object, is_static: bool) -> object:
    """What the binding takes in place of an argument that it does not know: an array, a Python
    scalar, a literal as a string, or NotImplemented for an array that has no elements yet."""
    if is_static:
        return static_literal(value)
    if isinstance(value, float | complex):
        return float(value) if isinstance(value, float) else complex(value)
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return int(value)
    if is_lazy(value):
        return NotImplemented
    return (not isinstance(value, list) and literal(value)) or _arrays.asarray(value)
