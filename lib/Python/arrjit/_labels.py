"""pandas and xarray objects, whose bare values serve only where their labels change nothing."""

from typing import Any, NoReturn

import numpy as np

from arrjit import _arrays, _errors, _foreign
from arrjit._devices import is_instance


def _refuse(value: object, problem: str) -> NoReturn:
    raise _errors.TypeError(
        f"a {type(value).__name__} {problem}: to use the bare values, pass x.to_numpy()"
    )


def _is_index(value: object) -> bool:
    """It is immutable, and has no labels of its own."""
    return is_instance(value, "pandas", "Index")


def _axes(value: Any) -> list[Any]:
    """A pandas object's labels for each axis, last first, as they broadcast."""
    return [] if _is_index(value) else value.axes[::-1]


def _are_aligned(a: Any, b: Any) -> bool:
    if _foreign.is_pandas(a) != _foreign.is_pandas(b):
        return False
    if _foreign.is_pandas(a):
        return all(x.equals(y) for x, y in zip(_axes(a), _axes(b), strict=False))
    if a.ndim and b.ndim and (a.dims, a.shape) != (b.dims, b.shape):
        return False
    first, second = getattr(a, "indexes", {}), getattr(b, "indexes", {})
    return all(first[name].equals(second[name]) for name in first if name in second)


def bare_values(value: Any, others: list[Any]) -> Any:
    """The array inside a labelled one, which is read-only if it is a copy. It joins the `others`
    of its call."""
    if not all(_are_aligned(value, other) for other in others if type(other) is not list):
        _refuse(value, "has other labels than another operand, and would not be aligned with it")
    others.append(value)
    if not _foreign.is_pandas(value):
        # xarray may hold any library's array, and may read a file anew each time.
        inner = value.data
        if type(inner) is np.ndarray and not np.may_share_memory(inner, value.data):
            return _foreign.read_only(inner)
        if _foreign.is_lazy(inner):
            _refuse(value, "that holds a Dask array would be computed whole")
        return _arrays.asarray(inner)
    dtypes = set(value.dtypes) if value.ndim == 2 else {value.dtype}
    if len(dtypes) > 1:
        _refuse(value, "whose columns differ in dtype would lose those dtypes")
    for dtype in dtypes:
        if not isinstance(dtype, np.dtype):
            _refuse(value, f"of the dtype {dtype} does not compute as NumPy does")
    values = _foreign.host_array(value)
    return _foreign.read_only(values) if _is_index(value) else values
