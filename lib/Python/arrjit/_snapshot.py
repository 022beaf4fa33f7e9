"""Copies a function with all that it can reach, so that it needs no file and sees no later change.

`pickle` would store only a function's name. Here the user's own functions, classes and modules go
by value, each with just the names that some function mentions."""

import enum
import functools
import importlib
import io
import marshal
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from arrjit import _bytecode, _core, _errors, _library
from arrjit._links import Link

_LIBRARIES = frozenset(
    [*sys.stdlib_module_names, "arrjit", "numpy", "scipy", "numba", "ml_dtypes", "pandas", "xarray"]
)
_CACHE = type(functools.cache(len))
# With these a program may reach any attribute.
_COMPUTING = frozenset(["getattr", "hasattr", "__getattr__"])


def _is_users(value: object) -> bool:
    package = _library.package_of(value)
    return package not in _LIBRARIES and not package.startswith("_cython")


def _is_plain_class(kind: Any) -> bool:
    is_made = "__dataclass_fields__" in dir(kind) or issubclass(kind, enum.Enum)
    return _is_users(kind) and kind.__new__ is object.__new__ and not is_made


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _outer_data(function: types.FunctionType) -> str | None:
    """The first outer name in a method with source that is neither a class nor a library's."""
    code = function.__code__
    if code.co_filename.startswith("<") and function.__name__.startswith("__"):
        return None
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    outer = {name: cell.cell_contents for name, cell in cells if not _is_empty(cell)}
    outer |= {
        name: function.__globals__[name] for name in {*_names_in(code)} & {*function.__globals__}
    }
    for name, value in sorted(outer.items()):
        is_code = callable(value) or isinstance(value, types.ModuleType)
        if (
            _is_users(function)
            and not isinstance(value, type)
            and (not is_code or _is_users(value))
        ):
            return name
    return None


def _is_empty(cell: Any) -> bool:
    return bool(cell == types.CellType())


_load_code = functools.lru_cache(256)(marshal.loads)


def _make_function(
    code: Any, source: tuple[list[str], Any] | None, scope: dict[str, Any], cells: tuple[Any, ...]
) -> types.FunctionType:
    code = _load_code(code) if isinstance(code, bytes) else code
    if source:
        _bytecode.remember(code, source)
    return types.FunctionType(code, scope, closure=cells)


def _fill_function(function: types.FunctionType, state: tuple[Any, ...]) -> None:
    names, function.__defaults__, function.__kwdefaults__ = state
    function.__globals__.update(names)


def _fill(holder: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        (type if isinstance(holder, type) else object).__setattr__(holder, name, value)


def _make_cell() -> types.CellType:
    return types.CellType()


def _make_module(name: str) -> types.ModuleType:
    return types.ModuleType(name)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, names: set[str], shared: list[object] | None) -> None:
        super().__init__(file)
        self.names, self.shared = names, shared
        self.scopes: dict[int, dict[str, Any]] = {}

    def persistent_id(self, value: Any) -> int | None:
        """What need not be copied within one process, or cannot be."""
        is_shared = isinstance(value, types.CodeType | Link | _core.Array | _CACHE) or (
            isinstance(value, type) and not _is_plain_class(value)
        )
        if self.shared is None or not is_shared:
            return None
        if isinstance(value, type) and _is_users(value):
            self._require_self_contained(value)
        self.shared.append(value)
        return len(self.shared) - 1

    def _require_self_contained(self, kind: type) -> None:
        """A class that is shared would go on reading the globals as they change."""
        for owner in filter(_is_users, kind.__mro__):
            for name, member in self._wanted(vars(owner)).items():
                function = getattr(member, "fget", None) or getattr(member, "__func__", member)
                if isinstance(function, types.FunctionType) and (read := _outer_data(function)):
                    raise _errors.NotImplementedError(
                        f"{kind.__name__}.{name} reads '{read}', which may change before Dask "
                        "computes the result: pass its value as an argument"
                    )

    def _wanted(self, attributes: Any) -> dict[str, Any]:
        is_any = not self.names.isdisjoint(_COMPUTING)
        return {
            name: value
            for name, value in attributes.items()
            if (
                isinstance(value, types.FunctionType)
                if name[:2] == "__"
                else is_any or name in self.names
            )
        }

    def _reduce_function(self, function: types.FunctionType) -> tuple[Any, ...]:
        code, own = function.__code__, function.__globals__
        self.names.update(names := set(_names_in(code)))
        try:
            lines, node = _bytecode.find_definition(function)
            first, last = node.lineno - 1, node.end_lineno
            source = [""] * first + lines[first:last], node
        except _errors.OSError:
            source = None
        scope = self.scopes.setdefault(id(own), {"__name__": own.get("__name__")})
        kept = code if self.shared is not None else marshal.dumps(code)
        used = {name: own[name] for name in sorted(names & own.keys())}
        state = used, function.__defaults__, function.__kwdefaults__
        arguments = kept, source, scope, function.__closure__
        return _make_function, arguments, state, None, None, _fill_function

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.FunctionType):
            return self._reduce_function(value) if _is_users(value) else NotImplemented
        if isinstance(value, _core.Callable):
            return value._recipe()  # type: ignore[attr-defined]
        if isinstance(value, types.CellType):
            state = {} if _is_empty(value) else {"cell_contents": value.cell_contents}
            return _make_cell, (), state, None, None, _fill
        if isinstance(value, types.ModuleType):
            if not _is_users(value):
                return importlib.import_module, (value.__name__,)
            return _make_module, (value.__name__,), self._wanted(vars(value)), None, None, _fill
        if isinstance(value, types.MethodType) and _is_users(value.__func__):
            return _bind, (value.__func__, value.__self__)
        if isinstance(value, property):
            return property, (value.fget, value.fset)
        if isinstance(value, staticmethod | classmethod):
            return type(value), (value.__func__,)
        if isinstance(value, functools.cached_property):
            return _make_cached, (value.func, value.attrname)
        if isinstance(value, _CACHE):
            return functools.cache, (value.__wrapped__,)
        if isinstance(value, type) and _is_plain_class(value):
            own = {
                n: v
                for n, v in vars(value).items()
                if not isinstance(v, types.MemberDescriptorType)
            }
            arguments = value.__name__, value.__bases__, {"__module__": value.__module__}
            return type(value), arguments, self._wanted(own), None, None, _fill
        if (
            _is_plain_class(type(value))
            and hasattr(value, "__dict__")
            and not hasattr(value, "__array__")
        ):
            return _make_instance, (type(value),), self._wanted(vars(value)), None, None, _fill
        if isinstance(value, np.ndarray) and type(value) is np.memmap:
            return np.asarray, (np.array(value),)
        return NotImplemented


def _bind(function: Any, instance: object) -> types.MethodType:
    return types.MethodType(function, instance)


def _make_instance(kind: type) -> object:
    return object.__new__(kind)


def _make_cached(function: Any, name: str) -> object:
    made = functools.cached_property(function)
    made.attrname = name
    return made


def dumps(value: object, shared: list[object] | None = None) -> bytes:
    """With `shared`, it is for this process alone."""
    names: set[str] = set()
    # A function that is met late may name an attribute of an object that was met early.
    while True:
        count, file = len(names), io.BytesIO()
        _Pickler(file, names, shared).dump(value)
        if len(names) == count:
            return file.getvalue()


def freeze(value: Any) -> Any:
    shared: list[object] = []

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: Any) -> object:
            return shared[number]

    return Unpickler(io.BytesIO(dumps(value, shared))).load()
