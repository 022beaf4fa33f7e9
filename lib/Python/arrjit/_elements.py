"""Whether a program plainly treats the elements of some arrays one at a time.

Only then do Dask's blocks, or the bare values of labelled arrays, give the library's own answer.
The analysis reads the program's text, and says no where it cannot tell.
"""

import ast
import enum
import functools
import inspect
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from arrjit import _errors, _syntax
from arrjit._program import Source
from arrjit._sources import Definition, bound_names, parameters

# What, besides the ufuncs, the scalar types and the constants, treats each element alone.
_ELEMENT_NAMES = """
    np numpy math builtins elementwise vectorize extern range int float complex dtype astype convert
    where select clip round around real imag angle sinc isclose nan_to_num erf erfc gamma lgamma fma
    copy zeros_like ones_like full_like empty_like prange _outer_list _cached
""".split()  # noqa: SIM905
# These give the same for a labelled array as for its values, and give no labels.
_UNLABELLED = {"asarray", "array", "len", "shape", "ndim", "size", "dtype"}
# Besides the ufuncs, these functions give a library's own array for one, and these never do.
_KEEPING = {"abs", "clip", "round", "around"}
_STRIPPING = {"where", "select", "zeros_like", "ones_like", "full_like", "empty_like"}
# These change their first operand, but for NumPy's functions `sort` and `partition`.
_STORING = """
    at copyto fill fill_diagonal partition place put put_along_axis putmask sort
""".split()  # noqa: SIM905

Variable = tuple[ast.AST, str]
"""The function or module that binds a name, and the name."""
_RESULT = "<result>"


class _Kind(enum.Enum):
    LABELLED = enum.auto()
    """A labelled array, or what was computed from one."""
    OWN = enum.auto()
    """What Python would hold as the library's own array."""
    BARE = enum.auto()
    """What Python would hold as anything else."""
    LIST = enum.auto()
    HARMLESS = enum.auto()
    """A built-in that treats each element alone, or what a built-in gives."""


_FOREIGN = frozenset([_Kind.LABELLED, _Kind.OWN])

Contents = set[_Kind | ast.AST | str]
"""What a value may be or hold: a kind, a function of the program's, or a built-in's name."""


def _suits_blocks(extern: ast.Call) -> bool:
    """Whether a C function takes no rows, and may run on Dask's threads in any order."""
    text = ast.unparse(extern).rpartition("}")[2]
    is_spelt_out = extern.args and isinstance(extern.args[0], ast.Constant)
    return bool(is_spelt_out) and "[" not in text and "thread_safe=False" not in text


@functools.lru_cache(1024)
def _is_harmless(name: str, is_attribute: bool) -> bool:
    """Whether a name is no built-in, or one that treats each element alone."""
    value = vars(np).get(name)
    if name in _ELEMENT_NAMES or isinstance(value, float) or value in np.sctypeDict.values():
        return True
    if isinstance(value, np.ufunc):
        return value.signature is None
    if is_attribute and (hasattr(np.ndarray, name) or hasattr(np.add, name)):
        return False
    return bool(Source(name).parse().entry("", 0).parameters)


def last_name(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _is_element_code(node: ast.AST) -> bool:
    return "elementwise" in map(last_name, getattr(node, "decorator_list", ()))


def _is_surely_own(node: ast.AST, children: list[bool]) -> bool:
    """Whether it is a library's own array, given which of its children are."""
    if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare):
        return any(children)
    if isinstance(node, ast.IfExp):
        return all(children[1:])
    is_part = isinstance(node, ast.Attribute | ast.Subscript)
    return is_part and children[0] and last_name(node) not in _UNLABELLED


def _handed_on(node: ast.AST) -> Iterator[ast.Name]:
    """The names whose very objects an expression may give or hold."""
    match node:
        case ast.Name():
            yield node
        case ast.Tuple(parts) | ast.List(parts):
            yield from (name for part in parts for name in _handed_on(part))
        case ast.IfExp(_, first, second):
            yield from (*_handed_on(first), *_handed_on(second))


class Analysis:
    """Finds what each variable of a program may hold, whatever the order of its statements.

    `labelled` names some of the entry's `arguments`. If it is None, every value counts as
    labelled, as it must where the arrays are blocks.
    """

    def __init__(
        self, text: str, entry: str, arguments: Collection[str], labelled: Collection[str] | None
    ) -> None:
        self.text = textwrap.dedent(text)
        self.tree = _syntax.parse(self.text)
        self.has_blocks = labelled is None
        self.scopes: dict[ast.AST, tuple[ast.AST, ...]] = {}
        self.names: dict[ast.AST, set[str]] = {}
        self._enter(self.tree, ())

        functions = {n.name: n for n in self.tree.body if isinstance(n, ast.FunctionDef)}
        owner = functions.get(entry, self.tree)
        self.names[owner].update(arguments)
        self.nodes = list(self._reachable(functions, entry))
        self.held: defaultdict[Variable, Contents] = defaultdict(set)
        for name in arguments:
            self.held[owner, name] |= _FOREIGN if name in (labelled or ()) else {_Kind.BARE}
        before = -1
        while not self.has_blocks and before != (now := sum(map(len, self.held.values()))):
            before = now
            for node in self.nodes:
                self._spread(node)

    def _enter(self, scope: Any, outer: tuple[ast.AST, ...]) -> None:
        scopes = (scope, *outer)
        body = scope.body if isinstance(scope.body, list) else [scope.body]
        names = self.names[scope] = {name for each in body for name in bound_names(each)}
        names.update(arg.arg for arg in (parameters(scope) if outer else ()))
        pending = list(ast.iter_child_nodes(scope))
        while pending:
            node = pending.pop()
            self.scopes[node] = scopes
            if isinstance(node, Definition):
                self._enter(node, scopes)
                continue
            if isinstance(node, ast.comprehension):
                names.update(bound_names(node.target))
            pending += ast.iter_child_nodes(node)

    def _reachable(self, functions: dict[str, ast.FunctionDef], entry: str) -> Iterator[ast.AST]:
        pending: list[ast.AST] = [n for n in self.tree.body if not isinstance(n, ast.FunctionDef)]
        pending += [functions.pop(entry)] if entry in functions else []
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Name) and node.id in functions:
                pending.append(functions.pop(node.id))
            yield node
            pending += ast.iter_child_nodes(node)

    def _variable(self, node: ast.Name) -> Variable | None:
        return next(((s, node.id) for s in self.scopes[node] if node.id in self.names[s]), None)

    def _built_in(self, node: ast.AST) -> str | None:
        """The name, if the node may be a built-in or a method that looks across elements."""
        is_attribute = isinstance(node, ast.Attribute)
        if not is_attribute and (not isinstance(node, ast.Name) or self._variable(node)):
            return None
        return None if _is_harmless(last_name(node), is_attribute) else last_name(node)

    def _contents(self, node: ast.AST) -> Contents:
        if isinstance(node, ast.Name) and (variable := self._variable(node)):
            return self.held[variable]
        if isinstance(node, ast.Lambda):
            return {node}
        if isinstance(node, ast.Call):
            return self._result(node)
        parts = list(map(self._contents, ast.iter_child_nodes(node)))
        found: Contents = set().union(*parts, [_Kind.BARE])
        if _is_surely_own(node, [_Kind.BARE not in part for part in parts]):
            found.remove(_Kind.BARE)
        if isinstance(node, ast.List | ast.ListComp):
            found.add(_Kind.LIST)
        if isinstance(node, ast.Attribute) and node.attr in _UNLABELLED:
            found -= _FOREIGN
        if isinstance(node, ast.Name | ast.Attribute):
            found.discard(_Kind.HARMLESS)
            found.add(self._built_in(node) or _Kind.HARMLESS)
        return found

    def _result(self, call: ast.Call) -> Contents:
        held = self._contents(call.func)
        callees = held - {_Kind.BARE}
        parts = list(map(self._contents, [*call.args, *call.keywords]))
        given: Contents = set().union(*parts)
        functions = [each for each in callees if isinstance(each, Definition)]
        found: Contents = set().union(*(self.held[each, _RESULT] for each in functions))
        if len(functions) == len(callees):
            is_mapped = any(map(_is_element_code, functions))
            return found | (given & {_Kind.LABELLED} | {_Kind.BARE} if is_mapped else set())
        if callees <= _UNLABELLED:
            return {_Kind.BARE}
        found |= given | callees & _FOREIGN | {_Kind.HARMLESS, _Kind.BARE}
        name = last_name(call.func)
        keeps = name in _KEEPING or isinstance(vars(np).get(name), np.ufunc)
        if _Kind.BARE not in held or (keeps and any(_Kind.BARE not in part for part in parts)):
            found.remove(_Kind.BARE)
        elif name in _STRIPPING:
            found.discard(_Kind.OWN)
        return found | ({_Kind.LIST} if "list" in callees else set())

    def ownership(self, node: ast.AST) -> tuple[bool, bool]:
        """Whether in Python it may be the library's own array, and whether it surely is."""
        contents = self._contents(node)
        return _Kind.OWN in contents, _Kind.OWN in contents and _Kind.BARE not in contents

    def array_code(self) -> Iterator[ast.AST]:
        """The nodes outside element code, each after its parent."""
        return (n for n in self.nodes if not any(map(_is_element_code, self.scopes[n])))

    def _is_labelled(self, node: ast.AST) -> bool:
        return self.has_blocks or _Kind.LABELLED in self._contents(node)

    def _assign(self, target: ast.AST, contents: Contents) -> None:
        if isinstance(target, ast.Name) and (variable := self._variable(target)):
            self.held[variable] |= contents
        elif isinstance(target, ast.Tuple | ast.List):
            for item in target.elts:
                self._assign(item, contents)
        # An array takes only the values, but a list holds the object.
        elif isinstance(target, ast.Subscript) and _Kind.LIST in self._contents(target.value):
            self._assign(target.value, contents)

    def _pass(self, callee: Definition, arg: ast.arg, value: ast.expr) -> None:
        contents = self._contents(value)
        # Element code sees numbers, but for a parameter that is passed whole.
        if _is_element_code(callee) and not arg.annotation:
            contents = contents - _FOREIGN | {_Kind.BARE}
        self.held[callee, arg.arg] |= contents

    def _spread(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=[ast.Tuple(targets)], value=ast.Tuple(values)) if len(
                targets
            ) == len(values):
                for target, value in zip(targets, values, strict=True):
                    self._assign(target, self._contents(value))
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._assign(target, self._contents(value))
            case ast.AugAssign(target=target, value=value):
                self._assign(target, self._contents(value) - {_Kind.BARE})
            case (
                ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.For(target=target, iter=value)
                | ast.comprehension(target=target, iter=value)
            ):
                self._assign(target, self._contents(value))
            case ast.Return(value=ast.expr() as value):
                self.held[self.scopes[node][0], _RESULT] |= self._contents(value)
            case ast.Call(func=function, args=args, keywords=keywords):
                for callee in [
                    each for each in self._contents(function) if isinstance(each, Definition)
                ]:
                    named = {keyword.arg: keyword.value for keyword in keywords}
                    for position, arg in enumerate(parameters(callee)):
                        if given := args[position] if position < len(args) else named.get(arg.arg):
                            self._pass(callee, arg, given)
            case ast.FunctionDef() | ast.Lambda():
                positional = reversed([*node.args.posonlyargs, *node.args.args])
                for arg, default in (
                    *zip(positional, reversed(node.args.defaults), strict=False),
                    *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
                ):
                    if default:
                        self._pass(node, arg, default)
                if isinstance(node, ast.Lambda):
                    self.held[node, _RESULT] |= self._contents(node.body)
                else:
                    self.held[self.scopes[node][0], node.name].add(node)

    def _is_mask_store(self, node: ast.Subscript) -> bool:
        is_all = ast.unparse(node.slice) in (":", "...")
        is_store = isinstance(node.ctx, ast.Store) and not self.has_blocks
        return is_store and (is_all or isinstance(node.slice, ast.Compare))

    def _crosses_elements(self, node: ast.AST) -> bool:
        match node:
            case ast.Call(func=ast.Name("extern")):
                return not _suits_blocks(node)
            case ast.Call(func=function, args=args, keywords=keywords) if not self.has_blocks:
                names = {each for each in self._contents(function) if isinstance(each, str)}
                if isinstance(function, ast.Attribute):  # What it is a method of is not called.
                    names &= {function.attr}
                return not names <= _UNLABELLED and any(map(self._is_labelled, [*args, *keywords]))
            case ast.For(iter=items) | ast.comprehension(iter=items):
                return not ast.unparse(items).startswith("range(") and self._is_labelled(items)
            case ast.Subscript(value=value):
                return self._is_labelled(value) and not self._is_mask_store(node)
            case ast.BinOp(op=ast.MatMult()) | ast.AugAssign(op=ast.MatMult()) | ast.Starred():
                return self._is_labelled(node)
            case ast.Compare(ops=ops) if any(isinstance(op, ast.In | ast.NotIn) for op in ops):
                return self._is_labelled(node)
            case ast.Assign(targets=[ast.Tuple() | ast.List(), *_], value=value):
                return not isinstance(value, ast.Tuple | ast.Call) and self._is_labelled(value)
            case ast.FunctionDef(decorator_list=decorators):
                return not {*map(last_name, decorators)} <= {"elementwise", "vectorize", "jit"}
            case ast.ImportFrom():
                return True
        return bool(self._built_in(node)) and self._is_labelled(node)

    def shared_update(self) -> str | None:
        """An update such as `y += 1` of an array that may have a second name. Where a library's
        arrays are immutable, it would change only the first."""
        shared: set[Variable | None] = set()
        for node in self.array_code():
            match node:
                case ast.FunctionDef() | ast.Lambda():
                    shared.update((node, arg.arg) for arg in parameters(node))
                case ast.Assign(targets, value):
                    sources = list(_handed_on(value))
                    if sources or len(targets) > 1:
                        names = [*sources, *(n for each in targets for n in _handed_on(each))]
                        shared.update(map(self._variable, names))
        for node in self.array_code():
            match node:
                case ast.AugAssign(ast.Name() as name) if self._variable(name) in shared:
                    if self._is_labelled(name):
                        return ast.unparse(node)
        return None

    def obstacle(self) -> str | None:
        """A part of the program that is not plainly element-wise."""
        found = filter(self._crosses_elements, self.nodes)
        return next((ast.unparse(node).partition("\n")[0].strip() for node in found), None)


def _is_given_out(name: str, args: list[ast.expr]) -> bool:
    """Whether NumPy's function or method of that name would take one of them as its `out`."""
    function: Any = vars(np).get(name)
    if any(isinstance(arg, ast.Starred) for arg in args):
        return True
    if isinstance(function, np.ufunc):
        return len(args) > function.nin
    try:
        names = list(inspect.signature(function or getattr(np.add, name)).parameters)
    except (AttributeError, TypeError):
        return False
    except ValueError:  # An older NumPy has no signatures for its functions in C.
        return name in ("dot", "concatenate", "reduce", "accumulate", "outer") and len(args) > 1
    # A method's array is not among the arguments.
    return "out" in names[: len(args) + hasattr(np.ndarray, name)]


def may_store(text: str) -> bool:
    """False if the program plainly changes no array."""
    try:
        pending: list[tuple[ast.AST, bool]] = [(_syntax.parse(textwrap.dedent(text)), False)]
    except (SyntaxError, _errors.LimitError):
        return True
    while pending:
        node, in_element_code = pending.pop()
        match node:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                return True
            case ast.AugAssign() if not in_element_code:
                return True
            case ast.keyword(arg="out" | "copy") | ast.Expr(value=ast.Call()):
                return True
            case ast.Attribute(ast.Name("np"), "sort" | "partition"):
                pass
            case ast.Attribute(attr=name) if name in _STORING:
                return True
            case ast.Call(function, args) if _is_given_out(last_name(function), args):
                return True
        in_element_code |= _is_element_code(node)
        pending += ((child, in_element_code) for child in ast.iter_child_nodes(node))
    return False
