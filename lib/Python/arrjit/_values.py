"""Python values as the compile-time values of a program, and what a call's recipes make."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from arrjit import _arrays, _core, _dtypes, _errors, _foreign, _library


def literal(value: object, with_scalars: bool = False) -> str | None:
    """The program text for a value that cannot change, or None if it has none."""
    if value is None or value is Ellipsis:
        return "None" if value is None else "..."
    if isinstance(value, str):
        return repr(str.__str__(value))
    if isinstance(value, np.generic):
        if not with_scalars or value.dtype.kind == "S" or value.dtype.names:
            return None
        _foreign.require_plain(value, value.dtype.type)
        return f"{literal(value.dtype)}.type({literal(value.item())})"
    for base in (int, float, complex, tuple):
        if isinstance(value, base):
            _foreign.require_plain(value, base)
    if isinstance(value, int):
        return repr(value if isinstance(value, bool) else int(value))
    if isinstance(value, float):
        return repr(float(value)).replace("inf", "np.inf").replace("nan", "np.nan")
    if isinstance(value, complex):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, tuple | slice | range):
        parts = value if isinstance(value, tuple) else (value.start, value.stop, value.step)
        items = [literal(item, with_scalars=True) for item in parts]
        name = "" if isinstance(value, tuple) else type(value).__name__
        return None if None in items else f"{name}({''.join(f'{item}, ' for item in items)})"
    if isinstance(value, type) and value in (bool, int, float, complex):
        return value.__name__
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return f"np.dtype({_dtypes.text(np.dtype(value))!r})"
    return _library.name_of(value)


def static_literal(value: object) -> str | None:
    """None for an object whose description is compiled in anyway."""
    if isinstance(value, list) and (text := literal(tuple(value), with_scalars=True)):
        return f"list({text})"
    if isinstance(value, np.ndarray):
        raise _errors.TypeError("a static argument cannot be an object of type ndarray")
    return literal(value, with_scalars=True)


def convert(value: Any) -> object:
    """What the binding takes in place of a value that it does not know: an array, a number, or a
    literal as an interned string."""
    if isinstance(value, np.generic) and not isinstance(value, str):
        _foreign.require_plain(value, value.dtype.type)
        return np.asarray(value)[()]
    text = literal(value)
    if isinstance(value, float | complex):
        return float(value) if isinstance(value, float) else complex(value)
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return int(value)
    return sys.intern(text) if text else _arrays.asarray(value)


def _make_dtype(text: str) -> object:
    return {each.__name__: each for each in (bool, int, float, complex)}.get(
        text
    ) or _core.parse_dtype(text)


def _copy_into(target: np.ndarray[Any, Any], value: Any) -> None:
    if np.shape(value) != target.shape:
        raise _errors.TypeError(
            f"the host's function gave the shape {np.shape(value)}, and not {target.shape}"
        )
    np.copyto(target, value, casting="same_kind")


def _make_rows(model: Any, *columns: list[object]) -> list[object]:
    make = getattr(model, "_make", type(model))
    return list(map(make, zip(*columns, strict=True)))


# By the values of arrjit_action. Actions.cpp has the others.
_ACTIONS: dict[int, Callable[..., object]] = {
    3: lambda kind: kind.__new__(kind),
    4: lambda kind, *items: tuple.__new__(kind, items),
    5: slice,
    6: range,
    7: _make_dtype,
    8: lambda array, are_pythons: (
        np.asarray(array).tolist() if are_pythons else list(np.asarray(array))
    ),
    9: lambda form, value: form % (value,) if form[0] == "%" else form.format(value),
    10: lambda *parts: "".join(parts),
    14: lambda own, items: own.__setitem__(slice(None), items),
    15: _copy_into,
    16: lambda own, item: own.append(item),
    18: _make_rows,
    19: lambda whole, starts, ends: [whole[a:b] for a, b in zip(starts, ends, strict=True)],
    20: lambda choices, *lists: [lists[choice][k] for k, choice in enumerate(choices)],
}


def apply(action: int, *operands: object) -> object:
    return _ACTIONS[action](*operands)
