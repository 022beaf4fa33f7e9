"""Expressions over the caller's variables."""

import dataclasses
import functools
import re
import sys
import types
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from arrjit import _core
from arrjit._function import Function, function_of
from arrjit._program import CACHED_MODULES, Options, Program, Source, make_source
from arrjit._translate import translate_script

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
    statements before the expression, unless `expression_only`.

    >>> f = arrjit.expression("2*a + b")
    >>> f.parameters, f(a=1, b=np.arange(3))
    (('a', 'b'), array([2, 3, 4]))
    """
    source = _make_source(text, expression_only, **options)
    source = dataclasses.replace(source, variables=tuple(variables))
    return function_of(Program(source, "expression"), options.get("target"), source.parse())


@functools.lru_cache(CACHED_MODULES)
def _plain(key: str | Source) -> tuple[Function, tuple[str, ...]]:
    """An expression's function, and the other words in it that a caller might define."""
    source = Source(key, _FILE_NAME) if isinstance(key, str) else key
    function = function_of(Program(source, "expression"), None)
    words = set(re.findall(r"(?<![\w.])[^\W\d]\w*", source.text))
    return function, tuple(sorted(words - set(function.parameters)))


@functools.lru_cache(CACHED_MODULES)
def _with_names(plain: Function, meanings: tuple[tuple[str, Function | None], ...]) -> Function:
    """The same where each name is a compiled function of the caller's, or else a variable."""
    variables = tuple(name for name, meaning in meanings if meaning is None)
    source = dataclasses.replace(plain._program.source, variables=variables)
    functions = {name: meaning for name, meaning in meanings if meaning is not None}
    if not functions:
        return function_of(Program(source, "expression"), None)
    return Function(lambda: translate_script(source, functions), None)


def evaluate(text: str, variables: Mapping[str, Any] | None = None, **options: Any) -> Any:
    """Evaluates an expression over `variables`, by default the caller's own.

    A variable may also be an `extern`, `elementwise` or `jit` function. The keywords are those of
    `expression` and of a call, such as `out` and `target`. Compiled code is kept for later calls.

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
    function, words = _plain(key)
    meanings: list[tuple[str, Function | None]] = []
    for word in words:
        for scope in scopes:
            if word in scope:
                value = scope[word]
                if isinstance(value, Function):
                    meanings.append((word, value))
                elif not (callable(value) or isinstance(value, types.ModuleType)):
                    meanings.append((word, None))
                break
    if meanings:
        function = _with_names(function, tuple(meanings))
    try:
        return function._call_in_scopes(scopes, options)
    except _core.LazyArgument:
        known = {name: value for scope in reversed(scopes) for name, value in scope.items()}
    return function(
        **{name: known[name] for name in function.parameters if name in known}, **options
    )
