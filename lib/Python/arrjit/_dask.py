"""Element-wise functions over the blocks of Dask arrays."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from arrjit import _errors
from arrjit._translate import ExternFunction, PythonFunction, whole_parameters
from arrjit._values import is_lazy

if TYPE_CHECKING:
    from arrjit._function import Function


@dataclass(frozen=True)
class _OnBlocks:
    """Passes blocks as `names`. Dask would turn the Python scalars in `fixed` into arrays."""

    function: "Function"
    names: tuple[str, ...]
    fixed: dict[str, Any]

    def __call__(self, *blocks: Any) -> Any:
        return self.function(**self.fixed, **dict(zip(self.names, blocks, strict=True)))


def map_elements(function: "Function", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    definition = function._definition
    if isinstance(definition, PythonFunction) and definition.elementwise:
        whole = whole_parameters(definition)
    elif isinstance(definition, ExternFunction):
        whole = set()
    else:
        raise _errors.TypeError(
            "only @arrjit.elementwise and extern functions take Dask arrays: "
            "apply any other with dask.array.map_blocks or map_overlap"
        )

    given = dict(zip(function.parameters, args, strict=False)) | kwargs
    mapped = {
        name: value if is_lazy(value) else np.asarray(value)
        for name, value in given.items()
        if name in set(function.parameters) - whole
        and (is_lazy(value) or isinstance(value, np.ndarray | list))
    }
    fixed = {name: value for name, value in given.items() if name not in mapped}
    for name, value in fixed.items():
        if is_lazy(value) or (name == "out" and name not in function.parameters):
            raise _errors.TypeError(f"'{name}' cannot be split into blocks for Dask")

    samples = {name: np.empty((0,) * value.ndim, value.dtype) for name, value in mapped.items()}
    types = function.infer(**fixed, **samples)
    if types is None:
        raise _errors.TypeError("a function over Dask arrays must return its results")
    dtypes = [types.dtype] if hasattr(types, "dtype") else [each.dtype for each in types]
    signature = f"{','.join(['()'] * len(mapped))}->{','.join(['()'] * len(dtypes))}"
    return importlib.import_module("dask.array").apply_gufunc(
        _OnBlocks(function, tuple(mapped), fixed),
        signature,
        *mapped.values(),
        output_dtypes=dtypes if len(dtypes) > 1 else dtypes[0],
        allow_rechunk=True,
    )
