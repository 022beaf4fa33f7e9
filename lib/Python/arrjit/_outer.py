"""Reads the values that a function takes from outside, with guards that notice a change."""

import ast
import builtins
import functools
import inspect
import pickle
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from arrjit import _core, _errors, _foreign, _library
from arrjit._bytecode import mangled
from arrjit._program import Guard
from arrjit._sources import FunctionSource

ABSENT = object()


@dataclass(frozen=True)
class Property:
    """A getter that the program calls wherever Python would."""

    getter: types.MethodType


@dataclass(frozen=True)
class CachedCall:
    """What a cached function without parameters returns, as an attribute that a guard can watch."""

    function: Callable[[], Any]

    @property
    def result(self) -> Any:
        return self.function()


class OuterValues:
    def __init__(
        self, stores: bool | None, reads_arrays: Callable[[types.MethodType], bool | None]
    ) -> None:
        self.stores = stores
        """Whether the program may store into arrays. None until a first pass has shown that."""
        self.reads_arrays = reads_arrays
        self.computed_reads = 0
        self.guards: dict[tuple[int, object], Guard] = {}

    def look_up(self, holder: Any, key: Any) -> Any:
        """Reads a dictionary's item or an object's attribute, and watches it from now on."""
        is_dict = isinstance(holder, dict)
        value = dict.get(holder, key, ABSENT) if is_dict else getattr(holder, key, ABSENT)
        self.guards[id(holder), key] = (holder, key) if value is ABSENT else (holder, key, value)
        return value

    def watch(self, holder: Any, key: Any) -> None:
        """With no key, watches the whole of a function or a dictionary."""
        if key is not None:
            self.look_up(holder, key)
        elif isinstance(holder, dict):
            self.guards[id(holder), ...] = (holder, ..., len(holder))
            for each in holder:
                self.look_up(holder, each)
        else:
            state = holder.__code__, holder.__defaults__, holder.__kwdefaults__
            self.guards[id(holder), None] = (holder, None, state)

    def attribute(self, holder: Any, name: str) -> Any:
        """An attribute's value. One that is computed from arrays must see the program's stores."""
        stored = inspect.getattr_static(holder, name, ABSENT)
        if not _is_computed(holder, stored):
            return self.look_up(holder, name)
        self.computed_reads += 1
        is_cached = isinstance(stored, functools.cached_property)
        if is_cached and self.stores is None:
            return stored.func(holder)  # Not to be kept yet.
        if not self.stores:
            return self.look_up(holder, name)

        getter = stored.func if is_cached else stored.fget if type(stored) is property else None
        if getter:
            method = types.MethodType(getter, holder)
            reads_arrays = self.reads_arrays(method)
            if reads_arrays is False:
                return self.look_up(holder, name)
            if reads_arrays and not is_cached:
                self.watch(holder, "__class__")
                self.watch(type(holder), name)
                return Property(method)
        if not is_cached:
            # What gives the same object twice only hands out what it holds. Small integers are
            # the same object anyway.
            value = self.look_up(holder, name)
            if value is getattr(holder, name, ABSENT) and not (getter and isinstance(value, int)):
                return value
        raise _errors.NotImplementedError(
            f"'{name}' is computed by Python, which cannot see this program's stores: "
            + ("read it once before the call" if is_cached else "pass its value as an argument")
        )

    def is_patched(self, module: Any, steps: list[Any]) -> bool:
        """Whether something else has been put in the place of a built-in such as `np.sin`."""
        for step in steps:
            if not (_library.is_module(module) and isinstance(step, ast.Attribute)):
                break
            value = self.look_up(vars(module), step.attr)
            if value is not ABSENT and not _library.is_original(module, step.attr, value):
                return True
            module = value
        return False

    def follow(self, source: FunctionSource, chain: list[Any]) -> tuple[Any, Any]:
        """Follows `name.a["b"]` through modules, objects and dictionaries, as far as a value
        that a program can hold. Gives the node at which it stopped, and the value."""
        (node, *rest), function = chain, source.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if node.id in source.fixed:
            value = source.fixed[node.id]
        elif node.id in cells:
            try:
                value = self.look_up(cells[node.id], "cell_contents")
            except ValueError:
                raise _errors.NameError("it has no value yet") from None
        else:
            value = self.look_up(function.__globals__, node.id)
            # In a program a bare `sum` is NumPy's, and here it is Python's.
            if value is ABSENT and node.id in vars(np):
                value = getattr(builtins, node.id, ABSENT)
        for position, step in enumerate(rest):
            is_attribute = isinstance(step, ast.Attribute)
            item_names = getattr(value, "__match_args__", ()) if isinstance(value, tuple) else ()
            is_named_item = is_attribute and step.attr in item_names
            if (
                not is_named_item
                and _is_plain(value)
                and not self.is_patched(value, rest[position:])
            ):
                break
            if (
                isinstance(value, _core.Callable)
                and getattr(step, "attr", "") in _library.UFUNC_METHODS
            ):
                break
            if is_attribute == isinstance(value, dict):
                break
            if is_attribute:
                inner = self.attribute(value, mangled(step.attr, function.__code__))
            else:
                inner = self.look_up(value, step.slice.value)
                if inspect.getattr_static(value, "__getitem__") is not dict.__getitem__:
                    _foreign.require_plain(value, dict)
            if not isinstance(step.ctx, ast.Load):
                _require_update_in_place(source, step, value, inner)
            if inner is ABSENT:
                raise _errors.AttributeError(f"{ast.unparse(step)} is not defined")
            node, value = step, inner
        return node, value

    def read(self, source: FunctionSource, chain: list[Any]) -> tuple[Any, Any]:
        """The same, for a value that must last for the whole call."""
        before = self.computed_reads
        node, value = self.follow(source, chain)
        if before != self.computed_reads and self.stores is not None:
            _require_repeatable(value, self.follow(source, chain)[1])
        return node, value


def _is_computed(holder: object, stored: object) -> bool:
    """Whether an attribute comes from code, given what the object or its class holds for it."""
    if isinstance(type(holder).__getattribute__, types.FunctionType):
        return True
    if stored is ABSENT:
        return hasattr(type(holder), "__getattr__")
    getter = getattr(type(stored), "__get__", None)
    is_code = isinstance(stored, property) or isinstance(getter, types.FunctionType)
    return is_code and not isinstance(holder, type | types.ModuleType) and not callable(stored)


def _require_repeatable(first: Any, second: Any) -> None:
    """A property is read once for a call, however often the program uses it."""
    if first is second or callable(first) or isinstance(first, Property):
        return
    if isinstance(first, tuple | list) and len(first) == len(second):
        for pair in zip(first, second, strict=True):
            _require_repeatable(*pair)
    elif isinstance(first, int | float | complex | np.generic | np.ndarray) and pickle.dumps(
        first
    ) != pickle.dumps(second):
        raise _errors.NotImplementedError(
            "it has another value each time that it is read: pass its value as an argument"
        )


def _require_update_in_place(source: FunctionSource, target: Any, holder: Any, value: Any) -> None:
    """`self.u += v` on an array leaves `self` as it was. No other store into it can be made."""
    updates = (node.target for node in ast.walk(source.node) if isinstance(node, ast.AugAssign))
    is_array = hasattr(value, "shape") and not isinstance(value, np.generic)
    name = getattr(target, "attr", None)
    has_setter = name and _is_computed(holder, inspect.getattr_static(holder, name, None))
    if target not in updates or not is_array or has_setter:
        raise _errors.NotImplementedError(
            f"a compiled function cannot change {'an attribute' if name else 'a dictionary'}: "
            "return the new value, or store into an array with [...] ="
        )


def _is_plain(value: object) -> bool:
    """Whether the program, rather than Python, should look inside a value."""
    kinds = (Property, np.generic, np.dtype, tuple, list, str, int, float, complex, slice, range)
    protocols = ("__array__", "__dlpack__", "__cuda_array_interface__")
    return (
        value is ABSENT
        or _library.name_of(value) is not None
        or isinstance(value, kinds)
        or (hasattr(value, "dtype") and any(hasattr(type(value), name) for name in protocols))
    )
