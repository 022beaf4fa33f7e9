"""Long lists of numbers, which arrive as one array but stay lists until NumPy takes them."""

import itertools
from typing import Any

import numpy as np

from arrjit import _foreign

MOST_ITEMS = 16
"""Of a list or a tuple of numbers that is passed item by item. Host.cpp has it too."""
# The limit for arrays, and for numbers of mixed types, which lose more by being packed.
_MOST_OTHERS = 64
_MOST_MIXED_ROWS = 256

_PYTHON_NUMBERS = frozenset([bool, int, float, complex])


def pack(value: list[Any]) -> tuple[Any, str] | None:
    """A long, regular list as an array, and the letters that say how it is nested."""
    items: list[Any] = value
    levels = "l"
    while (kinds := set(map(type, items))) in ({list}, {tuple}):
        if len(set(map(len, items))) > 1 or len(levels) > 32:
            return None
        levels += "l" if kinds == {list} else "t"
        items = list(itertools.chain.from_iterable(items))
    if len(items) <= MOST_ITEMS:
        return None
    # Rows such as (shift, weight) are mostly taken apart, which needs each item's own type.
    if levels.endswith("t") and len(kinds) > 1 and len(value) <= _MOST_MIXED_ROWS:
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


def holds_part_of(value: Any, array: Any) -> bool:
    """Whether an array in nested lists and tuples may share memory with `array`."""
    if isinstance(value, list | tuple):
        return any(holds_part_of(item, array) for item in value)
    return bool(np.may_share_memory(value, array))
