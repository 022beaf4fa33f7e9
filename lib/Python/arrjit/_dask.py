"""Element-wise functions over the blocks of Dask arrays."""

import ast
import importlib
import inspect
import pickle
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from arrjit import _errors, _snapshot
from arrjit._arrays import asarray
from arrjit._bytecode import find_definition
from arrjit._foreign import is_labelled, is_lazy, read_only, require_bare
from arrjit._labels import bare_values
from arrjit._models import Blocks

if TYPE_CHECKING:
    from arrjit._function import Function


@dataclass(frozen=True)
class _OnBlocks:
    """Passes blocks as `names`. Dask would turn the Python scalars in `fixed` into arrays."""

    function: "Function"
    names: tuple[str, ...]
    fixed: dict[str, Any]
    options: dict[str, Any]
    scope: dict[str, Any] | None
    """For an expression, the names that are no parameters."""

    def __call__(self, *blocks: Any) -> Any:
        for block in blocks:
            require_bare(block)
        # Other tasks share a block, so no store may reach it.
        views = (np.broadcast_to(block, np.shape(block)) for block in blocks)
        return self.run(dict(zip(self.names, views, strict=True)))

    def run(self, arrays: dict[str, Any]) -> Any:
        if self.scope is None:
            return self.function(**self.fixed, **arrays, **self.options)
        return self.function._call_in_scopes((arrays, self.fixed, self.scope), self.options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_snapshot, (_snapshot.dumps(vars(self)),)


def _from_snapshot(fields: bytes) -> _OnBlocks:
    return _OnBlocks(**pickle.loads(fields))


def _result_dtypes(on_blocks: _OnBlocks, arrays: dict[str, Any]) -> list[np.dtype[Any]]:
    """Runs it on no elements. Each result must plainly depend only on those at its own position."""
    samples = {
        name: read_only(np.zeros([int(n == 1) for n in array.shape], array.dtype))
        for name, array in arrays.items()
    }
    results = on_blocks.run({name: Blocks(sample) for name, sample in samples.items()})
    results = results if type(results) is tuple else (results,)
    shape = np.broadcast_shapes(*(sample.shape for sample in samples.values()))
    if any(getattr(each, "shape", None) != shape for each in results):
        raise _errors.TypeError(
            "only a function that is plainly element-wise takes Dask arrays: mark it "
            "@arrjit.elementwise, or apply it with dask.array.map_blocks or map_overlap"
        )
    return [each.dtype for each in results]


def _whole_parameters(function: "Function") -> set[str]:
    """Those that an element-wise function takes as arrays, by their annotations."""
    own = getattr(function, "__wrapped__", None)
    if type(function).__name__ != "Elementwise" or not inspect.isfunction(own):
        return set()
    pattern = r"'?(\w+\.)?(array|(?!Literal)\w+\[[\d\s:,]+\])'?"
    return {
        node.arg
        for node in ast.walk(find_definition(own)[1].args)
        if isinstance(node, ast.arg)
        and node.annotation
        and re.fullmatch(pattern, ast.unparse(node.annotation))
    }


def map_expression(
    function: "Function", scopes: tuple[Mapping[str, Any], ...], options: dict[str, Any]
) -> Any:
    variables: Mapping[str, Any] = ChainMap(*scopes)  # type: ignore[arg-type]
    given = {name: variables[name] for name in function.parameters}
    words = set(re.findall(r"(?<![\w.])\w+", function._source.text)) - given.keys()
    scope = {name: variables[name] for name in sorted(words) if name in variables}
    return map_elements(function, given, options, scope)


def map_elements(
    function: "Function",
    given: dict[str, Any],
    options: dict[str, Any],
    scope: dict[str, Any] | None = None,
) -> Any:
    if function._source.is_ir:
        raise _errors.TypeError("IR takes no Dask arrays")
    whole = _whole_parameters(function)
    if type(function).__name__ != "Elementwise" and any(type(x) is list for x in given.values()):
        raise _errors.TypeError("a list cannot be split into blocks for Dask: pass np.asarray(x)")
    labelled: list[Any] = []
    for value in filter(is_labelled, given.values()):
        bare_values(value, labelled)
    mapped: dict[str, Any] = {
        name: value if is_lazy(value) else read_only(np.array(asarray(value)))
        for name, value in given.items()
        if name not in whole
        and (is_lazy(value) or (not isinstance(value, tuple) and np.ndim(value)))
    }
    fixed = {name: value for name, value in given.items() if name not in mapped}
    for name, value in (fixed | options).items():
        if is_lazy(value) or (name == "out" and name in options):
            raise _errors.TypeError(f"{name!r} cannot be split into blocks for Dask")
    for value in filter(is_lazy, mapped.values()):
        require_bare(value._meta)

    # The blocks are computed later, when the caller may have changed a global or an argument.
    function, fixed, scope = _snapshot.freeze((function, fixed, scope))
    on_blocks = _OnBlocks(function, tuple(mapped), fixed, options, scope)
    dtypes = _result_dtypes(on_blocks, mapped)
    return importlib.import_module("dask.array").apply_gufunc(
        on_blocks,
        f"{','.join(['()'] * len(mapped))}->{','.join(['()'] * len(dtypes))}",
        *mapped.values(),
        output_dtypes=dtypes if len(dtypes) > 1 else dtypes[0],
        allow_rechunk=True,
    )
