"""Which objects of other libraries mean what their bare values do, and which share those."""

import enum
import functools
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrjit import _errors

# What a subclass may define without changing any value.
_HARMLESS = frozenset(
    f"__{name}__"
    for name in """
        new init dict weakref init_subclass class_getitem doc module repr str format hash dir
        sizeof getnewargs reduce reduce_ex getstate setstate copy deepcopy setattr delattr
        array_finalize array_priority
    """.split()  # noqa: SIM905
)
_PLAIN_CLASSES = (np.ndarray, np.memmap, np.recarray, object)
_DISPATCH = ("__array_ufunc__", "__array_function__")

_FAMILIES = {
    "dask": [("dask.array", "Array")],
    "pandas": [("pandas", "Series"), ("pandas", "DataFrame"), ("pandas", "Index")],
    "xarray": [("xarray", "DataArray"), ("xarray", "Variable")],
    "torch": [("torch", "Tensor")],
    "jax": [("jax", "Array")],
    "masked": [("numpy.ma", "MaskedArray")],
    "buffer": [
        ("builtins", "bytes"),
        ("builtins", "bytearray"),
        ("builtins", "memoryview"),
        ("array", "array"),
        ("mmap", "mmap"),
    ],
}


@functools.lru_cache(256)
def _family(kind: type) -> str:
    for family, classes in _FAMILIES.items():
        for module, name in classes:
            if issubclass(kind, getattr(sys.modules.get(module), name, ())):
                return family
    return ""


def family_of(value: object) -> str:
    """Which arrays that need special care it is one of, if any. This imports nothing."""
    kind: type = type(value)
    return _family(kind)


def is_lazy(value: Any) -> bool:
    return family_of(value) == "dask"


def is_pandas(value: Any) -> bool:
    return family_of(value) == "pandas"


def is_labelled(value: Any) -> bool:
    return family_of(value) in ("pandas", "xarray")


def is_buffer(value: Any) -> bool:
    """Whether it is one of Python's own sequences of numbers, which NumPy takes in place."""
    return family_of(value) == "buffer" and getattr(value, "ndim", 1) == 1


def _follows_numpy(kind: type) -> bool:
    """Whether a class's own methods only do what NumPy's do, on a device."""
    return kind.__module__.partition(".")[0] in ("cupy", "jax", "jaxlib", "numba", "pyopencl")


@functools.lru_cache(256)
def _override(kind: type, base: type) -> str | None:
    """An operator or method of `base` that a subclass has replaced."""
    for owner in kind.__mro__:
        if owner not in (*base.__mro__, *_PLAIN_CLASSES) and not _follows_numpy(owner):
            for name in vars(owner):
                if (hasattr(base, name) or name in _DISPATCH) and name not in _HARMLESS:
                    return name
    return None


def plain_fields(kind: type) -> tuple[str, ...]:
    """Those of a named tuple's class, unless it makes its instances or computes in its own way."""
    if not issubclass(kind, tuple) or _override(kind, tuple):
        return ()
    maker = next(owner for owner in kind.__mro__ if "__new__" in vars(owner))
    return tuple(vars(maker).get("_fields", ()))


def require_plain(value: object, base: type) -> None:
    """Refuses a subclass of a Python or NumPy type that computes in its own way."""
    kind: type = type(value)
    if kind is base or isinstance(value, enum.Enum | bool):
        return
    if name := _override(kind, base):
        conversion = "np.asarray" if base is np.ndarray else base.__name__
        raise _errors.TypeError(
            f"{kind.__name__} has its own {name}, which compiled code would not call: "
            f"to use the bare values, pass {conversion}(x)"
        )


@functools.lru_cache(256)
def _dispatch_of(kind: type) -> str | None:
    """The method by which a class takes over its library's functions."""
    if _follows_numpy(kind):
        return None
    if _family(kind) != "torch":
        return next((name for name in _DISPATCH if getattr(kind, name, None)), None)
    plain = sys.modules["torch"].nn.Parameter.__mro__
    own = {name for owner in kind.__mro__ if owner not in plain for name in vars(owner)}
    return min(own & {"__torch_function__", "__torch_dispatch__"}, default=None)


def require_bare(value: object) -> None:
    """Refuses an array whose values, as NumPy's, would lose a mask, a unit or the like."""
    kind: type = type(value)
    if _family(kind) == "masked":
        raise _errors.TypeError(
            "a masked array is not supported, since its mask would be lost: pass x.filled(value)"
        )
    if isinstance(value, np.matrix):
        raise _errors.TypeError(
            "a numpy.matrix is not supported, since its `*` would change: pass np.asarray(x)"
        )
    if isinstance(value, np.ndarray):
        require_plain(value, np.ndarray)
        return
    if name := _dispatch_of(kind):
        raise _errors.TypeError(
            f"{kind.__name__} has its own {name}, which compiled code would not call: "
            "to use the bare values, pass np.asarray(x)"
        )


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


def _checked(array: NDArray[Any]) -> NDArray[Any]:
    require_bare(array)
    return np.asarray(array)


def host_array(value: Any) -> NDArray[Any]:
    """What `__array__` or `__array_interface__` gives. A copy is read-only, since a store into it
    would be lost."""
    try:
        array = _share(value)
    except (ValueError, RuntimeError):
        return read_only(_checked(np.asanyarray(value)))
    # Some ignore `copy`, or predate it. Only what shares gives the same memory twice.
    if array.flags.writeable and array.size and array.ctypes.data != _share(value).ctypes.data:
        return read_only(_checked(array))
    return _checked(array)


def _share(value: Any) -> NDArray[Any]:
    if not hasattr(value, "__array__"):
        return np.asarray(value)
    try:
        array: NDArray[Any] = value.__array__(copy=False)
    except TypeError:
        array = value
    return np.asanyarray(array)


def note_store(value: Any) -> None:
    """Tells an array's library that compiled code has stored into it."""
    if family_of(value) == "torch" and not value.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(value)
