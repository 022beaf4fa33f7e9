"""Each of the library's statuses as an exception that is also Python's own."""

import builtins
import functools
import linecache
import re
import weakref
from typing import Any, cast

import numpy as np


class Error(Exception):
    """The base of every error that arrjit raises.

    `file`, `line`, `column` and `source_line` give its place in the program. `line` is 0 if it
    has none. `calls` has the file and line of each call that led there, innermost first.
    """

    def __init__(
        self,
        message: str,
        file: str = "",
        line: int = 0,
        column: int = 0,
        source_line: str = "",
        calls: tuple[tuple[str, int], ...] = (),
    ) -> None:
        Exception.__init__(self, message)
        if file == "<extern>":  # The package wrote that text, so it would show users nothing.
            file, line, column, source_line = "", 0, 0, ""
        self.message, self.file, self.line, self.column = message, file, line, column
        self.source_line, self.calls = source_line, calls

    def __str__(self) -> str:
        calls = (f"called from {file}:{line}: {_line_at(file, line)}" for file, line in self.calls)
        return "\n  ".join([self._place_and_message(), *(call.rstrip(": ") for call in calls)])

    def _place_and_message(self) -> str:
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
        place = self.file, self.line, self.column, self.source_line, self.calls
        known = next(kind for kind in type(self).__mro__ if kind is globals().get(kind.__name__))
        return known, (self.message, *place)


def _line_at(file: str, line: int) -> str:
    return linecache.getline(file, line).strip() if file in linecache.cache else ""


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


# The classes that programs have named in `raise`.
_raised: weakref.WeakValueDictionary[str, type[Exception]] = weakref.WeakValueDictionary()


def learn_of(kind: type) -> None:
    _raised[kind.__name__] = kind


@functools.lru_cache(256)
def _also(kind: type[Exception]) -> type[Error]:
    """A ValueError, as the error for any class without a status is, that is of that class too."""
    bases = (Error, kind) if issubclass(kind, builtins.ValueError) else (ValueError, kind)
    try:
        return type(kind.__name__, bases, {"__module__": __name__})
    except builtins.TypeError:  # Its layout in C is its own.
        return ValueError


def status_of(error: Exception) -> int:
    pairs = _CLASSES.items()
    return next((status for status, kind in pairs if isinstance(error, kind.__bases__[1])), 3)


def from_status(
    status: int,
    message: str,
    file: str = "",
    line: int = 0,
    column: int = 0,
    source_line: str = "",
    calls: str = "",
) -> Error:
    kind = _CLASSES.get(status, Error)
    # An exception that has no status of its own is a ValueError that names it.
    name = message.partition(":")[0] if kind is ValueError else ""
    own = _raised.get(name) or vars(builtins).get(name)
    if name == "LinAlgError":
        kind = LinAlgError
    elif isinstance(own, type) and issubclass(own, Exception):
        kind = _also(cast(Any, own))
    places = re.findall(r"called from (.*):(\d+)$", calls, re.MULTILINE)
    chain = tuple((place, int(number)) for place, number in places)
    return kind(message, file, line, column, source_line, chain)
