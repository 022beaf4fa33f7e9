"""`jit`, `elementwise` and `extern`."""

import dataclasses
import functools
import re
import types
from collections.abc import Callable, Iterable
from typing import Any, Unpack, overload

from arrjit import _errors
from arrjit._function import Function, function_of
from arrjit._links import Link, address_of, is_file, link_address, link_file, to_links
from arrjit._program import Options, Program, make_source
from arrjit._sources import parameters
from arrjit._translate import ExternFunction, PythonFunction, source_of, translate_function

Decorator = Callable[[Callable[..., Any]], Function]


def _reduce(f: Any, array: Any, axis: Any, dtype: Any, keepdims: Any, initial: Any) -> Any:
    return f.reduce(array, axis, dtype, None, keepdims, initial)


def _accumulate(f: Any, array: Any, axis: Any, dtype: Any) -> Any:
    return f.accumulate(array, axis, dtype)


def _outer(f: Any, a: Any, b: Any) -> Any:
    return f.outer(a, b)


def _at(f: Any, a: Any, indices: Any, b: Any) -> None:
    f.at(a, indices, b)


class Elementwise(Function):
    """A function of one element, with a ufunc's methods. They take the keywords of a call too."""

    _options: Options

    def _method(self, body: Callable[..., Any]) -> Function:
        if (method := self._adapted.get(body)) is None:
            method = self._adapted[body] = jit(functools.partial(body, self), **self._options)
        return method

    def reduce(
        self,
        array: Any,
        axis: int | None = 0,
        dtype: Any = None,
        *,
        keepdims: bool = False,
        initial: Any = None,
        **call: Any,
    ) -> Any:
        """Folds the function along an axis, from left to right."""
        return self._method(_reduce)(array, axis, dtype, keepdims, initial, **call)

    def accumulate(self, array: Any, axis: int = 0, dtype: Any = None, **call: Any) -> Any:
        """The running results of `reduce`."""
        return self._method(_accumulate)(array, axis, dtype, **call)

    def outer(self, a: Any, b: Any, **call: Any) -> Any:
        """Applies the function to every pair of elements."""
        return self._method(_outer)(a, b, **call)

    def at(self, a: Any, indices: Any, b: Any = None, **call: Any) -> None:
        """Updates `a[indices]`, once for each repeat, in order."""
        self._method(_at)(a, indices, b, **call)


def _wrap(
    given: Callable[..., Any], is_elementwise: bool, static: Iterable[str], options: Options
) -> Function:
    if isinstance(given, Function):
        raise _errors.TypeError(f"{given!r} is compiled already: its source is its __wrapped__")
    source = source_of(given)
    empty = make_source("", "<jit>", **options)
    function = source.function
    definition = PythonFunction(given, is_elementwise, empty.links)
    static = {static} if isinstance(static, str) else set(static)
    for name in static - {arg.arg for arg in parameters(source.node)}:
        raise _errors.TypeError(f"static names {name!r}, which {function.__name__}() does not take")
    compiled = (Elementwise if is_elementwise else Function)(
        lambda: translate_function(empty, definition, static), options.get("target")
    )
    functools.update_wrapper(compiled, function, updated=())
    compiled._definition = definition
    if isinstance(compiled, Elementwise):
        compiled._options = options
    if isinstance(given, types.FunctionType):
        compiled._bind = lambda instance: _wrap(
            types.MethodType(given, instance), is_elementwise, static, options
        )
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


def _name_and_parameters(prototype: str) -> tuple[str, str]:
    """Just enough of a prototype to link it and pass arguments on. The library reads the rest."""
    text = re.sub(r"/\*.*?\*/|//[^\n]*|__attribute__\s*\(\(.*?\)\)+", " ", prototype, flags=re.S)
    if found := re.search(r"(\w+)\s*\(([^;{}]*)[;\s]*$", text):
        return found[1], found[2]
    raise _errors.SyntaxError(f"{prototype!r} is not a prototype such as 'double j0(double)'")


def extern(
    prototype: str,
    link: Any,
    *,
    context: Any = None,
    pure: bool = True,
    thread_safe: bool = True,
    host_calls: bool = True,
) -> Function:
    """A C function, applied to each element or row. Other compiled functions may call it.

    `link` is a file or a list of files, or the function itself: an address, or from ctypes, cffi,
    Numba's `cfunc` or SciPy's `LowLevelCallable`. `context` is the pointer for its `void *`.
    With `pure=False` it runs exactly once for each element, and with `thread_safe=False` also on
    one thread, in order.

    >>> arrjit.extern("double j0(double)", link="libm.so.6")(np.zeros(2))
    array([1., 1.])
    """
    name, listed = _name_and_parameters(prototype)
    own_context: list[Link] = []
    if is_file(link):
        links: tuple[Link, ...] = (link_file(link, name),)
    elif type(link) in (list, tuple, dict):
        links = to_links(link)
    else:
        address, *user_data = link_address(name, link)
        links, own_context = (address,), user_data if re.search(r"void\s*\*", listed) else []
    if context is not None:
        own_context = [Link(address=address_of("context", context), owner=context)]
    arguments = f"{prototype!r}, pure={bool(pure)}, thread_safe={bool(thread_safe)}"
    definition = ExternFunction(name, arguments, links, *own_context)

    # Outputs and extents need no arguments, and the library drops the Nones in their places.
    names = [f"x{k}" for k in range(listed.count(",") + 1)]
    declaration, links = definition.declare("_context")
    text = (
        f"_c = {declaration}\n"
        f"def _call({', '.join(f'{x}=None' for x in names)}): return _c({', '.join(names)})"
    )
    source = dataclasses.replace(make_source(text, "<extern>", host_calls=host_calls), links=links)
    function = function_of(Program(source, "_call"), None)
    function.__name__, function._definition = name, definition
    return function
