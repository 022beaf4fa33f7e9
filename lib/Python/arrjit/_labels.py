"""pandas and xarray objects, whose bare values serve only where their labels change nothing."""

import functools
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from arrjit import _errors, _foreign, _rules
from arrjit._devices import is_instance
from arrjit._elements import Analysis
from arrjit._program import CACHED_MODULES, Source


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


def require_aligned(values: Iterable[Any]) -> None:
    seen: list[Any] = []
    for value in values:
        if not all(_are_aligned(value, other) for other in seen):
            _refuse(
                value, "has other labels than another operand, and would not be aligned with it"
            )
        seen.append(value)


def bare_values(value: Any) -> Any:
    """The array inside a labelled one, which is read-only if it is a copy. Other values stay."""
    if not _foreign.is_labelled(value):
        return value
    if not _foreign.is_pandas(value):
        # xarray may hold any library's array, and may read a file anew each time.
        inner = value.data
        if type(inner) is np.ndarray and not np.may_share_memory(inner, value.data):
            return _foreign.read_only(inner)
        return inner
    dtypes = set(value.dtypes) if value.ndim == 2 else {value.dtype}
    if len(dtypes) > 1:
        _refuse(value, "whose columns differ in dtype would lose those dtypes")
    for dtype in dtypes:
        if not isinstance(dtype, np.dtype):
            _refuse(value, f"of the dtype {dtype} does not compute as NumPy does")
    values = _foreign.host_array(value)
    return _foreign.read_only(values) if _is_index(value) else values


@functools.lru_cache(CACHED_MODULES)
def _review(
    source: Source,
    entry: str,
    names: tuple[str, ...],
    labelled: tuple[str, ...],
    kinds: str,
    has_index: bool,
) -> str | Source:
    """What is not element-wise, or else the source to run. `kinds` are those of pandas's dtypes."""
    try:
        analysis = Analysis(source.text, entry, names, labelled)
    except SyntaxError:  # Such as a C type's name in an annotation.
        return "this program"
    if obstacle := analysis.obstacle() or (has_index and analysis.shared_update()):
        return obstacle
    has_integers = not set(kinds).isdisjoint("biu")
    return _rules.with_rules(source, analysis, "pandas", has_integers) if kinds else source


def unlabel(source: Source, entry: str, given: dict[str, Any]) -> tuple[Source, dict[str, Any]]:
    """The bare values, and a source that gives their library's answer on them."""
    labelled = {name: value for name, value in given.items() if _foreign.is_labelled(value)}
    if not labelled:
        return source, given
    bare = {name: bare_values(value) for name, value in labelled.items()}
    kinds = "".join(bare[name].dtype.kind for name in bare if _foreign.is_pandas(labelled[name]))
    has_index = any(map(_is_index, labelled.values()))
    review = _review(source, entry, tuple(given), tuple(labelled), kinds, has_index)
    if isinstance(review, str):
        _refuse(
            next(iter(labelled.values())),
            f"can be given only to an element-wise program, since `{review}` would ignore its "
            "labels and its rules for NaN",
        )
    return review, given | bare
