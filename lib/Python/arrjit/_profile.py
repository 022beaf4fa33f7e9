"""Where the time of a call went."""

import dataclasses
import html
from collections.abc import Callable
from typing import Any, NamedTuple

from arrjit import _core, _errors, _foreign


class SourceLine(NamedTuple):
    file: str
    number: int
    text: str


class Step(NamedTuple):
    """A kernel, a library routine or other work, with its totals over all the times that it ran."""

    name: str
    runs: int
    seconds: float
    bytes_moved: int
    lines: tuple[SourceLine, ...]

    @property
    def gb_per_second(self) -> float | None:
        """None where bytes are not counted."""
        return self.bytes_moved / 1e9 / self.seconds if self.bytes_moved and self.seconds else None


def _row(step: Step, total: float) -> str:
    rate = step.gb_per_second
    figures = (
        f"{step.seconds * 1e3:.3f}",
        f"{step.seconds / total if total else 0:.0%}",
        "" if rate is None else f"{rate:.2f}",
        str(step.runs),
    )
    words = html.escape(step.name) + "".join(
        f"<br>{html.escape(file)}:{number}: <code>{html.escape(text)}</code>"
        for file, number, text in step.lines
    )
    cells = "".join(f"<td>{figure}</td>" for figure in figures)
    return f'<tr>{cells}<td style="text-align: left">{words}</td></tr>'


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """One call's steps and times. It prints as a table, and a notebook shows it as HTML."""

    result: Any
    """What the call returned."""
    seconds: float
    steps: tuple[Step, ...]
    is_first_run: bool
    """Whether the code had not run before, so that its times include warming up."""
    _text: str

    def __repr__(self) -> str:
        return self._text.rstrip("\n")

    def _repr_html_(self) -> str:
        title, *_, last = repr(self).split("\n")
        heads = "".join(f"<th>{head}</th>" for head in ("ms", "share", "GB/s", "runs", "step"))
        rows = "".join(_row(step, self.seconds) for step in self.steps)
        note = f"<p>{html.escape(last)}</p>" if self.is_first_run else ""
        return (
            f"<table><caption>{html.escape(title)}</caption>"
            f"<thead><tr>{heads}</tr></thead><tbody>{rows}</tbody></table>{note}"
        )


def profile_of(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Profile:
    if any(map(_foreign.is_lazy, (*args, *kwargs.values()))):
        raise _errors.TypeError("only a call takes a Dask array: profile one of its blocks")
    profiler = _core.Profiler()
    result = function(*args, **kwargs, _profiler=profiler)
    text, seconds, rows, is_first_run = profiler.fields()
    steps = tuple(
        Step(name, runs, time, size, tuple(map(SourceLine._make, lines)))
        for name, runs, time, size, lines in rows
    )
    return Profile(result, seconds, steps, is_first_run, text)
