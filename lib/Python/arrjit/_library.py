"""The modules and functions that are built into a program, told from what was patched into them."""

import cmath
import functools
import importlib
import math
import sys
import types

import numpy as np

# NumPy's own copy of most of its names, which a patch of `np` leaves alone.
_CORE = vars(importlib.import_module("numpy._core"))

_PREFIXES = {
    "numpy": "np",
    "numpy.linalg": "np.linalg",
    "numpy.fft": "np.fft",
    "numpy.lib.stride_tricks": "np.lib.stride_tricks",
    "math": "math",
    "cmath": "cmath",
    "itertools": "itertools",
    "functools": "functools",
    "operator": "operator",
    "copy": "copy",
    "builtins": "builtins",
}
# Those that are built in, of modules that otherwise are not.
_LONE_FUNCTIONS = (
    ("scipy.ndimage", "gaussian_filter"),
    ("scipy.ndimage", "gaussian_filter1d"),
    ("scipy.stats", "rankdata"),
)

_ABSTRACT = (
    *(np.generic, np.number, np.integer, np.signedinteger, np.unsignedinteger),
    *(np.inexact, np.floating, np.complexfloating, np.flexible, np.character),
)


def prange(*bounds: int) -> range:
    """A `range` that vouches, in compiled code, that a loop's iterations may run at once.

    >>> list(arrjit.prange(1, 7, 2))
    [1, 3, 5]
    """
    return range(*bounds)


def is_built_in_class(kind: type) -> bool:
    """Whether a program knows it by name. It can ask of any other only what derives from it."""
    if issubclass(kind, np.generic):
        return kind not in _ABSTRACT and np.dtype(kind).kind not in "SUOMm" and kind is not np.void
    is_other = kind in (set, frozenset, bytes, bytearray, type) or issubclass(kind, BaseException)
    is_subclass = kind is not np.ndarray and issubclass(kind, np.ndarray)
    return kind is type or (not is_other and not is_subclass and name_of(kind) is not None)


def package_of(value: object) -> str:
    """Where its code is. A wrapper may have copied the `__module__` of what it wraps."""
    if isinstance(value, types.FunctionType):
        module = value.__globals__.get("__name__")
    elif isinstance(value, types.ModuleType):
        module = value.__name__
    # SciPy's transforms are objects of uarray, which dispatches them.
    elif isinstance(value, type | types.BuiltinFunctionType) or type(value).__module__ == "uarray":
        module = value.__module__
    else:
        module = type(value).__module__
    return str(module).partition(".")[0]


def is_original(module: types.ModuleType, name: str, value: object) -> bool:
    """Whether it is what the module had under that name when it was imported."""
    if module is np and name in _CORE:
        return value is _CORE[name]
    if module is math and not callable(value):
        return repr(value) == repr(getattr(cmath, name, ...))
    if module.__name__ == "scipy.special" and isinstance(value, np.ufunc):
        # Its ufuncs have no module, and `digamma` is called `psi`.
        return _name_in_scipy(value) is not None and value.__name__ in (name, "psi")
    # Parts of these modules are written in C, as modules of their own.
    if package_of(value).lstrip("_") != package_of(module):
        return False
    return not callable(value) or getattr(value, "__name__", name) == name


@functools.cache
def _names() -> dict[int, tuple[str, object]]:
    """This holds the values too, so that no other object gets their ids."""
    own = {name: getattr(sys.modules["arrjit"], name) for name in ("elementwise", "jit")}
    own["_partial"] = functools.partial
    names = {id(value): (name, value) for name, value in own.items()}
    for path, prefix in _PREFIXES.items():
        module = importlib.import_module(path)
        names[id(module)] = prefix, module
        for name, value in list(vars(module).items()):
            is_built_in = callable(value) or name.endswith(("grid", "_"))
            if not name.startswith("_") and is_built_in and is_original(module, name, value):
                names.setdefault(id(value), (f"{prefix}.{name}", value))
    return names


def _name_in_scipy(value: object) -> str | None:
    if not (package_of(value) == "scipy" or isinstance(value, np.ufunc)):
        return None
    name = getattr(value, "__name__", "")
    for path, own in _LONE_FUNCTIONS:
        if name == own and value is getattr(sys.modules.get(path), own, None):
            return f"{path}.{own}"
    for path in ("scipy.fft", "scipy.special"):
        if module := sys.modules.get(path):
            if value is module:
                return path
            if value is vars(module).get(name):
                return f"{path}.{name}"
    return None


def name_of(value: object) -> str | None:
    """The program's name for a module or a function of NumPy, SciPy or Python, or `prange`."""
    if value is prange or value is getattr(sys.modules.get("numba"), "prange", prange):
        return "np.prange"
    if name := _name_in_scipy(value):
        return f"np.{name}"
    if isinstance(value, np.generic):
        return None
    if known := _names().get(id(value)):
        return known[0]
    # A patch may have been in its place when those were listed.
    if callable(value) and package_of(value) in ("numpy", "math"):
        path, name = getattr(value, "__module__", "numpy"), getattr(value, "__name__", "_")
        if path in _PREFIXES and is_original(sys.modules[path], name, value):
            return f"{_PREFIXES[path]}.{name}" if hasattr(sys.modules[path], name) else None
    return None
