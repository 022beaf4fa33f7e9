"""Expressions over the caller's variables."""

import dataclasses
import functools
import operator
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Unpack

import numpy as np

from arrjit import _errors, _foreign, _library, _syntax
from arrjit._function import Function, function_of
from arrjit._program import CACHED_MODULES, Options, Program, Source, make_source, parse_cached
from arrjit._translate import translate_script

_FILE_NAME = "<expression>"
# Each choice keeps the caller's functions alive, with whatever arrays they hold.
_CHOICES_OF_NAMES = 4
_SOURCE_OPTIONS = frozenset(Options.__annotations__) - {"target"} | {"expression_only"}


def _make_source(text: str, expression_only: bool = False, **options: Unpack[Options]) -> Source:
    source = make_source(text, _FILE_NAME, **options)
    only = bool(expression_only)
    return dataclasses.replace(source, expression_only=only, protect_arguments=only)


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
    return function_of(Program(source, "expression"), options.get("target"), source.parse())


class _Attributes:
    """Those that an expression reads of one name, which may be a module such as `np`."""

    def __init__(self, name: str, chains: Iterable[str]) -> None:
        self.name = name
        self.paths = sorted(each[len(name) + 1 :] for each in chains if each.startswith(f"{name}."))
        self.read = operator.attrgetter("__name__", *self.paths)
        self.originals: object = None

    def require_original(self, module: types.ModuleType) -> None:
        try:
            now = self.read(module)
            if now == self.originals:
                return
        except (AttributeError, ValueError):
            now = None
        for path in self.paths:
            holder: Any = module
            for name in path.split("."):
                if not (_library.is_module(holder) and hasattr(holder, name)):
                    break
                if not _library.is_original(holder, name, getattr(holder, name)):
                    raise _errors.TypeError(
                        f"{module.__name__}.{path} has been replaced, and an expression would use "
                        "the original: give the replacement a name of its own, or use jit"
                    )
                holder = getattr(holder, name)
        self.originals = now


class _Meaning:
    """A function or module of the caller's, as a key that is equal only to itself."""

    __slots__ = ("key", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.key = value if isinstance(value, types.MethodType) else id(value)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Meaning) and self.key == other.key


_Meanings = tuple[tuple[str, _Meaning | None], ...]


def _with_names(plain: Function, meanings: _Meanings) -> Function:
    """The same where each name is a function or module of the caller's, or else a variable."""
    variables = tuple(name for name, meaning in meanings if meaning is None)
    source = dataclasses.replace(plain._program.source, variables=variables)
    program = dataclasses.replace(plain._program, source=source)
    functions = {name: meaning.value for name, meaning in meanings if meaning is not None}
    if not functions:
        return function_of(program, None)
    return Function(lambda: translate_script(program, functions), None)


class _Expression(NamedTuple):
    plain: Function
    """Its function where the caller defines only variables."""
    words: tuple[tuple[str, bool], ...]
    """The other names that a caller might define, and whether each must be a function."""
    owners: tuple[_Attributes, ...]
    with_names: Callable[[_Meanings], Function]


@functools.lru_cache(CACHED_MODULES)
def _read(key: str | Source) -> _Expression:
    source = Source(key, _FILE_NAME) if isinstance(key, str) else key
    module = parse_cached(source)
    chains, called = _syntax.attribute_chains(source.text), _syntax.called_names(source.text)
    methods = _foreign.torch_methods_of_script(source.text, chains)
    plain = function_of(Program(source, "expression", methods=methods), None, module)
    parts = [chain.partition(".") for chain in chains]
    ufuncs = [
        name
        for name, _, method in parts
        if method in _library.UFUNC_METHODS and name in plain.parameters
    ]
    names = dict.fromkeys([*module.built_ins, *ufuncs], False) | called
    owners = {name for name, _, _ in parts} & {*names, *plain.parameters}
    return _Expression(
        plain,
        tuple(names.items()),
        tuple(_Attributes(name, chains) for name in owners),
        functools.lru_cache(_CHOICES_OF_NAMES)(functools.partial(_with_names, plain)),
    )


def _is_built_in(name: str, value: object) -> bool:
    """Whether the caller's value is what the name means in a program anyway."""
    if isinstance(value, types.ModuleType):
        return name in ("numpy", "math", "scipy", "arrjit") and value.__name__ == name
    return isinstance(value, np.ufunc) and _library.is_original(np, name, value)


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
    function, words, owners, with_names = _read(key)
    for owner in owners:
        for scope in scopes:
            if owner.name in scope:
                if type(value := scope[owner.name]) is types.ModuleType:
                    owner.require_original(value)
                break
    meanings: list[tuple[str, _Meaning | None]] = []
    for word, is_called in words:
        for scope in scopes:
            if word in scope:
                value = scope[word]
                if value is np and word == "np":
                    pass
                elif callable(value) or isinstance(value, types.ModuleType):
                    if not _is_built_in(word, value):
                        meanings.append((word, _Meaning(value)))
                elif is_called:
                    kind = type(value).__name__
                    raise _errors.TypeError(f"the caller's '{word}' is a {kind}, and not callable")
                else:
                    meanings.append((word, None))
                break
    if meanings:
        function = with_names(tuple(meanings))
    if (result := function._call_in_scopes(scopes, options)) is not NotImplemented:
        return result
    given = {}
    for name in function.parameters:
        holder = next((scope for scope in scopes if name in scope), None)
        given[name] = function._raise_undefined(name) if holder is None else holder[name]
    return function._call_by_names(given, options)
