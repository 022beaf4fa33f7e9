"""`jit` and `elementwise`."""

import dataclasses
import functools
import inspect
import types
from collections.abc import Callable, Iterable
from typing import Any, Unpack, cast, overload

from arrjit import _core, _errors
from arrjit._bytecode import find_definition
from arrjit._devices import is_instance
from arrjit._function import Function, Method
from arrjit._models import PerElement
from arrjit._program import Options, make_source

Decorator = Callable[[Callable[..., Any]], Function]


def _unwrap(value: Any) -> tuple[types.FunctionType, inspect.Signature]:
    """The Python function behind wrappers that only supply arguments or make it faster, and the
    parameters that are left."""
    given = value
    args: tuple[object, ...] = ()
    keywords: dict[str, object] = {}
    while not isinstance(value, types.FunctionType):
        if isinstance(value, types.MethodType):
            value, args = value.__func__, (value.__self__, *args)
        elif type(value).__call__ is functools.partial.__call__:
            value, args, keywords = value.func, (*value.args, *args), value.keywords | keywords
        elif hasattr(type(value), "cache_info") or isinstance(value, _core.Callable):
            value = getattr(value, "_given", None) or getattr(value, "__wrapped__", None)
        elif is_instance(value, "numba.core.dispatcher", "Dispatcher"):
            value = value.py_func
        elif callable(value) and isinstance(type(value).__call__, types.FunctionType):
            value = types.MethodType(type(value).__call__, value)
        else:
            raise _errors.TypeError(f"only a Python function can be compiled, not {given!r}")
    try:
        supplied = functools.partial(value, *args, **keywords)
        return value, inspect.signature(supplied, follow_wrapped=False)
    except ValueError:
        raise _errors.TypeError(f"the partial's arguments do not fit {value.__name__}()") from None


def _header(name: str, signature: inspect.Signature, static: set[str]) -> str:
    for each in static - signature.parameters.keys():
        raise _errors.TypeError(f"static names {each!r}, which {name}() does not take")
    parameters = [
        each.replace(default=each.empty, annotation="static" if each.name in static else each.empty)
        for each in signature.parameters.values()
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("'", "")


class Compiled(Function):
    """A Python function. The compiler asks for its source, and for each name that it reaches."""

    def __init__(self, given: Callable[..., Any], static: set[str], options: Options) -> None:
        if isinstance(given, Function):
            raise _errors.TypeError(f"{given!r} is compiled already: its source is its __wrapped__")
        function, signature = _unwrap(given)
        find_definition(function)
        code = function.__code__
        name = code.co_name if code.co_name.isidentifier() else "_lambda"
        # Functions that have one place share their compiled code.
        place = f"{code.co_filename}:{code.co_firstlineno}"
        source = make_source(_header(name, signature, static), place, **options)
        source = dataclasses.replace(source, is_header=True, is_python=True)
        super().__init__(source, name, options.get("target"))
        functools.update_wrapper(self, function, updated=())
        self._given, self._static, self._options = given, static, options

    def __get__(self, instance: object, owner: type | None = None) -> Function | Method:
        """As a class's attribute it is a method, like the function that it was made from."""
        is_method = instance is not None and isinstance(self._given, types.FunctionType)
        return Method(self, instance) if is_method else self

    def _root(self) -> object:
        return self._given

    def _recipe(self) -> tuple[Callable[..., Function], tuple[Any, ...]]:
        options = self._options | {"target": self._portable_target()}
        return type(self), (self._given, self._static, options)


def _reduce(f: Any, array: Any, axis: Any, dtype: Any, keepdims: Any, initial: Any) -> Any:
    return f.reduce(array, axis, dtype, None, keepdims, initial)


def _accumulate(f: Any, array: Any, axis: Any, dtype: Any) -> Any:
    return f.accumulate(array, axis, dtype)


def _outer(f: Any, a: Any, b: Any) -> Any:
    return f.outer(a, b)


def _at(f: Any, a: Any, indices: Any, b: Any) -> None:
    f.at(a, indices, b)


class Elementwise(Compiled):
    """A function of one element, with a ufunc's methods. They take the keywords of a call too."""

    def _root(self) -> object:
        return PerElement(self._given)

    def _method(self, body: Callable[..., Any]) -> Function:
        methods = vars(self).setdefault("_methods", {})
        if body not in methods:
            methods[body] = Compiled(functools.partial(body, self), set(), self._options)
        return cast(Function, methods[body])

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
    Every call sees the current value of each global.
    """
    names = {static} if isinstance(static, str) else set(static)
    if function is None:
        return lambda function: Compiled(function, names, options)
    return Compiled(function, names, options)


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
        return lambda function: Elementwise(function, set(), options)
    return Elementwise(function, set(), options)
