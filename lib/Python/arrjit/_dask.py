"""Element-wise functions over the blocks of Dask arrays."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from arrjit import _errors
from arrjit._arrays import asarray
from arrjit._elements import Analysis
from arrjit._foreign import is_lazy, read_only, require_bare
from arrjit._translate import PythonFunction, whole_parameters

if TYPE_CHECKING:
    from arrjit._function import Function


@dataclass(frozen=True)
class _OnBlocks:
    """Passes blocks as `names`. Dask would turn the Python scalars in `fixed` into arrays."""

    function: "Function"
    names: tuple[str, ...]
    fixed: dict[str, Any]

    def __call__(self, *blocks: Any) -> Any:
        for block in blocks:
            require_bare(block)
        # Other tasks share a block, so no store may reach it.
        views = (np.broadcast_to(block, np.shape(block)) for block in blocks)
        return self.function(**self.fixed, **dict(zip(self.names, views, strict=True)))


def _require_elementwise(function: "Function") -> None:
    """Each result must plainly depend only on the arguments at its own position."""
    program = function._program
    try:
        analysis = Analysis(program.source.text, program.entry, function._entry().parameters, None)
    except SyntaxError:  # Such as a C type's name in an annotation.
        _refuse()
    if analysis.obstacle():
        _refuse()
    if update := analysis.shared_update():
        raise _errors.TypeError(
            f"in Dask, `{update}` makes a new array, which its other names would not see: "
            "assign with `=`, or apply the function with dask.array.map_blocks"
        )


def _refuse() -> NoReturn:
    raise _errors.TypeError(
        "only a function that is plainly element-wise takes Dask arrays: mark it "
        "@arrjit.elementwise, or apply it with dask.array.map_blocks or map_overlap"
    )


def _result_dtypes(on_blocks: _OnBlocks, arrays: Iterable[Any]) -> list[np.dtype[Any]]:
    # With no elements, a program that takes an array for one number, or that needs it to have
    # some fixed length, fails here rather than on a block.
    samples = [np.empty([int(n == 1) for n in array.shape], array.dtype) for array in arrays]
    named = dict(zip(on_blocks.names, samples, strict=True))
    types = on_blocks.function.infer(**on_blocks.fixed, **named)
    types = types if type(types) is tuple else (types,)
    shape = np.broadcast_shapes(*(sample.shape for sample in samples))
    if any(getattr(each, "shape", None) != shape for each in types):
        _refuse()
    return [each.dtype for each in types]


def _as_it_is_now(value: Any) -> Any:
    """The blocks are computed later, when the caller may have changed an array or a list."""
    if isinstance(value, list):
        return list(map(_as_it_is_now, value))
    if isinstance(value, np.void):
        return value.copy()
    if (
        isinstance(value, np.generic | type)
        or not hasattr(value, "shape")
        or isinstance(value, np.dtype)
    ):
        return value
    array = asarray(value)
    return read_only(array.copy()) if isinstance(array, np.ndarray) else array


def map_elements(function: "Function", given: dict[str, Any], options: dict[str, Any]) -> Any:
    """`given` has the defaults and the captured arrays too."""
    definition, whole = function._definition, set(function._program.hidden)
    if isinstance(definition, PythonFunction) and definition.elementwise:
        whole |= whole_parameters(definition)
        if "thread_safe=False" in function._program.source.text:
            raise _errors.TypeError(
                "Dask computes blocks at once and in any order, which a C function with "
                "thread_safe=False does not allow: call compute() on the arrays first"
            )
    else:
        _require_elementwise(function)
        if any(isinstance(value, list) for value in given.values()):
            raise _errors.TypeError(
                "a list cannot be split into blocks for Dask: pass np.asarray(x)"
            )

    mapped = {
        name: value if is_lazy(value) else _as_it_is_now(np.asarray(asarray(value)))
        for name, value in given.items()
        if name not in whole
        and (is_lazy(value) or (not isinstance(value, tuple) and np.ndim(value)))
    }
    fixed = {name: value for name, value in given.items() if name not in mapped} | options
    for name, value in fixed.items():
        if is_lazy(value) or (name == "out" and name in options):
            what = "a captured array" if name in function._program.hidden else repr(name)
            raise _errors.TypeError(f"{what} cannot be split into blocks for Dask")
    for value in filter(is_lazy, mapped.values()):
        require_bare(value._meta)

    fixed = {name: _as_it_is_now(value) for name, value in fixed.items()}
    function = function._frozen()
    on_blocks = _OnBlocks(function, tuple(mapped), fixed)
    dtypes = _result_dtypes(on_blocks, mapped.values())
    return importlib.import_module("dask.array").apply_gufunc(
        on_blocks,
        f"{','.join(['()'] * len(mapped))}->{','.join(['()'] * len(dtypes))}",
        *mapped.values(),
        output_dtypes=dtypes if len(dtypes) > 1 else dtypes[0],
        allow_rechunk=True,
    )
