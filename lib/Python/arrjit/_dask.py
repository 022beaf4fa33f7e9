"""Element-wise functions over the blocks of Dask arrays."""

import ast
import importlib
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from arrjit import _errors
from arrjit._arrays import asarray
from arrjit._program import Program, Source
from arrjit._translate import PythonFunction, whole_parameters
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
        # Other tasks share a block, so no store may reach it.
        views = (np.broadcast_to(block, np.shape(block)) for block in blocks)
        return self.function(**self.fixed, **dict(zip(self.names, views, strict=True)))


# What, besides the ufuncs, the scalar types and the constants, treats each element alone.
_ELEMENT_NAMES = """
    np numpy math builtins elementwise extern range int float complex dtype astype convert
    where clip round real imag angle sinc isclose nan_to_num erf erfc gamma lgamma fma
""".split()  # noqa: SIM905
_ACROSS_ELEMENTS = ast.Subscript | ast.MatMult | ast.comprehension | ast.Starred | ast.ImportFrom


def _suits_blocks(extern: ast.Call) -> bool:
    """Whether a C function takes no rows, and may run on Dask's threads in any order."""
    text = ast.unparse(extern).rpartition("}")[2]
    is_spelt_out = extern.args and isinstance(extern.args[0], ast.Constant)
    return bool(is_spelt_out) and "[" not in text and "thread_safe=False" not in text


def _stays_within_elements(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "extern":
        return _suits_blocks(node)
    if isinstance(node, ast.For):
        return ast.unparse(node.iter).startswith("range(")
    if not isinstance(node, ast.Name | ast.Attribute):
        return not isinstance(node, _ACROSS_ELEMENTS)
    name = node.id if isinstance(node, ast.Name) else node.attr
    value = vars(np).get(name)
    if name in _ELEMENT_NAMES or isinstance(value, float) or value in np.sctypeDict.values():
        return True
    if isinstance(value, np.ufunc):
        return value.signature is None
    if isinstance(node, ast.Attribute) and (hasattr(np.ndarray, name) or hasattr(np.add, name)):
        return False
    is_built_in = not Source(name).parse().entry("", 0).parameters
    return not is_built_in


def _is_elementwise(program: Program) -> bool:
    """Whether each result plainly depends only on the arguments at its own position."""
    try:
        statements = ast.parse(textwrap.dedent(program.source.text)).body
    except SyntaxError:  # Such as a C type's name in an annotation.
        return False
    functions = {node.name: node for node in statements if isinstance(node, ast.FunctionDef)}
    pending: list[ast.AST] = [node for node in statements if not isinstance(node, ast.FunctionDef)]
    pending.append(ast.Name(program.entry))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and node.id in functions:
            pending.append(functions.pop(node.id))
        if not _stays_within_elements(node):
            return False
        pending += ast.iter_child_nodes(node)
    return True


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


def map_elements(function: "Function", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    definition, whole = function._definition, set()
    if isinstance(definition, PythonFunction) and definition.elementwise:
        whole = whole_parameters(definition)
    elif not _is_elementwise(function._program):
        _refuse()

    given = dict(zip(function.parameters, args, strict=False)) | kwargs
    mapped = {
        name: value if is_lazy(value) else np.asarray(asarray(value))
        for name, value in given.items()
        if name in set(function.parameters) - whole
        and (is_lazy(value) or (np.ndim(value) and not isinstance(value, tuple)))
    }
    fixed = {name: value for name, value in given.items() if name not in mapped}
    for name, value in fixed.items():
        if is_lazy(value) or (name == "out" and name not in function.parameters):
            raise _errors.TypeError(f"'{name}' cannot be split into blocks for Dask")

    on_blocks = _OnBlocks(function, tuple(mapped), fixed)
    dtypes = _result_dtypes(on_blocks, mapped.values())
    return importlib.import_module("dask.array").apply_gufunc(
        on_blocks,
        f"{','.join(['()'] * len(mapped))}->{','.join(['()'] * len(dtypes))}",
        *mapped.values(),
        output_dtypes=dtypes if len(dtypes) > 1 else dtypes[0],
        allow_rechunk=True,
    )
