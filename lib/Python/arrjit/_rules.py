"""Rewrites a program to give pandas's, PyTorch's or JAX's value where NumPy's would differ, or else
to raise an error. Only dtypes and data can tell, so the rules are program text themselves."""

import ast
import dataclasses
import functools
import itertools
import re
from typing import Any

from arrjit import _foreign
from arrjit._elements import Analysis, last_name
from arrjit._program import CACHED_MODULES, Source

_COMMON = """\
def _is_numpy(x):
    integers = np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64
    inexact = np.float16, np.float32, np.float64, np.complex64, np.complex128
    return isinstance(x, (np.ndarray, np.bool_, integers, inexact))
"""

# Beside their arrays, pandas and PyTorch take a NumPy scalar as a weak one. For each operand,
# `own` is whether it may be the library's array, and whether it surely is.
_WEAK_SCALARS = """\
def _weakens(x, x_own, y, y_own):
    if not x_own[0] or not _is_numpy(x) or not _is_numpy(y):
        return False
    if y.ndim > 0 or (x.ndim == 0 and y_own[1]) or x.dtype == y.dtype:
        return False
    return x.dtype.kind in "{kinds}" and y.dtype.kind in "{kinds}"
def _choose(numpy_s, theirs, is_sure):
    if numpy_s.dtype == theirs.dtype:
        return numpy_s
    if not is_sure:
        raise TypeError("this has one dtype in NumPy and another in {library}, and may be the \
array of either: for NumPy's, pass {conversion}")
    return theirs
def _operator(f, a_own, b_own):
    def apply(a, b):
        if _weakens(a, a_own, b, b_own):
            return _choose(f(a, b), f(a, b.item()), a_own[1])
        if _weakens(b, b_own, a, a_own):
            return _choose(f(a, b), f(a.item(), b), b_own[1])
        return f(a, b)
    return apply
"""

_PANDAS = """\
def _bound(b, low):
    if b is not None and np.any(np.isnan(b)):
        raise ValueError("pandas's clip ignores a bound of NaN: for NumPy's, pass x.to_numpy()")
    if b is not None and low is not None and np.any(low > b):
        raise ValueError("pandas and NumPy differ on a clip whose bounds are reversed: \
swap them, or for NumPy's pass x.to_numpy()")
    return b
def _storable(a, b):
    if a.dtype.kind in "biu" and np.any(np.asarray(b).astype(a.dtype) != b):
        raise TypeError("pandas stores no value that the dtype cannot hold: \
for NumPy's cast, pass x.to_numpy()")
    return b
def _divisor(b):
    if np.asarray(b).dtype.kind in "biu" and not np.all(b):
        raise ZeroDivisionError("pandas and NumPy differ on an integer division by zero: \
pass x.astype(float) for pandas's infinities, or x.to_numpy() for NumPy's zeros")
    return b
def _logical(f):
    def apply(a, b):
        if (np.asarray(a).dtype.kind == "b") != (np.asarray(b).dtype.kind == "b"):
            raise TypeError("pandas and NumPy differ on a bitwise operation of booleans with \
integers: cast one operand, or for NumPy's integers pass x.to_numpy()")
        return f(a, b)
    return apply
def _castable(x, to):
    if x.dtype.kind == "f" and np.dtype(to).kind in "iu":
        if not np.all(np.isfinite(x)) or (np.dtype(to).kind == "u" and np.any(x < 0)):
            raise ValueError("pandas casts no NaN or infinity to an integer, and no negative \
number to an unsigned one: for NumPy's cast, pass x.to_numpy()")
    return x
def _update(f, a, b):
    if f(a, b).dtype != a.dtype:
        raise TypeError("pandas would change the dtype in place: assign a new value with `=`, \
or to keep the dtype pass x.to_numpy()")
    return b
"""

_TORCH = """\
def _signed(x, is_sure):
    return _choose(x, x.astype(np.int64), is_sure) if x.dtype == np.uint64 else x
"""

_JAX = """\
def _within_32_bits(x):
    if _is_numpy(x) and x.dtype.kind in "iu" and x.dtype.itemsize == 8:
        if np.any(x.astype(np.int32 if x.dtype.kind == "i" else np.uint32) != x):
            raise OverflowError("this would wrap in JAX, whose integers have 32 bits: \
for NumPy's 64, pass arrjit.asarray(x)")
    return x
"""

_DEFINITIONS = {
    "pandas": _PANDAS
    + _WEAK_SCALARS.format(kinds="biufc", library="pandas", conversion="x.to_numpy()"),
    "torch": _TORCH
    + _WEAK_SCALARS.format(kinds="iu", library="PyTorch", conversion="arrjit.asarray(x)"),
    "jax": _JAX,
}

_UFUNCS: dict[type, tuple[str, ...]] = {
    ast.Add: ("add",),
    ast.Sub: ("subtract",),
    ast.Mult: ("multiply",),
    ast.Div: ("divide", "true_divide"),
    ast.FloorDiv: ("floor_divide",),
    ast.Mod: ("remainder", "mod"),
    ast.Pow: ("power", "pow"),
    ast.BitAnd: ("bitwise_and",),
    ast.BitOr: ("bitwise_or",),
    ast.BitXor: ("bitwise_xor",),
}
# pandas turns a call of these into the operator.
_OPERATORS = {name: op for op, names in _UFUNCS.items() for name in names}
_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor)
_DIVISIONS = ("floor_divide", "remainder", "mod", "divmod")
_WIDENING = ("sum", "prod", "cumsum", "cumprod")


def _lambda(op: ast.operator) -> str:
    return f"lambda a, b: {ast.unparse(ast.BinOp(ast.Name('a'), op, ast.Name('b')))}"


class _Rewriter:
    """Every edit keeps the lines, so errors keep their places."""

    def __init__(self, analysis: Analysis, has_integers: bool) -> None:
        self.analysis, self.has_integers = analysis, has_integers
        self.text = bytearray(analysis.text.encode())
        self.starts = [0, *itertools.accumulate(map(len, self.text.splitlines(keepends=True)))]
        self.insertions: list[tuple[tuple[int, ...], str]] = []

    def _span(self, node: Any) -> tuple[int, int]:
        start = self.starts[node.lineno - 1] + node.col_offset
        return start, self.starts[node.end_lineno - 1] + node.end_col_offset

    def wrap(self, node: ast.AST, opening: str, closing: str = ")") -> None:
        """Of two around one node, the later is inside."""
        (start, end), number = self._span(node), len(self.insertions)
        self.insertions += [
            ((start, 1, -end, number), opening),
            ((end, 0, -start, -number), closing),
        ]

    def call_instead(self, node: ast.BinOp, function: str) -> None:
        before = re.compile(rb"(?:[\s)\\]|#.*)*([-+*/%&|^<>]+?)(?=[^*/<>])")
        found = before.match(self.text, self._span(node.left)[1])
        assert found
        self.text[found.start(1) : found.end(1)] = b",".ljust(len(found[1]))
        self.wrap(node, f"{function}(")

    def result(self) -> str:
        for (position, *_), text in sorted(self.insertions, reverse=True):
            self.text[position:position] = text.encode()
        return self.text.decode()

    def _operator(self, op: type, a: ast.expr, b: ast.expr) -> tuple[str, str] | None:
        """What goes around the function of an operator, if either operand calls for it."""
        own = self.analysis.ownership(a), self.analysis.ownership(b)
        if op is ast.MatMult or not (own[0][0] or own[1][0]):
            return None
        if op not in _BITWISE and ast.Constant in (type(a), type(b)):
            return None
        return "_operator(", f", {own[0]}, {own[1]})"

    def _pandas_operator(self, op: type, a: ast.expr, b: ast.expr) -> tuple[str, str] | None:
        around = self._operator(op, a, b)
        return ("_logical(", ")") if around and op in _BITWISE else around

    def _check_divisor(self, node: ast.AST) -> None:
        match node:
            case (
                ast.BinOp(op=ast.FloorDiv() | ast.Mod(), right=divisor)
                | ast.AugAssign(op=ast.FloorDiv() | ast.Mod(), value=divisor)
            ):
                pass
            case ast.Call(function, [_, divisor, *_]) if last_name(function) in _DIVISIONS:
                pass
            case _:
                return
        is_nonzero = isinstance(divisor, ast.Constant) and divisor.value
        if self.has_integers and not is_nonzero and self.analysis.ownership(node)[0]:
            self.wrap(divisor, "_divisor(")

    def _check_bounds(self, clip: ast.Call) -> None:
        is_method = self.analysis.ownership(clip.func)[0]
        bounds = dict(zip(("min", "max"), clip.args[0 if is_method else 1 :], strict=False))
        bounds |= {str(each.arg).removeprefix("a_"): each.value for each in clip.keywords}
        if low := bounds.get("min"):
            self.wrap(low, "_bound(", ", None)")
        if high := bounds.get("max"):
            self.wrap(high, "_bound(", f", {ast.unparse(low) if low else None})")

    def pandas(self, node: ast.AST) -> None:
        ownership = self.analysis.ownership
        self._check_divisor(node)
        match node:
            case ast.Call(function) if last_name(function) == "clip" and ownership(node)[0]:
                self._check_bounds(node)
            case ast.Assign([ast.Subscript(ast.Name() as a)], b) if ownership(a)[1]:
                self.wrap(b, f"_storable({a.id}, (", "))")
            case ast.BinOp(a, op, b) if around := self._pandas_operator(type(op), a, b):
                self.call_instead(node, _lambda(op).join(around))
            case ast.AugAssign(ast.Name() as a, op, b) if ownership(a)[1]:
                around = self._pandas_operator(type(op), a, b) or ("", "")
                self.wrap(b, f"_update({_lambda(op).join(around)}, {a.id}, (", "))")
            case ast.Call(function, [a, b], []) if kind := _OPERATORS.get(last_name(function)):
                if around := self._pandas_operator(kind, a, b):
                    self.wrap(function, *around)
            case ast.Call(ast.Attribute(x, "astype"), args, keywords) if ownership(x)[0]:
                for to in [*args, *(each.value for each in keywords if each.arg == "dtype")][:1]:
                    self.wrap(x, "_castable(", f", {ast.unparse(to)})")
                # pandas shares the memory only until the first store.
                if ownership(x)[1] and any(each.arg == "copy" for each in keywords):
                    self.wrap(node, "np.copy(")

    def torch(self, node: ast.AST) -> None:
        match node:
            case ast.BinOp(a, op, b) if not isinstance(op, ast.Div):
                if around := self._operator(type(op), a, b):
                    self.call_instead(node, _lambda(op).join(around))
            case ast.Call(ast.Attribute(x, name), _, keywords) if name in _WIDENING:
                may_be, is_sure = self.analysis.ownership(x)
                if may_be and all(keyword.arg != "dtype" for keyword in keywords):
                    self.wrap(node, "_signed(", f", {is_sure})")

    def jax(self, node: ast.AST) -> None:
        is_widening = isinstance(node, ast.Call) and last_name(node.func) in _WIDENING
        if (is_widening or isinstance(node, ast.BinOp)) and self.analysis.ownership(node)[0]:
            self.wrap(node, "_within_32_bits(")


def with_rules(source: Source, analysis: Analysis, family: str, has_integers: bool) -> Source:
    rewriter = _Rewriter(analysis, has_integers)
    # A parent comes before its children, and so what it puts around one is outermost.
    for each in analysis.array_code():
        getattr(rewriter, family)(each)
    if not rewriter.insertions:
        return source
    return dataclasses.replace(source, text=rewriter.result()).after(
        [f'#line 1 "<rules for {family}>"', _COMMON, _DEFINITIONS[family]]
    )


@functools.lru_cache(CACHED_MODULES)
def _for_family(
    source: Source, entry: str, names: tuple[str, ...], own: tuple[str, ...], family: str
) -> Source:
    try:
        analysis = Analysis(source.text, entry, names, own)
    except SyntaxError:  # Text that Python cannot run has only NumPy's meaning.
        return source
    return with_rules(source, analysis, family, True)


def for_integers(source: Source, entry: str, given: dict[str, Any]) -> Source:
    """The source that wraps PyTorch's and JAX's integers where they would, or raises an error."""
    for family in ("torch", "jax"):
        own = tuple(name for name, value in given.items() if _foreign.family_of(value) == family)
        if any(_foreign.has_narrow_integers(given[name]) for name in own):
            source = _for_family(source, entry, tuple(given), own, family)
    return source
