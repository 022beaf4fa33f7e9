"""Python values as the compile-time values of a program."""

import types
from collections.abc import Callable
from typing import Any

import numpy as np

from arrjit import _arrays, _dtypes, _errors, _foreign, _library

_BASES = (int, float, complex, tuple, list)


def literal(value: object, spell_item: Callable[[Any], str] | None = None) -> str | None:
    """The program text for a value, or None if it is not of a kind that has any."""
    spell = spell_item or static_literal
    if value is None or value is Ellipsis:
        return "None" if value is None else "..."
    if isinstance(value, str):
        return repr(str.__str__(value))
    if isinstance(value, np.generic):
        return None
    if type(value) not in _BASES:
        for base in _BASES:
            if isinstance(value, base):
                _foreign.require_plain(value, base)
    if isinstance(value, int):
        return repr(value if isinstance(value, bool) else int(value))
    if isinstance(value, float):
        return repr(float(value)).replace("inf", "np.inf").replace("nan", "np.nan")
    if isinstance(value, complex):
        return f"complex({spell(value.real)}, {spell(value.imag)})"
    if isinstance(value, tuple | list):
        items = "".join(f"{spell(item)}, " for item in value)
        return f"({items})" if isinstance(value, tuple) else f"_outer_list(({items}))"
    if isinstance(value, slice | range):
        bounds = ", ".join(map(spell, (value.start, value.stop, value.step)))
        return f"{type(value).__name__}({bounds})"
    if isinstance(value, type) and value in (bool, int, float, complex):
        return value.__name__
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return f"np.dtype({_dtypes.text(np.dtype(value))!r})"
    return _library.name_of(value)


def static_literal(value: object) -> str:
    if isinstance(value, np.generic) and value.dtype.kind not in "SU" and not value.dtype.names:
        _foreign.require_plain(value, value.dtype.type)
        dtype = literal(value.dtype)
        return f"{dtype}.type({literal(value.item())})"
    if (text := literal(value)) is None:
        kind = type(value).__name__
        raise _errors.TypeError(f"a tuple or static argument cannot hold an object of type {kind}")
    return text


def convert_argument(value: Any, is_static: bool, methods: frozenset[str] | None) -> object:
    """What the binding takes in place of an argument that it does not know: an array, a
    scalar, a literal as a string, or NotImplemented if the whole call must be adapted to it.
    `methods` are the program's."""
    if is_static:
        return static_literal(value)
    if isinstance(value, np.generic) and not isinstance(value, str):
        _foreign.require_plain(value, value.dtype.type)
        return np.asarray(value)[()]
    family = _foreign.family_of(value)
    if isinstance(value, list) or family in ("pandas", "xarray", "dask"):
        return NotImplemented
    if methods is not None and _foreign.is_buffer(value):
        return NotImplemented
    if family == "torch":
        _foreign.require_numpy_s_methods(methods or ())
    if family in ("torch", "jax"):
        needs_rules = methods is not None and _foreign.has_narrow_integers(value)
        return NotImplemented if needs_rules else _arrays.asarray(value)
    if isinstance(value, int | float | complex) and (text := literal(value)):
        if isinstance(value, int):
            return int(value) if -(2**63) <= value < 2**63 else text
        return float(value) if isinstance(value, float) else complex(value)
    if isinstance(value, types.FunctionType) and not _library.name_of(value):
        raise _errors.TypeError(
            f"the function {value.__name__} cannot be an argument of a call: "
            "compile a functools.partial that supplies it"
        )
    return literal(value) or _arrays.asarray(value)
