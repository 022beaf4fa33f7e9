"""Objects that a program cannot take as they are, and the functions in this package's .arr files
that make what stands for each."""

import collections
import contextlib
import dataclasses
import enum
import functools
import importlib.resources
import inspect
import re
import sys
import time
import types
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrjit import _core, _errors, _foreign, _library
from arrjit._descriptions import Description, Kind
from arrjit._devices import is_instance


@dataclass(frozen=True)
class Blocks:
    """Stands for a Dask array while a program is typed."""

    sample: NDArray[Any]


class PerElement:
    """The root of an `elementwise` function's calls."""

    def __init__(self, given: object) -> None:
        self._given = given


_BY_CLASS = {
    PerElement: "per_element",
    types.MethodType: "method",
    functools.partial: "partial",
    property: "getter_and_setter",
    enum.property: "getter_and_setter",
    types.DynamicClassAttribute: "getter_and_setter",
    functools.cached_property: "cached_property",
    staticmethod: "static_method",
    classmethod: "class_method",
    np.vectorize: "vectorized",
    set: "members",
    frozenset: "members",
    type(functools.cache(len)): "cached",
}
_BY_IDENTITY: dict[int, str] = {
    id(value): name
    for value, name in (
        (print, "printing"),
        (warnings.warn, "warn"),
        (warnings.catch_warnings, "catch_warnings"),
        (warnings.simplefilter, "filter_warnings"),
        (warnings.filterwarnings, "filter_warnings"),
        (time.time, "clock"),
        (time.perf_counter, "clock"),
        (time.monotonic, "clock"),
        (contextlib._GeneratorContextManager, "generator_context"),
        (dataclasses.replace, "replace_fields"),
        (vars(dataclasses)["_HAS_DEFAULT_FACTORY"], "from_factory"),
        (types.SimpleNamespace.__init__, "set_attributes"),
        (np.issubdtype, "is_subdtype"),
        (map, "mapping"),
        (filter, "filtering"),
        (issubclass, "is_subclass"),
        (iter, "iterator"),
        (next, "next_item"),
        (np.geterr, "error_modes"),
        (np.seterr, "set_error_modes"),
        (sys.float_info, "itself"),
    )
}
_MAKERS = {
    id(set.__new__): "new_set",
    id(frozenset.__new__): "new_set",
    id(dict.__new__): "new_dictionary",
}
# What `type` and `isinstance` see of those that a program makes.
EMPTY_SETS: dict[str, object] = {"set": set(), "frozenset": frozenset()}
EMPTY_COUNTER: collections.Counter[object] = collections.Counter()
# Their functions are in the file of their package, with the last word of these names before each.
_MODULES = (
    *("numpy", "numpy.ma", "numpy.polynomial.polynomial", "numpy.testing"),
    *("scipy.integrate", "scipy.linalg", "scipy.ndimage", "scipy.signal", "scipy.spatial.distance"),
)
_LOGGING = frozenset(["debug", "info", "warning", "warn", "error", "critical", "log"])


@functools.cache
def _text(file: str) -> str:
    return importlib.resources.files("arrjit").joinpath(file).read_text(encoding="utf-8")


@functools.cache
def _functions_in(file: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?m)^def (\w+)", _text(file)))


def _model(file: str, name: str, value: object) -> Description:
    return Description(Kind.MODEL, name, _text(file), file=f"<{file}>", is_unique=is_unique(value))


@functools.cache
def _with_makers(file: str) -> str:
    """The text of a file of plain functions, and for each a model that gives it."""
    makers = (f"def give_{name}(own): return {name}\n" for name in sorted(_functions_in(file)))
    return _text(file) + "".join(makers)


def _library_model(value: object) -> Description | None:
    package = _library.package_of(value)
    name = getattr(value, "__name__", "") if package in ("numpy", "scipy") else ""
    for path in _MODULES if name else ():
        file, own = f"{path.partition('.')[0]}.arr", f"{path.rpartition('.')[2]}_{name}"
        if own in _functions_in(file) and value is getattr(sys.modules.get(path), name, None):
            text = _with_makers(file)
            return Description(Kind.MODEL, f"give_{own}", text, file=f"<{file}>", is_unique=True)
    return None


def is_unique(value: object) -> bool:
    """Whether its class does not say what it is."""
    if (
        id(value) in _BY_IDENTITY
        or isinstance(value, enum.Enum | np.ufunc)
        or (hasattr(type(value), "_recipe") and not hasattr(value, "_given"))
    ):
        return True
    if (
        type(value) in _BY_CLASS
        or isinstance(value, functools.partial | _core.Callable)
        or _numba_model(value)
    ):
        return False
    is_library_s = _library.package_of(value) in ("numpy", "scipy") and callable(value)
    return inspect.isroutine(value) or is_library_s or _library.name_of(value) is not None


def _numba_model(value: object) -> str | None:
    for module, name, model in (
        ("numba.core.dispatcher", "Dispatcher", "numba_function"),
        ("numba.np.ufunc.dufunc", "DUFunc", "numba_vectorized"),
        ("numba.np.ufunc.gufunc", "GUFunc", "numba_guvectorized"),
    ):
        if is_instance(value, module, name):
            return model
    return None


def is_generator_class(kind: type) -> bool:
    """Whether its instances are sources of random numbers, which only the host can make."""
    is_numpy_s = kind.__module__.startswith("numpy.random")
    return is_numpy_s or kind is getattr(sys.modules.get("random"), "Random", None)


def _sampling_model(value: Any) -> str | None:
    """Such as "Generator_normal", for a method of a source of random numbers."""
    if not callable(value) or isinstance(value, types.MethodType | type):
        return None
    path = str(getattr(value, "__qualname__", ""))
    if numpy_s := sys.modules.get("numpy.random"):
        owner, _, name = path.rpartition(".")
        is_own = value is getattr(getattr(numpy_s, owner, numpy_s), name, None)
        is_bound = isinstance(getattr(value, "__self__", None), numpy_s.RandomState)
        if is_own or is_bound:
            return path.replace(".", "_") + ("_bound" if is_bound else "")
    if (own := sys.modules.get("random")) and path.startswith("Random."):
        if value is getattr(own.Random, path[7:], None):
            return path.replace(".", "_")
        if value is vars(own).get(path[7:]):
            return path.replace(".", "_") + "_bound"
    return None


def _python_model(value: Any) -> str | None:
    if isinstance(value, _core.Callable) and hasattr(value, "_given"):
        return "per_element" if type(value).__name__ == "Elementwise" else "compiled"
    if name := _BY_IDENTITY.get(id(value)) or _BY_CLASS.get(type(value)) or _numba_model(value):
        return name
    if isinstance(value, functools.partial) and type(value).__call__ is functools.partial.__call__:
        return "partial"
    if inspect.isfunction(value) and value.__module__ == "logging":
        return "effect" if value.__name__ in _LOGGING else None
    return (
        "normal_distribution"
        if value is getattr(sys.modules.get("scipy.stats"), "norm", ...)
        else None
    )


def describe(value: Any, is_python: bool) -> Description | None:
    family = "blocks" if isinstance(value, Blocks) else _foreign.family_of(value)
    if is_instance(value, "pandas", "Index"):
        family = "pandas_index"
    if family in ("pandas", "pandas_index", "xarray", "blocks"):
        return _model("labelled.arr", family, None)
    if is_python and family in ("torch", "jax"):
        is_wide = family == "jax" and sys.modules["jax"].config.jax_enable_x64
        return _model("tensors.arr", "wide_jax" if is_wide else family, None)
    if value is not ... and (name := _python_model(value)):
        return _model("python.arr", name, value)
    if name := _MAKERS.get(id(value)):
        return _model("collections.arr", name, value)
    if model := _library_model(value):
        return model
    if name := _sampling_model(value):
        # A method that both kinds of generator have is written once.
        for each in (name, re.sub(r"^(Generator|RandomState)_|_bound$", "", name)):
            if each in _functions_in("sampling.arr"):
                return _model("sampling.arr", each, value)
        raise _errors.NotImplementedError(
            f"the random function {value.__qualname__} is not supported"
        )
    return None


@functools.lru_cache(256)
def _numba_loop(function: Any, dtypes: tuple[str, ...]) -> tuple[str, ...]:
    """The dtypes of the inputs and the outputs in which Numba would compute."""
    is_generalised = _numba_model(function) == "numba_guvectorized"
    if not is_generalised and not function._frozen:
        function(*(np.ones(0, dtype) for dtype in dtypes))
    for loop in function.types if function.ufunc is not None else ():
        letters = loop.replace("->", "")
        if all(map(np.can_cast, dtypes, letters)):
            return tuple(np.dtype(letter).name for letter in letters)
    raise _errors.TypeError(f"{function.__name__} has no signature for {', '.join(dtypes)}")


def result_of(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> object:
    """What a model asks for with `_cached`."""
    if not _numba_model(function):
        return function(*args, **keywords)
    if args:
        return _numba_loop(function, args)
    sides = (re.findall(r"\((.*?)\)", side) for side in function.signature.split("->"))
    return tuple(tuple(tuple(re.findall(r"\w+", core)) for core in side) for side in sides)
