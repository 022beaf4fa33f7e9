"""Finds the definition that a code object was compiled from, by compiling it again.

A file may have been edited since it was imported, and a line may hold several lambdas, so a
name and a line number do not identify the text that Python runs.
"""

import __future__

import ast
import copy
import dis
import functools
import inspect
import itertools
import linecache
import types
import warnings
import weakref
from collections.abc import Collection
from typing import Any

from arrjit import _errors

Definition = ast.FunctionDef | ast.Lambda

# These depend on the layout of the text, or on the imports around the function.
_INCIDENTAL = {"NOP", "EXTENDED_ARG", "PUSH_NULL", "NOT_TAKEN"}
_PLACES_OF_A_CLASS = {"__qualname__", "__firstlineno__"}
_SYNONYMS = {"LOAD_METHOD": "LOAD_ATTR"}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


@functools.lru_cache(8)
def _definitions(text: str) -> list[Definition]:
    try:
        # Python gave its warnings about this text when it imported it.
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, Definition)]


def _first_line(node: Definition) -> int:
    decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
    return decorators[0].lineno if decorators else node.lineno


def _inner_code(code: types.CodeType) -> types.CodeType:
    return next(item for item in code.co_consts if isinstance(item, types.CodeType))


def class_around(code: types.CodeType) -> str:
    """Its name, or else "_", which mangles nothing."""
    # A function is followed by "<locals>".
    parts = code.co_qualname.split(".")
    classes = [a for a, b in itertools.pairwise(parts) if "<" not in a and b != "<locals>"]
    return classes[-1] if classes and classes[-1].isidentifier() else "_"


def _compile_like(node: Definition, code: types.CodeType) -> types.CodeType | None:
    """The node's code, given the closure and the class that `code` has."""
    function = ast.FunctionDef(**vars(ast.parse("def _function(): pass").body[0]))
    function.body = node.body if isinstance(node, ast.FunctionDef) else [ast.Return(node.body)]
    function.args = copy.deepcopy(node.args)
    function.args.defaults = []
    function.args.kw_defaults = [None] * len(node.args.kwonlyargs)
    for arg in ast.walk(function.args):
        if isinstance(arg, ast.arg):
            arg.annotation = None

    owner = class_around(code)
    try:
        tree: Any = ast.parse(f"class {owner}:\n def _outer({', '.join(code.co_freevars)}): pass")
        tree.body[0].body[0].body = [function]
        flags = code.co_flags & __future__.annotations.compiler_flag
        with warnings.catch_warnings(action="ignore"):
            module = compile(ast.fix_missing_locations(tree), "", "exec", flags, dont_inherit=True)
    except SyntaxError:
        return None
    return _inner_code(_inner_code(_inner_code(module)))


def _constant(value: object, skipped: Collection[int]) -> object:
    """A key that tells 1 from 1.0, and 0.0 from -0.0."""
    if isinstance(value, types.CodeType):
        return _behaviour(value, skipped)
    if isinstance(value, tuple | frozenset):
        return type(value)(_constant(item, skipped) for item in value)
    return type(value), value if isinstance(value, int) else repr(value)


def _behaviour(code: types.CodeType, skipped: Collection[int]) -> tuple[object, ...]:
    """The parameters and instructions. Without the `skipped` lines, jumps cannot be compared."""
    steps: list[tuple[dis.Instruction, object]] = []
    numbers: dict[int, int] = {}
    for each in dis.get_instructions(code):
        numbers[each.offset] = len(steps)
        if each.opname in _INCIDENTAL or (each.positions and each.positions.lineno in skipped):
            continue
        if each.opname == "STORE_NAME" and each.argval in _PLACES_OF_A_CLASS:
            steps.pop()
        elif each.opcode in dis.hasconst and each.arg is not None:
            steps.append((each, _constant(code.co_consts[each.arg], skipped)))
        else:
            steps.append((each, each.argval))
    if skipped:
        ends = (None, (type(None), "None"))
        body = {repr(value) for each, value in steps if each.opcode not in _JUMPS} - {
            *map(repr, ends)
        }
        return code.co_argcount, sorted(body)
    count = code.co_argcount + code.co_kwonlyargcount
    signature = code.co_varnames[:count], code.co_kwonlyargcount, code.co_flags & _VARIADIC
    return signature, *(
        (
            _SYNONYMS.get(each.opname, each.opname),
            numbers[each.argval] if each.opcode in _JUMPS else value,
        )
        for each, value in steps
    )


def _has_rewritten_asserts(code: types.CodeType) -> bool:
    inner = (item for item in code.co_consts if isinstance(item, types.CodeType))
    return "@pytest_ar" in code.co_names or any(map(_has_rewritten_asserts, inner))


def _is_source_of(node: Definition, code: types.CodeType) -> bool:
    skipped: set[int] = set()
    if _has_rewritten_asserts(code):
        for each in ast.walk(node):
            if isinstance(each, ast.Assert):
                skipped.update(range(each.lineno, (each.end_lineno or 0) + 1))
    again = _compile_like(node, code)
    return again is not None and _behaviour(again, skipped) == _behaviour(code, skipped)


def _search(function: types.FunctionType) -> tuple[list[str], Definition]:
    code = function.__code__
    file = code.co_filename
    remembered = linecache.getlines(file, function.__globals__)
    linecache.checkcache(file)
    is_named = False
    for lines in (linecache.getlines(file, function.__globals__), remembered):
        nodes = _definitions("".join(lines))
        named = [node for node in nodes if getattr(node, "name", "<lambda>") == code.co_name]
        is_named |= bool(named)
        # An edit elsewhere in the file may have moved it.
        for node in sorted(named, key=lambda node: abs(_first_line(node) - code.co_firstlineno)):
            if _is_source_of(node, code):
                return lines, node
    if is_named:
        raise _errors.OSError(
            f"the source of {function.__qualname__} in {file} is not the code that Python runs: "
            "if the file has changed since it was imported, reload the module"
        )
    raise _errors.OSError(
        f"Python has no source for {function.__qualname__} in {file}: "
        "define it in a file or in IPython, or give its text to arrjit.compile"
    )


# By the identity of the code: equal code may come from definitions with other annotations.
_found: dict[int, tuple[list[str], Definition]] = {}


def remember(code: types.CodeType, source: tuple[list[str], Definition]) -> None:
    if _found.setdefault(id(code), source) is source:
        weakref.finalize(code, _found.pop, id(code), None)


def find_definition(function: types.FunctionType) -> tuple[list[str], Definition]:
    """The lines of its file and its node, which are kept in case the file changes."""
    code = function.__code__
    if id(code) not in _found:
        remember(code, _search(function))
    return _found[id(code)]
