"""What the compiler is told about Python's objects. Host.cpp answers the usual questions, and
comes here for the rest, and for each description. docs/bindings.md has the protocol."""

import ast
import builtins
import enum
import importlib
import inspect
import pickle
import sys
import threading
import types
import weakref
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from arrjit import _arrays, _core, _errors, _foreign, _labels, _library, _lists, _models, _values
from arrjit._descriptions import Description, Kind, dataclass_init, describe_function
from arrjit._devices import is_instance
from arrjit._links import ExternFunction, Link, Relink


class Role(enum.IntEnum):
    """How the objects of a class are told apart."""

    BY_CLASS = 0
    UNIQUE = 1
    CONVERTED = 2
    """To an array or a number, or else by its literal."""
    MODELLED = 3
    """An array that has rules of its own."""
    ARRAY_LIKE = 4
    """An array as an argument, and otherwise an instance, which may have methods."""
    LAZY = 5


class _Question(enum.IntEnum):
    IS_KEPT = 5
    KEYS = 8
    IS_BASE = 10
    RESULT = 13
    MODULE = 14


_PROTOCOLS = ("__array__", "__array_interface__", "__dlpack__", "__cuda_array_interface__")
_LITERALS = (int, float, complex, str, np.generic, np.dtype, slice, range, types.EllipsisType)
_OTHER_CLASSES = {
    "function": types.FunctionType,
    "NoneType": types.NoneType,
    "generator": types.GeneratorType,
    "iterator": type(iter(())),
}
# Long tuples whose literals are remembered.
_MOST_TUPLES = 256


def _class_named(name: str) -> Any:
    return _OTHER_CLASSES.get(name) or vars(builtins).get(name) or getattr(np, name, np.generic)


def _has_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except (TypeError, ValueError, BufferError):
        return False
    return True


def _is_kept(holder: object, name: str) -> bool:
    """An attribute is computed once for a call, however often the program reads it."""
    first, second = getattr(holder, name), getattr(holder, name)
    if isinstance(first, (*_LITERALS, np.ndarray, tuple, list)):
        if first is not second and pickle.dumps(first) != pickle.dumps(second):
            raise _errors.NotImplementedError(
                "it has another value each time that it is read: pass its value as an argument"
            )
        # Small integers are the same object anyway.
        return first is second and not isinstance(first, int | np.bool_)
    return first is second or callable(first)


def _attributes_of(instance: object) -> tuple[str, ...]:
    members = (item for owner in type(instance).__mro__ for item in vars(owner).items())
    slots = (name for name, member in members if isinstance(member, types.MemberDescriptorType))
    own = [name for name in slots if not name.startswith("__") and hasattr(instance, name)]
    return (*own, *getattr(instance, "__dict__", ()))


def _import(name: str, importer: Any) -> tuple[object, ...]:
    package = getattr(importer, "__globals__", {}).get("__package__")
    try:
        return (importlib.import_module(name, package),)
    except ModuleNotFoundError:
        return ()


class Host:
    """Serves one module, and keeps alive whatever that knows by its address."""

    def __init__(self, links: Collection[Link], is_python: bool) -> None:
        self.links = links
        self.is_python = is_python
        """Whether other libraries' arrays keep their own rules, as they do not in program text."""
        self.roles: dict[type, int] = {}
        self.kept: dict[object, object] = {}
        self.tuples: dict[int, tuple[object, str | None]] = {}
        self.generated: dict[types.CodeType, str] = {}

    def intern(self, literal: str) -> object:
        value = ast.literal_eval(literal)
        return self.kept.setdefault(literal, sys.intern(value) if type(value) is str else value)

    def role_of(self, value: Any) -> int:
        kind, family = type(value), _foreign.family_of(value)
        if family == "dask":
            role = Role.LAZY
        elif family in ("torch", "jax") and self.is_python:
            role = Role.MODELLED
        elif family in ("pandas", "xarray") or (self.is_python and _foreign.is_buffer(value)):
            role = Role.BY_CLASS
        elif (
            kind is tuple
            or isinstance(value, (*_LITERALS, np.ndarray, _core.Array))
            or is_instance(value, "pyopencl.array", "Array")
        ):
            role = Role.CONVERTED
        elif _models.is_unique(value):
            role = Role.UNIQUE
        elif any(hasattr(kind, name) for name in _PROTOCOLS) or _has_buffer(value):
            is_array = hasattr(value, "dtype") or _has_buffer(value)
            role = Role.CONVERTED if is_array or not self.is_python else Role.ARRAY_LIKE
        else:
            role = Role.BY_CLASS
        self.roles[kind] = role
        return role

    def convert(self, value: Any) -> object:
        """An array, a number, or a literal as an interned string. None for a tuple without one."""
        if type(value) is not tuple:
            return _values.convert(value)
        if id(value) not in self.tuples:
            if len(self.tuples) >= _MOST_TUPLES:
                self.tuples.clear()
            text = _values.literal(value)
            self.tuples[id(value)] = value, text and sys.intern(text)
        return self.tuples[id(value)][1]

    def without_objects(self, value: Any) -> object:
        """The same for code that is emitted, or was typed without a host."""
        if _foreign.is_labelled(value) or isinstance(value, list):
            return None
        is_array = self.role_of(value) in (Role.CONVERTED, Role.MODELLED, Role.ARRAY_LIKE)
        is_tuple = isinstance(value, tuple)
        return _values.convert(value) if is_array and not is_tuple else _values.literal(value)

    def convert_out(self, value: Any, labelled: list[Any]) -> object:
        if isinstance(value, list | tuple | str) or _foreign.is_lazy(value):
            return None
        if _foreign.is_labelled(value):
            return _labels.bare_values(value, labelled)
        return _arrays.asarray(value)

    def values_of(self, value: Any, labelled: list[Any]) -> tuple[object, str] | None:
        """An array, and for a sequence the letters that say how it is nested."""
        if isinstance(value, list):
            packed = _lists.pack(value) if type(value) is list else None
            if packed and packed[0].ndim >= len(packed[1]):
                labelled.append(value)
            return packed
        if isinstance(value, _models.Blocks):
            return value.sample, ""
        if _foreign.is_labelled(value):
            return _labels.bare_values(value, labelled), ""
        if _foreign.is_buffer(value):
            return _arrays.asarray(value), "lb"
        return (
            None if self.roles.get(type(value)) == Role.BY_CLASS else (_arrays.asarray(value), "")
        )

    def check_store(self, array: Any, labelled: list[Any]) -> None:
        """A long list of arrays is copied as the call starts, and so misses its stores."""
        if any(type(each) is list and _lists.holds_part_of(each, array) for each in labelled):
            raise _errors.NotImplementedError(
                "the program has stored into an array that a long list holds too, and read the "
                "list as it was before: pass np.stack(items), and store into its rows"
            )

    def answer(self, question: int, holder: Any, key: Any) -> tuple[object, ...]:
        """The answer alone in a tuple, which is empty if there is none."""
        if question == _Question.MODULE:
            return _import(key, holder)
        if question == _Question.KEYS:
            is_proxy = isinstance(holder, types.MappingProxyType)
            return (tuple(holder) if is_proxy else _attributes_of(holder),)
        if question == _Question.IS_BASE:
            kind = _class_named(key) if isinstance(key, str) else key
            if isinstance(key, str) and not issubclass(kind, holder):
                self._require_exact(kind, lambda seen: issubclass(seen, holder))
            return (issubclass(kind, holder),)
        if question == _Question.RESULT:
            args, keywords = key if type(key) is tuple else ((key,), ())
            return (_models.result_of(holder, args, dict(keywords)),)
        if holder is None:
            owner, _, name = key.partition(".")
            kind = _class_named(owner)
            is_there = any(name in vars(base) for base in kind.__mro__)
            if not is_there and not name.startswith("_"):
                self._require_exact(kind, lambda seen: "__dict__" in dir(seen))
            return (is_there,)
        return (_is_kept(holder, key),)

    def _require_exact(self, kind: type, would_differ: Callable[[type], bool]) -> None:
        """An instance of a subclass of an array or a number arrives as a plain one."""
        for seen, role in self.roles.items():
            if (
                role == Role.CONVERTED
                and seen is not kind
                and issubclass(seen, kind)
                and would_differ(seen)
            ):
                raise _errors.TypeError(
                    f"compiled code takes a {seen.__name__} as a plain {kind.__name__}, and cannot "
                    "tell its class or its attributes: pass the answer as an argument"
                )

    def describe(self, value: Any) -> Description:
        try:
            description = self._describe(value)
        except _errors.Error as error:
            description = Description.refusing(error)
        is_known = description.is_unique or isinstance(value, type | types.ModuleType)
        for each in (
            type(value),
            getattr(value, "__code__", None) if inspect.isfunction(value) else None,
            value if is_known or self.roles.get(type(value)) == Role.UNIQUE else None,
        ):
            self.kept[id(each)] = each
        return description

    def _describe(self, value: Any) -> Description:
        if isinstance(value, Exception):
            return Description.refusing(value)
        if extern := isinstance(value, _core.Callable) and getattr(value, "_extern", None):
            return self._describe_extern(extern)
        if model := _models.describe(value, self.is_python):
            return model
        if isinstance(value, types.ModuleType):
            return Description(Kind.MODULE, value.__name__, _library.name_of(value) or "")
        if isinstance(value, type) and not _library.is_built_in_class(value):
            return self._describe_class(value)
        is_short = type(value) is tuple and len(value) <= _lists.MOST_ITEMS
        if text := not is_short and not hasattr(type(value), "_fields") and _values.literal(value):
            key = sys.intern(value if type(value) is str else text)
            self.kept[id(key)] = key
            name = (
                text.replace("np.scipy", "scipy").replace("np.", "numpy.").removeprefix("builtins.")
            )
            return Description(Kind.CONSTANT, name, text, is_unique=inspect.isfunction(value))
        if isinstance(value, types.FunctionType):
            return describe_function(value, self.generated.get(value.__code__))
        return self._describe_object(value)

    def _describe_object(self, value: Any) -> Description:
        kind = type(value)
        if isinstance(value, tuple | list):
            _foreign.require_plain(value, list if isinstance(value, list) else tuple)
            names = " ".join(getattr(value, "_fields", ()))
            return Description(Kind.LIST if isinstance(value, list) else Kind.TUPLE, names=names)
        if self.is_python and _foreign.is_buffer(value):
            return Description(Kind.LIST)
        if isinstance(value, dict | types.MappingProxyType):
            replaced = [
                name
                for name in dir(dict)
                if inspect.isfunction(inspect.getattr_static(kind, name, None))
            ]
            if {"__getitem__", "__iter__", "keys"} & {*replaced}:
                _foreign.require_plain(value, dict)
            computes = any(hasattr(kind, name) for name in ("__missing__", "__getattr__"))
            return Description(
                Kind.DICTIONARY,
                kind.__name__,
                names=" ".join(replaced),
                computes=computes or bool(getattr(value, "__dict__", None)),
            )
        if _foreign.is_lazy(value):
            raise _errors.TypeError("only an argument can be split into blocks for Dask")
        if (
            inspect.isroutine(value) and not inspect.isfunction(getattr(kind, "__get__", None))
        ) or isinstance(value, np.ufunc):
            name = getattr(value, "__qualname__", None) or getattr(value, "__name__", kind.__name__)
            raise _errors.TypeError(
                f"{name} is neither a built-in nor a plain function with source"
            )
        computes = hasattr(kind, "__getattr__") or inspect.isfunction(kind.__getattribute__)
        computes |= issubclass(kind, (threading.local, *weakref.ProxyTypes))
        return Description(
            Kind.INSTANCE, kind.__name__, computes=computes, is_unique=isinstance(value, enum.Enum)
        )

    def _describe_class(self, kind: Any) -> Description:
        fields = _foreign.plain_fields(kind)
        if issubclass(kind, Exception):
            _errors.learn_of(kind)
        for owner in kind.__mro__:
            if text := dataclass_init(owner):
                self.generated[owner.__init__.__code__] = text
        is_plain = kind.__new__ in (object.__new__, types.SimpleNamespace.__new__)
        is_plain &= type(kind).__call__ is type.__call__ and not inspect.isabstract(kind)
        problem = "" if is_plain or fields else f"compiled code cannot make a {kind.__name__}"
        is_remote = _models.is_generator_class(kind)
        names = " ".join(fields)
        return Description(Kind.CLASS, kind.__name__, problem, names=names, computes=is_remote)

    def _describe_extern(self, function: ExternFunction) -> Description:
        text, links = function.declare(self.links)
        if not set(links) <= set(self.links):
            raise Relink(function.name, links)
        return Description(Kind.CONSTANT, function.name, text, is_unique=True)
