"""The fields of an arrjit_description, and those of a function with its source."""

import ast
import dataclasses
import enum
import inspect
import types
from dataclasses import dataclass

from arrjit import _errors, _library
from arrjit._bytecode import class_around, find_definition


class Kind(enum.IntEnum):
    REFUSED = 0
    CONSTANT = 2
    FUNCTION = 3
    MODEL = 4
    TUPLE = 5
    LIST = 6
    DICTIONARY = 7
    INSTANCE = 8
    CLASS = 9
    MODULE = 10


@dataclass(frozen=True)
class Description:
    kind: Kind
    name: str = ""
    text: str = ""
    status: int = 0
    file: str = ""
    line: int = 1
    begin: int = 0
    end: int = 0
    owner: str = ""
    names: str = ""
    computes: bool = False
    is_unique: bool = False

    @staticmethod
    def refusing(error: Exception) -> "Description":
        own = isinstance(error, _errors.Error)
        text = str(error) if own else f"{type(error).__name__}: {error}"
        return Description(Kind.REFUSED, text=text, status=_errors.status_of(error))


def describe_function(function: types.FunctionType, generated: str | None) -> Description:
    """`generated` is the text of one that Python made, and so has no source."""
    code = function.__code__
    if generated:
        return Description(Kind.FUNCTION, text=generated, file=f"<{function.__qualname__}>")
    if (package := _library.package_of(function)) in ("numpy", "scipy"):
        raise _errors.NotImplementedError(f"{package}'s {function.__qualname__} is not supported")
    lines, node = find_definition(function)
    last = node.end_lineno or node.lineno
    before_last = "".join(lines[node.lineno - 1 : last - 1])
    is_lambda = isinstance(node, ast.Lambda)
    return Description(
        Kind.FUNCTION,
        text=before_last + lines[last - 1],
        file=code.co_filename,
        line=node.lineno,
        begin=node.col_offset if is_lambda else 0,
        end=len(before_last.encode()) + (node.end_col_offset or 0),
        owner=class_around(code),
        names=" ".join(code.co_freevars),
    )


def dataclass_init(kind: type) -> str | None:
    """The text of the `__init__` that `dataclass` has given a class. A default that stands for a
    factory's is described as `...`."""
    init = vars(kind).get("__init__")
    if "__dataclass_fields__" not in vars(kind) or not inspect.isfunction(init):
        return None
    if not init.__code__.co_filename.startswith("<string"):
        return None
    parameters = inspect.signature(init).parameters
    self, *_ = parameters
    bare = (each.replace(default=each.empty, annotation=each.empty) for each in parameters.values())
    lines = [f"def __init__{inspect.Signature(list(bare))}:", "pass"]
    fields = dataclasses.fields(kind)
    for field in fields:
        value = field.name if field.init else None
        if field.default_factory is not dataclasses.MISSING:
            made = f"{self}.__dataclass_fields__[{field.name!r}].default_factory()"
            value = f"{made} if {value} is ... else {value}" if value else made
        elif not field.init and field.default is not dataclasses.MISSING:
            value = f"{self}.__dataclass_fields__[{field.name!r}].default"
        if value:
            lines.append(f"_set_attribute({self}, {field.name!r}, {value})")
    if hasattr(kind, "__post_init__"):
        names = {self, *(field.name for field in fields)}
        lines.append(f"{self}.__post_init__({', '.join(n for n in parameters if n not in names)})")
    return "\n    ".join(lines)
