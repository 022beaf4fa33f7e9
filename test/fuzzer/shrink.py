"""Makes a failing case as small as it can while it fails in the same way."""

import ast
import dataclasses
import re
from collections.abc import Callable, Iterator
from typing import Any

from fuzzer.case import Array, Call, Case, with_extents

# Taking one of these away would leave a result that has several right answers.
_KEPT_CALLS = ("coarse", "lanewise", "observed")
_KEPT_KEYWORDS = ("kind",)
_KEPT_ARRAYS = ("order",)


def _slots(tree: ast.AST) -> Iterator[tuple[ast.AST, str, Any]]:
    for node in ast.walk(tree):
        for field, value in ast.iter_fields(node):
            yield node, field, value


def _operands(node: Any, is_nest: bool) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        return [] if getattr(node.func, "id", "") in _KEPT_CALLS else node.args[:3]
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        if getattr(node.value, "id", "") in _KEPT_ARRAYS:
            return []
        # An array in place of its element could fail at several indices, in any order.
        return [ast.Constant(1) if is_nest else node.value]
    if isinstance(node, ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.IfExp | ast.List):
        return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    return []


def _smaller_values(node: ast.AST, field: str, value: Any, is_nest: bool) -> Iterator[Any]:
    """What might replace a field of a syntax tree's node."""
    if isinstance(node, ast.Return) and isinstance(value, ast.Tuple):
        yield from value.elts
    if not isinstance(value, list):
        yield from _operands(value, is_nest)
        return
    for k, item in reversed(list(enumerate(value))):
        if isinstance(item, ast.keyword) and item.arg in _KEPT_KEYWORDS:
            continue
        if isinstance(item, ast.stmt | ast.keyword) and (len(value) > 1 or field != "body"):
            yield value[:k] + value[k + 1 :]
        if isinstance(item, ast.If | ast.For | ast.While):
            yield value[:k] + item.body + value[k + 1 :]
        for operand in _operands(item, is_nest):
            yield [*value[:k], operand, *value[k + 1 :]]


def _smaller_texts(text: str, is_nest: bool) -> Iterator[str]:
    lines = text.splitlines()
    for k, line in enumerate(lines):
        if found := re.match(r"    (v\d+) = ", line):
            yield "\n".join([*lines[: k + 1], f"    return {found[1]}"])
        if found := re.fullmatch(r" +(v\d+) = (\w+)", line):
            others = "\n".join([*lines[:k], line.replace(line.strip(), "pass"), *lines[k + 1 :]])
            yield re.sub(rf"\b{found[1]}\b", found[2], others)
    tree = ast.parse(text)
    for node, field, value in list(_slots(tree)):
        for smaller in _smaller_values(node, field, value, is_nest):
            setattr(node, field, smaller)
            candidate = ast.unparse(tree)
            setattr(node, field, value)
            yield candidate


def _without_unused_arguments(case: Case) -> Case:
    tree = ast.parse(case.text)
    entry = next(node for node in tree.body if getattr(node, "name", "") == "f")
    assert isinstance(entry, ast.FunctionDef)
    views = " ".join(x for call in case.calls for x in call.values() if isinstance(x, str))
    used = {node.id for node in ast.walk(entry) if isinstance(node, ast.Name)}
    used |= {"out", *re.findall(r"\w+", views)}
    entry.args.args = [parameter for parameter in entry.args.args if parameter.arg in used]
    calls = tuple({name: x for name, x in call.items() if name in used} for call in case.calls)
    return dataclasses.replace(case, text=ast.unparse(tree), calls=calls)


def _simpler_calls(call: Call) -> Iterator[Call]:
    if "out" in call:
        yield {name: value for name, value in call.items() if name != "out"}
    if isinstance(steps := call.get("steps"), str) and int(steps) > 1:
        yield from (call | {"steps": str(fewer)} for fewer in (int(steps) // 2, int(steps) - 1))
    arrays = {name: value for name, value in call.items() if isinstance(value, Array)}
    for name, array in arrays.items():
        for field in dataclasses.fields(array)[2:] if name not in _KEPT_ARRAYS else ():
            if getattr(array, field.name) != field.default:
                plain: Any = {field.name: field.default}
                yield call | {name: dataclasses.replace(array, **plain)}
    for extent in sorted({n for array in arrays.values() for n in array.shape}, reverse=True):
        for smaller in sorted({2, 5, extent // 2, extent * 7 // 8}):
            if 1 < smaller < extent:
                yield with_extents(call, {extent: smaller})


def _candidates(case: Case) -> Iterator[Case]:
    for k in range(len(case.calls) if len(case.calls) > 1 else 0):
        yield dataclasses.replace(case, calls=case.calls[:k] + case.calls[k + 1 :])
    words = case.schedule.split(",") if case.schedule else []
    for word in words if words == ["optional"] else (w for w in words if w != "optional"):
        yield dataclasses.replace(case, schedule=",".join(w for w in words if w != word))
    for text in _smaller_texts(case.text, case.is_nest):
        if len(text) < len(case.text) and "def f(" in text:
            yield dataclasses.replace(case, text=text)
    if (tidy := _without_unused_arguments(case)) != case:
        yield tidy
    for k, call in enumerate(case.calls):
        for simpler in _simpler_calls(call):
            calls = list(case.calls)
            calls[k] = simpler
            yield dataclasses.replace(case, calls=tuple(calls))


def shrink(case: Case, fails: Callable[[Case], bool], tries: int = 400) -> Case:
    # After a success it goes on from the same place, since what failed before mostly would again.
    position, has_shrunk, tried = 0, False, {repr(case)}
    while len(tried) < tries:
        candidates = list(_candidates(case))
        if position >= len(candidates):
            if not has_shrunk:
                break
            position, has_shrunk = 0, False
            continue
        candidate = candidates[position]
        if repr(candidate) not in tried and fails(candidate):
            case, has_shrunk = candidate, True
        else:
            position += 1
        tried.add(repr(candidate))
    return case
