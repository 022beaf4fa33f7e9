"""NumPy's dtypes as the library's text, and back."""

import importlib
from typing import Any

import numpy as np

from arrjit import _errors

DType = np.dtype[Any]


def _layout(dtype: DType) -> object:
    if dtype.subdtype:
        return _layout(dtype.base), dtype.shape
    if dtype.names is not None and dtype.fields is not None:
        fields: list[Any] = [(*dtype.fields[name], None) for name in dtype.names]
        return {
            "names": list(dtype.names),
            "formats": [_layout(field[0]) for field in fields],
            "offsets": [field[1] for field in fields],
            "titles": [field[2] if isinstance(field[2], str) else None for field in fields],
            "itemsize": dtype.itemsize,
        }
    if dtype.name == "bfloat16":
        return dtype.str[0] + dtype.name
    # Another package's 8-bit floats also call themselves "f".
    if dtype.char in "?bBhHiIlLqQefdFD" and issubclass(dtype.type, (np.number, np.bool)):
        return dtype.str
    name = dtype.type.__name__ if dtype.char in "gG" else dtype
    raise _errors.TypeError(f"the dtype {name} is not supported")


def text(dtype: DType) -> str:
    """What arrjit_dtype_parse takes."""
    if dtype.subdtype:
        raise _errors.TypeError(f"the dtype {dtype} is supported only as a record's field")
    return str(_layout(dtype))


def scalar(name: str, swapped: bool) -> DType:
    if name == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")
        except ImportError:
            raise _errors.TypeError("a bfloat16 result needs the ml_dtypes package") from None
    return np.dtype(name).newbyteorder() if swapped else np.dtype(name)
