"""Expressions over the caller's variables."""

import dataclasses
import functools
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from arrjit import _dask
from arrjit._function import Function
from arrjit._program import CACHED_MODULES, Options, Source, make_source

_FILE_NAME = "<expression>"
_SOURCE_OPTIONS = frozenset(Options.__annotations__) - {"target"} | {"expression_only"}


def _make_source(text: str, expression_only: bool = False, **options: Unpack[Options]) -> Source:
    source = make_source(text, _FILE_NAME, **options)
    return dataclasses.replace(source, expression_only=bool(expression_only))


def expression(
    text: str,
    *,
    variables: Iterable[str] = (),
    expression_only: bool = False,
    **options: Unpack[Options],
) -> Function:
    """The function of an expression, whose parameters are its free names.

    `variables` names parameters that would otherwise be built-ins, such as `e`. The text may have
    statements before the expression, and store into its variables, unless `expression_only`.

    >>> f = arrjit.expression("2*a + b")
    >>> f.parameters, f(a=1, b=np.arange(3))
    (('a', 'b'), array([2, 3, 4]))
    """
    source = _make_source(text, expression_only, **options)
    source = dataclasses.replace(source, variables=tuple(variables))
    return Function(source, "expression", options.get("target"), source.parse())


@functools.lru_cache(CACHED_MODULES)
def _function_for(key: str | Source) -> Function:
    source = Source(key, _FILE_NAME) if isinstance(key, str) else key
    source = dataclasses.replace(source, is_python=True)
    return Function(source, "expression", None, source.parse())


def evaluate(text: str, variables: Mapping[str, Any] | None = None, **options: Any) -> Any:
    """Evaluates an expression over `variables`, by default the caller's own.

    A variable may also be a function, which is compiled with the expression. The keywords are those
    of `expression` and of a call, such as `out` and `target`. Compiled code is kept for reuse.

    >>> a = np.arange(3.0)
    >>> arrjit.evaluate("2*a + 1")
    array([1., 3., 5.])
    """
    scopes: tuple[Mapping[str, Any], ...]
    if variables is None:
        frame = sys._getframe(1)
        scopes = frame.f_locals, frame.f_globals
    else:
        scopes = (variables,)

    key: str | Source = text
    if type(text) is not str or (options and not _SOURCE_OPTIONS.isdisjoint(options)):
        key = _make_source(
            text, **{name: options.pop(name) for name in _SOURCE_OPTIONS & {*options}}
        )
    function = _function_for(key)
    if (result := function._call_in_scopes(scopes, options)) is not NotImplemented:
        return result
    return _dask.map_expression(function, scopes, options)
