"""`jit`, `elementwise` and `extern`."""

import ctypes
import functools
import os
import re
from collections.abc import Callable, Iterable
from typing import Any, Unpack, overload

from arrjit import _errors
from arrjit._function import Function, function_of
from arrjit._program import Options, Program, make_source
from arrjit._sources import FunctionSource, callee_of, parameters
from arrjit._translate import ExternFunction, PythonFunction, translate_function

Decorator = Callable[[Callable[..., Any]], Function]


def _wrap(
    given: Callable[..., Any], is_elementwise: bool, static: Iterable[str], options: Options
) -> Function:
    if isinstance(given, Function):
        raise _errors.TypeError(f"{given!r} is compiled already: its source is its __wrapped__")
    if not (callee := callee_of(given)):
        raise _errors.TypeError(f"only a Python function can be compiled, not {given!r}")
    empty = make_source("", "<jit>", **options)
    function = callee.function
    definition = PythonFunction(FunctionSource(callee), is_elementwise, empty.links)
    static = {static} if isinstance(static, str) else set(static)
    for name in static - {arg.arg for arg in parameters(definition.source.node)}:
        raise _errors.TypeError(f"static names {name!r}, which {function.__name__}() does not take")
    compiled = Function(
        lambda: translate_function(empty, definition, static), options.get("target")
    )
    functools.update_wrapper(compiled, function, updated=())
    compiled._definition = definition
    return compiled


@overload
def jit(
    function: Callable[..., Any], /, *, static: Iterable[str] = (), **options: Unpack[Options]
) -> Function: ...
@overload
def jit(*, static: Iterable[str] = (), **options: Unpack[Options]) -> Decorator: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static: Iterable[str] = (),
    **options: Unpack[Options],
) -> Function | Decorator:
    """Compiles a plain NumPy function from its source, with the helpers and globals that it uses.

    The parameters named in `static` are compiled in, so each of their values gets its own code.
    Every call sees the current value of each global, and recompiles if a constant has changed.
    """
    if function is None:
        return lambda function: _wrap(function, False, static, options)
    return _wrap(function, False, static, options)


@overload
def elementwise(function: Callable[..., Any], /, **options: Unpack[Options]) -> Function: ...
@overload
def elementwise(**options: Unpack[Options]) -> Decorator: ...
def elementwise(
    function: Callable[..., Any] | None = None, /, **options: Unpack[Options]
) -> Function | Decorator:
    """Compiles a function of one element, which may branch and loop, for whole arrays.

    Its arguments broadcast, except for those annotated as arrays (`table: "float32[:]"`), which
    are passed whole. Other compiled functions may call it.
    """
    if function is None:
        return lambda function: _wrap(function, True, (), options)
    return _wrap(function, True, (), options)


def extern(prototype: str, link: Any) -> Function:
    """A C function of scalars, applied to each element. Other compiled functions may call it.

    `link` is the path of a shared library, or the function itself as an address, a ctypes function
    or a Numba `cfunc`.

    >>> arrjit.extern("double j0(double)", link="libm.so.6")(np.zeros(2))
    array([1., 1.])
    """
    found = re.search(r"(\w+)\s*\(([^()]*)\)", prototype)
    if not found:
        raise _errors.SyntaxError(f"{prototype!r} is not a prototype such as 'double j0(double)'")
    name, listed = found[1], found[2].strip()
    is_library = isinstance(link, str | os.PathLike | list | ctypes.CDLL)
    count = 0 if listed in ("", "void") else listed.count(",") + 1
    arguments = ", ".join(f"x{k}" for k in range(count))
    text = f"_c = extern({prototype!r})\ndef _call({arguments}): return _c({arguments})"
    source = make_source(text, "<extern>", link=link if is_library else {name: link})
    function = function_of(Program(source, "_call"), None)
    function.__name__, function._definition = name, ExternFunction(prototype, source.links)
    return function
