"""Each of the library's statuses as an exception that is also Python's own."""

import builtins
import linecache
from typing import Any

import numpy as np


def original_line(file: str, line: int, compiled: str) -> str:
    """What `jit` compiles has wrappers, and names rewritten in the same columns."""
    known = linecache.getline(file, line) if file in linecache.cache else ""
    return known.rstrip("\n") or compiled


class Error(Exception):
    """The base of every error that arrjit raises.

    `file`, `line`, `column` and `source_line` give its place in the program. `line` is 0 if it
    has none.
    """

    def __init__(
        self, message: str, file: str = "", line: int = 0, column: int = 0, source_line: str = ""
    ) -> None:
        super().__init__(message)
        self.message, self.file, self.line, self.column = message, file, line, column
        self.source_line = original_line(file, line, source_line)

    def __str__(self) -> str:
        if not self.line:
            return self.message
        heading = f"{self.file}:{self.line}:{self.column}: {self.message}"
        if not self.source_line:
            return heading
        start = max(0, self.column - _CONTEXT)
        shown = self.source_line[start : self.column + _CONTEXT]
        margin = "".join(c if c == "\t" else " " for c in shown[: self.column - 1 - start])
        return f"{heading}\n{shown}\n{margin}^"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message, self.file, self.line, self.column, self.source_line)


# The characters of a long line that are shown on each side of the caret.
_CONTEXT = 100


class SyntaxError(Error, builtins.SyntaxError):
    def __init__(self, *details: Any) -> None:
        super().__init__(*details)
        if self.line:
            self.filename, self.lineno = self.file, self.line
            self.offset, self.text = self.column, self.source_line


class NameError(Error, builtins.NameError): ...


class TypeError(Error, builtins.TypeError): ...


class ValueError(Error, builtins.ValueError): ...


class IndexError(Error, builtins.IndexError): ...


class AxisError(Error, np.exceptions.AxisError): ...


class LinAlgError(ValueError, np.linalg.LinAlgError): ...


class AttributeError(Error, builtins.AttributeError): ...


class OverflowError(Error, builtins.OverflowError): ...


class ZeroDivisionError(Error, builtins.ZeroDivisionError): ...


class RecursionError(Error, builtins.RecursionError): ...


class NotImplementedError(Error, builtins.NotImplementedError): ...


class MemoryError(Error, builtins.MemoryError): ...


class OSError(Error, builtins.OSError): ...


class AssertionError(Error, builtins.AssertionError): ...


class BufferError(Error, builtins.BufferError): ...


class TimeoutError(Error, builtins.TimeoutError): ...


class LimitError(Error, builtins.ValueError):
    """A stated limit was passed."""


class LinkError(Error, builtins.OSError):
    """An external function could not be resolved."""


class UnavailableError(Error, RuntimeError):
    """The target cannot be used on this machine."""


class DeviceError(Error, RuntimeError):
    """A driver call failed."""


class InternalError(Error, RuntimeError):
    """A bug in arrjit."""


class CancelledError(Error, RuntimeError):
    """The call's `should_stop` returned true."""


# By the values of arrjit_status.
_CLASSES: dict[int, type[Error]] = {
    1: SyntaxError,
    2: NameError,
    3: TypeError,
    4: ValueError,
    5: IndexError,
    6: AxisError,
    7: AttributeError,
    8: OverflowError,
    9: ZeroDivisionError,
    10: RecursionError,
    11: NotImplementedError,
    12: MemoryError,
    13: OSError,
    14: AssertionError,
    32: LimitError,
    33: LinkError,
    34: UnavailableError,
    35: DeviceError,
    36: InternalError,
    37: CancelledError,
    38: TimeoutError,
}


def from_status(status: int, message: str, *place: Any) -> Error:
    kind = _CLASSES.get(status, Error)
    # An exception that has no status of its own is a ValueError that names it.
    if kind is ValueError and message.partition(":")[0] == "LinAlgError":
        kind = LinAlgError
    return kind(message, *place)
