"""Finds a Python function's source, and rewrites it without moving any column."""

import ast
import copy
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from arrjit import _core, _errors
from arrjit._bytecode import Definition as Definition
from arrjit._bytecode import find_definition
from arrjit._devices import is_instance

Located = ast.expr | ast.stmt | ast.arg

_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def _span(node: Located) -> tuple[tuple[int, int], tuple[int, int]]:
    return (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)


def parameters(node: Definition) -> list[ast.arg]:
    a = node.args
    return [arg for arg in (*a.posonlyargs, *a.args, a.vararg, *a.kwonlyargs, a.kwarg) if arg]


def body(node: Definition) -> list[ast.stmt] | list[ast.expr]:
    return node.body if isinstance(node, ast.FunctionDef) else [node.body]


def bound_names(node: ast.AST) -> Iterator[str]:
    """The names that a statement binds in its own scope."""
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.FunctionDef):
        yield node.name
    elif not isinstance(node, ast.Lambda | _COMPREHENSIONS):
        for child in ast.iter_child_nodes(node):
            yield from bound_names(child)


def _steps_inward(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) or (
        isinstance(node, ast.Subscript)
        and isinstance(node.slice, ast.Constant)
        and node.slice.value is not ...
    )


def free_uses(definition: Definition) -> Iterator[list[Any]]:
    """Each use of a name from outside, as the nodes of `name`, `name.a`, `name.a["b"]`..."""

    def scope(node: Definition, bound: set[str]) -> Iterator[tuple[ast.AST, set[str]]]:
        inner = bound | {arg.arg for arg in parameters(node)}
        inner.update(name for statement in body(node) for name in bound_names(statement))
        return ((statement, inner) for statement in body(node))

    pending = list(scope(definition, set()))
    while pending:
        node, bound = pending.pop()
        chain: list[Any] = [node]
        while _steps_inward(chain[0]):
            chain.insert(0, chain[0].value)
        node, children = chain[0], list(ast.iter_child_nodes(chain[0]))
        if isinstance(node, ast.Name) and node.id not in bound:
            yield chain
        elif isinstance(node, Definition):
            pending += scope(node, bound)
            children = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
            children += getattr(node, "decorator_list", [])
        elif isinstance(node, ast.AnnAssign):
            children.remove(node.annotation)
        elif isinstance(node, ast.Raise):
            children = []  # The program takes only its spelling.
        elif isinstance(node, _COMPREHENSIONS):
            first = node.generators[0]
            pending.append((first.iter, bound))
            children = [*(child for child in children if child is not first), *first.ifs]
            bound = bound | {name for each in node.generators for name in bound_names(each.target)}
        pending += ((child, bound) for child in children)


class Callee(NamedTuple):
    """A Python function, with the arguments and keywords that a method or a `partial` supplies."""

    function: types.FunctionType
    arguments: tuple[object, ...]
    keywords: dict[str, object]
    is_cached: bool


def callee_of(value: Any, watch: Callable[[Any, Any], object] = lambda *_: None) -> Callee | None:
    """Looks through wrappers that only supply arguments, or make a function faster. `watch` is
    told of each attribute on the way that may change, and with None of a whole object."""
    arguments: tuple[object, ...] = ()
    keywords: dict[str, object] = {}
    is_cached = False
    while not isinstance(value, types.FunctionType):
        if isinstance(value, types.MethodType):
            value, arguments = value.__func__, (value.__self__, *arguments)
        elif type(value).__call__ is functools.partial.__call__:
            watch(value.keywords, None)
            arguments, keywords = (*value.args, *arguments), value.keywords | keywords
            value = value.func
        elif hasattr(type(value), "cache_info") or isinstance(value, _core.Callable):
            is_cached |= not isinstance(value, _core.Callable)
            value = getattr(value, "__wrapped__", None)
        elif is_instance(value, "numba.core.dispatcher", "Dispatcher"):
            value = value.py_func
        elif callable(value) and isinstance(type(value).__call__, types.FunctionType):
            watch(value, "__class__")
            watch(type(value), "__call__")
            value = types.MethodType(type(value).__call__, value)
        else:
            return None
    watch(value, None)
    if value.__kwdefaults__ is not None:
        watch(value.__kwdefaults__, None)
    return Callee(value, arguments, keywords, is_cached)


class FunctionSource:
    """A function with the syntax tree of the code that it has now."""

    def __init__(self, callee: Callee) -> None:
        function, arguments, keywords, self.is_cached = callee
        code = function.__code__
        self.function, self.file = function, code.co_filename
        self.lines, self.node = find_definition(function)
        positional = code.co_varnames[: code.co_argcount]
        self.fixed = dict(zip(positional, arguments, strict=False)) | keywords
        if arguments or keywords:
            self._drop_fixed_parameters(len(arguments) + len(keywords))

    def _drop_fixed_parameters(self, count: int) -> None:
        """They become names from outside, like those of a closure."""
        node = self.node = copy.deepcopy(self.node)
        assigned = {name for statement in body(node) for name in bound_names(statement)}
        fixed = [arg for arg in parameters(node) if arg.arg in self.fixed]
        if len(fixed) != count and not (node.args.vararg or node.args.kwarg):
            raise _errors.TypeError("the partial's arguments do not fit", *self.place(node))
        for arg in fixed:
            if arg.arg in assigned:
                message = f"a partial cannot supply '{arg.arg}', which the function assigns to"
                raise _errors.NotImplementedError(message, *self.place(arg))
        for group in (node.args.posonlyargs, node.args.args, node.args.kwonlyargs):
            group[:] = (arg for arg in group if arg not in fixed)
        node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)

    def column(self, line: int, offset: int) -> int:
        """Turns the syntax tree's count of bytes into one of characters."""
        return len(self.lines[line - 1].encode()[:offset].decode())

    def place(self, node: Located) -> tuple[str, int, int, str]:
        """The location arguments of an error."""
        column = self.column(node.lineno, node.col_offset) + 1
        return self.file, node.lineno, column, self.lines[node.lineno - 1].rstrip("\n")


class BodyEditor:
    """The text of a function's body."""

    def __init__(self, source: FunctionSource) -> None:
        self.source = source
        self.edits: list[tuple[tuple[int, int], tuple[int, int], str]] = []
        statements = body(source.node)
        self.first = (getattr(statements[0], "decorator_list", None) or statements)[0].lineno
        start, end = _span(statements[0])[0], _span(statements[-1])[1]
        self.lines = [line.rstrip("\n") for line in source.lines[self.first - 1 : end[0]]]
        self.lines[-1] = self.lines[-1][: source.column(*end)]
        if start[0] == self.first and self.lines[0][: source.column(*start)].strip():
            self._overwrite((self.first, 0), start, "")

    def _overwrite(self, start: tuple[int, int], end: tuple[int, int], text: str) -> None:
        for number in range(start[0], end[0] + 1):
            line = self.lines[number - self.first]
            left = self.source.column(*start) if number == start[0] else 0
            right = self.source.column(*end) if number == end[0] else len(line)
            rest = line[right:] if number == end[0] else "\\"
            self.lines[number - self.first] = line[:left] + text.ljust(right - left) + rest
            text = ""

    def width(self, node: Located) -> int:
        """How long a name can replace the node."""
        start, end = _span(node)
        right = self.source.column(*end) if start[0] == end[0] else None
        return len(self.lines[start[0] - self.first][self.source.column(*start) : right])

    def replace(self, node: Located, text: str) -> None:
        self.edits.append((*_span(node), text))

    def replace_annotation(self, arg: ast.arg, text: str) -> None:
        end_of_name = arg.lineno, arg.col_offset + len(arg.arg.encode())
        self.edits.append((end_of_name, _span(arg)[1], text))

    def erase_globals(self) -> None:
        """Drops each `global` whose names are only read."""
        nodes = list(ast.walk(self.source.node))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        for node in nodes:
            if not isinstance(node, ast.Global):
                continue
            for name in names:
                if name.id in node.names and not isinstance(name.ctx, ast.Load):
                    message = f"a compiled function cannot assign to the global '{name.id}'"
                    raise _errors.NotImplementedError(message, *self.source.place(name))
            self.replace(node, "pass")

    def text(self) -> str:
        """Indented by two spaces or more, under a comment that says where it came from."""
        # From the end, since a longer text moves what follows it.
        for edit in sorted(self.edits, reverse=True):
            self._overwrite(*edit)
        lines, self.edits = self.lines, []
        directive = f'#line {self.first} "{self.source.file}"'
        if isinstance(self.source.node, ast.Lambda):
            opening = "  return ("
            first = lines[0].lstrip().rjust(len(lines[0]) - len(opening))
            return "\n".join([directive, opening + first, *lines[1:]]) + ")"
        if not lines[0].startswith("  "):
            lines = [" " + line for line in lines]
        return "\n".join([directive, *lines])
