"""List arguments, which stay lists until NumPy takes them.

The library takes only arrays and scalars. So a call with a list runs a program that first puts it
together again: a short one from an argument for each item, and a long one from one array. So
it is for `bytes` and `array.array`, whose items in a Python function are Python's numbers too.
"""

import ast
import dataclasses
import itertools
from collections.abc import Collection
from typing import Any

import numpy as np

from arrjit import _core, _errors, _foreign
from arrjit._arrays import asarray
from arrjit._program import Program

_MOST_SCALARS = _core.MOST_LIST_ITEMS
# The limit for arrays, and for numbers of mixed types, which lose more by being packed.
_MOST_OTHERS = 64
# Of a list that cannot be packed at all.
_MOST_ITEMS = 1000

_PYTHON_NUMBERS = frozenset([bool, int, float, complex])

Spelling = tuple[tuple[str, str], ...]
"""For each parameter that is given a list, an expression that makes it."""


def _pack(value: list[Any]) -> tuple[Any, str] | None:
    """A long, regular list as the arguments of the library's `_packed_list`."""
    items: list[Any] = value
    levels = "l"
    while (kinds := set(map(type, items))) in ({list}, {tuple}):
        if len(set(map(len, items))) > 1 or len(levels) > 32:
            return None
        levels += "l" if kinds == {list} else "t"
        items = list(itertools.chain.from_iterable(items))
    if len(items) <= _MOST_SCALARS:
        return None
    if kinds <= {np.ndarray, np.void}:
        if len(items) <= _MOST_OTHERS or len({(item.dtype, item.shape) for item in items}) > 1:
            return None
    elif not all(kind in _PYTHON_NUMBERS or issubclass(kind, np.generic) for kind in kinds):
        return None
    array, kind = np.array(value), next(iter(kinds))
    if array.dtype.kind in "SUO":
        return None
    if len(kinds) == 1 and kind not in _PYTHON_NUMBERS:
        return _foreign.read_only(array), levels + "n"
    if len(kinds) == 1 and array.dtype == kind:
        return _foreign.read_only(array), levels + "p"
    return (_foreign.read_only(array), levels + "?") if len(items) > _MOST_OTHERS else None


def _spell(value: Any, items: dict[str, Any]) -> str:
    packed = _pack(value) if type(value) is list else None
    if _foreign.is_buffer(value):
        packed = asarray(value), "lb"
    if isinstance(value, list | tuple) and not packed:
        _foreign.require_plain(value, list if isinstance(value, list) else tuple)
        inner = f"({''.join(f'{_spell(item, items)}, ' for item in value)})"
        return f"_outer_list({inner})" if isinstance(value, list) else inner
    if _foreign.is_labelled(value) or _foreign.is_lazy(value):
        raise _errors.TypeError(
            f"a list cannot hold a {type(value).__name__}: for the bare values, pass np.asarray(x)"
        )
    if len(items) >= _MOST_ITEMS:
        raise _errors.LimitError(
            f"lists that are ragged, or not of numbers, pass the limit of {_MOST_ITEMS} items"
        )
    name = f"_item{len(items)}"
    items[name] = packed[0] if packed else value
    return f"_packed_list({name}, {packed[1]!r})" if packed else name


def take_apart(
    given: dict[str, Any], static: Collection[str], with_buffers: bool
) -> tuple[Spelling, dict[str, Any]]:
    """The lists among the arguments, and the arguments with the lists' items in their place."""
    lists: list[tuple[str, str]] = []
    items: dict[str, Any] = {}
    for name, value in given.items():
        is_list = isinstance(value, list) or (with_buffers and _foreign.is_buffer(value))
        if is_list and name not in static:
            lists.append((name, _spell(value, items)))
        else:
            items[name] = value
    return tuple(lists), items


def stand_ins(names: tuple[str, ...], form: str) -> dict[str, Any]:
    """Arguments that `take_apart` treats as Lists.cpp does those of a call of this form."""
    pairs = zip(names, ast.literal_eval(form), strict=True)
    packed = [0] * (_MOST_SCALARS + 1)
    return {name: packed if value == 1 else value for name, value in pairs if value is not ...}


def with_lists(
    program: Program, is_script: bool, lists: Spelling, names: list[str], static: Collection[str]
) -> Program:
    """A program that has the parameters `names`, and makes the lists from them."""
    source = program.source
    if is_script:
        source = source.after([f"{name} = {text}" for name, text in lists])
        return Program(source, program.entry, methods=program.methods)
    entry = f"{program.entry}_of_lists"
    declared = [f"{name}: static" if name in static else name for name in names]
    passed = [f"{name}={name}" for name in names if not name.startswith("_item")]
    passed += [f"{name}={text}" for name, text in lists]
    text = (
        f'{source.text}\n#line 1 "<call>"\n'
        f"def {entry}({', '.join(declared)}): return {program.entry}({', '.join(passed)})"
    )
    return Program(dataclasses.replace(source, text=text), entry, methods=program.methods)
